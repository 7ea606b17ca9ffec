#include "pipeline/job/runner.h"

#include "io/file/paths.h"
#include "io/report/html.h"
#include "kernels/backend/memory.h"
#include "kernels/base/host.h"
#include "pipeline/files/mpi_io.h"
#include "pipeline/job/phases.h"
#include "pipeline/job/series.h"
#include "pipeline/parallel/comm.h"

#include <sys/resource.h>

static void describe_run(json_t *report, const mp_resources *resources) {
  MP_HOST_SCRATCH char *detail =
      resources->why_no_gpu[0] ? mp_format(" (no GPU: %s)", resources->why_no_gpu)
      : mp_backend()->is_host
          ? mp_text_copy("")
          : mp_format(" (%s%s)", mp_backend()->device_name,
                      mp_backend()->halos_stay_on_gpu ? ", CUDA-aware MPI" : "");
  mp_log("meshpipe %s: ranks %d, threads %d, backend %s%s", MP_VERSION, mp_ranks(),
         resources->threads, mp_backend()->name, detail);
  mp_json_set_text(report, "version", MP_VERSION);
  mp_json_set_text(report, "backend", mp_backend()->name);
  mp_json_set_text(report, "device", mp_backend()->device_name);
  mp_json_set_count(report, "ranks", mp_ranks());
  mp_json_set_count(report, "threads", resources->threads);
}

static void describe_memory(json_t *report) {
  struct rusage usage;
  getrusage(RUSAGE_SELF, &usage);
  uint64_t peaks[2] = {(uint64_t)usage.ru_maxrss * 1024,
                       mp_backend()->is_host ? 0 : mp_peak_bytes()};
  mp_comm_reduce_each(MP_OP_MAX, peaks, 2);
  mp_json_set_count(report, "peak_host_bytes", (int64_t)peaks[0]);
  mp_json_set_count(report, "peak_device_bytes", (int64_t)peaks[1]);
}

static void run_one_step(mp_job *job, bool resumes, mp_restart *restart, json_t *report,
                         mp_atomic_batch *pending_files) {
  const mp_section section = mp_section_begin("read");
  mp_source source;
  mp_mesh mesh;
  mp_job_open_input(job, &source);
  mp_job_read_mesh(job, &source, section, &mesh, report);
  if (!resumes)
    mp_restart_start_afresh(restart);
  mp_job_prepare_stages(job, resumes, &mesh, restart, report);
  mp_job_run_stages(job, &mesh, restart, report);
  if (mp_agree())
    mp_job_write_mesh(job, &job->output, &mesh, report, pending_files);
  mp_mesh_free(&mesh);
}

void mp_job_run(mp_job *job, bool resumes, double start) {
  const mp_resources resources = mp_resources_acquire(&job->run);
  if (mp_failed())
    return;
  *mp_io() = (mp_io_choice){job->run.io == MP_IO_COLLECTIVE, job->run.io_hints};
  json_auto_t *report = json_object();
  describe_run(report, &resources);
  mp_resources_advise(&job->run, &resources);

  if (resumes && job->input.sets && mp_restart_is_without_sets(job->checkpoint_path)) {
    job->input.sets = false;
    mp_log("note: the checkpoint is from before there were sets, so the input's are not read");
  }

  mp_restart restart = {
      job->checkpoint_path,
      job->run.checkpoint_seconds,
      {job->settings_hash, job->written_hash, .given = job->given, .files = &job->files},
      .traces = job->output.page != NULL,
      .last_checkpoint = mp_seconds()};
  mp_atomic_batch pending_files = {0};
  (job->input.is_series ? mp_job_run_series : run_one_step)(job, resumes, &restart, report,
                                                            &pending_files);
  if (mp_path_has_suffix(job->output.path, ".vtkhdf") && !job->spool_path)
    mp_log("hint: ParaView 5.11 opens this file only under a name that ends in .hdf");
  describe_memory(report);
  const double seconds = mp_seconds() - start;
  mp_json_set_real(report, "seconds", seconds);
  if (restart.first_violation)
    mp_json_set_text(report, "missed", restart.first_violation);
  json_object_set_new(report, "warnings", mp_report_warnings(restart.earlier_warnings));
  if (mp_rank() == 0 && !mp_failed() && mp_report_write(report, job->report_path, &pending_files) &&
      job->output.page) {
    mp_json_set_text(report, "job", job->text);
    mp_html_report_write(report, job->output.page, &pending_files);
  }
  mp_atomic_batch_commit(&pending_files);
  mp_atomic_files_settle();
  mp_log("done in %.3f s; report in %s", seconds, job->report_path);
  const bool is_done = mp_agree();
  if (restart.first_violation)
    mp_fail(MP_LIMIT_MISSED, "%s; the output and the report are written", restart.first_violation);
  mp_restart_end(&restart, is_done);
  mp_context_reset_part(MP_PART_MPI_IO);
}
