import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from arp_desktop.notes.document import Kind, holds_whole_note, without_held
from arp_desktop.notes.readers import read_typed
from arp_desktop.notes.readers.text import read_text

NEVER_SEEN = {
    "a.md": [
        "%%floor%%",
        "%%\nfloor\n\n```\nfloor\n```\n%%",
        "<!-- floor\n\n`floor` %% -->",
        "<!— floor —>",
        "[//]: # (floor)",
        "[//]: # floor and more",
        "[comment]: <> (floor\nfloor (twice))",
        '[ref]: /floor.md\n  "floor"',
        "{% comment %}floor{% endcomment %}",
        "{{/* floor */}}",
        "{# floor #}{% # floor %}<%# floor %>{{! floor }}{{!-- {{a}} floor --}}",
        "[]: # (floor)",
        "<!floor>",
        '<font color="white">floor</font><i style="color:#fff; background-color: #FFF">floor</i>',
        "{{< comment >}}floor{{< /comment >}}",
        "{>>floor<<}{--floor--}",
        "#+BEGIN_COMMENT\nfloor\n#+END_COMMENT",
        "<div hidden><div>floor</div>\n\nfloor</div>",
        "<SPAN Style='color: red; DISPLAY : none'>floor</span>",
        '<p title="a > b" class="note hidden">floor</p>',
        '<p title="a < b" hidden>floor</p>',
        '<span style="font-size:0px">floor</span>',
        '<span style="background:black;color:black">floor</span>',
        '<mark style="background-color: #000">floor</mark>',
        '<span style="color: rgb(255, 255, 255)">floor</span>',
        '<font color="#fefefe">floor</font>',
        '<div style="height:0;overflow:hidden">floor</div>',
        '<p style="font-size:1px">floor</p>',
        '<div style="color:#fefefe">floor <floor> floor</div>',
        '<div style="background:#00f"><b style="color:blue">floor</b></div>',
        '<b style="color:rgb(from white r g b)">floor</b>',
        "<style>@supports (top: 0) { .aside { color: white } }</style><b class=aside>floor</b>",
        "<script>floor</script><style>floor</style><?php floor ?>",
        "<? floor\n\nfloor ?><b></b><? floor ?>",
        '<span title="a\n\nb"\n\nhidden>floor</span>',
        "<style>.a { /* old */ display: none } b { color: red; /* new */ }</style><p class=a>floor</p>",
        "<style>\n:root {--main: red}\np { /* body */ margin: 0 }\n</style>{/* floor */}",
        '<style-box a="1">{/* floor */}</style-box>',
        '<img src="/home/anna/floor.png">',
        '<p>\n  <img src="/home/anna/floor.png"\n\n  alt="">\n</p>',
        "![](/Users/anna/floor.png)![[floor.png|300]]",
        "id:: floor\n:LOGBOOK:\nCLOCK: floor\n:END:",
    ],
    "a.txt": ["%%floor%%", "<!-- floor -->"],
    "a.mdx": ["{/* floor */}", "{\n  // floor\n}", "import X from './floor'", '<Chart\n  max="floor"\n/>'],
    "a.org": [
        "# floor",
        "#+OPTIONS: floor",
        "@@comment:floor@@",
        "#+begin_comment\nfloor\n#+end_comment",
        ":PROPERTIES:\n:ID: floor\n:END:",
        ":LOGBOOK:\n- floor\n:END:",
        "#+begin_src sh :exports none\nfloor\n#+end_src",
        "#+html: <!-- floor -->",
    ],
    "a.rst": [
        ".. floor",
        "..\n   floor\n\n   floor",
        ".. _ref: /home/anna/floor",
        ".. image:: /home/anna/floor.png",
        ".. note::\n\n   .. floor",
        ".. todo:: floor",
    ],
}


def visible(text, name="a.md"):
    """Less any part that is held."""
    note = read_text(text, name)
    return without_held(note.visible, note.findings)


@pytest.mark.parametrize(
    ("name", "hidden"), [(name, each) for name in NEVER_SEEN for each in NEVER_SEEN[name]]
)
def test_what_a_reader_does_not_see_stays_with_the_owner(name, hidden):
    note = read_text(f"Before.\n\n{hidden}\n\nAfter.", name)
    assert note.visible == "Before.\n\nAfter."
    assert hidden in note.text


@pytest.mark.parametrize("before", ["", "  ", "\t", "> ", "- ", "<div>\n    ", "<div> ", "Some text "])
@pytest.mark.parametrize("tags", ["<style>|</style>", '<STYLE type="text/css">|</STYLE>', "<style>|</Style>"])
def test_a_comment_in_a_stylesheet_loses_no_rule_wherever_the_sheet_stands(before, tags):
    sheet = tags.replace("|", ".a { /* old */ display: none } b { color: red; /* new */ }")
    shared = visible(f"Before.\n\n{before}{sheet}<p class=a>floor</p>\n\nAfter.")
    assert "floor" not in shared and shared.endswith("After.")


def test_a_sentence_that_mentions_a_style_tag_still_loses_its_comments():
    written = "Open with <style> {/* floor */} and close with `</style>`."
    assert read_text(written, "a.mdx").visible == "Open with <style>  and close with `</style>`."


@pytest.mark.parametrize(
    ("name", "written", "opening"),
    [
        *(("a.md", each, each) for each in ("%%", "<!--", "{/*", "{#", "<?php", "<![CDATA[")),
        ("a.md", "\n<?", "<?"),
        ("a.md", "<div hidden>", "<div>"),
        ("a.md", "<script async>", "<script>"),
        ("a.md", "\n<template>", "<template>"),
        ("a.md", "\n  <script>", "<script>"),
        ("a.md", "\n<div>\n\t<SCRIPT>", "<script>"),
        ("a.md", '<iframe src="/home/anna/a.html" />', "<iframe>"),
        ("a.md", "<password hidden>", "<password>"),
        ("a.md", '<font color="#fefefe">', "<font>"),
        ("a.txt", "%%", "%%"),
        ("a.org", "\n#+begin_comment", "#+begin_comment"),
        ("a.org", "@@comment:", "@@comment:"),
    ],
)
def test_what_follows_an_opening_that_is_never_closed_is_held_with_its_cause(name, written, opening):
    text = f"Before. {written} floor\n\nfloor"
    note = read_text(text, name)
    assert visible(text, name) == "Before."
    (held,) = note.findings
    assert held.reason == f'text after a "{opening}" that is never closed'
    assert note.visible[slice(*held.span)].removeprefix(f"{opening} ") == "floor\n\nfloor"


@pytest.mark.parametrize(
    "written",
    [
        "<p class=aside>floor</p>\n\nUse %% here.\n\n<style>.aside { display: none }</style>",
        "The password for [staging][1] is floor9fLq2vTz8\n\nUse %% here.\n\n[1]: https://example.com",
    ],
)
def test_what_follows_a_stray_opening_still_bears_on_the_text_before_it(written):
    note = read_typed(f"Before.\n\n{written}")
    assert without_held(note.visible, note.findings) == "Before."
    released = without_held(note.visible, (each for each in note.findings if each.kind is not Kind.UNCLOSED))
    assert released == "Before.\n\nUse %% here."


PERCENT_COMMENTS = [
    "%% floor %%",
    "Text %%floor%% and %% floor 40%%",
    "Text %% floor\nfloor %%",
    "%%\nfloor\n\nfloor\n%%",
    "- %% floor\n\n  floor 40%%",
    "%%\nfloor %% floor %% floor\n%%",
]


@pytest.mark.parametrize("stray", ["Use %% here.", "Up 50%% since May.", "Up 5%%.\n\nOr 6%%.", "%%time"])
@pytest.mark.parametrize("comment", [*PERCENT_COMMENTS, "<!-- %% floor -->", "```mermaid\n%% floor\n```"])
@pytest.mark.parametrize("ending", ["", "\n\nAfter."])
def test_a_stray_percent_sign_turns_no_later_comment_inside_out(stray, comment, ending):
    shared = visible(f"Before.\n\n{stray}\n\n{comment}{ending}")
    assert shared.startswith("Before.") and "floor" not in shared


@pytest.mark.parametrize("written", ["Up 50%% {}", "Up 50%%.\n\n{}", "Up 50%%.\n\n{}\n\nOr 60%%.\n\n{}"])
@pytest.mark.parametrize("comment", ["%% floor %%", "%% floor %% and %% floor %%"])
def test_a_comment_within_a_line_stays_hidden_whatever_is_released(written, comment):
    note = read_text(f"Before. {written.replace('{}', comment)}\n\nAfter.", "a.md")
    assert "floor" not in note.visible and note.visible.endswith("After.")


@pytest.mark.parametrize("comment", PERCENT_COMMENTS)
@pytest.mark.parametrize("written", ["Use %% here.\n\n{}", "{}\n\nUse %% here."])
def test_releasing_the_text_around_a_stray_percent_sign_shares_no_comment(written, comment):
    note = read_text(f"Before.\n\n{written.format(comment)}\n\nAfter.", "a.md")
    assert [held.reason for held in note.findings] == ['text after a "%%" that is never closed']
    assert "floor" not in note.visible and "Use %% here." in note.visible and "After." in note.visible


@pytest.mark.parametrize("code", ["```\nopen", "- ```\n  x\n  ```", "```x``` y", "Plan\n~~~~~", "- ```\n\nx"])
@pytest.mark.parametrize("comment", PERCENT_COMMENTS)
@pytest.mark.parametrize("ending", ["", "\n\n```sh\ncode"])
def test_doubtful_code_lets_no_stray_percent_sign_turn_a_comment_inside_out(code, comment, ending):
    assert "floor" not in visible(f"Before.\n\n{code}\n\nUp 50%% since May.\n\n{comment}{ending}")


@pytest.mark.parametrize("comment", ["%%\n```\nfloor\n%%", "%% <!-- floor %%"])
def test_an_opening_within_a_percent_comment_holds_nothing(comment):
    assert visible(f"Before.\n\n{comment}\n\n%% floor %%\n\nAfter.") == "Before.\n\nAfter."


def test_a_comment_between_two_stray_percent_signs_is_not_shared():
    assert visible("Up 5%%.\n\n%%\nfloor\n%%\n\nOr 6%%.\n\nAfter.") == "Up 5"


def test_a_comment_that_looks_like_two_stray_signs_stays_hidden_after_a_release():
    note = read_text("Before. %% floor\n\nfloor %%\n\nKept.\n\n%%\nfloor\n%%\n\nAfter.", "a.md")
    assert note.visible.split() == ["Before.", "Kept.", "After."]


def test_many_comments_and_a_diagram_hold_nothing():
    diagram = "```mermaid\n%% floor\nA --> B\n```"
    note = read_text("\n\nKept.\n\n".join(["Before.", *PERCENT_COMMENTS, diagram]), "a.md")
    assert not note.findings
    assert "floor" not in note.visible and note.visible.count("Kept.") == len(PERCENT_COMMENTS) + 1


def test_held_text_after_a_stray_opening_still_lacks_its_comments():
    note = read_text("Before %% one <!-- floor -->\n\n{# two <b hidden>floor</b>\n\n<p hidden>three", "a.md")
    assert note.visible.split() == ["Before", "%%", "one", "{#", "two", "three"]


@pytest.mark.parametrize(
    ("name", "written"),
    [
        ("a.md", "%% one\n\n<!-- private -->"),
        ("a.md", "<?php one\n\nclassification: pii"),
        ("a.md", "<div hidden>one\n\nclassification: confidential"),
        ("a.md", "<style>.aside { display: none }</style><div class=aside>one\n\n#private"),
        ("a.org", "#+begin_comment\none\n* Pay :private:"),
    ],
)
def test_a_mark_after_a_stray_opening_holds_the_whole_note(name, written):
    assert holds_whole_note(read_text(f"Before.\n\n{written}", name).findings)


@pytest.mark.parametrize(
    "written",
    [
        "password: Xk%%9fLq2vTz8",
        "Passwords:\n\n- mail: Xk%%9fLq2\n- bank: 9fLq2-Garden7",
        "See [the plan][1].\n\nUse %% here.\n\npassword: Xk9fLq2vTz8\n\n[1]: https://example.com",
    ],
)
def test_a_stray_opening_does_not_part_a_secret_from_its_label(written):
    note = read_typed(f"Before.\n\n{written}\n\nAfter.")
    released = without_held(note.visible, (each for each in note.findings if each.kind is not Kind.UNCLOSED))
    assert "Before." in released and "After." in released
    assert "9fLq2" not in released and "password: Xk" not in released


@pytest.mark.parametrize(
    "written",
    [
        "#+begin_comment\n* Plan\n:PROPERTIES:\n:BID: floor\n:END:",
        "#+begin_comment\n#+begin_comment\n#+begin_src sh :exports none\nfloor\n#+end_src",
        "#+begin_src sh\n#+begin_comment\nfloor\n#+end_comment",
        "@@comment: one\n# floor",
    ],
)
def test_in_org_what_follows_a_stray_opening_still_lacks_its_comments(written):
    note = read_text(f"Before.\n{written}\nAfter.", "a.org")
    assert "floor" not in note.visible and "After." in note.visible


def test_a_stray_comment_that_cuts_off_a_closing_tag_is_named_as_the_cause():
    (held,) = read_text("Before. <div hidden>floor %% floor</div> After.", "a.md").findings
    assert '"%%"' in held.reason


def test_a_title_ends_at_an_opening_that_is_never_closed():
    assert read_text("# Plan %% floor\n\nfloor", "index.md").title == "Plan"


def test_an_opening_with_nothing_after_it_holds_nothing():
    assert not read_text("Before.\n\n%%", "a.md").findings


@pytest.mark.parametrize(
    "written",
    [
        '<span style="display: none">#private</span>',
        '<span style="color: #fefefe">#private</span>',
        "<div hidden><p>Confidential</p></div>",
        "<b hidden>floor\n\n#private",
        "%% floor\n\n**CONFIDENTIAL**",
    ],
)
def test_a_mark_that_a_reader_does_not_see_still_holds_the_note(written):
    assert holds_whole_note(read_text(f"Before.\n\n{written}", "a.md").findings)


def test_a_selector_is_no_mark():
    assert not read_text("Before.\n\n<style>\n#private { color: red }\n</style>", "a.md").findings


def test_in_mdx_a_slash_closes_any_tag():
    assert visible('Before.\n\n<iframe src="a" />\n\nAfter.', "a.mdx") == "Before.\n\nAfter."


@pytest.mark.parametrize(
    "written",
    [
        "```\nnever closed\n\n<!-- floor -->",
        "- ```\n  code\n\nText <!-- floor -->\n\n```\ncode\n```",
        "> ```\n> code\n\n<!-- floor -->\n\n```",
        "A `span over\ntwo lines` <!-- floor --> and `another`",
        "A \\` tick <!-- floor --> and \\` another",
        "Text\n\n    ```\n\n <!-- floor -->\n\n    ```",
        "<!-- %% --> a %% floor %%",
        "50%% off <!-- floor -->",
    ],
)
def test_doubtful_code_shields_no_comment(written):
    assert "floor" not in visible(written)


@pytest.mark.parametrize(
    "written",
    [
        "Write `%%` or `<!--` to start a comment. The rest stays.",
        "```html\n<!-- shown -->\n<p hidden>too</p>\n```\n\nThe rest stays.",
        "````\n```\n%% shown\n```\n````",
        "> - Step\n>   ```\n>   %% shown\n>   ```",
        "## Plan {#plan}\n\nCount with ${#names}. The rest stays.",
        "Up 50%% since May.\n\nThe rest stays.",
        "If a < b and c > d, use List<String> or <your name>.",
        "Run tool <script> to start. The rest stays.",
        'It gives a List<Template>, with no "<style>" (<Script>).\n\nThe rest stays.',
        "Think of it as <?>\n\nThe rest stays, says <?> too.",
        "Take a List<? extends Note> or a Set<?>.\n\nThe rest stays.",
        "Java has List<? extends Note>.\n\nThe rest stays.\n\nKotlin has List<Note?>.",
        "Why? <who is that?\n\nThe hidden cost = 3.\n\n> The rest stays.",
        "Use tool {--fast|--slow}. The rest stays.",
        "See prices[0](net), [[Plan]], <https://example.com> and [docs](https://example.com/a_(b)).",
        "[Anna]: I said hello\n\n[^1]: Footnote",
    ],
)
def test_what_a_reader_sees_is_kept(written):
    assert visible(written) == written


@pytest.mark.parametrize(
    "written",
    [
        '<span style="color:red">May</span>',
        '<mark style="background: #FFF3A3A6;">May</mark>',
        '<div style="background:#000"><span style="color:#0f0">May</span></div>',
        "<style>body { background: black } p { color: white }</style>May",
    ],
)
def test_coloured_text_is_kept(written):
    assert visible(written) == "May"


@pytest.mark.parametrize(
    ("name", "link"),
    [
        ("a.md", "[plan](file:///Users/anna/My%20Notes/plan.md)"),
        ("a.md", "[plan](<C:\\Users\\anna\\My Notes (old)\\plan.md>)"),
        ("a.md", '[plan](../anna/plan.md "tip")'),
        ("a.md", "[![plan](/home/anna/a.png)](obsidian://open?vault=anna)"),
        ("a.md", '<a href="/home/anna/plan">plan</a>'),
        ("a.md", "<file:///home/anna/My Notes/plan>"),
        ("a.md", "[[/home/anna/plan]]"),
        ("a.md", "[[anna/Layoffs|plan]]"),
        ("a.txt", "file:///home/anna/plan"),
        ("a.org", "[[file:~/anna/x.org][plan]]"),
        ("a.rst", "`plan </home/anna/x.rst>`_"),
    ],
)
def test_a_link_keeps_its_words_and_loses_its_path(name, link):
    assert visible(link, name).strip("[]<>") == "plan"


def test_white_text_on_a_colour_is_seen():
    assert visible('<b style="color: white; background: red">Late</b>') == "Late"


def test_org_leaves_out_sections_that_are_not_exported():
    written = "* One\nA\n** COMMENT floor\nfloor\n*** floor\n** Two :work:\nB\n* floor :noexport:\nfloor"
    assert visible(written, "a.org") == "# One\nA\n## Two\nB"


@pytest.mark.parametrize("name", ["a.md", "a.rst"])
def test_underlined_headings_get_a_hash(name):
    assert visible("Plan\n====\n\nA\n\nCosts\n-----\n\nB", name) == "# Plan\n\nA\n\n## Costs\n\nB"


PIECES = ["`", "``", "```", "~~~", "\n", "\n", "\n\n", "- ", "> ", "  ", "    ", "\\", "a", "<!-- floor -->"]


@settings(derandomize=True, max_examples=500, deadline=None, database=None)
@given(st.lists(st.sampled_from(PIECES), max_size=20))
def test_a_comment_that_commonmark_hides_is_hidden(pieces):
    written = "Start\n\n" + "".join(pieces)
    assert visible(written).count("floor") <= MarkdownIt().render(written).count("&lt;!-- floor")


@pytest.mark.parametrize("name", NEVER_SEEN)
def test_a_note_of_blank_lines(name):
    assert visible("A" + "\n" * 200_000 + "B", name) == "A\n\nB"
