// An Exodus file has one mesh, and then a record for each step. So the spool is the file itself,
// and each step adds its record.
#include "pipeline/export/exodus_writer.h"

#include "kernels/base/host.h"
#include "pipeline/files/spool.h"
#include "pipeline/mesh/checksum.h"
#include "pipeline/mesh/sets.h"
#include "pipeline/parallel/comm.h"

void mp_exodus_note_fixed_part(mp_exodus_writer *writer) {
  const mp_mesh *mesh = writer->model.mesh;
  mp_mesh fixed = *mesh;
  MP_HOST_SCRATCH mp_field *fields = fixed.schema.fields =
      MP_HOST_NEW(mp_field, mesh->schema.field_count);
  MP_HOST_SCRATCH void **values = fixed.field_values =
      MP_HOST_NEW(void *, mesh->schema.field_count);
  fixed.schema.field_count = 0;
  for (int at = 0; at < mesh->schema.field_count; at++)
    if (writer->holds_field[at]) {
      values[fixed.schema.field_count] = mesh->field_values[at];
      fields[fixed.schema.field_count++] = mesh->schema.fields[at];
    }
  writer->fixed_checksum = mp_mesh_checksum(&fixed);
  writer->fixed_checksum += mp_mesh_sets_checksum(mesh);
}

// Only rank 0 has the whole plan, and only its directory goes into a checkpoint.
static void require_as_first(const mp_spool *spool, const char *key, uint64_t hash,
                             const char *what) {
  if (spool->step == 0)
    mp_json_set_count(spool->directory, key, (int64_t)hash);
  else if (mp_rank() == 0 && mp_json_count(spool->directory, key) != (int64_t)hash)
    mp_fail(MP_BAD_INPUT,
            "%s: an Exodus series has the same %s in every step, and step %d differs; put {step} "
            "in the name, or write .hdf or .xdmf",
            spool->label, what, (int)spool->step);
}

void mp_exodus_add_step(mp_exodus_writer *writer, mp_lay_out *lay_out,
                        mp_atomic_batch *pending_files) {
  mp_spool *spool = writer->spool;
  require_as_first(spool, "mesh", writer->fixed_checksum, "mesh and sets");
  require_as_first(spool, "plan", mp_plan_hash(&writer->plan), "fields");
  MP_HOST_SCRATCH int64_t *addresses = MP_HOST_NEW(int64_t, writer->file.count);
  if (mp_agree() && mp_rank() == 0 && spool->step == 0)
    lay_out(spool->path, writer, addresses);
  else if (mp_rank() == 0 && !mp_failed())
    mp_plan_add_record(spool->path, &writer->plan, spool->step, addresses, writer->file.count);
  mp_spool_adopt_length(spool);
  mp_comm_broadcast(addresses, (size_t)writer->file.count * sizeof *addresses);
  mp_record_file_store(&writer->file, addresses, spool->path, spool->label);
  if (mp_spool_is_at_last(spool))
    mp_spool_hand_over(spool, pending_files);
}
