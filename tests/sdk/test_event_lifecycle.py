"""An event's states, from created to deleted, quarantined, purged or discarded, under any order of happenings."""

import tempfile
from collections import Counter
from pathlib import Path

from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, rule

from tests.support.clients import reply
from tests.support.rigs import MobileRig

WAITING = ("queued", "retry scheduled")


class Lifecycle(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.folder = tempfile.TemporaryDirectory()
        self.rig = MobileRig(Path(self.folder.name))
        self.rig.start()
        self.consents, self.states, self.operational = True, {}, set()

    def teardown(self):
        self.rig.server.always, self.rig.server.reject = self.judge, lambda event: None
        self.rig.drain()
        assert self.with_state(*WAITING) == set()
        assert self.with_state("deleted") <= self.rig.server.stored.keys()
        self.rig.stop()
        self.folder.cleanup()

    def with_state(self, *states):
        return {event_id for event_id, state in self.states.items() if state in states}

    def sent(self, batch):
        ids = [event["event_id"] for event in batch["events"]]
        assert set(ids) <= self.with_state(*WAITING), "only a waiting event is ever uploaded"
        return ids

    def judge(self, batch):
        for event_id, event in zip(self.sent(batch), batch["events"], strict=True):
            rejection = self.rig.server.reject(event)
            self.states[event_id] = "deleted" if not rejection else "retry scheduled" if rejection[1] else "quarantined"
        return self.rig.server.answer(batch)

    @rule(operational=st.booleans(), number=st.integers(0, 2))
    def record(self, operational, number):
        recorded = self.rig.client.record("thing.happened", {"n": number}, operational=operational)
        assert bool(recorded) == (operational or self.consents)
        self.states[recorded.event_id] = "queued" if recorded else "discarded"
        self.operational |= {recorded.event_id} if operational else set()

    @rule(allowed=st.booleans())
    def choose(self, allowed):
        self.consents = allowed
        self.rig.client.set_consent(allowed)
        if not allowed:
            self.states |= dict.fromkeys(self.with_state(*WAITING) - self.operational, "purged")

    @rule(verdicts=st.lists(st.sampled_from([None, ("later", True), ("never", False)]), min_size=3, max_size=3))
    def upload(self, verdicts):
        self.rig.server.always, self.rig.server.reject = self.judge, lambda event: verdicts[event["payload"]["n"]]
        self.rig.client.deliver_due()

    @rule(answer=st.sampled_from([None, reply(503), reply(200, {})]), committed=st.booleans(), withdraw=st.booleans())
    def upload_fails(self, answer, committed, withdraw):
        def fail(batch):
            self.sent(batch)
            if committed:
                self.rig.server.answer(batch)
            if withdraw:
                self.choose(False)
            return answer

        self.rig.server.always = fail
        self.rig.client.deliver_due()

    @rule(seconds=st.sampled_from([1, 60, 6 * 3600, -86400]))
    def time_passes(self, seconds):
        self.rig.clock.now += seconds

    @rule()
    def restart(self):
        self.rig.start().set_consent(self.consents)

    @invariant()
    def the_queue_holds_exactly_the_waiting_events(self):
        assert set(self.rig.client.pending()) == self.with_state(*WAITING)
        assert {note.event_id for note in self.rig.client.quarantined()} == self.with_state("quarantined")

    @invariant()
    def every_event_is_counted_once(self):
        names = {"deleted": "sent", "quarantined": "server_reject", "purged": "purged", "discarded": "consent_required"}
        assert self.rig.outcomes() == Counter(names.get(state, "buffered") for state in self.states.values())


TestLifecycle = Lifecycle.TestCase
TestLifecycle.settings = settings(max_examples=60, stateful_step_count=25)
