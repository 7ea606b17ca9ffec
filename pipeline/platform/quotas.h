// Shares each cgroup's memory and processor time among the ranks that are under it.
#pragma once

// Even shares. Without a limit, the bytes are a share of the node's and the cores are infinite.
typedef struct {
  double bytes_for_a_rank, cores_for_a_rank, cores_for_the_node;
} mp_quotas;

// Collective. From here on, host allocations are held to the limits (kernels/base/host_limit.h).
mp_quotas mp_quotas_apply(void);
