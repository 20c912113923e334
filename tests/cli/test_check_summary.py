"""The summary of `check` names the revision beside the findings, and then what is unchecked."""

import pytest

from support.harness import commit, release, run, write


@pytest.mark.parametrize(
    ("output", "summary"),
    [
        ("text", "No new findings against HEAD; 1 release unchecked\n"),
        ("markdown", "**No new findings** against `HEAD`; **1 release unchecked**. This covers"),
    ],
)
def test_the_revision_stands_beside_the_findings(output, summary, tmp_path):
    accepts_all = {"helm-inlay.dev/accept": "*"}
    commit(tmp_path, {"app.yaml": release(annotations=accepts_all)})
    write(tmp_path, {"app.yaml": release(annotations=accepts_all, values={"a": 1})})
    result = run("helm-inlay", "check", "--against", "HEAD", "-o", output, cwd=tmp_path)
    assert result.ok().out.startswith(summary)
