#include "pipeline/geometry/motion.h"

#include "kernels/base/status.h"

void mp_motion_check(const mp_motion_options *options) {
  MP_CHECK_RANGE_OR_OFF(options, rotate, -360, 360);
  if (isnan(options->rotate) && !(isnan(options->axis.x) && isnan(options->center.x)))
    mp_refuse(isnan(options->axis.x) ? "center" : "axis",
              "axis and center belong to a rotation; add rotate, in degrees");
  if (mp_vec_norm2(options->axis) == 0)
    mp_refuse("axis", "the axis must not be zero");
}

static mp_vec given_or(mp_vec given, mp_vec otherwise) {
  return isnan(given.x) ? otherwise : given;
}

mp_rigid_motion mp_motion_of(const mp_motion_options *options, double share) {
  const mp_vec zero = mp_vec_of(0, 0, 0);
  return (mp_rigid_motion){mp_turn_about(mp_vec_normalize(given_or(options->axis, mp_axis(2))),
                                         isnan(options->rotate) ? 0 : share * options->rotate),
                           given_or(options->center, zero),
                           mp_vec_scale(share, given_or(options->translate, zero))};
}
