#include "pipeline/files/shared_files.h"

#include "io/file/atomic_file.h"
#include "kernels/base/host.h"
#include "pipeline/parallel/comm.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

static bool is_same_everywhere(uint64_t value) {
  uint64_t extremes[2] = {value, ~value};
  mp_comm_reduce_each(MP_OP_MAX, extremes, 2);
  return extremes[0] == ~extremes[1];
}

static void refuse_as_different(const char *what, int other_rank) {
  mp_fail(MP_BAD_INPUT,
          "%s differs between ranks 0 and %d; put it in a folder that all nodes share, and wait "
          "until it is written",
          what, other_rank);
}

// The lowest rank whose value is not rank 0's, or 0. Ranks with `takes_part` false are passed over.
static int find_dissenter(uint64_t value, bool takes_part) {
  uint64_t first = value;
  mp_comm_broadcast(&first, sizeof first);
  const uint64_t lowest =
      mp_comm_reduce(MP_OP_MIN, takes_part && value != first ? (uint64_t)mp_rank() : MP_NOTHING);
  return lowest == MP_NOTHING ? 0 : (int)lowest;
}

// Ranks with equal stamps see the same copy of the file, so only the first of them hashes it.
static void compare_bytes(mp_input_files *files, const mp_input_file *file) {
  const uint64_t stamp = mp_file_stamp(&file->status);
  if (is_same_everywhere(stamp))
    return;
  int dissenter = find_dissenter((uint64_t)file->status.st_size, true);
  if (dissenter == 0) {
    int count;
    MP_HOST_SCRATCH uint64_t *stamps = mp_comm_gather_all(&stamp, 1, sizeof stamp, &count);
    bool is_first = count > 0;
    for (int rank = 0; rank < MP_MIN(mp_rank(), count); rank++)
      is_first &= stamps[rank] != stamp;
    dissenter = find_dissenter(is_first ? mp_input_files_hash(files, file) : 0, is_first);
  }
  if (dissenter > 0)
    refuse_as_different(file->path, dissenter);
}

void mp_compare_input_files(mp_input_files *files) {
  uint64_t stamps = 0;
  for (int at = files->compared_count; at < files->read_count; at++)
    stamps = mp_hash_pair(stamps, mp_file_stamp(&files->read[at]->status));
  if (mp_ranks() > 1 && !is_same_everywhere(stamps)) {
    const int shortest = (int)mp_comm_reduce(MP_OP_MIN, (uint64_t)files->read_count);
    for (int at = files->compared_count; at < shortest && mp_agree(); at++)
      compare_bytes(files, files->read[at]);
    const int dissenter = find_dissenter((uint64_t)files->read_count, true);
    if (dissenter > 0) {
      MP_HOST_SCRATCH char *what =
          mp_format("the set of files that %s names", files->read[0]->path);
      refuse_as_different(what, dissenter);
    }
  }
  files->compared_count = files->read_count;
}

void mp_check_folder_is_shared(const char *path) {
  if (mp_ranks() == 1)
    return;
  mp_atomic_file probe = {0};
  if (mp_rank() == 0 && !mp_failed())
    mp_atomic_file_create(&probe, path);
  size_t bytes = probe.path ? strlen(probe.path) : 0;
  MP_HOST_SCRATCH char *probe_path = mp_comm_broadcast_text(probe.path, &bytes);
  bytes = probe.path ? strlen(path) : 0;
  MP_HOST_SCRATCH char *label = mp_comm_broadcast_text(path, &bytes);
  const int descriptor = open(probe_path, O_WRONLY | O_CLOEXEC);
  if (descriptor < 0)
    mp_fail(MP_BAD_INPUT,
            "%s: rank %d cannot see that folder as rank 0 does (%s); name one that all nodes share",
            label, mp_rank(), strerror(errno));
  else
    close(descriptor);
  mp_agree();
  mp_atomic_file_discard(&probe);
}
