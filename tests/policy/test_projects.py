import pytest
from hypothesis import given
from hypothesis import strategies as st

from arp_desktop.errors import Problem
from arp_desktop.notes.names import project_slug, similar_project

EXISTING = ("alpha", "project-x", "Q3_Plan", "q2-launch")


@pytest.mark.parametrize(
    ("typed", "slug"),
    [
        ("Q2 Launch", "q2-launch"),
        ("Project Alpha", "alpha"),
        (" project-beta ", "beta"),
        ("Project", "project"),
        ("Project X", "project-x"),
        ("Q3_Plan", "Q3_Plan"),
        ("Zoë’s Café!", "zoes-cafe"),
        ("新しいプロジェクト", "新しいプロジェクト"),
    ],
)
def test_a_name_becomes_a_slug(typed, slug):
    assert project_slug(typed, EXISTING) == slug


@pytest.mark.parametrize("typed", ["", " - ", "x" * 65])
def test_a_name_needs_some_letters_but_not_too_many(typed):
    with pytest.raises(Problem):
        project_slug(typed, EXISTING)


@given(st.text(max_size=3))
def test_a_slug_holds_nothing_that_could_break_out_of_a_policy(typed):
    slug = project_slug(f"a{typed}z", ())
    assert slug.isprintable() and not set(slug) & set(" \"'\\/")


@pytest.mark.parametrize(
    ("slug", "similar"),
    [("alhpa", "alpha"), ("q3-plan", "Q3_Plan"), ("alpha-hiring", "alpha"), ("alpha", None), ("beta", None)],
)
def test_a_similar_project_is_suggested(slug, similar):
    assert similar_project(slug, EXISTING) == similar
