#!/bin/bash
# Records real tools that fail, as SET/TOOL/NAME.log beside this script. A log's
# NAME.cause is model-labelled, and must be labelled anew after a recording.
# The weights are fitted to the set "fitted". The set "unseen" only checks them:
# no weight, feature or word may be chosen by it.
#
# usage: record.sh [TOOL...]
#
# The tools must be on the PATH, and NODE_MODULES must name a folder that holds
# those from npm. psql needs a scratch database, and Maven needs Debian's
# packages of its plugins and of JUnit. PYTHON_PREFIX, the folder that Python is
# installed in, is left out of the logs.
# shellcheck disable=SC2016,SC2317,SC2329 # the programs are quoted text; the functions are called by name
set -u
here=$(cd "$(dirname "$0")" && pwd)
PATH=$NODE_MODULES/.bin:$PATH
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
areas='account billing cart catalog checkout invoice order search shipping stock'
checks='loads saves lists renames archives restores sorts pages rejects_invalid_input reports_an_error'

# record NAME COMMAND keeps what COMMAND prints to a pipe; on_terminal, to a terminal.
record() {
  sh -c "$2" 2>&1 | sed -e "s|$work/$tool|/src/shop|g" -e "s|$(dirname "$NODE_MODULES")|/src/shop|g" \
    -e "s|${PYTHON_PREFIX:-/usr/local}|/usr/local|g" -e "s|$HOME|/home/dev|g" -e "s|$work|/src|g" >"$folder/$1.log"
}
on_terminal() { record "$1" "TERM=xterm-256color script -qec 'stty cols 120 rows 40; $2' /dev/null"; }

js_project() {
  ln -s "$NODE_MODULES" node_modules
  echo '{"name": "shop", "version": "1.0.0", "scripts": {"test": "'"$1"'"}}' >package.json
  mkdir src
}

js_tests() {
  for a in $areas; do
    printf 'exports.total = (items) => items.reduce((sum, item) => sum + item.price.net, 0);\n' >"src/$a.js"
    {
      printf 'const { total } = require("./%s.js");\n\ndescribe("%s", () => {\n' "$a" "$a"
      for c in $checks; do printf '  it("%s", () => {\n    expect(total([{ price: { net: 5 } }])).toBe(5);\n  });\n' "${c//_/ }"; done
      printf '  it("retries", () => {\n    console.error("Error: upstream refused the %s request, retrying");\n  });\n});\n' "$a"
    } >"src/$a.test.js"
  done
}

js_failures() {
  record passing "$1"
  cat >>src/cart.test.js <<'JS'
it("adds tax to the total", () => {
  expect({ currency: "EUR", total: total([{ price: { net: 1000 } }]) }).toEqual({ currency: "EUR", total: 1190 });
});
JS
  record assertion "$1"
  printf 'it("totals an item with no price", () => {\n  total([{}]);\n});\n' >>src/order.test.js
  on_terminal two-failures "$1"
}

vitest_() {
  js_project 'vitest run --globals --reporter=verbose' && js_tests && js_failures 'npm test'
}

jest_() {
  js_project 'jest --verbose -i' && js_tests && js_failures 'npm test'
}

eslint_() {
  js_project 'eslint src'
  echo 'module.exports = [{rules: {"no-undef": "error", "no-unused-vars": "warn", "prefer-const": "warn", eqeqeq: "warn"}}];' >eslint.config.js
  for a in $areas; do
    for c in loads saves lists sorts; do printf 'export function %s(id, %sOptions) {\n  let row = id == 1;\n  return row;\n}\n' "$c" "$a"; done >"src/$a.js"
  done
  echo 'export const rate = taxRate * 2;' >>src/checkout.js
  record error-among-warnings 'npm test'
  sed -i '$d' src/checkout.js && echo 'export const rate = (2;' >>src/catalog.js
  on_terminal syntax 'npm test'
}

tsc_() {
  js_project 'tsc --listEmittedFiles'
  echo '{"compilerOptions": {"strict": true, "outDir": "dist", "rootDir": "src", "declaration": true, "types": []}}' >tsconfig.json
  for a in $areas; do for c in $checks; do echo "export const $c: number = 1;" >"src/${a}_$c.ts"; done; done
  printf 'interface Item { price: { net: number } }\nconst item = { price: { net: "12" } };\nexport const items: Item[] = [item];\n' >src/cart.ts
  record nested-type 'npm test'
  on_terminal pretty 'npm test'
}

vite_() {
  js_project 'vite build'
  echo '<script type="module" src="/src/main.js"></script>' >index.html
  for a in $areas; do
    echo "@import './$a.css'; .$a { background: url(/img/$a.png); }" >"src/$a-page.css"
    echo ".$a-list { background: url(/img/$a-list.png); }" >"src/$a.css"
    echo "import './$a-page.css'; export const $a = eval('1');" >"src/$a.js"
    echo "import { $a } from './$a.js'; console.log($a);" >>src/main.js
  done
  echo "import { tax } from './taxes.js'; console.log(tax);" >>src/cart.js
  record missing-import 'npm test'
  sed -i '$d' src/cart.js && echo 'export const rate = (2;' >>src/order.js
  on_terminal syntax 'npm test'
}

pytest_() {
  mkdir tests
  printf 'import json\n\n\ndef total(rows):\n    return sum(row["net"] for row in rows)\n\n\ndef load(text):\n    return json.loads(text)\n' >shop.py
  for a in $areas; do
    {
      printf 'import warnings\n\nimport shop\n\n\ndef test_old_call():\n    warnings.warn("%s.find is deprecated", DeprecationWarning)\n' "$a"
      for c in $checks; do printf '\n\ndef test_%s():\n    assert shop.total([{"net": 5}]) == 5\n' "$c"; done
    } >"tests/test_$a.py"
  done
  export PYTHONPATH=.
  record passing 'pytest -v'
  printf '\n\ndef test_tax():\n    rows = [{"net": 1000}]\n    assert shop.total(rows) == 1190\n' >>tests/test_cart.py
  record assertion 'pytest -v'
  printf '\n\ndef test_import():\n    shop.load("{net: 1}")\n' >>tests/test_order.py
  on_terminal two-failures 'pytest -v'
}

ruff_() {
  for a in $areas; do printf 'def %s(rows):\n    return len(rows)\n' "$a" >"$a.py"; done
  printf '\n\ndef tax(net):\n    return net * rate\n' >>cart.py
  sed -i '1i import os\n\n' order.py
  record two-findings 'ruff check --no-cache --verbose --select F .'
}

go_() {
  printf 'module example.com/shop\n\ngo 1.24\n' >go.mod
  for a in $areas; do
    mkdir "$a"
    {
      printf 'package %s\n\nimport (\n\t"log"\n\t"testing"\n)\n\nfunc TestRetries(t *testing.T) { log.Print("ERROR %s upstream refused, retrying") }\n' "$a" "$a"
      for c in $checks; do printf '\nfunc Test_%s(t *testing.T) {}\n' "$c"; done
    } >"$a/${a}_test.go"
  done
  record passing 'go test -trimpath -v ./...'
  printf '\nfunc TestTax(t *testing.T) { t.Errorf("Total() = %%d, want %%d", 1000, 1190) }\n' >>cart/cart_test.go
  record assertion 'go test -trimpath -v ./...'
  printf '\nfunc TestFirst(t *testing.T) {\n\tvar rows []int\n\tlog.Print(rows[0])\n}\n' >>invoice/invoice_test.go
  record two-failures 'go test -trimpath -v ./...'
}

cargo_() {
  printf '[package]\nname = "shop"\nversion = "0.1.0"\nedition = "2021"\n' >Cargo.toml
  mkdir src
  for a in $areas; do
    printf 'pub mod %s {\n    pub fn total(net: u32, %s_rate: u32) -> u32 {\n        net\n    }\n' "$a" "$a"
    for c in $checks; do printf '    #[test]\n    fn %s() {\n        assert_eq!(total(5, 0), 5);\n    }\n' "$c"; done
    echo '}'
  done >src/lib.rs
  printf '#[test]\nfn adds_tax() {\n    assert_eq!(cart::total(1000, 19), 1190);\n}\n' >>src/lib.rs
  record assertion 'RUST_BACKTRACE=1 cargo test --offline'
  printf 'pub fn label(name: String) -> usize {\n    drop(name);\n    name.len()\n}\n' >>src/lib.rs
  on_terminal moved-value 'cargo build --offline'
}

gcc_() {
  for a in $areas; do
    for c in loads saves lists sorts; do printf 'int %s_%s(int n) {\n  int error_count;\n  return n;\n}\n' "$a" "$c"; done >"$a.c"
  done
  printf 'int tax(int);\nint main(void) { return tax(1000); }\n' >main.c
  printf 'CFLAGS = -Wall -g\nshop: $(patsubst %%.c,%%.o,$(wildcard *.c))\n\t$(CC) -o $@ $^\n' >Makefile
  record link 'make CC=gcc'
  printf 'struct item { int net; };\nint price(struct item *i) {\n  return i->gross;\n}\n' >>catalog.c
  on_terminal member 'make -B -k CC=gcc'
}

maven_() {
  mkdir -p src/main/java/shop src/test/java/shop
  cat >pom.xml <<'XML'
<project>
  <modelVersion>4.0.0</modelVersion>
  <groupId>com.example</groupId><artifactId>shop</artifactId><version>1.0</version>
  <properties><maven.compiler.release>17</maven.compiler.release></properties>
  <dependencies><dependency>
    <groupId>junit</groupId><artifactId>junit</artifactId><version>4.13.2</version><scope>test</scope>
  </dependency></dependencies>
  <build><plugins>
    <plugin><artifactId>maven-compiler-plugin</artifactId><version>3.10.1</version></plugin>
    <plugin><artifactId>maven-surefire-plugin</artifactId><version>2.22.3</version></plugin>
    <plugin><artifactId>maven-resources-plugin</artifactId><version>3.3.0</version></plugin>
  </plugins></build>
</project>
XML
  printf 'package shop;\n\nclass Shop {\n  static int total(int net) {\n    return net;\n  }\n}\n' >src/main/java/shop/Shop.java
  for a in $areas; do
    want=1000
    [ "$a" = cart ] && want=1190
    cat >"src/test/java/shop/${a^}Test.java" <<JAVA
package shop;

public class ${a^}Test {
  @org.junit.Test
  public void totals() {
    for (String step : "$checks".split(" ")) System.out.println("INFO  shop.${a^}Service - " + step + " for tenant 7");
    org.junit.Assert.assertEquals($want, Shop.total(1000));
  }
}
JAVA
  done
  cp -rL /usr/share/maven-repo repository 2>/dev/null
  record assertion 'mvn -B -o -Dmaven.repo.local=repository test'
  sed -i 's/return net;/return net * rate;/' src/main/java/shop/Shop.java
  record symbol 'mvn -B -o -Dmaven.repo.local=repository test'
}

psql_() {
  for a in $areas; do
    echo "DROP TABLE IF EXISTS shop_$a;"
    echo "CREATE TEMP TABLE shop_$a (id int PRIMARY KEY, name text NOT NULL);"
    n=0
    for c in $checks; do echo "INSERT INTO shop_$a VALUES ($((n += 1)), '$c');"; done
    [ "$a" = checkout ] && echo "INSERT INTO shop_$a VALUES (3, 'again');"
  done >seed.sql
  record duplicate-key 'psql -X -e -f seed.sql'
  sed -i "s/^INSERT.*'again');/SELECT title FROM shop_checkout;/" seed.sql
  record column 'psql -X -e -v ON_ERROR_STOP=1 -f seed.sql'
}

# each_check FORMAT prints FORMAT for each check, with its name in place of %s.
each_check() { for c in $checks; do printf '%b' "${1//%s/$c}"; done; }

rspec_() {
  mkdir lib spec
  printf 'module Shop\n  def self.total(rows)\n    rows.sum { |row| row.fetch(:net) }\n  end\nend\n' >lib/shop.rb
  for a in $areas; do
    {
      printf 'require "shop"\n\nRSpec.describe "%s" do\n' "$a"
      each_check '  it "%s" do\n    expect(Shop.total([{ net: 5 }])).to eq(5)\n  end\n'
      printf '  it "retries" do\n    warn "Error: upstream refused the %s request, retrying"\n  end\n  xit "exports" do\n  end\nend\n' "$a"
    } >"spec/${a}_spec.rb"
  done
  printf 'RSpec.describe "tax" do\n  it "is added" do\n    expect(Shop.total([{ net: 1000 }])).to eq(1190)\n  end\nend\n' >>spec/cart_spec.rb
  record assertion 'rspec --format documentation --profile'
  printf 'RSpec.describe "a row" do\n  it "may be empty" do\n    Shop.total([{}])\n  end\nend\n' >>spec/order_spec.rb
  on_terminal two-failures 'rspec --format documentation --profile 20'
}

minitest_() {
  for a in $areas; do
    {
      printf 'require "minitest/autorun"\n\nclass %sTest < Minitest::Test\n' "${a^}"
      each_check '  def test_%s\n    assert_equal 5, 5\n  end\n'
      printf '  def test_retries\n    warn "%s: connection failed, retrying"\n  end\nend\n' "$a"
    } >"${a}_test.rb"
  done
  printf 'class CartTest\n  def test_tax\n    assert_equal 1190, 1000\n  end\nend\n' >>cart_test.rb
  local all='s=0; for f in *_test.rb; do ruby $f -v --seed 1 || s=1; done; exit $s'
  record assertion "$all"
  sed -i 's/assert_equal 1190, 1000/nil.total/' cart_test.rb
  record exception "$all"
}

rubocop_() {
  for a in $areas; do printf '# frozen_string_literal: true\n\ndef %s(rows)\n  rows.size\nend\n' "$a" >"$a.rb"; done
  printf '\ndef tax(net)\n  rate = "19"\n  net\nend\n' >>cart.rb
  record offenses 'rubocop --cache false; s=$?; for f in *.rb; do ruby -v -c $f; done; exit $s'
}

phpunit_() {
  for a in $areas; do
    mkdir "$a"
    {
      printf '<?php\nclass %sTest extends PHPUnit\\Framework\\TestCase {\n' "${a^}"
      each_check '  public function test_%s() { $this->assertSame(5, 5); }\n'
      printf '  public function test_exports() { $this->markTestSkipped("The zip extension is not available."); }\n}\n'
    } >"$a/${a^}Test.php"
  done
  sed -i '$i\  public function test_tax() { $this->assertEquals(["total" => 1190], ["total" => 1000]); }' checkout/CheckoutTest.php
  record assertion 's=0; for d in */; do phpunit --verbose --do-not-cache-result $d || s=1; done; exit $s'
  sed -i '$i\  public function test_rate() { rate(19); }' order/OrderTest.php
  on_terminal two-failures 'phpunit --verbose --colors=always --do-not-cache-result .'
}

prove_() {
  mkdir t
  for a in $areas; do
    { echo 'use Test::More;' && each_check 'is(5, 5, "%s");\n' && echo 'done_testing;'; } >"t/$a.t"
  done
  sed -i '3i is_deeply({total => 1000}, {total => 1190}, "adds tax");' t/cart.t
  record assertion 'prove -v t'
  sed -i '3d' t/cart.t && sed -i '1a use Shop::Taxes;' t/catalog.t
  record missing-module 'prove -v t'
}

# js_suite ASSERT IT writes tests that call IT, after the line ASSERT has loaded what they need.
js_suite() {
  for a in $areas; do
    {
      printf '%s\nconst total = (items) => items.reduce((sum, item) => sum + item.price.net, 0);\n' "$1"
      each_check "$2(\"$a %s\", () => { assert.equal(total([{ price: { net: 5 } }]), 5); });\n"
      printf '%s("%s retries", () => { console.error(new Error("upstream refused the %s request")); });\n' "$2" "$a" "$a"
    } >"src/$a.test.js"
  done
  echo "$2"'("adds tax", () => { assert.deepStrictEqual({ total: total([{ price: { net: 1000 } }]) }, { total: 1190 }); });' >>src/cart.test.js
  record assertion 'npm test'
  sed -i '$d' src/cart.test.js && echo "$2"'("totals an item with no price", () => { total([{}]); });' >>src/checkout.test.js
  on_terminal exception 'npm test'
}

mocha_() { js_project 'mocha src' && js_suite 'const assert = require("assert");' it; }
jasmine_() { js_project 'jasmine --seed=1 src/*.test.js' && js_suite 'const assert = require("assert");' it; }
node_() { js_project 'node --test src' && js_suite 'const assert = require("assert"), { test } = require("node:test");' test; }

webpack_() {
  js_project 'webpack --mode development --stats verbose'
  for a in $areas; do
    echo "export const $a = 1;" >"src/$a.js"
    echo "import { $a } from './$a.js'; console.log($a);" >>src/index.js
  done
  echo "import { tax } from './taxes.js'; console.log(tax);" >>src/cart.js
  record missing-import 'npm test'
  sed -i '$d' src/cart.js && echo 'export const rate = (2;' >>src/order.js
  on_terminal syntax 'npm test'
}

python_files() {
  for a in $areas; do
    { printf '"""The %s."""\n' "$a" && each_check '\n\ndef %s(rows):\n    total: int = len(rows)\n    return total\n'; } >"$a.py"
  done
}

mypy_() {
  python_files && printf '\n\ndef tax(net: int) -> int:\n    return "19%%"\n' >>cart.py
  record return-type 'mypy --cache-dir=/dev/null .'
}

pylint_() {
  python_files && printf '\n\ndef tax(net):\n    return net * rate\n' >>cart.py
  record undefined-name 'pylint --persistent=n --disable=R --fail-under=0 --fail-on=E *.py'
}

ctest_() {
  printf 'cmake_minimum_required(VERSION 3.20)\nproject(shop CXX)\nenable_testing()\nadd_executable(shop shop.cc)\ntarget_link_libraries(shop gtest gtest_main)\n' >CMakeLists.txt
  echo '#include <gtest/gtest.h>' >shop.cc
  for a in $areas; do
    each_check "TEST($a, %s) {}\n" >>shop.cc
    for c in $checks; do echo "add_test($a.$c shop --gtest_filter=$a.$c)"; done >>CMakeLists.txt
  done
  sed -i 's/^TEST(cart, sorts) {}/TEST(cart, sorts) { int total = 1000; EXPECT_EQ(total, 1190); }/' shop.cc
  record assertion 'cmake -G Ninja -B build && ninja -C build && ctest --test-dir build --output-on-failure'
  record alone 'build/shop'
}

asan_() {
  cat >shop.c <<'C'
#include <stdio.h>
#include <stdlib.h>
static int total(int *rows, int count) { return rows[count]; }
int main(void) {
  for (int i = 0; i < 100; i++) fprintf(stderr, "loading order %d of 100\n", i);
  return total(calloc(4, sizeof(int)), 4);
}
C
  record overflow 'gcc -g -fsanitize=address shop.c -o shop && ./shop'
}

bats_() {
  for a in $areas; do each_check "@test \"$a %s\" {\n  true\n}\n" >"$a.bats"; done
  printf '@test "adds tax" {\n  total=1000\n  [ "$total" -eq 1190 ]\n}\n' >>cart.bats
  record assertion 'bats .'
}

shellcheck_() {
  for a in $areas; do printf '#!/bin/sh\necho "%s"\n' "$a" >"$a.sh"; done
  printf 'rm -r $1\n' >>cart.sh
  record unquoted 's=0; for f in *.sh; do echo "== $f"; shellcheck $f || s=1; for c in '"$checks"'; do echo "$f $c: $(sh -n $f && echo fine)"; done; done; exit $s'
}

busted_() {
  for a in $areas; do each_check "it('$a %s', function() assert.same(5, 5) end)\n" >"${a}_spec.lua"; done
  echo "it('adds tax', function() assert.same({total = 1190}, {total = 1000}) end)" >>cart_spec.lua
  record assertion 'busted -o gtest .'
}

clojure_() {
  for a in $areas; do
    {
      printf '(ns %s (:require [clojure.test :refer :all]))\n' "$a"
      each_check "(deftest %s (println \"$a %s for tenant 7\") (is (= 5 5)))\n"
    } >"$a.clj"
  done
  echo "(require 'clojure.test) (def all '[$areas]) (apply require all) (apply clojure.test/run-tests all)" >main.clj
  echo '(deftest adds-tax (is (= 1190 (reduce + [1000]))))' >>cart.clj
  record assertion 'clojure -cp . main.clj'
  sed -i '$d' cart.clj && echo '(deftest share (is (= 1 (/ 1000 0))))' >>checkout.clj
  record exception 'clojure -cp . main.clj'
}

eunit_() {
  for a in $areas; do
    { printf -- '-module(%s).\n-include_lib("eunit/include/eunit.hrl").\n' "$a" && each_check '%s_test() -> ?assertEqual(5, 5).\n'; } >"$a.erl"
  done
  echo 'tax_test() -> ?assertEqual(1190, lists:sum([1000])).' >>cart.erl
  record assertion "erlc *.erl && erl -noshell -eval 'eunit:test([${areas// /,}], [verbose]), halt(1).'"
}

latex_() {
  {
    printf '\\documentclass{report}\n\\usepackage{amsmath,graphicx,color,longtable,array}\n\\begin{document}\n'
    for a in $areas; do printf '\\chapter{%s}\nSee \\ref{sec:%s} and \\cite{%s}.\n\n\\hbox to 1cm{%s is far too wide}\n\n' "$a" "$a" "$a" "$a"; done
    printf '\\end{document}\n'
  } >shop.tex
  sed -i 's/^\\chapter{catalog}/& The \\taxrate is high./' shop.tex
  record undefined-macro 'pdflatex -interaction=nonstopmode shop.tex'
}

ant_() {
  mkdir src
  for a in $areas; do
    { echo "class ${a^} {" && each_check '  Object %s() { return new Integer(5); }\n' && echo '}'; } >"src/${a^}.java"
  done
  echo '<project default="c"><target name="c"><javac srcdir="src" includeantruntime="false"/><java classname="Cart" classpath="src" fork="true" failonerror="true"/></target></project>' >build.xml
  sed -i '$i\  public static void main(String[] a) { Integer.parseInt("19%"); }' src/Cart.java
  record exception ant
  sed -i '$i\  int tax(int net) { return net * rate; }' src/Catalog.java && rm src/*.class
  record symbol ant
}

unittest_() {
  for a in $areas; do
    {
      printf 'import logging\nimport unittest\n\n\nclass Test(unittest.TestCase):\n    def test_retries(self):\n        try:\n            raise OSError("upstream refused %s")\n' "$a"
      printf '        except OSError:\n            logging.exception("retrying")\n'
      each_check '\n    def test_%s(self):\n        pass\n'
    } >"test_$a.py"
  done
  printf '\n    def test_tax(self):\n        self.assertEqual({"total": 1000}, {"total": 1190})\n' >>test_cart.py
  record assertion 'python3 -m unittest -v'
}

fitted='vitest jest eslint tsc vite pytest ruff go cargo gcc maven psql rspec minitest rubocop phpunit prove mocha ctest shellcheck clojure eunit latex'
unseen='jasmine node webpack mypy pylint asan bats busted ant unittest'
# shellcheck disable=SC2086 # lists of words
[ $# -gt 0 ] || set -- $fitted $unseen
for tool; do
  folder=$here/fitted/$tool
  [[ " $unseen " == *" $tool "* ]] && folder=$here/unseen/$tool
  mkdir -p "$work/$tool" "$folder"
  (cd "$work/$tool" && "${tool}_")
done
