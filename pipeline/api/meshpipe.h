/* libmeshpipe: meshpipe's stages on a mesh in memory. docs/library.md is its manual.
 *
 * Each rank gives its arrays to a session, all ranks run a job, and each takes its part of the
 * result. A function is "collective" if all the session's ranks must call it, and otherwise
 * "local".
 *
 * Every array is the caller's, and has its rows end to end. If the job says backend = "cuda", any
 * may be in device memory. Every pointer that a function returns is the session's, and lasts until
 * its next run or meshpipe_clear. Use a session from one thread at a time. */
#ifndef MESHPIPE_H
#define MESHPIPE_H

#include <mpi.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif
#pragma GCC visibility push(default)

#define MESHPIPE_VERSION "0.2.0"
#define MESHPIPE_VERSION_NUMBER 200 /* 10000 major + 100 minor + patch */

typedef struct meshpipe_session meshpipe_session;

/* The program's exit codes. */
typedef enum {
  MESHPIPE_OK = 0,
  MESHPIPE_FAILED = 1,       /* Memory, disk or GPU. */
  MESHPIPE_REFUSED = 2,      /* The job, the mesh or an argument is wrong. */
  MESHPIPE_LIMIT_MISSED = 3, /* There is a result all the same. */
  MESHPIPE_STOPPED = 75
} meshpipe_status;

typedef enum {
  MESHPIPE_INT8,
  MESHPIPE_UINT8,
  MESHPIPE_INT16,
  MESHPIPE_UINT16,
  MESHPIPE_INT32,
  MESHPIPE_UINT32,
  MESHPIPE_INT64,
  MESHPIPE_UINT64,
  MESHPIPE_FLOAT32,
  MESHPIPE_FLOAT64,
  MESHPIPE_TEXT /* A const char *. Only for a field on the whole mesh. */
} meshpipe_type;

/* Cell types are VTK's, by their numbers and in their corner order. These are the usual ones. */
enum {
  MESHPIPE_LINE = 3,
  MESHPIPE_TRIANGLE = 5,
  MESHPIPE_QUAD = 9,
  MESHPIPE_TET = 10,
  MESHPIPE_HEX = 12,
  MESHPIPE_WEDGE = 13,
  MESHPIPE_PYRAMID = 14,
  /* In meshpipe_give_mixed_cells, these take their type from their number of corners. */
  MESHPIPE_ANY_VERTICES = 253,
  MESHPIPE_ANY_LINE = 254,
  MESHPIPE_ANY_POLYGON = 255
};

typedef enum { MESHPIPE_ON_POINTS, MESHPIPE_ON_CELLS, MESHPIPE_ON_MESH } meshpipe_place;

typedef struct {
  const char *name;
  meshpipe_place on;
  meshpipe_type type;
  int components;
  const char *role; /* NULL, "SymmetricTensor", or VTK's: "Normals", "Vectors", "GlobalIds"... */
  int64_t rows;     /* Only on the whole mesh. Such a field is rank 0's, and in host memory. */
} meshpipe_field;

typedef enum {
  MESHPIPE_BLOCK,
  MESHPIPE_CELL_SET,
  MESHPIPE_FACET_SET, /* Of cells below the mesh's dimension. */
  MESHPIPE_NODE_SET
} meshpipe_set_kind;

typedef struct {
  const char *name; /* May be NULL or empty if it has an id. */
  meshpipe_set_kind kind;
  int has_id;
  int64_t id;
  const char *type;      /* NULL, or a format's word for it, such as "BCWall". */
  const char *tag_field; /* NULL, or the cell field in which its members have the value `id`. */
} meshpipe_set;

/* This rank's part of a result. Later versions may add members at the end. */
typedef struct {
  int64_t points, owned_points, cells, corners;
  meshpipe_type point_type; /* Float32 points become float64 if rounding would spoil a cell. */
  int cell_type;            /* That of all cells on all ranks, or 0 if they differ. */
  int fields, sets;
} meshpipe_sizes;

typedef enum { MESHPIPE_WARNING, MESHPIPE_LOG_LINE, MESHPIPE_PROGRESS } meshpipe_log_kind;

/* Local. The version of the library that is loaded, in static storage. */
const char *meshpipe_version(void);

/* Collective. Makes a session on a duplicate of `comm`. MPI_COMM_NULL means one rank, and needs no
 * MPI_Init. Even if it fails, `*session` is set, for meshpipe_message and meshpipe_destroy. */
meshpipe_status meshpipe_create(MPI_Comm comm, meshpipe_session **session);

/* Collective. Frees the session and all that it holds. It may be NULL. */
void meshpipe_destroy(meshpipe_session *session);

/* Local. Says why the last function with a status failed; or is empty. After a collective one, it
 * is the same on all ranks. */
const char *meshpipe_message(const meshpipe_session *session);

/* Local. Sends this rank's log to `log`, which borrows `text`. Without one, nothing is printed. */
void meshpipe_on_log(meshpipe_session *session,
                     void (*log)(void *user, meshpipe_log_kind kind, const char *text), void *user);

/* Local. Runs ask `must_stop` now and then. If it is not 0 on any rank, they end with
 * MESHPIPE_STOPPED. Neither callback may call the library. */
void meshpipe_on_poll(meshpipe_session *session, int (*must_stop)(void *user), void *user);

/* The five functions that give the mesh are local. They copy the structs and names, and borrow the
 * arrays until the next run returns. That run reports any fault in them, on all ranks. */

/* Gives `count` points with x, y and z, as float32 or float64. `ids` are global, from 0 up, with
 * any gaps. Points after the first `owned` are ghosts, of which only the ids are read. Several
 * ranks may own a point if their copies are equal. With NULL ids, the ranks' points join by
 * position. */
void meshpipe_give_points(meshpipe_session *session, int64_t count, int64_t owned,
                          const int64_t *ids, meshpipe_type type, const void *xyz);

/* Gives this rank's own cells, all of one type. `corners` are rows of its points, from 0, as int32
 * or int64. `ids` are global; if NULL, the cells are in the order of the ranks. */
void meshpipe_give_cells(meshpipe_session *session, int64_t count, const int64_t *ids,
                         int cell_type, meshpipe_type index_type, const void *corners);

/* In place of meshpipe_give_cells: cell i has corners[offsets[i]] up to corners[offsets[i + 1]]. */
void meshpipe_give_mixed_cells(meshpipe_session *session, int64_t count, const int64_t *ids,
                               const uint8_t *types, meshpipe_type index_type, const void *offsets,
                               const void *corners);

/* Gives a field, with a row for each point or cell. All ranks give the same, in the same order. */
void meshpipe_give_field(meshpipe_session *session, const meshpipe_field *field,
                         const void *values);

/* Gives a set likewise, as a byte for each point or cell: 0 outside it, and 1 inside. A facet has 2
 * if the set means its back, and 3 if both sides. */
void meshpipe_give_set(meshpipe_session *session, const meshpipe_set *set, const uint8_t *marks);

enum {
  MESHPIPE_MAPS = 1,     /* Makes the maps of meshpipe_take_maps. */
  MESHPIPE_JOB_FILE = 2, /* `job` is a path. The file's keys about its own files are left aside. */
  MESHPIPE_RESUME = 4    /* For meshpipe_run_job: goes on from the checkpoint, if there is one. */
};

/* Collective. Runs `job`, a job file's text without [output], in TOML or JSON. The mesh is the
 * given one, or else that at input.path. `settings` is NULL, or a list of "KEY=VALUE" as for --set
 * that ends with NULL. The result replaces the last one, and the given mesh is forgotten. */
meshpipe_status meshpipe_run(meshpipe_session *session, const char *job,
                             const char *const *settings, unsigned flags);

/* Collective. Runs a job from file to file, as the program does, and leaves no result. With a NULL
 * path, the settings are the whole job. A stop writes a checkpoint. */
meshpipe_status meshpipe_run_job(meshpipe_session *session, const char *path,
                                 const char *const *settings, unsigned flags);

/* Local. Frees the result, and forgets the given mesh. */
void meshpipe_clear(meshpipe_session *session);

/* These four are local, and return NULL if there is no result, or past its last field or set. The
 * report is JSON. */
const meshpipe_sizes *meshpipe_result_sizes(const meshpipe_session *session);
const char *meshpipe_result_report(const meshpipe_session *session);
const meshpipe_field *meshpipe_result_field(const meshpipe_session *session, int at);
const meshpipe_set *meshpipe_result_set(const meshpipe_session *session, int at);

/* The five functions that take the result are local. They fill the caller's arrays, of the sizes
 * above, and skip any that is NULL. Ids count from 0 without gaps. A rank has its own points by
 * ascending id, then the ghosts that its cells use. */

/* Takes the points, their global ids and the ranks that own them. */
meshpipe_status meshpipe_take_points(meshpipe_session *session, int64_t *ids, int32_t *owners,
                                     meshpipe_type type, void *xyz);

/* Takes this rank's own cells by ascending id, in the form of meshpipe_give_mixed_cells. */
meshpipe_status meshpipe_take_cells(meshpipe_session *session, int64_t *ids, uint8_t *types,
                                    meshpipe_type index_type, void *offsets, void *corners);

/* Takes the field of that name and place. It refuses another type or number of components. */
meshpipe_status meshpipe_take_field(meshpipe_session *session, const meshpipe_field *field,
                                    void *values);

/* Takes the marks of the set that meshpipe_result_set has at `at`. Given sets keep their places. */
meshpipe_status meshpipe_take_set(meshpipe_session *session, int at, uint8_t *marks);

/* Takes the maps of points or cells. For each row that this rank gave, `old_to_new` gets the new id
 * of the row that it became or merged into, or of the first of its parts. For each row of the
 * result, `new_to_old` gets the given id of the row that it stems from. Both have -1 for none. */
meshpipe_status meshpipe_take_maps(meshpipe_session *session, meshpipe_place on,
                                   int64_t *old_to_new, int64_t *new_to_old);

#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif
#endif
