"""Inputs for fuzzing a parser."""

from hypothesis import strategies as st

json_values = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False, allow_infinity=False) | st.text(),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=8), inner, max_size=3),
    max_leaves=6,
)


def altered(sound):
    """`sound`, with one field left out or given any other value."""
    names = st.sampled_from(sorted(sound))
    without = names.map(lambda gone: {name: value for name, value in sound.items() if name != gone})
    return without | st.builds(lambda name, value: sound | {name: value}, names, json_values)


def nested(depth):
    return "[" * depth + "]" * depth
