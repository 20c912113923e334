"""A source or a chart that cannot be understood is an error, and never counts as empty."""

import io
import tarfile

import pytest

from helm_inlay.charts.chart.chart import Chart
from helm_inlay.charts.chart.files import unpack
from helm_inlay.charts.chart.schemas import Schemas
from helm_inlay.files.archive import untar
from helm_inlay.model.errors import AbsentError, InlayError
from helm_inlay.sources.source import Source

CHART = b"name: c\nversion: 1.0.0\n"


@pytest.mark.parametrize("damage", ["garbled", "cut"])
def test_an_archive_with_a_damaged_header_does_not_just_end_there(tmp_path, damage):
    stream = io.BytesIO()
    with tarfile.open(fileobj=stream, mode="w") as archive:
        for name in ("c/one", "c/two"):
            archive.addfile(tarfile.TarInfo(name))
    whole = stream.getvalue()
    assert set(unpack(whole, "c.tgz")) == {"one", "two"}
    content = whole[:600] if damage == "cut" else whole.replace(b"c/two", b"c/twx")
    with pytest.raises(InlayError):
        untar(io.BytesIO(content), tmp_path)
    with pytest.raises(InlayError):
        unpack(content, "c.tgz")


def test_data_that_is_no_map_is_not_a_missing_key():
    with pytest.raises(InlayError, match="`data` is a list") as failure:
        Source("c", {"kind": "ConfigMap", "data": ["values.yaml"]}).text_at("values.yaml")
    assert not isinstance(failure.value, AbsentError)


@pytest.mark.parametrize("value", [0, False])
def test_a_secret_value_that_is_no_text_is_not_an_empty_one(value):
    with pytest.raises(InlayError, match="put it in quotes"):
        str(Source("s", {"kind": "Secret", "stringData": {"a": value}}).load_as_served())


@pytest.mark.parametrize(
    "files",
    [
        {"Chart.yaml": CHART + b"dependencies: {name: d}\n"},
        {"Chart.yaml": CHART, "requirements.yaml": b"- name: d\n"},
    ],
)
def test_dependencies_that_cannot_be_read_are_not_none(files):
    with pytest.raises(InlayError, match="not a"):
        list(Chart.of(files).dependencies)


def test_a_pattern_that_only_go_reads_may_match_any_key(tmp_path):
    schema = rb'{"patternProperties": {"^\\pL+$": {"type": "string"}}}'
    chart = Chart.of({"Chart.yaml": CHART, "values.schema.json": schema})
    assert Schemas(chart, tmp_path, bytes).has_pattern_for((), "word")
