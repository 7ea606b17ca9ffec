#include "pipeline/mesh/sets.h"

#include "kernels/base/host.h"
#include "pipeline/parallel/comm.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>

mp_memberships mp_mesh_memberships(const mp_mesh *mesh, mp_association association) {
  const int at = mp_schema_find_membership(&mesh->schema, association);
  return at < 0 ? (mp_memberships){0}
                : (mp_memberships){mesh->field_values[at], mesh->schema.fields[at].components};
}

int mp_mesh_add_set(mp_mesh *mesh, mp_set set) {
  if (mesh->schema.set_count == MP_MAX_SETS)
    mp_fail(MP_BAD_INPUT, "a mesh can have at most %d sets; input.sets = false leaves them out",
            MP_MAX_SETS);
  const mp_association association = mp_set_association(&set);
  const mp_memberships old = mp_mesh_memberships(mesh, association);
  if (mp_schema_add_set(&mesh->schema, set)->slot == old.width * MP_SETS_IN_A_WORD) {
    const mp_lid rows = mp_mesh_rows(mesh, association)->count;
    const int width = old.width + 1 + old.width / 4;
    const mp_memberships wider = {MP_NEW(uint32_t, (int64_t)rows *width), width};
    MP_LAUNCH(mp_widen_memberships, rows, old, wider);
    if (old.width > 0)
      mp_mesh_remove_field(mesh, mp_schema_find_membership(&mesh->schema, association));
    mp_mesh_add_field(
        mesh, (mp_field){"sets", NULL, association, MP_UINT32, width, .rule = MP_RULE_MEMBERSHIP},
        wider.words);
  }
  return mesh->schema.set_count - 1;
}

void mp_mesh_join_set(mp_mesh *mesh, int set, const int32_t *sides) {
  const mp_set *joined = &mesh->schema.sets[set];
  const mp_association association = mp_set_association(joined);
  MP_LAUNCH(mp_join_set, mp_mesh_rows(mesh, association)->count, sides,
            joined->kind == MP_FACET_SET, joined->slot, mp_mesh_memberships(mesh, association));
}

mp_lid mp_mesh_flag_members(const mp_mesh *mesh, const mp_set *set, int32_t *flags) {
  const mp_association association = mp_set_association(set);
  return (mp_lid)(MP_LAUNCH(mp_flag_members, mp_mesh_rows(mesh, association)->count,
                            mp_mesh_memberships(mesh, association), set->slot, flags) &
                  UINT32_MAX);
}

bool *mp_mesh_find_filled_sets(const mp_mesh *mesh) {
  const mp_schema *schema = &mesh->schema;
  bool *is_filled = MP_HOST_NEW(bool, schema->set_count);
  uint64_t seen[2] = {0, 0};
  for (int at = 0; at < schema->set_count; at++) {
    const mp_association association = mp_set_association(&schema->sets[at]);
    const int slot = schema->sets[at].slot;
    if (slot % MP_SETS_IN_A_WORD == 0)
      seen[association] = mp_comm_reduce(
          MP_OP_OR, MP_LAUNCH(mp_collect_memberships, mp_mesh_rows(mesh, association)->count,
                              mp_mesh_memberships(mesh, association), slot / MP_SETS_IN_A_WORD));
    is_filled[at] = seen[association] >> 2 * (slot % MP_SETS_IN_A_WORD) & MP_BOTH_SIDES;
  }
  return is_filled;
}

uint8_t *mp_mesh_mark_set(const mp_mesh *mesh, const mp_set *set) {
  const mp_association association = mp_set_association(set);
  const mp_lid rows = mp_mesh_rows(mesh, association)->count;
  uint8_t *marks = MP_NEW(uint8_t, rows);
  MP_LAUNCH(mp_store_marks, rows, mp_mesh_memberships(mesh, association), set->slot,
            set->kind == MP_FACET_SET, marks);
  return marks;
}

void mp_mesh_demote_overlapping_blocks(mp_mesh *mesh, const char *merger) {
  MP_SCRATCH int32_t *in_a_block = MP_NEW_ZEROED(int32_t, mesh->own_cells.count);
  MP_HOST_SCRATCH char *demoted = NULL;
  for (mp_set *set = mesh->schema.sets; set < mesh->schema.sets + mesh->schema.set_count; set++) {
    if (set->kind != MP_BLOCK)
      continue;
    const uint64_t counts =
        MP_LAUNCH(mp_flag_members, mesh->own_cells.count, mp_mesh_memberships(mesh, MP_ON_CELLS),
                  set->slot, in_a_block);
    if (mp_comm_sum((int64_t)(counts >> 32)) == 0)
      continue;
    set->kind = MP_CELL_SET;
    MP_HOST_SCRATCH char *label = mp_set_label(set);
    mp_text_list_add(&demoted, label);
  }
  if (demoted && merger)
    mp_warn("%s merged cells of different blocks, so these are now plain sets of cells: %s", merger,
            demoted);
}

uint64_t mp_set_hash(const mp_set *set) {
  return mp_hash_text(mp_hash_pair(set->kind, (uint64_t)set->id), set->name);
}

uint64_t mp_mesh_sets_checksum(const mp_mesh *mesh) {
  uint64_t sum = 0;
  for (const mp_set *set = mesh->schema.sets; set < mesh->schema.sets + mesh->schema.set_count;
       set++) {
    const mp_association association = mp_set_association(set);
    const mp_distribution *own = mp_mesh_rows(mesh, association);
    const uint64_t salt = mp_set_hash(set);
    sum += (mp_rank() == 0 ? salt : 0) +
           MP_LAUNCH(mp_checksum_members, own->count, mp_mesh_memberships(mesh, association),
                     set->slot, mp_mesh_own_ids(mesh, association), salt);
  }
  return mesh->schema.set_count > 0 ? mp_comm_reduce(MP_OP_SUM, sum) : 0;
}

static bool has_id(const mp_set *set, const char *text) {
  char *end;
  errno = 0;
  return set->has_id && strtoll(text, &end, 10) == set->id && end != text && !*end && !errno;
}

static void choose_one(const mp_schema *schema, const char *option, const char *name, bool of_cells,
                       bool *is_chosen) {
  MP_HOST_SCRATCH char *known = NULL, *numbered = NULL;
  int named = 0, with_id = 0, last_with_id = 0;
  for (int at = 0; at < schema->set_count; at++) {
    const mp_set *set = &schema->sets[at];
    if (of_cells && set->kind == MP_NODE_SET)
      continue;
    MP_HOST_SCRATCH char *own_name = mp_set_full_name(set);
    mp_text_list_add(&known, own_name);
    if (strcmp(own_name, name) == 0) {
      is_chosen[at] = true;
      named++;
    } else if (has_id(set, name)) {
      mp_text_list_add(&numbered, own_name);
      last_with_id = at;
      with_id++;
    }
  }
  if (named == 0 && with_id == 1)
    is_chosen[last_with_id] = true;
  else if (named == 0 && with_id > 1)
    mp_refuse(option, "several sets have the id %s; name one of: %s", name, numbered);
  else if (named == 0)
    mp_refuse(option, "the mesh has no set %s\"%s\"; it has %s",
              of_cells ? "of cells or facets " : "", name, known ? known : "none");
}

bool *mp_schema_choose_sets(const mp_schema *schema, const char *option, const char *const *names,
                            bool of_cells) {
  bool *is_chosen = MP_HOST_NEW(bool, schema->set_count);
  for (; names && *names && !mp_failed(); names++)
    choose_one(schema, option, *names, of_cells, is_chosen);
  return is_chosen;
}

void mp_mesh_flag_verts_of_cells(const mp_mesh *mesh, const int32_t *of_cells, int32_t *of_verts) {
  MP_LAUNCH(mp_flag_verts_of_cells, mesh->own_cells.count, mesh->cells, of_cells, of_verts);
  mp_index_map_reduce_flags(&mesh->verts, of_verts);
}

int32_t *mp_mesh_flag_verts_of_sets(const mp_mesh *mesh, const char *option,
                                    const char *const *names) {
  MP_HOST_SCRATCH bool *is_chosen = mp_schema_choose_sets(&mesh->schema, option, names, false);
  int32_t *of_verts = MP_NEW_ZEROED(int32_t, mp_index_map_count(&mesh->verts));
  MP_SCRATCH int32_t *of_cells = MP_NEW_ZEROED(int32_t, mesh->own_cells.count);
  for (int at = 0; at < mesh->schema.set_count; at++)
    if (is_chosen[at])
      mp_mesh_flag_members(mesh, &mesh->schema.sets[at],
                           mesh->schema.sets[at].kind == MP_NODE_SET ? of_verts : of_cells);
  mp_mesh_flag_verts_of_cells(mesh, of_cells, of_verts);
  return of_verts;
}

static bool has_facet_sets(const mp_schema *schema) {
  for (int at = 0; at < schema->set_count; at++)
    if (schema->sets[at].kind == MP_FACET_SET)
      return true;
  return false;
}

void mp_mesh_turn_memberships(mp_mesh *mesh, const int32_t *is_turned) {
  if (has_facet_sets(&mesh->schema))
    MP_LAUNCH(mp_turn_memberships, mesh->own_cells.count, mp_mesh_memberships(mesh, MP_ON_CELLS),
              .is_turned = is_turned);
}

void mp_mesh_toggle_common_sides(mp_mesh *mesh) {
  if (!has_facet_sets(&mesh->schema))
    return;
  MP_SCRATCH mp_gid *ids = mp_mesh_vert_ids(mesh);
  MP_LAUNCH(mp_turn_memberships, mesh->own_cells.count, mp_mesh_memberships(mesh, MP_ON_CELLS),
            NULL, mesh->cells, ids);
}

int32_t *mp_mesh_flag_valued(const mp_mesh *mesh, int field, mp_lid rows, uint64_t *missing) {
  const mp_field *shape = &mesh->schema.fields[field];
  int32_t *flags = MP_NEW(int32_t, rows);
  *missing = MP_LAUNCH(mp_flag_valued, rows, mp_mesh_stored_field(mesh, field),
                       shape->association == MP_ON_CELLS && !mp_field_is_hidden(shape), flags);
  const mp_set *tagged = mp_schema_find_fill_tag(&mesh->schema, shape);
  if (tagged)
    MP_LAUNCH(mp_flag_members, rows, mp_mesh_memberships(mesh, MP_ON_CELLS), tagged->slot, flags);
  return flags;
}
