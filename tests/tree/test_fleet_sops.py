"""What the real sops has encrypted decrypts from the rendered tree as it does from the source.

`flux build` does not decrypt, so this takes kustomize-controller's steps around it: generator
inputs and patches first, and then whole objects and the entries of Secrets.
"""

import base64
import json
import re
import shutil

import pytest

from support import flux
from support.fleets import LAB, Fleet, adding, cluster_files, owner
from support.harness import config_map, manifest, parse, ref, release, run, write

DECRYPTED = {"decryption": {"provider": "sops"}}
TEXTS = {"text": "a: b\n# c\n", "number": "007", "long": "word " * 40, "empty": "", "é": "ü"}
COPYING = {
    "source": {"kind": "Secret", "fieldPath": "data.token"},
    "targets": [{"select": {"name": "copy"}, "fieldPaths": ["data.token"]}],
}


def plain_secret(name, **data):
    return manifest("v1", "Secret", name, stringData=data)


# By path: its kustomization, the files to encrypt, and other files.
PATHS = {
    "whole": ({"resources": ["s.yaml"]}, {"s.yaml": plain_secret("whole", **TEXTS)}, {}),
    "files": (
        {
            "resources": ["r.yaml"],
            "secretGenerator": [{"name": "s", "files": ["values.yaml", "a.json", "key=blob"]}],
            "generatorOptions": {"disableNameSuffixHash": True},
            "namespace": "apps",
        },
        {"values.yaml": "password: hunter2\n", "a.json": '{"a": 1}', "blob": "raw\x01bytes"},
        {"r.yaml": release(valuesFrom=[ref("s", "Secret")], values={"a": 1})},
    ),
    "envs": ({"secretGenerator": [{"name": "s", "envs": ["s.env"]}]}, {"s.env": "A=hunter2\n"}, {}),
    "patch": (
        {"resources": ["c.yaml"], "patches": [{"path": "p.yaml"}]},
        {"p.yaml": config_map("c", {"password": "hunter2"})},
        {"c.yaml": config_map("c", {"a": "b"})},
    ),
    "copied": (
        {
            "resources": ["c.yaml"],
            "secretGenerator": [{"name": "s", "files": ["token"]}],
            "replacements": [COPYING],
        },
        {"token": "hunter2"},
        {"c.yaml": config_map("copy", {"token": "-"})},
    ),
}


@pytest.fixture
def sops(tmp_path):
    public = run("age-keygen", "-o", tmp_path / "key").ok().err.split()[-1]
    env = {"SOPS_AGE_KEY_FILE": tmp_path / "key", "SOPS_AGE_RECIPIENTS": public}
    return lambda *words: run("sops", *words, env={**env, "SOPS_DISABLE_VERSION_CHECK": 1}).ok().out


def deployed(tree, kustomization, sops, scratch):
    copy = shutil.copytree(tree, scratch, ignore=shutil.ignore_patterns(".git"))
    folder = copy / kustomization["spec"]["path"]
    (listing,) = parse((folder / "kustomization.yaml").read_text())
    inputs = [patch["path"] for patch in listing.get("patches", ())]
    for made in listing.get("secretGenerator", ()):
        inputs += [name.split("=")[-1] for name in made.get("files", []) + made.get("envs", [])]
    for name in inputs:
        sops("-d", "-i", folder / name)
    # Not `flux build`, which masks what is encrypted. This is how Flux adds its fields.
    spec = kustomization["spec"]
    listing["patches"] = listing.get("patches", []) + spec.get("patches", [])
    listing["namespace"] = spec.get("targetNamespace") or listing.get("namespace", "")
    built = run("kustomize", "build", write(folder, {"kustomization.yaml": listing}))
    return [decrypted(item, sops, scratch) for item in built.items]


def decrypted(item, sops, scratch):
    if item["kind"] == "Secret" and "sops" not in item:
        item["metadata"].pop("labels", None)  # one that a release still names is now watched
    if "sops" in item:
        file = write(scratch, {"object.json": json.dumps(item)}) / "object.json"
        return json.loads(sops("-d", "--ignore-mac", file))
    for key, value in item.get("data", {}).items() if item["kind"] == "Secret" else ():
        if re.search(rb"mac\W+ENC\[", content := base64.b64decode(value)):
            plain = sops("-d", write(scratch, {key: content}) / key)
            item["data"][key] = base64.b64encode(plain.encode()).decode()
        item["data"][key] = "".join(item["data"][key].split())
    return item


def test_secrets_generator_files_envs_and_patches_decrypt_to_the_same(sops, tmp_path):
    fleet = Fleet(tmp_path)
    for name, (listing, sealed, others) in PATHS.items():
        folder = write(
            fleet.root / "apps" / name, {"kustomization.yaml": listing, **sealed, **others}
        )
        for file, content in sealed.items():
            only = ["--encrypted-regex", "^(data|stringData)$"] * isinstance(content, dict)
            sops("-e", "-i", *only, folder / file)
    labelled = {
        "patches": [adding("/metadata/labels", {"a": "b"}, "Secret")],
        "targetNamespace": "x",
    }
    owners = [owner(name, **DECRYPTED) for name in PATHS]
    owners.append(owner("moved", "./apps/whole", **labelled, **DECRYPTED))
    said = fleet.commit(cluster_files(*owners)).build().ok().err
    moved = [f"_inlay/{LAB}/flux-system/{name}" for name in ("moved", "whole")]
    assert fleet.rendered() == [*moved, "apps/files", LAB]
    written = b"".join(file.read_bytes() for file in fleet.out.rglob("*") if file.is_file())
    assert b"hunter2" not in written + said.encode()
    for before in owners:
        name = before["metadata"]["name"]
        after = {**flux.kustomization(name), "spec": fleet.spec_of(name)}
        want = deployed(fleet.root, before, sops, tmp_path / f"{name}-before")
        assert deployed(fleet.out, after, sops, tmp_path / f"{name}-after") == want
        assert "ENC[" not in json.dumps(want) and want
