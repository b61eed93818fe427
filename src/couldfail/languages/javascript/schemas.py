"""Reads the constraints of schemas: chains as in zod, Joi and Drizzle, and options as in Mongoose and JSON Schema."""

import re
from collections import Counter
from collections.abc import Iterator

from couldfail.languages.declarations import (
    Concern,
    Declaration,
    Owner,
    TextEdit,
    is_generous_length,
    without_item,
)
from couldfail.languages.trees import Node, Tree

_BUILDER = re.compile(
    r"(z|zod|[Jj]oi|[Yy]up|vine)(\.\w+)+|v\.pipe|(?P<request>body|check|param|query|header)|"
    r"(?P<column>text|varchar|integer|uuid)"
)
_CONSTRAINT = re.compile(
    r"min|max|gte?|lte?|(min|max)(Length|Value)|length|size|int|integer|positive|negative|non(negative|positive|empty)|"
    r"multipleOf|email|url|uri|uuid|datetime|regex|pattern|matches|startsWith|endsWith|refine|superRefine|check|"
    r"custom|test|strict|valid|oneOf|alphanum|greater|less|moreThan|lessThan|not?nEmpty|notEmpty|is[A-Z]\w+|unique|"
    r"(?P<routine>optional|nullable|nullish|passthrough|partial|allow|required|exists|notNull)"
)
_OPTION = re.compile(
    r"min|max|(min|max)(imum|[lL]ength|Items)|exclusiveM(in|ax)imum|pattern|match|validate|additionalProperties|"
    r"unique|(?P<routine>required|nullable|allowNull|select|onDelete)"
)
_DESCRIBING = re.compile(
    r"describe|description|meta|openapi|label|title|examples?|withMessage|messages?|comment|index"
)
_STORED = frozenset({"unique", "notNull", "nullable", "allowNull", "onDelete"})
_SCHEMA_TYPE = re.compile(
    r'"(string|number|integer|array|object)"|\[?(String|Number|Date)\]?|(DataTypes|Sequelize|\w*\.?Schema)\..*'
)
_NAMED_CALL = re.compile(r"""(?:\w+\.(?=get|post|put|patch|delete))?(\w+)\(\s*["']([\w.*/:{}-]+)["']""")
_MESSAGE = re.compile(r',?(?:\{(?:message|error):)?"[^"]* [^"]*"\}?')


def without_messages(code: str) -> str:
    return _MESSAGE.sub("", code)


def owners(tree: Tree) -> Iterator[Owner]:
    seen: Counter[str] = Counter()
    schemas = [(node, _of_chain(node)) for node in tree.all("call_expression") if _ends_a_chain(node)]
    schemas += [
        (node, list(of_options(node, is_stored=True))) for node in tree.all("object") if _is_schema(node)
    ]
    for node, found in schemas:
        if found is not None:
            name = _place(node)
            seen[name] += 1
            name += f" ({seen[name]})" if seen[name] > 1 else ""
            yield Owner(name, found, (node.start, node.end), node.text)


def _place(node: Node) -> str:
    """The function, route, variable and keys that lead to a schema, and the field that it names itself."""
    steps = []
    for outer in (node, *node.ancestors):
        if outer.kind in ("pair", "variable_declarator", "function_declaration", "method_definition"):
            steps.append((outer.word("key") or outer.word("name")).strip('"'))
        elif outer.kind == "call_expression" and (named := _NAMED_CALL.match(outer.text)):
            steps.append(named[2] if outer is node else f"{named[1]} {named[2]}")
    return ".".join(dict.fromkeys(reversed(steps))) or "a schema"


def _ends_a_chain(call: Node) -> bool:
    outer = call.parent
    return not (
        outer and outer.kind == "member_expression" and not re.search("[pP]arse", outer.word("property"))
    )


def _of_chain(call: Node) -> list[Declaration] | None:
    """None for a call that builds no schema."""
    links = []
    while (callee := call.field("function")) and (inner := callee.field("object")):
        if inner.kind != "call_expression":
            break
        links.append((callee.word("property"), call, TextEdit(inner.end, call.end)))
        call = inner
    builder = _BUILDER.fullmatch(call.word("function"))
    if not builder or (links and re.search("[pP]arse|validate", links[0][0])):
        return None
    if builder[0] == "v.pipe":
        text = call.tree.text
        steps = [step for step in call.arguments[1:] if step.kind == "call_expression"]
        links += [
            (s.word("function").removeprefix("v."), s, without_item(text, (s.start, s.end))) for s in steps
        ]
    elif formatted := re.fullmatch(r"(z|zod)\.(email|url|uuid)", builder[0]):
        links.append((formatted[2], call, TextEdit(call.start, call.end, f"{formatted[1]}.string()")))
    found = (_of_link(*link, is_stored=bool(builder["column"])) for link in links)
    return [declaration for declaration in found if declaration]


def _of_link(name: str, call: Node, removal: TextEdit, *, is_stored: bool) -> Declaration | None:
    span = removal.start, removal.end
    if _DESCRIBING.fullmatch(name):
        return Declaration(name, "incidental", span)
    if not (constraint := _CONSTRAINT.fullmatch(name)):
        return None
    given = [without_messages(argument.plain) for argument in call.arguments]
    if name in ("min", "max", "length", "regex", "refine"):
        given = given[:1]  # a message follows
    is_routine = bool(constraint["routine"]) or name in ("int", "integer", "isString")
    is_routine |= (
        name in ("max", "maxLength") and "string(" in call.code and is_generous_length("".join(given))
    )
    text = f".{name}({', '.join(filter(None, given))})"
    return Declaration(text, "storage" if is_stored else "validation", span, removal, is_routine)


def _is_schema(node: Node) -> bool:
    """Options that name a type. Those of a decorator belong to what it decorates."""
    if "type" not in node.code or any(outer.kind == "decorator" for outer in node.ancestors):
        return False
    return any(
        pair.word("key") == "type" and _SCHEMA_TYPE.fullmatch(pair.word("value")) for pair in node.children
    )


def of_options(options: Node, *, is_stored: bool) -> Iterator[Declaration]:
    for pair in (child for child in options.children if child.kind == "pair"):
        name, value, span = pair.word("key").strip('"'), pair.word("value"), (pair.start, pair.end)
        if _DESCRIBING.fullmatch(name):
            yield Declaration(name, "incidental", span)
        elif option := _OPTION.fullmatch(name):
            is_routine = bool(option["routine"]) or (
                name.lower() == "maxlength" and is_generous_length(value)
            )
            concern: Concern = "storage" if is_stored and name in _STORED else "validation"
            removal = without_item(options.tree.text, span)
            yield Declaration(f"{name}: {without_messages(value)}", concern, span, removal, is_routine)
