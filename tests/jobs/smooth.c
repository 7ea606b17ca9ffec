#include "tests/support/commands.h"
#include "tests/support/oracle.h"

#include <math.h>

static const double rounding = 1e-11; // The meshes are some 30 units across.

static void require_pinned_bits(const test_mesh *result) {
  const test_mesh input = mesh_read("in.hdf");
  const oracle_graph graph = oracle_graph_of(&input);
  for (int64_t at = 0; at < 3 * (int64_t)input.verts; at++)
    if (graph.on_boundary[at / 3] || graph.starts[at / 3] == graph.starts[at / 3 + 1])
      REQUIRE(mp_bits_of(result->points[at]) == mp_bits_of(input.points[at]),
              "pinned vertex %ld moved", at / 3);
}

JOB_TEST(smooth, a_surface_gets_sinc_by_default) {
  test_mesh mesh = write_shuffled_input(mesh_ragged_surface(50), AS_GRID);
  write_job("{op = 'smooth'}");
  const test_mesh result = run_job_everywhere(backend);
  oracle_smooth(&mesh, (oracle_smoothing){"sinc", 20, .pass_band = 0.1});
  mesh_require_equal(&result, &mesh, rounding);
  require_pinned_bits(&result);
}

JOB_TEST(smooth, a_volume_gets_laplace_by_default) {
  test_mesh mesh = write_shuffled_input(mesh_mixed_solid(12), AS_GRID);
  write_job("{op = 'smooth'}");
  const test_mesh result = run_job_everywhere(backend);
  oracle_smooth(&mesh, (oracle_smoothing){"laplace", 20, .lambda = 0.5});
  mesh_require_equal(&result, &mesh, rounding);
  require_pinned_bits(&result);
}

JOB_TEST(smooth, a_planar_mesh_gets_laplace_and_stays_in_its_plane) {
  test_mesh sheet = mesh_ragged_surface(20);
  for (int64_t vert = 0; vert < sheet.verts; vert++)
    sheet.points[3 * vert + 2] = 0.1;
  test_mesh mesh = write_shuffled_input(sheet, AS_POLYDATA);
  // The sheet's fan of thin triangles would count as a layer.
  write_job("{op = 'smooth', guard = false, keep_layers = false},"
            "{op = 'smooth', method = 'sinc', guard = false, keep_layers = false}");
  const test_mesh result = run_job_everywhere(backend);
  oracle_smooth(&mesh, (oracle_smoothing){"laplace", 20, .lambda = 0.5});
  oracle_smooth(&mesh, (oracle_smoothing){"sinc", 20, .pass_band = 0.1});
  mesh_require_equal(&result, &mesh, rounding);
  for (int64_t vert = 0; vert < result.verts; vert++)
    REQUIRE(result.points[3 * vert + 2] == 0.1, "vertex %ld left the plane", vert);
}

JOB_TEST(smooth, repeat_runs_every_method_and_boundary_in_turn) {
  test_mesh mesh = write_shuffled_input(mesh_ragged_surface(30), AS_POLYDATA);
  write_job("{op = 'repeat', times = 2, stages = ["
            "{op = 'smooth', method = 'taubin', iterations = 3, lambda = 0.6, mu = -0.65, boundary "
            "= 'free'},"
            "{op = 'smooth', method = 'laplace', iterations = 0},"
            "{op = 'repeat', times = 2, stages = [{op = 'smooth', iterations = 1, pass_band = 1}]},"
            "{op = 'smooth', iterations = 31, pass_band = 0.3, boundary = 'free'}]}");
  const test_mesh result = run_job_everywhere(backend);
  for (int round = 0; round < 2; round++) {
    oracle_smooth(&mesh,
                  (oracle_smoothing){"taubin", 3, .lambda = 0.6, .mu = -0.65, .is_free = true});
    oracle_smooth(&mesh, (oracle_smoothing){"sinc", 1, .pass_band = 1});
    oracle_smooth(&mesh, (oracle_smoothing){"sinc", 1, .pass_band = 1});
    oracle_smooth(&mesh, (oracle_smoothing){"sinc", 31, .pass_band = 0.3, .is_free = true});
  }
  mesh_require_equal(&result, &mesh, rounding);
  cr_assert_eq(report_integer("stages.0.stages.7.round"), 2);
  cr_assert(strstr(run_ok(0, "meshpipe job.toml").out, "\n 2.1: smooth "));
}

JOB_TEST(smooth, a_tolerance_stops_at_the_first_small_iteration) {
  test_mesh mesh = write_shuffled_input(mesh_mixed_solid(8), AS_GRID);
  write_job("{op = 'smooth', method = 'taubin', iterations = 500, tolerance = 5e-3},"
            "{op = 'smooth', iterations = 500, tolerance = 1e-4}");
  const test_mesh result = run_job_everywhere(backend);
  const int taubin =
      oracle_smooth(&mesh, (oracle_smoothing){"taubin", 500, 0.5, -0.53, .tolerance = 5e-3});
  const int laplace =
      oracle_smooth(&mesh, (oracle_smoothing){"laplace", 500, 0.5, .tolerance = 1e-4});
  cr_assert(taubin > 1 && taubin < 500 && laplace > 1 && laplace < 500);
  cr_assert_eq(report_integer("stages.0.iterations"), taubin);
  cr_assert_eq(report_integer("stages.1.iterations"), laplace);
  mesh_require_equal(&result, &mesh, rounding);
}

JOB_TEST(smooth, float32_points_are_rounded_after_each_stage) {
  test_mesh sheet = mesh_ragged_surface(25);
  mesh_round_to_float32(&sheet);
  test_mesh mesh = write_shuffled_input(sheet, AS_GRID);
  write_job("{op = 'smooth'}");
  const test_mesh once = run_job_everywhere(backend);
  oracle_smooth(&mesh, (oracle_smoothing){"sinc", 20, .pass_band = 0.1});
  mesh_require_equal(&once, &mesh, 2e-6); // One float32 step at this size.
  require_pinned_bits(&once);

  run_ok(0, "meshpipe job.toml --set input.path=out.hdf --set output.path=two_jobs.hdf");
  run_ok(3, test_format("meshpipe job.toml --set stage.2.op=smooth --set run.backend=%s", backend));
  cr_assert(files_are_equal("out.hdf", "two_jobs.hdf"));
}

JOB_TEST(smooth, coincident_vertices_and_far_coordinates_are_no_trouble) {
  test_mesh sheet = mesh_ragged_surface(20);
  for (int64_t at = 0; at < 3 * (int64_t)sheet.verts; at++)
    sheet.points[at] = at < 900 ? 1e7 : sheet.points[at] + 1e7;
  test_mesh mesh = write_shuffled_input(sheet, AS_GRID);
  write_job("{op = 'smooth', method = 'taubin'}");
  const test_mesh result = run_job_everywhere(backend);
  oracle_smooth(&mesh, (oracle_smoothing){"taubin", 20, .lambda = 0.5, .mu = -0.53});
  mesh_require_equal(&result, &mesh, 1e-6); // The oracle loses these digits.
}

// So many passes that they are made in batches, which the hub and the fins complicate.
JOB_TEST(smooth, long_runs_and_single_precision) {
  test_mesh sheet = mesh_ragged_surface(80);
  for (int32_t at = 0; at < 3 * sheet.verts; at++)
    sheet.points[at] += 1e7;
  test_mesh mesh = write_shuffled_input(sheet, AS_GRID);
  write_job(
      "{op = 'smooth', method = 'laplace', iterations = 35, boundary = 'free'}, "
      "{op = 'smooth', method = 'taubin', iterations = 33, precision = 'single'}, "
      "{op = 'smooth', iterations = 37, precision = 'single'}, {op = 'smooth', iterations = 33}, "
      "{op = 'smooth', method = 'laplace', iterations = 2, precision = 'single', max_move = 99}");
  const test_mesh result = run_job_everywhere(backend);
  oracle_smooth(&mesh, (oracle_smoothing){"laplace", 35, .lambda = 0.5, .is_free = true});
  oracle_smooth(&mesh, (oracle_smoothing){"taubin", 33, .lambda = 0.5, .mu = -0.53});
  oracle_smooth(&mesh, (oracle_smoothing){"sinc", 37, .pass_band = 0.1});
  oracle_smooth(&mesh, (oracle_smoothing){"sinc", 33, .pass_band = 0.1});
  oracle_smooth(&mesh, (oracle_smoothing){"laplace", 2, .lambda = 0.5});
  mesh_require_equal(&result, &mesh, 1e-4);
  double worst = 0;
  for (int32_t at = 0; at < 3 * mesh.verts; at++)
    worst = MP_MAX(worst, result.points[at] - mesh.points[at]);
  cr_assert_gt(worst, 1e-6, "it was not single precision");
  run_ok(3,
         test_format("meshpipe job.toml --set run.backend=%s --set output.page=out.html", backend));
  cr_assert(files_are_equal("out.hdf", "checked.hdf"));
  cr_assert_gt(report_integer("stages.0.halo_rings"), 1);
}

// Every rank's second ring is the whole mesh, and the hubs' rows fit no patch.
JOB_TEST(smooth, a_halo_stops_growing_before_it_holds_the_mesh) {
  enum { RIM = 20000 };
  test_mesh spindle = mesh_with_room(RIM + 2, 2 * RIM, 6 * RIM);
  for (int at = 0; at < RIM; at++) {
    mesh_add_vert(&spindle, cos(6.28 * at / RIM), sin(6.28 * at / RIM), 0.01 * test_random_real());
    MESH_ADD_CELL(&spindle, TRIANGLE, at, (at + 1) % RIM, RIM);
    MESH_ADD_CELL(&spindle, TRIANGLE, (at + 1) % RIM, at, RIM + 1);
  }
  mesh_add_vert(&spindle, 0, 0, 1);
  mesh_add_vert(&spindle, 0, 0, -1);
  test_mesh mesh = write_shuffled_input(spindle, AS_GRID);
  write_job("{op = 'smooth', iterations = 33}");
  const test_mesh result = run_job_everywhere(backend);
  oracle_smooth(&mesh, (oracle_smoothing){"sinc", 33, .pass_band = 0.1});
  mesh_require_equal(&result, &mesh, rounding);
  cr_assert_lt(report_integer("stages.0.halo_rings"), 3);
}

JOB_TEST(smooth, rows_in_a_good_order_stay_on_their_ranks_and_mpi_io_writes_alike) {
  enum { WIDTH = 20, VERTS = 800 * WIDTH };
  test_mesh strip = mesh_with_room(VERTS, 2 * VERTS, 6 * VERTS);
  for (int a = 0; a < VERTS; a++) {
    const int row = a / WIDTH, b = a + 1, c = b + WIDTH, d = a + WIDTH;
    mesh_add_vert(&strip, a % WIDTH, row, 0.2 * test_random_real());
    if (b % WIDTH == 0 || d >= VERTS)
      continue;
    mesh_add_cell(&strip, a % 3 ? TRIANGLE : QUAD, a % 3 ? 3 : 4, (int64_t[]){a, b, c, d});
    if (a % 3)
      MESH_ADD_CELL(&strip, TRIANGLE, a, c, d);
  }
  int8_t *regions = mesh_add_field(&strip, "region", true, H5T_NATIVE_INT8, 1);
  for (int32_t cell = 0; cell < strip.cells; cell++)
    regions[cell] = (int8_t)(cell / 200 % 2);
  mesh_write(&strip, "in.hdf", AS_GRID);
  write_job("{op = 'smooth', iterations = 40, boundary = 'slide', regions = 'region'}, {op = "
            "'decimate', keep = 0.9, regions = 'region'}");
  run_job_everywhere(backend);
  static const char *const ways[] = {
      "--set run.io=collective", "--set run.io_hints.cb_nodes=2",
      "--set run.io=collective --set run.io_hints.cb_buffer_size=4096"};
  for (int at = 0; at < MP_COUNT_OF(ways); at++) {
    run_ok(4, test_format("meshpipe job.toml --set run.backend=%s %s", backend, ways[at]));
    cr_assert(files_are_equal("out.hdf", "checked.hdf"), "%s", ways[at]);
  }
}
