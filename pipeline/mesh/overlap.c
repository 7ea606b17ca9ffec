#include "pipeline/mesh/overlap.h"

#include "kernels/array/primitives.h"
#include "kernels/backend/memory.h"
#include "kernels/base/host.h"
#include "kernels/mesh/ids_kernels.h"
#include "kernels/mesh/partition_kernels.h"
#include "pipeline/mesh/partition.h"
#include "pipeline/parallel/comm.h"

#include <stdlib.h>

// Each cell goes to every other rank that owns one of its vertices.
static mp_route route_to_ghosts(const mp_index_map *verts, const mp_cells *cells) {
  MP_SCRATCH uint64_t *owners =
      mp_distribution_find_owners(&verts->own, verts->ghost_ids, verts->ghosts);
  MP_SCRATCH int32_t *counts = MP_NEW(int32_t, cells->layout.rows);
  MP_LAUNCH(mp_find_ghost_ranks, cells->layout.rows, .cells = *cells, .owned = verts->own.count,
            .ghost_to_rank = owners, .counts = counts);
  mp_row_map copies = mp_row_map_create(counts, NULL, cells->layout.rows);
  uint64_t *copy_to_rank = MP_NEW(uint64_t, copies.new_rows);
  MP_LAUNCH(mp_find_ghost_ranks, cells->layout.rows, .cells = *cells, .owned = verts->own.count,
            .ghost_to_rank = owners, .counts = counts, .first_copies = copies.old_to_new,
            .copy_to_rank = copy_to_rank);
  mp_route route = mp_route_create(copy_to_rank, copies.new_rows);
  mp_corners_rewrite(route.sent_to_row, copies.new_rows, copies.new_to_old, NULL,
                     route.sent_to_row);
  mp_row_map_free(&copies);
  return route;
}

// Fills the route, and all of `arrived` but its corners, which it returns as global indices.
static mp_gid *send_ghost_cells(const mp_index_map *verts, const mp_cells *cells,
                                mp_shared_cells *shared, mp_cells *arrived) {
  *shared =
      (mp_shared_cells){.own_rows = cells->layout.rows, .to_ghosts = route_to_ghosts(verts, cells)};
  const mp_stored_indices corners = mp_route_send_cells(
      &shared->to_ghosts, cells, mp_index_map_ids(verts), verts->own.total, arrived);
  return mp_widen_indices(corners, arrived->layout.items);
}

static mp_ragged join_layouts(const mp_ragged *head, const mp_ragged *tail) {
  const mp_lid rows = mp_narrow((int64_t)head->rows + tail->rows);
  if (head->width)
    return mp_ragged_uniform(rows, head->width);
  MP_SCRATCH int32_t *of_head = mp_ragged_lengths(head), *of_tail = mp_ragged_lengths(tail);
  MP_SCRATCH int32_t *lengths = mp_join(of_head, head->rows, of_tail, tail->rows, sizeof *lengths);
  return mp_ragged_from_lengths(lengths, rows);
}

static mp_cells join_cells(const mp_overlap *overlap, const mp_cells *own, const mp_cells *arrived,
                           const mp_gid *arrived_corners) {
  const mp_cells all = {
      join_layouts(&own->layout, &arrived->layout),
      mp_join(own->types, own->layout.rows, arrived->types, arrived->layout.rows, 1),
      MP_NEW(mp_lid, own->layout.items + arrived->layout.items)};
  if (mp_failed())
    return all;
  mp_corners_rewrite(own->corner_to_vert, own->layout.items, overlap->from_mesh, NULL,
                     all.corner_to_vert);
  MP_LAUNCH(mp_find_verts, arrived->layout.items, arrived_corners,
            mp_index_map_ids(&overlap->verts), overlap->verts.ghosts,
            all.corner_to_vert + own->layout.items);
  return all;
}

mp_shared_cells mp_overlap_share(const mp_mesh *mesh, const mp_cells *sides) {
  mp_shared_cells shared = {*sides, .own_rows = sides->layout.rows};
  if (mp_ranks() == 1)
    return shared;
  mp_cells arrived;
  MP_SCRATCH mp_gid *corners = send_ghost_cells(&mesh->verts, sides, &shared, &arrived);
  shared.cells = join_cells(mp_mesh_overlap(mesh), sides, &arrived, corners);
  mp_cells_free(&arrived);
  return shared;
}

void mp_shared_cells_free(mp_shared_cells *shared) {
  if (mp_ranks() > 1)
    mp_cells_free(&shared->cells);
  mp_route_free(&shared->to_ghosts);
}

static void add_ghost_cells(mp_overlap *overlap, const mp_mesh *mesh) {
  const mp_index_map *verts = &mesh->verts;
  mp_cells arrived;
  MP_SCRATCH mp_gid *corners = send_ghost_cells(verts, &mesh->cells, &overlap->shared, &arrived);
  MP_SCRATCH mp_gid *needed =
      mp_join(verts->ghost_ids, verts->ghosts, corners, arrived.layout.items, sizeof *needed);
  MP_SCRATCH mp_lid *ghosts =
      mp_index_map_set_ghosts(&overlap->verts, needed, verts->ghosts + arrived.layout.items);
  MP_SCRATCH mp_lid *own = mp_row_numbers(verts->own.count);
  overlap->from_mesh = mp_join(own, verts->own.count, ghosts, verts->ghosts, sizeof *own);
  overlap->shared.cells = join_cells(overlap, &mesh->cells, &arrived, corners);
  mp_cells_free(&arrived);
}

static void free_overlap(void *data) {
  mp_overlap *overlap = data;
  mp_graph_free(&overlap->graph);
  mp_shared_cells_free(&overlap->shared);
  mp_free(overlap->from_mesh);
  mp_free(overlap->ids);
  mp_index_map_free(&overlap->verts);
  free(overlap);
}

mp_overlap *mp_overlap_of(mp_mesh *mesh) {
  if (mp_mesh_overlap(mesh))
    return mp_mesh_overlap(mesh);
  mp_mesh_partition_on_curve(mesh);
  mp_overlap *overlap = MP_HOST_NEW(mp_overlap, 1);
  mesh->derived[MP_DERIVED_OVERLAP] = (mp_derived){overlap, free_overlap};
  overlap->types = mesh->types;
  overlap->verts.own = mp_distribution_from_count(mesh->verts.own.count);
  if (mp_ranks() == 1)
    overlap->shared = mp_overlap_share(mesh, &mesh->cells);
  else
    add_ghost_cells(overlap, mesh);
  overlap->ids = mp_overlap_fetched(overlap, mesh->ids[MP_ON_POINTS], sizeof(mp_gid));
  return overlap;
}

mp_graph mp_overlap_create_graph(const mp_overlap *overlap, bool pins_boundary,
                                 const mp_feature_edges *features) {
  return mp_graph_create(&(mp_graph_source){overlap->shared.cells, overlap->types, overlap->ids,
                                            overlap->verts.own.count, pins_boundary, features});
}

const mp_graph *mp_overlap_graph(mp_overlap *overlap, bool pins_boundary) {
  if (!overlap->has_graph || overlap->graph_pins_boundary != pins_boundary) {
    mp_graph_free(&overlap->graph);
    overlap->graph = mp_overlap_create_graph(overlap, pins_boundary, NULL);
    overlap->has_graph = true;
    overlap->graph_pins_boundary = pins_boundary;
  }
  return &overlap->graph;
}

void mp_overlap_fetch(const mp_overlap *overlap, const void *own_rows, size_t row_bytes,
                      void *rows) {
  mp_copy(rows, own_rows, (size_t)overlap->verts.own.count * row_bytes);
  mp_index_map_bcast(&overlap->verts, rows, row_bytes);
}

void *mp_overlap_fetched(const mp_overlap *overlap, const void *own_rows, size_t row_bytes) {
  return own_rows ? mp_index_map_with_ghosts(&overlap->verts, own_rows, row_bytes) : NULL;
}

void *mp_shared_cells_fetch(const mp_shared_cells *shared, const void *own_rows, size_t row_bytes) {
  if (!own_rows)
    return NULL;
  MP_SCRATCH void *arrived =
      mp_ranks() > 1 ? mp_route_send(&shared->to_ghosts, own_rows, row_bytes) : NULL;
  return mp_join(own_rows, shared->own_rows, arrived, shared->to_ghosts.arrived, row_bytes);
}

mp_stars mp_shared_cells_stars(const mp_shared_cells *shared, mp_row_ids own_ids, mp_lid verts) {
  const mp_stars stars = mp_stars_create(&shared->cells, verts);
  if (mp_ranks() > 1) {
    MP_SCRATCH mp_gid *ghost_ids = mp_route_send_ids(&shared->to_ghosts, own_ids, INT64_MAX);
    mp_stars_sort_by_id(&stars, own_ids, shared->own_rows, ghost_ids);
  }
  return stars;
}

mp_stars mp_overlap_stars(const mp_mesh *mesh) {
  return mp_shared_cells_stars(&mp_mesh_overlap(mesh)->shared, mp_mesh_own_ids(mesh, MP_ON_CELLS),
                               mesh->verts.own.count);
}

mp_star_queries mp_star_queries_send(const mp_mesh *mesh, const mp_index_map *numbering,
                                     const mp_ragged *layout, const mp_lid *verts) {
  const mp_index_map *known = &mp_mesh_overlap(mesh)->verts;
  MP_SCRATCH mp_lid *firsts = mp_row_numbers(layout->rows);
  MP_LAUNCH(mp_take_first_corners, layout->rows, {*layout, NULL, (mp_lid *)verts}, firsts, firsts);
  MP_SCRATCH mp_gid *of_firsts = mp_index_map_to_global(numbering, firsts, layout->rows);
  mp_star_queries queries = {
      .route = mp_route_create(
          mp_distribution_find_owners(&mesh->verts.own, of_firsts, layout->rows), layout->rows)};
  const mp_stored_indices arrived = mp_route_send_lists(
      &queries.route,
      &(mp_vert_lists){*layout, verts, 1, mp_index_map_ids(numbering), mesh->verts.own.total},
      &queries.layout);
  MP_SCRATCH mp_gid *indices = mp_widen_indices(arrived, queries.layout.items);
  queries.verts = MP_NEW(mp_lid, queries.layout.items);
  MP_LAUNCH(mp_find_verts, queries.layout.items, indices, mp_index_map_ids(known), known->ghosts,
            queries.verts);
  return queries;
}

void mp_star_queries_free(mp_star_queries *queries) {
  mp_route_free(&queries->route);
  mp_ragged_free(&queries->layout);
  MP_FREE(queries->verts);
}
