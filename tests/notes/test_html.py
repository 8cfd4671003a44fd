import pytest

from arp_desktop.errors import Problem
from arp_desktop.notes.document import without_held
from arp_desktop.notes.readers import read_document, read_typed

FONT = "<style>@font-face { font-family: 'Own Sans'; src: url(a.woff2) }</style>"
DARK = "@media (prefers-color-scheme: dark)"
VIDEO = (
    "<div style='position: relative; height: 0; padding-bottom: 56%'>"
    "<iframe src=a style='position: absolute; top: 0; left: 0; width: 100%; height: 100%'></iframe></div>"
)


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
                "p { color: white } @media (min-width: 600px) { p { color: black } }",
                "@media (forced-colors: active) { p { color: white } }",
                "@media not (prefers-color-scheme: light) { p { color: white } }",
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
        "<body style='background: #111; color: white'>May",
        "<div style='font-size: 0'><p style='font-size: 14px'>May",
        "<p style='opacity: 0.6; height: 0'>May",
        "<details><p>May",
        "<p style='background: linear-gradient(#123, #345); color: white'>May",
        "<p style='transform: rotate(0.00rad) scale(0.9); margin: -2px 0; font-size: 2vw'>May",
        "<p style='filter: grayscale(1); font: 700 4mm/1 serif; box-shadow: 0 2px 3px black'>May",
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
        "<title>Plan</title><body style='position: absolute; inset: 0; background: white'>May",
        "<p style='position: absolute; top: 1172.5px'>May",
        "<p style='mask: url(a.svg)'> </p>May",
        "<marquee width=40>May",
        "<div style='background: black; overflow: auto'><p style='float: left; color: white'>May",
        "<style>.unused { position: fixed; background: url(a.png) }</style><p>May",
        "<style>p::before { content: ''; position: absolute; top: -9px; background: #0000 }</style><p>May",
        "<style>p::before { content: a = b }</style><p>May",
        "<p>May<img style='display: none; position: absolute'>",
        "<p>May<b style='position: absolute; width: 1px; height: 1px; overflow: hidden'>Skip to the end</b>",
        f"<p>May</p>{VIDEO}",
        "<p style='float: left'>May</p><div style='background: #eee'></div>",
        "<div style='padding-left: 2em'><p style='margin-left: -1em'>May",
        "<p dir=rtl style='margin-right: 36pt; text-indent: -18pt'>May",
        "<style>p::before { content: '-'; margin-left: -18pt }</style><p style='margin-left: 36pt'>May",
        "<div style='overflow: hidden; white-space: nowrap'><p>May",
        "<div style='display: flex'><div><img style='width: 1em'></div><div style='width: 100%'>May",
        "<p style='height: 20px; overflow: auto'><br><br>May",
        "<div style='background: url(a.png)'><p style='background: white'>May",
        "<p style='background: linear-gradient(#fff, #ddd, transparent)'>May",
        f"{FONT}<p style='font-family: Arial'>May",
        f"{FONT}<body style='font-family: Own Sans'><p style='font: 1em serif'>May",
        "<style>@font-face { font-family: Arial; panose-1: 2 }</style><p style='font-family: Arial'>May",
        f"<style>{DARK} {{ body {{ background: #111; color: #eee }} }}</style><p>May",
        "<meta name=color-scheme content='light dark'><p><a href=a.html>May</a>",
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
        ("<style>@media (width < 9em) { b { display: none } }</style><p><b>Confidential</b>", "confidential"),
        ("<style>@import 'site.css';</style>", "styles from another file"),
        ("<style>p { color: rgb(from white r g b) }</style>", 'unclear "color" style'),
        ("<style>p { mask-image: url(a.svg) }</style>", 'unclear "mask-image" style'),
        ("<style>p { position: relative; z-index: -1 }</style>", 'unclear "z-index" style'),
        ("<style>p { width: 9px; overflow: hidden; white-space: nowrap }</style>", "too small"),
        ("<div style='position: fixed; inset: 0; background: white'></div>", "over or under"),
        (
            "<style>p::after { content: ''; position: absolute; inset: 0; background: #000 }</style>",
            "over or under",
        ),
        ("<table><col style='visibility: collapse'></table>", "hidden column"),
        ("<div><template shadowrootmode=open><p hidden><slot></slot></template>", "shadow root"),
    ],
)
def test_a_mark_or_a_doubt_holds_the_note(head, word):
    document = read(f"{head}<p>May")
    assert [word in each.reason.lower() and not each.span for each in document.findings] == [True]
    assert document.visible == "May"


COVERED = [
    *(
        f"<p>Layoffs</p>{cover.format(style)}"
        for cover in (
            "<img src=a.png style='{}'>",
            "<nav style='background: black; height: 2em; {}'></nav>",
            "<style>body::after {{ content: ''; display: block; border: 1em solid; {} }}</style>",
        )
        for style in (
            "position: absolute; top: 0; width: 40%",
            "position: relative; top: -2em",
            "position: sticky; bottom: 0",
            "margin: -2em 0 0",
            "transform: translateY(-2em)",
            "scale: 4",
            "box-shadow: 0 -2em black",
            "outline: 3em solid",
            "grid-area: 1 / 1",
        )
    ),
    "<p>Layoffs</p><div style='margin-bottom: -3em'></div><img src=a.png>",
    "<p>Layoffs<img src=a.png style='margin-left: -4em'>",
    "<p>Layoffs<br><span style='padding: 2em; background: black'></span>",
    "<p>Layoffs</p><dialog open></dialog>",
    "<p>Layoffs</p><svg overflow=visible></svg>",
    "<img src=a.png><p style='position: absolute; top: 0'>Layoffs</p>",
    "<p style='position: fixed; top: 50%'>Layoffs</p>",
    "<p style='text-indent: -4em'>Layoffs</p>",
    "<div style='margin-left: 4em; text-indent: -4em'><p style='overflow: hidden'>Layoffs</p></div>",
    "<div style='background: black; color: white'><p style='float: left'>Layoffs</p></div>",
    "<div style='background: black; color: white'><p style='position: absolute'>Layoffs</p></div>",
    "<p style='float: left'>Layoffs</p><div style='background: black; height: 9em'></div>",
    "<p style='background: black; color: white; border-radius: 50%'>Layoffs</p>",
    VIDEO.replace("<iframe", "Layoffs<iframe").replace("height: 0; ", ""),
    VIDEO.replace("position: relative; ", "") + "Layoffs",
]
CUT_OFF = [
    "<div style='height: 1em'>May<br>Layoffs</div><img src=a.png>",
    "<div style='height: 0'><img src=a.png></div><p>Layoffs</p>",
    "<div style='height: 30px; overflow: hidden'><p style='margin-top: 40px'>Layoffs</p></div>",
    "<div style='height: 30px; overflow: hidden; line-height: 99px'>Layoffs</div>",
    "<div style='display: flex'><div style='width: 0'>Layoffs</div><img src=a.png></div>",
    "<div style='display: grid; grid-template-rows: 0fr'><p style='overflow: hidden'>Layoffs</p></div>",
    "<div style='columns: 2'><img src=a.png width=900><p>Layoffs</p></div>",
    "<div style='writing-mode: vertical-rl; width: 0'>Layoffs</div>",
    "<p style='-webkit-line-clamp: 1; overflow: hidden'>May<br>Layoffs</p>",
    f"<p style='overflow: hidden; white-space: nowrap'>{'May ' * 50}Layoffs</p>",
    "<p style='width: 1em; background: black; color: white'>Layoffs</p>",
    "<table style='table-layout: fixed'><col width=1><tr><td>Layoffs</td></tr></table>",
    *(
        f"<div style='width: 100px; overflow: hidden; {style}'>{inside}</div>"
        for style, inside in (
            ("", "<p style='margin-left: 120px'>Layoffs</p>"),
            ("", "<p style='width: 400px; text-align: right'>Layoffs</p>"),
            ("display: flex", "<b style='flex: 0 0 100px'>Layoffs</b>" * 2),
            ("white-space: nowrap", "<b style='display: inline-block'>Layoffs</b>" * 3),
        )
    ),
]
DOUBTS = {
    "has a box that can lie over or under others": COVERED,
    "has a box that can be too small for its contents": CUT_OFF,
    "has lines that can run into each other": ["<p style='line-height: 0'>Layoffs<br>in May</p>"],
    "has a picture or a gradient behind its words": [
        "<table><tr><td background=a.png>Layoffs</td></tr></table>",
        "<div style='background: url(a.png)'><p style='background: #fff1'>Layoffs</p></div>",
        *(
            f"<p style='{style}'>Layoffs</p>"
            for style in (
                "background: black url(a.png); color: white",
                "background: linear-gradient(90deg, black 20%, transparent 20%)",
                "background: linear-gradient(black, white); color: gray",
                "background: url(a.png); background-clip: text; color: #0000",
            )
        ),
    ],
    "uses a font of its own": [
        f"{FONT}<p style='font-family: Missing, own  sans, serif'><b>Layoffs</b></p>",
        f"{FONT}<p style='--face: Own Sans; font: 1em var(--face)'>Layoffs</p>",
        f"{FONT}<font face='Own Sans'>Layoffs</font>",
        "<link rel=stylesheet href='https://fonts.googleapis.com/css?family=Lato:400|Adobe+Blank'>"
        "<p style='font-family: Adobe Blank'>Layoffs</p>",
    ],
    "has styles for dark mode": [
        f"<style>{DARK} {{ p {{ color: white }} }}</style><p>Layoffs</p>",
        f"<style>{DARK} {{ body {{ background: #111; color: red }} }}</style><p style='color: #111'>Layoffs",
        "<style>p { color: #fff } @media (prefers-color-scheme:light) { p { color: red } }</style><p>Layoffs",
        "<meta name=color-scheme content='light dark'><p style='background: white'>Layoffs</p>",
        "<style>:root { color-scheme: light dark; color: light-dark(black, #121212) }</style><p>Layoffs</p>",
    ],
    "takes styles from another file": ["<link rel=stylesheet href='a.css?//fonts.googleapis.com/'>Layoffs"],
}


@pytest.mark.parametrize("reader", [read, read_typed], ids=["html", "markdown"])
@pytest.mark.parametrize(("doubt", "html"), [(doubt, html) for doubt in DOUBTS for html in DOUBTS[doubt]])
def test_a_page_whose_text_may_not_be_seen_is_held_whole(reader, doubt, html):
    document = reader(html)
    assert (f"{doubt}, which may hide some of its text", None) in [
        (each.reason, each.span) for each in document.findings
    ]
    assert "Layoffs" in document.visible


@pytest.mark.parametrize(
    ("markdown", "is_held"),
    [
        (f"{FONT}<style>h2 {{ font-family: Own Sans }}</style>\n\n## May", True),
        (f"{FONT}<style>h2 {{ font-family: Own Sans }}</style>\n\nMay", False),
        ("<style>img { position: absolute }</style>\n\nMay ![plan](a.png)", True),
        ("<style>.a em { color: white }</style><div class=a>\n\nIn *May*\n\n</div>", True),
        ("<style>.a em { color: white }</style><div class=a></div>\n\nIn *May*", False),
        ("<style>body { background: url(a.png) }</style>\n\nMay", True),
        ("May\n\n<div style='position: absolute; top: 0'>\n![](a.png)\n</div>", True),
        pytest.param("<style>b { color: red }</style>" + "<b>May</b>" * 3000, True, id="too many tags"),
        (f"May\n\n{VIDEO}\n\nJune", False),
        ("<b style='color: red'>It</b> gives a Promise<object> in May", False),
        (f"<div style='float: left; width: 20em'>\n\n[May](https://example.com/{'a' * 60})\n\n</div>", False),
        (f"<div style='float: left; width: 20em'>\n\nMay https://example.com/{'a' * 60}\n\n</div>", True),
        ("May\n\n<img src=a.png style='zoom:67%;' />", False),
        ("May\n\n<img src=a.png style='zoom: 50%; scale: 80%; transform: scale(1.0)' />", False),
        ("May\n\n<img src=a.png style='scale: 500%' />", True),
        ("<b style='color: red'>Use</b> the <math> tag in May\n\nJune", False),
        ("<video src=a style='width: 50%; background: black' />\n\nMay", False),
    ],
)
def test_styles_in_markdown_reach_what_a_renderer_makes_of_it(markdown, is_held):
    document = read_typed(markdown)
    assert "May" in document.visible
    assert bool(document.findings) == is_held


@pytest.mark.parametrize(("style", "is_held"), [("color: #0000{}", True), ("font-size: 1.{}em", False)])
def test_floats_of_too_many_colours_to_compare_with_each_ground_hold_a_page(style, is_held):
    floats = "".join(f"<p style='float: left; {style.format(n)}'>May</p>" for n in range(10, 99))
    assert bool(read(f"{floats}<div style='background: #eee'>June</div>").findings) == is_held


@pytest.mark.parametrize("tag", ["svg", "object", "video"])
def test_a_picture_that_nothing_closes_hands_its_styles_to_the_markdown_after_it(tag):
    document = read_typed(f"May <{tag} style='font-size: 1px'>Layoffs")
    assert without_held(document.visible, document.findings) == "May"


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
