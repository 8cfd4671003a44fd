"""Progress for what has to be fetched before a dialog can open."""

import asyncio
from collections.abc import Coroutine
from typing import Any, TypeVar

from arp_desktop.control.consent import Offer
from arp_desktop.control.pairing import Account, GetAccount, GetOffer
from arp_desktop.ui.kit.dialogs import Dialog, accepted
from arp_desktop.ui.session import Session

T = TypeVar("T")

_SHOW_AFTER_S = 0.4


async def with_progress(session: Session, doing: str, work: Coroutine[Any, Any, T]) -> T | None:
    """None when the owner gives up waiting."""
    task = asyncio.create_task(work)
    try:
        await asyncio.wait([task], timeout=_SHOW_AFTER_S)
        if not task.done():
            dialog = Dialog(session.window, doing, width=380)
            dialog.add_button("Cancel", dialog.reject)
            dialog.busy.show()
            close = dialog.accept
            task.add_done_callback(lambda _: task.cancelled() or close())
            if not await accepted(dialog):
                return None
        return task.result()
    finally:
        task.cancel()


async def picker_for(session: Session, agent_did: str) -> tuple[Offer, Account]:
    return await session.run(GetOffer(agent_did)), await session.run(GetAccount(agent_did))
