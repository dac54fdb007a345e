-- Users, tokens, logins and the like: few, small, and read by their key.
CREATE TABLE records (
    kind       TEXT NOT NULL,
    key        TEXT NOT NULL,
    value      TEXT NOT NULL,
    expires_at INTEGER,
    PRIMARY KEY (kind, key)
) STRICT, WITHOUT ROWID;

CREATE TABLE audit (
    id          INTEGER PRIMARY KEY,
    at          INTEGER NOT NULL,
    who         TEXT NOT NULL,
    action      TEXT NOT NULL,
    application TEXT,
    target      TEXT NOT NULL,
    status      INTEGER NOT NULL
) STRICT;

-- The search index: consecutive ranges of finished runs, each with a Bloom filter of what its runs can be found by.
-- A run that finishes inside a range counts as a change, and a filter is trusted only while it has seen them all.
CREATE TABLE blocks (
    last_id  INTEGER PRIMARY KEY,
    first_id INTEGER NOT NULL,
    changes  INTEGER NOT NULL
) STRICT;

CREATE TABLE block_filters (
    last_id INTEGER PRIMARY KEY,
    changes INTEGER NOT NULL,
    bits    BLOB NOT NULL
) STRICT;
