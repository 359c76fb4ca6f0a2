# From the repository's root:
#   docker build -f docker/Dockerfile --target cpu  -t tolka:cpu  .
#   docker build -f docker/Dockerfile --target cuda -t tolka:cuda .

FROM python:3.11-slim-bookworm AS base

# The CPU kernels are compiled on first use, for the processor at hand. Triton needs gcc as well.
# The fonts are for PDFs and slides.
# Debian keeps only the latest version of a package, so a pin would soon break the build.
# hadolint ignore=DL3008
RUN apt-get update \
    && apt-get install --yes --no-install-recommends gcc libc6-dev \
        fonts-liberation fonts-liberation2 fonts-crosextra-carlito fonts-crosextra-caladea \
        fonts-dejavu-core fonts-noto-core fonts-noto-cjk \
    && rm -rf /var/lib/apt/lists/*

# A head started by `ray start`, as KubeRay's is, asks cloud metadata addresses where it runs
# unless it finds this file, and reports to a usage server even that reports are off.
RUN useradd --uid 10001 --user-group --create-home tolka \
    && install -d -o tolka -g tolka /home/tolka/.cache /home/tolka/data \
    && echo '{}' > /home/tolka/ray_bootstrap_config.yaml
ENV HOME=/home/tolka \
    RAY_USAGE_STATS_ENABLED=0 \
    RAY_USAGE_STATS_REPORT_URL=http://127.0.0.1:9/ \
    HF_HUB_DISABLE_TELEMETRY=1 \
    PYTHONUNBUFFERED=1 \
    TOLKA_HOST=0.0.0.0 \
    TOLKA_DATA_DIR=/home/tolka/data

# No virtual environment: KubeRay may start Ray from a login shell, which resets PATH.
COPY constraints.txt /src/
WORKDIR /home/tolka
EXPOSE 8000
HEALTHCHECK --interval=15s --timeout=10s --start-period=10m \
    CMD ["python", "-c", "import httpx, os; httpx.get('http://127.0.0.1:' + (os.environ.get('TOLKA_PORT') or '8000') + '/readyz', trust_env=False).raise_for_status()"]
ENTRYPOINT ["tolka"]
CMD ["serve"]


# PyTorch's default build brings its own CUDA libraries and Triton. The driver comes from the host.
FROM base AS cuda
ENV NVIDIA_DRIVER_CAPABILITIES=compute,utility \
    TOLKA_DEVICE=cuda
# hadolint ignore=DL3013
RUN pip install --no-cache-dir --constraint /src/constraints.txt torch
COPY pyproject.toml README.md LICENSE /src/
COPY model /src/model
COPY service /src/service
RUN pip install --no-cache-dir --constraint /src/constraints.txt /src
USER 10001:10001


FROM base AS cpu
ENV TOLKA_DEVICE=cpu
# PyTorch's index of CPU builds. Without it the image works, but holds gigabytes of CUDA libraries.
ARG TORCH_INDEX_URL=""
# hadolint ignore=DL3013
RUN pip install --no-cache-dir --constraint /src/constraints.txt --no-deps \
    ${TORCH_INDEX_URL:+--index-url "$TORCH_INDEX_URL"} torch
COPY pyproject.toml README.md LICENSE /src/
COPY model /src/model
COPY service /src/service
RUN pip install --no-cache-dir --constraint /src/constraints.txt /src
USER 10001:10001
