"""Outside Python, too, a handler whose tests check only its result is unproven."""

import pytest

from tests.engine.runners.shops import SAMPLES

GO = {
    "shop.go": """
        package shop

        type Store struct{ Stock map[string]int; Sent []string }

        func (s *Store) Send(key string) error { s.Sent = append(s.Sent, key); return nil }
    """,
    "cancel.go": """
        package shop

        func Cancel(s *Store, key string) int {
            if _, ok := s.Stock[key]; !ok {
                return 404
            }
            s.Stock[key]++
            if err := s.Send(key); err != nil {
                return 500
            }
            return 204
        }
    """,
    "cancel_test.go": """
        package shop

        import "testing"

        func TestCancel(t *testing.T) {
            s := &Store{Stock: map[string]int{"a": 1}}
            if Cancel(s, "a") != 204 || Cancel(s, "b") != 404 {
                t.Fatal("wrong status")
            }
        }
    """,
}
NODE = {
    "cancel.js": """
        exports.cancel = function (store, key, res) {
          if (!store.stock[key]) return res.end(404);
          store.stock[key] += 1;
          store.sent.push(key);
          res.end(204);
        };
    """,
    "cancel.test.js": """
        const assert = require("node:assert");
        const { test } = require("node:test");
        const { cancel } = require("./cancel.js");

        test("answers", () => {
          const codes = [];
          const res = { end: (code) => codes.push(code) };
          for (const key of "ab") cancel({ stock: { a: 1 }, sent: [] }, key, res);
          assert.deepEqual(codes, [204, 404]);
        });
    """,
}


@pytest.mark.parametrize("language", ["go", "node"])
def test_a_handler_whose_effects_no_test_checks_is_a_warning(project, language):
    SAMPLES[language].prepare(project)
    if language == "go":
        project.commit({"shop.go": GO["shop.go"]}).write(GO)
    else:
        project.commit({"package.json": '{"scripts": {"test": "node --test"}}'}).write(NODE)
    assert project.check().rules() == {"effects-unguarded"}
