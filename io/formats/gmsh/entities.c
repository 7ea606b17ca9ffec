#include "io/formats/gmsh/entities.h"

#include "kernels/base/host.h"

#include <inttypes.h>
#include <stdlib.h>

static int compare_magnitudes(const void *one, const void *other) {
  const int64_t a = imaxabs(*(const int64_t *)one), b = imaxabs(*(const int64_t *)other);
  return (a > b) - (a < b);
}

static void read_groups(mp_source *source, mp_gmsh_scanner *scanner, mp_gmsh_entity *entity) {
  const int64_t count =
      mp_gmsh_read_count(scanner, mp_gmsh_width(scanner->encoding, MP_GMSH_INT), "physical tags");
  for (int64_t at = 0; at < count && !mp_failed(); at++) {
    const int64_t tag = mp_gmsh_read_integer(scanner, MP_GMSH_INT);
    if (tag == INT64_MIN)
      mp_gmsh_refuse(scanner, "the physical tag %" PRId64 " is out of range", tag);
    else if (tag != 0)
      *MP_APPEND(entity->groups, entity->group_count) = tag;
  }
  if (entity->groups)
    qsort(mp_source_keep(source, entity->groups), (size_t)entity->group_count, sizeof(int64_t),
          compare_magnitudes);
}

static void pass_list(mp_gmsh_scanner *scanner, const char *what) {
  mp_gmsh_pass_rows(scanner, mp_gmsh_read_integer(scanner, MP_GMSH_SIZE),
                    mp_gmsh_width(scanner->encoding, MP_GMSH_INT), what);
}

static mp_gmsh_entity read_entity(mp_source *source, mp_gmsh_scanner *scanner, int dimension,
                                  bool is_partitioned) {
  mp_gmsh_entity entity = {dimension, .tag = mp_gmsh_read_integer(scanner, MP_GMSH_INT)};
  if (is_partitioned) {
    entity.is_between_partitions = mp_gmsh_read_integer(scanner, MP_GMSH_INT) > dimension;
    mp_gmsh_read_integer(scanner, MP_GMSH_INT); // The parent's tag, after its dimension.
    pass_list(scanner, "partitions");
  }
  mp_gmsh_pass_rows(scanner, dimension == 0 ? 3 : 6, mp_gmsh_width(scanner->encoding, MP_GMSH_REAL),
                    "coordinates");
  read_groups(source, scanner, &entity);
  if (entity.is_between_partitions)
    entity.group_count = 0; // They are its parent's, and of that dimension.
  if (dimension > 0)
    pass_list(scanner, "bounding entities");
  return entity;
}

static void read_all(mp_source *source, mp_gmsh_scanner *scanner, mp_gmsh_entities *all,
                     bool are_partitioned) {
  int64_t counts[4];
  for (int dimension = 0; dimension < 4; dimension++)
    counts[dimension] = mp_gmsh_read_count(scanner, 5, "entities");
  for (int dimension = 0; dimension < 4; dimension++)
    for (int64_t at = 0; at < counts[dimension] && !mp_failed(); at++)
      *MP_APPEND(all->entities, all->count) =
          read_entity(source, scanner, dimension, are_partitioned);
}

void mp_gmsh_read_entities(mp_source *source, mp_gmsh_scanner *scanner, mp_gmsh_entities *all) {
  read_all(source, scanner, all, false);
}

void mp_gmsh_read_partitioned_entities(mp_source *source, mp_gmsh_scanner *scanner,
                                       mp_gmsh_entities *all) {
  mp_gmsh_read_integer(scanner, MP_GMSH_SIZE); // The number of partitions.
  const int64_t ghosts = mp_gmsh_read_count(scanner, 2, "ghost entities");
  for (int64_t at = 0; at < ghosts && !mp_failed(); at++) {
    MP_APPEND(all->ghosts, all->ghost_count)->tag = mp_gmsh_read_integer(scanner, MP_GMSH_INT);
    mp_gmsh_read_integer(scanner, MP_GMSH_INT); // Its partition.
  }
  read_all(source, scanner, all, true);
}

static int compare_entities(const void *one, const void *other) {
  const mp_gmsh_entity *a = one, *b = other;
  return a->dimension != b->dimension ? a->dimension - b->dimension
                                      : (a->tag > b->tag) - (a->tag < b->tag);
}

void mp_gmsh_sort_entities(mp_gmsh_entities *all) {
  if (all->entities)
    qsort(all->entities, (size_t)all->count, sizeof *all->entities, compare_entities);
  if (all->ghosts)
    qsort(all->ghosts, (size_t)all->ghost_count, sizeof *all->ghosts, compare_entities);
}

static const mp_gmsh_entity *search(const mp_gmsh_entity *list, int count, int dimension,
                                    int64_t tag) {
  const mp_gmsh_entity key = {.dimension = dimension, .tag = tag};
  return list ? bsearch(&key, list, (size_t)count, sizeof key, compare_entities) : NULL;
}

mp_gmsh_entity mp_gmsh_find_entity(const mp_gmsh_entities *all, int dimension, int64_t tag) {
  const mp_gmsh_entity *found = search(all->entities, all->count, dimension, tag);
  return found ? *found : (mp_gmsh_entity){.dimension = dimension, .tag = tag};
}

// The file does not give a ghost's dimension, and lists no ghost among the other entities.
bool mp_gmsh_is_ghost(const mp_gmsh_entities *all, int dimension, int64_t tag) {
  return search(all->ghosts, all->ghost_count, 0, tag) &&
         !search(all->entities, all->count, dimension, tag);
}

int mp_gmsh_side_in_group(const mp_gmsh_entity *entity, int64_t group) {
  const int64_t *found = entity->group_count > 0 && group > 0
                             ? bsearch(&group, entity->groups, (size_t)entity->group_count,
                                       sizeof group, compare_magnitudes)
                             : NULL;
  return !found ? 0 : *found > 0 ? 1 : 2;
}
