// The limits that Slurm, a container or systemd has put on this process through cgroups, v1 or v2.
#pragma once

#include "kernels/base/base.h"

typedef enum { MP_CGROUP_BYTES, MP_CGROUP_CORES, MP_CGROUP_RESOURCES } mp_cgroup_resource;

enum { MP_MAX_CGROUP_LIMITS = 16 };

// One for each cgroup that has a limit, from the process's own up to the root.
typedef struct {
  int count;
  uint64_t ids[MP_MAX_CGROUP_LIMITS]; // Equal in all processes of the node under that cgroup.
  double amounts[MP_MAX_CGROUP_LIMITS];
} mp_cgroup_limits;

mp_cgroup_limits mp_cgroup_read_limits(mp_cgroup_resource resource);
