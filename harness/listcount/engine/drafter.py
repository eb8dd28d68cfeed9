"""Drafting how a sequence goes on: from how earlier sequences went, or by copying."""

from collections import Counter, defaultdict

DEPTH = 32  # tokens of a sequence that are learned
CONFIDENCE = 0.7  # a wrong draft costs the work of its tokens, so draft only what is likely
MATCHES = (16, 8, 4, 2)  # how many of the last tokens a copy is found by


class Drafter:
    def __init__(self) -> None:
        self.next: dict[tuple[int, ...], Counter[int | None]] = defaultdict(Counter)

    def learn(self, tokens: list[int]) -> None:
        # A sequence's last token is never fed back, so it is learned as the place to stop.
        for at, token in enumerate([*tokens[:-1], None][:DEPTH]):
            self.next[tuple(tokens[:at])][token] += 1

    def draft(self, tokens: list[int]) -> list[int]:
        path, chance = tuple(tokens[:DEPTH]), 1.0
        while seen := self.next.get(path):
            token, count = seen.most_common(1)[0]
            chance *= count / (seen.total() + 1)
            if token is None or chance < CONFIDENCE:
                break
            path += (token,)
        return list(path[len(tokens) :])


def copied(tokens: list[int], *sources: list[int]) -> list[int]:
    """What followed the last few tokens earlier in the reply, or in a source. The longer the match, the more of it."""
    reply, *texts = ("".join(map(chr, its)) for its in (tokens, *sources))  # as text, which can be searched quickly
    for count in (count for count in MATCHES if count <= len(reply)):
        for text in (*texts, reply):
            if (at := text.rfind(reply[-count:], 0, len(text) - 1)) >= 0:
                rest = text[at + count :] * (DEPTH if text is reply else 1)  # a reply that repeats itself may loop
                return list(map(ord, rest[: min(2 * count, DEPTH)]))
    return []
