-- Times are Unix seconds unless a comment says otherwise. Blobs are little-endian arrays.

CREATE TABLE settings (name TEXT PRIMARY KEY, json BLOB NOT NULL) WITHOUT ROWID;

-- `classes` and `channels` are JSON lists, so that counts can be read without loading the model.
CREATE TABLE models (fingerprint TEXT PRIMARY KEY, classes TEXT NOT NULL, channels TEXT NOT NULL, file BLOB NOT NULL);

-- How far each file or sender has been counted. Written in the transaction that adds its counts.
CREATE TABLE streams (
    id TEXT PRIMARY KEY,
    source TEXT NOT NULL,
    events INTEGER NOT NULL,
    clock INTEGER NOT NULL,    -- microseconds: acquisition time reached
    next INTEGER NOT NULL,     -- senders: the sequence number to come
    origin INTEGER NOT NULL,   -- files: microseconds at the start
    digest TEXT NOT NULL,      -- files: hash of the events counted
    path TEXT NOT NULL,
    done INTEGER NOT NULL
) WITHOUT ROWID;

-- Files that need not be read again while they stay as they are.
CREATE TABLE files (path TEXT PRIMARY KEY, size INTEGER NOT NULL, modified_ns INTEGER NOT NULL) WITHOUT ROWID;

-- Recordings, and how many events of each are counted.
CREATE TABLE recordings (
    path TEXT PRIMARY KEY,
    events INTEGER NOT NULL,
    microseconds INTEGER NOT NULL,
    volume_ml REAL,
    lost INTEGER NOT NULL,
    closed INTEGER NOT NULL
) WITHOUT ROWID;

CREATE TABLE windows (
    start INTEGER NOT NULL,
    source TEXT NOT NULL,
    model TEXT NOT NULL,
    events INTEGER NOT NULL,
    telling INTEGER NOT NULL,  -- whether it has events, water or losses
    -- int64 microseconds, femtolitres, unmetered, saturated and lost events, and lost batches; float64 drift;
    -- int64 counts of the model's classes, invalid and unknown
    record BLOB NOT NULL,
    PRIMARY KEY (start, source, model)
) WITHOUT ROWID;

-- A window that has nothing but time says nothing about the water.
CREATE VIEW reported AS SELECT * FROM windows WHERE telling;
CREATE INDEX by_source ON windows (source, start, events, telling);

CREATE TABLE samples (
    start INTEGER NOT NULL,
    source TEXT NOT NULL,
    model TEXT NOT NULL,
    events BLOB NOT NULL,      -- float32 rows: priority, label, the model's channels
    PRIMARY KEY (start, source, model)
);

-- One row for each column of each log. Later rows win where their times overlap.
CREATE TABLE underway (
    log TEXT NOT NULL,
    name TEXT NOT NULL,
    max_gap REAL NOT NULL,
    first REAL NOT NULL,
    last REAL NOT NULL,
    times BLOB NOT NULL,       -- float64
    readings NOT NULL          -- a float64 blob, or JSON text for a column of text
);
