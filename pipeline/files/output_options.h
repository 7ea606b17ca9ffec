// The options of an output, and the choice of its format.
#pragma once

#include "io/config/keys.h"
#include "io/file/atomic_file.h"
#include "io/formats/formats.h"
#include "pipeline/mesh/mesh.h"

enum { MP_LAYOUT_OF_INPUT, MP_LAYOUT_OF_DOLFINX };
enum { MP_GMSH_4_1, MP_GMSH_2_2 };

#define MP_STEP_MARK "{step}"

// A job's [output] table.
typedef struct {
  struct mp_spool *spool; // Not a key. Set if the mesh is a step of a series in one file.
  const char *path, *report, *page;
  int64_t partitions, compression;
  int layout, version;
  bool original_ids, polydata, ascii;
} mp_output_options;

extern const mp_key mp_output_keys[];

// The format that a file of this name is written in, or NULL.
const mp_mesh_format *mp_output_format(const char *path);

// The path of an output's second file, such as XDMF's .h5; or NULL.
char *mp_output_companion(const char *path);

// Fails, as bad input, unless the options suit the format and the files can be written.
bool mp_output_check(const mp_output_options *output);

// Fails likewise unless one file with these options can hold a series.
void mp_output_check_series(const mp_output_options *output);

// Each format's writer. Collective. It adds its files to rank 0's batch.
typedef void mp_mesh_writer(const mp_mesh *mesh, const mp_output_options *output,
                            mp_atomic_batch *pending_files);

#define MP_NO_WRITER(name)
#define MP_DECLARE_WRITER(name) mp_mesh_writer mp_mesh_save_##name;
MP_FORMATS(MP_NO_WRITER, MP_DECLARE_WRITER)
