# On each machine, with its own rank, and an output folder that all of them can see:
# accelerate launch --config_file examples/accelerate/multi_node.yaml --machine_rank 0 --main_process_ip FIRST_MACHINE \
#   -m hf_lld train data.csv --output-dir /shared/model
compute_environment: LOCAL_MACHINE
distributed_type: MULTI_GPU
num_machines: 2
num_processes: 8 # the GPUs of all machines together
main_process_port: 29500
rdzv_backend: static
same_network: true
gpu_ids: all
mixed_precision: bf16
use_cpu: false
