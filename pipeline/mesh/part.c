#include "pipeline/mesh/part.h"

#include "pipeline/mesh/file_order.h"
#include "pipeline/mesh/partition.h"
#include "pipeline/parallel/comm.h"
#include "pipeline/parallel/ids.h"

// Edits leave the ghosts whose cells have gone.
static void drop_unused_ghosts(mp_mesh *mesh) {
  MP_SCRATCH mp_lid *corners = mesh->cells.corner_to_vert;
  MP_SCRATCH mp_gid *indices =
      mp_index_map_to_global(&mesh->verts, corners, mesh->cells.layout.items);
  mp_mesh_connect_cells(mesh, indices);
}

void mp_mesh_part_settle(mp_mesh_part *part) {
  mp_mesh *mesh = &part->mesh;
  mp_mesh_partition(mesh);
  mp_mesh_sort_own_rows(mesh);
  if (mp_ranks() > 1)
    drop_unused_ghosts(mesh);
  const mp_lineage *lineage = mesh->schema.lineage;
  for (mp_association association = MP_ON_POINTS; association <= MP_ON_CELLS; association++) {
    mp_ids_close_gaps(mesh->ids[association], mp_mesh_rows(mesh, association));
    if (lineage) {
      part->old_rows[association] = lineage->given[association].count;
      part->old_to_new[association] = mp_lineage_old_to_new(lineage, mesh, association);
      part->new_to_old[association] = mp_lineage_new_to_old(lineage, mesh, association);
    }
    const int origins = mp_schema_find_original_ids(&mesh->schema, association);
    if (origins >= 0)
      mp_mesh_remove_field(mesh, origins);
  }
  mesh->schema.lineage = NULL;
}

static void *with_ghosts(const mp_mesh *mesh, MP_TAKES void *own_rows, size_t row_bytes) {
  void *rows = mp_index_map_with_ghosts(&mesh->verts, own_rows, row_bytes);
  mp_free(own_rows);
  return rows;
}

void mp_mesh_part_add_ghosts(mp_mesh_part *part) {
  mp_mesh *mesh = &part->mesh;
  mp_mesh_discard_derived(mesh);
  if (mp_ranks() == 1 || !mp_agree())
    return;
  part->vert_ids = mesh->ids[MP_ON_POINTS] ? mp_mesh_vert_ids(mesh) : NULL;
  mesh->points = with_ghosts(mesh, mesh->points, sizeof(mp_vec));
  if (mp_comm_sum(part->new_to_old[MP_ON_POINTS] != NULL) > 0)
    part->new_to_old[MP_ON_POINTS] =
        with_ghosts(mesh, part->new_to_old[MP_ON_POINTS], sizeof(mp_gid));
  for (int at = 0; at < mesh->schema.field_count; at++)
    if (mesh->schema.fields[at].association == MP_ON_POINTS)
      mesh->field_values[at] =
          with_ghosts(mesh, mesh->field_values[at], mp_field_row_bytes(&mesh->schema.fields[at]));
}

void mp_mesh_part_free(mp_mesh_part *part) {
  mp_mesh_free(&part->mesh);
  mp_free(part->vert_ids);
  for (mp_association association = MP_ON_POINTS; association <= MP_ON_CELLS; association++) {
    mp_free(part->old_to_new[association]);
    mp_free(part->new_to_old[association]);
  }
  *part = (mp_mesh_part){0};
}
