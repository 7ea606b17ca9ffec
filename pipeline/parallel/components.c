// In each round a rank runs union-find on its own links, and every node takes the lowest label that
// any rank found for it. A link whose ends still differ is broken, and goes to the next round as a
// link between their labels. One rank needs one round, and many ranks need few.
#include "pipeline/parallel/components.h"

#include "kernels/array/compact.h"
#include "kernels/array/primitives.h"
#include "kernels/mesh/components_kernels.h"
#include "kernels/mesh/ids_kernels.h"
#include "pipeline/parallel/comm.h"

void mp_follow_chains(mp_gid *targets, mp_lid own_nodes) {
  mp_index_map nodes = {.own = mp_distribution_from_count(own_nodes)};
  for (bool goes_on = true; goes_on;) {
    MP_SCRATCH mp_lid *node_to_target = mp_index_map_set_ghosts(&nodes, targets, own_nodes);
    MP_SCRATCH mp_gid *of_all = mp_index_map_with_ghosts(&nodes, targets, sizeof *targets);
    goes_on =
        mp_comm_reduce(MP_OP_OR, MP_LAUNCH(mp_jump, own_nodes, node_to_target, of_all, targets));
  }
  mp_index_map_free(&nodes);
}

static mp_lid *find_roots(mp_lid *parents, mp_lid count) {
  mp_lid *node_to_root = MP_NEW(mp_lid, count);
  MP_LAUNCH(mp_find_roots, count, parents, node_to_root);
  return node_to_root;
}

static mp_lid *join_locally(mp_lid count, const mp_ragged *links, const mp_lid *members) {
  MP_SCRATCH mp_lid *parents = mp_row_numbers(count);
  MP_LAUNCH(mp_unite_members, links->rows, *links, members, parents);
  return find_roots(parents, count);
}

// Pairs each node's label with its root's, where they differ.
static mp_gid *list_broken_links(const mp_lid *node_to_root, const mp_gid *labels, mp_lid count,
                                 mp_lid *pairs) {
  MP_SCRATCH int32_t *differs = MP_NEW(int32_t, count);
  MP_LAUNCH(mp_flag_broken_links, count, node_to_root, labels, differs);
  mp_row_map broken = mp_row_map_create(differs, NULL, count);
  *pairs = broken.new_rows;
  mp_gid *ends = MP_NEW(mp_gid, 2 * (int64_t)*pairs);
  MP_LAUNCH(mp_list_links, *pairs, broken.new_to_old, node_to_root, labels, ends);
  mp_row_map_free(&broken);
  return ends;
}

// One round. Returns the broken links.
static mp_gid *lower_labels(const mp_index_map *nodes, const mp_ragged *links,
                            const mp_lid *members, mp_gid *own_labels, mp_lid *pairs) {
  const mp_lid count = mp_index_map_count(nodes), owned = nodes->own.count;
  MP_SCRATCH mp_lid *node_to_root = join_locally(count, links, members);
  MP_SCRATCH mp_gid *root_labels = mp_index_map_highest(nodes);
  MP_LAUNCH(mp_lower_root_labels, count, node_to_root, mp_index_map_ids(nodes), own_labels,
            root_labels);
  MP_SCRATCH mp_gid *labels = mp_gather(root_labels, sizeof *labels, node_to_root, count);
  if (mp_ranks() > 1) {
    mp_index_map_reduce(nodes, labels, 1, MP_OP_MIN);
    mp_follow_chains(labels, owned);
    mp_index_map_bcast(nodes, labels, sizeof *labels);
  }
  mp_copy(own_labels, labels, (size_t)owned * sizeof *labels);
  *pairs = 0;
  return mp_ranks() > 1 ? list_broken_links(node_to_root, labels, count, pairs) : NULL;
}

static mp_gid *label_components(const mp_index_map *nodes, const mp_ragged *links,
                                const mp_lid *members) {
  mp_gid *labels = mp_sequence(nodes->own.first, nodes->own.count);
  mp_lid pairs;
  mp_gid *ends = lower_labels(nodes, links, members, labels, &pairs);
  mp_index_map linked = {.own = mp_distribution_from_count(nodes->own.count)};
  while (mp_comm_sum(pairs) > 0) {
    const mp_ragged broken = mp_ragged_uniform(pairs, 2);
    MP_SCRATCH mp_lid *end_to_node = mp_index_map_set_ghosts(&linked, ends, broken.items);
    mp_free(ends);
    ends = lower_labels(&linked, &broken, end_to_node, labels, &pairs);
  }
  mp_free(ends);
  mp_index_map_free(&linked);
  return labels;
}

static mp_gid *label_by_pairs(mp_lid own_nodes, const mp_gid *ends, mp_lid pairs) {
  mp_index_map nodes = {.own = mp_distribution_from_count(own_nodes)};
  const mp_ragged links = mp_ragged_uniform(pairs, 2);
  MP_SCRATCH mp_lid *members = mp_index_map_set_ghosts(&nodes, ends, links.items);
  mp_gid *labels = label_components(&nodes, &links, members);
  mp_index_map_free(&nodes);
  return labels;
}

mp_gid *mp_components_of_forest(mp_lid own_nodes, mp_lid *parents, const mp_gid *indices,
                                mp_lid copies) {
  MP_SCRATCH mp_lid *copy_to_root = find_roots(parents, copies);
  mp_lid pairs;
  MP_SCRATCH mp_gid *ends = list_broken_links(copy_to_root, indices, copies, &pairs);
  return label_by_pairs(own_nodes, ends, pairs);
}

// For each of this rank's trees, the lowest tree on any rank that ghosts join it to.
static mp_gid *join_trees(const mp_index_map *nodes, const mp_lid *node_to_tree,
                          const mp_distribution *trees) {
  MP_SCRATCH mp_gid *at_owners = mp_index_map_follow(nodes, node_to_tree, trees->first);
  MP_SCRATCH mp_gid *ends = MP_NEW(mp_gid, 2 * (int64_t)nodes->ghosts);
  MP_LAUNCH(mp_link_trees, nodes->ghosts, .node_to_tree = node_to_tree, .owned = nodes->own.count,
            .first_tree = trees->first, .at_owners = at_owners, .ends = ends);
  return label_by_pairs(trees->count, ends, nodes->ghosts);
}

mp_equivalence mp_components_of(const mp_index_map *nodes, mp_lid *parents) {
  const mp_lid count = mp_index_map_count(nodes);
  mp_lid *node_to_label = find_roots(parents, count);
  mp_free(parents);
  mp_row_map roots = mp_row_map_of_firsts(node_to_label, count);
  mp_corners_rewrite(node_to_label, count, roots.old_to_new, NULL, node_to_label);
  mp_row_map_free(&roots);

  mp_equivalence components = {.labels.own = mp_distribution_from_count(roots.new_rows),
                               .rows = count,
                               .row_to_label = node_to_label};
  if (mp_ranks() == 1)
    return components;
  MP_SCRATCH mp_gid *labels = join_trees(nodes, node_to_label, &components.labels.own);
  MP_SCRATCH mp_lid *tree_to_label =
      mp_index_map_set_ghosts(&components.labels, labels, roots.new_rows);
  mp_corners_rewrite(node_to_label, count, tree_to_label, NULL, node_to_label);
  return components;
}
