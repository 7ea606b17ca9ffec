#include "pipeline/job/replay.h"

#include "io/source/signature.h"
#include "kernels/array/primitives.h"
#include "kernels/backend/memory.h"
#include "kernels/base/host.h"
#include "pipeline/files/load.h"
#include "pipeline/mesh/checksum.h"
#include "pipeline/mesh/sets.h"
#include "pipeline/parallel/comm.h"

#include <stdlib.h>

static mp_fingerprint fingerprint_mesh(const mp_mesh *mesh) {
  const int count = mesh->schema.field_count;
  mp_mesh bare = *mesh;
  bare.schema.field_count = 0;
  mp_fingerprint print = {mp_mesh_checksum(&bare), MP_HOST_NEW(uint64_t, count), count};
  print.mesh += mp_mesh_sets_checksum(mesh) + mp_schema_hash_fields(&mesh->schema);
  for (int at = 0; at < count; at++) {
    const mp_field *field = &mesh->schema.fields[at];
    const mp_distribution *own = mp_mesh_rows(mesh, field->association);
    print.fields[at] = mp_checksum_rows(own->first, own->count, mesh->field_values[at], field->type,
                                        field->components, 0);
  }
  mp_comm_reduce_each(MP_OP_SUM, print.fields, count);
  return print;
}

static void forget_result(mp_replay *replay) {
  mp_mesh_free(&replay->result);
  mp_tape_free(replay->tape);
  replay->tape = NULL;
  mp_schema_free(&replay->input);
  free(replay->of_values.fields);
  replay->of_values = (mp_fingerprint){0};
}

void mp_replay_begin(mp_replay *replay, mp_mesh *mesh) {
  forget_result(replay);
  if (!mesh)
    return;
  replay->of_values = fingerprint_mesh(mesh);
  for (int at = 0; at < mesh->schema.field_count; at++)
    mp_schema_put(&replay->input, mesh->schema.fields[at]);
  replay->tape = mp_tape_begin(mesh);
}

void mp_replay_end(mp_replay *replay, mp_mesh *mesh) {
  replay->why_not =
      replay->tape ? "a stage reads or writes a file for each step" : "the step before was resumed";
  if (!mp_tape_end(replay->tape, mesh)) {
    mp_tape_free(replay->tape);
    replay->tape = NULL;
  }
  replay->result = *mesh;
  *mesh = (mp_mesh){0};
}

void mp_replay_free(mp_replay *replay) {
  forget_result(replay);
  free(replay->of_storage.fields);
}

static void adopt_step(mp_schema *result, mp_schema *step) {
  result->has_time = step->has_time;
  result->time = step->time;
  MP_SWAP(result->global_fields, step->global_fields);
  MP_SWAP(result->global_field_count, step->global_field_count);
}

static bool play(mp_replay *replay, void **values, mp_schema *step) {
  if (mp_tape_replay(replay->tape, values, &replay->result)) {
    adopt_step(&replay->result.schema, step);
    return true;
  }
  forget_result(replay);
  replay->why_not = "rows that merge have different values";
  return false;
}

// The tape's field that a column of the source is, row for row; or -1.
static int find_plain_field(const mp_replay *replay, const mp_source *source, int at) {
  const mp_field *field = &source->schema.fields[at];
  const int known = mp_schema_find(&replay->input, field->association, field->name);
  const bool is_plain = mp_source_is_column_whole(source, at) &&
                        source->field_columns[at].rows ==
                            mp_tape_input_rows(replay->tape, field->association)->total &&
                        (field->association == MP_ON_POINTS || !source->schema.has_tag_grids);
  return known >= 0 && is_plain && mp_tape_replays(replay->tape, known) ? known : -1;
}

static bool is_stored_anew(const mp_source *source, int at, const mp_fingerprint *last,
                           const mp_fingerprint *now) {
  return !source->schema.fields[at].is_temporary &&
         (now->fields[at] == 0 || now->fields[at] != last->fields[at]);
}

bool mp_replay_source(mp_replay *replay, mp_source *source, bool may) {
  const int count = mp_agree() ? source->schema.field_count : 0;
  const mp_fingerprint last = replay->of_storage, now = {mp_source_mesh_signature(source),
                                                         MP_HOST_NEW(uint64_t, count), count};
  MP_HOST_SCRATCH uint64_t *last_fields = last.fields;
  for (int at = 0; at < count; at++)
    now.fields[at] = mp_source_field_signature(source, at);
  replay->of_storage = now;
  may = may && replay->tape && now.mesh != 0 && now.mesh == last.mesh && count == last.count;
  for (int at = 0; may && at < count; at++)
    may = !is_stored_anew(source, at, &last, &now) || find_plain_field(replay, source, at) >= 0;
  if (mp_comm_sum(!may) > 0 || mp_failed())
    return false;
  MP_HOST_SCRATCH void **values = MP_HOST_NEW(void *, replay->input.field_count);
  for (int at = 0; at < count; at++)
    if (is_stored_anew(source, at, &last, &now)) {
      const mp_distribution *own =
          mp_tape_input_rows(replay->tape, source->schema.fields[at].association);
      values[find_plain_field(replay, source, at)] =
          mp_column_load(&source->field_columns[at], own->first, own->count);
    }
  return play(replay, values, &source->schema);
}

static const char *find_obstacle(const mp_replay *replay, const mp_mesh *mesh) {
  const mp_fingerprint now = fingerprint_mesh(mesh);
  MP_HOST_SCRATCH uint64_t *fields = now.fields;
  if (now.mesh != replay->of_values.mesh || now.count != replay->of_values.count)
    return "the mesh, its sets or its list of fields has changed";
  for (int at = 0; at < now.count; at++)
    if (fields[at] != replay->of_values.fields[at] && !mp_tape_replays(replay->tape, at))
      return "a field has changed that a stage reads, or whose rule is neither blend nor copy";
  return NULL;
}

bool mp_replay_mesh(mp_replay *replay, mp_mesh *mesh) {
  if (!replay->tape || !mp_agree())
    return false;
  replay->why_not = find_obstacle(replay, mesh);
  if (replay->why_not)
    return false;
  MP_HOST_SCRATCH void **values = MP_HOST_NEW(void *, replay->input.field_count);
  for (int at = 0; at < mesh->schema.field_count; at++) {
    const mp_field *field = &mesh->schema.fields[at];
    const mp_distribution *own = mp_tape_input_rows(replay->tape, field->association);
    if (!mp_tape_replays(replay->tape, at))
      continue;
    // Equal meshes may have been put together on different ranks.
    MP_SCRATCH mp_gid *rows = mp_sequence(own->first, own->count);
    values[at] = mp_look_up(mp_mesh_rows(mesh, field->association)->count, mesh->field_values[at],
                            mp_field_row_bytes(field), rows, own->count);
  }
  return play(replay, values, &mesh->schema);
}
