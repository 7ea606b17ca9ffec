// Showing how far a long step is: one live line on a terminal, and a plain one now and then in a
// log. A step that takes under a second shows nothing.
#pragma once

#include "kernels/base.h"

// Both texts must last until the next step begins. A NULL label ends the step.
void mp_progress_begin(const char *label, const char *unit);

void mp_progress(int64_t done, int64_t total);

// The same for a step that learns its total first, and then adds up what is done. This rank's
// amounts stand for those of all the ranks.
void mp_progress_expect(int64_t total, int ranks);
void mp_progress_add(int64_t own_amount);

// Shows the line again if it is due: with the time so far, where nothing is being counted.
void mp_progress_tick(void);

// Keeps work that is not the step's own out of its figures.
void mp_progress_suspend(bool is_suspended);
