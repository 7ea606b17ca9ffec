// Tying a spool's bytes to a checkpoint, so that a job never goes on from steps that are damaged.
// Only a job that writes a checkpoint pays for this. Both calls are collective.
#pragma once

#include "pipeline/files/spool.h"

// Syncs the file, and adds to the directory a checksum of the bytes that are new since the last
// call.
void mp_spool_seal(mp_spool *spool);

// Refuses a spool that no longer has the sealed bytes, and otherwise drops all that came after
// them.
void mp_spool_rewind(const mp_spool *spool);
