-- The tables in `store` are an index of the run folders. The views are the documented interface.
CREATE SCHEMA store;

CREATE TABLE store.format (version INTEGER NOT NULL);

CREATE TABLE store.runs (
    id VARCHAR NOT NULL,
    stamp VARCHAR NOT NULL, -- changes whenever the folder's record does
    record JSON NOT NULL
);

CREATE TABLE store.scores (
    run VARCHAR NOT NULL,
    test VARCHAR NOT NULL,
    test_hash VARCHAR NOT NULL,
    metric VARCHAR NOT NULL,
    score DOUBLE NOT NULL CHECK (isfinite(score)),
    signature VARCHAR NOT NULL,
    statistics BLOB NOT NULL -- [segments, k], in NumPy's .npy format
);

CREATE VIEW runs AS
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
    record -> 'stats' AS stats
FROM store.runs;

CREATE VIEW scores AS
SELECT s.run, r.name, r.system, r.team, r.task, s.test, s.metric, s.score, s.signature, s.test_hash
FROM store.scores AS s
JOIN main.runs AS r ON r.id = s.run
WHERE NOT r.withdrawn;

CREATE VIEW curves AS
SELECT
    id AS run,
    CAST(point ->> 'step' AS BIGINT) AS step,
    CAST(point ->> 'seconds' AS DOUBLE) AS seconds,
    CAST(point ->> 'train_loss' AS DOUBLE) AS train_loss,
    CAST(point ->> 'dev_loss' AS DOUBLE) AS dev_loss
FROM (SELECT id, unnest(record -> '$.stats.curve[*]') AS point FROM store.runs);
