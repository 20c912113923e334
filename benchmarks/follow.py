"""Measure `helm-inlay follow`: its memory, its idle load, and its memory over many changes.

    python benchmarks/follow.py real      # 1,000 releases on a real kube-apiserver
    python benchmarks/follow.py changes   # 100,000 changes, on a stand-in for the API server

It reads /proc, and so needs Linux. Memory and processor time include the worker process.
"""

import argparse
import asyncio
import json
import os
import statistics
import sys
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests"))

from helm_inlay.engine import followed
from support import programs, servers
from support.harness import manifest

RELEASES, NAMESPACES = 1000, 50
GROUP = "example.com/v1"


def namespace_of(number):
    return f"team-{number % NAMESPACES}"


def config_map(number):
    """Each has a CEL expression of its own, which is the most costly way to select a value."""
    target = {"apiVersion": GROUP, "kind": "Network", "name": f"r{number}"}
    fields = {"object": target, "valuesExpr": f"status.id + '-{number}'", "targetPath": ["id"]}
    annotations = {followed.ANNOTATION: followed.annotation_of(fields)}
    name, namespace = f"r{number}", namespace_of(number)
    return manifest("v1", "ConfigMap", name, namespace, annotations, followed.LABELS)


def network(number, value):
    return manifest(GROUP, "Network", f"r{number}", namespace_of(number), status={"id": value})


@contextmanager
def follower(kubeconfig, log):
    flags = [f"--namespace={namespace_of(number)}" for number in range(NAMESPACES)]
    command = ["env", f"KUBECONFIG={kubeconfig}", "helm-inlay", "follow", *flags]
    with servers.process(command, log) as child:
        yield child.pid


def family(pid):
    lists = Path(f"/proc/{pid}/task").glob("*/children")
    return [pid, *(int(child) for each in lists for child in each.read_text().split())]


def megabytes(pid):
    """The sum of the resident sets, in which shared libraries count twice."""
    pages = (int(Path(f"/proc/{one}/statm").read_text().split()[1]) for one in family(pid))
    return round(sum(pages) * os.sysconf("SC_PAGE_SIZE") / 1e6, 1)


def processor_seconds(pid):
    stats = (
        Path(f"/proc/{one}/stat").read_text().rpartition(")")[2].split() for one in family(pid)
    )
    return sum(int(stat[11]) + int(stat[12]) for stat in stats) / os.sysconf("SC_CLK_TCK")


def real(folder, idle_seconds):
    with servers.api_server(folder) as server:
        server.define_kind("example.com", "Network", "networks")
        for number in range(NAMESPACES):
            server.namespace(namespace_of(number))

        def change(number, value):
            place = f"/apis/{GROUP}/namespaces/{namespace_of(number)}/networks"
            assert server.put(place, network(number, value))

        for number in range(RELEASES):
            change(number, "first")
            server.put(f"/api/v1/namespaces/{namespace_of(number)}/configmaps", config_map(number))
        log, started = folder / "follower.log", time.monotonic()

        def wait_for_writes(count):
            while log.read_text().count("updated from") < count:
                time.sleep(0.002)

        with follower(server.configs["admin"], log) as pid:
            wait_for_writes(RELEASES)
            print(f"all filled after {time.monotonic() - started:.1f} s", flush=True)
            delays = []
            for number in range(100):
                started = time.monotonic()
                change(number, "second")
                wait_for_writes(RELEASES + number + 1)
                delays.append(1000 * (time.monotonic() - started))
            print(f"a change: median {statistics.median(delays):.0f} ms, most {max(delays):.0f} ms")
            before = processor_seconds(pid)
            time.sleep(idle_seconds)
            load = (processor_seconds(pid) - before) / idle_seconds
            print(f"idle for {idle_seconds} s: {load:.2%} of a core, {megabytes(pid)} MB")


class StandIn:
    """This is as much of an API server as the follower uses. Each write causes the next change."""

    def __init__(self, changes):
        self.version, self.writes, self.changes = 1, 0, changes
        self.objects, self.watchers = {}, {}
        for number in range(RELEASES):
            self.store("configmaps", config_map(number))
            self.store("networks", network(number, "first"))

    def store(self, plural, item):
        self.version += 1
        metadata = item["metadata"]
        metadata |= {"resourceVersion": str(self.version), "uid": metadata["name"]}
        self.objects.setdefault((metadata["namespace"], plural), {})[metadata["name"]] = item
        line = json.dumps({"type": "MODIFIED", "object": {"metadata": metadata}}).encode() + b"\n"
        for watcher in self.watchers.get((metadata["namespace"], plural), ()):
            watcher.write(b"%x\r\n%s\r\n" % (len(line), line))

    def answer(self, method, parts, body):
        if not parts:
            return {"resources": [{"kind": "Network", "name": "networks", "namespaced": True}]}
        objects = self.objects[parts[0], parts[1]]
        if len(parts) == 2:
            return {"metadata": {"resourceVersion": "1"}, "items": list(objects.values())}
        item = objects[parts[2]]
        if method == "PATCH":
            self.store("configmaps", item := {**item, "data": json.loads(body)["data"]})
            self.writes += 1
            if self.writes <= self.changes:
                self.store("networks", network(int(parts[2][1:]), f"id-{self.writes}"))
        return item

    async def serve(self, reader, writer):
        try:
            while True:
                head = (await reader.readuntil(b"\r\n\r\n")).decode()
                method, url, _ = head.split(" ", 2)
                length = head.partition("Content-Length: ")[2].partition("\r")[0]
                body = await reader.readexactly(int(length or 0))
                parts = url.partition("?")[0].partition("/namespaces")[2].split("/")[1:]
                if "watch=true" in url:
                    writer.write(b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n")
                    self.watchers[tuple(parts)] = [writer]
                    for item in list(self.objects[tuple(parts)].values()):
                        self.store(parts[1], item)  # It keeps no history to replay.
                    continue
                text = json.dumps(self.answer(method, parts, body)).encode()
                writer.write(b"HTTP/1.1 200 OK\r\nContent-Length: %d\r\n\r\n%s" % (len(text), text))
        except (asyncio.IncompleteReadError, ConnectionError):
            writer.close()


async def changes(folder, count):
    stand_in = StandIn(count)
    server = await asyncio.start_server(stand_in.serve, "127.0.0.1", 0, backlog=500)
    url = f"http://127.0.0.1:{server.sockets[0].getsockname()[1]}"
    kubeconfig = servers.kubeconfig(folder / "kubeconfig", {"lab": ({"server": url}, {})})
    with follower(kubeconfig, folder / "follower.log") as pid:
        started = time.monotonic()
        for done in range(0, count + 1, count // 10):
            while stand_in.writes < RELEASES + done:
                await asyncio.sleep(0.1)
            print(
                f"{done:>7} changes {megabytes(pid)} MB {time.monotonic() - started:.0f} s",
                flush=True,
            )
    await asyncio.sleep(0.1)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("section", choices=["real", "changes"])
    parser.add_argument("--idle-seconds", type=int, default=180)
    parser.add_argument("--changes", type=int, default=100_000)
    options = parser.parse_args()
    programs.put_on_path()
    with tempfile.TemporaryDirectory() as temporary:
        if options.section == "real":
            real(Path(temporary), options.idle_seconds)
        else:
            asyncio.run(changes(Path(temporary), options.changes))
