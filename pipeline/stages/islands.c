// A part is labelled by its lowest vertex id, and its size is kept by that vertex's owner.
#include "pipeline/stages/stage.h"

#include "kernels/bodies/islands.h"
#include "kernels/bodies/primitives.h"
#include "kernels/primitives.h"
#include "pipeline/clean.h"
#include "pipeline/comm.h"
#include "pipeline/partition.h"

typedef struct {
  int64_t min_cells, largest;
} islands_options;

static const mp_key keys[] = {
    {MP_KEY(islands_options, min_cells, MP_KEY_INTEGER), .least = 1, .most = 1e15,
     .help = "drops parts with fewer cells"},
    {MP_KEY(islands_options, largest, MP_KEY_INTEGER), .least = 1, .most = 1e15,
     .help = "keeps at most so many parts; of equal ones, those with the first vertices"},
    {0},
};

static void check(const mp_stage *stage) {
  const islands_options *options = stage->options;
  if (options->min_cells < 0 && options->largest < 0)
    mp_setting_refuse(stage->setting, "islands needs min_cells, largest or both");
}

static mp_lid *find_local_roots(const mp_partition *partition) {
  const mp_lid verts = mp_verts_count(&partition->verts);
  MP_SCRATCH mp_lid *parents = MP_NEW(mp_lid, verts);
  mp_lid *vert_to_root = MP_NEW(mp_lid, verts);
  MP_LAUNCH(mp_number_rows, verts, parents);
  MP_LAUNCH(mp_unite_corners, partition->cells.layout.rows, partition->cells, parents);
  MP_LAUNCH(mp_find_roots, verts, parents, vert_to_root);
  return vert_to_root;
}

// The label of each of the mesh's vertices, own and ghost. A label crosses one border between
// ranks each round, and along the curve a part crosses few.
static mp_gid *label_parts(mp_mesh *mesh) {
  const mp_partition *partition = mp_partition_of(mesh);
  const mp_lid verts = mp_verts_count(&partition->verts);
  MP_SCRATCH mp_lid *vert_to_root = find_local_roots(partition);
  MP_SCRATCH mp_gid *labels = MP_NEW(mp_gid, verts);
  MP_SCRATCH mp_gid *root_labels = MP_NEW(mp_gid, verts);
  mp_copy(root_labels, partition->ids, (size_t)verts * sizeof *labels);
  MP_LAUNCH(mp_lower_root_labels, verts, vert_to_root, partition->ids, root_labels);
  do {
    mp_gather_into(labels, root_labels, sizeof *labels, vert_to_root, verts);
    mp_verts_fill_ghosts(&partition->verts, labels, sizeof *labels);
  } while (mp_comm_reduce(
      MP_ANY_BITS, MP_LAUNCH(mp_lower_root_labels, verts, vert_to_root, labels, root_labels)));

  mp_gid *mesh_labels = MP_NEW(mp_gid, mp_verts_count(&mesh->verts));
  mp_partition_return(partition, labels, sizeof *labels, mesh_labels);
  mp_verts_fill_ghosts(&mesh->verts, mesh_labels, sizeof *labels);
  return mesh_labels;
}

// `parts` are the mesh's own vertices, with ghosts of the labels that this rank has met.
static int64_t *count_cells(const mp_mesh *mesh, const mp_verts *parts,
                            const mp_lid *vert_to_part) {
  int64_t *sizes = MP_NEW_ZEROED(int64_t, mp_verts_count(parts));
  MP_LAUNCH(mp_tally_cells, ((int64_t)mesh->own_cells.count + MP_TALLY_BATCH - 1) / MP_TALLY_BATCH,
            mesh->cells, vert_to_part, sizes);
  if (mp_ranks() > 1 && !mp_failed()) {
    MP_SCRATCH int64_t *arrived =
        mp_route_send(&parts->to_owners, sizes + parts->own.count, sizeof *sizes);
    MP_LAUNCH(mp_add_tallies, parts->to_owners.arrived, arrived, parts->request_to_vert, sizes);
  }
  return sizes;
}

// Flags the parts that a cut keeps, and counts them.
static int64_t apply_cut(const mp_blocks *own, const int64_t *sizes, mp_part_cut cut,
                         int32_t *stays) {
  return (int64_t)mp_comm_reduce(
      MP_SUM, MP_LAUNCH(mp_flag_parts, own->count, sizes, own->first, cut, stays));
}

// Bisects for the size of the last part that stays, then for its label, so that nothing is sorted.
static mp_part_cut cut_for_largest(const mp_mesh *mesh, const int64_t *sizes, int64_t least_size,
                                   int64_t wanted, int32_t *stays) {
  const mp_blocks *own = &mesh->verts.own;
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

static int32_t *flag_cells(mp_mesh *mesh, const islands_options *options, json_t *measured) {
  MP_SCRATCH mp_gid *labels = label_parts(mesh);
  mp_verts parts = {.own = mp_blocks_from_count(mesh->verts.own.count)};
  MP_SCRATCH mp_lid *vert_to_part = mp_verts_localize(&parts, labels, mp_verts_count(&mesh->verts));
  MP_FREE(labels);
  MP_SCRATCH int64_t *sizes = count_cells(mesh, &parts, vert_to_part);
  MP_SCRATCH int32_t *part_stays = MP_NEW(int32_t, mp_verts_count(&parts));
  mp_json_set_count(measured, "parts",
                    apply_cut(&parts.own, sizes, (mp_part_cut){1, parts.own.total}, part_stays));
  mp_part_cut cut = {MP_MAX(options->min_cells, 1), parts.own.total};
  if (options->largest > 0)
    cut = cut_for_largest(mesh, sizes, cut.size, options->largest, part_stays);
  mp_json_set_count(measured, "kept_parts", apply_cut(&parts.own, sizes, cut, part_stays));
  mp_verts_fill_ghosts(&parts, part_stays, sizeof *part_stays);
  mp_verts_free(&parts);
  int32_t *cell_stays = MP_NEW(int32_t, mesh->own_cells.count);
  MP_LAUNCH(mp_flag_cells_by_part, mesh->own_cells.count, mesh->cells, vert_to_part, part_stays,
            cell_stays);
  return cell_stays;
}

static void run(const mp_stage *stage, mp_mesh *mesh, json_t *measured) {
  MP_SCRATCH int32_t *stays = flag_cells(mesh, stage->options, measured);
  mp_json_set_count(measured, "removed_cells", mp_mesh_keep_cells(mesh, stays));
  mp_json_set_count(measured, "unused_points", mp_mesh_remove_unused_verts(mesh));
}

const mp_stage_kind mp_islands_stage = {
    .op = "islands",
    .summary = "drops small parts, which are connected through vertices",
    .keys = keys,
    .options_bytes = sizeof(islands_options),
    .check = check,
    .run = run,
};
