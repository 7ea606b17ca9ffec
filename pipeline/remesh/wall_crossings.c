#include "pipeline/remesh/wall_crossings.h"

#include "kernels/array/primitives.h"
#include "pipeline/geometry/crossings.h"
#include "pipeline/geometry/skin.h"
#include "pipeline/parallel/comm.h"

// Turns a sink that has counted into one with room for its faces, and after them the frozen ones.
static mp_wall_sink make_room(mp_wall_sink counted, mp_lid rows, const mp_wall_list *frozen,
                              mp_lid *count) {
  mp_lid listed;
  const mp_lid *firsts = mp_scan_rows(counted.counts, rows, &listed);
  mp_free(counted.counts);
  *count = mp_narrow(3 * ((int64_t)listed + frozen->count)) / 3;
  const int64_t corners = 3 * (int64_t)*count, before = 3 * (int64_t)listed;
  const mp_trial_walls walls = {MP_NEW(double, 3 * corners), MP_NEW(mp_gid, corners),
                                MP_NEW(mp_lid, corners), MP_NEW(uint8_t, *count)};
  const size_t faces = (size_t)frozen->count;
  if (faces > 0 && !mp_failed()) {
    mp_copy(walls.points + 3 * before, frozen->walls.points, 3 * faces * sizeof(mp_vec));
    mp_copy(walls.names + before, frozen->walls.names, 3 * faces * sizeof(mp_gid));
    mp_copy(walls.culprits + before, frozen->walls.culprits, 3 * faces * sizeof(mp_lid));
    mp_copy(walls.states + listed, frozen->walls.states, faces);
  }
  return (mp_wall_sink){NULL, firsts, walls};
}

// Runs a kernel that ends in a sink twice: to count, and to fill `list`.
#define LIST(kernel, list, frozen, rows, ...)                                                      \
  do {                                                                                             \
    kernel##_args args = {__VA_ARGS__, .sink = {.counts = MP_NEW(int32_t, rows)}};                 \
    kernel(rows, args);                                                                            \
    args.sink = make_room(args.sink, rows, frozen, &(list).count);                                 \
    kernel(rows, args);                                                                            \
    mp_free(args.sink.firsts);                                                                     \
    (list).walls = args.sink.walls;                                                                \
  } while (false)

mp_wall_list mp_list_frozen_faces(mp_mesh *mesh, const int32_t *is_frozen) {
  MP_SCRATCH double *points = mp_mesh_points_with_ghosts(mesh);
  mp_skin skin = mp_skin_of(mesh);
  mp_skin_triangles cut = mp_cut_polygons(&skin.faces.cells, skin.faces.types, points);
  mp_wall_list frozen;
  LIST(mp_list_frozen_walls, frozen, &(mp_wall_list){0}, cut.count, .corners = cut.corners,
       .triangle_to_face = cut.triangle_to_face, .face_to_cell = skin.face_to_cell,
       .is_frozen = is_frozen, .points = points);
  mp_skin_triangles_free(&cut);
  mp_skin_free(&skin);
  return frozen;
}

void mp_wall_list_free(mp_wall_list *list) {
  MP_FREE(list->walls.points);
  MP_FREE(list->walls.names);
  MP_FREE(list->walls.culprits);
  MP_FREE(list->walls.states);
}

static bool blame(MP_TAKES mp_wall_list list, int32_t *is_blamed) {
  MP_SCRATCH mp_lid *corners = mp_row_numbers(3 * list.count);
  MP_SCRATCH mp_lid *order = mp_order_faces(corners, list.walls.points, list.count);
  const mp_array_ref arrays[] = {{&corners, 3 * sizeof *corners}, {&list.walls.states, 1}};
  mp_arrays_gather(arrays, MP_COUNT_OF(arrays), order, list.count, list.count);
  MP_SCRATCH int32_t *crosses = mp_find_new_crossings(
      &(mp_faces){corners, list.walls.states, .now = {list.walls.points, list.walls.names}},
      list.count);
  const uint64_t blamed =
      MP_LAUNCH(mp_blame_culprits, list.count, corners, list.walls.culprits, crosses, is_blamed);
  mp_wall_list_free(&list);
  return mp_comm_sum((int64_t)blamed) > 0;
}

bool mp_blame_crossing_changes(const mp_wall_list *frozen, const mp_contest *contest,
                               int32_t *is_blamed) {
  mp_wall_list list;
  LIST(mp_list_changed_walls, list, frozen, contest->complex.cell_count, .contest = *contest);
  return blame(list, is_blamed);
}

bool mp_blame_crossing_moves(const mp_wall_list *frozen, const mp_moves *moves,
                             const mp_index_map *verts, int32_t *is_blamed) {
  mp_wall_list list;
  LIST(mp_list_moved_walls, list, frozen, moves->view.complex.cell_count, .moves = *moves);
  const bool blames = blame(list, is_blamed);
  mp_index_map_reduce_flags(verts, is_blamed);
  return blames;
}
