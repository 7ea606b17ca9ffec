// Checkpoints, dying ranks and allocations that fail. tests/drivers/faults.c makes the faults.
#include "tests/support/commands.h"

#include <unistd.h>

static const char surface_stages[] =
    "{op = 'weld', tolerance = 0.01}, {op = 'smooth', iterations = 3, boundary = 'slide'}, "
    "{op = 'repeat', times = 2, stages = [{op = 'smooth_field', field = 'a', iterations = 3}, "
    "{op = 'repeat', times = 1, stages = [{op = 'smooth', method = 'taubin', iterations = 2}]}]}, "
    "{op = 'decimate', keep = 0.9}, {op = 'refine', max_edge = 1}, {op = 'islands', largest = 1}, "
    "{op = 'orient'}, {op = 'distance'}, {op = 'smooth', iterations = 32}, "
    "{op = 'write', path = 'pieces.hdf', partitions = 3}";

static const char volume_stages[] =
    "{op = 'optimize', sweeps = 4, boundary = 'slide'}, {op = 'smooth', iterations = 2, boundary = "
    "'slide', regions = 'material'}, {op = 'quality'}, {op = 'project'}, {op = 'surface'}, {op = "
    "'normals'}";

// With a metric from a field and curved walls, it needs every part of the background.
static const char adapt_stages[] =
    "{op = 'smooth', iterations = 1, boundary = 'free'}, {op = 'distance'}, "
    "{op = 'adapt', error = 'distance', cells = 400, feature_angle = 60, max_distance = 0.05}";

static test_mesh generate_tets(void) {
  run_ok(0, "meshpipe generate tets box.hdf --vertices 125 --noise 0.2");
  return mesh_read("box.hdf");
}

static void write_input(test_mesh mesh, const char *stages, const char *backend) {
  mesh_add_random_fields(&mesh);
  mesh_write(&mesh, "in.hdf", AS_GRID);
  write_job(stages);
  write_text("job.toml", test_format("%soriginal_ids = true\n[run]\nbackend = '%s'\n",
                                     read_file("job.toml", NULL), backend));
}

static void run_unbroken(void) {
  run_ok(0, "meshpipe job.toml --set output.path=unbroken.hdf --set run.backend=cpu");
}

// Each leg goes a few steps, on other ranks, and every third on the CPU.
static void run_in_legs(int steps) {
  run_unbroken();
  int legs = 0, inside_a_stage = 0;
  for (int exit_code = 75; exit_code == 75; legs++) {
    cr_assert_lt(legs, 40, "the job makes no headway");
    const int ranks = 1 + legs % 3;
    const outcome leg =
        run_on(ranks, test_format("env FAULT=stop:%d:%d meshpipe_faulty job.toml --resume %s",
                                  steps, ranks - 1, legs % 3 == 1 ? "--set run.backend=cpu" : ""));
    exit_code = leg.exit_code;
    cr_assert(exit_code == 0 || exit_code == 75, "%s", leg.err);
    cr_assert_eq(access("out.hdf.checkpoint", F_OK) == 0, exit_code == 75);
    cr_assert_eq(strstr(leg.out, "resuming") != NULL, legs > 0);
    inside_a_stage += legs > 0 && !strstr(leg.out, "checkpoint, after 0 ");
    require_no_pending_files();
  }
  cr_assert(files_are_equal("out.hdf", "unbroken.hdf"));
  cr_assert(legs > 2 && inside_a_stage > 0);
  cr_assert_gt(report_integer("resumed_from.stage"), 1);
}

JOB_TEST(checkpoint, a_surface_job_goes_on_from_anywhere) {
  write_input(mesh_ragged_surface(12), surface_stages, backend);
  run_in_legs(5);
  cr_assert_eq(json_array_size(report_value("stages")), 10);
  cr_assert_eq(json_array_size(report_value("stages.2.stages")), 4);
}

JOB_TEST(checkpoint, a_volume_job_goes_on_from_anywhere) {
  write_input(mesh_mixed_solid(5), volume_stages, backend);
  run_in_legs(3);
}

JOB_TEST(checkpoint, adapt_goes_on_between_cycles) {
  write_input(generate_tets(), adapt_stages, backend);
  run_in_legs(3);
}

JOB_TEST(checkpoint, long_smoothing_goes_on_between_batches) {
  write_input(mesh_ragged_surface(30),
              "{op = 'smooth', iterations = 41}, "
              "{op = 'smooth', method = 'taubin', iterations = 21, precision = 'single'}",
              backend);
  run_in_legs(3);
}

COMMAND_TEST(checkpoint, a_missed_limit_is_remembered) {
  write_input(mesh_mixed_solid(4), "{op = 'quality', min = 0.9}, {op = 'compact'}", "cpu");
  require_refusal(0,
                  "FAULT=stop:2 meshpipe_faulty job.toml 2>/dev/null; meshpipe job.toml --resume",
                  3, "stage.1.min");
  cr_assert_eq(report_integer("resumed_from.stage"), 2);
  cr_assert_neq(access("out.hdf.checkpoint", F_OK), 0);
}

// The count shows that the fault was at work: a job without it would pass the other checks too.
static void require_many_arrays(outcome result) {
  const char *count = strstr(result.out, "arrays: ");
  cr_assert(count && strtol(count + strlen("arrays: "), NULL, 10) > 500, "%s", result.out);
}

JOB_TEST(memory, each_array_in_turn_cannot_be_had) {
  const char *stride = getenv("MESHPIPE_TEST_EVERY_ARRAY") ? "1" : "29";
  for (int at = 0; at < 2; at++) {
    write_input(at ? mesh_mixed_solid(3) : mesh_ragged_surface(3),
                at ? volume_stages : surface_stages, backend);
    run_unbroken();
    require_many_arrays(run_ok(
        2, test_format("env FAULT=arrays:%s:%d meshpipe_faulty job.toml --quiet", stride, at)));
    cr_assert(files_are_equal("out.hdf", "unbroken.hdf"));
    require_no_pending_files();
    unlink("out.hdf");
  }
}

JOB_TEST(memory, nor_those_of_adapt) {
  write_input(generate_tets(), adapt_stages, backend);
  run_unbroken();
  const int stride = getenv("MESHPIPE_TEST_EVERY_ARRAY") ? 3 : 211;
  require_many_arrays(
      run_ok(2, test_format("env FAULT=arrays:%d:1 meshpipe_faulty job.toml --quiet", stride)));
  cr_assert(files_are_equal("out.hdf", "unbroken.hdf"));
}

COMMAND_TEST(dying_rank, leaves_the_earlier_output_and_no_temporary_file) {
  write_input(mesh_ragged_surface(12), surface_stages, "cpu");
  write_text("out.hdf", "an earlier output");
  static const char *const faults[] = {"kill:1:3", "kill:60:0", "kill:900:2", "kill:0:3",
                                       "kill:0:0", "term:0:0",  "small:5:1",  "small:700:0"};
  for (int at = 0; at < MP_COUNT_OF(faults); at++) {
    const outcome result = run_shell(test_format(
        "FAULT=%s OMPI_MCA_odls_base_sigkill_timeout=1 mpirun -q -np 4 meshpipe_faulty job.toml",
        faults[at]));
    cr_assert_eq(result.exit_code,
                 *faults[at] == 'k'   ? 128 + 9
                 : *faults[at] == 't' ? 128 + 15
                                      : 1,
                 "%s", faults[at]);
    cr_assert_str_eq(read_file("out.hdf", NULL), "an earlier output");
    require_no_pending_files();
  }
}

COMMAND_TEST(dying_rank, resuming_removes_the_pending_of_a_long_name) {
  write_input(mesh_ragged_surface(5), "", "cpu");
  const char *job = test_format("job.toml --set output.path=%0150d.hdf", 0);
  run_shell(test_format("FAULT=kill:0:0 meshpipe_faulty %s", job));
  cr_assert_eq(run_shell("ls .meshpipe-*").exit_code, 0);
  run_ok(0, test_format("meshpipe %s --resume", job));
  require_no_pending_files();
}

JOB_TEST(size, short_messages_and_large_ids_change_nothing) {
  const test_mesh box = mesh_mixed_solid(6), soup = mesh_dirty_soup(&box);
  write_input(mesh_shuffled(&soup),
              "{op = 'weld', tolerance = 0.01}, {op = 'islands', largest = 1}, {op = 'smooth', "
              "boundary = 'slide', guard = false}, {op = 'smooth_field', field = 'a'}, "
              "{op = 'threshold', field = 'material', min = 0}",
              backend);
  run_unbroken();
  run_ok(3, "env FAULT=messages:100 meshpipe_faulty job.toml");
  cr_assert(files_are_equal("out.hdf", "unbroken.hdf"));
  run_ok(3, "env FAULT=ids:40 meshpipe_faulty job.toml");
  cr_assert(files_are_equal("out.hdf", "unbroken.hdf"));
  cr_assert_gt(report_integer("stages.0.points"), (int64_t)1 << 40);
}
