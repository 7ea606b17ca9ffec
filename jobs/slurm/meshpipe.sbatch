#!/usr/bin/env bash
#SBATCH --job-name=meshpipe
#SBATCH --output=meshpipe-%j.log
#SBATCH --open-mode=append
#SBATCH --requeue
#SBATCH --signal=B:USR1@120
#
# Runs a job, and if its time runs out, checkpoints, requeues and resumes it.
#
#   sbatch -n 4 [--gpus-per-task=1] [-t MINUTES] meshpipe.sbatch JOB.toml [--set KEY=VALUE]...
#
# The ranks use the GPUs of the allocation, or else its cores. MESHPIPE_LAUNCHER may be srun or
# mpirun; by default it is srun where that has PMIx.
set -uo pipefail

is_warned=false
launched=
# shellcheck disable=SC2317 # The trap calls it.
warn_ranks() {
  is_warned=true
  [[ -z $launched ]] || kill -USR1 "$launched"
}
trap warn_ranks USR1

launcher=${MESHPIPE_LAUNCHER:-}
if [[ -z $launcher ]]; then
  [[ $(srun --mpi=list 2>&1) == *pmix* ]] && launcher=srun || launcher=mpirun
fi
cores=${SLURM_CPUS_PER_TASK:-1}
unstarted=
case $launcher in
  srun)
    # srun can exit with 0 when its launch fails, so each rank removes this file as it starts.
    unstarted=$(mktemp)
    trap 'rm -f "$unstarted"' EXIT
    # shellcheck disable=SC2016 # The rank's shell expands them.
    command=(srun --mpi=pmix --kill-on-bad-exit "--cpus-per-task=$cores"
      bash -c 'rm -f "$1"; exec "${@:2}"' meshpipe "$unstarted")
    ;;
  mpirun) command=(mpirun --bind-to none -np "${SLURM_NTASKS:-1}") ;;
  *)
    echo "MESHPIPE_LAUNCHER must be srun or mpirun, not $launcher" >&2
    exit 2
    ;;
esac
if [[ -z ${CUDA_VISIBLE_DEVICES:-} && $(sinfo -h -p "$SLURM_JOB_PARTITION" -o %G) == *gpu* ]]; then
  echo "This partition has GPUs. For one on each rank, give sbatch --gpus-per-task=1."
fi

# The shell runs a trap only while it waits, and then stops waiting.
"${command[@]}" meshpipe --resume "$@" &
launched=$!
while true; do
  wait "$launched"
  status=$?
  ((status > 128)) && kill -0 "$launched" 2>/dev/null && continue
  ((status != 138)) || { wait "$launched"; status=$?; }
  break
done
if ((status == 0)) && [[ -e $unstarted ]]; then
  echo "srun started no ranks, so the job has not run." >&2
  exit 1
fi

# A rank that is warned before it can listen dies of it, and a launcher may report a rank that it
# killed for a peer's exit.
if ((status == 75)) || { $is_warned && ((status > 3)); }; then
  scontrol requeue "$SLURM_JOB_ID"
fi
exit "$status"
