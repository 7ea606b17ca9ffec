#include "pipeline/topology/sides.h"

#include "pipeline/parallel/comm.h"
#include "pipeline/topology/clean.h"

static void match_across_ranks(const mp_mesh *mesh, mp_sides *sides) {
  MP_SCRATCH int32_t *is_shared = mp_index_map_flag_shared(&mesh->verts);
  MP_SCRATCH int32_t *may_cross = MP_NEW(int32_t, sides->copies.rows);
  MP_LAUNCH(mp_flag_border_sides, sides->copies.rows, sides->list, sides->copies.row_to_label,
            is_shared, may_cross);
  mp_row_map border = mp_row_map_create(may_cross, NULL, sides->copies.rows);
  MP_FREE(may_cross);

  const bool has_quads = mesh->types & ~(MP_TYPE_BIT(MP_TET) | MP_TYPE_BIT(MP_TRIANGLE));
  const mp_ragged layout =
      mp_ragged_uniform(border.new_rows, sides->list.are_faces ? 3 + has_quads : 2);
  MP_SCRATCH mp_gid *words = MP_NEW(mp_gid, layout.items), *ids = MP_NEW(mp_gid, layout.rows);
  MP_LAUNCH(mp_key_border_sides, layout.rows, .list = sides->list, .key_to_side = border.new_to_old,
            .vert_indices = mp_index_map_ids(&mesh->verts),
            .cell_ids = mp_mesh_own_ids(mesh, MP_ON_CELLS), .width = layout.width, .keys = words,
            .ids = ids);
  const mp_row_keys keys = {layout, words, .ids = ids};
  mp_equivalence_join_ranks(&sides->copies, border.new_to_old, &keys,
                            mp_mesh_find_meeting_ranks(mesh, &keys, 0));
  mp_row_map_free(&border);
}

mp_sides mp_sides_list(const mp_mesh *mesh, mp_side_choice choice) {
  const mp_lid cells = mesh->own_cells.count;
  MP_SCRATCH int32_t *counts = MP_NEW(int32_t, cells);
  MP_LAUNCH(mp_choose_sides, cells, .cells = mesh->cells, .choice = choice, .counts = counts);
  mp_sides sides = {.of_cells = mp_row_map_create(counts, NULL, cells)};
  const mp_lid count = sides.of_cells.new_rows;
  int32_t *side_to_place = MP_NEW(int32_t, count);
  MP_LAUNCH(mp_choose_sides, cells, .cells = mesh->cells, .choice = choice,
            .first_sides = sides.of_cells.old_to_new, .side_to_place = side_to_place);
  sides.list =
      (mp_side_list){mesh->cells, choice.are_faces, sides.of_cells.new_to_old, side_to_place};
  return sides;
}

mp_sides mp_sides_create(const mp_mesh *mesh, mp_side_choice choice) {
  mp_sides sides = mp_sides_list(mesh, choice);
  const mp_lid count = sides.of_cells.new_rows;

  const mp_ragged layout = mp_ragged_uniform(count, choice.are_faces ? 2 : 1);
  MP_SCRATCH uint64_t *keys = MP_NEW(uint64_t, layout.items);
  MP_SCRATCH mp_gid *vert_ids = choice.wants_senses ? mp_mesh_vert_ids(mesh) : NULL;
  sides.senses = choice.wants_senses ? MP_NEW(uint8_t, count) : NULL;
  MP_LAUNCH(mp_key_sides, count, sides.list, vert_ids, keys, sides.senses);
  sides.copies = mp_equivalence_of_equal(&(mp_row_keys){layout, .words = keys});
  MP_FREE(keys);
  if (mp_ranks() > 1)
    match_across_ranks(mesh, &sides);
  return sides;
}

void mp_sides_free(mp_sides *sides) {
  mp_row_map_free(&sides->of_cells);
  MP_FREE(sides->list.side_to_place);
  MP_FREE(sides->senses);
  mp_equivalence_free(&sides->copies);
}
