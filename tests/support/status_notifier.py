"""The tray of KDE and of GNOME's extension: a service on the session bus, with which icons register."""

from contextlib import asynccontextmanager

from dbus_fast import Message
from dbus_fast.aio import MessageBus
from dbus_fast.signature import Variant

WATCHER = "org.kde.StatusNotifierWatcher"


@asynccontextmanager
async def status_notifier():
    """Gives the icons that have registered so far."""
    icons = []

    def answer(call):
        if call.member == "RegisterStatusNotifierItem":
            icons.append(call.body[0])
            return Message.new_method_return(call)
        if call.member == "Get" and call.body == [WATCHER, "IsStatusNotifierHostRegistered"]:
            return Message.new_method_return(call, "v", [Variant("b", True)])
        return None

    bus = await MessageBus().connect()
    try:
        bus.add_message_handler(answer)
        await bus.request_name(WATCHER)
        yield icons
    finally:
        bus.disconnect()
        await bus.wait_for_disconnect()
