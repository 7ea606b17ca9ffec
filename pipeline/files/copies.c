#include "pipeline/files/copies.h"

#include "kernels/backend/memory.h"
#include "kernels/base/host.h"
#include "kernels/files/copies_kernels.h"
#include "pipeline/parallel/comm.h"

#include <math.h>

// Stands for the points' positions in place of a field's number.
enum { POSITIONS = -1 };

static const mp_distribution *rows_of(const mp_copies *copies) {
  return mp_mesh_rows(copies->mesh, copies->association);
}

static mp_stored_field values_of(const mp_copies *copies, int at) {
  return at == POSITIONS ? (mp_stored_field){copies->mesh->points, sizeof(double), 3, true, true}
                         : mp_mesh_stored_field(copies->mesh, at);
}

static size_t row_bytes_of(mp_stored_field field) {
  return (size_t)field.bytes * (size_t)field.components;
}

// Ghost flags and row numbers differ between copies by their nature, and sets and markers are
// united.
static bool is_compared(const mp_copies *copies, int at) {
  if (at == POSITIONS)
    return copies->association == MP_ON_POINTS;
  const mp_field *field = &copies->mesh->schema.fields[at];
  return field->association == copies->association && !mp_field_is_hidden(field) &&
         field->rule != MP_RULE_MARKER && strcmp(field->name, MP_GHOST_FIELD) != 0;
}

static bool equal_their_targets(const uint64_t *hashes, const mp_gid *targets, mp_lid rows) {
  MP_SCRATCH uint64_t *theirs = mp_look_up(rows, hashes, sizeof *hashes, targets, rows);
  return mp_comm_reduce(MP_OP_SUM, MP_LAUNCH(mp_count_unequal, rows, hashes, theirs)) == 0;
}

bool mp_copies_are_exact(const mp_copies *copies, const mp_gid *targets) {
  const mp_lid rows = rows_of(copies)->count;
  MP_SCRATCH uint64_t *hashes = MP_NEW_ZEROED(uint64_t, rows);
  for (int at = POSITIONS; at < copies->mesh->schema.field_count; at++)
    if (is_compared(copies, at))
      MP_LAUNCH(mp_hash_rows, rows, values_of(copies, at), .hashes = hashes);
  return equal_their_targets(hashes, targets, rows);
}

// Returns whether any rank has a row without a value.
static bool flag_absent(const mp_copies *copies, int at, uint8_t *is_absent) {
  const uint64_t count =
      MP_LAUNCH(mp_flag_absent, rows_of(copies)->count, values_of(copies, at),
                at == POSITIONS ? NULL : copies->is_uncovered[at], copies->is_idle, is_absent);
  return mp_comm_reduce(MP_OP_SUM, count) > 0;
}

// Each of the `own_rows` rows of `into` takes the first value that is sent to it, if any is.
static void take_first_values(const mp_scatter *scatter, mp_stored_field sent,
                              const uint8_t *is_absent, mp_lid own_rows, void *into) {
  MP_SCRATCH uint8_t *arrived = mp_route_send(&scatter->route, sent.values, row_bytes_of(sent));
  MP_SCRATCH uint8_t *arrived_absent = mp_route_send(&scatter->route, is_absent, 1);
  MP_SCRATCH mp_lid *row_to_arrival = MP_NEW(mp_lid, own_rows);
  mp_fill(row_to_arrival, MP_NO_OFFER_BYTE, (size_t)own_rows * sizeof *row_to_arrival);
  MP_LAUNCH(mp_offer_values, scatter->route.arrived, arrived_absent, scatter->arrival_to_row,
            row_to_arrival);
  MP_LAUNCH(mp_take_offers, own_rows, arrived, row_bytes_of(sent), row_to_arrival, into);
}

// For each row, the first value that is present in its equivalence class.
static void *first_values(const mp_copies *copies, int at, const mp_gid *classes,
                          const uint8_t *is_absent) {
  const mp_distribution *own = rows_of(copies);
  const mp_stored_field field = values_of(copies, at);
  MP_SCRATCH void *class_values = mp_duplicate(field.values, own->count, row_bytes_of(field));
  mp_scatter scatter = mp_scatter_create(own, classes, own->count);
  take_first_values(&scatter, field, is_absent, own->count, class_values);
  mp_scatter_free(&scatter);
  return mp_look_up(own->count, class_values, row_bytes_of(field), classes, own->count);
}

// A row without a value is hashed as if it had the first of its class, so rows with equal hashes
// never hold two different values.
uint64_t *mp_copies_hash(const mp_copies *copies, const mp_gid *classes, const mp_gid *targets,
                         char **differing) {
  const mp_lid rows = rows_of(copies)->count;
  uint64_t *hashes = MP_NEW_ZEROED(uint64_t, rows);
  MP_SCRATCH uint8_t *is_absent = MP_NEW(uint8_t, rows);
  *differing = NULL;
  for (int at = 0; at < copies->mesh->schema.field_count; at++) {
    if (!is_compared(copies, at))
      continue;
    MP_SCRATCH void *stand_ins =
        flag_absent(copies, at, is_absent) ? first_values(copies, at, classes, is_absent) : NULL;
    MP_SCRATCH uint64_t *of_field = MP_NEW_ZEROED(uint64_t, rows);
    MP_LAUNCH(mp_hash_rows, rows, values_of(copies, at), is_absent, stand_ins, of_field);
    if (!equal_their_targets(of_field, targets, rows))
      mp_text_list_add(differing, copies->mesh->schema.fields[at].name);
    MP_LAUNCH(mp_mix_hashes, rows, of_field, hashes);
  }
  return hashes;
}

// The squared distance within which copies count as one point. Partitions may round a shared point
// differently. A periodic image also shares its id, but lies at least one cell away.
static double square_tolerance(const mp_mesh *mesh) {
  const double part_of_shortest = 0.1;
  MP_SCRATCH double *points = mp_mesh_points_with_ghosts(mesh);
  const uint64_t shortest = mp_comm_reduce(
      MP_OP_MIN, MP_LAUNCH(mp_shortest_span, mesh->own_cells.count, mesh->cells, points));
  return shortest == MP_NOTHING
             ? 0
             : part_of_shortest * part_of_shortest * mp_real_of_ordered(shortest);
}

void mp_copies_hash_positions(const mp_copies *copies, const mp_gid *classes, uint64_t *hashes) {
  const mp_mesh *mesh = copies->mesh;
  const mp_lid rows = mesh->verts.own.count;
  MP_SCRATCH uint8_t *is_absent = MP_NEW(uint8_t, rows);
  flag_absent(copies, POSITIONS, is_absent);
  MP_SCRATCH double *firsts = first_values(copies, POSITIONS, classes, is_absent);
  const double tolerance = square_tolerance(mesh);
  const uint64_t largest = mp_comm_reduce(
      MP_OP_MAX, MP_LAUNCH(mp_flag_near_points, rows, mesh->points, firsts, tolerance, is_absent));
  MP_LAUNCH(mp_hash_rows, rows, values_of(copies, POSITIONS), is_absent, firsts, hashes);
  if (largest > mp_ordered_bits_of(0))
    mp_warn("copies of a point with one global id lie up to %.3g apart; each takes the position of "
            "the first",
            sqrt(mp_real_of_ordered(largest)));
}

void mp_copies_fill_targets(const mp_copies *copies, const mp_gid *targets) {
  const mp_distribution *own = rows_of(copies);
  MP_SCRATCH uint8_t *is_absent = MP_NEW(uint8_t, own->count);
  mp_scatter scatter = mp_scatter_create(own, targets, own->count);
  for (int at = POSITIONS; at < copies->mesh->schema.field_count; at++)
    if (is_compared(copies, at) && flag_absent(copies, at, is_absent))
      take_first_values(&scatter, values_of(copies, at), is_absent, own->count,
                        at == POSITIONS ? copies->mesh->points : copies->mesh->field_values[at]);
  mp_scatter_free(&scatter);
}

bool mp_take_from_corners(const mp_distribution *own_verts, const mp_gid *corner_to_id,
                          mp_off corners, mp_stored_field at_corners, void *at_points) {
  const mp_lid rows = mp_narrow(corners);
  MP_SCRATCH uint8_t *is_absent = MP_NEW(uint8_t, rows);
  MP_LAUNCH(mp_flag_absent, rows, at_corners, .is_absent = is_absent);
  mp_scatter scatter = mp_scatter_create(own_verts, corner_to_id, rows);
  take_first_values(&scatter, at_corners, is_absent, own_verts->count, at_points);
  mp_scatter_free(&scatter);

  mp_stored_field taken = at_corners;
  MP_SCRATCH void *taken_values =
      mp_look_up(own_verts->count, at_points, row_bytes_of(taken), corner_to_id, rows);
  taken.values = taken_values;
  MP_SCRATCH uint64_t *given_hashes = MP_NEW_ZEROED(uint64_t, rows);
  MP_SCRATCH uint64_t *taken_hashes = MP_NEW_ZEROED(uint64_t, rows);
  MP_LAUNCH(mp_hash_rows, rows, at_corners, is_absent, taken_values, given_hashes);
  MP_LAUNCH(mp_hash_rows, rows, taken, .hashes = taken_hashes);
  return mp_comm_reduce(MP_OP_SUM, MP_LAUNCH(mp_count_unequal, rows, given_hashes, taken_hashes)) ==
         0;
}
