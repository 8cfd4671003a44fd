"""The owner's notes: reading, holding back, storing, searching and following them."""
