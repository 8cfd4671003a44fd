"""host.log. Whatever is logged, it holds no note and no control character."""

import logging
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from logging.handlers import RotatingFileHandler
from typing import Any

from arp_desktop.system.home import Home
from arp_desktop.wording import escaped

MAX_LOG_BYTES = 1024 * 1024
OLD_LOGS_KEPT = 3


class _Formatter(logging.Formatter):
    def formatMessage(self, record: logging.LogRecord) -> str:
        return escaped(super().formatMessage(record))

    def formatException(self, ei: Any) -> str:
        # An exception's message can quote a note or a token, so only its place and type are kept.
        return f"{''.join(traceback.format_tb(ei[2]))}{ei[0].__name__}"

    def format(self, record: logging.LogRecord) -> str:
        # Another handler may have cached the exception with its message.
        record.exc_text = None
        return super().format(record)


@contextmanager
def logging_to(home: Home, *, terminal: bool = False) -> Iterator[None]:
    home.log_file.touch(mode=0o600)
    file = RotatingFileHandler(
        home.log_file, maxBytes=MAX_LOG_BYTES, backupCount=OLD_LOGS_KEPT, encoding="utf-8"
    )
    handlers: list[logging.Handler] = [file, logging.StreamHandler()] if terminal else [file]
    logging.getLogger("arp_desktop").setLevel(logging.INFO)
    for handler in handlers:
        handler.setFormatter(_Formatter("%(asctime)s %(levelname)s %(message)s"))
        logging.root.addHandler(handler)
    try:
        yield
    finally:
        for handler in handlers:
            logging.root.removeHandler(handler)
            handler.close()
