// library BACKEND [device]: calls libmeshpipe as a solver would, through meshpipe.h alone. It
// prints a checksum that must be the same on any ranks, and leaves given.hdf for the program to be
// run on.
#include "pipeline/api/meshpipe.h"

#include <fenv.h>
#include <locale.h>
#include <math.h>
#include <omp.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#ifdef MP_WITH_CUDA
#include <cuda_runtime_api.h>
#endif

#define REQUIRE(condition) require(condition, #condition)

enum { SIDE = 24, WIDTH = SIDE + 1, POINTS = WIDTH * WIDTH, CELLS = 2 * SIDE * SIDE, ROOM = 20000 };

static meshpipe_session *session;
static int rank, ranks;
static const char *settings[2];

static void require(bool holds, const char *what) {
  if (holds)
    return;
  fprintf(stderr, "rank %d: not so: %s\n%s\n", rank, what, meshpipe_message(session));
  exit(1);
}

typedef struct {
  int64_t points, owned, cells;
  int64_t point_ids[ROOM], cell_ids[ROOM], old_to_new[ROOM], new_to_old[ROOM];
  double xyz[ROOM][3];
  float heat[ROOM];
  int32_t corners[ROOM][3], owners[ROOM];
  uint8_t is_left[ROOM];
} part;

// The library sees `mirror` in place of `host`. With `device`, that is in the GPU's memory.
static part host[2], *mirror = host;
static part *const given = &host[0], *const taken = &host[1];

static void copy_parts(void *to, const void *from) {
#ifdef MP_WITH_CUDA
  if (to != from)
    REQUIRE(cudaMemcpy(to, from, sizeof host, cudaMemcpyDefault) == cudaSuccess);
#else
  REQUIRE(to == from);
#endif
}

static const meshpipe_field heat = {"heat", MESHPIPE_ON_POINTS, MESHPIPE_FLOAT32, .components = 1};

// Ids have gaps, and are in another order than the grid's.
static int64_t id_of(int64_t row, int64_t rows) {
  return row * 37 % rows * 1000003 + ((int64_t)1 << 40);
}

static int32_t find_or_add(int point) {
  int32_t row = 0;
  while (row < given->points && given->point_ids[row] != id_of(point, POINTS))
    row++;
  given->point_ids[row] = id_of(point, POINTS);
  given->points += row == given->points;
  return row;
}

// A rough sheet. Its points and its cells are dealt out to the ranks like cards, but to rank 1
// none. Ghosts get no values, and with `repeats` every rank owns the first row of points.
static void make_sheet(bool repeats) {
  memset(given, 0, sizeof *given);
  const int players = ranks > 2 ? ranks - 1 : ranks, seat = ranks > 2 && rank > 0 ? rank - 1 : rank;
  if (ranks > 2 && rank == 1)
    return;
  for (int point = 0; point < POINTS; point++) {
    if (point % players != seat && !(repeats && point < WIDTH))
      continue;
    const int32_t row = find_or_add(point), x = point % WIDTH, y = point / WIDTH;
    memcpy(given->xyz[row], (double[]){x, y, point * point % 7 / 16.0}, sizeof given->xyz[row]);
    given->heat[row] = (float)(x + 2 * y);
    given->is_left[row] = x == 0;
  }
  given->owned = given->points;
  for (int cell = seat; cell < CELLS; cell += players) {
    const int low = cell / 2 / SIDE * WIDTH + cell / 2 % SIDE;
    const int corners[] = {low, cell % 2 ? low + WIDTH + 1 : low + 1, low + WIDTH + 1 - cell % 2};
    for (int corner = 0; corner < 3; corner++)
      given->corners[given->cells][corner] = find_or_add(corners[corner]);
    given->cell_ids[given->cells++] = id_of(cell, CELLS);
  }
}

static meshpipe_status run(const char *job) {
  copy_parts(mirror, host);
  meshpipe_give_points(session, given->points, given->owned, mirror->point_ids, MESHPIPE_FLOAT64,
                       mirror->xyz);
  meshpipe_give_cells(session, given->cells, mirror->cell_ids, MESHPIPE_TRIANGLE, MESHPIPE_INT32,
                      mirror->corners);
  meshpipe_give_field(session, &heat, mirror->heat);
  meshpipe_give_set(session, &(meshpipe_set){"left", .kind = MESHPIPE_NODE_SET}, mirror->is_left);
  return meshpipe_run(session, job, settings, MESHPIPE_MAPS);
}

static void take(void) {
  part *to = &mirror[1];
  REQUIRE(!meshpipe_take_points(session, to->point_ids, to->owners, MESHPIPE_FLOAT64, to->xyz));
  REQUIRE(!meshpipe_take_cells(session, to->cell_ids, NULL, MESHPIPE_INT32, NULL, to->corners));
  REQUIRE(!meshpipe_take_field(session, &heat, to->heat));
  REQUIRE(!meshpipe_take_set(session, 0, to->is_left));
  REQUIRE(!meshpipe_take_maps(session, MESHPIPE_ON_POINTS, to->old_to_new, to->new_to_old));
  copy_parts(host, mirror);
  const meshpipe_sizes *sizes = meshpipe_result_sizes(session);
  taken->points = sizes->points;
  taken->owned = sizes->owned_points;
  taken->cells = sizes->cells;
}

static double sum_over_ranks(double value) {
  MPI_Allreduce(MPI_IN_PLACE, &value, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
  return value;
}

static void refine_and_check(void) {
  REQUIRE(run("stage = [{op = 'refine', levels = 1}]") == MESHPIPE_OK);
  take();
  for (int64_t row = 0; row < taken->points; row++) {
    const double x = taken->xyz[row][0], y = taken->xyz[row][1];
    REQUIRE(taken->heat[row] == x + 2 * y && taken->is_left[row] == (x == 0));
    REQUIRE((taken->owners[row] == rank) == (row < taken->owned));
    REQUIRE(row == 0 || row >= taken->owned || taken->point_ids[row - 1] < taken->point_ids[row]);
    const bool is_old = x == floor(x) && y == floor(y);
    REQUIRE(taken->new_to_old[row] == (is_old ? id_of((int)(y * WIDTH + x), POINTS) : -1));
  }
  for (int64_t row = 0; row < given->points; row++) // The old points stay first, in their order.
    REQUIRE(taken->old_to_new[row] == (given->point_ids[row] - ((int64_t)1 << 40)) / 1000003);
  double area = 0;
  for (int64_t cell = 0; cell < taken->cells; cell++) {
    const int32_t *corners = taken->corners[cell];
    const double *a = taken->xyz[corners[0]], *b = taken->xyz[corners[1]],
                 *c = taken->xyz[corners[2]];
    area += ((b[0] - a[0]) * (c[1] - a[1]) - (b[1] - a[1]) * (c[0] - a[0])) / 2;
  }
  REQUIRE(sum_over_ranks(area) == SIDE * SIDE && sum_over_ranks((double)taken->cells) == 4 * CELLS);
  REQUIRE(sum_over_ranks((double)taken->owned) == (2 * SIDE + 1) * (2 * SIDE + 1));
}

static void require_failure(const char *job, meshpipe_status status, const char *words) {
  require(run(job) == status && strstr(meshpipe_message(session), words), words);
  REQUIRE(!meshpipe_result_sizes(session) == (status != MESHPIPE_LIMIT_MISSED));
  make_sheet(false);
}

static int stop_on_last_rank(void *calls) {
  return rank == ranks - 1 && ++*(int *)calls == 2;
}

// Only the last rank is at fault.
static void fail_in_every_way(void) {
  const bool errs = rank == ranks - 1;
  require_failure("stage = [{op = 'smoth'}]", MESHPIPE_REFUSED, "smooth");
  require_failure("[output]\npath = 'a.hdf'", MESHPIPE_REFUSED, "stays in memory");
  require_failure("input.step = 2", MESHPIPE_REFUSED, "given as arrays");
  require_failure("stage = [{op = 'validate', closed = true}]", MESHPIPE_LIMIT_MISSED, "closed");
  given->xyz[3][1] = errs ? INFINITY : given->xyz[3][1];
  require_failure("", MESHPIPE_REFUSED, "point 3 has a coordinate");
  given->corners[2][1] = errs ? (int32_t)given->points : given->corners[2][1];
  require_failure("", MESHPIPE_REFUSED, "corner 7 is not one of its");
  given->cell_ids[1] = errs ? id_of(0, CELLS) : given->cell_ids[1];
  require_failure("", MESHPIPE_REFUSED, "is given twice");
  given->points += errs;
  require_failure("", MESHPIPE_REFUSED, "the id 0 is a ghost that no rank owns");
  given->point_ids[1] = errs ? id_of(0, POINTS) : given->point_ids[1];
  given->owned = given->points;
  require_failure("", MESHPIPE_REFUSED, "is owned twice, with different coordinates");
  if (errs)
    meshpipe_give_field(session, &(meshpipe_field){"wide", .components = 0}, given->heat);
  require_failure("", MESHPIPE_REFUSED, "the field wide must have 1 to");
  if (ranks > 1) {
    require_failure(errs ? " " : "", MESHPIPE_REFUSED, "the same job");
    if (errs)
      meshpipe_give_field(session, &(meshpipe_field){"more", .components = 1}, given->heat);
    require_failure("", MESHPIPE_REFUSED, "the same fields");
  }
  int calls = 0;
  meshpipe_on_poll(session, stop_on_last_rank, &calls);
  require_failure("stage = [{op = 'smooth', method = 'laplace', iterations = 100000000}]",
                  MESHPIPE_STOPPED, "stopped");
  meshpipe_on_poll(session, NULL, NULL);
  REQUIRE(meshpipe_take_field(session, &heat, taken->heat) == MESHPIPE_REFUSED);
}

static void print_checksum(void) {
  REQUIRE(run("stage = [{op = 'write', path = 'given.hdf'}, {op = 'smooth'}, "
              "{op = 'decimate', keep = 0.5}, {op = 'distance'}]") == MESHPIPE_OK);
  const char *output = strstr(meshpipe_result_report(session), "\"output\"");
  if (rank == 0)
    printf("%.16s\n", strstr(output, "\"checksum\"") + strlen("\"checksum\": \""));
  const meshpipe_field wide = {"heat", MESHPIPE_ON_POINTS, MESHPIPE_FLOAT64, .components = 1};
  REQUIRE(meshpipe_take_field(session, &wide, taken->heat) == MESHPIPE_REFUSED);
  REQUIRE(meshpipe_take_points(session, NULL, NULL, MESHPIPE_FLOAT32, taken->xyz) ==
          MESHPIPE_REFUSED);
}

// What the library must leave as it is.
static char *describe_process(void) {
  char *text;
  size_t bytes;
  FILE *stream = open_memstream(&text, &bytes);
  fprintf(stream, "%d %d %d %p\n", omp_get_max_threads(), fegetround(), fegetexcept(),
          (void *)uselocale(NULL));
  for (char **variable = environ; *variable; variable++)
    fprintf(stream, "%s\n", *variable);
  for (int number = 1; number < SIGSYS; number++) {
    struct sigaction action = {0};
    sigaction(number, NULL, &action);
    fprintf(stream, "%p\n", (void *)action.sa_handler);
  }
  fclose(stream);
  return text;
}

static void use_without_mpi(void) {
  REQUIRE(meshpipe_create(MPI_COMM_WORLD, &session) == MESHPIPE_REFUSED);
  REQUIRE(meshpipe_run(session, "", NULL, 0) == MESHPIPE_REFUSED);
  REQUIRE(strstr(meshpipe_message(session), "MPI is not running"));
  meshpipe_destroy(session);
  ranks = 1;
  REQUIRE(meshpipe_create(MPI_COMM_NULL, &session) == MESHPIPE_OK);
  make_sheet(false);
  REQUIRE(run("stage = [{op = 'smooth'}]") == MESHPIPE_OK);
  int has_started;
  MPI_Initialized(&has_started);
  REQUIRE(!has_started);
  meshpipe_destroy(session);
}

int main(int argc, char **argv) {
  if (argc < 2)
    return 2;
  settings[0] = strcmp(argv[1], "cuda") == 0 ? "run.backend=cuda" : "run.backend=cpu";
  use_without_mpi();
  MPI_Init(NULL, NULL);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  REQUIRE(meshpipe_create(MPI_COMM_WORLD, &session) == MESHPIPE_OK);
#ifdef MP_WITH_CUDA
  REQUIRE(argc == 2 || cudaMalloc((void **)&mirror, sizeof host) == cudaSuccess);
#endif
  REQUIRE(argc == 2 || mirror != host);

  omp_set_num_threads(5);
#pragma omp parallel
  {
    fesetround(FE_UPWARD);
    feenableexcept(FE_INVALID | FE_DIVBYZERO | FE_OVERFLOW);
  }
  char *before = describe_process();
  make_sheet(true);
  refine_and_check();
  make_sheet(false);
  fail_in_every_way();
  refine_and_check();
  print_checksum();
  char *after = describe_process();
  REQUIRE(strcmp(before, after) == 0);
  free(before);
  free(after);
  fesetenv(FE_DFL_ENV);
  meshpipe_destroy(session);
  MPI_Finalize();
  return 0;
}
