#include "io/formats/stl/stl.h"
#include "kernels/base/host.h"
#include "kernels/math/vec.h"
#include "pipeline/export/faces.h"
#include "pipeline/export/losses.h"
#include "pipeline/export/spelling.h"
#include "pipeline/files/output_options.h"
#include "pipeline/files/record_file.h"
#include "pipeline/parallel/comm.h"
#include "pipeline/parallel/statistics.h"
#include "pipeline/topology/clean.h"
#include "pipeline/topology/triangulate.h"

#include <float.h>
#include <inttypes.h>

// A face is in one solid, so only sets that do not overlap can have one.
typedef struct {
  int *class_to_set; // A place among the model's sets, or their count for the solid with no name.
  bool *has_solid;   // For each set.
} solids;

static bool is_member(const mp_cell_class *class, const mp_set *set) {
  return mp_class_is_face(class) && mp_class_sides_in(class, set);
}

static void claim_faces(const mp_model *model, const solids *s, int place) {
  enum { FRONT_ONLY = 1 };
  const mp_set *set = model->sets[place];
  MP_HOST_SCRATCH char *label = mp_set_label(set);
  for (int at = 0; at < model->class_count; at++)
    if (is_member(&model->classes[at], set) && s->class_to_set[at] < model->set_count)
      return;
  for (int at = 0; at < model->class_count; at++) {
    if (!is_member(&model->classes[at], set))
      continue;
    s->class_to_set[at] = place;
    s->has_solid[place] = true;
    if (set->kind == MP_FACET_SET && mp_class_sides_in(&model->classes[at], set) != FRONT_ONLY)
      mp_warn("the STL file leaves out which side of its facets is in the set \"%s\"", label);
  }
}

// Facet sets come first: on the surface of a volume they are the patches that a solver needs.
static void choose_solids(const mp_model *model, const solids *s, bool has_names) {
  static const mp_set_kind kinds[] = {MP_FACET_SET, MP_BLOCK, MP_CELL_SET};
  for (int at = 0; at < model->class_count; at++)
    s->class_to_set[at] = model->set_count;
  for (int kind = 0; has_names && kind < MP_COUNT_OF(kinds); kind++)
    for (int at = 0; at < model->set_count; at++)
      if (model->sets[at]->kind == kinds[kind])
        claim_faces(model, s, at);
}

static int64_t key_of_solid(const mp_model *model, const mp_cell_class *class, const void *s) {
  return mp_class_is_face(class) ? ((const solids *)s)->class_to_set[class - model->classes]
                                 : MP_NO_GROUP;
}

// This rank's triangles of one solid.
typedef struct {
  const double *points; // With the ghosts.
  bool are_float32;
  mp_cells cells;
  const mp_lid *rows;
  mp_lid count;
} triangles;

// Makes `all->cells` a copy with only triangles for faces. Returns each old cell's first row in it.
static const mp_lid *cut_faces(mp_model *model, const double *points, triangles *all) {
  mp_row_map map;
  mp_cells cut = mp_cells_triangulate(&model->mesh->cells, points, &map);
  all->cells = (mp_cells){.layout = cut.layout,
                          .corner_to_vert = mp_model_download(model, cut.corner_to_vert,
                                                              cut.layout.items, sizeof(mp_lid))};
  if (cut.layout.offsets)
    all->cells.layout.offsets =
        mp_model_download(model, cut.layout.offsets, cut.layout.rows + 1, sizeof(mp_off));
  const mp_lid *firsts = mp_model_download(model, map.old_to_new, map.old_rows, sizeof(mp_lid));
  mp_row_map_free(&map);
  mp_cells_free(&cut);
  return firsts;
}

static void list_parts(mp_model *model, const mp_lid *first_parts, triangles *solid) {
  const mp_ragged *layout = &model->cells.layout;
  mp_lid count = 0;
  for (mp_lid row = 0; row < solid->count; row++)
    count += mp_ragged_length(layout, solid->rows[row]) - 2;
  mp_lid *parts = MP_MODEL_NEW(model, mp_lid, count);
  for (mp_lid row = 0, listed = 0; parts && row < solid->count; row++)
    for (int part = 0; part < mp_ragged_length(layout, solid->rows[row]) - 2; part++)
      parts[listed++] = first_parts[solid->rows[row]] + part;
  solid->rows = parts;
  solid->count = count;
}

// Collective. An entry for each group.
static triangles *list_triangles(mp_model *model, const mp_cell_groups *groups) {
  const mp_mesh *mesh = model->mesh;
  triangles all = {model->points, mesh->schema.point_type == MP_FLOAT32, .cells = model->cells};
  const mp_gid polygons = mp_mesh_count_cells(mesh, MP_POLYGON_TYPES & ~MP_TYPE_BIT(MP_TRIANGLE));
  MP_SCRATCH double *points =
      polygons > 0 || mp_ranks() > 1 ? mp_mesh_points_with_ghosts(mesh) : NULL;
  if (mp_ranks() > 1)
    all.points = mp_model_download(model, points, mp_index_map_count(&mesh->verts), sizeof(mp_vec));
  if (polygons > 0)
    mp_warn("STL holds only triangles, so %" PRId64 " quads and polygons are cut", polygons);
  const mp_lid *first_parts = polygons > 0 ? cut_faces(model, points, &all) : NULL;
  triangles *list = MP_MODEL_NEW(model, triangles, groups->count);
  for (int at = 0; at < groups->count && !mp_failed(); at++) {
    list[at] = all;
    list[at].rows = groups->groups[at].cells.rows;
    list[at].count = groups->groups[at].cells.count;
    if (first_parts)
      list_parts(model, first_parts, &list[at]);
  }
  return list;
}

// A facet as STL lists it: its unit normal, which is 0 if it has no area, and its three points.
typedef struct {
  double vectors[4][3];
} facet;

static inline facet facet_at(const triangles *solid, int64_t row) {
  const mp_lid *verts = mp_cell_verts(&solid->cells, solid->rows[row]);
  facet f;
  for (int corner = 0; corner < 3; corner++)
    mp_vec_put(f.vectors[1 + corner], 0,
               mp_as_stored(mp_vec_at(solid->points, verts[corner]), solid->are_float32));
  mp_vec_put(f.vectors[0], 0, mp_vec_normalize(mp_polygon_normal(solid->points, verts, 3)));
  return f;
}

static void make_records(const void *solid, int64_t first, int64_t count, void *out) {
  for (int64_t at = 0; at < count; at++) {
    const facet f = facet_at(solid, first + at);
    struct {
      float vectors[4][3];
      uint16_t attribute;
    } record = {.attribute = 0};
    for (int vector = 0; vector < 4; vector++)
      for (int axis = 0; axis < 3; axis++)
        record.vectors[vector][axis] = (float)f.vectors[vector][axis];
    memcpy((char *)out + at * MP_STL_TRIANGLE_BYTES, &record, MP_STL_TRIANGLE_BYTES);
  }
}

static bool become_one(const double *one, const double *other) {
  return (float)one[0] == (float)other[0] && (float)one[1] == (float)other[1] &&
         (float)one[2] == (float)other[2] &&
         (one[0] != other[0] || one[1] != other[1] || one[2] != other[2]);
}

// Collective. Far from the origin, float32 may be coarser than the mesh.
static void check_rounding(const triangles *solid) {
  int64_t collapsed = 0;
  bool overflows = false;
#pragma omp parallel for reduction(+ : collapsed)                                                  \
    reduction(| : overflows) if (solid->count > MP_PARALLEL_GRAIN)
  for (mp_lid row = 0; row < solid->count; row++) {
    const mp_lid *verts = mp_cell_verts(&solid->cells, solid->rows[row]);
    bool collapses = false;
    for (int corner = 0; corner < 3; corner++) {
      const double *point = solid->points + 3 * (int64_t)verts[corner];
      overflows |=
          (fabs(point[0]) > FLT_MAX) | (fabs(point[1]) > FLT_MAX) | (fabs(point[2]) > FLT_MAX);
      collapses |= become_one(point, solid->points + 3 * (int64_t)verts[(corner + 1) % 3]);
    }
    collapsed += collapses;
  }
  if (overflows)
    mp_fail(MP_BAD_INPUT, "a coordinate is too large for binary STL's float32; set output.ascii");
  collapsed = mp_comm_sum(collapsed);
  if (collapsed > 0)
    mp_warn("binary STL's float32 merges corners of %" PRId64
            " triangles; output.ascii keeps every digit",
            collapsed);
}

static void add_binary(mp_record_file *file, const triangles *solid) {
  static const char title[MP_STL_TITLE_BYTES] = "Binary STL from meshpipe";
  const int64_t total = mp_comm_sum(solid->count);
  if (total > UINT32_MAX)
    mp_fail(MP_BAD_INPUT, "binary STL cannot count %" PRId64 " triangles; set output.ascii", total);
  if (!solid->are_float32)
    check_rounding(solid);
  mp_record_file_put(file, title, sizeof title);
  mp_record_file_put(file, &(uint32_t){(uint32_t)total}, sizeof(uint32_t));
  mp_record_file_add_records(file, solid->count, MP_STL_TRIANGLE_BYTES, make_records,
                             MP_CONTEXT(*solid));
}

enum { MOST_FACET_BYTES = 12 * (1 + MP_DECIMAL_BYTES) + 128 };

static char *make_text(const void *solid, int64_t row, char *out) {
  const facet f = facet_at(solid, row);
  out = stpcpy(out, " facet normal");
  for (int axis = 0; axis < 3; axis++)
    out = mp_print_float(stpcpy(out, " "), (float)f.vectors[0][axis]);
  out = stpcpy(out, "\n  outer loop");
  for (int corner = 1; corner <= 3; corner++) {
    out = stpcpy(out, "\n   vertex");
    for (int axis = 0; axis < 3; axis++)
      out = mp_print_real(stpcpy(out, " "), f.vectors[corner][axis]);
  }
  return stpcpy(out, "\n  endloop\n endfacet\n");
}

static void add_text(mp_record_file *file, const mp_cell_groups *groups, const solids *s,
                     const triangles *list) {
  const mp_model *model = groups->model;
  // Most programs take a solid's first word for its name.
  mp_name_space names = {model->format, .longest = 200, .forbidden = " "};
  for (int at = 0; at < groups->count; at++) {
    const mp_set *set = model->sets[key_of_solid(model, groups->groups[at].class, s)];
    const char *name = set ? mp_name_space_spell_set(&names, set) : "";
    mp_record_file_print(file, "solid %s\n", name);
    mp_record_file_add_rows(file, list[at].count, MOST_FACET_BYTES, make_text,
                            MP_CONTEXT(list[at]));
    mp_record_file_print(file, "endsolid %s\n", name);
  }
  if (groups->count == 0)
    mp_record_file_print(file, "solid \nendsolid \n");
  mp_name_space_free(&names);
}

// Collective.
static void warn_of_unused_points(const mp_mesh *mesh) {
  MP_SCRATCH int32_t *is_used = mp_mesh_flag_used_verts(mesh);
  const mp_gid unused = mesh->verts.own.total - mp_count_flags(is_used, mesh->verts.own.count);
  if (unused > 0)
    mp_warn("the STL file leaves out %" PRId64 " points that no cell uses", unused);
}

void mp_mesh_save_stl(const mp_mesh *mesh, const mp_output_options *output,
                      mp_atomic_batch *pending_files) {
  if (!mp_require_surface(mesh, "STL"))
    return;
  mp_model model = mp_model_create(mesh, "STL");
  MP_HOST_SCRATCH int *class_to_set = MP_HOST_NEW(int, model.class_count);
  MP_HOST_SCRATCH bool *has_solid = MP_HOST_NEW(bool, model.set_count);
  const solids s = {class_to_set, has_solid};
  choose_solids(&model, &s, output->ascii);
  const mp_cell_groups groups = mp_model_group_cells(&model, key_of_solid, &s);
  mp_model_check_left_cells(&model, &groups, false);
  mp_model_warn_of_losses(&model, &(mp_holdings){.some_sets = has_solid});
  warn_of_unused_points(mesh);
  const triangles *list = list_triangles(&model, &groups);
  if (mp_agree()) {
    mp_record_file file = {0};
    if (output->ascii)
      add_text(&file, &groups, &s, list);
    else
      add_binary(&file, groups.count > 0 ? list : &(triangles){0});
    mp_record_file_write(&file, output->path, NULL, NULL, pending_files);
  }
  mp_model_free(&model);
}
