"""Stand-ins for the programs of a GitHub runner that would reach the outside.

The first argument names the program. `gh` keeps one repository's comments and pull requests in the
JSON file $GITHUB_STATE, and refuses what GitHub would. `docker` only stores a login.
"""

import argparse
import base64
import json
import os
import re
import subprocess
import sys
from pathlib import Path

LONGEST_BODY = 65_536
PAGE = 30


def options_of(arguments, *with_values, switches=()):
    parser = argparse.ArgumentParser(allow_abbrev=False)
    parser.add_argument("subject", nargs="?")
    for name in with_values:
        parser.add_argument(name)
    for name in switches:
        parser.add_argument(name, action="store_true")
    return parser.parse_args(arguments)


def print_filtered(data, query):
    subprocess.run(["jq", "-r", query], input=json.dumps(data).encode(), check=True)


def body_in(file):
    body = Path(file).read_text()
    if not 0 < len(body) <= LONGEST_BODY:
        sys.exit("gh: the body is empty or too long (HTTP 422)")
    return body


def require_write_access():
    if os.environ["GH_TOKEN"] != "write":
        sys.exit("gh: Resource not accessible by integration (HTTP 403)")


def api(state, arguments):
    given = options_of(
        arguments, "--method", "--field", "--jq", switches=["--paginate", "--silent"]
    )
    method = given.method or ("POST" if given.field else "GET")
    route = f"{method} {given.subject.removeprefix('repos/team/fleet/issues/')}"
    comments = state["comments"]
    if route == "GET 7/comments":
        for start in range(0, len(comments) if given.paginate else 1, PAGE):
            print_filtered(comments[start : start + PAGE], given.jq)
        return
    require_write_access()
    body = body_in(given.field.removeprefix("body=@"))
    if route == "POST 7/comments":
        comments.append({"id": len(comments), "user": {"type": "Bot"}, "body": body})
    else:
        comments[int(re.fullmatch(r"PATCH comments/(\d+)", route)[1])]["body"] = body


def pull_request(state, verb, arguments):
    flags = {
        "list": ["--head", "--json", "--jq"],
        "create": ["--base", "--head", "--title", "--body-file"],
        "edit": ["--body-file"],
        "close": ["--comment"],
    }
    given, pulls = options_of(arguments, *flags[verb]), state["pulls"]
    if verb == "list":
        found = [pull for pull in pulls if pull["isOpen"] and pull["head"] == given.head]
        print_filtered([{k: pull[k] for k in given.json.split(",")} for pull in found], given.jq)
        return
    require_write_access()
    if verb == "create":
        pull = {"number": len(pulls), "head": given.head, "base": given.base, "isOpen": True}
        pulls.append({**pull, "isCrossRepository": False, "body": body_in(given.body_file)})
    elif verb == "edit":
        pulls[int(given.subject)]["body"] = body_in(given.body_file)
    else:
        pulls[int(given.subject)]["isOpen"] = False


def gh(command, *arguments):
    file = Path(os.environ["GITHUB_STATE"])
    state = json.loads(file.read_text())
    if command == "api":
        api(state, arguments)
    else:
        assert command == "pr"
        pull_request(state, arguments[0], arguments[1:])
    file.write_text(json.dumps(state))


def docker(command, *arguments):
    assert command == "login"
    given = options_of(arguments, "--username", switches=["--password-stdin"])
    login = base64.b64encode(f"{given.username}:{sys.stdin.read().strip()}".encode()).decode()
    file = Path.home() / ".docker/config.json"
    file.parent.mkdir()
    file.write_text(json.dumps({"auths": {given.subject: {"auth": login}}}))


def pipx(command, url):
    """The command under test is on PATH already."""
    assert command == "install" and url.startswith("git+https://")


if __name__ == "__main__":
    {"gh": gh, "docker": docker, "pipx": pipx}[sys.argv[1]](*sys.argv[2:])
