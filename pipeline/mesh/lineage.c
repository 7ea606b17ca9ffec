#include "pipeline/mesh/lineage.h"

#include "kernels/base/host.h"
#include "kernels/mesh/lineage_kernels.h"
#include "kernels/mesh/order_kernels.h"

#include <stdlib.h>

typedef struct {
  mp_index_map rows;
  mp_gid *values;
} origin_table;

static origin_table create_table(mp_gid origins) {
  origin_table table = {.rows.own = mp_distribution_even(origins + 1)};
  table.values = mp_index_map_highest(&table.rows);
  return table;
}

static void free_table(origin_table *table) {
  mp_index_map_free(&table->rows);
  mp_free(table->values);
}

static mp_gid *rows_of(const mp_gid *origins, mp_lid count) {
  mp_gid *rows = MP_NEW(mp_gid, count);
  MP_LAUNCH(mp_shift_ids, count, origins, 1, rows);
  return rows;
}

// Each origin keeps the least value that it is ever given.
static void enter(origin_table *table, const mp_gid *origins, const mp_gid *values, mp_lid count) {
  MP_SCRATCH mp_gid *rows = rows_of(origins, count), *earlier = table->values;
  MP_SCRATCH mp_lid *places = mp_index_map_set_ghosts(&table->rows, rows, count);
  table->values = mp_index_map_highest(&table->rows);
  mp_copy(table->values, earlier, (size_t)table->rows.own.count * sizeof *earlier);
  MP_LAUNCH(mp_lower_by_origin, count, places, origins, values, table->values);
  mp_index_map_reduce(&table->rows, table->values, 1, MP_OP_MIN);
}

// -1 for an origin that was given no value.
static mp_gid *look_up(const origin_table *table, const mp_gid *origins, mp_lid count) {
  MP_SCRATCH mp_gid *rows = rows_of(origins, count);
  mp_gid *values = mp_look_up(table->rows.own.count, table->values, sizeof *values, rows, count);
  mp_gid unset;
  memset(&unset, MP_HIGHEST_BYTE, sizeof unset);
  MP_LAUNCH(mp_mark_unset, count, unset, values);
  return values;
}

static const mp_gid *origins_of(const mp_mesh *mesh, mp_association association) {
  return mesh->field_values[mp_schema_find_original_ids(&mesh->schema, association)];
}

void mp_lineage_note_merges(mp_lineage *lineage, mp_association association, mp_gid *going,
                            mp_gid *kept, mp_lid count) {
  *MP_APPEND(lineage->merges, lineage->merge_count) =
      (mp_merge_list){association, going, kept, count};
}

mp_gid *mp_lineage_old_to_new(const mp_lineage *lineage, const mp_mesh *mesh,
                              mp_association association) {
  const mp_given_rows *given = &lineage->given[association];
  const mp_lid rows = mp_mesh_rows(mesh, association)->count;
  origin_table new_ids = create_table(given->total);
  MP_SCRATCH mp_gid *ids = mp_ids_of_rows(mp_mesh_own_ids(mesh, association), NULL, rows);
  enter(&new_ids, origins_of(mesh, association), ids, rows);
  // Backwards, as a row that an edit kept may go in a later one.
  for (int at = lineage->merge_count - 1; at >= 0; at--) {
    const mp_merge_list *merges = &lineage->merges[at];
    if (merges->association != association)
      continue;
    MP_SCRATCH mp_gid *of_kept = look_up(&new_ids, merges->kept, merges->count);
    enter(&new_ids, merges->going, of_kept, merges->count);
  }
  mp_gid *old_to_new = look_up(&new_ids, given->origins, given->count);
  free_table(&new_ids);
  return old_to_new;
}

mp_gid *mp_lineage_new_to_old(const mp_lineage *lineage, const mp_mesh *mesh,
                              mp_association association) {
  const mp_given_rows *given = &lineage->given[association];
  const mp_lid rows = mp_mesh_rows(mesh, association)->count;
  if (!given->ids)
    return mp_duplicate(origins_of(mesh, association), rows, sizeof(mp_gid));
  origin_table old_ids = create_table(given->total);
  enter(&old_ids, given->origins, given->ids, given->count);
  mp_gid *new_to_old = look_up(&old_ids, origins_of(mesh, association), rows);
  free_table(&old_ids);
  return new_to_old;
}

void mp_lineage_free(mp_lineage *lineage) {
  for (int at = 0; at < MP_COUNT_OF(lineage->given); at++) {
    mp_free(lineage->given[at].origins);
    mp_free(lineage->given[at].ids);
  }
  for (int at = 0; at < lineage->merge_count; at++) {
    mp_free(lineage->merges[at].going);
    mp_free(lineage->merges[at].kept);
  }
  free(lineage->merges);
  *lineage = (mp_lineage){0};
}
