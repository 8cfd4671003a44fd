"""Adding, changing and removing agents."""
