// meshpipe_host_driver WHAT BACKEND: a program that starts MPI itself, and calls meshpipe as a
// library.
//
//   surface, volume  composes operations with no job file, and writes composed.hdf
//   recover          makes calls that fail, and then runs job.toml in the same context
//   halves           the even ranks run job0.toml while the odd ones run job1.toml
#include "kernels/backend/memory.h"
#include "kernels/mesh/generate_kernels.h"
#include "pipeline/adapt/decimate.h"
#include "pipeline/adapt/refine.h"
#include "pipeline/geometry/facets.h"
#include "pipeline/geometry/normals.h"
#include "pipeline/geometry/orientation.h"
#include "pipeline/geometry/quality.h"
#include "pipeline/geometry/surface.h"
#include "pipeline/geometry/surface_distance.h"
#include "pipeline/geometry/threshold.h"
#include "pipeline/job/runner.h"
#include "pipeline/mesh/generate.h"
#include "pipeline/parallel/comm.h"
#include "pipeline/parallel/communicator.h"
#include "pipeline/platform/call.h"
#include "pipeline/remesh/adapt.h"
#include "pipeline/smooth/optimize.h"
#include "pipeline/smooth/smooth_field.h"
#include "pipeline/topology/islands.h"
#include "pipeline/topology/weld.h"

#include <libxml/parser.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>

#define REQUIRE(condition) require(condition, #condition)

static void require(bool holds, const char *what) {
  if (holds)
    return;
  fprintf(stderr, "not so: %s\n%s\n", what, mp_current->failure.message);
  exit(1);
}

static mp_mesh generate(mp_generated_shape shape, bool as_soup) {
  mp_mesh mesh;
  mp_mesh_generate(&mesh, &(mp_generate_options){(int)shape, 2000, 0.3, 1, true, as_soup});
  return mesh;
}

static void save_and_free(mp_mesh *mesh) {
  mp_atomic_batch files = {0};
  mp_mesh_save(mesh, &(mp_output_options){.path = "composed.hdf"}, NULL, &files);
  mp_atomic_batch_commit(&files);
  mp_atomic_files_settle();
  mp_mesh_free(mesh);
}

static void compose_surface(void) {
  mp_mesh mesh = generate(MP_TORUS, true), original = generate(MP_TORUS, true);
  const mp_gid soup_points = mesh.verts.own.total;
  const mp_weld_result welded = mp_mesh_weld(&mesh, &(mp_weld_options){0});
  REQUIRE(welded.merged_points == soup_points - mesh.verts.own.total);
  REQUIRE(mp_mesh_drop_islands(&mesh, &(mp_islands_options){.largest = 1}).parts == 1);
  const mp_smooth_options smooth = mp_smooth_defaults(&mesh);
  REQUIRE(mp_mesh_smooth(&mesh, &smooth, NULL).iterations == 20);
  mp_decimate_options decimate = MP_DECIMATE_DEFAULTS;
  decimate.keep = 0.5;
  REQUIRE(strcmp(mp_mesh_decimate(&mesh, &decimate, NULL).stopped_by, "keep") == 0);
  REQUIRE(mp_mesh_add_distance(&mesh, &original).max > 0);
  mp_smooth_field_options blur = MP_SMOOTH_FIELD_DEFAULTS;
  blur.field = "distance";
  mp_mesh_smooth_field(&mesh, &blur, NULL);
  REQUIRE(mp_mesh_project(&mesh, &original).largest_move > 0);
  mp_mesh_orient(&mesh);
  REQUIRE(mp_mesh_add_normals(&mesh) == 0);
  mp_mesh_free(&original);
  save_and_free(&mesh);
}

static void compose_volume(void) {
  mp_mesh mesh = generate(MP_TETS, false);
  const mp_optimize_result optimized = mp_mesh_optimize(&mesh, &MP_OPTIMIZE_DEFAULTS, NULL);
  REQUIRE(optimized.least > optimized.least_before);
  REQUIRE(mp_mesh_measure_quality(&mesh).least == optimized.least);
  const mp_smooth_options smooth = mp_smooth_defaults(&mesh);
  mp_mesh_smooth(&mesh, &smooth, NULL);
  mp_refine_options refine = MP_REFINE_DEFAULTS;
  refine.max_edge = 0.13;
  REQUIRE(mp_mesh_refine(&mesh, &refine, NULL).rounds > 0);
  mp_adapt_options adapt = MP_ADAPT_DEFAULTS;
  adapt.size.real = 0.2;
  const mp_adapt_result adapted = mp_mesh_adapt(&mesh, &adapt, NULL);
  mp_quality_range ranges[MP_QUALITY_MEASURES];
  mp_mesh_add_quality(&mesh, 1 << MP_SCALED_JACOBIAN | 1 << MP_MEAN_RATIO, ranges);
  REQUIRE(fabs(ranges[MP_MEAN_RATIO].least - adapted.shapes.least) < 1e-9);
  mp_threshold_options good = MP_THRESHOLD_DEFAULTS;
  good.field = "scaled_jacobian";
  good.min = 0.45;
  REQUIRE(mp_mesh_threshold(&mesh, &good).removed_cells > 0);
  REQUIRE(mp_mesh_extract_surface(&mesh).unused_points > 0);
  mp_mesh_clean(&mesh);
  save_and_free(&mesh);
}

static void run_job(const char *path) {
  mp_job job;
  if (mp_job_read(&job, path, NULL, 0))
    mp_job_run(&job, false, 0);
  mp_job_free(&job);
}

// Ends the call, which must have failed so on every rank, and begins the next.
static void require_failure(mp_status status, const char *words) {
  REQUIRE(mp_call_end() == status && strstr(mp_current->failure.message, words));
  mp_call_begin(mp_current);
}

static void stop_last_rank(void *polls, const mp_mesh *mesh, const mp_restart_state *state,
                           int64_t done) {
  (void)mesh, (void)state;
  ++*(int *)polls;
  if (done == 3 && mp_rank() == mp_ranks() - 1)
    mp_fail(MP_STOPPED, "the monitor has seen enough");
}

// No key table stands before a call from C.
static void give_options_out_of_range(void) {
  static const char *const names[] = {"iterations", "max_edge", "keep", "tolerance", "lambda"};
  for (int at = 0; at < MP_COUNT_OF(names); at++) {
    mp_mesh mesh = generate(MP_TORUS, false);
    mp_smooth_options smooth = mp_smooth_defaults(&mesh);
    mp_decimate_options decimate = MP_DECIMATE_DEFAULTS;
    smooth.iterations = -1;
    decimate.keep = -1;
    if (at == 0)
      mp_mesh_smooth(&mesh, &smooth, NULL);
    else if (at == 1)
      mp_mesh_refine(&mesh, &(mp_refine_options){-1, -1, NULL, {false, NAN}}, NULL);
    else if (at == 2)
      mp_mesh_decimate(&mesh, &decimate, NULL);
    else if (at == 3)
      mp_mesh_weld(&mesh, &(mp_weld_options){NAN});
    else
      mp_mesh_smooth_field(&mesh, &(mp_smooth_field_options){"f", NULL, 1, 7}, NULL);
    mp_mesh_free(&mesh);
    require_failure(MP_BAD_INPUT, names[at]);
  }
}

static void recover(void) {
  give_options_out_of_range();
  mp_mesh mesh = generate(MP_TETS, false);
  mp_decimate_options decimate = MP_DECIMATE_DEFAULTS;
  decimate.keep = 0.5;
  mp_mesh_decimate(&mesh, &decimate, NULL);
  mp_mesh_free(&mesh);
  require_failure(MP_BAD_INPUT, "decimate cannot take");

  mesh = generate(MP_TETS, false);
  mp_mesh_threshold(&mesh, &(mp_threshold_options){"absent", 0, .max = 1});
  mp_mesh_free(&mesh);
  require_failure(MP_BAD_INPUT, "no field \"absent\"");

  int polls = 0;
  mesh = generate(MP_TETS, false);
  mp_mesh_optimize(&mesh, &MP_OPTIMIZE_DEFAULTS, &(mp_monitor){&polls, .poll = stop_last_rank});
  mp_mesh_free(&mesh);
  require_failure(MP_STOPPED, "seen enough");
  REQUIRE(polls == 3);
  run_job("absent.toml");
  require_failure(MP_BAD_INPUT, "absent.toml");
  run_job("job.toml");
}

static bool has_default_handler(int signal_number) {
  struct sigaction action;
  sigaction(signal_number, NULL, &action);
  return action.sa_handler == SIG_DFL;
}

int main(int argc, char **argv) {
  REQUIRE(argc == 3);
  int provided, rank;
  MPI_Init_thread(NULL, NULL, MPI_THREAD_FUNNELED, &provided);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  const int half = strcmp(argv[1], "halves") == 0 ? rank % 2 : 0;
  MPI_Comm ranks;
  MPI_Comm_split(MPI_COMM_WORLD, half, rank, &ranks);
  const xmlExternalEntityLoader loader = xmlGetExternalEntityLoader();
  H5Eset_auto2(H5E_DEFAULT, NULL, NULL);

  mp_context *context = mp_context_create((mp_hooks){0});
  mp_call_begin(context);
  mp_comm_attach(ranks);
  mp_resources_acquire(&(mp_run_options){.backend = strcmp(argv[2], "cuda") == 0 ? MP_BACKEND_CUDA
                                                                                 : MP_BACKEND_CPU});
  if (strcmp(argv[1], "surface") == 0)
    compose_surface();
  else if (strcmp(argv[1], "volume") == 0)
    compose_volume();
  else if (strcmp(argv[1], "recover") == 0)
    recover();
  else
    run_job(half ? "job1.toml" : "job0.toml");
  REQUIRE(mp_call_end() == MP_OK && mp_live_bytes() == 0);
  mp_context_destroy(context);

  H5E_auto2_t report;
  H5Eget_auto2(H5E_DEFAULT, &report, NULL);
  REQUIRE(!report && xmlGetExternalEntityLoader() == loader);
  REQUIRE(has_default_handler(SIGUSR1) && has_default_handler(SIGTERM));
  MPI_Comm_free(&ranks);
  MPI_Finalize();
  return 0;
}
