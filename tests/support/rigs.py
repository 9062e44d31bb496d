"""One way to drive each client that uploads over HTTP, so that a device fault is tested once for all of them."""

import itertools

from tests.support.clients import (
    FakeGameServer,
    FakeMobileServer,
    LockableKeyStore,
    SetClock,
    game_tracker,
    mobile_client,
)


class Rig:
    def __init__(self, folder):
        self.folder, self.clock, self.keys, self.server = folder, SetClock(), LockableKeyStore(), self.server_class()
        self.numbers, self.client = itertools.count(), None
        self.token = lambda: "token"

    def start(self, **options):
        self.stop()
        self.client = self.open({"transport": self.server, "clock": self.clock, "key_store": self.keys} | options)
        return self.client

    def stop(self):
        if self.client:
            self.client.close(timeout=0)

    def record(self, count=1):
        for _ in range(count):
            self.record_value(next(self.numbers))

    def drain(self):
        for _ in range(2000):
            if (wait := self.client.deliver_due()) is None:
                return
            self.clock.now += wait + 0.001
        raise AssertionError("the queue never emptied")

    def outcomes(self):
        tally = self.client.tally()
        assert tally.tracked == tally.buffered + sum(tally.outcomes.values())
        return tally.outcomes | ({"buffered": tally.buffered} if tally.buffered else {})


class MobileRig(Rig):
    server_class, batch_size, longest_delay = FakeMobileServer, 50, 6 * 3600

    def open(self, options):
        client = mobile_client(self.folder, **options)
        client.sign_in("user-ann", lambda: self.token())
        client.set_consent(True)
        return client

    def record_value(self, value):
        return self.client.record("screen.viewed", {"screen_id": "secret-garden", "n": value})

    def values_in(self, request):
        return [event["payload"]["n"] for event in request["events"]]

    def stored(self):
        return sorted(event["payload"]["n"] for event in self.server.stored.values())


class GameRig(Rig):
    server_class, batch_size, longest_delay = FakeGameServer, 100, 256

    def open(self, options):
        return game_tracker(self.folder, token=lambda: self.token(), **options)

    def record_value(self, value):
        result = self.client.track({"id": 1000, "params": {"level": "secret-garden", "n": value}})
        self.client.save()
        return result

    def values_in(self, request):
        return [call["params"][6]["parameters"]["n"] for call in request]

    def stored(self):
        return sorted(event["parameters"]["n"] for event in self.server.stored.values())


RIGS = [MobileRig, GameRig]
