#include "pipeline/job/in_memory.h"

#include "pipeline/files/load_arrays.h"
#include "pipeline/files/mpi_io.h"
#include "pipeline/job/phases.h"
#include "pipeline/job/report.h"
#include "pipeline/mesh/partition.h"
#include "pipeline/parallel/comm.h"
#include "pipeline/parallel/ids.h"
#include "pipeline/report/summary.h"

// HDF5 cannot store such a name. File readers rename the field, but a caller expects its own names
// back, so here it is refused.
static void require_storable_name(const char *name) {
  if (strchr(name, '/') || strcmp(name, ".") == 0)
    mp_arrays_refuse("a write stage cannot store a field named \"%s\"; rename it", name);
}

static void check_arrays(mp_job *job) {
  if (!mp_arrays_check(job->input.arrays))
    return;
  const mp_schema *given = &job->input.arrays->schema;
  for (int at = 0; job->files.count > 0 && at < given->field_count; at++)
    require_storable_name(given->fields[at].name);
  for (int at = 0; job->files.count > 0 && at < given->global_field_count; at++)
    require_storable_name(given->global_fields[at].name);
  mp_job_files_check(&job->files);
  mp_schema schema = mp_arrays_describe(&job->input);
  mp_stages_check_fields(&job->stages, &schema);
  mp_schema_free(&schema);
}

static void read_arrays(mp_job *job, mp_schema *given, mp_lineage *lineage, mp_mesh *mesh,
                        json_t *report) {
  const mp_section section = mp_section_begin("read");
  mp_current->budget.expected_bytes = 0;
  check_arrays(job);
  if (mp_agree())
    mp_mesh_load_arrays(mesh, &job->input, job->files.has_original_ids, lineage);
  if (mp_rank() == 0) {
    MP_SWAP(mesh->schema.global_fields, given->global_fields);
    MP_SWAP(mesh->schema.global_field_count, given->global_field_count);
  }
  mp_mesh_rebalance(mesh);
  json_object_set_new(report, "input", mp_section_finish(section, "read", mesh, json_object()));
}

static void read_file(mp_job *job, mp_lineage *lineage, mp_mesh *mesh, json_t *report) {
  const mp_section section = mp_section_begin("read");
  mp_source source;
  job->files.has_original_ids |= lineage != NULL;
  mp_job_open_input(job, &source);
  mp_job_read_mesh(job, &source, section, mesh, report);
  mesh->schema.lineage = lineage;
  if (!lineage || !mp_agree())
    return;
  for (mp_association association = MP_ON_POINTS; association <= MP_ON_CELLS; association++) {
    const int at = mp_schema_find_original_ids(&mesh->schema, association);
    lineage->given[association].total =
        mp_ids_limit(mesh->field_values[at], mp_mesh_rows(mesh, association));
  }
}

static void hand_over(const mp_job *job, mp_mesh_part *result, json_t *report) {
  const mp_section section = mp_section_begin("hand over");
  json_auto_t *model = mp_job_describe_output(job, &result->mesh, json_object_get(report, "input"));
  mp_mesh_part_settle(result);
  mp_mesh_report_checksums(&result->mesh, section.metrics);
  mp_mesh_part_add_ghosts(result);
  json_t *entry = mp_section_finish(section, "hand over", &result->mesh, json_object());
  json_object_update(entry, model);
  json_object_set_new(report, "output", entry);
}

json_t *mp_job_run_in_memory(mp_job *job, const mp_resources *resources, mp_schema *given,
                             bool draws_maps, double start, mp_mesh_part *result) {
  *mp_io() = (mp_io_choice){job->run.io == MP_IO_COLLECTIVE, job->run.io_hints};
  json_t *report = mp_job_begin_report(resources);
  mp_lineage lineage = {0};
  mp_mesh *mesh = &result->mesh;
  if (job->input.arrays)
    read_arrays(job, given, draws_maps ? &lineage : NULL, mesh, report);
  else
    read_file(job, draws_maps ? &lineage : NULL, mesh, report);

  mp_restart restart = {.checkpoint_seconds = NAN};
  mp_stages_check_sets(&job->stages, &mesh->schema);
  mp_job_survey_input(job, false, mesh, &restart, report);
  mp_job_run_stages(job, mesh, &restart, report);
  if (mp_agree())
    hand_over(job, result, report);
  mp_lineage_free(&lineage);

  mp_job_end_report(report, &restart, start);
  mp_agree();
  mp_atomic_files_settle();
  if (mp_agree() && restart.first_violation)
    mp_fail(MP_LIMIT_MISSED, "%s; the result and the report are there", restart.first_violation);
  mp_restart_end(&restart, false);
  mp_context_reset_part(MP_PART_MPI_IO);
  return report;
}
