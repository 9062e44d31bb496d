"""The consent gate. Its state is in the queue, so that it is read in the transaction that adds an event."""

from ackord.queue import Queue, StorageError, Transaction

PURGED = "purged"


class ConsentGate:
    """Consent is one actor's, to one version of the policy."""

    def __init__(self, queue: Queue, lane: str, policy_version: str) -> None:
        self._queue, self._lane, self._policy_version = queue, lane, policy_version
        self._name = f"consent {lane}"
        self._last_choice = False
        self._unsaved: list[bool] = []

    def choose(self, allowed: bool) -> bool:
        self._last_choice = allowed
        self._unsaved.append(allowed)
        return self.save()

    def save(self) -> bool:
        """False while a choice is not on the disk. Until it is, nothing of this actor's may be uploaded."""
        if choices := list(self._unsaved):
            try:
                self._queue.write(lambda transaction: self._apply(transaction, choices))
            except StorageError:
                return False
            del self._unsaved[: len(choices)]
            if not all(choices):
                self._queue.scrub()
        return True

    def is_open(self, transaction: Transaction) -> bool:
        # Nothing is saved in a file that has just replaced a damaged one.
        saved = None if self._unsaved else transaction.get(self._name)
        return self._last_choice if saved is None else bool(saved == self._mark(transaction))

    def _apply(self, transaction: Transaction, choices: list[bool]) -> None:
        if not all(choices):
            transaction.purge(self._lane, PURGED)
        transaction.put(self._name, choices[-1] and self._mark(transaction))

    def _mark(self, transaction: Transaction) -> str:
        return transaction.digest(self._policy_version).hex()
