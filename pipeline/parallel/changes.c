#include "pipeline/parallel/changes.h"

#include "kernels/base/host.h"

#include <stdlib.h>

enum { SENT, RECEIVED };

mp_change_sender mp_change_sender_create(int64_t sent_rows, int64_t received_rows,
                                         size_t row_bytes) {
  mp_change_sender sender = {row_bytes,
                             .last_sent = mp_host_alloc_large((size_t)sent_rows * row_bytes)};
  if (sender.last_sent)
    memset(sender.last_sent, 0, (size_t)sent_rows * row_bytes);
  for (int way = SENT; way <= RECEIVED; way++) {
    const size_t rows = (size_t)(way == SENT ? sent_rows : received_rows);
    sender.packed[way] = mp_host_alloc_large(rows * row_bytes);
    sender.flags[way] = mp_host_alloc_large(rows / 8 + (size_t)mp_ranks());
  }
  return sender;
}

void mp_change_sender_free(mp_change_sender *sender) {
  mp_host_free_variable(&sender->last_sent);
  for (int way = SENT; way <= RECEIVED; way++) {
    mp_host_free_variable(&sender->packed[way]);
    mp_host_free_variable(&sender->flags[way]);
  }
}

// Each rank's flags begin at a whole byte.
static int64_t *lay_out_flags(const int64_t *row_starts) {
  int64_t *starts = MP_HOST_NEW(int64_t, mp_ranks() + 1);
  for (int rank = 0; rank < mp_ranks(); rank++)
    starts[rank + 1] = starts[rank] + (row_starts[rank + 1] - row_starts[rank] + 7) / 8;
  return starts;
}

static void flag_changes(const mp_change_sender *sender, mp_message_buffers sent,
                         const int64_t *flag_starts) {
  const size_t row_bytes = sender->row_bytes;
  memset(sender->flags[SENT], 0, (size_t)flag_starts[mp_ranks()]);
  for (int rank = 0; rank < mp_ranks(); rank++)
    for (int64_t at = 0; at < sent.starts[rank + 1] - sent.starts[rank]; at++) {
      const size_t place = (size_t)(sent.starts[rank] + at) * row_bytes;
      if (memcmp(sender->last_sent + place, (char *)sent.rows + place, row_bytes) == 0)
        continue;
      memcpy(sender->last_sent + place, (char *)sent.rows + place, row_bytes);
      sender->flags[SENT][flag_starts[rank] + at / 8] |= (uint8_t)(1 << at % 8);
    }
}

// Lays out the flagged rows by rank. If it `copies`, it also packs those to be sent, or unpacks
// those received.
static int64_t *walk_changes(const mp_change_sender *sender, int way, mp_message_buffers all,
                             const int64_t *flag_starts, bool copies) {
  const size_t row_bytes = sender->row_bytes;
  int64_t *starts = MP_HOST_NEW(int64_t, mp_ranks() + 1), count = 0;
  for (int rank = 0; rank < mp_ranks(); starts[++rank] = count)
    for (int64_t at = 0; at < all.starts[rank + 1] - all.starts[rank]; at++) {
      if (!(sender->flags[way][flag_starts[rank] + at / 8] >> at % 8 & 1))
        continue;
      char *row = (char *)all.rows + (size_t)(all.starts[rank] + at) * row_bytes;
      char *packed = sender->packed[way] + (size_t)count++ * row_bytes;
      if (copies)
        memcpy(way == SENT ? packed : row, way == SENT ? row : packed, row_bytes);
    }
  return starts;
}

void mp_exchange_changes(const mp_change_sender *sender, mp_message_buffers sent,
                         mp_message_buffers received) {
  MP_HOST_SCRATCH int64_t *flags_out = lay_out_flags(sent.starts);
  MP_HOST_SCRATCH int64_t *flags_in = lay_out_flags(received.starts);
  flag_changes(sender, sent, flags_out);
  mp_comm_begin_exchange((mp_message_buffers){sender->flags[SENT], flags_out},
                         (mp_message_buffers){sender->flags[RECEIVED], flags_in}, 1);
  MP_HOST_SCRATCH int64_t *rows_out = walk_changes(sender, SENT, sent, flags_out, true);
  mp_comm_end_exchange();

  MP_HOST_SCRATCH int64_t *rows_in = walk_changes(sender, RECEIVED, received, flags_in, false);
  mp_comm_begin_exchange((mp_message_buffers){sender->packed[SENT], rows_out},
                         (mp_message_buffers){sender->packed[RECEIVED], rows_in},
                         sender->row_bytes);
  mp_comm_end_exchange();
  free(walk_changes(sender, RECEIVED, received, flags_in, true));
}
