import pytest

from arp_desktop.errors import Problem
from arp_desktop.notes.readers import read_document, read_typed


def read(html):
    return read_document(html if isinstance(html, bytes) else f"<!doctype html>{html}".encode(), "Plan.html")


def test_structure_is_kept():
    document = read("""<title>Travel
        policy</title><nav>Home</nav><h2>Me<b>als</b></h2>
        <p>Claim <i>within </i>10<sup>2</sup>
           days.<br>Keep receipts &amp; tickets.</p>Loose text
        <ul><li>Breakfast<ul><li>Tea</ul><li><p>Dinner</ul>
        <table><tr><th rowspan=2>City<th colspan=2>Rate<tr><td>Day<td>Night<tr><td>Oslo<td><td>90</table>
        <pre>if late:\n    ask()</pre>""")
    assert document.visible.split("\n\n") == [
        "## Meals",
        "Claim within 10^2 days.\nKeep receipts & tickets.",
        "Loose text",
        "- Breakfast\n  - Tea\n- Dinner",
        "| City | Rate |  |\n| --- | --- | --- |\n|  | Day | Night |\n| Oslo |  | 90 |",
        "```\nif late:\n    ask()\n```",
    ]
    assert (document.title, document.names, document.findings) == ("Travel policy", ("Plan",), ())


@pytest.mark.parametrize(
    "html",
    [
        "<!-- Layoffs -->",
        *(f"<{tag}>Layoffs</{tag}>" for tag in ("script", "template", "noscript", "del", "dialog", "iframe")),
        *(f"<p {attribute}><b>Layoffs</b></p>" for attribute in ("hidden", "aria-hidden=true", "popover")),
        "<input type=hidden value=Layoffs><img alt=Layoffs>",
        "<font color=white>Layoffs</font>",
        "<font color=ffffff>Layoffs</font>",
        "<table><tr hidden><td>Layoffs<td>Layoffs</table>",
        "<pre><span hidden>Layoffs</span></pre>",
        "<math><semantics><mi></mi><mtext>Layoffs</mtext></semantics></math>",
        "<style>p{display:none}</style><noscript><style>p{display:block}</style></noscript><p>Layoffs",
        "<style>p { display: none }</style><style type=text/less>p { display: block }</style><p>Layoffs",
        "<body link=white><a href=a.html><b>Layoffs</b></a>",
        "<p style='background: #00e'><a href=a.html>Layoffs</a>",
        "<div bgcolor=black><font color=white>Layoffs</font>",
        "<div style='background: black'> <p style='float: left; color: white'>Layoffs",
        "<div style='background: black; color: white'><p style='position: absolute'>Layoffs",
        "<p style='position: fixed; top: 100%'>Layoffs",
        "<p style='position: fixed; inset: 0 auto 0 100.5%'>Layoffs",
        "<marquee width=0>Layoffs",
        "<table bgcolor=zzz><td>Layoffs",
        "<math>Layoffs<mi mathcolor=white>Layoffs</mi></math>",
        "<div style='opacity: .2'><p style='opacity: .2'>Layoffs",
        "<div><template shadowrootmode=open></template>Layoffs",
        "<div><template shadowrootmode=open><slot name=a></slot></template>Layoffs<b slot=b>Layoffs",
        *(
            f'<div style="{style}"><b>Layoffs</b></div>'
            for style in (
                "DISPLAY : /* later */ None !important; display: block",
                r"d\69splay: n\6fne",
                "display: none; display: nonsense",
                "visibility: hidden",
                "opacity: 0.0",
                "font-size: 0",
                "font: 1px/2 serif",
                "color: #fff",
                "color: transparent",
                "color: oklch(1 0 0)",
                "background: black",
                "position: absolute; left: -9999px",
                "max-height: 0; overflow: hidden",
                "clip: rect(0 0 0 0)",
                "transform: scale(0)",
                "--shown: none; display: var(--shown)",
                "mso-element: comment-list",
                "background: currentColor",
                "background: linear-gradient(#000, #111)",
                "background-image: linear-gradient(to right, black, black)",
                "color: window",
                "color: light-dark(white, black)",
                "color: color-mix(in srgb, white, #fefefe)",
                "-webkit-text-fill-color: transparent; color: black",
                *(f"font-size: {size}" for size in ("0vw", ".1mm", "0.01in", "calc(0px)")),
                *(f"transform: {how}" for how in ("scale(0.01)", "scale(1, 0)", "translateX(-100%)")),
                "-webkit-transform: scale(0)",
                "translate: -9999px 0",
                "margin: 0 0 0 -9999px",
                "position: absolute; inset-inline-start: -9999px",
                "position: absolute; left: 100vw",
                "text-indent: 100%; white-space: nowrap; overflow: hidden",
                "block-size: 0; overflow: hidden",
                "clip-path: inset(0 100% 0 0)",
                "filter: blur(.5em)",
                "-webkit-text-security: disc",
                "display: table-column",
                "--ink: white; --Ink: black; color: var(--ink)",
                "color: var(--unset, rgb(255, 255, 255))",
                "color: color-mix(in srgb, black 2%, white)",
                "color: oklch(.628 .2577 29.23); background: red",
                "opacity: calc(1 - 1)",
                "font-size: min(1e-2px, 1em)",
                "position: absolute; left: calc(-100vw - 10px)",
                "transform: matrix(0, 0, 0, 0, 0, 0)",
                "transform: rotateX(90deg)",
                "height: 0; contain: paint",
                "color: white; background: black; display: contents",
                "color: white; background: linear-gradient(#000, #000) 0 0 / 0 0",
                # Browsers skip the last declaration of each.
                *(f"display: none; display: {value}" for value in ("blocky", "-ms-flexbox", "var(x)")),
                *(f"color: white; color: {value}" for value in ("blakc", "000000", "red red", "hsl(0,0,0)")),
                *(f"font-size: 0; {size}" for size in ("font-size: 16", "font-size: calc(16)", "font: 16px")),
                "visibility: hidden; visibility: show",
                "opacity: 0; opacity: 1px",
                "height: 0; overflow: hidden; overflow: show",
                "background: black; background: nope",
                "color: white; background: black black",
                "color: white; background: linear-gradient(top, #000, #000)",
            )
        ),
        *(
            f"<style>{css}</style><div id=a><p class='b md:c'>Layoffs</p></div>"
            for css in (
                ".b { display: none }",
                r"::selection, .md\:c { display: none }",
                "#a p { display: none } .b { display: block }",
                ".b { display: none } .b:hover { display: block }",
                ".b:not(:target) { display: none }",
                "div { .b { display: none } }",
                "@media (min-width: 600px) { .b { display: none } }",
                "@media screen { .b { color: white } }",
                "@media only screen and (min-width: 768px) { .b { color: white } }",
                "@layer base { .b { color: white } }",
                "@layer a, b; @layer b { p { display: none } } @layer a { #a p { display: block } }",
                ".b { display: none } @media (max-width: 9px) { .b { display: block } }",
                ":root { --ink: white } .b { color: var(--ink) }",
                ":root { --a: white; --b: var(--a) } p { --a: black; color: var(--b) }",
                "@supports (display: grid) { .b { color: white } }",
                "@supports (display: grid) { :root { --ink: white } } p { color: var(--ink, black) }",
                "@media (width > 9em) { div { background: red } } @supports (top: 0) { p { color: red } }",
                "p { color: white } @supports (no: such) { div { background: black } }",
                "@scope (body) { p { font-size: 0 } }",
                "body { p { color: white } }",
                ":not(div, html) p { color: white }",
                "p:lang(en) { color: white }",
                "p::first-line { color: white }",
                "div:first-letter { font-size: 0 }",
                "@keyframes go { to { opacity: 0 } } p { animation: go 1s forwards }",
                "@layer a { p { display: none !important } } p { display: block !important }",
                "@layer a { p { display: none } @layer b { p { display: block } } }",
                "#a p { display: none } p:not(.x, .y, .z).b { display: block }",
                # Browsers skip the last rule of each.
                *(
                    f"p {{ display: none }} .b, {bad} {{ display: block }}"
                    for bad in (":no", "#1", "a|b", "")
                ),
                "p { display: none } @media screen { ; p { display: block } }",
            )
        ),
    ],
)
def test_text_that_is_not_seen_is_left_out(html):
    document = read(f"<main>The launch is in May.</main>{html}")
    assert document.visible == document.text == "The launch is in May."


@pytest.mark.parametrize(
    "html",
    [
        "<style>.tab { display: none } .tab.open { display: block }</style><p class='tab open'>May",
        "<style>@media print { p { display: none } } p::after { display: none }</style><p>May",
        "<style>@media (prefers-color-scheme: dark) { p { color: white } }</style><p>May",
        "<body style='background: #111; color: white'>May",
        "<div style='font-size: 0'><p style='font-size: 14px'>May",
        "<p style='opacity: 0.6; height: 0'>May",
        "<details><p>May",
        "<p style='background: linear-gradient(#123, #345); color: white'>May",
        "<p style='background: black; background-image: url(a.png); color: white'>May",
        "<p style='transform: translate(-50%, -50%) scale(0.9); margin: -100px 0; font-size: 2vw'>May",
        "<p style='filter: blur(0.2px); font: 700 4mm/1 serif; clip-path: inset(0 10% 0 0)'>May",
        "<nav><a href=a.html><b>Confidential</b></a></nav><p>May",
        "<style>.unused::before { content: 'Confidential' }</style><p>May",
        "<p style='background: oklch(0.3 0.1 250); color: white'>May",
        "<link rel=stylesheet href='https://fonts.googleapis.com/css?family=Lato'>May",
        "<style>@supports (top: 0) { p { color: white; background: black } }</style><p>May",
        "<style>@media (width > 9em) { div { background: black } p { color: white } }</style><div><p>May",
        "<style>p::first-letter { color: white; background: black }</style><p>May",
        "<style>p { display: none } p, a:hover, ::selection { display: block }</style><p>May",
        "<style>@keyframes in { from { opacity: 0 } } p { animation: in 1s }</style><p>May",
        "<style>html { font-size: 100px } p { font-size: .16rem }</style><p>May",
        "<body bgcolor=black link=white><a href=a.html>May</a>",
        "<meta name=color-scheme content=dark><p style='color: white'>May",
        "<div><template shadowrootmode=open><p><slot></slot></template>May",
        "<p style='color: transparent; background: linear-gradient(red, blue); background-clip: text'>May",
        "<p style='background: rgba(0, 0, 0, .15); color: nope; filter: alpha(opacity=0)'>May",
        "<p style='margin-left: 1.5in; text-indent: -1.5in'>May",
        "<p style='height: 20px; width: 60px; overflow: hidden'>May",
        "<div style='position: absolute; inset: 0; background: white'>May",
        "<div style='position: absolute; inset: 0; background: #0003'></div>May",
        "<title>Plan</title><body style='position: absolute; inset: 0; background: white'>May",
        "<p style='position: absolute; top: 1172.5px'>May",
        "<p style='mask: url(a.svg)'> </p>May",
        "<p style='position: fixed; top: 50%'>May",
        "<marquee width=40>May",
        "<div style='background: black; overflow: auto'><p style='float: left; color: white'>May",
        "<style>div { background: black } div::after { content: ''; display: block; clear: both }</style>"
        "<div><p style='float: left; color: white'>May",
    ],
)
def test_text_that_is_seen_is_kept(html):
    document = read(html)
    assert (document.visible, document.findings) == ("May", ())


@pytest.mark.parametrize(
    ("head", "word"),
    [
        ("<meta name=visibility content=private>", "private"),
        ("<meta name=keywords content='launch, confidential'>", "confidential"),
        ("<title>CONFIDENTIAL: launch</title>", "confidential"),
        ("<!-- private: true -->", "private"),
        ("<nav><b>Confidential</b></nav>", "confidential"),
        ("<div class=watermark style='opacity: 0.05'>DRAFT</div>", "draft"),
        ("<style>p::before { content: 'Confidential' }</style>", "confidential"),
        ("<link rel=stylesheet href=site.css><p class=d-none>Layoffs</p>", "styles from another file"),
        ("<style>@import 'site.css';</style>", "styles from another file"),
        ("<style>p { color: rgb(from white r g b) }</style>", 'unclear "color" style'),
        ("<style>p { mask-image: url(a.svg) }</style>", 'unclear "mask-image" style'),
        ("<style>p { position: relative; z-index: -1 }</style>", 'unclear "z-index" style'),
        ("<style>p { width: 9px; overflow: hidden; white-space: nowrap }</style>", "too small"),
        ("<div style='position: fixed; inset: 0; background: white'></div>", "lies over others"),
        (
            "<style>p::after { content: ''; position: absolute; inset: 0; background: #000 }</style>",
            "::after",
        ),
        ("<table><col style='visibility: collapse'></table>", "hidden column"),
        ("<div><template shadowrootmode=open><p hidden><slot></slot></template>", "shadow root"),
    ],
)
def test_a_mark_or_a_doubt_holds_the_note(head, word):
    document = read(f"{head}<p>May")
    assert [word in each.reason.lower() and not each.span for each in document.findings] == [True]
    assert document.visible == "May"


@pytest.mark.parametrize(
    ("html", "with_doctype", "without"),
    [
        ("<p style='color: ffffff'>Layoffs", True, False),
        ("<p style='font-size: 0; font-size: 16'>Layoffs", False, True),
        ("<div style='background: black; color: white'><table><td>Layoffs", True, False),
    ],
)
def test_a_page_without_a_doctype_is_read_with_a_browsers_quirks(html, with_doctype, without):
    assert ("Layoffs" in read(f"May{html}").visible) == with_doctype
    assert ("Layoffs" in read(f"May{html}".encode()).visible) == without


def test_a_label_within_a_footers_line_holds_the_note():
    [finding] = read("<p>May<footer>Acme Ltd Confidential 2026</footer>").findings
    assert finding.reason == 'headed "CONFIDENTIAL"'


@pytest.mark.parametrize(
    ("head", "encoding"),
    [("", "utf-8"), ("", "utf-8-sig"), ("", "utf-16"), ("<meta charset=windows-1252>", "cp1252")],
)
def test_encodings_give_the_same_text(head, encoding):
    assert read(f"{head}<p>Café, 5 €".encode(encoding)).visible == "Café, 5 €"


@pytest.mark.parametrize(
    ("data", "why"),
    [
        ("<p>Café".encode("cp1252"), "is not in UTF-8, nor in an encoding that it names"),
        ("<p hidden>Layoffs".encode("utf-16-le"), "is not in UTF-8, nor in an encoding that it names"),
        (b"<script>start()</script>", "has no text that a reader can see"),
    ],
)
def test_a_file_that_cannot_be_read_says_why(data, why):
    with pytest.raises(Problem) as raised:
        read(data)
    assert raised.value.cause == why


@pytest.mark.parametrize(
    "text",
    [f"<style>{'a {' * 5000}</style> May", f"<b style='top: {'(' * 5000}'>May</b>"],
    ids=["rules", "value"],
)
def test_a_typed_note_with_styles_nested_too_deeply_is_refused(text):
    with pytest.raises(Problem, match="nested too deeply"):
        read_typed(text)
