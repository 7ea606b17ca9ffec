// A rank's vertices: a block of its own, then ghosts of those that its cells use on other ranks.
// Calls that take or fill arrays are collective, and the arrays are on the back end.
#pragma once

#include "kernels/array/combine_kernels.h"
#include "kernels/mesh/cells.h"
#include "pipeline/parallel/distribution.h"
#include "pipeline/parallel/route.h"

typedef struct {
  mp_distribution own;
  mp_lid ghosts;
  mp_gid *ghost_ids;       // Ascending, and so grouped by owner.
  mp_route to_owners;      // Of the ghosts.
  mp_lid *request_to_vert; // The own vertex behind each ghost that arrives by that route.
} mp_index_map;

static inline mp_lid mp_index_map_count(const mp_index_map *verts) {
  return verts->own.count + verts->ghosts;
}

static inline mp_vert_ids mp_index_map_ids(const mp_index_map *verts) {
  return (mp_vert_ids){verts->own.first, verts->own.count, verts->ghost_ids};
}

void mp_index_map_free(mp_index_map *verts);

// Returns the local index of each id, and replaces the ghosts by those that the ids need.
mp_lid *mp_index_map_set_ghosts(mp_index_map *verts, const mp_gid *ids, mp_off count);

// The reverse: the id of each local index. Not collective.
mp_gid *mp_index_map_to_global(const mp_index_map *verts, const mp_lid *list, mp_off count);

// A new array with these rows of the own vertices, then those of the ghosts.
void *mp_index_map_with_ghosts(const mp_index_map *verts, const void *own_rows, size_t row_bytes);

// These take a row for each vertex, own and ghost. The first copies own rows to their ghosts; the
// second raises an own vertex's flag if any of its ghosts' is raised.
void mp_index_map_bcast(const mp_index_map *verts, void *rows, size_t row_bytes);
void mp_index_map_reduce_flags(const mp_index_map *verts, int32_t *flags);

// A row for each vertex that is above any id or key, for MP_OP_MIN to start from.
int64_t *mp_index_map_highest(const mp_index_map *verts);

// Pools each vertex's rows of `width` integers from all its copies. The first leaves the result
// with the owner, and the second with the ghosts too.
void mp_index_map_reduce(const mp_index_map *verts, int64_t *rows, int width, mp_op op);
void mp_index_map_allreduce(const mp_index_map *verts, int64_t *rows, int width, mp_op op);

// The rows with these ids, of an array of which each rank holds a block.
void *mp_look_up(mp_lid own_count, const void *own_rows, size_t row_bytes, const mp_gid *ids,
                 mp_lid count);
