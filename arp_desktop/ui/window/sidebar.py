"""The list of agents."""

from PySide6.QtCore import QModelIndex, QPersistentModelIndex, QRect, QSignalBlocker, QSize, Qt
from PySide6.QtGui import QPainter
from PySide6.QtWidgets import QListWidget, QListWidgetItem, QStyledItemDelegate, QStyleOptionViewItem

from arp_desktop.control.status import AgentStatus
from arp_desktop.ui.icons import state_icon
from arp_desktop.ui.kit.text import one_line
from arp_desktop.ui.kit.theme import GAP, Tone, colour, shade

_ICON = 16


class AgentList(QListWidget):
    def __init__(self) -> None:
        super().__init__()
        self.setProperty("kind", "agents")
        self.setAccessibleName("Agents")
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.setItemDelegate(_TwoLines(self))
        self.agents: tuple[AgentStatus, ...] = ()

    @property
    def chosen(self) -> AgentStatus | None:
        return self.agents[self.currentRow()] if 0 <= self.currentRow() < len(self.agents) else None

    def show_agents(self, agents: tuple[AgentStatus, ...]) -> None:
        """The chosen one stays chosen. Emits nothing."""
        root = self.chosen.root if self.chosen else None
        with QSignalBlocker(self):
            self.agents = agents
            while self.count() > len(agents):
                self.takeItem(self.count() - 1)
            for index, agent in enumerate(agents):
                item = self.item(index) or QListWidgetItem(self)
                item.setData(Qt.ItemDataRole.AccessibleTextRole, f"{agent.name}, {agent.doing}")
            self.setCurrentRow(next((index for index, each in enumerate(agents) if each.root == root), 0))
        self.viewport().update()


class _TwoLines(QStyledItemDelegate):
    def __init__(self, agents: AgentList) -> None:
        super().__init__(agents)
        self._list = agents

    def sizeHint(self, option: QStyleOptionViewItem, index: QModelIndex | QPersistentModelIndex) -> QSize:
        return QSize(0, 2 * self._list.fontMetrics().height() + 2 * GAP + 2)

    def paint(
        self, painter: QPainter, option: QStyleOptionViewItem, index: QModelIndex | QPersistentModelIndex
    ) -> None:
        super().paint(painter, option, index)
        agent, box, metrics = self._list.agents[index.row()], option.rect, self._list.fontMetrics()
        state_icon(agent.state).paint(
            painter, QRect(box.x() + 10, box.center().y() - _ICON // 2, _ICON, _ICON)
        )
        line = QRect(box.x() + _ICON + 20, box.y() + GAP, box.width() - _ICON - 26, metrics.height())
        for text, pen in ((agent.name, shade(1)), (agent.doing.capitalize(), colour(Tone.NEUTRAL))):
            painter.setPen(pen)
            painter.drawText(
                line, metrics.elidedText(one_line(text), Qt.TextElideMode.ElideRight, line.width())
            )
            line.translate(0, metrics.height() + 2)
