#include "pipeline/mesh/fields.h"

#include "kernels/backend/memory.h"
#include "kernels/base/host.h"
#include "kernels/mesh/fields_kernels.h"
#include "pipeline/mesh/sets.h"
#include "pipeline/parallel/comm.h"
#include "pipeline/parallel/ids.h"

#include <inttypes.h>

int mp_schema_require_field(const mp_schema *schema, const char *option, const char *name,
                            int wants) {
  if (!name)
    return -1;
  int at = wants & MP_WANT_CELLS ? mp_schema_find(schema, MP_ON_CELLS, name) : -1;
  at = at < 0 ? mp_schema_look_up(schema, name) : at;
  if (at < 0) {
    mp_refuse(option, "the mesh has no field \"%s\"", name);
    return -1;
  }
  const mp_field *field = &schema->fields[at];
  mp_schema_note_read(schema, at);
  if (field->is_temporary)
    mp_refuse(option, "input.fields leaves that field out; add it there");
  if (wants & (field->association == MP_ON_POINTS ? MP_WANT_CELLS : MP_WANT_POINTS))
    mp_refuse(option, "that is a %s field; name a %s field",
              wants & MP_WANT_CELLS ? "point" : "cell", wants & MP_WANT_CELLS ? "cell" : "point");
  if (wants & MP_WANT_SCALAR && field->components != 1)
    mp_refuse(option, "that field has %d components; name one that has 1", field->components);
  if (wants & MP_WANT_TENSOR && field->components != 6 && field->components != 9)
    mp_refuse(option, "that field has %d components; name one that has 6 or 9", field->components);
  if (wants & MP_WANT_REAL && !mp_number_is_real(field->type))
    mp_refuse(option, "that field is %s, and integers are never blended; name a real one",
              mp_number_name(field->type));
  return mp_failed() ? -1 : at;
}

uint64_t *mp_mesh_regions(const mp_mesh *mesh, const char *name) {
  const int at = mp_schema_require_field(&mesh->schema, "regions", name, MP_WANT_CELLS);
  const mp_memberships sets = mp_mesh_memberships(mesh, MP_ON_CELLS);
  if (sets.width == 0)
    return at < 0 ? NULL : mp_mesh_label_rows(mesh, at);
  uint64_t *labels =
      at < 0 ? MP_NEW_ZEROED(uint64_t, mesh->own_cells.count) : mp_mesh_label_rows(mesh, at);
  const mp_schema *schema = &mesh->schema;
  MP_HOST_SCRATCH uint64_t *hashes = MP_HOST_NEW(uint64_t, schema->set_count);
  for (const mp_set *set = schema->sets; set < schema->sets + schema->set_count; set++)
    if (mp_set_association(set) == MP_ON_CELLS)
      hashes[set->slot] = mp_set_hash(set);
  MP_SCRATCH uint64_t *slot_to_hash = mp_alloc_from_host(hashes, schema->set_count, sizeof *hashes);
  MP_LAUNCH(mp_mix_memberships, mesh->own_cells.count, sets, slot_to_hash, labels);
  return labels;
}

// Names the first row in the file whose value breaks the rule.
static void refuse_stray(const mp_mesh *mesh, mp_association association, const char *option,
                         mp_value_rule rule, const double *reals, mp_gid id) {
  const mp_distribution *own = mp_mesh_rows(mesh, association);
  const uint64_t bits = mp_comm_reduce(MP_OP_OR, MP_LAUNCH(mp_bits_at_id, own->count, reals,
                                                           mp_mesh_own_ids(mesh, association), id));
  const mp_gid row = mp_ids_count_below(mesh->ids[association], own, id);
  mp_refuse(option, "that field is %.9g at %s %" PRId64 "; it must be %s", mp_real_of(bits),
            association == MP_ON_POINTS ? "point" : "cell", row, rule.wording);
}

static double *read_reals(const mp_mesh *mesh, const char *option, int at, mp_value_rule rule) {
  if (at < 0)
    return NULL;
  const mp_association association = mesh->schema.fields[at].association;
  const mp_lid rows = mp_mesh_rows(mesh, association)->count;
  double *reals = MP_NEW(double, rows);
  MP_LAUNCH(mp_widen_values, rows, mp_mesh_stored_field(mesh, at), reals);
  const uint64_t stray = mp_comm_reduce(
      MP_OP_MIN,
      MP_LAUNCH(mp_find_stray_value, rows, .reals = reals, .least = rule.min, .most = rule.max,
                .allows_nan = rule.allows_nan, .ids = mp_mesh_own_ids(mesh, association),
                .types = association == MP_ON_CELLS ? mesh->cells.types : NULL,
                .dimension = mp_mesh_body_dimension(mesh)));
  if (stray != MP_NOTHING)
    refuse_stray(mesh, association, option, rule, reals, (mp_gid)stray);
  mp_agree();
  return reals;
}

double *mp_mesh_reals(const mp_mesh *mesh, const char *option, const char *name,
                      mp_value_rule rule) {
  return read_reals(
      mesh, option,
      mp_schema_require_field(&mesh->schema, option, name, MP_WANT_POINTS | MP_WANT_SCALAR), rule);
}

double *mp_mesh_vert_sizes(const mp_mesh *mesh, const char *option, const char *name,
                           mp_value_rule rule) {
  const int at = mp_schema_require_field(&mesh->schema, option, name, MP_WANT_SCALAR);
  if (at < 0 || mesh->schema.fields[at].association == MP_ON_POINTS)
    return read_reals(mesh, option, at, rule);
  MP_SCRATCH double *of_cells = read_reals(mesh, option, at, rule);
  int64_t *bits = mp_index_map_highest(&mesh->verts);
  MP_LAUNCH(mp_lower_vert_sizes, mesh->own_cells.count, mesh->cells, of_cells, bits);
  mp_index_map_reduce(&mesh->verts, bits, 1, MP_OP_MIN);
  MP_LAUNCH(mp_open_unset_sizes, mesh->verts.own.count, bits);
  return (double *)bits;
}

double *mp_mesh_weights(const mp_mesh *mesh, const char *name) {
  return mp_mesh_reals(mesh, "weight", name, (mp_value_rule){0, 1, false, "from 0 to 1"});
}
