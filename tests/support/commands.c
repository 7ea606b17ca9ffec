#include "tests/support/commands.h"

#include <ftw.h>
#include <glob.h>
#include <libgen.h>
#include <limits.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

static char scratch_folder[PATH_MAX];

void enter_scratch_folder(void) {
  char program[PATH_MAX] = "";
  REQUIRE(readlink("/proc/self/exe", program, sizeof program - 1) > 0, "cannot find the programs");
  setenv("PATH", test_format("%s:%s", dirname(program), getenv("PATH")), 1);
  snprintf(scratch_folder, sizeof scratch_folder, "%s/meshpipe-test-XXXXXX",
           getenv("TMPDIR") ? getenv("TMPDIR") : "/tmp");
  REQUIRE(mkdtemp(scratch_folder) && chdir(scratch_folder) == 0, "cannot make %s", scratch_folder);

  static const char *const settings[][2] = {
      {"OMPI_ALLOW_RUN_AS_ROOT", "1"},
      {"OMPI_ALLOW_RUN_AS_ROOT_CONFIRM", "1"},
      {"OMPI_MCA_rmaps_base_oversubscribe", "1"},
      {"PRTE_MCA_rmaps_default_mapping_policy", ":oversubscribe"},
      {"OMPI_MCA_hwloc_base_binding_policy", "none"},
      // The rest only save time.
      {"OMPI_MCA_pml", "ob1"},
      {"OMPI_MCA_mpi_yield_when_idle", "1"},
      {"OMPI_MCA_odls_base_sigkill_timeout", "0"},
      {"HWLOC_COMPONENTS", "-gl,-opencl,-pci,-linuxio"},
      {"OMP_WAIT_POLICY", "passive"},
      {"PMIX_MCA_gds", "hash"},
      // Plugins that a run on one host would load, but never select.
      {"HWLOC_PLUGINS_PATH", ""},
      {"OMPI_MCA_coll", "^adapt,han,inter,monitoring,sm,sync"},
      {"OMPI_MCA_errmgr", "^default_orted,default_tool"},
      {"OMPI_MCA_ess", "^env,slurm,tool"},
      {"OMPI_MCA_osc", "^monitoring,pt2pt,rdma,ucx"},
      {"OMPI_MCA_pmix", "^flux"},
      {"OMPI_MCA_reachable", "^netlink"},
      {"OMPI_MCA_schizo", "^flux,jsm,slurm"},
      {"OMPI_MCA_shmem", "^posix,sysv"},
      {"OMPI_MCA_state", "^novm,orted,tool"},
  };
  for (int at = 0; at < MP_COUNT_OF(settings); at++)
    setenv(settings[at][0], settings[at][1], 1);
  setenv("OMPI_MCA_orte_tmpdir_base", scratch_folder, 1); // Runs at once would race for one folder.
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *walk) {
  (void)status, (void)kind, (void)walk;
  return remove(path);
}

void leave_scratch_folder(void) {
  nftw(scratch_folder, remove_entry, 16, FTW_DEPTH | FTW_PHYS);
}

void write_text(const char *path, const char *text) {
  FILE *file = fopen(path, "w");
  REQUIRE(file && fputs(text, file) >= 0 && fclose(file) == 0, "cannot write %s", path);
}

char *read_file(const char *path, int64_t *bytes) {
  FILE *file = fopen(path, "rb");
  REQUIRE(file && fseek(file, 0, SEEK_END) == 0, "cannot open %s", path);
  const int64_t size = ftell(file);
  char *text = TEST_NEW(char, size + 1);
  REQUIRE(fseek(file, 0, SEEK_SET) == 0 && fread(text, 1, (size_t)size, file) == (size_t)size,
          "cannot read %s", path);
  fclose(file);
  if (bytes)
    *bytes = size;
  return text;
}

bool files_are_equal(const char *first, const char *second) {
  int64_t first_size, second_size;
  const char *a = read_file(first, &first_size), *b = read_file(second, &second_size);
  return first_size == second_size && memcmp(a, b, (size_t)first_size) == 0;
}

outcome run_shell(const char *command) {
  enum { TIMED_OUT = 124 };
  char *arguments[] = {"timeout",
                       "120",
                       "bash",
                       "-c",
                       test_format("{ %s\n} </dev/null >stdout.txt 2>stderr.txt", command),
                       NULL};
  pid_t child;
  int status = 0;
  REQUIRE(posix_spawnp(&child, arguments[0], NULL, NULL, arguments, environ) == 0 &&
              waitpid(child, &status, 0) == child,
          "cannot run %s", command);
  REQUIRE(WIFEXITED(status) && WEXITSTATUS(status) != TIMED_OUT, "hung or was killed: %s", command);
  return (outcome){WEXITSTATUS(status), read_file("stdout.txt", NULL),
                   read_file("stderr.txt", NULL)};
}

outcome run_on(int ranks, const char *command) {
  return run_shell(ranks > 0 ? test_format("mpirun -q -np %d %s", ranks, command) : command);
}

outcome run_ok(int ranks, const char *command) {
  const outcome result = run_on(ranks, command);
  cr_assert_eq(result.exit_code, 0, "%d ranks: %s\n%s", ranks, command, result.err);
  return result;
}

static int count_in(const char *text, const char *word) {
  int count = 0;
  for (; (text = strstr(text, word)); text++)
    count++;
  return count;
}

void require_no_pending_files(void) {
  glob_t pending_files;
  cr_assert_eq(glob(".meshpipe-*", 0, NULL, &pending_files), GLOB_NOMATCH,
               "a temporary file is left");
}

void require_refusal(int ranks, const char *command, int exit_code, const char *words) {
  write_text("rank.sh", test_format("%s\necho \"rank exit $?\"\n", command));
  const outcome result = run_on(ranks, "bash rank.sh");
  cr_assert_eq(count_in(result.out, test_format("rank exit %d\n", exit_code)), MP_MAX(ranks, 1),
               "%s:\n%s%s", command, result.out, result.err);
  cr_assert(count_in(result.err, "meshpipe: error: ") == 1 &&
                count_in(result.err, "\n") == 1 + count_in(result.err, "ranks share one GPU"),
            "%s must print one line, not:\n%s", command, result.err);
  for (char *rest = test_format("%s", words); rest;) {
    const char *word = strsep(&rest, "|");
    cr_assert(strstr(result.err, word), "%s: no \"%s\" in: %s", command, word, result.err);
  }
  require_no_pending_files();
}

test_mesh write_shuffled_input(test_mesh ordered, mesh_form form) {
  test_mesh mesh = mesh_shuffled(&ordered);
  mesh_add_random_fields(&mesh);
  mesh_write(&mesh, "in.hdf", form);
  return mesh;
}

void write_job(const char *stages) {
  write_text(
      "job.toml",
      test_format("stage = [%s]\n[input]\npath = 'in.hdf'\n[output]\npath = 'out.hdf'\n", stages));
}

test_mesh run_job_everywhere(const char *backend) {
  run_ok(
      2,
      "env MESHPIPE_CHECK=1 meshpipe job.toml --set run.backend=cpu --set output.path=checked.hdf");
  static const int rank_counts[] = {1, 2, 3, 4, 7};
  for (int at = 0; at < MP_COUNT_OF(rank_counts); at++) {
    const int ranks = rank_counts[at];
    run_ok(ranks, test_format("meshpipe job.toml --set run.backend=%s --set run.threads=%d",
                              backend, ranks < 3 ? 3 : 1));
    cr_assert(files_are_equal("out.hdf", "checked.hdf"), "%d ranks wrote other bytes", ranks);
    cr_assert_str_eq(json_string_value(report_value("backend")), backend);
    cr_assert_eq(report_integer("ranks"), ranks);
    cr_assert(strstr(read_file("checked.hdf.json", NULL),
                     json_string_value(report_value("output.checksum"))),
              "%d ranks gave another checksum", ranks);
  }
  return mesh_read("out.hdf");
}

json_t *report_value(const char *dotted_key) {
  static json_t *report;
  json_decref(report);
  json_t *value = report = json_load_file("out.hdf.json", 0, NULL);
  for (char *rest = test_format("%s", dotted_key); rest;) {
    const char *key = strsep(&rest, ".");
    value = json_is_array(value) ? json_array_get(value, strtoul(key, NULL, 10))
                                 : json_object_get(value, key);
  }
  REQUIRE(value, "the report has no %s", dotted_key);
  return value;
}

int64_t report_integer(const char *dotted_key) {
  const json_t *value = report_value(dotted_key);
  REQUIRE(json_is_integer(value), "the report's %s is not an integer", dotted_key);
  return json_integer_value(value);
}
