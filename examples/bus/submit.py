#!/usr/bin/env python3
"""Run BUND source on an agent, with no more than Zenoh and the wire format of docs/bus.md.

    pip install eclipse-zenoh
    examples/bus/submit.py tcp/127.0.0.1:7447 '2 10 - println'
"""

import base64
import json
import sys
from collections.abc import Iterator
from typing import Any

import zenoh


def connect(endpoint: str) -> zenoh.Session:
    """A session that neither scouts nor listens."""
    return zenoh.open(zenoh.Config.from_json5(json.dumps({
        "mode": "client",
        "connect": {"endpoints": [endpoint]},
        "listen": {"endpoints": []},
        "scouting": {"multicast": {"enabled": False}, "gossip": {"enabled": False}},
    })))


def agents(session: zenoh.Session) -> list[str]:
    """The key of each live agent."""
    return [str(reply.ok.key_expr) for reply in session.liveliness().get("tercet/v1/agents/*/*") if reply.ok]


def submit(session: zenoh.Session, agent: str, request: str | bytes) -> Iterator[dict[str, Any]]:
    """Send a request now, and give its replies as they come."""
    replies = session.get(f"{agent}/run", payload=request, consolidation=zenoh.ConsolidationMode.NONE, timeout=120)
    return (json.loads(reply.ok.payload.to_bytes()) for reply in replies if reply.ok)


def decode(data: str | dict[str, str]) -> bytes:
    return data.encode() if isinstance(data, str) else base64.b64decode(data["base64"])


def main(endpoint: str, source: str) -> int | str:
    with connect(endpoint) as session:
        for agent in agents(session)[:1]:
            for reply in submit(session, agent, json.dumps({"program": source})):
                match reply:
                    case {"stdout": data}:
                        sys.stdout.buffer.write(decode(data))
                    case {"stderr": data}:
                        sys.stderr.buffer.write(decode(data))
                    case {"refused": refusal}:
                        return str(refusal["message"])
                    case {"end": end}:
                        sys.stderr.writelines(f"{error['kind']}: {error['message']!r}\n" for error in end["errors"])
                        return int(end["status"])
    return "no agent finished the job"


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]) if len(sys.argv) == 3 else __doc__)
