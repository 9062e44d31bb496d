from hypothesis import given
from hypothesis import strategies as st

from ackord.contract.codes import Code, Rejection
from core.intake.model import Judged, Stored, Verdict, new_ingestion
from core.intake.settle import Facts, settle
from core.mobile.protocol import MOBILE

TOO_OLD = Rejection(Code.TIMESTAMP_TOO_OLD, "")
events = st.lists(st.tuples(st.sampled_from([b"a", b"b", b"c", b"d"]), st.booleans()), min_size=1, max_size=5)


@given(st.lists(st.tuples(st.sampled_from(["ann", "bob"]), events), max_size=6))
def test_an_id_is_stored_once_and_belongs_to_whoever_stored_it(batches):
    facts, owners = Facts(lambda *_: []), {}
    for actor, batch in batches:
        verdicts = [Verdict(None, id_, actor, rejection=None if valid else TOO_OLD) for id_, valid in batch]
        outcomes = settle(Judged(new_ingestion("mobile", "app", "user"), verdicts), facts, MOBILE.repeat_in_batch)
        for index, ((id_, valid), outcome) in enumerate(zip(batch, outcomes, strict=True)):
            if id_ in dict(batch[:index]):
                assert outcome.code == "duplicate_in_batch"
            elif owners.get(id_) == actor:
                assert outcome is Stored.DUPLICATE
            elif not valid:
                assert outcome is TOO_OLD
            elif id_ in owners:
                assert outcome.code == "id_conflict"
            else:
                assert outcome is Stored.NEW
                owners[id_] = actor
