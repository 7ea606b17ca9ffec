#include "pipeline/mesh/transfer.h"

#include "kernels/array/primitives.h"
#include "kernels/base/host.h"
#include "kernels/mesh/measure_kernels.h"
#include "pipeline/mesh/blend.h"
#include "pipeline/mesh/measure.h"
#include "pipeline/mesh/merge.h"
#include "pipeline/mesh/sets.h"
#include "pipeline/mesh/tape.h"
#include "pipeline/parallel/comm.h"
#include "pipeline/parallel/ids.h"

#include <stdlib.h>

static bool spreads(const mp_field *field) {
  return field->rule == MP_RULE_MEMBERSHIP || field->rule == MP_RULE_MARKER ||
         field->rule == MP_RULE_AMOUNT;
}

bool mp_field_spreads(const mp_field *field) {
  return field->association == MP_ON_POINTS && spreads(field);
}

bool mp_schema_has_spreading_fields(const mp_schema *schema) {
  for (int at = 0; at < schema->field_count; at++)
    if (mp_field_spreads(&schema->fields[at]))
      return true;
  return false;
}

// What a field needs from the old rows once those are gone.
typedef struct {
  uint64_t first_fresh_id;
  void *of_twins;
  int32_t *twin_is_valued;
} field_notes;

typedef struct {
  mp_mesh *mesh;
  const mp_transfer *transfer;
  mp_lid old_rows, mapped_rows;
  mp_row_map twinned;
  mp_gid *twins; // Of those.
  double *shares;
  mp_row_map fresh;
  mp_gid *fresh_places, fresh_total; // Their order on all ranks.
  bool has_shares, has_fresh;
} carrier;

static bool makes_rows(const mp_transfer *transfer) {
  return transfer->splits || transfer->adds || transfer->resampling;
}

static bool takes_fresh_ids(const carrier *c, const mp_field *field) {
  return mp_rule_of(field) == MP_RULE_ID && (makes_rows(c->transfer) || c->transfer->twins);
}

static void order_fresh_rows(carrier *c) {
  const mp_transfer *transfer = c->transfer;
  const mp_resampling *resampling = transfer->resampling;
  const mp_lid rows = c->mapped_rows + transfer->added;
  MP_SCRATCH int32_t *is_new = resampling ? NULL : MP_NEW(int32_t, rows);
  if (!resampling)
    MP_LAUNCH(mp_flag_new_rows, rows, transfer->map ? transfer->map->new_to_old : NULL,
              c->mapped_rows, is_new);
  c->fresh = mp_row_map_create(resampling ? resampling->is_new : is_new, NULL, rows);
  mp_distribution own = mp_distribution_from_count(c->fresh.new_rows);
  const mp_gid *ids = resampling ? resampling->ids : c->mesh->ids[transfer->association];
  c->fresh_places = ids ? mp_gather(ids, sizeof *ids, c->fresh.new_to_old, own.count)
                        : mp_sequence(own.first, own.count);
  mp_ids_close_gaps(c->fresh_places, &own);
  c->fresh_total = own.total;
  c->has_fresh = true;
  mp_distribution_free(&own);
}

// Returns the first unused id, and widens a field that has too few left.
static uint64_t make_room_for_ids(carrier *c, int at, const int32_t *is_valued) {
  if (!c->has_fresh)
    order_fresh_rows(c);
  mp_field *field = &c->mesh->schema.fields[at];
  const mp_stored_field old = mp_mesh_stored_field(c->mesh, at);
  const uint64_t first =
      mp_comm_reduce(MP_OP_MAX, MP_LAUNCH(mp_end_of_values, c->old_rows, old, is_valued));
  const uint64_t end = first + (uint64_t)c->fresh_total;
  if (c->fresh_total > 0 && end > INT64_MAX)
    mp_fail(MP_BAD_INPUT,
            "the field %s has no ids left above its highest; give it the rule copy in "
            "input.field_rules",
            field->name);
  if (c->fresh_total > 0 && old.bytes < 8 && end >> (8 * old.bytes - old.is_signed) > 0) {
    mp_warn("the field %s becomes int64, as its new ids do not fit %s", field->name,
            mp_number_name(field->type));
    int64_t *wide = MP_NEW(int64_t, c->old_rows);
    MP_LAUNCH(mp_widen_id_values, c->old_rows, old, is_valued, wide);
    mp_free(old.values);
    c->mesh->field_values[at] = wide;
    field->type = MP_INT64;
  }
  return first;
}

static field_notes take_notes(carrier *c, int at) {
  const mp_field *field = &c->mesh->schema.fields[at];
  const bool asks_twins = c->twins && !field->is_original_ids;
  field_notes notes = {0};
  if (!asks_twins && !takes_fresh_ids(c, field))
    return notes;
  uint64_t missing;
  MP_SCRATCH int32_t *is_valued = mp_mesh_flag_valued(c->mesh, at, c->old_rows, &missing);
  if (takes_fresh_ids(c, field))
    notes.first_fresh_id = make_room_for_ids(c, at, is_valued);
  if (asks_twins) {
    notes.of_twins = mp_look_up(c->old_rows, c->mesh->field_values[at], mp_field_row_bytes(field),
                                c->twins, c->twinned.new_rows);
    notes.twin_is_valued =
        mp_look_up(c->old_rows, is_valued, sizeof *is_valued, c->twins, c->twinned.new_rows);
  }
  return notes;
}

static void share_among_children(carrier *c, int at) {
  if (!c->has_shares) {
    MP_SCRATCH double *measures = mp_mesh_cell_measures(c->mesh);
    c->shares = MP_NEW(double, c->mapped_rows);
    // NOLINTNEXTLINE(clang-analyzer-core.NullDereference): a transfer that splits has a map.
    MP_LAUNCH(mp_share_among_siblings, c->mapped_rows, c->transfer->map->new_to_old, c->mapped_rows,
              measures, c->shares);
    c->has_shares = true;
  }
  const mp_stored_field field = mp_mesh_stored_field(c->mesh, at);
  MP_LAUNCH(mp_scale_rows, (int64_t)c->mapped_rows * field.components, field, c->shares, false,
            c->mesh->field_values[at]);
}

// An amount spreads only between vertices that both have some, so a load stays where it acts.
static void *share_with_midpoints(const carrier *c, int at) {
  const mp_midpoints *midpoints = c->transfer->midpoints;
  const mp_index_map *verts = &c->mesh->verts;
  mp_stored_field amounts = mp_mesh_stored_field(c->mesh, at), takes = amounts;
  const int64_t width = amounts.components, values = c->transfer->added * width;
  void *rows = midpoints->spread(midpoints->context, amounts, MP_SPREAD_NONZERO);
  takes.values = rows;
  MP_SCRATCH int64_t *takers = MP_NEW_ZEROED(int64_t, mp_index_map_count(verts) * width);
  MP_LAUNCH(mp_count_takers, values, midpoints->sources, takes, takers);
  mp_index_map_allreduce(verts, takers, amounts.components, MP_OP_SUM);
  MP_SCRATCH void *with_ghosts =
      mp_index_map_with_ghosts(verts, amounts.values, (size_t)(width * amounts.bytes));
  amounts.values = with_ghosts;
  MP_LAUNCH(mp_take_shares, values, midpoints->sources, amounts, takers, rows);
  MP_LAUNCH(mp_keep_shares, c->old_rows * width, amounts, takers, c->mesh->field_values[at]);
  return rows;
}

static void *values_of_midpoints(const carrier *c, int at) {
  const mp_midpoints *midpoints = c->transfer->midpoints;
  const mp_field *field = &c->mesh->schema.fields[at];
  const mp_field_rule rule = mp_rule_of(field);
  mp_stored_field ends = mp_mesh_stored_field(c->mesh, at);
  if (rule == MP_RULE_AMOUNT)
    return share_with_midpoints(c, at);
  if (spreads(field))
    return midpoints->spread(midpoints->context, ends,
                             rule == MP_RULE_MARKER ? MP_SPREAD_EQUAL : MP_SPREAD_BITS);
  const size_t row_bytes = mp_field_row_bytes(field);
  const mp_lid count = c->transfer->added;
  MP_SCRATCH void *with_ghosts = mp_index_map_with_ghosts(&c->mesh->verts, ends.values, row_bytes);
  if (rule == MP_RULE_COPY) {
    MP_SCRATCH mp_lid *firsts = MP_NEW(mp_lid, count);
    MP_LAUNCH(mp_take_first_ends, count, midpoints->sources, firsts);
    return mp_gather(with_ghosts, row_bytes, firsts, count);
  }
  void *rows = mp_alloc(count, row_bytes);
  mp_mesh_blend_on_edges(c->mesh, at, midpoints->sources, count, with_ghosts, rows);
  return rows;
}

static void append_rows(const carrier *c, int at) {
  const mp_field *field = &c->mesh->schema.fields[at];
  const size_t row_bytes = mp_field_row_bytes(field);
  const mp_lid count = c->transfer->added;
  const bool has_sources =
      c->transfer->midpoints && !field->is_original_ids && mp_rule_of(field) != MP_RULE_ID;
  MP_SCRATCH void *rows = has_sources ? values_of_midpoints(c, at) : mp_alloc(count, row_bytes);
  const bool has_zero_for_none =
      spreads(field) || field->rule == MP_RULE_DENSITY || strcmp(field->name, MP_GHOST_FIELD) == 0;
  if (!has_sources)
    mp_fill(rows, has_zero_for_none ? 0 : 0xff, (size_t)count * row_bytes);
  MP_SCRATCH void *old = c->mesh->field_values[at];
  c->mesh->field_values[at] = mp_join(old, c->mapped_rows, rows, count, row_bytes);
}

static void *resample(const carrier *c, int at) {
  const mp_resampling *resampling = c->transfer->resampling;
  const mp_field *field = &c->mesh->schema.fields[at];
  if (mp_field_spreads(field))
    return resampling->spread(resampling->context, resampling, at);
  const mp_field_rule rule = mp_rule_of(field);
  const size_t row_bytes = mp_field_row_bytes(field);
  mp_stored_field old = mp_mesh_stored_field(c->mesh, at);
  MP_SCRATCH const void *with_ghosts = old.values =
      mp_index_map_with_ghosts(resampling->sources, old.values, row_bytes);
  const bool is_on_points = field->association == MP_ON_POINTS;
  if (rule == MP_RULE_ID || field->is_original_ids) {
    void *rows = mp_gather(with_ghosts, row_bytes, resampling->selves, c->mapped_rows);
    if (field->is_original_ids && is_on_points)
      MP_LAUNCH(mp_clear_original_ids, c->mapped_rows, resampling->is_new, rows);
    return rows;
  }
  if (is_on_points ? rule == MP_RULE_COPY : rule != MP_RULE_AMOUNT && rule != MP_RULE_DENSITY)
    return mp_gather(with_ghosts, row_bytes, resampling->stencils.nearest, c->mapped_rows);
  void *rows = mp_alloc(c->mapped_rows, row_bytes);
  if (rule == MP_RULE_AMOUNT)
    MP_LAUNCH(mp_apply_stencils, (int64_t)c->mapped_rows * field->components,
              .stencils = resampling->stencils, .field = old,
              .old_measures = resampling->old_measures, .new_measures = resampling->new_measures,
              .blended = rows);
  else
    mp_mesh_blend_by_stencils(c->mesh, at, &resampling->stencils, with_ghosts, rows);
  return rows;
}

static void complete_field(carrier *c, int at, field_notes notes) {
  const mp_field *field = &c->mesh->schema.fields[at];
  if (c->transfer->resampling) {
    MP_SCRATCH void *old = c->mesh->field_values[at];
    c->mesh->field_values[at] = resample(c, at);
  }
  if (c->transfer->splits && field->rule == MP_RULE_AMOUNT)
    share_among_children(c, at);
  if (c->transfer->adds)
    append_rows(c, at);
  if (makes_rows(c->transfer) && field->role && strcmp(field->role, "GlobalIds") == 0 &&
      field->rule == MP_RULE_BY_DEFAULT && mp_rule_of(field) != MP_RULE_ID) {
    mp_warn("%s is no integer scalar, so new rows get no ids of their own in it; it loses the role "
            "GlobalIds",
            field->name);
    free(c->mesh->schema.fields[at].role);
    c->mesh->schema.fields[at].role = NULL;
  }
  mp_stored_field stored = mp_mesh_stored_field(c->mesh, at);
  if (takes_fresh_ids(c, field))
    MP_LAUNCH(mp_store_fresh_ids, c->fresh.new_rows, .rows = c->fresh.new_to_old,
              .places = c->fresh_places, .first = notes.first_fresh_id, .bytes = stored.bytes,
              .values = c->mesh->field_values[at]);
  stored.values = notes.of_twins;
  if (c->twins && field->is_tracer)
    mp_tape_note_twins(c->mesh, at, notes.of_twins, c->twinned.new_to_old, c->twinned.new_rows);
  else if (notes.of_twins)
    MP_LAUNCH(mp_take_from_twins, (int64_t)c->twinned.new_rows * field->components,
              .twin_to_row = c->twinned.new_to_old, .of_twins = stored,
              .is_valued = notes.twin_is_valued, .unites = field->rule == MP_RULE_MEMBERSHIP,
              .values = c->mesh->field_values[at]);
  mp_free(notes.of_twins);
  mp_free(notes.twin_is_valued);
}

static void list_twins(carrier *c) {
  MP_SCRATCH int32_t *has_twin = MP_NEW(int32_t, c->mapped_rows);
  MP_LAUNCH(mp_flag_twinned, c->mapped_rows, c->transfer->twins, has_twin);
  c->twinned = mp_row_map_create(has_twin, NULL, c->mapped_rows);
  mp_gid *twins =
      mp_gather(c->transfer->twins, sizeof *twins, c->twinned.new_to_old, c->twinned.new_rows);
  if (mp_comm_sum(c->twinned.new_rows) > 0)
    c->twins = twins;
  else
    mp_free(twins);
}

void mp_mesh_transfer(mp_mesh *mesh, const mp_transfer *transfer) {
  const mp_row_map *map = transfer->map;
  const mp_field *fields = mesh->schema.fields;
  const int field_count = mesh->schema.field_count;
  if (transfer->targets)
    mp_mesh_merge_values(mesh, transfer);
  const mp_lid old_rows = map ? map->old_rows : mp_mesh_rows(mesh, transfer->association)->count;
  carrier c = {mesh, transfer, old_rows, .mapped_rows = map ? map->new_rows : old_rows};
  if (transfer->resampling)
    c.mapped_rows = transfer->resampling->stencils.layout.rows;
  if (transfer->twins)
    list_twins(&c);

  MP_HOST_SCRATCH field_notes *notes = MP_HOST_NEW(field_notes, field_count);
  MP_HOST_SCRATCH mp_array_ref *arrays = MP_HOST_NEW(mp_array_ref, field_count + 1);
  int count = 0;
  if (transfer->association == MP_ON_POINTS)
    arrays[count++] = (mp_array_ref){&mesh->points, sizeof(mp_vec)};
  for (int at = 0; at < field_count; at++)
    if (fields[at].association == transfer->association) {
      notes[at] = take_notes(&c, at);
      arrays[count++] = (mp_array_ref){&mesh->field_values[at], mp_field_row_bytes(&fields[at])};
    }
  if (map) // In one pass, with the points.
    mp_row_map_apply(map, arrays, count);
  for (int at = 0; at < field_count; at++)
    if (fields[at].association == transfer->association)
      complete_field(&c, at, notes[at]);

  mp_row_map_free(&c.twinned);
  mp_row_map_free(&c.fresh);
  mp_free(c.twins);
  mp_free(c.shares);
  mp_free(c.fresh_places);
}
