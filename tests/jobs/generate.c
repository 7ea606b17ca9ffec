#include "tests/support/commands.h"
#include "tests/support/oracle.h"

#include <math.h>

static test_mesh generate(const char *shape, const char *options) {
  run_ok(0, test_format("meshpipe generate %s one.hdf %s", shape, options));
  run_ok(3, test_format("meshpipe generate %s three.hdf %s", shape, options));
  cr_assert(files_are_equal("one.hdf", "three.hdf"), "%s %s depends on the ranks", shape, options);
  return mesh_read("one.hdf");
}

static int count_boundary(const test_mesh *mesh) {
  const oracle_graph graph = oracle_graph_of(mesh);
  int count = 0;
  for (int32_t vert = 0; vert < mesh->verts; vert++)
    count += graph.on_boundary[vert];
  return count;
}

static double corner_volume(const test_mesh *mesh, int32_t cell, const int ends[3]) {
  const int64_t *verts = mesh->corners + mesh->offsets[cell];
  double e[3][3];
  for (int edge = 0; edge < 3; edge++)
    for (int axis = 0; axis < 3; axis++)
      e[edge][axis] =
          mesh->points[3 * verts[ends[edge]] + axis] - mesh->points[3 * verts[0] + axis];
  return (e[0][0] * (e[1][1] * e[2][2] - e[1][2] * e[2][1]) -
          e[0][1] * (e[1][0] * e[2][2] - e[1][2] * e[2][0]) +
          e[0][2] * (e[1][0] * e[2][1] - e[1][1] * e[2][0])) /
         6;
}

COMMAND_TEST(generate, terrain_is_an_open_sheet_and_torus_is_closed) {
  const test_mesh terrain = generate("terrain", "--vertices 900 --shuffle");
  cr_assert(terrain.verts == 900 && terrain.cells == 2 * 29 * 29);
  cr_assert_eq(count_boundary(&terrain), 4 * 29);
  const test_mesh torus = generate("torus", "--vertices=1e3 --shuffle --noise 0");
  cr_assert(torus.verts == 1000 && torus.cells == 2000);
  cr_assert_eq(count_boundary(&torus), 0);
  for (const double *p = torus.points; p < torus.points + 3 * (int64_t)torus.verts; p += 3)
    REQUIRE(fabs(hypot(hypot(p[0], p[1]) - 1, p[2]) - 0.4) < 1e-14, "a point is off the torus");
}

COMMAND_TEST(generate, boxes_are_filled_with_positive_cells) {
  const test_mesh tets = generate("tets", "--vertices 512 --shuffle");
  double volume = 0;
  for (int32_t cell = 0; cell < tets.cells; cell++) {
    REQUIRE(corner_volume(&tets, cell, (int[]){1, 2, 3}) > 0, "tet %d is inverted", cell);
    volume += corner_volume(&tets, cell, (int[]){1, 2, 3});
  }
  cr_assert_float_eq(volume, 1, 1e-12);
  const test_mesh hexes = generate("hexes", "--vertices 512");
  for (int32_t cell = 0; cell < hexes.cells; cell++)
    REQUIRE(corner_volume(&hexes, cell, (int[]){1, 3, 4}) > 0, "hex %d is inverted", cell);
  cr_assert(count_boundary(&tets) == 512 - 216 && count_boundary(&hexes) == 512 - 216 &&
            hexes.cells == 343);
}

static bool have_equal_points(const test_mesh *a, const test_mesh *b) {
  return memcmp((const void *)a->points, (const void *)b->points,
                3 * (size_t)a->verts * sizeof(double)) == 0;
}

COMMAND_TEST(generate, each_option_has_its_effect) {
  const test_mesh plain = generate("terrain", "--vertices 400");
  const test_mesh soup = generate("terrain", "--vertices 400 --soup --shuffle"),
                  welded = oracle_weld(&soup);
  cr_assert(soup.verts == 3 * plain.cells && welded.verts == plain.verts &&
            welded.cells == plain.cells);
  static const char *const options[] = {"--seed 2", "--noise 0.3", "--shuffle"};
  for (int at = 0; at < MP_COUNT_OF(options); at++) {
    const test_mesh other = generate("terrain", test_format("--vertices 400 %s", options[at]));
    cr_assert(!have_equal_points(&other, &plain), "%s changes nothing", options[at]);
  }
  cr_assert_eq(generate("hexes", "--vertices 1").cells, 1);
}
