#include "io/formats/vtk_xml/stream.h"

#include "kernels/base/host.h"

#include <inttypes.h>

enum { PIECE_BYTES = 3 << 14, NO_DIGIT = 64 };

#define DIGIT(c)                                                                                   \
  ((c) >= 'A' && (c) <= 'Z'   ? (c) - 'A'                                                          \
   : (c) >= 'a' && (c) <= 'z' ? (c) - 'a' + 26                                                     \
   : (c) >= '0' && (c) <= '9' ? (c) - '0' + 52                                                     \
   : (c) == '+'               ? 62                                                                 \
   : (c) == '/'               ? 63                                                                 \
                              : NO_DIGIT)
#define DIGITS_4(c) DIGIT(c), DIGIT((c) + 1), DIGIT((c) + 2), DIGIT((c) + 3)
#define DIGITS_16(c) DIGITS_4(c), DIGITS_4((c) + 4), DIGITS_4((c) + 8), DIGITS_4((c) + 12)
#define DIGITS_64(c) DIGITS_16(c), DIGITS_16((c) + 16), DIGITS_16((c) + 32), DIGITS_16((c) + 48)
static const int digit_values[256] = {DIGITS_64(0), DIGITS_64(64), DIGITS_64(128), DIGITS_64(192)};

// Not counting the padding.
static int64_t digits_for(int64_t bytes) {
  return (4 * bytes + 2) / 3;
}

static bool read_file(const mp_vtk_stream *stream, int64_t first, int64_t bytes, void *out) {
  const mp_text_file *file = &stream->file;
  return mp_input_files_read(&file->pool->files, file->file, file->start + first, (size_t)bytes,
                             out);
}

int64_t mp_vtk_stream_room(const mp_vtk_stream *stream) {
  const int64_t stored = stream->file.end - stream->file.start;
  return MP_MAX(stream->is_base64 ? stored * 3 / 4 - stream->skipped : stored, 0);
}

mp_vtk_stream mp_vtk_stream_after(const mp_vtk_stream *stream, int64_t header_bytes) {
  mp_vtk_stream rest = *stream;
  if (!stream->is_base64) {
    rest.file.start += header_bytes;
    return rest;
  }
  const int64_t digits = digits_for(header_bytes);
  char next = 0;
  if (digits % 4 != 0 && stream->file.start + digits < stream->file.end)
    read_file(stream, digits, 1, &next);
  rest.file.start += 4 * (header_bytes / 3 + (next == '='));
  rest.skipped = next == '=' ? 0 : (int)(header_bytes % 3);
  return rest;
}

// Decodes groups of four digits in place. Returns the place of the first bad one, or -1.
static int64_t decode(unsigned char *text, int64_t groups) {
  for (int64_t group = 0; group < groups; group++) {
    const unsigned char *in = text + 4 * group;
    const int a = digit_values[in[0]], b = digit_values[in[1]], c = digit_values[in[2]],
              d = digit_values[in[3]];
    if ((a | b | c | d) & NO_DIGIT)
      return 4 * group + (a == NO_DIGIT ? 0 : b == NO_DIGIT ? 1 : c == NO_DIGIT ? 2 : 3);
    const int bits = a << 18 | b << 12 | c << 6 | d;
    text[3 * group] = (unsigned char)(bits >> 16);
    text[3 * group + 1] = (unsigned char)(bits >> 8);
    text[3 * group + 2] = (unsigned char)bits;
  }
  return -1;
}

static int64_t read_base64(const mp_vtk_stream *stream, int64_t first, int64_t bytes, char *out) {
  unsigned char text[PIECE_BYTES / 3 * 4 + 8];
  const int64_t first_digit = first / 3 * 4, digits = digits_for(first % 3 + bytes);
  if (!read_file(stream, first_digit, digits, text))
    return 0;
  memset(text + digits, 'A', 3);
  const int64_t bad = decode(text, (digits + 3) / 4);
  memcpy(out, text + first % 3, (size_t)bytes);
  return bad < 0 ? 0 : stream->file.start + first_digit + bad;
}

int64_t mp_vtk_stream_read(const mp_vtk_stream *stream, int64_t first, int64_t bytes, void *out) {
  int64_t bad = 0;
  if (!stream->is_base64)
    read_file(stream, first, bytes, out);
  for (int64_t done = 0; stream->is_base64 && done < bytes && !bad && !mp_failed();
       done += PIECE_BYTES)
    bad = read_base64(stream, stream->skipped + first + done, MP_MIN(bytes - done, PIECE_BYTES),
                      (char *)out + done);
  return bad;
}

char *mp_vtk_describe_bad_digit(const char *label, int64_t address) {
  return mp_format("%s: the file's byte %" PRId64
                   " is no base64 digit; the array is short, damaged or broken into lines",
                   label, address);
}
