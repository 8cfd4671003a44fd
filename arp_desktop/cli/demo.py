"""arpc demo: the demo's story, told in the terminal."""

import asyncio
from argparse import ArgumentParser, Namespace

from arp_desktop.cli.options import runs
from arp_desktop.cli.session import Session
from arp_desktop.cli.terminal import say
from arp_desktop.control.pairing import Accept, ReviewLink
from arp_desktop.demo.story import NOTES, QUESTION, Reply, open_story


def define_demo(parser: ArgumentParser) -> None:
    runs(parser, _demo, "arpc demo")


def _demo(arguments: Namespace, session: Session) -> None:
    asyncio.run(_tell_story())


async def _tell_story() -> None:
    async with open_story("headless") as story:
        say("1. Anna's agent Atlas and Bob's agent Mythos are online. Atlas has these notes:")
        say(*(f"     {project or 'private':<9}{tier:<10}{text}" for project, tier, text in NOTES), "")

        review = await story.host.run(ReviewLink(await story.invite(), story.mythos))
        say("2. Anna invites Mythos, and Bob approves.", f"     {review.offered.heading}")
        say(*(f"       {ability.words}" for ability in review.offered.abilities), "")
        await story.host.run(Accept(link=review.link, agent=story.mythos))

        for step, project in enumerate(("alpha", "beta"), 3):
            say(f'{step}. Mythos searches project {project} for "{QUESTION}".')
            say(*(f"     {line}" for line in _told(await story.ask(project))), "")
    say("The demo's agents and keys are gone. To start with your own, run `arp-desktop`.")


def _told(reply: Reply) -> list[str]:
    if reply.denial:
        return [f"Denied. {reply.denial}"]
    return ["Answered.", *(f"  {note}" for note in reply.notes), reply.tally]
