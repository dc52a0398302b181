//! Prints a value of the model as a Rust expression, and keeps it short, because rustc's time grows
//! with it: a slice that occurs several times becomes a constant, and a large struct states only the
//! fields in which it differs from the usual one.

use crate::tree::{Node, NodeId, Shape, Tree};
use proc_macro2::{Ident, Literal, TokenStream};
use quote::{format_ident, quote};
use serde::Serialize;
use std::collections::{BTreeMap, HashMap};

/// A slice of fewer nodes reads better in place.
const SMALLEST_SHARED: usize = 6;
/// A struct gets a usual value if it has at least this many fields, and this many instances.
const FEWEST_FOR_USUAL: usize = 8;

pub(crate) struct Printed {
    pub value: TokenStream,
    /// The constants that `value` refers to.
    pub constants: TokenStream,
}

/// `matchers` names the function of each `Matcher` in `value`, in order.
pub(crate) fn print(value: &impl Serialize, matchers: &[Ident]) -> Printed {
    let mut tree = Tree::default();
    let root = tree.add(value);
    let (mut uses, mut sizes) = (vec![0; tree.nodes.len()], Vec::new());
    for node in &tree.nodes {
        node.children.iter().for_each(|child| uses[child.0] += 1);
        sizes.push(
            1 + node
                .children
                .iter()
                .map(|child| sizes[child.0])
                .sum::<usize>(),
        );
    }
    let is_shared = uses
        .iter()
        .zip(sizes)
        .map(|(&uses, size)| uses > 1 && size >= SMALLEST_SHARED)
        .collect();
    let usual = usual_structs(&tree.nodes);
    let mut printer = Printer {
        nodes: &tree.nodes,
        matchers,
        is_shared,
        usual: &usual,
        names: HashMap::new(),
        constants: TokenStream::new(),
    };
    for (&ty, node) in &usual {
        let (name, value, ty) = (
            usual_name(ty),
            printer.spell(node, None),
            format_ident!("{ty}"),
        );
        printer.constants.extend(quote!(const #name: #ty = #value;));
    }
    Printed {
        value: printer.value(root),
        constants: printer.constants,
    }
}

/// `OperandSlot` as `operand_slot`, and anything else as a valid identifier.
pub(crate) fn snake_case(name: &str) -> String {
    let mut snake = String::new();
    let mut previous = '_';
    for c in name.chars() {
        if c.is_ascii_uppercase() && previous.is_ascii_lowercase() {
            snake.push('_');
        }
        snake.push(if c.is_ascii_alphanumeric() {
            c.to_ascii_lowercase()
        } else {
            '_'
        });
        previous = c;
    }
    snake
}

fn usual_name(ty: &str) -> Ident {
    format_ident!("USUAL_{}", snake_case(ty).to_uppercase())
}

/// For each large struct, the one that has the commonest value in every field.
fn usual_structs(nodes: &[Node]) -> BTreeMap<&'static str, Node> {
    let mut instances = BTreeMap::<_, Vec<&Node>>::new();
    for node in nodes {
        if let Shape::Named {
            ty,
            variant: None,
            fields,
        } = &node.shape
            && fields.len() >= FEWEST_FOR_USUAL
        {
            instances.entry(*ty).or_default().push(node);
        }
    }
    instances.retain(|_, all| all.len() >= FEWEST_FOR_USUAL);
    let usual = |all: &[&Node]| {
        let commonest = (0..all[0].children.len()).filter_map(|field| {
            let mut counts = BTreeMap::<NodeId, usize>::new();
            all.iter()
                .for_each(|node| *counts.entry(node.children[field]).or_default() += 1);
            counts
                .into_iter()
                .rev()
                .max_by_key(|&(_, count)| count)
                .map(|(id, _)| id)
        });
        Node {
            shape: all[0].shape.clone(),
            children: commonest.collect(),
        }
    };
    instances
        .into_iter()
        .map(|(ty, all)| (ty, usual(&all)))
        .collect()
}

struct Printer<'t> {
    nodes: &'t [Node],
    matchers: &'t [Ident],
    is_shared: Vec<bool>,
    usual: &'t BTreeMap<&'static str, Node>,
    names: HashMap<NodeId, Ident>,
    constants: TokenStream,
}

impl Printer<'_> {
    /// The node's type, unless an empty slice or a `None` hides it.
    fn type_of(&self, id: NodeId) -> Option<TokenStream> {
        let Node { shape, children } = &self.nodes[id.0];
        let element = || children.iter().find_map(|&child| self.type_of(child));
        Some(match shape {
            Shape::Signed(_, ty) | Shape::Unsigned(_, ty) | Shape::Named { ty, .. } => {
                let ty = format_ident!("{ty}");
                quote!(#ty)
            }
            Shape::Bool(_) => quote!(bool),
            Shape::Text(_) => quote!(&str),
            Shape::Matcher(_) => quote!(Matcher),
            Shape::Option => element().map(|ty| quote!(Option<#ty>))?,
            Shape::Slice => element().map(|ty| quote!(&[#ty]))?,
            Shape::Tuple => {
                let types: Vec<_> = children
                    .iter()
                    .map(|&child| self.type_of(child))
                    .collect::<Option<_>>()?;
                quote!((#(#types),*))
            }
        })
    }

    fn value(&mut self, id: NodeId) -> TokenStream {
        if let Some(name) = self.names.get(&id) {
            return quote!(#name);
        }
        let node = &self.nodes[id.0];
        let usual = match node.shape {
            Shape::Named { ty, .. } => self.usual.get(ty),
            _ => None,
        };
        let value = self.spell(node, usual);
        let is_shared = node.shape == Shape::Slice && self.is_shared[id.0];
        let Some(ty) = is_shared.then(|| self.type_of(id)).flatten() else {
            return value;
        };
        let stem = match self.nodes[node.children[0].0].shape {
            Shape::Named { ty, .. } => snake_case(ty).to_uppercase(),
            _ => "ITEM".to_owned(),
        };
        let name = format_ident!("{stem}_LIST_{}", self.names.len());
        self.constants.extend(quote!(const #name: #ty = #value;));
        self.names.insert(id, name.clone());
        quote!(#name)
    }

    /// The node written out, less the fields that it shares with `usual`.
    fn spell(&mut self, node: &Node, usual: Option<&Node>) -> TokenStream {
        let is_stated = |&at: &usize| {
            at == 0 || usual.is_none_or(|usual| usual.children[at] != node.children[at])
        };
        let stated: Vec<_> = (0..node.children.len()).filter(is_stated).collect();
        let children: Vec<_> = stated
            .iter()
            .map(|&at| self.value(node.children[at]))
            .collect();
        match &node.shape {
            Shape::Signed(value, _) => {
                let (sign, digits) = (
                    (*value < 0).then(|| quote!(-)),
                    Literal::u64_unsuffixed(value.unsigned_abs()),
                );
                quote!(#sign #digits)
            }
            Shape::Unsigned(value @ ..=0xffff, _) => {
                let digits = Literal::u128_unsuffixed(*value);
                quote!(#digits)
            }
            Shape::Unsigned(value, _) => {
                format!("{value:#x}").parse().expect("a number is a token")
            }
            Shape::Bool(value) => quote!(#value),
            Shape::Text(text) => quote!(#text),
            Shape::Option if children.is_empty() => quote!(None),
            Shape::Option => quote!(Some(#(#children)*)),
            Shape::Slice => quote!(&[#(#children),*]),
            Shape::Tuple => quote!((#(#children),*)),
            Shape::Matcher(at) => {
                let function = &self.matchers[*at];
                quote!(Matcher(Some(#function)))
            }
            Shape::Named {
                ty,
                variant,
                fields,
            } => {
                let segments = std::iter::once(ty)
                    .chain(variant)
                    .map(|name| format_ident!("{name}"));
                let path = quote!(#(#segments)::*);
                if children.is_empty() {
                    return path;
                } else if fields.is_empty() {
                    return quote!(#path(#(#children),*));
                }
                let names = stated.iter().map(|&at| format_ident!("{}", fields[at]));
                let rest = (stated.len() < fields.len())
                    .then(|| usual_name(ty))
                    .into_iter();
                quote!(#path { #(#names: #children,)* #(..#rest)* })
            }
        }
    }
}
