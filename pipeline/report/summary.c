#include "pipeline/report/summary.h"

#include "io/source/sets.h"
#include "kernels/base/host.h"
#include "pipeline/geometry/periodic.h"
#include "pipeline/mesh/checksum.h"
#include "pipeline/mesh/measure.h"
#include "pipeline/mesh/sets.h"
#include "pipeline/parallel/comm.h"
#include "pipeline/report/section.h"

#include <inttypes.h>

void mp_mesh_summarize(const mp_mesh *mesh, json_t *entry) {
  json_t *fields = json_array(), *shares = json_array();
  for (int at = 0; at < mesh->schema.field_count; at++) {
    const mp_field *field = &mesh->schema.fields[at];
    if (!mp_field_is_hidden(field))
      json_array_append_new(
          fields, json_pack("{sosssssi}", "name", mp_json_text(field->name), "on",
                            field->association == MP_ON_POINTS ? "points" : "cells", "type",
                            mp_number_name(field->type), "components", field->components));
  }
  for (int rank = 0; rank < mp_ranks() && !mp_failed(); rank++)
    json_array_append_new(
        shares, json_integer(mesh->own_cells.starts[rank + 1] - mesh->own_cells.starts[rank]));
  json_object_set_new(entry, "fields", fields);
  json_object_set_new(entry, "cells_by_rank", shares);
}

static json_t *list_of(const int64_t *counts, int length) {
  json_t *list = json_array();
  for (int at = 0; at < length; at++)
    json_array_append_new(list, json_integer(counts[at]));
  return list;
}

json_t *mp_quality_as_json(const mp_quality *quality) {
  json_t *figures = json_object();
  mp_json_set_real(figures, "least", quality->least);
  mp_json_set_real(figures, "mean", quality->mean);
  mp_json_set_count(figures, "inverted", quality->inverted);
  mp_json_set_count(figures, "mirrored", quality->mirrored);
  json_object_set_new(figures, "histogram", list_of(quality->histogram, MP_QUALITY_BINS));
  json_object_set_new(figures, "worst_cells", list_of(quality->worst_cells, quality->worst_count));
  return figures;
}

void mp_mesh_summarize_quality(mp_mesh *mesh, json_t *entry) {
  if (!mp_agree() || mesh->types & ~MP_LINEAR_TYPES)
    return;
  const mp_section section = mp_section_begin("survey");
  const mp_quality quality = mp_mesh_measure_quality(mesh);
  if (isfinite(quality.least))
    json_object_set_new(entry, "quality", mp_quality_as_json(&quality));
  json_decref(mp_section_finish(section, "survey", mesh, json_object()));
}

void mp_mesh_summarize_model(const mp_mesh *mesh, json_t *entry) {
  mp_json_set_real(entry, "measure", mp_mesh_measure(mesh));
  MP_HOST_SCRATCH mp_set_extent *extents = mp_mesh_measure_sets(mesh);
  MP_HOST_SCRATCH const mp_set **sorted = mp_schema_sort_sets(&mesh->schema);
  json_t *sets = json_array();
  for (const mp_set *const *next = sorted; *next; next++) {
    const mp_set *set = *next;
    const ptrdiff_t at = set - mesh->schema.sets;
    json_t *object = mp_set_as_json(set);
    mp_json_set_count(object, "size", extents[at].size);
    if (set->kind != MP_NODE_SET)
      mp_json_set_real(object, "measure", extents[at].measure);
    json_array_append_new(sets, object);
  }
  json_object_set_new(entry, "sets", sets);
}

void mp_mesh_survey_input(const mp_mesh *mesh, json_t *entry) {
  mp_mesh_require_matching_sides(mesh, NULL);
  mp_mesh_summarize_model(mesh, entry);
}

void mp_mesh_report_checksums(const mp_mesh *mesh, json_t *entry) {
  MP_HOST_SCRATCH char *checksum = mp_format("%016" PRIx64, mp_mesh_checksum(mesh));
  MP_HOST_SCRATCH char *of_sets = mp_format("%016" PRIx64, mp_mesh_sets_checksum(mesh));
  mp_json_set_text(entry, "checksum", checksum);
  if (mesh->schema.set_count > 0)
    mp_json_set_text(entry, "sets_checksum", of_sets);
}
