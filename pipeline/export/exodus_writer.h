// What the parts of the Exodus writer share. Their calls are collective.
#pragma once

#include "io/formats/exodus/elements.h"
#include "io/formats/exodus/names.h"
#include "io/formats/exodus/plan.h"
#include "pipeline/export/element_sides.h"
#include "pipeline/export/spelling.h"
#include "pipeline/files/record_file.h"

#include <endian.h>

typedef struct {
  char *spelling;
  mp_exodus_element element;
  int rows; // The dimension.
} mp_exodus_block;

typedef struct {
  mp_model model;
  mp_cell_groups groups;
  mp_exodus_block *blocks; // One for each group.
  mp_side_set *side_sets;  // By place among the model's sets.
  int axes;
  bool *holds_field, *holds_global_field;

  mp_netcdf_plan plan;
  mp_record_file file;
  mp_number_type place_type, id_type, number_type; // MP_INT32 unless one needs more.
  int name_bytes, steps, nodes, block_rows;        // Dimensions.
  int first_number_section;                        // The elements' numbers have one for each block.
  struct mp_spool *spool;                          // If the mesh is a step of a series.
  uint64_t fixed_checksum; // In a series: of all that the file holds only once.
} mp_exodus_writer;

// Groups the elements into blocks, finds the side sets, and chooses axes and spellings that can
// number those sides.
void mp_exodus_choose_blocks(mp_exodus_writer *writer);

void mp_exodus_put_blocks(mp_exodus_writer *writer);
void mp_exodus_put_sets(mp_exodus_writer *writer);

// Attributes, variables and the time.
void mp_exodus_put_fields(mp_exodus_writer *writer);

// For a series: sets `fixed_checksum`. Call it before any field becomes a variable.
void mp_exodus_note_fixed_part(mp_exodus_writer *writer);

// For a series: writes the step into the spool, which becomes the output after the last.
void mp_exodus_add_step(mp_exodus_writer *writer, mp_lay_out *lay_out,
                        mp_atomic_batch *pending_files);

// Helpers of the functions above.

// Adds the ids, names and status of one kind of set, and returns their dimension. NULL stands for a
// block that the writer adds.
int mp_exodus_put_directory(mp_exodus_writer *writer, mp_set_kind kind, const mp_set *const *sets,
                            const int64_t *sizes, int count);

mp_name_space mp_exodus_name_space(void);
void mp_exodus_put_names(mp_exodus_writer *writer, const char *variable, int rows,
                         const char *const *names);

// A variable whose values the ranks make. Each has `own_rows` rows of `width`.
void mp_exodus_put_array(mp_exodus_writer *writer, mp_planned_variable *variable, int64_t own_rows,
                         int width, mp_record_maker *make, mp_maker_context context);

static inline void mp_exodus_store_integer(void *out, int64_t at, mp_number_type type,
                                           int64_t value) {
  if (type == MP_INT64)
    ((uint64_t *)out)[at] = htobe64((uint64_t)value);
  else
    ((uint32_t *)out)[at] = htobe32((uint32_t)value);
}

static inline void mp_exodus_store_real(void *out, int64_t at, double value) {
  ((uint64_t *)out)[at] = htobe64(mp_bits_of(value));
}
