"""Probes"""

from listcount import claim
from listcount.analysis.behaviour import accuracy
from listcount.paper import CORE

AUDITED = ["probe_recovers_count", "probe_on_wrong_beats_baselines", "true_probe_beats_emitted", "probe_interpolates"]


@claim(over=CORE, optional=["transfer"])
def test_probe_recovers_count(probes, transfer, expect):
    """A linear probe reads the count from the last layer accurately, and better than the model states it."""
    probe, model = probes.accuracy(), accuracy(probes.lists)
    expect(probe=probe, over_model=probe - model, model=model, transfer=transfer or {})


@claim(over=CORE)
def test_probe_on_wrong_beats_baselines(probes, expect):
    """Where the model is wrong, the probe still beats permuted labels and the majority class."""
    wrongs = probes.on_wrongs
    probe, permuted, majority = wrongs.accuracy(), wrongs.accuracy("permuted"), wrongs.majority()
    expect(
        over_permuted=probe - permuted,
        over_majority=probe - majority,
        probe=probe,
        permuted=permuted,
        majority=majority,
    )


@claim(over=CORE)
def test_probe_errors_independent(probes, expect):
    """A right probe with a wrong answer is about as common as the product of their two rates predicts."""
    expect(dependence=probes.dependence())


@claim(over=CORE)
def test_true_probe_beats_emitted(probes, expect):
    """Where the model is wrong, the true count is easier to read than the integer that it emits."""
    expect(contrast=probes.contrast(), emitted=probes.on_wrongs.accuracy("emitted"))


@claim(across=["qwen_14b", "qwen_32b", "olmo_32b", "llama_70b"])
def test_probe_contrast_cleanest_in_qwen(probes, expect):
    """The true count's lead over the emitted integer is larger in Qwen than in OLMo and Llama."""
    pairs = [(qwen, other) for qwen in ("qwen_14b", "qwen_32b") for other in ("olmo_32b", "llama_70b")]
    expect(lead={f"{qwen} − {other}": probes[qwen].contrast() - probes[other].contrast() for qwen, other in pairs})


@claim(over=CORE)
def test_probe_interpolates(probes, expect):
    """The probe predicts an interior count that it was not trained on."""
    expect(left_out=probes.accuracy("left_out"))


@claim(over=CORE)
def test_probe_does_not_extrapolate(probes, expect):
    """The probe works on the counts that it was trained on, and fails on higher ones."""
    expect(beyond=probes.accuracy("beyond"), drop=probes.accuracy() - probes.accuracy("beyond"))


@claim(over=CORE, optional=["untrained_probes"], audits=AUDITED)  # that is for the chart by layer
def test_audit_probe_beats_untrained(standardised_probes, expect):
    """On standardised features, the probe does better than on each of three networks with random weights."""
    untrained = {name: probes.accuracy() for name, probes in standardised_probes.items()}
    trained = untrained.pop("trained")
    expect(
        advantage={seed: trained - found for seed, found in untrained.items()},
        trained=trained,
        untrained=untrained,
        token_count=standardised_probes["trained"].token_baseline(),
    )


@claim(over=CORE, audits=AUDITED)
def test_audit_probe_reads_items(padded_probes, expect):
    """When a list's token count says nothing of its item count, the probe beats one that counts tokens."""
    probe, token_count = padded_probes.accuracy(), padded_probes.token_baseline()
    expect(advantage=probe - token_count, probe=probe, token_count=token_count)


@claim(over=CORE, audits=["true_probe_beats_emitted", "probe_contrast_cleanest_in_qwen"])
def test_audit_probe_at_deciding_digit(deciding_probes, expect):
    """The true count is still easier to read than the emitted one where the answer's last digit is predicted."""
    expect(contrast=deciding_probes.contrast(), emitted=deciding_probes.on_wrongs.accuracy("emitted"))
