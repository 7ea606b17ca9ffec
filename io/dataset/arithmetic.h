// Datasets that are computed value by value from others. Integers stay exact as int64 through sums,
// differences, products and absolute values. All else is computed in float64.
#pragma once

#include "io/dataset/dataset.h"

// `operation` is one of "+-*/". The two have one size, or one of them is a single value.
const mp_dataset *mp_dataset_combine(const char *label, char operation, const mp_dataset *left,
                                     const mp_dataset *right);

// `function` is one of the C library's, such as sqrt.
const mp_dataset *mp_dataset_apply(const char *label, double (*function)(double),
                                   const mp_dataset *argument);
