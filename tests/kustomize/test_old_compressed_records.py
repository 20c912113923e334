"""A run starts again from the compressed record that an older release left in a base."""

from pathlib import Path

import pytest

from support.harness import parse, resource_list, run

(SAMPLES,) = parse((Path(__file__).parents[1] / "data/kustomize-records.yaml").read_text())


@pytest.mark.parametrize("version", ["0.1.0", "0.2.0"])
def test_an_old_record_opens_whole(version, tmp_path):
    items, (config,), then = (parse(SAMPLES[version][key]) for key in ("items", "config", "then"))
    assert "HelmValuesRecord" in [item["kind"] for item in items]
    assert run("helm-inlay", stdin=resource_list(items, config), cwd=tmp_path).objects == then
