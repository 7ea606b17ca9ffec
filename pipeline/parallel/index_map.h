// Local numbers for distributed rows, such as vertices: a rank's own range of ids first, then its
// ghosts, which are copies of other ranks' rows. Calls that take or fill arrays are collective.
//
// The ids here are global indices: a row's position among those of all ranks, in rank order. They
// are a mesh's own ids only while it is in file order.
#pragma once

#include "kernels/array/combine_kernels.h"
#include "kernels/array/compact.h"
#include "kernels/array/indices.h"
#include "kernels/mesh/cells.h"
#include "pipeline/parallel/distribution.h"
#include "pipeline/parallel/route.h"

typedef struct {
  mp_distribution own;
  mp_lid ghosts;
  mp_gid *ghost_ids;       // Ascending, and so grouped by owner.
  mp_route to_owners;      // Of the ghosts.
  mp_lid *request_to_vert; // The own row behind each ghost that arrives by that route.
} mp_index_map;

static inline mp_lid mp_index_map_count(const mp_index_map *map) {
  return map->own.count + map->ghosts;
}

static inline mp_row_ids mp_index_map_ids(const mp_index_map *map) {
  return (mp_row_ids){map->own.first, map->own.count, map->ghost_ids};
}

void mp_index_map_free(mp_index_map *map);

// Returns the local index of each id, and replaces the ghosts by those that the ids need.
mp_lid *mp_index_map_set_ghosts(mp_index_map *map, const mp_gid *ids, mp_off count);
mp_lid *mp_index_map_set_stored_ghosts(mp_index_map *map, mp_stored_indices ids, mp_off count);

// The ids of the listed rows, or of the first `count` if `rows` is NULL. Not collective.
mp_gid *mp_ids_of_rows(mp_row_ids ids, const mp_lid *rows, mp_off count);

// The reverse of setting ghosts: the id of each local index. Not collective.
mp_gid *mp_index_map_to_global(const mp_index_map *map, const mp_lid *list, mp_off count);

// A new array with these own rows, then the ghosts' rows from their owners.
void *mp_index_map_with_ghosts(const mp_index_map *map, const void *own_rows, size_t row_bytes);

// Copies each own row to its ghosts. Here and below, arrays have the own rows, then the ghosts'.
void mp_index_map_bcast(const mp_index_map *map, void *rows, size_t row_bytes);
void mp_index_map_bcast_all(const mp_index_map *map, MP_HOST const mp_array_ref *arrays, int count);

// Takes a row for each entry of request_to_vert, and returns a row for each ghost.
void *mp_index_map_answer(const mp_index_map *map, MP_TAKES void *answers, size_t row_bytes);

// The ghosts' new ids, where each own row gets `first` + own_to_new[row]. With NULL, rows stay.
mp_gid *mp_index_map_follow(const mp_index_map *map, const mp_lid *own_to_new, mp_gid first);

// Nonzero for the ghosts, and for the own rows that are ghosts elsewhere. Not collective.
int32_t *mp_index_map_flag_shared(const mp_index_map *map);

// Raises an own row's flag if that of any of its ghosts is raised.
void mp_index_map_reduce_flags(const mp_index_map *map, int32_t *flags);

// A new array of values above any id or key, for MP_OP_MIN to start from.
int64_t *mp_index_map_highest(const mp_index_map *map);

// Combines the ghosts' rows of `width` integers into their owners' rows.
void mp_index_map_reduce(const mp_index_map *map, int64_t *rows, int width, mp_op op);

// The same, and copies the results back to the ghosts.
void mp_index_map_allreduce(const mp_index_map *map, int64_t *rows, int width, mp_op op);

// Fetches the rows with these ids from an array that is distributed in rank order.
void *mp_look_up(mp_lid own_count, const void *own_rows, size_t row_bytes, const mp_gid *ids,
                 mp_lid count);
