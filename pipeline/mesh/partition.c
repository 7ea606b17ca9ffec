#include "pipeline/mesh/partition.h"

#include "kernels/array/compact.h"
#include "kernels/base/host.h"
#include "kernels/mesh/ids_kernels.h"
#include "kernels/mesh/partition_kernels.h"
#include "pipeline/mesh/subset.h"
#include "pipeline/parallel/comm.h"

#include <stdlib.h>

enum { SAMPLES_PER_RANK = 1024 }; // Ranks' shares then differ by some 3%.

static int compare_places(const void *a, const void *b) {
  const mp_hilbert_place *first = a, *second = b;
  return mp_hilbert_place_precedes(*second, *first) - mp_hilbert_place_precedes(*first, *second);
}

// The splitters of a sample sort: where each rank but the first begins on the Hilbert curve.
static mp_hilbert_place *choose_splitters(const mp_distribution *own, const uint64_t *keys) {
  const int ranks = mp_ranks();
  const int64_t stride = own->total / ((int64_t)ranks * SAMPLES_PER_RANK) + 1;
  const int count = (int)((own->count + stride - 1) / stride);
  MP_SCRATCH mp_hilbert_place *samples = MP_NEW(mp_hilbert_place, count);
  MP_LAUNCH(mp_sample_hilbert, count, .keys = keys, .first = own->first, .verts = own->count,
            .sample_count = count, .samples = samples);
  MP_HOST_SCRATCH mp_hilbert_place *host_samples = MP_HOST_NEW(mp_hilbert_place, count);
  mp_download(host_samples, samples, (size_t)count * sizeof *samples);

  int total;
  MP_HOST_SCRATCH mp_hilbert_place *all =
      mp_comm_gather_all(host_samples, count, sizeof *all, &total);
  qsort(all, (size_t)total, sizeof *all, compare_places);
  MP_HOST_SCRATCH mp_hilbert_place *splitters = MP_HOST_NEW(mp_hilbert_place, ranks - 1);
  for (int rank = 1; rank < ranks; rank++)
    splitters[rank - 1] = all[(int64_t)total * rank / ranks];
  return mp_alloc_from_host(splitters, ranks - 1, sizeof *splitters);
}

mp_route mp_route_along_hilbert(const mp_distribution *own, const uint64_t *keys) {
  MP_SCRATCH mp_hilbert_place *splitters = choose_splitters(own, keys);
  uint64_t *vert_to_rank = MP_NEW(uint64_t, own->count);
  MP_LAUNCH(mp_distribute_verts, own->count, .keys = keys, .first = own->first,
            .splitters = splitters, .splitter_count = mp_ranks() - 1, .vert_to_rank = vert_to_rank);
  return mp_route_create(vert_to_rank, own->count);
}

// Many files are in an order that leaves few ghosts already. Then the vertices stay on their ranks,
// and are only sorted there.
static bool has_few_ghosts(const mp_mesh *mesh) {
  enum { VERTS_PER_GHOST = 50 };
  return mp_comm_sum(mesh->verts.ghosts) < mesh->verts.own.total / VERTS_PER_GHOST;
}

static void distribute_verts(mp_partition *partition, const mp_mesh *mesh) {
  const mp_distribution *own = &mesh->verts.own;
  const mp_box box = mp_mesh_box(mesh);
  const int levels = mp_hilbert_levels(own->total);
  MP_SCRATCH uint64_t *keys = mp_hilbert_keys(mesh->points, own->count, &box, levels);
  mp_lid count = own->count;
  partition->moves_verts = mp_ranks() > 1 && !has_few_ghosts(mesh);
  if (partition->moves_verts) {
    partition->from_mesh = mp_route_along_hilbert(own, keys);
    MP_SCRATCH uint64_t *mesh_keys = keys;
    keys = mp_route_send(&partition->from_mesh, mesh_keys, sizeof *keys);
    count = (mp_lid)partition->from_mesh.arrived;
  }
  partition->vert_to_arrival = mp_sort(&keys, count, 3 * levels);
  partition->arrival_to_vert = mp_invert(partition->vert_to_arrival, count);
  partition->verts.own = mp_distribution_from_count(count);
}

// The global place on the Hilbert curve of each of the mesh's vertices, own and ghost.
static mp_gid *find_hilbert_numbers(const mp_partition *partition, const mp_mesh *mesh) {
  const mp_distribution *own = &partition->verts.own;
  MP_SCRATCH mp_gid *in_order = mp_sequence(own->first, own->count);
  mp_gid *numbers = MP_NEW(mp_gid, mp_index_map_count(&mesh->verts));
  mp_partition_return(partition, in_order, sizeof *in_order, numbers);
  mp_index_map_bcast(&mesh->verts, numbers, sizeof *numbers);
  return numbers;
}

static mp_route route_cells(const mp_partition *partition, const mp_mesh *mesh,
                            const mp_cells *from, const mp_gid *hilbert_numbers, int skipped_rank) {
  const mp_lid verts = mp_index_map_count(&mesh->verts), cells = from->layout.rows;
  MP_SCRATCH uint64_t *vert_to_rank =
      mp_distribution_find_owners(&partition->verts.own, hilbert_numbers, verts);

  MP_SCRATCH int32_t *copy_counts = MP_NEW(int32_t, cells);
  MP_LAUNCH(mp_distribute_cells, cells, .cells = *from, .vert_to_rank = vert_to_rank,
            .skipped_rank = skipped_rank, .copy_counts = copy_counts);
  mp_row_map copies = mp_row_map_create(copy_counts, NULL, cells);
  uint64_t *copy_to_rank = MP_NEW(uint64_t, copies.new_rows);
  MP_LAUNCH(mp_distribute_cells, cells, .cells = *from, .vert_to_rank = vert_to_rank,
            .skipped_rank = skipped_rank, .first_copies = copies.old_to_new,
            .copy_to_rank = copy_to_rank);

  mp_route route = mp_route_create(copy_to_rank, copies.new_rows);
  MP_SCRATCH mp_lid *sent_to_copy = route.sent_to_row;
  route.sent_to_row = mp_gather(copies.new_to_old, sizeof(mp_lid), sent_to_copy, copies.new_rows);
  mp_row_map_free(&copies);
  return route;
}

// Fills all of `to` but its corners, which it returns as places on the Hilbert curve.
static mp_gid *send_cells(const mp_mesh *mesh, const mp_cells *from, const mp_gid *hilbert_numbers,
                          int skipped_rank, mp_cells *to, mp_route *route) {
  *route = route_cells(mesh->partition, mesh, from, hilbert_numbers, skipped_rank);
  mp_cells packed = mp_cells_gather(from, route->sent_to_row, (mp_lid)route->sent);
  MP_SCRATCH mp_gid *corners = MP_NEW(mp_gid, packed.layout.items);
  MP_LAUNCH(mp_look_up_corners, packed.layout.items, packed.corner_to_vert, hilbert_numbers,
            corners);

  MP_FREE(packed.corner_to_vert);
  mp_route in_order = *route;
  in_order.sent_to_row = NULL;
  to->types = mp_route_send(&in_order, packed.types, sizeof *packed.types);
  mp_gid *arrived =
      mp_route_send_ragged(&in_order, &packed.layout, corners, sizeof *corners, &to->layout);
  mp_cells_free(&packed);
  return arrived;
}

static mp_cells renumbered(const mp_partition *partition, const mp_cells *from) {
  const mp_cells to = {mp_ragged_copy(&from->layout),
                       mp_duplicate(from->types, from->layout.rows, 1),
                       MP_NEW(mp_lid, from->layout.items)};
  mp_corners_rewrite(from->corner_to_vert, from->layout.items, partition->arrival_to_vert, NULL,
                     to.corner_to_vert);
  return to;
}

mp_cells mp_partition_distribute(const mp_mesh *mesh, const mp_cells *sides, const uint64_t *labels,
                                 uint64_t **arrived_labels) {
  if (mp_ranks() == 1) {
    *arrived_labels = mp_duplicate(labels, sides->layout.rows, sizeof *labels);
    return renumbered(mesh->partition, sides);
  }
  const mp_index_map *verts = &mesh->partition->verts;
  mp_cells arrived = {0};
  mp_route route;
  MP_SCRATCH mp_gid *hilbert_numbers = find_hilbert_numbers(mesh->partition, mesh);
  MP_SCRATCH mp_gid *corners = send_cells(mesh, sides, hilbert_numbers, -1, &arrived, &route);
  *arrived_labels = mp_route_send(&route, labels, sizeof *labels);
  mp_route_free(&route);
  arrived.corner_to_vert = MP_NEW(mp_lid, arrived.layout.items);
  MP_LAUNCH(mp_find_verts, arrived.layout.items, corners, mp_index_map_ids(verts), verts->ghosts,
            arrived.corner_to_vert);
  return arrived;
}

static void distribute_all_cells(mp_partition *partition, const mp_mesh *mesh) {
  mp_cells *cells = &partition->cells;
  MP_SCRATCH mp_gid *hilbert_numbers = find_hilbert_numbers(partition, mesh);
  MP_SCRATCH mp_gid *corners =
      send_cells(mesh, &mesh->cells, hilbert_numbers, -1, cells, &partition->cells_from_mesh);
  cells->corner_to_vert = mp_index_map_set_ghosts(&partition->verts, corners, cells->layout.items);
}

// The own rows, between those that have arrived from lower ranks and from higher ones.
static void *splice(const void *arrived, int64_t lower, int64_t all, const void *own,
                    int64_t own_rows, size_t row_bytes) {
  char *rows = mp_alloc(all + own_rows, row_bytes);
  if (mp_failed())
    return rows;
  mp_copy(rows, arrived, (size_t)lower * row_bytes);
  mp_copy(rows + (size_t)lower * row_bytes, own, (size_t)own_rows * row_bytes);
  mp_copy(rows + (size_t)(lower + own_rows) * row_bytes,
          (const char *)arrived + (size_t)lower * row_bytes, (size_t)(all - lower) * row_bytes);
  return rows;
}

static void *splice_cell_rows(const mp_route *route, const void *arrived, const void *own,
                              int64_t own_rows, size_t row_bytes) {
  return splice(arrived, route->arrived_starts[mp_rank()], route->arrived, own, own_rows,
                row_bytes);
}

static mp_cells splice_cells(const mp_route *route, const mp_cells *arrived, const mp_cells *own) {
  const int64_t lower = route->arrived_starts[mp_rank()];
  mp_off lower_corners = lower * own->layout.width;
  mp_cells all = {
      mp_ragged_uniform(mp_narrow(route->arrived + own->layout.rows), own->layout.width),
      splice_cell_rows(route, arrived->types, own->types, own->layout.rows, 1), NULL};
  if (!own->layout.width && !mp_failed()) {
    MP_SCRATCH int32_t *theirs = mp_ragged_lengths(&arrived->layout),
                       *ours = mp_ragged_lengths(&own->layout);
    MP_SCRATCH int32_t *lengths =
        splice_cell_rows(route, theirs, ours, own->layout.rows, sizeof *lengths);
    all.layout = mp_ragged_from_lengths(lengths, all.layout.rows);
    mp_download(&lower_corners, arrived->layout.offsets + lower, sizeof lower_corners);
  }
  all.corner_to_vert = splice(arrived->corner_to_vert, lower_corners, arrived->layout.items,
                              own->corner_to_vert, own->layout.items, sizeof(mp_lid));
  return all;
}

// Sends the cells that have a ghost. Fills `arrived` and returns its corners, as send_cells does.
static mp_gid *send_ghost_cells(mp_partition *partition, const mp_mesh *mesh,
                                const mp_gid *hilbert_numbers, mp_cells *arrived) {
  MP_SCRATCH int32_t *has_ghost = MP_NEW(int32_t, mesh->own_cells.count);
  MP_LAUNCH(mp_flag_cells_with_ghosts, mesh->own_cells.count, mesh->cells, mesh->verts.own.count,
            has_ghost);
  mp_subset shared = mp_subset_of_cells(mesh, has_ghost);
  mp_route *route = &partition->cells_from_mesh;
  mp_gid *corners = send_cells(mesh, &shared.cells, hilbert_numbers, mp_rank(), arrived, route);
  MP_SCRATCH mp_lid *sent_to_shared = route->sent_to_row;
  route->sent_to_row =
      mp_gather(shared.map.new_to_old, sizeof(mp_lid), sent_to_shared, (mp_lid)route->sent);
  mp_subset_free(&shared);
  return corners;
}

// Where the vertices stay, each rank keeps its cells too, and adds those of others that touch it.
static void receive_ghost_cells(mp_partition *partition, const mp_mesh *mesh) {
  const mp_lid owned = mesh->verts.own.count, ghosts = mesh->verts.ghosts;
  MP_SCRATCH mp_gid *hilbert_numbers = find_hilbert_numbers(partition, mesh);
  mp_cells arrived = {0}, own = mesh->cells;
  MP_SCRATCH mp_gid *corners = send_ghost_cells(partition, mesh, hilbert_numbers, &arrived);
  MP_SCRATCH mp_gid *ids = mp_failed() ? NULL
                                       : mp_join(hilbert_numbers + owned, ghosts, corners,
                                                 arrived.layout.items, sizeof *ids);
  MP_FREE(hilbert_numbers);
  MP_SCRATCH mp_lid *places =
      mp_index_map_set_ghosts(&partition->verts, ids, ghosts + arrived.layout.items);
  MP_SCRATCH mp_lid *old_to_new =
      mp_join(partition->arrival_to_vert, owned, places, ghosts, sizeof *places);
  arrived.corner_to_vert =
      mp_failed() ? NULL : mp_duplicate(places + ghosts, arrived.layout.items, sizeof *places);
  MP_SCRATCH mp_lid *own_corners = own.corner_to_vert = MP_NEW(mp_lid, own.layout.items);
  mp_corners_rewrite(mesh->cells.corner_to_vert, own.layout.items, old_to_new, NULL, own_corners);
  partition->cells = splice_cells(&partition->cells_from_mesh, &arrived, &own);
  mp_cells_free(&arrived);
}

static void free_partition(mp_partition *partition) {
  mp_graph_free(&partition->graph);
  mp_free(partition->vert_to_arrival);
  mp_free(partition->arrival_to_vert);
  mp_route_free(&partition->from_mesh);
  mp_route_free(&partition->cells_from_mesh);
  mp_cells_free(&partition->cells);
  mp_free(partition->ids);
  mp_index_map_free(&partition->verts);
  free(partition);
}

mp_partition *mp_partition_of(mp_mesh *mesh) {
  if (mesh->partition)
    return mesh->partition;
  mp_partition *partition = mesh->partition = MP_HOST_NEW(mp_partition, 1);
  mesh->free_partition = free_partition;
  partition->types = mesh->types;
  distribute_verts(partition, mesh);
  if (mp_ranks() == 1)
    partition->cells = renumbered(partition, &mesh->cells);
  else if (partition->moves_verts)
    distribute_all_cells(partition, mesh);
  else
    receive_ghost_cells(partition, mesh);
  MP_SCRATCH mp_gid *mesh_ids = mp_sequence(mesh->verts.own.first, mesh->verts.own.count);
  partition->ids = MP_NEW(mp_gid, mp_index_map_count(&partition->verts));
  mp_partition_fetch(partition, mesh_ids, sizeof *mesh_ids, partition->ids);
  return partition;
}

mp_graph mp_partition_create_graph(const mp_partition *partition, bool pins_boundary,
                                   const mp_feature_edges *features) {
  return mp_graph_create(&(mp_graph_source){partition->cells, partition->types, partition->ids,
                                            partition->verts.own.count, pins_boundary, features});
}

const mp_graph *mp_partition_graph(mp_partition *partition, bool pins_boundary) {
  if (!partition->has_graph || partition->graph_pins_boundary != pins_boundary) {
    mp_graph_free(&partition->graph);
    partition->graph = mp_partition_create_graph(partition, pins_boundary, NULL);
    partition->has_graph = true;
    partition->graph_pins_boundary = pins_boundary;
  }
  return &partition->graph;
}

void mp_partition_fetch(const mp_partition *partition, const void *mesh_rows, size_t row_bytes,
                        void *rows) {
  MP_SCRATCH void *arrived =
      partition->moves_verts ? mp_route_send(&partition->from_mesh, mesh_rows, row_bytes) : NULL;
  mp_gather_into(rows, arrived ? arrived : mesh_rows, row_bytes, partition->vert_to_arrival,
                 partition->verts.own.count);
  mp_index_map_bcast(&partition->verts, rows, row_bytes);
}

void mp_partition_return(const mp_partition *partition, const void *rows, size_t row_bytes,
                         void *mesh_rows) {
  const mp_lid count = partition->verts.own.count;
  if (!partition->moves_verts) {
    mp_gather_into(mesh_rows, rows, row_bytes, partition->arrival_to_vert, count);
    return;
  }
  MP_SCRATCH void *answers = mp_gather(rows, row_bytes, partition->arrival_to_vert, count);
  mp_route_answer(&partition->from_mesh, answers, row_bytes, mesh_rows);
}

void *mp_partition_fetched(const mp_partition *partition, const void *mesh_rows, size_t row_bytes) {
  if (!mesh_rows)
    return NULL;
  void *rows = mp_alloc(mp_index_map_count(&partition->verts), row_bytes);
  mp_partition_fetch(partition, mesh_rows, row_bytes, rows);
  return rows;
}

void *mp_partition_fetch_cells(const mp_partition *partition, const void *mesh_rows,
                               size_t row_bytes) {
  if (!mesh_rows)
    return NULL;
  const mp_lid rows = partition->cells.layout.rows;
  const mp_route *route = &partition->cells_from_mesh;
  if (mp_ranks() == 1)
    return mp_duplicate(mesh_rows, rows, row_bytes);
  if (partition->moves_verts)
    return mp_route_send(route, mesh_rows, row_bytes);
  MP_SCRATCH void *arrived = mp_route_send(route, mesh_rows, row_bytes);
  return splice_cell_rows(route, arrived, mesh_rows, rows - route->arrived, row_bytes);
}
