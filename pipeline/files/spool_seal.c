#include "pipeline/files/spool_seal.h"

#include "io/file/writer.h"
#include "kernels/base/host.h"
#include "pipeline/parallel/comm.h"

#include <errno.h>
#include <fcntl.h>
#include <libdeflate.h>
#include <unistd.h>

// A spool only grows, but for the count of records near the start of an Exodus file. So the head is
// kept as it was, and the seals begin after it.
enum { HEAD_BYTES = 12, BLOCK_BYTES = 1 << 20 };

// A sum over blocks, so that it is the same on any ranks. A block that cannot be read is left out.
static int64_t checksum_bytes(int descriptor, int64_t first, int64_t end) {
  MP_HOST_SCRATCH char *block = mp_host_alloc_unset(BLOCK_BYTES);
  uint64_t sum = 0;
  for (int64_t at = first + (int64_t)mp_rank() * BLOCK_BYTES; at < end && !mp_failed();
       at += (int64_t)mp_ranks() * BLOCK_BYTES) {
    const int64_t bytes = MP_MIN(BLOCK_BYTES, end - at);
    if (pread(descriptor, block, (size_t)bytes, at) == bytes)
      sum += mp_hash_pair((uint64_t)at, libdeflate_crc32(0, block, (size_t)bytes));
  }
  return (int64_t)mp_comm_reduce(MP_OP_SUM, sum);
}

static int open_spool(const mp_spool *spool) {
  const int descriptor = mp_agree() ? open(spool->path, O_RDWR | O_CLOEXEC) : -1;
  if (descriptor < 0)
    mp_fail_to_write(spool->label, strerror(errno));
  return descriptor;
}

static int64_t end_of(const json_t *seal) {
  return seal ? mp_json_count(seal, "end") : HEAD_BYTES;
}

static void keep_head(mp_spool *spool, int descriptor) {
  unsigned char head[HEAD_BYTES] = {0};
  if (pread(descriptor, head, sizeof head, 0) != sizeof head)
    mp_fail_to_write(spool->label, strerror(EIO));
  json_t *bytes = json_array();
  for (int at = 0; at < HEAD_BYTES; at++)
    json_array_append_new(bytes, json_integer(head[at]));
  json_object_set_new(spool->directory, "head", bytes);
}

void mp_spool_seal(mp_spool *spool) {
  json_t *seals = json_object_get(spool->directory, "seals");
  const int64_t first = end_of(json_array_get(seals, json_array_size(seals) - 1)),
                end = mp_json_count(spool->directory, "bytes");
  if (end <= first)
    return;
  const int descriptor = open_spool(spool);
  if (descriptor < 0)
    return;
  if (fsync(descriptor) != 0)
    mp_fail_to_write(spool->label, strerror(errno));
  keep_head(spool, descriptor);
  json_array_append_new(seals, json_pack("{sIsI}", "end", (json_int_t)end, "checksum",
                                         (json_int_t)checksum_bytes(descriptor, first, end)));
  close(descriptor);
}

static void restore_head_and_length(const mp_spool *spool, int descriptor) {
  const json_t *bytes = json_object_get(spool->directory, "head");
  unsigned char head[HEAD_BYTES];
  for (size_t at = 0; at < HEAD_BYTES; at++)
    head[at] = (unsigned char)json_integer_value(json_array_get(bytes, at));
  if (pwrite(descriptor, head, sizeof head, 0) != sizeof head ||
      ftruncate(descriptor, mp_json_count(spool->directory, "bytes")) != 0)
    mp_fail_to_write(spool->label, strerror(errno));
}

void mp_spool_rewind(const mp_spool *spool) {
  const json_t *seals = json_object_get(spool->directory, "seals");
  const int descriptor = open_spool(spool);
  if (descriptor < 0)
    return;
  for (size_t at = 0; at < json_array_size(seals); at++) {
    const json_t *seal = json_array_get(seals, at);
    if (checksum_bytes(descriptor, end_of(json_array_get(seals, at - 1)), end_of(seal)) !=
        mp_json_count(seal, "checksum"))
      mp_fail(MP_BAD_INPUT,
              "%s: the steps that the checkpoint goes on from are damaged; remove the checkpoint "
              "to start afresh",
              spool->path);
  }
  if (mp_agree() && mp_rank() == 0)
    restore_head_and_length(spool, descriptor);
  close(descriptor);
  mp_agree();
}
