"""Times the suite beside its peers: the same model, precision, prompts and token budget, in one process."""

import argparse

import listcount.engine  # noqa: F401 (its settings must come before torch)

# isort: split
import commands
import peers
import shapes
import torch
import whole
from races import Race

from listcount import Model, architectures
from listcount.backends import hub
from listcount.backends.checkpoints import Source
from listcount.backends.machine import this_machine
from listcount.engine.engine import Engine
from listcount.engine.load import load
from listcount.experiments.experiment import Study
from listcount.paths import FIXTURES
from listcount.protocol.loading import read_protocol

PROTOCOL = read_protocol(FIXTURES)
# name: the experiment, its peer, and a size at which the peer takes minutes on 2 cores, not hours
RACES = {
    "lattice": ("generations", peers.lm_eval, 20),
    "residuals": ("residuals", peers.nnsight_residuals, 20),
    "layers": ("lever", peers.nnsight_edits, 4),
    "scales": ("scale_sweep", peers.nnsight_edits, 1),
    "steering": ("steering", peers.nnsight_edits, 4),
    "enumeration": ("enumerated", peers.lm_eval, 2),
    "generate": ("generations", peers.generate, 20),
}
COMMANDS = {"workers": commands.workers, "growth": commands.growth}
PARTS = [*RACES, *COMMANDS, "protocol"]


def engine_for(name: str, hooked: bool) -> Engine:
    torch.backends.cuda.enable_cudnn_sdp(False)  # as in the engine; planning for each shape would slow the peers
    model = Model(name)
    if name in shapes.SHAPES:
        print(f"SYNTHETIC: random weights at the shape of {name}")
        parts = shapes.build(name, PROTOCOL)
    else:
        hub.download(weights := hub.current(Source(model.source)))
        parts = load(weights.folder, model, this_machine().precision)
    if hooked:
        architectures.PACKED.clear()
    engine = Engine(*parts, model, PROTOCOL)
    print(f"{name}, {engine.network.dtype}, {engine.device}, {engine.path}")
    return engine


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", help=f"of {', '.join(PARTS)}")
    parser.add_argument("--model", default="HuggingFaceTB/SmolLM2-360M-Instruct", help=f"or of {list(shapes.SHAPES)}")
    parser.add_argument("--size", type=int, help="for every part, in place of its own")
    parser.add_argument("--batches", type=int, nargs="+", help="the batch sizes that a peer may choose from")
    parser.add_argument("--same-kernels", action="store_true", help="give the peers the engine's CPU matrix products")
    parser.add_argument("--hooked", action="store_true", help="take the hooked path, and not the packed one")
    options = parser.parse_args()
    synthetic = options.model in shapes.SHAPES
    parts = options.parts or (
        ["generate", "protocol"] if synthetic else [part for part in PARTS if part not in ("generate", "protocol")]
    )
    if unknown := {*parts} - {*PARTS}:
        parser.error(f"no part is called {min(unknown)}")

    for part in (part for part in parts if part in COMMANDS):
        print(*COMMANDS[part](options.model), sep="\n", flush=True)
    if {*parts} - {*COMMANDS}:
        engine = engine_for(options.model, options.hooked)
        batches = options.batches or ([64, 128, 256] if torch.cuda.is_available() else [16, 32, 64])
        race = Race(engine, batches, options.same_kernels)
        for part in (part for part in parts if part in RACES):
            experiment, peer, size = RACES[part]
            print(
                f"{part}, {peer.__name__}: {race(experiment, Study(PROTOCOL, options.size or size), peer(engine))}",
                flush=True,
            )
        if "protocol" in parts:
            print("protocol:", "\n".join(whole.protocol(engine, Study(PROTOCOL, options.size or 20), synthetic)))


if __name__ == "__main__":
    main()
