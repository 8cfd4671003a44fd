"""Notifications on the session bus, against a daemon that can press any button."""

from contextlib import aclosing, asynccontextmanager

import pytest
from dbus_fast import Message
from dbus_fast.aio import MessageBus

from arp_desktop.system.notification_service import BusService
from tests.support.screen import another_desktop
from tests.support.waiting import eventually

NAME, PATH = "org.freedesktop.Notifications", "/org/freedesktop/Notifications"


class Daemon:
    def __init__(self, bus, product):
        self.bus, self.product, self.actions, self.closed = bus, product, [], []

    def answer(self, call):
        match call.member:
            case "GetServerInformation":
                return Message.new_method_return(call, "ssss", [self.product, "", "", ""])
            case "Notify":
                self.actions.append(call.body[5])
                return Message.new_method_return(call, "u", [len(self.actions)])
            case "CloseNotification":
                self.closed += call.body
                return Message.new_method_return(call)

    async def press(self, number, action):
        await self.bus.send(Message.new_signal(PATH, NAME, "ActionInvoked", "us", [number, action]))


@asynccontextmanager
async def daemon(product="Plain"):
    made = Daemon(await MessageBus().connect(), product)
    made.bus.add_message_handler(made.answer)
    await made.bus.request_name(NAME)
    yield made
    await made.bus.release_name(NAME)
    made.bus.disconnect()


@pytest.fixture
async def service(monkeypatch, tmp_path):
    with another_desktop(monkeypatch, without="tray notifications keyring"):
        async with aclosing(BusService(tmp_path / "icon.svg")) as service:
            yield service


async def test_each_is_clicked_snoozed_or_taken_back_even_after_the_daemon_restarts(service):
    heard = []

    def show(title):
        return service.show(title, "", lambda: heard.append(title), lambda: heard.append(f"snooze {title}"))

    async with daemon():
        await show("old")
    async with daemon() as restarted:
        shown = [await show(title) for title in "abc"]
        await restarted.press(1, "default")
        await restarted.press(2, "snooze")
        await eventually(lambda: heard == ["a", "snooze b"])
        for each in shown:
            await service.clear(each)
        assert restarted.closed == [3]


async def test_xfce_is_sent_no_empty_button(service):
    async with daemon("Xfce Notify Daemon") as xfce:
        await service.show("Title", "", print, print)
        assert xfce.actions == [["snooze", "Snooze for an hour"]]
