#!/usr/bin/env bash
# A Ray cluster on the job's nodes, and a sweep on it. See docs/deployment.md.
# With sweeper's environment active, and in a folder that all nodes share:
#
#   sbatch docker/slurm.sh search_spaces/random_synds.yaml [OPTIONS OF sweeper run]
#
#SBATCH --job-name=sweeper
#SBATCH --nodes=2
#SBATCH --ntasks-per-node=1
#SBATCH --cpus-per-task=16
#SBATCH --gpus-per-node=4
#SBATCH --mem=64G
#SBATCH --time=24:00:00
#SBATCH --signal=B:USR1@120
#SBATCH --requeue
#SBATCH --open-mode=append
set -euo pipefail
: "${1:?name a spec, as in: sbatch docker/slurm.sh search_spaces/demo.yaml}"
nodes=$SLURM_JOB_NUM_NODES cpus=$SLURM_CPUS_PER_TASK gpus=${SLURM_GPUS_ON_NODE:-0}

# srun passes the token on in the environment, where other users cannot read it.
RAY_AUTH_TOKEN=$(od -An -N32 -tx1 /dev/urandom | tr -d ' \n')
export RAY_AUTH_TOKEN RAY_USAGE_STATS_ENABLED=0

# A free port and a folder of its own, since other jobs may run Ray on this node.
temp=$(mktemp -d /tmp/ray.XXXXXX)
start=(ray start --block --num-cpus "$cpus" --num-gpus "$gpus")
trap 'jobs -p | xargs -r kill 2>/dev/null || true; wait' EXIT
"${start[@]}" --head --port 0 --temp-dir "$temp" --include-dashboard false &
until [[ -s $temp/ray_current_cluster ]]; do
  kill -0 $! 2>/dev/null || { echo "Ray's head did not start." >&2; exit 1; }
  sleep 1
done
address=$(<"$temp/ray_current_cluster")

if ((nodes > 1)); then
  srun --nodes=$((nodes - 1)) --ntasks=$((nodes - 1)) --exclude="$SLURMD_NODENAME" \
    --cpus-per-task="$cpus" --export=ALL "${start[@]}" --address "$address" &
fi

sweeper run --address "$address" --cpus $((nodes * cpus)) --gpus $((nodes * gpus)) \
  --wait-for-nodes 600 "$@" &
sweep=$!

# USR1 comes shortly before the time limit. The job's next turn goes on where this one stops.
trap 'kill "$sweep"; wait "$sweep" || scontrol requeue "$SLURM_JOB_ID"; exit' USR1
wait "$sweep"
