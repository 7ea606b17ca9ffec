#include "tests/support/support.h"

#include "kernels/math/trig.h"
#include "kernels/smooth/sinc.h"

Test(trig, agrees_with_the_c_library) {
  for (int turn = 0; turn < 100000; turn++) {
    const double x = test_random_real() * (turn % 2 ? 7 : 1e5), cosine = fabs(test_random_real());
    REQUIRE(fabs(mp_sin(x) - sin(x)) < 1e-15, "the sine of %a", x);
    REQUIRE(fabs(mp_cos(x) - cos(x)) < 1e-15, "the cosine of %a", x);
    REQUIRE(fabs(mp_acos(cosine) - acos(cosine)) < 1e-15, "the arc cosine of %a", cosine);
  }
  cr_assert_eq(mp_acos(1), 0);
}

static double response(const double *coefficients, int terms, double angle) {
  double sum = 0;
  for (int i = 0; i < terms; i++)
    sum += coefficients[i] * cos(i * angle);
  return sum;
}

// Including the short filters for which VTK's search runs away. Where it does not, its own
// filters amplify by a few percent.
Test(sinc, keeps_constants_never_amplifies_much_and_has_one_response_in_both_forms) {
  static const int lengths[] = {1, 2, 3, 4, 5, 10, 20, 100};
  static const double bands[] = {1e-6, 0.001, 0.01, 0.1, 0.5, 1, 1.5, 2};
  for (const int *passes = lengths; passes < lengths + MP_COUNT_OF(lengths); passes++)
    for (const double *band = bands; band < bands + MP_COUNT_OF(bands); band++) {
      MP_HOST_SCRATCH double *c = mp_sinc_coefficients(*passes, *band);
      MP_HOST_SCRATCH double *q = mp_sinc_displacement_coefficients(*passes, *band);
      cr_assert_float_eq(response(c, *passes + 1, 0), 1, 1e-14);
      for (int step = 0; step <= 50; step++) {
        const double angle = step * MP_PI / 100, gain = response(c, *passes + 1, angle);
        REQUIRE(fabs(gain) < 1.1, "%d passes, band %g: gain %g", *passes, *band, gain);
        REQUIRE(fabs(1 + 2 * (cos(angle) - 1) * response(q, *passes, angle) - gain) < 1e-11,
                "%d passes, band %g: the forms differ", *passes, *band);
      }
    }
}
