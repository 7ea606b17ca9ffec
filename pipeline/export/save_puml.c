#include "io/formats/puml/puml.h"
#include "io/hdf5/create.h"
#include "pipeline/export/losses.h"
#include "pipeline/export/puml_codes.h"
#include "pipeline/files/output_options.h"
#include "pipeline/files/record_file.h"
#include "pipeline/files/set_ids.h"
#include "pipeline/parallel/comm.h"

#include <stdlib.h>

// The sets that one dataset numbers.
typedef struct {
  const mp_set **sets;
  int64_t *ids;
  int count;
} numbered_sets;

typedef struct {
  const mp_model *model;
  const char *label;
  mp_row_list tets;
  numbered_sets blocks, facet_sets; // The last block is NULL, for the tets that are in none.
  int32_t *class_to_id;
  mp_coded_faces faces;
  const mp_puml_packing *packing;
} puml_writer;

enum { GEOMETRY, CONNECT, GROUP, BOUNDARY };

static int64_t key_of_tets(const mp_model *model, const mp_cell_class *class, const void *context) {
  (void)model, (void)context;
  return class->type == MP_TET ? 0 : -1;
}

static numbered_sets number_sets(const mp_model *model, mp_set_kind kind) {
  numbered_sets list = {.sets = MP_HOST_NEW(const mp_set *, model->set_count + 1)};
  for (const mp_set **set = model->sets; *set; set++)
    if ((*set)->kind == kind)
      list.sets[list.count++] = *set;
  list.ids = mp_choose_ids(list.sets, list.count + (kind == MP_BLOCK),
                           kind == MP_BLOCK ? INT32_MIN : 1, INT32_MAX, model->format);
  for (int at = 0; at < list.count; at++) // SeisSol knows a set only by its number.
    if (!list.sets[at]->has_id)
      mp_warn("the set \"%s\" has no id, and gets the %s %" PRId64 " in the PUML file",
              list.sets[at]->name, kind == MP_BLOCK ? "group" : "boundary code", list.ids[at]);
  return list;
}

static int32_t *number_classes(const mp_model *model, const numbered_sets *blocks) {
  int32_t *ids = MP_HOST_NEW(int32_t, model->class_count);
  for (int at = 0; at < model->class_count; at++) {
    int block = 0;
    while (blocks->sets[block] != model->classes[at].block)
      block++;
    ids[at] = (int32_t)blocks->ids[block];
  }
  return ids;
}

static const mp_puml_packing *choose_packing(const numbered_sets *facet_sets) {
  const mp_puml_packing *packing = mp_puml_packings;
  for (int at = 0; at < facet_sets->count; at++)
    while (facet_sets->ids[at] >> packing->bits)
      packing++;
  return packing;
}

static size_t boundary_bytes(const puml_writer *w) {
  return (size_t)(MP_PUML_FACES * w->packing->bits / 8);
}

static void make_points(const void *context, int64_t first, int64_t count, void *out) {
  const puml_writer *w = context;
  memcpy(out, w->model->points + 3 * first, (size_t)count * 3 * sizeof(double));
}

static void make_tets(const void *context, int64_t first, int64_t count, void *out) {
  const puml_writer *w = context;
  int64_t *nodes = out;
  for (int64_t row = first; row < first + count; row++)
    for (int node = 0; node < 4; node++)
      *nodes++ = mp_model_node(w->model, w->tets.rows[row], node);
}

static void make_groups(const void *context, int64_t first, int64_t count, void *out) {
  const puml_writer *w = context;
  for (int64_t at = 0; at < count; at++)
    ((int32_t *)out)[at] = w->class_to_id[w->model->cell_to_class[w->tets.rows[first + at]]];
}

// In little-endian order, each packing is a plain array of the faces' codes.
static void make_codes(const void *context, int64_t first, int64_t count, void *out) {
  const puml_writer *w = context;
  const mp_coded_faces *coded = &w->faces;
  const int64_t start = first * MP_PUML_FACES, end = start + count * MP_PUML_FACES;
  memset(out, 0, (size_t)count * boundary_bytes(w));
  for (int64_t at = mp_upper_bound(coded->faces, coded->count, start - 1);
       at < coded->count && coded->faces[at] < end; at++)
    mp_store_bits(out, coded->faces[at] - start, w->packing->bits / 8, coded->codes[at]);
}

// SeisSol reads it as a string of variable length.
static bool write_packing(hid_t file, const char *name) {
  MP_H5_SCRATCH const hid_t type = H5Tcopy(H5T_C_S1), space = H5Screate(H5S_SCALAR);
  H5Tset_size(type, H5T_VARIABLE);
  MP_H5_SCRATCH const hid_t attribute =
      H5Acreate2(file, MP_PUML_PACKING, type, space, H5P_DEFAULT, H5P_DEFAULT);
  return H5Awrite(attribute, type, (const void *)&name) >= 0;
}

static bool reserve(hid_t file, const char *name, hid_t type, int64_t rows, int columns,
                    const numbered_sets *list, int64_t *address) {
  MP_H5_SCRATCH const hid_t dataset = mp_h5_reserve(
      file, name, type, columns > 1 ? 2 : 1, (hsize_t[]){(hsize_t)rows, (hsize_t)columns}, address);
  bool ok = dataset >= 0 && *address >= 0;
  for (int at = 0; ok && list && at < list->count; at++) {
    MP_HOST_SCRATCH char *attribute = mp_puml_note_name(list->ids[at]),
                         *note = mp_set_note(list->sets[at]);
    if (list->sets[at]->name[0] || list->sets[at]->type)
      ok = mp_h5_write_text(dataset, attribute, note);
  }
  return ok;
}

static bool lay_out(const char *path, const void *context, int64_t *addresses) {
  const puml_writer *w = context;
  const int64_t points = w->model->mesh->verts.own.total, tets = w->tets.total;
  const bool is_wide = w->packing == &mp_puml_packings[MP_PUML_I64];
  const hid_t file = mp_h5_create_file(path);
  const bool ok =
      file >= 0 && write_packing(file, w->packing->name) &&
      reserve(file, "geometry", H5T_NATIVE_DOUBLE, points, 3, NULL, &addresses[GEOMETRY]) &&
      reserve(file, "connect", H5T_NATIVE_UINT64, tets, 4, NULL, &addresses[CONNECT]) &&
      reserve(file, "group", H5T_NATIVE_INT32, tets, 1, &w->blocks, &addresses[GROUP]) &&
      reserve(file, "boundary", is_wide ? H5T_STD_I64LE : H5T_STD_I32LE, tets, w->packing->columns,
              &w->facet_sets, &addresses[BOUNDARY]);
  return mp_h5_close_file(file, w->label, ok);
}

static void write_file(const puml_writer *w, mp_atomic_batch *pending_files) {
  const mp_maker_context context = MP_CONTEXT(*w);
  mp_record_file file = {0};
  mp_record_file_add_records(&file, w->model->mesh->verts.own.count, 3 * sizeof(double),
                             make_points, context);
  mp_record_file_add_records(&file, w->tets.count, 4 * sizeof(int64_t), make_tets, context);
  mp_record_file_add_records(&file, w->tets.count, sizeof(int32_t), make_groups, context);
  mp_record_file_add_records(&file, w->tets.count, boundary_bytes(w), make_codes, context);
  mp_record_file_write(&file, w->label, lay_out, w, pending_files);
}

// The file has a set only as the number of some tet or face.
static void warn_of_sets_without_members(const mp_model *model, const mp_cell_groups *groups) {
  MP_HOST_SCRATCH char *lost = NULL;
  for (const mp_set **set = model->sets; *set; set++) {
    bool is_held = (*set)->kind != MP_BLOCK && (*set)->kind != MP_FACET_SET;
    for (int at = 0; at < model->class_count; at++)
      is_held |= mp_class_sides_in(&model->classes[at], *set) &&
                 ((*set)->kind == MP_FACET_SET || groups->class_to_group[at] != MP_NO_GROUP);
    MP_HOST_SCRATCH char *label = mp_set_label(*set);
    if (!is_held)
      mp_text_list_add(&lost, label);
  }
  if (lost)
    mp_warn("the PUML file leaves out these sets, which have no tet or face: %s", lost);
}

void mp_mesh_save_puml(const mp_mesh *mesh, const mp_output_options *output,
                       mp_atomic_batch *pending_files) {
  mp_model model = mp_model_create(mesh, "PUML");
  const mp_cell_groups groups = mp_model_group_cells(&model, key_of_tets, NULL);
  mp_model_check_left_cells(&model, &groups, true);
  if (mp_agree()) {
    puml_writer w = {&model, output->path, .blocks = number_sets(&model, MP_BLOCK)};
    w.facet_sets = number_sets(&model, MP_FACET_SET);
    w.tets = groups.count > 0 ? groups.groups->cells : (mp_row_list){0};
    w.class_to_id = number_classes(&model, &w.blocks);
    w.packing = choose_packing(&w.facet_sets);
    w.faces = mp_model_code_faces(&model, &groups, w.facet_sets.sets, w.facet_sets.ids);
    mp_model_warn_of_losses(&model, &(mp_holdings){{[MP_BLOCK] = true, [MP_FACET_SET] = true},
                                                   .set_ids = true,
                                                   .boundary_types = true});
    warn_of_sets_without_members(&model, &groups);
    write_file(&w, pending_files);
    free((void *)w.blocks.sets);
    free(w.blocks.ids);
    free(w.class_to_id);
    free((void *)w.facet_sets.sets);
    free(w.facet_sets.ids);
  }
  mp_model_free(&model);
}
