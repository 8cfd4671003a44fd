"""with_arp: the host's pipeline around an agent written in Python."""
