#include "kernels/lines.h"

#include "kernels/bodies/lines.h"
#include "kernels/memory.h"
#include "kernels/trig.h"

double mp_cosine_beyond(double degrees) {
  const double rounding = 1e-14; // So that a right angle is never more than 90 degrees.
  return isnan(degrees) ? -2 : mp_cos(degrees * (MP_PI / 180)) - rounding;
}

double mp_corner_cosine(double feature_angle) {
  return mp_cosine_beyond(isnan(feature_angle) ? 30 : feature_angle);
}

mp_lines mp_lines_find(const mp_lines_source *source) {
  const mp_lid verts = source->stars.layout.rows;
  MP_SCRATCH mp_spoke *spokes = MP_NEW(mp_spoke, 2 * source->stars.layout.items);
  MP_SCRATCH int32_t *counts = MP_NEW(int32_t, verts);
  mp_lines lines = {.holds = MP_NEW(uint8_t, verts)};
  MP_LAUNCH(mp_find_lines, verts, *source, spokes, counts, lines.holds);
  lines.layout = mp_ragged_from_lengths(counts, verts);
  lines.ends = MP_NEW(mp_lid, lines.layout.items);
  MP_LAUNCH(mp_pack_lines, verts, source->stars.layout, spokes, lines);
  return lines;
}

void mp_lines_free(mp_lines *lines) {
  mp_ragged_free(&lines->layout);
  MP_FREE(lines->ends);
  MP_FREE(lines->holds);
}
