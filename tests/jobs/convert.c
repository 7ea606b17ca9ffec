// Reading and writing, and meshes at the edge of existing.
#include "tests/support/commands.h"
#include "tests/support/oracle.h"

static const char every_stage[] =
    "{op = 'smooth', boundary = 'free'}, {op = 'weld'}, {op = 'smooth', method = 'sinc'}";

JOB_TEST(convert, a_job_with_no_stage_keeps_every_bit) {
  const test_mesh mesh = write_shuffled_input(mesh_mixed_solid(7), AS_GRID);
  write_job("");
  const test_mesh result = run_job_everywhere(backend);
  mesh_require_equal(&result, &mesh, 0);
}

JOB_TEST(convert, there_may_be_more_ranks_than_cells_or_points) {
  test_mesh mesh = mesh_with_room(4, 2, 6);
  for (int vert = 0; vert < 4; vert++)
    mesh_add_vert(&mesh, test_random_real(), test_random_real(), test_random_real());
  MESH_ADD_CELL(&mesh, TRIANGLE, 0, 1, 2);
  MESH_ADD_CELL(&mesh, TRIANGLE, 0, 2, 3);
  mesh_add_random_fields(&mesh);
  mesh_write(&mesh, "in.hdf", AS_GRID);
  write_job(every_stage);
  const test_mesh result = run_job_everywhere(backend);
  oracle_smooth(&mesh, (oracle_smoothing){"sinc", 20, .pass_band = 0.1, .is_free = true});
  mesh_require_equal(&result, &mesh, 1e-13);
}

JOB_TEST(convert, a_mesh_may_be_or_become_empty) {
  for (int verts = 0; verts <= 3; verts += 3) {
    test_mesh mesh = mesh_with_room(3, 1, 3);
    for (int vert = 0; vert < verts; vert++)
      mesh_add_vert(&mesh, 1, 2, 3);
    if (verts > 0)
      MESH_ADD_CELL(&mesh, TRIANGLE, 0, 1, 2);
    mesh_add_random_fields(&mesh);
    mesh_write(&mesh, "in.hdf", AS_GRID);
    write_job(every_stage);
    const test_mesh result = run_job_everywhere(backend);
    cr_assert(result.verts == 0 && result.cells == 0 && result.field_count == mesh.field_count);
  }
}

// Large enough for several windows of each array, and for every threaded path.
JOB_TEST(convert, a_large_soup_gives_one_result) {
  run_ok(2, "meshpipe generate torus in.hdf --vertices 100000 --soup --shuffle");
  write_job("{op = 'weld'}, {op = 'smooth', iterations = 5}");
  const test_mesh result = run_job_everywhere(backend);
  cr_assert(result.verts == 100000 && result.cells == 200000);
  cr_assert_eq(report_integer("stages.1.fixed_points"), 0);
}

static const char *checksum_of(const test_mesh *mesh) {
  mesh_write(mesh, "in.hdf", AS_GRID);
  run_ok(0, "meshpipe job.toml --set run.backend=cpu");
  return test_format("%s", json_string_value(report_value("output.checksum")));
}

COMMAND_TEST(convert, the_checksum_sees_points_cells_and_fields) {
  test_mesh mesh = mesh_ragged_surface(5);
  uint8_t *flags = mesh_add_field(&mesh, "flag", true, H5T_NATIVE_UINT8, 1);
  write_job("");
  const char *sums[5] = {checksum_of(&mesh)};
  mesh.points[0] = -mesh.points[0]; // A zero.
  sums[1] = checksum_of(&mesh);
  mesh.corners[0]++;
  sums[2] = checksum_of(&mesh);
  flags[mesh.cells - 1] ^= 1;
  sums[3] = checksum_of(&mesh);
  mesh.fields[0].name = "other";
  sums[4] = checksum_of(&mesh);
  for (int at = 1; at < MP_COUNT_OF(sums); at++)
    cr_assert_str_neq(sums[at], sums[at - 1]);
}

JOB_TEST(convert, partitions_and_xdmf_read_back_as_the_same_mesh) {
  const test_mesh mesh = write_shuffled_input(mesh_ragged_surface(20), AS_GRID);
  write_job("");
  const char *command = test_format("meshpipe job.toml --set run.backend=%s", backend);
  run_ok(1, test_format("%s --set output.path=parts.hdf --set output.partitions=5", command));
  run_ok(4, test_format("%s --set output.path=parts4.hdf --set output.partitions=5", command));
  cr_assert(files_are_equal("parts.hdf", "parts4.hdf"));
  run_ok(
      3,
      test_format(
          "%s --set input.path=parts.hdf --set output.path=mixed.xdmf --set output.compression=3",
          command));
  run_ok(2, test_format("%s --set input.path=mixed.xdmf", command));
  const test_mesh result = mesh_read("out.hdf");
  mesh_require_equal(&result, &mesh, 0);
}

JOB_TEST(convert, xdmf_grids_strips_and_voxels_are_assembled) {
  write_text("in.xmf",
             "<Xdmf><Domain><Grid><Geometry><DataItem>0 0 0 1 0 0 0 1 0 0 0 1</DataItem></Geometry>"
             "<Topology Type='Mixed'><DataItem DataType='Int'>6 0 1 2 3 4 0 1 "
             "2</DataItem></Topology></Grid>"
             "<Grid><include xpointer='element(/1/1/1/1)'/>"
             "<Topology Type='Triangle'><DataItem DataType='Int'>1 2 3 2 1 0</DataItem></Topology>"
             "<Attribute Name='tag' Center='Cell'><DataItem DataType='Int'>7 "
             "8</DataItem></Attribute></Grid></Domain></Xdmf>");
  write_job("");
  run_ok(3, test_format("meshpipe job.toml --set input.path=in.xmf --set run.backend=%s", backend));
  const test_mesh tagged = mesh_read("out.hdf");
  cr_assert_eq(tagged.cells, 3);
  cr_assert_arr_eq(tagged.fields[0].values, ((int64_t[]){-1, 8, 7}), 3 * sizeof(int64_t));

  enum { STRIP = 6, VOXEL = 11 };
  test_mesh mesh = mesh_with_room(8, 2, 13);
  for (int vert = 0; vert < 8; vert++)
    mesh_add_vert(&mesh, vert & 1, vert & 2, vert & 4);
  MESH_ADD_CELL(&mesh, STRIP, 0, 1, 2, 3, 4);
  MESH_ADD_CELL(&mesh, VOXEL, 0, 1, 2, 3, 4, 5, 6, 7);
  mesh_write(&mesh, "in.hdf", AS_GRID);
  run_ok(3, test_format("meshpipe job.toml --set run.backend=%s", backend));
  const test_mesh regular = mesh_read("out.hdf");
  static const int64_t corners[] = {0, 1, 2, 2, 1, 3, 2, 3, 4, 0, 1, 3, 2, 4, 5, 7, 6};
  cr_assert(regular.cells == 4 && regular.types[2] == TRIANGLE && regular.types[3] == HEX);
  cr_assert_arr_eq(regular.corners, corners, sizeof corners);
}
