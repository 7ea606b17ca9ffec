// Cuts a graph into the patches of patch.h.
#include "kernels/cpu/cpu.h"

#include "kernels/backend/memory.h"
#include "kernels/cpu/patch.h"

#include <omp.h>

enum {
  RINGS = MP_CPU_RINGS,
  ROOM = MP_PATCH_ROOM,
  CORE = 8192, // Larger ones repeat less of each other, but outgrow the second cache.
  LEAST_CORE = 16,
  MAX_LINKS = 8 * ROOM,
  WINDOW = 256, // Places that are sorted together. Their neighbours stay in the first cache.
  SORTED_DEGREES = 16,
  SLOT_BITS = 15,
};

// One thread's patch in the making. Vertices are numbered in the order that they are found.
typedef struct {
  mp_cpu_patch patch;
  int found, run_count;
  mp_lid verts[ROOM];
  uint16_t slot_to_found[1 << SLOT_BITS]; // A hash table of the rings. 0 is empty.
  int32_t link_starts[ROOM + 1];
  uint16_t links[MAX_LINKS], found_to_place[ROOM], place_to_found[ROOM];
  mp_patch_run runs[ROOM];
} pending;

static uint16_t find_or_add(pending *d, mp_lid vert) {
  uint32_t slot = (uint32_t)vert * 0x9e3779b1U >> (32 - SLOT_BITS);
  while (d->slot_to_found[slot] && d->verts[d->slot_to_found[slot]] != vert)
    slot = (slot + 1) % (1U << SLOT_BITS);
  if (!d->slot_to_found[slot]) {
    d->verts[d->found] = vert;
    d->slot_to_found[slot] = (uint16_t)d->found++;
  }
  return d->slot_to_found[slot];
}

// Returns false if the vertex's neighbours might not fit.
static bool link_vertex(pending *d, const mp_graph *graph, int found) {
  const mp_lid vert = d->verts[found], first = d->patch.first, core = d->patch.ends[0];
  const mp_places places = mp_places_of(graph, vert);
  const mp_off width = places.count;
  int32_t end = d->link_starts[found];
  if (d->found + width > ROOM || end + width > MAX_LINKS)
    return false;
  const mp_lid *column = graph->neighbours + places.first;
  for (mp_off k = 0; k < width; k++) {
    const mp_lid neighbour = column[k * MP_SLICE];
    const bool is_in_core = (uint32_t)(neighbour - first) < (uint32_t)core;
    d->links[end] = is_in_core ? (uint16_t)(neighbour - first) : find_or_add(d, neighbour);
    end += neighbour != vert;
  }
  d->link_starts[found + 1] = end;
  return true;
}

// Returns false if the rings do not fit.
static bool grow(pending *d, const mp_graph *graph, mp_lid first, int core) {
  d->patch = (mp_cpu_patch){.first = first, .ends = {core}};
  d->found = core;
  d->link_starts[0] = 0;
  memset(d->slot_to_found, 0, sizeof d->slot_to_found);
  for (int found = 0; found < core; found++)
    d->verts[found] = first + found;
  for (int ring = 0, found = 0; ring < RINGS; d->patch.ends[++ring] = d->found)
    for (; found < d->patch.ends[ring]; found++)
      if (!link_vertex(d, graph, found))
        return false;
  return true;
}

static int degree_of(const pending *d, int found) {
  return d->link_starts[found + 1] - d->link_starts[found];
}

static void place_window(pending *d, int begin, int end) {
  int next[SORTED_DEGREES + 2] = {begin};
  for (int found = begin; found < end; found++)
    next[MP_MIN(degree_of(d, found), SORTED_DEGREES) + 1]++;
  for (int degree = 1; degree <= SORTED_DEGREES; degree++)
    next[degree] += next[degree - 1];
  for (int found = begin; found < end; found++) {
    const int place = next[MP_MIN(degree_of(d, found), SORTED_DEGREES)]++;
    d->found_to_place[found] = (uint16_t)place;
    d->place_to_found[place] = (uint16_t)found;
  }
  for (int place = begin; place < end;) {
    const int first = place, degree = degree_of(d, d->place_to_found[place]);
    while (place < end && degree_of(d, d->place_to_found[place]) == degree)
      place++;
    d->runs[d->run_count++] = (mp_patch_run){(uint16_t)degree, (uint16_t)(place - first)};
  }
}

static void choose_places(pending *d) {
  const int *ends = d->patch.ends;
  d->run_count = 0;
  for (int ring = 0; ring < RINGS; d->patch.run_ends[ring++] = d->run_count)
    for (int begin = ring ? ends[ring - 1] : 0; begin < ends[ring]; begin += WINDOW)
      place_window(d, begin, MP_MIN(begin + WINDOW, ends[ring]));
  for (int found = ends[RINGS - 1]; found < ends[RINGS]; found++)
    d->found_to_place[found] = d->place_to_found[found] = (uint16_t)found;
}

// In words of 32 bits.
static int64_t size_of_rows(const pending *d) {
  const int *ends = d->patch.ends;
  return ends[RINGS] - ends[0] + d->run_count + (ends[0] + d->link_starts[ends[RINGS - 1]] + 1) / 2;
}

static mp_cpu_patch write_rows(const pending *d, mp_lid *rows) {
  mp_cpu_patch patch = d->patch;
  const int core = patch.ends[0];
  patch.ring_verts = rows;
  for (int place = core; place < patch.ends[RINGS]; place++)
    *rows++ = d->verts[d->place_to_found[place]];
  patch.runs = memcpy(rows, d->runs, (size_t)d->run_count * sizeof *d->runs);
  uint16_t *halves = (uint16_t *)(rows + d->run_count);
  patch.core_to_place = memcpy(halves, d->found_to_place, (size_t)core * sizeof *halves);
  patch.neighbours = halves += core;
  for (int place = 0; place < patch.ends[RINGS - 1]; place++) {
    const int32_t *links = d->link_starts + d->place_to_found[place];
    for (int32_t at = links[0]; at < links[1]; at++)
      *halves++ = (uint16_t)(MP_PATCH_LANES * d->found_to_place[d->links[at]]);
  }
  return patch;
}

// The patches of all threads.
typedef struct {
  mp_cpu_patch *headers;
  mp_lid *rows;
  int64_t most_patches, room;
  _Atomic int64_t used;
  _Atomic mp_lid count;
  _Atomic bool has_failed;
} store;

// A core is halved until its rings fit, and the next tries twice its size.
static void cut_stretch(pending *d, const mp_graph *graph, mp_lid first, mp_lid end, store *made) {
  for (int core = CORE; first < end && !made->has_failed;) {
    if (!grow(d, graph, first, MP_MIN(core, end - first))) {
      core /= 2;
      if (core < LEAST_CORE)
        made->has_failed = true;
      continue;
    }
    choose_places(d);
    const int64_t size = size_of_rows(d), rows_end = made->used += size;
    const mp_lid number = made->count++;
    if (rows_end > made->room || number >= made->most_patches)
      made->has_failed = true;
    else
      made->headers[number] = write_rows(d, made->rows + rows_end - size);
    core = MP_MIN(2 * core, CORE);
    first += d->patch.ends[0];
  }
}

void mp_cpu_make_patches(const mp_graph *graph, mp_lid verts, mp_patches *patches) {
  const int64_t stretches = ((int64_t)verts + CORE - 1) / CORE;
  // Patches that need more room than this repeat so much of each other that they gain nothing.
  const int64_t room = graph->slice_starts[graph->slices] + 2 * (int64_t)verts + MAX_LINKS;
  const int64_t most_patches = 4 * stretches + CORE / LEAST_CORE;
  MP_SCRATCH pending *pending_files = MP_NEW(pending, omp_get_max_threads());
  patches->headers = MP_NEW(mp_cpu_patch, most_patches);
  patches->rows = MP_NEW(mp_lid, room);
  if (mp_failed())
    return;
  store made = {patches->headers, patches->rows, most_patches, .room = room};
#pragma omp parallel for schedule(dynamic)
  for (int64_t stretch = 0; stretch < stretches; stretch++)
    cut_stretch(&pending_files[omp_get_thread_num()], graph, (mp_lid)(stretch * CORE),
                (mp_lid)MP_MIN((stretch + 1) * CORE, verts), &made);
  patches->count = made.has_failed ? 0 : made.count;
}
