import pytest

from couldfail.core.model import Location
from couldfail.engine.runners import base
from couldfail.engine.runners.common.naming import Namer


@pytest.mark.parametrize(
    ("error", "message", "kind", "missing", "miscalled"),
    [
        ("AssertionError", "assert 'a' == 'b'", "assertion", (), ""),
        ("ModuleNotFoundError", "No module named 'shop.tax'", "missing_module", ("shop", "tax"), ""),
        ("NameError", "name 'tax' is not defined", "missing_name", ("tax",), ""),
        ("AttributeError", "module 'shop' has no attribute 'tax'", "missing_member", ("shop", "tax"), ""),
        ("AttributeError", "'Cart' object has no attribute 'tax'", "missing_attribute", ("Cart", "tax"), ""),
        ("TypeError", "total() takes 1 positional argument but 2 were given", "wrong_type", (), "total"),
        ("KeyError", "'tax'", "other", (), ""),
    ],
)
def test_an_exception_has_a_kind(error, message, kind, missing, miscalled):
    test = base.TestResult("t.py::a", Location("t.py"))
    test.set_failure(error, message)
    assert (test.kind, test.missing, test.miscalled) == (kind, missing, miscalled)


@pytest.mark.parametrize(
    ("text", "kind", "missing", "witness"),
    [
        ("a_test.go:3:2: undefined: Tax", "missing_name", ("Tax",), "NameError: module has no 'Tax'"),
        ("error: cannot find function `tax` in this scope", "missing_name", ("tax",), "NameError: module"),
        ("does not provide an export named 'tax'", "missing_import", ("tax",), "ImportError: module"),
        ("Cannot find module './tax.js'", "missing_module", ("tax",), "ModuleNotFoundError: no module 'tax'"),
        ("a_test.go:3:2: syntax error", "build", (), "Error: a_test.go:3:2: syntax error"),
    ],
)
def test_a_compilers_message_has_a_kind(tmp_path, text, kind, missing, witness):
    run = base.Run()
    Namer(tmp_path, tmp_path, run).broken("a", text, is_build_error=True)
    assert (run.tests["a"].kind, run.tests["a"].missing) == (kind, missing)
    assert run.tests["a"].failure.startswith(witness)
