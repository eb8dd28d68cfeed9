"""Lists whose length in tokens says nothing of their item count."""

import math
import random
import string
from collections.abc import Callable

from listcount.protocol.prompts import Prompt
from listcount.protocol.schema import WORDS, Protocol

# Changing either changes the prompts behind stored evidence: rename the "padded" kind if you do.
SLACK = 1.2  # the fewest tokens, as a multiple of what the longest plain list takes
SPREAD = 12  # the range of token counts


def padded(protocol: Protocol, prompts: list[Prompt], count_tokens: Callable[[str], int]) -> list[Prompt]:
    """Each list, with random letters added to its words until it reaches a token count drawn at random."""
    pool = protocol.pools[WORDS]
    fewest = math.ceil(SLACK * max(protocol.lengths) * count_tokens(f" {' '.join(pool)}") / len(pool))
    lists = []
    for prompt in prompts:
        draw = random.Random(prompt.text).random  # the one method that Python keeps the same across versions
        words, target = prompt.items.split(), fewest + int(draw() * SPREAD)
        for _ in range(20 * target):  # bounded: some tokenizers give any unknown word one token
            if count_tokens(f" {' '.join(words)}") >= target:
                break
            words[int(draw() * len(words))] += string.ascii_lowercase[int(draw() * 26)]
        lists.append(Prompt.of(protocol, prompt.condition, prompt.length, prompt.index, " ".join(words)))
    return lists
