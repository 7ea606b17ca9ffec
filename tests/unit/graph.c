#include "tests/support/oracle.h"

#include "kernels/backend/memory.h"
#include "kernels/smooth/patches.h"

// The graph of the first `owned` vertices. Ids run backwards, so local order cannot pass for
// theirs.
static mp_graph build(const test_mesh *mesh, mp_lid owned, bool pins_boundary) {
  const int64_t corners = mesh->offsets[mesh->cells];
  mp_lid *verts = TEST_NEW(mp_lid, corners);
  mp_gid *ids = TEST_NEW(mp_gid, mesh->verts);
  for (int64_t at = 0; at < corners; at++)
    verts[at] = (mp_lid)mesh->corners[at];
  for (int32_t vert = 0; vert < mesh->verts; vert++)
    ids[vert] = ((mp_gid)1 << 40) - vert;
  mp_type_set types = 0;
  for (int32_t cell = 0; cell < mesh->cells; cell++)
    types |= MP_TYPE_BIT(mesh->types[cell]);
  const mp_cells cells = {
      {mesh->cells, 0, corners, test_upload(mesh->offsets, mesh->cells + 1, sizeof(mp_off))},
      test_upload(mesh->types, mesh->cells, 1),
      test_upload(verts, corners, sizeof *verts)};
  return mp_graph_create(&(mp_graph_source){
      cells, types, test_upload(ids, mesh->verts, sizeof *ids), owned, pins_boundary, NULL});
}

static void check_graph(const test_mesh *mesh, bool pins_boundary) {
  const oracle_graph expected = oracle_graph_of(mesh);
  mp_graph graph = build(mesh, mesh->verts - 9, pins_boundary);
  const mp_off *starts = test_download(graph.slice_starts, graph.slices + 1, sizeof *starts);
  const mp_lid *neighbours =
      test_download(graph.neighbours, starts[graph.slices], sizeof *neighbours);
  mp_lid still = 0;
  for (mp_lid vert = 0; vert < graph.verts; vert++) {
    const int64_t begin = expected.starts[vert];
    int64_t end = pins_boundary && expected.on_boundary[vert] ? begin : expected.starts[vert + 1];
    still += end == begin;
    for (mp_off at = starts[vert / MP_SLICE] + vert % MP_SLICE; at < starts[vert / MP_SLICE + 1];
         at += MP_SLICE) {
      REQUIRE(neighbours[at] == (end > begin ? expected.neighbours[end - 1] : vert), "vertex %d",
              vert);
      end -= end > begin;
    }
    REQUIRE(end == begin, "vertex %d lacks neighbours", vert);
  }
  cr_assert(graph.still_verts == still && still < graph.verts && (still > 0 || !pins_boundary));
  mp_graph_free(&graph);
}

KERNEL_TEST(graph, surfaces_have_the_naive_neighbours_and_rims) {
  const test_mesh sheet = mesh_ragged_surface(60), mesh = mesh_shuffled(&sheet);
  check_graph(&mesh, true);
  check_graph(&mesh, false);
}

KERNEL_TEST(graph, solids_have_the_naive_neighbours_and_outer_faces) {
  const test_mesh box = mesh_mixed_solid(14), mesh = mesh_shuffled(&box);
  check_graph(&mesh, true);
  check_graph(&mesh, false);
}

static double *upload_rows(const double *values, int32_t verts) {
  double *rows = mp_sweep_alloc(verts);
  mp_upload(rows, values, 3 * (size_t)verts * sizeof *rows);
  return rows;
}

static double naive_sweep(const oracle_graph *graph, const double *x, int64_t at,
                          const mp_sweep_args *args) {
  const int64_t *range = graph->starts + at / 3;
  if (graph->on_boundary[at / 3] || range[0] == range[1])
    return args->weights.own * x[at];
  double sum = 0;
  for (int64_t entry = range[1] - 1; entry >= range[0]; entry--)
    sum += x[3 * (int64_t)graph->neighbours[entry] + at % 3] - x[at];
  return args->weights.own * x[at] + args->weights.step / (double)(range[1] - range[0]) * sum;
}

// Sweeps all slices, or two in three from a list, and compares every bit.
static void check_sweep(const test_mesh *mesh, bool has_source_term, bool has_list) {
  const int64_t values = 3 * (int64_t)mesh->verts;
  double *source_term = TEST_NEW(double, values), *before = TEST_NEW(double, values);
  for (int64_t at = 0; at < values; at++) {
    source_term[at] = test_random_real();
    before[at] = test_random_real();
  }
  mp_graph graph = build(mesh, mesh->verts - 9, true);
  const mp_lid *order = test_random_permutation(graph.slices),
               slices = has_list ? graph.slices * 2 / 3 : graph.slices;
  bool *is_swept = TEST_NEW(bool, graph.slices);
  for (mp_lid at = 0; at < slices; at++)
    is_swept[order[at]] = true;
  MP_SCRATCH double *from = upload_rows(mesh->points, mesh->verts);
  MP_SCRATCH double *to = upload_rows(before, mesh->verts);
  MP_SCRATCH double *driven = has_source_term ? upload_rows(source_term, mesh->verts) : NULL;
  const mp_sweep_args args = {graph,
                              has_list ? test_upload(order, slices, sizeof *order) : NULL,
                              from,
                              to,
                              {has_source_term ? 2 : 1, 0.37, 1.3},
                              driven,
                              NULL,
                              false};
  mp_sweep_run(slices, &args);

  const oracle_graph expected = oracle_graph_of(mesh);
  const double *got = test_download(to, values, sizeof *got);
  for (int64_t at = 0; at < values; at++) {
    double wanted = naive_sweep(&expected, mesh->points, at, &args);
    if (has_source_term)
      wanted += args.weights.source_term * source_term[at] - before[at];
    if (at / 3 >= graph.verts || !is_swept[at / 3 / MP_SLICE])
      wanted = before[at];
    REQUIRE(mp_bits_of(got[at]) == mp_bits_of(wanted), "vertex %ld has %a, not %a", at / 3, got[at],
            wanted);
  }
  mp_graph_free(&graph);
}

KERNEL_TEST(sweep, gives_the_naive_bits) {
  const test_mesh meshes[] = {mesh_ragged_surface(70), mesh_mixed_solid(13), mesh_mixed_solid(3)};
  for (int at = 0; at < MP_COUNT_OF(meshes); at++)
    for (int variant = 0; variant < 4; variant++)
      check_sweep(&meshes[at], variant & 1, variant & 2);
}

static void require_same_bits(const double *got, const double *wanted, mp_lid verts) {
  const size_t bytes = 3 * (size_t)verts * sizeof *got;
  cr_assert(memcmp(test_download(got, 1, bytes), test_download(wanted, 1, bytes), bytes) == 0);
}

static void check_patches(const test_mesh *mesh, const mp_graph *graph, int count,
                          bool has_source_term, bool is_single) {
  double *rows[3];
  for (int array = 0; array < 3; array++) {
    double *values = TEST_NEW(double, 3 * mesh->verts);
    for (int32_t at = 0; at < 3 * mesh->verts; at++)
      values[at] = (float)test_random_real();
    rows[array] = upload_rows(values, mesh->verts);
  }
  MP_SCRATCH double *newer = rows[0], *older = rows[1], *source_term = rows[2];
  MP_SCRATCH double *to = mp_sweep_alloc(mesh->verts), *to_older = mp_sweep_alloc(mesh->verts);
  mp_patch_sweeps sweeps = {count, .from = newer, .to = to, has_source_term ? source_term : NULL,
                            older, to_older};
  for (int at = 0; at < count; at++)
    sweeps.weights[at] = (mp_sweep_weights){has_source_term ? 2 : 1, test_random_real(), 0.1 * at};
  const mp_lid cores = graph->verts - 70;
  mp_patches patches = mp_patches_create(graph, cores, is_single);
  cr_assert_gt(patches.count, 1);
  mp_patches_sweep(&patches, &sweeps);
  mp_patches_free(&patches);
  for (int at = 0; at < count; at++) {
    mp_sweep_run(graph->slices, &(mp_sweep_args){*graph, NULL, newer, older, sweeps.weights[at],
                                                 sweeps.source_term, .is_single = is_single});
    MP_SWAP(newer, older);
  }
  require_same_bits(to, newer, cores);
  if (has_source_term)
    require_same_bits(to_older, older, cores);
}

// The rows are in the grid's order, so the cores are thin strips, and then scattered fins.
static void check_all_patches(bool on_gpu) {
  enum { NEEDED_SHARED_BYTES = 114184 };
  test_open_backend(on_gpu, false);
  if (on_gpu && mp_backend()->shared_bytes < NEEDED_SHARED_BYTES)
    cr_skip_test("this GPU has too little shared memory for patches");
  const test_mesh mesh = mesh_ragged_surface(130);
  mp_graph graph = build(&mesh, mesh.verts, false);
  for (int count = 1; count <= mp_backend()->patch_rings; count++)
    for (int variant = 0; variant < (mp_backend()->patches_take_source_term ? 4 : 2); variant++)
      check_patches(&mesh, &graph, count, variant & 2, variant & 1);
  mp_graph_free(&graph);
  test_close_backend();
}

Test(patches, give_the_bits_of_single_sweeps_cpu) {
  check_all_patches(false);
}

Test(patches, give_the_bits_of_single_sweeps_cuda) {
  check_all_patches(true);
}

Test(patches, are_not_made_without_the_shared_memory_cuda) {
  setenv("MESHPIPE_GPU_SHARED_BYTES", "101376", 1);
  test_open_backend(true, false);
  const test_mesh mesh = mesh_ragged_surface(130);
  mp_graph graph = build(&mesh, mesh.verts, false);
  for (int is_single = 0; is_single < 2; is_single++)
    cr_assert_eq(mp_patches_create(&graph, graph.verts, is_single).count, 0);
  mp_graph_free(&graph);
  test_close_backend();
}
