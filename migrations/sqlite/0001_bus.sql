-- Times are milliseconds since 1970. Run and message ids sort by time, so every index on the commit path appends.

CREATE TABLE installation (
    id         INTEGER PRIMARY KEY CHECK (id = 1),
    -- Sealed with the secret key, so opening it also proves that the key is the right one.
    seed       BLOB NOT NULL,
    -- Counts the saves of all Applications.
    edition    INTEGER NOT NULL DEFAULT 0,
    -- A node owns the runs that it has in memory, under a lease that is new at each start.
    last_lease INTEGER NOT NULL DEFAULT 0
) STRICT;

CREATE TABLE applications (
    id                INTEGER PRIMARY KEY,
    name              TEXT NOT NULL UNIQUE,
    revision          INTEGER NOT NULL,
    -- Its history and its runs outlive it.
    deleted           INTEGER NOT NULL DEFAULT 0,
    variables         TEXT NOT NULL DEFAULT 'null',
    variables_version INTEGER NOT NULL DEFAULT 0
) STRICT;

CREATE TABLE revisions (
    application_id INTEGER NOT NULL,
    number         INTEGER NOT NULL,
    saved_at       INTEGER NOT NULL,
    author         TEXT NOT NULL,
    document       TEXT NOT NULL,
    secrets        BLOB NOT NULL,
    PRIMARY KEY (application_id, number)
) STRICT;

-- A row outlives its port, since runs and the ledger refer to it.
CREATE TABLE ports (
    id             INTEGER PRIMARY KEY,
    application_id INTEGER NOT NULL,
    name           TEXT NOT NULL,
    ordered        INTEGER NOT NULL,
    -- The last place that a run was given in the port's order.
    last_position  INTEGER NOT NULL DEFAULT 0,
    checkpoint     TEXT,
    UNIQUE (application_id, name)
) STRICT;

-- The messages of unfinished runs, each stored once. The runs that share one have ids from first_run to last_run,
-- which finds them without an index.
CREATE TABLE messages (
    id           INTEGER PRIMARY KEY,
    first_run    INTEGER NOT NULL,
    last_run     INTEGER NOT NULL,
    envelope     TEXT NOT NULL,
    content_type TEXT,
    -- Whether the body is its length, in four bytes from the lowest, and an LZ4 block.
    packed       INTEGER NOT NULL,
    body         BLOB NOT NULL
) STRICT;

-- What follows the first 4 MiB of a body. `total` is the size of all of it.
CREATE TABLE message_parts (
    message_id INTEGER NOT NULL,
    start      INTEGER NOT NULL,
    total      INTEGER NOT NULL,
    bytes      BLOB NOT NULL,
    PRIMARY KEY (message_id, start)
) STRICT;

-- Runs that are waiting or held.
CREATE TABLE pending (
    id           INTEGER PRIMARY KEY,
    port_id      INTEGER NOT NULL,
    status       INTEGER NOT NULL,
    flow_id      INTEGER NOT NULL,
    parent_id    INTEGER,
    message_type TEXT,
    error        TEXT,
    terms        TEXT NOT NULL,
    owner        INTEGER,
    -- NULL while it is held, or behind another run with its ordering key.
    due_at       INTEGER,
    ordering_key BLOB,
    -- Its place within its key, in commit order. An item of a split has the place of the run that was split.
    position     INTEGER NOT NULL,
    message_id   INTEGER,
    size         INTEGER NOT NULL,
    -- Its sender was refused and still has the message.
    refused      INTEGER NOT NULL,
    -- It may have been sent without a record of that.
    interrupted  INTEGER NOT NULL,
    progress     TEXT NOT NULL,
    -- Its error without what is particular to the message, for grouping held runs.
    cause        TEXT
) STRICT;

-- A run that goes straight from memory to its port is in none of these.
CREATE INDEX pending_due ON pending (port_id, due_at, id) WHERE owner IS NULL AND due_at IS NOT NULL;
CREATE INDEX pending_order ON pending (port_id, ordering_key, position, id) WHERE ordering_key IS NOT NULL;
CREATE INDEX pending_held ON pending (id) WHERE status <> 0;

-- What Tracking keeps of runs that have ended.
CREATE TABLE finished (
    id           INTEGER PRIMARY KEY,
    port_id      INTEGER NOT NULL,
    status       INTEGER NOT NULL,
    flow_id      INTEGER NOT NULL,
    parent_id    INTEGER,
    message_type TEXT,
    error        TEXT,
    terms        TEXT NOT NULL,
    steps        TEXT NOT NULL
) STRICT;

CREATE TABLE step_bodies (
    run_id       INTEGER NOT NULL,
    step         INTEGER NOT NULL,
    -- For a message that entered a leg at this step.
    envelope     TEXT,
    content_type TEXT,
    body         BLOB NOT NULL,
    PRIMARY KEY (run_id, step)
) STRICT;

-- Each node counts in rows of its own, so that nodes never wait for each other. Only the sums mean anything.
CREATE TABLE ledger (
    port_id INTEGER NOT NULL,
    status  INTEGER NOT NULL,
    node    INTEGER NOT NULL,
    runs    INTEGER NOT NULL,
    PRIMARY KEY (port_id, status, node)
) STRICT, WITHOUT ROWID;

-- Deduplication keys, and the claims of sources that have not been removed yet.
CREATE TABLE receipts (
    key        BLOB PRIMARY KEY,
    flow_id    INTEGER NOT NULL,
    expires_at INTEGER NOT NULL
) STRICT, WITHOUT ROWID;

CREATE INDEX receipts_expiry ON receipts (expires_at);
