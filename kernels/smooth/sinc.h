// The coefficients of the windowed sinc filter (Taubin, Zhang and Golub).
#pragma once

#include "kernels/base/base.h"

// The filter is the sum of c[i] T_i(M) for i = 0..passes, with Chebyshev polynomials T
// and M = (I + A) / 2. The c are VTK's for the Nuttall window, normalised to sum to 1.
MP_HOST double *mp_sinc_coefficients(int passes, double pass_band);

// The same filter as a displacement: x + the sum of q[k] T_k(M) (A(x) - x) for k < passes.
// It needs one array fewer each pass, and does not move a pinned vertex by even a rounding.
MP_HOST double *mp_sinc_displacement_coefficients(int passes, double pass_band);
