"""An app that echoes its input, and a judge that passes it, on loopback. It prints its port.

`POST /600` answers after 600 ms. `/600/window/50/6/told` also takes only 50 calls in each window of 6 s, which
starts with its first call. `/600/bucket/50/6/told` is a token bucket that holds 50 and refills in 6 s. With `told`,
a refusal has a `Retry-After` in whole seconds. Each path has a limit of its own.
"""

import asyncio
import json
import math
import time
from dataclasses import dataclass


@dataclass
class Limit:
    kind: str
    calls: int
    seconds: float
    left: float
    since: float

    def wait(self) -> float:
        """Takes a call and gives 0, or gives the time until one would be taken."""
        now = time.monotonic()
        if self.kind == "bucket":
            self.left = min(self.calls, self.left + (now - self.since) * self.calls / self.seconds)
            self.since = now
        elif now - self.since >= self.seconds:
            self.left = self.calls
            self.since += (now - self.since) // self.seconds * self.seconds
        if self.left >= 1:
            self.left -= 1
            return 0
        if self.kind == "bucket":
            return (1 - self.left) * self.seconds / self.calls
        return self.since + self.seconds - now


LIMITS: dict[str, Limit] = {}


async def answer(path: str, request: dict[str, object]) -> tuple[str, object]:
    _, delay_ms, *rule = path.split("/")
    if rule:
        kind, calls, seconds, told = rule[:4]
        limit = LIMITS.setdefault(path, Limit(kind, int(calls), float(seconds), int(calls), time.monotonic()))
        if wait := limit.wait():
            retry_after = f"\r\nretry-after: {math.ceil(wait)}" if told == "told" else ""
            return f"429 Too Many Requests{retry_after}", {"error": {"code": "rate_limit_exceeded"}}
    await asyncio.sleep(int(delay_ms) / 1000)
    if "messages" in request:
        return "200 OK", {"choices": [{"message": {"content": "PASS"}, "finish_reason": "stop"}]}
    return "200 OK", {"output": request["input"]}


async def serve(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
    try:
        while True:
            first, *lines = (await reader.readuntil(b"\r\n\r\n")).decode().lower().splitlines()
            headers = dict(line.split(": ", 1) for line in lines if line)
            request = json.loads(await reader.readexactly(int(headers["content-length"])))
            status, reply = await answer(first.split()[1], request)
            body = json.dumps(reply).encode()
            head = f"HTTP/1.1 {status}\r\ncontent-type: application/json\r\ncontent-length: {len(body)}\r\n\r\n"
            writer.write(head.encode() + body)
    except (asyncio.IncompleteReadError, ConnectionError):
        writer.close()


async def main() -> None:
    server = await asyncio.start_server(serve, "127.0.0.1", 0)
    print(server.sockets[0].getsockname()[1], flush=True)
    await server.serve_forever()


asyncio.run(main())
