"""--endpoint, against a scripted server and against `transformers serve`, both on the loopback interface."""

import json
import re
import signal
import socket
import subprocess
import sys
import threading
import time
from collections import Counter
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import count
from pathlib import Path

import psutil
import pytest
import tiny
from running import until

from listcount import Model
from listcount.backends import client
from listcount.backends import server as served
from listcount.backends.client import RequestFailed
from listcount.errors import Broken, InputError

KEY = "sk-s3cret-s3cret"


class Scripted(BaseHTTPRequestHandler):
    """`server.script` takes a request and its list's length. It gives choices, bytes, or a status and any message."""

    protocol_version = "HTTP/1.1"

    def do_GET(self):
        listed = self.server.listed
        self.reply(*(listed, {}) if isinstance(listed, int) else (200, {"data": [listed | {"created": time.time()}]}))

    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        prompt = request.get("prompt") or request["messages"][0]["content"]
        self.server.requests.append(request)
        self.server.keys.add(self.headers["Authorization"])
        items = re.split(r"\[|: ", prompt)[-1]
        found = self.server.script(request | {"text": prompt}, len(items.split()))
        if isinstance(found, int):
            found = found, f"no, {self.headers['Authorization']} at {self.path}"
        if isinstance(found, tuple):
            self.reply(found[0], {"error": {"message": found[1]}})
        else:
            self.reply(200, found if isinstance(found, bytes) else {"model": self.server.name, "choices": found})

    def reply(self, status, body):
        data = body if isinstance(body, bytes) else json.dumps(body).encode()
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
        server.name, server.listed, server.keys = "weights.gguf", {"id": "mine"}, set()
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        suite.environment["LISTCOUNT_API_KEY"] = KEY
        monkeypatch.setenv("LISTCOUNT_API_KEY", KEY)
        monkeypatch.setattr(client, "wait_exponential", lambda *_, **__: lambda state: 0)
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
    assert outcome.status == 0
    assert verdicts["parity_drop"] == "holds"
    assert verdicts["paraphrases_keep_drop"] == "holds"
    inner = ("probe_recovers_count", "reverse_half_recovers", "late_overwrite", "random_strings_token_load")
    assert {verdicts[claim] for claim in inner} == {"not_applicable"}
    greedy = {
        "model": "mine:8b",
        "temperature": 0,
        "repetition_penalty": 1,
        "presence_penalty": 0,
        "frequency_penalty": 0,
    }
    assert all(greedy.items() <= request.items() for request in server.requests)
    assert "were not verified" in outcome.written
    assert not re.search("penalties off|30 January", outcome.written), "neither is known of a server"
    rows, asked = outcome.rows, len(server.requests)
    assert suite(*run, "--no-compute", claims=["claims/"]).rows == rows
    assert suite(*run).status == 0
    assert len(server.requests) - asked <= 1 + 16


def test_evidence_outlasts_a_restart_or_an_outage_but_not_a_swap(suite, server):
    run = ("--models=mine", f"--endpoint={server.url}", "--size=4", "-k", "test_parity_drop[")

    def slips(request, length):
        return says(str(length + (length in (11, 13, 15) and len(request["text"]) % 3 == 0)))

    server.script, server.listed = slips, {"id": "mine", "meta": {"n_params": 5, "n_ctx": 4096}}
    verdicts, stored = suite(*run).verdicts, suite.stored()
    for server.listed in ({"id": "mine", "meta": {"n_params": 5, "n_ctx": 8192}}, 503):
        assert suite(*run).verdicts == verdicts
    assert suite.stored() == stored
    server.script = lambda request, length: 503
    down = suite(*run)
    assert down.status == 0
    assert "is judged from stored evidence, which could not be checked" in down.output
    for server.script, server.name, message in (
        (lambda request, length: 401, "weights.gguf", "refused the key"),
        (lambda request, length: says(str(length)), "weights.gguf", "prompts that it got wrong"),
        (slips, "other.gguf", "holds another model: 'other.gguf'"),
    ):
        outcome = suite(*run)
        assert outcome.says(message)
        assert set(outcome.verdicts.values()) == {"error"}


def test_a_failed_request_is_an_error_and_no_secret_is_kept(suite, server):
    server.script = lambda request, length: 500 if length == 15 else says(f"{length} {KEY}")
    url = server.url.replace("/v1", "/path-s3cret/v1")
    run = ("--models=qwen_14b", f"--endpoint={url}", "--size=2", "-k", "test_parity_drop[")
    outcome = suite(*run)
    assert outcome.says("HTTP 500")
    assert set(outcome.verdicts.values()) == {"error"}
    stored = "".join(file.read_text() for file in suite.evidence.rglob("*.jsonl"))
    assert "s3cret" not in outcome.written + stored
    assert '"answer": null' not in stored
    assert 0 < suite.stored() < 130
    server.script = lambda request, length: says(str(length))
    healthy = suite(*run)
    assert all(line["answer"] == line["length"] for line in healthy.answers)
    assert healthy.rows["parity_drop", "qwen_14b"]["scope"] == "extension", "the server has another model"
    assert suite("--models=qwen_14b", "--size=2", "--no-compute").says_once("Could not run qwen_14b")


def test_an_outage_of_empty_replies_leaves_no_trace_and_a_refused_prompt_is_one_unread_turn(suite, server):
    requests, filtered = count(), tiny.PROMPTS[5]

    def script(request, length):
        if request["text"] == filtered:
            return says(None, "content_filter")
        return says(None if 40 <= next(requests) < 100 else str(length))

    server.script, run = script, ("--models=mine", f"--endpoint={server.url}", "--size=2")
    outcome = suite(*run)
    assert outcome.status == 0
    assert [line["prompt"] for line in outcome.answers if line["answer"] != line["length"]] == [filtered]
    filtered = None
    assert all(line["answer"] == line["length"] for line in suite(*run).answers)


def test_the_worker_stops_with_its_parent(suite, server):
    server.script = lambda request, length: time.sleep(0.2) or parity(request, length)
    process = suite.start("--models=mine", f"--endpoint={server.url}", "--size=20")
    until(lambda: len(server.requests) > 40, process)
    [worker] = psutil.Process(process.pid).children()
    process.send_signal(signal.SIGKILL)
    suite.finish(process)
    while worker.is_running() and worker.status() != psutil.STATUS_ZOMBIE:
        time.sleep(0.05)
    assert len(server.requests) < 300
    assert suite.stored() > 0


def greeted(server):
    asking = served.Server(Model("mine", endpoint=server.url), tiny.PROTOCOL)
    asking.greet()
    return asking


@pytest.mark.parametrize("trusted", [False, True])
def test_openais_key_goes_only_to_openai(server, monkeypatch, trusted):
    monkeypatch.delenv("LISTCOUNT_API_KEY")
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    monkeypatch.setenv("OPENAI_BASE_URL", server.url if trusted else "http://127.0.0.1:1/v1")
    greeted(server)
    assert server.keys == {f"Bearer {KEY}" if trusted else None}
    assert client.key_for("https://api.openai.com/v1") == KEY
    assert client.key_for("https://api.openai.com.example/v1") == ""


def reasoner(field=None, context=10_000, closing="</think>"):
    def script(request, length):
        if request["max_tokens"] + 40 > context:
            return 400, "This model's maximum context length is exceeded."
        done = request["max_tokens"] > 100
        thought, finish = "I see 7 items at a glance, and will check", "stop" if done else "length"
        if field:
            return says(str(length) if done else None, finish, **{field: thought})
        return says(thought + f"{closing}{length}" * done, finish)  # the template opened it

    return script


def openai_reasoner(request, length):
    for name in ("max_tokens", "presence_penalty", "repeat_penalty"):
        if name in request:
            return 400, f"Unsupported parameter: {name}." + " Use max_completion_tokens." * (name == "max_tokens")
    return says("3") if request["max_completion_tokens"] > 100 else says("", "length")


def counts_aloud(request, length):
    reply = "Here are the items in the list:\n1. a\n2. b"
    return says(f"{reply}\n3. c\nTotal: 3") if request["max_tokens"] > 32 else says(reply, "length")


def fails_once(fault):
    tries = Counter()

    def script(request, length):
        tries[request["text"]] += 1
        return fault() if tries[request["text"]] == 1 else says("3")

    return script


THOUGHT = {"type": "thinking", "thinking": [{"type": "text", "text": "Maybe 4"}]}


@pytest.mark.parametrize(
    ("script", "answer"),
    [
        *((reasoner(field), 3) for field in ("reasoning", "reasoning_content", None)),
        (reasoner(context=4096), 3),
        (reasoner(closing="</reflect>"), None),
        (openai_reasoner, 3),
        (counts_aloud, 3),
        (lambda request, length: says([THOUGHT, {"type": "text", "text": "3"}]), 3),
        (lambda request, length: says("\ud83d 3"), 3),
        (lambda request, length: says(None, "length", reasoning="Maybe 4"), None),
        (lambda request, length: says("There are 1", "length"), None),
        (lambda request, length: 422 if "repeat_penalty" in request else says("3"), 3),
        (lambda request, length: 400 if "[a b c]" in request["text"] else says("3"), None),
        (fails_once(list), 3),
        (fails_once(lambda: b'{"choices": [{"mess'), 3),
        (fails_once(lambda: time.sleep(1) or says("7")), 3),
    ],
)
def test_reading_a_reply(server, monkeypatch, script, answer):
    monkeypatch.setattr(served, "SECONDS", 0.5)
    monkeypatch.setattr(served, "GUESSED_PACE", 0)
    server.script = script
    reply = greeted(server).ask("[a b c]")
    assert reply.reading.answer == answer
    assert reply.text.encode().decode() == reply.text


@pytest.mark.parametrize("found", [401, 404, [], says("12", "abort"), says(None, None), [{"finish_reason": "stop"}]])
def test_what_is_no_reply(server, found):
    server.script = lambda request, length: found
    with pytest.raises(RequestFailed) as failure:
        greeted(server)
    assert "s3cret" not in str(failure.value)


def test_a_swap_within_a_run_is_seen_on_the_next_reply(server):
    asking, server.name = greeted(server), "other.gguf"
    with pytest.raises(Broken, match="now calls it 'other"):
        asking.ask("[a]")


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
    assert served.status == 0
    assert suite.stored() == 130
    assert [line["answer"] for line in served.answers] == [line["answer"] for line in local]


@pytest.mark.parametrize("unknown", [None, "chat_template_kwargs", "reasoning_effort"])
def test_the_system_prompt_and_reasoning_effort_reach_a_server_in_a_form_that_it_takes(server, unknown):
    server.script = lambda request, length: (400, f"unknown field {unknown}") if unknown in request else says("3")
    effort = {"reasoning_effort": "low"}
    served.Server(Model("mine", endpoint=server.url, system="Be brief.", template_args=effort), tiny.PROTOCOL).greet()
    request, fields = server.requests[-1], effort | {"chat_template_kwargs": effort}
    assert request["messages"][0] == {"role": "system", "content": "Be brief."}
    assert {name: request.get(name) for name in fields} == fields | ({unknown: None} if unknown else {})


def test_a_refused_template_argument_is_never_left_out(server):
    server.script = lambda request, _: (
        (400, "chat_template_kwargs?") if "chat_template_kwargs" in request else says("3")
    )
    model = Model("mine", endpoint=server.url, template_args={"enable_thinking": False, "reasoning_effort": "low"})
    with pytest.raises(RequestFailed, match="chat_template_kwargs"):
        served.Server(model, tiny.PROTOCOL).greet()
