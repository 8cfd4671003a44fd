"""One chosen scope, with a form for its parameters."""

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QCheckBox, QGridLayout, QLineEdit, QWidget

from arp_desktop.control.consent import OfferedScope, Parameter
from arp_desktop.protocol.encoding import Json
from arp_desktop.protocol.grant import ScopeSelection
from arp_desktop.ui.kit.fields import Choice
from arp_desktop.ui.kit.layout import boxed, column, row
from arp_desktop.ui.kit.text import Chip, Text, literal, tooltip
from arp_desktop.ui.kit.theme import TIGHT
from arp_desktop.ui.kit.widgets import button, rule

_LABEL_WIDTH = 110


class ScopeRow(QWidget):
    changed = Signal()
    removed = Signal()

    def __init__(self, scope: OfferedScope, params: Json) -> None:
        super().__init__()
        self.scope = scope
        self._params = params
        self._fields = {each.name: self._field(each, params.get(each.name)) for each in scope.parameters}
        title, remove = Text(scope.label, "strong"), button("Remove", self.removed.emit, "link")
        title.setToolTip(tooltip(scope.description))
        remove.setAccessibleName(f"Remove {scope.label}")
        marks = [] if scope.served else [Chip("Not served")]
        layout = column(rule(), row(title, *marks, remove, grow=title), gap=TIGHT)
        for parameter in scope.parameters:
            label, field = Text(parameter.label, "muted"), self._fields[parameter.name]
            label.setFixedWidth(_LABEL_WIDTH)
            field.setAccessibleName(f"{scope.label}: {parameter.label}")
            layout.addLayout(row(label, field, grow=field))
        self.setLayout(layout)

    def selection(self) -> ScopeSelection:
        """As typed. An empty field is left out, for the command to fill in or ask for."""
        values = self._params | {name: _value(field) for name, field in self._fields.items()}
        return ScopeSelection(self.scope.id, {name: value for name, value in values.items() if value})

    def projects(self) -> list[str]:
        """Those that the row names itself."""
        fields = (self._fields[each.name] for each in self.scope.parameters if each.kind == "project")
        return list(filter(None, map(_value, fields)))

    def _field(self, parameter: Parameter, value: object) -> QWidget:
        typed = parameter.default if value is None else _as_typed(value)
        if parameter.kind == "choice":
            choice = Choice((each, each) for each in parameter.choices)
            choice.setCurrentIndex(choice.findData(typed))
            choice.currentIndexChanged.connect(self.changed)
            return choice
        if parameter.kind == "choices":
            grid = QGridLayout()
            grid.setContentsMargins(0, 0, 0, 0)
            for index, name in enumerate(parameter.choices):
                tick = QCheckBox(literal(name))
                tick.setProperty("value", name)
                tick.setChecked(name in map(str.strip, typed.split(",")))
                tick.toggled.connect(self.changed)
                grid.addWidget(tick, *divmod(index, 2))
            return boxed(grid)
        entry = QLineEdit(typed, placeholderText=_hint(parameter))
        entry.textChanged.connect(self.changed)
        return entry


def _value(field: QWidget) -> str:
    if isinstance(field, QLineEdit):
        return field.text().strip()
    if isinstance(field, Choice):
        return str(field.currentData() or "")
    return ", ".join(each.property("value") for each in field.findChildren(QCheckBox) if each.isChecked())


def _as_typed(value: object) -> str:
    return ", ".join(map(str, value)) if isinstance(value, list | tuple) else str(value)


def _hint(parameter: Parameter) -> str:
    if parameter.least is not None and parameter.most is not None:
        return f"From {parameter.least:g} to {parameter.most:g}"
    return {"project": "The project above", "list": "With commas between them"}.get(parameter.kind, "")
