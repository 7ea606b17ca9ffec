#include "pipeline/platform/call.h"

#include "io/hdf5/h5.h"
#include "kernels/select_backend.h"
#include "pipeline/parallel/comm.h"

#include <locale.h>

// What the program had set before the call.
typedef struct {
  locale_t locale;
  mp_h5_error_handler h5_errors;
} program_settings;

MP_DEFINE_PART(program_settings, before_call, MP_PART_CALL, NULL)

void mp_call_begin(mp_context *context) {
  mp_current = context;
  mp_forget_failure();
  mp_context_reset_part(MP_PART_WARNINGS);
  if (!mp_backend()->name)
    mp_backend_use_cpu(false);
  locale_t plain = mp_require_memory(newlocale(LC_ALL_MASK, "C", NULL));
  *before_call() = (program_settings){uselocale(plain), mp_h5_catch_errors()};
}

mp_status mp_call_end(void) {
  mp_agree();
  freelocale(uselocale(before_call()->locale));
  mp_h5_restore_errors(before_call()->h5_errors);
  return mp_current->failure.status;
}
