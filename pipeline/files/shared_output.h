// A pending file that all ranks write into, each at its own addresses. All calls are collective.
//
// Collective MPI-IO is not the default: it is no faster, and on a full disk it hangs or loses data
// without an error.
#pragma once

#include "io/file/atomic_file.h"
#include "pipeline/files/file_pages.h"

// Rank 0 creates a temporary file, and every rank gets its path. Until it is closed, any rank that
// a signal ends removes the file.
char *mp_shared_output_open(mp_atomic_file *pending, const char *final_path);
void mp_shared_output_close(MP_TAKES char *path);

// Makes a file of the full length with all but its large arrays, and gives the address of each.
typedef bool mp_lay_out(const char *path, const void *context, int64_t *addresses);

// Rank 0 lays out the file and reserves its space, and all ranks get the `count` addresses.
MP_HOST int64_t *mp_shared_output_lay_out(const mp_atomic_file *pending, const char *label,
                                          mp_lay_out *lay_out, const void *context, int count);

// Writes and syncs the spans, and trims them on the way.
void mp_shared_output_write(const char *path, const char *label, MP_HOST mp_file_span *spans,
                            int count);
