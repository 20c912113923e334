"""`diff` on the objects that Flux applies."""

import base64
import json

import pytest

from support.fleets import LAB, app, cluster_files, owner
from support.harness import commit, helm_values, manifest, run, write

MARKER = "hunter2marker"
CIPHERTEXT = "ENC[AES256_GCM,data:{},iv:aXY=,tag:dGFn,type:str]"
FILE = "apps/web/web.yaml"
WEB = """\
apiVersion: apps/v1
kind: Deployment
metadata: {name: web, namespace: apps}
spec:
  template:
    spec:
      containers:
        - name: web
          image: web:1
          envFrom: [{configMapRef: {name: settings}}]
          env:
            - {name: ZONE, value: "${ZONE}"}
"""
CLAIM = manifest("v1", "PersistentVolumeClaim", "data", "apps")


def listing(*literals, **more):
    generator = {"name": "settings", "namespace": "apps", "literals": list(literals or ["a=1"])}
    found = {"resources": ["web.yaml"], "configMapGenerator": [generator], **more}
    return {"apps/web/kustomization.yaml": found}


def paths(zone="eu", **fields):
    web = owner("web", postBuild={"substitute": {"ZONE": zone}}, **fields)
    return cluster_files(web, owner("other"))


@pytest.fixture
def root(tmp_path):
    commit(tmp_path, {**paths(), **listing(), FILE: WEB, "apps/other/claim.yaml": CLAIM})
    return tmp_path


def diff(root, files, *arguments):
    write(root, files)
    return run("helm-inlay", "diff", *arguments, "-o", "json", cwd=root)


def changes(root, files, *arguments):
    done = diff(root, files, *arguments)
    assert done.code == any(done.json[part] for part in ("objects", "releases", "hazards")), (
        done.err
    )
    return {
        f"{one['change']} {one['kind']} {one['name']}": {f["path"]: f for f in one["fields"]}
        for one in done.json["objects"]
    }


def test_a_field_has_its_line_and_list_items_are_matched_by_their_keys(root):
    text = WEB.replace("web:1", "web:2").replace("containers:", "containers:\n        - name: new")
    (fields,) = changes(root, {FILE: text}).values()
    image, added = (f"spec.template.spec.containers[name={n}" for n in ("web].image", "new]"))
    assert fields.keys() == {image, added}
    assert fields[image]["old"] == {"value": "web:1", "source": f"{FILE}:9"}
    assert fields[image]["new"] == {"value": "web:2", "source": f"{FILE}:10"}


def test_an_image_that_the_kustomization_sets_has_that_line(root):
    (fields,) = changes(root, listing(images=[{"name": "web", "newTag": "3"}])).values()
    assert [f["new"]["source"].partition(":")[0] for f in fields.values()] == list(listing())


def test_a_variable_and_common_metadata_change_the_objects_that_get_them(root):
    found = changes(root, paths("us", commonMetadata={"labels": {"team": "a"}}))
    assert list(found["changed ConfigMap settings"]) == ["metadata.labels.team"]
    label, zone = found["changed Deployment web"].values()
    assert label["new"]["source"].startswith(f"{LAB}/apps.yaml:")
    assert zone["new"]["value"] == "us"
    assert zone["cause"].startswith(f"${{ZONE}} from {LAB}/apps.yaml:")


def test_common_metadata_alone_reaches_its_path(root):
    assert "changed Deployment web" in changes(root, paths(commonMetadata={"labels": {"a": "b"}}))


def test_a_new_hash_suffix_is_a_change_of_that_config_map_alone(root):
    found = changes(root, listing("a=2"))
    assert {name: list(fields) for name, fields in found.items()} == {
        "changed ConfigMap settings": ["data.a"]
    }


@pytest.mark.parametrize("directory", [".", "apps/other"])
def test_a_moved_object_is_no_change(root, directory):
    files = {"apps/other/claim.yaml": "", FILE: f"{json.dumps(CLAIM)}\n---\n{WEB}"}
    assert changes(root, files, directory) == {}


def test_added_and_removed_objects_exit_1_without_any_release(root):
    other = manifest("v1", "Service", "s", "apps", spec={"type": "NodePort"})
    found = changes(root, {"apps/other/claim.yaml": other})
    assert {name: list(fields) for name, fields in found.items()} == {
        "removed PersistentVolumeClaim data": [],
        "added Service s": ["spec.type"],
    }


def test_what_a_failure_hides_is_not_removed(root):
    done = diff(root, {"apps/other/claim.yaml": "a: [\n", FILE: WEB.replace("web:1", "web:2")})
    assert (done.code, [one["name"] for one in done.json["objects"]]) == (2, ["web"])


def test_a_failure_that_hides_variables_changes_nothing(root):
    reader = owner("web", postBuild={"substituteFrom": [{"kind": "ConfigMap", "name": "vars"}]})
    holder = manifest("v1", "ConfigMap", "vars", "flux-system", data={"ZONE": "eu"})
    commit(root, {**cluster_files(reader, owner("other")), "apps/other/vars.yaml": holder})
    done = diff(root, {"apps/other/claim.yaml": "a: [\n"})
    assert (done.code, done.json["objects"]) == (2, [])


def test_a_remote_base_shows_its_address_and_that_its_patches_change(root):
    def with_base(version, **more):
        address = f"https://user:{MARKER}@git.example.com/a//b?ref={version}"
        return listing(resources=["web.yaml", address], **more)

    commit(root, with_base("v1"))
    (fields,) = changes(root, with_base("v2")).values()
    assert fields["address"]["new"]["value"] == "https://git.example.com/a//b?ref=v2"
    found = changes(root, with_base("v1", images=[{"name": "theirs", "newTag": "2"}]))
    assert list(found) == ["changed File apps/web/kustomization.yaml"]


def test_a_release_shows_its_other_fields_and_values_leaves_them_out(root):
    files = app("other")
    commit(root, files)
    files["apps/other/release.yaml"]["spec"]["releaseName"] = "new"
    assert list(changes(root, files)["changed HelmRelease other"]) == ["spec.releaseName"]
    assert changes(root, {}, "--values") == {}


def test_a_config_map_that_only_carries_values_counts_as_those_values(root):
    commit(root, app("other"))
    assert changes(root, app("other", values="a: 2")) == {}
    release = app("other")["apps/other/release.yaml"]
    del release["spec"]["valuesFrom"]
    release["spec"]["values"] = {"a": 1}
    inline = {"apps/other/kustomization.yaml": {"resources": ["release.yaml"]}}
    diff(root, {**inline, "apps/other/release.yaml": release}).ok()


def test_a_config_map_that_a_pod_reads_too_is_shown(root):
    commit(root, {**app("other"), FILE: WEB.replace("name: settings", "name: other")})
    plain = {"generatorOptions": {"disableNameSuffixHash": True}}
    commit(root, app("other", **plain))
    assert "changed ConfigMap other" in changes(root, app("other", values="a: 2", **plain))


def secrets(text):
    encoded = base64.b64encode(text.encode()).decode()
    plain = manifest("v1", "Secret", "plain", "apps", stringData={"a": text}, data={"b": encoded})
    sealed = manifest("v1", "Secret", "sealed", "apps", data={"c": CIPHERTEXT.format(text)})
    patch = json.dumps([{"op": "add", "path": "/data/patched", "value": encoded}])
    generator = {"name": "made", "namespace": "apps", "literals": [f"d={text}"], "files": ["e"]}
    return {
        **paths(patches=[{"target": {"kind": "Secret", "name": "made"}, "patch": patch}]),
        **listing(secretGenerator=[generator]),
        "apps/web/e": f"first\n{text}\n",
        "apps/other/secrets.yaml": [plain, {**sealed, "sops": {"mac": text}}],
    }


@pytest.mark.parametrize("is_added", [False, True])
def test_a_secret_shows_its_keys_and_never_their_content(root, is_added):
    if not is_added:
        commit(root, secrets(f"{MARKER}1"))
    found = changes(root, secrets(f"{MARKER}2"))
    keys = {path for name, fields in found.items() if " Secret " in name for path in fields}
    assert keys - {"type"} == {"stringData.a", *(f"data.{k}" for k in (*"bcde", "patched"))}
    encoded = base64.b64encode(MARKER.encode()).decode()[:16]
    for options in ((), ("-o", "markdown"), ("-o", "json")):
        done = run("helm-inlay", "diff", *options, cwd=root)
        assert done.code == 1
        assert not any(word in done.out + done.err for word in (MARKER, encoded, "Zmlyc3QK"))


def test_an_encrypted_layer_and_an_encrypted_envs_file_show_that_they_changed(root):
    def files(text):
        sealed = CIPHERTEXT.format(text)
        generator = {"name": "env", "namespace": "apps", "envs": ["sealed.env"]}
        return {
            **listing(secretGenerator=[generator]),
            "apps/web/sealed.env": f"PIN={sealed}\n",
            **app("other", transformers=["spec.txt"]),
            "apps/other/spec.txt": helm_values(layers=[{"file": "sealed.txt", "secret": "emit"}]),
            "apps/other/sealed.txt": f"pin: {sealed}\nsops:\n  mac: {sealed}\n",
        }

    commit(root, files("one"))
    found = changes(root, files("two"))
    assert "changed File apps/web/sealed.env" in found
    assert list(found["changed Secret other-inlay"]) == ["data.sealed-txt\\.yaml"]
    assert "ENC[" not in json.dumps(found)
