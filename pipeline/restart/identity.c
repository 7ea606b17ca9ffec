#include "pipeline/restart/identity.h"

#include "kernels/backend/memory.h"
#include "kernels/base/host.h"
#include "pipeline/files/load.h"
#include "pipeline/mesh/checksum.h"
#include "pipeline/parallel/comm.h"

void mp_identity_note_default(mp_job_identity *identity, const char *key, const char *value) {
  if (!identity->defaults)
    identity->defaults = json_object();
  const char *earlier = json_string_value(json_object_get(identity->defaults, key));
  mp_json_set_text(identity->defaults, key, earlier && strcmp(earlier, value) != 0 ? "" : value);
}

// The rows pass through in pieces, as a checkpoint may come when memory is at its fullest.
static uint64_t checksum_column(const mp_column *column, uint64_t salt) {
  enum { PIECE_ROWS = 1 << 20 };
  uint64_t sum = 0;
  for (int64_t start = 0; start < column->rows && mp_agree();
       start += (int64_t)PIECE_ROWS * mp_ranks()) {
    const int64_t first = MP_MIN(start + (int64_t)PIECE_ROWS * mp_rank(), column->rows);
    const int64_t rows = MP_MIN(PIECE_ROWS, column->rows - first);
    MP_SCRATCH void *values = mp_column_load(column, first, rows);
    sum += mp_checksum_rows(first, rows, values, column->type, column->components, salt);
  }
  return mp_comm_reduce(MP_OP_SUM, sum);
}

// The checksum of a reference mesh's points and cells, and of its fields if they count. It is 0,
// which matches nothing, if the mesh cannot be read or has changed since the job began.
static uint64_t checksum_reference(const mp_reference_file *reference) {
  if (!mp_agree())
    return 0;
  const mp_input_options options = mp_reference_file_options(reference);
  mp_source source;
  uint64_t sum = 0;
  if (mp_input_open(&source, &options, false) &&
      (reference->writing_stage > 0 || mp_input_stamp(&source) == reference->stamp)) {
    const mp_column *const columns[] = {&source.points, &source.types, &source.lengths,
                                        &source.corners};
    for (int at = 0; at < MP_COUNT_OF(columns); at++)
      sum += checksum_column(columns[at], mp_hash((uint64_t)at));
    for (int at = 0; reference->gives_fields && at < source.schema.field_count; at++)
      sum += checksum_column(&source.field_columns[at],
                             mp_hash_text(0, source.schema.fields[at].name));
  }
  mp_source_close(&source);
  if (mp_agree() || mp_current->failure.status != MP_BAD_INPUT)
    return sum;
  mp_forget_failure();
  return 0;
}

void mp_identity_store(mp_job_identity *identity, int64_t stage, json_t *header) {
  if (!identity->references)
    identity->references = json_object();
  for (int at = 0; at < identity->files->reference_count; at++) {
    const mp_reference_file *reference = &identity->files->references[at];
    const char *name = reference->stage->name;
    if (reference->writing_stage < stage && !json_object_get(identity->references, name))
      mp_json_set_count(identity->references, name, (int64_t)checksum_reference(reference));
  }
  mp_json_set_count(header, "job", (int64_t)identity->as_written);
  mp_json_set_count(header, "settings", (int64_t)identity->settings);
  mp_json_set_count(header, "input", (int64_t)identity->input);
  mp_json_set_count(header, "model", (int64_t)identity->model);
  json_object_set_new(header, "given", json_deep_copy(identity->given));
  json_object_set(header, "references", identity->references);
  if (identity->defaults)
    json_object_set(header, "defaults", identity->defaults);
}

// Whether every key of `given` has the same value in `other`, or else in `defaults`. A stage that
// has not begun has recorded no default, and then any value will do.
static bool agrees_with(const json_t *given, const json_t *other, const json_t *defaults) {
  const char *key;
  json_t *value;
  json_object_foreach((json_t *)given, key, value) {
    const json_t *meant = json_object_get(other, key);
    meant = meant ? meant : json_object_get(defaults, key);
    if (meant && !json_equal(meant, value))
      return false;
  }
  return true;
}

static bool is_of_this_job(const mp_job_identity *identity, const json_t *header) {
  if (!json_object_get(header, "settings")) { // As version 0.1.0 wrote it.
    const uint64_t hash = (uint64_t)mp_json_count(header, "job");
    return hash == identity->as_written ||
           (hash == identity->settings && json_object_size(identity->given) == 0);
  }
  const json_t *given = json_object_get(header, "given");
  const json_t *defaults = json_object_get(header, "defaults");
  return (uint64_t)mp_json_count(header, "settings") == identity->settings &&
         agrees_with(given, identity->given, defaults) &&
         agrees_with(identity->given, given, defaults);
}

static void refuse(const char *path, const char *what) {
  mp_fail(MP_BAD_INPUT,
          "%s: the checkpoint is of another %s; restore that, or remove the checkpoint to start "
          "afresh",
          path, what);
}

void mp_identity_check(mp_job_identity *identity, const json_t *header, const char *path) {
  if (!is_of_this_job(identity, header))
    refuse(path, "job");
  if ((uint64_t)mp_json_count(header, "input") != identity->input)
    refuse(path, "input");
  if ((uint64_t)mp_json_count(header, "model") != identity->model)
    refuse(path, "model: its sets, field rules or periodic sides differ");
  identity->defaults = json_deep_copy(json_object_get(header, "defaults"));
  identity->references = json_deep_copy(json_object_get(header, "references"));
  for (int at = 0; at < identity->files->reference_count && mp_agree(); at++) {
    const mp_reference_file *reference = &identity->files->references[at];
    const json_t *stored = json_object_get(identity->references, reference->stage->name);
    const uint64_t checksum = stored ? checksum_reference(reference) : 0;
    if (stored && (checksum == 0 || checksum != (uint64_t)json_integer_value(stored))) {
      MP_HOST_SCRATCH char *what =
          mp_format("version of %s, which %s reads", reference->path, reference->stage->name);
      refuse(path, what);
    }
  }
}

void mp_identity_free(mp_job_identity *identity) {
  json_decref(identity->defaults);
  json_decref(identity->references);
}
