#include "pipeline/stages/reference.h"

#include "pipeline/files/load.h"
#include "pipeline/files/load_arrays.h"

const char *const mp_reference_words[] = {"input", NULL};

static bool is_input(const char *name) {
  return strcmp(name, mp_reference_words[0]) == 0;
}

void mp_reference_list_file(const mp_stage *stage, const char *name, mp_job_files *files) {
  if (!is_input(name))
    mp_job_files_add_reference(files, name, stage->setting);
}

static void load_file(mp_mesh *mesh, const mp_input_options *options) {
  mp_source source;
  if (mp_input_open(&source, options, false))
    mp_mesh_load(mesh, &source, false);
  mp_source_close(&source);
}

mp_mesh *mp_reference_load(const mp_stage *stage, const char *name, mp_mesh *storage) {
  *storage = (mp_mesh){0};
  mp_mesh *reference = is_input(name) && stage->kept_input ? stage->kept_input : storage;
  if (reference->verts.own.total > 0)
    return reference;

  const mp_input_options options =
      mp_input_without_fields(is_input(name) ? *stage->input : mp_input_defaults(name));
  mp_progress_part("read", NULL);
  if (options.arrays)
    mp_mesh_load_arrays(reference, &options, false, NULL);
  else
    load_file(reference, &options);
  if (reference->verts.own.total == 0)
    mp_setting_refuse(stage->setting, "%s has no points to compare with", options.path);
  return reference;
}
