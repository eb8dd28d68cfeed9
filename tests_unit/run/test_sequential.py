"""--size=auto and --robustness, on SYNTHETIC models that answer by a rule, through the real steps and store."""

import random
import re
import shutil
from collections import Counter
from dataclasses import dataclass, field
from types import SimpleNamespace

import numpy as np
import planted
import pytest
from planted import MODELS, PROTOCOL, THRESHOLDS

from listcount.analysis.estimates import z_score
from listcount.architectures import CAPABILITIES
from listcount.errors import InputError
from listcount.execution.steps import Steps
from listcount.experiments.registry import EXPERIMENTS
from listcount.judging.needs import Needs
from listcount.paths import FIXTURES
from listcount.protocol.loading import read_variations
from listcount.protocol.schema import LONG
from listcount.report.files import write
from listcount.run.session import Session
from listcount.run.settings import Options, resolve, shipped_claims
from listcount.verdicts.looks import per_look

CLAIMS = {claim.id: claim for claim in shipped_claims()}


@dataclass
class Backend:
    """`rule` takes a list's items and a generator that only its prompt seeds."""

    rule: object
    asked: list = field(default_factory=list)
    lacks = dict.fromkeys(CAPABILITIES, "it is a rule")

    def answer(self, prompts, plain=False, enumerating=False):
        for index, prompt in enumerate(prompts):
            self.asked.append(items := re.findall(r"\[(.*)\]", prompt)[0].split())
            answer = self.rule(items, random.Random(prompt))
            reply = {"text": str(answer), "answer": answer, "truncated": False}
            yield SimpleNamespace(index=index, reply=reply.copy, tokenized=lambda items: {"item_tokens": 1})


def with_gap(gap):
    def rule(items, draw):
        return len(items) - (draw.random() > 0.5 + gap / 2 - gap * (len(items) % 2))

    return rule


def session_of(folder, models, claims, **options):
    session = Session(resolve(Options(evidence=folder, models=models, compute=False, **options), {}))
    session.require(case for claim in claims for case in session.cases_of(CLAIMS[claim]))
    return session


def compute(folder, name, rule, claims, synthetic=True, **options):
    """What a model's worker does, knowing of no other model."""
    session, backend = session_of(folder, [name], claims, **options), Backend(rule)
    needs = Needs(name, [case for case in session.cases if name in case.models], session.procedure)
    store = planted.synthetic_store(folder, MODELS[name], name, synthetic=synthetic).under(
        session.study.settings, strict=True
    )
    Steps(backend, store, SimpleNamespace(study=session.study, needs=needs), lambda *event: None).run()
    return backend.asked


def judge(folder, models, claims, **options):
    session = session_of(folder, models, claims, **options)
    session.compute(print)
    return session.results([session.judge(CLAIMS[case.id], case) for case in session.cases], "", [])


@pytest.mark.parametrize("level", [0.93, 0.95, 0.99])
def test_all_the_looks_together_err_as_often_as_one(level):
    sizes = THRESHOLDS.rules.auto.looks
    steps = np.random.default_rng(0).normal(0, np.sqrt(np.diff([0, *sizes])), (400_000, len(sizes)))
    crossed = steps.cumsum(1) / np.sqrt(sizes) > [z_score(own) for own in per_look(level, tuple(sizes))]
    assert crossed.any(1).mean() == pytest.approx((1 - level) / 2, rel=0.06)


def test_only_the_cells_of_an_undecided_claim_grow(tmp_path):
    claims = ["no_parity_drop", "under_counts"]
    lists = Counter(map(len, compute(tmp_path, "olmo_32b", with_gap(0.03), claims, size="auto")))
    results = judge(tmp_path, ["olmo_32b"], claims, size="auto")
    null, low = results.rows
    assert [null.verdict, low.verdict] == ["holds", "holds"]
    assert null.measures[0].size > low.measures[0].size == 20
    assert lists == {length: 5 * (null.measures[0].size if length in LONG else 20) for length in PROTOCOL.lengths}
    assert null.measures[0].n == 30 * null.measures[0].size
    assert null.measures[0].decision.level > THRESHOLDS.rules.confidence.equivalent
    assert not results.problems
    write(results, tmp_path / "out")
    assert (tmp_path / "out/answers.jsonl").read_text().count("\n") == lists.total()

    assert compute(tmp_path, "olmo_32b", with_gap(0.03), claims, size="auto") == []
    compute(tmp_path, "olmo_32b", with_gap(0.03), claims, size=null.measures[0].size)
    assert judge(tmp_path, ["olmo_32b"], claims, size="auto").rows == results.rows  # whatever else is stored
    fixed = judge(tmp_path, ["olmo_32b"], claims, size=null.measures[0].size).rows[0].measures[0]
    assert fixed.model_dump(include={"value", "low", "high"}) == pytest.approx(
        null.measures[0].model_dump(include={"value", "low", "high"})
    )


def test_a_stand_in_draws_the_lists_that_its_own_rules_ask_for(tmp_path):
    """The paper's words would let its Llama 8B hold at once, short of our bound. An extension must reach that."""

    def rule(items, draw):
        return len(items) + (1 if draw.random() > 0.88 else -1)

    compute(tmp_path, "llama_8b", rule, ["under_counts"], synthetic=False, size="auto")
    [row] = judge(tmp_path, ["llama_8b"], ["under_counts"], size="auto").rows
    assert row.scope == "extension"
    assert row.measures[0].size > 20
    assert "not stored" not in row.reason


def test_a_store_without_the_next_look_says_so(tmp_path):
    compute(tmp_path, "olmo_32b", with_gap(0.03), ["no_parity_drop"], size=20)
    results = judge(tmp_path, ["olmo_32b"], ["no_parity_drop"], size="auto")
    assert results.rows[0].verdict == "inconclusive"
    assert results.rows[0].reason.endswith("The lists of the next look are not stored.")
    assert results.problems == ["Could not run olmo_32b."]


@pytest.mark.parametrize(
    ("rule", "claim", "prompts"),
    [
        pytest.param(lambda items, draw: None, "no_parity_drop", 1300, id="unreadable"),
        pytest.param(lambda items, draw: 12, "no_parity_drop", 1300, id="at chance"),
        pytest.param(lambda items, draw: len(items), "under_counts", 1300, id="never wrong"),
        pytest.param(with_gap(0.1), "no_parity_drop", 700 + 30 * 320, id="at the very margin"),
    ],
)
def test_what_no_size_will_settle_stops(rule, claim, prompts, tmp_path):
    assert len(compute(tmp_path, "olmo_32b", rule, [claim], size="auto")) == prompts
    assert judge(tmp_path, ["olmo_32b"], [claim], size="auto").rows[0].verdict == "inconclusive"


def test_models_that_never_meet_settle_a_comparison(tmp_path):
    """Each has a store of its own, as in the workflow."""
    gaps, claims = {"qwen_14b": 0.53, "qwen_14b_base": 0.3}, ["tuning_widens_gap"]
    for name, gap in gaps.items():
        compute(tmp_path / name, name, with_gap(gap), claims, size="auto")
        shutil.copytree(tmp_path / name, tmp_path / "merged", dirs_exist_ok=True)
    [row] = judge(tmp_path / "merged", list(gaps), claims, size="auto").rows
    assert row.verdict == "holds"
    assert row.measures[0].size == THRESHOLDS.rules.auto.one_look["tuning_widens_gap"]
    assert row.measures[0].decision.level == THRESHOLDS.rules.confidence.holds


def knows_its_words(items, draw):
    """It does badly on the first pool of common words and well on the second, and errs only downwards."""
    word, words = items[0], (PROTOCOL.pools["common_words"], PROTOCOL.second_pools["common_words"])
    return len(items) - (draw.random() < (0.9 if word in words[0] else 0.1 if word in words[1] else 0.3))


def test_a_verdict_that_rests_on_the_pool_is_fragile(tmp_path):
    claims = ["under_counts", "random_strings_easier"]
    plain = compute(tmp_path, "olmo_32b", knows_its_words, claims)
    results = judge(tmp_path, ["olmo_32b"], claims, robustness=True)
    assert [row.robustness.of for row in results.rows] == [2, 2]  # the margins need no model
    assert results.rows[0].robustness.not_run == ["other word pools", "pools of 40 items"]
    assert not results.problems
    assert "Some variations need olmo_32b itself, and were not run." in results.cautions

    assert 0 < len(compute(tmp_path, "olmo_32b", knows_its_words, claims, robustness=True)) <= len(plain)
    low, easier = judge(tmp_path, ["olmo_32b"], claims, robustness=True).rows
    assert [low.verdict, easier.verdict] == ["holds", "holds"]
    assert low.robustness.model_dump(include={"same", "of", "not_run"}) == {"same": 4, "of": 4, "not_run": []}
    assert easier.robustness.same == 3
    assert easier.robustness.differs_under == ["other word pools"]
    assert [row.robustness for row in judge(tmp_path, ["olmo_32b"], claims).rows] == [None, None]


def test_a_verdict_near_our_margin_depends_on_it(tmp_path):
    compute(tmp_path, "olmo_32b", with_gap(0.05), ["no_parity_drop"], size=100)
    [row] = judge(tmp_path, ["olmo_32b"], ["no_parity_drop"], size=100, robustness=True).rows
    assert row.verdict == "holds"
    assert row.robustness.verdicts == {"narrower margins": "inconclusive", "wider margins": "holds"}


def test_each_alternative_changes_something():
    variations = {it.alternative.name: it for it in read_variations(FIXTURES, PROTOCOL, EXPERIMENTS)}
    assert all(it.protocol or it.alternative.margins != 1 for it in variations.values())
    small = variations["pools of 40 items"].protocol
    assert len({*small.pools["common_words"]} & {*PROTOCOL.pools["common_words"]}) == 40
    assert variations["other wordings"].protocol.asks.default == PROTOCOL.asks.default  # the paper states it
    assert not variations["pools of 40 items"].alternative.of(small).protocol


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("swap_pools: true", "swap_pool: true", "Did you mean swap_pools?"),
        ("not_for: [digits", "not_for: [digit", "Did you mean digits?"),
        ("depth: 0.75", "depth: 75", "probe.depth"),
        ("name: wider", "name: narrower", "two alternatives"),
        ("{probe: {depth: 0.75}}", "{decoding: {plain_suffix: ' A:'}}", "cannot be varied"),
    ],
)
def test_a_mistake_in_an_alternative_is_named(old, new, message, tmp_path):
    (tmp_path / "choices.yaml").write_text((FIXTURES / "choices.yaml").read_text("utf-8").replace(old, new), "utf-8")
    with pytest.raises(InputError, match=re.escape(message)):
        read_variations(tmp_path, PROTOCOL, EXPERIMENTS)
