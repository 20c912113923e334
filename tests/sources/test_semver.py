"""Version ranges against Helm's `semverCompare`, which is the library that Flux uses."""

from itertools import product

import pytest

from helm_inlay.model.errors import InlayError
from helm_inlay.sources.flux.semver import highest, matching
from support.chart_servers import chart
from support.harness import run

VERSIONS = [
    "0.0.0", "0.0.3", "0.0.4", "0.1.0", "0.2.3", "0.2.9", "0.3.0", "0.0.3-beta", "0.0.0-0",
    "1.0.0", "1.0.0+build.2", "1.2.0-beta", "1.2.0", "1.2.3-beta.2", "1.2.3-beta.10", "1.2.3-BETA",
    "1.2.3", "v1.2.10", "1.3.0-rc.1", "1.3.0", "1.4.5", "1.4.6", "2.0.0-0", "2.0.0", "2.3.4",
    "2.4.0", "3.0.0", "4.2.3", "4.5.9", "4.6.0", "2024.12.15", "2025.02.03", "v2025.02.03-rc.1",
]  # fmt: skip
DOCUMENTED = [
    ">= 1.2 < 3.0.0 || >= 4.2.3", ">=1.2.3-0", ">=1.2.3-BETA", "1.2 - 1.4.5", "2.3.4 - 4.5",
    ">= 1.2.x", "<= 2.x", "~2.3", "^2.3", "^2.x", ">=1.0.0, <1.2.10", ">=1.2.3-0 <2 || 2.x",
    "1.0 - 1.2.3 || 2 - 3", "1 - 2 !=1.2.3", ">=2024.0.0", "=v1.2.3+build", " > 1 , < 3 ",
    "2025.02.x", "1.x.3",
]  # fmt: skip
SIGNS = ["", "=", "!=", ">", "<", ">=", "=>", "<=", "=<", "~", "~>", "^"]
BOUNDS = ["*", "0", "0.x", "0.0", "0.0.0", "0.0.3", "0.2", "0.2.3", "1", "1.X", "1.2.*", "1.2.3"]
RANGES = [*DOCUMENTED, *map("".join, product(SIGNS, BOUNDS, ["", "-0", "-beta"]))]


def helm_matches(folder, ranges, versions):
    template = (
        "{{- range $range := .Values.ranges }}\n{{ quote $range }}: [{{ range $.Values.versions "
        "}}{{ if semverCompare $range . }}'{{ . }}',{{ end }}{{ end }}]\n{{- end }}\n"
    )
    files = {"values.yaml": {"ranges": ranges, "versions": versions}, "templates/t.yaml": template}
    return run("helm", "template", chart(folder, files=files))


def test_every_range_holds_the_versions_that_it_does_for_helm(tmp_path):
    (wanted,) = helm_matches(tmp_path, RANGES, VERSIONS).items
    assert {text: list(matching(text, VERSIONS)) for text in RANGES} == wanted


@pytest.mark.parametrize(
    "text", ["latest", ">=1 ||", "1.2.3,", ">=1<2", "1.2.3.4", "1.0.0-01", "1x"]
)
def test_a_range_that_helm_refuses_is_an_error(text, tmp_path):
    helm_matches(tmp_path, [text], ["1.0.0"]).fails("constraint")
    with pytest.raises(InlayError, match="is not a semver range"):
        matching(text, ["1.0.0"])


@pytest.mark.parametrize("tag", ["1.1.0_test", "1.1.0-01", "1.1.0-a..b", "V1.1.0", "1.1.0+"])
def test_a_tag_that_is_no_version_for_helm_is_skipped(tag, tmp_path):
    helm_matches(tmp_path, ["*"], [tag]).fails("semverCompare")
    assert highest(">=0.0.0-0", ["1.0.0", tag]) == ["1.0.0"]


def test_versions_sort_as_they_do_for_helm(tmp_path):
    (above,) = helm_matches(tmp_path, [f">{v}, >=0.0.0-0" for v in VERSIONS], VERSIONS).items
    ours = matching(">=0.0.0-0", VERSIONS)
    assert [[v for v in VERSIONS if ours[v] > ours[low]] for low in VERSIONS] == [*above.values()]
