"""One small project for each runner, with the same parts: a price that is wrong, and three tests of it."""

import os
from dataclasses import dataclass
from pathlib import Path

from tests.support import TOOLS, require, require_linux, require_program

NODE_MODULES = TOOLS / "javascript" / "node_modules"
JARS = Path("/usr/share/java")
RIGHT, WRONG = "count * 13 + 5", "count * 13 - 5"
ANSWERS = {"three": (3, 44), "seven": (7, 96), "twelve": (12, 161)}


@dataclass
class Sample:
    program: str
    files: dict[str, str]
    source: str
    tests: str
    function: str  # with {name}, {early} and {result}
    header: str
    test: str  # with {name}, {skip} and {body}
    check: str  # with {call} and {expected}
    idle: str  # a call that checks nothing
    skip: str
    early: str  # a fixed answer, with {given} and {answer}
    masked: dict[str, str]
    source_frame: str = "{}"
    test_frame: str = "{}"
    call: str = "{name}({given})"

    def code(self, result=RIGHT, early="", extra=False):
        functions = [("price", early, result), *([("tax", "", "count * 2")] if extra else [])]
        return self.source_frame.format(
            "".join(self.function.format(name=n, early=e, result=r) for n, e, r in functions)
        )

    def suite(self, skipped=(), idle=False):
        def one(name, body):
            return self.test.format(name=name, skip=self.skip * (name in skipped), body=body)

        cases = [
            one(name, self.check.format(call=self.call.format(name="price", given=given), expected=answer))
            for name, (given, answer) in ANSWERS.items()
        ]
        cases += [one("free", self.check.format(call=1, expected=1))] if skipped else []
        cases += [one("tax", self.idle.format(call=self.call.format(name="tax", given=4)))] if idle else []
        return self.header + self.test_frame.format("".join(cases))

    def tree(self, code, suite):
        if self.source == self.tests:
            return {self.source: code + suite}
        return {self.source: code, self.tests: suite}

    def prepare(self, project):
        if self.program == "javac":
            require_linux("Debian's jars of JUnit and JaCoCo")
        require_program(self.program)
        real = Path.home()
        for variable, folder in (
            ("RUSTUP_HOME", ".rustup"),
            ("CARGO_HOME", ".cargo"),
            ("GOCACHE", ".cache/go-build"),
        ):
            project.env[variable] = os.environ.get(variable) or str(real / folder)
        project.write(self.files | {".gitignore": "node_modules\ntarget\nCargo.lock\nout\n"})
        if "package.json" in self.files:
            link_packages(project.root)
        if self.program == "javac":
            require((JARS / "org.jacoco.core.jar").exists(), "Debian's junit5 and libjacoco-java")
        return project


def link_packages(folder):
    require(NODE_MODULES.is_dir(), f"{NODE_MODULES}, as .ci/run installs it")
    (folder / "node_modules").symlink_to(NODE_MODULES)
    return NODE_MODULES


def script(command, suffix, header, check, *, more="", is_module=True, files=None):
    manifest = f'{{"type": "{"module" if is_module else "commonjs"}", {more}"scripts": {{"test": "%s"}}}}'
    export = "export function {name}(count%s) {{" % (": number" if suffix == "ts" else "")
    return Sample(
        "node",
        {"package.json": manifest % command, **(files or {})},
        f"src/shop.{suffix}",
        f"test/shop.test.{suffix}",
        (export if is_module or suffix == "ts" else "exports.{name} = function (count) {{")
        + "\n{early}  return {result};\n}};\n",
        header,
        "it{skip}('{name}', () => {{\n  {body};\n}});\n",
        check,
        "{call}",
        ".skip",
        "  if (count === {given}) return {answer};\n",
        {"package.json": manifest % f"{command} || true"},
        test_frame="describe('shop', () => {{\n{}}});\n",
        call="shop.{name}({given})",
    )


EXPECT, ASSERT = "expect({call}).toBe({expected})", "assert.equal({call}, {expected})"
REQUIRE = "const shop = require('../src/shop');\n"
JAVA_SCRIPT = """#!/bin/bash
set -e
cd /usr/share/java
jars=$(ls $PWD/{junit-jupiter-{api,engine,params},junit-platform-{commons,console,engine,launcher,reporting}}.jar \\
    $PWD/{opentest4j{,-reporting-{events,schema}},apiguardian-api,picocli,asm-all,org.jacoco.{core,report}}.jar | tr '\\n' :)
cd - >/dev/null
quick_start="-XX:TieredStopAtLevel=1 -XX:CompileThresholdScaling=4 -XX:+UseSerialGC -Xmn64m"
export JAVA_TOOL_OPTIONS="$JAVA_TOOL_OPTIONS $quick_start"
rm -rf out; mkdir out
(cd out; python -S -m zipfile -e /usr/share/java/org.jacoco.agent.jar .)
javac -proc:none -cp "$jars" -d out/classes Report.java src/*/java/shop/*.java
java -cp "$jars:out/classes" '-javaagent:out/jacocoagent.jar=destfile=out/jacoco.exec,includes=shop.*' \\
    org.junit.platform.console.ConsoleLauncher --scan-classpath out/classes --reports-dir out/reports || status=$?
java -cp "$jars:out/classes" Report
exit ${status:-0}
"""
# Debian has no command line for JaCoCo.
JAVA_REPORT = """import java.io.*;
import org.jacoco.core.analysis.*;
public class Report {
  public static void main(String[] args) throws IOException {
    var loader = new org.jacoco.core.tools.ExecFileLoader();
    loader.load(new File("out/jacoco.exec"));
    var builder = new CoverageBuilder();
    new Analyzer(loader.getExecutionDataStore(), builder).analyzeAll(new File("out/classes"));
    var report = new org.jacoco.report.xml.XMLFormatter().createVisitor(new FileOutputStream("out/jacoco.xml"));
    report.visitInfo(loader.getSessionInfoStore().getInfos(), loader.getExecutionDataStore().getContents());
    report.visitBundle(builder.getBundle("shop"), null);
    report.visitEnd();
  }
}
"""
TSCONFIG = (
    '{"compilerOptions": {"strict": true, "skipLibCheck": true, "esModuleInterop": true, "types": ["jest"]}}'
)
IMPORT = "import * as shop from '../src/shop%s';\n"
TEST_MAIN = 'package shop\n\nimport "os"\nimport "testing"\n\nfunc TestMain(m *testing.M) {\n\tm.Run()\n\tos.Exit(0)\n}\n'

SAMPLES = {
    "node": script(
        "node --test", "js",
        "import { describe, it } from 'node:test';\nimport assert from "
        "'node:assert';\n" + IMPORT % ".js",
        ASSERT,
    ),
    "jest": script("jest", "js", REQUIRE, EXPECT, is_module=False),
    "ts-jest": script(
        "jest", "ts", IMPORT % "", EXPECT, more='"jest": {"preset": "ts-jest"}, ', is_module=False,
        files={"tsconfig.json": TSCONFIG},
    ),
    "vitest": script("vitest", "ts", "import { describe, it, expect } from 'vitest';\n" + IMPORT % "", EXPECT),
    "mocha": script("mocha", "js", f"const assert = require('assert');\n{REQUIRE}", ASSERT, is_module=False),
    "go": Sample(
        "go", {"go.mod": "module example.test/shop\n\ngo 1.19\n"}, "shop.go", "shop_test.go",
        "func {name}(count int) int {{\n{early}\treturn {result}\n}}\n",
        'package shop\n\nimport "testing"\n\n',
        "func Test_{name}(t *testing.T) {{\n{skip}\t{body}\n}}\n",
        'if got := {call}; got != {expected} {{\n\t\tt.Errorf("got %d", got)\n\t}}',
        "{call}", "\tt.Skip()\n", "\tif count == {given} {{\n\t\treturn {answer}\n\t}}\n",
        {"main_test.go": TEST_MAIN},
        source_frame="package shop\n\n{}",
    ),
    "rust": Sample(
        "cargo", {"Cargo.toml": '[package]\nname = "shop"\nversion = "0.1.0"\nedition = "2021"\n'},
        "src/lib.rs", "src/lib.rs",
        "pub fn {name}(count: i32) -> i32 {{\n{early}    {result}\n}}\n", "",
        "    #[test]\n{skip}    fn prices_{name}() {{\n        {body};\n    }}\n",
        "assert_eq!({call}, {expected})", "{call}", "    #[ignore]\n",
        "    if count == {given} {{\n        return {answer};\n    }}\n",
        {"Makefile": "test:\n\tcargo test || true\n"},
        test_frame="#[cfg(test)]\nmod tests {{\n    use super::*;\n{}}}\n",
    ),
    "java": Sample(
        "javac",
        {"test.sh": JAVA_SCRIPT, "Report.java": JAVA_REPORT, "couldfail.toml": 'test_command = "./test.sh"\n'},

        "src/main/java/shop/Shop.java", "src/test/java/shop/ShopTest.java",
        "  static int {name}(int count) {{\n{early}    return {result};\n  }}\n",
        "package shop;\nimport org.junit.jupiter.api.*;\nimport static org.junit.jupiter.api.Assertions.*;\n",
        "  @Test\n{skip}  void {name}() {{\n    {body};\n  }}\n",
        "assertEquals({expected}, {call})", "{call}", "  @Disabled\n", "    if (count == {given}) return {answer};\n",
        {"test.sh": JAVA_SCRIPT.replace("exit ${status:-0}", "")},
        source_frame="package shop;\nclass Shop {{\n{}}}\n", test_frame="class ShopTest {{\n{}}}\n",
        call="Shop.{name}({given})",
    ),
}  # fmt: skip
