# One image for the driver, Ray's nodes and the MLflow server. See docs/deployment.md.
#
#   docker build --file docker/Dockerfile --tag sweeper .
#   docker build --file docker/Dockerfile --tag sweeper:cuda --build-arg DEVICE=cuda .
FROM python:3.14-slim

# KubeRay's probes call wget.
RUN apt-get update \
 && apt-get install --yes --no-install-recommends wget \
 && rm -rf /var/lib/apt/lists/* \
 && useradd --uid 1000 --create-home sweeper \
 && install --directory --owner sweeper --group sweeper /work /work/artifacts /work/sweeps

ARG DEVICE=cpu
ARG PIP_NO_CACHE_DIR=1
WORKDIR /src
COPY constraints.txt ./
# PyPI's torch brings CUDA's libraries along, so the host needs only NVIDIA's driver.
RUN case "$DEVICE" in \
      cpu) pip install --constraint constraints.txt --no-deps \
             --index-url https://download.pytorch.org/whl/cpu torch ;; \
      cuda) pip install --constraint constraints.txt torch ;; \
      *) echo "DEVICE must be cpu or cuda" >&2; exit 2 ;; \
    esac

COPY LICENSE README.md pyproject.toml ./
COPY nonitem_models nonitem_models
COPY search_spaces search_spaces
COPY sweeper sweeper
# ray[default] has the job server that KubeRay submits to.
RUN pip install --constraint constraints.txt '.[postgres]' 'ray[default]'

WORKDIR /work
COPY --chown=sweeper:sweeper examples examples
COPY --chown=sweeper:sweeper search_spaces search_spaces
# Prepared data stays on the results' volume. `ray` and `mlflow` would otherwise report their use.
ENV SWEEPER_CACHE=/work/sweeps/.cache \
    RAY_USAGE_STATS_ENABLED=0 \
    MLFLOW_DISABLE_TELEMETRY=true \
    MLFLOW_MODEL_CATALOG_URI=""
USER 1000:1000
CMD ["sweeper", "--help"]
