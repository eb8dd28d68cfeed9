"""Read-out"""

from listcount import claim
from listcount.analysis.estimates import mean

READS_OUT = ["tracks_length", "fails_at_cliff"]


@claim(over=["qwen_32b"], premises=["tracks_length"])
def test_forced_digit_prefers_even(forced_digit, expect):
    """On lists of eleven, once the leading "1" is forced, "2" is likelier than "1"."""
    twelve, eleven = forced_digit.chance(2), forced_digit.chance(1)
    expect(preference=mean(twelve - eleven), two=mean(twelve), one=mean(eleven))


@claim(over=["qwen_32b"], premises=READS_OUT)
def test_late_overwrite(traces, expect):
    """Under the logit lens, the right digit leads the wrong one mid-network, and loses probability by the end."""
    expect(lead=traces.lead(), overwritten=traces.overwritten())


@claim(over=["qwen_32b"], premises=READS_OUT)
def test_mlp_writes_the_error(traces, expect):
    """The late MLPs push towards the wrong digit, and further than late attention does."""
    expect(mlp=traces.late_push(traces.mlp), over_attention=traces.late_push(traces.mlp - traces.attention))


@claim(over=["qwen_32b"])
def test_adjacent_digits_aligned(digits, expect):
    """The unembeddings of neighbouring digits are highly aligned, and those of 1 and 2 most of all."""
    expect(
        adjacent=digits.alignment(adjacent=True),
        lead_of_1_2=digits.lead(1, 2),
        cosine_1_2=digits.cosine(1, 2),
        distant=digits.alignment(adjacent=False),
    )


@claim(over=["qwen_32b"], premises=READS_OUT, audits={"late_overwrite": ["lead"], "mlp_writes_the_error": ["mlp"]})
def test_audit_readout_beats_controls(traces, right_traces, untrained_traces, expect):
    """The loser's early lead and the late MLPs' push exceed those on right answers, and in an untrained network."""
    controls = {"right answers": right_traces, "untrained": untrained_traces}
    expect(
        lead={name: traces.lead() - control.lead() for name, control in controls.items()},
        mlp={name: traces.late_push(traces.mlp) - control.late_push(control.mlp) for name, control in controls.items()},
    )
