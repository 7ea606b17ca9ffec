// Bad files and failed writes. A fault in a file is in the last of four ranks' share.
#include "tests/support/commands.h"

#include <math.h>

static test_mesh good_mesh(void) {
  write_job("{op = 'smooth'}");
  write_text("out.hdf", "an earlier output");
  return mesh_mixed_solid(5);
}

static void require_refused(int exit_code, const char *command, const char *words) {
  require_refusal(4, command, exit_code, words);
  cr_assert_str_eq(read_file("out.hdf", NULL), "an earlier output");
}

static void require_refused_mesh(const test_mesh *mesh, const char *words) {
  mesh_write(mesh, "in.hdf", AS_GRID);
  require_refused(2, "meshpipe job.toml", words);
}

JOB_TEST(bad_file, wrong_values_are_named_with_dataset_and_row) {
  test_mesh mesh = good_mesh();
  write_text("job.toml",
             test_format("%s[run]\nbackend = '%s'\n", read_file("job.toml", NULL), backend));
  const int32_t cell = mesh.cells - 2;
  const int64_t corner = mesh.offsets[cell];
  mesh.corners[corner] = mesh.verts;
  require_refused_mesh(
      &mesh, test_format("in.hdf: /VTKHDF/Connectivity, row %ld|id %d", corner, mesh.verts));
  mesh.corners[corner] = -1;
  require_refused_mesh(&mesh, test_format("Connectivity, row %ld|id -1", corner));
  mesh.types[cell] = mesh.types[cell] == HEX ? TET : HEX;
  require_refused_mesh(&mesh, test_format("Types, row %d|type %d needs", cell, mesh.types[cell]));
  mesh.offsets[cell] = 3;
  require_refused_mesh(&mesh, test_format("Offsets, row %d|offset 3", cell));
  mesh.types[cell] = 200;
  require_refused_mesh(&mesh, test_format("Types, row %d|type 200", cell));
  mesh.points[3 * mesh.verts - 1] = INFINITY;
  require_refused_mesh(&mesh, test_format("Points, row %d|inf", mesh.verts - 1));
  mesh.points[3 * mesh.verts - 4] = NAN;
  require_refused_mesh(&mesh, test_format("Points, row %d|nan", mesh.verts - 2));
}

// Writes the good mesh with one dataset renamed; over another, if that name is taken.
static void require_refused_after_move(const char *from, const char *to, const char *words) {
  const test_mesh mesh = good_mesh();
  mesh_write(&mesh, "in.hdf", AS_GRID);
  const hid_t file = H5Fopen("in.hdf", H5F_ACC_RDWR, H5P_DEFAULT),
              root = H5Gopen2(file, "VTKHDF", H5P_DEFAULT);
  if (H5Lexists(root, to, H5P_DEFAULT) > 0)
    H5Ldelete(root, to, H5P_DEFAULT);
  H5Ocopy(root, from, root, to, H5P_DEFAULT, H5P_DEFAULT);
  if (strcmp(to, "Unused") == 0)
    H5Ldelete(root, from, H5P_DEFAULT);
  H5Gclose(root);
  H5Fclose(file);
  require_refused(2, "meshpipe job.toml", words);
}

COMMAND_TEST(bad_file, wrong_shapes_are_named) {
  require_refused_after_move("Offsets", "Unused", "/VTKHDF/Offsets is missing");
  require_refused_after_move("NumberOfCells", "NumberOfPoints",
                             "/VTKHDF/Points has|NumberOfPoints");
  require_refused_after_move("Offsets", "CellData/long", "/VTKHDF/CellData/long has|NumberOfCells");
  require_refused_after_move("Points", "Connectivity",
                             "Connectivity must be one column of integers");
  require_refused_after_move("CellData", "Points", "/VTKHDF/Points is a group");
}

COMMAND_TEST(bad_file, other_things_are_not_meshes) {
  const test_mesh mesh = good_mesh();
  require_refused(2, "meshpipe job.toml", "in.hdf|No such file");
  write_text("in.hdf", "some text");
  require_refused(2, "meshpipe job.toml", "in.hdf|not in any format");
  require_refused(2, "meshpipe job.toml --set input.path=.", "not a regular file");
  H5Fclose(H5Fcreate("in.hdf", H5F_ACC_TRUNC, H5P_DEFAULT, H5P_DEFAULT));
  require_refused(2, "meshpipe job.toml", "in.hdf|VTKHDF");
  mesh_write(&mesh, "in.hdf", AS_GRID);
  run_ok(0, "truncate -s -100 in.hdf");
  require_refused(2, "meshpipe job.toml", "in.hdf|incomplete");
}

// The limit is above what Open MPI's own shared-memory files need.
COMMAND_TEST(failed_write, leaves_the_earlier_output_and_no_temporary_file) {
  good_mesh();
  run_ok(0, "meshpipe generate terrain in.hdf --vertices 200000");
  write_job("");
  require_refused(1, "ulimit -f 9000; meshpipe job.toml", "out.hdf|File too large");
  require_refused(1, "[ $OMPI_COMM_WORLD_RANK = 3 ] && ulimit -f 9000; meshpipe job.toml",
                  "out.hdf|File too large");
}
