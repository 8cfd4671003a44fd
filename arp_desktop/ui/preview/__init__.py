"""The “What can they see?” dialog."""
