#include "tests/support/meshes.h"

#include <math.h>

test_mesh mesh_with_room(int32_t verts, int32_t cells, int64_t corners) {
  return (test_mesh){.points = TEST_NEW(double, 3 * (int64_t)verts),
                     .types = TEST_NEW(uint8_t, cells),
                     .offsets = TEST_NEW(int64_t, cells + 1),
                     .corners = TEST_NEW(int64_t, corners)};
}

int64_t mesh_add_vert(test_mesh *mesh, double x, double y, double z) {
  memcpy(mesh->points + 3 * (int64_t)mesh->verts, (double[]){x, y, z}, 3 * sizeof(double));
  return mesh->verts++;
}

void mesh_add_cell(test_mesh *mesh, int type, int count, const int64_t *verts) {
  memcpy(mesh->corners + mesh->offsets[mesh->cells], verts, (size_t)count * sizeof *verts);
  mesh->types[mesh->cells++] = (uint8_t)type;
  mesh->offsets[mesh->cells] = mesh->offsets[mesh->cells - 1] + count;
}

static double jitter(double place) {
  return place + 0.2 * test_random_real();
}

static void add_one_ring_and_large_polygon(test_mesh *mesh) {
  enum { SPOKES = 200 };
  const int64_t hub = mesh_add_vert(mesh, -5, -5, 1);
  int64_t ring[SPOKES];
  for (int at = 0; at < SPOKES; at++)
    ring[at] = mesh_add_vert(mesh, -5 + 3 * cos(at * 0.0314), -5 + 3 * sin(at * 0.0314), jitter(0));
  for (int at = 0; at < SPOKES; at++)
    MESH_ADD_CELL(mesh, TRIANGLE, hub, ring[at], ring[(at + 1) % SPOKES]);
  mesh_add_cell(mesh, POLYGON, SPOKES / 2, ring);
}

test_mesh mesh_ragged_surface(int side) {
  const int32_t room = 2 * side * side + 300;
  test_mesh mesh = mesh_with_room(room, room, 4 * (int64_t)room);
  for (int row = 0; row < side; row++)
    for (int column = 0; column < side; column++)
      mesh_add_vert(&mesh, column == 0 ? -0.0 : jitter(column), jitter(row), jitter(0));
  for (int row = 0; row + 1 < side; row++)
    for (int column = 0; column + 1 < side; column++) {
      const int64_t a = (int64_t)row * side + column, b = a + 1, c = b + side, d = a + side;
      const int32_t pick = test_random_below(40);
      if (pick < 4 && column + 2 < side) {
        MESH_ADD_CELL(&mesh, POLYGON, a, b, b + 1, c + 1, c, d);
        column++;
      } else if (pick < 16) {
        MESH_ADD_CELL(&mesh, QUAD, a, b, c, d);
      } else if (pick < 39) {
        MESH_ADD_CELL(&mesh, TRIANGLE, a, b, c);
        MESH_ADD_CELL(&mesh, TRIANGLE, a, c, d);
      }
      if (pick == 20)
        MESH_ADD_CELL(&mesh, TRIANGLE, a, c, mesh_add_vert(&mesh, column, row, 2));
    }
  mesh_add_vert(&mesh, -0.0, 1e-300, 7);
  add_one_ring_and_large_polygon(&mesh);
  return mesh;
}

static void add_box_as_pyramids(test_mesh *mesh, const int64_t *v, int64_t centre,
                                bool tets_on_top) {
  static const int faces[6][4] = {{0, 1, 2, 3}, {0, 4, 5, 1}, {1, 5, 6, 2},
                                  {2, 6, 7, 3}, {3, 7, 4, 0}, {4, 7, 6, 5}};
  for (int at = 0; at < (tets_on_top ? 5 : 6); at++)
    MESH_ADD_CELL(mesh, PYRAMID, v[faces[at][0]], v[faces[at][1]], v[faces[at][2]], v[faces[at][3]],
                  centre);
  if (tets_on_top) {
    MESH_ADD_CELL(mesh, TET, v[4], v[7], v[6], centre);
    MESH_ADD_CELL(mesh, TET, v[4], v[6], v[5], centre);
  }
}

// Each column of boxes is filled one way, so that all inner faces match.
test_mesh mesh_mixed_solid(int side) {
  const int32_t nodes = side * side * side;
  test_mesh mesh = mesh_with_room(2 * nodes, 7 * nodes, 40 * (int64_t)nodes);
  for (int32_t node = 0; node < nodes; node++) {
    const int x = node % side, y = node / side % side, z = node / side / side;
    mesh_add_vert(&mesh, jitter(x), jitter(y), jitter(z));
  }
  for (int32_t a = 0; a < nodes; a++) {
    const int x = a % side, y = a / side % side, z = a / side / side, up = side * side;
    if (x + 1 == side || y + 1 == side || z + 1 == side)
      continue;
    const int64_t v[8] = {a,      a + 1,      a + 1 + side,      a + side,
                          a + up, a + 1 + up, a + 1 + side + up, a + side + up};
    const int kind = (x + 2 * y) % 3;
    if (kind == 0) {
      mesh_add_cell(&mesh, HEX, 8, v);
    } else if (kind == 1) {
      MESH_ADD_CELL(&mesh, WEDGE, v[0], v[1], v[2], v[4], v[5], v[6]);
      MESH_ADD_CELL(&mesh, HEX, v[0], v[2], v[3], v[3], v[4], v[6], v[7], v[7]);
    } else {
      add_box_as_pyramids(&mesh, v, mesh_add_vert(&mesh, x + 0.5, y + 0.5, jitter(z + 0.5)),
                          z + 2 == side);
    }
  }
  return mesh;
}

void *mesh_add_field(test_mesh *mesh, const char *name, bool on_cells, hid_t type, int components) {
  REQUIRE(mesh->field_count < MAX_FIELDS, "too many fields");
  const int64_t values = (int64_t)(on_cells ? mesh->cells : mesh->verts) * components;
  test_field *field = &mesh->fields[mesh->field_count++];
  *field = (test_field){name, on_cells, type, components,
                        test_random_bytes(values * (int64_t)H5Tget_size(type))};
  return field->values;
}

void mesh_add_random_fields(test_mesh *mesh) {
  mesh_add_field(mesh, "a", false, H5T_NATIVE_DOUBLE, 1);
  mesh_add_field(mesh, "velocity <m\\s>", false, H5T_NATIVE_FLOAT, 3);
  mesh_add_field(mesh, "id", false, H5T_NATIVE_INT64, 1);
  mesh_add_field(mesh, "colour", false, H5T_NATIVE_UINT8, 3);
  mesh_add_field(mesh, "wide", false, H5T_NATIVE_INT16, 37);
  mesh_add_field(mesh, "Größe", false, H5T_NATIVE_UINT32, 4);
  mesh_add_field(mesh, "a", true, H5T_NATIVE_INT8, 1);
  mesh_add_field(mesh, "stress", true, H5T_NATIVE_DOUBLE, 9);
  mesh_add_field(mesh, "id", true, H5T_NATIVE_UINT64, 1);
  mesh_add_field(mesh, "material", true, H5T_NATIVE_INT32, 1);
  mesh_add_field(mesh, "pair", true, H5T_NATIVE_UINT16, 2);
}

void mesh_round_to_float32(test_mesh *mesh) {
  mesh->is_float32 = true;
  for (int64_t at = 0; at < 3 * (int64_t)mesh->verts; at++)
    mesh->points[at] = (float)mesh->points[at];
}

static size_t row_bytes_of(const test_field *field) {
  return (size_t)field->components * H5Tget_size(field->type);
}

test_mesh mesh_select(const test_mesh *mesh, const int32_t *new_to_old_vert, int32_t verts,
                      const int32_t *old_to_new_vert, const int32_t *new_to_old_cell,
                      int32_t cells) {
  int64_t corners = 0;
  for (int32_t cell = 0; cell < cells; cell++)
    corners += mesh_cell_size(mesh, new_to_old_cell[cell]);
  test_mesh result = mesh_with_room(verts, cells, corners);
  result.is_float32 = mesh->is_float32;
  for (int32_t vert = 0; vert < verts; vert++) {
    const double *point = mesh->points + 3 * (int64_t)new_to_old_vert[vert];
    mesh_add_vert(&result, point[0], point[1], point[2]);
  }
  for (int32_t cell = 0; cell < cells; cell++) {
    const int32_t old = new_to_old_cell[cell];
    mesh_add_cell(&result, mesh->types[old], mesh_cell_size(mesh, old),
                  mesh->corners + mesh->offsets[old]);
  }
  for (int64_t corner = 0; old_to_new_vert && corner < corners; corner++)
    result.corners[corner] = old_to_new_vert[result.corners[corner]];
  for (const test_field *field = mesh->fields; field < mesh->fields + mesh->field_count; field++) {
    char *values =
        mesh_add_field(&result, field->name, field->on_cells, field->type, field->components);
    const int32_t *new_to_old = field->on_cells ? new_to_old_cell : new_to_old_vert;
    const size_t bytes = row_bytes_of(field);
    for (size_t row = 0; row < (size_t)(field->on_cells ? cells : verts); row++)
      memcpy(values + row * bytes, field->values + (size_t)new_to_old[row] * bytes, bytes);
  }
  return result;
}

test_mesh mesh_shuffled(const test_mesh *mesh) {
  const int32_t *new_to_old = test_random_permutation(mesh->verts);
  int32_t *old_to_new = TEST_NEW(int32_t, mesh->verts);
  for (int32_t vert = 0; vert < mesh->verts; vert++)
    old_to_new[new_to_old[vert]] = vert;
  return mesh_select(mesh, new_to_old, mesh->verts, old_to_new,
                     test_random_permutation(mesh->cells), mesh->cells);
}

static void add_soup_cell(test_mesh *soup, const test_mesh *mesh, int32_t cell, int turn,
                          bool collapses) {
  const int size = mesh_cell_size(mesh, cell);
  int64_t *verts = TEST_NEW(int64_t, size);
  for (int corner = 0; corner < size; corner++) {
    const int source = collapses ? corner % 2 : (corner + turn) % size;
    const double *point = mesh->points + 3 * mesh->corners[mesh->offsets[cell] + source];
    const bool flips_zero = point[0] == 0 && test_random_below(2);
    verts[corner] = mesh_add_vert(soup, flips_zero ? -point[0] : point[0], point[1], point[2]);
  }
  mesh_add_cell(soup, mesh->types[cell], size, verts);
}

test_mesh mesh_dirty_soup(const test_mesh *mesh) {
  const int64_t corners = 2 * mesh->offsets[mesh->cells];
  test_mesh soup = mesh_with_room((int32_t)corners + 1, 2 * mesh->cells, corners);
  for (int32_t cell = 0; cell < mesh->cells; cell++) {
    const int32_t pick = test_random_below(20);
    add_soup_cell(&soup, mesh, cell, 0, pick == 0);
    if (pick < 4)
      add_soup_cell(&soup, mesh, cell, 1, pick == 1);
  }
  mesh_add_vert(&soup, 1e9, 0, 0);
  return soup;
}

static void require_equal_field(const test_mesh *actual, const test_field *wanted) {
  for (const test_field *field = actual->fields; field < actual->fields + actual->field_count;
       field++) {
    if (field->on_cells != wanted->on_cells || strcmp(field->name, wanted->name) != 0)
      continue;
    REQUIRE(H5Tequal(field->type, wanted->type) > 0 && field->components == wanted->components,
            "field %s has another type or width", field->name);
    const size_t rows = (size_t)(field->on_cells ? actual->cells : actual->verts);
    REQUIRE(memcmp(field->values, wanted->values, rows * row_bytes_of(field)) == 0,
            "field %s differs", field->name);
    return;
  }
  REQUIRE(false, "field %s is lost", wanted->name);
}

void mesh_require_equal(const test_mesh *actual, const test_mesh *expected, double tolerance) {
  REQUIRE(actual->verts == expected->verts && actual->cells == expected->cells,
          "%d points and %d cells, not %d and %d", actual->verts, actual->cells, expected->verts,
          expected->cells);
  REQUIRE(actual->is_float32 == expected->is_float32, "the points' type changed");
  for (int64_t at = 0; at < 3 * (int64_t)actual->verts; at++) {
    const double got = actual->points[at], wanted = expected->points[at];
    REQUIRE(tolerance > 0 ? fabs(got - wanted) <= tolerance : mp_bits_of(got) == mp_bits_of(wanted),
            "point %ld has %.17g, not %.17g", at / 3, got, wanted);
  }
  for (int32_t cell = 0; cell < actual->cells; cell++)
    REQUIRE(actual->types[cell] == expected->types[cell] &&
                actual->offsets[cell + 1] == expected->offsets[cell + 1],
            "cell %d has another type or size", cell);
  for (int64_t corner = 0; corner < actual->offsets[actual->cells]; corner++)
    REQUIRE(actual->corners[corner] == expected->corners[corner], "corner %ld differs", corner);
  for (int at = 0; at < expected->field_count; at++)
    require_equal_field(actual, &expected->fields[at]);
  cr_assert_eq(actual->field_count, expected->field_count);
}
