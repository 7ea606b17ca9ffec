#include "kernels/base/host_limit.h"

#include "kernels/base/host.h"
#include "kernels/cpu/cpu.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

// Room for what no rank measures: MPI's shared buffers, the launcher, and page tables.
enum { UNSEEN_BYTES_OF_A_RANK = 4 << 20, LAUNCHER_BYTES = 8 << 20 };
static const double usable_part = 0.98;

typedef struct {
  double bytes;
  int *ranks, rank_count;
} limit;

typedef struct {
  const void *memory;
  size_t bytes;
} buffer;

static limit *limits;
static buffer *buffers;
static int limit_count, buffer_count;

static mp_host_account lone_account, *all_accounts, *own_account = &lone_account;

// The base is what the process holds besides reserved memory: the libraries' heaps and stacks.
static size_t reserved_bytes, first_base_bytes, base_bytes;

// Resident memory that no file backs, which the kernel therefore cannot drop.
static size_t anonymous_bytes(void) {
  char line[128] = "";
  FILE *file = fopen("/proc/self/statm", "r");
  if (!file)
    return 0;
  char *rest = fgets(line, sizeof line, file);
  fclose(file);
  size_t pages[3] = {0}; // Mapped, resident, and resident in files.
  for (int at = 0; rest && at < 3; at++)
    pages[at] = strtoul(rest, &rest, 10);
  return (pages[1] - pages[2]) * (size_t)sysconf(_SC_PAGESIZE);
}

// Reserved memory may be untouched as yet, so the difference can be too small but not too large.
static void measure_base(void) {
  const size_t resident = anonymous_bytes(), counted = reserved_bytes + own_account->spare_bytes;
  base_bytes = MP_MAX(resident, counted + first_base_bytes) - counted;
}

static void post_needs(void) {
  __atomic_store_n(&own_account->needed_bytes, reserved_bytes + base_bytes + UNSEEN_BYTES_OF_A_RANK,
                   __ATOMIC_SEQ_CST);
}

void mp_host_limit_start(mp_host_account *accounts, int node_rank) {
  all_accounts = accounts;
  own_account = &accounts[node_rank];
  base_bytes = first_base_bytes = anonymous_bytes();
  post_needs();
}

void mp_host_limit_add(double bytes, int *node_ranks, int count) {
  *MP_APPEND(limits, limit_count) =
      (limit){usable_part * bytes - (double)LAUNCHER_BYTES, node_ranks, count};
}

// What would be left without this rank's spares. It is negative if the limit is passed.
static double room_under(const limit *under) {
  double room = under->bytes;
  for (int at = 0; at < under->rank_count; at++) {
    const mp_host_account *account = &all_accounts[under->ranks[at]];
    room -= (double)__atomic_load_n(&account->needed_bytes, __ATOMIC_SEQ_CST);
    if (account != own_account)
      room -= (double)__atomic_load_n(&account->spare_bytes, __ATOMIC_SEQ_CST);
  }
  return room;
}

bool mp_host_limit_reserve(size_t bytes) {
  enum { WORTH_MEASURING_BYTES = 1 << 20 };
  if (limit_count > 0 && bytes >= WORTH_MEASURING_BYTES)
    measure_base();
  reserved_bytes += bytes;
  post_needs(); // First, so that of two ranks that reserve at once, one sees the other.
  for (int at = 0; at < limit_count; at++)
    if (room_under(&limits[at]) < 0) {
      mp_host_limit_release(bytes);
      return false;
    }
  return true;
}

void mp_host_limit_release(size_t bytes) {
  reserved_bytes -= bytes;
  post_needs();
}

// A rank cannot drop another's spares when it needs the room. So ranks that share a limit keep
// only a quarter of the room between them.
size_t mp_host_limit_room_for_spares(void) {
  double room = (double)(SIZE_MAX / 2);
  for (int at = 0; at < limit_count; at++) {
    const int sharers = limits[at].rank_count;
    room = fmin(room, room_under(&limits[at]) / (sharers > 1 ? 4 * sharers : 1));
  }
  return (size_t)fmax(room, 0);
}

void mp_host_limit_post_spares(size_t bytes) {
  __atomic_store_n(&own_account->spare_bytes, bytes, __ATOMIC_SEQ_CST);
}

void *mp_host_limit_alloc(void *(*alloc)(size_t bytes), size_t bytes) {
  void *memory = NULL;
#pragma omp critical(host_buffers)
  if (!mp_failed() && mp_host_limit_reserve(bytes)) {
    mp_cpu_trim_spares();
    memory = alloc(MP_MAX(bytes, 1));
    if (memory)
      *MP_APPEND(buffers, buffer_count) = (buffer){memory, bytes};
    else
      mp_host_limit_release(bytes);
  }
  if (!memory)
    mp_fail(MP_RUN_FAILED, "out of host memory: a rank needs %.0f MiB more; use more nodes",
            ceil((double)bytes / (1 << 20)));
  return memory;
}

void mp_host_limit_forget(const void *memory) {
#pragma omp critical(host_buffers)
  for (int at = buffer_count - 1; at >= 0; at--)
    if (buffers[at].memory == memory) {
      mp_host_limit_release(buffers[at].bytes);
      buffers[at] = buffers[--buffer_count];
    }
}
