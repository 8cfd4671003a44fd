"""Icons and skills."""
