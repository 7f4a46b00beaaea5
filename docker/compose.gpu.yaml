# Runs the worker on the host's first NVIDIA GPU. It needs the NVIDIA Container Toolkit.
services:
  worker:
    image: ccqa:cuda
    build:
      context: ..
      dockerfile: docker/Dockerfile
      args:
        FLAVOUR: cuda
        TUNE: ${CCQA_TUNE:-false}
    deploy:
      resources:
        reservations:
          devices:
            - driver: nvidia
              device_ids: ["0"]
              capabilities: [gpu]
