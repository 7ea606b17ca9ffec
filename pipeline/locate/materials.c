#include "pipeline/locate/materials.h"

#include "kernels/backend/memory.h"
#include "kernels/base/host.h"
#include "kernels/locate/materials_kernels.h"
#include "pipeline/mesh/measure.h"
#include "pipeline/mesh/sets.h"
#include "pipeline/parallel/comm.h"

static bool is_material(const mp_set *set) {
  return set->kind == MP_BLOCK || set->kind == MP_CELL_SET;
}

static bool names_material(const mp_schema *schema, const char *label) {
  bool is_named = false;
  for (int at = 0; at < schema->set_count && !is_named; at++) {
    MP_HOST_SCRATCH char *own = mp_set_label(&schema->sets[at]);
    is_named = is_material(&schema->sets[at]) && strcmp(own, label) == 0;
  }
  return is_named;
}

int64_t *mp_mesh_share_materials(const mp_mesh *mesh, const mp_schema *other) {
  const mp_lid cells = mesh->own_cells.count;
  int64_t *materials = NULL;
  for (const mp_set *set = mesh->schema.sets; set < mesh->schema.sets + mesh->schema.set_count;
       set++) {
    MP_HOST_SCRATCH char *label = mp_set_label(set);
    if (!is_material(set) || !names_material(other, label))
      continue;
    materials = materials ? materials : MP_NEW_ZEROED(int64_t, cells);
    MP_LAUNCH(mp_add_to_materials, cells, mp_mesh_memberships(mesh, MP_ON_CELLS), set->slot,
              mp_hash_text(0, label), materials);
  }
  MP_LAUNCH(mp_open_materials, materials ? cells : 0, materials);
  return materials;
}

int64_t *mp_mesh_vert_materials(const mp_mesh *mesh, const int64_t *of_cells) {
  if (!of_cells)
    return NULL;
  int64_t *of_verts = mp_index_map_highest(&mesh->verts);
  MP_LAUNCH(mp_lower_vert_materials, mesh->own_cells.count, mesh->cells, mp_mesh_dimension(mesh),
            of_cells, of_verts);
  mp_index_map_reduce(&mesh->verts, of_verts, 1, MP_OP_MIN);
  MP_LAUNCH(mp_open_materials, mesh->verts.own.count, of_verts);
  return of_verts;
}

int64_t mp_material_after(const int64_t *materials, mp_lid count, int64_t after) {
  return (int64_t)mp_comm_reduce(MP_OP_MIN, MP_LAUNCH(mp_next_material, count, materials, after));
}
