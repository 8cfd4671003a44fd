"""A gateway and owner API for this computer only."""
