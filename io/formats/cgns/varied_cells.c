// Cells of varying type are decoded in batches. The ranks share a first pass, which checks them and
// finds the corner at which each batch starts.
#include "io/formats/cgns/polyhedra.h"

#include "kernels/base/host.h"

#include <inttypes.h>
#include <stdlib.h>

enum { BATCH_CELLS = 1024 };

// The cells of a section, or else the faces with these numbers.
typedef struct {
  const mp_cgns_zone *zone;
  const mp_cgns_section *section;
  const mp_dataset *numbers;
  int64_t count, batches;
  const int64_t *corner_starts;
} varied_cells;

typedef struct {
  int64_t first, count, corner_count;
  uint8_t types[BATCH_CELLS];
  int32_t lengths[BATCH_CELLS];
  int64_t *corners; // As the file numbers them, in VTK's order.
} batch;

#define BATCH_SCRATCH __attribute__((cleanup(free_batch)))
static void free_batch(batch *cells) {
  free(cells->corners);
}

static const mp_dataset *dataset_of(const varied_cells *all) {
  return all->section ? all->section->connectivity : all->numbers;
}

// Returns the room for the cell's corners.
static int64_t *add_cell(batch *cells, int64_t cell, int type, int64_t length) {
  cells->types[cell] = (uint8_t)type;
  cells->lengths[cell] = (int32_t)length;
  cells->corner_count += length;
  return cells->corners + cells->corner_count - length;
}

static int64_t total_length(const mp_cgns_lists *lists, int64_t count) {
  int64_t total = 0;
  for (int64_t at = 0; at < count; at++)
    total += lists->spans[at].length;
  return total;
}

static void decode_mixed(const mp_cgns_lists *lists, batch *cells) {
  for (int64_t cell = 0; cell < cells->count; cell++) {
    const int64_t *stored = lists->values + lists->spans[cell].start;
    const mp_cgns_element *element = mp_cgns_element_of(stored[-1]);
    int64_t *corners = add_cell(cells, cell, element->type, element->length);
    for (int at = 0; at < element->length; at++)
      corners[at] = stored[element->order ? element->order[at] : at];
  }
}

static void decode_polygons(const mp_cgns_lists *lists, batch *cells) {
  static const int types[] = {0, MP_VERTEX, MP_LINE, MP_TRIANGLE, MP_QUAD, MP_POLYGON};
  for (int64_t cell = 0; cell < cells->count; cell++) {
    const mp_cgns_span span = lists->spans[cell];
    memcpy(add_cell(cells, cell, types[MP_MIN(span.length, 5)], span.length),
           lists->values + span.start, (size_t)span.length * sizeof(int64_t));
  }
}

static void decode_polyhedra(const varied_cells *all, const mp_cgns_lists *lists, batch *cells) {
  const int64_t face_count = total_length(lists, cells->count);
  MP_HOST_SCRATCH int64_t *numbers = MP_HOST_NEW(int64_t, face_count);
  for (int64_t cell = 0, face = 0; cell < cells->count; face += lists->spans[cell++].length)
    memcpy(numbers + face, lists->values + lists->spans[cell].start,
           (size_t)lists->spans[cell].length * sizeof *numbers);
  MP_CGNS_LISTS_SCRATCH mp_cgns_lists faces =
      mp_cgns_read_faces(all->zone, numbers, face_count, all->section->node->place);
  for (int64_t cell = 0, face = 0; cell < cells->count && !mp_failed(); cell++) {
    const int64_t length = lists->spans[cell].length;
    const int type = mp_cgns_recognise_solid(faces.spans + face, numbers + face, length,
                                             faces.values, cells->corners + cells->corner_count);
    if (!type)
      mp_cgns_refuse(all->section->node,
                     "element %" PRId64 ", with %" PRId64 " faces, is no tet, hex, wedge or "
                     "pyramid; other polyhedra are not read, so split them into those",
                     all->section->first + cells->first + cell, length);
    add_cell(cells, cell, type, mp_shape_of(type).corners);
    face += length;
  }
}

static mp_cgns_lists read_lists(const varied_cells *all, int64_t first, int64_t count) {
  if (all->section)
    return mp_cgns_read_lists(all->section, first, count);
  int64_t numbers[BATCH_CELLS];
  return mp_dataset_read_values(all->numbers, first, count, MP_INT64, numbers)
             ? mp_cgns_read_faces(all->zone, numbers, count, all->numbers->label)
             : (mp_cgns_lists){0};
}

static bool decode(const varied_cells *all, int64_t index, batch *cells) {
  cells->first = index * BATCH_CELLS;
  cells->count = MP_MIN(BATCH_CELLS, all->count - cells->first);
  MP_CGNS_LISTS_SCRATCH mp_cgns_lists lists = read_lists(all, cells->first, cells->count);
  if (mp_failed() || !lists.values)
    return false;
  const int64_t code = all->section ? all->section->code : MP_CGNS_NGON;
  const int64_t room = MP_MAX(total_length(&lists, cells->count), 8 * cells->count);
  cells->corners = mp_host_alloc_unset((size_t)room * sizeof *cells->corners);
  if (code == MP_CGNS_MIXED)
    decode_mixed(&lists, cells);
  else if (code == MP_CGNS_NGON)
    decode_polygons(&lists, cells);
  else
    decode_polyhedra(all, &lists, cells);
  return !mp_failed();
}

// Reads the cells' types into a uint8 column, or their lengths into an int32 one.
static void read_shapes(const mp_column *column, const mp_segment *segment, int64_t first,
                        int64_t rows, void *out) {
  const size_t bytes = mp_column_row_bytes(column);
  for (int64_t row = first, taken; row < first + rows; row += taken) {
    BATCH_SCRATCH batch cells = {0};
    if (!decode(segment->more[0], row / BATCH_CELLS, &cells))
      return;
    const int64_t skipped = row - cells.first;
    taken = MP_MIN(cells.count - skipped, first + rows - row);
    memcpy((char *)out + (size_t)(row - first) * bytes,
           column->type == MP_UINT8 ? (void *)&cells.types[skipped] : &cells.lengths[skipped],
           (size_t)taken * bytes);
  }
}

static void read_corners(const mp_column *column, const mp_segment *segment, int64_t first,
                         int64_t rows, void *out) {
  (void)column;
  const varied_cells *all = segment->more[0];
  int64_t index = mp_upper_bound(all->corner_starts, all->batches, first) - 1;
  for (int64_t done = 0, taken; done < rows; done += taken, index++) {
    BATCH_SCRATCH batch cells = {0};
    if (!decode(all, index, &cells))
      return;
    if (cells.corner_count != all->corner_starts[index + 1] - all->corner_starts[index]) {
      mp_fail(MP_BAD_INPUT, "%s changed while it was read", segment->dataset->label);
      return;
    }
    const int64_t skipped = first + done - all->corner_starts[index];
    taken = MP_MIN(cells.corner_count - skipped, rows - done);
    memcpy((int64_t *)out + done, cells.corners + skipped, (size_t)taken * sizeof(int64_t));
  }
  mp_adopt_vertex_ids(segment, first, rows, out);
}

// What a run of cells holds. The last four are as in mp_cgns_section.
typedef struct {
  int64_t corners;
  int type; // 0 unless all have one type, of a fixed length.
  int dimension;
  int64_t top_count, top_begin, top_end;
} census;

static census extend(census run, census next) {
  census both = run.corners == 0 || next.dimension > run.dimension ? next : run;
  if (run.corners > 0 && next.dimension == run.dimension) {
    both.top_count += next.top_count;
    both.top_end = next.top_end;
  }
  both.type = run.corners == 0 || run.type == next.type ? next.type : 0;
  both.corners = run.corners + next.corners;
  return both;
}

static census count_batch(const varied_cells *all, int64_t index) {
  BATCH_SCRATCH batch cells = {0};
  census run = {0};
  if (mp_failed() || !decode(all, index, &cells))
    return run;
  for (int64_t cell = 0; cell < cells.count; cell++) {
    const int type = cells.types[cell];
    run = extend(run,
                 (census){cells.lengths[cell], type == MP_POLYGON ? 0 : type,
                          mp_type_dimension(type), 1, cells.first + cell, cells.first + cell + 1});
  }
  return run;
}

// Collective. Returns a census of each batch.
static census *count_batches(const varied_cells *all) {
  const mp_io_comm *comm = &all->zone->source->comm;
  const int64_t share = (all->batches + comm->ranks - 1) / comm->ranks;
  const int64_t first = MP_MIN(share * comm->rank, all->batches);
  const int count = mp_narrow(MP_MIN(share, all->batches - first));
  MP_HOST_SCRATCH census *own = MP_HOST_NEW(census, count);
  const bool is_threaded = count > 1 && dataset_of(all)->is_parallel && !mp_failed();
#pragma omp parallel for schedule(dynamic) if (is_threaded)
  for (int at = 0; at < count; at++)
    own[at] = count_batch(all, first + at);
  if (is_threaded && mp_failed()) { // One thread counts again, to name the first bad cell.
    mp_forget_failure();
    for (int at = 0; at < count; at++)
      own[at] = count_batch(all, first + at);
  }
  return comm->gather_all(own, count, sizeof *own, &(int){0});
}

static census add_cells(varied_cells given) {
  const mp_cgns_zone *zone = given.zone;
  mp_source *source = zone->source;
  varied_cells *all = mp_source_keep(source, MP_HOST_NEW(varied_cells, 1));
  *all = given;
  all->batches = (all->count + BATCH_CELLS - 1) / BATCH_CELLS;
  MP_HOST_SCRATCH census *batches = count_batches(all);
  census whole = {0};
  if (mp_failed())
    return whole;
  int64_t *starts = mp_source_keep(source, MP_HOST_NEW(int64_t, all->batches + 1));
  for (int64_t at = 0; at < all->batches; starts[++at] = whole.corners)
    whole = extend(whole, batches[at]);
  all->corner_starts = starts;

  mp_segment shapes = {whole.type ? mp_read_constant : read_shapes, all->count, dataset_of(all),
                       .shift = whole.type, .more = {all}};
  mp_column_append(&source->types, shapes);
  shapes.shift = mp_shape_of(whole.type).corners;
  mp_column_append(&source->lengths, shapes);
  mp_column_append(&source->corners,
                   (mp_segment){read_corners, whole.corners, dataset_of(all), .base = 1,
                                .limit = zone->points, .shift = zone->first_point, .more = {all}});
  return whole;
}

void mp_cgns_add_varied_cells(const mp_cgns_zone *zone, mp_cgns_section *section) {
  const census whole = add_cells((varied_cells){zone, section, .count = section->count});
  section->dimension = whole.dimension;
  section->top_count = whole.top_count;
  section->top_begin = whole.top_begin;
  section->top_end = whole.top_end;
}

void mp_cgns_add_faces(const mp_cgns_zone *zone, const mp_dataset *numbers) {
  add_cells((varied_cells){zone, .numbers = numbers, .count = mp_dataset_size(numbers)});
}
