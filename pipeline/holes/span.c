#include "pipeline/holes/span.h"

#include "kernels/array/primitives.h"
#include "kernels/base/progress.h"
#include "kernels/holes/span_kernels.h"

static void fill_table(const mp_span_table *table, const mp_holes *holes, int longest_rim) {
  for (int joins_posts = 0; joins_posts <= (longest_rim > MP_MOST_POSTS); joins_posts++)
    for (int length = 1; length <= MP_MIN(longest_rim - 1, MP_MOST_POSTS); length++) {
      MP_LAUNCH(mp_span_chords, holes->rim_count, *table, holes->point_to_hole, length,
                joins_posts);
      mp_progress_tick();
    }
}

static void span(const mp_holes *holes, const mp_lid *scraps_before, mp_caps *caps) {
  MP_SCRATCH int32_t *triangle_counts = MP_NEW(int32_t, holes->count),
                     *chord_counts = MP_NEW(int32_t, holes->count);
  const int longest_rim =
      (int)MP_LAUNCH(mp_measure_spans, holes->count, holes->holes, triangle_counts, chord_counts);
  mp_off chord_count;
  MP_SCRATCH mp_off *first_chords = mp_scan_offsets(chord_counts, holes->count, &chord_count);
  MP_SCRATCH mp_chord *chords = MP_NEW(mp_chord, chord_count);
  const mp_span_table table = {holes->holes, holes->rim, first_chords, chords};
  fill_table(&table, holes, longest_rim);

  mp_row_map triangles = mp_row_map_create(triangle_counts, NULL, holes->count);
  caps->triangle_count = triangles.new_rows;
  caps->corners = MP_NEW(mp_lid, 3 * (int64_t)triangles.new_rows);
  MP_LAUNCH(mp_read_span, triangles.new_rows, .table = table,
            .first_triangles = triangles.old_to_new, .triangle_to_hole = triangles.new_to_old,
            .scraps_before = scraps_before, .rim_count = holes->rim_count,
            .corners = caps->corners);
  mp_row_map_free(&triangles);
}

mp_caps mp_span_holes(const mp_holes *holes) {
  MP_SCRATCH int32_t *is_scrap = MP_NEW(int32_t, holes->count);
  MP_LAUNCH(mp_flag_scraps, holes->count, holes->holes, is_scrap);
  mp_row_map scraps = mp_row_map_create(is_scrap, NULL, holes->count);
  mp_caps caps = {holes->rim_count, mp_narrow((int64_t)holes->rim_count + scraps.new_rows),
                  .rim = holes->rim};
  caps.verts = MP_NEW(mp_cap_vertex, caps.vert_count);
  MP_LAUNCH(mp_start_cap_verts, caps.vert_count, holes->holes, holes->point_to_hole,
            scraps.new_to_old, caps);
  span(holes, scraps.old_to_new, &caps);
  mp_row_map_free(&scraps);
  return caps;
}
