"""From what an owner picks to scopes with checked parameters, and back."""

import re
from collections.abc import Collection

from arp_desktop.control.consent import PROJECT_NOTES, Sharing
from arp_desktop.errors import Problem
from arp_desktop.notes.names import project_slug
from arp_desktop.pairing.catalog import OWN_CATALOG, USER_PICKS, Bundle, Catalog, CatalogParameter
from arp_desktop.pairing.grants import BadScope, checked_params, plain_text, scope_of
from arp_desktop.policy.chat import reaches_model
from arp_desktop.policy.connection import Connection
from arp_desktop.policy.permits import grant_permits, sample_lookups
from arp_desktop.policy.requests import LOOKUP_ACTIONS, Chat, Query, Read, Request, Search
from arp_desktop.protocol.grant import Grant, ScopeSelection
from arp_desktop.protocol.names import agent_did, is_did

NOTES_PRESET = Bundle(
    PROJECT_NOTES,
    "Share a project's notes",
    "The peer can search, read and ask about the notes of one project.",
    tuple(ScopeSelection(request.action) for request in (Search, Read, Query)),
)


def presets_of(catalog: Catalog) -> dict[str, Bundle]:
    """The presets by their short names, such as project_collaboration."""
    return {_short_name(bundle.id): bundle for bundle in (NOTES_PRESET, *catalog.bundles)} | {
        PROJECT_NOTES: NOTES_PRESET
    }


def as_scopes(sharing: Sharing, catalog: Catalog, projects: Collection[str]) -> Sharing:
    """Turns a choice of preset, project and chat into bare scopes with full, checked parameters."""
    chosen = {scope.id: scope.params for scope in _preset(sharing.preset, catalog)}
    for picked in sharing.scopes:
        if any(other.id == picked.id and other != picked for other in sharing.scopes):
            raise BadScope(
                f"{picked.id[:80]!r} is chosen twice, and a connection holds each scope once.",
                "Move the notes into one project. A second connection works only with a peer on ARP Desktop.",
            )
        chosen[picked.id] = chosen.get(picked.id, {}) | picked.params
    if sharing.chat or (sharing.questions and LOOKUP_ACTIONS & chosen.keys()):
        chosen.setdefault(Chat.action, {})
    parameters = [each for scope_id in chosen for each in scope_of(scope_id, catalog).parameters]
    if chosen and sharing.project.strip() and not any(each.is_project for each in parameters):
        raise BadScope(
            f"None of these scopes is limited to a project, so {sharing.project[:80]!r} would limit nothing.",
            "Leave the project out, or choose scopes that take one.",
        )

    def value(parameter: CatalogParameter, given: object) -> object:
        missing = given in (None, "", USER_PICKS)
        if not parameter.is_project:
            return None if missing else _from_typed(parameter, given)
        if missing and not sharing.project.strip():
            raise Problem("No project is chosen.", "Name the project to share.", code="no_project")
        name = plain_text("project's name", sharing.project.strip() if missing else str(given))
        return name if sharing.exact and not missing else project_slug(name, projects)

    scopes = []
    for scope_id, given in chosen.items():
        scope = scope_of(scope_id, catalog)
        params = {each.name: value(each, given.get(each.name)) for each in scope.parameters}
        scopes.append(ScopeSelection(scope_id, checked_params(scope, params)))
    return Sharing(
        scopes=tuple(scopes), chat=sharing.chat, tiers=tuple(sorted(set(sharing.tiers))), exact=True
    )


def is_project_notes(sharing: Sharing) -> bool:
    return _short_name(sharing.preset) == PROJECT_NOTES


def sharing_of(connection: Connection | None) -> Sharing:
    """The choice that gives its terms, for the picker to start from. Tiers are never carried over."""
    scopes = connection.latest_terms.scopes if connection and connection.latest_terms else ()
    chat = questions = False
    if connection and any(scope.id == Chat.action for scope in scopes):
        chat = reaches_model(connection)
        questions = not chat and any(scope.id in LOOKUP_ACTIONS for scope in scopes)
    if chat or questions:
        scopes = tuple(scope for scope in scopes if scope.id != Chat.action)
    if project := next((scope.params.get("collection_id") for scope in scopes), None):
        usual = Sharing(preset=PROJECT_NOTES, project=str(project), chat=chat, questions=questions)
        try:
            if (
                as_scopes(Sharing(preset=PROJECT_NOTES, project=usual.project), OWN_CATALOG, ()).scopes
                == scopes
            ):
                return usual
        except Problem:
            pass
    return Sharing(scopes=scopes, chat=chat, questions=questions, exact=True)


def requests_covered(
    grant: Grant, asker: str, connection_id: str, projects: Collection[str]
) -> list[Request]:
    """A sample of each kind of request that the grant permits. Full access shows on the project ""."""
    samples: list[Request] = [Chat("?"), *(r for name in (*projects, "") for r in sample_lookups(name))]
    return [each for each in samples if grant_permits(grant, asker, connection_id, each).allowed]


def _preset(name: str, catalog: Catalog) -> tuple[ScopeSelection, ...]:
    if not name:
        return ()
    presets = presets_of(catalog)
    if found := presets.get(_short_name(name)):
        return found.scopes
    more = "" if catalog.bundles else " Sign in for the cloud's presets."
    raise BadScope(f"There is no preset {name[:80]!r} here.", f"Choose from {', '.join(presets)}.{more}")


def _short_name(preset_id: str) -> str:
    return re.sub(r"^bundle\.|\.v[0-9]+$", "", re.sub(r"[\s-]+", "_", preset_id.strip().lower()))


def _from_typed(parameter: CatalogParameter, given: object) -> object:
    def item(text: object) -> object:
        is_name = parameter.type.startswith("AgentDID") and isinstance(text, str) and not is_did(text)
        return agent_did(str(text)) if is_name else text

    if not parameter.is_list:
        return item(given.strip() if isinstance(given, str) else given)
    if isinstance(given, str):
        given = [word.strip() for word in given.split(",") if word.strip()]
    return list(map(item, given)) if isinstance(given, list | tuple) else given
