#include "pipeline/mesh/deposit.h"

#include "kernels/array/primitives.h"
#include "kernels/backend/memory.h"
#include "kernels/mesh/merge_kernels.h"

mp_deposits mp_deposits_create(const mp_distribution *takers, mp_deposit *list, mp_lid count) {
  MP_SCRATCH mp_gid *indices = MP_NEW(mp_gid, count);
  mp_gid *orders = MP_NEW(mp_gid, count);
  mp_deposits d = {
      .takers = takers->count, .givers = MP_NEW(mp_lid, count), .shares = MP_NEW(double, count)};
  MP_LAUNCH(mp_unzip_deposits, count, .deposits = list, .takers = indices, .orders = orders,
            .shares = d.shares, .givers = d.givers);
  mp_free(list);
  d.scatter = mp_scatter_create(takers, indices, count);
  const mp_lid arrived = (mp_lid)d.scatter.route.arrived;
  d.shares = mp_route_move(&d.scatter.route, d.shares, sizeof *d.shares);
  d.sorted_rows = mp_route_move(&d.scatter.route, orders, sizeof *orders);
  MP_SCRATCH mp_lid *by_order = mp_sort(&d.sorted_rows, arrived, 63);
  MP_LAUNCH(mp_key_arrivals, arrived, by_order, d.scatter.arrival_to_row, d.sorted_rows);
  MP_SCRATCH mp_lid *by_row = mp_sort(&d.sorted_rows, arrived, mp_bits_below(takers->count));
  d.sorted_to_arrival = mp_gather(by_order, sizeof *by_order, by_row, arrived);
  return d;
}

void mp_deposits_free(mp_deposits *deposits) {
  mp_scatter_free(&deposits->scatter);
  MP_FREE(deposits->givers);
  MP_FREE(deposits->shares);
  MP_FREE(deposits->sorted_to_arrival);
  MP_FREE(deposits->sorted_rows);
}

void mp_deposits_add(const mp_deposits *deposits, mp_stored_field given, void *sums, int bytes) {
  const mp_route *route = &deposits->scatter.route;
  const size_t row_bytes = (size_t)given.bytes * (size_t)given.components;
  MP_SCRATCH const void *arrived = given.values = mp_route_move(
      route, mp_gather(given.values, row_bytes, deposits->givers, (mp_lid)route->sent), row_bytes);
  MP_LAUNCH(mp_add_deposits, (int64_t)deposits->takers * given.components,
            .sorted_rows = (const int64_t *)deposits->sorted_rows, .count = (mp_lid)route->arrived,
            .sorted_to_arrival = deposits->sorted_to_arrival, .shares = deposits->shares,
            .arrived = given, .bytes = bytes, .sums = sums);
}
