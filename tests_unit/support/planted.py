"""SYNTHETIC answers, drawn to have a known error mode. They test the harness and are never evidence."""

import random
from pathlib import Path

from listcount.analysis.generations import Generations
from listcount.experiments.experiment import Study
from listcount.protocol.loading import read_protocol
from listcount.run.models import shipped_models
from listcount.store.records import Manifest, Variant
from listcount.store.store import Store
from listcount.verdicts.loading import read_thresholds

ROOT = Path(__file__).parents[2]
PROTOCOL = read_protocol(ROOT / "fixtures")
MODELS = shipped_models()
THRESHOLDS = read_thresholds(ROOT / "thresholds.yaml")


def parity(prompt, draw):
    slip = {"common_words": 0.9, "random_strings": 0.1}.get(prompt.condition, 0.3)
    if prompt.length in (11, 13, 15) and draw.random() < slip:
        return prompt.length + draw.choice([-1, 1])
    return prompt.length if draw.random() < 0.95 else prompt.length + draw.choice([-1, 1])


def low(prompt, draw):
    right = {"common_words": 0.05, "random_strings": 0.45}.get(prompt.condition, 0.1)
    return prompt.length if prompt.length < 10 or draw.random() < right else draw.choice([7, 8, 9])


def collapse(prompt, draw):
    return prompt.length if prompt.length < 10 else 11


def perfect(prompt, draw):
    return prompt.length


def records(behaviour, prompts, seed=0):
    draw = random.Random(seed)
    for prompt in prompts:
        answer = behaviour(prompt, draw)
        tokens = prompt.length * (4 if prompt.condition == "random_strings" else 1) + draw.randrange(2)
        yield {"prompt": prompt.text, "text": f"{answer}", "answer": answer, "truncated": False, "item_tokens": tokens}


def generations(behaviour, size=20, prompts="lattice"):
    asked = getattr(Study(PROTOCOL, size), prompts)
    return Generations.of(asked, list(records(behaviour, asked)))


def synthetic_store(root, model, weights, **facts):
    """A model's part of a store, with a manifest that marks it as synthetic."""
    evidence, variant = Store(root), Variant.of(model, weights, weights, model.precision or "bf16", PROTOCOL.decoding)
    evidence.open_for_writing()
    made = {"architecture": "synthetic", "device": "no device", "versions": {"transformers": "none"}, "synthetic": True}
    made |= {"fallback": None, "layers": 8, "post_norm": False, "sample_text": "", "sample_tokens": []}
    manifest = Manifest(
        variant=variant, source=model.source, tokenizer=model.tokenizer, revision="main", **made | facts
    )
    model_store = evidence.model_store(variant.key)
    model_store.add("manifests", [manifest.model_dump(mode="json")])
    return model_store


def store(root, behaviours, size=20, commit="synthetic"):
    for name, behaviour in behaviours.items():
        model_store = synthetic_store(root, MODELS[name], f"{commit}-{name}")
        model_store.add("answers", list(records(behaviour, Study(PROTOCOL, size).lattice, name)))
    return root
