// gmsh's physical groups, and the sets that they become.
#pragma once

#include "io/formats/gmsh/table.h"

typedef struct {
  int dimension;
  int64_t tag;
  char *name;           // Or NULL.
  int mention;          // The place of its first mention in the file.
  int set;              // Among the source's.
  mp_gmsh_table *nodes; // Of a group of points in version 4.1.
} mp_gmsh_group;

typedef struct {
  mp_gmsh_group *groups;
  int count;
} mp_gmsh_groups;

// Reads $PhysicalNames.
void mp_gmsh_read_names(mp_gmsh_scanner *scanner, mp_gmsh_groups *groups);

// Notes a group, which may be known already.
void mp_gmsh_mention_group(mp_gmsh_groups *groups, int dimension, int64_t tag);

// Gives each group an empty set, and leaves each in the list once. `dimension` is the mesh's.
// Returns false if the sets are not to be filled.
bool mp_gmsh_open_sets(mp_source *source, mp_gmsh_groups *groups, int dimension);

// The group, or NULL. Call it only after mp_gmsh_open_sets, which sorts them.
mp_gmsh_group *mp_gmsh_find_group(const mp_gmsh_groups *groups, int dimension, int64_t tag);

void mp_gmsh_warn_of_ungrouped_points(int64_t count);
void mp_gmsh_groups_free(mp_gmsh_groups *groups);
