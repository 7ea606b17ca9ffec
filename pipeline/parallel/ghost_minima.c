#include "pipeline/parallel/ghost_minima.h"

#include "kernels/array/match.h"
#include "kernels/array/primitives.h"
#include "kernels/base/host.h"
#include "pipeline/parallel/comm.h"

mp_ghost_minima mp_ghost_minima_create(const mp_ghost_layers *map, int depth) {
  mp_ghost_minima plan = {.map = map};
  if (mp_ranks() == 1)
    return plan;
  for (int layer = 0; layer < depth; layer++) {
    const mp_lid before = plan.layer_starts[layer];
    const int64_t requests = map->layers[layer].to_owners.arrived;
    MP_SCRATCH mp_lid *earlier = plan.rows;
    plan.rows =
        mp_join(earlier, before, map->layers[layer].request_to_vert, requests, sizeof(mp_lid));
    plan.layer_starts[layer + 1] = mp_narrow(before + requests);
  }
  const mp_lid count = plan.layer_starts[depth];
  MP_SCRATCH mp_gid *keys = mp_ids_of_rows(mp_ghost_layers_ids(map).all, plan.rows, count);
  plan.request_to_first =
      mp_row_keys_match(&(mp_row_keys){mp_ragged_uniform(count, 1), .words = keys});
  return plan;
}

void mp_ghost_minima_free(mp_ghost_minima *plan) {
  MP_FREE(plan->rows);
  MP_FREE(plan->request_to_first);
}

// One array's values at the requests and at the ghosts.
typedef struct {
  mp_lid requests, ghosts;
  int64_t *gathered;
  MP_HOST int64_t *of_requests, *of_ghosts, *arrived;
} border_values;

static border_values gather_border(const mp_ghost_minima *plan, const mp_pooled_array *array) {
  const int depth = MP_MAX(array->written, array->read);
  const mp_lid requests = plan->layer_starts[depth];
  const mp_lid ghosts = mp_ghost_layers_count(plan->map, depth) - plan->map->own.count;
  return (border_values){requests,
                         ghosts,
                         mp_gather(array->values, sizeof(int64_t), plan->rows, requests),
                         mp_host_alloc_large((size_t)requests * sizeof(int64_t)),
                         mp_host_alloc_large((size_t)ghosts * sizeof(int64_t)),
                         mp_host_alloc_large((size_t)requests * sizeof(int64_t))};
}

static void free_border(border_values *border) {
  mp_free(border->gathered);
  mp_host_free_variable(&border->of_requests);
  mp_host_free_variable(&border->of_ghosts);
  mp_host_free_variable(&border->arrived);
}

static void begin_exchange(const mp_ghost_minima *plan, int64_t *of_requests, int64_t *of_ghosts,
                           int depth, bool to_owners) {
  for (int layer = 0; layer < depth; layer++) {
    const mp_route *route = &plan->map->layers[layer].to_owners;
    const mp_message_buffers owners = {of_requests + plan->layer_starts[layer],
                                       route->arrived_starts},
                             ghosts = {of_ghosts, route->sent_starts};
    mp_comm_begin_exchange(to_owners ? ghosts : owners, to_owners ? owners : ghosts,
                           sizeof(int64_t));
    of_ghosts += route->sent;
  }
}

static void pool(const border_values *border, mp_lid arrivals, const mp_lid *request_to_first) {
  for (mp_lid at = 0; at < arrivals; at++) {
    int64_t *least = &border->of_requests[request_to_first[at]];
    *least = MP_MIN(*least, border->arrived[at]);
  }
  for (mp_lid at = 0; at < border->requests; at++)
    border->of_requests[at] = border->of_requests[request_to_first[at]];
}

static void share_on_host(const mp_ghost_minima *plan, const mp_pooled_array *arrays,
                          const border_values *borders, int count, const mp_lid *request_to_first) {
  for (int at = 0; at < count; at++)
    begin_exchange(plan, borders[at].arrived, borders[at].of_ghosts, arrays[at].written, true);
  mp_comm_end_exchange();
  for (int at = 0; at < count; at++) {
    pool(&borders[at], plan->layer_starts[arrays[at].written], request_to_first);
    begin_exchange(plan, borders[at].of_requests, borders[at].of_ghosts, arrays[at].read, false);
  }
  mp_comm_end_exchange();
}

void mp_ghost_minima_share(const mp_ghost_minima *plan, const mp_pooled_array *arrays, int count) {
  if (mp_ranks() == 1 || mp_failed())
    return;
  const mp_lid owned = plan->map->own.count;
  MP_HOST_SCRATCH border_values *borders = MP_HOST_NEW(border_values, count);
  size_t index_bytes = 0;
  for (int at = 0; at < count; at++) {
    borders[at] = gather_border(plan, &arrays[at]);
    index_bytes = MP_MAX(index_bytes, (size_t)borders[at].requests * sizeof(mp_lid));
  }
  MP_HOST_SCRATCH mp_lid *request_to_first = mp_host_alloc_large(index_bytes);
  for (int at = 0; at < count && !mp_failed(); at++) {
    const border_values *border = &borders[at];
    mp_download(border->of_requests, border->gathered, (size_t)border->requests * sizeof(int64_t));
    mp_download(border->of_ghosts, arrays[at].values + owned,
                (size_t)border->ghosts * sizeof(int64_t));
  }
  if (!mp_failed())
    mp_download(request_to_first, plan->request_to_first, index_bytes);

  if (mp_agree())
    share_on_host(plan, arrays, borders, count, request_to_first);
  for (int at = 0; at < count; at++) {
    const border_values *border = &borders[at];
    mp_upload(border->gathered, border->of_requests, (size_t)border->requests * sizeof(int64_t));
    mp_upload(arrays[at].values + owned, border->of_ghosts,
              (size_t)border->ghosts * sizeof(int64_t));
  }
  for (int at = 0; at < count; at++) { // After all the uploads, which would wait for this kernel.
    mp_place_into(arrays[at].values, borders[at].gathered, sizeof(int64_t), plan->rows,
                  borders[at].requests);
    free_border(&borders[at]);
  }
}
