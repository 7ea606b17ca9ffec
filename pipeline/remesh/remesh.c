#include "pipeline/remesh/remesh.h"

#include "kernels/array/primitives.h"
#include "kernels/base/host.h"
#include "kernels/remesh/upkeep_kernels.h"
#include "pipeline/mesh/curve.h"
#include "pipeline/parallel/comm.h"
#include "pipeline/parallel/permutation.h"
#include "pipeline/parallel/selection.h"

#include <stdlib.h>

enum { VERTS, POINTS, METRICS, VERTEX_ARRAYS, CELLS = VERTEX_ARRAYS };

static void list_vertex_arrays(mp_complex *complex, mp_array_ref arrays[VERTEX_ARRAYS]) {
  arrays[VERTS] = (mp_array_ref){&complex->verts, sizeof *complex->verts};
  arrays[POINTS] = (mp_array_ref){&complex->points, sizeof(mp_vec)};
  arrays[METRICS] =
      (mp_array_ref){&complex->metrics, (size_t)complex->metric_width * sizeof(double)};
}

static void replace_rows(const mp_array_ref *array, MP_TAKES void *rows) {
  memcpy(array->variable, &rows, sizeof rows);
}

static void free_cells(mp_complex *complex) {
  MP_FREE(complex->cells);
  MP_FREE(complex->star_starts);
  MP_FREE(complex->star_cells);
}

void mp_remesh_free(mp_remesh *remesh) {
  free_cells(&remesh->complex);
  MP_FREE(remesh->complex.verts);
  MP_FREE(remesh->complex.points);
  MP_FREE(remesh->complex.metrics);
  mp_index_map_free(&remesh->verts);
}

void mp_remesh_build_stars(mp_remesh *remesh) {
  mp_complex *complex = &remesh->complex;
  MP_FREE(complex->star_starts);
  MP_FREE(complex->star_cells);
  MP_SCRATCH int32_t *sizes = MP_NEW_ZEROED(int32_t, complex->owned);
  complex->star_cells =
      MP_NEW(mp_lid, mp_narrow((int64_t)(complex->dimension + 1) * complex->cell_count));
  MP_LAUNCH(mp_size_simplex_stars, complex->cell_count, *complex, sizes);
  complex->star_starts = mp_scan_rows(sizes, complex->owned, NULL);
  MP_LAUNCH(mp_fill_simplex_stars, complex->cell_count, *complex, sizes);
}

void mp_remesh_sort_cells(mp_remesh *remesh) {
  mp_complex *complex = &remesh->complex;
  MP_FREE(complex->star_cells);
  MP_SCRATCH uint64_t *keys = MP_NEW(uint64_t, complex->cell_count);
  MP_LAUNCH(mp_key_by_first_corner, complex->cell_count, complex->cells, keys);
  MP_SCRATCH mp_lid *order = mp_sort(&keys, complex->cell_count, mp_bits_below(complex->owned));
  MP_FREE(keys);
  mp_simplex *unsorted = complex->cells;
  complex->cells = mp_gather(unsorted, sizeof *unsorted, order, complex->cell_count);
  mp_free(unsorted);
  mp_remesh_build_stars(remesh);
}

int32_t *mp_remesh_rescore(mp_remesh *remesh, bool scores_all) {
  const mp_complex *complex = &remesh->complex;
  int32_t *is_touched = MP_NEW_ZEROED(int32_t, complex->owned);
  MP_LAUNCH(mp_score_cells, complex->cell_count, *complex, scores_all, is_touched);
  MP_LAUNCH(mp_refresh_touched_verts, complex->owned, *complex, is_touched, remesh->has_curves);
  if (remesh->has_curves || complex->dimension == 2)
    mp_index_map_bcast(&remesh->verts, complex->verts, sizeof *complex->verts);
  return is_touched;
}

mp_packed_simplex *mp_pack_cells(const mp_simplex *cells, const mp_lid *rows, mp_lid count,
                                 mp_row_ids indices) {
  mp_packed_simplex *packed = MP_NEW(mp_packed_simplex, count);
  MP_LAUNCH(mp_pack_simplices, count, cells, rows, indices, packed);
  return packed;
}

mp_gid *mp_packed_corners(const mp_packed_simplex *packed, mp_lid count) {
  mp_gid *corners = MP_NEW(mp_gid, 4 * (int64_t)count);
  MP_LAUNCH(mp_list_packed_corners, 4 * (int64_t)count, packed, corners);
  return corners;
}

// Each cell goes to the ranks that own its corners, but for `skipped_rank`.
static mp_packed_simplex *send_to_corners(const mp_distribution *verts,
                                          MP_TAKES mp_packed_simplex *packed, mp_lid *count,
                                          int skipped_rank) {
  MP_SCRATCH mp_gid *vert_starts = mp_alloc_from_host(verts->starts, mp_ranks(), sizeof(mp_gid));
  const mp_lid corners = mp_narrow(4 * (int64_t)*count);
  MP_SCRATCH uint64_t *corner_to_rank = MP_NEW(uint64_t, corners);
  MP_LAUNCH(mp_find_corner_ranks, *count, .packed = packed, .starts = vert_starts,
            .ranks = mp_ranks(), .skipped_rank = skipped_rank, .corner_to_rank = corner_to_rank);
  int64_t *starts;
  MP_SCRATCH mp_lid *copy_to_corner =
      mp_group_rows(&corner_to_rank, corners, mp_ranks() + 1, &starts);
  MP_FREE(corner_to_rank);
  mp_route route = mp_route_from_starts(starts);
  mp_packed_simplex *copies = MP_NEW(mp_packed_simplex, route.sent);
  MP_LAUNCH(mp_copy_packed_simplices, route.sent, packed, copy_to_corner, copies);
  mp_free(packed);
  copies = mp_route_move(&route, copies, sizeof *copies);
  *count = mp_narrow(route.arrived);
  mp_route_free(&route);
  return copies;
}

// Extends the own vertices' arrays by the ghosts' rows, which come from their owners.
static void append_ghosts(mp_remesh *remesh) {
  mp_array_ref arrays[VERTEX_ARRAYS];
  list_vertex_arrays(&remesh->complex, arrays);
  for (int at = 0; at < VERTEX_ARRAYS && mp_ranks() > 1; at++) {
    MP_SCRATCH void *own = mp_array_ref_rows(&arrays[at]);
    replace_rows(&arrays[at], mp_alloc(mp_index_map_count(&remesh->verts), arrays[at].row_bytes));
    mp_copy(mp_array_ref_rows(&arrays[at]), own,
            (size_t)remesh->complex.owned * arrays[at].row_bytes);
  }
  mp_index_map_bcast_all(&remesh->verts, arrays, VERTEX_ARRAYS);
}

void mp_remesh_share_new_cells(mp_remesh *remesh, const mp_lid *own_to_new) {
  mp_complex *complex = &remesh->complex;
  mp_index_map old = remesh->verts;
  remesh->verts = (mp_index_map){.own = mp_distribution_from_count(complex->owned)};
  if (mp_ranks() == 1) {
    mp_index_map_free(&old);
    return;
  }
  const mp_distribution *own = &remesh->verts.own;
  const mp_lid ghosts = old.ghosts;
  MP_SCRATCH mp_gid *ghost_indices = own_to_new
                                         ? mp_index_map_follow(&old, own_to_new, own->first)
                                         : mp_duplicate(old.ghost_ids, ghosts, sizeof(mp_gid));
  mp_index_map_free(&old);
  MP_SCRATCH int32_t *is_sent = MP_NEW(int32_t, complex->cell_count),
                     *is_used = MP_NEW_ZEROED(int32_t, ghosts);
  MP_LAUNCH(mp_flag_new_border_cells, complex->cell_count, *complex, is_sent, is_used);
  MP_LAUNCH(mp_forget_unused_ghosts, ghosts, is_used, own->count > 0 ? own->first : 0,
            ghost_indices);
  mp_row_map sent = mp_row_map_create(is_sent, NULL, complex->cell_count);
  mp_lid count = sent.new_rows;
  MP_SCRATCH mp_packed_simplex *arrived =
      send_to_corners(own,
                      mp_pack_cells(complex->cells, sent.new_to_old, count,
                                    (mp_row_ids){own->first, own->count, ghost_indices}),
                      &count, mp_rank());
  mp_row_map_free(&sent);

  MP_SCRATCH mp_gid *corners = mp_packed_corners(arrived, count);
  MP_SCRATCH mp_gid *needed =
      mp_join(corners, 4 * (int64_t)count, ghost_indices, ghosts, sizeof *needed);
  MP_SCRATCH mp_lid *local =
      mp_index_map_set_ghosts(&remesh->verts, needed, 4 * (int64_t)count + ghosts);
  MP_SCRATCH mp_simplex *added = MP_NEW(mp_simplex, count);
  if (mp_failed())
    return;
  MP_LAUNCH(mp_renumber_ghost_corners, complex->cell_count, *complex, local + 4 * (int64_t)count);
  MP_LAUNCH(mp_unpack_simplices, count, arrived, local, added);
  MP_SCRATCH mp_simplex *kept = complex->cells;
  complex->cells = mp_join(kept, complex->cell_count, added, count, sizeof *added);
  complex->cell_count = mp_narrow((int64_t)complex->cell_count + count);
  append_ghosts(remesh);
}

static mp_packed_simplex *pack_owned_cells(const mp_complex *complex, mp_row_ids indices,
                                           mp_lid *count) {
  MP_SCRATCH int32_t *is_owned = MP_NEW(int32_t, complex->cell_count);
  MP_LAUNCH(mp_flag_owned_cells, complex->cell_count, *complex, is_owned);
  mp_row_map owned = mp_row_map_create(is_owned, NULL, complex->cell_count);
  *count = owned.new_rows;
  mp_packed_simplex *packed = mp_pack_cells(complex->cells, owned.new_to_old, *count, indices);
  mp_row_map_free(&owned);
  return packed;
}

// Completes a complex that has only its own vertices. It wakes none, as that would change the
// result.
static void install_cells(mp_remesh *remesh, MP_TAKES mp_packed_simplex *packed, mp_lid count) {
  mp_complex *complex = &remesh->complex;
  complex->owned = remesh->verts.own.count;
  if (mp_ranks() > 1)
    packed = send_to_corners(&remesh->verts.own, packed, &count, -1);
  MP_SCRATCH mp_gid *corners = mp_packed_corners(packed, count);
  MP_SCRATCH mp_lid *local = mp_index_map_set_ghosts(&remesh->verts, corners, 4 * (int64_t)count);
  MP_FREE(corners);
  complex->cells = MP_NEW(mp_simplex, count);
  complex->cell_count = count;
  MP_LAUNCH(mp_unpack_simplices, count, packed, local, complex->cells);
  mp_free(packed);
  MP_FREE(local);
  mp_remesh_sort_cells(remesh);
  append_ghosts(remesh);
  MP_SCRATCH int32_t *is_touched = MP_NEW_ZEROED(int32_t, complex->owned);
  MP_LAUNCH(mp_score_cells, count, *complex, true, is_touched);
}

static bool is_uneven(const mp_distribution *own) {
  const mp_gid share = own->total / mp_ranks(), slack = 64;
  for (int rank = 0; rank < mp_ranks(); rank++)
    if (own->starts[rank + 1] - own->starts[rank] > share + share / 5 + slack)
      return true;
  return false;
}

static mp_route route_along_curve(const mp_remesh *remesh) {
  const mp_distribution *own = &remesh->verts.own;
  mp_lid count;
  MP_SCRATCH mp_lid *rows =
      mp_sample_rows(own->first, own->count, mp_sampling_stride(own->total), &count);
  MP_SCRATCH mp_gid *samples = mp_index_map_to_global(&remesh->verts, rows, count);
  return mp_route_create(mp_cut_curve(own, remesh->complex.points, samples, count), own->count);
}

bool mp_remesh_rebalance(mp_remesh *remesh) {
  enum { LONGEST_TIE = 64 };
  if (!mp_agree() || !is_uneven(&remesh->verts.own))
    return false;
  mp_complex *complex = &remesh->complex;
  mp_permutation by = mp_permutation_by_route(route_along_curve(remesh), complex->owned);
  mp_array_ref arrays[VERTEX_ARRAYS];
  list_vertex_arrays(complex, arrays);
  for (int at = 0; at < VERTEX_ARRAYS; at++)
    replace_rows(&arrays[at],
                 mp_permutation_send(&by, mp_array_ref_rows(&arrays[at]), arrays[at].row_bytes));
  by.row_to_arrival =
      mp_hilbert_order(complex->points, by.own.count, mp_hilbert_levels(by.own.count), LONGEST_TIE)
          .sorted_to_old;
  mp_arrays_gather(arrays, VERTEX_ARRAYS, by.row_to_arrival, by.own.count, by.own.count);

  MP_SCRATCH mp_gid *indices = MP_NEW(mp_gid, mp_index_map_count(&remesh->verts));
  mp_permutation_find_indices(&by, indices);
  mp_index_map_bcast(&remesh->verts, indices, sizeof *indices);
  mp_lid count;
  mp_packed_simplex *packed = pack_owned_cells(complex, mp_listed_ids(indices), &count);
  free_cells(complex);
  mp_index_map_free(&remesh->verts);
  MP_SWAP(remesh->verts.own, by.own);
  mp_permutation_free(&by);
  install_cells(remesh, packed, count);
  return true;
}

void mp_remesh_list(const mp_remesh *remesh, mp_restart_arrays *stage_arrays) {
  mp_complex complex = remesh->complex;
  mp_array_ref arrays[VERTEX_ARRAYS];
  list_vertex_arrays(&complex, arrays);
  for (int at = 0; at < VERTEX_ARRAYS; at++)
    *MP_APPEND(stage_arrays->arrays, stage_arrays->count) = (mp_restart_array){
        complex.owned, arrays[at].row_bytes, mp_array_ref_rows(&arrays[at]), false};
  mp_lid count;
  const mp_packed_simplex *packed =
      pack_owned_cells(&complex, mp_index_map_ids(&remesh->verts), &count);
  *MP_APPEND(stage_arrays->arrays, stage_arrays->count) =
      (mp_restart_array){count, sizeof *packed, packed, true};
}

void mp_remesh_restore(mp_remesh *remesh, const mp_monitor *monitor) {
  mp_remesh_free(remesh);
  remesh->verts.own = mp_distribution_even(monitor->saved_rows(monitor->context, VERTS));
  mp_array_ref arrays[VERTEX_ARRAYS];
  list_vertex_arrays(&remesh->complex, arrays);
  for (int at = 0; at < VERTEX_ARRAYS; at++)
    replace_rows(&arrays[at],
                 monitor->read_saved(monitor->context, at, arrays[at].row_bytes,
                                     remesh->verts.own.first, remesh->verts.own.count));
  mp_distribution cells = mp_distribution_even(monitor->saved_rows(monitor->context, CELLS));
  install_cells(remesh,
                monitor->read_saved(monitor->context, CELLS, sizeof(mp_packed_simplex), cells.first,
                                    cells.count),
                cells.count);
  mp_distribution_free(&cells);
}
