"""Makes the answerer that an owner has chosen."""

import sqlite3
from pathlib import Path

from arp_desktop.answerers.base import Answerer
from arp_desktop.answerers.http import UrlAnswerer, checked_url
from arp_desktop.answerers.passages import PassageAnswerer
from arp_desktop.cloud.http import Http
from arp_desktop.config.kyberbot import require_kyberbot_folder
from arp_desktop.control.answerers import AnswererChoice, HttpAnswerer, KyberBotAnswerer
from arp_desktop.store.damage import Damaged, shows_damage

# What each kind of answerer keeps in its agent's data folder.
DATABASES = {"notes": "notes.db", "kyberbot": "kyberbot.db"}


def check_answerer(answerer: AnswererChoice) -> None:
    """Raises the Problem that `open_answerer` would, for a choice that has not been saved yet."""
    if isinstance(answerer, KyberBotAnswerer):
        require_kyberbot_folder(Path(answerer.root))
    if isinstance(answerer, HttpAnswerer):
        checked_url(answerer)


def open_answerer(answerer: AnswererChoice, data_folder: Path, http: Http) -> Answerer:
    """Makes the answerer, without waiting for it to be up. Raises Problem for a bad URL, folder or file."""
    if isinstance(answerer, KyberBotAnswerer):
        from arp_desktop.answerers.kyberbot import KyberBotClient

        try:
            return KyberBotClient(Path(answerer.root).resolve(), data_folder, http)
        except sqlite3.Error as error:
            if shows_damage(error):
                raise Damaged(data_folder / DATABASES["kyberbot"]) from None
            raise
    if isinstance(answerer, HttpAnswerer):
        return UrlAnswerer(answerer, http)
    return PassageAnswerer(data_folder)
