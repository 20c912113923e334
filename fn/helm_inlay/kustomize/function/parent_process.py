"""This module finds the kustomize that started this process, and what it was asked to build."""

from __future__ import annotations

import os

_ANCESTORS = 5  # A launcher, a version manager's shim or a shell may stand in between.
# Any other flag of kustomize or kubectl takes the next word as its value.
_SWITCHES = (
    *("--enable-", "--as-current-user", "--helm-debug", "--stack-trace", "--disable-compression"),
    *("--insecure-skip-tls-verify", "--match-server-version", "--warnings-as-errors"),
)
_TRUE = ("", "=1", "=t", "=true")


class Process:
    """A process is described by its command line and the id of its parent."""

    def __init__(self, words: list[str], parent: int) -> None:
        self.program, *self.arguments = words or [""]
        self.parent = parent


class Command:
    """A command is a running `kustomize build`. `directory` is the one that it builds."""

    def __init__(self, arguments: list[str], cwd: str) -> None:
        self.directory = os.path.join(cwd, [*_operands(arguments), "."][1])
        self.runs_exec = any(
            word.lower() == f"--enable-exec{v}" for word in arguments for v in _TRUE
        )


def kustomize_command() -> Command | None:
    """Return the command of the nearest kustomize or kubectl above us. A container has none."""
    has_proc = os.path.exists("/proc/self/cmdline")
    read, cwd_of = (_from_proc, _cwd_from_proc) if has_proc else (_from_ps, _cwd_from_lsof)
    number = os.getppid()
    try:
        for _ in range(_ANCESTORS):
            process = read(number)
            if _is_building(process):
                return Command(process.arguments, cwd_of(number))
            number = process.parent
    except (OSError, ValueError):
        pass
    return None


def _is_building(process: Process) -> bool:
    name, verb = os.path.basename(process.program), _operands(process.arguments)[:1]
    if name.startswith("kustomize"):
        return verb == ["build"]
    return verb == ["kustomize"] and (name.startswith("kubectl") or name == "oc")


def _operands(arguments: list[str]) -> list[str]:
    found: list[str] = []
    words = iter(arguments)
    for word in words:
        if word == "--":
            found += words
        elif not word.startswith("-"):
            found.append(word)
        elif _takes_next_word(word):
            next(words, None)
    return found


def _takes_next_word(flag: str) -> bool:
    has_value = "=" in flag or (not flag.startswith("--") and len(flag) > len("-o"))
    return not (has_value or flag.startswith(_SWITCHES) or flag == "--network")


def _from_proc(number: int) -> Process:
    with open(f"/proc/{number}/cmdline", "rb") as file:
        words = os.fsdecode(file.read()).removesuffix("\0").split("\0")
    with open(f"/proc/{number}/stat", "rb") as file:
        return Process(words, int(file.read().rpartition(b")")[2].split()[1]))


def _cwd_from_proc(number: int) -> str:
    return os.readlink(f"/proc/{number}/cwd")


def _from_ps(number: int) -> Process:
    """Ask `ps`, as on macOS. A path with a space is split, and so leads to no kustomization."""
    parent, *words = _output_of(
        "ps", "-ww", "-o", "ppid=", "-o", "args=", "-p", str(number)
    ).split()
    return Process(words, int(parent))


def _cwd_from_lsof(number: int) -> str:
    lines = _output_of("lsof", "-a", "-p", str(number), "-d", "cwd", "-Fn").splitlines()
    (directory,) = (line[1:] for line in lines if line.startswith("n"))
    return directory


def _output_of(*command: str) -> str:
    import subprocess

    return os.fsdecode(subprocess.run(command, capture_output=True, check=False).stdout)
