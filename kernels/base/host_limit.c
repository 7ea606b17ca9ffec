#include "kernels/base/host_limit.h"

#include "kernels/base/host.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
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

typedef struct {
  limit *limits;
  buffer *buffers;
  int limit_count, buffer_count;
  mp_host_account lone_account, *all_accounts; // The first is used until the second is set.
  int node_rank, node_ranks;
  // The base is what the process holds besides reserved memory: the libraries' heaps and stacks.
  size_t reserved_bytes, first_base_bytes, base_bytes;
  void (*trim_spares)(void);
} memory_ledger;

static void drop_limits(memory_ledger *state) {
  while (state->limit_count > 0)
    free(state->limits[--state->limit_count].ranks);
  if (state->all_accounts)
    munmap(state->all_accounts, (size_t)state->node_ranks * sizeof *state->all_accounts);
}

static void free_ledger(void *part) {
  memory_ledger *state = part;
  drop_limits(state);
  free(state->limits);
  free(state->buffers);
}

MP_DEFINE_PART(memory_ledger, ledger, MP_PART_HOST_LIMIT, free_ledger)

static mp_host_account *own_account(void) {
  memory_ledger *state = ledger();
  return state->all_accounts ? &state->all_accounts[state->node_rank] : &state->lone_account;
}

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

// Reserved memory may not be resident yet, so this can underestimate the base but not overestimate.
static void measure_base(void) {
  const size_t resident = anonymous_bytes(),
               counted = ledger()->reserved_bytes + own_account()->spare_bytes;
  ledger()->base_bytes = MP_MAX(resident, counted + ledger()->first_base_bytes) - counted;
}

static void post_needs(void) {
  __atomic_store_n(&own_account()->needed_bytes,
                   ledger()->reserved_bytes + ledger()->base_bytes + UNSEEN_BYTES_OF_A_RANK,
                   __ATOMIC_SEQ_CST);
}

void mp_host_limit_start(mp_host_account *accounts, int node_rank, int node_ranks) {
  drop_limits(ledger());
  ledger()->all_accounts = accounts;
  ledger()->node_rank = node_rank;
  ledger()->node_ranks = node_ranks;
  ledger()->base_bytes = ledger()->first_base_bytes = anonymous_bytes();
  post_needs();
}

void mp_host_limit_add(double bytes, int *node_ranks, int count) {
  *MP_APPEND(ledger()->limits, ledger()->limit_count) =
      (limit){usable_part * bytes - (double)LAUNCHER_BYTES, node_ranks, count};
}

// The bytes left under a limit if this rank dropped its spares. Negative if the limit is exceeded.
static double room_under(const limit *under) {
  double room = under->bytes;
  for (int at = 0; at < under->rank_count; at++) {
    const mp_host_account *account = &ledger()->all_accounts[under->ranks[at]];
    room -= (double)__atomic_load_n(&account->needed_bytes, __ATOMIC_SEQ_CST);
    if (account != own_account())
      room -= (double)__atomic_load_n(&account->spare_bytes, __ATOMIC_SEQ_CST);
  }
  return room;
}

bool mp_host_limit_reserve(size_t bytes) {
  enum { WORTH_MEASURING_BYTES = 1 << 20 };
  if (ledger()->limit_count > 0 && bytes >= WORTH_MEASURING_BYTES)
    measure_base();
  ledger()->reserved_bytes += bytes;
  post_needs(); // First, so that of two ranks that reserve at once, one sees the other.
  for (int at = 0; at < ledger()->limit_count; at++)
    if (room_under(&ledger()->limits[at]) < 0) {
      mp_host_limit_release(bytes);
      return false;
    }
  return true;
}

void mp_host_limit_release(size_t bytes) {
  ledger()->reserved_bytes -= bytes;
  post_needs();
}

// A rank cannot drop another's spares when it needs the room. So ranks that share a limit keep
// only a quarter of the room between them.
size_t mp_host_limit_room_for_spares(void) {
  double room = (double)(SIZE_MAX / 2);
  for (int at = 0; at < ledger()->limit_count; at++) {
    const int sharers = ledger()->limits[at].rank_count;
    room = fmin(room, room_under(&ledger()->limits[at]) / (sharers > 1 ? 4 * sharers : 1));
  }
  return (size_t)fmax(room, 0);
}

void mp_host_limit_post_spares(size_t bytes, void (*trim)(void)) {
  ledger()->trim_spares = trim;
  __atomic_store_n(&own_account()->spare_bytes, bytes, __ATOMIC_SEQ_CST);
}

void *mp_host_limit_alloc(void *(*alloc)(size_t bytes), size_t bytes) {
  void *memory = NULL;
#pragma omp critical(host_buffers)
  if (!mp_failed() && mp_host_limit_reserve(bytes)) {
    if (ledger()->trim_spares)
      ledger()->trim_spares();
    memory = alloc(MP_MAX(bytes, 1));
    if (memory)
      *MP_APPEND(ledger()->buffers, ledger()->buffer_count) = (buffer){memory, bytes};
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
  for (int at = ledger()->buffer_count - 1; at >= 0; at--)
    if (ledger()->buffers[at].memory == memory) {
      mp_host_limit_release(ledger()->buffers[at].bytes);
      ledger()->buffers[at] = ledger()->buffers[--ledger()->buffer_count];
    }
}

// These two of host.h count against the limits.

void *mp_host_alloc_large(size_t bytes) {
  return mp_host_limit_alloc(malloc, bytes);
}

void mp_host_free_variable(void *variable) {
  void *memory;
  memcpy(&memory, variable, sizeof memory);
  mp_host_limit_forget(memory);
  free(memory);
}
