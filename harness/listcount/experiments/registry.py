"""Every experiment by name, in the order in which they run."""

from collections.abc import Iterable
from functools import partial
from typing import Any

from listcount.architectures import Lacks
from listcount.experiments import probes, readout, residuals, scaling, steering
from listcount.experiments.answers import Answers, Enumerated, OwnSettings, Paraphrased, PlainPrompt, long_words
from listcount.experiments.experiment import Experiment, Study
from listcount.protocol.prompts import Prompt, PromptSet, lattice, multi_word_lists, word_lists
from listcount.protocol.schema import LONG, PARAPHRASES


def _words(study: Study) -> list[Prompt]:
    return word_lists(study.protocol, study.size)


# These are the last to use the model, which they destroy.
UNTRAINED: dict[str, Experiment[Any]] = {"untrained_traces": readout.UntrainedTracing(), **residuals.UNTRAINED}
EXPERIMENTS: dict[str, Experiment[Any]] = {
    # Capturing comes first, since its answers serve the lattice too. The evidence for a premise comes before the rest.
    "residuals": residuals.ProbeSet(),
    "other_residuals": residuals.OtherConditions(),
    "generations": Answers(lambda study: study.lattice),
    "words": Answers(_words),
    "brackets": Answers(long_words("default")),
    "paraphrased": Paraphrased(long_words(*PARAPHRASES)),
    "tool_frame": Answers(long_words("tool_arguments")),
    "warehouse": Answers(long_words("warehouse")),
    "filler": Answers(long_words("filler"), gated=False),
    "multi_word": Answers(lambda study: multi_word_lists(study.protocol, study.size)),
    "second_pool": Answers(lambda study: lattice(study.protocol, study.size, study.protocol.second_pools)),
    "enumerated": Enumerated(long_words("enumerate_then_answer")),
    "plain_words": PlainPrompt(_words),
    "own_settings": OwnSettings(lambda study: [prompt for prompt in study.lattice if prompt.length in LONG]),
    "padded_residuals": residuals.Padded(),
    "deciding_residuals": residuals.DecidingDigit(),
    "digits": readout.DigitCosines(),
    "forced_digit": readout.Forcing(),
    "traces": readout.Tracing(),
    "right_traces": readout.RightTracing(),
    "lever": scaling.LayerSweep(),
    "scale_grid": scaling.GridSweep(),
    "scale_sweep": scaling.LatticeSweep(),
    "steering": steering.SteeringSweep(),
    "noise": steering.NoiseSweep(),
    **UNTRAINED,
    "probes": probes.MainProbing(),
    "padded_probes": probes.Probing("padded_residuals", residuals.Padded()),
    "untrained_probes": probes.Probing("untrained_residuals", residuals.Untrained(0)),
    "standardised_probes": probes.StandardisedProbing(),
    "deciding_probes": probes.DecidingProbing(),
    "transfer": probes.Transfer(),
}


def experiments_of(study: Study) -> dict[str, Experiment[Any]]:
    """With those that users' own claims bring, which go first."""
    return {own.name: Answers(partial(_own_prompts, own)) for own in study.prompt_sets} | EXPERIMENTS


def _own_prompts(own: PromptSet, study: Study) -> list[Prompt]:
    return own.prompts(study.protocol.seed, study.size)


def ruled_out(names: Iterable[str], lacks: Lacks) -> str | None:
    """Why a model that lacks some capabilities cannot do one of these experiments."""
    required = (EXPERIMENTS[name].requires for name in names if name in EXPERIMENTS)
    return next((lacks[capability] for capability in required if capability and capability in lacks), None)


def destructive(names: Iterable[str]) -> bool:
    """Whether any of these has to wait until the trained weights are no longer needed."""
    return any(name in UNTRAINED for name in with_needs(names))


def with_needs(names: Iterable[str]) -> list[str]:
    """The shipped experiments among these names and all that they need, in order."""
    wanted = set(names)
    for name in reversed(EXPERIMENTS):
        if name in wanted:
            wanted.update(EXPERIMENTS[name].needs)
    return [name for name in EXPERIMENTS if name in wanted]
