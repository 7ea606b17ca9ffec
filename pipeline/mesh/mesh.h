// The distributed mesh. It stays on the back end from read to write.
//
// A row has a global index, which is its position among all ranks' rows, and an id, which orders
// it in the file. Ids settle every order and tie, and may have gaps; indices decide nothing. A mesh
// is read and written in file order, where the two are equal. In between it lives on its partition
// (partition.h), and edits leave each row on its rank. A rank's cells always ascend by id.
//
// All calls are collective.
#pragma once

#include "kernels/array/hilbert.h"
#include "kernels/array/typed_values.h"
#include "kernels/mesh/schema.h"
#include "pipeline/parallel/index_map.h"

// What is derived from the topology, and kept until that changes.
typedef enum { MP_DERIVED_OVERLAP, MP_DERIVED_ORIENTATION, MP_DERIVED_KINDS } mp_derived_kind;
typedef struct {
  void *data;
  void (*release)(MP_TAKES void *data);
} mp_derived;

typedef struct {
  mp_index_map verts;
  double *points; // Of the own vertices. Float32 points are held widened.
  mp_distribution own_cells;
  mp_cells cells;
  mp_type_set types; // The cell types found on any rank.
  mp_schema schema;
  MP_HOST void **field_values; // For each field of the schema, its own rows on the back end.
  mp_gid *ids[2];      // Of the own rows, by association. NULL while those are in file order.
  bool is_partitioned; // The ranks have had their rows by position.
  bool is_on_curve;    // Each rank's vertices are in the order of a Hilbert curve.
  bool is_balanced;    // No row has come or gone since the ranks' shares were last evened.
  mp_derived derived[MP_DERIVED_KINDS];
  struct mp_tape *tape; // If it is being recorded (tape.h).
} mp_mesh;

static inline const mp_distribution *mp_mesh_rows(const mp_mesh *mesh, mp_association association) {
  return association == MP_ON_POINTS ? &mesh->verts.own : &mesh->own_cells;
}

// 3 for a volume, and 2 for any other mesh.
static inline int mp_mesh_body_dimension(const mp_mesh *mesh) {
  return mesh->types & MP_SOLID_TYPES ? 3 : 2;
}

static inline mp_row_ids mp_mesh_own_ids(const mp_mesh *mesh, mp_association association) {
  const mp_distribution *own = mp_mesh_rows(mesh, association);
  return mesh->ids[association] ? mp_listed_ids(mesh->ids[association])
                                : (mp_row_ids){own->first, own->count, NULL};
}

// A new array of the own vertices' ids, then the ghosts'.
mp_gid *mp_mesh_vert_ids(const mp_mesh *mesh);

void mp_mesh_free(mp_mesh *mesh);
void mp_derived_discard(mp_derived *derived);
void mp_mesh_discard_derived(mp_mesh *mesh);

// To be called after any change to the cells or to the number of vertices.
void mp_mesh_topology_changed(mp_mesh *mesh);

// Replaces any field of that name and association.
void mp_mesh_add_field(mp_mesh *mesh, mp_field field, MP_TAKES void *values);
void mp_mesh_remove_field(mp_mesh *mesh, int at);

// Adds the hidden field that remembers each row's id as it is now.
void mp_mesh_add_original_ids(mp_mesh *mesh, mp_association association);

// A field as kernels see it.
mp_stored_field mp_mesh_stored_field(const mp_mesh *mesh, int at);

// A hash of each own row of a field, so that equal rows have equal labels.
uint64_t *mp_mesh_label_rows(const mp_mesh *mesh, int at);

// The length that all ranks' rows have, or 0 if they differ.
int32_t mp_common_length(const int32_t *lengths, mp_lid rows);

// A layout for rows of these lengths. It is uniform if all ranks' rows have one length.
mp_ragged mp_common_layout(const int32_t *lengths, mp_lid rows);

mp_gid mp_mesh_count_cells(const mp_mesh *mesh, mp_type_set types);

mp_box mp_mesh_box(const mp_mesh *mesh);
mp_box mp_box_of(const double *points, int64_t count);

// The last axis on which all vertices have exactly the same coordinate, or -1.
int mp_mesh_flat_axis(const mp_mesh *mesh);

// Whether it is a volume or a planar mesh, whose cells can be inverted.
bool mp_mesh_fills_space(const mp_mesh *mesh);

// A new array of the own vertices' points, then the ghosts'.
double *mp_mesh_points_with_ghosts(const mp_mesh *mesh);

// Removes, keeps or copies each own cell, with its fields, by its count (kernels/array/compact.h).
void mp_mesh_compact_cells(mp_mesh *mesh, const int32_t *counts);

// Replaces the own cells by their parts, to which the map carries the fields.
void mp_mesh_replace_cells(mp_mesh *mesh, const mp_row_map *map, MP_TAKES mp_cells cells);

// Replaces the own cells, and leaves their fields to the caller. `new_to_old` must ascend.
void mp_mesh_set_cells(mp_mesh *mesh, const mp_lid *new_to_old, MP_TAKES mp_cells cells);

// Gives ids to `count` rows that are to follow all others, in the order of the own cells that they
// come from. `row_to_cell` must ascend.
void mp_mesh_append_ids(mp_mesh *mesh, mp_association association, const mp_lid *row_to_cell,
                        mp_lid count);
// Adds such cells, with no values in their fields.
void mp_mesh_append_cells(mp_mesh *mesh, const mp_cells *added, const mp_lid *added_to_cell);
// As mp_mesh_compact_cells for own vertices, with the points and all point fields. A corner on a
// removed vertex goes to `vert_to_kept`, on the same rank, and one on a split vertex to the copy
// that `corner_to_copy` names. Either array may be NULL, on all ranks alike.
void mp_mesh_compact_verts(mp_mesh *mesh, const int32_t *counts, const mp_lid *vert_to_kept,
                           const int32_t *corner_to_copy);

// Moves every corner from its vertex to the one with the global index given for it.
void mp_mesh_redirect_corners(mp_mesh *mesh, const mp_gid *own_vert_to_index);

// Lays out cells of these lengths, and settles their types, which must be in place. Returns the
// first own cell whose number of corners does not suit its type, or MP_NOTHING.
uint64_t mp_mesh_lay_out_cells(mp_mesh *mesh, const int32_t *lengths);

// Completes cells that have their layout and types, from each corner's global index.
void mp_mesh_connect_cells(mp_mesh *mesh, const mp_gid *corner_to_id);

// Refuses a mesh that has any other type of cell. `advice` ends the message.
void mp_mesh_require_types(const mp_mesh *mesh, const char *operation, mp_type_set allowed,
                           const char *advice);

// Refuses a mesh that has higher-order cells or prisms.
void mp_mesh_require_linear(const mp_mesh *mesh, const char *operation);
