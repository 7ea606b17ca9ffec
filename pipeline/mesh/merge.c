#include "pipeline/mesh/merge.h"

#include "kernels/array/primitives.h"
#include "kernels/base/host.h"
#include "kernels/mesh/merge_kernels.h"
#include "pipeline/mesh/lineage.h"
#include "pipeline/mesh/sets.h"
#include "pipeline/mesh/tape.h"
#include "pipeline/parallel/comm.h"
#include "pipeline/parallel/scatter.h"

typedef struct {
  mp_mesh *mesh;
  mp_association association;
  mp_row_map going;
  mp_scatter scatter;
  bool is_ordered;
  mp_lid *order; // Of the arrivals.
} merges;

static mp_merge_kind kind_for(const mp_field *field) {
  switch (field->rule) {
  case MP_RULE_MEMBERSHIP:
    return MP_MERGE_UNION;
  case MP_RULE_AMOUNT:
    return MP_MERGE_SUM;
  case MP_RULE_MARKER:
    return MP_MERGE_FIRST_NONZERO;
  default:
    return MP_MERGE_FIRST_VALUE;
  }
}

// Without a merger to blame, the edit has settled the values of the other fields itself.
static bool is_merged(const mp_field *field, const mp_transfer *transfer) {
  return field->association == transfer->association && !field->is_original_ids &&
         (kind_for(field) != MP_MERGE_FIRST_VALUE ||
          (transfer->merger && mp_rule_of(field) != MP_RULE_NORMAL));
}

bool mp_schema_has_merged_fields(const mp_schema *schema, const mp_transfer *transfer) {
  for (int at = 0; at < schema->field_count; at++)
    if (is_merged(&schema->fields[at], transfer))
      return true;
  return schema->lineage != NULL;
}

static void *send_going(const merges *m, const void *rows, size_t row_bytes) {
  return mp_route_move(&m->scatter.route,
                       mp_gather(rows, row_bytes, m->going.new_to_old, m->going.new_rows),
                       row_bytes);
}

static const mp_lid *order_arrivals(merges *m) {
  if (m->is_ordered)
    return m->order;
  const mp_lid count = (mp_lid)m->scatter.route.arrived;
  MP_SCRATCH uint64_t *keys = mp_route_move(&m->scatter.route,
                                            mp_ids_of_rows(mp_mesh_own_ids(m->mesh, m->association),
                                                           m->going.new_to_old, m->going.new_rows),
                                            sizeof *keys);
  MP_SCRATCH mp_lid *by_id = mp_sort(&keys, count, 63);
  MP_LAUNCH(mp_key_arrivals, count, by_id, m->scatter.arrival_to_row, keys);
  MP_SCRATCH mp_lid *by_row = mp_sort(&keys, count, mp_bits_below(m->going.old_rows));
  m->is_ordered = true;
  return m->order = mp_gather(by_id, sizeof *by_id, by_row, count);
}

bool mp_merged_rows_disagree(const mp_merging_rows *rows, int64_t arrived, mp_lid kept) {
  const int width = rows->kept.components;
  const double difference = mp_real_of(
      mp_comm_reduce(MP_OP_MAX, MP_LAUNCH(mp_largest_disagreement, arrived * width, *rows)));
  if (difference == 0)
    return false;
  const double largest = mp_real_of(
      mp_comm_reduce(MP_OP_MAX, MP_LAUNCH(mp_largest_finite, (int64_t)kept * width, rows->kept)));
  return difference > largest * (rows->kept.bytes == 4 ? 0x1p-21 : 0x1p-44);
}

// Only a mesh that was put together from parts has cells without a value. Elsewhere NaN and the
// fill value are kept like any other, though no sum can use them.
static bool may_have_gaps(const mp_mesh *mesh, const mp_field *field) {
  return kind_for(field) != MP_MERGE_FIRST_VALUE ||
         (field->association == MP_ON_CELLS &&
          (mesh->schema.has_tag_grids || mp_mesh_memberships(mesh, MP_ON_CELLS).width > 0));
}

// Returns whether a value was lost.
static bool merge_field(merges *m, int at) {
  const mp_field *field = &m->mesh->schema.fields[at];
  const mp_lid count = (mp_lid)m->scatter.route.arrived;
  if (field->is_tracer) {
    MP_SCRATCH int64_t *going = send_going(m, m->mesh->field_values[at], sizeof *going);
    mp_tape_note_merges(m->mesh, at, going, m->scatter.arrival_to_row, count);
    return false;
  }
  const bool seeks_gaps = may_have_gaps(m->mesh, field);
  uint64_t missing = 0;
  MP_SCRATCH int32_t *is_valued =
      seeks_gaps ? mp_mesh_flag_valued(m->mesh, at, m->going.old_rows, &missing) : NULL;
  const bool has_gaps = seeks_gaps && mp_comm_reduce(MP_OP_SUM, missing) > 0;
  MP_SCRATCH int32_t *arrived_is_valued =
      has_gaps ? send_going(m, is_valued, sizeof *is_valued) : NULL;
  MP_SCRATCH void *arrived = send_going(m, m->mesh->field_values[at], mp_field_row_bytes(field));
  const mp_stored_field kept = mp_mesh_stored_field(m->mesh, at);
  mp_merging_rows rows = {kind_for(field), kept, kept, arrived_is_valued,
                          m->scatter.arrival_to_row};
  rows.arrived.values = arrived;
  if (has_gaps || rows.kind != MP_MERGE_FIRST_VALUE)
    MP_LAUNCH(mp_merge_values, (int64_t)count * field->components, .rows = rows,
              .order = order_arrivals(m), .count = count, .kept_is_valued = is_valued,
              .values = m->mesh->field_values[at]);
  return rows.kind != MP_MERGE_SUM && rows.kind != MP_MERGE_UNION &&
         mp_merged_rows_disagree(&rows, count, m->going.old_rows);
}

// Memberships come last, as they tell which rows of the other fields have a value.
static void merge_fields(merges *m, const mp_transfer *transfer) {
  const mp_schema *schema = &m->mesh->schema;
  const int membership = mp_schema_find_membership(schema, m->association);
  const bool on_cells = m->association == MP_ON_CELLS;
  MP_HOST_SCRATCH char *lost = NULL;
  for (int at = 0; at < schema->field_count; at++)
    if (at != membership && is_merged(&schema->fields[at], transfer) && merge_field(m, at))
      mp_text_list_add(&lost, schema->fields[at].name);
  if (lost && transfer->merger)
    mp_warn("%s merged %s whose values disagree, and kept the first's, in: %s", transfer->merger,
            on_cells ? "cells" : "points", lost);
  if (membership < 0)
    return;
  if (on_cells)
    mp_mesh_toggle_common_sides(m->mesh);
  merge_field(m, membership);
  if (!on_cells)
    return;
  mp_mesh_toggle_common_sides(m->mesh);
  mp_mesh_demote_overlapping_blocks(m->mesh, transfer->merger);
}

static void note_lineage(const merges *m) {
  const mp_schema *schema = &m->mesh->schema;
  const mp_gid *origins =
      m->mesh->field_values[mp_schema_find_original_ids(schema, m->association)];
  const mp_lid count = (mp_lid)m->scatter.route.arrived;
  mp_gid *going = send_going(m, origins, sizeof *origins);
  mp_lineage_note_merges(schema->lineage, m->association, going,
                         mp_gather(origins, sizeof *origins, m->scatter.arrival_to_row, count),
                         count);
}

void mp_mesh_merge_values(mp_mesh *mesh, const mp_transfer *transfer) {
  if (!mp_schema_has_merged_fields(&mesh->schema, transfer))
    return;
  const mp_distribution *own = mp_mesh_rows(mesh, transfer->association);
  MP_SCRATCH int32_t *goes = MP_NEW(int32_t, own->count);
  MP_LAUNCH(mp_flag_merging, own->count, transfer->targets, own->first, goes);
  merges m = {mesh, transfer->association, .going = mp_row_map_create(goes, NULL, own->count)};
  MP_FREE(goes);
  if (mp_comm_sum(m.going.new_rows) > 0) {
    MP_SCRATCH mp_gid *targets =
        mp_gather(transfer->targets, sizeof *targets, m.going.new_to_old, m.going.new_rows);
    m.scatter = mp_scatter_create(own, targets, m.going.new_rows);
    MP_FREE(targets);
    merge_fields(&m, transfer);
    if (mesh->schema.lineage)
      note_lineage(&m);
    mp_scatter_free(&m.scatter);
    mp_free(m.order);
  }
  mp_row_map_free(&m.going);
}
