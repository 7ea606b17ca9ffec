// GPUs that are smaller than the usual ones, or that cannot be used.
#include "tests/support/commands.h"

static void write_smoothing_job(void) {
  const test_mesh mesh = mesh_ragged_surface(80);
  mesh_write(&mesh, "in.hdf", AS_GRID);
  write_job("{op = 'smooth', method = 'laplace', iterations = 35}, "
            "{op = 'smooth', method = 'taubin', iterations = 33, precision = 'single'}");
  run_ok(0, "meshpipe job.toml --set run.backend=cpu --set output.path=cpu.hdf");
}

static void require_cpu_run(int ranks, const char *command, const char *reason) {
  char *log = run_ok(ranks, command).out;
  const char *first_line = strsep(&log, "\n");
  cr_assert(strstr(first_line, "backend cpu (no GPU: ") && strstr(first_line, reason), "%s",
            first_line);
  cr_assert(files_are_equal("out.hdf", "cpu.hdf"));
}

COMMAND_TEST(gpus, one_that_cannot_load_the_kernels_is_passed_over_cuda) {
  test_require_gpu();
  write_smoothing_job();
  // The driver must then ignore the machine code, and may not compile the PTX.
  const char *job =
      "env CUDA_FORCE_PTX_JIT=1 CUDA_DISABLE_PTX_JIT=1 CUDA_CACHE_DISABLE=1 meshpipe job.toml";
  require_refusal(2, test_format("%s --set run.backend=cuda", job), 2, "run.backend|no GPU|JIT");
  require_cpu_run(0, job, "JIT");
  require_cpu_run(2, test_format("meshpipe job.toml : -np 1 %s", job), "on rank 2, the device");
}

COMMAND_TEST(gpus, the_log_names_the_rank_that_sees_none_cuda) {
  test_require_gpu();
  write_smoothing_job();
  require_cpu_run(1, "meshpipe job.toml : -np 1 env CUDA_VISIBLE_DEVICES= meshpipe job.toml",
                  "on rank 1, no CUDA-capable device");
}

// An A10, an L40S or an RTX card allows a block 101,376 bytes.
COMMAND_TEST(gpus, little_shared_memory_gives_the_same_bits_cuda) {
  test_require_gpu();
  write_smoothing_job();
  const char *job = "meshpipe job.toml --set run.backend=cuda";
  const char *small = test_format("env MESHPIPE_GPU_SHARED_BYTES=101376 %s", job);
  const char *beside_a_large_one = test_format("%s : -np 1 %s", job, small);
  for (int ranks = 1; ranks <= 3; ranks++) {
    const outcome result = run_ok(ranks, ranks == 2 ? beside_a_large_one : small);
    cr_assert(strstr(result.out, "too little shared memory"), "%s", result.out);
    cr_assert(files_are_equal("out.hdf", "cpu.hdf"), "%d ranks wrote other bytes", ranks);
  }
  require_refusal(0, test_format("MESHPIPE_GPU_SHARED_BYTES=99k %s", job), 2, "SHARED_BYTES|99k");
}

// Asked for them, meshpipe says either that it uses them or that this MPI cannot.
COMMAND_TEST(gpus, mpi_gets_device_pointers_only_on_request_cuda) {
  test_require_gpu();
  write_smoothing_job();
  const char *job = "meshpipe job.toml --set run.backend=cuda 2>&1";
  cr_assert_null(
      strstr(run_ok(2, test_format("env -u MESHPIPE_GPU_MPI %s", job)).out, "CUDA-aware"));
  cr_assert(strstr(run_ok(2, test_format("env MESHPIPE_GPU_MPI=1 %s", job)).out, "CUDA-aware"));
  cr_assert(files_are_equal("out.hdf", "cpu.hdf"));
}
