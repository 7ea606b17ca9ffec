// Running the real programs, under mpirun, in a folder of the test's own.
#pragma once

#include "tests/support/meshes.h"

#include <jansson.h>

void enter_scratch_folder(void);
void leave_scratch_folder(void);

#define COMMAND_TEST(suite, name)                                                                  \
  Test(suite, name, .init = enter_scratch_folder, .fini = leave_scratch_folder, .timeout = 600)

// Defines a test for each back end. Its body sees the name of that as `backend`.
#define JOB_TEST(suite, name)                                                                      \
  static void suite##_##name##_body(const char *backend);                                          \
  COMMAND_TEST(suite, name##_cpu) {                                                                \
    suite##_##name##_body("cpu");                                                                  \
  }                                                                                                \
  COMMAND_TEST(suite, name##_cuda) {                                                               \
    test_require_gpu();                                                                            \
    suite##_##name##_body("cuda");                                                                 \
  }                                                                                                \
  static void suite##_##name##_body(const char *backend)

typedef struct {
  int exit_code;
  char *out, *err;
} outcome;

// Runs a shell command with the built programs on its PATH. A hang fails the test.
outcome run_shell(const char *command);

// Runs `command` under mpirun; with no launcher if `ranks` is 0.
outcome run_on(int ranks, const char *command);

// As run_on, but the command must succeed.
outcome run_ok(int ranks, const char *command);

// The command must exit with this code on every rank, print one error that holds each of the
// '|'-separated `words`, and leave no temporary file.
void require_refusal(int ranks, const char *command, int exit_code, const char *words);

void require_no_pending_files(void);

void write_text(const char *path, const char *text);
char *read_file(const char *path, int64_t *bytes);
bool files_are_equal(const char *first, const char *second);

// Writes in.hdf: the mesh in a random order, with random fields. Returns what it wrote.
test_mesh write_shuffled_input(test_mesh ordered, mesh_form form);

// Writes job.toml, from in.hdf through these stages to out.hdf.
void write_job(const char *stages);

// Runs job.toml on 1, 2, 3, 4 and 7 ranks of the back end, and in checking mode on the CPU.
// All must write the same bytes, which it returns as a mesh.
test_mesh run_job_everywhere(const char *backend);

// A value of out.hdf.json by its dotted key, with list places from 0.
json_t *report_value(const char *dotted_key);
int64_t report_integer(const char *dotted_key);
