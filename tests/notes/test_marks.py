import pytest

from arp_desktop.notes.marks import marks_in_folders, marks_in_name, marks_in_properties, marks_in_tags
from arp_desktop.notes.readers.text import read_text

FILLER = "The kiln is fired on Mondays.\n\n" * 5


def reasons(text, name="a.md"):
    return [finding.reason for finding in read_text(text, name).findings]


@pytest.mark.parametrize(
    ("fields", "reason"),
    [
        ("private: true", "marked private: true"),
        ('"Private" : "Yes"', "marked private: true"),
        ("isPrivate: 1 # for now", "marked private: true"),
        ("private: false\nprivate: true", "marked private: true"),
        ("private:\n  true", "marked private: true"),
        ("ｐｒｉｖａｔｅ：ｔｒｕｅ", "marked private: true"),
        ("title: [unclosed\nprivate: true", "marked private: true"),
        ('title: "unclosed\n private: true', "marked private: true"),
        ("meta: {a: {private: true}}", "marked private: true"),
        ("flags:\n  - private: true", "marked private: true"),
        ("private true", "marked private: true"),
        ("title: Plan\nprivate", "marked label: private"),
        ("# CONFIDENTIAL\ntitle: Plan", "marked label: confidential"),
        ("vertraulich: ja", "marked vertraulich: true"),
        ("公開: false", "marked 公開: false"),
        ("visibilidad: privada", "marked visibilidad: privada"),
        ("privé\xa0: oui", "marked prive: true"),
        ("\u200bpri\xadvate: true", "marked private: true"),
        ("- private:true", "marked private: true"),
        ("publish: ❌", "marked publish: false"),
        ("ispublished: false", "marked published: false"),
        ("shareWithAI: false", "marked share: false"),
        ("标签: [私密]", "tagged #私密"),
        ("tags: [🔒]", "tagged #private"),
        ("tags: [work-confidential]", "tagged #confidential"),
        ("tags: [publish/false]", "tagged #publish/false"),
        ("dg_publish: no", "marked publish: false"),
        ("published: false", "marked published: false"),
        ("share:\n  enabled: off", "marked share: false"),
        ("Sensitivity: High", "marked sensitivity: high"),
        ("sensitivity_label: Confidential", "marked sensitivity label: confidential"),
        ("visibility: [team, private]", "marked visibility: private"),
        ("status: Draft", "marked status: draft"),
        ("private: until the launch", "marked with an unclear value of private"),
        ("private:", "marked with an unclear value of private"),
        ("visibility: board", "marked with an unclear value of visibility"),
        ("tags: work private", "tagged #private"),
        ("tags: #work #private", "tagged #private"),
        ("tags:\n  - work\n  - #private", "tagged #private"),
        ("tags: [work, Private/health", "tagged #private"),
        ("tags: [DoNotShare]", "tagged #do-not-share"),
        ("title: Pay review (confidential)", 'named "confidential"'),
    ],
)
def test_a_property_that_restricts_holds_the_note(fields, reason):
    assert reason in reasons(f"---\n{fields}\n---\nGo")


@pytest.mark.parametrize(
    "fields",
    [
        "private: false\ndraft: no\npublish: true\nvisibility: public\nshare: true",
        "published: 2024-03-05",
        "publish: ✅\nshare_buttons: false\nissue: true",
        "draft:\npublish:",
        "tags: [privacy, private-equity, private equity, secret-santa]",
        "description: Why private: true matters",
        "title: Handling confidential data",
        "# private: true\ntitle: Plan",
        "type: personal",
    ],
)
def test_other_properties_do_not(fields):
    assert reasons(f"---\n{fields}\n---\nGo") == []


@pytest.mark.parametrize(
    "line",
    [
        "CONFIDENTIAL",
        "**Strictly private & confidential**",
        "> [!warning] Confidential",
        "> ⚠️ Do not share outside the company.",
        "*** INTERNAL USE ONLY ***",
        "C O N F I D E N T I A L",
        "<center><b>Confidential</b></center>",
        "This document is confidential and meant for the board.",
        "Streng vertraulich",
        "【社外秘】",
        "この文書は社外秘です",
        "Dieses Dokument ist vertraulich.",
        "Información confidencial",
        "The contents of this document are confidential.",
        "Not for sharing outside the team",
        "&nbsp;CONFIDENTIAL&nbsp;",
        "**CONFIDENTIAL** This plan covers May.",
        "Private: yes, until May",
        "Met Sam today #private",
        "Met Sam today #Private.",
        "- tags:: [[work]], [[private]]",
        "- Met Sam #[[do not share]]",
        "Met Sam today [private:: true]",
        "**Visibility:** private",
        "| Sensitivity | Confidential |",
        "%% private %%",
        "<!-- publish: false -->",
        "%% #private %%",
        "[//]: # (confidential)",
    ],
)
@pytest.mark.parametrize("layout", ["{0}\n\n{1}", "{1}{0}\n\n{1}", "{1}{0}"])
def test_a_mark_in_the_text_holds_the_note_wherever_it_stands(line, layout):
    assert reasons(layout.format(line, FILLER))


@pytest.mark.parametrize(
    "line",
    [
        "Private",
        "# DRAFT",
        "DRAFT v2",
        "Acme Confidential",
        "© 2025 Acme Inc. Confidential and proprietary.",
        "CONFIDENTIAL: pay review",
        "Confidential - board only",
        "Please don't share this.",
    ],
)
def test_a_weaker_banner_holds_at_the_top(line):
    assert reasons(f"{line}\n\n{FILLER}")


@pytest.mark.parametrize(
    "line",
    [
        "We keep customer data private and confidential.",
        "## Privacy",
        "## Secrets",
        "# Handling confidential information",
        "Never share your password with anyone.",
        "Do not share passwords.",
        "Access: by the side door",
        "Set `private: true` or add `#private` to hide a page.",
        "```yaml\n---\nprivate: true\ntier: pii\n---\nCONFIDENTIAL #private\n```",
        "- Like this:\n  ~~~\n  draft: true\n  ~~~",
        "Like this:\n\n    draft: true",
        "See [the rules](#private) and https://example.com/#private",
        "Good morning. %% Private: our floor is 40 %%",
        "Confidential: no",
    ],
)
@pytest.mark.parametrize("layout", ["{0}\n\n{1}", "{1}{0}\n\n{1}"])
def test_prose_and_examples_hold_nothing(line, layout):
    assert reasons(layout.format(line, FILLER)) == []


@pytest.mark.parametrize(
    ("name", "marked", "example"),
    [
        ("a.org", "Go\n* Sam   :work:private:\nMet.", "Go\n#+begin_src yaml\nprivate: true\n#+end_src"),
        (
            "a.org",
            "* Sam\n:PROPERTIES:\n:PRIVATE: t\n:END:\nMet.",
            "* Sam\n:PROPERTIES:\n:VISIBILITY: folded\n:END:",
        ),
        ("a.rst", "Go\n\n.. meta::\n   :private: true", "Go\n\n.. code:: yaml\n\n   private: true"),
        ("a.rst", ".. warning:: Confidential\n\nGo", "Write::\n\n   private: true"),
        ("a.mdx", "export const meta = {\n  draft: true,\n}\n\nGo", "Go\n\n```js\ndraft: true\n```"),
    ],
)
def test_other_formats(name, marked, example):
    assert reasons(marked, name)
    assert reasons(example, name) == []


@pytest.mark.parametrize(
    "name",
    [
        "Private",
        "_private",
        "99 Personal",
        "My private notes",
        "HR (confidential)",
        "Privé",
        "PrivateJournal",
        "私人笔记",
        "Личные заметки",
        "Not shared",
    ],
)
def test_a_folder_holds_by_its_name(name):
    assert marks_in_folders(["Work", name, "2025"])


def test_other_folders_do_not():
    assert marks_in_folders(["Privacy", "Private equity", "internal", "Personal finance", "Secretary"]) == ()


@pytest.mark.parametrize(
    "stem", ["private", "Offer CONFIDENTIAL v2", "offer_confidential", "Plan (draft)", "plan.private"]
)
def test_a_file_holds_by_its_name(stem):
    assert marks_in_name(stem)


@pytest.mark.parametrize("stem", ["Privacy policy", "Private keys", "Confidential computing", "NBA draft"])
def test_other_files_do_not(stem):
    assert marks_in_name(stem) == ()


def test_a_reason_never_quotes_an_unknown_value():
    findings = marks_in_properties([("private", "hunter2")]) + marks_in_tags(["private/hunter2"])
    assert [f.reason for f in findings] == ["marked with an unclear value of private", "tagged #private"]
