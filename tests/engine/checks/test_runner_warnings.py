import pytest

STORE = """
    import warnings

    async def commit(rows):
        return len(rows)

    def total(rows):
        warnings.warn("total() is going away", DeprecationWarning, stacklevel=2)
        return len(rows)
"""
BEFORE = """
    import store

    async def inherited(rows):
        store.commit(rows)
"""
AFTER = """
    import asyncio, warnings
    import store

    async def inherited(rows):
        store.commit(list(rows))

    async def dropped(rows):
        store.commit(rows)

    async def kept(rows):
        saved = store.commit(rows)
        return rows

    async def awaited(rows):
        return await asyncio.create_task(store.commit(rows))

    def deprecated(rows):
        return store.total(rows)

    def expected(rows):
        return store.total(rows) + 1

    def on_purpose():
        warnings.warn("use another", FutureWarning)
"""
OLD_TESTS = """
    import asyncio, unittest
    import shop

    class Shop(unittest.TestCase):
        def test_inherited(self):
            asyncio.run(shop.inherited([]))
"""
NEW_TESTS = """
        def test_others(self):
            for each in (shop.dropped, shop.kept, shop.awaited):
                asyncio.run(each([]))
            shop.deprecated([])
            shop.on_purpose()
            with self.assertWarns(DeprecationWarning):
                shop.expected([])
"""


@pytest.mark.parametrize("runner", ["unittest", "pytest"])
def test_only_a_new_unexpected_warning_on_a_changed_line_is_reported(project, runner):
    project.commit({"store.py": STORE, "shop.py": BEFORE, "test_shop.py": OLD_TESTS})
    project.write({"shop.py": AFTER, "test_shop.py": OLD_TESTS + NEW_TESTS})
    report = project.check("--test-command", f"python -m {runner}", checks=["runner-warnings"])
    assert {(f["line"], f["level"]) for f in report["findings"]} == {
        (8, "warning"),
        (11, "warning"),
        (18, "note"),
    }
