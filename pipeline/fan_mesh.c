#include "pipeline/fan_mesh.h"

#include "kernels/bodies/collapse.h"
#include "kernels/bodies/ids.h"
#include "kernels/host.h"
#include "kernels/primitives.h"
#include "pipeline/clean.h"
#include "pipeline/comm.h"
#include "pipeline/components.h"
#include "pipeline/partition.h"
#include "pipeline/scatter.h"

#include <stdlib.h>

static bool is_blended(const mp_field *field) {
  return field->center == MP_ON_POINTS && mp_number_is_real(field->type);
}

// The fans of the ghosts of `near`, as ids.
static mp_gid *fetch_fans(const mp_fan_mesh *fan_mesh, const mp_verts *near, mp_ragged *layout) {
  const mp_route *asked = &near->to_owners;
  mp_ragged answers = {0};
  MP_SCRATCH mp_lid *blades =
      mp_ragged_gather(&fan_mesh->fans.layout, fan_mesh->fans.blades, sizeof(mp_blade),
                       near->request_to_vert, (mp_lid)asked->arrived, &answers);
  MP_SCRATCH mp_gid *ids = mp_verts_name(&fan_mesh->verts, blades, 2 * answers.items);
  const mp_route back = mp_route_reversed(asked);
  mp_gid *fetched = mp_route_send_ragged(&back, &answers, ids, 2 * sizeof *ids, layout);
  mp_ragged_free(&answers);
  return fetched;
}

// `places` lists the near ghosts' new indices, then those that their fans name.
static void append_fans(mp_fan_mesh *fan_mesh, const mp_row_map *near, const mp_ragged *fetched,
                        const mp_lid *places) {
  const mp_lid owned = fan_mesh->verts.own.count;
  MP_SCRATCH mp_lid *old_to_new = mp_row_numbers(owned + near->old_rows);
  MP_SCRATCH int32_t *lengths = MP_NEW_ZEROED(int32_t, mp_verts_count(&fan_mesh->verts));
  MP_SCRATCH mp_blade *old_blades = fan_mesh->fans.blades;
  fan_mesh->fans.blades = MP_NEW(mp_blade, fan_mesh->own_blades + fetched->items);
  if (mp_failed())
    return;
  mp_place_into(old_to_new + owned, places, sizeof *places, near->new_to_old, near->new_rows);
  mp_corners_rewrite((mp_lid *)old_blades, 2 * fan_mesh->own_blades, old_to_new, NULL,
                     (mp_lid *)fan_mesh->fans.blades);
  mp_copy(fan_mesh->fans.blades + fan_mesh->own_blades, places + near->new_rows,
          (size_t)fetched->items * sizeof(mp_blade));
  MP_LAUNCH(mp_scatter_lengths, owned, fan_mesh->fans.layout, NULL, lengths);
  MP_LAUNCH(mp_scatter_lengths, near->new_rows, *fetched, places, lengths);
  mp_ragged_free(&fan_mesh->fans.layout);
  fan_mesh->fans.layout = mp_ragged_from_lengths(lengths, mp_verts_count(&fan_mesh->verts));
}

// Fetches the fans of all the ghosts that the present fans name.
static void add_ring(mp_fan_mesh *fan_mesh) {
  MP_SCRATCH int32_t *is_named = MP_NEW_ZEROED(int32_t, mp_verts_count(&fan_mesh->verts));
  if (!is_named)
    return;
  MP_LAUNCH(mp_raise_flags, 2 * fan_mesh->fans.layout.items, (mp_lid *)fan_mesh->fans.blades, NULL,
            is_named);
  mp_row_map map =
      mp_row_map_create(is_named + fan_mesh->verts.own.count, NULL, fan_mesh->verts.ghosts);
  MP_SCRATCH mp_gid *near_ids =
      mp_gather(fan_mesh->verts.ghost_ids, sizeof(mp_gid), map.new_to_old, map.new_rows);
  mp_verts near = {.own = mp_blocks_from_count(fan_mesh->verts.own.count)};
  mp_free(mp_verts_localize(&near, near_ids, map.new_rows));
  mp_ragged layout = {0};
  MP_SCRATCH mp_gid *fetched = fetch_fans(fan_mesh, &near, &layout);
  mp_verts_free(&near);

  MP_SCRATCH mp_gid *ids = mp_join(near_ids, map.new_rows, fetched, 2 * layout.items, sizeof *ids);
  MP_SCRATCH mp_lid *places =
      mp_verts_localize(&fan_mesh->verts, ids, map.new_rows + 2 * layout.items);
  append_fans(fan_mesh, &map, &layout, places);
  mp_ragged_free(&layout);
  mp_row_map_free(&map);
}

// From the own fans alone, and ghosts of at least the vertices that they name.
static void grow_halo(mp_fan_mesh *fan_mesh) {
  fan_mesh->own_blades = fan_mesh->fans.layout.items;
  for (int ring = 0; ring < 2 && mp_ranks() > 1; ring++)
    add_ring(fan_mesh);
}

// The arrays with a row for each vertex, own and ghost. The list is for free().
static mp_attribute *list_data(mp_fan_mesh *fan_mesh, int *array_count) {
  mp_fans *fans = &fan_mesh->fans;
  mp_attribute *arrays = MP_HOST_NEW(mp_attribute, fan_mesh->schema->field_count + 5);
  int count = 0;
  arrays[count++] = (mp_attribute){&fans->points, sizeof(mp_vec)};
  arrays[count++] = (mp_attribute){&fans->quadrics, sizeof *fans->quadrics};
  arrays[count++] = (mp_attribute){&fans->ids, sizeof *fans->ids};
  arrays[count++] = (mp_attribute){&fans->holds, sizeof *fans->holds};

  arrays[count++] = (mp_attribute){&fans->errors, sizeof *fans->errors};
  for (int at = 0; at < fan_mesh->schema->field_count; at++)
    if (is_blended(&fan_mesh->schema->fields[at]))
      arrays[count++] = (mp_attribute){&fan_mesh->field_values[at],
                                       mp_field_row_bytes(&fan_mesh->schema->fields[at])};
  *array_count = count;
  return arrays;
}

// Moves the own vertices' data into arrays with room for the ghosts, and fills those.
static void move_data(mp_fan_mesh *fan_mesh, const mp_lid *new_to_old) {
  int count;
  MP_HOST_SCRATCH mp_attribute *arrays = list_data(fan_mesh, &count);
  mp_attributes_gather(arrays, count, new_to_old, fan_mesh->verts.own.count,
                       mp_verts_count(&fan_mesh->verts));
  for (int at = 0; at < count; at++)
    mp_verts_fill_ghosts(&fan_mesh->verts, mp_attribute_rows(&arrays[at]), arrays[at].row_bytes);
}

static void add_ghosts(mp_fan_mesh *fan_mesh) {
  grow_halo(fan_mesh);
  if (mp_ranks() == 1)
    return;
  MP_SCRATCH mp_lid *own = mp_row_numbers(fan_mesh->verts.own.count);
  move_data(fan_mesh, own);
}

static void build_fans(mp_fan_mesh *fan_mesh, const mp_partition *partition,
                       const mp_fan_options *options) {
  const mp_lid owned = partition->verts.own.count;
  MP_SCRATCH uint64_t *regions = mp_partition_fetch_cells(partition, options->regions, 8);
  mp_fan_source source = {partition->cells, mp_stars_create(&partition->cells, owned), {{0}, 0, 0}};
  source.lines = mp_lines_find(
      &(mp_lines_source){partition->cells, source.stars, fan_mesh->fans.points, partition->ids,
                         regions, mp_cosine_beyond(options->feature_angle),
                         mp_corner_cosine(options->feature_angle), true, false});
  MP_SCRATCH int32_t *lengths = MP_NEW(int32_t, owned);
  fan_mesh->triangles =
      mp_comm_sum((int64_t)MP_LAUNCH(mp_measure_fans, owned, source, lengths)) / 3;
  fan_mesh->fans.layout = mp_ragged_from_lengths(lengths, owned);
  fan_mesh->fans.blades = MP_NEW(mp_blade, fan_mesh->fans.layout.items);
  fan_mesh->fans.quadrics = MP_NEW(mp_quadric, owned);
  fan_mesh->fans.holds = MP_NEW(uint8_t, owned);
  MP_SCRATCH double *weights = mp_partition_fetched(partition, options->weights, sizeof *weights);
  MP_LAUNCH(mp_fill_fans, owned, source, weights, options->pins_lines, fan_mesh->fans);
  mp_lines_free(&source.lines);
  mp_stars_free(&source.stars);
}

mp_fan_mesh mp_fan_mesh_create(mp_mesh *mesh, const mp_fan_options *options) {
  mp_partition *partition = mp_partition_of(mesh);
  const mp_lid owned = partition->verts.own.count;
  mp_fan_mesh fan_mesh = {.fans.points =
                              mp_partition_fetched(partition, mesh->points, sizeof(mp_vec)),
                          .schema = &mesh->schema,
                          .field_values = MP_HOST_NEW(void *, mesh->schema.field_count)};
  build_fans(&fan_mesh, partition, options);
  fan_mesh.fans.ids = mp_duplicate(partition->ids, owned, sizeof(mp_gid));
  fan_mesh.fans.errors = MP_NEW_ZEROED(double, owned);
  for (int at = 0; at < mesh->schema.field_count; at++)
    if (is_blended(&mesh->schema.fields[at]))
      fan_mesh.field_values[at] = mp_partition_fetched(
          partition, mesh->field_values[at], mp_field_row_bytes(&mesh->schema.fields[at]));
  fan_mesh.levels = MP_NEW(mp_level, fan_mesh.fans.layout.items);
  mp_fill(fan_mesh.levels, 0xff, (size_t)fan_mesh.fans.layout.items * sizeof *fan_mesh.levels);

  fan_mesh.verts.own = mp_blocks_from_count(owned);
  mp_free(mp_verts_localize(&fan_mesh.verts, partition->verts.ghost_ids, partition->verts.ghosts));
  mp_mesh_discard_partition(mesh);
  add_ghosts(&fan_mesh);
  return fan_mesh;
}

enum { SUCCESSIONS, LENGTHS, BLADES, LEVELS, FIRST_DATA };

void mp_fan_mesh_list(const mp_fan_mesh *fan_mesh, mp_carried *carried) {
  const mp_lid owned = fan_mesh->verts.own.count;
  const mp_carried_array arrays[FIRST_DATA] = {
      {fan_mesh->succession_count, 2 * sizeof(mp_gid), fan_mesh->successions, false},
      {owned, sizeof(int32_t), mp_ragged_lengths(&fan_mesh->fans.layout), true},
      {fan_mesh->own_blades, 2 * sizeof(mp_gid),
       mp_verts_name(&fan_mesh->verts, (mp_lid *)fan_mesh->fans.blades, 2 * fan_mesh->own_blades),
       true},
      {fan_mesh->own_blades, sizeof *fan_mesh->levels, fan_mesh->levels, false}};
  for (int at = 0; at < FIRST_DATA; at++)
    *MP_APPEND(carried->arrays, carried->count) = arrays[at];
  mp_fan_mesh copy = *fan_mesh;
  int count;
  MP_HOST_SCRATCH mp_attribute *data = list_data(&copy, &count);
  for (int at = 0; at < count; at++)
    *MP_APPEND(carried->arrays, carried->count) =
        (mp_carried_array){owned, data[at].row_bytes, mp_attribute_rows(&data[at]), false};
}

mp_fan_mesh mp_fan_mesh_restore(const mp_mesh *mesh, const mp_course *course) {
  const char *path = course->checkpoint_path;
  const json_t *saved = course->saved;
  mp_blocks share = mp_blocks_even(mp_checkpoint_carried_rows(saved, SUCCESSIONS));
  mp_fan_mesh fan_mesh = {.verts.own = mp_blocks_even(mp_checkpoint_carried_rows(saved, LENGTHS)),
                          .successions = mp_checkpoint_read_carried(path, saved, SUCCESSIONS,
                                                                    2 * sizeof(mp_gid), share.first,
                                                                    share.count),
                          .succession_count = share.count,
                          .schema = &mesh->schema,
                          .field_values = MP_HOST_NEW(void *, mesh->schema.field_count)};
  mp_blocks_free(&share);
  const mp_blocks *own = &fan_mesh.verts.own;
  MP_SCRATCH int32_t *lengths =
      mp_checkpoint_read_carried(path, saved, LENGTHS, sizeof *lengths, own->first, own->count);
  fan_mesh.fans.layout = mp_ragged_from_lengths(lengths, own->count);
  const mp_off blades = fan_mesh.fans.layout.items;
  MP_HOST_SCRATCH int64_t *starts = mp_comm_starts(blades);
  MP_SCRATCH mp_gid *ids =
      mp_checkpoint_read_carried(path, saved, BLADES, 2 * sizeof *ids, starts[mp_rank()], blades);
  fan_mesh.fans.blades = (mp_blade *)mp_verts_localize(&fan_mesh.verts, ids, 2 * blades);
  fan_mesh.levels = mp_checkpoint_read_carried(path, saved, LEVELS, sizeof *fan_mesh.levels,
                                               starts[mp_rank()], blades);
  int count;
  MP_HOST_SCRATCH mp_attribute *data = list_data(&fan_mesh, &count);
  for (int at = 0; at < count; at++) {
    void *rows = mp_checkpoint_read_carried(path, saved, FIRST_DATA + at, data[at].row_bytes,
                                            own->first, own->count);
    memcpy(data[at].variable, &rows, sizeof rows);
  }
  add_ghosts(&fan_mesh);
  return fan_mesh;
}

// The new index of every old vertex, own and ghost, among new ghosts that suffice for that.
static mp_lid *renumber_across_ranks(const mp_verts *old, mp_verts *new, const mp_row_map *map,
                                     const int32_t *stays, const mp_lid *partners) {
  MP_SCRATCH mp_gid *ids = MP_NEW(mp_gid, mp_verts_count(old));
  MP_LAUNCH(mp_rows_to_ids, old->own.count, map->old_to_new, new->own.first, ids);
  mp_verts_fill_ghosts(old, ids, sizeof *ids);
  MP_LAUNCH(mp_follow_survivors, old->own.count, partners, stays, ids);
  mp_verts_fill_ghosts(old, ids, sizeof *ids);
  return mp_verts_localize(new, ids, mp_verts_count(old));
}

void mp_fan_mesh_merge(mp_fan_mesh *fan_mesh, const int32_t *stays, const mp_lid *partners) {
  const bool is_spread = mp_ranks() > 1;
  mp_row_map map = mp_row_map_create(stays, is_spread ? NULL : partners, fan_mesh->verts.own.count);
  mp_verts verts = {.own = mp_blocks_from_count(map.new_rows)};
  MP_SCRATCH mp_lid *with_ghosts =
      is_spread ? renumber_across_ranks(&fan_mesh->verts, &verts, &map, stays, partners) : NULL;
  mp_verts_free(&fan_mesh->verts);
  fan_mesh->verts = verts;

  mp_fan_change change = {fan_mesh->fans.layout,
                          fan_mesh->fans.blades,
                          fan_mesh->levels,
                          partners,
                          is_spread ? with_ghosts : map.old_to_new,
                          map.new_to_old};
  MP_SCRATCH int32_t *lengths = MP_NEW(int32_t, map.new_rows);
  MP_LAUNCH(mp_measure_merged_fans, map.new_rows, change, lengths);
  fan_mesh->fans.layout = mp_ragged_from_lengths(lengths, map.new_rows);
  fan_mesh->fans.blades = MP_NEW(mp_blade, fan_mesh->fans.layout.items);
  fan_mesh->levels = MP_NEW(mp_level, fan_mesh->fans.layout.items);
  MP_LAUNCH(mp_merge_fans, map.new_rows, change, fan_mesh->fans.layout.offsets,
            fan_mesh->fans.blades, fan_mesh->levels);
  mp_ragged_free(&change.layout);
  mp_free(change.blades);
  mp_free(change.levels);

  grow_halo(fan_mesh);
  move_data(fan_mesh, map.new_to_old);

  mp_row_map_free(&map);
}

static void return_survivors(mp_fan_mesh *fan_mesh, mp_mesh *mesh) {
  mp_ragged_free(&fan_mesh->fans.layout);
  const void *spent[] = {fan_mesh->fans.blades, fan_mesh->fans.quadrics, fan_mesh->fans.holds,
                         fan_mesh->fans.errors, fan_mesh->levels};
  for (int at = 0; at < MP_COUNT_OF(spent); at++)
    mp_free(spent[at]);
  mp_scatter scatter =
      mp_scatter_create(&mesh->verts.own, fan_mesh->fans.ids, fan_mesh->verts.own.count);
  mp_free(fan_mesh->fans.ids);
  mp_scatter_rows(&scatter, fan_mesh->fans.points, sizeof(mp_vec), mesh->points);
  mp_free(fan_mesh->fans.points);
  for (int at = 0; at < mesh->schema.field_count; at++)
    if (is_blended(&mesh->schema.fields[at])) {
      mp_scatter_rows(&scatter, fan_mesh->field_values[at],
                      mp_field_row_bytes(&mesh->schema.fields[at]), mesh->field_values[at]);
      mp_free(fan_mesh->field_values[at]);
    }
  mp_scatter_free(&scatter);
  free(fan_mesh->field_values);
  mp_verts_free(&fan_mesh->verts);
}

static mp_gid *find_heirs(mp_fan_mesh *fan_mesh, const mp_blocks *own) {
  const mp_lid count = fan_mesh->succession_count;
  MP_SCRATCH mp_gid *gone = MP_NEW(mp_gid, count), *takers = MP_NEW(mp_gid, count);
  MP_LAUNCH(mp_split_successions, count, fan_mesh->successions, gone, takers);
  MP_FREE(fan_mesh->successions);
  mp_gid *heirs = mp_sequence(own->first, own->count);
  mp_scatter scatter = mp_scatter_create(own, gone, count);
  mp_scatter_rows(&scatter, takers, sizeof *takers, heirs);
  mp_scatter_free(&scatter);
  mp_follow_chains(heirs, own->count);
  return heirs;
}

// The triangles that are left are the mesh's own, with their corners moved to the heirs.
void mp_fan_mesh_finish(mp_fan_mesh *fan_mesh, mp_mesh *mesh) {
  return_survivors(fan_mesh, mesh);
  MP_SCRATCH mp_gid *heirs = find_heirs(fan_mesh, &mesh->verts.own);
  mp_mesh_merge_verts(mesh, heirs);
  MP_SCRATCH int32_t *stays = MP_NEW(int32_t, mesh->own_cells.count);
  MP_LAUNCH(mp_flag_uncollapsed, mesh->own_cells.count, mesh->cells, stays);
  mp_mesh_compact_cells(mesh, stays);
}
