#include "pipeline/files/mpi_io.h"

#include "kernels/base/host.h"
#include "pipeline/parallel/comm.h"
#include "pipeline/parallel/communicator.h"

#include <stdlib.h>
#include <unistd.h>
#include <zlib.h>

typedef struct {
  int64_t address;
  int bytes;
  uLong checksum;
} written_piece;

struct mp_mpi_file {
  MPI_File handle;
  const char *label;
  written_piece *pieces;
  int piece_count;
};

static bool check(int result, const char *label) {
  char reason[MPI_MAX_ERROR_STRING] = "";
  int length;
  if (result == MPI_SUCCESS)
    return true;
  MPI_Error_string(result, reason, &length);
  return mp_fail(MP_RUN_FAILED,
                 "%s: MPI-IO cannot write the file: %s; check the disk, or remove "
                 "run.io and run.io_hints",
                 label, reason);
}

static bool open_file(MPI_Comm ranks, const char *path, int mode, const char *label,
                      MPI_File *handle) {
  MPI_Info hints;
  MPI_Info_create(&hints);
  for (int at = 0; mp_io()->hints && at < mp_io()->hints->child_count; at++)
    MPI_Info_set(hints, mp_io()->hints->children[at].key, mp_io()->hints->children[at].text);
  const bool is_open = check(MPI_File_open(ranks, path, mode, hints, handle), label);
  MPI_Info_free(&hints);
  return is_open;
}

void mp_mpi_file_recreate(const char *path, const char *label) {
  MPI_File handle;
  unlink(path);
  if (open_file(MPI_COMM_SELF, path, MPI_MODE_CREATE | MPI_MODE_WRONLY, label, &handle))
    check(MPI_File_close(&handle), label);
}

mp_mpi_file *mp_mpi_file_open(const char *path, const char *label) {
  mp_mpi_file *file = MP_HOST_NEW(mp_mpi_file, 1);
  file->label = label;
  if (mp_agree())
    open_file(mp_communicator(), path, MPI_MODE_RDWR, label, &file->handle);
  if (mp_agree())
    return file;
  free(file);
  return NULL;
}

void mp_mpi_file_put(mp_mpi_file *file, int64_t address, const void *data, size_t bytes) {
  check((mp_io()->is_collective ? MPI_File_write_at_all : MPI_File_write_at)(
            file->handle, address, data, (int)bytes, MPI_BYTE, MPI_STATUS_IGNORE),
        file->label);
  if (bytes > 0)
    *MP_APPEND(file->pieces, file->piece_count) =
        (written_piece){address, (int)bytes, crc32_z(0, data, bytes)};
}

// Open MPI's collective writes can lose data without an error, so all is read back.
static void verify(const mp_mpi_file *file) {
  for (int at = 0; at < file->piece_count && !mp_failed(); at++) {
    const written_piece *piece = &file->pieces[at];
    MP_HOST_SCRATCH Bytef *data = MP_HOST_NEW(Bytef, piece->bytes);
    check(MPI_File_read_at(file->handle, piece->address, data, piece->bytes, MPI_BYTE,
                           MPI_STATUS_IGNORE),
          file->label);
    if (crc32_z(0, data, (size_t)piece->bytes) != piece->checksum)
      check(MPI_ERR_IO, file->label);
  }
}

void mp_mpi_file_close(mp_mpi_file *file) {
  check(MPI_File_sync(file->handle), file->label);
  MPI_Barrier(mp_communicator());
  check(MPI_File_sync(file->handle), file->label);
  verify(file);
  check(MPI_File_close(&file->handle), file->label);
  free(file->pieces);
  free(file);
}
