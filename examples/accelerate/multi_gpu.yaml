# accelerate launch --config_file examples/accelerate/multi_gpu.yaml -m hf_lld train data.csv --output-dir model
compute_environment: LOCAL_MACHINE
distributed_type: MULTI_GPU
num_machines: 1
num_processes: 4 # one for each GPU
gpu_ids: all
mixed_precision: bf16
use_cpu: false
