"""Holds an agent to its wire format, through Zenoh's Python client. TERCET names the binary."""

import base64
import hashlib
import json
import os
import socket
import subprocess
import sys
import tempfile
import time
import unittest
from pathlib import Path
from typing import Any

from submit import agents, connect, decode, submit

EXAMPLES = Path(__file__).parent.parent


class WireFormat(unittest.TestCase):
    def setUp(self) -> None:
        with socket.create_server(("127.0.0.1", 0)) as probe:
            self.endpoint = f"tcp/127.0.0.1:{probe.getsockname()[1]}"
        self.log = Path(self.enterContext(tempfile.TemporaryDirectory()), "log")
        command = [os.environ["TERCET"], "agent", "--listen", self.endpoint, "-n", "1", "--max-request", "1MiB"]
        process = self.enterContext(subprocess.Popen(command, env={}, stderr=self.enterContext(self.log.open("w"))))
        self.addCleanup(process.kill)
        while "ready" not in self.log.read_text():
            self.assertIsNone(process.poll(), self.log.read_text())
            time.sleep(0.01)
        self.session = self.enterContext(connect(self.endpoint))
        [self.agent] = agents(self.session)

    def ask(self, **job: object) -> list[dict[str, Any]]:
        return list(submit(self.session, self.agent, json.dumps(job)))

    def test_the_example_runs_a_program(self) -> None:
        command = [sys.executable, str(EXAMPLES / "bus/submit.py"), self.endpoint, "2 10 - println 5 exit"]
        result = subprocess.run(command, capture_output=True, timeout=60)
        self.assertEqual((result.stdout, result.returncode), (b"8\n", 5))

    def test_an_agent_describes_itself(self) -> None:
        replies = self.session.get(f"{self.agent}/info")
        [info] = [json.loads(reply.ok.payload.to_bytes()) for reply in replies if reply.ok]
        limits = {"fuel": None, "memory": 256 << 20, "max_output": 64 << 20, "timeout_ms": 60_000}
        self.assertEqual((info["workers"], info["limits"]), (1, limits))

    def test_a_program_is_sent_once_and_bytes_stay_bytes(self) -> None:
        program = (EXAMPLES / "octopus/echo.oct").read_text()
        job = {"format": "oct", "input": {"base64": base64.b64encode(b"a\xff").decode()}}
        sha256 = hashlib.sha256(program.encode()).hexdigest()
        self.assertEqual(self.ask(sha256=sha256, **job)[0]["refused"]["reason"], "unknown_program")
        for *pieces, last in self.ask(program=program, **job), self.ask(sha256=sha256, **job):
            self.assertEqual(b"".join(decode(piece["stdout"]) for piece in pieces), b"A\xff")
            self.assertEqual((last["end"]["status"], last["end"]["sha256"], last["end"]["sent"]), (0, sha256, 2))

    def test_errors_have_a_status_a_kind_and_a_place(self) -> None:
        for program, status, kind in ("\n{", 3, "syntax"), ("\n0 1 /", 1, "division"), ("\n999 { } times", 4, "fuel"):
            end = self.ask(program=program, limits={"fuel": 100})[-1]["end"]
            error = end["errors"][0]
            self.assertEqual((end["status"], error["kind"], error["place"]["line"]), (status, kind, 2))

    def test_a_bad_request_is_refused_and_the_next_is_served(self) -> None:
        wrong: list[dict[str, object]] = [
            {"program": 1}, {"program": {"base64": "!"}}, {"sha256": "00"}, {"format": "\x1b[2J\n"}, {"heap": 0},
            {"allow_run": True}, {"limits": {"fuel": -1}}, {"name": "x" * 5000}, {"args": [""] * 70_000},
            {"lines_before": 2**64 - 1},
        ]
        malformed = [b"", b"\xff", b"{}", b"[" * 100_000]
        malformed += (json.dumps({"program": ""} | job).encode() for job in wrong)
        for request, reason in [*((request, "malformed") for request in malformed), (b" " * (2 << 20), "oversized")]:
            [reply] = submit(self.session, self.agent, request)
            self.assertEqual(reply["refused"]["reason"], reason, request[:80])
            self.assertEqual(self.ask(program="1 println")[0], {"stdout": "1\n"})
        self.assertNotIn("\x1b", self.log.read_text())

    def test_huge_numbers_harm_nobody(self) -> None:
        most, program = 2**64 - 1, (EXAMPLES / "hec/hello.asm").read_text()
        limits = dict.fromkeys(["fuel", "memory", "max_output", "timeout_ms"], most)
        self.assertEqual(self.ask(program="", limits=limits, queue_ms=most, verbosity=255)[-1]["end"]["status"], 0)
        end = self.ask(program=program, format="asm", heap=most, stack=most)[-1]["end"]
        self.assertEqual(end["errors"][0]["kind"], "memory")

    def test_a_full_queue_is_busy_and_a_caller_that_leaves_cancels(self) -> None:
        token = self.session.liveliness().declare_token("tercet/v1/callers/me")
        request = json.dumps({"program": "1 println 600 sleep", "caller": "me"})
        running = submit(self.session, self.agent, request)
        self.assertEqual(next(running), {"stdout": "1\n"})
        queued = [submit(self.session, self.agent, request) for _ in range(64)]
        self.assertEqual(self.ask(program="")[0]["refused"], {"reason": "busy", "message": "the queue is full"})
        token.undeclare()  # type: ignore[no-untyped-call]
        self.assertEqual(next(running)["end"]["status"], 130)
        self.assertFalse(any("stdout" in reply for replies in queued for reply in replies))
        self.assertEqual(self.ask(program="")[-1]["end"]["status"], 0)
