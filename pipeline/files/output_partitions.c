#include "pipeline/files/output_partitions.h"

#include "kernels/array/compact.h"
#include "kernels/base/host.h"
#include "kernels/mesh/ids_kernels.h"
#include "pipeline/parallel/comm.h"
#include "pipeline/parallel/selection.h"

enum { HILBERT_LEVELS = 21, KEY_BITS = 3 * HILBERT_LEVELS };

// Splits the keys into at most `*pieces` ranges of equal count, and returns the first key of each,
// on the host. All keys count, as samples would differ with the ranks.
static int64_t *find_first_keys(const uint64_t *keys, const mp_distribution *own, int *pieces) {
  MP_SCRATCH uint64_t *sorted = mp_duplicate(keys, own->count, sizeof *keys);
  mp_free(mp_sort(&sorted, own->count, KEY_BITS));
  const int wanted = *pieces;
  MP_HOST_SCRATCH int64_t *positions = mp_even_positions(own->count, wanted);
  int64_t *firsts = mp_select_keys(sorted, own->count, KEY_BITS, positions, wanted);
  *pieces = 1;
  for (int piece = 1; piece < wanted; piece++)
    if (firsts[piece] != firsts[*pieces - 1])
      firsts[(*pieces)++] = firsts[piece];
  return firsts;
}

// Returns each cell's piece, by cutting the Hilbert curve through the cells' first vertices.
static int64_t *distribute_cells(const mp_mesh *mesh, int *pieces) {
  const mp_box box = mp_mesh_box(mesh);
  const mp_lid cells = mesh->own_cells.count;
  MP_SCRATCH uint64_t *own_keys =
      mp_hilbert_keys(mesh->points, mesh->verts.own.count, &box, HILBERT_LEVELS);
  MP_SCRATCH mp_gid *vert_keys = mp_index_map_with_ghosts(&mesh->verts, own_keys, sizeof *own_keys);
  MP_SCRATCH mp_gid *keys = MP_NEW(mp_gid, cells);
  MP_LAUNCH(mp_label_cells, cells, mesh->cells, vert_keys, keys);
  MP_HOST_SCRATCH int64_t *host_firsts =
      find_first_keys((uint64_t *)keys, &mesh->own_cells, pieces);
  MP_SCRATCH int64_t *firsts = mp_alloc_from_host(host_firsts, *pieces, sizeof *firsts);
  uint64_t *cell_to_piece = MP_NEW(uint64_t, cells);
  MP_LAUNCH(mp_find_owners, cells, keys, firsts, *pieces, cell_to_piece);
  return (int64_t *)cell_to_piece;
}

// A vertex belongs to the first piece whose own cells touch it; an unused one, to the first piece.
mp_output_partitions mp_output_partitions_cut(const mp_mesh *mesh, int wanted) {
  int64_t *cell_to_piece = distribute_cells(mesh, &wanted);
  int64_t *vert_to_piece = mp_index_map_highest(&mesh->verts);
  MP_LAUNCH(mp_claim_verts, mesh->own_cells.count, mesh->cells, cell_to_piece, vert_to_piece);
  mp_index_map_reduce(&mesh->verts, vert_to_piece, 1, MP_OP_MIN);
  MP_LAUNCH(mp_claim_unused_verts, mesh->verts.own.count, vert_to_piece, wanted);
  return (mp_output_partitions){wanted,
                                {[MP_ON_POINTS] = vert_to_piece, [MP_ON_CELLS] = cell_to_piece}};
}

void mp_output_partitions_free(mp_output_partitions *pieces) {
  MP_FREE(pieces->owners[MP_ON_POINTS]);
  MP_FREE(pieces->owners[MP_ON_CELLS]);
}

static mp_output_partition_runs place_runs(const int64_t *starts, int count) {
  mp_output_partition_runs runs = {0};
  memcpy(runs.starts, starts, ((size_t)count + 1) * sizeof *starts);
  int ranks;
  MP_HOST_SCRATCH int64_t *all =
      mp_comm_gather_all(starts, 1, ((size_t)count + 1) * sizeof *starts, &ranks);
  for (int rank = 0; rank < ranks; rank++)
    for (int piece = 0; piece < count; piece++) {
      const int64_t *run = &all[rank * (count + 1) + piece];
      runs.firsts[piece] += rank < mp_rank() ? run[1] - run[0] : 0;
      runs.totals[piece] += run[1] - run[0];
    }
  return runs;
}

// The points or the cells of a batch: a copy of each row for each piece that holds it.
typedef struct {
  uint64_t *masks; // For each row of the mesh, a bit for each piece that holds it.
  mp_row_map copies;
  mp_lid *row_to_copy; // Sorts the copies by piece.
  uint64_t *bits;      // For each sorted row, its piece's bit number.
} holdings;

static void spread_to_verts(const mp_mesh *mesh, holdings held[2]) {
  uint64_t *masks = held[MP_ON_POINTS].masks;
  MP_LAUNCH(mp_spread_to_verts, mesh->own_cells.count, mesh->cells, held[MP_ON_CELLS].masks, masks);
  mp_index_map_allreduce(&mesh->verts, (int64_t *)masks, 1, MP_OP_OR);
}

// A piece holds its own rows, the cells that touch its own cells, and all their vertices.
static void find_holders(const mp_mesh *mesh, const mp_output_partitions *pieces, int first,
                         holdings held[2]) {
  held[MP_ON_POINTS].masks = MP_NEW_ZEROED(uint64_t, mp_index_map_count(&mesh->verts));
  held[MP_ON_CELLS].masks = MP_NEW(uint64_t, mesh->own_cells.count);
  for (mp_association association = MP_ON_POINTS; association <= MP_ON_CELLS; association++)
    MP_LAUNCH(mp_mask_owners, mp_mesh_rows(mesh, association)->count, pieces->owners[association],
              first, held[association].masks);
  spread_to_verts(mesh, held);
  MP_LAUNCH(mp_spread_to_cells, mesh->own_cells.count, mesh->cells, held[MP_ON_POINTS].masks,
            held[MP_ON_CELLS].masks);
  spread_to_verts(mesh, held);
}

static mp_output_partition_runs sort_copies(holdings *held, mp_lid rows, int pieces) {
  MP_SCRATCH int32_t *counts = MP_NEW(int32_t, rows);
  MP_LAUNCH(mp_count_holders, rows, held->masks, counts);
  held->copies = mp_row_map_create(counts, NULL, rows);
  held->bits = MP_NEW(uint64_t, held->copies.new_rows);
  MP_LAUNCH(mp_list_holders, rows, held->masks, held->copies.old_to_new, held->bits);
  MP_HOST_SCRATCH int64_t *starts = NULL;
  held->row_to_copy = mp_group_rows(&held->bits, held->copies.new_rows, pieces, &starts);
  return place_runs(starts, pieces);
}

static const uint8_t *earlier_ghost_flags(const mp_mesh *mesh, mp_association association) {
  const int at = mp_schema_find(&mesh->schema, association, MP_GHOST_FIELD);
  return at >= 0 && mesh->schema.fields[at].components == 1 ? mesh->field_values[at] : NULL;
}

// Moves the batch's corners from the mesh's vertices to their copies in each cell's piece.
static void connect_cells(const mp_mesh *mesh, const holdings held[2],
                          mp_output_partition_batch *batch) {
  const holdings *verts = &held[MP_ON_POINTS];
  const mp_output_partition_runs *runs = &batch->runs[MP_ON_POINTS];
  mp_index_map copies = {.own = mp_distribution_from_count(verts->copies.new_rows)};
  MP_SCRATCH mp_gid *first_copies = MP_NEW(mp_gid, mp_index_map_count(&mesh->verts));
  MP_LAUNCH(mp_rows_to_ids, mesh->verts.own.count, verts->copies.old_to_new, copies.own.first,
            first_copies);
  mp_index_map_bcast(&mesh->verts, first_copies, sizeof *first_copies);
  mp_cells *cells = &batch->cells;
  MP_SCRATCH mp_gid *corner_to_copy = MP_NEW(mp_gid, cells->layout.items);
  MP_LAUNCH(mp_choose_copies, cells->layout.rows, .cells = *cells, .bits = held[MP_ON_CELLS].bits,
            .vert_masks = verts->masks, .first_copies = first_copies,
            .corner_to_copy = corner_to_copy);
  MP_FREE(cells->corner_to_vert);
  cells->corner_to_vert = mp_index_map_set_ghosts(&copies, corner_to_copy, cells->layout.items);

  int64_t host_shifts[MP_OUTPUT_PARTITIONS_AT_ONCE];
  for (int piece = 0; piece < batch->count; piece++)
    host_shifts[piece] = runs->firsts[piece] - runs->starts[piece];
  MP_SCRATCH int64_t *shifts = mp_alloc_from_host(host_shifts, batch->count, sizeof *shifts);
  mp_gid *ids = MP_NEW(mp_gid, mp_index_map_count(&copies));
  MP_LAUNCH(mp_number_copies, copies.own.count, verts->row_to_copy, verts->bits, shifts, ids);
  mp_index_map_bcast(&copies, ids, sizeof *ids);
  batch->ids = mp_listed_ids(ids);
  mp_index_map_free(&copies);
}

mp_output_partition_batch mp_output_partition_batch_create(const mp_mesh *mesh,
                                                           const mp_output_partitions *pieces,
                                                           int first) {
  mp_output_partition_batch batch = {
      .count = MP_MIN(pieces->count - first, MP_OUTPUT_PARTITIONS_AT_ONCE)};
  holdings held[2] = {0};
  find_holders(mesh, pieces, first, held);
  for (mp_association association = MP_ON_POINTS; association <= MP_ON_CELLS; association++) {
    holdings *h = &held[association];
    batch.runs[association] = sort_copies(h, mp_mesh_rows(mesh, association)->count, batch.count);
    const mp_lid rows = h->copies.new_rows;
    batch.new_to_old[association] =
        mp_gather(h->copies.new_to_old, sizeof(mp_lid), h->row_to_copy, rows);
    batch.ghost_flags[association] = MP_NEW(uint8_t, rows);
    MP_LAUNCH(mp_flag_copies, rows, .new_to_old = batch.new_to_old[association], .bits = h->bits,
              .old_to_piece = pieces->owners[association], .first_piece = first,
              .earlier_flags = earlier_ghost_flags(mesh, association),
              .flags = batch.ghost_flags[association]);
  }
  batch.cells = mp_cells_gather(&mesh->cells, batch.new_to_old[MP_ON_CELLS],
                                held[MP_ON_CELLS].copies.new_rows);
  MP_HOST_SCRATCH int64_t *corner_starts =
      mp_ragged_item_starts(&batch.cells.layout, batch.runs[MP_ON_CELLS].starts, batch.count + 1);
  batch.corner_runs = place_runs(corner_starts, batch.count);
  connect_cells(mesh, held, &batch);
  for (holdings *h = held; h < held + 2; h++) {
    mp_free(h->masks);
    mp_row_map_free(&h->copies);
    mp_free(h->row_to_copy);
    mp_free(h->bits);
  }
  return batch;
}

void mp_output_partition_batch_free(mp_output_partition_batch *batch) {
  for (mp_association association = MP_ON_POINTS; association <= MP_ON_CELLS; association++) {
    MP_FREE(batch->new_to_old[association]);
    MP_FREE(batch->ghost_flags[association]);
  }
  mp_cells_free(&batch->cells);
  mp_free(batch->ids.ghost_ids);
}

mp_output_partition_batch mp_output_partition_batch_of_whole(const mp_mesh *mesh) {
  mp_output_partition_batch whole = {1, .cells = mesh->cells,
                                     .ids = mp_index_map_ids(&mesh->verts)};
  for (mp_association association = MP_ON_POINTS; association <= MP_ON_CELLS; association++) {
    const mp_distribution *own = mp_mesh_rows(mesh, association);
    whole.runs[association] =
        (mp_output_partition_runs){{0, own->count}, {own->first}, {own->total}};
  }
  whole.corner_runs = place_runs((int64_t[]){0, mesh->cells.layout.items}, 1);
  return whole;
}
