#include "pipeline/job/runner.h"

#include "io/file/paths.h"
#include "io/report/html.h"
#include "kernels/base/host.h"
#include "pipeline/files/mpi_io.h"
#include "pipeline/job/phases.h"
#include "pipeline/job/report.h"
#include "pipeline/job/series.h"
#include "pipeline/parallel/comm.h"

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
  json_auto_t *report = mp_job_begin_report(&resources);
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
  const double seconds = mp_job_end_report(report, &restart, start);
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
