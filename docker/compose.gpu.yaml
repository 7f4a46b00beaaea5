# Runs the worker and the commands on the host's first NVIDIA GPU. It needs the NVIDIA Container Toolkit.
services:
  worker:
    image: ccqa:cuda
    build:
      context: ..
      dockerfile: docker/Dockerfile
      args:
        FLAVOUR: cuda
        TUNE: ${CCQA_TUNE:-false}
    deploy: &gpu
      resources:
        reservations:
          devices:
            - driver: nvidia
              device_ids: ["0"]
              capabilities: [gpu]

  # So that `models add` tests, and `doctor` checks, what the worker runs on.
  ccqa:
    image: ccqa:cuda
    deploy: *gpu
