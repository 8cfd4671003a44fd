"""Runs commands: in the running host, or with none, in this process."""

import time
from typing import TYPE_CHECKING

from arp_desktop.cli.terminal import ask, warn
from arp_desktop.control.client import NoHost, send_command
from arp_desktop.control.command import Command, R
from arp_desktop.control.confirming import C, GetQuestion
from arp_desktop.errors import Problem
from arp_desktop.system.home import Home

if TYPE_CHECKING:
    from arp_desktop.cli.one_off import OneOffHost

PATIENCE_S = 60
POLL_S = 0.05


class Session:
    def __init__(self, home: Home) -> None:
        self.home = home
        self._one_off: OneOffHost | None = None

    def run(self, command: Command[R]) -> R:
        """With no host, takes the lock and keeps it for the next command, until `release`."""
        deadline = time.monotonic() + PATIENCE_S
        while self._one_off is None:
            try:
                return self.send(command)
            except NoHost:
                from arp_desktop.cli.one_off import OneOffHost

                self._one_off = OneOffHost.open(self.home)
            if self._one_off is None:
                wait_for_lock(self.home, deadline)
        return self._one_off.run(command)

    def run_online(self, command: Command[R]) -> R:
        """For a command that needs the agent online. With no host, starts one in the background."""
        self.release()
        try:
            return self.send(command)
        except NoHost:
            from arp_desktop.cli.background import start_host

            start_host(self)
        return self.send(command)

    def send(self, command: Command[R]) -> R:
        """To the running host only. Raises NoHost."""
        try:
            return send_command(self.home.control_file, command, _say_click_needed)
        except Problem as problem:
            if problem.code != "foreign_host":
                raise
            from arp_desktop.cli.background import explain_foreign_host

            raise explain_foreign_host(self.home, problem) from None

    def confirmed(self, command: C, *, yes: bool, if_not: str = "") -> C:
        """Asks the command's own question, if it has one and --yes was not given.

        Returns the command to run. After a no it raises a Problem, whose remedy is `if_not`.
        """
        if yes or (asked := self.run(GetQuestion.about(command))) is None:
            return command
        if asked.details:
            warn(*asked.details)
        if not self.confirm(asked.question):
            raise Problem("Nothing was changed.", if_not)
        return asked.agreed_to(command)

    def confirm(self, question: str, instead: str = "Add --yes.") -> bool:
        """No is the default. Other commands need not wait while the owner thinks."""
        self.release()
        return ask(f"{question} [y/N]", instead).lower() in ("y", "yes")

    def release(self) -> None:
        one_off, self._one_off = self._one_off, None
        if one_off:
            one_off.close()


def wait_for_lock(home: Home, deadline: float) -> None:
    """One pause while the lock is with a host that is starting or stopping, or with another command."""
    if time.monotonic() > deadline:
        raise Problem(
            f"Another program holds {home.lock_file} and does not answer.",
            "Let the other arpc command finish (it may be waiting for the keychain), or quit ARP Desktop.",
        )
    time.sleep(POLL_S)


def _say_click_needed() -> None:
    warn("Waiting for your click in ARP Desktop…")
