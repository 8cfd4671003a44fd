"""A program that offers a file to drag, as a file manager does: python drag_source.py FILE"""

import sys

from PySide6.QtCore import QMimeData, Qt, QUrl
from PySide6.QtGui import QDrag
from PySide6.QtWidgets import QApplication, QLabel


class Source(QLabel):
    def mouseMoveEvent(self, event):
        data, drag = QMimeData(), QDrag(self)
        data.setUrls([QUrl.fromLocalFile(sys.argv[1])])
        drag.setMimeData(data)
        action = drag.exec(Qt.DropAction.MoveAction | Qt.DropAction.CopyAction, Qt.DropAction.MoveAction)
        print(action.name, flush=True)


if __name__ == "__main__":
    app, source = QApplication([]), Source("The file", windowTitle="Downloads")
    source.setGeometry(10, 40, 100, 60)
    source.show()
    app.exec()
