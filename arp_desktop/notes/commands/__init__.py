"""What an owner does with notes."""
