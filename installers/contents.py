"""What goes into the frozen app, and what stays out."""

import re
from pathlib import PurePath

from installers.paths import ROOT

UNUSED_MODULES = [
    *(f"PySide6.Qt{name}" for name in ("Network", "OpenGL", "Qml", "Quick", "Test")),
    *("PIL", "setuptools", "pkg_resources", "tkinter", "unittest", "readline", "curses"),
    # anyio and the MCP SDK's libraries import these where they are installed, and they bring others along.
    *("pytest", "_pytest", "hypothesis", "mypy", "rich", "pygments", "requests"),
    # tokenizers can download with it, and is never asked to.
    "huggingface_hub",
    # Stand-ins for compiled modules that we have.
    *("_pydecimal", "_pydatetime", "_pyio"),
]

_QT_PLUGINS = re.compile(
    r"platforms/(lib)?q(xcb|wayland|cocoa|windows|offscreen)\b"
    r"|platforminputcontexts/lib(compose|ibus)"
    r"|platformthemes/|styles/|iconengines/|imageformats/(lib)?qsvg"
    r"|wayland-decoration-client/|wayland-shell-integration/libxdg-shell"
)
_QT_LIBRARIES = {"Core", "DBus", "Gui", "Svg", "SvgWidgets", "WaylandClient", "Widgets", "XcbQpa"}


def own_modules() -> list[str]:
    """Named one by one, since many are imported only when a command needs them."""
    files = (path.relative_to(ROOT).with_suffix("") for path in (ROOT / "arp_desktop").rglob("*.py"))
    names = (".".join(path.parts).removesuffix(".__init__") for path in files)
    # The adapters are for programs that import the package, and need its extras.
    return sorted(name for name in names if not name.startswith("arp_desktop.adapters"))


def is_used(destination: str) -> bool:
    """Whether a file that PyInstaller collected belongs in an app of plain widgets."""
    path = PurePath(destination).as_posix()
    if path.endswith((".c", ".pyx", ".pxd", ".pxi", ".pyi")):  # The source of a compiled module.
        return False
    if "libonnxruntime.so" in path:  # Its Python module has its own copy.
        return False
    if path.startswith("PySide6/"):
        if "/plugins/" in path:
            return bool(_QT_PLUGINS.match(path.partition("/plugins/")[2]))
        if "/translations/" in path or path.endswith("opengl32sw.dll"):
            return False
    library = re.search(r"(?:^|/)(?:lib)?Qt6?([A-Z]\w+)(?:\.so|\.dll|\.framework|$)", path)
    return not library or library[1] in _QT_LIBRARIES
