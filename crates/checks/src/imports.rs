//! Which of a crate's modules import which, tests apart.

use std::collections::{BTreeMap, BTreeSet};

use proc_macro2::{TokenStream, TokenTree};
use quote::ToTokens;
use syn::{Item, Visibility};

use crate::modules::{Modules, Route, leaves};

/// For each module, by name, the others that it imports.
type Graph = BTreeMap<String, BTreeSet<String>>;

/// For each top-level module of the crate in `crates/NAME`, the others that it or any module inside it imports.
pub fn imports(name: &str) -> Graph {
    let mut graph = among_children(&all_imports(&Modules::read(name)), &[]);
    graph.remove("self");
    for imported in graph.values_mut() {
        imported.remove("self");
    }
    graph
}

/// The import circles of the crate in `crates/NAME`, by the module whose children form them.
pub fn circles(name: &str) -> BTreeMap<String, Graph> {
    circles_of(&Modules::read(name))
}

fn circles_of(modules: &Modules) -> BTreeMap<String, Graph> {
    let imports = all_imports(modules);
    let mut circles = BTreeMap::new();
    for parent in modules.0.keys() {
        let mut left = among_children(&imports, parent);
        // A module is on no circle if it imports none of those that are left, or if none of them imports it.
        while let Some(free) = left.keys().find(|module| {
            left[*module].iter().all(|other| !left.contains_key(other))
                || left.values().all(|imported| !imported.contains(*module))
        }) {
            left.remove(&free.clone());
        }
        if !left.is_empty() {
            circles.insert(parent.join("::"), left);
        }
    }
    circles
}

/// The imports among the children of `parent`, each taken with all the modules inside it. The parent's own code is
/// one more node, called `self`.
fn among_children(imports: &BTreeMap<Route, Vec<Route>>, parent: &[String]) -> Graph {
    let node = |module: &[String]| Some(module.strip_prefix(parent)?.first().map_or("self", String::as_str).to_owned());
    let mut graph = Graph::new();
    for (module, imported) in imports {
        let Some(from) = node(module) else { continue };
        let others = imported.iter().filter_map(|target| node(target)).filter(|to| *to != from);
        graph.entry(from.clone()).or_default().extend(others);
    }
    graph
}

fn all_imports(modules: &Modules) -> BTreeMap<Route, Vec<Route>> {
    modules.0.keys().map(|module| (module.clone(), imported_by(modules, module))).collect()
}

/// The modules that define what `module` names. To re-export an item of a child is not to import it.
fn imported_by(modules: &Modules, module: &Route) -> Vec<Route> {
    let mut targets = Vec::new();
    for item in &modules.0[module] {
        if let Item::Use(item) = item {
            let is_export = !matches!(item.vis, Visibility::Inherited);
            let named = leaves(&item.tree).into_iter().filter_map(|(_, path)| modules.resolve(module, &path));
            targets.extend(named.filter(|target| !(is_export && target.starts_with(module))));
        } else {
            // In code, a bare module name is a declaration, a visibility or a variable of the same name.
            let paths = BTreeSet::from_iter(written_out(item.to_token_stream()));
            let named = paths.iter().filter_map(|path| modules.resolve(module, path));
            targets.extend(named.filter(|target| !modules.0.contains_key(target)));
        }
    }
    for target in &mut targets {
        while !modules.0.contains_key(target) {
            target.pop();
        }
    }
    targets
}

/// The paths among some tokens, those in macros included. A name after a dot is a field or a method, and no path.
fn written_out(tokens: TokenStream) -> Vec<Route> {
    let mut paths = Vec::<Route>::new();
    // The punctuation since the last other token.
    let mut marks = String::new();
    for token in tokens {
        match token {
            TokenTree::Punct(mark) => {
                marks.push(mark.as_char());
                continue;
            }
            TokenTree::Ident(name) => match paths.last_mut() {
                Some(path) if marks == "::" => path.push(name.to_string()),
                _ if marks == "." => {}
                _ => paths.push(vec![name.to_string()]),
            },
            TokenTree::Group(group) => paths.extend(written_out(group.stream())),
            TokenTree::Literal(_) => {}
        }
        marks.clear();
    }
    paths
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The modules on a circle, in a crate whose module `a::b` has the given contents.
    fn on_a_circle(contents: &str) -> Vec<String> {
        let circles = circles_of(&Modules::parse(&format!("mod a {{ mod b {{ {contents} }} }}")));
        circles.get("a::b").into_iter().flat_map(Graph::keys).cloned().collect()
    }

    #[test]
    fn circles_are_found_at_depth_and_through_re_exports() {
        let siblings = "pub use x::X; mod x { use super::y::Y; struct X; } mod y { struct Y(Box<super::X>); }";
        assert_eq!(on_a_circle(siblings), ["x", "y"]);
        let parent = "struct P; fn f() { x::g() } mod x { use super::P; fn g() {} }";
        assert_eq!(on_a_circle(parent), ["self", "x"]);
        let used_export = "pub use x::X; struct P(X); mod x { use super::P; struct X; }";
        assert_eq!(on_a_circle(used_export), ["self", "x"]);
    }

    #[test]
    fn a_parent_that_only_re_exports_its_children_is_on_no_circle() {
        assert!(on_a_circle("pub use x::X; struct P; fn f(x: P) {} mod x { use super::P; struct X; }").is_empty());
    }
}
