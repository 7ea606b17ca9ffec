#include "pipeline/geometry/threshold.h"

#include "kernels/array/primitives.h"
#include "kernels/backend/memory.h"
#include "kernels/base/host.h"
#include "kernels/geometry/threshold_kernels.h"
#include "pipeline/geometry/facets.h"
#include "pipeline/geometry/orientation.h"
#include "pipeline/geometry/periodic.h"
#include "pipeline/geometry/undeclared_axes.h"
#include "pipeline/mesh/fields.h"
#include "pipeline/mesh/measure.h"
#include "pipeline/mesh/overlap.h"
#include "pipeline/mesh/sets.h"
#include "pipeline/mesh/subset.h"
#include "pipeline/parallel/comm.h"

static mp_range range_for(const mp_threshold_options *options, mp_number_type type) {
  mp_range range = {.bytes = (int)mp_number_bytes(type),
                    .is_real = mp_number_is_real(type),
                    .is_signed = mp_number_is_signed(type),
                    .real_low = fmax((double)options->min, -INFINITY),
                    .real_high = fmin((double)options->max, INFINITY),
                    .low = 1};
  const long double shift = range.is_signed ? 0x1p63L : 0;
  const long double low = fmaxl(ceill(options->min) + shift, 0);
  const long double high = fminl(floorl(options->max) + shift, UINT64_MAX);
  if (low <= high) {
    range.low = (uint64_t)low;
    range.high = (uint64_t)high;
  }
  return range;
}

int mp_threshold_find_field(const mp_schema *schema, const mp_threshold_options *options) {
  const int at = mp_schema_require_field(schema, "field", options->field, 0);
  const int components = at < 0 ? 0 : schema->fields[at].components;
  if (components > 1 && options->component == MP_ONLY_COMPONENT)
    mp_refuse("field", "that field has %d components; name one that has 1, or give component",
              components);
  if (at >= 0 && (options->component >= components || options->component < MP_ANY_COMPONENT))
    mp_refuse("component", "must be from 0 to %d, or \"any\"", components - 1);
  return mp_failed() ? -1 : at;
}

// The fill value is compared like any other, unless the field has it as a real tag too.
static void flag_in_range(const mp_mesh *mesh, const mp_threshold_options *options, int at,
                          int32_t *is_inside) {
  const mp_field *field = &mesh->schema.fields[at];
  const mp_lid rows = mp_mesh_rows(mesh, field->association)->count;
  const int first = MP_MAX(options->component, 0);
  uint64_t missing;
  MP_SCRATCH int32_t *is_valued = mp_schema_find_fill_tag(&mesh->schema, field)
                                      ? mp_mesh_flag_valued(mesh, at, rows, &missing)
                                      : NULL;
  MP_LAUNCH(mp_flag_in_range, rows, .values = mesh->field_values[at],
            .range = range_for(options, field->type), .components = field->components,
            .first = first,
            .end = options->component == MP_ANY_COMPONENT ? field->components : first + 1,
            .is_valued = is_valued, .is_inside = is_inside);
}

static int32_t *flag_by_field(const mp_mesh *mesh, const mp_threshold_options *options, int field) {
  int32_t *is_kept = MP_NEW(int32_t, mesh->own_cells.count);
  if (mesh->schema.fields[field].association == MP_ON_CELLS) {
    flag_in_range(mesh, options, field, is_kept);
    return is_kept;
  }
  MP_SCRATCH int32_t *is_inside = MP_NEW(int32_t, mp_index_map_count(&mesh->verts));
  flag_in_range(mesh, options, field, is_inside);
  mp_index_map_bcast(&mesh->verts, is_inside, sizeof *is_inside);
  MP_LAUNCH(mp_flag_cells_by_all_verts, mesh->own_cells.count, mesh->cells, is_inside, is_kept);
  return is_kept;
}

static int32_t *flag_by_sets(const mp_mesh *mesh, const char *const *names) {
  MP_HOST_SCRATCH bool *is_chosen = mp_schema_choose_sets(&mesh->schema, "sets", names, true);
  int32_t *is_kept = MP_NEW_ZEROED(int32_t, mesh->own_cells.count);
  for (int at = 0; at < mesh->schema.set_count; at++)
    if (is_chosen[at])
      mp_mesh_flag_members(mesh, &mesh->schema.sets[at], is_kept);
  return is_kept;
}

// A choice is among the facets themselves if it keeps no cell of the mesh's dimension, or if only
// facets have a value in its field.
static bool chooses_among_facets(const mp_mesh *mesh, int field, const int32_t *is_kept) {
  if (mp_mesh_dimension_of(mesh, is_kept) < mp_mesh_dimension(mesh))
    return true;
  if (field < 0 || mesh->schema.fields[field].association != MP_ON_CELLS)
    return false;
  uint64_t missing;
  MP_SCRATCH int32_t *is_valued = mp_mesh_flag_valued(mesh, field, mesh->own_cells.count, &missing);
  return mp_mesh_dimension_of(mesh, is_valued) < mp_mesh_dimension(mesh);
}

static void follow_hosts(const mp_mesh *mesh, bool keeps_chosen, int32_t *is_kept) {
  const mp_shared_cells *shared = &mp_mesh_overlap(mesh)->shared;
  const int dimension = mp_mesh_dimension(mesh);
  mp_subset facets = mp_subset_of_facets(mesh);
  mp_star_queries queries =
      mp_star_queries_send(mesh, &mesh->verts, &facets.cells.layout, facets.cells.corner_to_vert);
  mp_stars stars = mp_stars_create(&shared->cells, mesh->verts.own.count);
  MP_SCRATCH int32_t *with_ghosts = mp_shared_cells_fetch(shared, is_kept, sizeof *is_kept);
  MP_SCRATCH uint8_t *answers = MP_NEW(uint8_t, queries.layout.rows),
                     *fates = MP_NEW(uint8_t, facets.own.count);
  MP_LAUNCH(mp_find_hosts, queries.layout.rows, .facets = queries.layout,
            .facet_verts = queries.verts, .cells = shared->cells, .stars = stars,
            .dimension = dimension, .is_kept = with_ghosts, .fates = answers);
  mp_route_answer(&queries.route, answers, sizeof *answers, fates);
  MP_LAUNCH(mp_follow_hosts, facets.own.count, facets.map.new_to_old, fates, keeps_chosen, is_kept);
  mp_stars_free(&stars);
  mp_star_queries_free(&queries);
  mp_subset_free(&facets);
}

// The sides between kept and dropped cells, facing out of the kept ones.
static mp_facets find_cut(mp_mesh *mesh, const int32_t *is_kept) {
  const bool is_volume = mesh->types & MP_SOLID_TYPES;
  const mp_type_set types = is_volume ? MP_SOLID_TYPES : MP_POLYGON_TYPES;
  MP_SCRATCH int64_t *marks = MP_NEW_ZEROED(int64_t, mp_index_map_count(&mesh->verts));
  MP_LAUNCH(mp_pool_fates, mesh->own_cells.count, mesh->cells, types, is_kept, marks);
  mp_index_map_allreduce(&mesh->verts, marks, 1, MP_OP_OR);
  MP_LAUNCH(mp_mark_cut_verts, mp_index_map_count(&mesh->verts), marks);
  MP_SCRATCH int32_t *is_mirrored = is_volume ? mp_mesh_find_mirrored(mesh) : NULL;

  mp_sides sides = mp_sides_create(mesh, (mp_side_choice){is_volume, types, .marks = marks});
  const mp_lid count = sides.copies.rows;
  MP_SCRATCH int64_t *is_dropped = MP_NEW(int64_t, count);
  MP_LAUNCH(mp_flag_dropped_sides, count, sides.list.side_to_cell, is_kept, is_dropped);
  MP_SCRATCH int64_t *dropped_copies = mp_equivalence_share_sum(&sides.copies, is_dropped);
  MP_SCRATCH int32_t *is_cut = MP_NEW(int32_t, count);
  MP_LAUNCH(mp_flag_cut_sides, count, is_dropped, dropped_copies, is_cut);
  const mp_facets cut = mp_facets_choose(&sides, is_cut, NULL, is_mirrored);
  mp_sides_free(&sides);
  return cut;
}

// A later cut of the same name adds to the set.
static int find_or_add_cut_set(mp_mesh *mesh, const char *name) {
  for (int at = 0; at < mesh->schema.set_count; at++)
    if (strcmp(mesh->schema.sets[at].name, name) == 0) {
      if (mesh->schema.sets[at].kind != MP_FACET_SET)
        mp_refuse("cut", "the mesh has a set \"%s\" that holds no facets; choose another name",
                  name);
      return at;
    }
  return mp_mesh_add_set(mesh, (mp_set){(char *)name, .kind = MP_FACET_SET});
}

static mp_removal extract_with_cut(mp_mesh *mesh, const int32_t *is_kept, const char *name) {
  mp_mesh_require_linear(mesh, "a threshold with cut");
  const int set = find_or_add_cut_set(mesh, name);
  mp_facets cut = find_cut(mesh, is_kept);
  mp_row_map kept = mp_row_map_create(is_kept, NULL, mesh->own_cells.count);
  mp_corners_rewrite(cut.face_to_cell, cut.cells.layout.rows, kept.old_to_new, NULL,
                     cut.face_to_cell);
  mp_row_map_free(&kept);
  const mp_gid before = mesh->own_cells.total;
  mp_mesh_compact_cells(mesh, is_kept);
  mp_removal removal = {.removed_cells = before - mesh->own_cells.total};
  if (mp_comm_sum(cut.cells.layout.rows) > 0)
    mp_mesh_add_facets(mesh, &cut, set);
  else
    mp_warn("threshold lays no face open, so it adds nothing to the set %s", name);
  mp_facets_free(&cut);
  removal.unused_points = mp_mesh_remove_unused_verts(mesh);
  return removal;
}

// A side that is cut off whole was not meant to stay periodic.
static int axes_still_spanned(const mp_mesh *mesh, mp_box before) {
  const mp_box after = mp_mesh_box(mesh);
  int axes = 0;
  for (int axis = 0; axis < 3; axis++)
    axes |= (mp_vec_along(before.low, axis) == mp_vec_along(after.low, axis) &&
             mp_vec_along(before.high, axis) == mp_vec_along(after.high, axis))
            << axis;
  return axes;
}

mp_removal mp_mesh_threshold(mp_mesh *mesh, const mp_threshold_options *options) {
  const int field = mp_threshold_find_field(&mesh->schema, options);
  if (!options->field == !options->sets)
    mp_refuse("field", "a threshold needs either a field or sets");
  if (!mp_agree())
    return (mp_removal){0};
  const bool has_facets = mp_mesh_has_lower_cells(mesh);
  if (has_facets || options->cut)
    mp_overlap_of(mesh);
  MP_SCRATCH int32_t *is_kept =
      options->sets ? flag_by_sets(mesh, options->sets) : flag_by_field(mesh, options, field);
  if (has_facets && !chooses_among_facets(mesh, field, is_kept))
    follow_hosts(mesh, options->sets != NULL, is_kept);
  mp_mesh_warn_of_lost_images(mesh, is_kept, "threshold");
  const int matching_axes = mp_mesh_find_undeclared_axes(mesh);
  const mp_box box = matching_axes ? mp_mesh_box(mesh) : (mp_box){0};
  const mp_removal removal = options->cut ? extract_with_cut(mesh, is_kept, options->cut)
                                          : mp_mesh_extract_cells(mesh, is_kept);
  if (matching_axes)
    mp_mesh_warn_of_broken_axes(mesh, matching_axes & axes_still_spanned(mesh, box), "threshold");
  return removal;
}
