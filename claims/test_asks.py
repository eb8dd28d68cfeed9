"""Ways of asking"""

from listcount import claim
from listcount.analysis.behaviour import accuracy, beyond_ceiling, gap, on_near_evens, rebound, top_share
from listcount.analysis.estimates import largest
from listcount.errors import NotApplicable
from listcount.protocol.schema import EVEN, LONG, ODD, PARAPHRASES

# Where the paper claims a gap: on the whole lattice ("pooled"), or on common words under some ask.
GAPS = {
    "qwen_14b": ["pooled", "default", *PARAPHRASES],
    "qwen_32b": ["pooled", "default", *PARAPHRASES, "tool_arguments"],
    "r1_distill": ["pooled"],
    "gemma_27b": ["pooled", *PARAPHRASES, "tool_arguments", "warehouse"],
    "mistral_24b": ["pooled"],
    "qwen_14b_base": ["default"],
    "qwen_32b_base": ["default"],
}


@claim(over=["gemma_27b", "qwen_14b", "qwen_32b"], premises=["has_drop"])
def test_paraphrases_keep_drop(paraphrased, expect):
    """The gap stays under each of three other wordings of the question."""
    expect(
        gap={ask: gap(answers) for ask, answers in paraphrased.items()},
        beyond_ceiling={ask: beyond_ceiling(answers) for ask, answers in paraphrased.items()},
    )


@claim(over=["qwen_32b", "gemma_27b", "olmo_32b"], premises=["fails_when_asked_directly"])
def test_enumeration_removes_failures(enumerated, paraphrased, case, expect):
    """Listing the items first lifts both parities to the ceiling, and leaves no gap; OLMo starts from the floor."""
    direct = largest(accuracy(answers) for answers in paraphrased.values())
    expect(
        even=accuracy(enumerated.at(EVEN)),
        odd=accuracy(enumerated.at(ODD)),
        gap=gap(enumerated),
        lift=accuracy(enumerated) - direct,
        floor=direct if case.subject == "olmo_32b" else {},
    )


@claim(over=["qwen_32b", "gemma_27b"], premises=["has_drop"])
def test_tool_frame_keeps_drop(tool_frame, brackets, expect):
    """Asked for a tool call's number of arguments, the model keeps its gap and still slips to nearby even integers."""
    expect(
        gap=gap(tool_frame),
        near_evens=on_near_evens(tool_frame.at(ODD)),
        beyond_ceiling=beyond_ceiling(tool_frame),
        control=gap(brackets),
    )


@claim(over=["gemma_27b"], premises=["has_drop"])
def test_warehouse_keeps_gap(warehouse, expect):
    """The gap stays when the list is part of an inventory paragraph."""
    expect(gap=gap(warehouse), beyond_ceiling=beyond_ceiling(warehouse))


@claim(over=["qwen_32b"], premises=["counts_even_lists"])
def test_warehouse_collapses(warehouse, brackets, expect):
    """In the inventory paragraph both parities collapse, and even lengths fall below the bracket control."""
    even, odd = accuracy(warehouse.at(EVEN)), accuracy(warehouse.at(ODD))
    expect(fall=accuracy(brackets.at(EVEN)) - even, even=even, odd=odd, gap=gap(warehouse))


@claim(
    over=list(GAPS),
    optional=["generations", "paraphrased", "tool_frame", "warehouse"],  # each is there if a claim on its gap was run
    audits={
        "parity_drop": ["pooled"],
        "mistral_parity_cliff": ["pooled"],
        "base_has_parity_drop": ["default"],
        "tuning_widens_gap": ["default"],
        "paraphrases_keep_drop": PARAPHRASES,
        "tool_frame_keeps_drop": ["tool_arguments"],
        "warehouse_keeps_gap": ["warehouse"],
    },
)
def test_audit_parity_rebounds(generations, brackets, paraphrased, tool_frame, warehouse, case, thresholds, expect):
    """Wherever there is a gap, accuracy goes up and down with length, and not just down."""
    asks = {"pooled": generations, "default": brackets, **(paraphrased or {})}
    asks |= {"tool_arguments": tool_frame, "warehouse": warehouse}
    asks = {ask: answers.at(LONG) for ask, answers in asks.items() if answers and gap(answers).value > 0}
    found = [ask for ask, answers in asks.items() if gap(answers).interval(thresholds.rules.confidence.holds)[0] > 0]
    if not (audited := [ask for ask in GAPS.get(case.subject, found) if ask in asks]):
        raise NotApplicable("it shows no gap under any ask that was run, so there is none to audit.")
    expect(
        rebound={ask: rebound(asks[ask]) for ask in audited}, top_answer={ask: top_share(asks[ask]) for ask in audited}
    )
