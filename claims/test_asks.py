"""Ways of asking"""

from listcount import claim
from listcount.analysis.behaviour import accuracy, gap, on_near_evens, rebound, top_share
from listcount.analysis.estimates import largest
from listcount.errors import NotApplicable
from listcount.protocol.schema import EVEN, ODD, PARAPHRASES

# Where the paper claims a gap on 60 lists a side.
SMALL_GAPS = {
    "qwen_32b_base": ["default"],
    "qwen_14b_base": ["default"],
    "qwen_14b": ["default", *PARAPHRASES],
    "qwen_32b": ["default", *PARAPHRASES, "tool_arguments"],
    "gemma_27b": [*PARAPHRASES, "tool_arguments", "warehouse"],
}


@claim(over=["gemma_27b", "qwen_14b", "qwen_32b"])
def test_paraphrases_keep_drop(paraphrased, expect):
    """The gap stays under each of three other wordings of the question."""
    expect(gap={ask: gap(answers) for ask, answers in paraphrased.items()})


@claim(over=["qwen_32b", "gemma_27b", "olmo_32b"])
def test_enumeration_removes_failures(enumerated, paraphrased, case, expect):
    """Listing the items first lifts both parities to the ceiling; OLMo starts from the floor."""
    direct = largest(accuracy(answers) for answers in paraphrased.values())
    expect(
        even=accuracy(enumerated.at(EVEN)),
        odd=accuracy(enumerated.at(ODD)),
        lift=accuracy(enumerated) - direct,
        floor=direct if case.subject == "olmo_32b" else {},
    )


@claim(over=["qwen_32b", "gemma_27b"])
def test_tool_frame_keeps_drop(tool_frame, brackets, expect):
    """Asked for a tool call's number of arguments, the model keeps its gap and still slips to nearby even integers."""
    expect(gap=gap(tool_frame), near_evens=on_near_evens(tool_frame.at(ODD)), control=gap(brackets))


@claim(over=["gemma_27b"])
def test_warehouse_keeps_gap(warehouse, expect):
    """The gap stays when the list is part of an inventory paragraph."""
    expect(gap=gap(warehouse))


@claim(over=["qwen_32b"])
def test_warehouse_collapses(warehouse, brackets, expect):
    """In the inventory paragraph both parities collapse, and even lengths fall below the bracket control."""
    even, odd = accuracy(warehouse.at(EVEN)), accuracy(warehouse.at(ODD))
    expect(fall=accuracy(brackets.at(EVEN)) - even, even=even, odd=odd, gap=gap(warehouse))


@claim(
    over=list(SMALL_GAPS),
    audits=[
        "base_has_parity_drop",
        "tuning_widens_gap",
        "paraphrases_keep_drop",
        "tool_frame_keeps_drop",
        "warehouse_keeps_gap",
    ],
)
def test_audit_parity_rebounds(brackets, paraphrased, tool_frame, warehouse, case, thresholds, expect):
    """Each gap found on 60 lists a side is a parity effect: accuracy goes up and down, not just down."""
    asks = {"default": brackets, **paraphrased, "tool_arguments": tool_frame, "warehouse": warehouse}
    found = [ask for ask, answers in asks.items() if gap(answers).interval(thresholds.rules.confidence.holds)[0] > 0]
    if not (audited := SMALL_GAPS.get(case.subject, found)):
        raise NotApplicable("it shows no gap under any ask, so there is none to audit.")
    expect(
        rebound={ask: rebound(asks[ask]) for ask in audited}, top_answer={ask: top_share(asks[ask]) for ask in audited}
    )
