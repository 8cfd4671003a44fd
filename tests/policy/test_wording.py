"""The small pieces of sentences."""

import pytest

from arp_desktop.wording import abridged, ago_words, one_line


@pytest.mark.parametrize(("age_s", "said"), [(5, "just now"), (61, "1 minute ago"), (7300, "2 hours ago")])
def test_how_long_ago(age_s, said):
    assert ago_words(age_s) == said


@pytest.mark.parametrize(
    ("text", "line"),
    [
        ("two\nlines\u202e", "two lines"),
        ("a little too long", "a little …"),
        ("yes" + " " * 99 + "but no", "yes…"),
        ("👩\u200d💻", "👩\u200d💻"),
    ],
)
def test_one_line_says_when_it_leaves_something_out(text, line):
    assert one_line(text, 10) == line


def test_many_names_are_counted():
    assert abridged("ABCDE") == "A, B, C, D and E"
    assert abridged("ABCDEF") == "A, B and 4 others"
