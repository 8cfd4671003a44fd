"""The KyberBot double as a process of its own, so that it can be killed. It notes each chat that it runs.

python -m tests.faults.agent_process DATABASE PORT CHAT_LOG
"""

import asyncio
import sys
import tempfile
from pathlib import Path

from tests.support.kyberbot import KyberBot


async def main(database, port, chat_log):
    def reply(prompt):
        with chat_log.open("a") as log:
            log.write(prompt.splitlines()[-1] + "\n")
        return "Heard."

    bot = KyberBot(Path(tempfile.mkdtemp(dir=chat_log.parent)), database=database)
    bot.port, bot.reply, bot.delay_s, bot.faulty = port, reply, 0.005, ["chat"]
    async with bot:
        await asyncio.Event().wait()


if __name__ == "__main__":
    asyncio.run(main(Path(sys.argv[1]), int(sys.argv[2]), Path(sys.argv[3])))
