#include "pipeline/mesh/tape.h"

#include "kernels/array/primitives.h"
#include "kernels/base/host.h"
#include "kernels/mesh/sets_kernels.h"
#include "kernels/mesh/tape_kernels.h"
#include "kernels/mesh/transfer_kernels.h"
#include "pipeline/mesh/merge.h"
#include "pipeline/parallel/comm.h"

#include <stdlib.h>

typedef enum { EDGE_POINTS, STENCILS, MERGES, TWINS, RESULT } entry_kind;

// An entry makes its track's `count` rows from `first` on. MERGES and RESULT make none.
typedef struct {
  entry_kind kind;
  mp_lid first, count;
  int64_t *tracers; // Its operands, until the recording ends.
  mp_off operand_count;
  mp_index_map map; // From then on, it numbers `operands`.
  mp_lid *operands;
  bool has_ghosts; // On any rank.
  mp_edge_point *sources;
  mp_ragged layout;
  double *weights;
} entry;

// The record for the fields of one rule. Row 0 has no value. The input's rows follow, and then
// those that each entry makes.
typedef struct {
  MP_HOST entry *entries;
  int count;
  mp_lid rows, most_ghosts;
} track;

enum { BLENDED_POINTS, COPIED_POINTS, CELLS, TRACKS, NO_TRACK = -1 };

struct mp_tape {
  track tracks[TRACKS];
  mp_distribution input_rows[2];
  int field_count;
  MP_HOST int *field_to_track;
  MP_HOST bool *is_read;
  bool is_spoilt;
};

static int track_by_rule(const mp_field *field) {
  return field->association == MP_ON_CELLS    ? CELLS
         : mp_rule_of(field) == MP_RULE_BLEND ? BLENDED_POINTS
                                              : COPIED_POINTS;
}

static int track_of(const mp_field *field) {
  const mp_field_rule rule = mp_rule_of(field);
  if (field->is_original_ids || (rule != MP_RULE_BLEND && rule != MP_RULE_COPY) ||
      strcmp(field->name, MP_GHOST_FIELD) == 0)
    return NO_TRACK;
  return track_by_rule(field);
}

static int64_t tracer_of(mp_lid row) {
  return (int64_t)mp_rank() << 32 | row;
}

mp_tape *mp_tape_begin(mp_mesh *mesh) {
  mp_schema *schema = &mesh->schema;
  mp_tape *tape = mesh->tape = MP_HOST_NEW(mp_tape, 1);
  tape->field_count = schema->field_count;
  tape->field_to_track = MP_HOST_NEW(int, schema->field_count);
  tape->is_read = schema->is_read = MP_HOST_NEW(bool, schema->field_count + 1);
  for (int at = 0; at < schema->set_count; at++) { // A set's field of tags counts as read.
    const char *tags = schema->sets[at].tag_field;
    tape->is_read[1 + (tags ? mp_schema_find(schema, MP_ON_CELLS, tags) : -1)] = true;
  }
  for (mp_association association = MP_ON_POINTS; association <= MP_ON_CELLS; association++)
    tape->input_rows[association] =
        mp_distribution_from_count(mp_mesh_rows(mesh, association)->count);
  for (int at = 0; at < tape->field_count; at++) {
    const int kind = tape->field_to_track[at] = track_of(&schema->fields[at]);
    const mp_association association = schema->fields[at].association;
    const mp_lid rows = tape->input_rows[association].count;
    schema->fields[at].origin = at + 1;
    if (kind == NO_TRACK || tape->tracks[kind].rows > 0)
      continue;
    tape->tracks[kind].rows = mp_narrow((int64_t)rows + 1);
    mp_mesh_add_field(mesh,
                      (mp_field){"tracers", NULL, association, MP_INT64, 1, .is_tracer = true,
                                 .rule = kind == BLENDED_POINTS ? MP_RULE_BLEND : MP_RULE_COPY},
                      mp_sequence(tracer_of(1), rows));
  }
  return tape;
}

static entry *add_entry(track *t, entry added) {
  added.first = t->rows;
  t->rows = mp_narrow((int64_t)t->rows +
                      (added.kind == MERGES || added.kind == RESULT ? 0 : added.count));
  entry *last = MP_APPEND(t->entries, t->count);
  *last = added;
  return last;
}

static track *track_for(const mp_mesh *mesh, int tracers) {
  return &mesh->tape->tracks[track_by_rule(&mesh->schema.fields[tracers])];
}

void mp_tape_note_edge_points(const mp_mesh *mesh, int field, const mp_edge_point *sources,
                              mp_lid count, const int64_t *tracers, int64_t *results) {
  const entry *e = add_entry(
      track_for(mesh, field),
      (entry){EDGE_POINTS, .count = count, .tracers = MP_NEW(int64_t, 2 * (int64_t)count),
              .operand_count = 2 * (int64_t)count, .sources = MP_NEW(mp_edge_point, count)});
  MP_LAUNCH(mp_note_edge_points, count, sources, tracers, e->tracers, e->sources);
  MP_LAUNCH(mp_name_results, count, results == tracers ? sources : NULL, tracer_of(e->first),
            results);
}

// The operands are the stencils' rows, and then their nearest.
void mp_tape_note_stencils(const mp_mesh *mesh, int field, const mp_stencils *stencils,
                           const int64_t *tracers, int64_t *results) {
  const mp_lid count = stencils->layout.rows, items = mp_narrow(stencils->layout.items);
  MP_SCRATCH mp_lid *rows = mp_join(stencils->rows, items, stencils->nearest, count, sizeof *rows);
  const mp_lid all = mp_narrow((int64_t)items + count);
  const entry *e = add_entry(
      track_for(mesh, field),
      (entry){STENCILS, .count = count, .tracers = mp_gather(tracers, sizeof *tracers, rows, all),
              .operand_count = all, .layout = mp_ragged_copy(&stencils->layout),
              .weights = mp_duplicate(stencils->weights, items, sizeof(double))});
  MP_LAUNCH(mp_name_results, count, NULL, tracer_of(e->first), results);
}

// The operands are the rows' own values, and then the others.
static const entry *note_pairs(const mp_mesh *mesh, int field, entry_kind kind,
                               const int64_t *others, const mp_lid *rows, mp_lid count) {
  MP_SCRATCH int64_t *own = mp_gather(mesh->field_values[field], sizeof *own, rows, count);
  return add_entry(track_for(mesh, field),
                   (entry){kind, .count = count,
                           .tracers = mp_join(own, count, others, count, sizeof *own),
                           .operand_count = 2 * (int64_t)count});
}

void mp_tape_note_merges(const mp_mesh *mesh, int field, const int64_t *going, const mp_lid *rows,
                         mp_lid count) {
  if (mesh->tape)
    note_pairs(mesh, field, MERGES, going, rows, count);
}

void mp_tape_note_twins(const mp_mesh *mesh, int field, const int64_t *twins, const mp_lid *rows,
                        mp_lid count) {
  if (!mesh->tape)
    return;
  MP_SCRATCH int64_t *results =
      mp_sequence(tracer_of(note_pairs(mesh, field, TWINS, twins, rows, count)->first), count);
  mp_place_into(mesh->field_values[field], results, sizeof *results, rows, count);
}

void mp_tape_spoil(const mp_mesh *mesh) {
  if (mesh->tape)
    mesh->tape->is_spoilt = true;
}

// Makes local rows of each entry's operands. Those of other ranks follow the track's own.
static void link_track(track *t) {
  mp_distribution own = mp_distribution_from_count(t->rows);
  MP_SCRATCH mp_gid *starts = mp_alloc_from_host(own.starts, mp_ranks() + 1, sizeof *starts);
  mp_distribution_free(&own);
  for (entry *e = t->entries; e < t->entries + t->count; e++) {
    MP_LAUNCH(mp_index_tracers, e->operand_count, starts, mp_rank(), e->tracers);
    e->map.own = mp_distribution_from_count(t->rows);
    e->operands = mp_index_map_set_ghosts(&e->map, e->tracers, e->operand_count);
    e->has_ghosts = mp_comm_sum(e->map.ghosts) > 0;
    t->most_ghosts = MP_MAX(t->most_ghosts, e->map.ghosts);
    MP_FREE(e->tracers);
    if (e->kind != EDGE_POINTS)
      continue;
    MP_LAUNCH(mp_link_edge_points, e->count, e->operands, e->sources);
    MP_FREE(e->operands);
  }
}

bool mp_tape_end(mp_tape *tape, mp_mesh *mesh) {
  // A mesh that a checkpoint has replaced has tracers, but no tape.
  const bool is_whole = tape && mesh->tape == tape && !tape->is_spoilt && mp_agree();
  for (int at = mesh->schema.field_count - 1; at >= 0; at--) {
    if (!mesh->schema.fields[at].is_tracer)
      continue;
    const mp_lid rows = mp_mesh_rows(mesh, mesh->schema.fields[at].association)->count;
    if (is_whole) {
      add_entry(
          track_for(mesh, at),
          (entry){RESULT, .count = rows, .tracers = mesh->field_values[at], .operand_count = rows});
      mesh->field_values[at] = NULL;
      link_track(track_for(mesh, at));
    }
    mp_mesh_remove_field(mesh, at);
  }
  mesh->tape = NULL;
  mesh->schema.is_read = NULL;
  return is_whole;
}

void mp_tape_free(mp_tape *tape) {
  if (!tape)
    return;
  for (track *t = tape->tracks; t < tape->tracks + TRACKS; t++) {
    for (entry *e = t->entries; e < t->entries + t->count; e++) {
      mp_free(e->tracers);
      mp_index_map_free(&e->map);
      mp_free(e->operands);
      mp_free(e->sources);
      mp_ragged_free(&e->layout);
      mp_free(e->weights);
    }
    free(t->entries);
  }
  mp_distribution_free(&tape->input_rows[MP_ON_POINTS]);
  mp_distribution_free(&tape->input_rows[MP_ON_CELLS]);
  free(tape->field_to_track);
  free(tape->is_read);
  free(tape);
}

bool mp_tape_replays(const mp_tape *tape, int field) {
  return field < tape->field_count && tape->field_to_track[field] != NO_TRACK &&
         !tape->is_read[field + 1];
}

const mp_distribution *mp_tape_input_rows(const mp_tape *tape, mp_association association) {
  return &tape->input_rows[association];
}

static void take_from_twins(const entry *e, mp_stored_field rows, size_t row_bytes, void *out) {
  mp_gather_into(out, rows.values, row_bytes, e->operands, e->count);
  MP_SCRATCH const void *of_twins = rows.values =
      mp_gather(rows.values, row_bytes, e->operands + e->count, e->count);
  MP_SCRATCH int32_t *is_valued = MP_NEW(int32_t, e->count);
  MP_SCRATCH mp_lid *each = mp_row_numbers(e->count);
  MP_LAUNCH(mp_flag_valued, e->count, rows, true, is_valued);
  MP_LAUNCH(mp_take_from_twins, (int64_t)e->count * rows.components, .twin_to_row = each,
            .of_twins = rows, .is_valued = is_valued, .values = out);
}

static bool merges_agree(const entry *e, mp_stored_field rows, size_t row_bytes) {
  MP_SCRATCH void *going = mp_gather(rows.values, row_bytes, e->operands + e->count, e->count);
  mp_merging_rows pairs = {MP_MERGE_FIRST_VALUE, rows, rows, NULL, e->operands};
  pairs.arrived.values = going;
  return !mp_merged_rows_disagree(&pairs, e->count, e->first);
}

// Does an entry's work on the track's rows of one field of the result.
static bool play_entry(const entry *e, mp_mesh *result, int field, void *values) {
  mp_stored_field rows = mp_mesh_stored_field(result, field);
  const size_t row_bytes = mp_field_row_bytes(&result->schema.fields[field]);
  void *out = (char *)values + (size_t)e->first * row_bytes;
  rows.values = values;
  if (e->kind == EDGE_POINTS)
    MP_LAUNCH(mp_blend_values, (int64_t)e->count * rows.components, e->sources, rows, out);
  else if (e->kind == STENCILS)
    MP_LAUNCH(mp_apply_stencils, (int64_t)e->count * rows.components,
              {e->layout, e->operands, e->weights, e->operands + e->layout.items}, rows,
              .blended = out);
  else if (e->kind == TWINS)
    take_from_twins(e, rows, row_bytes, out);
  else if (e->kind == RESULT)
    mp_gather_into(result->field_values[field], values, row_bytes, e->operands, e->count);
  return e->kind != MERGES || merges_agree(e, rows, row_bytes);
}

// All fields of a track go together, so that each entry needs one exchange.
static bool play_track(const mp_tape *tape, int kind, void **values, mp_mesh *result) {
  const track *t = &tape->tracks[kind];
  MP_HOST_SCRATCH int *fields = MP_HOST_NEW(int, result->schema.field_count);
  MP_HOST_SCRATCH mp_array_ref *arrays = MP_HOST_NEW(mp_array_ref, result->schema.field_count);
  int count = 0;
  for (int at = 0; at < result->schema.field_count; at++) {
    const mp_field *field = &result->schema.fields[at];
    if (field->origin == 0 || !values[field->origin - 1] ||
        tape->field_to_track[field->origin - 1] != kind)
      continue;
    const size_t row_bytes = mp_field_row_bytes(field);
    MP_SCRATCH void *given = values[field->origin - 1];
    char *rows = values[field->origin - 1] = mp_alloc((int64_t)t->rows + t->most_ghosts, row_bytes);
    mp_fill(rows, 0xff, row_bytes);
    if (rows)
      mp_copy(rows + row_bytes, given,
              (size_t)tape->input_rows[field->association].count * row_bytes);
    arrays[count] = (mp_array_ref){&values[field->origin - 1], row_bytes};
    fields[count++] = at;
  }
  bool agrees = count == 0 || mp_agree();
  for (const entry *e = t->entries; e < t->entries + t->count && count > 0 && agrees; e++) {
    if (e->has_ghosts)
      mp_index_map_bcast_all(&e->map, arrays, count);
    for (int at = 0; at < count; at++)
      agrees &= play_entry(e, result, fields[at], mp_array_ref_rows(&arrays[at]));
  }
  return agrees;
}

bool mp_tape_replay(const mp_tape *tape, void **values, mp_mesh *result) {
  bool agrees = true;
  for (int kind = 0; kind < TRACKS && agrees; kind++)
    agrees = play_track(tape, kind, values, result);
  for (int at = 0; at < tape->field_count; at++)
    MP_FREE(values[at]);
  return agrees;
}
