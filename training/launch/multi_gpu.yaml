# For `accelerate launch --config_file`: one process for each GPU. Flags such as --num_processes win over this file.
# The training config's batch_size is the global batch, so it stays as it is.
distributed_type: MULTI_GPU
num_processes: 8  # over all machines
num_machines: 1
rdzv_backend: static
same_network: true
mixed_precision: "no"  # leaves the choice to the trainer, which takes bfloat16 where the GPUs have it
