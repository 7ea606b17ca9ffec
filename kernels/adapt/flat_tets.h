// Where a surface is thin, a collapse can leave four vertices that are all joined, in one plane.
// Two of those edges then all but cross, and TetGen 1.6 fails when it swaps the one onto the other.
#pragma once

#include "kernels/adapt/one_rings.h"

// The cosine of the bend between the two triangles on an edge: 1 if they lie flat, side by side.
MP_INLINE double mp_flatness_at(mp_vec from, mp_vec to, mp_vec left, mp_vec right) {
  const mp_vec edge = mp_vec_sub(to, from);
  return mp_vec_dot(mp_vec_normalize(mp_vec_cross(edge, mp_vec_sub(left, from))),
                    mp_vec_normalize(mp_vec_cross(mp_vec_sub(right, from), edge)));
}

MP_INLINE bool mp_edges_graze(mp_vec from, mp_vec to, mp_vec other_from, mp_vec other_to) {
  const double flat = 0.995; // Within 5.7 degrees. TetGen swaps within 5.1.
  const double one = mp_flatness_at(from, to, other_from, other_to),
               other = mp_flatness_at(other_from, other_to, from, to);
  return fmax(one, other) > flat && fmin(one, other) > 0;
}

MP_INLINE bool mp_is_joined_to(const mp_one_rings *rings, mp_lid vert, mp_lid other) {
  bool is_joined = false;
  for (const mp_link_edge *link = mp_one_ring_begin(rings, vert);
       link < mp_one_ring_end(rings, vert); link++)
    is_joined |= mp_link_edge_has(*link, other);
  return is_joined;
}

// Returns how many neighbours the kept vertex will have.
MP_INLINE int mp_list_new_neighbours(const mp_one_rings *rings, const mp_collapse *collapse,
                                     mp_lid neighbours[MP_MAX_LINK_EDGES]) {
  int count = 0;
  for (int end = 0; end < 2; end++) {
    const mp_lid vert = end ? collapse->kept : collapse->removed;
    for (const mp_link_edge *link = mp_one_ring_begin(rings, vert);
         link < mp_one_ring_end(rings, vert); link++)
      if (link->next != collapse->kept && link->next != collapse->removed &&
          !mp_list_holds(neighbours, count, link->next))
        neighbours[count++] = link->next;
  }
  return count;
}

MP_INLINE bool mp_leaves_a_flat_tet(const mp_one_rings *rings, const mp_collapse *collapse) {
  mp_lid ring[MP_MAX_LINK_EDGES];
  const int count = mp_list_new_neighbours(rings, collapse, ring);
  for (int first = 0; first < count; first++) {
    uint64_t joined = 0;
    for (int at = 0; at < count; at++)
      joined |= (uint64_t)mp_is_joined_to(rings, ring[first], ring[at]) << at;
    const uint64_t but_one = joined & (joined - 1);
    // Each has two such neighbours anyway. In a tet with the kept vertex, one has more.
    for (int pair = 0; but_one & (but_one - 1) && pair < count * count; pair++) {
      const int second = pair / count, third = pair % count;
      if (second >= third || !(joined >> second & joined >> third & 1) ||
          !mp_is_joined_to(rings, ring[second], ring[third]))
        continue;
      const mp_vec a = mp_vec_at(rings->points, ring[first]),
                   b = mp_vec_at(rings->points, ring[second]),
                   c = mp_vec_at(rings->points, ring[third]);
      if (mp_edges_graze(collapse->point, a, b, c) || mp_edges_graze(collapse->point, b, c, a) ||
          mp_edges_graze(collapse->point, c, a, b))
        return true;
    }
  }
  return false;
}
