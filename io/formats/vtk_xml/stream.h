// Bytes that a file holds raw or in base64, of which any range can be read.
#pragma once

#include "io/text/cursor.h"

typedef struct {
  mp_text_file file; // Narrowed to where the stream starts, and to the most that it may take.
  bool is_base64;
  int skipped; // Bytes that share the first group of base64 digits, but come before the stream.
} mp_vtk_stream;

// How many bytes it has room for.
int64_t mp_vtk_stream_room(const mp_vtk_stream *stream);

// What follows a header. In base64 that is encoded either with the header, or by itself.
mp_vtk_stream mp_vtk_stream_after(const mp_vtk_stream *stream, int64_t header_bytes);

// Reads a range within its room. Returns the address of a byte that is no base64 digit, or else 0.
int64_t mp_vtk_stream_read(const mp_vtk_stream *stream, int64_t first, int64_t bytes, void *out);

// The message for that address.
char *mp_vtk_describe_bad_digit(const char *label, int64_t address);
