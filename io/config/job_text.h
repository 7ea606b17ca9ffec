// Job files as editors save them and people mistype them.
#pragma once

#include "kernels/base/base.h"

MP_BEGIN_C

// The text in UTF-8, for free(), whether it came as that or as UTF-16. NULL on failure.
char *mp_job_text_decode(const char *text, size_t *bytes, const char *path);

// The mend for a common slip on this line (from 1) of a text that did not parse; or "".
const char *mp_job_text_hint(const char *text, unsigned line);

MP_END_C
