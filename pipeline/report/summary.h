// What the report says of a mesh. All calls are collective.
#pragma once

#include "io/report/report.h"
#include "pipeline/geometry/quality.h"

// Adds what the HTML report shows: the fields, and each rank's number of cells.
void mp_mesh_summarize(const mp_mesh *mesh, json_t *entry);

// Adds the quality, which takes long enough to be a section in the log.
void mp_mesh_summarize_quality(mp_mesh *mesh, json_t *entry);

// The report's entries for a quality. Not collective.
json_t *mp_quality_as_json(const mp_quality *quality);

// Adds `measure` and `sets`, each set with its size and measure.
void mp_mesh_summarize_model(const mp_mesh *mesh, json_t *entry);

// The same for a mesh as it was read, which is refused if its sides do not match as declared.
void mp_mesh_survey_input(const mp_mesh *mesh, json_t *entry);

// Adds `checksum`, and `sets_checksum` if there are sets. The ids must have no gaps.
void mp_mesh_report_checksums(const mp_mesh *mesh, json_t *entry);
