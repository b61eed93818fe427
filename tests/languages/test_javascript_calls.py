import pytest

from couldfail.languages.javascript import calls

REAL = b"""
export function send(to, title) {}
export const post = ({ to, title, urgent = false }: Letter) => {};
export async function load(id) {}
export function log(...words) {}
export function price(cents, unit) { return `${cents} ${unit}`; }
export function round(n, digits) { return digits ? n * digits : n; }
export function wrap(text, options) { return format(text, options?.width); }
function hidden(one) {}
export { wrapped as hidden };
"""


@pytest.mark.parametrize(
    ("code", "fault"),
    [
        ("send(a, b, c)", "is given 3 arguments"),
        ("mail.send({ to: a, subject: b })", "is given one object in place of its arguments"),
        ("post({ to, subject })", "is given subject and no title"),
        ("post('a')", "in place of an object"),
        ("const user = load(1); user.name", "without an await"),
        ("const { name } = load(1)", "without an await"),
        ("if (load(1)) go()", "without an await"),
        ("const isNew = force || !load(1)", "without an await"),
        ("if (await load(1)) go()", None),
        ("return cached || load(1)", None),
        ("void load(1)", None),
        ("mail.price(1)", "is not given unit"),
        ("mail.round(1)", None),
        ("mail.wrap(a)", None),
        ("send(a)", None),
        ("send(...all, b, c)", None),
        ("post({ to, title, extra })", None),
        ("post({ to })", None),
        ("post({ to, ...rest })", None),
        ("log(a, b, c)", None),
        ("hidden(a, b)", None),
        ("other.deep.send(a, b, c)", None),
        ("const user = load(1); user.then(show)", None),
        ("const user = await load(1); user.name", None),
    ],
)
def test_a_call_is_held_to_its_declaration(code, fault):
    caller = f"async function run() {{ {code}; }}".encode()
    found = [
        text
        for _, text in calls.misfits(
            caller, range(1, 2), {"mail", "send", "post", "load", "log", "hidden"}, REAL
        )
    ]
    assert [text.endswith(fault) for text in found] == [True] if fault else not found
