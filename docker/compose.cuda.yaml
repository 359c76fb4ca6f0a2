# docker compose -f docker/compose.yaml -f docker/compose.cuda.yaml up --build
services:
  tolka:
    image: tolka:cuda
    build: {target: cuda}
    deploy:
      resources:
        reservations:
          devices:
            - {driver: nvidia, count: all, capabilities: [gpu]}
