// Giving each page of a file one writer. A node's NFS client sends back whole pages, so two nodes
// that write into one page can undo each other's bytes. Lustre's locks cover whole pages too.
#pragma once

#include "kernels/base/base.h"

// Bytes on their way to an address in a file.
typedef struct {
  int64_t address, bytes;
  const char *values;
  int64_t array_start, array_end; // The addresses of the array that they belong to.
} mp_file_span;

// Parts of pages that this rank must write for the others. Their values are on the host.
typedef struct {
  mp_file_span *spans;
  int count;
  char *received;
} mp_page_parts;

// Collective. The largest page size of any rank.
int64_t mp_page_bytes(void);

// Collective. Trims each span, whose values are on the back end, to the whole pages in it, and
// sends the ends that it cuts off to the owners of their pages. Rank 0, which writes the file's
// structure, owns the pages at the ends of an array.
mp_page_parts mp_hand_over_partial_pages(mp_file_span *spans, int count);

void mp_page_parts_free(mp_page_parts *parts);
