#include "io/source/signature.h"

#include "kernels/base/host.h"

// Mixes in a column. 0 stays 0.
static uint64_t sign(uint64_t hash, const mp_column *column) {
  for (const mp_segment *s = column->segments; hash && s < column->segments + column->segment_count;
       s++) {
    if ((s->more[0] || s->more[1]) && s->read != mp_read_cell_types)
      return 0;
    const uint64_t numbers[] = {(uintptr_t)s->read,
                                (uint64_t)s->rows,
                                s->dataset ? s->dataset->identity : 0,
                                (uint64_t)s->dataset_row,
                                (uint64_t)s->base,
                                (uint64_t)s->limit,
                                (uint64_t)s->shift,
                                (uint64_t)column->components};
    for (int at = 0; at < MP_COUNT_OF(numbers); at++)
      hash = mp_hash_pair(hash, numbers[at]);
  }
  return hash;
}

static uint64_t mix(uint64_t hash, uint64_t more) {
  return hash ? mp_hash_pair(hash, more) : 0;
}

uint64_t mp_source_mesh_signature(const mp_source *source) {
  if (source->has_partitions || source->joined_points.rows > 0 || source->joins_coincident_points ||
      source->joins_repeated_cells)
    return 0;
  uint64_t hash = mp_schema_hash_fields(&source->schema);
  if (source->has_fixed_mesh)
    return hash;
  const mp_column *const columns[] = {&source->points,    &source->types,      &source->lengths,
                                      &source->corners,   &source->numbers[0], &source->numbers[1],
                                      &source->cell_grids};
  for (int at = 0; at < MP_COUNT_OF(columns); at++)
    hash = sign(hash, columns[at]);
  for (const mp_source_set *set = source->sets.sets;
       set < source->sets.sets + source->sets.set_count; set++) {
    hash = mix(hash, mp_hash_text(mp_hash_pair(set->set.kind, (uint64_t)set->set.id),
                                  set->set.name ? set->set.name : ""));
    hash = sign(sign(sign(hash, &set->marks), &set->listed.rows), &set->listed.faces);
  }
  return hash;
}

uint64_t mp_source_field_signature(const mp_source *source, int field) {
  return mp_source_is_column_whole(source, field) ? sign(1, &source->field_columns[field]) : 0;
}
