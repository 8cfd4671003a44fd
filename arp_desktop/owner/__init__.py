"""What an owner does: one handler for each command."""
