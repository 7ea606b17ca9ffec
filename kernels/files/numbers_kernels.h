// The numbers by which a file names its points and cells.
#pragma once

#include "kernels/backend/launch.h"

typedef struct {
  const int64_t *numbers;
  mp_gid first;
  uint64_t flip;
} mp_least_number_lead_args;

// How far a number is ahead of its row, modulo 2^64. With all bits flipped it finds the greatest.
MP_REDUCER(mp_least_number_lead, MP_OP_MIN, row) {
  return ((uint64_t)a->numbers[row] - (uint64_t)(a->first + row)) ^ a->flip;
}

typedef struct {
  int64_t *numbers;
  uint64_t lead;
  mp_gid rows;
} mp_subtract_lead_args;

// Turns numbers into rows. Finds the least number that names no row, with its sign bit flipped.
MP_REDUCER(mp_subtract_lead, MP_OP_MIN, at) {
  const uint64_t number = (uint64_t)a->numbers[at];
  a->numbers[at] = (int64_t)(number - a->lead);
  return number - a->lead < (uint64_t)a->rows ? MP_NOTHING : number ^ MP_SIGN_BIT;
}

typedef struct {
  mp_lid owned;
  mp_gid first;
  mp_gid *rows;
} mp_rank_named_rows_args;

// Gives the own rows their global indices, and the numbers to look up INT64_MAX. Among equal
// numbers, the first is then the row that has it.
MP_KERNEL(mp_rank_named_rows, at) {
  a->rows[at] = at < a->owned ? a->first + at : INT64_MAX;
}

typedef struct {
  const int64_t *numbers;
  const mp_gid *expected, *found;
  bool of_own_rows;
} mp_find_misnamed_args;

// With `of_own_rows`, finds the least number that two rows have; otherwise the least that is looked
// up and that no row has. Its sign bit is flipped.
MP_REDUCER(mp_find_misnamed, MP_OP_MIN, at) {
  const bool is_wrong = a->expected[at] == INT64_MAX
                            ? !a->of_own_rows && a->found[at] == INT64_MAX
                            : a->of_own_rows && a->found[at] != a->expected[at];
  return is_wrong ? (uint64_t)a->numbers[at] ^ MP_SIGN_BIT : MP_NOTHING;
}

typedef struct {
  mp_lid *parents;
} mp_link_pairs_args;

// Makes a union-find forest with a tree for each pair.
MP_KERNEL(mp_link_pairs, end) {
  a->parents[end] = (mp_lid)(end - end % 2);
}
