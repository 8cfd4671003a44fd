"""Search by meaning: a small local model gives each passage that may leave a vector."""
