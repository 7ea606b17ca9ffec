#include "io/formats/gmsh/groups.h"

#include "kernels/base/host.h"

#include <inttypes.h>
#include <stdlib.h>

void mp_gmsh_mention_group(mp_gmsh_groups *groups, int dimension, int64_t tag) {
  const mp_gmsh_group group = {dimension, tag, .mention = groups->count};
  *MP_APPEND(groups->groups, groups->count) = group;
}

void mp_gmsh_read_names(mp_gmsh_scanner *scanner, mp_gmsh_groups *groups) {
  for (int64_t left = mp_gmsh_read_count_line(scanner, "names"); left > 0; left--) {
    mp_cursor line = mp_gmsh_read_line(scanner);
    int64_t dimension, tag;
    if (!mp_cursor_read_integer(&line, &dimension) || !mp_cursor_read_integer(&line, &tag))
      return;
    if (dimension < 0 || dimension > 3) {
      MP_CURSOR_REFUSE(&line, "a group's dimension must be from 0 to 3, not %" PRId64, dimension);
      return;
    }
    mp_gmsh_mention_group(groups, (int)dimension, tag);
    groups->groups[groups->count - 1].name = mp_gmsh_unquote(&line);
  }
}

static int compare_groups(const void *one, const void *other) {
  const mp_gmsh_group *a = one, *b = other;
  return a->dimension != b->dimension ? a->dimension - b->dimension
                                      : (a->tag > b->tag) - (a->tag < b->tag);
}

static int compare_mentions(const void *one, const void *other) {
  const int order = compare_groups(one, other);
  return order ? order
               : ((const mp_gmsh_group *)one)->mention - ((const mp_gmsh_group *)other)->mention;
}

mp_gmsh_group *mp_gmsh_find_group(const mp_gmsh_groups *groups, int dimension, int64_t tag) {
  const mp_gmsh_group key = {.dimension = dimension, .tag = tag};
  return bsearch(&key, groups->groups, (size_t)groups->count, sizeof key, compare_groups);
}

static void keep_first_mentions(mp_gmsh_groups *groups) {
  mp_gmsh_group *all = groups->groups;
  qsort(all, (size_t)groups->count, sizeof *all, compare_mentions);
  int kept = 1;
  for (int at = 1; at < groups->count; at++)
    if (compare_groups(&all[kept - 1], &all[at]) != 0)
      all[kept++] = all[at];
    else
      free(all[at].name);
  groups->count = kept;
}

static const char *name_of(const mp_gmsh_group *group) {
  return group->name ? group->name : "";
}

// Curves and surfaces of a volume both make facet sets, which must differ in their name or id.
static char *name_set(const mp_gmsh_groups *groups, const mp_gmsh_group *group, int dimension) {
  const mp_gmsh_group *twin =
      group->dimension == 1 && dimension == 3 ? mp_gmsh_find_group(groups, 2, group->tag) : NULL;
  if (!twin || strcmp(name_of(twin), name_of(group)) != 0)
    return mp_text_copy(name_of(group));
  char *name = name_of(group)[0] ? mp_format("%s_curves", group->name)
                                 : mp_format("curves_%" PRId64, group->tag);
  mp_warn("the physical curve %" PRId64 " becomes the set \"%s\", as a physical surface has its "
          "tag and name",
          group->tag, name);
  return name;
}

static void open_set(mp_source *source, const mp_gmsh_groups *groups, mp_gmsh_group *group,
                     int dimension) {
  MP_HOST_SCRATCH char *name = name_set(groups, group, dimension);
  const mp_set_kind kind = group->dimension == 0          ? MP_NODE_SET
                           : group->dimension < dimension ? MP_FACET_SET
                                                          : MP_BLOCK;
  const mp_source_set *set = mp_source_sets_open(
      &source->sets, (mp_source_set){.set = {name, kind, true, .id = group->tag}});
  group->set = (int)(set - source->sets.sets);
}

bool mp_gmsh_open_sets(mp_source *source, mp_gmsh_groups *groups, int dimension) {
  if (!source->options->sets || groups->count == 0 || mp_failed())
    return false;
  // In the file's order, since of two blocks that overlap the later becomes a set of cells.
  const int mentions = groups->count;
  MP_HOST_SCRATCH mp_gmsh_group **by_mention = MP_HOST_NEW(mp_gmsh_group *, mentions);
  keep_first_mentions(groups);
  if (groups->count > MP_MAX_SETS)
    return mp_fail(MP_BAD_INPUT,
                   "%s has %d physical groups, and a mesh may have %d sets; input.sets = false "
                   "leaves them out",
                   source->options->path, groups->count, MP_MAX_SETS);
  for (int at = 0; at < groups->count; at++)
    by_mention[groups->groups[at].mention] = &groups->groups[at];
  for (int at = 0; at < mentions; at++)
    if (by_mention[at])
      open_set(source, groups, by_mention[at], dimension);
  return true;
}

void mp_gmsh_warn_of_ungrouped_points(int64_t count) {
  if (count > 0)
    mp_warn("%" PRId64 " point elements are left out, as they are in no physical group; their "
            "nodes stay",
            count);
}

void mp_gmsh_groups_free(mp_gmsh_groups *groups) {
  for (int at = 0; at < groups->count; at++)
    free(groups->groups[at].name);
  free(groups->groups);
}
