// Exchanging the same rows repeatedly. Only those that have changed are sent.
#pragma once

#include "pipeline/parallel/comm.h"

// All of it is on the host.
typedef struct {
  size_t row_bytes;
  char *last_sent;
  char *packed[2];   // The changed rows: those sent, then those received.
  uint8_t *flags[2]; // Likewise, a bit for each row.
} mp_change_sender;

// For buffers of so many rows. Rows count as zeros until they have been sent.
mp_change_sender mp_change_sender_create(int64_t sent_rows, int64_t received_rows,
                                         size_t row_bytes);
void mp_change_sender_free(mp_change_sender *sender);

// As mp_comm_begin_exchange and then mp_comm_end_exchange. The receiving buffer must keep its rows
// between calls, as unchanged ones are not written again.
void mp_exchange_changes(const mp_change_sender *sender, mp_message_buffers sent,
                         mp_message_buffers received);
