"""An ArtifactGenerator's copies decide which values files a chart has."""

import pytest

from helm_inlay.charts.fetch.from_generator import generated_chart
from helm_inlay.charts.fetch.from_source import FetchedFiles


@pytest.mark.parametrize(
    ("strategies", "values"),
    [
        (["Merge"], {"a": 1, "b": 2}),
        (["Overwrite"], {"b": 2}),
        (["Merge", "Overwrite"], {"b": 2}),
    ],
)
def test_a_copy_merges_into_the_values_or_replaces_them(tmp_path, strategies, values):
    (tmp_path / "app").mkdir()
    (tmp_path / "app/Chart.yaml").write_text("name: app\nversion: 1.0.0\n")
    (tmp_path / "app/values.yaml").write_text("a: 1\n")
    (tmp_path / "prod.yaml").write_text("b: 2\n")
    prod = {"from": "@own/prod.yaml", "to": "@artifact/app/values.yaml"}
    copies = [{"from": "@own/app", "to": "@artifact/"}]
    copies += [{**prod, "strategy": strategy} for strategy in strategies]
    chart = generated_chart({"name": "made", "copy": copies}, {"own": FetchedFiles(tmp_path)})
    assert chart.values == values
