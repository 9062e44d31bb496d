"""One round of every fault, and a proof that the checker would have noticed."""

from chaos.sabotage import SABOTAGES
from chaos.trial import SHORT, run_trial, sabotaged


def test_nothing_is_lost_doubled_or_leaked_through_every_kind_of_fault(tmp_path):
    report = run_trial(SHORT, tmp_path, print)
    assert report.findings.examples == {}
    assert len(report.faults) == SHORT.faults
    evidence = ("mobile events stored", "game events stored", "frames stored", "events rejected", "acks", "Redis dumps")
    assert min(report.findings.checked[name] for name in evidence) > 0


def test_the_checker_catches_a_worker_that_is_broken_in_five_ways(tmp_path):
    names = [name for name in SABOTAGES if name != "commit_without_a_flush"]  # that one needs a lucky kill
    report = run_trial(sabotaged(*names), tmp_path, print)
    assert report.findings.broken.keys() >= {finding for name in names for finding in SABOTAGES[name].findings}
