// starved BACKEND: runs a job on arrays again and again, and each time fails a later allocation of
// the last rank. An interrupt strikes at the same places. No run may hang, leak or go unnoticed.
#include "kernels/backend/memory.h"
#include "pipeline/api/session.h"

static void *(*real_alloc)(size_t bytes);
static int countdown, rank, ranks;

static void *alloc_or_fail(size_t bytes) {
  return --countdown == 0 && rank == ranks - 1 ? NULL : real_alloc(bytes);
}

// A strip with two squares' worth of triangles on each rank, one of which is there twice.
static meshpipe_status run(meshpipe_session *session, bool has_ids, const char *setting) {
  enum { POINTS = 6, CELLS = 5 };
  static const int32_t corners[CELLS][3] = {{0, 2, 1}, {1, 2, 3}, {2, 4, 3}, {3, 4, 5}, {0, 2, 1}};
  double xyz[POINTS][3] = {{0}};
  int64_t point_ids[POINTS], cell_ids[CELLS];
  uint8_t is_low[POINTS];
  for (int point = 0; point < POINTS; point++) {
    const int x = 2 * rank + point / 2;
    xyz[point][0] = x;
    xyz[point][1] = point % 2;
    is_low[point] = point % 2 == 0;
    point_ids[point] = 1000 - 3 * (4 * rank + point);
  }
  for (int cell = 0; cell < CELLS; cell++)
    cell_ids[cell] = 100 - 7 * cell - rank;
  meshpipe_give_points(session, POINTS, POINTS, has_ids ? point_ids : NULL, MESHPIPE_FLOAT64, xyz);
  meshpipe_give_cells(session, CELLS, has_ids ? cell_ids : NULL, MESHPIPE_TRIANGLE, MESHPIPE_INT32,
                      corners);
  meshpipe_give_field(session, &(meshpipe_field){"xyz", .type = MESHPIPE_FLOAT64, .components = 3},
                      xyz);
  meshpipe_give_set(session, &(meshpipe_set){"low", .kind = MESHPIPE_NODE_SET}, is_low);
  return meshpipe_run(session, "stage = [{op = 'compact'}]", (const char *[]){setting, NULL},
                      MESHPIPE_MAPS);
}

static bool survives(meshpipe_session *session, bool has_ids, const char *setting) {
  for (int turn = 1;; turn++) {
    countdown = turn;
    const meshpipe_status status = run(session, has_ids, setting);
    int was_due = countdown <= 0;
    MPI_Bcast(&was_due, 1, MPI_INT, ranks - 1, MPI_COMM_WORLD);
    if (!was_due)
      return status == MESHPIPE_OK && turn > 50;
    if (status != MESHPIPE_FAILED || !strstr(meshpipe_message(session), "memory") ||
        meshpipe_result_sizes(session) || mp_live_bytes() > 0) {
      fprintf(stderr, "turn %d: %zu bytes, %s\n", turn, mp_live_bytes(), meshpipe_message(session));
      return false;
    }
  }
}

int main(int argc, char **argv) {
  MPI_Init(NULL, NULL);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  const char *setting =
      argc > 1 && strcmp(argv[1], "cuda") == 0 ? "run.backend=cuda" : "run.backend=cpu";
  meshpipe_session *session;
  if (meshpipe_create(MPI_COMM_WORLD, &session) || run(session, true, setting))
    return 1;
  real_alloc = mp_backend()->alloc;
  mp_backend()->alloc = alloc_or_fail;
  if (!survives(session, true, setting) || !survives(session, false, setting))
    return 1;
  meshpipe_destroy(session);
  MPI_Finalize();
  return 0;
}
