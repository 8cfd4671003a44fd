"""As much of CSS as decides whether text can be seen.

Doubt closes. A rule that a browser may or may not apply can hide text but never reveal it, and a value whose
effect cannot be worked out is reported, so that the note is held.

`sheets` finds the declarations for an element, and `cascade` the values that they may give it. `look` says
what those do to its text and `boxes` to its box, and `flow` whether the boxes leave all text in the open.
`sight` takes a page through all of these.
"""
