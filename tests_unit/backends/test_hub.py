"""Hub models, against a stand-in Hub on the loopback interface."""

import hashlib
import json
import re
import shutil
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
import tiny
from warm import warm_workers  # noqa: F401


class Hub(BaseHTTPRequestHandler):
    """Serves one tiny checkpoint as lab/open, lab/other, lab/gated and lab/huge."""

    def do_GET(self):
        path, server = self.path.partition("?")[0], self.server
        files = {file.name: file.read_bytes() for file in server.folder.iterdir()}
        commit = "f" * 40 if "/other" in path else server.commit
        server.asked.append(f"{self.command} {path}")
        if not any(f"/lab/{name}/" in f"{path}/" for name in ("open", "other", "gated", "huge")):
            self.reply(404, b"", {"X-Error-Code": "RepoNotFound"})
        elif "/tree/" in path:
            tree = [
                {"type": "file", "path": n, "size": len(d), "oid": hashlib.sha1(d).hexdigest()}
                for n, d in files.items()
            ]
            self.reply(200, json.dumps(tree).encode())
        elif path.startswith("/api/"):
            count = 10**13 if "huge" in path else 10**5
            siblings = [{"rfilename": name, "size": len(data)} for name, data in files.items()]
            info = {"id": "lab/x", "sha": commit, "siblings": siblings, "tags": ["license:mit"]}
            self.reply(200, json.dumps(info | {"safetensors": {"parameters": {}, "total": count}}).encode())
        elif "gated" in path:
            self.reply(401, b"", {"X-Error-Code": "GatedRepo"})
        else:
            data = files[path.rpartition("/")[2]]
            self.reply(200, data, {"X-Repo-Commit": commit, "ETag": hashlib.sha1(data).hexdigest()})

    do_HEAD = do_GET

    def reply(self, status, body, headers=None):
        self.send_response(status)
        for key, value in {"Content-Length": len(body), **(headers or {})}.items():
            self.send_header(key, value)
        self.end_headers()
        if self.command == "GET":
            self.wfile.write(body)

    def log_message(self, *_):
        pass


@pytest.fixture
def hub(suite):
    with ThreadingHTTPServer(("127.0.0.1", 0), Hub) as server:
        server.folder, server.commit, server.asked = tiny.save(suite.folder / "served"), "a" * 40, []
        threading.Thread(target=server.serve_forever, daemon=True).start()
        endpoint = f"http://127.0.0.1:{server.server_port}"
        suite.environment |= {"HF_ENDPOINT": endpoint, "HF_HUB_OFFLINE": "0", "HF_HUB_DISABLE_XET": "1"}
        suite.environment["HF_HUB_DISABLE_TELEMETRY"] = "1"
        yield server
        server.shutdown()


@pytest.mark.parametrize(
    ("model", "message"),
    [
        ("lab/typo", "neither a folder nor a model on the Hub"),
        ("lab/gated", "Accept its licence at https://huggingface.co/lab/gated"),
        ("lab/huge", "even streamed, it needs"),
    ],
)
def test_an_obstacle_gets_one_message_before_any_download(suite, hub, model, message):
    outcome = suite(f"--models={model}", "-n", "2")
    assert outcome.says_once(message)
    assert outcome.loads == 0
    assert {request.rpartition("/")[2] for request in hub.asked if request.startswith("GET /lab")} <= {"config.json"}


def test_a_hub_id_needs_no_fixture_and_follows_its_commit(suite, hub):
    first = suite("--models=lab/open,lab/gated", "--size=1")
    assert first.output.index("lab/gated will not be run") < first.output.index("lab/open: loading")
    assert first.status == 1
    assert len(first.answers) == 65

    hub.asked.clear()
    assert suite("--models=lab/open", "--size=1", "--no-compute").status == 0
    assert hub.asked == []

    hub.commit = "b" * 40
    (hub.folder / "README.md").write_text("Only the model card has changed.")
    assert suite("--models=lab/open", "--size=1").loads == 0
    assert not [request for request in hub.asked if request.startswith("GET /lab")]
    assert suite("--models=lab/open", "--size=1", "--no-compute").status == 0

    hub.commit = "c" * 40
    tiny.save(hub.folder, seed=1)
    assert suite("--models=lab/open", "--size=1", "--delete-weights").loads == 1

    suite.environment["HF_HUB_OFFLINE"] = "1"
    offline = suite("--models=lab/open", "--size=1")
    assert offline.status == offline.loads == 0
    assert "is the downloaded copy, commit aaaaaaaa" in offline.output, "the earlier download still resolves"


def test_a_snapshot_without_its_template_is_another_model(suite, hub):
    partial = "from huggingface_hub import snapshot_download as get; get('lab/open', ignore_patterns='*.jinja')"
    subprocess.run([sys.executable, "-c", partial], env=suite.environment, check=True)
    suite.environment["HF_HUB_OFFLINE"] = "1"
    assert "has no chat template" in suite("--models=lab/open", "--size=1").output
    suite.environment["HF_HUB_OFFLINE"] = "0"
    whole = suite("--models=lab/open", "--size=1")
    [manifest] = whole.results["run"]["models"]["lab/open"]["manifests"]
    assert manifest["sample_text"].endswith("assistant:")


def test_a_tokenizer_is_tried_before_any_weights_are_fetched_and_can_be_a_siblings(suite, hub):
    sibling = shutil.copytree(hub.folder, suite.folder / "sibling", ignore=shutil.ignore_patterns("*.safetensors"))
    (hub.folder / "tokenizer.json").unlink()
    assert suite("--models=lab/open", "--size=1").says("Give its fixture tokenizer=")
    assert not [request for request in hub.asked if request.startswith("GET") and "safetensors" in request]
    fixture = f"mine = model_fixture(lambda: Model('lab/open', tokenizer={str(sibling)!r}))"
    (suite.folder / "borrowing.py").write_text(f"from listcount import Model, model_fixture\n{fixture}")
    assert len(suite("-p", "borrowing", "--models=mine", "--size=1").answers) == 65


def test_the_default_takes_a_downloaded_paper_checkpoint_and_asks_the_hub_nothing(suite, hub):
    repository = suite.folder / "hf/hub/models--meta-llama--Llama-3.1-8B-Instruct"
    tiny.save(repository / "snapshots" / ("c" * 40))
    (repository / "refs").mkdir()
    (repository / "refs/main").write_text("c" * 40)
    outcome = suite("--size=1")
    assert {line["model"] for line in outcome.answers} == {"llama_8b"}
    assert hub.asked == []


def test_a_malformed_token_reaches_no_output(suite, hub):
    secret = "hf_" + "s3cret" * 6
    suite.environment["HF_TOKEN"] = f"{secret}\x0bx"
    outcome = suite("--models=lab/gated", "-k", "test_parity_drop")
    assert outcome.status == 1
    assert secret not in outcome.written


def cache(suite):
    return {path.name for path in (suite.folder / "hf/hub").glob("models--*/snapshots/*/*")}


def test_a_plan_gives_costs_and_claims_and_touches_nothing(suite, hub):
    asked = ("--models=lab/open,gemma_27b", "--size=2", "-k", "test_parity_drop or recovers or corpus or tuning_widens")
    plan = suite("--plan", "-n", "2", *asked, claims=["claims/"])
    for line in (
        "licence:  mit",
        "at most 156 prompts",
        "Can be decided for lab/open:\n  parity_drop, reverse_half_recovers\n",
    ):
        assert line in plan.output
    for line in (
        "download: 54.4 GB",
        "114.2 GB in fp32",
        "disk:     54.4 GB",
        "time:     about",
        "gated",
        "(--size=20 or more is needed)",
        "with --corpora",
    ):
        assert line in plan.output
    assert plan.status == 0
    assert plan.loads == 0
    assert not suite.out.exists()
    assert not suite.evidence.exists()
    assert cache(suite) == set()
    suite("--compute-only", *asked, claims=["claims/"])
    bound = int(re.search(r"at most (\d+) reruns", plan.output)[1])
    assert suite.stored() == 156
    assert 0 < suite.stored("interventions") <= bound
    assert "0 prompts to run" in suite("--plan", *asked, claims=["claims/"]).output


def test_only_what_a_run_downloaded_is_deleted_and_its_evidence_stands(suite, hub):
    hf_hub = "from huggingface_hub import hf_hub_download as get; get('lab/open', 'tokenizer.json')"
    subprocess.run([sys.executable, "-c", hf_hub], env=suite.environment, check=True)
    first = suite("--models=lab/open", "--size=1", "--delete-weights")
    assert first.status == 0
    assert cache(suite) == {"tokenizer.json"}
    assert len(list((suite.folder / "hf/hub").glob("models--*/blobs/*"))) == 1
    rows, again = first.rows, suite("--models=lab/open", "--size=1")
    assert again.loads == 0
    assert again.rows == rows
    assert cache(suite) == {"tokenizer.json"}


def test_downloads_that_do_not_fit_together_are_refused_first_or_take_turns(suite, hub, small_disk):
    size = sum(file.stat().st_size for file in hub.folder.iterdir())
    suite.environment["HF_HUB_CACHE"] = str(small_disk(size * 3 // 2))
    both = ("--models=lab/open,lab/other", "--size=1", "--compute-only")
    assert "Pass --delete-weights" in suite(*both, "--plan").output
    assert suite(*both, "--delete-weights").status == 0
    assert suite.stored() == 130


def test_a_revision_needs_no_fixture(suite, hub):
    outcome = suite("--models=lab/open@step-100", "--size=1")
    [manifest] = outcome.results["run"]["models"]["lab/open@step-100"]["manifests"]
    assert (manifest["source"], manifest["revision"]) == ("lab/open", "step-100")
    assert "GET /api/models/lab/open/revision/step-100" in hub.asked


def test_a_plan_tells_from_the_config_what_a_model_will_get(suite, hub):
    (suite.folder / "torch.py").write_text("raise SystemExit('torch was imported')")
    (hub.folder / "config.json").write_text('{"model_type": "mamba"}')
    (local := shutil.copytree(hub.folder, suite.folder / "local") / "config.json").write_text(
        '{"model_type": "mistral3", "text_config": {"model_type": "mistral"}, "quantization_config": {"bits": 4}}'
    )
    plan = suite("--plan", f"--models=lab/open,{local.parent}", "-k", "half_recovers", claims=["claims/"]).output
    assert "gets:     answers and probes, but no lens" in plan
    assert "Cannot be decided for lab/open (no MLP writes to its residual):\n  reverse_half_recovers" in plan
    assert "interventions, on the packed path" in plan
    assert "GB as it was saved, quantised" in plan
