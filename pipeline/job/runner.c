#include "pipeline/job/runner.h"

#include "io/file/paths.h"
#include "io/report/html.h"
#include "kernels/backend/memory.h"
#include "kernels/base/host.h"
#include "pipeline/files/load.h"
#include "pipeline/files/mpi_io.h"
#include "pipeline/files/save.h"
#include "pipeline/mesh/checksum.h"
#include "pipeline/mesh/partition.h"
#include "pipeline/parallel/comm.h"
#include "pipeline/report/section.h"
#include "pipeline/report/summary.h"

#include "pipeline/mesh/file_order.h"

#include "io/formats/model_keys.h"
#include "pipeline/mesh/sets.h"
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

static void read_input(mp_job *job, mp_mesh *mesh, json_t *report) {
  const mp_section section = mp_section_begin("read");
  mp_source source;
  *mesh = (mp_mesh){0};
  if (mp_job_open_input(job, &source)) {
    mp_current->budget.expected_bytes = mp_job_estimate_bytes(job, &source, mp_ranks());
    mp_mesh_load(mesh, &source, job->files.has_original_ids);
  }
  mp_json_set_text(section.metrics, "path", job->input.path);
  json_object_set_new(section.metrics, "step",
                      source.timeline.steps > 0 ? json_integer(source.timeline.step) : json_null());
  mp_json_set_real(section.metrics, "time", source.timeline.time);
  mp_source_close(&source);
  mp_mesh_rebalance(mesh);
  json_t *entry = mp_section_finish(section, "read", mesh, json_object());
  if (job->output.page) {
    mp_mesh_summarize(mesh, entry);
    mp_mesh_summarize_quality(mesh, entry);
  }
  json_object_set_new(report, "input", entry);
}

// Without stages, it is the input's.
static json_t *describe_output_model(const mp_job *job, const mp_mesh *mesh, const json_t *input) {
  if (job->stages.count == 0)
    return json_pack("{sOsO}", "measure", json_object_get(input, "measure"), "sets",
                     json_object_get(input, "sets"));
  json_t *model = json_object();
  mp_mesh_summarize_model(mesh, model);
  return model;
}

static void write_output(const mp_job *job, mp_mesh *mesh, json_t *report,
                         mp_atomic_batch *pending_files) {
  json_t *entry = json_object();
  if (job->output.page)
    mp_mesh_summarize_quality(mesh, entry);
  const mp_section section = mp_section_begin("write");
  json_auto_t *model = describe_output_model(job, mesh, json_object_get(report, "input"));
  mp_mesh_return_to_file_order(mesh);
  mp_mesh_save(mesh, &job->output, section.metrics, pending_files);
  json_object_set_new(report, "output", mp_section_finish(section, "write", mesh, entry));
  json_object_update(entry, model);
  if (mp_path_has_suffix(job->output.path, ".vtkhdf"))
    mp_log("hint: ParaView 5.11 opens this file only under a name that ends in .hdf");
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

static void run_stages(const mp_job *job, bool resumes, mp_mesh *mesh, mp_restart *restart,
                       json_t *report) {
  mp_stages_check_sets(&job->stages, &mesh->schema);
  if (job->stages.count > 0) {
    restart->identity.input = mp_mesh_checksum(mesh);
    restart->identity.model =
        mp_mesh_sets_checksum(mesh) + mp_schema_hash_model_keys(&mesh->schema);
  }
  json_t *input = json_object_get(report, "input");
  if (job->stages.count > 0 && !resumes)
    restart->unmeasured_input = input;
  else
    mp_mesh_survey_input(mesh, input);
  if (!resumes)
    mp_restart_start_afresh(restart);
  if (resumes && mp_rank() == 0 && !mp_failed())
    for (int at = 0; at < job->files.count; at++)
      mp_atomic_files_remove_stale(job->files.written[at].path);
  json_object_set_new(report, "resumed_from",
                      resumes ? mp_restart_resume(restart, mesh) : json_null());
  json_t *entries = json_array();
  mp_stages_run(&job->stages, mesh, restart, 0, entries);
  json_object_set_new(report, "stages", entries);
}

void mp_job_run(mp_job *job, bool resumes, double start) {
  const mp_resources resources = mp_resources_acquire(&job->run);
  if (mp_failed())
    return;
  *mp_io() = (mp_io_choice){job->run.io == MP_IO_COLLECTIVE, job->run.io_hints};
  json_auto_t *report = json_object();
  describe_run(report, &resources);
  mp_resources_advise(&job->run, &resources);

  mp_mesh mesh;
  if (resumes && job->input.sets && mp_restart_is_without_sets(job->checkpoint_path)) {
    job->input.sets = false;
    mp_log("note: the checkpoint is from before there were sets, so the input's are not read");
  }
  read_input(job, &mesh, report);
  mp_restart restart = {
      job->checkpoint_path,
      job->run.checkpoint_seconds,
      {job->settings_hash, job->written_hash, .given = job->given, .files = &job->files},
      .traces = job->output.page != NULL,
      .last_checkpoint = mp_seconds()};
  run_stages(job, resumes, &mesh, &restart, report);
  mp_atomic_batch pending_files = {0};
  if (mp_agree())
    write_output(job, &mesh, report, &pending_files);
  mp_mesh_free(&mesh);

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
