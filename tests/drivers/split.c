// meshpipe_split_driver IN OUT BACKEND: compacts a mesh by the counts in its own fields, so that
// tests can remove and split rows on any number of ranks. `vert_count` and `cell_count` are int32
// fields. A corner takes copy (cell row + corner) % count of its vertex.
#include "kernels/backend/memory.h"
#include "kernels/base/host.h"
#include "pipeline/api/session.h"
#include "pipeline/cli/process.h"
#include "pipeline/files/load.h"
#include "pipeline/files/save.h"
#include "pipeline/parallel/comm.h"
#include "pipeline/platform/resources.h"

static const int32_t *field_named(const mp_mesh *mesh, const char *name) {
  for (int at = 0; at < mesh->schema.field_count; at++)
    if (strcmp(mesh->schema.fields[at].name, name) == 0)
      return mesh->field_values[at];
  mp_fail(MP_BAD_INPUT, "no field %s", name);
  return NULL;
}

static void *fetch(const void *array, int64_t count, size_t item_bytes) {
  void *host = mp_host_alloc((size_t)count, item_bytes);
  mp_download(host, array, (size_t)count * item_bytes);
  return host;
}

static int32_t *choose_copies(const mp_mesh *mesh, const int32_t *counts) {
  const mp_ragged *layout = &mesh->cells.layout;
  MP_SCRATCH int32_t *lengths = mp_ragged_lengths(layout);
  MP_HOST_SCRATCH int32_t *host_lengths = fetch(lengths, layout->rows, sizeof *lengths);
  MP_HOST_SCRATCH int32_t *host_counts =
      fetch(counts, mp_index_map_count(&mesh->verts), sizeof *counts);
  MP_HOST_SCRATCH mp_lid *vert_then_copy =
      fetch(mesh->cells.corner_to_vert, layout->items, sizeof(mp_lid));
  mp_lid *slot = vert_then_copy;
  for (mp_lid cell = 0; cell < layout->rows; cell++)
    for (int corner = 0; corner < host_lengths[cell]; corner++, slot++)
      *slot = (int32_t)((mesh->own_cells.first + cell + corner) % host_counts[*slot]);
  return mp_alloc_from_host(vert_then_copy, layout->items, sizeof(int32_t));
}

static void split(mp_mesh *mesh) {
  MP_SCRATCH int32_t *counts =
      mp_index_map_with_ghosts(&mesh->verts, field_named(mesh, "vert_count"), sizeof *counts);
  MP_SCRATCH int32_t *corner_to_copy = choose_copies(mesh, counts);
  mp_mesh_compact_verts(mesh, counts, NULL, corner_to_copy);
  mp_mesh_compact_cells(mesh, field_named(mesh, "cell_count"));
}

int main(int argc, char **argv) {
  if (argc != 4)
    return MP_BAD_INPUT;
  meshpipe_session *session = mp_process_start();
  mp_session_enter(session);
  mp_resources_acquire(&(mp_run_options){.backend = strcmp(argv[3], "cuda") == 0 ? MP_BACKEND_CUDA
                                                                                 : MP_BACKEND_CPU});
  mp_mesh mesh = {0};
  mp_source source;
  const mp_input_options input = mp_input_defaults(argv[1]);
  if (mp_input_open(&source, &input, true) && mp_mesh_load(&mesh, &source, false)) {
    split(&mesh);
    mp_atomic_batch pending_files = {0};
    mp_mesh_save(&mesh, &(mp_output_options){.path = argv[2]}, NULL, &pending_files);
    mp_atomic_batch_commit(&pending_files);
    mp_atomic_files_settle();
  }
  mp_source_close(&source);
  mp_mesh_free(&mesh);
  return mp_process_finish(session, mp_session_leave());
}
