// Preloaded into meshpipe, this counts at MPI's profiling interface what each rank sends, apart
// from meshpipe's own figures. Each rank leaves a line of JSON in the file that TRAFFIC_LOG names.
#include <mpi.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>

static struct {
  int64_t bytes, messages, collectives;
} sent;

static int64_t payload(int count, MPI_Datatype type) {
  MPI_Count item_bytes;
  PMPI_Type_size_x(type, &item_bytes);
  return count * (int64_t)item_bytes;
}

// A collective call counts as if its payload went straight to each rank that needs it.
static void log_collective(int64_t bytes_for_each, MPI_Comm comm) {
  int ranks;
  PMPI_Comm_size(comm, &ranks);
  sent.bytes += bytes_for_each * (ranks - 1);
  sent.collectives++;
}

int MPI_Isend(const void *buf, int count, MPI_Datatype datatype, int dest, int tag, MPI_Comm comm,
              MPI_Request *request) {
  sent.bytes += payload(count, datatype);
  sent.messages++;
  return PMPI_Isend(buf, count, datatype, dest, tag, comm, request);
}

// A reduction combines on its way, so each rank sends its payload about twice.
int MPI_Allreduce(const void *sendbuf, void *recvbuf, int count, MPI_Datatype datatype, MPI_Op op,
                  MPI_Comm comm) {
  sent.bytes += 2 * payload(count, datatype);
  sent.collectives++;
  return PMPI_Allreduce(sendbuf, recvbuf, count, datatype, op, comm);
}

int MPI_Exscan(const void *sendbuf, void *recvbuf, int count, MPI_Datatype datatype, MPI_Op op,
               MPI_Comm comm) {
  sent.bytes += payload(count, datatype);
  sent.collectives++;
  return PMPI_Exscan(sendbuf, recvbuf, count, datatype, op, comm);
}

int MPI_Bcast(void *buffer, int count, MPI_Datatype datatype, int root, MPI_Comm comm) {
  int rank;
  PMPI_Comm_rank(comm, &rank);
  log_collective(rank == root ? payload(count, datatype) : 0, comm);
  return PMPI_Bcast(buffer, count, datatype, root, comm);
}

int MPI_Allgather(const void *sendbuf, int sendcount, MPI_Datatype sendtype, void *recvbuf,
                  int recvcount, MPI_Datatype recvtype, MPI_Comm comm) {
  log_collective(payload(recvcount, recvtype), comm);
  return PMPI_Allgather(sendbuf, sendcount, sendtype, recvbuf, recvcount, recvtype, comm);
}

int MPI_Allgatherv(const void *sendbuf, int sendcount, MPI_Datatype sendtype, void *recvbuf,
                   const int recvcounts[], const int displs[], MPI_Datatype recvtype,
                   MPI_Comm comm) {
  log_collective(payload(sendcount, sendtype), comm);
  return PMPI_Allgatherv(sendbuf, sendcount, sendtype, recvbuf, recvcounts, displs, recvtype, comm);
}

int MPI_Alltoall(const void *sendbuf, int sendcount, MPI_Datatype sendtype, void *recvbuf,
                 int recvcount, MPI_Datatype recvtype, MPI_Comm comm) {
  log_collective(payload(recvcount, recvtype), comm);
  return PMPI_Alltoall(sendbuf, sendcount, sendtype, recvbuf, recvcount, recvtype, comm);
}

int MPI_Finalize(void) {
  const char *path = getenv("TRAFFIC_LOG");
  FILE *log = path ? fopen(path, "ae") : NULL;
  if (log) {
    struct rusage usage;
    getrusage(RUSAGE_SELF, &usage);
    fprintf(log, "{\"bytes\": %jd, \"messages\": %jd, \"collectives\": %jd, \"memory\": %jd}\n",
            (intmax_t)sent.bytes, (intmax_t)sent.messages, (intmax_t)sent.collectives,
            (intmax_t)usage.ru_maxrss * 1024);
    fclose(log);
  }
  return PMPI_Finalize();
}
