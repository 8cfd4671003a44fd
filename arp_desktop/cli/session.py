"""Runs commands: in the running host, or with none, in this process.

What it needs only when no host runs is imported late, so that the usual command starts quickly.
"""

import time
from typing import TYPE_CHECKING

from arp_desktop.cli.terminal import ask, say_click_needed, warn
from arp_desktop.control.client import NoHost, send_command
from arp_desktop.control.command import Command, R
from arp_desktop.control.confirming import C, GetQuestion
from arp_desktop.errors import Problem
from arp_desktop.system.home import Home

if TYPE_CHECKING:
    from arp_desktop.cli.in_process import OneOffHost


class Session:
    def __init__(self, home: Home) -> None:
        self.home = home
        self._one_off: OneOffHost | None = None

    def run(self, command: Command[R]) -> R:
        """Runs the command in the host. With none running, this process is the host until `release`."""
        started = time.monotonic()
        while self._one_off is None:
            try:
                return self.send(command)
            except NoHost:
                from arp_desktop.cli.background import wait_for_lock
                from arp_desktop.cli.in_process import OneOffHost

                self._one_off = OneOffHost.open(self.home)
                if self._one_off is None:
                    wait_for_lock(self.home, started)
        return self._one_off.run(command)

    def run_online(self, command: Command[R]) -> R:
        """For a command that needs the agent online. With no host, starts one in the background."""
        self.release()
        try:
            return self.send(command)
        except NoHost:
            from arp_desktop.cli.background import start_host

            start_host(self.home)
        return self.send(command)

    def send(self, command: Command[R]) -> R:
        """Runs the command in the running host, or raises NoHost."""
        try:
            return send_command(self.home.control_file, command, say_click_needed)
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
        """Asks for a yes, after letting go of the home's lock so that other commands need not wait."""
        self.release()
        return ask(f"{question} [y/N]", instead).lower() in ("y", "yes")

    def release(self) -> None:
        """Stops being the host, if this process was."""
        one_off, self._one_off = self._one_off, None
        if one_off:
            one_off.close()
