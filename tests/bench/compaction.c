// Compaction of a triangle mesh's vertices: 20% removed and 10% split, 52 bytes in five arrays.
#include "tests/bench/bench.h"

#include "kernels/array/compact.h"
#include "kernels/base/host.h"
#include "kernels/mesh/generate_kernels.h"
#include "pipeline/mesh/generate.h"

#include <stdio.h>

static const size_t row_bytes[BENCH_ARRAYS] = {24, 12, 8, 4, 4};

static void our_compaction(const void *context) {
  const bench_compaction *c = context;
  mp_row_map map =
      c->scans ? mp_row_map_create(c->counts, c->vert_to_kept, c->verts) : (mp_row_map){0};
  mp_gather_all(c->moves, BENCH_ARRAYS, c->scans ? map.new_to_old : c->new_to_old, c->new_verts);
  mp_corners_rewrite(c->old_corners, c->corners, c->scans ? map.old_to_new : c->scratch, NULL,
                     c->new_corners);
  mp_row_map_free(&map);
}

static void check_rows(const bench_compaction *c, const mp_move *move, const int32_t *counts,
                       mp_lid new_verts) {
  MP_HOST_SCRATCH char *from = bench_fetch(move->from, (size_t)c->verts * move->row_bytes);
  MP_HOST_SCRATCH char *to = bench_fetch(move->to, (size_t)new_verts * move->row_bytes);
  const char *row = to;
  for (size_t vert = 0; vert < (size_t)c->verts; vert++)
    for (int32_t copy = 0; copy < counts[vert]; copy++, row += move->row_bytes)
      bench_require(memcmp(row, from + vert * move->row_bytes, move->row_bytes) == 0,
                    "rows are moved");
}

static void check_corners(const bench_compaction *c, const int32_t *counts,
                          const mp_lid *kept_rows) {
  MP_HOST_SCRATCH mp_lid *firsts = MP_HOST_NEW(mp_lid, c->verts + 1);
  for (mp_lid vert = 0; vert < c->verts; vert++)
    firsts[vert + 1] = firsts[vert] + counts[vert];
  MP_HOST_SCRATCH mp_lid *before = bench_fetch(c->old_corners, (size_t)c->corners * sizeof *before);
  MP_HOST_SCRATCH mp_lid *after = bench_fetch(c->new_corners, (size_t)c->corners * sizeof *after);
  for (mp_off corner = 0; corner < c->corners; corner++)
    bench_require(after[corner] == firsts[kept_rows[before[corner]]], "corners are rewritten");
}

static double time_checked(void (*compact)(const void *), const bench_compaction *c,
                           const int32_t *counts, const mp_lid *kept_rows, mp_lid new_verts) {
  for (int at = 0; at < BENCH_ARRAYS; at++)
    mp_fill(c->moves[at].to, 0xff, (size_t)new_verts * row_bytes[at]);
  mp_fill(c->new_corners, 0xff, (size_t)c->corners * sizeof *c->new_corners);
  const double ms = bench_time(compact, c);
  for (int at = 0; at < BENCH_ARRAYS; at++)
    check_rows(c, &c->moves[at], counts, new_verts);
  check_corners(c, counts, kept_rows);
  return ms;
}

static void *random_rows(mp_lid rows, size_t bytes) {
  const size_t count = (size_t)rows * bytes / sizeof(uint32_t);
  MP_HOST_SCRATCH uint32_t *words = MP_HOST_NEW(uint32_t, count);
  for (size_t at = 0; at < count; at++)
    words[at] = (uint32_t)mp_hash_pair(count, at);
  return mp_alloc_from_host(words, rows, bytes);
}

void bench_run_compaction(int64_t verts, double bytes_per_ms) {
  mp_mesh mesh;
  mp_mesh_generate(&mesh, &(mp_generate_options){.shape = MP_TERRAIN, .vertices = verts});
  bench_compaction c = {.verts = mesh.verts.own.count,
                        .corners = mesh.cells.layout.items,
                        .old_corners = mesh.cells.corner_to_vert};
  MP_HOST_SCRATCH int32_t *counts = MP_HOST_NEW(int32_t, c.verts);
  MP_HOST_SCRATCH mp_lid *kept_rows = MP_HOST_NEW(mp_lid, c.verts);
  mp_lid new_verts = 0;
  for (mp_lid vert = 0; vert < c.verts; vert++) {
    const uint64_t tenth = mp_hash((uint64_t)vert) % 10;
    new_verts += counts[vert] = tenth < 2 && vert > 0 ? 0 : tenth == 2 ? 2 : 1;
    kept_rows[vert] = counts[vert] > 0 ? vert : kept_rows[vert - 1];
  }
  c.counts = mp_alloc_from_host(counts, c.verts, sizeof *counts);
  c.vert_to_kept = mp_alloc_from_host(kept_rows, c.verts, sizeof *kept_rows);
  c.new_corners = MP_NEW(mp_lid, c.corners);
  MP_SCRATCH mp_lid *scan_room = MP_NEW(mp_lid, c.verts + 1);
  double bytes = 4.0 * c.verts + 8.0 * (double)c.corners; // Counts read; corners read and written.
  for (int at = 0; at < BENCH_ARRAYS; at++) {
    c.moves[at] = (mp_move){random_rows(c.verts, row_bytes[at]), mp_alloc(new_verts, row_bytes[at]),
                            row_bytes[at]};
    bytes += (double)row_bytes[at] * ((double)c.verts + new_verts);
  }

  mp_row_map map = mp_row_map_create(c.counts, c.vert_to_kept, c.verts);
  c.scratch = map.old_to_new;
  c.new_to_old = map.new_to_old;
  c.new_verts = new_verts;
  const double floor_ms = bytes / bytes_per_ms;
  for (int scans = 0; scans < 2; scans++) {
    c.scans = scans;
    if (scans)
      c.scratch = scan_room;
    const double ours = time_checked(our_compaction, &c, counts, kept_rows, new_verts);
    const double per_vertex =
        time_checked(bench_thread_per_vertex_compaction, &c, counts, kept_rows, new_verts);
    printf("compaction from %s, %d vertices, %ld corners: %.3f\n", scans ? "counts" : "a map",
           c.verts, c.corners, ours);
    printf("  floor                    %.3f  (%.0f%% of its speed)\n", floor_ms,
           100 * floor_ms / ours);
    printf("  a thread per vertex      %.3f  (%.2fx)\n", per_vertex, per_vertex / ours);
  }

  for (int at = 0; at < BENCH_ARRAYS; at++) {
    mp_free(c.moves[at].from);
    mp_free(c.moves[at].to);
  }
  mp_free(c.counts);
  mp_free(c.vert_to_kept);
  mp_free(c.new_corners);
  mp_row_map_free(&map);
  mp_mesh_free(&mesh);
}
