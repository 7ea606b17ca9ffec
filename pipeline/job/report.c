#include "pipeline/job/report.h"

#include "io/report/report.h"
#include "kernels/backend/memory.h"
#include "kernels/base/host.h"
#include "pipeline/parallel/comm.h"

#include <sys/resource.h>

json_t *mp_job_begin_report(const mp_resources *resources) {
  MP_HOST_SCRATCH char *detail =
      resources->why_no_gpu[0] ? mp_format(" (no GPU: %s)", resources->why_no_gpu)
      : mp_backend()->is_host
          ? mp_text_copy("")
          : mp_format(" (%s%s)", mp_backend()->device_name,
                      mp_backend()->halos_stay_on_gpu ? ", CUDA-aware MPI" : "");
  mp_log("meshpipe %s: ranks %d, threads %d, backend %s%s", MP_VERSION, mp_ranks(),
         resources->threads, mp_backend()->name, detail);
  json_t *report = json_object();
  mp_json_set_text(report, "version", MP_VERSION);
  mp_json_set_text(report, "backend", mp_backend()->name);
  mp_json_set_text(report, "device", mp_backend()->device_name);
  mp_json_set_count(report, "ranks", mp_ranks());
  mp_json_set_count(report, "threads", resources->threads);
  return report;
}

static void describe_memory(json_t *report) {
  struct rusage usage;
  getrusage(RUSAGE_SELF, &usage);
  uint64_t peaks[2] = {(uint64_t)usage.ru_maxrss * 1024,
                       mp_backend()->is_host ? 0 : mp_peak_bytes()};
  mp_comm_reduce_each(MP_OP_MAX, peaks, 2);
  mp_json_set_count(report, "peak_host_bytes", (int64_t)peaks[0]);
  mp_json_set_count(report, "peak_device_bytes", (int64_t)peaks[1]);
}

double mp_job_end_report(json_t *report, const mp_restart *restart, double start) {
  describe_memory(report);
  const double seconds = mp_seconds() - start;
  mp_json_set_real(report, "seconds", seconds);
  if (restart->first_violation)
    mp_json_set_text(report, "missed", restart->first_violation);
  json_object_set_new(report, "warnings", mp_report_warnings(restart->earlier_warnings));
  return seconds;
}
