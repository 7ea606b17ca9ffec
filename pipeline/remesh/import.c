#include "pipeline/remesh/import.h"

#include "kernels/array/primitives.h"
#include "kernels/base/host.h"
#include "kernels/remesh/cover_kernels.h"
#include "kernels/remesh/import_kernels.h"
#include "pipeline/geometry/orbits.h"
#include "pipeline/geometry/orientation.h"
#include "pipeline/geometry/pins.h"
#include "pipeline/mesh/fields.h"
#include "pipeline/mesh/file_order.h"
#include "pipeline/mesh/sets.h"
#include "pipeline/parallel/comm.h"
#include "pipeline/parallel/components.h"
#include "pipeline/parallel/ids.h"
#include "pipeline/smooth/layers.h"

#include <inttypes.h>

typedef struct {
  mp_mesh *mesh;
  const mp_overlap *overlap;
  int dimension;
  mp_import *result;
  uint64_t *cell_labels;
  mp_boundary boundary;
  uint8_t *classes; // With the ghosts'.
} importer;

// Flags the vertices, own and ghost, of weight 0. If the sizes are to stay, it flags those of
// layers too, which remeshing would even out.
static int32_t *flag_freezing_verts(mp_mesh *mesh, const mp_adapt_options *options) {
  const mp_lid owned = mesh->verts.own.count;
  MP_SCRATCH int32_t *own = NULL;
  const bool keeps_sizes = mp_adapt_mends(options) && options->cells <= 0 &&
                           isnan(options->min_size) && isnan(options->max_size) &&
                           isnan(options->gradation);
  if (keeps_sizes && mp_mesh_fills_space(mesh)) {
    mp_guard guard = mp_guard_create(mesh, true);
    own = mp_find_layer_verts(&guard, NULL);
    mp_guard_free(&guard);
  }
  own = own ? own : MP_NEW_ZEROED(int32_t, owned);
  MP_SCRATCH double *weights = mp_mesh_weights(mesh, options->weight);
  if (weights)
    MP_LAUNCH(mp_flag_weightless, owned, weights, own);
  return mp_index_map_with_ghosts(&mesh->verts, own, sizeof *own);
}

// Returns which own vertices are held.
static int32_t *freeze(importer *im, const mp_adapt_options *options) {
  mp_mesh *mesh = im->mesh;
  const mp_lid cells = mesh->own_cells.count;
  int32_t *is_frozen = im->result->is_frozen = MP_NEW_ZEROED(int32_t, cells);
  MP_HOST_SCRATCH bool *is_fixed =
      options->fixed ? mp_schema_choose_sets(&mesh->schema, "fixed", options->fixed, false) : NULL;
  for (int at = 0; is_fixed && at < mesh->schema.set_count; at++)
    if (is_fixed[at] && mesh->schema.sets[at].kind != MP_NODE_SET)
      mp_mesh_flag_members(mesh, &mesh->schema.sets[at], is_frozen);
  int32_t *is_held = flag_freezing_verts(mesh, options);
  MP_SCRATCH uint64_t *regions = mp_mesh_regions(mesh, options->regions);
  regions = regions ? regions : MP_NEW_ZEROED(uint64_t, cells);
  MP_LAUNCH(mp_find_frozen_cells, cells, .cells = mesh->cells, .dimension = im->dimension,
            .vert_freezes = is_held, .is_frozen = is_frozen, .regions = regions);
  im->cell_labels = mp_mesh_label_cells(mesh, regions);
  mp_mesh_flag_verts_of_cells(mesh, is_frozen, is_held);
  MP_SCRATCH int32_t *pins = mp_mesh_find_pins(mesh, options->fixed, false);
  if (pins)
    MP_LAUNCH(mp_raise_flags_of, mesh->verts.own.count, pins, is_held);
  return is_held;
}

// For the overlap's vertices; or NULL.
static int32_t *flag_twins(const importer *im) {
  mp_orbits twins = mp_mesh_find_twins(im->mesh);
  int32_t *is_twin =
      twins.exist ? MP_NEW_ZEROED(int32_t, mp_index_map_count(&im->overlap->verts)) : NULL;
  if (twins.exist) {
    mp_orbits_flag_members(&twins, is_twin);
    mp_index_map_bcast(&im->overlap->verts, is_twin, sizeof *is_twin);
  }
  mp_orbits_free(&twins);
  return is_twin;
}

static void refuse_inverted(const importer *im) {
  mp_mesh *mesh = im->mesh;
  if (!mp_mesh_fills_space(mesh))
    return;
  MP_SCRATCH int32_t *is_mirrored = mp_mesh_find_mirrored(mesh);
  MP_SCRATCH double *points = mp_mesh_points_with_ghosts(mesh);
  const int flat_axis = im->dimension == 3 ? -1 : mp_mesh_flat_axis(mesh);
  const uint64_t first = mp_comm_reduce(
      MP_OP_MIN,
      MP_LAUNCH(mp_find_inverted_simplex, mesh->own_cells.count, .cells = mesh->cells,
                .is_frozen = im->result->is_frozen, .is_mirrored = is_mirrored, .points = points,
                .flat_axis = flat_axis, .ids = mp_mesh_own_ids(mesh, MP_ON_CELLS)));
  if (first != MP_NOTHING)
    mp_refuse(NULL,
              "adapt needs valid cells, and cell %" PRIu64 " is inverted or flat; put a stage with "
              "op = \"optimize\" before it, or \"compact\" if cells repeat a vertex",
              first);
}

// A cell field of integers, or of reals that are mostly equal to their neighbours, may well name
// materials. Their borders get ragged unless they are walls.
static void warn_of_unkept_borders(const importer *im) {
  const mp_mesh *mesh = im->mesh;
  const mp_complex *complex = &im->result->remesh.complex;
  MP_HOST_SCRATCH char *names = NULL;
  for (int at = 0; at < mesh->schema.field_count; at++) {
    const mp_field *field = &mesh->schema.fields[at];
    if (field->association != MP_ON_CELLS || mp_field_is_hidden(field) ||
        field->rule != MP_RULE_BY_DEFAULT || mp_rule_of(field) == MP_RULE_ID)
      continue;
    MP_SCRATCH uint64_t *own = mp_mesh_label_rows(mesh, at);
    MP_SCRATCH uint64_t *values = mp_shared_cells_fetch(&im->overlap->shared, own, sizeof *own);
    mp_stars stars = mp_stars_create(&im->overlap->shared.cells, complex->owned);
    const uint64_t own_counts =
        MP_LAUNCH(mp_count_mixed_verts, complex->owned, *complex, stars, values);
    mp_stars_free(&stars);
    uint64_t counts[] = {own_counts >> 32, own_counts & UINT32_MAX};
    mp_comm_reduce_each(MP_OP_SUM, counts, MP_COUNT_OF(counts));
    if (counts[0] > 0 && (!mp_number_is_real(field->type) || 2 * counts[0] < counts[1]))
      mp_text_list_add(&names, field->name);
  }
  if (names)
    mp_warn("adapt does not keep the borders where these cell fields change: %s; name one that "
            "matters as regions, and give the others the rule copy in input.field_rules",
            names);
}

static uint32_t *label_parts(const mp_equivalence *parts, const int64_t *keys, const int64_t *flaws,
                             bool are_patches) {
  MP_SCRATCH int64_t *least = mp_equivalence_least(parts, keys),
                     *sums = mp_equivalence_sum(parts, flaws);
  uint32_t *labels = MP_NEW(uint32_t, parts->rows);
  MP_LAUNCH(mp_label_parts, parts->rows, .row_to_part = parts->row_to_label, .keys = least,
            .flaws = sums, .are_patches = are_patches, .labels = labels);
  return labels;
}

// For each of the boundary's cells.
static uint32_t *label_patches(const importer *im, const int64_t *keys) {
  const mp_shared_cells *shared = &im->boundary.shared;
  const mp_lid count = shared->cells.layout.rows;
  MP_SCRATCH int32_t *own_sizes = mp_ragged_lengths(&im->boundary.stars.layout);
  MP_SCRATCH int32_t *sizes = mp_overlap_fetched(im->overlap, own_sizes, sizeof *sizes);
  MP_SCRATCH mp_lid *parents = mp_row_numbers(count);
  MP_SCRATCH int64_t *flaws = MP_NEW_ZEROED(int64_t, count);
  MP_LAUNCH(mp_join_patches, im->overlap->verts.own.count, .cells = shared->cells,
            .stars = im->boundary.stars, .features = im->boundary.features, .star_sizes = sizes,
            .points = im->result->remesh.complex.points, .parents = parents, .flaws = flaws);
  mp_distribution own = mp_distribution_from_count(shared->own_rows);
  MP_SCRATCH mp_gid *own_indices = mp_sequence(own.first, own.count);
  mp_distribution_free(&own);
  MP_SCRATCH mp_gid *indices = mp_shared_cells_fetch(shared, own_indices, sizeof *indices);
  MP_SCRATCH mp_gid *own_firsts =
      mp_components_of_forest(shared->own_rows, parents, indices, count);
  MP_SCRATCH mp_gid *firsts = mp_shared_cells_fetch(shared, own_firsts, sizeof *firsts);
  mp_equivalence patches = mp_equivalence_create(shared->own_rows, firsts, count);
  uint32_t *labels = label_parts(&patches, keys, flaws, true);
  mp_equivalence_free(&patches);
  return labels;
}

// For each ridge vertex.
static uint32_t *label_lines(const importer *im) {
  const mp_index_map *verts = &im->overlap->verts;
  mp_lid *parents = mp_row_numbers(mp_index_map_count(verts));
  MP_SCRATCH int64_t *flaws = MP_NEW_ZEROED(int64_t, mp_index_map_count(verts));
  MP_LAUNCH(mp_join_lines, verts->own.count, .features = im->boundary.features,
            .classes = im->classes, .points = im->result->remesh.complex.points, .parents = parents,
            .flaws = flaws);
  mp_equivalence lines = mp_components_of(verts, parents);
  uint32_t *labels = label_parts(&lines, im->overlap->ids, flaws, false);
  mp_equivalence_free(&lines);
  return labels;
}

// Turns a sink that has counted into one with room, after the cells so far.
static mp_simplex_sink make_room(mp_import *result, mp_simplex_sink counted, mp_lid rows) {
  mp_complex *complex = &result->remesh.complex;
  mp_lid added;
  mp_lid *firsts = mp_scan_rows(counted.counts, rows, &added);
  mp_free(counted.counts);
  const mp_lid old = complex->cell_count;
  complex->cell_count = mp_narrow((int64_t)old + added);
  MP_SCRATCH mp_simplex *cells = complex->cells;
  MP_SCRATCH mp_cell_origin *origins = result->origins;
  complex->cells = MP_NEW(mp_simplex, complex->cell_count);
  result->origins = MP_NEW(mp_cell_origin, complex->cell_count);
  if (mp_failed())
    return (mp_simplex_sink){.firsts = firsts};
  mp_copy(complex->cells, cells, (size_t)old * sizeof *cells);
  mp_copy(result->origins, origins, (size_t)old * sizeof *origins);
  return (mp_simplex_sink){NULL, firsts, complex->cells + old, result->origins + old};
}

// Runs a kernel that ends in a sink twice: to count, and to fill.
#define IMPORT(kernel, result, rows, ...)                                                          \
  do {                                                                                             \
    kernel##_args args = {__VA_ARGS__, .sink = {.counts = MP_NEW(int32_t, rows)}};                 \
    kernel(rows, args);                                                                            \
    args.sink = make_room(result, args.sink, rows);                                                \
    kernel(rows, args);                                                                            \
    mp_free(args.sink.firsts);                                                                     \
  } while (false)

static void import_own_kinds(const importer *im, const uint32_t *patches) {
  const mp_mesh *mesh = im->mesh;
  const mp_shared_cells *shared = &im->overlap->shared;
  const mp_distribution *own = &mesh->own_cells;
  MP_SCRATCH mp_gid *own_indices = mp_sequence(own->first, own->count),
                    *own_ids = mp_ids_of_rows(mp_mesh_own_ids(mesh, MP_ON_CELLS), NULL, own->count);
  MP_SCRATCH mp_gid *indices = mp_shared_cells_fetch(shared, own_indices, sizeof *indices),
                    *ids = mp_shared_cells_fetch(shared, own_ids, sizeof *ids);
  MP_FREE(own_indices);
  MP_FREE(own_ids);
  MP_SCRATCH uint64_t *regions = mp_shared_cells_fetch(shared, im->cell_labels, sizeof *regions);
  MP_SCRATCH int32_t *is_frozen =
      mp_shared_cells_fetch(shared, im->result->is_frozen, sizeof *is_frozen);
  IMPORT(mp_import_cells, im->result, shared->cells.layout.rows, .cells = shared->cells,
         .dimension = im->dimension, .is_frozen = is_frozen,
         .points = im->result->remesh.complex.points, .regions = regions, .patches = patches,
         .ids = ids, .indices = indices);
}

static void import_cells(const importer *im) {
  const mp_cells *sheets = &im->boundary.shared.cells;
  MP_SCRATCH uint32_t *lines = label_lines(im);
  IMPORT(mp_import_lines, im->result, im->overlap->verts.own.count,
         .features = im->boundary.features, .classes = im->classes, .lines = lines,
         .ids = im->overlap->ids);
  MP_SCRATCH int64_t *keys = MP_NEW(int64_t, sheets->layout.rows);
  MP_LAUNCH(mp_hash_cell_corners, sheets->layout.rows, *sheets, im->overlap->ids, keys);
  MP_SCRATCH uint32_t *patches = label_patches(im, keys);
  if (im->dimension == 3)
    IMPORT(mp_import_walls, im->result, sheets->layout.rows, .cells = *sheets, .patches = patches,
           .keys = keys);
  import_own_kinds(im, im->dimension == 2 ? patches : NULL);
}

mp_import mp_remesh_import(mp_mesh *mesh, const mp_adapt_options *options) {
  const double sharpest = 135;   // No slab can tell whether a sharper edge has been worn away.
  mp_mesh_close_vert_gaps(mesh); // The passes hash ids.
  mp_ids_close_gaps(mesh->ids[MP_ON_CELLS], &mesh->own_cells);
  mp_import result = {0};
  importer im = {mesh, mp_overlap_of(mesh), mp_mesh_body_dimension(mesh), .result = &result};
  const mp_index_map *verts = &im.overlap->verts;
  mp_remesh *remesh = &result.remesh;
  mp_complex *complex = &remesh->complex;
  *complex = (mp_complex){im.dimension, MP_SIZE_WIDTH, .owned = verts->own.count,
                          .points = mp_overlap_fetched(im.overlap, mesh->points, sizeof(mp_vec))};
  remesh->verts.own = mp_distribution_from_count(verts->own.count);
  mp_free(mp_index_map_set_ghosts(&remesh->verts, verts->ghost_ids, verts->ghosts));

  MP_SCRATCH int32_t *is_held = freeze(&im, options);
  refuse_inverted(&im);
  const double angle = fmin(options->feature_angle, sharpest);
  im.boundary =
      mp_boundary_of_labels(mesh, complex->points, im.cell_labels, mp_cosine_beyond(angle),
                            mp_corner_cosine(fmin(angle, 60)), false);
  im.classes = mp_overlap_fetched(im.overlap, im.boundary.features.classes, sizeof *im.classes);
  import_cells(&im);
  mp_boundary_free(&im.boundary);
  mp_free(im.cell_labels);

  mp_remesh_build_stars(remesh);
  complex->verts = MP_NEW(mp_vertex, mp_index_map_count(verts));
  MP_SCRATCH int32_t *is_twin = options->boundary == MP_BOUNDARY_SLIDE ? flag_twins(&im) : NULL;
  MP_LAUNCH(mp_import_verts, complex->owned, .complex = *complex, .ids = im.overlap->ids,
            .classes = im.classes, .pins = is_held, .is_twin = is_twin,
            .holds_walls = options->boundary == MP_BOUNDARY_FIXED);
  mp_free(im.classes);
  warn_of_unkept_borders(&im);
  mp_index_map_bcast(verts, complex->verts, sizeof *complex->verts);
  remesh->has_curves = mp_comm_reduce(MP_OP_OR, MP_LAUNCH(mp_collect_label_flags,
                                                          complex->cell_count, complex->cells)) &
                       MP_IS_CURVED;
  return result;
}
