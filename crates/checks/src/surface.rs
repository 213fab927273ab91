//! All that a library's users can name, with its signatures.

use std::collections::BTreeSet;

use syn::punctuated::Punctuated;
use syn::visit_mut::VisitMut;
use syn::{Attribute, Fields, ImplItem, Item, ItemEnum, ItemImpl, ItemStruct, Token, Type, Visibility, parse_quote};

use crate::modules::{Modules, Route, defined, has, leaves};

/// One line for each public item, method and trait implementation of the crate in `crates/NAME`.
pub fn surface(name: &str) -> BTreeSet<String> {
    let mut lines = BTreeSet::new();
    if name == "core" {
        list_module(&Modules::read(name).with_base(), &[], "", &mut lines);
        return lines;
    }
    list_module(&Modules::read(name), &[], "", &mut lines);
    // What the other schemes re-export from the base crate are the very items that users know from the core.
    lines.iter().map(|line| line.replace("fheather_base::", "fheather_core::")).collect()
}

fn is_public(visibility: &Visibility, attributes: &[Attribute]) -> bool {
    matches!(visibility, Visibility::Public(_)) && !has(attributes, "doc(hidden)") && !has(attributes, "cfg(test)")
}

fn list_module(modules: &Modules, module: &[String], prefix: &str, lines: &mut BTreeSet<String>) {
    let own = |item: &Item| defined(item).map(|(name, _)| (name.to_string(), vec![name.to_string()]));
    let exports = modules.0[module].iter().flat_map(|item| match item {
        Item::Use(item) if is_public(&item.vis, &item.attrs) => leaves(&item.tree),
        Item::Mod(inner) if is_public(&inner.vis, &inner.attrs) => own(item).into_iter().collect(),
        _ => own(item).filter(|_| declaration(item).is_some()).into_iter().collect(),
    });
    for (name, written) in exports {
        let name = format!("{prefix}{name}");
        let Some(route) = modules.resolve(module, &written) else {
            lines.insert(format!("{name}: {}", written.join("::")));
            continue;
        };
        if modules.0.contains_key(&route) {
            list_module(modules, &route, &format!("{name}::"), lines);
            continue;
        }
        let (last, home) = route.split_last().expect("an item has a name");
        let item = modules.0[home].iter().find(|item| defined(item).is_some_and(|(ident, _)| ident == last));
        let members = implementations(modules, &route).flat_map(members);
        lines.extend(
            item.and_then(declaration).into_iter().flatten().chain(members).map(|line| format!("{name}: {line}")),
        );
    }
}

fn implementations<'a>(modules: &'a Modules, route: &'a Route) -> impl Iterator<Item = &'a ItemImpl> {
    let items = modules.0.iter().flat_map(|(module, items)| items.iter().map(move |item| (module, item)));
    items.filter_map(move |(module, item)| {
        let Item::Impl(block) = item else { return None };
        let Type::Path(ty) = &*block.self_ty else { return None };
        let path: Route = ty.path.segments.iter().map(|segment| segment.ident.to_string()).collect();
        (modules.resolve(module, &path).as_ref() == Some(route)).then_some(block)
    })
}

/// The lines of a public item, without its body. Each variant, public field and derived trait has a line of its own,
/// since a later release may add to those.
fn declaration(item: &Item) -> Option<Vec<String>> {
    let mut item = item.clone();
    let mut lines = Vec::new();
    match &mut item {
        Item::Const(item) if is_public(&item.vis, &item.attrs) => *item.expr = parse_quote!(_),
        Item::Fn(item) if is_public(&item.vis, &item.attrs) => *item.block = parse_quote!({}),
        Item::Type(item) if is_public(&item.vis, &item.attrs) => {}
        Item::Trait(item) if is_public(&item.vis, &item.attrs) => {}
        Item::Enum(item) if is_public(&item.vis, &item.attrs) => {
            let variants = std::mem::take(&mut item.variants);
            lines.extend(variants.iter().map(|variant| text(parse_quote!(enum Has { #variant }))));
        }
        Item::Struct(item) if is_public(&item.vis, &item.attrs) => {
            let fields = std::mem::replace(&mut item.fields, Fields::Unit);
            for field in fields.iter().filter(|field| is_public(&field.vis, &field.attrs)) {
                lines.push(text(match field.ident {
                    Some(_) => parse_quote!(struct Has { #field }),
                    None => parse_quote!(struct Has(#field);),
                }));
            }
        }
        _ => return None,
    }
    if let Item::Enum(ItemEnum { attrs, .. }) | Item::Struct(ItemStruct { attrs, .. }) = &mut item {
        lines.extend(take_derives(attrs));
    }
    lines.push(text(item));
    Some(lines)
}

/// Removes the `derive` attributes, and gives a line for each trait in them.
fn take_derives(attributes: &mut Vec<Attribute>) -> Vec<String> {
    let derives = attributes.extract_if(.., |attribute| attribute.path().is_ident("derive"));
    let traits = derives.flat_map(|list| {
        list.parse_args_with(Punctuated::<syn::Path, Token![,]>::parse_terminated).expect("a derive lists traits")
    });
    traits.filter_map(|path| Some(format!("derives {}", path.segments.last()?.ident))).collect()
}

fn members(block: &ItemImpl) -> Vec<String> {
    if block.trait_.is_some() {
        let types = block.items.iter().filter(|item| matches!(item, ImplItem::Type(_))).cloned().collect();
        return vec![text(Item::Impl(ItemImpl { items: types, ..block.clone() }))];
    }
    let member = |item: &ImplItem| declaration(&parse_quote!(#item));
    block.items.iter().filter_map(member).flatten().collect()
}

/// Drops what users cannot depend on.
struct Bare;

impl VisitMut for Bare {
    fn visit_attributes_mut(&mut self, attributes: &mut Vec<Attribute>) {
        attributes.retain(|attribute| attribute.path().is_ident("non_exhaustive"));
    }

    fn visit_receiver_mut(&mut self, receiver: &mut syn::Receiver) {
        receiver.mutability.take_if(|_| receiver.reference.is_none());
    }

    fn visit_pat_mut(&mut self, pattern: &mut syn::Pat) {
        *pattern = parse_quote!(_);
    }
}

fn text(mut item: Item) -> String {
    Bare.visit_item_mut(&mut item);
    let printed = prettyplease::unparse(&syn::File { shebang: None, attrs: Vec::new(), items: vec![item] });
    let line = printed.split_whitespace().collect::<Vec<_>>().join(" ");
    [("( ", "("), (", )", ")"), (", }", " }"), (" {}", ""), ("_: ", ""), (" = _;", "")]
        .into_iter()
        .fold(line, |line, (long, short)| line.replace(long, short))
}
