#include "tests/support/oracle.h"

#include "kernels/smooth/sinc.h"

#include <math.h>
#include <stdlib.h>

// Each solid's faces, as rings of corners. Its edges are the rings' sides.
static const char *faces_of(int type) {
  switch (type) {
  case TET:
    return "012 013 023 123 ";
  case HEX:
    return "0123 4567 0154 1265 2376 3047 ";
  case WEDGE:
    return "012 345 0143 1254 2035 ";
  case PYRAMID:
    return "0123 014 124 234 304 ";
  default:
    return NULL;
  }
}

typedef struct {
  int64_t verts[4]; // Ascending, with -1 first for the missing ones.
  bool counts;      // Towards the boundary test.
} facet;

typedef struct {
  facet *items;
  int count;
} facets;

static int compare_ids(const void *a, const void *b) {
  return (*(const int64_t *)a > *(const int64_t *)b) - (*(const int64_t *)a < *(const int64_t *)b);
}

static int compare_facets(const void *a, const void *b) {
  int order = 0;
  for (int at = 0; at < 4 && order == 0; at++)
    order = compare_ids(&((const facet *)a)->verts[at], &((const facet *)b)->verts[at]);
  return order;
}

// Sorts and drops repeats. Returns how many are left.
static int make_set(int64_t *verts, int count) {
  qsort(verts, (size_t)count, sizeof *verts, compare_ids);
  int distinct = 0;
  for (int at = 0; at < count; at++)
    if (at == 0 || verts[at] != verts[distinct - 1])
      verts[distinct++] = verts[at];
  return distinct;
}

static void add_ring_edges(facets *edges, const int64_t *ring, int size, bool counts) {
  for (int at = 0; at < size; at++) {
    const int64_t a = ring[at], b = ring[(at + 1) % size];
    if (a == b)
      continue;
    edges->items[edges->count++] = (facet){{-1, -1, a, b}, counts};
    edges->items[edges->count++] = (facet){{-1, -1, b, a}, counts};
  }
}

static void add_cell_facets(const test_mesh *mesh, int32_t cell, facets *edges, facets *faces) {
  const int64_t *verts = mesh->corners + mesh->offsets[cell];
  const char *face = faces_of(mesh->types[cell]);
  if (!face)
    add_ring_edges(edges, verts, mesh_cell_size(mesh, cell), true);
  for (; face && *face; face++) {
    int64_t ring[4];
    int size = 0;
    for (; *face != ' '; face++)
      ring[size++] = verts[*face - '0'];
    add_ring_edges(edges, ring, size, false);
    size = make_set(ring, size);
    if (size >= 3)
      faces->items[faces->count++] =
          (facet){{size == 4 ? ring[0] : -1, ring[size - 3], ring[size - 2], ring[size - 1]}, true};
  }
}

// Marks the vertices of facets that not exactly two cells share, and drops the repeats.
static void mark_boundary(facets *list, bool *on_boundary) {
  qsort(list->items, (size_t)list->count, sizeof(facet), compare_facets);
  int distinct = 0;
  for (int at = 0; at < list->count;) {
    const facet first = list->items[at];
    int sharers = 0;
    for (; at < list->count && compare_facets(&list->items[at], &first) == 0; at++)
      sharers += list->items[at].counts;
    for (int corner = 0; corner < 4 && sharers != 0 && sharers != 2; corner++)
      if (first.verts[corner] >= 0)
        on_boundary[first.verts[corner]] = true;
    list->items[distinct++] = first;
  }
  list->count = distinct;
}

oracle_graph oracle_graph_of(const test_mesh *mesh) {
  const int64_t corners = mesh->offsets[mesh->cells];
  facets edges = {TEST_NEW(facet, 8 * corners), 0}, faces = {TEST_NEW(facet, corners), 0};
  for (int32_t cell = 0; cell < mesh->cells; cell++)
    add_cell_facets(mesh, cell, &edges, &faces);
  oracle_graph graph = {TEST_NEW(int64_t, mesh->verts + 1), TEST_NEW(int32_t, edges.count),
                        TEST_NEW(bool, mesh->verts)};
  mark_boundary(&edges, graph.on_boundary);
  mark_boundary(&faces, graph.on_boundary);
  for (int at = 0; at < edges.count; at++) {
    graph.starts[edges.items[at].verts[2] + 1]++;
    graph.neighbours[at] = (int32_t)edges.items[at].verts[3];
  }
  for (int32_t vert = 0; vert < mesh->verts; vert++)
    graph.starts[vert + 1] += graph.starts[vert];
  return graph;
}

typedef struct {
  oracle_graph graph;
  int64_t values;
  bool is_free;
} averaging;

static bool moves(const averaging *a, int64_t vert) {
  return a->graph.starts[vert + 1] > a->graph.starts[vert] &&
         (a->is_free || !a->graph.on_boundary[vert]);
}

// own x + mean A(x) + other y. A vertex that stays has A(x) = x.
static double *combine(const averaging *a, const double *x, double own, double mean,
                       const double *y, double other) {
  double *result = TEST_NEW(double, a->values);
  for (int64_t at = 0; at < a->values; at++) {
    const int64_t *range = a->graph.starts + at / 3;
    double sum = 0;
    for (int64_t entry = range[0]; entry < range[1]; entry++)
      sum += x[3 * (int64_t)a->graph.neighbours[entry] + at % 3];
    result[at] = own * x[at] +
                 mean * (moves(a, at / 3) ? sum / (double)(range[1] - range[0]) : x[at]) +
                 other * y[at];
  }
  return result;
}

// The coefficients are the product's own: VTK judges those.
static double *filter_sinc(const averaging *a, const double *x, oracle_smoothing how) {
  MP_HOST_SCRATCH double *c = mp_sinc_coefficients(how.iterations, how.pass_band);
  const double *older = x, *newer = combine(a, x, 0.5, 0.5, x, 0);
  double *sum = combine(a, x, c[0], 0, newer, c[1]);
  for (int i = 2; i <= how.iterations; i++) {
    const double *next = combine(a, newer, 1, 1, older, -1);
    sum = combine(a, sum, 1, 0, next, c[i]);
    older = newer;
    newer = next;
  }
  return sum;
}

int oracle_smooth(test_mesh *mesh, oracle_smoothing how) {
  const averaging a = {oracle_graph_of(mesh), 3 * (int64_t)mesh->verts, how.is_free};
  const bool is_sinc = strcmp(how.method, "sinc") == 0;
  const double *x = is_sinc ? filter_sinc(&a, mesh->points, how) : mesh->points;
  int done = is_sinc ? how.iterations : 0;
  for (double longest = INFINITY;
       done < how.iterations && !(how.tolerance > 0 && longest <= how.tolerance); done++) {
    const double *before = x;
    x = combine(&a, x, 1 - how.lambda, how.lambda, x, 0);
    if (strcmp(how.method, "taubin") == 0)
      x = combine(&a, x, 1 - how.mu, how.mu, x, 0);
    longest = 0;
    for (int64_t at = 0; at < a.values; at += 3)
      longest = fmax(longest, hypot(x[at] - before[at],
                                    hypot(x[at + 1] - before[at + 1], x[at + 2] - before[at + 2])));
  }
  for (int64_t at = 0; at < a.values; at++)
    if (moves(&a, at / 3))
      mesh->points[at] = mesh->is_float32 ? (float)x[at] : x[at];
  return done;
}

// Enough for the test meshes, whose collapsed cells have two vertices. Others have tests of their
// own.
test_mesh oracle_compact(const test_mesh *mesh) {
  int64_t *sets = memcpy(TEST_NEW(int64_t, mesh->offsets[mesh->cells]), mesh->corners,
                         (size_t)mesh->offsets[mesh->cells] * sizeof *sets);
  int32_t *sizes = TEST_NEW(int32_t, mesh->cells), *kept_cells = TEST_NEW(int32_t, mesh->cells),
          cells = 0;
  bool *is_used = TEST_NEW(bool, mesh->verts);
  for (int32_t cell = 0; cell < mesh->cells; cell++) {
    int64_t *set = sets + mesh->offsets[cell];
    sizes[cell] = make_set(set, mesh_cell_size(mesh, cell));
    bool stays = sizes[cell] >= (faces_of(mesh->types[cell]) ? 4 : 3);
    for (const int32_t *other = kept_cells; stays && other < kept_cells + cells; other++)
      stays = mesh->types[*other] != mesh->types[cell] || sizes[*other] != sizes[cell] ||
              memcmp(set, sets + mesh->offsets[*other], (size_t)sizes[cell] * sizeof *set) != 0;
    if (!stays)
      continue;
    kept_cells[cells++] = cell;
    for (int at = 0; at < sizes[cell]; at++)
      is_used[set[at]] = true;
  }
  int32_t *new_to_old = TEST_NEW(int32_t, mesh->verts),
          *old_to_new = TEST_NEW(int32_t, mesh->verts), verts = 0;
  for (int32_t vert = 0; vert < mesh->verts; vert++)
    if (is_used[vert])
      new_to_old[old_to_new[vert] = verts++] = vert;
  return mesh_select(mesh, new_to_old, verts, old_to_new, kept_cells, cells);
}

test_mesh oracle_weld(const test_mesh *mesh) {
  test_mesh merged = *mesh;
  merged.corners = TEST_NEW(int64_t, mesh->offsets[mesh->cells]);
  for (int64_t corner = 0; corner < mesh->offsets[mesh->cells]; corner++) {
    const double *point = mesh->points + 3 * mesh->corners[corner], *first = mesh->points;
    while (first[0] != point[0] || first[1] != point[1] || first[2] != point[2])
      first += 3;
    merged.corners[corner] = (first - mesh->points) / 3;
  }
  return oracle_compact(&merged);
}
