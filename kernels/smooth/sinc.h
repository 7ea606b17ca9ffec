// The coefficients of the windowed sinc filter (Taubin, Zhang and Golub), on the host.
#pragma once

#include "kernels/base/base.h"

// The filter is the sum of c[i] T_i(M) for i = 0..passes, where T are the Chebyshev polynomials
// and M = (I + A) / 2. These c are VTK's for the Nuttall window, divided by their sum so that the
// filter does not scale the mesh. The result is for free().
double *mp_sinc_coefficients(int passes, double pass_band);

// The same filter as a displacement: x + the sum of q[k] T_k(M) (A(x) - x) for k < passes.
// It needs one array fewer each pass, and leaves exactly alone what A leaves alone.
double *mp_sinc_displacement_coefficients(int passes, double pass_band);
