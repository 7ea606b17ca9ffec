// Linked round meshpipe's own main, this makes meshpipe_faulty. FAULT=KIND:N:RANK chooses what
// goes wrong on that rank:
//
//   stop      SIGUSR1 at the Nth chance to checkpoint, of which there is one every sweep
//   kill      SIGKILL at the Nth array; with N = 0, while the output is written
//   term      the same with SIGTERM
//   small     the Nth small host allocation fails
//   arrays    the job runs again and again, and every Nth array in turn cannot be had
//   messages  no message is longer than N bytes, on any rank
//   ids       the stages see ids that start at 2^N, on all ranks
//   clock     N seconds pass at each reading of the clock, on all ranks
//
// NOLINTBEGIN(bugprone-reserved-identifier): the linker chooses the names.
#include "io/file/writer.h"
#include "kernels/backend/memory.h"
#include "kernels/base/host.h"
#include "pipeline/job/runner.h"
#include "pipeline/parallel/comm.h"

#include "pipeline/mesh/file_order.h"
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#define WRAP(name) __typeof__(name) __real_##name, __wrap_##name
WRAP(calloc);
WRAP(mp_distribution_from_count);
WRAP(mp_monitor_poll);
WRAP(mp_restart_begin_stage);
WRAP(mp_restart_is_due);
WRAP(mp_host_alloc_large);
WRAP(mp_job_run);
WRAP(mp_resources_acquire);
WRAP(mp_seconds);
WRAP(mp_stages_run);
WRAP(mp_sweeps_between_polls);
WRAP(mp_writer_map);

static char kind[16];
static long number, faulty_rank, countdown;
static mp_backend_table real_backend;
static mp_gid id_offset;

__attribute__((constructor)) static void read_fault(void) {
  const char *text = getenv("FAULT");
  char *rest = text ? strchr(text, ':') : NULL;
  if (!rest)
    abort();
  snprintf(kind, sizeof kind, "%.*s", (int)(rest - text), text);
  countdown = number = strtol(rest + 1, &rest, 10);
  faulty_rank = *rest ? strtol(rest + 1, NULL, 10) : 0;
}

static bool is(const char *wanted) {
  return strcmp(kind, wanted) == 0 && mp_rank() == faulty_rank;
}

static bool is_due(const char *wanted) {
  return is(wanted) && --countdown == 0;
}

static void *alloc_array(size_t bytes) {
  if (is_due("kill") || is_due("term"))
    raise(is("kill") ? SIGKILL : SIGTERM);
  return is_due("arrays") ? NULL : real_backend.alloc(bytes);
}

static void *alloc_pinned(size_t bytes) {
  return real_backend.alloc_pinned(is_due("arrays") ? SIZE_MAX / 4 : bytes);
}

mp_resources __wrap_mp_resources_acquire(const mp_run_options *options) {
  static mp_resources resources;
  if (real_backend.alloc)
    return resources;
  resources = __real_mp_resources_acquire(options);
  if (strcmp(kind, "messages") == 0)
    mp_comm_limit_messages((size_t)number);
  real_backend = *mp_backend();
  mp_backend()->alloc = alloc_array;
  mp_backend()->alloc_pinned = alloc_pinned;
  return resources;
}

void *__wrap_mp_host_alloc_large(size_t bytes) {
  return __real_mp_host_alloc_large(is_due("arrays") ? SIZE_MAX / 4 : bytes);
}

void *__wrap_calloc(size_t count, size_t bytes) {
  return real_backend.alloc && is_due("small") ? NULL : __real_calloc(count, bytes);
}

void __wrap_mp_writer_map(mp_writer *writer) {
  if (number == 0 && (is("kill") || is("term")))
    raise(is("kill") ? SIGKILL : SIGTERM);
  __real_mp_writer_map(writer);
}

double __wrap_mp_seconds(void) {
  static long readings;
  return strcmp(kind, "clock") == 0 ? (double)(number * ++readings) : __real_mp_seconds();
}

int64_t __wrap_mp_sweeps_between_polls(const mp_mesh *mesh) {
  return strcmp(kind, "stop") == 0 ? 1 : __real_mp_sweeps_between_polls(mesh);
}

bool __wrap_mp_monitor_poll(const mp_monitor *monitor, const mp_mesh *mesh,
                            const mp_restart_state *state, int64_t done, int64_t total) {
  if (is_due("stop"))
    raise(SIGUSR1);
  return __real_mp_monitor_poll(monitor, mesh, state, done, total);
}

void __wrap_mp_restart_begin_stage(mp_restart *restart, int stage, const char *name,
                                   const mp_mesh *mesh) {
  if (is_due("stop"))
    raise(SIGUSR1);
  __real_mp_restart_begin_stage(restart, stage, name, mesh);
}

bool __wrap_mp_restart_is_due(const mp_restart *restart) {
  if (is_due("stop"))
    raise(SIGUSR1);
  return __real_mp_restart_is_due(restart);
}

static void require(bool holds, const char *what, long turn) {
  if (holds)
    return;
  fprintf(stderr, "array %ld, rank %d: %s: %s\n", turn, mp_rank(), what,
          mp_current->failure.message);
  exit(99);
}

void __wrap_mp_job_run(mp_job *job, bool resumes, double start) {
  if (strcmp(kind, "arrays") != 0) {
    __real_mp_job_run(job, resumes, start);
    return;
  }
  for (long turn = 1;; turn += number) {
    countdown = turn;
    __real_mp_job_run(job, resumes, start);
    const bool succeeded = mp_agree();
    require(succeeded || (mp_current->failure.status == MP_RUN_FAILED &&
                          strstr(mp_current->failure.message, "memory")),
            "another failure", turn);
    require(mp_live_bytes() == 0, "arrays leaked", turn);
    require(succeeded == (access(job->output.path, F_OK) == 0), "the output's presence is wrong",
            turn);
    require(!is("arrays") || succeeded == (countdown > 0), "the failure was lost", turn);
    mp_forget_failure();
    if (succeeded) {
      if (mp_rank() == 0)
        printf("arrays: %ld\n", turn);
      return;
    }
  }
}

static void shift_blocks(mp_distribution *blocks, mp_gid offset) {
  for (int rank = 0; rank <= mp_ranks(); rank++)
    blocks->starts[rank] += offset;
  blocks->first += offset;
  blocks->total += offset;
}

static void shift_ids(mp_mesh *mesh, mp_gid offset) {
  mp_mesh_discard_derived(mesh);
  shift_blocks(&mesh->verts.own, offset);
  shift_blocks(&mesh->own_cells, offset);
  MP_HOST_SCRATCH mp_gid *ids = MP_HOST_NEW(mp_gid, mesh->verts.ghosts);
  const size_t bytes = (size_t)mesh->verts.ghosts * sizeof *ids;
  mp_download(ids, mesh->verts.ghost_ids, bytes);
  for (mp_lid ghost = 0; ghost < mesh->verts.ghosts; ghost++)
    ids[ghost] += offset;
  mp_upload(mesh->verts.ghost_ids, ids, bytes);
  id_offset += offset;
}

mp_distribution __wrap_mp_distribution_from_count(mp_lid count) {
  mp_distribution blocks = __real_mp_distribution_from_count(count);
  shift_blocks(&blocks, id_offset);
  return blocks;
}

void __wrap_mp_stages_run(const mp_stage_list *stages, mp_mesh *mesh, mp_restart *restart,
                          int64_t round, json_t *entries) {
  const bool shifts = strcmp(kind, "ids") == 0 && round == 0;
  if (shifts)
    shift_ids(mesh, (mp_gid)1 << number);
  __real_mp_stages_run(stages, mesh, restart, round, entries);
  if (shifts) {
    mp_mesh_return_to_file_order(mesh);
    shift_ids(mesh, -id_offset);
  }
}
// NOLINTEND(bugprone-reserved-identifier)
