// Where each element's records lie. Lists make them differ in size, so the ranks scan a share each.
#include "io/formats/ply/tables.h"

#include "kernels/base/host.h"

enum { CHUNK_ROWS = 1024 };

static bool refuse_count(const mp_ply_table *table, int64_t room) {
  return mp_text_file_refuse(&table->header->file, table->element->address,
                             "the PLY element %s declares %" PRId64
                             " rows, but the file has room for %" PRId64
                             "; it is cut short, or its header is wrong",
                             table->element->name, table->element->rows, room);
}

static void count_lines(void *context, mp_cursor *chunk, mp_chunk_tally *tally) {
  (void)context;
  for (mp_cursor line; mp_cursor_next_line(chunk, &line);)
    tally->counts[MP_PLY_ROWS]++;
}

static void count_records(void *table, mp_cursor *chunk, mp_chunk_tally *tally) {
  mp_ply_walk walk = {table, .rest = *chunk};
  while (!walk.is_lost && mp_cursor_has_word(&walk.rest))
    mp_ply_count_record(&walk, tally->counts);
}

static int64_t locate_line(const mp_text_index *lines, int64_t line) {
  if (line == mp_text_index_total(lines, MP_PLY_ROWS))
    return lines->file.end;
  const mp_text_place *chunk = mp_text_index_find(lines, MP_PLY_ROWS, line);
  mp_cursor text, passed;
  MP_HOST_SCRATCH char *buffer =
      mp_cursor_load(&text, &lines->file, chunk->address, chunk[1].address);
  for (int64_t at = chunk->counts[MP_PLY_ROWS]; buffer && at < line; at++)
    mp_cursor_next_line(&text, &passed);
  return mp_cursor_address(&text);
}

// A record is a line, so counting all lines tells where each element starts.
static void index_text(mp_source *source, mp_ply_table *tables, const mp_ply_header *header) {
  const mp_text_index lines = mp_text_index_create(source, header->file, false, count_lines, NULL);
  const int64_t total = mp_text_index_total(&lines, MP_PLY_ROWS);
  int64_t line = 0;
  for (mp_ply_table *table = tables; table < tables + header->element_count; table++) {
    if (table->element->rows > total - line)
      refuse_count(table, total - line);
    if (mp_failed())
      return;
    mp_text_file part = header->file;
    part.start = locate_line(&lines, line);
    line += table->element->rows;
    part.end = locate_line(&lines, line);
    table->index = mp_text_index_create(
        source, part, false, table->corner_list < 0 ? count_lines : count_records, table);
  }
  if (line < total)
    mp_warn("%s: %" PRId64 " lines after the last element are left out", header->file.file->path,
            total - line);
}

// This rank's chunks of a binary element. Each has its own counts, and the address of its end.
typedef struct {
  const mp_ply_table *table;
  int64_t start, first_chunk;
  mp_text_place *chunks;
  int count;
} share;

static int64_t first_row_of(const share *s, int chunk) {
  return MP_MIN((s->first_chunk + chunk) * CHUNK_ROWS, s->table->element->rows);
}

static void assume_size(const share *s, int64_t record_bytes) {
  for (int at = 0; at < s->count; at++)
    s->chunks[at] = (mp_text_place){s->start + first_row_of(s, at + 1) * record_bytes,
                                    {first_row_of(s, at + 1) - first_row_of(s, at)}};
}

// Counts a chunk's records, if they and all before them have this size.
static bool try_size(const share *s, int chunk, int64_t record_bytes) {
  const int64_t first = first_row_of(s, chunk), end = first_row_of(s, chunk + 1);
  mp_text_place *place = &s->chunks[chunk];
  *place = (mp_text_place){.address = s->start + first * record_bytes};
  mp_ply_walk walk =
      mp_ply_walk_begin(s->table, place->address, s->start + end * record_bytes, first);
  walk.is_guessing = true;
  while (walk.row < end && !walk.is_lost) {
    mp_ply_count_record(&walk, place->counts);
    place->address += record_bytes;
    walk.is_lost |= mp_cursor_address(&walk.rest) != place->address;
  }
  mp_ply_walk_end(&walk);
  return !walk.is_lost;
}

// Collective. Most files have faces of one size, which all threads can confirm at once.
static bool try_size_of_first(const share *s, const mp_io_comm *comm) {
  const int64_t end = s->table->header->file.end;
  mp_ply_walk walk = mp_ply_walk_begin(s->table, s->start, end, 0);
  mp_ply_count_record(&walk, (int64_t[MP_MAX_STREAMS]){0});
  const int64_t record_bytes = mp_cursor_address(&walk.rest) - s->start;
  mp_ply_walk_end(&walk);
  const bool fits = !mp_failed() && s->table->element->rows <= (end - s->start) / record_bytes;
  bool is_right = fits;
#pragma omp parallel for schedule(dynamic, 16) reduction(&& : is_right) if (s->count > 16)
  for (int at = 0; at < s->count; at++)
    is_right = fits && is_right && try_size(s, at, record_bytes);
  return !mp_io_any(comm, !is_right);
}

// Returns where the share ends.
static int64_t scan_share(const share *s, int64_t start) {
  mp_ply_walk walk =
      mp_ply_walk_begin(s->table, start, s->table->header->file.end, first_row_of(s, 0));
  for (int at = 0; at < s->count; at++) {
    s->chunks[at] = (mp_text_place){0};
    for (const int64_t end = first_row_of(s, at + 1); walk.row < end && !walk.is_lost;)
      mp_ply_count_record(&walk, s->chunks[at].counts);
    s->chunks[at].address = start = mp_cursor_address(&walk.rest);
  }
  mp_ply_walk_end(&walk);
  return start;
}

// Collective. Nothing marks the start of a record, so each rank waits for the end of the last.
static void scan_in_turn(const share *s, const mp_io_comm *comm) {
  int64_t address = s->start;
  for (int rank = 0; rank < comm->ranks && !mp_failed(); rank++) {
    if (rank == comm->rank)
      address = scan_share(s, address);
    int count;
    MP_HOST_SCRATCH int64_t *end =
        comm->gather_all(&address, rank == comm->rank, sizeof address, &count);
    address = count > 0 ? *end : address;
  }
}

// Collective.
static mp_text_index join_shares(mp_source *source, const share *s) {
  mp_text_index index = {.file = s->table->header->file};
  MP_HOST_SCRATCH mp_text_place *all =
      source->comm.gather_all(s->chunks, s->count, sizeof *all, &index.chunk_count);
  index.chunks = mp_source_keep(source, MP_HOST_NEW(mp_text_place, index.chunk_count + 1));
  index.chunks[0].address = s->start;
  for (int at = 0; at < index.chunk_count; at++) {
    index.chunks[at + 1] = all[at];
    for (int stream = 0; stream < MP_MAX_STREAMS; stream++)
      index.chunks[at + 1].counts[stream] += index.chunks[at].counts[stream];
  }
  return index;
}

// Collective. Returns where the element ends.
static int64_t index_binary_table(mp_source *source, mp_ply_table *table, int64_t start) {
  const mp_ply_element *element = table->element;
  const mp_io_comm *comm = &source->comm;
  int64_t least_bytes = 0;
  bool has_list = false;
  for (int at = 0; at < element->property_count; at++) {
    const mp_ply_property *property = &element->properties[at];
    least_bytes += mp_ply_bytes(property->is_list ? property->length_type : property->type);
    has_list |= property->is_list;
  }
  const int64_t room = least_bytes > 0 ? (table->header->file.end - start) / least_bytes : 0;
  if (element->rows > room && !refuse_count(table, room))
    return start;
  const int64_t chunks = (element->rows + CHUNK_ROWS - 1) / CHUNK_ROWS;
  const mp_io_share own = mp_io_share_of(comm, chunks);
  MP_HOST_SCRATCH mp_text_place *places = MP_HOST_NEW(mp_text_place, own.count);
  const share s = {table, start, own.first, places, (int)own.count};
  if (!has_list || chunks == 0)
    assume_size(&s, least_bytes);
  else if (!try_size_of_first(&s, comm))
    scan_in_turn(&s, comm);
  table->index = join_shares(source, &s);
  return table->index.chunks[table->index.chunk_count].address;
}

static void index_binary(mp_source *source, mp_ply_table *tables, const mp_ply_header *header) {
  enum { LINE_END_BYTES = 2 }; // Some programs end the data as a line.
  source->comm.compare_files(&source->pool.files);
  int64_t address = header->file.start;
  for (int at = 0; at < header->element_count && !mp_failed(); at++)
    address = index_binary_table(source, &tables[at], address);
  if (header->file.end - address > LINE_END_BYTES)
    mp_warn("%s: %" PRId64 " bytes after the last element are left out", header->file.file->path,
            header->file.end - address);
}

bool mp_ply_index_tables(mp_source *source, mp_ply_table *tables) {
  const mp_ply_header *header = tables->header;
  (header->is_text ? index_text : index_binary)(source, tables, header);
  return !mp_failed();
}
