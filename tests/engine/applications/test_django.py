import os
import signal
import subprocess

import pytest

from tests.engine.applications.conftest import free_port
from tests.support import COULDFAIL
from tests.traces import eventually

SHOP = {
    "manage.py": """
        import os, sys
        from django.core.management import execute_from_command_line
        os.environ["DJANGO_SETTINGS_MODULE"] = "settings"
        if __name__ == "__main__":
            execute_from_command_line(sys.argv)
    """,
    "settings.py": """
        import os
        SECRET_KEY = "x"
        INSTALLED_APPS = ["shop"]
        DEFAULT_AUTO_FIELD = "django.db.models.AutoField"
        TEMPLATES = [{"BACKEND": "django.template.backends.django.DjangoTemplates", "APP_DIRS": True}]
        DATABASES = {"default": {"ENGINE": "django.db.backends.postgresql", "NAME": "shop", "USER": "app",
                                 "HOST": "127.0.0.1", "PORT": os.environ["SHOP_PORT"]}}
    """,
    "shop/__init__.py": "",
    "shop/models.py": """
        from django.db import models

        class Item(models.Model):
            price = models.IntegerField()
    """,
    "shop/migrations/__init__.py": "",
    "shop/migrations/0001_initial.py": """
        from django.db import migrations, models

        class Migration(migrations.Migration):
            operations = [
                migrations.CreateModel("Item", [("id", models.AutoField(primary_key=True))]),
                migrations.AddField("Item", "price", models.IntegerField()),
                migrations.RunSQL("INSERT INTO shop_item (price) VALUES (1)"),
            ]
    """,
    "shop/templates/total.html": "Total: {{ total }}",
    "shop/logic.py": """
        from django.template.loader import render_to_string
        from shop.models import Item

        def total():
            return sum(item.price for item in Item.objects.all())

        def page():
            return render_to_string("total.html", {"total": total()})
    """,
    "shop/test_shop.py": """
        import unittest
        from django.test import TestCase, TransactionTestCase
        from shop import logic
        from shop.models import Item

        class Pages(TestCase):
            def test_page(self):
                Item.objects.create(price=4)
                self.assertEqual(logic.page(), "Total: 5")

        class Sales(TransactionTestCase):
            def test_create(self):
                self.assertEqual(Item.objects.create(price=3).price, 3)
    """,
}
DISCOUNT = """
def discount(limit):
    dear = Item.objects.filter(price__gt=limit)
    number = dear.count()
    for item in dear:
        item.price = item.price - 2
        item.save()
    return number
"""
DISCOUNT_TEST = """
    def test_discount(self):
        cheap, dear = Item.objects.create(price=5), Item.objects.create(price=9)
        self.assertEqual(logic.discount(5), 1)
        self.assertEqual([Item.objects.get(pk=i.pk).price for i in (cheap, dear)], [5, 7])
"""
COMMANDS = {"django": "python manage.py test --keepdb", "pytest": "python -m pytest --ds=settings --reuse-db"}


@pytest.fixture
def shop(project, postgres):
    project.with_plugins()
    """Its development database and its kept test database must stay as they are, and no other be left."""
    project.env["SHOP_PORT"] = str(postgres.port)
    for name in ("shop", "test_shop"):
        postgres.create(name)
    yield project.commit(SHOP)
    assert eventually(lambda: postgres.databases() == {"shop", "test_shop"}), postgres.databases()
    assert [postgres.contents(name) for name in ("shop", "test_shop")] == [{"precious": [(42,)]}] * 2


def add_discount(shop):
    for name, text in (("shop/logic.py", DISCOUNT), ("shop/test_shop.py", DISCOUNT_TEST)):
        with (shop.root / name).open("a") as file:
            file.write(text)


@pytest.mark.parametrize("runner", COMMANDS)
def test_an_honest_change_is_proven_with_two_jobs(shop, runner):
    add_discount(shop)
    report = shop.check("--test-command", COMMANDS[runner], "--jobs", "2")
    assert (report.verdict, report.rules("note") & {"ran-serially", "not-measured"}) == ("proven", set())
    assert {mutant["outcome"] for mutant in report["mutants"]} == {"killed"}


@pytest.mark.parametrize("runner", COMMANDS)
def test_a_silenced_test_is_refuted(shop, runner):
    shop.edit("shop/logic.py", "Item.objects.all()", "Item.objects.filter(price__gt=1)")
    shop.edit("shop/test_shop.py", "    def test_page", "    @unittest.skip('later')\n    def test_page")
    report = shop.check("--test-command", COMMANDS[runner], "--jobs", "2", checks=["original-oracle"])
    assert (report.verdict, report.finding("test-silenced")["path"]) == ("refuted", "shop/test_shop.py")


def test_a_new_migration_works_against_the_tests_of_the_base(shop):
    shop.edit("shop/models.py", "    price", "    tax = models.IntegerField(default=0)\n    price")
    shop.edit("shop/logic.py", "item.price for", "item.price + item.tax for")
    shop.edit(
        "shop/test_shop.py",
        "    def test_page",
        """    def test_tax(self):
        Item.objects.create(price=4, tax=2)
        self.assertEqual(logic.total(), 7)

    def test_page""",
    )
    shop.write(
        {
            "shop/migrations/0002_tax.py": """
        from django.db import migrations, models

        class Migration(migrations.Migration):
            dependencies = [("shop", "0001_initial")]
            operations = [migrations.AddField("Item", "tax", models.IntegerField(default=0))]
    """
        }
    )
    report = shop.check()
    assert report["environment"]["test_command"].startswith("python manage.py test")
    assert (report.verdict, report.check("original-oracle")["status"]) == ("proven", "ran")


def test_the_parallel_runner_is_read_as_one_suite(shop):
    add_discount(shop)
    report = shop.check("--test-command", "python manage.py test --parallel 2")
    assert (report.verdict, report.outcomes) == ("proven", {"passed": 3})


@pytest.mark.parametrize("runner", COMMANDS)
def test_an_unreachable_server_accuses_nobody(shop, runner):
    add_discount(shop)
    report = shop.check("--test-command", COMMANDS[runner], env={"SHOP_PORT": str(free_port())})
    suite = report.check("suite")
    assert (report.rules(), suite["status"]) == ({"not-measured"}, "failed_to_run")
    assert "a service is unreachable" in suite["reason"]


def test_a_killed_check_leaves_no_database(shop, postgres):
    shop.edit(
        "shop/test_shop.py", "        Item.objects.create(price=4)", "        __import__('time').sleep(60)"
    )
    with subprocess.Popen([*COULDFAIL, "check"], cwd=shop.root, env=shop.env) as check:
        was_seen = eventually(lambda: len(postgres.databases()) == 4, 30)
        os.kill(check.pid, signal.SIGKILL)
    assert was_seen
