#include "kernels/progress.h"

#include "kernels/host.h"
#include "kernels/terminal.h"

#include <stdio.h>

typedef struct {
  double done, under_way, total;
} phase_work;

static struct {
  const char *label, *unit;
  double start, first_time, last_shown;
  int64_t first_done, done, total;
  int ranks;
  bool is_suspended;
  phase_work work;
} step;

static bool is_due(double now) {
  const double waited = now - step.last_shown, elapsed = now - step.start;
  return step.label && !step.is_suspended && elapsed >= 1 && waited >= 0.25 &&
         (waited >= MP_MAX(5, MP_MIN(elapsed / 2, 60)) || mp_output_is_watched());
}

void mp_progress_tick(void) {
  const double now = mp_seconds();
  if (!is_due(now))
    return;
  step.last_shown = now;
  const double rate = (double)(step.done - step.first_done) / (now - step.first_time);
  const bool is_many = rate >= 1e6;
  char text[128];
  if (step.first_done >= 0 && step.first_done < step.done && step.done < step.total)
    snprintf(text, sizeof text, "%-12s %3.0f%%, %.*f %s%s/s, %.0f s left", step.label,
             100 * (double)step.done / (double)step.total, rate < 10, is_many ? rate / 1e6 : rate,
             is_many ? "M " : "", step.unit, (double)(step.total - step.done) / rate);
  else
    snprintf(text, sizeof text, "%-12s %.0f s so far", step.label, now - step.start);
  if (mp_output_is_watched())
    mp_say_live(text);
  else
    mp_say("%s", text);
}

void mp_progress_begin(const char *label, const char *unit) {
  step.label = label;
  step.unit = unit;
  step.start = step.last_shown = mp_seconds();
  step.first_done = -1;
  step.done = step.total = step.ranks = 0;
  step.work = (phase_work){0};
}

void mp_progress(int64_t done, int64_t total) {
  if (step.is_suspended || total <= 0)
    return;
  if (step.first_done < 0) {
    step.first_done = done;
    step.first_time = mp_seconds();
  }
  step.done = done;
  step.total = total;
  mp_progress_tick();
}

void mp_progress_expect(int64_t total, int ranks) {
  if (step.is_suspended)
    return;
  step.total = total;
  step.ranks = ranks;
  step.done = 0;
}

void mp_progress_add(int64_t own_amount) {
  if (step.ranks > 0)
    mp_progress(MP_MIN(step.done + own_amount * step.ranks, step.total), step.total);
}

void mp_progress_expect_phases(int64_t done, int64_t amount, int64_t total) {
  step.work = (phase_work){(double)done, (double)amount, (double)total};
  mp_progress(done, total);
}

mp_phases mp_phases_begin(void) {
  const mp_phases phases = {step.work.under_way};
  step.work.under_way = 0;
  return phases;
}

void mp_phase(mp_phases phases, double share) {
  if (phases.work == 0)
    return;
  step.work.done += step.work.under_way;
  step.work.under_way = share * phases.work;
  mp_progress((int64_t)(step.work.done / step.work.total * (double)step.total), step.total);
}

void mp_extra_phase(mp_phases phases, double share) {
  step.work.total += share * phases.work;
  mp_phase(phases, share);
}

void mp_progress_suspend(bool is_suspended) {
  step.is_suspended = is_suspended;
}
