#include "pipeline/geometry/surface.h"

#include "kernels/base/host.h"
#include "kernels/geometry/surface_kernels.h"
#include "pipeline/geometry/facets.h"
#include "pipeline/geometry/normals.h"
#include "pipeline/mesh/corners.h"
#include "pipeline/mesh/overlap.h"
#include "pipeline/mesh/partition.h"
#include "pipeline/mesh/sets.h"
#include "pipeline/mesh/transfer.h"
#include "pipeline/parallel/comm.h"
#include "pipeline/parallel/statistics.h"

#include <inttypes.h>

static mp_facets list_outer_faces(mp_mesh *mesh) {
  mp_mesh storage, *corners = mp_mesh_view_corners(mesh, &storage);
  mp_facets outer = mp_mesh_outer_faces(corners);
  mp_mesh_free_corner_view(corners, mesh);
  outer.cells = mp_mesh_raise_faces(mesh, outer.cells, outer.face_to_cell);
  return outer;
}

// Where several facets lie on one face, they are merged first.
static mp_facets find_outer_faces(mp_mesh *mesh) {
  mp_facets outer = list_outer_faces(mesh);
  if (!mp_comm_reduce(MP_OP_OR, MP_LAUNCH(mp_has_several_twins, outer.cells.layout.rows,
                                          (mp_gid *)outer.labels)))
    return outer;
  mp_facets_free(&outer);
  MP_SCRATCH mp_gid *firsts = mp_mesh_find_first_facets(mesh);
  mp_mesh_merge_cells(mesh, firsts, "surface");
  return list_outer_faces(mesh);
}

static void adopt_faces(mp_mesh *mesh, MP_TAKES mp_facets outer) {
  mp_row_map map = {mesh->own_cells.count, outer.cells.layout.rows,
                    .new_to_old = outer.face_to_cell};
  MP_SCRATCH mp_gid *twins = (mp_gid *)outer.labels;
  mp_mesh_toggle_common_sides(mesh);
  mp_mesh_set_cells(mesh, map.new_to_old, outer.cells);
  mp_mesh_transfer(mesh, &(mp_transfer){MP_ON_CELLS, .map = &map, .twins = twins});
  mp_mesh_toggle_common_sides(mesh);
  mp_row_map_free(&map);
}

static void warn_of_totals(const mp_schema *schema) {
  MP_HOST_SCRATCH char *names = NULL;
  for (const mp_field *field = schema->fields; field < schema->fields + schema->field_count;
       field++)
    if (field->rule == MP_RULE_AMOUNT || field->rule == MP_RULE_DENSITY)
      mp_text_list_add(&names, field->name);
  if (names)
    mp_warn("surface drops the inside, and so cannot keep the sum or integral of: %s", names);
}

static void warn_of_hanging_nodes(mp_mesh *mesh) {
  mp_overlap *overlap = mp_overlap_of(mesh);
  const mp_lid owned = overlap->verts.own.count;
  MP_SCRATCH double *points = mp_overlap_fetched(overlap, mesh->points, sizeof(mp_vec));
  MP_SCRATCH int32_t *hangs = MP_NEW_ZEROED(int32_t, mp_index_map_count(&overlap->verts));
  MP_LAUNCH(mp_flag_hanging, owned, *mp_overlap_graph(overlap, false), points, hangs);
  mp_index_map_reduce_flags(&overlap->verts, hangs);
  const int64_t count = mp_count_flags(hangs, owned);
  if (count > 0)
    mp_warn("the volume is not conforming: %" PRId64
            " hanging nodes lie on the edges of other cells, so the surface has inner faces there",
            count);
}

mp_removal mp_mesh_extract_surface(mp_mesh *mesh) {
  mp_mesh_require_second_order(mesh, "surface");
  mp_type_set solids = 0;
  for (int type = MP_TET; type <= MP_LAST_QUADRATIC; type++)
    solids |= mp_type_dimension(type) == 3 ? MP_TYPE_BIT(type) : 0;
  if (!(mesh->types & solids))
    return (mp_removal){0};
  const mp_gid others = mp_mesh_count_cells(mesh, ~solids);
  if (others > 0)
    mp_warn("surface drops %" PRId64
            " cells of lower dimension; an outer face takes the values and sets of a facet on it",
            others);
  warn_of_totals(&mesh->schema);
  mp_mesh_partition(mesh);
  adopt_faces(mesh, find_outer_faces(mesh));
  const mp_removal removal = {others, mp_mesh_remove_unused_verts(mesh)};
  if (!(mesh->types & ~MP_LINEAR_TYPES))
    warn_of_hanging_nodes(mesh);
  mp_mesh_refresh_normals(mesh);
  return removal;
}
