#include "io/source/unsupported.h"

#include "io/file/paths.h"
#include "kernels/base/host.h"

#include <sys/stat.h>

// As one word for a shell.
static char *shell_word(const char *text) {
  char *word = MP_HOST_NEW(char, 4 * strlen(text) + 5),
       *end = stpcpy(word, text[0] == '-' ? "'./" : "'");
  for (; *text; text++)
    end = *text == '\'' ? stpcpy(end, "'\\''") : mempcpy(end, text, 1);
  *end = '\'';
  return word;
}

// `meshio_format` is NULL for those that only ParaView reads well.
static bool refuse(const char *path, const char *format, const char *meshio_format) {
  MP_HOST_SCRATCH char *word = shell_word(path);
  if (meshio_format)
    mp_fail(MP_BAD_INPUT,
            "%s: %s files are not read; convert it with: meshio convert -i %s %s mesh.xdmf", path,
            format, meshio_format, word);
  else
    mp_fail(MP_BAD_INPUT,
            "%s: %s files are not read; convert it with: pvpython -c \"import sys; from "
            "paraview.simple import *; "
            "SaveData('mesh.xmf', MergeBlocks(OpenDataFile(sys.argv[-1])))\" %s",
            path, format, word);
  return true;
}

// ParaView 5.11 crashes on VTKHDF polyhedra, and VTK's own Python has no XDMF reader.
bool mp_refuse_polyhedra(const char *path, const char *where, bool is_xdmf) {
  MP_HOST_SCRATCH char *word = shell_word(path);
  const char *command =
      is_xdmf ? "pvpython -c \"import sys; from paraview.simple import *; SaveData('mesh.xmf', "
                "Tetrahedralize(Xdmf3ReaderS(FileName=[sys.argv[-1]])))\""
              : "python3 -c \"import sys, vtk; (vtk.vtkHDFReader(file_name=sys.argv[1]) >> "
                "vtk.vtkDataSetTriangleFilter() >> "
                "vtk.vtkHDFWriter(file_name='mesh.vtkhdf')).update()\"";
  mp_fail(MP_BAD_INPUT, "%s: polyhedra are not read; %sconvert it with: %s %s", where,
          is_xdmf ? "" : "after pip install vtk, ", command, word);
  return true;
}

static bool is_binary_stl(const char *path, const char *head) {
  enum { HEADER_BYTES = 80, TRIANGLE_BYTES = 50 };
  uint32_t triangles;
  memcpy(&triangles, head + HEADER_BYTES, sizeof triangles);
  struct stat status;
  return stat(path, &status) == 0 &&
         status.st_size == HEADER_BYTES + 4 + (int64_t)triangles * TRIANGLE_BYTES;
}

bool mp_refuse_foreign_file(const char *path) {
  static const struct {
    const char *mark;
    bool anywhere;
    const char *format, *meshio_format;
  } marks[] = {
      {"ADF Database", true, "CGNS", NULL},  {"CDF", false, "Exodus", NULL},
      {"solid", false, "STL", "stl"},        {"ply", false, "PLY", "ply"},
      {"$MeshFormat", true, "gmsh", "gmsh"}, {"<UnstructuredGrid", true, "VTU", "vtu"},
      {"<VTKFile", true, "VTK XML", NULL},   {"# vtk DataFile", false, "legacy VTK", "vtk"},
      {"v ", false, "OBJ", "obj"},           {"\nv ", true, "OBJ", "obj"},
  };
  char head[MP_HEAD_BYTES];
  const size_t bytes = mp_file_read_head(path, head);
  if (is_binary_stl(path, head))
    return refuse(path, "STL", "stl");
  for (int at = 0; at < MP_COUNT_OF(marks); at++) {
    const char *found = memmem(head, bytes, marks[at].mark, strlen(marks[at].mark));
    if (found && (marks[at].anywhere || found == head))
      return refuse(path, marks[at].format, marks[at].meshio_format);
  }
  return false;
}

bool mp_refuse_foreign_hdf5(const char *path, hid_t file) {
  if (mp_h5_has(file, "CGNSLibraryVersion") || mp_h5_has(file, " hdf5version"))
    return refuse(path, "CGNS", NULL);
  if (mp_h5_has(file, "ENS_MAA"))
    return refuse(path, "MED", "med");
  if (mp_h5_has(file, "tstt"))
    return refuse(path, "MOAB", "h5m");
  return mp_h5_has(file, "connect1") && refuse(path, "Exodus", NULL);
}
