// moving_front [STEPS [CELLS [OUTPUT]]]: a stand-in for a solver. A circular front crosses a
// square, and after each step libmeshpipe adapts the triangles to it. A mass rides along, and
// stays.
#include <meshpipe.h>

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>

// This rank's part of the mesh: its own cells, its own points, and then the ghosts that it needs.
typedef struct {
  int64_t points, owned_points, cells;
  int64_t *point_ids, *cell_ids;
  double *xyz, *u, *mass;
  int32_t *corners;
} part;

static const meshpipe_field u_field = {
    .name = "u", .on = MESHPIPE_ON_POINTS, .type = MESHPIPE_FLOAT64, .components = 1};
static const meshpipe_field mass_field = {
    .name = "mass", .on = MESHPIPE_ON_CELLS, .type = MESHPIPE_FLOAT64, .components = 1};

static const char job[] = "[input]\n"
                          "field_rules = { mass = 'amount' }\n"
                          "[[stage]]\n"
                          "op = 'adapt'\n"
                          "error = 'u'\n"
                          "max_size = 0.2\n";

static void *allocate(int64_t count, size_t item_bytes) {
  void *memory = calloc((size_t)count + 1, item_bytes);
  if (memory)
    return memory;
  MPI_Abort(MPI_COMM_WORLD, 1);
  abort();
}

static part allocate_part(int64_t points, int64_t owned_points, int64_t cells) {
  return (part){.points = points,
                .owned_points = owned_points,
                .cells = cells,
                .point_ids = allocate(points, sizeof(int64_t)),
                .cell_ids = allocate(cells, sizeof(int64_t)),
                .xyz = allocate(3 * points, sizeof(double)),
                .u = allocate(points, sizeof(double)),
                .mass = allocate(cells, sizeof(double)),
                .corners = allocate(3 * cells, sizeof(int32_t))};
}

static void free_part(const part *mesh) {
  void *arrays[] = {mesh->point_ids, mesh->cell_ids, mesh->xyz, mesh->u, mesh->mass, mesh->corners};
  for (size_t at = 0; at < sizeof arrays / sizeof *arrays; at++)
    free(arrays[at]);
}

// Each rank has a band of the square's rows. Its top row of points belongs to the next rank.
static part make_square(int rank, int ranks) {
  enum { SIDE = 32, WIDTH = SIDE + 1 };
  const int64_t first = (int64_t)SIDE * rank / ranks,
                rows = (int64_t)SIDE * (rank + 1) / ranks - first;
  part mesh =
      allocate_part((rows + 1) * WIDTH, (rows + (rank == ranks - 1)) * WIDTH, 2 * rows * SIDE);
  for (int64_t point = 0; point < mesh.points; point++) {
    const int64_t row = first + point / WIDTH;
    mesh.point_ids[point] = first * WIDTH + point;
    mesh.xyz[3 * point] = (double)(point % WIDTH) / SIDE;
    mesh.xyz[3 * point + 1] = (double)row / SIDE;
  }
  for (int64_t cell = 0; cell < mesh.cells; cell++) {
    const int32_t low = (int32_t)(cell / 2 / SIDE * WIDTH + cell / 2 % SIDE);
    mesh.cell_ids[cell] = 2 * first * SIDE + cell;
    mesh.mass[cell] = 0.5 / SIDE / SIDE;
    mesh.corners[3 * cell] = low;
    mesh.corners[3 * cell + 1] = cell % 2 ? low + WIDTH + 1 : low + 1;
    mesh.corners[3 * cell + 2] = cell % 2 ? low + WIDTH : low + WIDTH + 1;
  }
  return mesh;
}

// A real solver would take a time step here.
static void solve(part *mesh, double radius) {
  for (int64_t point = 0; point < mesh->points; point++)
    mesh->u[point] = tanh(40 * (hypot(mesh->xyz[3 * point], mesh->xyz[3 * point + 1]) - radius));
}

// All ranks get the same status from the run, so all return alike.
static meshpipe_status adapt(meshpipe_session *session, const char *const *settings, part *mesh) {
  meshpipe_give_points(session, mesh->points, mesh->owned_points, mesh->point_ids, MESHPIPE_FLOAT64,
                       mesh->xyz);
  meshpipe_give_cells(session, mesh->cells, mesh->cell_ids, MESHPIPE_TRIANGLE, MESHPIPE_INT32,
                      mesh->corners);
  meshpipe_give_field(session, &u_field, mesh->u);
  meshpipe_give_field(session, &mass_field, mesh->mass);
  const meshpipe_status status = meshpipe_run(session, job, settings, 0);
  if (status != MESHPIPE_OK)
    return status;

  const meshpipe_sizes *sizes = meshpipe_result_sizes(session);
  free_part(mesh);
  *mesh = allocate_part(sizes->points, sizes->owned_points, sizes->cells);
  if (meshpipe_take_points(session, mesh->point_ids, NULL, MESHPIPE_FLOAT64, mesh->xyz) ||
      meshpipe_take_cells(session, mesh->cell_ids, NULL, MESHPIPE_INT32, NULL, mesh->corners) ||
      meshpipe_take_field(session, &u_field, mesh->u) ||
      meshpipe_take_field(session, &mass_field, mesh->mass)) {
    fprintf(stderr, "%s\n", meshpipe_message(session));
    MPI_Abort(MPI_COMM_WORLD, 1); // These are local, so the other ranks do not know.
  }
  meshpipe_clear(session);
  return MESHPIPE_OK;
}

static void print_step(const part *mesh, int rank, long step, double radius) {
  struct rusage usage;
  getrusage(RUSAGE_SELF, &usage);
  double sums[] = {(double)mesh->cells, 0, 0, (double)usage.ru_maxrss / 1024};
  for (int64_t cell = 0; cell < mesh->cells; cell++) {
    const double *corner = &mesh->xyz[3 * (int64_t)mesh->corners[3 * cell]];
    sums[1] += fabs(hypot(corner[0], corner[1]) - radius) < 0.1;
    sums[2] += mesh->mass[cell];
  }
  MPI_Allreduce(MPI_IN_PLACE, sums, 4, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
  if (rank == 0)
    printf("step %ld: %.0f cells, %.0f at the front, mass %.12f, peak %.1f MiB\n", step, sums[0],
           sums[1], sums[2], sums[3]);
}

static void print_warning(void *user, meshpipe_log_kind kind, const char *text) {
  (void)user;
  if (kind == MESHPIPE_WARNING)
    fprintf(stderr, "warning: %s\n", text);
}

int main(int argc, char **argv) {
  int provided, rank, ranks;
  MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &provided);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  const long steps = argc > 1 ? strtol(argv[1], NULL, 10) : 20;
  char cells[64], output[4096];
  snprintf(cells, sizeof cells, "stage.1.cells=%s", argc > 2 ? argv[2] : "2000");
  snprintf(output, sizeof output, "stage.2.path=%s", argc > 3 ? argv[3] : "");

  meshpipe_session *session;
  meshpipe_status status = meshpipe_create(MPI_COMM_WORLD, &session);
  if (rank == 0)
    meshpipe_on_log(session, print_warning, NULL);
  part mesh = make_square(rank, ranks);
  for (long step = 1; step <= steps && status == MESHPIPE_OK; step++) {
    const double radius = 0.3 + 0.5 * (double)step / (double)steps;
    const int writes = step == steps && argc > 3;
    solve(&mesh, radius);
    status = adapt(
        session, (const char *[]){cells, writes ? "stage.2.op=write" : NULL, output, NULL}, &mesh);
    if (status == MESHPIPE_OK)
      print_step(&mesh, rank, step, radius);
  }
  if (status != MESHPIPE_OK && rank == 0)
    fprintf(stderr, "error: %s\n", meshpipe_message(session));
  free_part(&mesh);
  meshpipe_destroy(session);
  MPI_Finalize();
  return (int)status;
}
