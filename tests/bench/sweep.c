// One Laplacian sweep.
#include "tests/bench/bench.h"

#include "kernels/base/host.h"
#include "kernels/smooth/sweep.h"
#include "pipeline/cli/generate_keys.h"
#include "pipeline/mesh/generate.h"
#include "pipeline/mesh/overlap.h"
#include "pipeline/smooth/sweeper.h"

#include "pipeline/mesh/file_order.h"
#include <stdio.h>
#include <stdlib.h>

static const double lambda = 0.5;

// A graph and its points on the host, with the sweep and the means that they should give.
typedef struct {
  int32_t verts, *starts, *neighbours;
  double *points, *swept, *means;
} host_graph;

// The graph's rows in the order row_to_vert, whose inverse is vert_to_row.
static host_graph unpack(const mp_graph *graph, const double *points, const mp_lid *row_to_vert,
                         const mp_lid *vert_to_row) {
  const size_t verts = (size_t)graph->verts;
  MP_HOST_SCRATCH mp_off *starts =
      bench_fetch(graph->slice_starts, ((size_t)graph->slices + 1) * sizeof *starts);
  MP_HOST_SCRATCH mp_lid *slots =
      bench_fetch(graph->neighbours, (size_t)starts[graph->slices] * sizeof *slots);
  host_graph host = {graph->verts,
                     MP_HOST_NEW(int32_t, verts + 1),
                     MP_HOST_NEW(int32_t, starts[graph->slices]),
                     bench_fetch(points, 3 * verts * sizeof *points),
                     MP_HOST_NEW(double, 3 * verts),
                     MP_HOST_NEW(double, 3 * verts)};
  int32_t entries = 0;
  for (size_t row = 0; row < verts; row++) {
    const mp_lid vert = row_to_vert ? row_to_vert[row] : (mp_lid)row;
    for (mp_off at = starts[vert / MP_SLICE] + vert % MP_SLICE; at < starts[vert / MP_SLICE + 1];
         at += MP_SLICE)
      if (slots[at] != vert)
        host.neighbours[entries++] = vert_to_row ? vert_to_row[slots[at]] : slots[at];
    host.starts[row + 1] = entries;
    for (size_t value = 3 * row; value < 3 * row + 3; value++) {
      double sum = 0;
      for (int32_t at = host.starts[row]; at < entries; at++)
        sum += host.points[3 * (size_t)host.neighbours[at] + value % 3] - host.points[value];
      const int32_t degree = entries - host.starts[row];
      host.means[value] = host.points[value] + sum / degree;
      host.swept[value] = host.points[value] + lambda / degree * sum;
    }
  }
  return host;
}

static bench_csr upload(const host_graph *host) {
  const int32_t entries = host->starts[host->verts];
  return (bench_csr){host->verts,
                     entries,
                     mp_alloc_from_host(host->starts, host->verts + 1, sizeof(int32_t)),
                     mp_alloc_from_host(host->neighbours, entries, sizeof(int32_t)),
                     mp_alloc_from_host(host->points, host->verts, 3 * sizeof(double)),
                     MP_NEW_ZEROED(double, 3 * (int64_t)host->verts),
                     lambda};
}

static void release(host_graph *host, bench_csr *csr) {
  void *host_arrays[] = {host->starts, host->neighbours, host->points, host->swept, host->means};
  void *arrays[] = {csr->starts, csr->neighbours, csr->from, csr->to};
  for (int at = 0; at < MP_COUNT_OF(host_arrays); at++)
    free(host_arrays[at]);
  for (int at = 0; at < MP_COUNT_OF(arrays); at++)
    mp_free(arrays[at]);
}

static double time_checked(void (*sweep)(const void *), const void *context, double *to,
                           const host_graph *host) {
  const size_t bytes = 3 * (size_t)host->verts * sizeof *to;
  mp_fill(to, 0xff, bytes);
  const double ms = bench_time(sweep, context);
  MP_HOST_SCRATCH double *result = bench_fetch(to, bytes);
  bench_require(memcmp(result, host->swept, bytes) == 0, "a sweep gives the host's bits");
  return ms;
}

static void our_sweep(const void *context) {
  const mp_sweep_args *args = context;
  mp_sweep_run(args->graph.slices, args);
}

enum { LONG_RUN = 100 };

typedef struct {
  mp_sweeper *sweeper;
  mp_recurrence *recurrence;
} long_run;

static void our_long_run(const void *context) {
  const long_run *run = context;
  mp_sweeper_run(run->sweeper, run->recurrence, 0, LONG_RUN);
}

// Returns the time of one sweep, and in `result` the host's copy of what the first run gave.
static double time_long_run(const mp_mesh *mesh, const mp_graph *graph, int rings, bool is_single,
                            double *making_ms, void **result) {
  mp_halo halo = mp_halo_create(&mp_mesh_overlap(mesh)->verts, graph, rings);
  mp_recurrence recurrence = {mp_sweeper_alloc(&halo), mp_sweeper_alloc(&halo),
                              .weights = &(mp_sweep_weights){1, lambda, 0}, .weight_count = 1,
                              .is_single = is_single};
  mp_overlap_fetch(mp_mesh_overlap(mesh), mesh->points, 3 * sizeof(double), recurrence.newer);
  mp_backend_wait();
  const double begin = mp_seconds();
  mp_sweeper sweeper = mp_sweeper_create(&halo, &recurrence);
  *making_ms = 1e3 * (mp_seconds() - begin);
  bench_require(rings == 1 || sweeper.patches.count > 0, "the graph suits patches");
  const long_run run = {&sweeper, &recurrence};
  our_long_run(&run);
  *result = bench_fetch(recurrence.newer, 3 * (size_t)graph->verts * sizeof(double));
  const double ms = rings > 1 ? bench_time(our_long_run, &run) / (double)LONG_RUN : 0;
  mp_sweeper_free(&sweeper);
  mp_free(recurrence.newer);
  mp_free(recurrence.older);
  mp_halo_free(&halo);
  return ms;
}

static void print_patch_sweeps(const mp_mesh *mesh, const mp_graph *graph, double floor_ms) {
  for (int is_single = 0; is_single < 2; is_single++) {
    MP_HOST_SCRATCH void *ours = NULL, *plain = NULL;
    double making_ms;
    time_long_run(mesh, graph, 1, is_single, &making_ms, &plain);
    const double ms =
        time_long_run(mesh, graph, mp_backend()->patch_rings, is_single, &making_ms, &ours);
    bench_require(memcmp(ours, plain, 3 * (size_t)graph->verts * sizeof(double)) == 0,
                  "patches give the bits of single sweeps");
    const double own_floor = floor_ms - is_single * floor_ms * 24 / 76; // At a valence of 6.
    printf("  in patches, %s       %.4f (%.2fx its floor's speed; %.1f to make)\n",
           is_single ? "single" : "double", ms, own_floor / ms, making_ms);
  }
}

// In the file's order, where each vertex's row is its id.
static double time_textbook_on_shuffled_rows(const mp_mesh *mesh, const mp_graph *graph) {
  const size_t verts = (size_t)graph->verts;
  MP_HOST_SCRATCH mp_gid *ids = bench_fetch(mesh->ids[MP_ON_POINTS], verts * sizeof *ids);
  MP_HOST_SCRATCH mp_lid *row_to_vert = MP_HOST_NEW(mp_lid, verts);
  MP_HOST_SCRATCH mp_lid *vert_to_row = MP_HOST_NEW(mp_lid, verts);
  for (mp_lid vert = 0; vert < graph->verts; vert++) {
    vert_to_row[vert] = (mp_lid)ids[vert];
    row_to_vert[ids[vert]] = vert;
  }
  mp_lid rows;
  MP_SCRATCH double *points =
      mp_mesh_vert_rows_in_file_order(mesh, mesh->points, sizeof(mp_vec), &rows);
  host_graph host = unpack(graph, points, row_to_vert, vert_to_row);
  bench_csr csr = upload(&host);
  const double ms = time_checked(bench_textbook_sweep, &csr, csr.to, &host);
  release(&host, &csr);
  return ms;
}

void bench_run_sweep(int shape, int64_t verts, double bytes_per_ms) {
  mp_mesh mesh;
  mp_mesh_generate(&mesh, &(mp_generate_options){shape, verts, .noise = 0.2, .shuffle = true});
  const mp_graph *graph = mp_overlap_graph(mp_overlap_of(&mesh), false);
  MP_SCRATCH double *from = mp_sweep_alloc(graph->verts);
  MP_SCRATCH double *to = mp_sweep_alloc(graph->verts);
  mp_overlap_fetch(mp_mesh_overlap(&mesh), mesh.points, 3 * sizeof *from, from);
  host_graph host = unpack(graph, from, NULL, NULL);
  bench_csr csr = upload(&host);

  const mp_sweep_args args = {*graph, .from = from, .to = to, .weights = {1, lambda, 0}};
  const double ours = time_checked(our_sweep, &args, to, &host);
  const double textbook = time_checked(bench_textbook_sweep, &csr, csr.to, &host);
  const char *way = "";
  const double cusparse = bench_cusparse_best(&csr, host.means, &way);
  // Positions read and written, an offset for each vertex and an index for each neighbour.
  const double floor_ms = ((48.0 + 4) * csr.verts + 4.0 * csr.entries) / bytes_per_ms;
  release(&host, &csr);
  const double shuffled = time_textbook_on_shuffled_rows(&mesh, graph);

  printf("sweep, %s, %d vertices: %.3f\n", mp_generated_shape_names[shape], graph->verts, ours);
  printf("  floor                    %.3f  (%.0f%% of its speed)\n", floor_ms,
         100 * floor_ms / ours);
  printf("  cuSPARSE, curve order    %.3f  (%.2fx; %s)\n", cusparse, cusparse / ours, way);
  printf("  textbook, shuffled rows  %.3f  (%.2fx)\n", shuffled, shuffled / ours);
  printf("  textbook, curve order    %.3f  (%.2fx)\n", textbook, textbook / ours);
  if (!(mesh.types & MP_SOLID_TYPES))
    print_patch_sweeps(&mesh, graph, floor_ms);
  mp_mesh_free(&mesh);
}
