#!/bin/bash
# Records real tools that fail, as TOOL/NAME.log beside this script. A log's
# NAME.cause is model-labelled, and must be labelled anew after a recording.
#
# usage: record.sh [TOOL...]
#
# The tools must be on the PATH, and NODE_MODULES must name a folder that holds
# vitest, jest, eslint, typescript and vite. psql needs a scratch database,
# and Maven needs Debian's packages of its plugins and of JUnit. PYTHON_PREFIX, the
# folder that Python is installed in, is left out of the logs.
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
    -e "s|${PYTHON_PREFIX:-/usr/local}|/usr/local|g" -e "s|$HOME|/home/dev|g" -e "s|$work|/src|g" >"$here/$tool/$1.log"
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

[ $# -gt 0 ] || set -- vitest jest eslint tsc vite pytest ruff go cargo gcc maven psql
for tool; do
  mkdir -p "$work/$tool" "$here/$tool"
  (cd "$work/$tool" && "${tool}_")
done
