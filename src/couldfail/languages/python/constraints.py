"""Reads what a field or a parameter declares: the options of `Field`, `Column`, `Query` and their like."""

import ast
import re
from collections.abc import Iterator

from couldfail.languages.declarations import Concern, Declaration, TextEdit, is_generous_length, without_item
from couldfail.languages.python.assertions import text
from couldfail.languages.python.source import Source, dotted, last_name, walk

DESCRIBING = re.compile(
    r"summary|(response_)?description|tags|title|(openapi_)?examples?|deprecated|operation_id|responses|"
    r"include_in_schema|(short_)?help(_text)?|verbose_name|label|doc|(db_)?comment|error_messages|message|"
    r"json_schema_extra|openapi_extra|metavar|epilog|(db_)?index|lazy|repr|maxsize"
)
_VALIDATING = re.compile(
    r"[gl][te]|multiple_of|(min|max)_(length|items|value)|pattern|regex|validators?|validate|choices|strict|extra|"
    r"write_only|read_only|required|allow_(null|blank|empty|none)|blank|max_digits|decimal_places"
)
_STORING = frozenset({"unique", "null", "nullable", "on_delete", "ondelete"})
# What nearly every new field says, or what only widens it.
_ROUTINE = re.compile(
    r"null|nullable|blank|allow_\w+|on_?delete|choices|max_digits|decimal_places|read_only|required"
)
_SYNONYMS = {"regex": "pattern", "min_items": "min_length", "max_items": "max_length"}
_FIELD = re.compile(
    r"\w*Field|\w*Column|mapped_column|ForeignKey|Query|Path|Body|Form|Header|Cookie|field|ib|ConfigDict|Meta|"
    r"con(int|str|float|list|set|decimal)|StringConstraints|Str(ing)?|Int(eger)?|Float|Decimal|Email|List|Nested"
)
_SIZED = re.compile(r"(models\.)?\w+Field")  # a column of Django's, which must have a length
_MARKER = re.compile(r"Gt|Ge|Lt|Le|MinLen|MaxLen|Len|Interval|MultipleOf|Predicate|\w+Validator")
_NARROW_TYPE = re.compile(r"(?:Positive|Negative|NonNegative|NonPositive)(Int|Float)|Email(Str)")


def of_field(source: Source, *parts: ast.expr | None) -> Iterator[Declaration]:
    """`parts` are a field's annotation and value."""
    for node in (node for part in parts if part for node in walk(part)):
        if isinstance(node, ast.Call) and _FIELD.fullmatch(last_name(node)):
            yield from filter(None, (_of_option(source, node, word) for word in node.keywords))
        elif isinstance(node, ast.Name) and (narrow := _NARROW_TYPE.fullmatch(node.id)):
            span = source.span(node)
            widened = TextEdit(*span, narrow[narrow.lastindex or 0].lower())
            yield Declaration(node.id, "validation", span, widened, is_routine=node.id == "EmailStr")
        for marker in markers(node):
            if _MARKER.fullmatch(last_name(marker)):
                span = source.span(marker)
                yield Declaration(text(marker), "validation", span, TextEdit(*span, "None"))


def markers(node: ast.AST) -> list[ast.expr]:
    """What follows the type in `Annotated[...]`."""
    if isinstance(node, ast.Subscript) and last_name(node.value) == "Annotated":
        return node.slice.elts[1:] if isinstance(node.slice, ast.Tuple) else []
    return []


def _of_option(source: Source, call: ast.Call, word: ast.keyword) -> Declaration | None:
    name, value, span = word.arg or "", text(word.value), source.span(word)
    if DESCRIBING.fullmatch(name):
        return Declaration(name, "incidental", span)
    if name not in _STORING and not _VALIDATING.fullmatch(name):
        return None
    value = re.sub(r",? ?\b(message|error|code)=('[^']*'|\"[^\"]*\"|_\('[^']*'\))", "", value)
    is_routine = (
        bool(_ROUTINE.fullmatch(name))
        or value in ("False", "None", "'ignore'", "'allow'")
        or (name == "max_length" and (is_generous_length(value) or bool(_SIZED.fullmatch(dotted(call)))))
    )
    if name == "choices":
        value = "..."  # they grow with the product's vocabulary, and nobody tests each
    removal = None if name == "on_delete" else without_item(source.text, span)  # Django requires it
    concern: Concern = "storage" if name in _STORING else "validation"
    return Declaration(f"{_SYNONYMS.get(name, name)}={value}", concern, span, removal, is_routine)
