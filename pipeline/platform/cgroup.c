#include "pipeline/platform/cgroup.h"

#include "kernels/base/host.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/sysinfo.h>
#include <unistd.h>

// The number at this place in a cgroup's file. It is infinite if the file is missing, or says "max"
// or -1.
static double read_number(const char *folder, const char *name, int place) {
  MP_HOST_SCRATCH char *path = mp_format("%s/%s", folder, name);
  char line[64] = "";
  FILE *file = fopen(path, "r");
  if (!file)
    return INFINITY;
  char *rest = fgets(line, sizeof line, file), *word = NULL;
  fclose(file);
  for (int at = 0; at <= place; at++)
    word = strsep(&rest, " ");
  return word && word[0] >= '0' && word[0] <= '9' ? strtod(word, NULL) : INFINITY;
}

// A job is killed only when its swap is full too. A limit above the machine's size is ignored.
static double bytes_allowed(const char *folder) {
  struct sysinfo machine = {0};
  sysinfo(&machine);
  const double swap = (double)machine.totalswap * machine.mem_unit;
  const double in_v2 =
      read_number(folder, "memory.max", 0) + fmin(swap, read_number(folder, "memory.swap.max", 0));
  const double in_v1 = fmin(read_number(folder, "memory.limit_in_bytes", 0) + swap,
                            read_number(folder, "memory.memsw.limit_in_bytes", 0));
  const double bytes = fmin(in_v1, in_v2);
  return bytes < (double)machine.totalram * machine.mem_unit + swap ? bytes : INFINITY;
}

// A container may see every core and be allowed the time of a few.
static double cores_allowed(const char *folder) {
  const double in_v2 = read_number(folder, "cpu.max", 0) / read_number(folder, "cpu.max", 1);
  const double in_v1 =
      read_number(folder, "cpu.cfs_quota_us", 0) / read_number(folder, "cpu.cfs_period_us", 0);
  return ceil(fmin(in_v1, in_v2)); // fmin drops the NaN of a missing file.
}

static void add_limits_along(mp_cgroup_limits *limits, mp_cgroup_resource resource,
                             const char *mount, const char *path) {
  MP_HOST_SCRATCH char *folder = mp_format("%s%s", mount, strcmp(path, "/") == 0 ? "" : path);
  for (char *end = folder + strlen(folder); end; end = strrchr(folder + strlen(mount), '/')) {
    const bool is_ancestor = *end != '\0';
    *end = '\0';
    if (is_ancestor && read_number(folder, "memory.use_hierarchy", 0) == 0)
      return; // In v1, a cgroup could leave its children out of its count.
    const double amount =
        resource == MP_CGROUP_BYTES ? bytes_allowed(folder) : cores_allowed(folder);
    struct stat status;
    if (isfinite(amount) && limits->count < MP_MAX_CGROUP_LIMITS && stat(folder, &status) == 0) {
      limits->ids[limits->count] = mp_hash_pair(status.st_dev, status.st_ino);
      limits->amounts[limits->count++] = amount;
    }
  }
}

static bool lists(const char *comma_separated, const char *word) {
  MP_HOST_SCRATCH char *all = mp_format(",%s,", comma_separated), *one = mp_format(",%s,", word);
  return strstr(all, one) != NULL;
}

// Takes the next field of a line of mountinfo, which writes a space as \040.
static char *next_field(char **rest) {
  char *field = *rest ? strsep(rest, " \n") : "";
  for (char *at = field; (at = strchr(at, '\\')) && strlen(at) > 3; at++) {
    *at = (char)strtol((char[]){at[1], at[2], at[3], '\0'}, NULL, 8);
    memmove(at + 1, at + 4, strlen(at + 4) + 1);
  }
  return field;
}

// The rest of `path` below `root`, or NULL if it lies elsewhere.
static const char *path_below(const char *root, const char *path) {
  const size_t length = strcmp(root, "/") == 0 ? 0 : strlen(root);
  if (strncmp(path, root, length) != 0 || (path[length] != '/' && path[length] != '\0'))
    return NULL;
  return strncmp(path + length, "/..", 3) == 0 ? NULL : path + length;
}

// Finds where the hierarchy is mounted: v1's of `controller`, or v2's if that is NULL. A
// container's mount may show only a subtree, so this takes the one that shows the most of `path`.
static void add_limits_of(mp_cgroup_limits *limits, mp_cgroup_resource resource,
                          const char *controller, const char *path) {
  MP_HOST_SCRATCH char *best_mount = NULL;
  char *line = NULL;
  const char *best_path = NULL;
  bool is_mounted = false;
  FILE *file = fopen("/proc/self/mountinfo", "r");
  for (size_t capacity = 0; file && getline(&line, &capacity, file) > 0;) {
    // ID PARENT DEVICE ROOT MOUNT ... - TYPE SOURCE OPTIONS
    char *head = line, *tail = strstr(line, " - "), *before[5], *after[5];
    for (int at = 0; at < 5; at++) {
      before[at] = next_field(&head);
      after[at] = next_field(&tail);
    }
    const char *root = before[3], *mount = before[4], *type = after[2], *options = after[4];
    const bool matches = controller ? strcmp(type, "cgroup") == 0 && lists(options, controller)
                                    : strcmp(type, "cgroup2") == 0;
    if (!matches || access(mount, F_OK) != 0)
      continue;
    is_mounted = true;
    const char *below = path_below(root, path);
    if (below && (!best_path || below <= best_path)) {
      free(best_mount);
      best_mount = mp_text_copy(mount);
      best_path = below;
    }
  }
  free(line);
  if (file)
    fclose(file);
  if (!is_mounted) { // A sandbox may show the files in the usual place, and not list their mount.
    best_mount = mp_format("/sys/fs/cgroup/%s", controller ? controller : "");
    best_path = path_below("/", path);
  }
  if (best_path)
    add_limits_along(limits, resource, best_mount, best_path);
}

mp_cgroup_limits mp_cgroup_read_limits(mp_cgroup_resource resource) {
  const char *controller = resource == MP_CGROUP_BYTES ? "memory" : "cpu";
  mp_cgroup_limits limits = {0};
  FILE *file = fopen("/proc/self/cgroup", "r");
  if (!file)
    return limits;
  char *line = NULL;
  for (size_t capacity = 0; getline(&line, &capacity, file) > 0;) {
    // ID:CONTROLLERS:PATH, with no controllers for v2.
    char *rest = line;
    strsep(&rest, ":");
    const char *controllers = strsep(&rest, ":"), *path = strsep(&rest, "\n");
    if (path && (!controllers[0] || lists(controllers, controller)))
      add_limits_of(&limits, resource, controllers[0] ? controller : NULL, path);
  }
  free(line);
  fclose(file);
  return limits;
}
