"""Decides each event's outcome from its verdict and from what is already stored. No I/O.

An id is stored at most once. If it is stored for the same actor, the event is a duplicate whatever its content now
is, so that a device never quarantines what we hold.
"""

from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import datetime

from ackord.contract.codes import Code, Rejection
from core.intake.model import DUPLICATE, NEW, Judged, Outcome, Verdict

Actor = tuple[str, str]

ERASED = Rejection(Code.SUBJECT_ERASED, "this person's data from that time or session was erased")
_CONFLICT = Rejection(Code.ID_CONFLICT, "event_id is stored for another actor")


@dataclass
class Facts:
    """What the database holds about a group's ids and actors."""

    subjects: Callable[[str, str], list[bytes]]
    catalog_version: int | None = None
    # The first outcomes of ingestions that are committed already.
    committed: dict[bytes, list[Outcome]] = field(default_factory=dict)
    # Whose each id is: an actor, or only a subject once the event itself is deleted.
    owners: dict[bytes, Actor | bytes] = field(default_factory=dict)
    erased_until: dict[Actor, datetime] = field(default_factory=dict)
    erased_sessions: set[tuple[Actor, str | None]] = field(default_factory=set)

    def is_erased(self, actor: Actor, verdict: Verdict) -> bool:
        until = self.erased_until.get(actor)
        return until is not None and (
            verdict.occurred_at is None  # a device's own clock is never believed on this route
            or verdict.occurred_at <= until
            or (actor, verdict.session_id) in self.erased_sessions
        )


def settle(judged: Judged, facts: Facts, repeat_in_batch: Rejection | None) -> list[Outcome]:
    """Adds the ids that it accepts to `facts`, so the next ingestion of the group sees them."""
    actor_type, owners, anyone_erased = judged.ingestion["actor_type"], facts.owners, bool(facts.erased_until)
    fresh = {verdict.event_id: (actor_type, verdict.actor_id) for verdict in judged.verdicts if verdict.row}
    if len(fresh) == len(judged.verdicts) and not anyone_erased and owners.keys().isdisjoint(fresh):
        owners.update(fresh)  # type: ignore[arg-type]  # an event with a row has both ids
        return [NEW] * len(fresh)
    seen: set[bytes] = set()
    outcomes: list[Outcome] = []
    for verdict in judged.verdicts:
        event_id, rejection = verdict.event_id, verdict.rejection
        if event_id is None or verdict.actor_id is None:
            assert rejection is not None
            outcomes.append(rejection)
            continue
        actor, owner = (actor_type, verdict.actor_id), owners.get(event_id)
        if repeat_in_batch and event_id in seen:
            outcomes.append(repeat_in_batch)
        elif anyone_erased and rejection is None and facts.is_erased(actor, verdict):
            outcomes.append(ERASED)
        elif owner is not None:
            same_actor = owner == actor or owner in facts.subjects(*actor)
            outcomes.append(DUPLICATE if same_actor else rejection or _CONFLICT)
        elif rejection is not None:
            outcomes.append(rejection)
        else:
            owners[event_id] = actor
            outcomes.append(NEW)
        seen.add(event_id)
    return outcomes
