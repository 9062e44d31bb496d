CREATE TABLE analytics_intake.game_event_batches (LIKE analytics_intake.mobile_event_batches INCLUDING ALL);
CREATE TABLE analytics_intake.game_event_rejections (LIKE analytics_intake.mobile_event_rejections INCLUDING ALL);

CREATE TABLE analytics_intake.game_events (
    -- A hash of the call's identity: application_id, actor_id, session_id, client_sequence and timestamp_ms.
    event_id          uuid PRIMARY KEY,
    ingestion_id      uuid NOT NULL,
    received_at       timestamptz NOT NULL,
    timestamp_ms      bigint NOT NULL,
    client_sequence   bigint NOT NULL,
    sample_rate       double precision NOT NULL,
    sign_in_source    integer NOT NULL,
    type_number       integer NOT NULL,
    event_type        text NOT NULL,
    application_id    text NOT NULL,
    actor_type        text NOT NULL DEFAULT 'player',
    actor_id          text COLLATE "C" NOT NULL,
    session_id        text NOT NULL,
    processing_status text NOT NULL DEFAULT 'pending',
    categories        text[],
    payload           jsonb NOT NULL
);
CREATE INDEX ON analytics_intake.game_events (actor_id);
CREATE INDEX ON analytics_intake.game_events (received_at);
CREATE TRIGGER refuse_change BEFORE UPDATE ON analytics_intake.game_events
    FOR EACH ROW EXECUTE FUNCTION analytics_intake.refuse_change();

-- Every rate that was ever set. The latest for a type is in force; 0 blocks it.
CREATE TABLE analytics_intake.game_sample_rates (
    application_id text NOT NULL,
    type_number    integer NOT NULL,
    set_at         timestamptz NOT NULL DEFAULT clock_timestamp(),
    sample_rate    double precision NOT NULL CHECK (sample_rate BETWEEN 0 AND 1),
    PRIMARY KEY (application_id, type_number, set_at)
);

-- The latest diagnostics of each installation. Its id is random, and names no player.
CREATE TABLE analytics_intake.game_devices (
    application_id  text NOT NULL,
    device_id       uuid NOT NULL,
    reported_at     timestamptz NOT NULL DEFAULT now(),
    events_tracked  bigint NOT NULL,
    events_lost     bigint NOT NULL,
    diagnostics     jsonb NOT NULL,
    PRIMARY KEY (application_id, device_id)
);

-- Tokens that are revoked one by one. The token itself is not kept.
CREATE TABLE analytics_intake.issued_tokens (
    token_id       text PRIMARY KEY,
    principal_type text NOT NULL,
    subject        text NOT NULL,
    organisation   text,
    issued_at      timestamptz NOT NULL DEFAULT now(),
    revoked_at     timestamptz
);
