// Writing the mesh. Each rank writes its own rows, and a file appears under its name only when
// whole.
#pragma once

#include "io/config/keys.h"
#include "io/report/report.h"
#include "pipeline/mesh/mesh.h"

// A job's [output] table.
typedef struct {
  const char *path, *report, *page;
  int64_t partitions, compression;
  bool original_ids;
} mp_output_options;

extern const mp_key mp_output_keys[];

// The HDF5 file that goes with an XDMF output, for free(); NULL for VTKHDF.
char *mp_output_companion(const char *path);

// Fails, as bad input, unless the options suit the format and the files can be written.
bool mp_output_check(const mp_output_options *output);

// Collective. Adds the files to rank 0's batch, for the caller to publish. Adds the path and the
// checksum to `metrics`, unless that is NULL.
bool mp_mesh_save(const mp_mesh *mesh, const mp_output_options *output, json_t *metrics,
                  mp_atomic_batch *pending_files);

// The two formats.
void mp_mesh_save_vtkhdf(const mp_mesh *mesh, const mp_output_options *output,
                         mp_atomic_batch *pending_files);
void mp_mesh_save_xdmf(const mp_mesh *mesh, const mp_output_options *output,
                       mp_atomic_batch *pending_files);
