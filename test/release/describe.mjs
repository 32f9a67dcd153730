// Prints what the npm package in a folder exports, as TypeScript sees it, one fact a line.
// A new export, member, option or optional parameter only adds lines.

import fs from 'node:fs';
import path from 'node:path';
import ts from 'typescript';

const dir = path.resolve(process.argv[2]);
const entries = Object.entries(JSON.parse(fs.readFileSync(path.join(dir, 'package.json'), 'utf8')).exports);
const fileOf = (target) => path.join(dir, target.default ?? target);
const program = ts.createProgram(entries.map(([, target]) => fileOf(target)), {
  allowJs: true,
  strict: true,
  target: ts.ScriptTarget.ES2023,
  module: ts.ModuleKind.NodeNext,
  types: [],
});
const checker = program.getTypeChecker();
const described = new Set();

const isOurs = (symbol) => symbol?.declarations?.some((d) => path.resolve(d.getSourceFile().fileName).startsWith(dir + path.sep));
const isPrivate = (symbol) => symbol.name.startsWith('#') || symbol.name === 'prototype';

function describe(where, type) {
  const symbol = type.aliasSymbol ?? type.symbol;
  const named = type.aliasSymbol || (type.isClassOrInterface() && type.symbol);
  if (named && isOurs(named)) {
    console.log(`${where}: ${named.name}`);
    if (!described.has(type)) {
      described.add(type);
      describeParts(named.name, type);
    }
  } else {
    describeParts(where, type, symbol);
  }
}

function describeParts(where, type, symbol = type.symbol) {
  if (type.isUnionOrIntersection() && !(type.flags & ts.TypeFlags.Boolean)) {
    for (const part of type.types) describe(where, part);
  } else if (type.flags & ts.TypeFlags.Object && isOurs(symbol)) {
    for (const signature of type.getCallSignatures()) describeCall(`${where}()`, signature);
    for (const signature of type.getConstructSignatures()) describeCall(`new ${where}()`, signature);
    for (const index of checker.getIndexInfosOfType(type)) describe(`${where}.*`, index.type);
    for (const member of type.getProperties()) {
      if (!isPrivate(member)) describe(`${where}.${member.name}`, checker.getTypeOfSymbol(member));
    }
  } else if (type.objectFlags & ts.ObjectFlags.Reference && type.symbol && checker.getTypeArguments(type).length > 0) {
    console.log(`${where}: ${type.symbol.name}`);
    const own = checker.getTypeArguments(type).slice(0, type.target.typeParameters?.length ?? 0);
    own.forEach((argument, i) => describe(`${where}<${i}>`, argument));
  } else {
    console.log(`${where}: ${checker.typeToString(type, undefined, ts.TypeFormatFlags.NoTruncation)}`);
  }
}

function describeCall(where, signature) {
  console.log(`${where} needs ${signature.minArgumentCount} arguments`);
  signature.parameters.forEach((parameter, i) => describe(`${where} argument ${i + 1}`, checker.getTypeOfSymbol(parameter)));
  describe(`${where} result`, signature.getReturnType());
}

for (const [entry, target] of entries) {
  for (const exported of checker.getExportsOfModule(checker.getSymbolAtLocation(program.getSourceFile(fileOf(target))))) {
    const symbol = exported.flags & ts.SymbolFlags.Alias ? checker.getAliasedSymbol(exported) : exported;
    const type = symbol.flags & ts.SymbolFlags.Value ? checker.getTypeOfSymbol(symbol) : checker.getDeclaredTypeOfSymbol(symbol);
    describe(`'${entry}' ${exported.name}`, type);
  }
}
