#include "pipeline/mesh/generate.h"

#include "kernels/backend/memory.h"
#include "kernels/mesh/generate_kernels.h"

static int64_t nearest_quotient(int64_t total, int64_t divisor) {
  return (total + divisor / 2) / divisor;
}

// In exact arithmetic, as the C libraries' cube roots differ.
static int64_t nearest_root(int64_t value, int degree) {
  for (int64_t root = 1;; root++) {
    const int64_t twice_midpoint = 2 * root + 1;
    if ((degree == 3 ? twice_midpoint : 1) * twice_midpoint * twice_midpoint > value << degree)
      return root;
  }
}

static void choose_nodes(mp_grid *grid, int64_t wanted) {
  int64_t *nodes = grid->nodes;
  if (grid->shape == MP_TORUS) {
    nodes[1] = MP_MAX(nearest_root(wanted * 2 / 5, 2), 3); // The radii are as 2 to 5.
    nodes[0] = MP_MAX(nearest_quotient(wanted, nodes[1]), 3);
    nodes[2] = 1;
  } else if (grid->shape == MP_TERRAIN) {
    nodes[0] = MP_MAX(nearest_root(wanted, 2), 2);
    nodes[1] = MP_MAX(nearest_quotient(wanted, nodes[0]), 2);
    nodes[2] = 1;
  } else {
    nodes[0] = nodes[1] = MP_MAX(nearest_root(wanted, 3), 2);
    nodes[2] = MP_MAX(nearest_quotient(wanted, nodes[0] * nodes[1]), 2);
  }
}

static mp_grid plan_grid(const mp_generate_options *options, mp_cell_type *type) {
  const mp_generated_shape shape = (mp_generated_shape)options->shape;
  *type = shape == MP_TETS ? MP_TET : shape == MP_HEXES ? MP_HEX : MP_TRIANGLE;
  mp_grid grid = {.shape = shape,
                  .cells_per_box = shape == MP_TETS    ? 6
                                   : shape == MP_HEXES ? 1
                                                       : 2,
                  .corners = mp_shape_of(*type).corners,
                  .noise = options->noise,
                  .seed = (uint64_t)options->seed,
                  .is_shuffled = options->shuffle,
                  .is_soup = options->soup};
  choose_nodes(&grid, options->vertices);
  for (int axis = 0; axis < 3; axis++)
    grid.boxes[axis] = shape == MP_TORUS ? grid.nodes[axis] : MP_MAX(grid.nodes[axis] - 1, 1);
  grid.cells = grid.boxes[0] * grid.boxes[1] * grid.boxes[2] * grid.cells_per_box;
  grid.verts =
      grid.is_soup ? grid.cells * grid.corners : grid.nodes[0] * grid.nodes[1] * grid.nodes[2];
  return grid;
}

void mp_mesh_generate(mp_mesh *mesh, const mp_generate_options *options) {
  mp_cell_type type;
  const mp_grid grid = plan_grid(options, &type);
  *mesh = (mp_mesh){.verts.own = mp_distribution_even(grid.verts),
                    .own_cells = mp_distribution_even(grid.cells),
                    .schema.point_type = MP_FLOAT64};
  mesh->points = MP_NEW(double, 3 * (int64_t)mesh->verts.own.count);
  MP_LAUNCH(mp_generate_points, mesh->verts.own.count, grid, mesh->verts.own.first, mesh->points);

  mp_cells *cells = &mesh->cells;
  cells->layout = mp_ragged_uniform(mesh->own_cells.count, grid.corners);
  cells->types = MP_NEW(uint8_t, cells->layout.rows);
  mp_fill(cells->types, (int)type, (size_t)cells->layout.rows);
  MP_SCRATCH mp_gid *ids = MP_NEW(mp_gid, cells->layout.items);
  MP_LAUNCH(mp_generate_corners, cells->layout.items, grid, mesh->own_cells.first, ids);
  mp_mesh_connect_cells(mesh, ids);
}
