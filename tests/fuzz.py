"""Fuzz one of our own parsers, guided by coverage. It needs `pip install atheris`.

python tests/fuzz.py slicing -max_total_time=600
"""

import random
import sys
import tempfile
from pathlib import Path

import atheris

with atheris.instrument_imports(include=["helm_inlay"]):
    from support.properties import PROPERTIES


def main():
    check, pieces = next((c, p) for c, p in PROPERTIES.items() if c.__name__ == sys.argv[1])
    rng = random.Random(0)
    with tempfile.TemporaryDirectory() as corpus:
        for index in range(500):
            Path(corpus, str(index)).write_text("".join(rng.choices(pieces, k=rng.randint(1, 12))))
        arguments = [sys.argv[0], corpus, "-max_len=600", *sys.argv[2:]]
        atheris.Setup(arguments, lambda data: check(data.decode(errors="ignore")))
        atheris.Fuzz()


if __name__ == "__main__":
    main()
