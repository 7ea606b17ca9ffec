#include "kernels/progress.h"

#include "kernels/host.h"

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static struct {
  const char *label, *unit;
  double start, first_time, last_shown;
  int64_t first_done, done, total;
  int ranks;
  bool is_suspended;
} step;

static bool is_within_a_rank(long process) {
  MP_HOST_SCRATCH char *path = mp_format("/proc/%ld/environ", process);
  char *entry = NULL;
  FILE *file = fopen(path, "r");
  bool is_within = false;
  for (size_t room = 0; file && !is_within && getdelim(&entry, &room, '\0', file) > 0;)
    is_within = strstr(entry, "OMPI_COMM_WORLD_SIZE=") == entry;
  free(entry);
  if (file)
    fclose(file);
  return is_within;
}

// 0 if it is unknown.
static long parent_of(long process) {
  MP_HOST_SCRATCH char *path = mp_format("/proc/%ld/stat", process);
  char line[256] = "";
  FILE *file = fopen(path, "r");
  const char *name_end = file && fgets(line, sizeof line, file) ? strrchr(line, ')') : NULL;
  if (file)
    fclose(file);
  return name_end ? strtol(name_end + strlen(") S "), NULL, 10) : 0;
}

// mpirun gives each rank a terminal of its own, so what counts is where mpirun's output goes. A
// wrapper such as `time` may stand between the two.
static bool find_terminal(void) {
  if (!getenv("OMPI_COMM_WORLD_SIZE"))
    return isatty(STDOUT_FILENO);
  long launcher = getppid();
  while (is_within_a_rank(launcher))
    launcher = parent_of(launcher);
  MP_HOST_SCRATCH char *link = mp_format("/proc/%ld/fd/1", launcher);
  char target[64] = "";
  return readlink(link, target, sizeof target - 1) > 0 &&
         (strstr(target, "/dev/pts/") == target || strstr(target, "/dev/tty") == target);
}

static bool is_watched(void) {
  static int answer = -1;
  if (answer < 0)
    answer = find_terminal();
  return answer;
}

static bool is_due(double now) {
  const double waited = now - step.last_shown, elapsed = now - step.start;
  return step.label && !step.is_suspended && elapsed >= 1 && waited >= 0.25 &&
         (waited >= MP_MAX(5, MP_MIN(elapsed / 2, 60)) || is_watched());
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
  if (is_watched())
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

void mp_progress_suspend(bool is_suspended) {
  step.is_suspended = is_suspended;
}
