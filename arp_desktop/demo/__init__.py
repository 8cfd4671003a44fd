"""Atlas and Mythos, in temporary state."""
