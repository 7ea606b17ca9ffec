#include "pipeline/topology/islands.h"

#include "kernels/array/primitives.h"
#include "kernels/mesh/ids_kernels.h"
#include "kernels/topology/islands_kernels.h"
#include "pipeline/parallel/comm.h"
#include "pipeline/parallel/components.h"
#include "pipeline/parallel/equivalence.h"

// A part is labelled by its lowest vertex id, and its size is kept by that vertex's owner.
static mp_equivalence find_parts(const mp_mesh *mesh) {
  const mp_cells *cells = &mesh->cells;
  MP_SCRATCH mp_gid *own_labels =
      mp_components_of(&mesh->verts, &cells->layout, cells->corner_to_vert);
  MP_SCRATCH mp_gid *labels = mp_index_map_with_ghosts(&mesh->verts, own_labels, sizeof *labels);
  MP_SCRATCH mp_gid *cell_labels = MP_NEW(mp_gid, cells->layout.rows);
  MP_LAUNCH(mp_label_cells, cells->layout.rows, *cells, labels, cell_labels);
  return mp_equivalence_create(mesh->verts.own.count, cell_labels, cells->layout.rows);
}

// Flags the parts that a cut keeps, and counts them.
static int64_t apply_cut(const mp_distribution *own, const int64_t *sizes, mp_part_cut cut,
                         int32_t *stays) {
  return (int64_t)mp_comm_reduce(
      MP_OP_SUM, MP_LAUNCH(mp_flag_parts, own->count, sizes, own->first, cut, stays));
}

// Bisects for the size of the last part that stays, then for its label, so that nothing is sorted.
static mp_part_cut cut_for_largest(const mp_mesh *mesh, const int64_t *sizes, int64_t least_size,
                                   int64_t wanted, int32_t *stays) {
  const mp_distribution *own = &mesh->verts.own;
  mp_part_cut cut = {least_size, own->total};
  for (int64_t high = mesh->own_cells.total; cut.size < high;) {
    const int64_t middle = high - (high - cut.size) / 2;
    if (apply_cut(own, sizes, (mp_part_cut){middle, own->total}, stays) >= wanted)
      cut.size = middle;
    else
      high = middle - 1;
  }
  for (mp_gid low = 0; low < cut.last_label;) {
    const mp_gid middle = low + (cut.last_label - low) / 2;
    if (apply_cut(own, sizes, (mp_part_cut){cut.size, middle}, stays) >= wanted)
      cut.last_label = middle;
    else
      low = middle + 1;
  }
  return cut;
}

static int32_t *flag_cells(const mp_mesh *mesh, const mp_islands_options *options,
                           mp_islands_result *result) {
  const mp_distribution *own = &mesh->verts.own;
  mp_equivalence parts = find_parts(mesh);
  MP_SCRATCH int64_t *sizes = mp_equivalence_sum(&parts, NULL);
  MP_SCRATCH int32_t *part_stays = MP_NEW(int32_t, mp_index_map_count(&parts.labels));
  result->parts = apply_cut(own, sizes, (mp_part_cut){1, own->total}, part_stays);
  mp_part_cut cut = {MP_MAX(options->min_cells, 1), own->total};
  if (options->largest > 0)
    cut = cut_for_largest(mesh, sizes, cut.size, options->largest, part_stays);
  result->kept_parts = apply_cut(own, sizes, cut, part_stays);
  mp_index_map_bcast(&parts.labels, part_stays, sizeof *part_stays);
  int32_t *cell_stays = mp_gather(part_stays, sizeof *part_stays, parts.row_to_label, parts.rows);
  mp_equivalence_free(&parts);
  return cell_stays;
}

mp_islands_result mp_mesh_drop_islands(mp_mesh *mesh, const mp_islands_options *options) {
  mp_islands_result result = {0};
  MP_SCRATCH int32_t *stays = flag_cells(mesh, options, &result);
  result.removal = mp_mesh_extract_cells(mesh, stays);
  return result;
}
