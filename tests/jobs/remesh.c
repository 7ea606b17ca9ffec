// The stages that change topology, on awkward meshes, for equal bits. Acceptance tests check the
// results.
#include "tests/support/commands.h"

static void add_smooth_fields(test_mesh *mesh) {
  float *weights = mesh_add_field(mesh, "weight", false, H5T_NATIVE_FLOAT, 1);
  int8_t *regions = mesh_add_field(mesh, "region", true, H5T_NATIVE_INT8, 1);
  for (int32_t vert = 0; vert < mesh->verts; vert++)
    weights[vert] = test_random_below(50) ? mesh->points[3 * vert] > 20 ? 0.3F : 1 : 0;
  for (int32_t cell = 0; cell < mesh->cells; cell++)
    regions[cell] = (int8_t)(mesh->points[3 * mesh->corners[mesh->offsets[cell]] + 1] > 30.5);
}

JOB_TEST(remesh, a_ragged_surface) {
  const test_mesh sheet = mesh_ragged_surface(60);
  test_mesh mesh = mesh_shuffled(&sheet);
  mesh_add_random_fields(&mesh);
  add_smooth_fields(&mesh);
  mesh_round_to_float32(&mesh);
  mesh_write(&mesh, "in.hdf", AS_GRID);
  write_job("{op = 'decimate', keep = 0.6, regions = 'region', weight = 'weight', "
            "feature_angle = 80}, {op = 'refine', max_edge = 1.1}, "
            "{op = 'decimate', max_error = 0.2, min_edge = 2, boundary = 'fixed'}, "
            "{op = 'refine', levels = 1}, {op = 'normals'}");
  const test_mesh result = run_job_everywhere(backend);
  cr_assert_eq(result.field_count, mesh.field_count + 1);
  cr_assert_str_eq(json_string_value(report_value("stages.0.stopped_by")), "keep");
  cr_assert_gt(report_integer("stages.1.rounds"), 1);
  cr_assert_gt(json_real_value(report_value("stages.2.error")), 0.19);
}

JOB_TEST(remesh, the_skin_of_mixed_and_mirrored_solids) {
  const test_mesh box = mesh_mixed_solid(9);
  test_mesh mesh = mesh_shuffled(&box);
  for (int32_t cell = 0; cell < mesh.cells; cell += 2) {
    int64_t *verts = mesh.corners + mesh.offsets[cell];
    const int other = mesh.types[cell] == PYRAMID ? 2 : mesh.types[cell] == TET ? 1 : 0;
    const int64_t first = verts[0];
    verts[0] = verts[other];
    verts[other] = first;
  }
  mesh_add_random_fields(&mesh);
  mesh_write(&mesh, "in.hdf", AS_GRID);
  write_job("{op = 'normals'}, {op = 'surface'}, {op = 'decimate', cells = 200}");
  const test_mesh result = run_job_everywhere(backend);
  cr_assert_eq(result.cells, 200);
  cr_assert_eq(result.verts, 200 / 2 + 2);
}

JOB_TEST(remesh, tets_split_and_ranks_even_out) {
  run_ok(0, "meshpipe generate tets box.hdf --vertices 500");
  test_mesh mesh = mesh_read("box.hdf");
  mesh_add_random_fields(&mesh);
  double *sizes = mesh_add_field(&mesh, "size", false, H5T_NATIVE_DOUBLE, 1);
  for (int32_t vert = 0; vert < mesh.verts; vert++)
    sizes[vert] = 0.07 + mesh.points[3 * vert + 2];
  mesh_write(&mesh, "in.hdf", AS_GRID);
  write_job("{op = 'refine', size = 'size'}, {op = 'threshold', field = 'size', max = 0.3}, "
            "{op = 'refine', levels = 1}");
  const test_mesh result = run_job_everywhere(backend);
  cr_assert(json_is_true(report_value("stages.1.rebalanced")));
  cr_assert_eq(result.cells, 8 * report_integer("stages.1.cells"));
}

JOB_TEST(remesh, adapt_takes_a_ragged_surface) {
  const test_mesh sheet = mesh_ragged_surface(24);
  test_mesh mesh = mesh_shuffled(&sheet);
  mesh_add_random_fields(&mesh);
  add_smooth_fields(&mesh);
  mesh_round_to_float32(&mesh);
  mesh_write(&mesh, "in.hdf", AS_GRID);
  write_job(
      "{op = 'decimate', keep = 0.9}, "
      "{op = 'adapt', size = 0.8, weight = 'weight', feature_angle = 80, max_distance = 0.1}");
  const test_mesh result = run_job_everywhere(backend);
  cr_assert_eq(result.field_count, mesh.field_count);
  cr_assert_gt(json_real_value(report_value("stages.1.unit_edges")), 0.7);
}

JOB_TEST(remesh, adapt_grows_tets_in_one_corner) {
  run_ok(0, "meshpipe generate tets box.hdf --vertices 216 --noise 0.2");
  test_mesh mesh = mesh_read("box.hdf");
  mesh_add_random_fields(&mesh);
  double *sizes = mesh_add_field(&mesh, "size", false, H5T_NATIVE_DOUBLE, 1);
  for (int32_t vert = 0; vert < mesh.verts; vert++)
    sizes[vert] = 0.02 + 0.2 * (mesh.points[3 * vert] + mesh.points[3 * vert + 2]);
  mesh_write(&mesh, "in.hdf", AS_GRID);
  write_job("{op = 'adapt', size = 'size'}");
  run_job_everywhere(backend);
  cr_assert_gt(json_real_value(report_value("stages.0.unit_edges")), 0.93);
  cr_assert_gt(json_real_value(report_value("stages.0.least_quality")), 0.45);
}
