// A mesh's metadata: its fields' names and types, its sets and its global fields. All on the host.
#pragma once

#include "kernels/base/base.h"
#include "kernels/mesh/periodicity.h"

typedef enum {
  MP_INT8,
  MP_UINT8,
  MP_INT16,
  MP_UINT16,
  MP_INT32,
  MP_UINT32,
  MP_INT64,
  MP_UINT64,
  MP_FLOAT32,
  MP_FLOAT64,
} mp_number_type;

size_t mp_number_bytes(mp_number_type type);
const char *mp_number_name(mp_number_type type);

static inline bool mp_number_is_real(mp_number_type type) {
  return type >= MP_FLOAT32;
}

static inline bool mp_number_is_signed(mp_number_type type) {
  return mp_number_is_real(type) || type % 2 == 0;
}

typedef enum { MP_ON_POINTS, MP_ON_CELLS } mp_association;

enum { MP_MAX_COMPONENTS = 1 << 16 };

#define MP_GHOST_FIELD "vtkGhostType"

// The global field in which a VTK file of one time step keeps its time.
#define MP_TIME_FIELD "TimeValue"

// What a new or merged row of a field gets (docs/model.md).
typedef enum {
  MP_RULE_BY_DEFAULT,
  MP_RULE_BLEND,
  MP_RULE_COPY,
  MP_RULE_MARKER,
  MP_RULE_AMOUNT,
  MP_RULE_DENSITY,
  MP_RULE_ID,
  MP_RULE_NORMAL,
  MP_RULE_MEMBERSHIP, // Of the hidden field that says which sets a row is in (sets_kernels.h).
} mp_field_rule;
// The names of the rules that a job may give, from MP_RULE_BLEND on. NULL ends them.
extern const char *const mp_rule_names[];

typedef enum { MP_BLOCK, MP_CELL_SET, MP_FACET_SET, MP_NODE_SET } mp_set_kind;
extern const char *const mp_set_kind_names[];
enum { MP_MAX_SETS = 4096 };

typedef struct {
  char *name; // May be empty, if it has an id.
  mp_set_kind kind;
  bool has_id;
  int64_t id;
  char *tag_field; // The cell field in which its members had the value `id`; or NULL.
  int slot;        // Its place among the sets of its association.
  char *type;      // A format's word for its elements or its condition, such as "BCWall"; or NULL.
} mp_set;

static inline mp_association mp_set_association(const mp_set *set) {
  return set->kind == MP_NODE_SET ? MP_ON_POINTS : MP_ON_CELLS;
}

typedef struct {
  char *name;
  char *role; // VTK's name for its use, such as "Normals"; or NULL.
  mp_association association;
  mp_number_type type;
  int components;
  // Its six components are xx, yy, zz, xy, yz, xz, and XDMF output calls it a Tensor6.
  bool is_symmetric_tensor;
  bool is_temporary;    // Read only to assemble the mesh.
  bool is_original_ids; // Each row's index in the input. Hidden, unless an output asks for it.
  bool is_scratch; // Hidden, and never written: it carries an operation's own values through an
                   // edit.
  bool is_tracer;  // Likewise, for a tape (pipeline/mesh/tape.h).
  int origin;      // While a tape records, its place among the input's fields, from 1; otherwise 0.
  mp_field_rule rule;
  // Only in an output: the set whose members it marks, and the text that says so in the file.
  const mp_set *marks;
  char *note;
} mp_field;

static inline bool mp_field_is_hidden(const mp_field *field) {
  return field->is_original_ids || field->is_scratch || field->is_tracer ||
         field->rule == MP_RULE_MEMBERSHIP;
}

// VTK's roles, ended by NULL. A field has only one here, so those that say most come first.
extern const char *const mp_role_names[];

bool mp_field_has_role(const mp_field *field, const char *role);

// Its own rule, or else the default for its type, role and name.
mp_field_rule mp_rule_of(const mp_field *field);

static inline size_t mp_field_row_bytes(const mp_field *field) {
  return (size_t)field->components * mp_number_bytes(field->type);
}

// An array that belongs to the whole mesh: VTK's FieldData.
typedef struct {
  char *name;
  mp_number_type type;
  int64_t rows;
  int components;
  MP_HOST void *numbers; // One of these two is NULL.
  MP_HOST char **texts;
} mp_global_field;

typedef struct {
  mp_number_type point_type;
  // How the input stored the mesh, so that XDMF output can do the same. The name may be NULL.
  char *name;
  bool has_two_coordinates, has_tag_grids;
  bool has_time;
  double time;
  MP_HOST mp_field *fields;
  int field_count;
  MP_HOST mp_global_field *global_fields; // Only on the rank that creates the output.
  int global_field_count;
  MP_HOST mp_set *sets;
  int set_count;
  mp_periodicity periodicity;
  MP_HOST bool
      *is_read; // While a tape records: by origin, whether a field's values have decided anything.
  struct mp_lineage *lineage; // If the rows that merge are recorded (pipeline/mesh/lineage.h).
} mp_schema;

// An operation calls this for each field whose values it looks at or changes, unless by the field's
// rule.
static inline void mp_schema_note_read(const mp_schema *schema, int at) {
  if (schema->is_read)
    schema->is_read[schema->fields[at].origin] = true;
}

// The index of the hidden field of original ids, or -1.
int mp_schema_find_original_ids(const mp_schema *schema, mp_association association);

// The field's index, or -1.
int mp_schema_find(const mp_schema *schema, mp_association association, const char *name);

// The index of the field that a user names, or -1. A name means the point field, unless only a cell
// field has it or it is written "cell:NAME".
int mp_schema_look_up(const mp_schema *schema, const char *name);

// The global field's index, or -1.
int mp_schema_find_global_field(const mp_schema *schema, const char *name);

// The index of the point field that holds global ids, or -1.
int mp_schema_find_global_ids(const mp_schema *schema);

// Adds a copy of the field, replacing any with its name and association. Returns its index.
int mp_schema_put(mp_schema *schema, mp_field field);

// Clears `field->role` from every field of the same association that has it.
void mp_schema_vacate_role(mp_schema *schema, const mp_field *field);

// A hash of the fields' names, types and meanings, in their order.
uint64_t mp_schema_hash_fields(const mp_schema *schema);
// The index of the hidden field of memberships, or -1 if there are no sets on those rows.
int mp_schema_find_membership(const mp_schema *schema, mp_association association);
// Adds a copy of the set, and gives it the next slot.
const mp_set *mp_schema_add_set(mp_schema *schema, mp_set set);
// The set whose members really have the fill value in this field, as their tag; or NULL.
const mp_set *mp_schema_find_fill_tag(const mp_schema *schema, const mp_field *field);
// The sets by kind, id and name: an order that does not depend on how a file listed them. NULL ends
// it.
MP_HOST const mp_set **mp_schema_sort_sets(const mp_schema *schema);
// The set's name, or its id if it has none.
char *mp_set_label(const mp_set *set);
// Its name, or else its kind and id, as in "block_3": ids may repeat between kinds.
char *mp_set_full_name(const mp_set *set);
void mp_set_free(mp_set *set);
void mp_schema_free_sets(mp_schema *schema);

void mp_global_field_free(mp_global_field *global_field);
void mp_schema_free(mp_schema *schema);
