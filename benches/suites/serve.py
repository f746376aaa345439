"""The HTTP API: single traces at a steady rate while reads go on, and each route on a day and a year."""

import asyncio
import json
import os
import statistics
import subprocess
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import workspaces
from measure import duration, heading, row
from suites.scale import newest_full_run
from tools import CACHE, FLIPSIDE, call, emptied

RATE, SECONDS, CONNECTIONS = 2000, 60, 1000
CONFIG = '[apps.app3.online]\nchecks = [{ type = "not_contains", value = "sorry", criterion = "answers" }]\n'
Connection = tuple[asyncio.StreamReader, asyncio.StreamWriter]


@contextmanager
def serving(source: Path) -> Iterator[tuple[int, Path]]:
    """The server is killed, not stopped, so that only what is on disk counts."""
    folder = emptied(CACHE / "served")
    workspaces.copy_of(source, folder / ".flipside")
    (folder / "flipside.toml").write_text(CONFIG)
    command = [str(FLIPSIDE), "serve", "--listen", "127.0.0.1:0"]
    environment = os.environ | {"FLIPSIDE_TOKEN": "bench"}
    with subprocess.Popen(command, cwd=folder, env=environment, stdout=subprocess.PIPE, text=True) as server:
        try:
            assert server.stdout
            yield int(server.stdout.readline().rsplit(":", 1)[1]), folder / ".flipside"
        finally:
            server.kill()


async def exchange(connection: Connection, path: str, body: object = None) -> int:
    reader, writer = connection
    content = b"" if body is None else json.dumps(body).encode()
    head = f"{'GET' if body is None else 'POST'} {path} HTTP/1.1\r\nhost: localhost\r\nauthorization: Bearer bench\r\n"
    writer.write(f"{head}content-length: {len(content)}\r\n\r\n".encode() + content)
    reply = await reader.readuntil(b"\r\n\r\n")
    await reader.readexactly(int(reply.split(b"content-length: ")[1].split(b"\r")[0]))
    return int(reply[9:12])


def trace(number: int) -> dict[str, str]:
    words = " ".join(f"word{number * step % 9973}" for step in range(1, 41))
    return {"trace_id": f"posted-{number}", "app": "app3", "sample_reason": "random", "input": words, "output": words}


async def load(port: int, run: str) -> tuple[float, list[float], list[float]]:
    """A trace's latency counts from when it was due, so a stalled server cannot hide behind a stalled client."""
    connections = [await asyncio.open_connection("127.0.0.1", port) for _ in range(CONNECTIONS + 1)]
    start, acknowledged, reads = time.perf_counter(), list[float](), list[float]()

    async def post(first: int) -> None:
        for number in range(first, RATE * SECONDS, CONNECTIONS):
            due = start + number / RATE
            await asyncio.sleep(due - time.perf_counter())
            if await exchange(connections[first], "/v1/online/scores", trace(number)) == 202:
                acknowledged.append(time.perf_counter() - due)

    async def read() -> None:
        while (began := time.perf_counter()) < start + SECONDS:
            assert await exchange(connections[-1], f"/v1/runs/{run}") == 200
            reads.append(time.perf_counter() - began)
            await asyncio.sleep(0.1)

    await asyncio.gather(read(), *map(post, range(CONNECTIONS)))
    return time.perf_counter() - start, acknowledged, reads


async def routes(port: int, run: str) -> dict[str, float]:
    connection, medians = await asyncio.open_connection("127.0.0.1", port), {}
    for route in ["runs/RUN", "runs/RUN/cases", "runs/RUN/cases?flipped=true", "online/scores", "labels"]:
        times = []
        for number in range(15):
            label = {"target_id": f"{run}:app3-case-{number:05}", "label": "FAIL", "labeller": "bench"}
            body, began = {"online/scores": trace(number), "labels": label}.get(route), time.perf_counter()
            assert await exchange(connection, f"/v1/{route.replace('RUN', run)}", body) < 300, route
            times.append(time.perf_counter() - began)
        medians[route] = statistics.median(times)
    return medians


def spread(times: list[float]) -> str:
    cuts = statistics.quantiles(times, n=100)
    return ", ".join(map(duration, [cuts[49], cuts[98], max(times)]))


def main() -> None:
    timings = []
    for source in [workspaces.day(), workspaces.year()]:
        with serving(source) as (port, workspace):
            timings.append(asyncio.run(routes(port, newest_full_run(workspace))))
    heading("Routes (goal: a year within 2 times a day)", "Route", "Day", "Year", "Ratio")
    for route, day in timings[0].items():
        row(f"`/v1/{route}`", duration(day), duration(timings[1][route]), f"{timings[1][route] / day:.1f}")

    with serving(workspaces.year()) as (port, workspace):
        seconds, acknowledged, reads = asyncio.run(load(port, newest_full_run(workspace)))
    count = "SELECT count(*) AS n FROM traces WHERE trace_id LIKE 'posted-%'"
    stored = json.loads(call(FLIPSIDE, "--workspace", workspace, "sql", count, "--json"))[0]["n"]
    columns = ["Took", "Acknowledged", "Stored after a kill", "Post: median, p99, worst", "Read: median, p99, worst"]
    heading(f"{RATE} single traces a second into a year (goal: none lost, reads under 100 ms)", *columns)
    row(duration(seconds), len(acknowledged), stored, spread(acknowledged), spread(reads))
