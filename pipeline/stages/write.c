#include "pipeline/stages/stage.h"

#include "io/file/paths.h"
#include "io/report/html.h"
#include "kernels/base/host.h"
#include "pipeline/mesh/tape.h"
#include "pipeline/parallel/comm.h"
#include "pipeline/report/summary.h"

#include <stdlib.h>

static const char round_mark[] = "{round}";

static char *path_in(const mp_stage *stage, const char *path, int64_t round, int64_t step) {
  MP_HOST_SCRATCH char *of_round = mp_path_with_number(path, round_mark, round);
  return stage->input->is_series ? mp_path_with_number(of_round, MP_STEP_MARK, step)
                                 : mp_text_copy(of_round);
}

static mp_output_options output_in(const mp_stage *stage, int64_t round, int64_t step) {
  mp_output_options output = *(const mp_output_options *)stage->options;
  output.path = path_in(stage, output.path, round, step);
  output.report = path_in(stage, output.report, round, step);
  output.page = path_in(stage, output.page, round, step);
  return output;
}

static void free_output(const mp_output_options *output) {
  free((char *)output->path);
  free((char *)output->report);
  free((char *)output->page);
}

static void list_files(const mp_stage *stage, int64_t rounds, mp_job_files *files) {
  const mp_output_options *options = stage->options;
  const bool counts_rounds = strstr(options->path, round_mark) ||
                             (options->report && strstr(options->report, round_mark)) ||
                             (options->page && strstr(options->page, round_mark));
  if (counts_rounds && rounds == 0)
    mp_setting_refuse(stage->setting, "{round} has a value only inside a repeat; remove it");
  if (stage->input->is_series && !strstr(options->path, MP_STEP_MARK))
    mp_setting_refuse(stage->setting,
                      "every step would overwrite this file; put {step} in its name");
  for (int64_t at = 0; at < (counts_rounds ? rounds : 1) * files->steps; at++) {
    const mp_output_options output = output_in(stage, 1 + at / files->steps, at % files->steps);
    mp_job_files_add_output(files, &output, stage);
    free_output(&output);
  }
}

static void run(const mp_stage *stage, mp_mesh *mesh, json_t *metrics) {
  const mp_output_options output = output_in(stage, stage->round, stage->input->step);
  mp_tape_spoil(mesh);
  if (output.page)
    mp_mesh_summarize_quality(mesh, metrics);
  mp_atomic_batch pending_files = {0};
  if (mp_mesh_save(mesh, &output, metrics, &pending_files) && mp_rank() == 0) {
    json_auto_t *entry = json_copy(metrics);
    mp_json_set_count(entry, "points", mesh->verts.own.total);
    mp_json_set_count(entry, "cells", mesh->own_cells.total);
    json_auto_t *report = json_pack("{sssO}", "version", MP_VERSION, "output", entry);
    if (output.report)
      mp_report_write(report, output.report, &pending_files);
    if (output.page)
      mp_html_report_write(report, output.page, &pending_files);
  }
  mp_atomic_batch_commit(&pending_files);
  static const char *const only_for_html[] = {"fields", "cells_by_rank", "quality"};
  for (int at = 0; at < MP_COUNT_OF(only_for_html); at++)
    json_object_del(metrics, only_for_html[at]);
  free_output(&output);
}

const mp_stage_kind mp_write_stage = {
    .op = "write",
    .summary = "saves the mesh as it stands; {round} in a path is the innermost repeat's round",
    .keys = mp_output_keys,
    .works_in_any_order = true,
    .list_files = list_files,
    .run = run,
};
