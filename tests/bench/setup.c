// Everything between a shuffled triangle mesh's arrival on the GPU and its first sweep.
#include "tests/bench/bench.h"

#include "kernels/base/host.h"
#include "kernels/mesh/generate_kernels.h"
#include "kernels/smooth/sweep.h"
#include "pipeline/files/load.h"
#include "pipeline/mesh/generate.h"
#include "pipeline/mesh/overlap.h"

#include "pipeline/mesh/file_order.h"
#include <stdio.h>
#include <stdlib.h>

// The mesh as the reader hands it over.
typedef struct {
  mp_lid verts, cells;
  double *points;
  int32_t *lengths;
  mp_gid *ids;
  double *swept;
} host_mesh;

static double *sweep_once(mp_mesh *mesh, double *seconds_before_sweep) {
  mp_mesh_box(mesh); // As for the default method.
  mp_overlap *overlap = mp_overlap_of(mesh);
  const mp_graph *graph = mp_overlap_graph(overlap, true);
  MP_SCRATCH double *from = mp_sweep_alloc(graph->verts);
  MP_SCRATCH double *to = mp_sweep_alloc(graph->verts);
  mp_overlap_fetch(overlap, mesh->points, 3 * sizeof *from, from);
  mp_backend_wait();
  *seconds_before_sweep = mp_seconds();
  mp_sweep_run(graph->slices,
               &(mp_sweep_args){*graph, .from = from, .to = to, .weights = {1, 0.5, 0}});
  mp_lid rows;
  MP_SCRATCH double *swept = mp_mesh_vert_rows_in_file_order(mesh, to, sizeof(mp_vec), &rows);
  return bench_fetch(swept, (size_t)rows * sizeof(mp_vec));
}

static host_mesh make_on_cpu(int64_t verts) {
  mp_backend_use_cpu(false);
  mp_mesh mesh;
  mp_mesh_generate(&mesh, &(mp_generate_options){MP_TERRAIN, verts, .noise = 0.2, .shuffle = true});
  host_mesh host = {.verts = mesh.verts.own.count, .cells = mesh.own_cells.count};
  host.points = bench_fetch(mesh.points, (size_t)host.verts * 3 * sizeof(double));
  host.lengths = MP_HOST_NEW(int32_t, host.cells);
  host.ids = MP_HOST_NEW(mp_gid, mesh.cells.layout.items);
  for (mp_off corner = 0; corner < mesh.cells.layout.items; corner++) {
    host.lengths[corner / 3]++;
    host.ids[corner] = mesh.cells.corner_to_vert[corner];
  }
  double unused;
  host.swept = sweep_once(&mesh, &unused);
  mp_mesh_free(&mesh);
  return host;
}

static double time_setup(const host_mesh *host) {
  mp_mesh mesh = {.verts.own = mp_distribution_even(host->verts),
                  .own_cells = mp_distribution_even(host->cells)};
  mesh.points = mp_alloc_from_host(host->points, host->verts, 3 * sizeof(double));
  mesh.cells.types = MP_NEW(uint8_t, host->cells);
  mp_fill(mesh.cells.types, MP_TRIANGLE, (size_t)host->cells);
  int32_t *lengths = mp_alloc_from_host(host->lengths, host->cells, sizeof *lengths);
  mp_gid *ids = mp_alloc_from_host(host->ids, 3 * (int64_t)host->cells, sizeof *ids);
  mp_backend_wait();

  const double start = mp_seconds();
  bench_require(mp_mesh_lay_out_cells(&mesh, lengths) == MP_NOTHING, "the cells are valid");
  mp_free(lengths);
  mp_mesh_connect_cells(&mesh, ids);
  mp_free(ids);
  double end;
  MP_HOST_SCRATCH double *swept = sweep_once(&mesh, &end);
  bench_require(memcmp(swept, host->swept, (size_t)host->verts * 3 * sizeof *swept) == 0,
                "the first sweep gives the CPU's bits");
  mp_mesh_free(&mesh);
  return 1e3 * (end - start);
}

void bench_run_setup(int64_t verts) {
  host_mesh host = make_on_cpu(verts);
  const char *why_not = mp_backend_use_gpu(0, false);
  bench_require(!why_not, why_not);
  const double first = time_setup(&host), second = time_setup(&host);
  printf("set-up, triangles, %d vertices: %.1f ms in a fresh process, %.1f ms again\n", host.verts,
         first, second);
  free(host.points);
  free(host.lengths);
  free(host.ids);
  free(host.swept);
}
