// meshpipe inside another program (drivers/host.c), which must get the bytes that a job gives.
#include "tests/support/commands.h"

static void generate(const char *what) {
  run_ok(0, test_format("meshpipe generate %s --vertices 2000 --noise 0.3 --shuffle", what));
}

static void run_host(int ranks, const char *what, const char *backend) {
  const outcome result = run_ok(ranks, test_format("meshpipe_host_driver %s %s", what, backend));
  cr_assert(!result.out[0] && !result.err[0], "a library prints nothing: %s%s", result.out,
            result.err);
}

static void require_same_as_job(const char *what, const char *backend) {
  run_ok(0, "meshpipe job.toml --set run.backend=cpu");
  for (int ranks = 1; ranks <= 3; ranks += 2) {
    run_host(ranks, what, backend);
    cr_assert(files_are_equal("composed.hdf", "out.hdf"), "%d ranks", ranks);
    run_ok(0, "rm composed.hdf");
  }
}

JOB_TEST(host, operations_compose_on_a_surface) {
  generate("torus in.hdf --soup");
  write_job("{op = 'weld'}, {op = 'islands', largest = 1}, {op = 'smooth'},"
            "{op = 'decimate', keep = 0.5}, {op = 'distance'},"
            "{op = 'smooth_field', field = 'distance'}, {op = 'project'}, {op = 'orient'},"
            "{op = 'normals'}");
  require_same_as_job("surface", backend);
}

JOB_TEST(host, operations_compose_on_a_volume) {
  generate("tets in.hdf");
  write_job(
      "{op = 'optimize'}, {op = 'smooth'}, {op = 'refine', max_edge = 0.13},"
      "{op = 'adapt', size = 0.2}, {op = 'quality', measures = ['scaled_jacobian', 'mean_ratio']},"
      "{op = 'threshold', field = 'scaled_jacobian', min = 0.45},"
      "{op = 'surface'}, {op = 'compact'}");
  require_same_as_job("volume", backend);
}

JOB_TEST(host, a_call_after_failed_ones_succeeds) {
  generate("terrain in.hdf");
  write_job("{op = 'smooth'}");
  run_ok(0, "meshpipe job.toml --set output.path=expected.hdf");
  run_host(3, "recover", backend);
  cr_assert(files_are_equal("out.hdf", "expected.hdf"));
}

JOB_TEST(host, two_halves_of_a_communicator_run_different_jobs) {
  generate("terrain in.hdf");
  generate("tets box.xdmf");
  write_text("job0.toml", "input.path = 'in.hdf'\noutput.path = 'out.hdf'\n"
                          "stage = [{op = 'smooth'}, {op = 'decimate', keep = 0.3}]");
  write_text("job1.toml", "input.path = 'box.xdmf'\noutput.path = 'other.hdf'\n"
                          "run.io = 'collective'\nstage = [{op = 'refine', levels = 1}]");
  run_ok(0, "meshpipe job0.toml --set output.path=expected0.hdf");
  run_ok(0, "meshpipe job1.toml --set output.path=expected1.hdf");
  run_host(5, "halves", backend);
  cr_assert(files_are_equal("out.hdf", "expected0.hdf"));
  cr_assert(files_are_equal("other.hdf", "expected1.hdf"));
  cr_assert_eq(report_integer("ranks"), 3);
}

// drivers/library.c checks the rest itself.
static void require_library_gives_the_programs_bits(const char *arguments) {
  write_job("{op = 'smooth'}, {op = 'decimate', keep = 0.5}, {op = 'distance'}");
  for (int ranks = 1; ranks <= 4; ranks++) {
    const outcome result = run_ok(ranks, test_format("meshpipe_library_driver %s", arguments));
    if (ranks == 1)
      run_ok(0, "meshpipe job.toml --set run.backend=cpu --set input.path=given.hdf");
    cr_assert_str_eq(result.out,
                     test_format("%s\n", json_string_value(report_value("output.checksum"))));
    cr_assert_str_eq(result.err, "");
  }
}

JOB_TEST(library, a_solver_gets_the_programs_bits_and_survives_refusals) {
  require_library_gives_the_programs_bits(backend);
}

COMMAND_TEST(library, arrays_may_be_in_device_memory_cuda) {
  test_require_gpu();
  require_library_gives_the_programs_bits("cuda device");
}

JOB_TEST(library, any_allocation_may_fail) {
  for (int ranks = 1; ranks <= 2; ranks++)
    run_ok(ranks, test_format("meshpipe_starved_driver %s", backend));
}
