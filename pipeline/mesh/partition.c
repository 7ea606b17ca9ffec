#include "pipeline/mesh/partition.h"

#include "kernels/array/primitives.h"
#include "kernels/backend/memory.h"
#include "kernels/base/host.h"
#include "kernels/mesh/partition_kernels.h"
#include "pipeline/mesh/curve.h"
#include "pipeline/mesh/file_order.h"
#include "pipeline/mesh/migrate.h"
#include "pipeline/parallel/comm.h"
#include "pipeline/parallel/ids.h"
#include "pipeline/parallel/selection.h"

#include <math.h>

static mp_gid count_rows(const mp_distribution *own) {
  return own->total - own->starts[0];
}

// Vertices and cells weigh the same, and a cell counts at its first vertex.
static mp_route route_verts(const mp_mesh *mesh) {
  const mp_distribution *verts = &mesh->verts.own, *cells = &mesh->own_cells;
  const int64_t stride = mp_sampling_stride(count_rows(verts) + count_rows(cells));
  mp_lid of_verts, of_cells;
  MP_SCRATCH mp_lid *vert_samples = mp_sample_rows(verts->first, verts->count, stride, &of_verts);
  MP_SCRATCH mp_lid *cell_samples = mp_sample_rows(cells->first, cells->count, stride, &of_cells);
  MP_LAUNCH(mp_take_first_corners, of_cells, mesh->cells, cell_samples, cell_samples);
  MP_SCRATCH mp_lid *rows = mp_join(vert_samples, of_verts, cell_samples, of_cells, sizeof *rows);
  MP_SCRATCH mp_gid *samples = mp_index_map_to_global(&mesh->verts, rows, of_verts + of_cells);
  return mp_route_create(mp_cut_curve(verts, mesh->points, samples, of_verts + of_cells),
                         verts->count);
}

// Returns the ids as they arrive. Rows that were in file order have ids from here on.
static mp_gid *send_ids(mp_mesh *mesh, mp_association association, const mp_permutation *by) {
  const mp_row_ids ids = mp_mesh_own_ids(mesh, association);
  mp_gid *old = mesh->ids[association];
  if (!mp_permutation_changes_ranks(by))
    return old ? old : mp_ids_of_rows(ids, NULL, by->old_rows);
  mp_gid *arrived =
      mp_route_send_ids(&by->route, ids, mp_ids_limit(old, mp_mesh_rows(mesh, association)));
  mp_free(old);
  return arrived;
}

static mp_moved_verts move_verts_onto_curve(mp_mesh *mesh, mp_route route) {
  enum { LONGEST_TIE = 64 };
  mp_permutation by = mp_permutation_by_route(route, mesh->verts.own.count);
  double *points = mp_permutation_send(&by, mesh->points, sizeof(mp_vec));
  by.row_to_arrival =
      mp_hilbert_order(points, by.own.count, mp_hilbert_levels(by.own.count), LONGEST_TIE)
          .sorted_to_old;
  mesh->points = mp_permutation_arrange(&by, points, sizeof(mp_vec));
  mesh->ids[MP_ON_POINTS] =
      mp_permutation_arrange(&by, send_ids(mesh, MP_ON_POINTS, &by), sizeof(mp_gid));
  mesh->is_on_curve = true;
  return mp_mesh_move_verts(mesh, by);
}

// Keeps the order of the rows, and gives each rank as many.
static mp_route route_evenly(const mp_distribution *own) {
  mp_distribution even = mp_distribution_even(own->total);
  int64_t *starts = MP_HOST_NEW(int64_t, mp_ranks() + 1);
  for (int rank = 0; rank <= mp_ranks(); rank++)
    starts[rank] = MP_MAX(0, MP_MIN(even.starts[rank] - own->first, own->count));
  mp_distribution_free(&even);
  return mp_route_from_starts(starts);
}

static mp_route route_cells(const mp_mesh *mesh, mp_moved_verts verts) {
  MP_SCRATCH uint64_t *vert_to_rank =
      mp_distribution_find_owners(&mesh->verts.own, verts.indices, verts.count);
  uint64_t *cell_to_rank = MP_NEW(uint64_t, mesh->own_cells.count);
  MP_LAUNCH(mp_find_cell_owners, mesh->own_cells.count, mesh->cells, vert_to_rank, cell_to_rank);
  MP_FREE(vert_to_rank);
  mp_route route = mp_route_create(cell_to_rank, mesh->own_cells.count);
  const mp_gid share = (count_rows(&mesh->verts.own) + count_rows(&mesh->own_cells)) / mp_ranks();
  if (mp_comm_sum(route.arrived > share + share / 2 + 16) == 0)
    return route;
  // The cells crowd round a few vertices, as in a fan, so those cannot decide.
  mp_route_free(&route);
  return route_evenly(&mesh->own_cells);
}

static void cut(mp_mesh *mesh) {
  mp_mesh_discard_derived(mesh);
  const mp_moved_verts verts = move_verts_onto_curve(mesh, route_verts(mesh));
  mp_permutation by = mp_permutation_by_route(route_cells(mesh, verts), mesh->own_cells.count);
  mp_gid *ids = send_ids(mesh, MP_ON_CELLS, &by);
  by.row_to_arrival = mp_order_ids(ids, by.own.count);
  mesh->ids[MP_ON_CELLS] = mp_permutation_arrange(&by, ids, sizeof *ids);
  mp_mesh_move_cells(mesh, by, verts);
  mesh->is_partitioned = mesh->is_balanced = true;
}

// Many files are in a spatial order. Their slabs stay, unless a cut would have far fewer ghosts.
static bool has_few_ghosts(const mp_mesh *mesh) {
  const double verts = (double)count_rows(&mesh->verts.own), ranks = mp_ranks();
  const double of_a_cut =
      mesh->types & MP_SOLID_TYPES ? 2 * cbrt(ranks * verts * verts) : 2 * sqrt(ranks * verts);
  const double allowed = fmin(fmax(3 * of_a_cut, verts / 50), verts / 4);
  // Rank 0 decides, as the nodes' cube roots may differ.
  return mp_comm_sum(mesh->verts.ghosts - (mp_rank() == 0 ? (int64_t)allowed : 0)) <= 0;
}

void mp_mesh_partition(mp_mesh *mesh) {
  if (mp_ranks() > 1 && !mesh->is_partitioned && !mp_failed() && !has_few_ghosts(mesh))
    cut(mesh);
}

void mp_mesh_partition_on_curve(mp_mesh *mesh) {
  mp_mesh_partition(mesh);
  if (!mesh->is_on_curve && !mp_failed())
    mp_mesh_reconnect_cells(mesh, move_verts_onto_curve(mesh, (mp_route){0}));
}

// Whether a rank has far more than its share of these rows together. `more` may be NULL.
static bool is_uneven(const mp_distribution *rows, const mp_distribution *more) {
  const mp_gid share = (rows->total + (more ? more->total : 0)) / mp_ranks(), slack = 16;
  for (int rank = 0; rank < mp_ranks(); rank++) {
    const mp_gid own = rows->starts[rank + 1] - rows->starts[rank] +
                       (more ? more->starts[rank + 1] - more->starts[rank] : 0);
    if (own > share + share / 5 + slack)
      return true;
  }
  return false;
}

static mp_permutation plan_even_shares(const mp_distribution *own) {
  return mp_permutation_by_route(route_evenly(own), own->count);
}

static void even_out_in_file_order(mp_mesh *mesh) {
  const mp_permutation by = plan_even_shares(&mesh->verts.own);
  mesh->points = mp_permute(&by, mesh->points, sizeof(mp_vec));
  const mp_moved_verts verts = mp_mesh_move_verts(mesh, by);
  mp_mesh_move_cells(mesh, plan_even_shares(&mesh->own_cells), verts);
}

bool mp_mesh_rebalance(mp_mesh *mesh) {
  if (!mp_agree() || mesh->is_balanced)
    return false;
  const mp_distribution *verts = &mesh->verts.own, *cells = &mesh->own_cells;
  const bool is_in_file_order = mp_mesh_is_in_file_order(mesh);
  if (is_in_file_order ? !is_uneven(verts, NULL) && !is_uneven(cells, NULL)
                       : !is_uneven(verts, cells))
    return false;
  if (is_in_file_order)
    even_out_in_file_order(mesh);
  else
    cut(mesh);
  return true;
}
