#include "pipeline/smooth/halo.h"

#include "kernels/array/primitives.h"
#include "kernels/mesh/ids_kernels.h"
#include "kernels/smooth/halo_kernels.h"
#include "pipeline/parallel/comm.h"

static bool may_grow(const mp_index_map *verts) {
  const mp_lid negligible = 4096;
  return mp_comm_sum(verts->ghosts > verts->own.count / 2 + negligible) == 0 && !mp_failed();
}

// The ids of each ghost's neighbours, from its owner. `graph_verts` is the graph's own map.
static mp_gid *fetch_neighbours(const mp_index_map *verts, const mp_graph *graph,
                                const mp_index_map *graph_verts, mp_ragged *layout) {
  const mp_route back = mp_route_reversed(&verts->to_owners);
  MP_SCRATCH int32_t *degrees = MP_NEW(int32_t, back.sent);
  MP_LAUNCH(mp_copy_graph_rows, back.sent, .graph = *graph, .verts = verts->request_to_vert,
            .degrees = degrees);
  mp_ragged asked = mp_ragged_from_lengths(degrees, (mp_lid)back.sent);
  MP_SCRATCH mp_lid *neighbours = MP_NEW(mp_lid, asked.items);
  MP_LAUNCH(mp_copy_graph_rows, back.sent, .graph = *graph, .verts = verts->request_to_vert,
            .offsets = asked.offsets, .neighbours = neighbours);
  const mp_stored_indices arrived = mp_route_send_lists(
      &back,
      &(mp_vert_lists){asked, neighbours, 1, mp_index_map_ids(graph_verts), verts->own.total},
      layout);
  mp_ragged_free(&asked);
  return mp_widen_indices(arrived, layout->items);
}

// Adds the ghosts' rows to the graph. `places` has each row's vertex, then all their neighbours.
static mp_graph extend(const mp_halo *halo, const mp_graph *graph, const mp_ragged *ghost_rows,
                       const mp_lid *places) {
  if (mp_failed())
    return (mp_graph){0};
  const mp_index_map *deep = &halo->verts, *shallow = halo->shallow;
  MP_SCRATCH mp_lid *old_ghost_to_vert = MP_NEW(mp_lid, shallow->ghosts);
  MP_LAUNCH(mp_find_verts, shallow->ghosts, shallow->ghost_ids, mp_index_map_ids(deep),
            deep->ghosts, old_ghost_to_vert);
  MP_SCRATCH mp_lid *ghost_to_row = MP_NEW(mp_lid, deep->ghosts);
  mp_fill(ghost_to_row, 0xff, (size_t)deep->ghosts * sizeof *ghost_to_row);
  MP_LAUNCH(mp_index_ghost_rows, ghost_rows->rows, places, deep->own.count, ghost_to_row);

  const mp_extension rows = {*graph, old_ghost_to_vert, ghost_to_row, *ghost_rows,
                             places + ghost_rows->rows};
  MP_SCRATCH int32_t *lengths = MP_NEW(int32_t, mp_index_map_count(deep));
  MP_LAUNCH(mp_measure_extension, mp_index_map_count(deep), rows, lengths);
  const mp_graph extended = mp_graph_allocate(lengths, mp_index_map_count(deep));
  MP_LAUNCH(mp_fill_extension, extended.verts, rows, extended);
  return extended;
}

mp_halo mp_halo_create(const mp_index_map *verts, const mp_graph *graph, int rings) {
  if (mp_ranks() == 1)
    return (mp_halo){rings, *verts, *graph, NULL};
  if (rings == 1 || !may_grow(verts))
    return (mp_halo){1, *verts, *graph, NULL};

  mp_halo halo = {1, {.own = mp_distribution_from_count(verts->own.count)}, .shallow = verts};
  mp_ragged ghost_rows = {0};
  MP_SCRATCH mp_lid *places = NULL;
  do {
    const mp_index_map *inner = halo.rings == 1 ? verts : &halo.verts;
    mp_ragged_free(&ghost_rows);
    MP_FREE(places);
    MP_SCRATCH mp_gid *neighbours = fetch_neighbours(inner, graph, verts, &ghost_rows);
    MP_SCRATCH mp_gid *ids =
        mp_join(inner->ghost_ids, inner->ghosts, neighbours, ghost_rows.items, sizeof *ids);
    places = mp_index_map_set_ghosts(&halo.verts, ids, inner->ghosts + ghost_rows.items);
  } while (++halo.rings < rings && may_grow(&halo.verts));
  halo.graph = extend(&halo, graph, &ghost_rows, places);
  mp_ragged_free(&ghost_rows);
  return halo;
}

void mp_halo_free(mp_halo *halo) {
  if (!halo->shallow)
    return;
  mp_index_map_free(&halo->verts);
  mp_graph_free(&halo->graph);
}

mp_halo_size mp_halo_measure(const mp_halo *halo) {
  const int64_t *starts = halo->verts.to_owners.sent_starts;
  uint64_t maxima[2] = {(uint64_t)halo->verts.ghosts, 0};
  for (int rank = 0; starts && rank < mp_ranks(); rank++)
    maxima[1] += starts[rank + 1] > starts[rank];
  mp_comm_reduce_each(MP_OP_MAX, maxima, MP_COUNT_OF(maxima));
  return (mp_halo_size){halo->rings, (int64_t)maxima[0], (int64_t)maxima[1]};
}

void mp_halo_enter(const mp_halo *halo, double *rows) {
  if (halo->shallow)
    mp_index_map_bcast(&halo->verts, rows, 3 * sizeof *rows);
}

void mp_halo_leave(const mp_halo *halo, double *rows) {
  if (halo->shallow)
    mp_index_map_bcast(halo->shallow, rows, 3 * sizeof *rows);
}
