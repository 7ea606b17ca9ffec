#include "kernels/base/progress.h"

#include "kernels/base/host.h"

#include <assert.h>
#include <inttypes.h>
#include <math.h>

enum { MAX_SECTIONS = 16 }; // Repeats nest at most 8 deep.

typedef struct {
  const char *name, *unit;
  double first_time;
  int64_t first_done, done, total;
  int ranks;
} section_part;

typedef struct {
  const char *label;
  double start, last_shown;
  section_part part;
} section;

// sections[0] counts the work outside any section, and is never shown.
typedef struct {
  section sections[MAX_SECTIONS];
  int depth;
  double last_asked; // When the hook `interrupts` was last called.
} section_stack;

MP_DEFINE_PART(section_stack, stack, MP_PART_PROGRESS, NULL)

static section *innermost(void) {
  return &stack()->sections[stack()->depth];
}

static bool is_watched(void) {
  return mp_current->hooks.is_watched && mp_current->hooks.is_watched();
}

static bool is_due(double now) {
  const double waited = now - innermost()->last_shown, elapsed = now - innermost()->start;
  return mp_current->hooks.log && stack()->depth > 0 && elapsed >= 1 && waited >= 0.25 &&
         (waited >= MP_MAX(5, MP_MIN(elapsed / 2, 60)) || is_watched());
}

// Units a second; 0 before any progress, and once all is done.
static double rate_of(const section_part *part, double now) {
  const bool is_under_way = part->first_done < part->done && part->done < part->total;
  return is_under_way ? (double)(part->done - part->first_done) / (now - part->first_time) : 0;
}

static double seconds_left(const section_part *part, double now) {
  return (double)(part->total - part->done) / rate_of(part, now);
}

static char *describe_pace(const section_part *part, double now) {
  static const char *const prefixes[] = {"", "k ", "M ", "G "};
  double rate = rate_of(part, now);
  if (rate == 0)
    return mp_format("%.0f s so far", now - innermost()->start);
  int power = 0;
  for (; rate >= 999 && power + 1 < MP_COUNT_OF(prefixes); power++)
    rate /= 1000;
  return mp_format("%3" PRId64 "%%, %.3g %s%s/s, %.0f s left",
                   (int64_t)(100 * (double)part->done / (double)part->total), rate, prefixes[power],
                   part->unit, seconds_left(part, now));
}

static void stop_if_interrupted(double now) {
  const double seconds_between = 0.05;
  if (!mp_current->hooks.interrupts || now - stack()->last_asked < seconds_between || mp_failed())
    return;
  stack()->last_asked = now;
  if (mp_current->hooks.interrupts())
    mp_fail(MP_STOPPED, "stopped on request");
}

void mp_progress_tick(void) {
  const double now = mp_seconds();
  stop_if_interrupted(now);
  if (!is_due(now))
    return;
  const section_part *part = &innermost()->part;
  section *outermost = &stack()->sections[1];
  innermost()->last_shown = outermost->last_shown = now;
  MP_HOST_SCRATCH char *title =
      mp_format("%s%s%s", innermost()->label, part->name ? " " : "", part->name ? part->name : "");
  MP_HOST_SCRATCH char *pace = describe_pace(part, now);
  MP_HOST_SCRATCH char *overall =
      outermost < innermost() && rate_of(&outermost->part, now) > 0
          ? mp_format(" (%s: %.0f s)", outermost->label, seconds_left(&outermost->part, now))
          : mp_text_copy("");
  MP_HOST_SCRATCH char *line = mp_format("%-12s %s%s", title, pace, overall);
  if (!mp_failed())
    mp_current->hooks.log(MP_LOG_PROGRESS, line);
}

void mp_progress_enter(const char *label) {
  assert(stack()->depth + 1 < MAX_SECTIONS);
  const double now = mp_seconds();
  stack()->sections[++stack()->depth] = (section){label, now, now, {0}};
}

void mp_progress_leave(void) {
  assert(stack()->depth > 0);
  stack()->depth--;
}

void mp_progress_part(const char *name, const char *unit) {
  innermost()->part = (section_part){.name = name, .unit = unit};
}

void mp_progress(int64_t done, int64_t total) {
  section_part *part = &innermost()->part;
  if (total <= 0)
    return;
  if (part->total == 0) {
    part->first_done = done;
    part->first_time = mp_seconds();
  }
  part->done = done;
  part->total = total;
  mp_progress_tick();
}

void mp_progress_count(const char *unit, int64_t done, int64_t total) {
  mp_progress_part(NULL, unit);
  mp_progress(done, total);
}

void mp_progress_expect_bytes(double bytes, int ranks) {
  innermost()->part.unit = "bytes";
  innermost()->part.ranks = ranks;
  mp_progress(0, (int64_t)fmin(bytes, 0x1p62));
}

void mp_progress_add(int64_t own_amount) {
  const section_part *part = &innermost()->part;
  mp_progress(MP_MIN(part->done + own_amount * part->ranks, part->total), part->total);
}
