"""The gateway's database. It holds no private key, and of a session only a hash."""

MIGRATIONS = (
    """
    CREATE TABLE owners (did TEXT PRIMARY KEY);

    CREATE TABLE sessions (token_hash TEXT PRIMARY KEY, owner_did TEXT NOT NULL, expires REAL NOT NULL);

    CREATE TABLE agents (
        did TEXT PRIMARY KEY,
        owner_did TEXT NOT NULL REFERENCES owners,
        public_key TEXT NOT NULL,
        name TEXT NOT NULL,
        description TEXT NOT NULL,
        last_seen_at TEXT
    );

    CREATE TABLE invitations (
        id TEXT PRIMARY KEY,
        owner_did TEXT NOT NULL REFERENCES owners,
        connection_id TEXT NOT NULL,
        short_token TEXT NOT NULL UNIQUE,
        proposal BLOB NOT NULL,
        created_at TEXT NOT NULL,
        expires REAL NOT NULL,
        cancelled INTEGER NOT NULL DEFAULT 0
    );

    -- Outlives the connection, so that an invitation is good only once.
    CREATE TABLE accepted (connection_id TEXT PRIMARY KEY);

    -- One row for each owner, so two agents of one owner share theirs.
    CREATE TABLE connections (
        number INTEGER PRIMARY KEY AUTOINCREMENT,
        id TEXT NOT NULL,
        owner_did TEXT NOT NULL REFERENCES owners,
        agent_did TEXT NOT NULL REFERENCES agents ON DELETE CASCADE,
        peer_did TEXT NOT NULL,
        proposal BLOB NOT NULL,
        created_at TEXT NOT NULL,
        status TEXT NOT NULL DEFAULT 'active',
        revoke_reason TEXT,
        revoked_at TEXT,
        last_message_at TEXT,
        UNIQUE (owner_did, id)
    );

    CREATE TABLE queue (
        message_id TEXT PRIMARY KEY,
        agent_did TEXT NOT NULL REFERENCES agents ON DELETE CASCADE,
        frame BLOB NOT NULL,
        expires REAL NOT NULL
    );
    CREATE INDEX queue_by_agent ON queue (agent_did);

    CREATE TABLE audit (
        number INTEGER PRIMARY KEY AUTOINCREMENT,
        agent_did TEXT NOT NULL REFERENCES agents ON DELETE CASCADE,
        connection_id TEXT NOT NULL,
        decision TEXT NOT NULL,
        timestamp TEXT NOT NULL,
        entry BLOB NOT NULL
    );
    CREATE INDEX audit_by_chain ON audit (agent_did, connection_id)
    """,
)
