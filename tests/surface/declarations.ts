// The package's declarations as lines that do not depend on which file holds what.
import { join } from "node:path";
import ts from "typescript";
import { ROOT } from "../support/consumer";

/** A node on one line. `texts` maps some of its descendants to what is printed in their place. */
function print(node, texts = new Map()) {
  const substituteNode = (_, inner) => (texts.has(inner) ? ts.factory.createIdentifier(texts.get(inner)) : inner);
  const printer = ts.createPrinter({ removeComments: true }, { substituteNode });
  const text = printer.printNode(ts.EmitHint.Unspecified, node, node.getSourceFile());
  return text.replace(/\s+/g, " ").replace(/^(export )?(declare )?/, "").replace(/import\("[^"]+"\)\./g, "");
}

/** The outermost unions and object types in a node. A conditional type is left whole: a new member changes its meaning. */
function listsIn(node) {
  if (ts.isUnionTypeNode(node) || (ts.isTypeLiteralNode(node) && node.members.length > 0)) return [node];
  const lists = [];
  if (!ts.isConditionalTypeNode(node)) ts.forEachChild(node, (child) => void lists.push(...listsIn(child)));
  return lists;
}

/** Each member of a union or an object type. In a union, an object's first property tells which object is meant. */
function membersOf(list) {
  if (ts.isUnionTypeNode(list)) return list.types.flatMap(variants);
  const members = list.members.map(variants);
  const tags = ts.isUnionTypeNode(list.parent) && members.length > 1 ? members.shift().map((tag) => `${tag} `) : [""];
  return tags.flatMap((tag) => members.flat().map((member) => `{ ${tag}${member} }`));
}

/** The node once for each member of each list in it, with its other lists elided, so that a list grows by new lines. */
function variants(node) {
  const lists = listsIn(node);
  if (lists.length === 0) return [print(node)];
  if (lists[0] === node) return membersOf(node);
  const elided = lists.map((list) => [list, "..."]);
  return lists.flatMap((list) => membersOf(list).map((member) => print(node, new Map([...elided, [list, member]]))));
}

/** A class or an interface has a line for each member, so that a new one is an addition. */
function linesOf(node) {
  if (!node.members) return variants(node);
  const parameters = node.typeParameters ? `<${node.typeParameters.map((parameter) => print(parameter)).join(", ")}>` : "";
  const head = `${ts.isClassDeclaration(node) ? "class" : "interface"} ${node.name.text}`;
  const heritage = (node.heritageClauses ?? []).map((clause) => ` ${print(clause).trim()}`).join("");
  return [head + parameters + heritage, ...node.members.flatMap(variants).map((member) => `${head}: ${member}`)];
}

/** What each entry exports, and then every declaration that those lead to, whether it is exported or not. */
export async function declarations(entries) {
  const files = entries.map((entry) => join(ROOT, `dist/types/${entry.split("/")[1] ?? "index"}.d.ts`));
  const program = ts.createProgram(files, { noLib: true, types: [], module: ts.ModuleKind.NodeNext });
  const checker = program.getTypeChecker();
  const reached = new Set();
  function reach(symbol) {
    const target = symbol && symbol.flags & ts.SymbolFlags.Alias ? checker.getAliasedSymbol(symbol) : symbol;
    for (const node of target?.declarations ?? []) {
      const atTop = ts.isVariableDeclaration(node) || (node.parent && ts.isSourceFile(node.parent));
      if (atTop && node.getSourceFile().fileName.includes("/dist/types/")) reached.add(node);
    }
  }
  function visit(node) {
    if (ts.isIdentifier(node)) reach(checker.getSymbolAtLocation(node));
    ts.forEachChild(node, visit);
  }

  const exported = [];
  for (const [at, entry] of entries.entries()) {
    const symbols = checker.getExportsOfModule(checker.getSymbolAtLocation(program.getSourceFile(files[at])));
    symbols.forEach(reach);
    exported.push(...symbols.map(({ name }) => `${entry} declares ${name}`).sort());
    exported.push(...Object.keys(await import(entry)).map((name) => `${entry} exports the value ${name}`).sort());
  }
  for (const node of reached) visit(node);
  const byName = [...reached].sort((a, b) => Number(a.name.text > b.name.text) - Number(a.name.text < b.name.text));
  return [...exported, ...byName.flatMap(linesOf)];
}
