// The sets of an open file: where it says which rows are their members.
#pragma once

#include "io/source/column.h"

#include <jansson.h>

// The HDF5 or XML attribute by which an array of meshpipe's output says that it marks a set.
#define MP_SET_NOTE "meshpipe_set"

// Members that the file lists by their ids.
typedef struct {
  mp_column rows; // An int64 for each: its row in the source.
  // For a set of sides, an int64 for each: which of that cell's, as in kernels/mesh/side_nodes.h.
  mp_column faces;
  bool has_vtk_order; // The faces of a solid are numbered as VTK does instead.
} mp_listed_members;

typedef struct {
  mp_set set;
  bool is_a_grid;  // Its kind is still to be told from the dimension of its cells.
  bool is_implied; // The file has a named grid or block there, and does not call it a set.
  mp_column marks; // An int32 for each of the first rows of the source: not 0 for a member.
  mp_listed_members listed;
} mp_source_set;

// A cell field whose values are sets.
typedef struct {
  char *field;
  bool names_its_grid; // Otherwise only the values of facets are, and only if they are few.
} mp_source_tags;

typedef struct {
  mp_source_set *sets;
  mp_source_tags *tags;
  int set_count, tags_count;
  bool has_notes; // The file names its sets as meshpipe does, so nothing else implies any.
} mp_source_sets;

// Finds the set of that name, id and kind, or adds it. The pointer lasts until the next call.
mp_source_set *mp_source_sets_open(mp_source_sets *sets, mp_source_set set);

// Gives a set its marks from `first_row` on, unless it has those already.
void mp_source_set_mark(mp_source_set *set, int64_t first_row, mp_segment marks);

// As mp_source_set_mark, where all of `rows` rows are members.
void mp_source_set_mark_all(mp_source_set *set, int64_t first_row, int64_t rows);

// As mp_source_set_mark, for the set that a note describes. Returns false if the note is not valid.
bool mp_source_sets_add_noted(mp_source_sets *sets, const char *note, mp_association association,
                              int64_t first_row, mp_segment marks);
void mp_source_sets_add_tags(mp_source_sets *sets, const char *field, bool names_its_grid);
void mp_source_sets_free(mp_source_sets *sets);

// Ids in [base, base + limit), renumbered to start at `shift`.
mp_segment_reader mp_read_member_ids;

json_t *mp_set_as_json(const mp_set *set);

// The set borrows its texts. Returns false if the object describes none.
bool mp_set_from_json(const json_t *object, mp_set *set);

// The set as JSON on one line, in ASCII: the text of an MP_SET_NOTE.
char *mp_set_note(const mp_set *set);
