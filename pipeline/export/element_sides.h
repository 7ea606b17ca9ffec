// Facet sets as sides of elements, for the formats that list no facets. Sides are found by
// matching, so they are right after any stage. Calls are collective, and the model owns the arrays.
#pragma once

#include "pipeline/export/groups.h"

typedef struct {
  mp_gid place;   // The element's, in the groups; or -1 for none.
  int64_t number; // The one that it was given, or else its place plus 1.
  int side; // As in side_nodes.h. A shell or beam that is itself in a set has MP_FRONT or MP_BACK.
} mp_element_side;

typedef struct {
  const mp_cell_groups *groups;
  const int64_t *numbers;
  mp_lid count;
  mp_lid *facets; // The own cells that are in any facet set.
  // For each facet, the element that it points out of, and the one that it points into.
  mp_element_side (*sides)[2];
} mp_facet_matches;

// Matches the facets of all sets with the sides of the elements that are in a group. `numbers` are
// the own cells', or NULL.
mp_facet_matches mp_model_match_facets(mp_model *model, const mp_cell_groups *groups,
                                       const int64_t *numbers);

typedef struct {
  mp_gid total, first;
  mp_lid count;
  const mp_element_side *sides;
  mp_gid strays; // The facets on all ranks that lie on no element.
} mp_side_set;

// In the order of the facets. A facet with an element only on its other side gets that one.
mp_side_set mp_model_list_sides(mp_model *model, const mp_facet_matches *matches,
                                const mp_set *set);
