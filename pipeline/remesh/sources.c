#include "pipeline/remesh/sources.h"

#include "kernels/array/primitives.h"
#include "kernels/remesh/sources_kernels.h"
#include "pipeline/mesh/measure.h"
#include "pipeline/mesh/overlap.h"
#include "pipeline/parallel/comm.h"

enum { ALL_DIMENSIONS = 2 | 4 | 8 };

// MP_RULE_BY_DEFAULT matches a field with any rule.
static bool has_field(const mp_schema *schema, mp_association association, mp_field_rule rule) {
  for (const mp_field *field = schema->fields; field < schema->fields + schema->field_count;
       field++)
    if (field->association == association && (rule == MP_RULE_BY_DEFAULT || field->rule == rule))
      return true;
  return false;
}

// If any rank has rows that found no place, looks further from now on.
static bool widens(const mp_remesh *remesh, mp_backdrop *backdrop, uint64_t lost) {
  if (mp_comm_sum((int64_t)lost) == 0)
    return false;
  backdrop->background.reach *= 8;
  if (!(backdrop->background.reach < 1e150))
    mp_fail(MP_RUN_FAILED, "adapt lost the input's place of some cells; please report this");
  mp_backdrop_follow(backdrop, remesh, NULL);
  return true;
}

typedef struct {
  MP_TAKES mp_gid *indices;
  int64_t count;
  mp_lid **rows;
} source_list;

// Turns lists of global indices into rows of one index map.
static void number_sources(mp_index_map *sources, const source_list *lists, int count) {
  int64_t total = 0;
  for (int at = 0; at < count; at++)
    total += lists[at].count;
  MP_SCRATCH mp_gid *all = MP_NEW(mp_gid, total);
  for (int64_t at = 0, first = 0; at < count; first += lists[at++].count) {
    if (!mp_failed())
      mp_copy(all + first, lists[at].indices, (size_t)lists[at].count * sizeof *all);
    mp_free(lists[at].indices);
  }
  MP_SCRATCH mp_lid *rows = mp_index_map_set_ghosts(sources, all, total);
  MP_FREE(all);
  for (int64_t at = 0, first = 0; at < count && !mp_failed(); first += lists[at++].count)
    *lists[at].rows = mp_duplicate(rows + first, lists[at].count, sizeof *rows);
}

static void transfer(mp_mesh *mesh, mp_association association,
                     MP_TAKES mp_resampling *resampling) {
  mp_mesh_transfer(mesh, &(mp_transfer){association, .resampling = resampling});
  mp_stencils *stencils = &resampling->stencils;
  mp_ragged_free(&stencils->layout);
  const void *spent[] = {stencils->rows,     stencils->weights,        stencils->nearest,
                         resampling->is_new, resampling->old_measures, resampling->new_measures};
  for (int at = 0; at < MP_COUNT_OF(spent); at++)
    mp_free(spent[at]);
}

void mp_remesh_carry_point_fields(const mp_remesh *remesh, mp_backdrop *backdrop,
                                  const mp_marks *marks, mp_gid *old_indices, const mp_gid *new_ids,
                                  mp_mesh *mesh) {
  if (!has_field(&mesh->schema, MP_ON_POINTS, MP_RULE_BY_DEFAULT)) {
    mp_free(old_indices);
    return;
  }
  mp_backdrop_supply(backdrop, remesh, ALL_DIMENSIONS);
  const mp_complex *complex = &remesh->complex;
  const mp_lid count = complex->owned;
  const mp_ragged layout = mp_ragged_uniform(count, 4);
  mp_gid *indices = MP_NEW(mp_gid, layout.items), *nearest = MP_NEW(mp_gid, count);
  double *weights = MP_NEW(double, layout.items);
  while (widens(remesh, backdrop,
                MP_LAUNCH(mp_locate_verts, count, .complex = *complex,
                          .background = backdrop->background,
                          .background_indices = mp_index_map_ids(&backdrop->verts),
                          .old_indices = old_indices, .sources = indices, .nearest = nearest,
                          .weights = weights)))
    ;
  int32_t *is_new = MP_NEW(int32_t, count);
  MP_LAUNCH(mp_name_vertex_selves, count, complex->verts, nearest, old_indices, is_new);
  mp_index_map sources = {.own = mp_distribution_from_count(mesh->verts.own.count)};
  MP_SCRATCH mp_lid *selves = NULL;
  mp_resampling resampling = {&sources,       {layout, .weights = weights}, .is_new = is_new,
                              .ids = new_ids, .spread = mp_marks_carry,     .context = marks};
  const source_list lists[] = {{indices, layout.items, &resampling.stencils.rows},
                               {nearest, count, &resampling.stencils.nearest},
                               {old_indices, count, &selves}};
  number_sources(&sources, lists, MP_COUNT_OF(lists));
  resampling.selves = selves;
  transfer(mesh, MP_ON_POINTS, &resampling);
  mp_index_map_free(&sources);
}

// Fills the stencils' layout and weights, and returns their sources.
static mp_gid *find_overlaps(const mp_background *background, const mp_written_cells *written,
                             const mp_lid *hosts, mp_lid count, mp_stencils *stencils) {
  MP_SCRATCH int32_t *counts = MP_NEW(int32_t, count);
  MP_LAUNCH(mp_count_overlaps, count, *written, *background, hosts, counts);
  stencils->layout = mp_ragged_from_lengths(counts, count);
  const mp_off items = stencils->layout.items;
  MP_SCRATCH mp_lid *scratch = MP_NEW(mp_lid, items);
  mp_gid *sources = MP_NEW(mp_gid, items);
  stencils->weights = MP_NEW(double, items);
  MP_LAUNCH(mp_overlap_cells, count, .written = *written, .background = *background, .hosts = hosts,
            .layout = stencils->layout, .scratch = scratch, .sources = sources,
            .weights = stencils->weights);
  return sources;
}

int32_t *mp_remesh_carry_cell_fields(const mp_remesh *remesh, mp_backdrop *backdrop,
                                     const mp_written_cells *written, mp_lid count,
                                     const mp_gid *new_ids, mp_mesh *mesh) {
  const mp_schema *schema = &mesh->schema;
  if (!has_field(schema, MP_ON_CELLS, MP_RULE_BY_DEFAULT))
    return NULL;
  mp_backdrop_supply(backdrop, remesh, ALL_DIMENSIONS);
  MP_SCRATCH mp_lid *hosts = MP_NEW(mp_lid, count);
  mp_gid *nearest = MP_NEW(mp_gid, count);
  int32_t *is_new = MP_NEW(int32_t, count), *is_turned = MP_NEW_ZEROED(int32_t, count);
  for (bool goes_on = true; goes_on;) {
    MP_SCRATCH mp_gid *ids =
        mp_index_map_with_ghosts(&backdrop->verts, mp_mesh_overlap(mesh)->ids, sizeof *ids);
    goes_on = widens(remesh, backdrop,
                     MP_LAUNCH(mp_locate_cells, count, .written = *written,
                               .background = backdrop->background, .background_ids = ids,
                               .first_old_cell = mesh->own_cells.first, .hosts = hosts,
                               .nearest = nearest, .is_new = is_new, .is_turned = is_turned));
  }
  mp_index_map sources = {.own = mp_distribution_from_count(mesh->own_cells.count)};
  mp_resampling resampling = {&sources, .stencils.layout.rows = count, .is_new = is_new,
                              .ids = new_ids};
  mp_stencils *stencils = &resampling.stencils;
  const bool has_amounts = has_field(schema, MP_ON_CELLS, MP_RULE_AMOUNT);
  mp_gid *overlaps = has_amounts || has_field(schema, MP_ON_CELLS, MP_RULE_DENSITY)
                         ? find_overlaps(&backdrop->background, written, hosts, count, stencils)
                         : NULL;
  MP_FREE(hosts);
  const source_list lists[] = {{nearest, count, &stencils->nearest},
                               {overlaps, stencils->layout.items, &stencils->rows}};
  number_sources(&sources, lists, MP_COUNT_OF(lists));
  resampling.selves = stencils->nearest;
  if (has_amounts) {
    MP_SCRATCH double *own = mp_mesh_cell_measures(mesh);
    double *measures = MP_NEW(double, count);
    MP_LAUNCH(mp_measure_written_cells, count, *written, measures);
    resampling.old_measures = mp_index_map_with_ghosts(&sources, own, sizeof *own);
    resampling.new_measures = measures;
  }
  transfer(mesh, MP_ON_CELLS, &resampling);
  mp_index_map_free(&sources);
  return is_turned;
}
