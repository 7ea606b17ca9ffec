#include "pipeline/report/summary.h"

#include "kernels/backend/memory.h"
#include "pipeline/geometry/quality.h"
#include "pipeline/parallel/comm.h"
#include "pipeline/report/section.h"

void mp_mesh_summarize(const mp_mesh *mesh, json_t *entry) {
  json_t *fields = json_array(), *shares = json_array();
  for (int at = 0; at < mesh->schema.field_count; at++) {
    const mp_field *field = &mesh->schema.fields[at];
    if (!field->is_original_ids)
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

void mp_mesh_summarize_quality(const mp_mesh *mesh, json_t *entry) {
  if (!mp_agree() || mesh->types & ~MP_LINEAR_TYPES)
    return;
  const mp_section section = mp_section_begin("survey");
  json_auto_t *quality = json_object();
  mp_free(mp_mesh_measure_quality(mesh, quality));
  if (json_is_real(json_object_get(quality, "least")))
    json_object_set(entry, "quality", quality);
  json_decref(mp_section_finish(section, "survey", mesh, json_object()));
}
