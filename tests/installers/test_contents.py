import re

import pytest

from installers.contents import UNUSED_MODULES, is_used, own_modules
from installers.paths import ROOT


@pytest.mark.parametrize(
    "path",
    [
        "PySide6/Qt/lib/libQt6XcbQpa.so.6",
        "PySide6/Qt/lib/QtWidgets.framework/Versions/A/QtWidgets",
        "PySide6/Qt6Svg.dll",
        "PySide6/QtWidgets.abi3.so",
        "PySide6/Qt/plugins/platforms/libqwayland.so",
        "PySide6/Qt/plugins/platforms/libqcocoa.dylib",
        "PySide6/plugins/platforms/qwindows.dll",
        "PySide6/plugins/styles/qmodernwindowsstyle.dll",
        "PySide6/Qt/plugins/iconengines/libqsvgicon.so",
        "arp_desktop/resources/icons/app.svg",
    ],
)
def test_what_widgets_need_is_kept_on_every_system(path):
    assert is_used(path)


@pytest.mark.parametrize(
    "path",
    [
        "PySide6/Qt/lib/libQt6Quick.so.6",
        "libQt6Quick.so.6",
        "PySide6/Qt/lib/QtQml.framework/Versions/A/QtQml",
        "QtQml",
        "PySide6/Qt6Network.dll",
        "PySide6/opengl32sw.dll",
        "PySide6/Qt/plugins/platforms/libqvnc.so",
        "PySide6/Qt/translations/qtbase_de.qm",
    ],
)
def test_the_rest_of_qt_and_links_to_it_are_left_out(path):
    assert not is_used(path)


def test_a_compiled_module_goes_without_its_source():
    assert is_used("selectolax/lexbor.cpython-311-x86_64-linux-gnu.so")
    assert not is_used("selectolax/lexbor.c")


def test_lazily_imported_modules_are_named():
    assert {"arp_desktop", "arp_desktop.system.autostart", "arp_desktop.cli.main"} <= set(own_modules())


def test_the_adapters_for_other_frameworks_are_left_out():
    assert not [name for name in own_modules() if "adapters" in name]


def test_the_app_imports_nothing_that_is_left_out():
    source = "".join(path.read_text(encoding="utf-8") for path in (ROOT / "arp_desktop").rglob("*.py"))
    imported = set(re.findall(r"^\s*(?:from|import) (PySide6\.\w+|\w+)", source, re.MULTILINE))
    assert "PySide6.QtWidgets" in imported
    assert imported.isdisjoint(UNUSED_MODULES)
