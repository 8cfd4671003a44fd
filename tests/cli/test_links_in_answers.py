from arp_desktop.control.notes import Remember
from arp_desktop.wording import with_addresses_below
from tests.support.hosts import CHAT, SHARE_ALPHA, Stage
from tests.support.shell import Shell
from tests.support.town import Town

NOTE = "Send claims to [the portal](https://example.com/claims) within 90 days."
READABLE = "Send claims to the portal within 90 days.\n\nthe portal: https://example.com/claims"


async def test_a_terminal_shows_an_address_below_its_sentence(tmp_path):
    async with Town(tmp_path) as town:
        await town.sign_in()
        await town.pair()
        await town.anna.run(Remember("", NOTE, project="alpha"))
        out = await Shell(tmp_path / "bob", town.bob.home).ok("ask", "atlas", "Where do claims go?")
    assert READABLE in "\n".join(line.strip() for line in out.splitlines())


async def test_so_does_a_chat(tmp_path):
    async with Stage(tmp_path) as stage:
        await stage.pair(SHARE_ALPHA | CHAT)
        await stage.host.run(Remember("", NOTE, project="alpha"))
        assert await stage.ask({"text": "Where do claims go?"}) == READABLE


def test_code_stays_as_it_is():
    code = f"`{NOTE}`\n\n```\n{NOTE}\n```"
    assert with_addresses_below(code) == code
