"""Where the owner's retags and a file disagree, the stricter one wins."""

import pytest

from arp_desktop.control.notes import Relabel
from arp_desktop.notes.labels import Labelling, relabelled
from arp_desktop.notes.model import Labels
from arp_desktop.policy.access import Tier

ALPHA, BETA, PRIVATE = Labels("alpha"), Labels("beta"), Labels()
PUBLIC, CONFIDENTIAL, PII = (Labels("alpha", tier) for tier in (Tier.PUBLIC, Tier.CONFIDENTIAL, Tier.PII))
MARKED = Labels("alpha", tags=("private",))


@pytest.mark.parametrize(
    ("given", "retagged", "stated_now", "given_now", "expected"),
    [
        (ALPHA, BETA, PRIVATE, ALPHA, BETA),
        (ALPHA, BETA, PRIVATE, PRIVATE, PRIVATE),
        (ALPHA, BETA, Labels("gamma"), ALPHA, PRIVATE),
        (ALPHA, PUBLIC, PRIVATE, CONFIDENTIAL, CONFIDENTIAL),
        (ALPHA, PII, PRIVATE, PUBLIC, PII),
    ],
)
def test_a_file_that_changes_after_a_retag(given, retagged, stated_now, given_now, expected):
    assert Labelling(given=given).retagged(retagged).read_again(stated_now, given_now).labels == expected


@pytest.mark.parametrize(
    ("given", "retagged", "expected"),
    [
        (ALPHA, PRIVATE, PRIVATE),
        (ALPHA, BETA, PRIVATE),
        (PRIVATE, ALPHA, PRIVATE),
        (ALPHA, PII, PII),
        (PII, ALPHA, PII),
        (ALPHA, MARKED, MARKED),
        (MARKED, ALPHA, MARKED),
    ],
)
def test_what_may_be_another_file_gets_only_the_retags_that_narrow(given, retagged, expected):
    assert Labelling(given=given).retagged(retagged).only_narrowing().labels == expected


@pytest.mark.parametrize("retagged", [PRIVATE, BETA, CONFIDENTIAL, MARKED])
def test_each_way_of_keeping_a_note_back_counts_as_one(retagged):
    assert Labelling(given=ALPHA).retagged(retagged).retags.restrict


def test_a_change_of_project_or_tags_keeps_the_tier():
    assert relabelled(PII, Relabel(project="beta"), ()) == Labels("beta", Tier.PII)
    assert Labelling(given=PII).retagged(Labels("beta", Tier.PII)).labels.tier is Tier.PII


def test_only_what_changed_in_the_front_matter_overrides_an_import():
    imported = Labelling(stated=ALPHA, given=PII)
    assert imported.restated(BETA) == Labels("beta", Tier.PII)
