#!/usr/bin/env bash
#SBATCH --job-name=meshpipe
#SBATCH --output=meshpipe-%A-%a.log
#SBATCH --open-mode=append
#SBATCH --requeue
#SBATCH --signal=B:USR1@120
#
# Runs one job on each mesh of a list, which has a path on each line. Each result goes beside its
# mesh, as NAME_out.hdf, with its report and any page. The tasks would share a write stage's file.
#
#   sbatch -n 4 --array=1-$(wc -l <meshes.txt) array.sbatch meshpipe.sbatch JOB.toml meshes.txt
set -euo pipefail

mesh=$(sed -n "${SLURM_ARRAY_TASK_ID}p" "$3")
name=$(basename "$mesh")
stem=$(dirname "$mesh")/${name%.*}_out
own_files=(--set "output.path=$stem.hdf" --set "output.report=$stem.hdf.json")
if grep -qE '^[^#]*\bpage *=' "$2"; then
  own_files+=(--set "output.page=$stem.html")
fi
exec bash "$1" "$2" --set "input.path=$mesh" "${own_files[@]}"
