"""Following the owner's folders, which are only ever read."""
