"""What makes a passage of a wiki or handbook readable on its own."""

import pytest

from arp_desktop.notes.document import without_held
from arp_desktop.notes.passages import MAX_CHARACTERS, MAX_WORDS, split, wording
from arp_desktop.notes.readers import read_document

FILLER = "Nothing much happened on that day. "


def read(text, name="a.md"):
    return read_document(text.encode(), name)


def shareable(text):
    document = read(text)
    return without_held(document.visible, document.findings)


def html_table(*rows):
    cells = ("".join(f"   <td>{cell}\n   </td>\n" for cell in row) for row in rows)
    return "<table>\n" + "".join(f"  <tr>\n{row}  </tr>\n" for row in cells) + "</table>"


@pytest.mark.parametrize(
    ("name", "opening", "title"),
    [
        ("index.md", "# **Travel**", "Travel"),
        ("README.md", "Travel\n======", "Travel"),
        ("_index.md", "# Travel [status](https://example.com)", "Travel"),
        ("index.md", "---\ntitle: Trips\n---\n# Travel", "Trips"),
        ("index.md", "Hello.", "index"),
        ("Trips.md", "# Overview", "Trips"),
        ("dont-fly-at-night.md", "# Don't Fly At Night", "Don't Fly At Night"),
        ("linux_av.md", "# Antivirus on Linux", "Antivirus on Linux"),
        ("policy.md", "# Travel policy", "Travel policy"),
        ("acme-pricing.md", "# Pricing", "acme-pricing"),
        ("trips-2024.md", "# Trips", "trips-2024"),
        ("2024-05-01-trips.md", "# Trips", "2024-05-01-trips"),
    ],
)
def test_a_file_whose_name_says_nothing_is_titled_by_its_heading(name, opening, title):
    assert read(f"{opening}\n\nBook early.", name).title == title


def test_a_table_loses_its_padding_and_code_keeps_its_own():
    code = "```\n| a    | b |\n```"
    text = f"| Room      | Seats |\n| --------- | ----: |\n| Attic     | 4     |\n\n{code}"
    assert shareable(text) == f"| Room | Seats |\n| --- | ---: |\n| Attic | 4 |\n\n{code}"


def test_an_html_table_keeps_its_rows_less_what_they_hide():
    text = html_table(("Room", "Seats"), ("<p>Attic<p>upstairs", "4<span hidden>0</span>\n[//]: # (or 5)"))
    assert shareable(text) == "| Room | Seats |\n| --- | --- |\n| Attic upstairs | 4 |"


def test_pay_in_an_html_table_is_held_by_its_column():
    text = html_table(("Name", "Team", "Salary"), ("Priya Nair", "Search", "84,000"))
    assert shareable(text) == "| Name | Team | Salary |\n| --- | --- | --- |"


@pytest.mark.parametrize(
    "rows", [[("CONFIDENTIAL",)], [("Acme", "<p>CONFIDENTIAL</p><p>Plan of work</p>"), ("By", "Anna")]]
)
def test_a_banner_in_an_html_table_holds_the_note(rows):
    assert [each.span for each in read(html_table(*rows) + "\n\nWe ship in May.").findings] == [None]


def test_entities_are_read_outside_code():
    assert shareable("R&amp;D&nbsp;&#8594; `&amp;` &notes; a&b") == "R&D → `&amp;` &notes; a&b"


def test_a_table_of_contents_is_not_found_in_place_of_the_answer():
    text = "- [When is it due?](#when)\n- [Ask early](#when)\n\n## **When is it due?**\n\nIn July."
    assert split(shareable(text)) == [((), "- Ask early"), (("When is it due?",), "In July.")]


def test_links_that_finish_a_sentence_are_no_table_of_contents():
    text = "You can use two rooms:\n- [Attic](#attic)\n- [Hall](#hall)\n\n## Attic\n\n## Hall"
    assert split(shareable(text))[0].text == "You can use two rooms:\n- Attic\n- Hall"


def test_each_part_of_a_long_table_names_its_columns():
    rows = [f"| Room {number} | {number} seats |" for number in range(60)]
    text = "\n".join(["| Room | Size |", "| --- | --- |", *rows, "", FILLER * 16])
    *parts, after = (each.text for each in split(text))
    assert len(parts) > 3
    assert all(each.startswith("| Room | Size |\n") for each in parts)
    assert all(len(each.split()) <= MAX_WORDS and len(each) <= MAX_CHARACTERS for each in parts)
    assert [line for each in parts for line in each.splitlines() if "seats" in line] == rows
    assert "|" not in after


@pytest.mark.parametrize(
    "whole",
    [
        "- Dates\n  - Use words for the last month, as in three days ago\n  - Then use the full date",
        "Bring these:\n\n- A passport that is valid for six more months\n- A ticket",
        "2. Book it.\n\n   Ask for a room with a desk, and keep the receipt for later.",
    ],
)
def test_a_list_stays_with_what_introduces_it(whole):
    gap = "\n" if whole.startswith("-") else "\n\n"
    assert split(f"- {FILLER * 15}And so.{gap}{whole}")[-1].text == whole


def test_the_address_behind_a_link_is_no_part_of_the_wording():
    text = "See [the plan](https://example.com/budget) or https://example.com/map."
    assert wording(text) == "See [the plan] or https://example.com/map."


@pytest.mark.parametrize(
    "text",
    [
        "Credentials: [1Password](https://my.1password.com/vaults/ab3k9x7q2m/allitems/z8y7x6w5v4)",
        "**Q: Is my medication covered?**",
        "#### Q. I'm pregnant, what leave can I take?",
        "- Book a therapy session",
        "Get it from 1Password and open wiki.test:8443",
        "# Password and 2FA/MFA policy\n\n## SSO/2FA",
        "Set a password for the admin user:\n\n```bash\nsudo passwd admin\n```",
        "- General mental health: use the app",
    ],
)
def test_a_handbooks_pointers_and_frequent_questions_are_shared(text):
    assert read(text).findings == ()


@pytest.mark.parametrize(
    "text",
    [
        "Router: https://share.1password.com/s#" + "Zk3v9Qw7" * 5,
        "Q: How is Priya's chemo going?",
        "Q: Any news? A: I'm pregnant.",
        "Marie a un cancer.",
        "Password for the admin user:\n\n```bash\npurple horse battery\n```",
        "Q: My salary is 84,000 a year, is that fair?",
        "Did I tell you about my diagnosis?",
    ],
)
def test_their_lookalikes_are_held(text):
    assert shareable(text) == ""


@pytest.mark.parametrize(
    ("code", "left"),
    [
        ("```sh\n{secret}\n\nmake\n```", "```\n\nmake\n```\n\n"),
        ("~~~~\nmake\n\n{secret}\n~~~~", "~~~~\nmake\n\n~~~~\n\n"),
        ("```\nmake\n\n{secret}\n\nrun\n```", "```\nmake\n\nrun\n```\n\n"),
        ("```sh {secret}\n\nmake\n```", "```\n\nmake\n```\n\n"),
        ("```\n{secret}\n```", ""),
        ("```sh\n\n{secret}\n\n```", ""),
        ("```\n{secret}\n\n{secret}\n```", ""),
    ],
)
def test_code_that_is_partly_held_keeps_both_fences(code, left):
    text = shareable(code.format(secret="PASSWORD=Tr0ub4dor&3") + "\n\n# Next\n\nShip it.")
    assert text == f"{left}# Next\n\nShip it."
    assert split(text)[-1] == (("Next",), "Ship it.")


@pytest.mark.parametrize(
    "address",
    [
        "https://docs.example.com/document/d/1Qx7vKp2LmZ9aT4bWc8dRf/edit",
        "https://example.com/b/7kTGB2Xw/board",
        "https://example.com/Plan-0f3a9c2e7b1d4e6f8a5c3b2d1e0f9a8b",
        "https://example.com/s/xkqzvtwrmbplhgd/plan.pdf",
        "https://example.com/j/81234567890",
        "https://example.com/plan?invite=welcome",
        "https://example.com/file#k3J9xQ2vLp",
        "https://example.com/file#invite=welcome",
        "https://a8f3k2x9.example.com/",
        "https://meet.example.com/abc-defg-hij",
        "https://anna@example.com/plan",
        "mailto:priya@example.com",
    ],
)
def test_an_address_that_may_let_somebody_in_leaves_only_if_it_is_written_out(address):
    assert shareable(f"See [the plan]({address}).") == "See the plan."
    if address.startswith("https:"):
        assert shareable(f'See [the plan](\n{address}\n"A long\ntitle").') == "See the plan."
    assert read(f"See [[{address}][the plan]].", "a.org").visible == "See the plan."
    assert shareable(f"See {address}") == f"See {address}"


@pytest.mark.parametrize(
    ("written", "left"),
    [
        (
            '[Form](https://example.com/2026/Leave_v2#dates "ask Tom")',
            "[Form](https://example.com/2026/Leave_v2#dates)",
        ),
        ("[Köln](https://example.com/K%C3%B6ln)", "[Köln](https://example.com/K%C3%B6ln)"),
        ("[www.example.com/pay](https://www.example.com/pay/)", "www.example.com/pay"),
        ("[https://example.com](https://example.com)", "https://example.com"),
        ("![Floor plan](https://example.com/floor.png)", "Floor plan"),
        ("Hello[](https://example.com)![](https://example.com/floor.png)", "Hello"),
        (
            "[Board][1], [wiki][] and a[0][2]\n\n[1]: https://example.com\n[Wiki]: /w",
            "Board, wiki and a[0][2]",
        ),
    ],
)
def test_a_link_keeps_only_what_is_of_use(written, left):
    assert shareable(written) == left


def test_a_terminals_colours_hide_no_secret_and_no_mark():
    assert shareable("\x1b[1mPassword:\x1b[0m \x1b[32mcorrecthorse\x1b[m\n\n\x1b[01;31m\x1b[KDone") == "Done"
    assert [each.span for each in read("\x1b[31mCONFIDENTIAL\x1b[0m\n\nWe ship in May.").findings] == [None]
