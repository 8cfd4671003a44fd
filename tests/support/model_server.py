"""An OpenAI-compatible endpoint on a port of its own, which records all that it is sent."""

import asyncio
import json

from aiohttp import web
from aiohttp.test_utils import TestServer


def completion(content, finish_reason="stop"):
    choice = {"message": {"role": "assistant", "content": content}, "finish_reason": finish_reason}
    return web.json_response({"choices": [choice]})


class ModelServer:
    """Use as `async with`. `reply` is the model's text, or a function that makes the whole response."""

    def __init__(self, *names):
        self.names = names or ("tiny",)
        self.reply = "They are hiring [1]."
        self.key = None
        self.bodies, self.authorizations = [], []
        self.may_reply = asyncio.Event()
        self.may_reply.set()

    async def __aenter__(self):
        app = web.Application()
        app.router.add_route("*", "/{path:.*}", self._serve)
        self._server = TestServer(app)
        await self._server.start_server()
        self.origin = str(self._server.make_url("")).rstrip("/")
        self.url = f"{self.origin}/v1"
        return self

    async def __aexit__(self, *_):
        await self.stop()

    async def stop(self):
        self.may_reply.set()
        await self._server.close()

    @property
    def prompts(self):
        return ["\n".join(message["content"] for message in body["messages"]) for body in self.bodies]

    async def _serve(self, request):
        self.authorizations.append(request.headers.get("Authorization"))
        if self.key and self.authorizations[-1] != f"Bearer {self.key}":
            return web.Response(status=401)
        if request.path == "/v1/models":
            return web.json_response({"data": [{"id": name} for name in self.names]})
        if request.path != "/v1/chat/completions":
            return web.Response(status=404)
        self.bodies.append(json.loads(await request.read()))
        await self.may_reply.wait()
        return self.reply() if callable(self.reply) else completion(self.reply)
