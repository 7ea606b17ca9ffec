// The three phases of a job, for one step. Each adds its entry to the report. All calls are
// collective.
#pragma once

#include "pipeline/job/job.h"
#include "pipeline/report/section.h"

// Loads the open source, and closes it. That ends the section.
void mp_job_read_mesh(const mp_job *job, mp_source *source, mp_section section, mp_mesh *mesh,
                      json_t *report);
void mp_job_report_step(const mp_source *source, json_t *entry);

// Tells the restart which input this is.
void mp_job_identify_input(const mp_mesh *mesh, mp_restart *restart);

// Adds the input's measure and sets to the report. If the first stage is about to run on this mesh,
// it leaves that to the stage, which has less to send once it has partitioned the mesh.
void mp_job_survey_input(const mp_job *job, bool resumes, const mp_mesh *mesh, mp_restart *restart,
                         json_t *report);

// If it `resumes` and there is a checkpoint, that replaces the mesh.
void mp_job_prepare_stages(const mp_job *job, bool resumes, mp_mesh *mesh, mp_restart *restart,
                           json_t *report);
void mp_job_run_stages(const mp_job *job, mp_mesh *mesh, mp_restart *restart, json_t *report);

// A new object with the output's `measure` and `sets`. Without stages, they are those of `input`.
json_t *mp_job_describe_output(const mp_job *job, const mp_mesh *mesh, const json_t *input);

// Leaves the mesh in file order.
void mp_job_write_mesh(const mp_job *job, const mp_output_options *output, mp_mesh *mesh,
                       json_t *report, mp_atomic_batch *pending_files);
