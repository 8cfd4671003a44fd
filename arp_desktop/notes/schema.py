"""The format of notes.db. Each script takes it one version up."""

from arp_desktop.notes import search

MIGRATIONS = [
    """
    CREATE TABLE notes (
        id INTEGER PRIMARY KEY AUTOINCREMENT, -- never reused, so a stale id cannot retag another note
        source_path TEXT NOT NULL UNIQUE,
        project TEXT,
        tier TEXT NOT NULL,
        tags TEXT NOT NULL,
        created_at REAL NOT NULL,
        source_did TEXT,
        connection_id TEXT,
        origin TEXT UNIQUE,
        stated TEXT,
        text TEXT NOT NULL
    );
    CREATE INDEX notes_by_project ON notes (project);
    """,
    f"""
    DROP TABLE IF EXISTS note_index;
    CREATE TABLE folders (
        id INTEGER PRIMARY KEY AUTOINCREMENT,
        path BLOB NOT NULL UNIQUE,
        project TEXT,
        subfolders TEXT NOT NULL, -- JSON: the project of each ticked subfolder
        identity TEXT NOT NULL    -- its device and inode, which an empty mount point lacks
    );
    -- All that a followed folder held when it was last looked at.
    CREATE TABLE files (
        folder INTEGER NOT NULL REFERENCES folders ON DELETE CASCADE,
        parent BLOB NOT NULL,
        path BLOB NOT NULL,       -- below the folder, with / between names and after a subfolder
        stamp TEXT NOT NULL,
        digest TEXT NOT NULL,
        note INTEGER,
        left_out TEXT,
        PRIMARY KEY (folder, parent, path)
    ) WITHOUT ROWID;
    CREATE INDEX files_by_note ON files (note) WHERE note NOT NULL;
    CREATE INDEX files_left_out ON files (folder, left_out) WHERE left_out NOT NULL;
    -- Notes whose file has gone, or that were forgotten. They keep no text, name or path.
    CREATE TABLE former_notes (
        id INTEGER PRIMARY KEY,
        source_path TEXT NOT NULL,
        created_at REAL NOT NULL,
        details TEXT NOT NULL,
        forgotten INTEGER NOT NULL
    );
    CREATE TABLE traces (
        sign INTEGER NOT NULL,
        hash INTEGER NOT NULL,
        note INTEGER NOT NULL,
        PRIMARY KEY (sign, hash, note)
    ) WITHOUT ROWID;
    CREATE INDEX traces_by_note ON traces (note);

    ALTER TABLE notes ADD COLUMN folder INTEGER;
    ALTER TABLE notes ADD COLUMN visible TEXT; -- NULL where it equals the text
    ALTER TABLE notes ADD COLUMN details TEXT; -- NULL until `upgrade` has read the note; it replaces `stated`
    ALTER TABLE notes ADD COLUMN has_holds INTEGER NOT NULL DEFAULT 0;
    CREATE INDEX notes_by_folder ON notes (folder) WHERE folder NOT NULL;
    CREATE INDEX notes_with_holds ON notes (id) WHERE has_holds;
    CREATE INDEX notes_to_upgrade ON notes (id) WHERE details IS NULL;
    {search.SCHEMA}""",
]
