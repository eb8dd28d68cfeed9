"""Drafting how a sequence goes on, from how earlier sequences went."""

from collections import Counter, defaultdict

DEPTH = 32  # tokens of a sequence that are learned
CONFIDENCE = 0.7  # a wrong draft costs the work of its tokens, so draft only what is likely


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
