#include "io/file/writer.h"

#include "kernels/base/status.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

bool mp_fail_to_write(const char *label, const char *reason) {
  return mp_fail(MP_RUN_FAILED, "%s: cannot write the file: %s; check the disk's space and limits",
                 label, reason);
}

// Write-only: with read access, Linux's NFS client would fetch and send back more than is written.
mp_writer mp_writer_open(const char *path, const char *label) {
  const mp_writer writer = {mp_failed() ? -1 : open(path, O_WRONLY | O_CLOEXEC), path, label, NULL,
                            0};
  if (writer.descriptor < 0)
    mp_fail(MP_RUN_FAILED, "%s: a rank cannot open the file: %s; every node must see its folder",
            label, strerror(errno));
  return writer;
}

void mp_writer_map(mp_writer *writer) {
  struct statfs system;
  struct stat status;
  if (writer->descriptor < 0 || fstatfs(writer->descriptor, &system) != 0 ||
      system.f_type != TMPFS_MAGIC || fstat(writer->descriptor, &status) != 0 ||
      status.st_blocks * S_BLKSIZE < status.st_size)
    return;
  const int readable = open(writer->path, O_RDWR | O_CLOEXEC);
  if (readable < 0)
    return;
  void *mapping = mmap(NULL, (size_t)status.st_size, PROT_WRITE, MAP_SHARED, readable, 0);
  close(readable);
  if (mapping == MAP_FAILED)
    return;
  writer->mapping = mapping;
  writer->mapped_bytes = (size_t)status.st_size;
}

static void put_mapped(char *to, const char *from, size_t bytes) {
  enum { PIECE_BYTES = 1 << 20, PAGE_BYTES = 1 << 12 };
#pragma omp parallel for schedule(dynamic) if (bytes > PIECE_BYTES)
  for (size_t at = 0; at < bytes; at += PIECE_BYTES) {
    const size_t count = MP_MIN(bytes - at, PIECE_BYTES),
                 before = (uintptr_t)(to + at) % PAGE_BYTES;
    madvise(to + at - before, before + count, MADV_POPULATE_WRITE); // Faults all pages in at once.
    memcpy(to + at, from + at, count);
    madvise(to + at - before, before + count, MADV_DONTNEED); // The file keeps the pages.
  }
}

void mp_writer_put(const mp_writer *writer, int64_t address, const void *data, size_t bytes) {
  if (writer->mapping) {
    put_mapped(writer->mapping + address, data, bytes);
    return;
  }
  for (size_t done = 0; done < bytes && !mp_failed();) {
    const ssize_t written =
        pwrite(writer->descriptor, (const char *)data + done, bytes - done, address + (off_t)done);
    if (written > 0)
      done += (size_t)written;
    else if (written == 0 || errno != EINTR)
      mp_fail_to_write(writer->label, strerror(written == 0 ? ENOSPC : errno));
  }
}

void mp_writer_close(mp_writer *writer) {
  if (writer->descriptor < 0)
    return;
  if (writer->mapping)
    munmap(writer->mapping, writer->mapped_bytes);
  if (!mp_failed() && fdatasync(writer->descriptor) != 0 && errno != EINVAL)
    mp_fail_to_write(writer->label, strerror(errno));
  if (close(writer->descriptor) != 0)
    mp_fail_to_write(writer->label, strerror(errno));
  writer->descriptor = -1;
}

bool mp_file_reserve(const char *path, const char *label, int64_t first, int64_t end) {
  const mp_writer writer = mp_writer_open(path, label);
  if (writer.descriptor < 0)
    return false;
  // Not posix_fallocate, which writes every block where the file system cannot reserve. There the
  // writes themselves report a full disk.
  if (ftruncate(writer.descriptor, end) != 0 ||
      (end > first && fallocate(writer.descriptor, 0, first, end - first) != 0 &&
       errno != EOPNOTSUPP && errno != ENOSYS))
    mp_fail_to_write(label, strerror(errno));
  close(writer.descriptor);
  return !mp_failed();
}
