#include "kernels/schedule.h"

#include "kernels/cpu/cpu.h"
#include "kernels/memory.h"

#include <omp.h>

enum { SWEEPS = MP_SCHEDULED_SWEEPS, MOST_NEIGHBOURS = 30, FRESH_SLICES = 64 };

typedef struct {
  uint8_t count, sweeps, is_queued;
  _Atomic bool is_held;
  mp_lid next_queued, neighbours[MOST_NEIGHBOURS];
} slice_state;

static mp_span stretch_of(const mp_graph *graph, int thread, int threads) {
  return (mp_span){(int64_t)graph->slices * thread / threads,
                   (int64_t)graph->slices * (thread + 1) / threads};
}

static void add_neighbour(slice_state *slice, mp_lid other) {
  if (mp_list_holds(slice->neighbours, slice->count, other))
    return;
  if (slice->count == MOST_NEIGHBOURS)
    slice->is_held = true;
  else
    slice->neighbours[slice->count++] = other;
}

// Links go both ways, as a pinned vertex is read by neighbours that it does not list.
static void link_slices(const mp_graph *graph, mp_span own, slice_state *slices) {
  for (mp_lid slice = (mp_lid)own.begin; slice < own.end; slice++)
    for (mp_off at = graph->slice_starts[slice]; at < graph->slice_starts[slice + 1]; at++) {
      const bool is_past_the_end = slice * MP_SLICE + at % MP_SLICE >= graph->verts;
      const mp_lid vert = is_past_the_end ? slice * MP_SLICE : graph->neighbours[at],
                   other = vert / MP_SLICE;
      if (vert >= graph->verts) {
        slices[slice].is_held = true;
      } else if (other < own.begin || other >= own.end) {
        slices[slice].is_held = slices[other].is_held = true;
      } else if (other != slice &&
                 !mp_list_holds(slices[slice].neighbours, slices[slice].count, other)) {
        add_neighbour(&slices[slice], other);
        add_neighbour(&slices[other], slice);
      }
    }
}

static bool may_advance(const slice_state *slices, const slice_state *slice) {
  bool may = slice->sweeps > 0 && slice->sweeps < SWEEPS && !slice->is_held;
  for (int at = 0; may && at < slice->count; at++)
    may = slices[slice->neighbours[at]].sweeps >= slice->sweeps;
  return may;
}

typedef struct {
  slice_state *slices;
  mp_lid first_queued, last_queued;
  uint32_t *steps;
} planner;

static void advance(planner *p, mp_lid slice) {
  slice_state *own = &p->slices[slice];
  *p->steps++ = (uint32_t)slice * SWEEPS + own->sweeps++;
  for (int at = 0; at <= own->count; at++) {
    const mp_lid other = at < own->count ? own->neighbours[at] : slice;
    if (p->slices[other].is_queued)
      continue;
    p->slices[other].is_queued = true;
    p->slices[other].next_queued = -1;
    *(p->first_queued < 0 ? &p->first_queued : &p->slices[p->last_queued].next_queued) = other;
    p->last_queued = other;
  }
}

// Returns the number of steps.
static int64_t plan(mp_span own, slice_state *slices, uint32_t *steps) {
  planner p = {slices, -1, -1, steps};
  for (int64_t fresh = own.begin; fresh < own.end;) {
    for (const int64_t end = MP_MIN(fresh + FRESH_SLICES, own.end); fresh < end; fresh++)
      advance(&p, (mp_lid)fresh);
    while (p.first_queued >= 0) {
      const mp_lid slice = p.first_queued;
      p.first_queued = slices[slice].next_queued;
      slices[slice].is_queued = false;
      if (may_advance(slices, &slices[slice]))
        advance(&p, slice);
    }
  }
  return p.steps - steps;
}

mp_schedule mp_schedule_create(const mp_graph *graph, const mp_lid *held, mp_lid held_count) {
  const int threads = omp_get_max_threads();
  MP_SCRATCH slice_state *slices = MP_NEW_ZEROED(slice_state, graph->slices);
  mp_schedule schedule = {threads, MP_NEW(int64_t, threads),
                          MP_NEW(uint32_t, (int64_t)SWEEPS * graph->slices),
                          .leftovers = MP_NEW(mp_lid, graph->slices)};
  if (mp_failed())
    return schedule;
  for (mp_lid at = 0; at < held_count; at++)
    slices[held[at]].is_held = true;
#pragma omp parallel for
  for (int thread = 0; thread < threads; thread++)
    link_slices(graph, stretch_of(graph, thread, threads), slices);
#pragma omp parallel for
  for (int thread = 0; thread < threads; thread++) {
    const mp_span own = stretch_of(graph, thread, threads);
    schedule.step_counts[thread] = plan(own, slices, schedule.steps + SWEEPS * own.begin);
  }
  mp_lid count = 0;
  for (int sweep = 1; sweep < SWEEPS; schedule.leftover_counts[sweep++] = count)
    for (mp_lid slice = 0; slice < graph->slices; slice++)
      if (slices[slice].sweeps == sweep)
        schedule.leftovers[count++] = slice;
  return schedule;
}

void mp_schedule_free(mp_schedule *schedule) {
  MP_FREE(schedule->step_counts);
  MP_FREE(schedule->steps);
  MP_FREE(schedule->leftovers);
}

// A slice's first sweep finds it in memory, in more streams than the processor follows by itself.
static void prefetch(const mp_sweep_args *sweep, int64_t slice) {
  enum { LINE = 64 };
  for (int64_t at = 3 * MP_SLICE * slice; at < 3 * MP_SLICE * (slice + 1);
       at += LINE / (int)sizeof(double)) {
    __builtin_prefetch(sweep->from + at);
    __builtin_prefetch(sweep->to + at);
    if (sweep->drive)
      __builtin_prefetch(sweep->drive + at);
  }
  const mp_off *starts = sweep->graph.slice_starts + slice;
  for (mp_off at = starts[0]; at < starts[1]; at += LINE / (int)sizeof(mp_lid))
    __builtin_prefetch(sweep->graph.neighbours + at);
}

void mp_schedule_run(const mp_schedule *schedule, const mp_sweep_args sweeps[SWEEPS]) {
#pragma omp parallel for
  for (int thread = 0; thread < schedule->threads; thread++) {
    const mp_span own = stretch_of(&sweeps->graph, thread, schedule->threads);
    const uint32_t *steps = schedule->steps + SWEEPS * own.begin;
    int64_t fetched = own.begin, begun = own.begin;
    for (int64_t at = 0; at < schedule->step_counts[thread]; at++) {
      const int64_t slice = steps[at] / SWEEPS;
      begun += steps[at] % SWEEPS == 0;
      if (at % 4 == 0 && fetched < MP_MIN(begun + 2 * FRESH_SLICES, own.end - 1))
        prefetch(sweeps, fetched++);
      mp_cpu_sweep_span(&sweeps[steps[at] % SWEEPS], (mp_span){slice, slice + 1});
    }
  }
}
