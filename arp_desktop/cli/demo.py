"""arpc demo: the demo's story, told in the terminal."""

import asyncio
import textwrap
from argparse import ArgumentParser, Namespace

from arp_desktop.cli.options import runs
from arp_desktop.cli.session import Session
from arp_desktop.cli.terminal import say
from arp_desktop.control.notes import ListNotes
from arp_desktop.control.pairing import Accept, ReviewLink
from arp_desktop.demo.story import QUESTION, Reply, open_story


def define_demo(parser: ArgumentParser) -> None:
    runs(parser, _demo, "arpc demo")


def _demo(arguments: Namespace, session: Session) -> None:
    asyncio.run(_tell_story())


async def _tell_story() -> None:
    async with open_story("headless") as story:
        say("1. Anna's agent Atlas and Bob's agent Mythos are online. Atlas follows Anna's folder:")
        notes = (await story.host.run(ListNotes(story.atlas))).notes
        for note in sorted(notes, key=lambda note: (not note.project, note.project, note.title)):
            say(f"     {note.project or 'private':<9}{note.title:<26}{len(note.text.split()):>4} words")
        say(f"   {await story.held_back()}", "")

        review = await story.host.run(ReviewLink(await story.invite(), story.mythos))
        say("2. Anna invites Mythos, and Bob approves.", f"     {review.offered.heading}")
        say(*(f"       {ability.words}" for ability in review.offered.abilities), "")
        await story.host.run(Accept(link=review.link, agent=story.mythos))

        for step, project in enumerate(("alpha", "beta"), 3):
            say(f'{step}. Mythos searches project {project}: "{QUESTION}"')
            say(*(f"     {line}".rstrip() for line in _told(await story.ask(project))), "")
    say("The demo's agents and keys are gone. To start with your own, run `arp-desktop`.")


def _told(reply: Reply) -> list[str]:
    if reply.denial:
        return [f"Denied. {reply.denial}"]
    lines = []
    for passage in reply.passages:
        lines.append(f"Answered from “{passage.title}”, under “{passage.heading}”:")
        for paragraph in passage.content.split("\n"):
            lines += (f"  | {line}" for line in textwrap.wrap(paragraph, 80) or [""])
    return [*lines, "What is held back stayed at home. To Mythos, it does not exist."]
