#include "pipeline/holes/graft.h"

#include "kernels/array/primitives.h"
#include "kernels/holes/graft_kernels.h"
#include "pipeline/mesh/blend.h"
#include "pipeline/mesh/transfer.h"

typedef struct {
  mp_mesh *mesh;
  const mp_holes *holes;
  mp_lid old_count, count;
  const mp_cap_vertex *verts; // The new ones, by hole.
  const mp_gid *rim_verts;    // Their old global indices.
} new_verts;

// Ids are fresh already, and a load stays where it acts.
static bool takes_from_rims(const mp_field *field, mp_association association) {
  return field->association == association && !field->is_original_ids &&
         mp_rule_of(field) != MP_RULE_ID &&
         (association == MP_ON_CELLS || field->rule != MP_RULE_AMOUNT);
}

static void *rows_after(const mp_mesh *mesh, int field, mp_lid rows) {
  return mp_failed() ? NULL
                     : (char *)mesh->field_values[field] +
                           (size_t)rows * mp_field_row_bytes(&mesh->schema.fields[field]);
}

static void fill_point_field(const new_verts *added, const mp_stencils *stencils, int at) {
  const mp_field *field = &added->mesh->schema.fields[at];
  const size_t row_bytes = mp_field_row_bytes(field);
  mp_stored_field of_rim = mp_mesh_stored_field(added->mesh, at);
  MP_SCRATCH const void *values = of_rim.values = mp_look_up(
      added->old_count, of_rim.values, row_bytes, added->rim_verts, added->holes->rim_count);
  void *rows = rows_after(added->mesh, at, added->old_count);
  if (mp_field_spreads(field)) {
    MP_SCRATCH void *of_holes = mp_alloc(added->holes->count, row_bytes);
    MP_LAUNCH(mp_find_common_marks, (int64_t)added->holes->count * field->components,
              added->holes->holes, of_rim, field->rule == MP_RULE_MEMBERSHIP, of_holes);
    MP_SCRATCH mp_lid *vert_to_hole = MP_NEW(mp_lid, added->count);
    MP_LAUNCH(mp_read_holes_of_verts, added->count, added->verts, vert_to_hole);
    mp_gather_into(rows, of_holes, row_bytes, vert_to_hole, added->count);
  } else if (mp_rule_of(field) == MP_RULE_COPY) {
    mp_gather_into(rows, values, row_bytes, stencils->nearest, added->count);
  } else {
    mp_mesh_blend_by_stencils(added->mesh, at, stencils, values, rows);
  }
}

static void fill_point_fields(const new_verts *added) {
  const mp_schema *schema = &added->mesh->schema;
  mp_stencils stencils = {.layout = mp_ragged_uniform(added->count, MP_MOST_RIM_SOURCES)};
  for (int at = 0; at < schema->field_count; at++) {
    if (!takes_from_rims(&schema->fields[at], MP_ON_POINTS))
      continue;
    if (!stencils.rows) {
      stencils.rows = MP_NEW(mp_lid, stencils.layout.items);
      stencils.weights = MP_NEW(double, stencils.layout.items);
      stencils.nearest = MP_NEW(mp_lid, added->count);
      MP_LAUNCH(mp_weigh_rim_points, added->count, added->holes->rim, added->holes->holes,
                added->verts, stencils);
    }
    fill_point_field(added, &stencils, at);
  }
  mp_free(stencils.rows);
  mp_free(stencils.weights);
  mp_free(stencils.nearest);
}

// Gives the mesh the vertices' rows, but still its old index map.
static void append_verts(const new_verts *added) {
  mp_mesh *mesh = added->mesh;
  MP_SCRATCH double *points = MP_NEW(double, 3 * (int64_t)added->count), *old = mesh->points;
  MP_SCRATCH mp_lid *vert_to_cell = MP_NEW(mp_lid, added->count);
  MP_LAUNCH(mp_read_cap_verts, added->count, .verts = added->verts,
            .hole_to_cell = added->holes->hole_to_cell,
            .is_float32 = mesh->schema.point_type == MP_FLOAT32, .points = points,
            .vert_to_cell = vert_to_cell);
  mp_mesh_append_ids(mesh, MP_ON_POINTS, vert_to_cell, added->count);
  mp_mesh_transfer(mesh, &(mp_transfer){MP_ON_POINTS, .added = added->count, .adds = true});
  mesh->points = mp_join(old, added->old_count, points, added->count, sizeof(mp_vec));
  fill_point_fields(added);
}

// Gives the mesh its new index map. Returns the local index of each of the caps' vertices.
static mp_lid *renumber(const new_verts *added, const mp_lid *sorted_to_vert) {
  mp_mesh *mesh = added->mesh;
  const mp_lid rim_count = added->holes->rim_count, with_ghosts = mp_index_map_count(&mesh->verts);
  mp_index_map verts = {
      .own = mp_distribution_from_count(mp_narrow((int64_t)added->old_count + added->count))};
  MP_SCRATCH mp_gid *own = mp_sequence(verts.own.first, verts.own.count);
  MP_SCRATCH mp_gid *of_old = mp_index_map_with_ghosts(&mesh->verts, own, sizeof *own),
                    *of_rim =
                        mp_look_up(added->old_count, own, sizeof *own, added->rim_verts, rim_count),
                    *of_new = MP_NEW(mp_gid, added->count);
  mp_place_into(of_new, own ? own + added->old_count : NULL, sizeof *own, sorted_to_vert,
                added->count);
  MP_SCRATCH mp_gid *of_caps = mp_join(of_rim, rim_count, of_new, added->count, sizeof *own),
                    *all = mp_join(of_old, with_ghosts, of_caps, rim_count + added->count,
                                   sizeof *own);
  MP_SCRATCH mp_lid *local =
      mp_index_map_set_ghosts(&verts, all, (mp_off)with_ghosts + rim_count + added->count);
  mp_corners_rewrite(mesh->cells.corner_to_vert, mesh->cells.layout.items, local, NULL,
                     mesh->cells.corner_to_vert);
  mp_index_map_free(&mesh->verts);
  mesh->verts = verts;
  mesh->is_on_curve = false;
  return mp_duplicate(local ? local + with_ghosts : NULL, rim_count + added->count, sizeof *local);
}

static mp_lid *graft_verts(mp_mesh *mesh, const mp_holes *holes, const mp_caps *caps) {
  const mp_lid count = caps->vert_count - caps->rim_count;
  const mp_cap_vertex *inner = mp_failed() ? NULL : caps->verts + caps->rim_count;
  MP_SCRATCH uint64_t *keys = MP_NEW(uint64_t, count);
  MP_LAUNCH(mp_key_by_hole, count, inner, keys);
  MP_SCRATCH mp_lid *sorted_to_vert = mp_sort(&keys, count, mp_bits_below(holes->count));
  MP_SCRATCH mp_cap_vertex *sorted = mp_gather(inner, sizeof *inner, sorted_to_vert, count);
  MP_SCRATCH mp_gid *rim_verts = MP_NEW(mp_gid, holes->rim_count);
  MP_LAUNCH(mp_read_rim_verts, holes->rim_count, holes->rim, rim_verts);
  const new_verts added = {mesh, holes, mesh->verts.own.count, count, sorted, rim_verts};
  append_verts(&added);
  return renumber(&added, sorted_to_vert);
}

void mp_mesh_graft_caps(mp_mesh *mesh, const mp_holes *holes, const mp_caps *caps) {
  mp_mesh_discard_derived(mesh);
  MP_SCRATCH mp_lid *cap_to_mesh = graft_verts(mesh, holes, caps);
  const mp_lid count = caps->triangle_count, old_count = mesh->own_cells.count;
  mp_cells added = {mp_ragged_uniform(count, 3), MP_NEW(uint8_t, count),
                    MP_NEW(mp_lid, 3 * (int64_t)count)};
  mp_fill(added.types, MP_TRIANGLE, (size_t)count);
  mp_corners_rewrite(caps->corners, added.layout.items, cap_to_mesh, NULL, added.corner_to_vert);
  MP_SCRATCH mp_lid *triangle_to_cell = MP_NEW(mp_lid, count);
  MP_SCRATCH mp_gid *sources = MP_NEW(mp_gid, count);
  MP_LAUNCH(mp_read_cap_triangles, count, .caps = *caps, .holes = holes->holes,
            .hole_to_cell = holes->hole_to_cell, .triangle_to_cell = triangle_to_cell,
            .sources = sources);
  mp_mesh_append_cells(mesh, &added, triangle_to_cell);
  mp_cells_free(&added);
  for (int at = 0; at < mesh->schema.field_count; at++) {
    if (!takes_from_rims(&mesh->schema.fields[at], MP_ON_CELLS))
      continue;
    const size_t row_bytes = mp_field_row_bytes(&mesh->schema.fields[at]);
    MP_SCRATCH void *rows =
        mp_look_up(old_count, mesh->field_values[at], row_bytes, sources, count);
    mp_copy(rows_after(mesh, at, old_count), rows, (size_t)count * row_bytes);
  }
}
