#include "pipeline/files/load_arrays.h"

#include "kernels/base/host.h"
#include "kernels/files/arrays_kernels.h"
#include "kernels/mesh/ids_kernels.h"
#include "pipeline/files/assemble.h"
#include "pipeline/files/given_ids.h"
#include "pipeline/files/load.h"
#include "pipeline/mesh/file_order.h"
#include "pipeline/mesh/sets.h"
#include "pipeline/parallel/comm.h"
#include "pipeline/topology/clean.h"

#include <inttypes.h>

static void *load(const void *callers, int64_t count, size_t item_bytes) {
  void *array = mp_alloc(count, item_bytes);
  mp_copy_in(array, callers, (size_t)count * item_bytes);
  return array;
}

// The values where a kernel can read them. `*copy` gets the array to free, if that took one.
static void *reach(const void *callers, int64_t count, size_t item_bytes, void **copy) {
  return mp_backend()->is_host ? (void *)callers : (*copy = load(callers, count, item_bytes));
}

static void load_points(mp_mesh *mesh, const mp_mesh_arrays *arrays) {
  const size_t bytes = mp_number_bytes(mesh->schema.point_type);
  const int64_t count = 3 * arrays->owned;
  MP_SCRATCH void *copy = NULL;
  const void *given = reach(arrays->points, count, bytes, &copy);
  mesh->points = MP_NEW(double, count);
  const uint64_t bad = MP_LAUNCH(mp_adopt_coordinates, count, given, (int)bytes, mesh->points);
  if (bad != MP_NOTHING)
    mp_arrays_refuse("point %" PRIu64 " has a coordinate that is not finite", bad / 3);
}

static int32_t *load_types_and_lengths(mp_mesh *mesh, const mp_mesh_arrays *arrays) {
  const mp_lid count = mesh->own_cells.count;
  int32_t *lengths = MP_NEW(int32_t, count);
  mesh->cells.types = MP_NEW(uint8_t, count);
  if (!arrays->types || count == 0) {
    mp_fill(mesh->cells.types, arrays->cell_type, (size_t)count);
    MP_LAUNCH(mp_fill_numbers, count, mp_shape_of(arrays->cell_type).corners, lengths);
    return lengths;
  }
  mp_copy_in(mesh->cells.types, arrays->types, (size_t)count);
  MP_SCRATCH void *copy = NULL;
  const mp_stored_indices offsets = {
      reach(arrays->offsets, count + 1, mp_number_bytes(arrays->index_type), &copy),
      arrays->index_type == MP_INT64};
  const uint64_t bad = MP_LAUNCH(mp_adopt_offsets, count, mesh->cells.types, offsets, lengths);
  if (bad == MP_NOTHING)
    return lengths;
  uint8_t type;
  mp_download(&type, mesh->cells.types + bad / 2, sizeof type);
  if (bad % 2)
    mp_arrays_refuse("the offsets must rise from 0, and do not at cell %" PRIu64, bad / 2);
  else
    mp_arrays_refuse_type((int64_t)(bad / 2), type);
  return lengths;
}

// The corners are left as rows of the given points.
static void load_cells(mp_mesh *mesh, const mp_mesh_arrays *arrays) {
  MP_SCRATCH int32_t *lengths = load_types_and_lengths(mesh, arrays);
  const uint64_t misfit = mp_mesh_lay_out_cells(mesh, lengths);
  if (misfit != MP_NOTHING) {
    MP_HOST_SCRATCH char *where =
        mp_format(MP_ARRAYS_NAME ", cell %" PRIu64 " of rank %d", misfit, mp_rank());
    mp_mesh_refuse_misfit(mesh, lengths, (mp_lid)misfit, where);
  }
  MP_FREE(lengths);
  const mp_off count = mesh->cells.layout.items;
  const mp_lid points = (mp_lid)arrays->counts[MP_ON_POINTS];
  MP_SCRATCH void *copy = NULL;
  const mp_stored_indices corners = {
      reach(arrays->corners, count, mp_number_bytes(arrays->index_type), &copy),
      arrays->index_type == MP_INT64};
  mesh->cells.corner_to_vert = MP_NEW(mp_lid, count);
  const uint64_t bad =
      MP_LAUNCH(mp_adopt_corners, count, corners, points, mesh->cells.corner_to_vert);
  if (bad != MP_NOTHING)
    mp_arrays_refuse("corner %" PRIu64 " is not one of its %d points, which count from 0", bad,
                     points);
  mp_mesh_topology_changed(mesh);
}

static void load_fields(mp_mesh *mesh, const mp_mesh_arrays *arrays, const mp_schema *described,
                        bool joins_pieces) {
  const int id_field = mp_schema_find_global_ids(described);
  for (int at = 0; at < described->field_count; at++) {
    mp_field field = described->fields[at];
    const bool joins = joins_pieces && (at == id_field || strcmp(field.name, MP_GHOST_FIELD) == 0);
    field.rule = MP_RULE_BY_DEFAULT; // Copies of a row are not parts of it.
    if (!field.is_temporary || joins)
      mp_mesh_add_field(mesh, field,
                        load(arrays->field_values[at], mp_mesh_rows(mesh, field.association)->count,
                             mp_field_row_bytes(&field)));
  }
}

static void load_sets(mp_mesh *mesh, const mp_mesh_arrays *arrays) {
  for (int at = 0; at < arrays->schema.set_count && !mp_failed(); at++) {
    const mp_set *set = &arrays->schema.sets[at];
    const mp_lid rows = mp_mesh_rows(mesh, mp_set_association(set))->count;
    MP_SCRATCH uint8_t *marks = load(arrays->set_marks[at], rows, sizeof *marks);
    MP_SCRATCH int32_t *sides = MP_NEW(int32_t, rows);
    MP_LAUNCH(mp_adopt_marks, rows, marks, sides);
    mp_mesh_join_set(mesh, mp_mesh_add_set(mesh, *set), sides);
  }
}

static void require_separate_blocks(mp_mesh *mesh, const mp_schema *given) {
  mp_mesh_demote_overlapping_blocks(mesh, NULL);
  for (int at = 0; at < mesh->schema.set_count; at++) {
    MP_HOST_SCRATCH char *label = mp_set_label(&given->sets[at]);
    if (mesh->schema.sets[at].kind != given->sets[at].kind)
      mp_fail(MP_BAD_INPUT,
              MP_ARRAYS_NAME
              ": the block %s shares cells with an earlier one; make it a set of cells",
              label);
  }
}

static bool has_ghost_flags(const mp_schema *schema) {
  return mp_schema_find(schema, MP_ON_POINTS, MP_GHOST_FIELD) >= 0 ||
         mp_schema_find(schema, MP_ON_CELLS, MP_GHOST_FIELD) >= 0;
}

// As if each rank's rows were a partition of one file. The rows of a single rank may be several
// pieces end to end, of which only the ghost flags tell.
static void join_pieces(mp_mesh *mesh, int64_t givers) {
  const mp_lid count = mesh->verts.own.count;
  const mp_gid cells = mesh->own_cells.total;
  const int flags = mp_schema_find(&mesh->schema, MP_ON_POINTS, MP_GHOST_FIELD);
  MP_SCRATCH int32_t *blocks = MP_NEW_ZEROED(int32_t, count), *pieces = MP_NEW(int32_t, count);
  if (givers == 1 && flags >= 0)
    MP_LAUNCH(mp_set_copies_apart, count, mesh->field_values[flags], pieces);
  else
    MP_LAUNCH(mp_fill_numbers, count, mp_rank(), pieces);
  MP_HOST_SCRATCH uint8_t **is_uncovered = MP_HOST_NEW(uint8_t *, mesh->schema.field_count);
  mp_mesh_join_partitions(mesh, blocks, pieces, is_uncovered);
  if (givers == 1 && mesh->own_cells.total < cells)
    mp_warn("%" PRId64 " cells are dropped, as " MP_GHOST_FIELD " marks them as copies",
            cells - mesh->own_cells.total);
}

// Ranks may all give the same points, but then each with its own cells.
static void refuse_whole_on_every_rank(mp_mesh *mesh, const mp_mesh_arrays *arrays,
                                       int64_t givers) {
  if (givers < 2 || mp_comm_sum(arrays->owned) != givers * mesh->verts.own.total)
    return;
  MP_SCRATCH mp_gid *firsts = mp_mesh_find_first_cells(mesh);
  const mp_distribution *own = &mesh->own_cells;
  const int64_t copies =
      mp_comm_sum((int64_t)MP_LAUNCH(mp_count_redirected, own->count, firsts, own->first));
  if (copies > 0 && copies * givers >= own->total * (givers - 1))
    mp_fail(MP_BAD_INPUT,
            MP_ARRAYS_NAME ": the ranks all give the same cells; give each its own "
                           "part, or the whole mesh to one and nothing to the others");
}

// Gives the mesh ids, if the caller has. Otherwise its rows are in file order.
static void order_rows(mp_mesh *mesh, const mp_mesh_arrays *arrays, const bool has_ids[2],
                       mp_lineage *lineage) {
  if (!has_ids[MP_ON_POINTS])
    mp_free(mp_index_map_set_ghosts(&mesh->verts, NULL, 0));
  mp_lineage unwanted = {0};
  for (mp_association association = MP_ON_POINTS; association <= MP_ON_CELLS; association++) {
    mp_given_rows *given = &(lineage ? lineage : &unwanted)->given[association];
    given->count = (mp_lid)arrays->counts[association];
    if (has_ids[association]) {
      given->ids = load(arrays->ids[association], given->count, sizeof(mp_gid));
      (association == MP_ON_POINTS ? mp_mesh_adopt_point_ids : mp_mesh_adopt_cell_ids)(mesh, given);
    } else if (lineage) {
      given->origins = mp_sequence(mp_mesh_rows(mesh, association)->first, given->count);
    }
    given->total = mp_mesh_rows(mesh, association)->total;
  }
  mp_lineage_free(&unwanted);
  mp_mesh_sort_own_rows(mesh);
}

bool mp_mesh_load_arrays(mp_mesh *mesh, const mp_input_options *input, bool adds_original_ids,
                         mp_lineage *lineage) {
  const mp_mesh_arrays *arrays = input->arrays;
  mp_schema described = mp_arrays_describe(input);
  const bool has_ids[] = {
      mp_comm_sum(arrays->counts[MP_ON_POINTS] > 0 && arrays->ids[MP_ON_POINTS]) > 0,
      mp_comm_sum(arrays->counts[MP_ON_CELLS] > 0 && arrays->ids[MP_ON_CELLS]) > 0};
  const int64_t givers = mp_comm_sum(arrays->owned > 0);
  const bool joins_pieces = !has_ids[MP_ON_POINTS] && (givers > 1 || has_ghost_flags(&described));
  *mesh = (mp_mesh){.verts.own = mp_distribution_from_count((mp_lid)arrays->owned),
                    .schema = {.point_type = described.point_type,
                               .periodicity = described.periodicity,
                               .lineage = lineage}};
  mesh->own_cells = mp_distribution_from_count((mp_lid)arrays->counts[MP_ON_CELLS]);
  load_points(mesh, arrays);
  load_cells(mesh, arrays);
  load_fields(mesh, arrays, &described, joins_pieces);
  if (input->sets)
    load_sets(mesh, arrays);
  if (mp_agree())
    order_rows(mesh, arrays, has_ids, lineage);
  if (mp_agree() && (adds_original_ids || lineage)) {
    mp_mesh_add_original_ids(mesh, MP_ON_POINTS);
    mp_mesh_add_original_ids(mesh, MP_ON_CELLS);
  }
  if (mp_agree() && joins_pieces)
    join_pieces(mesh, givers);
  if (mp_agree())
    mp_mesh_finish_loading(mesh, &described);
  if (mp_agree() && !has_ids[MP_ON_CELLS])
    refuse_whole_on_every_rank(mesh, arrays, givers);
  if (mp_agree() && mesh->schema.set_count > 0)
    require_separate_blocks(mesh, &arrays->schema);
  mp_schema_free(&described);
  return mp_agree();
}
