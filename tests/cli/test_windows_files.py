"""Files as Windows saves them give the same values, from the same lines."""

import pytest

from support import flux
from support.harness import commit, helm_values, release, run, to_yaml, write

MANIFESTS = {
    "app/release.yaml": to_yaml(release(values={"own": 1})),
    "app/inlay.yaml": to_yaml(helm_values(layers=[{"file": "values.yaml"}, {"values": {"b": 2}}])),
    "cluster/apps.yaml": to_yaml(
        flux.kustomization("apps", "./app", postBuild={"substitute": {"V": "004"}})
    ),
}
OTHERS = {
    "app/kustomization.yaml": "resources:\n- release.yaml\ntransformers:\n- inlay.yaml\n",
    "app/values.yaml": '# é\nquoted: "${V}"\nscript: |\n  echo ${V}\n  echo é\n',
}


def explained(folder, files):
    commit(write(folder, files))
    return run("helm-inlay", "explain", cwd=folder).ok().out


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_line_ends_and_byte_order_marks_change_nothing(encoding, tmp_path):
    def saved(files, encoding):
        return {name: text.replace("\n", "\r\n").encode(encoding) for name, text in files.items()}

    # Only manifests may be UTF-16.
    others = saved(OTHERS, "utf-8" if encoding == "utf-8" else "utf-8-sig")
    got = explained(tmp_path / "windows", {**saved(MANIFESTS, encoding), **others})
    assert got == explained(tmp_path / "unix", {**MANIFESTS, **OTHERS})
    assert all(part in got for part in ('quoted: "004"', "app/values.yaml:3", "app/inlay.yaml:"))
