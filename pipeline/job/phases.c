#include "pipeline/job/phases.h"

#include "io/file/paths.h"
#include "io/formats/model_keys.h"
#include "pipeline/files/load.h"
#include "pipeline/files/save.h"
#include "pipeline/mesh/checksum.h"
#include "pipeline/mesh/file_order.h"
#include "pipeline/mesh/partition.h"
#include "pipeline/mesh/sets.h"
#include "pipeline/parallel/comm.h"
#include "pipeline/report/summary.h"

void mp_job_report_step(const mp_source *source, json_t *entry) {
  json_object_set_new(entry, "step",
                      source->timeline.steps > 0 ? json_integer(source->timeline.step)
                                                 : json_null());
  mp_json_set_real(entry, "time", source->timeline.time);
}

void mp_job_read_mesh(const mp_job *job, mp_source *source, mp_section section, mp_mesh *mesh,
                      json_t *report) {
  *mesh = (mp_mesh){0};
  if (mp_agree()) {
    mp_current->budget.expected_bytes = mp_job_estimate_bytes(job, source, mp_ranks());
    mp_mesh_load(mesh, source, job->files.has_original_ids);
  }
  mp_json_set_text(section.metrics, "path", job->input.path);
  mp_job_report_step(source, section.metrics);
  mp_source_close(source);
  mp_mesh_rebalance(mesh);
  json_t *entry = mp_section_finish(section, "read", mesh, json_object());
  if (job->output.page) {
    mp_mesh_summarize(mesh, entry);
    mp_mesh_summarize_quality(mesh, entry);
  }
  json_object_set_new(report, "input", entry);
}

void mp_job_identify_input(const mp_mesh *mesh, mp_restart *restart) {
  restart->identity.input = mp_mesh_checksum(mesh);
  restart->identity.model = mp_mesh_sets_checksum(mesh) + mp_schema_hash_model_keys(&mesh->schema);
}

void mp_job_survey_input(const mp_job *job, bool resumes, const mp_mesh *mesh, mp_restart *restart,
                         json_t *report) {
  json_t *input = json_object_get(report, "input");
  if (job->stages.count > 0 && !resumes)
    restart->unmeasured_input = input;
  else
    mp_mesh_survey_input(mesh, input);
}

void mp_job_prepare_stages(const mp_job *job, bool resumes, mp_mesh *mesh, mp_restart *restart,
                           json_t *report) {
  mp_stages_check_sets(&job->stages, &mesh->schema);
  if (job->stages.count > 0 || (resumes && job->input.is_series))
    mp_job_identify_input(mesh, restart);
  mp_job_survey_input(job, resumes, mesh, restart, report);
  if (resumes && mp_rank() == 0 && !mp_failed())
    for (int at = 0; at < job->files.count; at++)
      mp_atomic_files_remove_stale(job->files.written[at].path);
  if (resumes || !json_object_get(report, "resumed_from"))
    json_object_set_new(report, "resumed_from",
                        resumes ? mp_restart_resume(restart, mesh) : json_null());
}

void mp_job_run_stages(const mp_job *job, mp_mesh *mesh, mp_restart *restart, json_t *report) {
  json_t *entries = json_array();
  mp_stages_run(&job->stages, mesh, restart, 0, entries);
  json_object_set_new(report, "stages", entries);
}

json_t *mp_job_describe_output(const mp_job *job, const mp_mesh *mesh, const json_t *input) {
  if (job->stages.count == 0)
    return json_pack("{sOsO}", "measure", json_object_get(input, "measure"), "sets",
                     json_object_get(input, "sets"));
  json_t *model = json_object();
  mp_mesh_summarize_model(mesh, model);
  return model;
}

void mp_job_write_mesh(const mp_job *job, const mp_output_options *output, mp_mesh *mesh,
                       json_t *report, mp_atomic_batch *pending_files) {
  json_t *entry = json_object();
  if (output->page)
    mp_mesh_summarize_quality(mesh, entry);
  const mp_section section = mp_section_begin("write");
  json_auto_t *model = mp_job_describe_output(job, mesh, json_object_get(report, "input"));
  mp_mesh_return_to_file_order(mesh);
  mp_mesh_save(mesh, output, section.metrics, pending_files);
  json_object_set_new(report, "output", mp_section_finish(section, "write", mesh, entry));
  json_object_update(entry, model);
}
