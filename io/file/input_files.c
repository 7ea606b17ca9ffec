#include "io/file/input_files.h"

#include "kernels/base/host.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <search.h>
#include <stdlib.h>
#include <unistd.h>
#include <zlib.h>

static int compare_paths(const void *a, const void *b) {
  return strcmp(((const mp_input_file *)a)->path, ((const mp_input_file *)b)->path);
}

static mp_input_file *find_or_add(mp_input_files *files, const char *path,
                                  const struct stat *status) {
  mp_input_file **known =
      tfind(&(mp_input_file){.path = (char *)path}, &files->by_path, compare_paths);
  if (known)
    return *known;
  mp_input_file *file = *MP_APPEND(files->all, files->count) = MP_HOST_NEW(mp_input_file, 1);
  *file = (mp_input_file){.path = mp_text_copy(path), .status = *status};
  tsearch(file, &files->by_path, compare_paths);
  return file;
}

static bool check_not_replaced(const mp_input_file *file, const struct stat *now) {
  return (now->st_dev == file->status.st_dev && now->st_ino == file->status.st_ino) ||
         mp_fail(MP_BAD_INPUT, "%s was replaced while it was being read; run the job on a copy",
                 file->path);
}

static bool refuse_unreadable(const char *path) {
  return mp_fail(MP_BAD_INPUT, "%s: cannot read the mesh: %s; check the path", path,
                 strerror(errno));
}

mp_input_file *mp_input_files_add(mp_input_files *files, const char *path) {
  struct stat status = {0};
  if (stat(path, &status) != 0 || access(path, R_OK) != 0)
    refuse_unreadable(path);
  else if (!S_ISREG(status.st_mode))
    mp_fail(MP_BAD_INPUT, "%s: not a regular file; name a mesh file", path);
  mp_input_file *file = mp_failed() ? NULL : find_or_add(files, path, &status);
  if (!file || !check_not_replaced(file, &status))
    return NULL;
  if (!file->is_read && files->purpose != MP_FOR_PROTECTION) {
    file->is_read = true;
    *MP_APPEND(files->read, files->read_count) = file;
  }
  return file;
}

void mp_input_files_protect(mp_input_files *files, const char *path) {
  struct stat status;
  if (stat(path, &status) == 0)
    find_or_add(files, path, &status);
}

// Opens the file unless it is open, and counts one more reader. `*slot` gets its place among the
// open files, or -1 if the one that it would replace is being read. Returns -1 on failure.
static int begin_reading(mp_input_files *files, const mp_input_file *file, int *slot) {
  for (*slot = 0; *slot < MP_MAX_OPEN_FILES; ++*slot)
    if (files->open[*slot].file == file) {
      files->open[*slot].readers++;
      return files->open[*slot].descriptor;
    }
  const int descriptor = open(file->path, O_RDONLY | O_CLOEXEC);
  if (descriptor < 0)
    return -1;
  struct stat status;
  if (fstat(descriptor, &status) != 0 || !check_not_replaced(file, &status)) {
    close(descriptor);
    return -1;
  }
  const int oldest = files->next_to_close;
  files->next_to_close = (oldest + 1) % MP_MAX_OPEN_FILES;
  *slot = files->open[oldest].readers > 0 ? -1 : oldest;
  if (*slot < 0)
    return descriptor;
  if (files->open[oldest].file)
    close(files->open[oldest].descriptor);
  files->open[oldest].file = file;
  files->open[oldest].readers = 1;
  return files->open[oldest].descriptor = descriptor;
}

bool mp_input_files_read(mp_input_files *files, const mp_input_file *file, int64_t address,
                         size_t bytes, void *out) {
  int descriptor, slot;
#pragma omp critical(input_files)
  descriptor = begin_reading(files, file, &slot);
  if (descriptor < 0)
    return refuse_unreadable(file->path);
  for (size_t done = 0; done < bytes && !mp_failed();) {
    const ssize_t got = pread(descriptor, (char *)out + done, bytes - done, address + (off_t)done);
    if (got > 0)
      done += (size_t)got;
    else if (got == 0)
      mp_fail(MP_BAD_INPUT,
              "%s is incomplete: the mesh needs its byte %" PRId64 "; copy or write it again",
              file->path, address + (int64_t)bytes - 1);
    else if (errno != EINTR)
      refuse_unreadable(file->path);
  }
  if (slot < 0) {
    close(descriptor);
  } else {
#pragma omp critical(input_files)
    files->open[slot].readers--;
  }
  return !mp_failed();
}

uint64_t mp_input_files_hash(mp_input_files *files, const mp_input_file *file) {
  enum { PIECE_BYTES = 1 << 20 };
  const int64_t size = file->status.st_size;
  uint64_t sum = 0;
#pragma omp parallel for schedule(dynamic) reduction(+ : sum) if (size > PIECE_BYTES)
  for (int64_t at = 0; at < size; at += PIECE_BYTES) {
    const size_t bytes = (size_t)MP_MIN(size - at, PIECE_BYTES);
    MP_HOST_SCRATCH Bytef *piece = mp_host_alloc_unset(bytes);
    if (mp_input_files_read(files, file, at, bytes, piece))
      sum += mp_hash_pair((uint64_t)at, crc32_z(0, piece, bytes));
  }
  return sum;
}

// The device's number is left out, as each node gives a network mount its own.
uint64_t mp_file_stamp(const struct stat *status) {
  const int64_t parts[] = {(int64_t)status->st_ino, status->st_size,
                           status->st_mtim.tv_sec,  status->st_mtim.tv_nsec,
                           status->st_ctim.tv_sec,  status->st_ctim.tv_nsec};
  uint64_t stamp = 0;
  for (int at = 0; at < MP_COUNT_OF(parts); at++)
    stamp = mp_hash_pair(stamp, (uint64_t)parts[at]);
  return stamp;
}

const mp_input_file *mp_input_files_find_changed(const mp_input_files *files) {
  for (int at = 0; at < files->read_count; at++) {
    struct stat now;
    if (stat(files->read[at]->path, &now) != 0 ||
        mp_file_stamp(&now) != mp_file_stamp(&files->read[at]->status))
      return files->read[at];
  }
  return NULL;
}

static void keep_node(void *node) {
  (void)node;
}

void mp_input_files_free(mp_input_files *files) {
  for (int at = 0; at < MP_MAX_OPEN_FILES; at++)
    if (files->open[at].file)
      close(files->open[at].descriptor);
  tdestroy(files->by_path, keep_node);
  for (int at = 0; at < files->count; at++) {
    free(files->all[at]->path);
    free(files->all[at]);
  }
  free(files->all);
  free(files->read);
  *files = (mp_input_files){0};
}
