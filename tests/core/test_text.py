import pytest

from couldfail.core.text import decode_leniently, decode_text
from tests.reading import MemoryChange


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16-le", "utf-16-be", "utf-32-le", "utf-32-be"])
def test_any_byte_order_mark_is_read_and_dropped(encoding):
    data = "\ufeffname = 'é'\r\n".encode(encoding)
    assert decode_text(data) == "name = 'é'\n"
    assert decode_leniently(data) == "name = 'é'\r\n"


def test_bad_bytes_are_an_error_only_in_our_own_formats():
    assert decode_leniently(b"caf\xe9") == "caf\ufffd"
    with pytest.raises(UnicodeDecodeError):
        decode_text(b"caf\xe9")


@pytest.mark.parametrize(("start", "is_inert"), [("# why\n", True), ("\ufeff", False)])
def test_saving_settings_with_a_byte_order_mark_is_not_an_inert_edit(start, is_inert):
    text = '[tool.pytest.ini_options]\naddopts = "-ra"\n'
    [file] = MemoryChange({"pyproject.toml": text}, {"pyproject.toml": start + text}).files
    assert file.inert is is_inert
