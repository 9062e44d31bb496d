CREATE TABLE analytics_intake.assets (
    asset_uuid   uuid PRIMARY KEY,
    organisation text NOT NULL,
    added_at     timestamptz NOT NULL DEFAULT now(),
    revoked_at   timestamptz
);

CREATE TABLE analytics_intake.asset_certificates (
    serial_number numeric PRIMARY KEY,
    asset_uuid    uuid NOT NULL REFERENCES analytics_intake.assets,
    expires_at    timestamptz NOT NULL,
    revoked_at    timestamptz
);
CREATE INDEX ON analytics_intake.asset_certificates (asset_uuid);

-- Signed when a certificate is revoked, so that the broker's host needs no CA key. It has one row.
CREATE TABLE analytics_intake.revocation_list (
    only_row boolean PRIMARY KEY DEFAULT true CHECK (only_row),
    pem      text NOT NULL
);

CREATE TABLE analytics_intake.flight_sessions (
    session_uuid          uuid PRIMARY KEY DEFAULT gen_random_uuid(),
    asset_uuid            uuid NOT NULL REFERENCES analytics_intake.assets,
    idempotency_key       text NOT NULL,
    started_at            timestamptz NOT NULL,
    created_at            timestamptz NOT NULL DEFAULT now(),
    first_sequence_number bigint NOT NULL,
    -- Every sequence up to the watermark has a disposition. It starts one below the first.
    watermark             bigint NOT NULL,
    highest_sequence      bigint NOT NULL,
    stored_count          bigint NOT NULL DEFAULT 0,
    rejected_count        bigint NOT NULL DEFAULT 0,
    abandoned_count       numeric NOT NULL DEFAULT 0,
    duplicate_count       bigint NOT NULL DEFAULT 0,
    -- Since when the watermark has stood below a hole.
    waiting_since         timestamptz,
    stalled_at            timestamptz,
    adapter_status        jsonb,
    status_received_at    timestamptz,
    UNIQUE (asset_uuid, idempotency_key)
) WITH (fillfactor = 70);
CREATE INDEX ON analytics_intake.flight_sessions (created_at);
CREATE INDEX ON analytics_intake.flight_sessions (waiting_since) WHERE waiting_since IS NOT NULL;
CREATE INDEX ON analytics_intake.flight_sessions (status_received_at);

-- Ranges of one session never overlap: they are written only while the session's row is locked.
CREATE TABLE analytics_intake.ingest_ledger (
    session_uuid  uuid NOT NULL,
    from_sequence bigint NOT NULL,
    to_sequence   bigint NOT NULL CHECK (to_sequence >= from_sequence),
    disposition   text NOT NULL CHECK (disposition IN ('stored', 'rejected', 'abandoned')),
    reason        text,
    recorded_at   timestamptz NOT NULL DEFAULT now(),
    PRIMARY KEY (session_uuid, from_sequence)
);

CREATE TABLE analytics_intake.telemetry_frames (
    session_uuid              uuid NOT NULL,
    sequence_number           bigint NOT NULL,
    asset_uuid                uuid NOT NULL,
    event_id                  uuid NOT NULL,
    timestamp                 timestamptz NOT NULL,
    schema_version            integer NOT NULL,
    latitude                  double precision,
    longitude                 double precision,
    altitude_agl              double precision,
    absolute_altitude_m       double precision,
    heading                   double precision,
    horizontal_speed          double precision,
    vertical_speed            double precision,
    velocity_north_mps        double precision,
    velocity_east_mps         double precision,
    velocity_down_mps         double precision,
    roll_deg                  double precision,
    pitch_deg                 double precision,
    yaw_deg                   double precision,
    rollspeed                 double precision,
    pitchspeed                double precision,
    yawspeed                  double precision,
    airspeed_mps              double precision,
    groundspeed_mps           double precision,
    climb_mps                 double precision,
    battery_temperature_cdegc double precision,
    battery_voltage0_mv       double precision,
    battery_voltage_v         double precision,
    battery_current_a         double precision,
    battery_remaining_percent double precision,
    gps_fix_type              integer,
    satellites_visible        integer,
    is_armed                  boolean,
    is_in_air                 boolean,
    asset_uin                 text,
    flight_mode               text,
    status_text               text,
    received_at               timestamptz NOT NULL DEFAULT now(),
    PRIMARY KEY (session_uuid, sequence_number)
);
CREATE INDEX ON analytics_intake.telemetry_frames (received_at);
CREATE TRIGGER refuse_change BEFORE UPDATE ON analytics_intake.telemetry_frames
    FOR EACH ROW EXECUTE FUNCTION analytics_intake.refuse_change();

CREATE TABLE analytics_intake.source_gaps (
    session_uuid    uuid NOT NULL,
    from_sequence   bigint NOT NULL,
    to_sequence     bigint NOT NULL,
    reason          text NOT NULL,
    declared_at     timestamptz,
    received_at     timestamptz NOT NULL DEFAULT now(),
    -- How many of these sequences had no disposition yet.
    abandoned_count numeric NOT NULL,
    PRIMARY KEY (session_uuid, from_sequence, to_sequence)
);
CREATE INDEX ON analytics_intake.source_gaps (received_at);

-- The bodies of messages that were not stored. A repeat only counts.
CREATE TABLE analytics_intake.frame_audit (
    asset_uuid      uuid NOT NULL,
    body_hash       bytea NOT NULL,
    kind            text NOT NULL
        CHECK (kind IN ('rejected', 'unattributed', 'after_gap', 'below_first', 'conflicting')),
    session_uuid    uuid,
    sequence_number bigint,
    event_id        uuid,
    reason          text NOT NULL,
    body            bytea NOT NULL,
    times           bigint NOT NULL,
    received_at     timestamptz NOT NULL DEFAULT now(),
    PRIMARY KEY (asset_uuid, body_hash)
);
CREATE INDEX ON analytics_intake.frame_audit (received_at);
