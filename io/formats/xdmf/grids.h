// The uniform grids that a job reads from an XDMF file: those of its step and its input.grid.
#pragma once

#include "io/formats/xdmf/document.h"

// The rows of the source that hold a grid's points, or its cells.
typedef struct {
  uint64_t identity; // Equal for grids that share them.
  int64_t first, count;
  int64_t stored; // How many the file holds, where the XML asks for fewer.
} mp_xdmf_rows;

typedef struct {
  xmlNode *node;
  const char *name;
  int partition;        // -1 outside a Spatial collection.
  mp_xdmf_rows rows[2]; // By mp_association.

  // Its cells, if they are all of one type.
  int cell_type;
  int64_t corners_a_cell, first_corner;
} mp_xdmf_grid;

// Chooses the source's step. Returns its grids, with only `node`, `name` and `partition` set.
mp_xdmf_grid *mp_xdmf_choose_grids(mp_xdmf_document *document, int *count);

// Adds the grid's Attributes to the source.
void mp_xdmf_describe_attributes(mp_xdmf_document *document, const mp_xdmf_grid *grid);

// The name of the field that an Attribute of this name becomes.
char *mp_xdmf_storable_name(const char *given);

// Adds the Sets of all the grids to the source, and the sets that their names and tags imply.
void mp_xdmf_describe_sets(mp_xdmf_document *document, const mp_xdmf_grid *grids, int count);

// Adds the cells of a Mixed stream: all, or the first `max_cells` unless that is negative. `ids` is
// set up as mp_read_vertex_ids needs. Returns how many cells the stream has. Collective.
int64_t mp_xdmf_add_mixed_cells(mp_source *source, mp_segment ids, int64_t max_cells);
