"""Each system's icon formats, from the one drawing."""

from PIL import Image
from PySide6.QtCore import Qt
from PySide6.QtGui import QGuiApplication, QImage, QPainter
from PySide6.QtSvg import QSvgRenderer

from installers.paths import ICONS, ROOT

DRAWING = ROOT / "resources" / "icons" / "app.svg"
SIZES = (16, 24, 32, 48, 64, 128, 256, 512, 1024)


def render_icons() -> None:
    application = QGuiApplication(["icons", "-platform", "offscreen"])
    renderer = QSvgRenderer(str(DRAWING))
    if not renderer.isValid():
        raise SystemExit(f"{DRAWING} cannot be drawn.")
    ICONS.mkdir(parents=True)
    for size in SIZES:
        image = QImage(size, size, QImage.Format.Format_ARGB32_Premultiplied)
        image.fill(Qt.GlobalColor.transparent)
        with QPainter(image) as painter:
            renderer.render(painter)
        image.save(str(ICONS / f"{size}.png"))
    application.shutdown()
    *smaller, largest = (Image.open(ICONS / f"{size}.png") for size in SIZES)
    for name in ("app.ico", "app.icns"):
        largest.save(ICONS / name, append_images=smaller)
