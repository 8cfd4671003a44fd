"""Wiring: the lock, the running agents and the control server."""
