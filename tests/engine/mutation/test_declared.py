"""Which mutants declarative code and strings get. Nothing is run here."""

import pytest

from couldfail.engine.mutation.plan import plan
from tests.reading import MemoryChange


def mutants(path, before, after, **more):
    change = MemoryChange({path: before} if before else {}, {path: after, **more})
    change.measures = lambda path: True
    return [m for m in plan(change) if m.mutation.operator not in ("empty", "return")]


def descriptions(*arguments, **more):
    return [mutant.mutation.description for mutant in mutants(*arguments, **more)]


def route(options="", above="", parameters="", body="return rows()"):
    return f'@app.get("/a"{options})\n{above}def a({parameters}):\n    {body}\n'


def model(*lines):
    return "class Item(Base):\n" + "".join(f"    {line}\n" for line in lines)


def nest(method="", field=""):
    return f"export class A {{\n  {field} name: string;\n  @Get() {method} list() {{ return rows(); }}\n}}\n"


EXPRESS = 'const router = Router();\n{}router.get("/a", {}(req, res) => res.json(rows()));\n'
# A file before and after, and the text that the one mutant no longer has.
ADDED = [
    ("a.py", route(), route(", dependencies=[Depends(paid)]"), "paid"),
    ("a.py", route(", guards=[one]"), route(", guards=[one, two]"), "two"),
    ("a.py", "", route(above="@members_area\n"), "members_area"),
    ("a.py", "", route(above="@login_required\n@roles('admin')  # why\n"), "roles"),
    ("a.py", "", route(parameters="_=Depends(require_admin), db=Depends(get_db)"), "require_admin"),
    ("a.py", "", route(parameters="user: Annotated[User, Depends(get_current_user)]"), "Depends"),
    ("a.py", route(), route(parameters="user: CurrentUser"), "CurrentUser"),
    ("a.py", "", route(parameters="n: int = Query(le=100)", body="return rows(n)"), "le="),
    ("a.py", "r = APIRouter()\n", "r = APIRouter(dependencies=[Depends(verify_key)])\n", "verify_key"),
    ("a.py", "", model("n: int = Field(gt=0, le=9, description='How many')"), "gt="),
    ("a.py", model("n: int"), model("n: Annotated[int, Gt(0)]"), "Gt"),
    ("a.py", model("n: int"), model("n: PositiveInt"), "Positive"),
    ("a.py", model("n = Column(Text)"), model("n = Column(Text, nullable=False)"), "nullable"),
    ("a.py", model("x = y"), model("x = y", "permission_classes = [IsAdminUser]"), "permission_classes"),
    ("a.py", "class A(View): ...\n", "class A(LoginRequiredMixin, View): ...\n", "Login"),
    ("a.py", "u = [path('a', v)]\n", "u = [path('a', login_required(v))]\n", "login"),
    ("a.ts", nest(), nest("@UseGuards(AdminGuard)"), "AdminGuard"),
    ("a.ts", nest(), nest(field="@IsString() @MinLength(3)"), "MinLength"),
    ("a.js", "", EXPRESS.format("", "requireAuth, allow('admin'), "), "allow"),
    ("a.js", "", EXPRESS.format("", "requireAuth, upload.single('f'), "), "requireAuth"),
    ("a.js", EXPRESS.format("", ""), EXPRESS.format("router.use(authenticate);\n", ""), "authenticate"),
    ("a.js", "", "app.post('/a', { preHandler: app.auth }, create);\n", "preHandler"),
    ("a.ts", "", "export const s = z.object({ n: z.number().int().min(1).optional() });\n", "min"),
    ("a.ts", "", "const s = v.pipe(v.string(), v.minLength(2));\n", "minLength"),
    ("a.js", "", "const s = new Schema({ age: { type: Number, min: 18 } });\n", "min"),
]


@pytest.mark.parametrize(("path", "before", "after", "gone"), ADDED)
def test_an_added_guard_or_constraint_is_taken_out(path, before, after, gone):
    found = [m for m in mutants(path, before, after) if m.mutation.operator == "declaration"]
    assert len(found) == 1
    assert gone in after and any(gone.encode() not in mutant.mutation.data for mutant in found)


@pytest.mark.parametrize(("path", "after", "before", "gone"), [row for row in ADDED if row[1]])
def test_a_removed_one_is_put_back(path, before, after, gone):
    (mutant,) = (m for m in mutants(path, before, after) if m.mutation.operator == "declaration")
    assert "put back" in mutant.mutation.description and gone.encode() in mutant.mutation.data


@pytest.mark.parametrize(
    ("path", "before", "after", "restored"),
    [
        (
            "a.py",
            "from auth import gone, staff_only\n" + route(above="@staff_only\n"),
            route(),
            "from auth import staff_only\n",
        ),
        (
            "a.js",
            "import { admin, other } from './auth.js';\n" + EXPRESS.format("", "admin, "),
            "import { other } from './auth.js';\n" + EXPRESS.format("", ""),
            'import { admin } from "./auth.js";',
        ),
    ],
)
def test_a_guard_comes_back_with_its_import(path, before, after, restored):
    (mutant,) = mutants(path, before, after)
    assert restored.encode() in mutant.mutation.data


GUARDED = route(", dependencies=[Depends(auth)]")
HARMLESS = [
    ("a.py", route(), route(", summary='All', tags=['a'], deprecated=True")),
    ("a.py", route(), route(above="@cache(expire=60)\n")),
    ("a.py", model("n = Column(Text, index=False)"), model("n = Column(Text, index=True, comment='N')")),
    ("a.py", model("n: int = Field(gt=0)"), model("n: Annotated[int, Field(gt=0, title='N')]")),
    ("a.py", model("n: str = Field(max_length=9)"), model("n: str = Field(max_length=LONGEST)")),
    ("a.py", model("n: int = Field(gt=0)"), model("count: int = Field(gt=0)")),
    ("a.py", "", model("n = models.CharField(max_length=20, null=True, blank=True)")),
    ("a.py", "", model("n: str = Field(max_length=255, nullable=False)")),
    (
        "a.py",
        "@validator('n', pre=True)\ndef f(): ...\n",
        "@field_validator('n', mode='before')\ndef f(): ...\n",
    ),
    ("a.js", "", "app.use('/auth', authRoute);\n"),
    ("a.py", "r = APIRouter()\n" + GUARDED, "r = APIRouter(dependencies=[Depends(auth)])\n" + route()),
    ("a.py", route(parameters="u=Depends(get_current_user)"), route(parameters="u: CurrentUser")),
    ("a.py", "", route(parameters="u: CurrentUser", body="return rows(u)")),
    ("a.ts", nest(), nest("@ApiBearerAuth() @CacheTTL(5)", "@ApiProperty({ example: 1 }) @Index()")),
    ("a.js", EXPRESS.format("", ""), EXPRESS.format("router.use(express.json());\n", "cache(60), ")),
    ("a.ts", "const s = z.string().min(1);\n", "const s = z.string().min(1, 'Too short').describe('a');\n"),
    ("a.js", "", "const r = client.get('/a', options, { json: null });\n"),
]


@pytest.mark.parametrize(("path", "before", "after"), HARMLESS)
def test_what_describes_tunes_or_only_moves_gets_no_mutant(path, before, after):
    assert descriptions(path, before, after) == []


def test_a_function_whose_description_changed_needs_no_test():
    after = route(", summary='All'", "@lru_cache\n", "q=Query(description='Sought')")
    change = MemoryChange({"a.py": route(parameters="q=Query()")}, {"a.py": after})
    assert change.edits["a.py"].functions == []


def test_a_constraint_in_other_words_is_tested_as_a_new_one():
    before, after = model("n: int = Field(gt=0)"), model("n: int = Field(ge=1)")
    assert descriptions("a.py", before, after) == ["`ge=1` removed from Item.n"]


def test_a_new_column_is_left_to_its_migration():
    column = model("n = models.TextField(unique=True)")
    assert descriptions("a.py", "", column) == ["`unique=True` removed from Item.n"]
    assert descriptions("a.py", "", column, **{"migrations/0002.py": "x = y\n"}) == []


QUERY = "def f(db):\n    return db.execute('SELECT a FROM t WHERE b = ?{}', args)\n"


@pytest.mark.parametrize(
    ("path", "before", "after", "operator", "written"),
    [
        ("a.py", "", r"ZIP = re.compile(r'^\d{5}$')", "string", r"^\D{5}$"),
        ("a.py", "P = re.compile('^a b+$')", "P = re.compile('^a b*$')", "undo", "^a b+$"),
        ("a.js", "const P = /^[a-z]+$/;", "const P = /^[a-z_]+$/i;", "undo", "/^[a-z]+$/;"),
        ("a.py", QUERY.format(""), QUERY.format(" AND owner = ?"), "undo", "(owner = ? OR 1=1)"),
        ("a.py", QUERY.format(" ORDER BY a"), QUERY.format(" ORDER BY a DESC"), "undo", "BY a'"),
        ("a.js", "", "const q = sql`SELECT a FROM t WHERE b = ${b}`;", "string", "(b = ${b} OR 1=1)"),
        ("a.py", "def f(n):\n    return f'{n:.1f} kg'", "def f(n):\n    return f'{n:.2f} kg'", "undo", ".1f"),
    ],
)
def test_a_string_that_carries_logic_gets_a_mutant(path, before, after, operator, written):
    (mutant,) = mutants(path, before, after)
    assert mutant.mutation.operator == operator and written.encode() in mutant.mutation.data


def test_prose_gets_none():
    source = "def f(n):\n    log.info('took %.2f s', n)\n    return 'Select a file from the list'\n"
    assert descriptions("a.py", "", source) == []
