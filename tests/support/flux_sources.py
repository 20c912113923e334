"""Flux sources, the layers that read them, and the fixture `fetch`."""

import pytest

from support.harness import manifest, release, run, write


def source(kind, name="source", **spec):
    return manifest("source.toolkit.fluxcd.io/v1", kind, name, spec={"interval": "1h", **spec})


def layer(of, file="values.yaml", **fields):
    return {
        "file": file,
        "sourceRef": {"kind": of["kind"], "name": of["metadata"]["name"]},
        **fields,
    }


def push(host, name, folder, files, *flags):
    origin = ["--source", "https://example.com/values", "--revision", "main@sha1:" + "0" * 40]
    done = run(
        "flux",
        "push",
        "artifact",
        f"oci://{host}/{name}",
        "--path",
        write(folder, files),
        *origin,
        "-o",
        "json",
        *flags,
    )
    return done.ok().json["digest"]


@pytest.fixture
def fetch(inlay, tmp_path):
    def call(of, file="values.yaml", env=None, **fields):
        environment = {"HELM_INLAY_CACHE": tmp_path / "cache", **(env or {})}
        return inlay([release(), of], layers=[layer(of, file, **fields)], env=environment)

    return call
