"""Makes the embedded gateway refuse as ARP Cloud does."""

from arp_desktop.local_gateway import pairing_routes
from arp_desktop.local_gateway.http import Refusal


def refuse_pairing(monkeypatch, refusal):
    real = pairing_routes.read_json

    async def read_json(request, shape):
        if request.path in ("/api/pairing/invitations", "/api/pairing/accept"):
            raise refusal
        return await real(request, shape)

    monkeypatch.setattr(pairing_routes, "read_json", read_json)


def without_subscription(monkeypatch):
    refuse_pairing(monkeypatch, Refusal(402, "connect_required", message="Pairing needs Connect."))
