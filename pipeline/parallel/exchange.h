// Moving rows of the back end's arrays between ranks.
#pragma once

#include "pipeline/parallel/comm.h"

// One array's rows to send and the place for those that arrive, both grouped by rank.
typedef struct {
  mp_message_buffers sent, received;
  size_t row_bytes;
} mp_exchanged_rows;

// Collective. Makes the transfers together, so that a GPU is waited for once for all of them.
void mp_exchange(MP_HOST const mp_exchanged_rows *transfers, int count);

// Collective. All ranks' rows in rank order. `*count` goes from this rank's number to the total.
void *mp_exchange_with_all(const void *rows, mp_lid *count, size_t row_bytes);
