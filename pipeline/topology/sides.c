#include "pipeline/topology/sides.h"

mp_sides mp_sides_create(const mp_mesh *mesh, mp_side_choice choice) {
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

  const bool has_quads = mesh->types & ~(MP_TYPE_BIT(MP_TET) | MP_TYPE_BIT(MP_TRIANGLE));
  const mp_ragged layout = mp_ragged_uniform(count, choice.are_faces ? 3 + has_quads : 2);
  MP_SCRATCH mp_gid *keys = MP_NEW(mp_gid, layout.items);
  sides.senses = MP_NEW(uint8_t, count);
  MP_LAUNCH(mp_key_sides, count, .list = sides.list, .ids = mp_index_map_ids(&mesh->verts),
            .width = layout.width, .keys = keys, .senses = sides.senses);
  sides.copies = mp_equivalence_of_equal(&(mp_row_keys){layout, keys, false});
  return sides;
}

void mp_sides_free(mp_sides *sides) {
  mp_row_map_free(&sides->of_cells);
  MP_FREE(sides->list.side_to_place);
  MP_FREE(sides->senses);
  mp_equivalence_free(&sides->copies);
}
