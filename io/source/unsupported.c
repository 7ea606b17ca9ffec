#include "io/source/unsupported.h"

#include "io/file/paths.h"
#include "kernels/base/host.h"

// As one word for a shell.
static char *shell_word(const char *text) {
  char *word = MP_HOST_NEW(char, 4 * strlen(text) + 5),
       *end = stpcpy(word, text[0] == '-' ? "'./" : "'");
  for (; *text; text++)
    end = *text == '\'' ? stpcpy(end, "'\\''") : mempcpy(end, text, 1);
  *end = '\'';
  return word;
}

static bool refuse(const char *path, const char *format, const char *meshio_format) {
  MP_HOST_SCRATCH char *word = shell_word(path);
  mp_fail(MP_BAD_INPUT,
          "%s: %s files are not read; convert it with: meshio convert -i %s %s mesh.xdmf", path,
          format, meshio_format, word);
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

bool mp_refuse_foreign_file(const char *path) {
  static const struct {
    const char *mark, *suffix, *format, *meshio_format;
  } kinds[] = {{"# vtk DataFile", ".vtk", "legacy VTK", "vtk"},
               {"MeshVersionFormatted", ".meshb", "Medit", "medit"},
               {"NDIME", ".su2", "SU2", "su2"},
               {"*Heading", ".inp", "Abaqus", "abaqus"}};
  char head[MP_HEAD_BYTES];
  const size_t bytes = mp_file_read_head(path, head);
  for (int at = 0; at < MP_COUNT_OF(kinds) && bytes > 0; at++)
    if (strcasestr(head, kinds[at].mark) || mp_path_has_suffix(path, kinds[at].suffix))
      return refuse(path, kinds[at].format, kinds[at].meshio_format);
  return false;
}

bool mp_refuse_foreign_hdf5(const char *path, hid_t file) {
  return mp_h5_has(file, "tstt") && refuse(path, "MOAB", "h5m");
}
