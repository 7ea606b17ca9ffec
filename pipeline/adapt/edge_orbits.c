#include "pipeline/adapt/edge_orbits.h"

#include "kernels/adapt/edge_orbits_kernels.h"
#include "kernels/array/primitives.h"

// NULL if no vertex has an image or a twin. `*tolerance` gets that by which they match.
static int32_t *flag_side_edges(const mp_mesh *mesh, const mp_edges *edges, mp_lid sides,
                                double *tolerance) {
  mp_orbits verts =
      mesh->schema.periodicity.count > 0 ? mp_mesh_find_orbits(mesh) : mp_mesh_find_twins(mesh);
  if (!verts.exist)
    return NULL;
  MP_SCRATCH int32_t *has_image = MP_NEW_ZEROED(int32_t, mp_index_map_count(&mesh->verts));
  mp_orbits_flag_members(&verts, has_image);
  *tolerance = verts.tolerance;
  mp_orbits_free(&verts);
  mp_index_map_bcast(&mesh->verts, has_image, sizeof *has_image);
  int32_t *flags = MP_NEW(int32_t, sides);
  MP_LAUNCH(mp_flag_side_edges, sides, *edges, has_image, flags);
  return flags;
}

static void share_places(const mp_orbits *orbits, const mp_index_map *labels, mp_edges *edges) {
  const mp_equivalence *members = &orbits->members;
  mp_take_shared_places_args taken = {orbits->member_to_row, members->row_to_label,
                                      .edge_to_shared = MP_NEW(mp_lid, mp_index_map_count(labels)),
                                      .places = MP_NEW(mp_edge_place, members->rows)};
  MP_SCRATCH int64_t *offers = MP_NEW(int64_t, members->rows);
  for (int word = 0; word < MP_PLACE_WORDS; word++) {
    MP_LAUNCH(mp_offer_place_word, members->rows, .edges = *edges,
              .member_to_side = orbits->member_to_row, .member_to_orbit = members->row_to_label,
              .word = word, .least_lows = taken.words[1], .offers = offers);
    taken.words[word] = mp_equivalence_least(members, offers);
  }
  mp_fill(taken.edge_to_shared, 0xff, (size_t)labels->own.count * sizeof *taken.edge_to_shared);
  mp_take_shared_places(members->rows, taken);
  for (int word = 0; word < MP_PLACE_WORDS; word++)
    mp_free(taken.words[word]);

  mp_edge_place *answers = MP_NEW(mp_edge_place, labels->to_owners.arrived);
  MP_LAUNCH(mp_answer_places, labels->to_owners.arrived, labels->request_to_vert,
            taken.edge_to_shared, taken.places, answers);
  MP_SCRATCH mp_edge_place *of_ghosts = mp_index_map_answer(labels, answers, sizeof *answers);
  MP_LAUNCH(mp_link_ghost_places, labels->ghosts, of_ghosts, labels->own.count, members->rows,
            taken.edge_to_shared);
  edges->edge_to_shared = taken.edge_to_shared;
  edges->shared_places =
      mp_join(taken.places, members->rows, of_ghosts, labels->ghosts, sizeof *of_ghosts);
  mp_free(taken.places);
}

mp_orbits mp_edges_find_orbits(const mp_mesh *mesh, const mp_index_map *labels, mp_edges *edges) {
  double tolerance = 0;
  MP_SCRATCH int32_t *may_have_image = flag_side_edges(mesh, edges, labels->own.count, &tolerance);
  if (!may_have_image)
    return (mp_orbits){0};
  mp_row_map chosen = mp_row_map_create(may_have_image, NULL, labels->own.count);
  MP_SCRATCH double *points = MP_NEW(double, 3 * (int64_t)chosen.new_rows),
                    *spacings = MP_NEW(double, chosen.new_rows);
  mp_side_points middles = {chosen.new_rows, points, spacings, .tolerance = tolerance};
  MP_LAUNCH(mp_list_edge_middles, middles.count, *edges, chosen.new_to_old, middles);
  middles.box = mp_box_of(points, middles.count);
  const mp_orbits orbits = mp_orbits_of_points(mesh, &middles, mesh->schema.periodicity.count > 0);
  mp_corners_rewrite(orbits.member_to_row, orbits.members.rows, chosen.new_to_old, NULL,
                     orbits.member_to_row);
  mp_row_map_free(&chosen);
  if (orbits.exist)
    share_places(&orbits, labels, edges);
  return orbits;
}
