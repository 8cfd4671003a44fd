"""ARP Desktop: puts a local AI agent on the ARP network, and decides what leaves the machine."""

__version__ = "0.1.0"
