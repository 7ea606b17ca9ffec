#include "pipeline/topology/islands.h"

#include "kernels/array/primitives.h"
#include "kernels/mesh/components_kernels.h"
#include "kernels/topology/islands_kernels.h"
#include "pipeline/mesh/partition.h"
#include "pipeline/parallel/comm.h"
#include "pipeline/parallel/components.h"
#include "pipeline/parallel/ids.h"

mp_equivalence mp_mesh_find_parts(const mp_mesh *mesh, const mp_cells *cells, mp_gid **first_ids) {
  mp_lid *parents = mp_row_numbers(mp_index_map_count(&mesh->verts));
  MP_LAUNCH(mp_unite_members, cells->layout.rows, cells->layout, cells->corner_to_vert, parents);
  mp_equivalence classes = mp_components_of(&mesh->verts, parents);
  if (first_ids) {
    MP_SCRATCH mp_gid *ids = mp_mesh_vert_ids(mesh);
    *first_ids = mp_equivalence_least(&classes, ids);
  }
  MP_SCRATCH mp_lid *vert_to_label = classes.row_to_label;
  classes.rows = cells->layout.rows;
  classes.row_to_label = MP_NEW(mp_lid, classes.rows);
  MP_LAUNCH(mp_find_parts_of_cells, classes.rows, *cells, vert_to_label, classes.row_to_label);
  return classes;
}

// A part's size, and the lowest id of its vertices, are kept by the owner of its label.
typedef struct {
  mp_equivalence of_cells;
  int64_t *sizes;
  mp_gid *first_ids;
  int32_t *stays;
} mesh_parts;

static mesh_parts find_parts(const mp_mesh *mesh) {
  mp_gid *first_ids;
  const mp_equivalence classes = mp_mesh_find_parts(mesh, &mesh->cells, &first_ids);
  int64_t *sizes = mp_equivalence_sum(&classes, NULL);
  return (mesh_parts){classes, sizes, first_ids,
                      MP_NEW(int32_t, mp_index_map_count(&classes.labels))};
}

static void free_parts(mesh_parts *parts) {
  mp_equivalence_free(&parts->of_cells);
  mp_free(parts->sizes);
  mp_free(parts->first_ids);
  mp_free(parts->stays);
}

// Flags the parts that a cut keeps, and counts them.
static int64_t apply_cut(const mesh_parts *parts, mp_part_cut cut) {
  return (int64_t)mp_comm_reduce(MP_OP_SUM,
                                 MP_LAUNCH(mp_flag_parts, parts->of_cells.labels.own.count,
                                           parts->sizes, parts->first_ids, cut, parts->stays));
}

// Bisects for the size of the last part that stays, then for its id, so that nothing is sorted.
static mp_part_cut cut_for_largest(const mp_mesh *mesh, const mesh_parts *parts, int64_t least_size,
                                   int64_t wanted) {
  mp_part_cut cut = {least_size, mp_ids_limit(mesh->ids[MP_ON_POINTS], &mesh->verts.own)};
  for (int64_t high = mesh->own_cells.total; cut.size < high;) {
    const int64_t middle = high - (high - cut.size) / 2;
    if (apply_cut(parts, (mp_part_cut){middle, cut.last_id}) >= wanted)
      cut.size = middle;
    else
      high = middle - 1;
  }
  for (mp_gid low = 0; low < cut.last_id;) {
    const mp_gid middle = low + (cut.last_id - low) / 2;
    if (apply_cut(parts, (mp_part_cut){cut.size, middle}) >= wanted)
      cut.last_id = middle;
    else
      low = middle + 1;
  }
  return cut;
}

static int32_t *flag_cells(const mp_mesh *mesh, const mp_islands_options *options,
                           mp_islands_result *result) {
  mesh_parts parts = find_parts(mesh);
  result->parts = apply_cut(&parts, (mp_part_cut){1, INT64_MAX});
  mp_part_cut cut = {MP_MAX(options->min_cells, 1), INT64_MAX};
  if (options->largest > 0)
    cut = cut_for_largest(mesh, &parts, cut.size, options->largest);
  result->kept_parts = apply_cut(&parts, cut);

  mp_index_map_bcast(&parts.of_cells.labels, parts.stays, sizeof *parts.stays);
  int32_t *cell_stays =
      mp_gather(parts.stays, sizeof *parts.stays, parts.of_cells.row_to_label, parts.of_cells.rows);
  free_parts(&parts);
  return cell_stays;
}

mp_islands_result mp_mesh_drop_islands(mp_mesh *mesh, const mp_islands_options *options) {
  mp_mesh_partition(mesh);
  mp_islands_result result = {0};
  MP_SCRATCH int32_t *stays = flag_cells(mesh, options, &result);
  result.removal = mp_mesh_extract_cells(mesh, stays);
  return result;
}

int64_t mp_mesh_count_parts(const mp_mesh *mesh) {
  mesh_parts parts = find_parts(mesh);
  const int64_t count = apply_cut(&parts, (mp_part_cut){1, INT64_MAX});
  free_parts(&parts);
  return count;
}
