-- The tables in `store` are an index of the run folders. The views are the documented interface.
DROP SCHEMA IF EXISTS store CASCADE;
CREATE SCHEMA store;

CREATE TABLE store.format (version INTEGER NOT NULL);

CREATE TABLE store.stamps (
    id VARCHAR NOT NULL,
    stamp VARCHAR NOT NULL -- changes whenever the run's record or statistics do
);

CREATE TABLE store.runs (id VARCHAR NOT NULL, record JSON NOT NULL);

CREATE TABLE store.unreadable (id VARCHAR NOT NULL, task VARCHAR);

CREATE TABLE store.replaced (run VARCHAR NOT NULL, replaced_by VARCHAR NOT NULL);

CREATE TABLE store.scores (
    run VARCHAR NOT NULL,
    test VARCHAR NOT NULL,
    test_hash VARCHAR NOT NULL,
    metric VARCHAR NOT NULL,
    score DOUBLE NOT NULL CHECK (isfinite(score)),
    signature VARCHAR NOT NULL,
    statistics BLOB -- [segments, k], in NumPy's .npy format; NULL if the run has lost them
);

CREATE OR REPLACE VIEW runs AS
SELECT
    id,
    record ->> 'name' AS name,
    record ->> 'system' AS system,
    record ->> 'team' AS team,
    record ->> 'role' AS role,
    record ->> 'task' AS task,
    record ->> 'source' AS source,
    record ->> 'target' AS target,
    CAST(record ->> 'seed' AS BIGINT) AS seed,
    record ->> 'status' AS status,
    CAST(record ->> 'withdrawn' AS BOOLEAN) AS withdrawn,
    record ->> 'fingerprint' AS fingerprint,
    CAST(record ->> 'created' AS TIMESTAMP) AS created,
    record -> 'options' AS options,
    record -> 'stats' AS stats,
    replaced_by
FROM store.runs
LEFT JOIN store.replaced ON run = id;

CREATE OR REPLACE VIEW scores AS
SELECT s.run, r.name, r.system, r.team, r.task, s.test, s.metric, s.score, s.signature, s.test_hash
FROM store.scores AS s
JOIN main.runs AS r ON r.id = s.run
WHERE NOT r.withdrawn AND r.replaced_by IS NULL;

CREATE OR REPLACE VIEW curves AS
SELECT
    id AS run,
    CAST(point ->> 'step' AS BIGINT) AS step,
    CAST(point ->> 'seconds' AS DOUBLE) AS seconds,
    CAST(point ->> 'train_loss' AS DOUBLE) AS train_loss,
    CAST(point ->> 'dev_loss' AS DOUBLE) AS dev_loss
FROM (SELECT id, unnest(record -> '$.stats.curve[*]') AS point FROM store.runs);
