#include "io/files.h"

#include "kernels/host.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/magic.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <strings.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

char *mp_path_beside(const char *anchor, const char *path) {
  const char *slash = strrchr(anchor, '/');
  if (path[0] == '/' || !slash)
    return mp_text_copy(path);
  return mp_format("%.*s/%s", (int)(slash - anchor), anchor, path);
}

bool mp_path_has_suffix(const char *path, const char *suffix) {
  const size_t length = strlen(path), suffix_length = strlen(suffix);
  return length >= suffix_length && strcasecmp(path + length - suffix_length, suffix) == 0;
}

const char *mp_path_base_name(const char *path) {
  const char *slash = strrchr(path, '/');
  return slash ? slash + 1 : path;
}

static bool are_one_file(const char *first, const char *second) {
  struct stat a, b;
  return stat(first, &a) == 0 && stat(second, &b) == 0 && a.st_dev == b.st_dev &&
         a.st_ino == b.st_ino;
}

bool mp_paths_coincide(const char *first, const char *second) {
  MP_HOST_SCRATCH char *first_folder = mp_path_beside(first, ".");
  MP_HOST_SCRATCH char *second_folder = mp_path_beside(second, ".");
  return are_one_file(first, second) ||
         (strcmp(mp_path_base_name(first), mp_path_base_name(second)) == 0 &&
          are_one_file(first_folder, second_folder));
}

// Writing through a symbolic link replaces its target, not the link.
static char *follow_links(const char *path) {
  struct stat status;
  char *target = lstat(path, &status) == 0 && S_ISLNK(status.st_mode) ? realpath(path, NULL) : NULL;
  return target ? target : mp_text_copy(path);
}

bool mp_path_check_writable(const char *path, const char *what) {
  struct stat status;
  const bool exists = stat(path, &status) == 0;
  if (!exists && errno == ENAMETOOLONG)
    return mp_fail(MP_BAD_INPUT, "%s: the name of the %s is too long; shorten it", path, what);
  if (exists && !S_ISREG(status.st_mode))
    return mp_fail(MP_BAD_INPUT, "%s: not a regular file; give the %s another name", path, what);
  if (exists && access(path, W_OK) != 0)
    return mp_fail(MP_BAD_INPUT, "%s: cannot replace the file: %s; give the %s another name", path,
                   strerror(errno), what);
  MP_HOST_SCRATCH char *target = follow_links(path);
  MP_HOST_SCRATCH char *folder = mp_path_beside(target, ".");
  if (access(folder, W_OK | X_OK) != 0)
    return mp_fail(MP_BAD_INPUT,
                   "%s: cannot write the %s in that folder: %s; create the folder, or name another",
                   path, what, strerror(errno));
  return true;
}

size_t mp_file_read_head(const char *path, char head[MP_HEAD_BYTES]) {
  memset(head, 0, MP_HEAD_BYTES);
  struct stat status;
  FILE *file = stat(path, &status) == 0 && S_ISREG(status.st_mode) ? fopen(path, "rb") : NULL;
  if (!file)
    return 0;
  const size_t bytes = fread(head, 1, MP_HEAD_BYTES - 1, file);
  fclose(file);
  return bytes;
}

char *mp_file_read_small(const char *path, const char *what, size_t most_bytes, size_t *bytes) {
  char *text = MP_HOST_NEW(char, most_bytes + 1);
  FILE *file = fopen(path, "rb");
  *bytes = file ? fread(text, 1, most_bytes + 1, file) : 0;
  if (!file || ferror(file))
    mp_fail(MP_BAD_INPUT, "%s: cannot read the %s: %s; check the path", path, what,
            strerror(errno));
  else if (*bytes > most_bytes)
    mp_fail(MP_BAD_INPUT, "%s: too large for a %s, which may have %zu bytes; check the path", path,
            what, most_bytes);
  if (file)
    fclose(file);
  if (!mp_failed())
    return text;
  free(text);
  return NULL;
}

enum { MOST_DRAFTS = 4 };
static char *volatile open_drafts[MOST_DRAFTS]; // For the signal handler.

static void swap_open_draft(const char *from, char *to) {
  for (int at = 0; at < MOST_DRAFTS; at++)
    if (open_drafts[at] == from) {
      open_drafts[at] = to;
      return;
    }
}

static void remove_drafts(void) {
  for (int at = 0; at < MOST_DRAFTS; at++)
    if (open_drafts[at])
      unlink(open_drafts[at]);
}

static void remove_drafts_and_end(int signal_number) {
  remove_drafts();
  signal(signal_number, SIG_DFL);
  raise(signal_number);
}

void mp_drafts_handle_signals(void) {
  static const int endings[] = {SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGUSR2, SIGXCPU, SIGPIPE};
  for (int at = 0; at < MP_COUNT_OF(endings); at++)
    if (signal(endings[at], remove_drafts_and_end) == SIG_IGN) // As under nohup.
      signal(endings[at], SIG_IGN);
  signal(SIGXFSZ, SIG_IGN);
  atexit(remove_drafts);
}

void mp_draft_watch(char *path, bool is_watched) {
  swap_open_draft(is_watched ? NULL : path, is_watched ? path : NULL);
}

void mp_drafts_remove_stale(const char *final_path) {
  MP_HOST_SCRATCH char *target = follow_links(final_path);
  MP_HOST_SCRATCH char *folder = mp_path_beside(target, ".");
  MP_HOST_SCRATCH char *ending = mp_format("-%s.tmp", mp_path_base_name(final_path));
  DIR *entries = opendir(folder);
  if (!entries)
    return;
  for (const struct dirent *entry = readdir(entries); entry; entry = readdir(entries)) {
    int prefix = 0;
    sscanf(entry->d_name, ".meshpipe-%*[0-9]-%*[0-9]%n", &prefix);
    if (prefix > 0 && strcmp(entry->d_name + prefix, ending) == 0) {
      MP_HOST_SCRATCH char *stale = mp_path_beside(target, entry->d_name);
      unlink(stale);
    }
  }
  closedir(entries);
}

bool mp_fail_to_write(const char *label, const char *reason) {
  return mp_fail(MP_RUN_FAILED, "%s: cannot write the file: %s; check the disk's space and limits",
                 label, reason);
}

bool mp_draft_create(mp_draft *draft, const char *final_path) {
  *draft = (mp_draft){.final_path = follow_links(final_path)};
  for (unsigned attempt = 0; !mp_failed(); attempt++) {
    MP_HOST_SCRATCH char *name = mp_format(".meshpipe-%d-%u-%.100s.tmp", (int)getpid(), attempt,
                                           mp_path_base_name(final_path));
    char *path = mp_path_beside(draft->final_path, name);
    const int descriptor = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    if (descriptor >= 0) {
      swap_open_draft(NULL, draft->path = path);
      close(descriptor);
      return true;
    }
    if (errno != EEXIST)
      mp_fail_to_write(final_path, strerror(errno));
    free(path);
  }
  return false;
}

bool mp_draft_reserve(const mp_draft *draft) {
  mp_writer writer = mp_writer_open(draft->path, draft->final_path);
  if (writer.descriptor < 0)
    return false;
  // Not posix_fallocate, which writes every block where the file system cannot reserve. There the
  // writes themselves report a full disk.
  struct stat status;
  if (fstat(writer.descriptor, &status) != 0 ||
      (fallocate(writer.descriptor, 0, 0, status.st_size) != 0 && errno != EOPNOTSUPP &&
       errno != ENOSYS))
    mp_fail_to_write(draft->final_path, strerror(errno));
  close(writer.descriptor);
  return !mp_failed();
}

bool mp_draft_create_text(mp_draft *draft, const char *final_path, const char *text) {
  if (!mp_draft_create(draft, final_path))
    return false;
  mp_writer writer = mp_writer_open(draft->path, final_path);
  mp_writer_put(&writer, 0, text, strlen(text));
  mp_writer_close(&writer);
  return !mp_failed();
}

static void forget(mp_draft *draft) {
  swap_open_draft(draft->path, NULL);
  free(draft->path);
  free(draft->final_path);
  *draft = (mp_draft){0};
}

void mp_draft_discard(mp_draft *draft) {
  if (draft->path)
    unlink(draft->path);
  forget(draft);
}

bool mp_draft_finish(mp_draft *draft) {
  if (draft->path && !mp_failed()) {
    struct stat earlier;
    if (stat(draft->final_path, &earlier) == 0)
      chmod(draft->path, earlier.st_mode & ACCESSPERMS);
    if (rename(draft->path, draft->final_path) != 0)
      mp_fail_to_write(draft->final_path, strerror(errno));
  }
  if (mp_failed())
    mp_draft_discard(draft);
  else
    forget(draft);
  return !mp_failed();
}

mp_writer mp_writer_open(const char *path, const char *label) {
  const mp_writer writer = {mp_failed() ? -1 : open(path, O_RDWR | O_CLOEXEC), label, NULL, 0};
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
  void *mapping = mmap(NULL, (size_t)status.st_size, PROT_WRITE, MAP_SHARED, writer->descriptor, 0);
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
    madvise(to + at - before, before + count, MADV_POPULATE_WRITE); // One call for all its faults.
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
