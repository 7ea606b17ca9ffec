#include "pipeline/files/file_pages.h"

#include "kernels/backend/memory.h"
#include "kernels/base/host.h"
#include "pipeline/parallel/comm.h"

#include <stdlib.h>
#include <unistd.h>

// In a message, each part's values follow one of these.
typedef struct {
  int64_t address, bytes;
} part_header;

int64_t mp_page_bytes(void) {
  const uint64_t own = (uint64_t)sysconf(_SC_PAGESIZE), most = mp_comm_reduce(MP_OP_MAX, own);
  return (int64_t)MP_MAX(own, most);
}

static int owner_of(const mp_file_span *part, int64_t page_bytes) {
  const int64_t page = part->address / page_bytes, start = page * page_bytes;
  const bool is_inside = start >= part->array_start && start + page_bytes <= part->array_end;
  return is_inside ? (int)(page % mp_ranks()) : 0;
}

static mp_file_span cut_front(mp_file_span *span, int64_t bytes) {
  mp_file_span front = *span;
  front.bytes = bytes;
  span->address += bytes;
  span->offset += bytes;
  span->bytes -= bytes;
  return front;
}

// Trims each span to its whole pages. Returns the ends that were cut off, two a span, some empty.
static mp_file_span *cut_ends(mp_file_span *spans, int count, int64_t page_bytes) {
  mp_file_span *ends = MP_HOST_NEW(mp_file_span, 2 * count);
  for (int at = 0; at < count && !mp_failed(); at++) {
    mp_file_span rest = spans[at];
    const int64_t to_next_page = (page_bytes - rest.address % page_bytes) % page_bytes;
    ends[2 * at] = cut_front(&rest, MP_MIN(to_next_page, rest.bytes));
    spans[at] = cut_front(&rest, rest.bytes / page_bytes * page_bytes);
    ends[2 * at + 1] = rest;
  }
  return ends;
}

// The parts with their headers, grouped by owner. `starts` gets where each owner's begin.
static char *pack(const mp_file_span *parts, int count, int64_t page_bytes, int64_t *starts) {
  for (const mp_file_span *part = parts; part < parts + count; part++)
    if (part->bytes > 0)
      starts[owner_of(part, page_bytes) + 1] += (int64_t)sizeof(part_header) + part->bytes;
  for (int rank = 0; rank < mp_ranks(); rank++)
    starts[rank + 1] += starts[rank];
  char *packed = MP_HOST_NEW(char, starts[mp_ranks()]);
  MP_HOST_SCRATCH int64_t *filled = MP_HOST_NEW(int64_t, mp_ranks());
  for (const mp_file_span *part = parts; part < parts + count; part++) {
    if (part->bytes == 0)
      continue;
    const int owner = owner_of(part, page_bytes);
    char *place = packed + starts[owner] + filled[owner];
    memcpy(place, &(part_header){part->address, part->bytes}, sizeof(part_header));
    if (part->make)
      part->make(part->source, part->offset, part->bytes, place + sizeof(part_header));
    else
      mp_download(place + sizeof(part_header), (const char *)part->source + part->offset,
                  (size_t)part->bytes);
    filled[owner] += (int64_t)sizeof(part_header) + part->bytes;
  }
  return packed;
}

mp_page_parts mp_hand_over_partial_pages(mp_file_span *spans, int count) {
  mp_page_parts parts = {0};
  if (mp_ranks() == 1)
    return parts;
  const int64_t page_bytes = mp_page_bytes();
  MP_HOST_SCRATCH mp_file_span *ends = cut_ends(spans, count, page_bytes);
  MP_HOST_SCRATCH int64_t *sent_starts = MP_HOST_NEW(int64_t, mp_ranks() + 1);
  MP_HOST_SCRATCH char *sent = pack(ends, 2 * count, page_bytes, sent_starts);
  MP_HOST_SCRATCH int64_t *starts = mp_comm_transpose_starts(sent_starts);
  const int self = mp_rank();
  parts.received = MP_HOST_NEW(char, starts[mp_ranks()]);
  mp_comm_begin_exchange((mp_message_buffers){sent, sent_starts},
                         (mp_message_buffers){parts.received, starts}, 1);
  memcpy(parts.received + starts[self], sent + sent_starts[self],
         (size_t)(starts[self + 1] - starts[self]));
  mp_comm_end_exchange();
  for (const char *at = parts.received; at < parts.received + starts[mp_ranks()];) {
    part_header header;
    memcpy(&header, at, sizeof header);
    *MP_APPEND(parts.spans, parts.count) =
        (mp_file_span){header.address, header.bytes, .source = at + sizeof header};
    at += (int64_t)sizeof header + header.bytes;
  }
  return parts;
}

void mp_page_parts_free(mp_page_parts *parts) {
  free(parts->spans);
  free(parts->received);
}
