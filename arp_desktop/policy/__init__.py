"""What may leave this machine. Pure functions, no I/O."""
