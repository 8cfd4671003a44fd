import pytest

from installers import gnu_licences as licences

LGPL = "   GNU LESSER GENERAL PUBLIC LICENSE\n   Version 3, and the rest"
GPL = "   GNU GENERAL PUBLIC LICENSE\n   Version 3, and the rest"


@pytest.fixture
def site(tmp_path, monkeypatch):
    """A system with no copy of its own, and a folder that stands in for gnu.org."""
    monkeypatch.setattr(licences, "DEBIAN_FOLDER", tmp_path)
    monkeypatch.setattr(licences, "GNU_FOLDER", tmp_path.as_uri())
    return tmp_path


def test_a_licence_that_the_system_lacks_is_fetched(site):
    (site / "GPL-3").write_bytes(GPL.encode())
    (site / "lgpl-3.0.txt").write_bytes(LGPL.encode())
    assert list(licences.gnu_licences().values()) == [LGPL, GPL]


def test_the_build_stops_without_the_real_text(site):
    with pytest.raises(SystemExit, match="cannot be fetched"):
        licences.gnu_licences()
    (site / "lgpl-3.0.txt").write_text("<html>Sign in to this network</html>")
    with pytest.raises(SystemExit, match="is not that licence"):
        licences.gnu_licences()
