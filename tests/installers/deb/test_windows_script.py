"""NSIS compiles on Linux too, which checks the script though not what Windows makes of it."""

from PIL import Image

from installers import windows


def test_the_script_compiles_without_a_warning_to_an_installer_that_asks_for_no_rights(tmp_path, monkeypatch):
    app = tmp_path / "the app"
    (app / "_internal").mkdir(parents=True)
    for name in ("arpc.exe", "arp-desktop.exe", "_internal/NOTICES.txt"):
        (app / name).write_text(name)
    Image.new("RGBA", (32, 32)).save(tmp_path / "app.ico")
    places = {
        "APP_FOLDER": app,
        "NOTICES": app / "_internal/NOTICES.txt",
        "ICONS": tmp_path,
        "DIST": tmp_path,
    }
    for name, place in places.items():
        monkeypatch.setattr(windows, name, place)
    assert b'requestedExecutionLevel level="asInvoker"' in windows.build_windows_installer().read_bytes()
