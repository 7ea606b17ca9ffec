#include "pipeline/cli/watchdog.h"

#include "io/file/atomic_file.h"
#include "kernels/base/status.h"

#include <limits.h>
#include <signal.h>
#include <sys/time.h>
#include <unistd.h>

// Of the processor's time, which a slow file system does not use up.
enum { MOST_SECONDS = 10 };

static char message[PATH_MAX + 128];

static void refuse_file(int signal_number) {
  (void)signal_number;
  mp_atomic_files_abandon();
  (void)!write(STDERR_FILENO, message, strlen(message));
  _exit(MP_BAD_INPUT);
}

void mp_watch_library(const char *path) {
  static const int signals[] = {SIGSEGV, SIGBUS, SIGABRT, SIGFPE, SIGVTALRM};
  static struct sigaction usual[MP_COUNT_OF(signals)];
  if (path)
    snprintf(message, sizeof message,
             "meshpipe: error: %s: the netCDF library fails on its header; the file is damaged\n",
             path);
  setitimer(ITIMER_VIRTUAL, &(struct itimerval){.it_value.tv_sec = path ? MOST_SECONDS : 0}, NULL);
  for (int at = 0; at < MP_COUNT_OF(signals); at++)
    if (path)
      sigaction(signals[at], &(struct sigaction){.sa_handler = refuse_file}, &usual[at]);
    else
      sigaction(signals[at], &usual[at], NULL);
}
