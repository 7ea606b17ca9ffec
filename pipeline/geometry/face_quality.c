#include "pipeline/geometry/face_quality.h"

#include "kernels/backend/memory.h"
#include "kernels/geometry/face_quality_kernels.h"
#include "pipeline/topology/sides.h"

double *mp_mesh_measure_faces(const mp_mesh *mesh, bool measures_skewness,
                              const int32_t *is_counted) {
  const mp_lid cells = mesh->own_cells.count;
  const bool is_volume = mesh->types & MP_SOLID_TYPES;
  MP_SCRATCH double *points = mp_mesh_points_with_ghosts(mesh),
                    *centroids = MP_NEW(double, 3 * (int64_t)cells);
  MP_SCRATCH int32_t *signs = MP_NEW(int32_t, cells);
  MP_LAUNCH(mp_find_centroids, cells, mesh->cells, points, centroids, signs);
  mp_sides faces = mp_sides_create(
      mesh, (mp_side_choice){is_volume, .types = is_volume ? MP_SOLID_TYPES : MP_POLYGON_TYPES});
  MP_SCRATCH int64_t *copies = mp_equivalence_sum(&faces.copies, NULL),
                     *bits = MP_NEW(int64_t, faces.copies.rows);
  mp_measure_faces_between_args args = {.list = faces.list,
                                        .side_to_label = faces.copies.row_to_label,
                                        .copies = copies,
                                        .points = points,
                                        .centroids = centroids,
                                        .signs = signs,
                                        .measures_skewness = measures_skewness,
                                        .negated_bits = MP_NEW_ZEROED(int64_t, cells)};
  for (int axis = 0; axis < 3; axis++) {
    MP_LAUNCH(mp_list_centroid_bits, faces.copies.rows, faces.list.side_to_cell, centroids, axis,
              bits);
    args.sums[axis] = mp_equivalence_sum(&faces.copies, bits);
  }
  mp_measure_faces_between(faces.copies.rows, args);
  for (int axis = 0; axis < 3; axis++)
    mp_free(args.sums[axis]);
  mp_sides_free(&faces);
  MP_LAUNCH(mp_finish_face_measures, cells, is_counted, args.negated_bits);
  return (double *)args.negated_bits;
}
