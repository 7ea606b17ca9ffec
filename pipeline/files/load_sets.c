#include "pipeline/files/load_sets.h"

#include "kernels/base/host.h"
#include "kernels/files/load_sets_kernels.h"
#include "kernels/mesh/ids_kernels.h"
#include "pipeline/files/load.h"
#include "pipeline/files/row_numbers.h"
#include "pipeline/geometry/facets.h"
#include "pipeline/mesh/file_order.h"
#include "pipeline/mesh/measure.h"
#include "pipeline/mesh/sets.h"
#include "pipeline/parallel/comm.h"
#include "pipeline/parallel/scatter.h"
#include "pipeline/parallel/statistics.h"

#include <inttypes.h>
#include <stdlib.h>

enum { FEW_SETS = 64, MOST_TAGS = 256 };

// The output gives each set a byte in every row, so a file cannot imply any number of them.
static bool can_afford(const mp_mesh *mesh, int64_t sets) {
  return mesh->schema.set_count + sets <= MP_MAX_SETS &&
         (sets <= FEW_SETS || sets * mesh->own_cells.total <= (int64_t)1 << 30);
}

static int32_t *load_marks(const mp_column *marks, const mp_distribution *own) {
  const int64_t first = MP_MIN(own->first, marks->rows),
                rows = MP_MIN(own->count, marks->rows - first);
  int32_t *all = MP_NEW_ZEROED(int32_t, own->count);
  MP_SCRATCH int32_t *given = mp_column_load(marks, first, rows);
  mp_copy(all, given, (size_t)rows * sizeof *all);
  return all;
}

// Each rank reads a share of the list, and sends it to the members' owners.
static mp_scatter send_listed(const mp_source *source, const mp_source_set *given,
                              const mp_distribution *own, int64_t **faces) {
  const mp_listed_members *listed = &given->listed;
  mp_distribution share = mp_distribution_even(listed->rows.rows);
  MP_SCRATCH mp_gid *rows = mp_column_load(&listed->rows, share.first, share.count);
  mp_source_find_rows(source, mp_set_association(&given->set), rows, share.count);
  const mp_scatter scatter = mp_scatter_create(own, rows, share.count);
  if (faces)
    *faces = mp_route_move(&scatter.route, mp_column_load(&listed->faces, share.first, share.count),
                           sizeof **faces);
  mp_distribution_free(&share);
  return scatter;
}

static char *stand_in_name(int set) {
  return mp_format("/faces of %d", set); // No field of a file has a slash in its name.
}

static void load_faces(mp_mesh *mesh, const mp_source *source, const mp_source_set *given) {
  MP_SCRATCH int64_t *faces = NULL;
  mp_scatter scatter = send_listed(source, given, &mesh->own_cells, &faces);
  uint64_t *chosen = MP_NEW_ZEROED(uint64_t, mesh->own_cells.count / 8 + 1);
  const int64_t strays = mp_comm_sum((int64_t)MP_LAUNCH(
      mp_choose_listed_faces, scatter.route.arrived, .arrival_to_cell = scatter.arrival_to_row,
      .faces = faces, .has_vtk_order = given->listed.has_vtk_order, .cells = mesh->cells,
      .chosen = chosen));
  if (strays > 0)
    mp_warn("%" PRId64 " faces of the set \"%s\" are left out: their cells have no such face",
            strays, given->set.name);
  mp_scatter_free(&scatter);
  MP_HOST_SCRATCH char *name = stand_in_name(mp_mesh_add_set(mesh, given->set));
  mp_mesh_add_field(mesh, (mp_field){name, NULL, MP_ON_CELLS, MP_UINT8, 1, .rule = MP_RULE_MARKER},
                    chosen);
}

static int32_t *verts_of(const mp_mesh *mesh, MP_TAKES int32_t *of_cells) {
  int32_t *of_verts = MP_NEW_ZEROED(int32_t, mp_index_map_count(&mesh->verts));
  mp_mesh_flag_verts_of_cells(mesh, of_cells, of_verts);
  mp_free(of_cells);
  return of_verts;
}

// Cells below the mesh's dimension make a set of facets, or of nodes if they are vertex cells.
static void add_cells_as_set(mp_mesh *mesh, mp_set set, int dimension, MP_TAKES int32_t *flags) {
  if (dimension < mp_mesh_dimension(mesh))
    set.kind = dimension == 0 && !set.tag_field ? MP_NODE_SET : MP_FACET_SET;
  MP_SCRATCH int32_t *members = set.kind == MP_NODE_SET ? verts_of(mesh, flags) : flags;
  mp_mesh_join_set(mesh, mp_mesh_add_set(mesh, set), members);
}

static void load_set(mp_mesh *mesh, const mp_source *source, const mp_source_set *given) {
  if (given->listed.faces.rows > 0) {
    load_faces(mesh, source, given);
    return;
  }
  const mp_distribution *own = mp_mesh_rows(mesh, mp_set_association(&given->set));
  int32_t *marks = load_marks(&given->marks, own);
  if (given->listed.rows.rows > 0) {
    mp_scatter scatter = send_listed(source, given, own, NULL);
    MP_LAUNCH(mp_raise_flags, scatter.route.arrived, scatter.arrival_to_row, NULL, marks);
    mp_scatter_free(&scatter);
  }
  if (given->is_a_grid) {
    add_cells_as_set(mesh, given->set, mp_mesh_dimension_of(mesh, marks), marks);
    return;
  }
  mp_mesh_join_set(mesh, mp_mesh_add_set(mesh, given->set), marks);
  mp_free(marks);
}

// Lists the distinct tags in ascending order, and stops after MOST_TAGS + 1. Returns how many.
static int list_tags(const mp_mesh *mesh, const mp_tags *tags, MP_HOST uint64_t *keys) {
  int count = 0;
  for (uint64_t least = 0; count <= MOST_TAGS; least = keys[count++] + 1) {
    keys[count] =
        mp_comm_reduce(MP_OP_MIN, MP_LAUNCH(mp_find_next_tag, mesh->own_cells.count, *tags, least));
    if (keys[count] == MP_NOTHING)
      break;
  }
  return count;
}

static int32_t *flag_tagged(const mp_mesh *mesh, const mp_tags *tags, uint64_t key) {
  int32_t *flags = MP_NEW(int32_t, mesh->own_cells.count);
  MP_LAUNCH(mp_flag_tagged, mesh->own_cells.count, *tags, key, flags);
  return flags;
}

// If most facets have a value of their own, the field holds ids and not tags.
static bool are_few(const mp_mesh *mesh, const mp_tags *tags, int count) {
  MP_SCRATCH int32_t *flags = flag_tagged(mesh, tags, MP_NOTHING);
  return count <= MP_MAX(8, mp_count_flags(flags, mesh->own_cells.count) / 2);
}

static void add_tag_sets(mp_mesh *mesh, const mp_source_tags *given, const mp_tags *tags) {
  uint64_t keys[MOST_TAGS + 1];
  int count = list_tags(mesh, tags, keys);
  if (count == 0 || (tags->field.is_real && keys[0] == 0))
    return;
  const bool are_too_many = count > MOST_TAGS || !can_afford(mesh, count);
  if (are_too_many && given->names_its_grid)
    mp_warn("%s has too many values to make a set of each; it is carried as a field", given->field);
  if (are_too_many || (!given->names_its_grid && !are_few(mesh, tags, count))) {
    // Cells whose tag really is -1 still need a set, to tell them from those with no value.
    keys[0] = ~MP_SIGN_BIT;
    MP_SCRATCH int32_t *flags = flag_tagged(mesh, tags, keys[0]);
    count = mp_count_flags(flags, mesh->own_cells.count) > 0;
  }
  for (int at = 0; at < count; at++) {
    const int64_t id = (int64_t)(keys[at] ^ MP_SIGN_BIT);
    const bool is_whole_grid = count == 1 && given->names_its_grid && !are_too_many;
    MP_HOST_SCRATCH char *name =
        is_whole_grid ? mp_text_copy(given->field) : mp_format("%s_%" PRId64, given->field, id);
    add_cells_as_set(mesh, (mp_set){name, MP_CELL_SET, true, id, .tag_field = given->field},
                     tags->dimension, flag_tagged(mesh, tags, keys[at]));
  }
}

void mp_mesh_load_sets(mp_mesh *mesh, const mp_source *source, uint8_t *const *is_uncovered) {
  const mp_source_sets *all = &source->sets;
  int implied = 0;
  for (int at = 0; at < all->set_count; at++)
    implied += all->sets[at].is_implied;
  const bool loads_implied = can_afford(mesh, implied);
  if (!loads_implied)
    mp_warn("%s has too many named blocks or grids, %d, to make a set of each",
            source->options->path, implied);
  if (all->set_count - implied > MP_MAX_SETS)
    mp_fail(MP_BAD_INPUT, "%s has more than %d sets; input.sets = false leaves them out",
            source->options->path, MP_MAX_SETS);

  for (const mp_source_tags *given = all->tags; given < all->tags + all->tags_count; given++) {
    const int at = mp_schema_find(&mesh->schema, MP_ON_CELLS, given->field);
    for (int dimension = mp_mesh_dimension(mesh) - !given->names_its_grid;
         at >= 0 && dimension >= 0; dimension--)
      add_tag_sets(mesh, given,
                   &(mp_tags){mp_mesh_stored_field(mesh, at), is_uncovered[at], mesh->cells.types,
                              dimension});
  }
  for (int at = 0; at < all->set_count && mp_agree(); at++)
    if (loads_implied || !all->sets[at].is_implied)
      load_set(mesh, source, &all->sets[at]);
}

// The index of a set's stand-in among the fields, or -1.
static int find_stand_in(const mp_mesh *mesh, int set) {
  MP_HOST_SCRATCH char *name = stand_in_name(set);
  return mp_schema_find(&mesh->schema, MP_ON_CELLS, name);
}

// The sides that any set lists. `*places` gets each one's place in its cell.
static mp_facets list_faces(const mp_mesh *mesh, uint8_t **places) {
  const mp_lid cells = mesh->own_cells.count;
  MP_SCRATCH uint8_t *chosen = MP_NEW_ZEROED(uint8_t, cells);
  MP_SCRATCH int32_t *counts = MP_NEW_ZEROED(int32_t, cells);
  for (int set = 0; set < mesh->schema.set_count; set++)
    if (find_stand_in(mesh, set) >= 0)
      MP_LAUNCH(mp_unite_chosen_sides, cells, mesh->cells,
                mesh->field_values[find_stand_in(mesh, set)], chosen, counts);
  mp_row_map map = mp_row_map_create(counts, NULL, cells);
  mp_facets faces = {.cells.types = MP_NEW(uint8_t, map.new_rows)};
  MP_SWAP(faces.face_to_cell, map.new_to_old);
  *places = MP_NEW(uint8_t, map.new_rows);
  MP_SCRATCH int32_t *lengths = MP_NEW(int32_t, map.new_rows);
  MP_LAUNCH(mp_measure_chosen_sides, map.new_rows, .cells = mesh->cells, .chosen = chosen,
            .first_facets = map.old_to_new, .facet_to_cell = faces.face_to_cell, .places = *places,
            .types = faces.cells.types, .lengths = lengths);
  faces.cells.layout = mp_common_layout(lengths, map.new_rows);
  faces.cells.corner_to_vert = MP_NEW(mp_lid, faces.cells.layout.items);
  MP_LAUNCH(mp_write_chosen_sides, map.new_rows, mesh->cells, faces.face_to_cell, *places,
            faces.cells);
  mp_row_map_free(&map);
  return faces;
}

static void add_faces(mp_mesh *mesh) {
  const mp_lid first = mesh->own_cells.count;
  MP_SCRATCH uint8_t *places = NULL;
  mp_facets faces = list_faces(mesh, &places);
  mp_mesh_append_cells(mesh, &faces.cells, faces.face_to_cell);
  for (int set = 0; set < mesh->schema.set_count; set++) {
    const int stand_in = find_stand_in(mesh, set);
    if (stand_in < 0)
      continue;
    MP_SCRATCH int32_t *sides = MP_NEW(int32_t, mesh->own_cells.count);
    MP_LAUNCH(mp_find_chosen_members, mesh->own_cells.count, .cells = mesh->cells,
              .first_facet = first, .facet_to_cell = faces.face_to_cell, .places = places,
              .chosen = mesh->field_values[stand_in], .sides = sides);
    mp_mesh_join_set(mesh, set, sides);
    mp_mesh_remove_field(mesh, stand_in);
  }
  mp_facets_free(&faces);
  mp_mesh_merge_added_facets(mesh, first);
  mp_mesh_return_to_file_order(mesh);
}

void mp_mesh_finish_sets(mp_mesh *mesh) {
  if (mesh->schema.set_count == 0)
    return;
  for (int set = 0; set < mesh->schema.set_count; set++)
    if (find_stand_in(mesh, set) >= 0)
      add_faces(mesh); // Those of all the sets.
  mp_mesh_demote_overlapping_blocks(mesh, NULL);
}
