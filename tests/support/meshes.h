// Whole meshes on the host, for tests. They share no code with the product.
#pragma once

#include "tests/support/support.h"

#include <hdf5.h>

enum { TRIANGLE = 5, POLYGON = 7, QUAD = 9, TET = 10, HEX = 12, WEDGE = 13, PYRAMID = 14 };
enum { MAX_FIELDS = 24 };

typedef struct {
  const char *name;
  bool on_cells;
  hid_t type; // A native one.
  int components;
  char *values;
} test_field;

typedef struct {
  int32_t verts, cells;
  double *points;
  bool is_float32;
  uint8_t *types;
  int64_t *offsets, *corners;
  test_field fields[MAX_FIELDS];
  int field_count;
} test_mesh;

test_mesh mesh_with_room(int32_t verts, int32_t cells, int64_t corners);
int64_t mesh_add_vert(test_mesh *mesh, double x, double y, double z);
void mesh_add_cell(test_mesh *mesh, int type, int count, const int64_t *verts);
#define MESH_ADD_CELL(mesh, type, ...)                                                             \
  mesh_add_cell(mesh, type, MP_COUNT_OF(((int64_t[]){__VA_ARGS__})), (int64_t[]){__VA_ARGS__})

static inline int mesh_cell_size(const test_mesh *mesh, int64_t cell) {
  return (int)(mesh->offsets[cell + 1] - mesh->offsets[cell]);
}

// A bumpy sheet of triangles, quads and polygons with holes, a non-manifold fin, a fan round one
// vertex of valence 200, a polygon of 100 corners and unused vertices.
test_mesh mesh_ragged_surface(int side);

// A box of hexes, wedges, pyramids and tets, with hexes that repeat vertices to stand for wedges.
test_mesh mesh_mixed_solid(int side);

// The rows that the lists name, with their fields. Corners go through `old_to_new_vert`, unless
// that is NULL.
test_mesh mesh_select(const test_mesh *mesh, const int32_t *new_to_old_vert, int32_t verts,
                      const int32_t *old_to_new_vert, const int32_t *new_to_old_cell,
                      int32_t cells);
test_mesh mesh_shuffled(const test_mesh *mesh);

// Each cell gets its own vertices. Some cells come twice, turned, and some collapse.
test_mesh mesh_dirty_soup(const test_mesh *mesh);

// Adds fields of every number type and several widths. Their bits are random, so they include
// NaNs and integers that no double holds.
void mesh_add_random_fields(test_mesh *mesh);

// Returns the new field's values, which start as random bits.
void *mesh_add_field(test_mesh *mesh, const char *name, bool on_cells, hid_t type, int components);

void mesh_round_to_float32(test_mesh *mesh);

typedef enum { AS_GRID, AS_POLYDATA } mesh_form;
void mesh_write(const test_mesh *mesh, const char *path, mesh_form form);
test_mesh mesh_read(const char *path);

// Cells and fields must match in every bit, and points within `tolerance`; in every bit if it is 0.
void mesh_require_equal(const test_mesh *actual, const test_mesh *expected, double tolerance);
