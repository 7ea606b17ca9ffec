// A file may have all its strips in one list, so they are cut into pieces at any place. A piece
// needs only the two vertices before it, and the place where its first strip began.
#include "io/formats/ply/tables.h"

#include "kernels/base/host.h"

typedef struct {
  mp_dataset dataset;
  const mp_dataset *strips;
  int64_t piece_length, pieces;
  int64_t *corners_before, *strip_starts; // For each piece.
} triangle_dataset;

typedef struct {
  int64_t corners, strip_start; // Of the next corner, and the strip that it would be in.
} progress;

// Moves over a piece, and stores those of its triangles' corners that lie in [first, end).
static void cut_piece(const triangle_dataset *self, int64_t piece, progress *now, int64_t first,
                      int64_t end, int64_t *out) {
  const int64_t start = piece * self->piece_length, from = MP_MAX(start - 2, 0);
  const int64_t to = MP_MIN(start + self->piece_length, self->strips->rows);
  MP_HOST_SCRATCH int64_t *ids = mp_host_alloc_large((size_t)(to - from) * sizeof *ids);
  if (!ids || !mp_dataset_read(self->strips, from, to - from, MP_INT64, ids))
    return;
  for (int64_t place = start; place < to; place++) {
    const int64_t *last = ids + (place - from);
    if (*last < 0)
      now->strip_start = place + 1;
    if (place < 2 || last[0] < 0 || last[-1] < 0 || last[-2] < 0 || last[0] == last[-1] ||
        last[0] == last[-2] || last[-1] == last[-2])
      continue;
    const int is_odd = (place - now->strip_start) % 2 != 0; // It runs the other way.
    const int64_t corners[] = {last[is_odd - 2], last[-1 - is_odd], last[0]};
    for (int at = 0; at < 3; at++, now->corners++)
      if (now->corners >= first && now->corners < end)
        out[now->corners - first] = corners[at];
  }
}

static bool read_corners(const mp_dataset *dataset, int64_t first, int64_t count, void *out) {
  const triangle_dataset *self = (const triangle_dataset *)dataset;
  int64_t piece = mp_upper_bound(self->corners_before, self->pieces, first) - 1;
  progress now = {self->corners_before[piece], self->strip_starts[piece]};
  for (; piece < self->pieces && now.corners < first + count && !mp_failed(); piece++)
    cut_piece(self, piece, &now, first, first + count, out);
  return now.corners >= first + count
             ? !mp_failed()
             : mp_fail(MP_BAD_INPUT, "%s changed while it was read", dataset->label);
}

// Collective. Returns the number of corners.
static int64_t index_pieces(mp_source *source, triangle_dataset *self) {
  const mp_io_comm *comm = &source->comm;
  const mp_io_share own = mp_io_share_of(comm, self->pieces);
  MP_HOST_SCRATCH progress *ends = MP_HOST_NEW(progress, own.count);
  for (int64_t at = 0; at < own.count; at++)
    cut_piece(self, own.first + at, &ends[at], 0, 0, NULL);
  int count;
  MP_HOST_SCRATCH progress *all = comm->gather_all(ends, (int)own.count, sizeof *ends, &count);
  self->corners_before = mp_source_keep(source, MP_HOST_NEW(int64_t, count + 1));
  self->strip_starts = mp_source_keep(source, MP_HOST_NEW(int64_t, count + 1));
  for (int at = 0; at < count; at++) {
    self->corners_before[at + 1] = self->corners_before[at] + all[at].corners;
    self->strip_starts[at + 1] = MP_MAX(self->strip_starts[at], all[at].strip_start);
  }
  return self->corners_before[count];
}

const mp_dataset *mp_ply_cut_strips(mp_source *source, const mp_dataset *strips) {
  // Pieces are few, since each read of a line of text passes over all of it.
  enum { SHORTEST_PIECE = 1024, PIECES_FOR_A_RANK = 8 };
  static const mp_dataset_kind kind = {.read_values = read_corners};
  triangle_dataset *self = mp_dataset_new(&source->pool, &kind, sizeof *self, strips->label);
  self->strips = strips;
  self->piece_length = SHORTEST_PIECE + strips->rows / source->comm.ranks / PIECES_FOR_A_RANK;
  self->pieces = (strips->rows + self->piece_length - 1) / self->piece_length;
  self->dataset.type = MP_INT64;
  mp_dataset_set_shape(&self->dataset, 1, (int64_t[]){index_pieces(source, self)});
  return &self->dataset;
}
