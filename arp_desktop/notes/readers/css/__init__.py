"""As much of CSS as decides whether text can be seen.

Doubt closes. A rule that a browser may or may not apply can hide text but never reveal it, and a value whose
effect cannot be worked out is reported, so that the note is held.

`sheets` finds the declarations for an element, `cascade` the values that they may give it, and `look` what
those do to its text.
"""
