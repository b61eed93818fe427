import msgspec
import pytest

from couldfail.core import stored
from couldfail.core.errors import UserError


class Note(msgspec.Struct):
    text: str
    version: int = 1


def test_a_later_version_is_refused_whatever_form_it_has():
    with pytest.raises(UserError, match=r"note.json has version 2, but this couldfail reads 1.*\[bad-note\]"):
        stored.decode_json("note.json", '{"text": [], "version": 2}', Note, 1, "bad-note")


@pytest.mark.parametrize("text", ['{"text": "a"}', '{"text": "a", "version": 1}'])
def test_a_known_version_is_read(text):
    assert stored.decode_json("note.json", text, Note, 1, "bad-note") == Note("a")


@pytest.mark.parametrize("text", ["[]", "", '{"text": "a", "version": "2"}'])
def test_damage_is_left_to_the_caller_to_name(text):
    with pytest.raises(msgspec.DecodeError):
        stored.decode_json("note.json", text, Note, 1, "bad-note")
