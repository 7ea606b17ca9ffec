#include "pipeline/holes/rims.h"

#include "kernels/array/primitives.h"
#include "pipeline/geometry/facets.h"
#include "pipeline/geometry/orbits.h"
#include "pipeline/mesh/measure.h"
#include "pipeline/parallel/comm.h"
#include "pipeline/parallel/ids.h"
#include "pipeline/topology/islands.h"

// For each edge, the global index of the first that it is connected to.
static mp_gid *find_first_edges(const mp_mesh *mesh, const mp_cells *edges, const mp_gid *ids,
                                mp_gid first) {
  mp_equivalence rims = mp_mesh_find_parts(mesh, edges, NULL);
  mp_gid *firsts = mp_equivalence_find_firsts(&rims, ids, first);
  mp_equivalence_free(&rims);
  return firsts;
}

static int32_t *flag_tied_verts(const mp_mesh *mesh) {
  int32_t *is_tied = MP_NEW_ZEROED(int32_t, mp_index_map_count(&mesh->verts));
  mp_orbits orbits = mp_mesh_find_orbits_or_twins(mesh);
  mp_orbits_flag_members(&orbits, is_tied);
  mp_orbits_free(&orbits);
  mp_index_map_bcast(&mesh->verts, is_tied, sizeof *is_tied);
  return is_tied;
}

// Returns the order, and the sorted keys in `*keys`.
static mp_lid *sort_rows(const mp_open_edge *edges, mp_lid rows, mp_open_edge_order order,
                         uint64_t **keys) {
  enum { INDEX_BITS = 48 };
  *keys = MP_NEW(uint64_t, rows);
  MP_LAUNCH(mp_key_open_edges, rows, edges, order, *keys);
  return mp_sort(keys, rows, INDEX_BITS);
}

// Sends each open edge to the rank of the first that it is connected to, and sorts them by that and
// by id.
static mp_open_edge *gather_edges(const mp_mesh *mesh, const mp_facets *lone,
                                  const mp_distribution *own, mp_lid *count) {
  MP_SCRATCH mp_gid *ids =
      mp_ids_of_children(mesh->ids[MP_ON_CELLS], &mesh->own_cells, lone->face_to_cell, own->count);
  MP_SCRATCH mp_gid *firsts = find_first_edges(mesh, &lone->cells, ids, own->first);
  MP_SCRATCH double *points = mp_mesh_points_with_ghosts(mesh);
  MP_SCRATCH int32_t *is_tied = flag_tied_verts(mesh);
  mp_open_edge *edges = MP_NEW(mp_open_edge, own->count);
  MP_LAUNCH(mp_describe_open_edges, own->count, .edges = lone->cells, .cells = mesh->cells,
            .edge_to_cell = lone->face_to_cell, .points = points, .is_tied = is_tied,
            .vert_indices = mp_index_map_ids(&mesh->verts), .first_cell = mesh->own_cells.first,
            .ids = ids, .firsts = firsts, .records = edges);
  mp_route route =
      mp_route_create(mp_distribution_find_owners(own, firsts, own->count), own->count);
  edges = mp_route_move(&route, edges, sizeof *edges);
  *count = mp_narrow(2 * route.arrived) / 2;
  mp_route_free(&route);
  for (mp_open_edge_order order = MP_BY_ID; order <= MP_BY_FIRST; order++) {
    MP_SCRATCH uint64_t *keys = NULL;
    MP_SCRATCH mp_lid *sorted_to_old = sort_rows(edges, *count, order, &keys);
    mp_arrays_gather(&(mp_array_ref){&edges, sizeof *edges}, 1, sorted_to_old, *count, *count);
  }
  return edges;
}

// Also joins each loop's edges in `parents`.
static mp_lid *mate_ends(const mp_open_edge *edges, mp_lid count, mp_lid *parents) {
  MP_SCRATCH uint64_t *verts = NULL;
  MP_SCRATCH mp_lid *sorted_to_end = sort_rows(edges, 2 * count, MP_ENDS_BY_VERT, &verts);
  mp_lid *mates = MP_NEW(mp_lid, 2 * count);
  mp_fill(mates, 0xff, 2 * (size_t)count * sizeof *mates);
  MP_LAUNCH(mp_mate_ends, 2 * count, .edges = edges, .sorted_verts = verts,
            .sorted_to_end = sorted_to_end, .ends = 2 * count, .mates = mates, .parents = parents);
  return mates;
}

static mp_holes choose_holes(const mp_mesh *mesh, mp_judge_loops_args loops, mp_lid count) {
  // A sheet is a scrap if it is small beside the mesh. In a plane it can have no back.
  enum { MOST_SCRAP_EDGES = 64 };
  loops.max_scrap_edges =
      mp_mesh_flat_axis(mesh) >= 0
          ? 0
          : MP_MIN((int64_t)sqrt((double)mesh->own_cells.total / 10), MOST_SCRAP_EDGES);
  loops.area = mp_mesh_measure(mesh);
  MP_SCRATCH int32_t *is_filled = loops.is_filled = MP_NEW(int32_t, count);
  MP_SCRATCH int64_t *counts = loops.counts = MP_NEW_ZEROED(int64_t, MP_LOOP_KINDS);
  MP_SCRATCH mp_hole *all = loops.holes = MP_NEW(mp_hole, count);
  mp_judge_loops(count, loops);
  mp_row_map filled = mp_row_map_create(is_filled, NULL, count);
  mp_holes holes = {filled.new_rows,
                    .holes = mp_gather(all, sizeof *all, filled.new_to_old, filled.new_rows)};
  mp_row_map_free(&filled);
  mp_download(holes.loops, counts, sizeof holes.loops);
  mp_comm_reduce_each(MP_OP_SUM, (uint64_t *)holes.loops, MP_LOOP_KINDS);
  return holes;
}

mp_holes mp_mesh_find_holes(const mp_mesh *mesh, const int64_t *marks, int64_t max_edges) {
  mp_facets lone = mp_mesh_lone_sides(mesh, marks);
  mp_distribution own = mp_distribution_from_count(lone.cells.layout.rows);
  mp_lid count;
  MP_SCRATCH mp_open_edge *edges = gather_edges(mesh, &lone, &own, &count);
  MP_SCRATCH mp_lid *parents = mp_row_numbers(count), *mates = mate_ends(edges, count, parents);
  mp_holes holes = choose_holes(
      mesh, (mp_judge_loops_args){edges, mates, parents, .max_edges = max_edges}, count);

  MP_SCRATCH int32_t *lengths = MP_NEW(int32_t, holes.count);
  MP_SCRATCH mp_lid *hole_to_edge = MP_NEW(mp_lid, holes.count);
  MP_LAUNCH(mp_measure_holes, holes.count, .holes = holes.holes, .edges = edges,
            .first_edge = own.first, .lengths = lengths, .hole_to_edge = hole_to_edge);
  holes.hole_to_cell = mp_gather(lone.face_to_cell, sizeof(mp_lid), hole_to_edge, holes.count);
  mp_distribution_free(&own);
  mp_facets_free(&lone);
  MP_SCRATCH mp_lid *firsts = mp_scan_rows(lengths, holes.count, &holes.rim_count);
  holes.rim = MP_NEW(mp_rim_point, holes.rim_count);
  holes.point_to_hole = MP_NEW(mp_lid, holes.rim_count);
  MP_LAUNCH(mp_list_rim_points, holes.count, .edges = edges, .mates = mates, .firsts = firsts,
            .holes = holes.holes, .rim = holes.rim, .point_to_hole = holes.point_to_hole);
  return holes;
}

void mp_holes_free(mp_holes *holes) {
  MP_FREE(holes->holes);
  MP_FREE(holes->hole_to_cell);
  MP_FREE(holes->rim);
  MP_FREE(holes->point_to_hole);
}
