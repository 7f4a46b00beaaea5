# From the repository's root:
#   docker build -f docker/Dockerfile -t ccqa:cpu .
#   docker build -f docker/Dockerfile -t ccqa:cuda --build-arg FLAVOUR=cuda .
ARG FLAVOUR=cpu

FROM python:3.11-slim-bookworm AS cpu-build
# A library for each kind of processor, of which the best is loaded. They go to BINDIR, which must be beside the others.
ENV X86_ARGS="-DGGML_BACKEND_DL=on -DGGML_CPU_ALL_VARIANTS=on -DCMAKE_INSTALL_BINDIR=llama_cpp/lib"
FROM python:3.11-slim-bookworm AS cpu-run

FROM nvidia/cuda:12.8.1-devel-ubuntu24.04 AS cuda-build
# Machine code from T4 to RTX 50. For T4, A100 and H100, llama.cpp's own list has only PTX, which an older driver refuses.
ARG CUDA_ARCHITECTURES="61-virtual;70-real;75-real;80-real;86-real;89-real;90;120-real"
# The driver's library is there only when a container runs.
ENV FLAVOUR_ARGS="-DGGML_CUDA=on -DCMAKE_CUDA_ARCHITECTURES=${CUDA_ARCHITECTURES} -DCMAKE_EXE_LINKER_FLAGS=-Wl,--allow-shlib-undefined"
FROM nvidia/cuda:12.8.1-runtime-ubuntu24.04 AS cuda-run


FROM ${FLAVOUR}-build AS build
ENV DEBIAN_FRONTEND=noninteractive PIP_NO_CACHE_DIR=1 PIP_DISABLE_PIP_VERSION_CHECK=1
RUN apt-get update \
    && apt-get install -y --no-install-recommends build-essential ca-certificates \
    && { command -v python3 || apt-get install -y --no-install-recommends python3-venv; } \
    && rm -rf /var/lib/apt/lists/*
RUN python3 -m venv /opt/ccqa
WORKDIR /src

# Not for the builder's own processor. On x86 the CUDA image needs AVX2, and nothing newer.
ARG LLAMA_ARGS="-DGGML_NATIVE=off -DGGML_AVX=on -DGGML_AVX2=on -DGGML_FMA=on -DGGML_F16C=on"
COPY requirements*.txt ./
RUN if [ "$(uname -m)" != x86_64 ]; then X86_ARGS=; fi \
    && CMAKE_ARGS="${LLAMA_ARGS} ${X86_ARGS:-} ${FLAVOUR_ARGS:-}" /opt/ccqa/bin/pip install -r requirements.txt
# With "true", the image can tune models. It grows by PyTorch.
ARG TUNE=false
RUN if [ "${TUNE}" = true ]; then /opt/ccqa/bin/pip install -r requirements-tune.txt; fi
COPY . .
RUN /opt/ccqa/bin/pip install --no-deps . && /opt/ccqa/bin/pip check


FROM ${FLAVOUR}-run
RUN export DEBIAN_FRONTEND=noninteractive \
    && apt-get update \
    && apt-get install -y --no-install-recommends ca-certificates libgomp1 tzdata \
        tesseract-ocr tesseract-ocr-eng tesseract-ocr-fin tesseract-ocr-swe \
    && { command -v python3 || apt-get install -y --no-install-recommends python3; } \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --uid 10001 --user-group --home-dir /data --shell /usr/sbin/nologin ccqa \
    && install -d -o ccqa -g ccqa -m 700 /data /models
COPY --from=build /opt/ccqa /opt/ccqa
ENV PATH="/opt/ccqa/bin:${PATH}" CCQA_HOME=/data CCQA_MODELS=/models CCQA_LOG_FORMAT=json PYTHONUNBUFFERED=1
USER 10001:10001
WORKDIR /data
EXPOSE 8000
ENTRYPOINT ["ccqa"]
CMD ["serve", "--host", "0.0.0.0"]
