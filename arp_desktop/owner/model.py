"""Choosing, checking and finding the model that writes answers."""

import asyncio
import re
from contextlib import suppress

from arp_desktop.cloud.model_api import base_url, list_models
from arp_desktop.control.command import Confirmation
from arp_desktop.control.events import ModelChanged
from arp_desktop.control.model import CheckModel, FindModels, FoundModel, ModelChoice, SetModel, TurnOffModel
from arp_desktop.errors import Problem
from arp_desktop.owner.dispatch import handler
from arp_desktop.owner.state import keys
from arp_desktop.owner.state.services import Services
from arp_desktop.owner.state.workspace import Workspace
from arp_desktop.protocol.addresses import is_private_channel
from arp_desktop.system.keychain import NoKeychain

LOCAL_SERVERS = {"Ollama": "http://127.0.0.1:11434/v1", "LM Studio": "http://127.0.0.1:1234/v1"}
_FIND_WITHIN_S = 3
_CHECK_WITHIN_S = 10
_LONGEST_NAME = 200


async def _confirm_model(workspace: Workspace, command: SetModel) -> Confirmation | None:
    model = _choice(workspace, command)
    if model.on_this_computer:
        return None
    details = [
        f"{model.name} does not run on this computer. To write each answer it is sent the peer's question, "
        f"and the passages of your notes that the peer may get. Those notes go to {model.place}, "
        "which may keep them, and may charge you for each question.",
        "This holds for all your agents. Private and held notes never go there.",
    ]
    if not is_private_channel(model.url, "http"):
        details.append("The URL is not https, so others on the network can read those notes, and any key.")
    return Confirmation(f"Send shared notes to {model.place}?", tuple(details), "Send notes there")


@handler(widening=_confirm_model)
async def set_model(workspace: Workspace, command: SetModel) -> ModelChoice:
    services = workspace.services
    async with workspace.changing_agents:
        model = _choice(workspace, command)
        if key := _key(command):
            try:
                await services.keychain.put(keys.model_entry(services.home, model), key)
            except NoKeychain as problem:
                remedy = f"The model's key is kept nowhere else. {problem.window_remedy}"
                raise Problem(problem.cause, remedy, code=problem.code) from None
        await _change_to(services, model)
    return model


@handler()
async def turn_off_model(workspace: Workspace, command: TurnOffModel) -> None:
    async with workspace.changing_agents:
        await _change_to(workspace.services, None)


async def _change_to(services: Services, model: ModelChoice | None) -> None:
    """Saves the choice, and then deletes a key that is no longer needed."""
    before = services.settings.now.model
    await services.settings.change(model=model)
    services.events.publish(ModelChanged())
    if before and before.has_key and not (model and model.has_key and model.url == before.url):
        try:
            await services.keychain.delete(keys.model_entry(services.home, before))
        except Problem as problem:
            cause = f"{before.name} is no longer used, but its key was not deleted. {problem.cause}"
            raise Problem(cause, "Delete the entry that begins with “model” in the keychain.") from None


@handler()
async def check_model(workspace: Workspace, command: CheckModel) -> None:
    services = workspace.services
    if (model := services.settings.now.model) is None:
        return
    try:
        async with asyncio.timeout(_CHECK_WITHIN_S):
            names = await list_models(services.http, model.url, await keys.load_model_key(services, model))
    except TimeoutError:
        waited_for = "The model's server, or the keychain," if model.has_key else "The model's server"
        raise Problem(f"{waited_for} did not answer within {_CHECK_WITHIN_S} seconds.") from None
    # Ollama lists llama3 as llama3:latest.
    if {model.name, f"{model.name}:latest"}.isdisjoint(names):
        others = f"It lists {', '.join(name[:_LONGEST_NAME] for name in names[:8])}." if names else ""
        raise Problem(f"The model's server does not list {model.name}.", others)


@handler()
async def find_models(workspace: Workspace, command: FindModels) -> tuple[FoundModel, ...]:
    async def offered_by(program: str, url: str) -> list[FoundModel]:
        with suppress(Problem, TimeoutError):
            async with asyncio.timeout(_FIND_WITHIN_S):
                names = await list_models(workspace.services.http, url, None)
            return [FoundModel(program, ModelChoice(url, name)) for name in names]
        return []

    offers = await asyncio.gather(*(offered_by(*server) for server in LOCAL_SERVERS.items()))
    # Both also list models that only make embeddings.
    return tuple(
        found
        for offer in offers
        for found in offer
        if found.model.on_this_computer and "embed" not in found.model.name.lower()
    )


def _choice(workspace: Workspace, command: SetModel) -> ModelChoice:
    url, name = base_url(command.url), command.name.strip()
    if not (0 < len(name) <= _LONGEST_NAME and name.isprintable()):
        cause = "The model's name is empty, or is not one short line."
        raise Problem(cause, "Give it as its server lists it.", code="usage")
    before = workspace.services.settings.now.model
    keeps_key = command.key is None and before is not None and before.has_key and before.url == url
    return ModelChoice(url, name, has_key=keeps_key or bool(_key(command)))


def _key(command: SetModel) -> str:
    key = (command.key or "").strip()
    if not re.fullmatch(r"[!-~]*", key):
        raise Problem("The key has a space or a letter outside ASCII.", "Copy it again.", code="usage")
    return key
