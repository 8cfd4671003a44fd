from tests.support.official_host import start_official_host
from tests.support.recorder import install, recorder

__all__ = ["install", "recorder", "start_official_host"]
