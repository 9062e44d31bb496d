"""Every count that the database keeps, against the rows that it counts."""

from chaos.checker.findings import Database, Findings

_BATCHES = """
    SELECT ingestion_id FROM {kind}_event_batches
    FULL JOIN (SELECT ingestion_id, count(*) AS events FROM {kind}_events GROUP BY 1) AS e USING (ingestion_id)
    FULL JOIN (SELECT ingestion_id, count(*) AS rejections FROM {kind}_event_rejections GROUP BY 1) AS r
        USING (ingestion_id)
    WHERE (accepted_count, rejected_count, submitted_count - duplicate_count) IS DISTINCT FROM
          (coalesce(events, 0), coalesce(rejections, 0), coalesce(events, 0) + coalesce(rejections, 0))"""

_FLIGHTS = """
    SELECT session_uuid FROM flight_sessions AS flight, LATERAL (
        SELECT coalesce(sum(size) FILTER (WHERE disposition = 'stored'), 0) AS stored,
               coalesce(sum(size) FILTER (WHERE disposition = 'rejected'), 0) AS rejected,
               coalesce(sum(size) FILTER (WHERE disposition = 'abandoned'), 0) AS abandoned
        FROM ingest_ledger, LATERAL (SELECT to_sequence - from_sequence + 1 AS size) AS span
        WHERE session_uuid = flight.session_uuid) AS ledger
    WHERE (stored_count, rejected_count, abandoned_count) <> (stored, rejected, abandoned)"""

_ACTIVITY = """
    SELECT * FROM (SELECT route, outcome, sum(count) AS counted FROM activity GROUP BY 1, 2) AS counted
    FULL JOIN (
        SELECT 'mobile' AS route, 'stored' AS outcome, count(*) AS actual FROM mobile_events
        UNION ALL SELECT 'mobile', 'duplicate', sum(duplicate_count) FROM mobile_event_batches
        UNION ALL SELECT 'mobile', code, count(*) FROM mobile_event_rejections GROUP BY code
        UNION ALL SELECT 'game', 'stored', count(*) FROM game_events
        UNION ALL SELECT 'game', 'duplicate', sum(duplicate_count) FROM game_event_batches
        UNION ALL SELECT 'game', code, count(*) FROM game_event_rejections GROUP BY code
        UNION ALL SELECT 'drone', 'duplicate', sum(duplicate_count) FROM flight_sessions
        UNION ALL SELECT 'drone', disposition, sum(to_sequence - from_sequence + 1) FROM ingest_ledger
                  GROUP BY disposition
    ) AS actual USING (route, outcome)
    WHERE coalesce(counted, 0) <> coalesce(actual, 0)"""


def check_counters(database: Database, findings: Findings) -> None:
    for kind in ("mobile", "game"):
        findings.add_rows("a batch's counters differ from its rows", database, _BATCHES.format(kind=kind))
    findings.add_rows("a flight's counters differ from its ledger", database, _FLIGHTS)
    findings.add_rows("the activity counts differ from the rows", database, _ACTIVITY)
