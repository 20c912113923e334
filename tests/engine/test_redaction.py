"""What kustomize and kpt say is passed on with its cause and place, and without secrets."""

import subprocess
from base64 import b64encode

import pytest

from support.programs import need

MARKER = "Zq7PlantedMarker"
FORMS = [MARKER[:7], b64encode(MARKER.encode()).decode()[:12], "90 113 55", MARKER.encode().hex()]
SECRET = "apiVersion: v1\nkind: Secret\nmetadata: {name: s}\nstringData: {pw: %s}\n"
LISTED = "resources: [s.yaml]\n"
KPTFILE = "apiVersion: kpt.dev/v1\nkind: Kptfile\nmetadata: {name: p}\n"
FUNCTION = """\
apiVersion: x/v1
kind: F
metadata:
  name: f
  annotations: {config.kubernetes.io/function: "exec: {path: ./f.sh}"}
"""
DUMPS_ITS_INPUT = "#!/bin/sh\necho it broke >&2; grep -A1 pw: >&2; exit 1\n"


def generator(fields):
    return f"secretGenerator:\n- {{name: g, {fields}}}\n"


def replacement(source):
    target = "{select: {kind: Secret}, fieldPaths: [metadata.name]}"
    return f"replacements:\n- {{source: {{kind: Secret, {source}}}, targets: [{target}]}}\n"


def patch(text, target="  target: {kind: Secret}\n"):
    return f"{LISTED}patches:\n- patch: |\n    {text}\n{target}"


# By name: the kustomization, other files, and what the error must say.
CASES = {
    "latin-1": (generator("envs: [e]"), {"e": f"A=b\nPW={MARKER}\xe4"}, "e:2: this is not UTF-8"),
    "line-as-key": (generator("envs: [e]"), {"e": f"{MARKER}=\n" * 2}, "repeats the key"),
    "neighbour": (generator(f"literals: [PW={MARKER}, oops]"), {}, "yaml:2: a literal of"),
    "no-key": (generator(f"literals: [{MARKER}]"), {}, "yaml:2: a literal of"),
    "list": (
        patch(f"{{apiVersion: v1, kind: Secret, metadata: {{name: s}}, stringData: [{MARKER}]}}"),
        {},
        "yaml:3: wrong node kind",
    ),
    "no-target": (patch(f"- {{op: add, path: /data/x, value: {MARKER}}}", ""), {}, "a target"),
    "bad-op": (patch(f"- {{op: ad, path: /data/x, value: {MARKER}}}"), {}, "yaml:3: "),
    "both": (patch(f"- {{op: add, path: /a, value: {MARKER}}}", "  path: s.yaml\n"), {}, "time"),
    "inside": (LISTED + replacement("fieldPath: stringData.pw.x"), {}, "wrong node kind"),
    "split": (
        generator("files: [pw]")
        + replacement("fieldPath: data.pw, options: {delimiter: x, index: 9}"),
        {"pw": MARKER},
        "out of bounds",
    ),
    "conflict": (
        "resources: [s.yaml, t.yaml]\nnamespace: n1\n",
        {"t.yaml": (SECRET % MARKER).replace("name: s", "name: s, namespace: b")},
        "ID conflict",
    ),
    "function": (f"{LISTED}transformers: [f.yaml]\n", {"f.yaml": FUNCTION}, "it broke"),
    "function-encoded": (
        f"{generator('files: [pw]')}transformers: [f.yaml]\n",
        {"f.yaml": FUNCTION, "pw": MARKER},
        "it broke",
    ),
}


def failure_of(folder, files):
    for name, text in {"s.yaml": SECRET % MARKER, "f.sh": DUMPS_ITS_INPUT, **files}.items():
        (folder / name).write_bytes(text if isinstance(text, bytes) else text.encode("latin-1"))
    (folder / "f.sh").chmod(0o755)
    command = ["helm-inlay", "build", "--allow-exec", "."]
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True)
    assert done.returncode == 1
    assert not [form for form in FORMS if form in done.stdout + done.stderr], done.stderr
    return done.stderr


@pytest.mark.parametrize("case", CASES)
def test_an_error_of_kustomize_has_its_cause_and_no_secret(tmp_path, case):
    need("kustomize")
    listing, files, cause = CASES[case]
    assert cause in failure_of(tmp_path, {"kustomization.yaml": listing, **files})


@pytest.mark.parametrize(
    ("value", "cause"), [(MARKER, "it broke"), (f"*{MARKER}", "anchor"), (f"{{{{{MARKER}}}}}", "")]
)
def test_an_error_of_kpt_has_its_cause_and_no_secret(tmp_path, value, cause):
    need("kpt")
    pipeline = f"pipeline: {{mutators: [{{exec: {tmp_path}/f.sh}}]}}\n"
    said = failure_of(tmp_path, {"Kptfile": KPTFILE + pipeline, "s.yaml": SECRET % value})
    assert cause in said


def test_a_secret_file_of_settings_does_not_garble_the_cause(tmp_path):
    need("kustomize")
    listing = patch("- {op: remove, path: /spec/ingress}") + generator("files: [v]")
    files = {"kustomization.yaml": listing, "v": "# no error in this\ningress:\n  path: for\n"}
    assert 'doc is missing path: "/spec/ingress"' in failure_of(tmp_path, files)


@pytest.mark.parametrize(
    "content", [SECRET % '"it\\\'s"', (SECRET % "x").encode("utf-16")], ids=["escape", "utf-16"]
)
def test_a_file_that_kustomize_reads_is_not_blamed_for_another_fault(tmp_path, content):
    need("kustomize")
    files = {"kustomization.yaml": patch("- {op: remove, path: /gone}"), "s.yaml": content}
    assert "kustomization.yaml:3: error in remove" in failure_of(tmp_path, files)
