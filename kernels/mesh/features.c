#include "kernels/mesh/features.h"

#include "kernels/backend/memory.h"
#include "kernels/math/trig.h"
#include "kernels/mesh/features_kernels.h"

double mp_cosine_beyond(double degrees) {
  const double rounding = 1e-14; // So that a right angle is never more than 90 degrees.
  return isnan(degrees) ? -2 : mp_cos(degrees * (MP_PI / 180)) - rounding;
}

double mp_corner_cosine(double feature_angle) {
  return mp_cosine_beyond(isnan(feature_angle) ? 30 : feature_angle);
}

mp_feature_edges mp_feature_edges_find(const mp_feature_edges_source *source) {
  const mp_lid verts = source->stars.layout.rows;
  MP_SCRATCH mp_spoke *spokes = MP_NEW(mp_spoke, 2 * source->stars.layout.items);
  MP_SCRATCH int32_t *counts = MP_NEW(int32_t, verts);
  mp_feature_edges features = {.classes = MP_NEW(uint8_t, verts)};
  MP_LAUNCH(mp_find_features, verts, *source, spokes, counts, features.classes);
  features.layout = mp_ragged_from_lengths(counts, verts);
  features.ends = MP_NEW(mp_lid, features.layout.items);
  MP_LAUNCH(mp_pack_features, verts, source->stars.layout, spokes, features);
  return features;
}

void mp_feature_edges_free(mp_feature_edges *features) {
  mp_ragged_free(&features->layout);
  MP_FREE(features->ends);
  MP_FREE(features->classes);
}
