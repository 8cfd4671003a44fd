"""The agent for an owner's choice of who answers."""

import sqlite3
from pathlib import Path

from arp_desktop.answerers.base import Agent
from arp_desktop.answerers.http import HttpAgent, checked_url
from arp_desktop.answerers.kyberbot import KyberBotAgent
from arp_desktop.answerers.passages import NotesAgent
from arp_desktop.cloud.http import Http
from arp_desktop.config.kyberbot import require_kyberbot_folder
from arp_desktop.control.answerers import Answerer, HttpAnswerer, KyberBotAnswerer
from arp_desktop.store.damage import Damaged, shows_damage

# What each kind of answerer keeps in its agent's data folder.
DATABASES = {"notes": "notes.db", "kyberbot": "kyberbot.db"}


def check_answerer(answerer: Answerer) -> None:
    """Raises the Problem that `open_agent` would, for a choice that has not been saved yet."""
    if isinstance(answerer, KyberBotAnswerer):
        require_kyberbot_folder(Path(answerer.root))
    if isinstance(answerer, HttpAnswerer):
        checked_url(answerer)


def open_agent(answerer: Answerer, data_folder: Path, http: Http) -> Agent:
    """Does not wait for the agent. Raises Problem for a bad URL, folder or database."""
    if isinstance(answerer, KyberBotAnswerer):
        try:
            return KyberBotAgent(Path(answerer.root).resolve(), data_folder, http)
        except sqlite3.Error as error:
            if shows_damage(error):
                raise Damaged(data_folder / DATABASES["kyberbot"]) from None
            raise
    if isinstance(answerer, HttpAnswerer):
        return HttpAgent(answerer, http)
    return NotesAgent(data_folder)
