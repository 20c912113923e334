"""A stand-in for `docker` that runs the installed helm-inlay as a host's `docker run` asks.

As in the image, the working directory is the one mounted at /pkg, or else an empty one, and
only the variables that are passed are set. The call is appended to $DOCKER_CALLS.
"""

import json
import os
import shutil
import subprocess
import sys
import tempfile
from itertools import pairwise

arguments = sys.argv[1:]
if arguments[0] != "run":
    print("27.0.0")
    sys.exit(0)
with open(os.environ["DOCKER_CALLS"], "a") as calls:
    print(json.dumps(arguments), file=calls)


def given(*flags):
    return [value for flag, value in pairwise(arguments) if flag in flags]


mounts = {}
for mount in given("--mount"):
    fields = dict(field.partition("=")[::2] for field in mount.split(","))
    mounts[fields.get("target") or fields["dst"]] = fields.get("source") or fields["src"]
environment = {"PATH": os.defpath, "HOME": "/nonexistent"}
for name, equals, value in (variable.partition("=") for variable in given("-e", "--env")):
    value = value if equals else os.environ.get(name, "")
    environment[name] = mounts.get(value, value)

with tempfile.TemporaryDirectory() as scratch:
    os.chmod(scratch, 0o755)
    package = os.path.join(scratch, "pkg")
    shutil.copytree(mounts["/pkg"], package) if "/pkg" in mounts else os.mkdir(package)
    command = [os.environ["DOCKER_ENTRYPOINT"]]
    as_nobody = given("--user") == ["nobody"] and os.getuid() == 0
    drop = {"user": 65534, "group": 65534, "extra_groups": []} if as_nobody else {}
    os.chmod(package, 0o755)
    # The host's absolute paths mean nothing inside a container.
    text = sys.stdin.read().replace("/package-path: '", "/package-path: '/not-mounted")
    done = subprocess.run(
        command, input=text, stdout=subprocess.PIPE, text=True, cwd=package, env=environment, **drop
    )
print(done.stdout.replace("/not-mounted", ""), end="")
sys.exit(done.returncode)
