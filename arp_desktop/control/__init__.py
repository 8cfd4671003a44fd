"""The commands, status and events that the tray and the CLI share with the host."""
