# The base needs glibc (the CEL library has no musl wheel), apt, and Python 3.11 or newer.
ARG BASE=docker.io/library/python:3.14-slim

FROM ${BASE} AS build
WORKDIR /src
COPY pyproject.toml constraints.txt README.md LICENSE ./
COPY fn fn
RUN python3 -m venv /opt/build \
 && /opt/build/bin/pip wheel --no-deps --wheel-dir dist . \
 && python3 -m venv --without-pip /opt/helm-inlay \
 && /opt/build/bin/pip --python /opt/helm-inlay/bin/python install --only-binary :all: \
      --constraint constraints.txt "$(echo dist/*.whl)[bucket]"

FROM ${BASE}
COPY --from=build /opt/helm-inlay /opt/helm-inlay
# The file system is read-only at run time, so all bytecode is compiled now, Python's own too.
RUN apt-get update \
 && apt-get install -y --no-install-recommends ca-certificates git openssh-client \
 && rm -rf /var/lib/apt/lists/* \
 && python3 -m compileall -q -x '/(test|tests|lib2to3)/' /opt/helm-inlay \
      "$(python3 -c 'import sysconfig; print(sysconfig.get_path("stdlib"))')"
ENV PATH=/opt/helm-inlay/bin:$PATH
WORKDIR /pkg
USER 65534:65534
ENTRYPOINT ["helm-inlay"]
