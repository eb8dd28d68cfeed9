"""Times the probe analysis on SYNTHETIC residuals at Qwen 32B's shape, read from a store: first fresh, then cached."""

import resource
import tempfile
import time
from pathlib import Path

import numpy as np

from listcount.experiments.experiment import Study
from listcount.experiments.registry import EXPERIMENTS
from listcount.protocol.loading import read_protocol
from listcount.protocol.schema import PAPER_SIZE
from listcount.store.store import ModelStore

LAYERS, HIDDEN, BATCH = 64, 5120, 65


def main() -> None:
    study, draw = Study(read_protocol(Path(__file__).parents[1] / "fixtures"), PAPER_SIZE), np.random.default_rng(0)
    with tempfile.TemporaryDirectory() as folder:
        model_store = ModelStore(Path(folder))
        for start in range(0, len(study.probe_set), BATCH):
            array = model_store.add_array(draw.standard_normal((LAYERS, BATCH, HIDDEN), dtype=np.float32))
            same = {"text": "12", "answer": 12, "truncated": False, "item_tokens": 1, "array": array}
            prompts = study.probe_set[start : start + BATCH]
            model_store.add(
                "residuals", [{"prompt": prompt.text, "row": row, **same} for row, prompt in enumerate(prompts)]
            )
        for label in ("fresh", "cached"):
            start_time = time.perf_counter()
            scores = EXPERIMENTS["probes"].read(ModelStore(Path(folder)), study).scores
            print(f"{label}: scores {scores.shape} in {time.perf_counter() - start_time:.1f} s")
    print(f"peak memory {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6:.2f} GB")


if __name__ == "__main__":
    main()
