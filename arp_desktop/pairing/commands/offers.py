"""What there is to share."""

from collections.abc import Collection, Mapping

from arp_desktop.config.contacts import read_contacts
from arp_desktop.control.consent import Offer, OfferedProject, OfferedScope, Parameter, ParameterKind, Preset
from arp_desktop.control.pairing import GetOffer
from arp_desktop.errors import Problem
from arp_desktop.owner.dispatch import handler
from arp_desktop.owner.state.agent import Agent
from arp_desktop.owner.state.workspace import Workspace
from arp_desktop.pairing.catalog import (
    OWN_CATALOG,
    USER_PICKS,
    Bundle,
    Catalog,
    CatalogParameter,
    CatalogScope,
)
from arp_desktop.pairing.choices import presets_of
from arp_desktop.pairing.commands.records import sibling
from arp_desktop.pairing.consent import CHAT_WARNING
from arp_desktop.policy.requests import Chat
from arp_desktop.policy.scopes import FULL_ACCESS
from arp_desktop.protocol.grant import ScopeSelection
from arp_desktop.protocol.names import short_name
from arp_desktop.wording import as_typed, counted, one_line


@handler()
async def get_offer(workspace: Workspace, command: GetOffer) -> Offer:
    agent, accounts, notes = workspace.agents.find(command.agent), workspace.accounts, []
    try:
        if api := await accounts.api(agent):
            await accounts.refresh_catalog(api)
        elif not accounts.catalog(agent).bundles:
            notes.append("Sign in to see the cloud's presets and its other scopes.")
    except Problem as problem:
        notes.append(f"The cloud's presets and scopes could not be fetched. {problem.cause}")
    try:
        contacts = read_contacts(agent.root)
    except Problem as problem:
        contacts = {}
        notes.append(problem.cause)
    others = [each.did for each in workspace.agents.all() if sibling(workspace, agent, each.did)]
    catalog, served = accounts.catalog(agent), {FULL_ACCESS, *agent.bridge.answerer.actions}
    scopes = [_scope(OWN_CATALOG.get(scope.id) or scope, served) for scope in catalog.scopes]
    return Offer(
        agent=agent.did,
        presets=tuple(_preset(name, each, catalog, served) for name, each in presets_of(catalog).items()),
        scopes=tuple(sorted(scopes, key=lambda scope: (not scope.served, scope.category, scope.label))),
        projects=tuple(
            OfferedProject(slug, count, f"{one_line(slug)} ({counted(count, 'note')})")
            for slug, count in sorted((await projects_of(agent)).items())
        ),
        contacts=(*contacts.items(), *((short_name(d), d) for d in others if d not in contacts.values())),
        chat_served=Chat.action in served,
        chat_warning=CHAT_WARNING,
        notes=tuple(notes),
    )


async def projects_of(agent: Agent) -> Mapping[str, int]:
    """None while its notes cannot be read, which is no reason not to pair."""
    library = agent.bridge.answerer.library
    try:
        return await library.projects() if library else {}
    except Problem:
        return {}


def _preset(name: str, bundle: Bundle, catalog: Catalog, served: Collection[str]) -> Preset:
    known = [scope for each in bundle.scopes if (scope := catalog.get(each.id))]
    return Preset(
        id=name,
        label=one_line(bundle.label),
        description=one_line(bundle.description, 400),
        scopes=tuple(
            ScopeSelection(each.id, {key: value for key, value in each.params.items() if value != USER_PICKS})
            for each in bundle.scopes
        ),
        unserved=tuple(one_line(scope.label) for scope in known if scope.id not in served),
    )


def _scope(scope: CatalogScope, served: Collection[str]) -> OfferedScope:
    return OfferedScope(
        id=scope.id,
        label=one_line(scope.label),
        description=one_line(scope.description, 400),
        category=one_line(scope.category),
        risk=scope.risk,
        served=scope.id in served,
        parameters=tuple(map(_parameter, scope.parameters)),
    )


def _parameter(parameter: CatalogParameter) -> Parameter:
    least, most = parameter.bounds or (None, None)
    return Parameter(
        name=parameter.name,
        label="Project" if parameter.is_project else one_line(parameter.name.replace("_", " ").capitalize()),
        kind=_kind(parameter),
        required=parameter.required,
        default=as_typed(parameter.default),
        choices=parameter.choices,
        least=least,
        most=most,
    )


def _kind(parameter: CatalogParameter) -> ParameterKind:
    if parameter.is_project:
        return "project"
    if parameter.is_number:
        return "integer" if parameter.type == "Integer" else "decimal"
    if parameter.is_list:
        return "choices" if parameter.choices else "list"
    return "choice" if parameter.choices else "text"
