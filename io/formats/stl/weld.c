// Each point is listed about six times, and mostly by triangles that are near each other in the
// file. So pieces that fit the cache are welded as they are read, and the weld of the whole mesh,
// which is far dearer, gets only what they leave. Both keep a point's first copy.
#include "io/formats/stl/stl.h"

#include "kernels/base/host.h"
#include "kernels/mesh/cell_types.h"

#include <inttypes.h>
#include <math.h>

enum { NORMAL_BYTES = 12 };
enum { PIECE_TRIANGLES = 1 << 14, PIECE_CORNERS = 3 * PIECE_TRIANGLES, SLOT_BITS = 17 };

typedef struct {
  mp_text_file file;
  int64_t triangles, count;
  int64_t *points_before; // For each piece, and then the total.
} pieces;

typedef struct {
  int point_count, corner_count;
  float points[PIECE_CORNERS][3];
  uint16_t corner_to_point[PIECE_CORNERS];
  uint16_t slots[1 << SLOT_BITS]; // A hash table of the points, counted from 1.
} welded_piece;

static inline uint16_t find_or_add_point(welded_piece *piece, const char *point) {
  uint64_t xy;
  uint32_t z;
  memcpy(&xy, point, sizeof xy);
  memcpy(&z, point + sizeof xy, sizeof z);
  uint64_t slot = mp_hash_pair(xy, z) >> (64 - SLOT_BITS);
  for (; piece->slots[slot]; slot = (slot + 1) % MP_COUNT_OF(piece->slots))
    if (memcmp((const char *)piece->points[piece->slots[slot] - 1], point, sizeof *piece->points) ==
        0)
      return (uint16_t)(piece->slots[slot] - 1);
  memcpy(piece->points[piece->point_count], point, sizeof *piece->points);
  piece->slots[slot] = (uint16_t)(piece->point_count + 1);
  return (uint16_t)piece->point_count++;
}

static void weld_piece(const pieces *all, int64_t at, welded_piece *piece) {
  mp_cursor records;
  MP_HOST_SCRATCH char *buffer =
      mp_stl_load_triangles(&records, &all->file, at * PIECE_TRIANGLES,
                            MP_MIN((at + 1) * PIECE_TRIANGLES, all->triangles));
  memset(piece->slots, 0, sizeof piece->slots);
  piece->point_count = piece->corner_count = 0;
  for (const char *record = buffer; record < records.end; record += MP_STL_TRIANGLE_BYTES)
    for (size_t corner = 0; corner < 3; corner++)
      piece->corner_to_point[piece->corner_count++] =
          find_or_add_point(piece, record + NORMAL_BYTES + corner * sizeof *piece->points);
}

// The piece's first triangle with a coordinate that is not finite, or -1.
static int find_flaw(const welded_piece *piece) {
  for (int point = 0; point < piece->point_count; point++) {
    const float *at = piece->points[point];
    if (isfinite(at[0]) && isfinite(at[1]) && isfinite(at[2]))
      continue;
    int corner = 0;
    while (piece->corner_to_point[corner] != point)
      corner++;
    return corner / 3;
  }
  return -1;
}

// Collective.
static void count_points(mp_source *source, pieces *all) {
  const mp_io_comm *comm = &source->comm;
  comm->compare_files(&source->pool.files);
  const mp_io_share share = mp_io_share_of(comm, all->count);
  const int own = mp_failed() ? 0 : (int)share.count;
  MP_HOST_SCRATCH int *counts = MP_HOST_NEW(int, own);
  int64_t flawed = INT64_MAX;
#pragma omp parallel if (own > 1)
  {
    MP_HOST_SCRATCH welded_piece *piece = mp_host_alloc_unset(sizeof *piece);
#pragma omp for schedule(dynamic) reduction(min : flawed)
    for (int at = 0; at < own; at++) {
      weld_piece(all, share.first + at, piece);
      counts[at] = piece->point_count;
      const int flaw = find_flaw(piece);
      flawed = flaw < 0 ? flawed : MP_MIN(flawed, (share.first + at) * PIECE_TRIANGLES + flaw);
    }
  }
  int count;
  MP_HOST_SCRATCH int *all_counts = comm->gather_all(counts, own, sizeof *counts, &count);
  all->points_before = mp_source_keep(source, MP_HOST_NEW(int64_t, all->count + 1));
  for (int at = 0; at < count; at++)
    all->points_before[at + 1] = all->points_before[at] + all_counts[at];
  MP_HOST_SCRATCH int64_t *flaws =
      comm->gather_all(&flawed, flawed < INT64_MAX, sizeof flawed, &count);
  if (count > 0)
    mp_fail(MP_BAD_INPUT, "%s, STL triangle %" PRId64 ": points must be finite",
            all->file.file->path, flaws[0]);
}

// The coordinates, as doubles; or the corners, as int64.
typedef struct {
  mp_dataset dataset;
  const pieces *all;
} welded_dataset;

// Stores those of the piece's values that lie in [first, end).
static void store_piece(const welded_dataset *self, int64_t at, const welded_piece *piece,
                        int64_t first, int64_t end, void *out) {
  const int64_t *points_before = &self->all->points_before[at];
  if (piece->point_count != points_before[1] - points_before[0]) {
    mp_fail(MP_BAD_INPUT, "%s changed while it was read", self->dataset.label);
  } else if (self->dataset.type == MP_FLOAT64) {
    const int64_t start = 3 * points_before[0], stop = MP_MIN(3 * points_before[1], end);
    const float *coordinates = (const float *)piece->points;
    for (int64_t value = MP_MAX(start, first); value < stop; value++)
      ((double *)out)[value - first] = coordinates[value - start];
  } else {
    const int64_t start = at * PIECE_CORNERS, stop = MP_MIN(start + piece->corner_count, end);
    for (int64_t value = MP_MAX(start, first); value < stop; value++)
      ((int64_t *)out)[value - first] = points_before[0] + piece->corner_to_point[value - start];
  }
}

static int64_t piece_of(const welded_dataset *self, int64_t value) {
  return self->dataset.type == MP_FLOAT64
             ? mp_upper_bound(self->all->points_before, self->all->count, value / 3) - 1
             : value / PIECE_CORNERS;
}

// It shares out whole pieces among the threads itself, so that none is welded twice.
static bool read_values(const mp_dataset *dataset, int64_t first, int64_t count, void *out) {
  const welded_dataset *self = (const welded_dataset *)dataset;
  const int64_t first_piece = piece_of(self, first), last_piece = piece_of(self, first + count - 1);
#pragma omp parallel if (last_piece > first_piece)
  {
    MP_HOST_SCRATCH welded_piece *piece = mp_host_alloc_unset(sizeof *piece);
#pragma omp for schedule(dynamic)
    for (int64_t at = first_piece; at <= last_piece; at++) {
      weld_piece(self->all, at, piece);
      store_piece(self, at, piece, first, first + count, out);
    }
  }
  return !mp_failed();
}

static mp_segment segment_of(const pieces *all, mp_number_type type, int64_t rows, int64_t width) {
  static const mp_dataset_kind kind = {.read_values = read_values};
  welded_dataset *self = mp_dataset_new(all->file.pool, &kind, sizeof *self, all->file.file->path);
  self->all = all;
  self->dataset.type = type;
  mp_dataset_set_shape(&self->dataset, 2, (int64_t[]){rows, width});
  return mp_segment_of(&self->dataset);
}

void mp_stl_add_triangles(mp_source *source, mp_text_file file, int64_t triangles) {
  pieces *all = mp_source_keep(source, MP_HOST_NEW(pieces, 1));
  *all = (pieces){file, triangles, .count = (triangles + PIECE_TRIANGLES - 1) / PIECE_TRIANGLES};
  count_points(source, all);
  // These are checked already, so they need not pass through the usual readers on one thread.
  mp_column_append(&source->points, segment_of(all, MP_FLOAT64, all->points_before[all->count], 3));
  mp_column_append(&source->corners, segment_of(all, MP_INT64, 3 * triangles, 1));
  mp_column_append(&source->types, (mp_segment){mp_read_constant, triangles, .shift = MP_TRIANGLE});
  mp_column_append(&source->lengths, (mp_segment){mp_read_constant, triangles, .shift = 3});
}
