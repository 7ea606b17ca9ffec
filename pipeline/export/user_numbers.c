#include "pipeline/export/user_numbers.h"

#include "kernels/base/host.h"
#include "pipeline/parallel/comm.h"
#include "pipeline/parallel/duplicates.h"

// Gives the own cells that only mark sides, and have no number, those after `*largest`. Returns
// false if any other row lacks one.
static bool complete_numbers(const mp_model *model, mp_association association, int64_t *numbers,
                             int64_t *largest) {
  const mp_lid rows = mp_failed() ? 0 : mp_mesh_rows(model->mesh, association)->count;
  uint64_t most[2] = {0, 0}; // The largest number, and whether one is missing.
  int64_t lacking = 0;
  for (mp_lid row = 0; row < rows; row++) {
    most[0] = MP_MAX(most[0], (uint64_t)MP_MAX(numbers[row], 0));
    lacking += numbers[row] < 1;
    most[1] |= numbers[row] < 1 &&
               (association == MP_ON_POINTS || mp_class_of_cell(model, row)->is_element);
  }
  mp_comm_reduce_each(MP_OP_MAX, most, MP_COUNT_OF(most));
  if (most[1] || most[0] > INT64_MAX / 2)
    return false;
  MP_HOST_SCRATCH int64_t *starts = mp_comm_starts(lacking);
  int64_t last = (int64_t)most[0] + starts[mp_rank()];
  for (mp_lid row = 0; row < rows && lacking > 0; row++)
    numbers[row] = numbers[row] < 1 ? ++last : numbers[row];
  *largest = (int64_t)most[0] + starts[mp_ranks()];
  return true;
}

static mp_user_numbers numbers_of_field(mp_model *model, int at) {
  const mp_mesh *mesh = model->mesh;
  const mp_association association = mesh->schema.fields[at].association;
  const mp_distribution *own = mp_mesh_rows(mesh, association);
  const mp_stored_field field = mp_model_field(model, at);
  int64_t *numbers = MP_MODEL_NEW(model, int64_t, own->count), largest;
  if (!mp_agree() || !field.values)
    return (mp_user_numbers){.field = -1};
  for (mp_lid row = 0; row < own->count; row++)
    numbers[row] = (int64_t)mp_stored_integer(field.values, row, field.bytes, field.is_signed);
  if (!complete_numbers(model, association, numbers, &largest))
    return (mp_user_numbers){.field = -1};
  MP_SCRATCH uint64_t *uploaded = mp_alloc_from_host(numbers, own->count, sizeof *numbers);
  if (mp_count_distinct_values(uploaded, own) < own->total)
    return (mp_user_numbers){.field = -1};
  if (association == MP_ON_CELLS || mp_ranks() == 1)
    return (mp_user_numbers){at, numbers, largest};
  MP_SCRATCH int64_t *all = mp_index_map_with_ghosts(&mesh->verts, uploaded, sizeof *all);
  return (mp_user_numbers){
      at, mp_model_download(model, all, mp_index_map_count(&mesh->verts), sizeof *all), largest};
}

mp_user_numbers mp_model_user_numbers(mp_model *model, mp_association association) {
  const mp_schema *schema = &model->mesh->schema;
  mp_user_numbers found = {.field = -1};
  for (int at = 0; at < schema->field_count && found.field < 0 && mp_agree(); at++) {
    const mp_field *field = &schema->fields[at];
    if (field->association == association && mp_rule_of(field) == MP_RULE_ID &&
        field->components == 1 && !mp_number_is_real(field->type))
      found = numbers_of_field(model, at);
  }
  return found;
}
