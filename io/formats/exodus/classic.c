#include "io/formats/exodus/classic.h"

#include "io/dataset/dataset.h"
#include "io/file/paths.h"
#include "kernels/base/host.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>

enum { DIMENSION_TAG = 10, VARIABLE_TAG = 11, ATTRIBUTE_TAG = 12, LONGEST_NAME = 256 };

typedef struct {
  FILE *stream;
  const char *path;
  int64_t at, size;
  int version, count_bytes;
  int64_t *lengths; // Of the dimensions; 0 for that of the records.
  int dimension_count;
} header;

bool mp_classic_recognise(const char *path) {
  char head[MP_HEAD_BYTES];
  return mp_file_read_head(path, head) >= 4 && memcmp(head, "CDF", 3) == 0 &&
         (head[3] == 1 || head[3] == 2 || head[3] == 5);
}

static int64_t padded(int64_t bytes) {
  return (bytes + 3) / 4 * 4;
}

static int64_t capped_product(int64_t one, int64_t other) {
  return other > 0 && one > MP_ABSURD_COUNT / other ? MP_ABSURD_COUNT : one * other;
}

static uint64_t take_bits(header *h, int bytes) {
  uint64_t bits = 0;
  for (int at = 0; at < bytes && !mp_failed(); at++, h->at++) {
    const int byte = feof(h->stream) || ferror(h->stream) ? EOF : getc(h->stream);
    if (byte == EOF)
      mp_fail(MP_BAD_INPUT, "%s is incomplete: it ends within its header; copy or write it again",
              h->path);
    bits = bits << 8 | (uint8_t)byte;
  }
  return bits;
}

// Gives `least` after a failure.
static int64_t take(header *h, int bytes, int64_t least, int64_t most, const char *what) {
  const uint64_t value = take_bits(h, bytes);
  if (value <= INT64_MAX && (int64_t)value >= least && (int64_t)value <= most)
    return (int64_t)value;
  mp_fail(MP_BAD_INPUT,
          "%s, byte %" PRId64 ": %s cannot be %" PRIu64 "; the file is damaged or incomplete",
          h->path, h->at - bytes, what, value);
  return least;
}

static void skip(header *h, int64_t bytes) {
  for (int64_t word = 0; word < padded(bytes) / 4 && !mp_failed(); word++)
    take_bits(h, 4);
}

static void skip_name(header *h) {
  skip(h, take(h, h->count_bytes, 1, LONGEST_NAME, "the length of a name"));
}

static int64_t take_value_bytes(header *h) {
  static const int8_t of_type[] = {1, 1, 2, 4, 4, 8, 1, 2, 4, 8, 8};
  const uint64_t type = (uint64_t)take(h, 4, 1, h->version == 5 ? 11 : 6, "a type");
  return type - 1 < sizeof of_type ? of_type[type - 1] : 1;
}

static int64_t begin_list(header *h, int tag, const char *what) {
  const bool is_present = take(h, 4, 0, tag, "the tag of a list") == tag;
  return take(h, h->count_bytes, 0, is_present ? MP_MIN(h->size / 12, INT32_MAX) : 0, what);
}

static void skip_attributes(header *h) {
  for (int64_t left = begin_list(h, ATTRIBUTE_TAG, "the number of attributes");
       left > 0 && !mp_failed(); left--) {
    skip_name(h);
    const int64_t bytes = take_value_bytes(h);
    skip(h, bytes * take(h, h->count_bytes, 0, h->size / bytes, "the length of an attribute"));
  }
}

static void take_dimensions(header *h) {
  for (int64_t left = begin_list(h, DIMENSION_TAG, "the number of dimensions");
       left > 0 && !mp_failed(); left--) {
    skip_name(h);
    *MP_APPEND(h->lengths, h->dimension_count) =
        take(h, h->count_bytes, 0, MP_ABSURD_COUNT, "the length of a dimension");
  }
}

static mp_classic_variable take_variable(header *h) {
  mp_classic_variable variable = {.bytes = 1};
  skip_name(h);
  const int64_t rank = take(h, h->count_bytes, 0, MP_MAX_AXES, "a variable's number of dimensions");
  for (int64_t axis = 0; axis < rank; axis++) {
    const int64_t id = take(h, h->count_bytes, 0, h->dimension_count - 1, "the id of a dimension");
    const int64_t length = mp_failed() || !h->lengths ? 1 : h->lengths[id];
    variable.has_records |= length == 0;
    variable.bytes = capped_product(variable.bytes, MP_MAX(length, 1));
  }
  skip_attributes(h);
  variable.bytes = capped_product(variable.bytes, take_value_bytes(h));
  skip(h, h->count_bytes); // The stated size, which a large variable's does not fit.
  variable.address = take(h, h->version == 1 ? 4 : 8, h->at, MP_ABSURD_COUNT, "an address");
  return variable;
}

// A record holds a padded slice of each variable, but a lone one is not padded.
static int64_t measure_record(const mp_classic_layout *layout) {
  int64_t sum = 0, last = 0, count = 0;
  for (int at = 0; at < layout->count; at++)
    if (layout->variables[at].has_records) {
      last = layout->variables[at].bytes;
      sum = MP_MIN(sum + padded(last), MP_ABSURD_COUNT);
      count++;
    }
  return count == 1 ? last : sum;
}

static void check_length(const header *h, const mp_classic_layout *layout, int64_t records) {
  int64_t needed = 0;
  for (int at = 0; at < layout->count; at++) {
    const mp_classic_variable *variable = &layout->variables[at];
    const int64_t copies = variable->has_records ? records : 1;
    if (copies > 0)
      needed = MP_MAX(needed, variable->address + variable->bytes +
                                  capped_product(copies - 1, layout->record_bytes));
  }
  if (needed > h->size)
    mp_fail(MP_BAD_INPUT,
            "%s is incomplete: it has %" PRId64 " bytes, and its header declares %" PRId64
            "; copy or write it again",
            h->path, h->size, needed);
}

mp_classic_layout mp_classic_read_layout(const char *path) {
  mp_classic_layout layout = {0};
  struct stat status;
  header h = {stat(path, &status) == 0 ? fopen(path, "rbe") : NULL, .path = path};
  if (!h.stream) {
    mp_fail(MP_BAD_INPUT, "%s: cannot read the mesh: %s", path, strerror(errno));
    return layout;
  }
  h.size = status.st_size;
  h.version = (uint8_t)take_bits(&h, 4);
  h.count_bytes = h.version == 5 ? 8 : 4;
  const int64_t records = take(&h, h.count_bytes, 0, h.size, "the number of time steps");
  take_dimensions(&h);
  skip_attributes(&h);
  for (int64_t left = begin_list(&h, VARIABLE_TAG, "the number of variables");
       left > 0 && !mp_failed(); left--)
    *MP_APPEND(layout.variables, layout.count) = take_variable(&h);
  layout.record_bytes = measure_record(&layout);
  check_length(&h, &layout, records);
  fclose(h.stream);
  free(h.lengths);
  return layout;
}
