"""One session's ledger, as far as a transaction needs to see it. No I/O.

- A sequence has at most one disposition, and the first stands.
- Ranges never overlap, and a range of any length is one entry.
- The watermark is the last sequence of the unbroken run that starts at the first. It never falls.
"""

from bisect import bisect_right
from collections import Counter
from dataclasses import dataclass, field
from operator import attrgetter

STORED, REJECTED, ABANDONED = "stored", "rejected", "abandoned"

_start = attrgetter("start")


@dataclass(slots=True)
class Span:
    start: int
    end: int  # inclusive
    disposition: str
    reason: str | None = None
    is_new: bool = False


@dataclass
class Ledger:
    """`spans` must hold, in order, every recorded range that touches a sequence that will be asked about."""

    first: int
    watermark: int
    highest: int
    spans: list[Span] = field(default_factory=list)
    claimed: Counter[str] = field(default_factory=Counter)

    def disposition_of(self, sequence: int) -> str | None:
        if sequence > self.highest:
            return None
        index = bisect_right(self.spans, sequence, key=_start)
        return self.spans[index - 1].disposition if index and self.spans[index - 1].end >= sequence else None

    def claim(self, start: int, end: int, disposition: str, reason: str | None = None) -> int:
        """Gives the disposition to those sequences of the range that have none. Returns how many they are."""
        spans, start, claimed = self.spans, max(start, self.watermark + 1), 0
        index = len(spans) if start > self.highest else bisect_right(spans, start, key=_start)
        while start <= end:
            before = spans[index - 1] if index else None
            if before and before.end >= start:
                start = before.end + 1
            stop = min(end, spans[index].start - 1) if index < len(spans) else end
            if start <= stop:
                if (
                    before
                    and before.is_new
                    and (before.end + 1, before.disposition, before.reason) == (start, disposition, reason)
                ):
                    before.end = stop
                else:
                    spans.insert(index, Span(start, stop, disposition, reason, is_new=True))
                    index += 1
                claimed += stop - start + 1
                self.highest = max(self.highest, stop)
            start, index = max(start, stop + 1), index + 1
        self.claimed[disposition] += claimed
        return claimed

    def advance(self) -> bool:
        """Raises the watermark over the ranges in sight. True if ranges out of sight may carry it further."""
        before = self.watermark
        for span in self.spans:
            if span.start <= self.watermark + 1:
                self.watermark = max(self.watermark, span.end)
        return before < self.watermark < self.highest
