// Connected components. The shape of the union-find forest depends on timing; which nodes share a
// tree does not, and that is all that is read from it.
#pragma once

#include "kernels/backend/launch.h"
#include "kernels/mesh/cells.h"

// Path halving needs only plain stores: whichever one wins, the node points at an ancestor.
MP_INLINE mp_lid mp_find_root(mp_lid *parents, mp_lid node) {
  for (;;) {
    const mp_lid parent = mp_atomic_load(&parents[node]),
                 grandparent = mp_atomic_load(&parents[parent]);
    if (parent == grandparent)
      return parent;
    mp_atomic_store(&parents[node], grandparent);
    node = grandparent;
  }
}

MP_INLINE void mp_unite(mp_lid *parents, mp_lid one, mp_lid other) {
  for (;;) {
    const mp_lid first = mp_find_root(parents, one), second = mp_find_root(parents, other);
    const mp_lid high = MP_MAX(first, second);
    if (first == second || mp_atomic_swap_if(&parents[high], high, MP_MIN(first, second)) == high)
      return;
  }
}

typedef struct {
  mp_ragged links;
  const mp_lid *members;
  mp_lid *parents;
} mp_unite_members_args;

MP_KERNEL(mp_unite_members, link) {
  const mp_lid *members = a->members + mp_ragged_start(&a->links, link);
  for (int at = 1; at < mp_ragged_length(&a->links, link); at++)
    mp_unite(a->parents, members[0], members[at]);
}

typedef struct {
  mp_lid *parents, *node_to_root;
} mp_find_roots_args;

MP_KERNEL(mp_find_roots, node) {
  a->node_to_root[node] = mp_find_root(a->parents, (mp_lid)node);
}

typedef struct {
  const mp_lid *node_to_root;
  mp_row_ids ids;
  const mp_gid *own_labels;
  mp_gid *root_labels;
} mp_lower_root_labels_args;

// Gives each root the lowest label in its tree. A ghost's label is its id.
MP_KERNEL(mp_lower_root_labels, node) {
  mp_atomic_lower(&a->root_labels[a->node_to_root[node]],
                  node < a->ids.owned ? a->own_labels[node] : mp_row_id(&a->ids, (mp_lid)node));
}

typedef struct {
  const mp_lid *node_to_root;
  const mp_gid *labels;
  int32_t *differs;
} mp_flag_broken_links_args;

MP_KERNEL(mp_flag_broken_links, node) {
  a->differs[node] = a->labels[node] != a->labels[a->node_to_root[node]];
}

typedef struct {
  const mp_lid *link_to_node, *node_to_root;
  const mp_gid *labels;
  mp_gid *ends;
} mp_list_links_args;

// Pairs the label of each listed node with its root's, as a link for the next round.
MP_KERNEL(mp_list_links, link) {
  const mp_lid node = a->link_to_node[link];
  a->ends[2 * link] = a->labels[node];
  a->ends[2 * link + 1] = a->labels[a->node_to_root[node]];
}

typedef struct {
  const mp_lid *node_to_target;
  const mp_gid *targets_of_all;
  mp_gid *targets;
} mp_jump_args;

// One round of pointer jumping. Nonzero if any target changed.
MP_REDUCER(mp_jump, MP_OP_OR, node) {
  const mp_gid old = a->targets[node];
  a->targets[node] = a->targets_of_all[a->node_to_target[node]];
  return a->targets[node] != old;
}

typedef struct {
  const mp_lid *node_to_tree;
  mp_lid owned;
  mp_gid first_tree;
  const mp_gid *at_owners;
  mp_gid *ends;
} mp_link_trees_args;

// Pairs the tree that a ghost is in here with the one that it is in at its owner.
MP_KERNEL(mp_link_trees, ghost) {
  a->ends[2 * ghost] = a->first_tree + a->node_to_tree[a->owned + ghost];
  a->ends[2 * ghost + 1] = a->at_owners[ghost];
}
