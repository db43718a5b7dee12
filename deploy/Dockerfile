# One image for the service, the Ray head and the workers, whose versions must match exactly.
# From the project's root: docker build -f deploy/Dockerfile -t engplvm .
FROM python:3.11-slim-bookworm

RUN apt-get update \
    && apt-get install --yes --no-install-recommends tini \
    && rm -rf /var/lib/apt/lists/*

RUN --mount=type=bind,target=/source \
    pip install --no-cache-dir --constraint /source/constraints.txt /source

# Without ray_bootstrap_config.yaml in its HOME, a head started by `ray start`, as KubeRay's is,
# asks cloud metadata addresses which cloud it is on.
RUN useradd --create-home --uid 1000 engplvm \
    && echo '{}' > /home/engplvm/ray_bootstrap_config.yaml \
    && install --directory --owner engplvm --group engplvm --mode 0700 /data

USER 1000
WORKDIR /home/engplvm
ENV HOME=/home/engplvm \
    ENGPLVM_DATA_DIR=/data \
    ENGPLVM_LISTEN_HOST=0.0.0.0 \
    RAY_AUTH_MODE=token \
    RAY_USAGE_STATS_ENABLED=0 \
    RAY_USAGE_STATS_REPORT_URL="" \
    RAY_ENABLE_UV_RUN_RUNTIME_ENV=0 \
    OMP_NUM_THREADS=1 \
    OPENBLAS_NUM_THREADS=1

EXPOSE 8000
ENTRYPOINT ["tini", "--"]
CMD ["engplvm", "serve"]
