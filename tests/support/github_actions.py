"""Run an example workflow's own commands, with its conditions, environment and matrix.

Each job gets a new clone of `origin` and an empty home. Every action but the checkout is skipped.
"""

import json
import os
import re
import shlex
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

from support.harness import git, parse, run
from support.programs import ROOT, need

PIPELINES = ROOT / "examples/pipelines"
REPOSITORY = "team/fleet"
PULL_REF = "refs/pull/7/merge"
_EXPRESSION = re.compile(r"\$\{\{ (.*?) \}\}")


def workflow(name):
    return parse((PIPELINES / f"{name}.yaml").read_text())[0]


def evaluate(expression, contexts):
    """This knows as much of GitHub's expressions as the examples use."""
    if " && " in expression:
        return all(evaluate(part, contexts) for part in expression.split(" && "))
    if compared := re.fullmatch(r"(\S+) ([=!])= (\S+)", expression):
        is_equal = evaluate(compared[1], contexts) == evaluate(compared[3], contexts)
        return is_equal == (compared[2] == "=")
    if called := re.fullmatch(r"fromJSON\((.*)\)", expression):
        return json.loads(evaluate(called[1], contexts))
    if expression == "!cancelled()":
        return True
    if expression.startswith("'"):
        return expression.strip("'")
    assert re.fullmatch(r"[\w.]+", expression), expression
    found = contexts
    for key in expression.split("."):
        found = found.get(key, "") if found else ""
    return found


def filled(texts, contexts):
    return {
        name: _EXPRESSION.sub(lambda found: str(evaluate(found[1], contexts)), text)
        for name, text in texts.items()
    }


def unwrapped(text):
    return _EXPRESSION.sub(r"\1", text)


def should_run(part, contexts, all_succeeded):
    """A condition without a status function also requires that all before it has succeeded."""
    condition = unwrapped(part.get("if", "'always true'"))
    return (all_succeeded or "cancelled()" in condition) and evaluate(condition, contexts)


@dataclass
class Job:
    home: Path
    has_passed: bool = True
    log: str = ""
    summary: str = ""
    outputs: dict | None = None


class GitHub:
    """A repository on GitHub. `origin` is its Git repository."""

    def __init__(self, folder, origin):
        need("helm", "kustomize", "flux", "jq")
        self.folder, self.origin = Path(tempfile.mkdtemp(dir=folder)), origin
        self.secrets, self.env = {}, {}
        self._state = self.folder / "state.json"
        self._state.write_text(json.dumps({"comments": [], "pulls": []}))
        stand_in = shlex.join([sys.executable, str(Path(__file__).with_name("github_programs.py"))])
        for name in ("gh", "docker", "pipx"):
            self.put_on_path(name, f'exec {stand_in} {name} "$@"')

    def put_on_path(self, name, script):
        (self.folder / name).write_text(f"#!/bin/sh\n{script}\n")
        (self.folder / name).chmod(0o755)

    def all(self, kind):
        return json.loads(self._state.read_text())[kind]

    def add(self, kind, *items):
        state = json.loads(self._state.read_text())
        state[kind] += items
        self._state.write_text(json.dumps(state))

    def run(self, name, event_name, head_repository=REPOSITORY):
        """Return the jobs that ran, by their names or their values in the matrix."""
        github = {"event_name": event_name, "repository": REPOSITORY, "ref": "refs/heads/main"}
        if event_name == "pull_request":
            pull = {"head": {"repo": {"full_name": head_repository}}}
            github |= {"ref": PULL_REF, "event": {"number": 7, "pull_request": pull}}
        whole, jobs = workflow(name), {}
        for job_name, job in whole["jobs"].items():
            may_write = job.get("permissions", whole["permissions"]).get("pull-requests") == "write"
            token = "write" if may_write and head_repository == REPOSITORY else "read"
            contexts = {"github": {**github, "token": token}, "secrets": self.secrets}
            needed = jobs.get(job.get("needs"))
            if needed:
                contexts["needs"] = {job["needs"]: {"outputs": needed.outputs}}
            if not should_run(job, contexts, "needs" not in job or (needed and needed.has_passed)):
                continue
            env = {**whole.get("env", {}), **self.env}
            if "strategy" not in job:
                jobs[job_name] = self._run_job(job, env, contexts)
                continue
            ((key, values),) = job["strategy"]["matrix"].items()
            for value in evaluate(unwrapped(values), contexts):
                jobs[value] = self._run_job(job, env, {**contexts, "matrix": {key: value}})
                if job["strategy"].get("fail-fast", True) and not jobs[value].has_passed:
                    break
        return jobs

    def _run_job(self, job, workflow_env, contexts):
        home = Path(tempfile.mkdtemp(dir=self.folder))
        work, temp, summary, output = (home / name for name in ("work", "temp", "summary", "out"))
        temp.mkdir()
        summary.touch()
        contexts = {**contexts, "runner": {"temp": temp}, "steps": {}}
        env = {
            "PATH": f"{self.folder}:{os.environ['PATH']}",
            "HOME": home,
            "RUNNER_TEMP": temp,
            "GITHUB_STATE": self._state,
            "GITHUB_STEP_SUMMARY": summary,
            "GITHUB_OUTPUT": output,
            "GITHUB_SERVER_URL": "https://example.com",
            "GITHUB_REPOSITORY": REPOSITORY,
            "GITHUB_REF_NAME": contexts["github"]["ref"].split("/", 2)[2],
            "GITHUB_BASE_REF": "main" if contexts["github"]["ref"] == PULL_REF else "",
            **workflow_env,
            **filled(job.get("env", {}), contexts),
        }
        result = Job(home)
        for step in job["steps"]:
            outcome = "success" if should_run(step, contexts, result.has_passed) else "skipped"
            output.write_text("")
            if outcome == "success" and "run" in step:
                own = filled(step.get("env", {}), contexts)
                done = run("bash", "-ec", step["run"], cwd=work, env=env | own)
                result.log += done.out + done.err
                if done.code:
                    outcome, result.has_passed = "failure", False
            elif step.get("uses", "").startswith("actions/checkout@"):
                self._check_out(work, contexts["github"]["ref"], step["with"].get("fetch-depth"))
            outputs = dict(line.split("=", 1) for line in output.read_text().splitlines())
            contexts["steps"][step.get("id")] = {"outcome": outcome, "outputs": outputs}
        result.summary = summary.read_text()
        result.outputs = filled(job.get("outputs", {}), contexts)
        return result

    def _check_out(self, work, ref, depth):
        git(work.parent, "init", "-q", work)
        git(work, "remote", "add", "origin", f"file://{self.origin}")
        more = ["+refs/heads/*:refs/remotes/origin/*"] if depth == 0 else [f"--depth={depth or 1}"]
        git(work, "fetch", "origin", f"{ref}:refs/remotes/event", *more)
        git(work, "checkout", "--detach", "refs/remotes/event")
