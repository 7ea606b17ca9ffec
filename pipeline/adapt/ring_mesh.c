#include "pipeline/adapt/ring_mesh.h"

#include "kernels/adapt/collapse_kernels.h"
#include "kernels/array/primitives.h"
#include "kernels/base/host.h"
#include "kernels/mesh/ids_kernels.h"
#include "pipeline/mesh/overlap.h"
#include "pipeline/parallel/comm.h"
#include "pipeline/parallel/components.h"
#include "pipeline/parallel/scatter.h"
#include "pipeline/topology/clean.h"

#include "kernels/adapt/periodic_collapse_kernels.h"
#include "kernels/geometry/pins_kernels.h"
#include "pipeline/adapt/ring_halo.h"
#include "pipeline/geometry/orbits.h"
#include "pipeline/geometry/pins.h"
#include "pipeline/mesh/file_order.h"
#include <stdlib.h>

static bool is_blended(const mp_field *field) {
  return field->association == MP_ON_POINTS &&
         (mp_rule_of(field) == MP_RULE_BLEND || mp_rule_of(field) == MP_RULE_NORMAL);
}

// The arrays with a row for each vertex, own and ghost. The caller frees the host list.
static mp_array_ref *list_data(mp_ring_mesh *ring_mesh, bool only_saved, int *array_count) {
  mp_one_rings *rings = &ring_mesh->rings;
  mp_array_ref *arrays = MP_HOST_NEW(mp_array_ref, ring_mesh->mesh->schema.field_count + 9);
  int count = 0;
  arrays[count++] = (mp_array_ref){&rings->points, sizeof(mp_vec)};
  arrays[count++] = (mp_array_ref){&rings->quadrics, sizeof *rings->quadrics};
  arrays[count++] = (mp_array_ref){&rings->ids, sizeof *rings->ids};
  arrays[count++] = (mp_array_ref){&rings->classes, sizeof *rings->classes};
  arrays[count++] = (mp_array_ref){&rings->errors, sizeof *rings->errors};
  for (int at = 0; at < ring_mesh->mesh->schema.field_count; at++)
    if (is_blended(&ring_mesh->mesh->schema.fields[at]))
      arrays[count++] = (mp_array_ref){&ring_mesh->field_values[at],
                                       mp_field_row_bytes(&ring_mesh->mesh->schema.fields[at])};
  if (ring_mesh->has_balls)
    arrays[count++] = (mp_array_ref){&rings->balls, sizeof *rings->balls};
  if (rings->preserved)
    arrays[count++] =
        (mp_array_ref){&rings->fits, (size_t)MP_FIT_WIDTH(rings->preserved) * sizeof(double)};
  if (!only_saved)
    arrays[count++] = (mp_array_ref){&ring_mesh->origins, sizeof *ring_mesh->origins};
  if (!only_saved && ring_mesh->has_orbits)
    arrays[count++] = (mp_array_ref){&ring_mesh->orbits, sizeof *ring_mesh->orbits};
  *array_count = count;
  return arrays;
}

// Moves the own vertices' data into arrays with room for the ghosts, and fills those.
static void move_data(mp_ring_mesh *ring_mesh, const mp_lid *new_to_old) {
  int count;
  MP_HOST_SCRATCH mp_array_ref *arrays = list_data(ring_mesh, false, &count);
  mp_arrays_gather(arrays, count, new_to_old, ring_mesh->verts.own.count,
                   mp_ghost_layers_count(&ring_mesh->verts, MP_POINT_LAYERS));
  MP_HOST_SCRATCH mp_layered_array *layered = MP_HOST_NEW(mp_layered_array, count);
  for (int at = 0; at < count; at++)
    layered[at] =
        (mp_layered_array){mp_array_ref_rows(&arrays[at]), arrays[at].row_bytes,
                           arrays[at].variable == &ring_mesh->rings.points  ? MP_POINT_LAYERS
                           : arrays[at].variable == &ring_mesh->rings.balls ? MP_RING_LAYERS
                                                                            : MP_PARTNER_LAYERS};
  mp_ghost_layers_bcast(&ring_mesh->verts, layered, count);
}

static void add_ghosts(mp_ring_mesh *ring_mesh, const mp_gid *outer_ids, mp_lid outer_count) {
  mp_ring_mesh_grow_halo(ring_mesh, outer_ids, outer_count);
  if (mp_ranks() == 1)
    return;
  MP_SCRATCH mp_lid *own = mp_row_numbers(ring_mesh->verts.own.count);
  move_data(ring_mesh, own);
}

static void build_one_rings(mp_ring_mesh *ring_mesh, const mp_overlap *overlap,
                            const mp_one_ring_options *options) {
  const mp_lid owned = overlap->verts.own.count;
  MP_SCRATCH uint64_t *regions = mp_shared_cells_fetch(&overlap->shared, options->regions, 8);
  mp_one_ring_source source = {
      overlap->shared.cells, mp_overlap_stars(ring_mesh->mesh), {{0}, 0, 0}};
  source.features = mp_feature_edges_find(&(mp_feature_edges_source){
      overlap->shared.cells, source.stars, ring_mesh->rings.points, overlap->ids, regions,
      mp_cosine_beyond(options->feature_angle),
      mp_corner_cosine(isnan(options->corner_angle) ? options->feature_angle
                                                    : options->corner_angle),
      true, false});
  mp_mesh_hold_node_set_ends(ring_mesh->mesh, &source.features);
  if (options->pins)
    MP_LAUNCH(mp_make_corners, owned, options->pins, source.features.classes);
  MP_SCRATCH int32_t *lengths = MP_NEW(int32_t, owned);
  ring_mesh->triangles =
      mp_comm_sum((int64_t)MP_LAUNCH(mp_measure_one_rings, owned, source, lengths)) / 3;
  ring_mesh->rings.layout = mp_ragged_from_lengths(lengths, owned);
  ring_mesh->rings.link_edges = MP_NEW(mp_link_edge, ring_mesh->rings.layout.items);
  ring_mesh->rings.quadrics = MP_NEW(mp_quadric, owned);
  ring_mesh->rings.classes = MP_NEW(uint8_t, owned);
  MP_SCRATCH double *weights = mp_overlap_fetched(overlap, options->weights, sizeof *weights);
  MP_LAUNCH(mp_fill_one_rings, owned, source, weights, options->pins_features, ring_mesh->rings);
  mp_preserved_fit(&ring_mesh->preserved, ring_mesh->mesh, weights, &ring_mesh->rings);
  mp_feature_edges_free(&source.features);
  mp_stars_free(&source.stars);
}

// The ring mesh must have its origins.
static void label_orbits(mp_ring_mesh *ring_mesh, const mp_orbits *orbits, mp_lid count) {
  ring_mesh->has_orbits = orbits->exist;
  if (!orbits->exist)
    return;
  const mp_equivalence *members = &orbits->members;
  const mp_lid owned = ring_mesh->mesh->verts.own.count;
  MP_SCRATCH mp_gid *of_members =
      mp_index_map_to_global(&members->labels, members->row_to_label, members->rows);
  MP_SCRATCH mp_gid *labels = MP_NEW(mp_gid, owned);
  mp_fill(labels, 0xff, (size_t)owned * sizeof *labels);
  mp_place_into(labels, of_members, sizeof *labels, orbits->member_to_row, members->rows);
  ring_mesh->orbits = mp_look_up(owned, labels, sizeof *labels, ring_mesh->origins, count);
  ring_mesh->own_orbit_labels = members->labels.own.count;
}

// An orbit stays unless all its vertices are free to go.
static void tie_orbits(mp_ring_mesh *ring_mesh, mp_lid owned) {
  mp_orbits orbits = mp_mesh_find_orbits_or_twins(ring_mesh->mesh);
  label_orbits(ring_mesh, &orbits, owned);
  if (orbits.exist) {
    MP_SCRATCH int32_t *pins = MP_NEW(int32_t, owned);
    MP_LAUNCH(mp_pin_off_rims, owned, ring_mesh->orbits, ring_mesh->rings.classes, pins);
    mp_orbits_share_flags(&orbits, pins);
    MP_LAUNCH(mp_make_corners, owned, pins, ring_mesh->rings.classes);
  }
  mp_orbits_free(&orbits);
}

static void take_extras(mp_ring_mesh *ring_mesh, mp_ring_extras extras) {
  ring_mesh->has_balls = extras.bounds_error;
  ring_mesh->preserved = mp_preserved_create(ring_mesh->mesh, extras.preserve);
  ring_mesh->rings.preserved = ring_mesh->preserved.components;
  ring_mesh->rings.ranges = ring_mesh->preserved.ranges;
}

mp_ring_mesh mp_ring_mesh_create(mp_mesh *mesh, const mp_one_ring_options *options,
                                 mp_ring_extras extras) {
  const mp_overlap *overlap = mp_mesh_overlap(mesh);
  const mp_lid owned = overlap->verts.own.count;
  mp_ring_mesh ring_mesh = {.rings.points =
                                mp_overlap_fetched(overlap, mesh->points, sizeof(mp_vec)),
                            .mesh = mesh,
                            .field_values = MP_HOST_NEW(void *, mesh->schema.field_count)};

  take_extras(&ring_mesh, extras);
  build_one_rings(&ring_mesh, overlap, options);
  ring_mesh.rings.ids = mp_duplicate(overlap->ids, owned, sizeof(mp_gid));
  ring_mesh.origins = mp_sequence(mesh->verts.own.first, owned);
  tie_orbits(&ring_mesh, owned);
  ring_mesh.rings.errors = MP_NEW_ZEROED(double, owned);
  ring_mesh.rings.balls = extras.bounds_error ? MP_NEW_ZEROED(mp_error_ball, owned) : NULL;
  for (int at = 0; at < mesh->schema.field_count; at++)
    if (is_blended(&mesh->schema.fields[at]))
      ring_mesh.field_values[at] = mp_overlap_fetched(overlap, mesh->field_values[at],
                                                      mp_field_row_bytes(&mesh->schema.fields[at]));
  ring_mesh.cost_bins = MP_NEW(mp_cost_bin, ring_mesh.rings.layout.items);
  mp_fill(ring_mesh.cost_bins, 0xff,
          (size_t)ring_mesh.rings.layout.items * sizeof *ring_mesh.cost_bins);

  ring_mesh.verts.own = mp_distribution_from_count(owned);
  const mp_lid ghosts = overlap->verts.ghosts;
  MP_SCRATCH mp_gid *ghost_ids = mp_duplicate(overlap->verts.ghost_ids, ghosts, sizeof *ghost_ids);
  mp_mesh_discard_derived(mesh);
  add_ghosts(&ring_mesh, ghost_ids, ghosts);
  return ring_mesh;
}

enum { REMOVED_TO_KEPT, LENGTHS, LINK_EDGES, COST_BINS, FIRST_DATA };

void mp_ring_mesh_list(const mp_ring_mesh *ring_mesh, mp_restart_arrays *stage_arrays) {
  const mp_lid owned = ring_mesh->verts.own.count;
  const mp_mesh *mesh = ring_mesh->mesh;
  MP_SCRATCH mp_gid *ids =
      mp_ids_of_rows(mp_mesh_own_ids(mesh, MP_ON_POINTS), NULL, mesh->verts.own.count);
  mp_gid *pairs = mp_look_up(mesh->verts.own.count, ids, sizeof *ids, ring_mesh->removed_to_kept,
                             mp_narrow(2 * (int64_t)ring_mesh->removed_count));
  const mp_restart_array arrays[FIRST_DATA] = {
      {ring_mesh->removed_count, 2 * sizeof(mp_gid), pairs, true},
      {owned, sizeof(int32_t), mp_ragged_lengths(&ring_mesh->rings.layout), true},
      {ring_mesh->own_link_edges, 2 * sizeof(mp_gid),
       mp_ids_of_rows(mp_ghost_layers_ids(&ring_mesh->verts).all,
                      (mp_lid *)ring_mesh->rings.link_edges, 2 * ring_mesh->own_link_edges),
       true},
      {ring_mesh->own_link_edges, sizeof *ring_mesh->cost_bins, ring_mesh->cost_bins, false}};
  for (int at = 0; at < FIRST_DATA; at++)
    *MP_APPEND(stage_arrays->arrays, stage_arrays->count) = arrays[at];
  mp_ring_mesh copy = *ring_mesh;
  int count;
  MP_HOST_SCRATCH mp_array_ref *data = list_data(&copy, true, &count);
  for (int at = 0; at < count; at++)
    *MP_APPEND(stage_arrays->arrays, stage_arrays->count) =
        (mp_restart_array){owned, data[at].row_bytes, mp_array_ref_rows(&data[at]), false};
}

bool mp_ring_mesh_can_restore(const mp_mesh *mesh, const mp_monitor *monitor,
                              mp_ring_extras extras) {
  if (mp_monitor_saved_iterations(monitor) == 0)
    return false;
  int before_balls;
  free(list_data(&(mp_ring_mesh){.mesh = mesh, .field_values = mesh->field_values}, true,
                 &before_balls));
  return !extras.bounds_error ||
         monitor->saved_rows(monitor->context, FIRST_DATA + before_balls) > 0;
}

mp_ring_mesh mp_ring_mesh_restore(mp_mesh *mesh, const mp_monitor *monitor, mp_ring_extras extras) {
  mp_mesh_return_to_file_order(mesh); // There the saved ids are global indices.
  mp_distribution share =
      mp_distribution_even(monitor->saved_rows(monitor->context, REMOVED_TO_KEPT));
  mp_ring_mesh ring_mesh = {
      .verts.own = mp_distribution_even(monitor->saved_rows(monitor->context, LENGTHS)),
      .removed_to_kept = monitor->read_saved(monitor->context, REMOVED_TO_KEPT, 2 * sizeof(mp_gid),
                                             share.first, share.count),
      .removed_count = share.count,
      .is_restored = true,
      .mesh = mesh,
      .field_values = MP_HOST_NEW(void *, mesh->schema.field_count)};
  mp_distribution_free(&share);
  take_extras(&ring_mesh, extras);
  const mp_distribution *own = &ring_mesh.verts.own;
  MP_SCRATCH int32_t *lengths =
      monitor->read_saved(monitor->context, LENGTHS, sizeof *lengths, own->first, own->count);
  ring_mesh.rings.layout = mp_ragged_from_lengths(lengths, own->count);
  const mp_off link_edges = ring_mesh.rings.layout.items;
  MP_HOST_SCRATCH int64_t *starts = mp_comm_starts(link_edges);
  MP_SCRATCH mp_gid *ids = monitor->read_saved(monitor->context, LINK_EDGES, 2 * sizeof *ids,
                                               starts[mp_rank()], link_edges);
  mp_index_map named = {.own = mp_distribution_even(own->total)};
  ring_mesh.rings.link_edges = (mp_link_edge *)mp_index_map_set_ghosts(&named, ids, 2 * link_edges);
  ring_mesh.cost_bins = monitor->read_saved(
      monitor->context, COST_BINS, sizeof *ring_mesh.cost_bins, starts[mp_rank()], link_edges);
  int count;
  MP_HOST_SCRATCH mp_array_ref *data = list_data(&ring_mesh, true, &count);
  for (int at = 0; at < count; at++) {
    void *rows = monitor->read_saved(monitor->context, FIRST_DATA + at, data[at].row_bytes,
                                     own->first, own->count);
    memcpy(data[at].variable, &rows, sizeof rows);
  }
  ring_mesh.origins = mp_duplicate(ring_mesh.rings.ids, own->count, sizeof(mp_gid));
  mp_orbits orbits = mp_mesh_find_orbits_or_twins(mesh);
  label_orbits(&ring_mesh, &orbits, own->count);
  mp_orbits_free(&orbits);
  add_ghosts(&ring_mesh, named.ghost_ids, named.ghosts);
  mp_index_map_free(&named);
  return ring_mesh;
}

// The new global index of each old vertex that has a one-ring.
static mp_gid *follow_across_ranks(const mp_ghost_layers *old, mp_gid first, const mp_row_map *map,
                                   const int32_t *stays, const mp_lid *partners) {
  mp_gid *ids = MP_NEW(mp_gid, mp_ghost_layers_count(old, MP_POINT_LAYERS));
  MP_LAUNCH(mp_rows_to_ids, old->own.count, map->old_to_new, first, ids);
  mp_ghost_layers_bcast(old, &(mp_layered_array){ids, sizeof *ids, MP_POINT_LAYERS}, 1);
  MP_LAUNCH(mp_follow_kept, mp_ghost_layers_count(old, MP_RING_LAYERS), partners, stays, ids);
  return ids;
}

void mp_ring_mesh_merge(mp_ring_mesh *ring_mesh, const int32_t *stays, const mp_lid *partners) {
  const bool is_spread = mp_ranks() > 1;
  mp_row_map map =
      mp_row_map_create(stays, is_spread ? NULL : partners, ring_mesh->verts.own.count);
  const mp_ghost_layers verts = {.own = mp_distribution_from_count(map.new_rows)};
  const mp_lid old_count = is_spread ? mp_ghost_layers_count(&ring_mesh->verts, MP_RING_LAYERS) : 0;
  MP_SCRATCH mp_gid *ids =
      is_spread ? follow_across_ranks(&ring_mesh->verts, verts.own.first, &map, stays, partners)
                : NULL;
  MP_SCRATCH mp_lid *with_ghosts = is_spread ? MP_NEW(mp_lid, old_count) : NULL;
  MP_LAUNCH(mp_renumber_merged, old_count, .new_ids = ids, .partners = partners,
            .old_owned = map.old_rows, .new_owned = map.new_rows, .first = verts.own.first,
            .old_to_new = with_ghosts);
  mp_ghost_layers_free(&ring_mesh->verts);
  ring_mesh->verts = verts;

  mp_one_ring_change change = {ring_mesh->rings.layout,
                               ring_mesh->rings.link_edges,
                               ring_mesh->cost_bins,
                               partners,
                               is_spread ? with_ghosts : map.old_to_new,
                               map.new_to_old};
  MP_SCRATCH int32_t *lengths = MP_NEW(int32_t, map.new_rows);
  MP_LAUNCH(mp_measure_merged_one_rings, map.new_rows, change, lengths);
  ring_mesh->rings.layout = mp_ragged_from_lengths(lengths, map.new_rows);
  ring_mesh->rings.link_edges = MP_NEW(mp_link_edge, ring_mesh->rings.layout.items);
  ring_mesh->cost_bins = MP_NEW(mp_cost_bin, ring_mesh->rings.layout.items);
  MP_LAUNCH(mp_merge_one_rings, map.new_rows, change, ring_mesh->rings.layout.offsets,
            ring_mesh->rings.link_edges, ring_mesh->cost_bins);
  mp_ragged_free(&change.layout);
  mp_free(change.link_edges);
  mp_free(change.cost_bins);

  mp_ring_mesh_grow_halo(ring_mesh, ids ? ids + map.old_rows : NULL,
                         ids ? old_count - map.old_rows : 0);
  move_data(ring_mesh, map.new_to_old);
  mp_row_map_free(&map);
}

static void free_one_rings(mp_ring_mesh *ring_mesh) {
  mp_one_rings *rings = &ring_mesh->rings;
  mp_ragged_free(&rings->layout);
  MP_FREE(rings->link_edges);
  MP_FREE(ring_mesh->cost_bins);
  int count;
  MP_HOST_SCRATCH mp_array_ref *arrays = list_data(ring_mesh, false, &count);
  for (int at = 0; at < count; at++)
    mp_free_variable(arrays[at].variable);
  free(ring_mesh->field_values);
  mp_preserved_free(&ring_mesh->preserved);
  mp_ghost_layers_free(&ring_mesh->verts);
}

void mp_ring_mesh_free(mp_ring_mesh *ring_mesh) {
  free_one_rings(ring_mesh);
  MP_FREE(ring_mesh->removed_to_kept);
}

// Writes the kept vertices' points and fields back to the mesh.
static void return_kept(const mp_ring_mesh *ring_mesh, mp_mesh *mesh) {
  mp_scatter scatter =
      mp_scatter_create(&mesh->verts.own, ring_mesh->origins, ring_mesh->verts.own.count);
  mp_scatter_rows(&scatter, ring_mesh->rings.points, sizeof(mp_vec), mesh->points);
  for (int at = 0; at < mesh->schema.field_count; at++)
    if (is_blended(&mesh->schema.fields[at]))
      mp_scatter_rows(&scatter, ring_mesh->field_values[at],
                      mp_field_row_bytes(&mesh->schema.fields[at]), mesh->field_values[at]);
  mp_scatter_free(&scatter);
}

static mp_gid *find_kept_ids(mp_ring_mesh *ring_mesh, const mp_distribution *own) {
  const mp_lid count = ring_mesh->removed_count;
  MP_SCRATCH mp_gid *removed_ids = MP_NEW(mp_gid, count), *targets = MP_NEW(mp_gid, count);
  MP_LAUNCH(mp_unzip_pairs, count, ring_mesh->removed_to_kept, removed_ids, targets);
  MP_FREE(ring_mesh->removed_to_kept);
  mp_gid *kept_ids = mp_sequence(own->first, own->count);
  mp_scatter scatter = mp_scatter_create(own, removed_ids, count);
  mp_scatter_rows(&scatter, targets, sizeof *targets, kept_ids);
  mp_scatter_free(&scatter);
  mp_follow_chains(kept_ids, own->count);
  return kept_ids;
}

// Moves the corners of the mesh's cells to the kept vertices, and drops the collapsed triangles.
void mp_ring_mesh_finish(mp_ring_mesh *ring_mesh, mp_mesh *mesh) {
  return_kept(ring_mesh, mesh);
  free_one_rings(ring_mesh);
  MP_SCRATCH mp_gid *kept_ids = find_kept_ids(ring_mesh, &mesh->verts.own);
  mp_mesh_merge_verts(mesh, kept_ids, NULL);
  MP_SCRATCH int32_t *stays = MP_NEW(int32_t, mesh->own_cells.count);
  MP_LAUNCH(mp_flag_uncollapsed, mesh->own_cells.count, mesh->cells, stays);
  mp_mesh_compact_cells(mesh, stays);
}
