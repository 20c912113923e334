"""The tables of known scalars stay small in a process that runs for a long time."""

from helm_inlay.yamlio import dump, scalar_tables
from helm_inlay.yamlio.load import Reader, ValuesReader


def test_ever_new_scalars_do_not_fill_the_tables(monkeypatch):
    monkeypatch.setattr(scalar_tables, "MOST_KEPT", 10)
    long = "x" * 500
    for number in range(50):
        data = {f"key{number}": f"value{number}", long: long}
        for reader in (Reader, ValuesReader):
            assert list(reader(dump.dump(data), "text").documents()) == [data]
    readers = [table for r in (Reader, ValuesReader) for table in (r.plain_keys, r.plain_values)]
    for table in (dump._one_line, *readers):
        assert len(table) <= 12
        assert long not in table
