#include "pipeline/cli/process.h"

#include "io/file/atomic_file.h"
#include "io/hdf5/h5.h"
#include "kernels/base/host.h"
#include "pipeline/api/session.h"
#include "pipeline/cli/terminal.h"
#include "pipeline/cli/watchdog.h"

#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>

static volatile sig_atomic_t is_asked_to_stop;
static bool is_first_rank, is_quiet, shows_live_line;

static void clear_live_line(void) {
  if (shows_live_line)
    fputs("\r\033[K", stdout);
  fflush(stdout);
  shows_live_line = false;
}

// On a terminal, each line of progress replaces the last.
static void print_log(void *unused, meshpipe_log_kind kind, const char *text) {
  (void)unused;
  if (is_quiet && kind != MESHPIPE_WARNING)
    return;
  if (kind == MESHPIPE_PROGRESS && mp_output_is_watched()) {
    printf("\r%s\033[K", text);
    shows_live_line = true;
  } else {
    clear_live_line();
    if (kind == MESHPIPE_WARNING)
      fprintf(stderr, "meshpipe: warning: %s\n", text);
    else
      puts(text);
  }
  fflush(stdout);
}

// The launcher then ends the other ranks.
static void exit_for_memory(void) {
  fputs("meshpipe: error: out of host memory; use more nodes, or fewer ranks on each\n", stderr);
  exit(MP_RUN_FAILED);
}

static int must_stop(void *unused) {
  (void)unused;
  return is_asked_to_stop;
}

static void note_stop_signal(int signal_number) {
  (void)signal_number;
  is_asked_to_stop = true;
}

// NOLINTBEGIN(bugprone-signal-handler): both use only atomics, rename and unlink.
static void clean_up_and_end(int signal_number) {
  if (mp_atomic_files_defer_signal(signal_number))
    return;
  mp_atomic_files_abandon();
  signal(signal_number, SIG_DFL);
  raise(signal_number);
}
// NOLINTEND(bugprone-signal-handler)

static void handle_ending_signals(void) {
  static const int endings[] = {SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGUSR2, SIGXCPU, SIGPIPE};
  for (int at = 0; at < MP_COUNT_OF(endings); at++)
    if (signal(endings[at], clean_up_and_end) == SIG_IGN) // As under nohup.
      signal(endings[at], SIG_IGN);
  signal(SIGXFSZ, SIG_IGN); // A file size limit is then an ordinary error.
  atexit(mp_atomic_files_abandon);
}

static void start_hdf5(void) {
  // Many cluster file systems have no locks. Only this setting reaches the files that HDF5 opens
  // by itself.
  setenv("HDF5_USE_FILE_LOCKING", "FALSE", false);
  // To find the length of a virtual dataset that can grow, HDF5 opens all its sources at once.
  struct rlimit descriptors;
  getrlimit(RLIMIT_NOFILE, &descriptors);
  descriptors.rlim_cur = descriptors.rlim_max;
  setrlimit(RLIMIT_NOFILE, &descriptors);
  H5dont_atexit();
  H5open();
}

static bool is_set_to(const char *name, const char *value) {
  const char *text = getenv(name);
  return text && strcmp(text, value) == 0;
}

// Makes Open MPI start faster. These variables override a site's parameter file, so they are set
// only for a single rank, and never replace the user's own.
static void skip_needless_start_up(void) {
  const bool is_launched =
      getenv("OMPI_COMM_WORLD_SIZE") || getenv("PMIX_RANK") || getenv("PMI_RANK") ||
      (getenv("SLURM_STEP_NUM_TASKS") && !is_set_to("SLURM_STEP_NUM_TASKS", "1"));
  if (is_launched && !is_set_to("OMPI_COMM_WORLD_SIZE", "1"))
    return;
  if (!getenv("OMPI_MCA_pml")) { // Otherwise Open MPI probes every network.
    setenv("OMPI_MCA_pml", "ob1", 0);
    setenv("OMPI_MCA_btl", "self", 0);
  }
  if (is_launched)
    return;
  setenv("OMPI_MCA_ess_singleton_isolated", "1", 0); // Otherwise it forks a daemon.
  if (!is_set_to("OMPI_MCA_ess_singleton_isolated", "1"))
    return;
  // Isolated runs all name their session folder alike, and one would remove it under another. Only
  // MPI-IO's "sm" file pointers need it. Without both there is nothing to share or to clean up.
  setenv("OMPI_MCA_orte_create_session_dirs", "0", 0);
  setenv("OMPI_MCA_sharedfp", "^sm", 0);
}

// A library may do none of these, so the public interface does not offer them.
static void add_hooks_of_program(mp_hooks *hooks) {
  hooks->is_watched = mp_output_is_watched;
  hooks->out_of_memory = exit_for_memory;
  hooks->watches_library = mp_watch_library;
  hooks->may_unbind_threads = true;
}

meshpipe_session *mp_process_start(void) {
  const double start = mp_seconds();
  sigaction(SIGUSR1, &(struct sigaction){.sa_handler = note_stop_signal, .sa_flags = SA_RESTART},
            NULL);
  start_hdf5();
  skip_needless_start_up();
  int provided, rank;
  MPI_Init_thread(NULL, NULL, MPI_THREAD_FUNNELED, &provided);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  handle_ending_signals();
  is_first_rank = rank == 0;
  meshpipe_session *session;
  meshpipe_create(MPI_COMM_WORLD, &session);
  meshpipe_on_log(session, is_first_rank ? print_log : NULL, NULL);
  meshpipe_on_poll(session, must_stop, NULL);
  add_hooks_of_program(&session->context->hooks);
  session->start = start;
  return session;
}

void mp_process_be_quiet(void) {
  is_quiet = true;
}

// The session is left to the system, which frees it faster.
int mp_process_finish(const meshpipe_session *session, meshpipe_status status) {
  clear_live_line();
  if (status != MESHPIPE_OK && is_first_rank)
    fprintf(stderr, "meshpipe: %s%s\n",
            status == MESHPIPE_STOPPED ? "" : "error: ", meshpipe_message(session));
  MPI_Barrier(MPI_COMM_WORLD); // The first rank to exit with an error gets the others killed.
  MPI_Finalize();
  return (int)status;
}
