// The stages that mind a mesh's shape, on awkward meshes, for equal bits. Acceptance tests check
// the results.
#include "tests/support/commands.h"

static void add_weights_and_regions(test_mesh *mesh) {
  mesh_add_random_fields(mesh);
  float *weights = mesh_add_field(mesh, "weight", false, H5T_NATIVE_FLOAT, 1);
  int8_t *regions = mesh_add_field(mesh, "region", true, H5T_NATIVE_INT8, 1);
  for (int32_t vert = 0; vert < mesh->verts; vert++)
    weights[vert] = test_random_below(20) ? 0.75F + 0.25F * (float)test_random_real() : 0;
  for (int32_t cell = 0; cell < mesh->cells; cell++)
    regions[cell] = (int8_t)(mesh->points[3 * mesh->corners[mesh->offsets[cell]] + 1] > 4.5);
}

JOB_TEST(shape, mixed_solids_slide_and_untangle) {
  const test_mesh box = mesh_mixed_solid(10);
  test_mesh mesh = mesh_shuffled(&box);
  for (int32_t at = 0; at < 3 * mesh.verts; at++)
    mesh.points[at] = at % 3 ? mesh.points[at] + 0.3 * test_random_real() : -mesh.points[at];
  add_weights_and_regions(&mesh);
  mesh_round_to_float32(&mesh);
  mesh_write(&mesh, "in.hdf", AS_GRID);
  write_job("{op = 'quality'}, {op = 'smooth', method = 'taubin', iterations = 3, boundary = "
            "'slide', feature_angle = 70, regions = 'region', weight = 'weight', max_move = 0.2}, "
            "{op = 'optimize', sweeps = 8, weight = 'weight'}, {op = 'orient'}, "
            "{op = 'smooth', iterations = 30, boundary = 'free'}, {op = 'project'}, "
            "{op = 'smooth_field', field = 'velocity <m\\s>', iterations = 2}, {op = 'distance'}, "
            "{op = 'quality'}");
  const test_mesh result = run_job_everywhere(backend);
  cr_assert_eq(report_integer("stages.3.turned_cells"), result.cells);
  cr_assert_gt(report_integer("stages.5.held_back"), 0);
  cr_assert_lt(report_integer("stages.8.inverted"), report_integer("stages.0.inverted"));
}

JOB_TEST(shape, a_ragged_surface_slides_and_is_measured) {
  const test_mesh sheet = mesh_ragged_surface(40);
  test_mesh mesh = mesh_shuffled(&sheet);
  add_weights_and_regions(&mesh);
  mesh_write(&mesh, "in.hdf", AS_GRID);
  write_job("{op = 'smooth', boundary = 'slide', regions = 'region', weight = 'weight', "
            "feature_angle = 60, guard = true}, {op = 'distance'}, {op = 'orient'}, "
            "{op = 'smooth_field', field = 'a', as = 'b'}, {op = 'project'}, {op = 'quality'}");
  const test_mesh result = run_job_everywhere(backend);
  cr_assert_eq(result.field_count, mesh.field_count + 3);
  cr_assert_gt(json_real_value(report_value("stages.1.max_back")), 0.01);
}

JOB_TEST(shape, boxes_and_planes_are_optimized_with_sliding) {
  static const char *const shapes[] = {"tets", "hexes", "terrain"};
  for (int at = 0; at < MP_COUNT_OF(shapes); at++) {
    run_ok(0, test_format("meshpipe generate %s in.hdf --vertices 700 --noise 0.45", shapes[at]));
    test_mesh mesh = mesh_read("in.hdf");
    for (int32_t vert = 0; at == 2 && vert < mesh.verts; vert++)
      mesh.points[3 * vert + 2] = 3;
    mesh_write(&mesh, "in.hdf", AS_GRID);
    write_job("{op = 'optimize', sweeps = 12, boundary = 'slide'}");
    run_job_everywhere(backend);
    cr_assert_gt(json_real_value(report_value("stages.0.least")), 0.4);
  }
}

// What a stage leaves must be what a file of float32 points would hold.
JOB_TEST(shape, float32_points_are_rounded_by_every_stage) {
  static const char *const stages[] = {"{op = 'decimate', keep = 0.5}",
                                       "{op = 'refine', levels = 1}",
                                       "{op = 'smooth', boundary = 'slide'}"};
  test_mesh mesh = mesh_ragged_surface(20);
  mesh_round_to_float32(&mesh);
  mesh_write(&mesh, "in.hdf", AS_GRID);
  for (int at = 0; at < MP_COUNT_OF(stages); at++) {
    write_job(test_format("{op = 'decimate', keep = 1}, %s, {op = 'write', path = 'kept.hdf'}, "
                          "{op = 'distance', to = 'kept.hdf', max = 0}",
                          stages[at]));
    run_ok(2, test_format("meshpipe job.toml --set run.backend=%s", backend));
  }
}
