// The text of a job file: its encoding, and hints for common typos.
#pragma once

#include "kernels/base/base.h"

MP_BEGIN_C

// Converts UTF-8 or UTF-16 text to UTF-8, and updates `bytes`. NULL on failure.
char *mp_job_text_decode(const char *text, size_t *bytes, const char *path);

// Advice on a common typo in this line (from 1) of a text that did not parse; or "".
const char *mp_job_text_hint(const char *text, unsigned line);

MP_END_C
