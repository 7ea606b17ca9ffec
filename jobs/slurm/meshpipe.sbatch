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
# mpirun; by default it is srun where that can start the ranks. srun takes the site's MPI plugin,
# or SLURM_MPI_TYPE, and PMIx where that is none.
set -uo pipefail

is_warned=false
launched=
# shellcheck disable=SC2317 # The trap calls it.
warn_ranks() {
  is_warned=true
  [[ -z $launched ]] || kill -USR1 "$launched"
}
trap warn_ranks USR1

# srun does not inherit --cpus-per-task in every version. It does inherit --cpus-per-gpu, which a
# count for each task would override.
srun=(srun --kill-on-bad-exit ${SLURM_CPUS_PER_TASK:+"--cpus-per-task=$SLURM_CPUS_PER_TASK"})

# With a plugin that its MPI lacks, a rank aborts, or runs alone and so prints its own version.
plugin_starts_ranks() {
  local said
  said=$("${srun[@]}" "--mpi=$1" meshpipe --version 2>&1) && (($(grep -c '^meshpipe [0-9]' <<<"$said") < 2))
}

launcher=${MESHPIPE_LAUNCHER:-}
plugin=${SLURM_MPI_TYPE:-}
if [[ -z $plugin && $launcher != mpirun ]]; then
  plugin=$(scontrol show config | awk '$1 == "MpiDefault" { print $3 }')
  if [[ ! $plugin =~ ^(|none|\(null\)|pmix.*)$ ]] && ! plugin_starts_ranks "$plugin"; then
    echo "The site's MPI plugin, $plugin, cannot start this meshpipe, so it is passed over."
    plugin=none
  fi
fi
if [[ $plugin =~ ^(|none|\(null\))$ ]]; then
  plugin=pmix
  [[ -n $launcher || $(srun --mpi=list 2>&1) == *pmix* ]] || launcher=mpirun
fi
unstarted=
case ${launcher:-srun} in
  srun)
    # srun can exit with 0 when its launch fails, so each rank removes this file as it starts.
    unstarted=$(mktemp)
    trap 'rm -f "$unstarted"' EXIT
    # shellcheck disable=SC2016 # The rank's shell expands them.
    command=("${srun[@]}" "--mpi=$plugin" bash -c 'rm -f "$1"; exec "${@:2}"' meshpipe "$unstarted")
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

# An array's last task has the array's own id, which alone would name every task.
job=${SLURM_ARRAY_JOB_ID:-$SLURM_JOB_ID}${SLURM_ARRAY_TASK_ID:+_$SLURM_ARRAY_TASK_ID}

# Preemption with a grace time ends the ranks with SIGTERM and spares this script. If the script
# then just failed, Slurm might not requeue it.
was_preempted() {
  [[ $(scontrol show job "$job") =~ PreemptTime=[0-9] ]]
}

# A rank that is warned before it can listen dies of it, and a launcher may report a rank that it
# killed for a peer's exit.
if ((status == 75)) || { ((status > 3)) && { $is_warned || was_preempted; }; }; then
  scontrol requeue "$job"
fi
exit "$status"
