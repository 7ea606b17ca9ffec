#include "pipeline/cli/terminal.h"

#include "kernels/base/host.h"

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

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

bool mp_output_is_watched(void) {
  static int answer = -1;
  if (answer < 0)
    answer = find_terminal();
  return answer;
}
