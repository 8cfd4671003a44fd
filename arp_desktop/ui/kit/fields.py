"""Parts of forms."""

from collections.abc import Iterable

from PySide6.QtCore import Qt
from PySide6.QtGui import QWheelEvent
from PySide6.QtWidgets import QComboBox, QLineEdit, QSizePolicy, QWidget

from arp_desktop.ui.kit.layout import boxed, column
from arp_desktop.ui.kit.text import Text
from arp_desktop.ui.kit.theme import TIGHT
from arp_desktop.wording import one_line


class Choice(QComboBox):
    """Ignores the wheel, so that scrolling past it cannot change what is shared."""

    def __init__(self, options: Iterable[tuple[str, object]] = ()) -> None:
        super().__init__()
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        self.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
        self.setMinimumContentsLength(8)
        self.setMaxVisibleItems(16)
        self.offer(options)

    def offer(self, options: Iterable[tuple[str, object]]) -> None:
        """Each option is a label and a value."""
        self.clear()
        for label, value in options:
            self.addItem(one_line(label), value)

    def setAccessibleName(self, name: str) -> None:
        """Except on Windows, Qt gives a screen reader the chosen option in place of the name."""
        super().setAccessibleName(name)
        self.setAccessibleDescription(name)

    def wheelEvent(self, event: QWheelEvent) -> None:
        event.ignore()


class Suggesting(Choice):
    """Takes one of its options, or anything typed."""

    def __init__(self, placeholder: str) -> None:
        super().__init__()
        self.entry = QLineEdit(placeholderText=placeholder)
        self.setLineEdit(self.entry)
        self.setInsertPolicy(QComboBox.InsertPolicy.NoInsert)
        # Completion would turn "alpha" into "alpha-secrets", and share that.
        self.setCompleter(None)  # type: ignore[arg-type]

    def setAccessibleName(self, name: str) -> None:
        super().setAccessibleName(name)
        self.entry.setAccessibleName(name)

    def value(self) -> str:
        index = self.findText(self.currentText())
        return str(self.itemData(index)) if index >= 0 else self.currentText().strip()

    def set_value(self, value: str) -> None:
        index = self.findData(value)
        self.setCurrentIndex(index)
        self.setEditText(self.itemText(index) if index >= 0 else value)


def labelled(label: str, field: QWidget) -> QWidget:
    field.setAccessibleName(label)
    # Fields that stand side by side take one height.
    field.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Minimum)
    return boxed(column(Text(label, "muted"), field, gap=TIGHT, grow=field))


def say(label: Text, text: str) -> None:
    """It takes no room while it has nothing to say."""
    label.setText(text)
    label.setVisible(bool(text))
