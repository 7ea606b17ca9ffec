#include "kernels/array/ragged.h"

#include "kernels/array/primitives.h"
#include "kernels/array/ragged_kernels.h"
#include "kernels/base/host.h"

#include <assert.h>

mp_ragged mp_ragged_uniform(mp_lid rows, int32_t width) {
  return (mp_ragged){.rows = rows, .width = width, .items = (mp_off)rows * width};
}

mp_ragged mp_ragged_from_lengths(const int32_t *lengths, mp_lid rows) {
  mp_ragged layout = {.rows = rows};
  layout.offsets = mp_scan_offsets(lengths, rows, &layout.items);
  return layout;
}

mp_ragged mp_ragged_of_known_size(const int32_t *lengths, mp_lid rows, mp_off items) {
  const mp_ragged layout = {rows, 0, items, MP_NEW(mp_off, (int64_t)rows + 1)};
  if (!mp_failed())
    mp_backend()->scan_offsets(lengths, rows, layout.offsets);
  return layout;
}

int32_t *mp_ragged_lengths(const mp_ragged *layout) {
  int32_t *lengths = MP_NEW(int32_t, layout->rows);
  MP_LAUNCH(mp_measure_rows, layout->rows, *layout, NULL, lengths);
  return lengths;
}

mp_ragged mp_ragged_copy(const mp_ragged *layout) {
  mp_ragged copy = *layout;
  if (!layout->width)
    copy.offsets = mp_duplicate(layout->offsets, (int64_t)layout->rows + 1, sizeof(mp_off));
  return copy;
}

void mp_ragged_free(mp_ragged *layout) {
  MP_FREE(layout->offsets);
}

int64_t *mp_ragged_item_starts(const mp_ragged *layout, const int64_t *rows, int count) {
  int64_t *starts = MP_HOST_NEW(int64_t, count);
  MP_HOST_SCRATCH mp_lid *host_rows = MP_HOST_NEW(mp_lid, count);
  for (int at = 0; at < count; at++) {
    host_rows[at] = (mp_lid)rows[at];
    starts[at] = rows[at] * layout->width;
  }
  if (layout->width)
    return starts;
  MP_SCRATCH mp_lid *list = mp_alloc_from_host(host_rows, count, sizeof *list);
  MP_SCRATCH mp_off *offsets = mp_gather(layout->offsets, sizeof *offsets, list, count);
  mp_download(starts, offsets, (size_t)count * sizeof *starts);
  return starts;
}

void *mp_ragged_gather(const mp_ragged *layout, const void *items, size_t item_bytes,
                       const mp_lid *new_to_old, mp_lid rows, mp_ragged *gathered) {
  if (layout->width) {
    *gathered = mp_ragged_uniform(rows, layout->width);
    return mp_gather(items, (size_t)layout->width * item_bytes, new_to_old, rows);
  }
  assert(item_bytes % sizeof(uint32_t) == 0);
  MP_SCRATCH int32_t *lengths = MP_NEW(int32_t, rows);
  MP_LAUNCH(mp_measure_rows, rows, *layout, new_to_old, lengths);
  *gathered = mp_ragged_from_lengths(lengths, rows);
  void *to = mp_alloc(gathered->items, item_bytes);
  MP_LAUNCH(mp_gather_ragged_rows, rows, .old_layout = *layout, .new_layout = *gathered,
            .from = items, .to = to, .item_words = (int)(item_bytes / sizeof(uint32_t)),
            .new_to_old = new_to_old);
  return to;
}
