CREATE TABLE analytics_intake.mobile_event_batches (
    ingestion_id      uuid PRIMARY KEY,
    batch_id          uuid,
    application_id    text NOT NULL,
    actor_type        text NOT NULL,
    actor_id          text COLLATE "C",
    sent_at           timestamptz,
    received_at       timestamptz NOT NULL,
    submitted_count   integer NOT NULL,
    accepted_count    integer NOT NULL,
    duplicate_count   integer NOT NULL,
    rejected_count    integer NOT NULL,
    -- With the rejections, this is enough to give a redelivered ingestion its first answer again.
    duplicate_indexes smallint[] NOT NULL,
    CHECK (submitted_count = accepted_count + duplicate_count + rejected_count)
);
CREATE INDEX ON analytics_intake.mobile_event_batches (actor_id);
CREATE INDEX ON analytics_intake.mobile_event_batches (received_at);

CREATE TABLE analytics_intake.mobile_events (
    event_id                uuid PRIMARY KEY,
    ingestion_id            uuid NOT NULL,
    received_at             timestamptz NOT NULL,
    occurred_at             timestamptz NOT NULL,
    client_sequence         bigint NOT NULL,
    application_session_id  uuid NOT NULL,
    game_session_id         uuid,
    group_session_id        uuid,
    timezone_offset_minutes smallint NOT NULL,
    schema_version          smallint NOT NULL,
    event_type              text NOT NULL,
    application_id          text NOT NULL,
    actor_type              text NOT NULL,
    actor_id                text COLLATE "C" NOT NULL,
    processing_status       text NOT NULL DEFAULT 'pending',
    context                 jsonb NOT NULL,
    consent                 jsonb NOT NULL,
    payload                 jsonb NOT NULL
);
CREATE INDEX ON analytics_intake.mobile_events (actor_id);
CREATE INDEX ON analytics_intake.mobile_events (received_at);

-- Metadata only. A column is NULL where the submitted value was not plainly harmless.
CREATE TABLE analytics_intake.mobile_event_rejections (
    ingestion_id    uuid NOT NULL,
    event_index     smallint NOT NULL,
    batch_id        uuid,
    event_id        uuid,
    application_id  text NOT NULL,
    actor_type      text NOT NULL,
    actor_id        text COLLATE "C",
    event_type      text,
    app_version     text,
    session_id      text,
    client_sequence bigint,
    code            text NOT NULL,
    message         text NOT NULL,
    retryable       boolean NOT NULL,
    rejected_at     timestamptz NOT NULL,
    PRIMARY KEY (ingestion_id, event_index)
);
CREATE INDEX ON analytics_intake.mobile_event_rejections (event_id);
CREATE INDEX ON analytics_intake.mobile_event_rejections (actor_id);
CREATE INDEX ON analytics_intake.mobile_event_rejections (rejected_at);

CREATE FUNCTION analytics_intake.refuse_change() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    IF to_jsonb(NEW) - 'processing_status' IS DISTINCT FROM to_jsonb(OLD) - 'processing_status' THEN
        RAISE 'the content of a row in % cannot change', TG_TABLE_NAME USING ERRCODE = 'restrict_violation';
    END IF;
    RETURN NEW;
END $$;
CREATE TRIGGER refuse_change BEFORE UPDATE ON analytics_intake.mobile_events
    FOR EACH ROW EXECUTE FUNCTION analytics_intake.refuse_change();

-- The ids of deleted events, so that a replay is still a duplicate. A subject is the keyed hash of an actor.
CREATE TABLE analytics_intake.retired_events (
    event_id uuid PRIMARY KEY,
    subject  bytea NOT NULL
);

CREATE TABLE analytics_intake.erasures (
    subject   bytea PRIMARY KEY,
    key_id    text NOT NULL,
    erased_at timestamptz NOT NULL
);

CREATE TABLE analytics_intake.erased_sessions (
    session bytea PRIMARY KEY -- the keyed hash of an actor and a session id
);

CREATE TABLE analytics_intake.vendor_members (
    member_id text PRIMARY KEY,
    vendor_id text NOT NULL,
    added_at  timestamptz NOT NULL DEFAULT now()
);

-- The highest version applies. With no row, the built-in catalog does.
CREATE TABLE analytics_intake.catalogs (
    version   integer PRIMARY KEY,
    source    text NOT NULL,
    pushed_at timestamptz NOT NULL DEFAULT now()
);
