// Showing how far a long section is: one live line on a terminal, and a plain one now and then in a
// log. A section that takes under a second shows nothing.
#pragma once

#include "kernels/base/base.h"

// Sections nest, as a stage does in a repeat. The innermost is shown, with the time that the
// outermost has left. Every text given in this header must last until its section ends.
void mp_progress_enter(const char *label);
void mp_progress_leave(void);

// Starts a new count, for a part of the section that has its own pace. `name` may be NULL, and so
// may `unit` if the part counts bytes or nothing.
void mp_progress_part(const char *name, const char *unit);

// Sets how far the current part is.
void mp_progress(int64_t done, int64_t total);

// Starts a part with no name, and sets how far it is.
void mp_progress_count(const char *unit, int64_t done, int64_t total);

// Makes a new part count up to `bytes`, which `ranks` ranks move together.
void mp_progress_expect_bytes(double bytes, int ranks);

// Adds the bytes that this rank has moved. Every other rank is assumed to have moved as many.
void mp_progress_add(int64_t own_amount);

// Shows the line again if it is due: with the time so far, until there is a rate. The call may be
// interrupted here, and wherever progress is set or an array is allocated.
void mp_progress_tick(void);
