"""Drawing a model's evidence, in the forms that claims read."""

import zlib
from dataclasses import replace
from functools import cache

import numpy as np
from planted import PROTOCOL

from listcount.analysis.generations import Generations
from listcount.analysis.interventions import Lever, Outcomes, ScaleGrid, ScaleSweep, Steering
from listcount.analysis.probes import Probes
from listcount.analysis.readout import Digits, ForcedDigit, Traces
from listcount.analysis.residuals import Residuals
from listcount.experiments.evidence import Evidence
from listcount.experiments.experiment import Study
from listcount.protocol.parsing import Reader
from listcount.protocol.prompts import lattice, multi_word_lists, word_lists
from listcount.protocol.schema import LONG, ODD, PARAPHRASES, WORDS
from simulation.traits import LONGEST

SETTINGS = PROTOCOL.interventions
TRADING_SCALE = 2
CONDITIONS = [*PROTOCOL.pools, "multi_word"]
ASKS = {"tool_frame": "tool_arguments", "enumerated": "enumerate_then_answer", "warehouse": "warehouse"}
ASKS |= {"filler": "filler", "brackets": "default"}


@cache
def study_of(size):
    return Study(PROTOCOL, size)


@cache
def blank(size, name):
    """A prompt set with no answers yet."""
    prompts = {
        "lattice": lambda: study_of(size).lattice,
        "probe_set": lambda: study_of(size).probe_set,
        "words": lambda: word_lists(PROTOCOL, size),
        "multi_word": lambda: multi_word_lists(PROTOCOL, size),
        "second_pool": lambda: lattice(PROTOCOL, size, PROTOCOL.second_pools),
    }.get(name, lambda: word_lists(PROTOCOL, size, LONG, name))()
    unanswered = {"text": "", "answer": None, "truncated": False, "item_tokens": 0}
    return Generations.of(prompts, [unanswered | {"prompt": prompt.text} for prompt in prompts])


def asked_of(study, name):
    """As Study.drawn, on columns."""
    lists = blank(study.size, name)
    if study.growing is None:
        return lists
    first = lists.where(lists.index == 0)
    grows = np.array([cell in study.growing for cell in zip(first.ask, first.condition, first.length, strict=True)])
    return lists.where(grows.repeat(lists.per_cell) | (lists.index < lists.per_cell * study.first_size // study.size))


class Simulated(Evidence):
    """Each kind of evidence is drawn by the method of its name, and depends only on the seed and the model."""

    def __init__(self, name, traits, size, seed, layers=64):
        super().__init__(None, study_of(size))
        self.name, self.traits, self.seed, self.layers = name, traits, seed, layers
        self.late = SETTINGS.late_layers(layers)
        self.post_norm = name.startswith(("gemma", "olmo"))

    def _view(self, study):
        view = Simulated(self.name, self.traits, study.size, self.seed, self.layers)
        view.study, view.views = study, self.views
        return view

    def has(self, experiment):
        return True

    def __getitem__(self, experiment):
        if experiment not in self.seen:
            self.seen[experiment] = self.asked(ASKS[experiment]) if experiment in ASKS else getattr(self, experiment)()
        return self.seen[experiment]

    def generator(self, purpose):
        return np.random.default_rng([self.seed, zlib.crc32(f"{self.name} {purpose}".encode())])

    def luck(self, purpose, lists, columns):
        """Uniform draws [list, column]. A list gets the same ones at every size."""
        conditions = sum(at * (lists.condition == name) for at, name in enumerate(CONDITIONS))
        shape = (lists.index.max(initial=0) + 1, np.max(conditions, initial=0) + 1, LONGEST + 1, columns)
        tables = [self.generator(f"{purpose} {at}").random((shape[0], *shape[2:])) for at in range(shape[1])]
        return np.array(tables)[conditions, lists.index, lists.length]

    def coins(self, purpose, lists, chances):
        """`chances` is [list, column]."""
        return self.luck(purpose, lists, np.shape(chances)[1]) < chances

    # Answers

    def answer(self, prompt_set, way="default"):
        """A list gets the same answer in every prompt set, as long as it is asked in the same way."""
        lists, traits = asked_of(self.study, prompt_set), self.traits
        luck, slip, mood, extra = self.luck(way, lists, 4).T
        curves = [traits.curves.get(way, traits.words), traits.others, traits.strings]
        kind = np.where(lists.condition == "random_strings", 2, ~np.isin(lists.condition, [WORDS, "multi_word"]))
        length = lists.length
        curves[2] = traits.curves.get(f"{way} strings", curves[2])
        chance = np.array([curves[0] if curve is None else curve for curve in curves])[kind, length]
        wrong = (traits.other_wrongs.get(way, traits.wrongs).cumsum(1)[length] < slip[:, None]).sum(1)
        answer = np.where(mood < traits.refuses, np.nan, np.where(luck < chance, length, wrong))
        tokens = (length * np.where(kind == 2, traits.string_tokens, 1) * (0.9 + 0.2 * extra) + mood).astype(int)
        lists = replace(lists, answer=answer, item_tokens=tokens)
        return self.by_rule(lists, luck) if traits.rule else lists

    def by_rule(self, lists, luck):
        texts = [self.traits.rule(*pair) for pair in zip(lists.items, luck, strict=True)]
        answers = np.array([Reader().read(text).answer for text in texts], dtype=float)
        cut_off = np.array([text.endswith("…") for text in texts])
        return replace(lists, text=np.array(texts, dtype=object), answer=answers, truncated=cut_off)

    def asked(self, ask):
        return self.answer(ask, ask)

    def generations(self):
        return self.answer("lattice")

    def words(self):
        return self.answer("words")

    def residuals(self):
        return Residuals(self["probe_set"], {}, [], "")

    def probe_set(self):
        return self.answer("probe_set")

    def plain_words(self):
        return self.answer("words", "plain")

    def multi_word(self):
        return self.answer("multi_word", "multi_word")

    def second_pool(self):
        return self.answer("second_pool", "second_pool")

    def paraphrased(self):
        return {ask: self.asked(ask) for ask in PARAPHRASES}

    def own_settings(self):
        ways = {"argmax": "default", "own": "own"} if self.traits.penalty else {}
        return {name: self.answer("lattice", way).at(LONG) for name, way in ways.items()}

    # Probes

    def hits(self, purpose, lists, chance, easier=0):
        """[kind, list], in the order of probes.KINDS."""
        traits = self.traits
        true = self.luck(purpose, lists, 1)[:, 0] < chance
        controls = [[traits.emitted + easier, traits.interpolates, traits.extrapolates]]
        emitted, interior, higher = self.coins("controls", lists, controls).T
        permuted = self.generator("permuted").binomial(200, 0.97 * (lists.length == 9)) / 200  # it predicts the mean
        left_out = np.where((lists.length > 3) & (lists.length < 15), true & interior, np.nan)
        beyond = np.where(lists.length >= PROTOCOL.probe.extrapolate_from, true & higher, np.nan)
        return np.array([true, permuted, emitted, left_out, beyond])

    def probed(self, purpose, chance, by_tokens, easier=0):
        lists = self["probe_set"]
        tokens = self.coins(f"{purpose} tokens", lists, [[by_tokens]])[:, 0].astype(float)
        return Probes(lists, lists, self.hits(purpose, lists, chance, easier)[:, None], tokens)

    def probes(self, purpose="probes", easier=0):
        chance = np.where(self["probe_set"].right, self.traits.probe, self.traits.probe_on_wrongs)
        return self.probed(purpose, chance, 0.6, easier)

    def deciding_probes(self):
        return self.probes("deciding", self.traits.deciding)

    def standardised_probes(self):
        seeds = {f"seed {seed}": self.probed(f"seed {seed}", self.traits.untrained, 0.6) for seed in range(3)}
        return {"trained": self["probes"], **seeds}

    def untrained_probes(self):
        return self.probed("untrained", self.traits.untrained, 0.6)

    def padded_probes(self):
        return self.probed("padded", self.traits.padded, 1 / 13)

    def transfer(self):
        return {}  # shown only

    # Read-out

    def forced_digit(self):
        mean, count = self.traits.forced_two, len(self["probe_set"].at(11))
        two = self.generator("forced").beta(4 * mean, 4 * (1 - mean), count)
        return ForcedDigit(0.996 * np.stack([1 - two, two], axis=1))

    def traced(self, purpose, count, share=1):
        """`share` scales the right token's lead inside the network, and the MLPs' push."""
        shape, traits = (count, 2, self.layers), self.traits
        depth, is_late = np.arange(1, self.layers + 1) / self.layers, np.isin(range(self.layers), self.late)
        mean = np.select([depth == 1, depth > 0.5], [0.2, traits.lens_peak * share], 0.01)
        right, rival = self.generator(purpose).beta(3 * mean, 3 * (1 - mean), shape).swapaxes(0, 1)
        pushes = np.outer([1, traits.mlp_push * share], is_late) / len(self.late)
        attention, mlp = (
            self.generator(f"{purpose} writes").normal(pushes, 2 / len(self.late) ** 0.5, shape).swapaxes(0, 1)
        )
        return Traces(right, np.where(depth == 1, 0.8, rival * traits.lens_wrong), attention, mlp, self.late)

    def traces(self):
        return self.traced("traces", len(self["probe_set"].wrongs.at(ODD)))

    def right_traces(self):
        return self.traced("right", self["probe_set"].at(LONG).right.sum(), self.traits.control_share)

    def untrained_traces(self):
        return self.traced("untrained traces", len(self["traces"].right), self.traits.control_share)

    def digits(self):
        cosines = 0.9 - abs(np.arange(10) - np.arange(10)[:, None]) / 20
        cosines[1, 2] = cosines[2, 1] = cosines[0, 1] + self.traits.digit_lead
        return Digits(cosines)

    # Interventions. Each chance is that of a right answer afterwards; the arguments broadcast.

    def scaling_chance(self, before, length, layer, scale, at_write=False, noisy=False):
        traits, best = self.traits, layer == self.late[-2]
        odd, cliff = length % 2 == 1, np.isin(length, ODD) & (traits.lever_at_cliff is not None)
        lever = np.where(
            at_write & self.post_norm, traits.lever_at_write, np.where(cliff, traits.lever_at_cliff or 0, traits.lever)
        )
        anywhere = 1 - (1 - lever) * (1 - lever * traits.elsewhere) ** (len(self.late) - 1)
        nominee, trading = scale == SETTINGS.scale, scale == TRADING_SCALE
        fixed = np.select(
            [nominee, trading, scale == -1],
            [lever * np.where(best, 1, traits.elsewhere), traits.even_fixed * ~odd, best * (anywhere + traits.rival)],
        )
        broken = np.select([trading, scale < 0], [traits.odd_broken * odd, traits.breaks])
        return np.where(before, 1 - broken, fixed * np.where(noisy, traits.noise, 1))

    def steering_chance(self, before, best, noisy=False):
        fixed = self.traits.steering * np.where(best, 1, self.traits.elsewhere) * np.where(noisy, self.traits.noise, 1)
        return np.where(before, 1 - self.traits.steering_breaks, fixed)

    def scaled(self, purpose, lists, layers, scales, **how):
        chances = self.scaling_chance(
            lists.right[:, None], lists.length[:, None], np.array(layers), np.array(scales), **how
        )
        return Outcomes(lists, lists.right, self.coins(purpose, lists, chances))

    def steered(self, purpose, lists, **how):
        best = np.arange(len(SETTINGS.steering_depths) * len(SETTINGS.strengths)) == 0
        return Outcomes(
            lists, lists.right, self.coins(purpose, lists, self.steering_chance(lists.right[:, None], best, **how))
        )

    def odd_failures(self):
        wrongs = self["probe_set"].wrongs
        return wrongs.where(wrongs.length % 2 == 1)

    def layer_sweep(self, purpose, **how):
        return self.scaled(purpose, self.odd_failures(), self.late, SETTINGS.scale, **how).fixes(SETTINGS.splits)

    def lever(self):
        module = self.layer_sweep("lever")
        write = self.layer_sweep("write", at_write=True) if self.post_norm else module
        return Lever(self.late, {"module": module, "write": write}, SETTINGS.small_sample, self["probe_set"].length)

    def scale_grid(self):
        failures = self.odd_failures()
        few = failures.where(
            failures.index.argsort(kind="stable").argsort() < self.study.size * SETTINGS.grid_failures_per_size
        )
        layers, scales = (axis.ravel() for axis in np.meshgrid(self.late, SETTINGS.scales, indexing="ij"))
        fixed = self.scaled("grid", few, layers, scales).after.reshape(len(few), len(self.late), len(SETTINGS.scales))
        return ScaleGrid(self.late, SETTINGS.scales, SETTINGS.scale, fixed, few.id)

    def scale_sweep(self):
        layer = self["lever"].best_layer
        outcomes = self.scaled("sweep", self["generations"], layer, SETTINGS.scales)
        return ScaleSweep(layer, SETTINGS.scales, SETTINGS.scale, outcomes)

    def steering(self):
        lists = self["probe_set"]
        fixes = self.steered("steering", lists.wrongs.at(ODD)).fixes(SETTINGS.splits)
        return Steering(fixes, self.steered("controls", lists.where(lists.right).at((10, 12, 14))))

    def noise(self):
        steering = self.steered("noise", self["probe_set"].wrongs.at(ODD), noisy=True).fixes(SETTINGS.splits)
        return {"lever": self.layer_sweep("lever noise", noisy=True), "steering": steering}

    # Corpora: counts by integer.

    def pretraining(self):
        means = np.exp([0, 0, 0, *(self.traits.frequency or [9] * 13), *[7] * 35])
        return [self.generator("pretraining").poisson(means).tolist()]

    def preferences(self):
        means = np.full((2, 51), 5000.0)
        odds = (1 + self.traits.overweight) / 13
        means[0, self.traits.favourite] *= (
            12 * odds / (1 - odds)
        )  # so that its share of the 13 lengths rises by `overweight`
        return self.generator("preferences").poisson(means).tolist()
