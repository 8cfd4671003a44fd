"""ARP's wire formats. No I/O."""
