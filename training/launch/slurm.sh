#!/usr/bin/env bash
# Runs a trainer on every GPU of a Slurm job. Submit it from the clone's root, with your environment active:
#   sbatch training/launch/slurm.sh training/mle.py --config ... --train_file ... --output_dir SHARED_FOLDER
# Flags before the script's name, such as --nodes 4 or --partition, win over the lines below.
#SBATCH --job-name=pcmorl
#SBATCH --nodes=2
#SBATCH --ntasks-per-node=1
#SBATCH --gpus-per-node=8
#SBATCH --cpus-per-task=32
#SBATCH --time=24:00:00
#SBATCH --signal=TERM@180
#SBATCH --requeue
#SBATCH --open-mode=append
set -euo pipefail

# SIGTERM comes three minutes before the time limit. The launcher would give the trainers only 30 seconds to save.
export TORCH_ELASTIC_SHUTDOWN_TIMEOUT=120

hosts=($(scontrol show hostnames "$SLURM_JOB_NODELIST"))
launch=(
    --config_file training/launch/multi_gpu.yaml
    --num_machines "$SLURM_JOB_NUM_NODES"
    --num_processes "$((SLURM_JOB_NUM_NODES * SLURM_GPUS_ON_NODE))"
    --main_process_ip "${hosts[0]}"
    --main_process_port "${MASTER_PORT:-$((20000 + SLURM_JOB_ID % 10000))}"
)
# Each node reads its own SLURM_NODEID, and exec lets Slurm's signal reach the launcher.
srun --kill-on-bad-exit=1 --cpus-per-task="$SLURM_CPUS_PER_TASK" \
    bash -c 'exec accelerate launch --machine_rank "$SLURM_NODEID" "$@"' launch "${launch[@]}" "$@"
