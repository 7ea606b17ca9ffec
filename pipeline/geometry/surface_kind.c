#include "pipeline/geometry/surface_kind.h"

#include "kernels/geometry/boundary_kernels.h"
#include "pipeline/geometry/boundary.h"
#include "pipeline/mesh/measure.h"
#include "pipeline/parallel/comm.h"
#include "pipeline/parallel/statistics.h"

// For each vertex, on average.
typedef struct {
  double edges, on_lines, corners;
} line_shares;

static line_shares measure_lines(const mp_mesh *mesh, const double *points, double crease_cosine) {
  const double turn = 40; // More than round a coarse bore, and less than round a voxel.
  mp_boundary boundary =
      mp_boundary_find(mesh, points, NULL, crease_cosine, mp_cosine_beyond(turn));
  const mp_lid verts = mesh->verts.own.count;
  MP_SCRATCH int32_t *flags = MP_NEW(int32_t, verts);
  double shares[MP_CORNER_VERTEX + 1];
  for (mp_vertex_class kind = MP_RIDGE_VERTEX; kind <= MP_CORNER_VERTEX; kind++) {
    MP_LAUNCH(mp_flag_sliders, verts, boundary.features, kind, NULL, flags);
    shares[kind] = (double)mp_count_flags(flags, verts) / (double)mesh->verts.own.total;
  }
  const double edges =
      (double)mp_comm_sum(boundary.features.layout.items) / (double)mesh->verts.own.total;
  mp_boundary_free(&boundary);
  return (line_shares){edges, shares[MP_RIDGE_VERTEX] + shares[MP_CORNER_VERTEX],
                       shares[MP_CORNER_VERTEX]};
}

static bool has_even_faces(const mp_mesh *mesh) {
  MP_SCRATCH double *areas = mp_mesh_cell_measures(mesh);
  const mp_sample sample = {areas, NULL};
  return mp_largest_of(sample, mesh->own_cells.count) <
         8 * mp_mean_of(sample, mesh->own_cells.count, 1);
}

mp_surface_kind mp_mesh_guess_surface_kind(mp_mesh *mesh) {
  const mp_overlap *overlap = mp_overlap_of(mesh);
  MP_SCRATCH double *points = mp_overlap_fetched(overlap, mesh->points, sizeof(mp_vec));
  const line_shares rims = measure_lines(mesh, points, mp_cosine_beyond(NAN)),
                    sharp = measure_lines(mesh, points, mp_cosine_beyond(75)),
                    bent = measure_lines(mesh, points, mp_cosine_beyond(30)),
                    curved = measure_lines(mesh, points, mp_cosine_beyond(0.05)),
                    all = measure_lines(mesh, points, 2);
  // A CAD part has many edges near a right angle, and few between that and the gentle bends of its
  // faces. In a noisy surface, sharper angles are steadily rarer.
  const double creases = sharp.on_lines - rims.on_lines, bends = bent.on_lines - rims.on_lines;
  const bool has_creases = creases > 0 && 2 * creases > bends;
  // Planes and cylinders give edges with no bend at all, and so do voxels. A measurement does not.
  const double flat = 1 - curved.edges / all.edges;
  // Steps and noise make short lines all over, between faces of one size.
  const bool is_rough = mesh->own_cells.total >= 200 && has_even_faces(mesh) &&
                        (bent.corners - rims.corners > 0.15 || (bends > 0.15 && !has_creases));
  if (is_rough)
    return flat > 0.02 ? MP_VOXEL_SURFACE : MP_SCANNED_SURFACE;
  // Where all faces are curved, only the creases tell: a scan's are ragged, and break off.
  const bool has_clean_creases = bends > 0 && bent.corners - rims.corners < 0.05 * bends;
  if (flat > (has_creases ? 0.02 : 0.1) || (has_creases && bends > 0.5) || has_clean_creases)
    return MP_CAD_SURFACE;
  return has_creases ? MP_CREASED_SCAN : MP_SCANNED_SURFACE;
}
