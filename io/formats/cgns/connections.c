// Zones share no points. They are joined where their connections say that they meet.
#include "io/dataset/derived.h"
#include "io/formats/cgns/indices.h"
#include "kernels/base/host.h"

#include <math.h>
#include <stdlib.h>

typedef struct {
  const mp_cgns_zone *zones;
  int count;
  bool has_connections;
  int periodic, overset, apart; // Counts of the connections that join nothing.
} joiner;

// NULL if that zone is empty or not read. Its name may follow that of its base.
static const mp_cgns_zone *find_donor(const joiner *j, mp_cgns_node *connection) {
  const char *name = mp_cgns_text(connection), *base = j->zones->base->name;
  if (strncmp(name, base, strlen(base)) == 0 && name[strlen(base)] == '/')
    name += strlen(base) + 1;
  for (int at = 0; at < j->count; at++)
    if (strcmp(j->zones[at].node->name, name) == 0)
      return j->zones[at].points > 0 ? &j->zones[at] : NULL;
  if (!j->zones->source->options->grid)
    mp_warn("%s joins nothing: the zone \"%s\" is not there", connection->place, name);
  return NULL;
}

static double distance(const double *one, const double *other) {
  return hypot(hypot(one[0] - other[0], one[1] - other[1]), one[2] - other[2]);
}

static void read_point(const mp_source *source, const mp_dataset *rows, int64_t at, double *point) {
  int64_t row = 0;
  if (mp_dataset_read_values(rows, at, 1, MP_INT64, &row))
    mp_column_read(&source->points, row, 1, point);
}

// Some files do not say that a connection is periodic, and joining it would fold the mesh. So a few
// pairs must be much closer than the next point is, or equal but for rounding.
static bool do_meet(const mp_source *source, const mp_dataset *own, const mp_dataset *donors) {
  enum { SAMPLES = 4 };
  for (int sample = 0; sample < SAMPLES; sample++) {
    const int64_t at = (own->rows - 1) * sample / (SAMPLES - 1);
    double point[3] = {0}, donor[3] = {0}, next[3] = {0};
    read_point(source, own, at, point);
    read_point(source, donors, at, donor);
    read_point(source, own, at > 0 ? at - 1 : MP_MIN(own->rows - 1, 1), next);
    if (distance(point, donor) >
        1e-2 * distance(point, next) + 1e-6 * distance(point, (double[3]){0}))
      return false;
  }
  return true;
}

static void join_points(joiner *j, const mp_cgns_node *connection, const mp_dataset *own,
                        const mp_dataset *donors) {
  mp_source *source = j->zones->source;
  if (!own || !donors || own->rows == 0)
    return;
  if (own->rows != donors->rows)
    mp_cgns_refuse(connection, "its two sides differ in their numbers of points");
  else if (!do_meet(source, own, donors))
    j->apart++;
  else
    mp_column_append(&source->joined_points,
                     mp_segment_of(mp_dataset_interleave(connection->place,
                                                         (const mp_dataset *[]){own, donors}, 2)));
}

// The donor's axis for each of the zone's. The ranges themselves tell the directions.
static bool read_transform(const mp_cgns_zone *zone, mp_cgns_node *connection, int *axes) {
  mp_cgns_node *node = mp_cgns_child(connection, "Transform");
  int64_t transform[] = {1, 2, 3};
  if (node && !mp_cgns_read_integers(node, zone->axes, transform))
    return false;
  unsigned taken = 0;
  for (int axis = 0; axis < 3; axis++)
    taken |= 1U << MP_MIN(llabs(transform[axis]), 4);
  for (int axis = 0; axis < 3; axis++) {
    if (transform[axis] == 0) { // The axis across the interface may be left open.
      transform[axis] = __builtin_ctz(~taken);
      taken |= 1U << transform[axis];
    }
    axes[axis] = (int)MP_MIN(llabs(transform[axis]), 4) - 1;
  }
  return (taken | 1) == 15 || mp_cgns_refuse(connection, "Transform must name each axis once");
}

static void join_ranges(joiner *j, const mp_cgns_zone *zone, const mp_cgns_zone *donor,
                        mp_cgns_node *connection) {
  mp_cgns_box own, theirs;
  int axes[3];
  if (mp_cgns_read_box(zone, mp_cgns_require_child(connection, "PointRange"), &own) &&
      mp_cgns_read_box(donor, mp_cgns_require_child(connection, "PointRangeDonor"), &theirs) &&
      read_transform(zone, connection, axes))
    join_points(j, connection, mp_cgns_points_of_box(zone, connection, &own, NULL),
                mp_cgns_points_of_box(donor, connection, &theirs, axes));
}

static void join_lists(joiner *j, const mp_cgns_zone *zone, const mp_cgns_zone *donor,
                       mp_cgns_node *connection) {
  const char *type = mp_cgns_text_of(connection, "GridConnectivityType_t");
  const char *location = mp_cgns_text_of(connection, "GridLocation_t");
  mp_cgns_node *list = mp_cgns_child(connection, "PointList");
  mp_cgns_node *own = list ? list : mp_cgns_child(connection, "PointRange");
  mp_cgns_node *theirs = mp_cgns_child(connection, "PointListDonor");
  if (!strstr(type, "Abutting"))
    j->overset++;
  else if (own && theirs && strcmp(type, "Abutting1to1") == 0 &&
           (!location[0] || strcmp(location, "Vertex") == 0))
    join_points(j, connection, mp_cgns_points_of(zone, own), mp_cgns_points_of(donor, theirs));
  else // It names faces or cells, which pair no points.
    zone->source->joins_coincident_points = true;
}

static const mp_cgns_zone *open_connection(joiner *j, mp_cgns_node *connection) {
  j->has_connections = true;
  if (!mp_cgns_first(mp_cgns_first(connection, "GridConnectivityProperty_t"), "Periodic_t"))
    return find_donor(j, connection);
  j->periodic++;
  return NULL;
}

static void join_zone(joiner *j, const mp_cgns_zone *zone) {
  mp_cgns_node *all = mp_cgns_first(zone->node, "ZoneGridConnectivity_t");
  MP_CGNS_EACH(connection, all, "GridConnectivity1to1_t") {
    const mp_cgns_zone *donor = open_connection(j, connection);
    if (donor)
      join_ranges(j, zone, donor, connection);
  }
  MP_CGNS_EACH(connection, all, "GridConnectivity_t") {
    const mp_cgns_zone *donor = open_connection(j, connection);
    if (donor)
      join_lists(j, zone, donor, connection);
  }
}

void mp_cgns_join_zones(const mp_cgns_zone *zones, int count) {
  joiner j = {zones, .count = count};
  for (int at = 0; at < count; at++)
    if (zones[at].points > 0)
      join_zone(&j, &zones[at]);
  const char *path = zones->source->options->path;
  if (count > 1 && !j.has_connections)
    mp_warn("%s does not say where its %d zones meet; a weld stage would join them", path, count);
  if (j.periodic > 0)
    mp_warn("%s: %d periodic connections are left out; input.periodic keeps such sides matched",
            path, j.periodic);
  if (j.overset > 0)
    mp_warn("%s: %d overset connections are left out", path, j.overset);
  if (j.apart > 0)
    mp_warn("%s: %d connections are left out, as their two sides lie apart", path, j.apart);
}
