import asyncio

from arp_desktop import OWNER, ToolCall, practice_agents, sharing, with_arp


class Bot:
    tools = {"weather": lambda: "Sunny, 21 °C", "read_mail": lambda: "Dear Anna, ..."}

    def on_message(self, handler):
        self.admit = handler

    def use_tool_middleware(self, middleware):
        self.middleware = middleware

    def use_response_filter(self, response_filter):
        self.response_filter = response_filter

    def log(self, level, message, meta):
        print(f"[{level}] {message}")

    async def start(self):
        pass

    async def stop(self):
        pass

    async def handle_message(self, message):
        name = message.body["text"]  # A real bot asks its model which tool to use.
        return await self.middleware(ToolCall(name), self.tools.get(name))

    async def morning_mail(self):
        return await self.middleware(ToolCall("read_mail", connection_id=OWNER), self.tools["read_mail"])


async def main():
    bot = Bot()
    async with practice_agents("atlas", "mythos") as (atlas, mythos), with_arp(bot, agent=atlas):
        invitation = await atlas.invite("mythos", sharing(chat=True, tools=["weather"]))
        await mythos.accept(invitation.link)
        for name in Bot.tools:
            print(f"{name}: {await mythos.request('atlas', name)}")
        print(f"For the owner: {await bot.morning_mail()}")


asyncio.run(main())
