// The context's MPI communicator, for the few files that see MPI.
#pragma once

#include <mpi.h>
#include <stdbool.h>

// Fails unless mp_comm_attach can take it.
bool mp_comm_check(MPI_Comm given);

// Collective. Gives the current context a duplicate of the communicator, so that its messages never
// meet the caller's. Until then the context has one rank.
void mp_comm_attach(MPI_Comm given);

MPI_Comm mp_communicator(void);
