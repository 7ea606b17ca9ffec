#include "io/source/format.h"

#include "io/formats/exodus/piece.h"

static bool probe(const mp_input_options *options, hid_t file) {
  if (file < 0)
    return mp_classic_recognise(options->path);
  return mp_h5_has(file, "num_dim") &&
         (mp_h5_has(file, "num_nodes") || mp_h5_has(file, "time_whole"));
}

const mp_mesh_format mp_exodus_format = {
    .name = "Exodus",
    .probe = probe,
    .holds_series = true,
    .suffixes = {".exo", ".e", ".g", ".gen", ".ex2"},
#ifdef MP_WITH_NETCDF
    .describe = mp_exodus_describe,
#else
    .missing_package = "libnetcdf-pnetcdf-dev",
#endif
};
