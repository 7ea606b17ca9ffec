#include "kernels/smooth/sinc.h"

#include "kernels/base/host.h"
#include "kernels/math/trig.h"

static double nuttall_window(int i, int passes) {
  const double angle = i * MP_PI / (passes + 1);
  return 0.355768 + 0.487396 * mp_cos(angle) + 0.144232 * mp_cos(2 * angle) +
         0.012604 * mp_cos(3 * angle);
}

static void set_windowed_sinc(double *c, int passes, double cutoff) {
  c[0] = nuttall_window(0, passes) * cutoff / MP_PI;
  for (int i = 1; i <= passes; i++)
    c[i] = 2 * nuttall_window(i, passes) * mp_sin(i * cutoff) / (i * MP_PI);
}

// The sum of c[i] T_i(cos angle).
static double chebyshev_sum(const double *c, int passes, double angle) {
  double sum = 0;
  for (int i = 0; i <= passes; i++)
    sum += c[i] * mp_cos(i * angle);
  return sum;
}

static const double close_enough = 1e-3;

// Moves the cutoff until the gain at the pass band's edge is 1. The slope is not the true
// derivative and the tolerance is loose, but both are VTK's, and the result depends on them.
// Returns false if the search diverges, as it does for some very short filters.
static bool search_cutoff_as_vtk(double *c, int passes, double edge) {
  const int max_rounds = 500;
  const double runaway_cutoff = 1e6;
  MP_HOST_SCRATCH double *slope = MP_HOST_NEW(double, passes + 1);
  double cutoff = edge, error = 1;
  for (int round = 0; round < max_rounds && fabs(cutoff) < runaway_cutoff; round++) {
    set_windowed_sinc(c, passes, cutoff);
    error = chebyshev_sum(c, passes, edge) - 1;
    if (passes == 1 || fabs(error) < close_enough)
      return true;
    for (int i = passes - 2; i >= 0; i--)
      slope[i] = slope[i + 2] + 2 * (i + 1) * c[i + 1];
    cutoff -= error / chebyshev_sum(slope, passes, edge);
  }
  return fabs(error) < 10 * close_enough && fabs(cutoff) < runaway_cutoff;
}

// A cutoff of pi passes everything, so bisection always has an answer.
static void bisect_cutoff(double *c, int passes, double edge) {
  double low = edge, high = MP_PI;
  for (int round = 0; round < 40; round++) {
    const double middle = (low + high) / 2;
    set_windowed_sinc(c, passes, middle);
    if (chebyshev_sum(c, passes, edge) < 1 - close_enough)
      low = middle;
    else
      high = middle;
  }
}

double *mp_sinc_coefficients(int passes, double pass_band) {
  double *c = MP_HOST_NEW(double, passes + 1);
  const double edge = mp_acos(1 - pass_band / 2);
  if (!search_cutoff_as_vtk(c, passes, edge))
    bisect_cutoff(c, passes, edge);
  const double sum = chebyshev_sum(c, passes, 0);
  for (int i = 0; i <= passes; i++)
    c[i] /= sum;
  return c;
}

// T_i(u) - 1 = (u - 1) (i + 2 times the sum of (i - k) T_k(u) for 0 < k < i), and M - I is half
// of A - I. So q[k] is the sum of (i - k) c[i] over i > k, halved for k = 0.
double *mp_sinc_displacement_coefficients(int passes, double pass_band) {
  MP_HOST_SCRATCH double *c = mp_sinc_coefficients(passes, pass_band);
  double *q = MP_HOST_NEW(double, passes);
  double tail = 0, weighted_tail = 0;
  for (int k = passes - 1; k >= 0; k--) {
    tail += c[k + 1];
    q[k] = weighted_tail += tail;
  }
  q[0] /= 2;
  return q;
}
