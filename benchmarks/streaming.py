"""Times a streamed model against itself in memory and against accelerate's disk offload; or rehearses a large one."""

import argparse
import subprocess
import sys
import tempfile
from pathlib import Path

import listcount.engine

# isort: split
import commands
import numpy as np
import peers
import shapes
import torch
from races import fresh_store, timed
from transformers import AutoModelForCausalLM

import listcount
from listcount import Model
from listcount.backends import hub
from listcount.backends.checkpoints import Source
from listcount.backends.machine import this_machine
from listcount.engine.engine import Engine
from listcount.engine.load import load, make_greedy
from listcount.engine.memory import Room
from listcount.engine.runner import DTYPES, fast_products
from listcount.experiments.experiment import Study
from listcount.paths import FIXTURES
from listcount.protocol.loading import read_protocol
from listcount.protocol.parsing import Reader
from listcount.run.settings import parse_memory

PROTOCOL = read_protocol(FIXTURES)
THREE_CLAIMS = ["--size=1", "--extend", "-k", "test_parity_drop[ or on_wrong_beats or test_reverse_half_recovers"]


def race(options: argparse.Namespace) -> None:
    """On the lattice, with loading not timed. The peer gets the same kernels, and the same limit for its weights."""
    hub.download(weights := hub.current(Source(options.model)))
    model, study, limit = Model(options.model), Study(PROTOCOL, options.size), parse_memory(options.memory)
    precision, answers = this_machine().precision, {}
    for name, room in (("resident", Room()), ("streamed", Room(limit, streamed=True))):
        engine, passes = Engine(*load(weights.folder, model, precision, room=room), model, PROTOCOL), []
        engine.anatomy.blocks[0].module.register_forward_hook(lambda *_, passes=passes: passes.append(1))
        with fresh_store(engine, study) as (store, compute):
            _, seconds = timed(lambda compute=compute: compute(["generations"]))
            answers[name] = [store.by_prompt("answers")[prompt.text]["answer"] for prompt in study.lattice]
        print(f"{name}: {len(study.lattice)} prompts, {seconds:.1f} s, {len(passes)} passes", flush=True)
    print(f"streamed: {_differing(answers['streamed'], answers['resident'])} answers differ")
    if not options.batch:
        return
    with tempfile.TemporaryDirectory() as scratch:
        placement = {"device_map": "auto", "max_memory": {0 if torch.cuda.is_available() else "cpu": limit}}
        network = AutoModelForCausalLM.from_pretrained(
            weights.folder, dtype=DTYPES[precision], offload_folder=scratch, **placement
        )
        make_greedy(network)
        engine.network, rows = network, [peers.Row(prompt.text) for prompt in study.lattice]
        with fast_products(network.device, network.dtype):
            texts, theirs = timed(lambda: peers.generate(engine)(rows, options.batch, PROTOCOL.decoding.budget))
    differ = _differing([Reader().read(text).answer for text in texts], answers["resident"])
    print(
        f"offloaded generate at batch {options.batch}: {theirs:.1f} s, {theirs / seconds:.2f}×; {differ} answers differ"
    )


def _differing(ours: list[int | None], theirs: list[int | None]) -> int:
    return sum(one != other for one, other in zip(ours, theirs, strict=True))


def compare(options: argparse.Namespace) -> None:
    """Three claims through pytest, with and without the limit."""
    found = []
    for limit in ([], [f"--memory={options.memory}"]):
        with tempfile.TemporaryDirectory() as folder:
            seconds, peak = commands.pytest(folder, f"--models={options.model}", *THREE_CLAIMS, *limit, private=True)
            print(f"{' '.join(limit) or 'resident'}: {seconds:.1f} s, {peak:.2f} GB of private memory", flush=True)
            evidence = listcount.open_evidence(f"{folder}/evidence")
            stored = evidence[evidence.models[0]]
            trials = {record["key"]: record["answer"] for record in stored.store.all("interventions")}
            found.append((stored.answers().text, stored.residuals()[0], trials))
    (texts, states, trials), (other_texts, other_states, other_trials) = found
    error = np.abs(states - other_states).max() / np.abs(states).max()
    print(
        f"{(texts != other_texts).sum()} of {len(texts)} replies differ; residuals differ by {error:.1g} of the largest"
    )
    print(f"{len(trials.items() - other_trials.items())} of {len(trials)} intervened answers differ")


def rehearse(options: argparse.Namespace) -> None:
    """Three claims through pytest, beside the plan's estimate."""
    print(f"SYNTHETIC: random weights at the shape of {options.model}", flush=True)
    with tempfile.TemporaryDirectory(dir=hub.cache_disk()) as weights, tempfile.TemporaryDirectory() as folder:
        shapes.write(options.model, PROTOCOL, Path(weights))
        chosen = [
            f"--models={weights}",
            "--precision=bf16",
            *THREE_CLAIMS,
            *[f"--memory={options.memory}"] * bool(options.memory),
        ]
        subprocess.run(
            [sys.executable, "-m", "pytest", "claims/", "--plan", f"--evidence={folder}/evidence", *chosen], check=True
        )
        seconds, peak = commands.pytest(folder, *chosen, private=True)
        print(f"{seconds:.0f} s, {peak:.1f} GB of private memory")
        print(Path(folder, "out/summary.md").read_text(encoding="utf-8"))


def main() -> None:
    parts = {part.__name__: part for part in (race, compare, rehearse)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=parts)
    parser.add_argument(
        "--model", default="HuggingFaceTB/SmolLM2-1.7B-Instruct", help="to rehearse: qwen_14b or qwen_32b"
    )
    parser.add_argument("--memory", default="2GB", help="an empty value means all that is free")
    parser.add_argument("--size", type=int, default=2)
    parser.add_argument("--batch", type=int, default=32, help="the peer's; 0 leaves it out")
    options = parser.parse_args()
    parts[options.part](options)


if __name__ == "__main__":
    main()
