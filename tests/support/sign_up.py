"""What a new owner does in the console."""

from mnemonic import Mnemonic

from arp_desktop.cloud.http import Http
from arp_desktop.pairing.owner_api import provision_new_owner
from arp_desktop.protocol.phrase import owner_keys


async def sign_up(origin, name, download):
    """Saves the agent's handoff as `download`, and returns the owner's phrase."""
    http, phrase = Http(), Mnemonic("english").generate()
    handoff = await provision_new_owner(http, origin, owner_keys(phrase)[0], f"{name}.agent", name)
    await http.close()
    download.parent.mkdir(parents=True, exist_ok=True)
    download.write_text(handoff)
    return phrase
