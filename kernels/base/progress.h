// Showing how far a long step is: one live line on a terminal, and a plain one now and then in a
// log. A step that takes under a second shows nothing.
#pragma once

#include "kernels/base/base.h"

// Steps nest, as a stage does in a repeat. The innermost is shown, with the time that the outermost
// has left. Every text given here must last until its step ends.
void mp_progress_enter(const char *label);
void mp_progress_leave(void);

// Counts afresh, for a part of the step that has a pace of its own. `name` may be NULL, and so
// may `unit` if the part counts bytes or nothing.
void mp_progress_part(const char *name, const char *unit);

void mp_progress(int64_t done, int64_t total);

// Both at once, for a part with no name.
void mp_progress_count(const char *unit, int64_t done, int64_t total);

// Makes a fresh part add up the bytes that it moves. This rank's stand for those of all the ranks.
void mp_progress_expect_bytes(double bytes, int ranks);
void mp_progress_add(int64_t own_amount);

// Shows the line again if it is due: with the time so far, until there is a rate.
void mp_progress_tick(void);
