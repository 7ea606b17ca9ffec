// The entities of version 4.1: the points, curves, surfaces and volumes that are in physical groups
// and that hold the elements.
#pragma once

#include "io/formats/gmsh/scanner.h"

typedef struct {
  int dimension;
  int64_t tag;
  // The tags of its groups, in the order of their magnitudes. A negative one turns the entity.
  int64_t *groups;
  int group_count;
  bool is_between_partitions; // The partitioner made its elements.
} mp_gmsh_entity;

typedef struct {
  mp_gmsh_entity *entities, *ghosts; // A ghost has only its tag.
  int count, ghost_count;
} mp_gmsh_entities;

// Reads $Entities. The source owns the lists of groups.
void mp_gmsh_read_entities(mp_source *source, mp_gmsh_scanner *scanner, mp_gmsh_entities *all);

// Reads $PartitionedEntities, likewise.
void mp_gmsh_read_partitioned_entities(mp_source *source, mp_gmsh_scanner *scanner,
                                       mp_gmsh_entities *all);

// To be called once all are read, and before any is looked up.
void mp_gmsh_sort_entities(mp_gmsh_entities *all);

// One that the file does not list is in no group.
mp_gmsh_entity mp_gmsh_find_entity(const mp_gmsh_entities *all, int dimension, int64_t tag);

// Whether it holds copies of another partition's elements.
bool mp_gmsh_is_ghost(const mp_gmsh_entities *all, int dimension, int64_t tag);

// 0 outside the group, 1 in it, and 2 if it is there with its other side.
int mp_gmsh_side_in_group(const mp_gmsh_entity *entity, int64_t group);
