"""KyberBot: its HTTP routes for answers, and its database, read-only, for where each one stands."""
