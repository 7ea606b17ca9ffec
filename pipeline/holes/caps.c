#include "pipeline/holes/caps.h"

#include "kernels/array/primitives.h"
#include "kernels/base/progress.h"
#include "pipeline/geometry/crossings.h"
#include "pipeline/parallel/comm.h"
#include "pipeline/topology/sides.h"

static void build_stars(mp_caps *caps) {
  mp_stars_free(&caps->stars);
  caps->stars =
      mp_stars_create(&(mp_cells){mp_ragged_uniform(caps->triangle_count, 3), NULL, caps->corners},
                      caps->vert_count);
}

static void split_edges(mp_caps *caps, const mp_cap_change *changes, const int64_t *claims) {
  const mp_lid count = caps->triangle_count;
  MP_SCRATCH int32_t *wins = MP_NEW(int32_t, count), *counts = MP_NEW(int32_t, count);
  MP_LAUNCH(mp_count_cap_splits, count, changes, claims, wins, counts);
  mp_row_map winners = mp_row_map_create(wins, NULL, count),
             parts = mp_row_map_create(counts, NULL, count);
  mp_row_map_apply(&parts, &(mp_array_ref){&caps->corners, 3 * sizeof *caps->corners}, 1);
  caps->triangle_count = mp_narrow(3 * (int64_t)parts.new_rows) / 3;
  MP_SCRATCH mp_cap_vertex *old = caps->verts;
  caps->verts = MP_NEW(mp_cap_vertex, (int64_t)caps->vert_count + winners.new_rows);
  mp_copy(caps->verts, old, (size_t)caps->vert_count * sizeof *old);
  MP_LAUNCH(mp_split_cap_edges, winners.new_rows, *caps, changes, winners.new_to_old,
            parts.old_to_new);
  caps->vert_count += winners.new_rows;
  mp_row_map_free(&winners);
  mp_row_map_free(&parts);
}

// Returns whether any rank had something to change.
static bool run_pass(mp_caps *caps, mp_cap_pass pass, const int32_t *is_marked) {
  const int64_t claim_count = (int64_t)caps->triangle_count + caps->vert_count;
  MP_SCRATCH int64_t *claims = MP_NEW(int64_t, claim_count);
  mp_fill(claims, MP_HIGHEST_BYTE, (size_t)claim_count * sizeof *claims);
  MP_SCRATCH mp_cap_change *changes = MP_NEW(mp_cap_change, caps->triangle_count);
  const uint64_t wishes =
      MP_LAUNCH(mp_wish_cap_changes, caps->triangle_count, .caps = *caps, .pass = pass,
                .is_marked = is_marked, .changes = changes, .claims = claims);
  if (wishes > 0) {
    if (pass == MP_SWAP_FOR_ANGLES)
      MP_LAUNCH(mp_swap_cap_edges, caps->triangle_count, *caps, changes, claims);
    else
      split_edges(caps, changes, claims);
    build_stars(caps);
  }
  mp_progress_tick();
  return mp_comm_sum((int64_t)wishes) > 0;
}

static void swap_edges(mp_caps *caps, int most_passes) {
  while (most_passes-- > 0 && run_pass(caps, MP_SWAP_FOR_ANGLES, NULL))
    ;
}

static void relax(mp_caps *caps, int sweeps) {
  MP_SCRATCH mp_cap_vertex *relaxed = MP_NEW(mp_cap_vertex, caps->vert_count);
  for (int sweep = 0; sweep < sweeps; sweep++) {
    MP_LAUNCH(mp_relax_caps, caps->vert_count, *caps, relaxed);
    MP_SWAP(caps->verts, relaxed);
  }
}

// Marks the caps' edges that occur twice, as they may where holes touch or are narrow.
static int32_t *mark_repeated_edges(const mp_mesh *mesh, const mp_caps *caps,
                                    const mp_gid *mesh_keys, mp_lid mesh_edges) {
  const mp_lid corners = 3 * caps->triangle_count;
  int32_t *is_marked = MP_NEW(int32_t, corners);
  MP_LAUNCH(mp_flag_edges_at_rims, corners, *caps, is_marked);
  mp_row_map edges = mp_row_map_create(is_marked, NULL, corners);
  mp_distribution verts = mp_distribution_from_count(caps->vert_count);
  MP_SCRATCH mp_gid *own_keys = MP_NEW(mp_gid, 2 * (int64_t)edges.new_rows);
  MP_LAUNCH(mp_key_cap_edges, edges.new_rows, *caps, edges.new_to_old,
            mesh->verts.own.total + verts.first, own_keys);
  mp_distribution_free(&verts);

  MP_SCRATCH mp_gid *keys =
      mp_join(own_keys, edges.new_rows, mesh_keys, mesh_edges, 2 * sizeof *keys);
  MP_SCRATCH int64_t *copies = mp_count_equal_rows(&(mp_row_keys){
      mp_ragged_uniform(mp_narrow((int64_t)edges.new_rows + mesh_edges), 2), .words = keys});
  MP_LAUNCH(mp_mark_repeated_edges, edges.new_rows, edges.new_to_old, keys, copies, is_marked);
  mp_row_map_free(&edges);
  return is_marked;
}

static void split_repeated_edges(const mp_mesh *mesh, const int64_t *marks, mp_caps *caps) {
  enum { MOST_PASSES = 32, SWEEPS = 3 };
  mp_sides edges = mp_sides_list(mesh, (mp_side_choice){false, MP_POLYGON_TYPES, .marks = marks});
  const mp_lid count = edges.of_cells.new_rows;
  MP_SCRATCH mp_lid *all = mp_row_numbers(count);
  MP_SCRATCH mp_gid *keys = MP_NEW(mp_gid, 2 * (int64_t)count), *ids = MP_NEW(mp_gid, count);
  MP_LAUNCH(mp_key_border_sides, count, .list = edges.list, .key_to_side = all,
            .vert_indices = mp_index_map_ids(&mesh->verts),
            .cell_ids = mp_mesh_own_ids(mesh, MP_ON_CELLS), .width = 2, .keys = keys, .ids = ids);
  mp_sides_free(&edges);
  for (int pass = 0; pass < MOST_PASSES; pass++) {
    MP_SCRATCH int32_t *is_marked = mark_repeated_edges(mesh, caps, keys, count);
    if (!run_pass(caps, MP_SPLIT_MARKED, is_marked))
      return;
    relax(caps, SWEEPS);
  }
  mp_warn("fill_holes left edges that have more than two faces, where a hole's rim touches itself");
}

static mp_caps make_caps(const mp_holes *holes) {
  enum { FIRST_SWAPS = 256, SWAPS = 6, SWEEPS = 16, MOST_ROUNDS = 80, LAST_ROUNDS = 3 };
  mp_caps caps = mp_span_holes(holes);
  build_stars(&caps);
  swap_edges(&caps, FIRST_SWAPS);
  for (int round = 0, calm = 0; round < MOST_ROUNDS && calm < LAST_ROUNDS; round++) {
    calm += !run_pass(&caps, MP_SPLIT_LONG, NULL);
    swap_edges(&caps, SWAPS);
    relax(&caps, SWEEPS);
  }
  return caps;
}

// Makes taut the holes whose caps cross themselves or each other. Returns whether any rank has one.
static bool tighten_tangled(const mp_holes *holes, const mp_caps *caps) {
  MP_SCRATCH double *points = MP_NEW(double, 3 * (int64_t)caps->vert_count);
  MP_LAUNCH(mp_read_cap_points, caps->vert_count, caps->verts, points);
  MP_SCRATCH mp_gid *names = MP_NEW_ZEROED(mp_gid, caps->vert_count);
  const mp_lid count = caps->triangle_count;
  MP_SCRATCH mp_lid *order = mp_order_faces(caps->corners, points, count),
                    *corners = mp_gather(caps->corners, 3 * sizeof *corners, order, count);
  MP_SCRATCH int32_t *crosses = mp_find_crossings(corners, (mp_placement){points, names}, count);
  MP_SCRATCH int32_t *counts = MP_NEW_ZEROED(int32_t, holes->count);
  MP_LAUNCH(mp_count_cap_crossings, count, caps->verts, corners, crosses, counts);
  return mp_comm_sum((int64_t)MP_LAUNCH(mp_tighten_holes, holes->count, counts, holes->holes)) > 0;
}

mp_caps mp_caps_create(const mp_mesh *mesh, const int64_t *marks, const mp_holes *holes) {
  mp_caps caps = make_caps(holes);
  if (tighten_tangled(holes, &caps)) {
    mp_caps_free(&caps);
    caps = make_caps(holes);
  }
  split_repeated_edges(mesh, marks, &caps);
  return caps;
}

void mp_caps_free(mp_caps *caps) {
  MP_FREE(caps->verts);
  MP_FREE(caps->corners);
  mp_stars_free(&caps->stars);
}
