"""What all the agents of one host share."""

from dataclasses import dataclass, field

from arp_desktop.cloud.http import Http
from arp_desktop.control.events import Events
from arp_desktop.control.status import HostKind
from arp_desktop.protocol.keys import PrivateKey
from arp_desktop.store.clock import TrustedClock
from arp_desktop.store.database import Database
from arp_desktop.store.settings import StoredSettings
from arp_desktop.system.home import Home
from arp_desktop.system.keychain import Keychain


@dataclass(frozen=True)
class Services:
    kind: HostKind
    home: Home
    db: Database
    settings: StoredSettings
    keychain: Keychain
    http: Http
    events: Events
    clock: TrustedClock
    running_keys: dict[tuple[str, str], PrivateKey] = field(default_factory=dict)

    @property
    def dials(self) -> bool:
        """Whether its agents connect to the gateway. A host that runs one command for arpc does not."""
        return self.kind != "command"
