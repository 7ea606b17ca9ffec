#include "tests/support/commands.h"
#include "tests/support/oracle.h"

#include <math.h>

// The flagged cells, and the vertices that they use.
static test_mesh keep(const test_mesh *mesh, const bool *stays) {
  int32_t *cells = TEST_NEW(int32_t, mesh->cells), *verts = TEST_NEW(int32_t, mesh->verts),
          count = 0;
  for (int32_t cell = 0; cell < mesh->cells; cell++)
    if (stays[cell])
      cells[count++] = cell;
  for (int32_t vert = 0; vert < mesh->verts; vert++)
    verts[vert] = vert;
  cr_assert(count > 0 && count < mesh->cells);
  const test_mesh chosen = mesh_select(mesh, verts, mesh->verts, NULL, cells, count);
  return oracle_compact(&chosen);
}

JOB_TEST(threshold, ranges_are_closed_exact_and_exclude_nan) {
  const test_mesh box = mesh_mixed_solid(8);
  test_mesh mesh = mesh_shuffled(&box);
  mesh_add_random_fields(&mesh);
  const int64_t huge = -((int64_t)1 << 60); // No double tells its neighbours from it.
  float *heat = mesh_add_field(&mesh, "key", false, H5T_NATIVE_FLOAT, 1);
  int64_t *keys = mesh_add_field(&mesh, "key", true, H5T_NATIVE_INT64, 1);
  const int8_t *small = mesh_add_field(&mesh, "small", true, H5T_NATIVE_INT8, 1);
  const uint64_t *large = mesh_add_field(&mesh, "large", true, H5T_NATIVE_UINT64, 1);
  for (int32_t vert = 0; vert < mesh.verts; vert++)
    heat[vert] = test_random_below(40) ? (float)test_random_below(40) : NAN;
  bool *stays = TEST_NEW(bool, mesh.cells);
  for (int32_t cell = 0; cell < mesh.cells; cell++) {
    keys[cell] = huge + test_random_below(6);
    stays[cell] = keys[cell] >= huge + 1 && keys[cell] <= huge + 4 && small[cell] >= -100 &&
                  large[cell] <= 15000000000000000000U;
    for (int64_t corner = mesh.offsets[cell]; corner < mesh.offsets[cell + 1]; corner++)
      stays[cell] &= heat[mesh.corners[corner]] >= 1;
  }
  mesh_write(&mesh, "in.hdf", AS_GRID);
  write_job(test_format("{op = 'threshold', field = 'key', min = 1}, {op = 'threshold', field = "
                        "'cell:key', min = %ld, max = %ld},"
                        "{op = 'threshold', field = 'small', min = -100.5, max = 1e30}, {op = "
                        "'threshold', field = 'large', min = -1, max = 1.5e19}",
                        huge + 1, huge + 4));
  const test_mesh result = run_job_everywhere(backend), expected = keep(&mesh, stays);
  mesh_require_equal(&result, &expected, 0);
}

COMMAND_TEST(threshold, mistakes_are_caught_by_check) {
  test_mesh mesh = mesh_ragged_surface(4);
  mesh_add_random_fields(&mesh);
  mesh_write(&mesh, "in.hdf", AS_GRID);
  static const char *const cases[][2] = {
      {"{op = 'repeat', times = 1, stages = [{op = 'threshold', field = 'materal', min = 0}]}",
       "did you mean \"material\""},
      {"{op = 'threshold', field = 'stress', min = 0}", "9 components"},
      {"{op = 'threshold', field = 'id'}", "min, max or both"},
      {"{op = 'threshold', field = 'id', min = 2, max = 1}", "above max"},
      {"{op = 'islands'}", "min_cells, largest or both"},
  };
  for (int at = 0; at < MP_COUNT_OF(cases); at++) {
    write_job(cases[at][0]);
    require_refusal(0, "meshpipe check job.toml", 2, cases[at][1]);
  }
}

// Each cell's part, as its lowest vertex, by passing labels on until none changes.
static int64_t *naive_parts(const test_mesh *mesh) {
  int64_t *labels = TEST_NEW(int64_t, mesh->verts), *parts = TEST_NEW(int64_t, mesh->cells);
  for (int32_t vert = 0; vert < mesh->verts; vert++)
    labels[vert] = vert;
  for (bool changed = true; changed;) {
    changed = false;
    for (int32_t cell = 0; cell < mesh->cells; cell++) {
      const int64_t *begin = mesh->corners + mesh->offsets[cell],
                    *end = mesh->corners + mesh->offsets[cell + 1];
      parts[cell] = labels[*begin];
      for (const int64_t *vert = begin; vert < end; vert++)
        parts[cell] = MP_MIN(parts[cell], labels[*vert]);
      for (const int64_t *vert = begin; vert < end; vert++) {
        changed |= labels[*vert] != parts[cell];
        labels[*vert] = parts[cell];
      }
    }
  }
  return parts;
}

static test_mesh naive_islands(const test_mesh *mesh, int min_cells, int largest) {
  const int64_t *parts = naive_parts(mesh);
  int *sizes = TEST_NEW(int, mesh->verts);
  for (int32_t cell = 0; cell < mesh->cells; cell++)
    sizes[parts[cell]]++;
  bool *stays = TEST_NEW(bool, mesh->cells);
  for (int32_t cell = 0; cell < mesh->cells; cell++) {
    const int size = sizes[parts[cell]];
    int ahead = 0;
    for (int32_t other = 0; other < mesh->verts; other++)
      ahead += sizes[other] > size || (sizes[other] == size && other < parts[cell]);
    stays[cell] = size >= min_cells && ahead < largest;
  }
  return keep(mesh, stays);
}

JOB_TEST(islands, winding_parts_are_ranked_by_size_then_first_vertex) {
  const test_mesh sheet = mesh_ragged_surface(90);
  bool *is_land = TEST_NEW(bool, sheet.cells);
  for (int32_t cell = 0; cell < sheet.cells; cell++)
    is_land[cell] = test_random_below(100) < 27; // Near where the parts start to join up.
  const test_mesh land = keep(&sheet, is_land);
  test_mesh mesh = mesh_shuffled(&land);
  mesh_add_random_fields(&mesh);
  mesh_write(&mesh, "in.hdf", AS_GRID);
  write_job("{op = 'islands', min_cells = 2}, {op = 'islands', largest = 70}, {op = 'islands', "
            "min_cells = 1, largest = 1000}");
  const test_mesh result = run_job_everywhere(backend), expected = naive_islands(&mesh, 2, 70);
  mesh_require_equal(&result, &expected, 0);
  cr_assert_gt(report_integer("stages.1.parts"), 70);
  cr_assert_eq(report_integer("stages.2.kept_parts"), 70);
}
