// The parts of MED's reader.
#pragma once

#include "io/formats/med/med.h"
#include "io/hdf5/dataset.h"
#include "io/source/source.h"

// The nodes, or the cells of one type.
typedef struct {
  char name[8]; // As fields call it: "NOE", or such as "MAI.TE4".
  int dimension;
  int64_t first, rows;        // In the source.
  const mp_dataset *families; // A number for each row, or NULL.
} mp_med_entity;

// The first entity is the nodes. Each type of cell may also be among the faces or the edges.
typedef struct {
  mp_source *source;
  const char *mesh;
  bool is_version_2;
  mp_med_entity entities[1 + 2 * MP_MED_TYPES];
  int entity_count;
} mp_med_reader;

// Makes sets of the groups that the families in this HDF5 group name.
void mp_med_describe_groups(const mp_med_reader *reader, hid_t families);

// Chooses the step, and adds its fields.
void mp_med_describe_fields(const mp_med_reader *reader, hid_t file);

// An integer attribute, or `otherwise` if there is none.
int64_t mp_med_read_integer(hid_t object, const char *attribute, int64_t otherwise);

// A real attribute, or `otherwise` if there is none.
double mp_med_read_real(hid_t object, const char *attribute, double otherwise);

// Opens an array that must have `width` numbers for each of `rows` rows, and gives it by rows. The
// file has all first numbers, then all second ones. `order` may be NULL, or say which comes where.
const mp_dataset *mp_med_open_array(mp_source *source, hid_t group, const char *name, int64_t rows,
                                    int64_t width, const uint8_t *order);
