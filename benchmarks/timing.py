"""Time whole processes side by side."""

import os
import statistics
import subprocess
import time
from dataclasses import dataclass
from pathlib import Path

_SECONDS_EACH = 4
_FEWEST_RUNS, _MOST_RUNS = 3, 40
# A child starts with its parent's peak memory, so GNU time stands between.
_MEASURED = ["time", "--format=%M", "--output"]


@dataclass
class Timing:
    seconds: float
    megabytes: float
    output: str

    def __str__(self):
        return f"{self.seconds * 1000:,.0f} ms" if self.seconds < 10 else f"{self.seconds:.1f} s"


def race(folder, *commands, stdin="", env=None, codes=(0,), runs=None, scratch=None):
    """The median of each command. They take turns, so that a noisy moment hits them all."""
    source, sink = Path(scratch or folder, ".stdin"), Path(scratch or folder, ".stdout")
    source.write_text(stdin)
    samples, outputs = [[] for _ in commands], [""] * len(commands)
    while len(samples[0]) < (runs or _FEWEST_RUNS) or (
        len(samples[0]) < (runs or _MOST_RUNS)
        and max(sum(s for s, _ in each) for each in samples) < _SECONDS_EACH
    ):
        for index, command in enumerate(commands):
            with source.open() as given, sink.open("w") as taken:
                samples[index].append(_once(command, folder, given, taken, env, codes))
            outputs[index] = sink.read_text()
    return [
        Timing(statistics.median(s for s, _ in each), max(m for _, m in each), output)
        for each, output in zip(samples, outputs, strict=True)
    ]


def _once(command, folder, stdin, stdout, env, codes):
    memory = Path(stdout.name).with_name(".memory")
    start = time.perf_counter()
    done = subprocess.run(
        [*_MEASURED, memory, *command],
        cwd=folder,
        stdin=stdin,
        stdout=stdout,
        stderr=subprocess.PIPE,
        env={**os.environ, **{name: str(value) for name, value in (env or {}).items()}},
    )
    seconds = time.perf_counter() - start
    if done.returncode not in codes:
        raise RuntimeError(f"{command} failed: {done.stderr.decode()[:2000]}")
    return seconds, int(memory.read_text().split()[-1]) / 1000


def table(title, header, rows):
    print(f"\n## {title}\n\n| {' | '.join(header)} |\n|{'---|' * len(header)}", flush=True)
    for row in rows:
        print(f"| {' | '.join(map(str, row))} |", flush=True)


def times(slower, faster):
    ratio = slower.seconds / faster.seconds
    return f"{ratio:.{1 if ratio > 5 else 2}f}x"
