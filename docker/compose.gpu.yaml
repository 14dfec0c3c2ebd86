# Gives compose.yaml one worker with all of this machine's GPUs. Needs NVIDIA's container toolkit.
#
#   docker compose -f docker/compose.yaml -f docker/compose.gpu.yaml up --detach --wait
x-cuda: &cuda
  build: {args: {DEVICE: cuda}}

services:
  mlflow: *cuda
  head: *cuda
  worker:
    <<: *cuda
    scale: 1  # a second one would offer the same GPUs again
    deploy:
      resources:
        reservations:
          devices: [{driver: nvidia, count: all, capabilities: [gpu]}]
