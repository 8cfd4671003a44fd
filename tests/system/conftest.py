from tests.support.recorder import install, recorder

__all__ = ["install", "recorder"]
