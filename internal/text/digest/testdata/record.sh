#!/bin/bash
# Records the logs beside this script: real tools that fail in the middle of
# long output. Needs go, gcc, make, python3, npm, script and the project's tsc.
set -u
here=$(cd "$(dirname "$0")" && pwd)
PATH=$here/../../../../node_modules/.bin:$PATH
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
names=$(echo {parse,render,store,fetch,merge,index,route,quote,split,batch,audit,trace}_{order,user,cart,price,stock,label,draft,token,page,image,email,event})

# record NAME COMMAND runs COMMAND in the folder of that name.
record() {
  (cd "$work/$1" && sh -c "$2" 2>&1) | sed -e "s|$work/$1|/src/app|g" -e "s|$work|/src|g" >"$here/$1.log"
}
enter() { mkdir -p "$work/$1" && cd "$work/$1" || exit; }

enter go-test
printf 'module example.com/shop\n\ngo 1.24\n' >go.mod
{
  printf 'package shop\n\nimport "testing"\n'
  for n in $names; do
    printf '\nfunc Test_%s(t *testing.T) {\n\tfor _, c := range []string{"empty", "error", "one", "many", "huge", "zero", "twice", "late"} {\n' "$n"
    printf '\t\tt.Run(c, func(t *testing.T) {\n'
    [ "$n" = index_price ] && printf '\t\t\tif c == "empty" {\n\t\t\t\tt.Errorf("Total() = %%d, want %%d", 1190, 1200)\n\t\t\t}\n'
    printf '\t\t})\n\t}\n}\n'
  done
} >shop_test.go
record go-test 'go test -trimpath -v ./...'

enter go-panic
printf 'module example.com/shop\n\ngo 1.24\n' >go.mod
for p in api cart store; do
  mkdir $p
  {
    printf 'package %s\n\nimport "testing"\n\nfunc count(m map[string]int) { m["seen"]++ }\n' $p
    for n in $names; do
      body=
      [ $p/"$n" = cart/index_price ] && body='count(nil)'
      printf '\nfunc Test_%s(t *testing.T) { %s }\n' "$n" "$body"
    done
  } >$p/${p}_test.go
done
record go-panic 'go test -trimpath -v ./...'

enter tsc
for p in api cart store; do
  mkdir -p $p/src
  for n in $names; do echo "export const $n: number = 1;" >"$p/src/$n.ts"; done
  echo '{"compilerOptions": {"outDir": "out", "rootDir": "src", "lib": ["es5"], "types": []}}' >$p/tsconfig.json
done
echo 'export const index_price: number = "12.00";' >cart/src/index_price.ts
record tsc 'tsc --build api cart store --pretty --listEmittedFiles'

enter make-gcc
for n in $names; do printf 'int %s(int n) {\n  int error_count;\n  return n;\n}\n' "$n" >"$n.c"; done
printf 'int index_price(int n) {\n  return n * tax_rate;\n}\n' >index_price.c
# shellcheck disable=SC2016 # these are make's variables
printf 'CFLAGS = -Wall -Werror=format -fdiagnostics-color=always\nall: $(patsubst %%.c,%%.o,$(wildcard *.c))\n' >Makefile
record make-gcc 'make -k CC=gcc'

enter python
cat >job.py <<PY
import logging

logging.basicConfig(level=logging.INFO, format="%(levelname)s %(message)s")


def price(row):
    return row["net"] * row["rate"]


def handle(name):
    return price({"net": 10} if name == "index_price" else {"net": 10, "rate": 2})


for name in """$(echo "$names" | fold -sw 70)""".split():
    for stage in "loading", "checking", "saving":
        logging.info("%s %s, 0 errors so far", stage, name)
    handle(name)
PY
record python "python3 job.py; for n in $names; do echo cleaning up the scratch files of \$n; done"

enter npm
echo '{"private": true, "workspaces": ["packages/*"]}' >package.json
for p in api cart store; do
  mkdir -p packages/$p
  echo "{\"name\": \"$p\", \"version\": \"1.0.0\", \"scripts\": {\"build\": \"node build.js\"}}" >packages/$p/package.json
  {
    echo "for (const name of '$names'.split(' '))"
    echo "  console.log('bundled dist/' + name + '.js', name.length * 131, 'bytes');"
    [ $p = cart ] && printf 'const config = {};\nconsole.log(config.output.dir);\n'
  } >packages/$p/build.js
done
record npm "HOME=$work script -qec 'npm run build --workspaces --offline --no-update-notifier' /dev/null"
