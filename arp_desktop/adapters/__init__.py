"""Bots for with_arp, made from the agents of other frameworks. Each module needs the extra of its name."""
