#include "pipeline/cli/help.h"

#include "pipeline/cli/generate_keys.h"
#include "pipeline/job/job.h"

static const char usage[] =
    "usage: [mpirun -np N] meshpipe JOB.toml [--set KEY=VALUE]... [--resume] [--quiet]\n"
    "       [mpirun -np N] meshpipe convert IN OUT [--set KEY=VALUE]...\n"
    "       [mpirun -np N] meshpipe generate SHAPE OUT --vertices N\n"
    "                      [--noise X] [--seed S] [--shuffle] [--soup]\n"
    "       meshpipe check JOB.toml [--set KEY=VALUE]... [--ranks N]\n"
    "       meshpipe info MESH [--json] [--set input.KEY=VALUE]...\n"
    "       meshpipe init MESH [--set input.KEY=VALUE]...\n"
    "       meshpipe help [OP] | --help | --version\n"
    "\n"
    "Reads a mesh, runs the job's stages on it and writes the result, with the same bits on any\n"
    "number of ranks, on GPUs or CPUs.\n"
    "\n"
    "  init             prints a job that suits the mesh\n"
    "  --set KEY=VALUE  overrides a job key, as in stage.1.iterations=50; stages count from 1\n"
    "  --resume         goes on from the output's checkpoint, if there is one\n"
    "  --quiet          prints only warnings and errors\n"
    "  SHAPE            terrain, torus, tets or hexes\n"
    "\n"
    "Exit codes: 0 done, 1 the run failed, 2 the command line, job or input is wrong,\n"
    "3 a limit that the job set was missed, 75 stopped by SIGUSR1 with a checkpoint.";

static const struct {
  const char *name;
  const mp_key *keys;
} other_topics[] = {{"input", mp_input_keys},
                    {"output", mp_output_keys},
                    {"run", mp_run_keys},
                    {"generate", mp_generate_keys}};

static void print_reference(void) {
  mp_log("# Job reference\n\n`meshpipe help reference` prints this page. A key with no default is "
         "off until it is "
         "given.\n[stages.md](stages.md) says more of each stage.");
  for (int at = 0; at < MP_COUNT_OF(other_topics); at++) {
    mp_log(other_topics[at].keys == mp_generate_keys ? "\n## The options of %s" : "\n## [%s]",
           other_topics[at].name);
    mp_keys_print_table(other_topics[at].keys);
  }
  for (const mp_stage_kind *const *kind = mp_stage_kinds; *kind; kind++) {
    mp_log("\n## %s\n\nIt %s.", (*kind)->op, (*kind)->summary);
    mp_keys_print_table((*kind)->keys);
  }
}

void mp_print_help(const char *topic, const mp_setting *where) {
  if (!topic) {
    mp_log("%s\n\nStages; `meshpipe help OP` lists the keys of one, or of input, output, run or "
           "generate:",
           usage);
    for (const mp_stage_kind *const *kind = mp_stage_kinds; *kind; kind++)
      mp_log("  %-12s %s", (*kind)->op, (*kind)->summary);
    return;
  }
  if (strcmp(topic, "reference") == 0) {
    print_reference();
    return;
  }
  for (int at = 0; at < MP_COUNT_OF(other_topics); at++)
    if (strcmp(topic, other_topics[at].name) == 0) {
      mp_keys_print(other_topics[at].keys);
      return;
    }
  const mp_stage_kind *kind = mp_stage_kind_find(topic, where);
  if (kind) {
    mp_log("%s: %s", kind->op, kind->summary);
    mp_keys_print(kind->keys);
  }
}
