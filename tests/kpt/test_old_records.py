"""A package that 0.2.0 rendered opens whole. That of 0.1.0 is in `test_kpt_secrets.py`."""

from pathlib import Path

from support.harness import parse, snapshot, write
from support.kpt import Fetched

(OLD,) = parse((Path(__file__).parents[1] / "data/kpt-0.2.0.yaml").read_text())


def test_a_package_of_0_2_0_stays_as_it_is_and_follows_a_change(tmp_path):
    package = Fetched(write(tmp_path / "old", OLD["rendered"]))
    package.run().ok()
    assert snapshot(package.folder) == OLD["rendered"]
    package.write(OLD["change"])
    package.run().ok()
    assert snapshot(package.folder) == {**OLD["rendered"], **OLD["change"], **OLD["then"]}
