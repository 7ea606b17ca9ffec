#include "tests/support/commands.h"
#include "tests/support/oracle.h"

#include <math.h>

static test_mesh write_soup(test_mesh clean) {
  return write_shuffled_input(mesh_dirty_soup(&clean), AS_GRID);
}

JOB_TEST(weld, a_surface_soup_matches_the_oracle) {
  const test_mesh mesh = write_soup(mesh_ragged_surface(30));
  write_job("{op = 'weld', tolerance = 0}");
  const test_mesh result = run_job_everywhere(backend), expected = oracle_weld(&mesh);
  mesh_require_equal(&result, &expected, 0);
  cr_assert(report_integer("stages.0.collapsed_cells") > 0 &&
            report_integer("stages.0.duplicate_cells") > 0);
  cr_assert_eq(report_integer("stages.0.collapsed_cells") +
                   report_integer("stages.0.duplicate_cells"),
               mesh.cells - expected.cells);
  cr_assert_eq(report_integer("stages.0.merged_points") + report_integer("stages.0.unused_points"),
               mesh.verts - expected.verts);
}

JOB_TEST(weld, a_solid_soup_can_be_smoothed_before_and_after) {
  const test_mesh box = mesh_mixed_solid(6);
  const test_mesh mesh = write_soup(box);
  write_job("{op = 'smooth'}, {op = 'weld'}, {op = 'smooth', boundary = 'free', guard = false}");
  const test_mesh result = run_job_everywhere(backend);
  test_mesh expected = oracle_weld(&mesh); // Every vertex of a soup is pinned.
  oracle_smooth(&expected, (oracle_smoothing){"laplace", 20, .lambda = 0.5, .is_free = true});
  mesh_require_equal(&result, &expected, 1e-12);
}

JOB_TEST(compact, drops_duplicates_and_unused_vertices_but_merges_none) {
  const test_mesh sheet = mesh_ragged_surface(40);
  int32_t *picks = TEST_NEW(int32_t, sheet.cells), *verts = TEST_NEW(int32_t, sheet.verts);
  for (int32_t cell = 0; cell < sheet.cells; cell++)
    picks[cell] = test_random_below(sheet.cells / 2);
  for (int32_t vert = 0; vert < sheet.verts; vert++)
    verts[vert] = vert / 2; // Pairs at one position.
  test_mesh mesh = mesh_select(&sheet, verts, sheet.verts, NULL, picks, sheet.cells);
  mesh_add_random_fields(&mesh);
  mesh_write(&mesh, "in.hdf", AS_GRID);
  write_job("{op = 'compact'}");
  const test_mesh result = run_job_everywhere(backend), expected = oracle_compact(&mesh);
  cr_assert(expected.cells < mesh.cells && expected.verts < mesh.verts);
  mesh_require_equal(&result, &expected, 0);
}

JOB_TEST(compact, keeps_repeating_cells_that_have_extent) {
  static const struct {
    int type, size;
    int64_t verts[8];
    bool stays;
  } cases[] = {
      {TRIANGLE, 3, {0, 1, 1}, false},
      {QUAD, 4, {0, 1, 0, 2}, false}, // Folded flat; it must not hide the next as a duplicate.
      {QUAD, 4, {0, 1, 2, 2}, true},
      {TRIANGLE, 3, {0, 1, 2}, true}, // Another type.
      {TRIANGLE, 3, {2, 1, 0}, false},
      {POLYGON, 6, {0, 1, 2, 3, 2, 1}, false},
      {POLYGON, 5, {0, 1, 2, 3, 3}, true},
      {POLYGON, 4, {3, 2, 1, 0}, false}, // The same set.
      {TET, 4, {0, 1, 2, 0}, false},
      {TET, 4, {0, 1, 3, 4}, true},
      {HEX, 8, {0, 1, 2, 3, 0, 1, 2, 3}, false},
      {HEX, 8, {0, 1, 2, 2, 4, 5, 6, 6}, true},
      {HEX, 8, {0, 1, 2, 2, 4, 4, 4, 4}, true},
      {WEDGE, 6, {0, 1, 2, 0, 1, 2}, false},
      {WEDGE, 6, {0, 1, 2, 4, 1, 2}, true},
      {PYRAMID, 5, {0, 1, 2, 3, 0}, false},
      {PYRAMID, 5, {0, 1, 0, 3, 7}, false},
      {PYRAMID, 5, {0, 1, 3, 3, 7}, true},
  };
  test_mesh mesh = mesh_with_room(8, 20, 160), expected = mesh_with_room(8, 20, 160);
  for (int vert = 0; vert < 8; vert++) {
    const int x = (vert ^ vert >> 1) & 1, y = vert >> 1 & 1, z = vert >> 2;
    mesh_add_vert(&mesh, x, y, z);
    mesh_add_vert(&expected, x, y, z);
  }
  for (int at = 0; at < MP_COUNT_OF(cases); at++) {
    mesh_add_cell(&mesh, cases[at].type, cases[at].size, cases[at].verts);
    if (cases[at].stays)
      mesh_add_cell(&expected, cases[at].type, cases[at].size, cases[at].verts);
  }
  mesh_write(&mesh, "in.hdf", AS_GRID);
  write_job("{op = 'compact'}");
  const test_mesh result = run_job_everywhere(backend);
  mesh_require_equal(&result, &expected, 0);
}

// Lists each row `count` times. Returns how many that makes.
static int32_t expand(const int32_t *counts, int32_t rows, int32_t *new_to_old,
                      int32_t *old_to_new) {
  int32_t total = 0;
  for (int32_t row = 0; row < rows; row++) {
    old_to_new[row] = total;
    for (int32_t copy = 0; copy < counts[row]; copy++)
      new_to_old[total++] = row;
  }
  return total;
}

JOB_TEST(compact, vertices_and_cells_split_across_ranks) {
  const test_mesh sheet = mesh_ragged_surface(25);
  test_mesh mesh = mesh_shuffled(&sheet);
  mesh_add_random_fields(&mesh);
  int32_t *vert_counts = mesh_add_field(&mesh, "vert_count", false, H5T_NATIVE_INT32, 1);
  int32_t *cell_counts = mesh_add_field(&mesh, "cell_count", true, H5T_NATIVE_INT32, 1);
  const oracle_graph graph = oracle_graph_of(&mesh);
  for (int32_t vert = 0; vert < mesh.verts; vert++)
    vert_counts[vert] = graph.starts[vert] == graph.starts[vert + 1] ? 0 : 1 + test_random_below(3);
  for (int32_t cell = 0; cell < mesh.cells; cell++)
    cell_counts[cell] = test_random_below(4);
  mesh_write(&mesh, "in.hdf", AS_GRID);

  int32_t *verts = TEST_NEW(int32_t, 3 * (int64_t)mesh.verts),
          *first_copies = TEST_NEW(int32_t, mesh.verts);
  int32_t *cells = TEST_NEW(int32_t, 3 * (int64_t)mesh.cells);
  const int32_t vert_total = expand(vert_counts, mesh.verts, verts, first_copies);
  const int32_t cell_total = expand(cell_counts, mesh.cells, cells, TEST_NEW(int32_t, mesh.cells));
  for (int32_t cell = 0; cell < mesh.cells; cell++)
    for (int corner = 0; corner < mesh_cell_size(&mesh, cell); corner++) {
      int64_t *vert = &mesh.corners[mesh.offsets[cell] + corner];
      *vert = first_copies[*vert] + (cell + corner) % vert_counts[*vert];
    }
  const test_mesh expected = mesh_select(&mesh, verts, vert_total, NULL, cells, cell_total);
  for (int ranks = 1; ranks <= 7; ranks += 3) {
    run_ok(ranks, test_format("meshpipe_split_driver in.hdf out.hdf %s", backend));
    const test_mesh result = mesh_read("out.hdf");
    mesh_require_equal(&result, &expected, 0);
  }
}

static double distance_between(const test_mesh *mesh, int32_t one, int32_t other) {
  const double *a = mesh->points + 3 * one, *b = mesh->points + 3 * other;
  return hypot(a[0] - b[0], hypot(a[1] - b[1], a[2] - b[2]));
}

// Moves each vertex to the first one that a chain of near vertices leads to, by testing all pairs.
static double snap_naively(test_mesh *mesh, double tolerance) {
  int32_t *firsts = TEST_NEW(int32_t, mesh->verts), *queue = TEST_NEW(int32_t, mesh->verts);
  memset(firsts, 0xff, (size_t)mesh->verts * sizeof *firsts);
  for (int32_t seed = 0; seed < mesh->verts; seed++) {
    int32_t queued = 0;
    if (firsts[seed] < 0)
      queue[queued++] = firsts[seed] = seed;
    for (int32_t at = 0; at < queued; at++)
      for (int32_t vert = seed; vert < mesh->verts; vert++)
        if (firsts[vert] < 0 && distance_between(mesh, vert, queue[at]) <= tolerance) {
          firsts[vert] = seed;
          queue[queued++] = vert;
        }
  }
  double longest = 0;
  for (int32_t vert = 0; vert < mesh->verts; vert++) {
    longest = fmax(longest, distance_between(mesh, vert, firsts[vert]));
    memmove(mesh->points + 3 * vert, mesh->points + 3 * firsts[vert], 3 * sizeof(double));
  }
  return longest;
}

JOB_TEST(weld, chains_of_near_vertices_merge_across_bins_and_ranks) {
  const test_mesh sheet = mesh_ragged_surface(20), soup = mesh_dirty_soup(&sheet);
  test_mesh mesh = mesh_shuffled(&soup);
  for (int32_t at = 0; at < 3 * mesh.verts; at++)
    mesh.points[at] += 1e7 + 0.06 * test_random_real();
  mesh_add_random_fields(&mesh);
  mesh_write(&mesh, "in.hdf", AS_GRID);
  write_job("{op = 'weld', tolerance = 0.125}");
  const test_mesh result = run_job_everywhere(backend);
  const double longest = snap_naively(&mesh, 0.125);
  const test_mesh expected = oracle_weld(&mesh);
  mesh_require_equal(&result, &expected, 0);
  cr_assert_gt(longest, 2 * 0.125, "no chain formed");
  cr_assert_float_eq(json_real_value(report_value("stages.0.largest_move")), longest, 1e-12);
}

COMMAND_TEST(weld, a_tolerance_that_swallows_the_mesh_is_refused) {
  run_ok(0, "meshpipe generate torus in.hdf --vertices 20000");
  write_job("{op = 'weld', tolerance = 5}");
  require_refusal(3, "meshpipe job.toml", 2, "tolerance|2048");
}
