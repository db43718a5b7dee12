# The service on a Ray cluster. See docs/operations.md.
#
#   export ENGPLVM_TOKEN=$(openssl rand -hex 32) RAY_AUTH_TOKEN=$(openssl rand -hex 32)
#   docker compose up --build --detach --scale ray-worker=3
name: engplvm

x-container: &container
  build:
    context: .
    dockerfile: deploy/Dockerfile
  restart: unless-stopped
  shm_size: 3gb
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]

x-ray: &ray
  ENGPLVM_RAY_ADDRESS: ray-head:6379
  RAY_AUTH_TOKEN: ${RAY_AUTH_TOKEN:?set RAY_AUTH_TOKEN to a secret for the Ray nodes}

x-node-health: &node-health
  test: [CMD, python, -m, engplvm_workers.node, check]
  interval: 10s
  start_period: 60s

services:
  api:
    <<: *container
    command: [engplvm, serve]
    environment:
      <<: *ray
      ENGPLVM_TOKEN: ${ENGPLVM_TOKEN:?set ENGPLVM_TOKEN to a secret for the API's users}
    ports: ["127.0.0.1:8000:8000"]
    volumes: ["data:/data"]
    stop_grace_period: 30s
    healthcheck:
      test:
        - CMD
        - python
        - -c
        - import urllib.request; urllib.request.urlopen("http://127.0.0.1:8000/healthz")
      interval: 10s
      start_period: 60s
    depends_on:
      ray-head: {condition: service_healthy}

  ray-head:
    <<: *container
    command: [python, -m, engplvm_workers.node, head]
    environment: *ray
    healthcheck: *node-health

  ray-worker:
    <<: *container
    command: [python, -m, engplvm_workers.node, worker]
    environment:
      <<: *ray
      # Containers on one machine each see all its cores, so say how many each may use.
      ENGPLVM_NODE_CPUS: ${ENGPLVM_NODE_CPUS:-2}
    healthcheck: *node-health
    depends_on:
      ray-head: {condition: service_healthy}

volumes:
  data:
