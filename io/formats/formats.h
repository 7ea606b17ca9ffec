// The mesh formats. A new one needs a folder here that defines mp_NAME_format, and a line in this
// list. One that is written also needs mp_mesh_save_NAME in pipeline/, which may use MPI.
#pragma once

#include "io/source/format.h"

// An input is of the first format whose probe accepts it.
// clang-format off
#define MP_FORMATS(READ, READ_AND_WRITE)                                                           \
  READ(plain_hdf5)                                                                                 \
  READ_AND_WRITE(vtkhdf)                                                                           \
  READ_AND_WRITE(cgns)                                                                             \
  READ_AND_WRITE(med)                                                                              \
  READ_AND_WRITE(exodus)                                                                           \
  READ_AND_WRITE(puml)                                                                             \
  READ(vtk_xml)                                                                                    \
  READ_AND_WRITE(xdmf)                                                                             \
  READ_AND_WRITE(ply)                                                                              \
  READ_AND_WRITE(gmsh)                                                                             \
  READ_AND_WRITE(stl)                                                                              \
  READ(obj)                                                                                        \
  READ_AND_WRITE(abaqus)
// clang-format on

#define MP_DECLARE_FORMAT(name) extern const mp_mesh_format mp_##name##_format;
MP_FORMATS(MP_DECLARE_FORMAT, MP_DECLARE_FORMAT)
