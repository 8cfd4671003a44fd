"""What the handlers work on: the running agents, their keys and the accounts. It has no handler."""
