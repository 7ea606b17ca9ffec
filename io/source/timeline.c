#include "io/source/timeline.h"

#include "kernels/base/host.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

int mp_timeline_add(mp_timeline *timeline, const char *name, int64_t count, double *times) {
  for (int64_t at = 0; times && at < count; at++)
    if (!isfinite(times[at])) {
      free(times);
      times = NULL;
    }
  *MP_APPEND(timeline->series, timeline->series_count) =
      (mp_time_series){mp_text_copy(name), count, times, false};
  return timeline->series_count - 1;
}

static int compare_times(const void *a, const void *b) {
  return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

// A quarter of the shortest step that any series takes.
static double widest_tolerance(const mp_timeline *timeline) {
  double shortest = INFINITY;
  for (const mp_time_series *s = timeline->series; s < timeline->series + timeline->series_count;
       s++)
    for (int64_t at = 1; s->times && at < s->count; at++)
      if (s->times[at] != s->times[at - 1])
        shortest = fmin(shortest, fabs(s->times[at] - s->times[at - 1]));
  return shortest / 4;
}

// Writers round times to float32, or print six digits of them.
static double tolerance_at(double time, double widest) {
  return fmin(1e-5 * fabs(time), widest);
}

static const mp_time_series *find_longest(const mp_timeline *timeline) {
  const mp_time_series *longest = timeline->series;
  for (const mp_time_series *s = timeline->series; s < timeline->series + timeline->series_count;
       s++)
    if (s->count > longest->count || (s->count == longest->count && s->times && !longest->times))
      longest = s;
  return longest;
}

// Whether all series with more than one entry have times, and these differ between them.
static bool must_match_by_time(const mp_timeline *timeline, const mp_time_series *longest,
                               double widest) {
  bool differ = false;
  for (const mp_time_series *s = timeline->series; s < timeline->series + timeline->series_count;
       s++) {
    if (s->count <= 1)
      continue;
    if (!s->times || !longest->times)
      return false;
    differ |= s->count != longest->count;
    for (int64_t at = 0; at < s->count; at++)
      differ |= fabs(s->times[at] - longest->times[at]) > tolerance_at(s->times[at], widest);
  }
  return differ;
}

// The distinct times of all series with more than one entry, in ascending order.
static mp_time_series merge_times(const mp_timeline *timeline, double widest) {
  double *times = NULL;
  int count = 0;
  for (const mp_time_series *s = timeline->series; s < timeline->series + timeline->series_count;
       s++)
    for (int64_t at = 0; s->count > 1 && at < s->count; at++)
      *MP_APPEND(times, count) = s->times[at];
  mp_time_series all = {.times = times};
  if (times)
    qsort(times, (size_t)count, sizeof *times, compare_times);
  for (int at = 0; times && at < count; at++)
    if (at == 0 || times[at] - times[all.count - 1] > tolerance_at(times[at], widest))
      times[all.count++] = times[at];
  return all;
}

// Of entries with equal times it takes the last, as a solver that restarts writes a step again.
static int64_t find_nearest(const mp_time_series *series, double time) {
  int64_t best = 0;
  for (int64_t at = 1; at < series->count; at++)
    if (fabs(series->times[at] - time) < fabs(series->times[best] - time) ||
        series->times[at] == series->times[best])
      best = at;
  return best;
}

// The last step that is reached by every series that the job asks for.
static int64_t find_last_step(const mp_timeline *timeline, const mp_time_series *steps) {
  int64_t last = MP_MAX(steps->count - 1, 0);
  for (const mp_time_series *s = timeline->series; s < timeline->series + timeline->series_count;
       s++) {
    if (!s->is_asked_for || s->count <= 1 || s->count == steps->count)
      continue;
    const int64_t own =
        s->times && steps->times ? find_nearest(steps, s->times[s->count - 1]) : s->count - 1;
    last = MP_MIN(last, own);
  }
  return last;
}

static void choose_among(mp_timeline *timeline, const mp_time_series *steps, const char *path,
                         int64_t step, double time) {
  timeline->steps = steps->count;
  if (!isnan(time) && !steps->times)
    mp_fail(MP_BAD_INPUT, "%s gives no times; remove input.time%s", path,
            steps->count > 1 ? ", and choose with input.step" : "");
  else if (step > 0 && steps->count == 0)
    mp_fail(MP_BAD_INPUT, "%s has no time steps; remove input.step", path);
  else if (step > 0 && step >= steps->count)
    mp_fail(MP_BAD_INPUT,
            "%s: there is no step %" PRId64 "; the file has %" PRId64
            ", and input.step counts from 0",
            path, step, steps->count);
  else
    timeline->step = step >= 0                      ? step
                     : steps->times && !isnan(time) ? find_nearest(steps, time)
                                                    : find_last_step(timeline, steps);
  if (!steps->times)
    return;
  timeline->time = steps->times[timeline->step];
  timeline->times = memcpy(MP_HOST_NEW(double, steps->count), steps->times,
                           (size_t)steps->count * sizeof *steps->times);
}

bool mp_timeline_choose(mp_timeline *timeline, const char *path, int64_t step, double time) {
  timeline->time = timeline->tolerance = NAN;
  const mp_time_series *longest =
      timeline->series_count > 0 ? find_longest(timeline) : &(mp_time_series){0};
  const double widest = widest_tolerance(timeline);
  if (!must_match_by_time(timeline, longest, widest)) {
    choose_among(timeline, longest, path, step, time);
    return !mp_failed();
  }
  const mp_time_series all = merge_times(timeline, widest);
  choose_among(timeline, &all, path, step, time);
  timeline->tolerance = 2 * tolerance_at(timeline->time, widest);
  free(all.times);
  return !mp_failed();
}

int64_t mp_timeline_find_entry(const mp_timeline *timeline, int series, bool has_fields) {
  const mp_time_series *s = &timeline->series[series];
  const double time = timeline->time;
  if (s->count == 1) {
    if (has_fields && s->times && fabs(s->times[0] - time) > tolerance_at(time, INFINITY))
      mp_warn("%s has only the time %.15g; its fields are read with those of the time %.15g",
              s->name, s->times[0], time);
    return 0;
  }
  if (isnan(timeline->tolerance)) {
    if (timeline->step < s->count)
      return timeline->step;
    mp_warn("%s is left out: it has %" PRId64 " steps, and this is step %" PRId64
            "; choose another with input.step",
            s->name, s->count, timeline->step);
    return -1;
  }
  const int64_t nearest = find_nearest(s, time);
  if (fabs(s->times[nearest] - time) <= timeline->tolerance)
    return nearest;
  mp_warn("%s is left out: it has no step at the time %.15g; input.time = %.15g would read it",
          s->name, time, s->times[nearest]);
  return -1;
}

void mp_timeline_free(mp_timeline *timeline) {
  free(timeline->times);
  for (int at = 0; at < timeline->series_count; at++) {
    free(timeline->series[at].name);
    free(timeline->series[at].times);
  }
  free(timeline->series);
}
