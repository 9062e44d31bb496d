-- A row's feed position is the id of the transaction that wrote it. `ackord migrate` raises the offset after a
-- restore into a cluster whose transaction ids start lower.
CREATE FUNCTION analytics_intake.feed_offset() RETURNS bigint LANGUAGE sql STABLE AS 'SELECT 0::bigint';
CREATE FUNCTION analytics_intake.feed_position() RETURNS bigint LANGUAGE sql STABLE
    AS 'SELECT pg_current_xact_id()::text::bigint + analytics_intake.feed_offset()';
-- No transaction that is still open, or yet to come, can write a position below this.
CREATE FUNCTION analytics_intake.feed_horizon() RETURNS bigint LANGUAGE sql STABLE
    AS 'SELECT pg_snapshot_xmin(pg_current_snapshot())::text::bigint + analytics_intake.feed_offset()';

ALTER TABLE analytics_intake.mobile_events ADD feed_position bigint NOT NULL DEFAULT analytics_intake.feed_position();
ALTER TABLE analytics_intake.game_events ADD feed_position bigint NOT NULL DEFAULT analytics_intake.feed_position();
ALTER TABLE analytics_intake.telemetry_frames ADD feed_position bigint NOT NULL DEFAULT analytics_intake.feed_position();
CREATE INDEX ON analytics_intake.mobile_events (feed_position);
CREATE INDEX ON analytics_intake.game_events (feed_position);
CREATE INDEX ON analytics_intake.telemetry_frames (feed_position);

-- For finding a session, an id or a code.
CREATE INDEX ON analytics_intake.mobile_events (application_session_id);
CREATE INDEX ON analytics_intake.game_events (session_id COLLATE "C");
CREATE INDEX ON analytics_intake.mobile_event_rejections (session_id);
CREATE INDEX ON analytics_intake.game_event_rejections (session_id);
CREATE INDEX ON analytics_intake.mobile_event_rejections (code, rejected_at);
CREATE INDEX ON analytics_intake.game_event_rejections (code, rejected_at);
CREATE INDEX ON analytics_intake.telemetry_frames (event_id);
CREATE INDEX ON analytics_intake.frame_audit (event_id);
CREATE INDEX ON analytics_intake.frame_audit (session_uuid);
CREATE INDEX ON analytics_intake.game_devices (reported_at);
CREATE INDEX ON analytics_intake.ingest_ledger (session_uuid, from_sequence) WHERE disposition <> 'stored';

-- Outcomes by the minute, written in the transaction that has them. Old minutes are merged into hours, then days.
CREATE TABLE analytics_intake.activity (
    period         timestamptz NOT NULL,
    -- Each connection has rows of its own, so that no commit waits for another. Merged rows have -1 or -2.
    writer         integer NOT NULL,
    route          text NOT NULL,
    application_id text NOT NULL,
    event_type     text NOT NULL,
    outcome        text NOT NULL,
    count          numeric NOT NULL,
    last_at        timestamptz NOT NULL,
    PRIMARY KEY (period, writer, route, application_id, event_type, outcome)
) WITH (fillfactor = 70);

-- A NULL period keeps for ever.
CREATE TABLE analytics_intake.retention (
    kind   text PRIMARY KEY,
    period interval CHECK (period > interval '0')
);
INSERT INTO analytics_intake.retention
VALUES ('events', NULL), ('game-events', NULL), ('frames', NULL), ('rejections', '30 days'), ('audit', '30 days');
