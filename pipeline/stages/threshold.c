#include "pipeline/stages/stage.h"

#include "kernels/backend/memory.h"
#include "kernels/topology/threshold_kernels.h"
#include "pipeline/stages/field_keys.h"
#include "pipeline/topology/clean.h"

#include <math.h>

typedef struct {
  const char *field;
  double min, max;
} threshold_options;

static const mp_key keys[] = {
    {MP_KEY(threshold_options, field, MP_KEY_TEXT), .is_required = true,
     .help =
         "a field of one component; a point field must be in range at all of a cell's vertices"},
    {MP_KEY(threshold_options, min, MP_KEY_REAL), .min = -INFINITY, .max = INFINITY,
     .help = "the least value kept"},
    {MP_KEY(threshold_options, max, MP_KEY_REAL), .min = -INFINITY, .max = INFINITY,
     .help = "the greatest value kept"},
    {0},
};

static void check(const mp_stage *stage) {
  const threshold_options *options = stage->options;
  if (isnan(options->min) && isnan(options->max))
    mp_setting_refuse(stage->setting, "a threshold needs min, max or both");
  if (options->min > options->max)
    mp_setting_refuse(mp_setting_find(stage->setting, "min"), "must not be above max");
}

static int find_field(const mp_stage *stage, const mp_schema *schema) {
  return mp_stage_find_field(stage, "field", schema, MP_WANT_SCALAR);
}

static void check_fields(const mp_stage *stage, mp_schema *schema) {
  find_field(stage, schema);
}

// A bound as a whole number, exactly as written: a long double holds every 64-bit integer.
static long double whole_bound(const mp_setting *bound, long double (*round_inwards)(long double),
                               long double absent) {
  if (!bound)
    return absent;
  return bound->kind == MP_SETTING_INTEGER ? (long double)bound->integer
                                           : round_inwards(bound->real);
}

static mp_range range_for(const mp_stage *stage, mp_number_type type) {
  const threshold_options *options = stage->options;
  mp_range range = {.bytes = (int)mp_number_bytes(type),
                    .is_real = mp_number_is_real(type),
                    .is_signed = mp_number_is_signed(type),
                    .real_low = fmax(options->min, -INFINITY),
                    .real_high = fmin(options->max, INFINITY),
                    .low = 1};
  const long double shift = range.is_signed ? 0x1p63L : 0;
  const long double low =
      fmaxl(whole_bound(mp_setting_find(stage->setting, "min"), ceill, -INFINITY) + shift, 0);
  const long double high = fminl(
      whole_bound(mp_setting_find(stage->setting, "max"), floorl, INFINITY) + shift, UINT64_MAX);
  if (low <= high) {
    range.low = (uint64_t)low;
    range.high = (uint64_t)high;
  }
  return range;
}

static int32_t *flag_cells(const mp_mesh *mesh, int field, mp_range range) {
  int32_t *is_kept = MP_NEW(int32_t, mesh->own_cells.count);
  if (mesh->schema.fields[field].association == MP_ON_CELLS) {
    MP_LAUNCH(mp_flag_in_range, mesh->own_cells.count, mesh->field_values[field], range, is_kept);
    return is_kept;
  }
  MP_SCRATCH int32_t *is_inside = MP_NEW(int32_t, mp_index_map_count(&mesh->verts));
  MP_LAUNCH(mp_flag_in_range, mesh->verts.own.count, mesh->field_values[field], range, is_inside);
  mp_index_map_bcast(&mesh->verts, is_inside, sizeof *is_inside);
  MP_LAUNCH(mp_flag_cells_by_all_verts, mesh->own_cells.count, mesh->cells, is_inside, is_kept);
  return is_kept;
}

static void run(const mp_stage *stage, mp_mesh *mesh, json_t *metrics) {
  const int field = find_field(stage, &mesh->schema);
  if (field < 0)
    return;
  MP_SCRATCH int32_t *is_kept =
      flag_cells(mesh, field, range_for(stage, mesh->schema.fields[field].type));
  mp_json_set_count(metrics, "removed_cells", mp_mesh_keep_cells(mesh, is_kept));
  mp_json_set_count(metrics, "unused_points", mp_mesh_remove_unused_verts(mesh));
}

const mp_stage_kind mp_threshold_stage = {
    .op = "threshold",
    .summary = "keeps the cells where a field lies in a closed range",
    .keys = keys,
    .check = check,
    .check_fields = check_fields,
    .run = run,
};
