#include "pipeline/files/given_ids.h"

#include "kernels/files/arrays_kernels.h"
#include "kernels/files/numbers_kernels.h"
#include "kernels/mesh/fields_kernels.h"
#include "kernels/mesh/ids_kernels.h"
#include "pipeline/files/arrays.h"
#include "pipeline/parallel/comm.h"
#include "pipeline/parallel/duplicates.h"
#include "pipeline/parallel/ids.h"

#include <inttypes.h>

static const char *const row_names[] = {[MP_ON_POINTS] = "point", [MP_ON_CELLS] = "cell"};

// For each given row, the global index of the first row with its id that a rank owns.
static mp_gid *find_firsts(const mp_mesh *mesh, mp_association association,
                           const mp_given_rows *given) {
  const mp_distribution *own = mp_mesh_rows(mesh, association);
  const uint64_t absurd = MP_LAUNCH(mp_find_absurd_id, given->count, given->ids);
  if (absurd != MP_NOTHING)
    mp_arrays_refuse("%s %" PRIu64 " has an id below 0, or of 2^62 or more", row_names[association],
                     absurd);
  MP_SCRATCH mp_gid *selves = MP_NEW(mp_gid, given->count);
  MP_LAUNCH(mp_rank_named_rows, given->count, own->count, own->first, selves);
  const mp_row_keys keys = {mp_ragged_uniform(given->count, 1), given->ids, .ids = selves};
  mp_gid *firsts = mp_find_duplicates_at(&keys, mp_duplicate(selves, given->count, sizeof *selves),
                                         mp_row_keys_bucket(&keys, mp_ranks()));
  const bool must_be_first = association == MP_ON_CELLS;
  const uint64_t misnamed =
      mp_comm_reduce(MP_OP_MIN, MP_LAUNCH(mp_find_misnamed, given->count, given->ids, selves,
                                          firsts, must_be_first));
  if (misnamed != MP_NOTHING)
    mp_fail(MP_BAD_INPUT, MP_ARRAYS_NAME ": the %s with the id %" PRIu64 " is %s",
            row_names[association], misnamed ^ MP_SIGN_BIT,
            must_be_first ? "given twice; leave out ghost cells" : "a ghost that no rank owns");
  return firsts;
}

static void require_equal(const mp_mesh *mesh, mp_stored_field field, const char *name,
                          const mp_gid *ids, const mp_gid *firsts) {
  const mp_lid count = mesh->verts.own.count;
  MP_SCRATCH uint64_t *labels = MP_NEW(uint64_t, count);
  MP_LAUNCH(mp_label_rows, count, field, labels);
  MP_SCRATCH uint64_t *of_firsts = mp_look_up(count, labels, sizeof *labels, firsts, count);
  const uint64_t id =
      mp_comm_reduce(MP_OP_MIN, MP_LAUNCH(mp_find_unequal_copy, count, labels, of_firsts, ids));
  if (id != MP_NOTHING)
    mp_fail(MP_BAD_INPUT,
            MP_ARRAYS_NAME ": the point with the id %" PRIu64 " is owned twice, with different %s; "
                           "make the copies equal, or all but one a ghost",
            id, name);
}

static void require_equal_copies(const mp_mesh *mesh, const mp_gid *ids, const mp_gid *firsts) {
  require_equal(mesh, (mp_stored_field){mesh->points, sizeof(double), 3, true, true}, "coordinates",
                ids, firsts);
  for (int at = 0; at < mesh->schema.field_count; at++) {
    const mp_field *field = &mesh->schema.fields[at];
    if (field->association == MP_ON_POINTS && !field->is_temporary)
      require_equal(mesh, mp_mesh_stored_field(mesh, at), field->name, ids, firsts);
  }
}

void mp_mesh_adopt_point_ids(mp_mesh *mesh, mp_given_rows *given) {
  const mp_lid owned = mesh->verts.own.count;
  const mp_gid first = mesh->verts.own.first;
  MP_SCRATCH mp_gid *firsts = find_firsts(mesh, MP_ON_POINTS, given);
  MP_SCRATCH mp_lid *given_to_vert = mp_index_map_set_ghosts(&mesh->verts, firsts, given->count);
  mp_corners_rewrite(mesh->cells.corner_to_vert, mesh->cells.layout.items, given_to_vert, NULL,
                     mesh->cells.corner_to_vert);
  MP_SCRATCH int32_t *is_first = MP_NEW(int32_t, owned);
  MP_LAUNCH(mp_flag_lowest_ids, owned, firsts, first, is_first);
  mp_row_map kept = mp_row_map_create(is_first, NULL, owned);
  if (mp_comm_sum(owned - kept.new_rows) > 0) {
    require_equal_copies(mesh, given->ids, firsts);
    mp_mesh_compact_verts(mesh, is_first, NULL, NULL);
  }
  mp_gid *ids = mp_gather(given->ids, sizeof *ids, kept.new_to_old, kept.new_rows);
  mp_ids_close_gaps(ids, &mesh->verts.own);
  mesh->ids[MP_ON_POINTS] = ids;

  MP_SCRATCH mp_gid *ids_of_owned = MP_NEW_ZEROED(mp_gid, owned);
  mp_place_into(ids_of_owned, ids, sizeof *ids, kept.new_to_old, kept.new_rows);
  given->origins = mp_look_up(owned, ids_of_owned, sizeof *ids, firsts, given->count);
  mp_row_map_free(&kept);
}

void mp_mesh_adopt_cell_ids(mp_mesh *mesh, mp_given_rows *given) {
  mp_free(find_firsts(mesh, MP_ON_CELLS, given));
  given->origins = mp_duplicate(given->ids, given->count, sizeof(mp_gid));
  mp_ids_close_gaps(given->origins, &mesh->own_cells);
  mesh->ids[MP_ON_CELLS] = mp_duplicate(given->origins, given->count, sizeof(mp_gid));
}
