"""--endpoint, against a scripted server and against `transformers serve`, both on the loopback interface."""

import json
import re
import socket
import subprocess
import sys
import threading
import time
from collections import Counter
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest
import tiny

from listcount import Model
from listcount.errors import InputError
from listcount.sources.server import RequestFailed, Server

KEY = "sk-s3cret-s3cret"


class Scripted(BaseHTTPRequestHandler):
    """`server.script` takes a request and its list's length, and gives a status or a choice."""

    protocol_version = "HTTP/1.1"

    def do_GET(self):
        self.reply(200, {"data": [{"id": "mine", "created": time.time()}]})

    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        prompt = request.get("prompt") or request["messages"][0]["content"]
        self.server.requests.append(request)
        items = re.split(r"\[|: ", prompt)[-1]
        found = self.server.script(request | {"text": prompt}, len(items.split()))
        if isinstance(found, int):
            self.reply(found, {"error": {"message": f"no, {self.headers['Authorization']}"}})
        else:
            self.reply(200, {"model": "weights.gguf", "choices": found})

    def reply(self, status, body):
        data = json.dumps(body).encode()
        headers = f"Content-Type: application/json\r\nContent-Length: {len(data)}\r\nRetry-After-Ms: 1"
        self.wfile.write(f"HTTP/1.1 {status} x\r\n{headers}\r\n\r\n".encode() + data)

    def log_message(self, *_):
        pass


def says(content, finish="stop", **more):
    return [{"message": {"content": content, **more}, "text": content, "finish_reason": finish}]


def parity(request, length):
    return says(str(length + (length in (11, 13, 15))))


@pytest.fixture
def server(suite, monkeypatch):
    monkeypatch.setattr(ThreadingHTTPServer, "request_queue_size", 64)
    with ThreadingHTTPServer(("127.0.0.1", 0), Scripted) as server:
        server.script, server.requests, server.url = parity, [], f"http://127.0.0.1:{server.server_port}/v1"
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        suite.environment["OPENAI_API_KEY"] = KEY
        monkeypatch.setenv("OPENAI_API_KEY", KEY)
        yield server
        server.shutdown()


def test_behaviour_is_judged_through_failures_and_the_rest_does_not_apply(suite, server):
    tries, meeting = Counter(), threading.Barrier(2, timeout=20)

    def flaky(request, length):
        tries[request["text"]] += 1
        if len(server.requests) in (10, 11):  # two requests are open at once
            meeting.wait()
        return [429, 503][length % 2] if tries[request["text"]] == 1 and length < 6 else parity(request, length)

    server.script = flaky
    (suite.folder / "torch.py").write_text("raise SystemExit('torch was imported')")
    run = ("--models=mine:8b", f"--endpoint={server.url}/", "--size=3")
    outcome = suite(*run, claims=["claims/"])
    verdicts = {key[0]: verdict for key, verdict in outcome.verdicts.items()}
    assert (outcome.status, verdicts["parity_drop"], verdicts["paraphrases_keep_drop"]) == (0, "holds", "holds")
    inner = ("probe_recovers_count", "reverse_half_recovers", "late_overwrite", "random_strings_token_load")
    assert {verdicts[claim] for claim in inner} == {"not_applicable"}
    assert {(one["model"], one["temperature"], one["repetition_penalty"]) for one in server.requests} == {
        ("mine:8b", 0, 1)
    }
    assert "were not verified" in (suite.out / "report.html").read_text(encoding="utf-8")
    rows, asked = outcome.rows, len(server.requests)
    assert suite(*run, "--no-compute", claims=["claims/"]).rows == rows
    assert suite(*run).status == 0
    assert len(server.requests) - asked <= 9
    server.script = lambda request, length: says("7")
    assert suite(*run).says_once("holds another model")


def test_a_failed_request_is_an_error_and_no_key_is_kept(suite, server):
    server.script = lambda request, length: 500 if length == 15 else says(f"{length} {KEY}")
    run = ("--models=qwen_14b", f"--endpoint={server.url}", "--size=2", "-k", "test_parity_drop[")
    outcome = suite(*run)
    assert (outcome.says("Error code: 500"), set(outcome.verdicts.values())) == (True, {"error"})
    stored = "".join(file.read_text() for file in suite.evidence.rglob("*.jsonl"))
    assert ("s3cret" in outcome.written + stored, '"answer": null' in stored, 0 < suite.stored() < 130) == (
        False,
        False,
        True,
    )
    server.script = lambda request, length: says(str(length))
    assert all(line["answer"] == line["length"] for line in suite(*run).answers)
    assert suite("--models=qwen_14b", "--size=2", "--no-compute").says_once("Could not run qwen_14b")


def reasoner(field):
    def script(request, length):
        done = request["max_tokens"] > 100
        thought, finish = "First 1, then 2", "stop" if done else "length"
        if field:
            return says(str(length) if done else None, finish, **{field: thought})
        return says(thought + f"</think>{length}" * done, finish)  # the template opened it

    return script


@pytest.mark.parametrize(
    ("script", "answer"),
    [
        *((reasoner(field), 3) for field in ("reasoning", "reasoning_content", None)),
        (lambda request, length: says(None, "length", reasoning="Maybe 4"), None),
        (lambda request, length: says("There are 1", "length"), None),
        (lambda request, length: 422 if "repeat_penalty" in request else says("3"), 3),
    ],
)
def test_reading_a_reply(server, script, answer):
    server.script, client = script, Server(Model("mine", endpoint=server.url), tiny.PROTOCOL.decoding)
    client.greet("[a b]")
    reply = client.ask("[a b c]")
    assert (reply.answer, reply.truncated) == (answer, answer is None)


@pytest.mark.parametrize("found", [401, 404, [], says("12", "abort"), says(None, None), [{"finish_reason": "stop"}]])
def test_what_is_no_reply(server, found):
    server.script = lambda request, length: found
    with pytest.raises(RequestFailed) as failure:
        Server(Model("mine", endpoint=server.url), tiny.PROTOCOL.decoding).ask("[a]")
    assert "s3cret" not in str(failure.value)


@pytest.mark.parametrize("url", ["http://me:s3cret@localhost/v1", "http://localhost/v1?key=s3cret", "s3cret:8000", ""])
def test_a_url_with_a_secret_is_refused_unquoted(url):
    with pytest.raises(InputError) as refusal:
        Model("mine", endpoint=url)
    assert "s3cret" not in str(refusal.value)


def test_transformers_serve_gives_the_local_answers_and_they_are_kept_apart(suite):
    folder = tiny.save(suite.folder / "tiny")
    with socket.create_server(("127.0.0.1", 0)) as spare:
        port = spare.getsockname()[1]
    command = [Path(sys.executable).with_name("transformers"), "serve", folder, "--host=127.0.0.1", f"--port={port}"]
    with subprocess.Popen([*command, "--device=cpu", "--dtype=float32"], env=suite.environment) as serving:
        try:
            local = suite(f"--models={folder}", "--size=1").answers
            while socket.socket().connect_ex(("127.0.0.1", port)):
                assert serving.poll() is None
                time.sleep(0.2)
            served = suite(f"--models={folder}", "--size=1", f"--endpoint=http://127.0.0.1:{port}")
        finally:
            serving.kill()
    assert (served.status, suite.stored()) == (0, 130)
    assert [line["answer"] for line in served.answers] == [line["answer"] for line in local]
