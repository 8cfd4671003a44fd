"""A KyberBot on loopback, with its folder, its database and its quirks.

async with KyberBot(tmp_path / "atlas") as bot:
    bot.add("We hired an ML lead", project="alpha")
    agent = open_answerer(bot.answerer, tmp_path / "data", http)
"""

import asyncio
import json
import re
import shutil
import sqlite3
import uuid
from contextlib import closing
from datetime import UTC, datetime, timedelta
from types import SimpleNamespace

from aiohttp import web

from arp_desktop.control.answerers import KyberBotAnswerer

ENDPOINTS = ["notes.search", "notes.read", "knowledge.query"]
LONG_AGO = datetime(2026, 3, 1, tzinfo=UTC)

_STAMPS = "project_id TEXT, classification TEXT, tags_json TEXT, connection_id TEXT, source_did TEXT"
_SCHEMA = f"""
    CREATE TABLE timeline_events (id INTEGER PRIMARY KEY AUTOINCREMENT, type TEXT, timestamp TEXT, title TEXT,
        summary TEXT, source_path TEXT UNIQUE, last_enriched TEXT, topics_json TEXT DEFAULT '[]', {_STAMPS});
    CREATE TABLE facts (id INTEGER PRIMARY KEY AUTOINCREMENT, content TEXT, source_path TEXT UNIQUE,
        source_conversation_id TEXT, timestamp TEXT, is_latest INTEGER DEFAULT 1, superseded_by INTEGER,
        expires_at TEXT, is_retracted INTEGER DEFAULT 0, {_STAMPS});
    CREATE INDEX facts_by_conversation ON facts (source_conversation_id);
    CREATE VIRTUAL TABLE facts_fts USING fts5(content, entities);
    CREATE TRIGGER fact_indexed AFTER INSERT ON facts BEGIN
        INSERT INTO facts_fts (rowid, content, entities) VALUES (new.id, new.content, '[]'); END"""
_CURRENT = "coalesce(is_retracted, 0) = 0 AND coalesce(is_latest, 1) = 1"


class _Listener:
    port = 0
    _runner = None

    async def start(self):
        """On a free port at first, and on the same one after a stop."""
        app = web.Application(client_max_size=100 * 1024)
        app.router.add_route("*", "/{path:.*}", self._handle)
        self._runner = web.AppRunner(app, handler_cancellation=True, shutdown_timeout=0.01, access_log=None)
        await self._runner.setup()
        await web.TCPSite(self._runner, "127.0.0.1", self.port).start()
        self.port = self._runner.addresses[0][1]
        self._started()
        return self

    async def stop(self):
        """Requests in flight are cut off."""
        if self._runner:
            runner, self._runner = self._runner, None
            await runner.cleanup()

    __aenter__ = start

    async def __aexit__(self, *_):
        await self.stop()


class KyberBot(_Listener):
    """`semantic` stands for ChromaDB. `database` is copied. These may be changed at any time:

    reply     the chat's answer, or a function of the prompt
    delay_s   how long each POST takes
    fault     for POSTs: "hang", "rubbish", "error", "cut" or "huge"
    faulty    the routes that `fault` and `delay_s` apply to, by the ends of their paths; None is every POST
    """

    def __init__(self, root, *, name="Atlas", token="kyberbot-secret", semantic=False, database=None):
        self.root, self.name, self.token, self.semantic = root, name, token, semantic
        self.answerer = KyberBotAnswerer(str(root))
        self.reply = "Hello from KyberBot."
        self.delay_s = 0
        self.fault = None
        self.faulty = None
        self.requests = []
        # What ChromaDB holds: a copy from when each row was stored, which later changes never reach.
        self.documents = []
        self.database = root / "data" / "timeline.db"
        self.database.parent.mkdir(parents=True)
        if database:
            shutil.copyfile(database, self.database)
        with closing(sqlite3.connect(self.database)) as db:
            db.executescript("PRAGMA journal_mode=WAL;" + ("" if database else _SCHEMA))
        for row in self.sql("SELECT * FROM timeline_events"):
            self._embed(row["source_path"], row["summary"], row["project_id"], row["timestamp"])
        for row in self.sql("SELECT * FROM facts"):
            self._embed(row["source_path"], row["content"], row["project_id"], row["timestamp"])

    def asked(self, route):
        """The bodies sent to the route whose path ends so, such as "chat" or "notes.search"."""
        return [body for path, body in self.requests if path.endswith(route)]

    def sql(self, statement, *values):
        with closing(sqlite3.connect(self.database)) as db, db:
            db.row_factory = sqlite3.Row
            db.execute("PRAGMA synchronous=OFF")
            return db.execute(statement, values).fetchall()

    def add(self, text, project=None, tier=None, tags=(), *, response="", channel="terminal", facts=None,
            source_did=None, connection_id=None, at=LONG_AGO, repeat=False, name=None):  # fmt: skip
        """A conversation and its facts, by default one that repeats the text. Returns their paths.

        A `repeat` gets no timeline event, but is embedded and has its facts.
        """
        parent = f"{channel}/{name or uuid.uuid4()}"
        path = f"channel://{parent}"
        timestamp = at.isoformat(timespec="milliseconds").replace("+00:00", "Z")
        stamps = {"project_id": project, "classification": tier, "tags_json": json.dumps(list(tags))}
        stamps |= {"connection_id": connection_id, "source_did": source_did, "timestamp": timestamp}
        title = f"[{channel}] {text if len(text) <= 100 else text[:97] + '...'}"
        event = {"type": "conversation", "title": title, "summary": response[:2000], "source_path": path}
        if not repeat:
            self._insert("timeline_events", event | stamps)
        whole = f"User: {text}\n\nAssistant: {response}"
        if len(whole) <= 250:
            self._embed(path, whole, project, timestamp)
        else:
            for number, segment in enumerate(_segments(whole)):
                self._embed(f"{path}/seg_{number}", segment, project, timestamp)
        fact_paths = []
        for number, content in enumerate([text[:200]] if facts is None else facts):
            fact_paths.append(f"realtime://{parent}/{number}")
            fact = {"content": content, "source_path": fact_paths[-1], "source_conversation_id": parent}
            self._insert("facts", fact | stamps)
            self._embed(fact_paths[-1], content, project, timestamp)
        return SimpleNamespace(conversation=path, facts=fact_paths, fact=next(iter(fact_paths), None))

    def add_sleep_fact(self, memory, content):
        """As the sleep agent does: with none of the conversation's tags."""
        parent = memory.conversation.removeprefix("channel://")
        fact = {"content": content, "source_path": f"fact://{parent}/0", "source_conversation_id": parent}
        self._insert("facts", fact | {"timestamp": LONG_AGO.isoformat()})
        return fact["source_path"]

    def sleep(self, memory, summary, tags=("misc",)):
        """The sleep cycle puts a model's summary and tags in place of the event's own. None skips a step."""
        change = """summary = coalesce(?, summary), tags_json = coalesce(?, tags_json),
            last_enriched = datetime(coalesce(last_enriched, 'now'), '+3 hours')"""
        where = "source_path = ?"
        self.sql(
            f"UPDATE timeline_events SET {change} WHERE {where}",
            summary,
            tags and json.dumps(tags),
            memory.conversation,
        )

    def supersede(self, old_fact, new_fact):
        newer = "(SELECT id FROM facts WHERE source_path = ?)"
        self.sql(
            f"UPDATE facts SET is_latest = 0, superseded_by = {newer} WHERE source_path = ?",
            new_fact,
            old_fact,
        )

    def write_config(self, port):
        (self.root / "identity.yaml").write_text(f"agent_name: {self.name}\nserver:\n  port: {port}\n")
        (self.root / ".env").write_text(f"KYBERBOT_API_TOKEN={self.token or ''}\n")

    async def serve(self, request, path, tokens):
        if any(tokens) and request.headers.get("Authorization") not in [f"Bearer {t}" for t in tokens if t]:
            return web.json_response({"error": "Unauthorized", "message": "Invalid API token"}, status=401)
        if path == "/api/arp/health":
            return web.json_response({"ok": True, "endpoints": ENDPOINTS})
        if request.method != "POST":
            raise web.HTTPNotFound
        body = await request.json()
        self.requests.append((path, body))
        if self.faulty is None or path.endswith(tuple(self.faulty)):
            await asyncio.sleep(self.delay_s)
            if self.fault:
                return await self._misbehave(request)
        if path == "/api/web/chat":
            return await self._chat(request, body)
        if path == "/api/web/manage/remember":
            return self._remember(body)
        if path.removeprefix("/api/arp/") in ENDPOINTS:
            status, answer = self._typed(path.removeprefix("/api/arp/"), body)
            return web.json_response({"ok": status == 200} | answer, status=status)
        raise web.HTTPNotFound

    def _started(self):
        self.write_config(self.port)

    async def _handle(self, request):
        if request.path == "/health":
            return web.json_response({"status": "ok", "channels": [], "services": []})
        return await self.serve(request, request.path, [self.token])

    def _insert(self, table, row):
        self.sql(
            f"INSERT INTO {table} ({', '.join(row)}) VALUES ({', '.join('?' * len(row))})", *row.values()
        )

    def _embed(self, path, content, project, timestamp):
        """Its chunker joins sentences with one space. Hits carry no labels."""
        content = re.sub(r"(?<=[.!?])\s+", " ", content).strip()
        item = {"id": re.sub(r"\W", "_", path), "content": content, "source_path": path}
        if len(content) >= 10:
            self.documents.append(item | {"timestamp": timestamp, "project_id": project})

    def _nearest(self, project, query, limit):
        words = set(re.findall(r"\w+", query.lower()))
        documents = [d for d in self.documents if self.semantic and d["project_id"] == project]
        return sorted(documents, key=lambda d: -len(words & set(re.findall(r"\w+", d["content"].lower()))))[
            :limit
        ]

    def _typed(self, action, body):
        project_field = "kb_id" if action == "knowledge.query" else "collection_id"
        for field in ("connection_id", project_field, "source_path" if action == "notes.read" else "query"):
            if not body.get(field):
                return 400, {"error": "bad_request", "reason": f"{field} required"}
        project, echo = body[project_field], {"connection_id": body["connection_id"]}
        # The real one meets a few kinds. The app sends none, so here every kind is unknown.
        for obligation in body.get("obligations") or ():
            reason = "obligation {0} unsatisfiable: unknown obligation type: {0}".format(obligation["type"])
            return 422, {"error": "obligation_unsatisfiable", "reason": reason} | echo
        if action == "notes.read":
            query = f"SELECT * FROM facts WHERE source_path = ? AND project_id = ? AND {_CURRENT}"
            if not (rows := self.sql(query, body["source_path"], project)):
                reason = "no row matches source_path within the requested collection_id"
                return 404, {"error": "not_found", "reason": reason} | echo
            answer = {"item": _item(rows[0])}
        elif action == "knowledge.query":
            nearest = self._nearest(project, body["query"], 10)
            sources = [{key: d[key] for key in ("source_path", "content", "project_id")} for d in nearest]
            answer = {"answer": "\n\n".join(source["content"] for source in sources), "sources": sources}
        else:
            limit = min(max(body.get("limit", 10), 1), 50)
            try:
                answer = {"items": self._nearest(project, body["query"], limit) or self._matches(body, limit)}
            except sqlite3.OperationalError:
                return 500, {"error": "internal", "reason": "unhandled error in ARP handler"}
        return 200, answer | {"redactions_applied": False}

    def _matches(self, body, limit):
        tags = [f"%{tag}%" for tag in body.get("tags") or ()]
        query = f"""SELECT facts.* FROM facts_fts JOIN facts ON facts.id = facts_fts.rowid
            WHERE facts_fts MATCH ? AND project_id = ? AND {_CURRENT}
            AND ({" OR ".join(["tags_json LIKE ?"] * len(tags)) or 1}) ORDER BY timestamp DESC LIMIT ?"""
        return [_item(row) for row in self.sql(query, body["query"], body["collection_id"], *tags, limit)]

    def _remember(self, body):
        text, metadata, now = body["text"], body.get("metadata", {}), datetime.now(UTC)
        since = (now - timedelta(minutes=2)).isoformat()
        recent = self.sql("SELECT title FROM timeline_events WHERE timestamp >= ?", since)
        title = text if len(text) <= 100 else text[:97] + "..."
        repeat = title.lower() in [row["title"].partition("] ")[2].lower() for row in recent]
        labels = metadata.get("project_id"), metadata.get("classification"), metadata.get("tags", ())
        more = {name: metadata.get(name) for name in ("source_did", "connection_id")}
        more |= {"response": body["response"], "channel": body["channel"], "at": now, "repeat": repeat}
        too_short = len(f"User: {text}\n\nAssistant: {body['response']}") < 50
        self.add(text, *labels, facts=[] if too_short else None, **more)
        return web.json_response({"ok": True})

    async def _chat(self, request, body):
        reply = self.reply(body["prompt"]) if callable(self.reply) else self.reply
        stream = await _event_stream(request)
        for name, data in (
            ("init", {"sessionId": "s1", "model": "sonnet"}),
            ("keepalive", {}),
            ("tool_end", {"id": "t1", "summary": "the output of a tool"}),
            ("text", {"text": reply}),
            ("result", {"usage": {}, "costUsd": None, "summary": reply}),
        ):
            await stream.write(f"event: {name}\ndata: {json.dumps(data, ensure_ascii=False)}\n\n".encode())
        return stream

    async def _misbehave(self, request):
        if self.fault == "hang":
            await asyncio.Future()
        if self.fault == "rubbish":
            return web.Response(body=b"<html>\xff private rubbish")
        if self.fault == "error" and not request.path.endswith("chat"):
            return web.json_response(
                {"ok": False, "error": "internal", "reason": "private trace"}, status=500
            )
        stream = await _event_stream(request)
        await stream.write(b'event: text\ndata: {"text": "private half"}\n\n')
        if self.fault == "error":
            await stream.write(b'event: error\ndata: {"message": "private trace"}\n\n')
        elif self.fault == "huge":
            await stream.write(b'event: result\ndata: {"summary": "' + b"x" * 3 * 2**20 + b'"}\n\n')
        else:
            request.transport.close()
        return stream


class Fleet(_Listener):
    """Several agents on one port. As in the real one, the root routes are the first agent's, and every
    route takes any agent's token. Give the `port` of a stopped KyberBot to take its place.
    """

    def __init__(self, bots, port=0):
        self.bots = bots
        self.port = port

    def _started(self):
        for bot in self.bots.values():
            bot.write_config(self.port)

    async def _handle(self, request):
        if request.path == "/health":
            agents = [{"name": name, "status": "running"} for name in self.bots]
            return web.json_response({"status": "ok", "mode": "fleet", "agents": agents})
        tokens = [bot.token for bot in self.bots.values()]
        for name, bot in self.bots.items():
            if request.path.startswith(f"/agent/{name}/"):
                return await bot.serve(request, request.path.removeprefix(f"/agent/{name}"), tokens)
        return await next(iter(self.bots.values())).serve(request, request.path, tokens)


def _segments(text):
    """About 250 characters each, to the end of a line or sentence if one is near, with 50 of overlap."""
    start = 0
    for _ in range(101):
        end = min(start + 250, len(text))
        if end < len(text):
            ahead = text[start : end + 50]
            sentence = re.search(r"[.!?]\s+[A-Z]", ahead)
            if ahead.rfind("\n") > 150:
                end = start + ahead.rfind("\n") + 1
            elif sentence and sentence.start() > 150:
                end = start + sentence.start() + 2
        yield text[start:end].strip()
        start = end - 50 if end - 50 > start else end
        if start >= len(text):
            return


def _item(row):
    item = {"id": str(row["id"])} | {k: row[k] for k in ("content", "source_path", "timestamp", "project_id")}
    return item | ({"classification": row["classification"]} if row["classification"] else {})


async def _event_stream(request):
    stream = web.StreamResponse(headers={"Content-Type": "text/event-stream"})
    await stream.prepare(request)
    return stream
