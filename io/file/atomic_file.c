#include "io/file/atomic_file.h"

#include "io/file/paths.h"
#include "io/file/writer.h"
#include "kernels/base/host.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

// A file that has been renamed into place, and can still be rolled back.
typedef struct committed {
  char *path;
  char *earlier; // The hidden name of the file that it replaced, or NULL.
  bool stays;    // A rollback does not remove it, as its batch replaced nothing.
  struct committed *next;
} committed;

enum { MAX_OPEN_PATHS = 8 };
enum { IDLE = 0, BUSY = -1, ENDING = -2 };

// A signal handler may read it at any time.
typedef struct {
  char *volatile open_paths[MAX_OPEN_PATHS];
  committed *volatile newest_committed;
  // A signal must not find a batch half committed. This is IDLE, BUSY while the commits change,
  // ENDING once a handler runs, or the number of a signal that came while it was BUSY.
  atomic_int activity;
  uint64_t last_number; // Of the newest hidden name.
} file_registry;

MP_DEFINE_PART(file_registry, registry, MP_PART_ATOMIC_FILES, NULL)

static void replace_open_path(const char *from, char *to) {
  for (int at = 0; at < MAX_OPEN_PATHS; at++)
    if (registry()->open_paths[at] == from) {
      registry()->open_paths[at] = to;
      return;
    }
}

static void roll_back(const committed *file) {
  if (file->earlier) {
    if (rename(file->earlier, file->path) == 0)
      unlink(file->earlier); // If both names are of one file, rename leaves them.
  } else if (!file->stays) {
    unlink(file->path);
  }
}

// A signal handler must not allocate the registry.
static bool has_registry(void) {
  return mp_current->parts[MP_PART_ATOMIC_FILES].state != NULL;
}

void mp_atomic_files_abandon(void) {
  if (!has_registry())
    return;
  for (int at = 0; at < MAX_OPEN_PATHS; at++)
    if (registry()->open_paths[at])
      unlink(registry()->open_paths[at]);
  for (const committed *file = registry()->newest_committed; file; file = file->next)
    roll_back(file);
}

bool mp_atomic_files_defer_signal(int signal_number) {
  if (!has_registry())
    return false;
  atomic_int *activity = &registry()->activity;
  int seen = atomic_load(activity);
  while (seen == IDLE || seen == BUSY)
    if (atomic_compare_exchange_weak(activity, &seen, seen == IDLE ? ENDING : signal_number))
      break;
  return seen != IDLE;
}

static void hold_signals(void) {
  int idle = IDLE;
  if (!atomic_compare_exchange_strong(&registry()->activity, &idle, BUSY))
    for (;;)
      pause(); // Another thread is ending the process.
}

static void release_signals(void) {
  const int waiting = atomic_exchange(&registry()->activity, IDLE);
  if (waiting > 0)
    raise(waiting);
}

void mp_atomic_file_watch(char *path, bool is_watched) {
  replace_open_path(is_watched ? NULL : path, is_watched ? path : NULL);
}

// The suffix that all temporary names for `target` share.
static char *ending_for(const char *target) {
  enum { LONGEST = 100 };
  MP_HOST_SCRATCH char *name = mp_path_shorten_name(mp_path_base_name(target), LONGEST);
  return mp_format("-%s.tmp", name);
}

// No name is ever used twice, since NFS clients remember what a name meant for tens of seconds.
static char *new_hidden_path(const char *target) {
  struct timespec now;
  clock_gettime(CLOCK_REALTIME, &now);
  const uint64_t number = (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
  registry()->last_number = MP_MAX(number, registry()->last_number + 1);
  MP_HOST_SCRATCH char *ending = ending_for(target);
  MP_HOST_SCRATCH char *name =
      mp_format(".meshpipe-%d-%" PRIu64 "%s", (int)getpid(), registry()->last_number, ending);
  return mp_path_beside(target, name);
}

void mp_atomic_files_remove_stale(const char *final_path) {
  MP_HOST_SCRATCH char *target = mp_path_follow_links(final_path);
  MP_HOST_SCRATCH char *folder = mp_path_beside(target, ".");
  MP_HOST_SCRATCH char *ending = ending_for(target);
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

bool mp_atomic_file_create(mp_atomic_file *pending, const char *final_path) {
  *pending = (mp_atomic_file){0};
  if (mp_failed())
    return false;
  pending->final_path = mp_path_follow_links(final_path);
  replace_open_path(NULL, pending->path = new_hidden_path(pending->final_path));
  const int descriptor = open(pending->path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
  if (descriptor < 0)
    return mp_fail_to_write(final_path, strerror(errno));
  close(descriptor);
  return true;
}

bool mp_atomic_file_reserve(const mp_atomic_file *pending) {
  struct stat status;
  return stat(pending->path, &status) == 0
             ? mp_file_reserve(pending->path, pending->final_path, 0, status.st_size)
             : mp_fail_to_write(pending->final_path, strerror(errno));
}

static void forget(mp_atomic_file *pending) {
  replace_open_path(pending->path, NULL);
  free(pending->path);
  free(pending->final_path);
  *pending = (mp_atomic_file){0};
}

void mp_atomic_file_discard(mp_atomic_file *pending) {
  if (pending->path)
    unlink(pending->path);
  forget(pending);
}

void mp_atomic_batch_add(mp_atomic_batch *batch, mp_atomic_file pending) {
  if (pending.path)
    *MP_APPEND(batch->pending_files, batch->count) = pending;
}

bool mp_atomic_batch_add_text(mp_atomic_batch *batch, const char *final_path, const char *text) {
  mp_atomic_file pending;
  if (mp_atomic_file_create(&pending, final_path)) {
    mp_writer writer = mp_writer_open(pending.path, final_path);
    mp_writer_put(&writer, 0, text, strlen(text));
    mp_writer_close(&writer);
  }
  mp_atomic_batch_add(batch, pending);
  return !mp_failed();
}

// Renames the file into place. The one that it replaces is saved by a hard link, so that the name
// never vanishes; or by a rename, where there are no hard links.
static void commit(const mp_atomic_file *pending) {
  struct stat status;
  char *earlier = NULL;
  if (lstat(pending->final_path, &status) == 0 && !S_ISDIR(status.st_mode)) {
    if (S_ISREG(status.st_mode))
      chmod(pending->path, status.st_mode & ACCESSPERMS);
    earlier = new_hidden_path(pending->final_path);
    if (link(pending->final_path, earlier) != 0 && rename(pending->final_path, earlier) != 0) {
      if (errno != ENOENT) // Someone may have just removed it.
        mp_fail_to_write(pending->final_path, strerror(errno));
      free(earlier);
      earlier = NULL;
    }
  }
  const bool is_renamed = !mp_failed() && rename(pending->path, pending->final_path) == 0;
  if (!is_renamed)
    mp_fail_to_write(pending->final_path, strerror(errno));
  committed *file = MP_HOST_NEW(committed, 1);
  *file = (committed){mp_text_copy(pending->final_path), earlier, !is_renamed,
                      registry()->newest_committed};
  registry()->newest_committed = file;
}

// Removes a file from the list, and either rolls it back or deletes the file that it replaced.
static void drop(committed *volatile *place, bool rolls_back) {
  committed *file = *place;
  *place = file->next;
  if (rolls_back)
    roll_back(file);
  else if (file->earlier)
    unlink(file->earlier);
  free(file->path);
  free(file->earlier);
  free(file);
}

static bool is_listed(const committed *list, const char *path) {
  while (list && strcmp(list->path, path) != 0)
    list = list->next;
  return list != NULL;
}

// The batch's files precede `older` in the list. If one replaced an earlier output of this job, as
// in a repeat, only the file from before the job is saved.
static void settle_batch(const committed *older) {
  bool has_replaced = false;
  for (committed *volatile *place = &registry()->newest_committed; *place != older;)
    if ((*place)->earlier && is_listed(older, (*place)->path)) {
      drop(place, false);
    } else {
      has_replaced |= (*place)->earlier != NULL;
      place = &(*place)->next;
    }
  for (committed *file = registry()->newest_committed; file != older; file = file->next)
    file->stays = !has_replaced;
}

bool mp_atomic_batch_commit(mp_atomic_batch *batch) {
  hold_signals();
  const committed *older = registry()->newest_committed;
  for (int at = 0; at < batch->count; at++) {
    if (!mp_failed())
      commit(&batch->pending_files[at]);
    if (mp_failed())
      mp_atomic_file_discard(&batch->pending_files[at]);
    else
      forget(&batch->pending_files[at]);
  }
  if (!mp_failed())
    settle_batch(older);
  release_signals();
  free(batch->pending_files);
  *batch = (mp_atomic_batch){0};
  return !mp_failed();
}

void mp_atomic_files_settle(void) {
  hold_signals();
  while (registry()->newest_committed)
    drop(&registry()->newest_committed, mp_failed());
  release_signals();
}
