// Giving each page of a file one writer. A node's NFS client sends back whole pages, so two nodes
// that write into one page can undo each other's bytes. Lustre's locks cover whole pages too.
#pragma once

#include "kernels/base/base.h"

// Makes some of a source's bytes, on any thread.
typedef void mp_byte_maker(const void *source, int64_t offset, int64_t bytes, MP_HOST char *out);

// Bytes on their way to an address in a file.
typedef struct {
  int64_t address, bytes;
  const void *source;             // An array on the back end, unless there is a maker.
  int64_t array_start, array_end; // The addresses of the array that they belong to.
  int64_t offset;                 // In the source.
  mp_byte_maker *make;
} mp_file_span;

// The partial pages that this rank must write, for itself and the others.
typedef struct {
  MP_HOST mp_file_span *spans;
  int count;
  MP_HOST char *received; // The spans' sources point into it.
} mp_page_parts;

// Collective. The largest page size of any rank.
int64_t mp_page_bytes(void);

// Collective. Trims each span to whole pages, and sends the ends to the owners of their pages.
// Rank 0 owns the pages at the ends of an array, as it also writes HDF5's metadata there.
mp_page_parts mp_hand_over_partial_pages(MP_HOST mp_file_span *spans, int count);

void mp_page_parts_free(mp_page_parts *parts);
