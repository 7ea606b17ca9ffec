#include "kernels/geometry/box_tree.h"

#include "kernels/backend/memory.h"
#include "kernels/base/host.h"
#include "kernels/geometry/box_tree_kernels.h"

static mp_lid families_of(const mp_box_tree *tree, int level) {
  return tree->level_starts[level + 1] - tree->level_starts[level];
}

mp_box_tree mp_box_tree_create(const mp_box *boxes, const uint8_t *states, mp_lid count) {
  mp_box_tree tree = {.origin = MP_NEW_ZEROED(mp_vec, 1)};
  for (mp_lid below = count; below > (tree.levels > 0); tree.levels++) {
    below = (below - 1) / MP_BRANCHES + 1;
    tree.level_starts[tree.levels + 1] = tree.level_starts[tree.levels] + below;
  }
  tree.families = MP_NEW(mp_box_family, tree.level_starts[tree.levels]);
  MP_LAUNCH(mp_choose_origin, count > 0, boxes, count, tree.origin);
  MP_LAUNCH(mp_round_boxes, count > 0 ? families_of(&tree, 0) : 0, tree, boxes, states, count);
  for (int level = 1; level < tree.levels; level++)
    MP_LAUNCH(mp_bound_families, families_of(&tree, level), tree, level);
  return tree;
}

mp_box_tree mp_box_tree_of_triangles(const mp_triangle *triangles, mp_lid count) {
  MP_SCRATCH mp_box *boxes = MP_NEW(mp_box, count);
  MP_LAUNCH(mp_surround_triangles, count, triangles, 0, boxes);
  return mp_box_tree_create(boxes, NULL, count);
}

void mp_box_tree_free(mp_box_tree *tree) {
  MP_FREE(tree->families);
  MP_FREE(tree->origin);
}

mp_box *mp_box_tree_outline(const mp_box_tree *tree, int count) {
  int level = 0;
  while (level + 1 < tree->levels && families_of(tree, level) > count / MP_BRANCHES)
    level++;
  MP_SCRATCH mp_box *boxes = MP_NEW(mp_box, count);
  MP_LAUNCH(mp_widen_floats, count, *tree, level, boxes);
  mp_box *outline = MP_HOST_NEW(mp_box, count);
  mp_download(outline, boxes, (size_t)count * sizeof *outline);
  return outline;
}
