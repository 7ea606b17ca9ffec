// Questions about a long list of tags. They are collective: each rank looks at a share, and all get
// the answer. The source owns the ranges.
#pragma once

#include "io/source/source.h"

typedef struct {
  int64_t first, last;
} mp_gmsh_range;

// Ascending, and with gaps between them.
typedef struct {
  mp_gmsh_range *ranges;
  int count;
} mp_gmsh_ranges;

mp_gmsh_ranges mp_gmsh_list_tags(mp_source *source, const mp_dataset *tags);

// The places in `tags` of those that are `sought`.
mp_gmsh_ranges mp_gmsh_find_tags(mp_source *source, const mp_dataset *tags,
                                 const mp_gmsh_ranges *sought);

// Whether they are the tags of all the source's points or cells, in its order.
bool mp_gmsh_tags_are_in_order(mp_source *source, const mp_dataset *tags,
                               mp_association association);
