// A Mixed topology is one stream of integers: a cell's kind, for some kinds its number of corners,
// then its ids. It has no index, so each rank scans one share of it and records marks, which are
// positions of cells. Reads then decode from the nearest mark. A rank must guess where its share's
// first cell starts, and scans again if the previous share turns out to end elsewhere.
#include "io/formats/xdmf/grids.h"

#include "io/source/unsupported.h"
#include "kernels/base/host.h"
#include "kernels/base/search.h"

#include <inttypes.h>
#include <stdlib.h>

enum { BUFFERED_VALUES = 1 << 15, MIXED_POLYHEDRON = 16 };

typedef struct {
  int64_t place, cell, corner; // In the stream, and counts of what comes before.
} mark;

typedef struct {
  const mp_dataset *stream;
  mark at; // The next cell.
  int64_t buffer_start, buffer_end, buffer[BUFFERED_VALUES];
} decoder;

typedef struct {
  int type;                  // 0 if the kind is unknown.
  int64_t corners, first_id; // The latter is a place in the stream.
} mixed_cell;

// 0 past the end.
static int64_t value_at(decoder *d, int64_t place) {
  if (place < d->buffer_start || place >= d->buffer_end) {
    const int64_t left = mp_dataset_size(d->stream) - place;
    if (left <= 0)
      return 0;
    d->buffer_start = place;
    d->buffer_end = place + MP_MIN(left, BUFFERED_VALUES);
    mp_dataset_read_values(d->stream, place, d->buffer_end - place, MP_INT64, d->buffer);
  }
  return d->buffer[place - d->buffer_start];
}

// Decodes a cell and moves past it. Returns false, without moving, if no cell can start here.
static bool take_cell(decoder *d, mixed_cell *cell) {
  const int64_t place = d->at.place, id = value_at(d, place);
  const mp_xdmf_cell_kind *kind = mp_xdmf_cell_kinds;
  while (kind->name && (kind->mixed_id != id || id == 0))
    kind++;
  *cell = (mixed_cell){kind->type, kind->corners ? kind->corners : value_at(d, place + 1),
                       place + (kind->corners ? 1 : 2)};
  if (!kind->name || cell->corners < 1 || mp_failed() ||
      cell->corners > MP_MIN(mp_dataset_size(d->stream) - cell->first_id, INT32_MAX))
    return false;
  d->at = (mark){cell->first_id + cell->corners, d->at.cell + 1, d->at.corner + cell->corners};
  return true;
}

// `xml_path` may be NULL where the stream has been checked before.
static bool require_cell(decoder *d, const char *xml_path, mixed_cell *cell) {
  if (take_cell(d, cell))
    return true;
  const int64_t place = d->at.place, id = value_at(d, place);
  if (id == MIXED_POLYHEDRON && xml_path)
    mp_refuse_polyhedra(xml_path, d->stream->label, true);
  if (!cell->type)
    mp_fail(MP_BAD_INPUT, "%s, row %" PRId64 ": %" PRId64 " is not a cell type of a Mixed stream",
            d->stream->label, place, id);
  if (cell->first_id > mp_dataset_size(d->stream))
    mp_fail(MP_BAD_INPUT, "%s: the Mixed stream ends inside cell %" PRId64, d->stream->label,
            d->at.cell);
  return mp_fail(MP_BAD_INPUT,
                 "%s, row %" PRId64 ": a cell of %" PRId64 " vertices does not fit the stream",
                 d->stream->label, place, cell->corners);
}

static decoder *start_at(const mp_dataset *stream, mark at) {
  decoder *d = MP_HOST_NEW(decoder, 1);
  d->stream = stream;
  d->at = at;
  return d;
}

// Starts at the last mark at or before a cell, or a corner. more[0] and more[1] bound the marks.
static decoder *start_near(const mp_segment *segment, int64_t row, bool is_corner) {
  const mark *marks = segment->more[0];
  const int count = (int)((const mark *)segment->more[1] - marks);
  return start_at(segment->dataset, is_corner ? *MP_FIND_RUN(marks, count, corner, row)
                                              : *MP_FIND_RUN(marks, count, cell, row));
}

// Reads the cells' types into a uint8 column, or their lengths into an int32 one.
static void read_shapes(const mp_column *column, const mp_segment *segment, int64_t first,
                        int64_t rows, void *out) {
  MP_HOST_SCRATCH decoder *d = start_near(segment, first, false);
  mixed_cell cell;
  for (int64_t row = d->at.cell - first; row < rows && require_cell(d, NULL, &cell); row++)
    if (row >= 0 && column->type == MP_UINT8)
      ((uint8_t *)out)[row] = (uint8_t)cell.type;
    else if (row >= 0)
      ((int32_t *)out)[row] = (int32_t)cell.corners;
}

static void read_corners(const mp_column *column, const mp_segment *segment, int64_t first,
                         int64_t rows, void *out) {
  (void)column;
  MP_HOST_SCRATCH decoder *d = start_near(segment, first, true);
  int64_t *ids = out;
  mixed_cell cell;
  for (int64_t row = d->at.corner - first; row < rows && require_cell(d, NULL, &cell);
       row += cell.corners)
    for (int64_t corner = MP_MAX(0, -row); corner < MP_MIN(cell.corners, rows - row); corner++) {
      ids[row + corner] = value_at(d, cell.first_id + corner);
      mp_adopt_vertex_ids(segment, cell.first_id + corner, 1, &ids[row + corner]);
    }
}

// A share's marks count cells and corners from its own start. The last mark is where its cells end,
// which is inside the share only if the scan met a value that starts no cell.
static int marks_per_share(const mp_io_comm *comm, const mp_dataset *stream) {
  enum { VALUES_PER_MARK = 1 << 14, MAX_MARKS = 1024 };
  return 2 + (int)MP_MIN(mp_dataset_size(stream) / comm->ranks / VALUES_PER_MARK, MAX_MARKS);
}

static int64_t share_start(const mp_io_comm *comm, const mp_dataset *stream, int rank) {
  const int64_t size = mp_dataset_size(stream), ranks = comm->ranks;
  return size / ranks * rank + MP_MIN(rank, size % ranks);
}

// Few vertex ids are valid kinds, so a place from which many cells decode is likely a cell's start.
static int64_t guess_first_cell(decoder *d, int64_t begin) {
  enum { PLACES_TO_TRY = 256, CELLS_TO_TRY = 32 };
  for (int64_t place = begin; place < begin + PLACES_TO_TRY; place++) {
    mixed_cell cell;
    for (d->at = (mark){.place = place}; d->at.cell < CELLS_TO_TRY && take_cell(d, &cell);)
      ;
    if (d->at.cell == CELLS_TO_TRY || d->at.place == mp_dataset_size(d->stream))
      return place;
  }
  return begin;
}

static void scan_share(decoder *d, int64_t first_cell, int64_t end, mark *marks, int count) {
  const int64_t step = MP_MAX(end - first_cell, 0) / (count - 1) + 1;
  mixed_cell cell;
  d->at = (mark){.place = first_cell};
  for (int at = 0; at < count; marks[at++] = d->at)
    while (d->at.place < MP_MIN(first_cell + at * step, end) && take_cell(d, &cell))
      ;
}

// Collective. Returns all ranks' marks, and how many are right: those before any corrupt value.
static mark *agree_on_marks(const mp_io_comm *comm, decoder *d, int *right) {
  const int each = marks_per_share(comm, d->stream);
  const int64_t begin = share_start(comm, d->stream, comm->rank),
                end = share_start(comm, d->stream, comm->rank + 1);
  MP_HOST_SCRATCH mark *own = MP_HOST_NEW(mark, each);
  scan_share(d, comm->rank > 0 ? guess_first_cell(d, begin) : 0, end, own, each);
  for (;;) {
    int count;
    mark *all = comm->gather_all(own, each, sizeof *own, &count);
    *right = MP_MIN(each, count);
    for (; *right < count; *right += each) {
      if (all[*right - 1].place < share_start(comm, d->stream, *right / each))
        return all;
      if (all[*right - 1].place != all[*right].place)
        break;
    }
    if (*right == count)
      return all;
    const int64_t first_cell = comm->rank > 0 ? all[comm->rank * each - 1].place : 0;
    if (first_cell >= begin && first_cell != own->place)
      scan_share(d, first_cell, end, own, each);
    free(all);
  }
}

int64_t mp_xdmf_add_mixed_cells(mp_source *source, mp_segment ids, int64_t max_cells) {
  source->comm.compare_files(&source->pool.files); // All ranks must scan one stream.
  MP_HOST_SCRATCH decoder *d = start_at(ids.dataset, (mark){0});
  const int each = marks_per_share(&source->comm, ids.dataset);
  int count;
  mark *marks = mp_source_keep(source, agree_on_marks(&source->comm, d, &count));
  if (mp_failed())
    return 0;
  for (int at = each; at < count; at++) {
    marks[at].cell += marks[at / each * each - 1].cell;
    marks[at].corner += marks[at / each * each - 1].corner;
  }
  d->at = marks[count - 1];
  const int64_t stored = d->at.cell;
  ids.more[0] = marks;
  ids.more[1] = marks + count;
  if (max_cells >= 0 && max_cells <= stored) { // What follows may be padding.
    free(d);
    d = start_near(&ids, max_cells, false);
    while (d->at.cell < max_cells && require_cell(d, NULL, &(mixed_cell){0}))
      ;
  } else if (d->at.place < mp_dataset_size(ids.dataset)) {
    require_cell(d, source->options->path, &(mixed_cell){0});
  }

  const mp_segment shapes = {read_shapes, d->at.cell, ids.dataset, .more = {marks, marks + count}};
  mp_column_append(&source->types, shapes);
  mp_column_append(&source->lengths, shapes);
  ids.read = read_corners;
  ids.rows = d->at.corner;
  mp_column_append(&source->corners, ids);
  return stored;
}
