#include "pipeline/adapt/ring_halo.h"

#include "kernels/adapt/ring_halo_kernels.h"
#include "kernels/array/primitives.h"
#include "kernels/mesh/order_kernels.h"
#include "pipeline/parallel/comm.h"

static void add_first_layer(mp_ring_mesh *ring_mesh, const mp_gid *outer_ids, mp_lid count) {
  const mp_distribution *own = &ring_mesh->verts.own;
  mp_lid *ends = (mp_lid *)ring_mesh->rings.link_edges;
  MP_SCRATCH int32_t *is_named = MP_NEW_ZEROED(int32_t, count);
  MP_LAUNCH(mp_flag_outer_ends, 2 * ring_mesh->own_link_edges, ends, own->count, is_named);
  MP_SCRATCH mp_gid *ids = MP_NEW(mp_gid, count);
  MP_LAUNCH(mp_keep_named_ids, count, outer_ids, is_named, own->first, ids);
  MP_SCRATCH mp_lid *outer_to_vert = mp_ghost_layers_add(
      &ring_mesh->verts, (mp_stored_indices){ids, true}, own->count > 0 ? count : 0);
  MP_LAUNCH(mp_renumber_outer_ends, 2 * ring_mesh->own_link_edges, ends, own->count, outer_to_vert);
}

// Fetches the one-rings of the last layer. What they name becomes the next.
static mp_lid *fetch_one_rings(mp_ring_mesh *ring_mesh, mp_ragged *layout) {
  mp_ghost_layers *verts = &ring_mesh->verts;
  const mp_index_map *layer = &verts->layers[verts->depth - 1];
  mp_ragged answers = {0};
  MP_SCRATCH mp_lid *ends =
      mp_ragged_gather(&ring_mesh->rings.layout, ring_mesh->rings.link_edges, sizeof(mp_link_edge),
                       layer->request_to_vert, (mp_lid)layer->to_owners.arrived, &answers);
  const mp_route back = mp_route_reversed(&layer->to_owners);
  const mp_stored_indices ids = mp_route_send_lists(
      &back, &(mp_vert_lists){answers, ends, 2, mp_ghost_layers_ids(verts).all, verts->own.total},
      layout);
  mp_ragged_free(&answers);
  mp_lid *fetched = mp_ghost_layers_add(verts, ids, 2 * layout->items);
  mp_free(ids.values);
  return fetched;
}

static void append_one_rings(mp_one_rings *rings, const mp_ragged layouts[MP_RING_LAYERS],
                             mp_lid *const ends[MP_RING_LAYERS]) {
  mp_ragged own = rings->layout, *all = &rings->layout;
  MP_SCRATCH mp_link_edge *own_link_edges = rings->link_edges;
  all->rows = mp_narrow((int64_t)own.rows + layouts[0].rows + layouts[1].rows);
  all->items = own.items + layouts[0].items + layouts[1].items;
  all->offsets = MP_NEW(mp_off, (int64_t)all->rows + 1);
  rings->link_edges = MP_NEW(mp_link_edge, all->items);
  mp_copy(all->offsets, own.offsets, (size_t)own.rows * sizeof *own.offsets);
  mp_copy(rings->link_edges, own_link_edges, (size_t)own.items * sizeof *own_link_edges);
  for (int layer = 0; layer < MP_RING_LAYERS && !mp_failed(); layer++) {
    const mp_ragged *next = &layouts[layer];
    MP_LAUNCH(mp_shift_ids, (int64_t)next->rows + 1, next->offsets, own.items,
              all->offsets + own.rows);
    mp_copy(rings->link_edges + own.items, ends[layer], (size_t)next->items * sizeof(mp_link_edge));
    own.rows += next->rows;
    own.items += next->items;
  }
  mp_ragged_free(&own);
}

void mp_ring_mesh_grow_halo(mp_ring_mesh *ring_mesh, const mp_gid *outer_ids, mp_lid outer_count) {
  ring_mesh->own_link_edges = ring_mesh->rings.layout.items;
  if (mp_ranks() == 1)
    return;
  add_first_layer(ring_mesh, outer_ids, outer_count);
  mp_ragged layouts[MP_RING_LAYERS];
  mp_lid *ends[MP_RING_LAYERS];
  for (int layer = 0; layer < MP_RING_LAYERS; layer++)
    ends[layer] = fetch_one_rings(ring_mesh, &layouts[layer]);
  append_one_rings(&ring_mesh->rings, layouts, ends);
  for (int layer = 0; layer < MP_RING_LAYERS; layer++) {
    mp_ragged_free(&layouts[layer]);
    mp_free(ends[layer]);
  }
}
