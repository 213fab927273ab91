//! A crate's modules without their tests, and what a name in one of them stands for.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use quote::ToTokens;
use syn::{Attribute, Ident, Item, UseTree};

const BASE: &str = "fheather_base";

/// The names from the crate's root to a module or an item.
pub type Route = Vec<String>;

/// The items of every module.
pub struct Modules(pub BTreeMap<Route, Vec<Item>>);

/// Whether one of the attributes reads `text`, spaces apart.
pub fn has(attributes: &[Attribute], text: &str) -> bool {
    attributes.iter().any(|attribute| attribute.meta.to_token_stream().to_string().replace(' ', "") == text)
}

/// The name that an item defines, with its attributes.
pub fn defined(item: &Item) -> Option<(&Ident, &[Attribute])> {
    Some(match item {
        Item::Const(item) => (&item.ident, &item.attrs),
        Item::Enum(item) => (&item.ident, &item.attrs),
        Item::Fn(item) => (&item.sig.ident, &item.attrs),
        Item::Mod(item) => (&item.ident, &item.attrs),
        Item::Static(item) => (&item.ident, &item.attrs),
        Item::Struct(item) => (&item.ident, &item.attrs),
        Item::Trait(item) => (&item.ident, &item.attrs),
        Item::Type(item) => (&item.ident, &item.attrs),
        _ => return None,
    })
}

/// Each name that a `use` brings in, with the path that it is written as.
pub fn leaves(tree: &UseTree) -> Vec<(String, Route)> {
    match tree {
        UseTree::Path(step) => {
            let name = step.ident.to_string();
            let prefixed = |(leaf, rest): (String, Route)| {
                (if leaf == "self" { name.clone() } else { leaf }, [vec![name.clone()], rest].concat())
            };
            leaves(&step.tree).into_iter().map(prefixed).collect()
        }
        UseTree::Name(leaf) => vec![(leaf.ident.to_string(), vec![leaf.ident.to_string()])],
        UseTree::Rename(leaf) => vec![(leaf.rename.to_string(), vec![leaf.ident.to_string()])],
        UseTree::Group(group) => group.items.iter().flat_map(leaves).collect(),
        UseTree::Glob(_) => vec![("*".into(), Vec::new())],
    }
}

fn parse(file: &Path) -> Option<Vec<Item>> {
    Some(syn::parse_file(&fs::read_to_string(file).ok()?).expect("the source compiles").items)
}

impl Modules {
    /// Reads the crate in `crates/NAME`.
    pub fn read(name: &str) -> Self {
        let source = Path::new(env!("CARGO_MANIFEST_DIR")).join("..").join(name).join("src");
        let root = parse(&source.join("lib.rs")).or_else(|| parse(&source.join("main.rs")));
        let mut modules = Self(BTreeMap::new());
        modules.add(&source, Route::new(), root.expect("a crate has a root"));
        modules
    }

    /// Adds the modules of `crates/base` under the name `fheather_base`, so that re-exports from it are followed.
    pub fn with_base(mut self) -> Self {
        let moved = |(route, items): (Route, _)| ([vec![BASE.to_owned()], route].concat(), items);
        self.0.extend(Self::read("base").0.into_iter().map(moved));
        self
    }

    /// Reads a crate whose modules are all inline.
    #[cfg(test)]
    pub fn parse(source: &str) -> Self {
        let mut modules = Self(BTreeMap::new());
        modules.add(Path::new(""), Route::new(), syn::parse_file(source).unwrap().items);
        modules
    }

    fn add(&mut self, folder: &Path, route: Route, mut items: Vec<Item>) {
        items.retain(|item| {
            let attributes = match item {
                Item::Use(item) => &item.attrs,
                Item::Impl(item) => &item.attrs,
                item => defined(item).map_or(&[][..], |(_, attributes)| attributes),
            };
            !["test", "cfg(test)", "cfg(all(test,unix))", "cfg(all(test,feature=\"research\"))"]
                .iter()
                .any(|text| has(attributes, text))
        });
        for item in &mut items {
            if let Item::Mod(module) = item {
                let name = module.ident.to_string();
                let inline = module.content.take().map(|(_, items)| items);
                let folder = folder.join(&name);
                let items =
                    inline.or_else(|| parse(&folder.with_extension("rs")).or_else(|| parse(&folder.join("mod.rs"))));
                self.add(&folder, [route.clone(), vec![name]].concat(), items.expect("a module has a file"));
            }
        }
        self.0.insert(route, items);
    }

    /// Where `path`, as written in `module`, is defined. `None` for another crate's item, or a macro.
    pub fn resolve(&self, module: &[String], path: &[String]) -> Option<Route> {
        let Some((name, rest)) = path.split_first() else { return Some(module.to_vec()) };
        // What follows a type's name is a variant or an associated item.
        let Some(items) = self.0.get(module) else { return Some(module.to_vec()) };
        let next = match name.as_str() {
            "crate" => module.iter().take(1).filter(|first| *first == BASE).cloned().collect(),
            BASE if self.0.contains_key(&path[..1]) => path[..1].to_vec(),
            "self" => module.to_vec(),
            "super" => module.split_last()?.1.to_vec(),
            _ if items.iter().filter_map(defined).any(|(ident, _)| ident == name) => [module, &path[..1]].concat(),
            _ => {
                let uses = items.iter().filter_map(|item| if let Item::Use(item) = item { Some(item) } else { None });
                let mut imported = uses.flat_map(|item| leaves(&item.tree));
                let (_, written) = imported.find(|(leaf, written)| leaf == name && written.first() != Some(name))?;
                self.resolve(module, &written)?
            }
        };
        self.resolve(&next, rest)
    }
}
