#include "io/draft.h"

#include "io/files.h"
#include "kernels/host.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <linux/magic.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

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

// The end of the names of a file's drafts. A long name is cut, and told from others by a hash.
static char *ending_for(const char *final_path) {
  enum { LONGEST = 100 };
  const char *name = mp_path_base_name(final_path);
  return strlen(name) <= LONGEST
             ? mp_format("-%s.tmp", name)
             : mp_format("-%.*s-%016" PRIx64 ".tmp", LONGEST, name, mp_hash_text(0, name));
}

void mp_drafts_remove_stale(const char *final_path) {
  MP_HOST_SCRATCH char *target = mp_path_follow_links(final_path);
  MP_HOST_SCRATCH char *folder = mp_path_beside(target, ".");
  MP_HOST_SCRATCH char *ending = ending_for(final_path);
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
  *draft = (mp_draft){.final_path = mp_path_follow_links(final_path)};
  MP_HOST_SCRATCH char *ending = ending_for(final_path);
  for (unsigned attempt = 0; !mp_failed(); attempt++) {
    MP_HOST_SCRATCH char *name = mp_format(".meshpipe-%d-%u%s", (int)getpid(), attempt, ending);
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
