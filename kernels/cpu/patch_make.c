// Cuts a graph into the patches of patch.h.
#include "kernels/cpu/cpu.h"

#include "kernels/backend/memory.h"
#include "kernels/cpu/patch.h"

enum {
  RINGS = MP_CPU_RINGS,
  ROOM = MP_PATCH_ROOM,
  CORE = 8192, // Larger patches overlap less, but outgrow the L2 cache.
  MIN_CORE = 16,
  MAX_LINKS = 8 * ROOM,
  WINDOW = 256, // Places that are sorted together. Their neighbours stay in the L1 cache.
  SORTED_DEGREES = 16,
  SLOT_BITS = 15,
};

// The patch that one thread is building. Vertices are numbered in the order that they are found.
typedef struct {
  mp_cpu_patch patch;
  int found, run_count;
  mp_lid verts[ROOM];
  uint16_t slot_to_found[1 << SLOT_BITS]; // A hash table of the rings. 0 is empty.
  int32_t link_starts[ROOM + 1];
  uint16_t links[MAX_LINKS], found_to_place[ROOM], place_to_found[ROOM];
  mp_patch_run runs[ROOM];
} builder;

static uint16_t find_or_add(builder *b, mp_lid vert) {
  uint32_t slot = (uint32_t)vert * 0x9e3779b1U >> (32 - SLOT_BITS);
  while (b->slot_to_found[slot] && b->verts[b->slot_to_found[slot]] != vert)
    slot = (slot + 1) % (1U << SLOT_BITS);
  if (!b->slot_to_found[slot]) {
    b->verts[b->found] = vert;
    b->slot_to_found[slot] = (uint16_t)b->found++;
  }
  return b->slot_to_found[slot];
}

// Returns false if the vertex's neighbours might not fit.
static bool link_vertex(builder *b, const mp_graph *graph, int found) {
  const mp_lid vert = b->verts[found], first = b->patch.first, core = b->patch.ends[0];
  const mp_places places = mp_places_of(graph, vert);
  const mp_off width = places.count;
  int32_t end = b->link_starts[found];
  if (b->found + width > ROOM || end + width > MAX_LINKS)
    return false;
  const mp_lid *column = graph->neighbours + places.first;
  for (mp_off k = 0; k < width; k++) {
    const mp_lid neighbour = column[k * MP_SLICE];
    const bool is_in_core = (uint32_t)(neighbour - first) < (uint32_t)core;
    b->links[end] = is_in_core ? (uint16_t)(neighbour - first) : find_or_add(b, neighbour);
    end += neighbour != vert;
  }
  b->link_starts[found + 1] = end;
  return true;
}

// Returns false if the rings do not fit.
static bool grow(builder *b, const mp_graph *graph, mp_lid first, int core) {
  b->patch = (mp_cpu_patch){.first = first, .ends = {core}};
  b->found = core;
  b->link_starts[0] = 0;
  memset(b->slot_to_found, 0, sizeof b->slot_to_found);
  for (int found = 0; found < core; found++)
    b->verts[found] = first + found;
  for (int ring = 0, found = 0; ring < RINGS; b->patch.ends[++ring] = b->found)
    for (; found < b->patch.ends[ring]; found++)
      if (!link_vertex(b, graph, found))
        return false;
  return true;
}

static int degree_of(const builder *b, int found) {
  return b->link_starts[found + 1] - b->link_starts[found];
}

// Gives vertices [begin, end) their places by a counting sort on degree, and lists their runs.
static void place_window(builder *b, int begin, int end) {
  int next[SORTED_DEGREES + 2] = {begin};
  for (int found = begin; found < end; found++)
    next[MP_MIN(degree_of(b, found), SORTED_DEGREES) + 1]++;
  for (int degree = 1; degree <= SORTED_DEGREES; degree++)
    next[degree] += next[degree - 1];
  for (int found = begin; found < end; found++) {
    const int place = next[MP_MIN(degree_of(b, found), SORTED_DEGREES)]++;
    b->found_to_place[found] = (uint16_t)place;
    b->place_to_found[place] = (uint16_t)found;
  }
  for (int place = begin; place < end;) {
    const int first = place, degree = degree_of(b, b->place_to_found[place]);
    while (place < end && degree_of(b, b->place_to_found[place]) == degree)
      place++;
    b->runs[b->run_count++] = (mp_patch_run){(uint16_t)degree, (uint16_t)(place - first)};
  }
}

static void choose_places(builder *b) {
  const int *ends = b->patch.ends;
  b->run_count = 0;
  for (int ring = 0; ring < RINGS; b->patch.run_ends[ring++] = b->run_count)
    for (int begin = ring ? ends[ring - 1] : 0; begin < ends[ring]; begin += WINDOW)
      place_window(b, begin, MP_MIN(begin + WINDOW, ends[ring]));
  for (int found = ends[RINGS - 1]; found < ends[RINGS]; found++)
    b->found_to_place[found] = b->place_to_found[found] = (uint16_t)found;
}

// In words of 32 bits.
static int64_t size_of_rows(const builder *b) {
  const int *ends = b->patch.ends;
  return ends[RINGS] - ends[0] + b->run_count + (ends[0] + b->link_starts[ends[RINGS - 1]] + 1) / 2;
}

static mp_cpu_patch write_rows(const builder *b, mp_lid *rows) {
  mp_cpu_patch patch = b->patch;
  const int core = patch.ends[0];
  patch.ring_verts = rows;
  for (int place = core; place < patch.ends[RINGS]; place++)
    *rows++ = b->verts[b->place_to_found[place]];
  patch.runs = memcpy(rows, b->runs, (size_t)b->run_count * sizeof *b->runs);
  uint16_t *halves = (uint16_t *)(rows + b->run_count);
  patch.core_to_place = memcpy(halves, b->found_to_place, (size_t)core * sizeof *halves);
  patch.neighbours = halves += core;
  for (int place = 0; place < patch.ends[RINGS - 1]; place++) {
    const int32_t *links = b->link_starts + b->place_to_found[place];
    for (int32_t at = links[0]; at < links[1]; at++)
      *halves++ = (uint16_t)(MP_PATCH_LANES * b->found_to_place[b->links[at]]);
  }
  return patch;
}

// The patches of all threads.
typedef struct {
  mp_cpu_patch *headers;
  mp_lid *rows;
  int64_t max_patches, room;
  _Atomic int64_t used;
  _Atomic mp_lid count;
  _Atomic bool has_failed;
} store;

// A core is halved until its rings fit, and the next core starts at twice that size.
static void cut_stretch(builder *b, const mp_graph *graph, mp_lid first, mp_lid end, store *made) {
  for (int core = CORE; first < end && !made->has_failed;) {
    if (!grow(b, graph, first, MP_MIN(core, end - first))) {
      core /= 2;
      if (core < MIN_CORE)
        made->has_failed = true;
      continue;
    }
    choose_places(b);
    const int64_t size = size_of_rows(b), rows_end = made->used += size;
    const mp_lid number = made->count++;
    if (rows_end > made->room || number >= made->max_patches)
      made->has_failed = true;
    else
      made->headers[number] = write_rows(b, made->rows + rows_end - size);
    core = MP_MIN(2 * core, CORE);
    first += b->patch.ends[0];
  }
}

void mp_cpu_make_patches(const mp_graph *graph, mp_lid verts, mp_patches *patches) {
  const int64_t stretches = ((int64_t)verts + CORE - 1) / CORE;
  // Patches that need more room than this overlap so much that they gain nothing.
  const int64_t room = graph->slice_starts[graph->slices] + 2 * (int64_t)verts + MAX_LINKS;
  const int64_t max_patches = 4 * stretches + CORE / MIN_CORE;
  MP_SCRATCH builder *builders = MP_NEW(builder, omp_get_max_threads());
  patches->headers = MP_NEW(mp_cpu_patch, max_patches);
  patches->rows = MP_NEW(mp_lid, room);
  if (mp_failed())
    return;
  store made = {patches->headers, patches->rows, max_patches, .room = room};
#pragma omp parallel for schedule(dynamic)
  for (int64_t stretch = 0; stretch < stretches; stretch++)
    cut_stretch(&builders[omp_get_thread_num()], graph, (mp_lid)(stretch * CORE),
                (mp_lid)MP_MIN((stretch + 1) * CORE, verts), &made);
  patches->count = made.has_failed ? 0 : made.count;
}
