"""What differs between operating systems: paths, keychain, autostart, notifications."""
