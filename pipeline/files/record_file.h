// An output file whose bytes are made on the host, as they are written. It is a list of sections,
// and in each the ranks' rows follow each other. All ranks must add the same sections; only the
// write is collective. What makes the rows runs on several threads, and must stay valid until then.
#pragma once

#include "kernels/base/status.h"
#include "pipeline/files/shared_output.h"

typedef struct mp_record_section mp_record_section;

typedef struct {
  MP_HOST mp_record_section *sections;
  int count;
} mp_record_file;

// Stores `count` records of one size, from this rank's row `first` on. `out` is aligned for any
// number.
typedef void mp_record_maker(const void *context, int64_t first, int64_t count, void *out);

// Stores a row of any size, such as a line of text, and returns its end. It is called more than
// once for a row: first to measure it, and then to write it.
typedef char *mp_row_maker(const void *context, int64_t row, char *out);

// The file keeps a copy of it, so it may be a local variable or a compound literal.
typedef struct {
  const void *value;
  size_t bytes;
} mp_maker_context;
#define MP_CONTEXT(...) ((mp_maker_context){&(__VA_ARGS__), sizeof(__VA_ARGS__)})

// Adds a section of records of one size, and returns its index. `rows` is this rank's count.
int mp_record_file_add_records(mp_record_file *file, int64_t rows, size_t record_bytes,
                               mp_record_maker *make, mp_maker_context context);

// The same for rows of any size.
int mp_record_file_add_rows(mp_record_file *file, int64_t rows, size_t most_row_bytes,
                            mp_row_maker *make, mp_maker_context context);

// Appends the bytes that rank 0 gives, such as a header.
void mp_record_file_put(mp_record_file *file, const void *data, size_t bytes);

// The same for formatted text.
void mp_record_file_print(mp_record_file *file, const char *format, ...) MP_PRINTF(2);

// Collective. Writes a temporary file, and adds it to rank 0's batch. `lay_out` gives each section
// its address in a container, such as HDF5's; with NULL they lie end to end.
void mp_record_file_write(MP_TAKES mp_record_file *file, const char *path, mp_lay_out *lay_out,
                          const void *context, mp_atomic_batch *batch);

// Collective. Writes the sections into a file that is laid out already, but not those whose address
// is -1.
void mp_record_file_store(MP_TAKES mp_record_file *file, MP_HOST const int64_t *addresses,
                          const char *path, const char *label);
