// Preloaded into meshpipe, this appends a line to the file $WRITE_LOG for each write to a temporary
// file: the rank, the address, the number of bytes and the file's path.
#include <dlfcn.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/uio.h>
#include <unistd.h>

static ssize_t note(int descriptor, off_t address, ssize_t bytes) {
  char link[64], path[PATH_MAX] = "";
  snprintf(link, sizeof link, "/proc/self/fd/%d", descriptor);
  const char *log_path = getenv("WRITE_LOG"), *rank = getenv("OMPI_COMM_WORLD_RANK");
  if (bytes <= 0 || !log_path || !rank || readlink(link, path, sizeof path - 1) <= 0 ||
      !strstr(path, "/.meshpipe-"))
    return bytes;
  const int log = open(log_path, O_WRONLY | O_APPEND | O_CREAT, 0644);
  if (log < 0)
    abort();
  dprintf(log, "%s %ld %zd %s\n", rank, (long)address, bytes, path);
  close(log);
  return bytes;
}

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): glibc's are reserved.
#define LOG_CALLS_OF(name, data_type, count_type)                                                  \
  ssize_t name(int descriptor, data_type data, count_type count, off_t address) {                  \
    const __typeof__(&(name)) real = (__typeof__(&(name)))dlsym(RTLD_NEXT, #name);                 \
    return note(descriptor, address, real(descriptor, data, count, address));                      \
  }

LOG_CALLS_OF(pwrite, const void *, size_t)
LOG_CALLS_OF(pwrite64, const void *, size_t)
LOG_CALLS_OF(pwritev, const struct iovec *, int)
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
