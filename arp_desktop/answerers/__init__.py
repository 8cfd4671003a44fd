"""Whoever answers: KyberBot, an HTTP URL or the built-in notes."""
