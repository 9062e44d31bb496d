# Example Prometheus rules. Every web process reports the same totals, hence `max`.
groups:
  - name: ackord
    rules:
      - alert: AckordCannotCommit
        expr: min(ackord_up) == 0 or max(ackord_processes{process="worker"}) == 0
        for: 1m
        annotations: {summary: "Every batch gets a 503. Run `ackord status`."}

      - alert: AckordBacklog
        expr: max(ackord_backlog_oldest_seconds) > 0.25
        for: 5m
        annotations: {summary: "Start more workers, or see why PostgreSQL is slow."}

      - alert: AckordRefusing
        expr: >
          max(sum by (instance) (rate(ackord_requests_total{status="503"}[5m])))
          / max(sum by (instance) (rate(ackord_requests_total[5m]))) > 0.05
        for: 5m
        annotations: {summary: "Over 5% of requests get a 503. Devices keep their events; add capacity."}

      - alert: AckordProcessMissing
        expr: max by (process) (ackord_processes{process=~"jobs|clock"}) == 0
        for: 10m
        annotations: {summary: "No {{ $labels.process }} process runs, so nothing is purged."}

      - alert: AckordRejections
        expr: >
          sum by (route) (rate(ackord_events_total{outcome!~"stored|duplicate|abandoned"}[15m]))
          / sum by (route) (rate(ackord_events_total[15m])) > 0.05
        for: 15m
        annotations: {summary: "Over 5% of {{ $labels.route }} events are rejected. The console says why."}

      - alert: AckordFramesDeclaredLost
        expr: max(increase(ackord_events_total{outcome="abandoned"}[15m])) > 0
        annotations: {summary: "An adapter has discarded frames."}

      - alert: AckordFlightStalled
        expr: max(ackord_stalled_flights) > 0
        for: 10m
        annotations: {summary: "A flight's ack stands below a hole."}
