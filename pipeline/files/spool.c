#include "pipeline/files/spool.h"

#include "io/dataset/numbers.h"
#include "io/file/writer.h"
#include "io/source/sets.h"
#include "kernels/base/host.h"
#include "kernels/base/progress.h"
#include "pipeline/files/shared_output.h"
#include "pipeline/mesh/checksum.h"
#include "pipeline/parallel/comm.h"
#include "pipeline/parallel/distribution.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

static int64_t length_of(const char *path) {
  struct stat status;
  return stat(path, &status) == 0 ? status.st_size : -1;
}

mp_spool mp_spool_open(const char *path, const char *label, int64_t steps, json_t *directory) {
  mp_spool spool = {mp_text_copy(path), label, .steps = steps, .globals.steps = steps,
                    .descriptor = -1};
  spool.directory = directory ? json_incref(directory)
                              : json_pack("{sis[]s[]s[]}", "bytes", 0, "arrays", "steps", "seals");
  if (mp_rank() == 0 && directory && length_of(path) < mp_json_count(directory, "bytes"))
    mp_fail(MP_BAD_INPUT,
            "%s: the steps that the checkpoint goes on from are gone; remove the checkpoint to "
            "start afresh",
            path);
  if (mp_rank() == 0 && !directory && !mp_failed()) {
    unlink(path);
    const int descriptor = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    if (descriptor < 0 || close(descriptor) != 0)
      mp_fail_to_write(label, strerror(errno));
  }
  mp_agree();
  return spool;
}

void mp_spool_close(mp_spool *spool, bool keeps_file) {
  if (spool->descriptor >= 0)
    close(spool->descriptor);
  if (mp_rank() == 0 && !keeps_file)
    unlink(spool->path);
  for (int at = 0; at < spool->allocation_count; at++)
    free(spool->allocations[at]);
  free((void *)spool->allocations);
  mp_global_history_free(&spool->globals);
  json_decref(spool->directory);
  free(spool->path);
}

static void *keep(mp_spool *spool, MP_TAKES void *allocation) {
  return *MP_APPEND(spool->allocations, spool->allocation_count) = allocation;
}

double mp_spool_time_of(const mp_spool *spool, const mp_schema *schema) {
  return schema->has_time ? schema->time : (double)spool->step;
}

json_t *mp_spool_entry(const mp_spool *spool, int64_t step) {
  return json_array_get(json_object_get(spool->directory, "steps"), (size_t)step);
}

static json_t *array_at(const mp_spool *spool, int array) {
  return json_array_get(json_object_get(spool->directory, "arrays"), (size_t)array);
}

int mp_spool_count_arrays(const mp_spool *spool) {
  return (int)json_array_size(json_object_get(spool->directory, "arrays"));
}

static int64_t key_of(const mp_array_spec *spec) {
  return (int64_t)mp_hash_text((uint64_t)spec->components, spec->name);
}

int mp_spool_find_array(const mp_spool *spool, const mp_array_spec *spec) {
  const int64_t key = key_of(spec);
  for (int at = 0; at < mp_spool_count_arrays(spool); at++)
    if (mp_json_count(array_at(spool, at), "key") == key)
      return at;
  return -1;
}

mp_array_spec mp_spool_describe_array(mp_spool *spool, int array) {
  const json_t *known = array_at(spool, array);
  return (mp_array_spec){mp_text_of_bytes(json_object_get(known, "name")),
                         keep(spool, mp_text_of_bytes(json_object_get(known, "role"))),
                         (mp_number_type)mp_json_count(known, "type"),
                         0,
                         (int)mp_json_count(known, "components"),
                         MP_SET_NOTE,
                         keep(spool, mp_text_of_bytes(json_object_get(known, "note")))};
}

static int note_array(mp_spool *spool, const mp_array_spec *spec) {
  int at = mp_spool_find_array(spool, spec);
  if (at < 0) {
    at = mp_spool_count_arrays(spool);
    json_array_append_new(json_object_get(spool->directory, "arrays"),
                          json_pack("{sIsososisiso}", "key", (json_int_t)key_of(spec), "name",
                                    mp_bytes_of_text(spec->name), "role",
                                    mp_bytes_of_text(spec->role), "type", spec->type, "components",
                                    spec->components, "note", mp_bytes_of_text(spec->note)));
  }
  json_t *known = array_at(spool, at);
  mp_json_set_count(
      known, "type",
      mp_common_number_type((mp_number_type)mp_json_count(known, "type"), spec->type));
  return at;
}

enum { ADDRESS, ROWS, STEP, TYPE, CHECKSUM };

static json_t *stored_at(const mp_spool *spool, int64_t step, int array) {
  return json_array_get(json_object_get(mp_spool_entry(spool, step), "arrays"), (size_t)array);
}

static int64_t number_of(const json_t *stored, size_t which) {
  return json_integer_value(json_array_get(stored, which));
}

mp_spooled mp_spool_find(const mp_spool *spool, int64_t step, int array) {
  const json_t *stored = stored_at(spool, step, array);
  return json_is_array(stored)
             ? (mp_spooled){number_of(stored, ADDRESS), number_of(stored, ROWS),
                            number_of(stored, STEP), (mp_number_type)number_of(stored, TYPE)}
             : (mp_spooled){.address = -1};
}

static uint64_t *checksum_arrays(const mp_array_file *file) {
  uint64_t *sums = MP_HOST_NEW(uint64_t, file->array_count);
  for (const mp_array_run *run = file->runs; run < file->runs + file->run_count; run++) {
    const mp_array_spec *spec = &file->arrays[run->array];
    sums[run->array] +=
        mp_checksum_rows(run->first, run->rows, run->values, spec->type, spec->components,
                         mp_hash_pair(spec->type, (uint64_t)spec->rows));
  }
  mp_comm_reduce_each(MP_OP_SUM, sums, file->array_count);
  return sums;
}

static void grow(mp_spool *spool, int64_t bytes) {
  const int64_t before = mp_json_count(spool->directory, "bytes");
  if (mp_rank() == 0 && !mp_failed() && bytes > before)
    mp_file_reserve(spool->path, spool->label, before, bytes);
  mp_json_set_count(spool->directory, "bytes", bytes);
  mp_agree();
}

json_t *mp_spool_add(mp_spool *spool, const mp_array_file *file, double time) {
  MP_HOST_SCRATCH uint64_t *sums = checksum_arrays(file);
  MP_HOST_SCRATCH int64_t *addresses = MP_HOST_NEW(int64_t, file->array_count);
  int64_t end = mp_json_count(spool->directory, "bytes");
  json_t *list = json_array();
  for (int at = 0; at < file->array_count; at++) {
    const mp_array_spec *spec = &file->arrays[at];
    const int array = note_array(spool, spec);
    json_t *last = stored_at(spool, spool->step - 1, array);
    const bool repeats = json_is_array(last) && number_of(last, CHECKSUM) == (int64_t)sums[at] &&
                         number_of(last, ROWS) == spec->rows;
    addresses[at] = repeats ? -1 : end;
    while (json_array_size(list) <= (size_t)array)
      json_array_append_new(list, json_null());
    json_array_set_new(list, (size_t)array,
                       repeats
                           ? json_incref(last)
                           : json_pack("[IIIiI]", (json_int_t)end, (json_int_t)spec->rows,
                                       (json_int_t)spool->step, spec->type, (json_int_t)sums[at]));
    end += repeats ? 0 : spec->rows * (int64_t)mp_array_row_bytes(spec);
  }
  json_t *entry = json_pack("{sfso}", "time", time, "arrays", list);
  json_array_append_new(json_object_get(spool->directory, "steps"), entry);
  const int64_t page = mp_page_bytes(); // So that no later step writes into these pages.
  grow(spool, (end + page - 1) / page * page);
  mp_array_file_store(file, addresses, spool->path, spool->label);
  return entry;
}

typedef struct {
  const mp_spool *spool;
  int64_t address; // Of this rank's first value.
  mp_number_type from, to;
} reader;

static void read_exactly(const mp_spool *spool, int64_t address, int64_t bytes, char *out) {
  const ssize_t got = pread(spool->descriptor, out, (size_t)bytes, address);
  if (got != bytes)
    mp_fail_to_write(spool->label, strerror(got < 0 ? errno : EIO));
}

static void read_bytes(const void *source, int64_t offset, int64_t bytes, char *out) {
  const reader *r = source;
  if (r->address < 0) {
    memset(out, 0xff, (size_t)bytes);
  } else if (r->from == r->to) {
    read_exactly(r->spool, r->address + offset, bytes, out);
  } else {
    const int64_t narrow = (int64_t)mp_number_bytes(r->from),
                  wide = (int64_t)mp_number_bytes(r->to);
    const int64_t first = offset / wide, count = (offset + bytes + wide - 1) / wide - first;
    MP_HOST_SCRATCH char *stored = MP_HOST_NEW(char, count *narrow),
                         *widened = MP_HOST_NEW(char, count *wide);
    read_exactly(r->spool, r->address + first * narrow, count * narrow, stored);
    if (mp_numbers_convert(stored, r->from, widened, r->to, count) >= 0)
      mp_fail(MP_BAD_INPUT,
              "%s: no one type holds a field's values in all steps; put {step} in the name",
              r->spool->label);
    memcpy(out, widened + offset % wide, (size_t)bytes);
  }
}

void mp_spool_append_to(mp_spool *spool, mp_spooled rows, mp_array_file *file, int array) {
  if (spool->descriptor < 0)
    spool->descriptor = open(spool->path, O_RDONLY | O_CLOEXEC);
  if (spool->descriptor < 0)
    mp_fail_to_write(spool->label, strerror(errno));
  const mp_array_spec *spec = &file->arrays[array];
  const int64_t first = rows.rows * mp_rank() / mp_ranks(),
                end = rows.rows * (mp_rank() + 1) / mp_ranks();
  reader *r = keep(spool, MP_HOST_NEW(reader, 1));
  *r = (reader){spool,
                rows.address < 0
                    ? -1
                    : rows.address + first * spec->components * (int64_t)mp_number_bytes(rows.type),
                rows.type, spec->type};
  mp_array_file_append(file, rows.rows,
                       (mp_array_run){array, first, end - first, r, .make = read_bytes});
}

void mp_spool_adopt_length(mp_spool *spool) {
  int64_t bytes = mp_rank() == 0 ? length_of(spool->path) : 0;
  mp_comm_broadcast(&bytes, sizeof bytes);
  grow(spool, bytes);
}

void mp_spool_hand_over(const mp_spool *spool, mp_atomic_batch *batch) {
  if (!mp_agree() || mp_rank() > 0)
    return;
  mp_atomic_file pending;
  if (mp_atomic_file_create(&pending, spool->label) && rename(spool->path, pending.path) != 0)
    mp_fail_to_write(spool->label, strerror(errno));
  mp_atomic_batch_add(batch, pending);
}
