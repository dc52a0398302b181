//! A serde `Serializer` that turns the model into a tree of Rust expressions, with equal parts
//! stored once.

use serde::ser::{self, Impossible, Serialize};
use std::collections::HashMap;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct NodeId(pub usize);

#[derive(Clone, PartialEq, Eq, Hash)]
pub(crate) enum Shape {
    /// The value and the name of its type.
    Signed(i64, &'static str),
    Unsigned(u128, &'static str),
    Bool(bool),
    Text(String),
    /// `None`, or `Some` of the one child.
    Option,
    Slice,
    Tuple,
    /// A struct or a variant. `fields` names the children, unless they stand by position.
    Named {
        ty: &'static str,
        variant: Option<&'static str>,
        fields: Vec<&'static str>,
    },
    /// The nth matcher function, in the order of serialization.
    Matcher(usize),
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub(crate) struct Node {
    pub shape: Shape,
    pub children: Vec<NodeId>,
}

/// A node comes after its children.
#[derive(Default)]
pub(crate) struct Tree {
    pub nodes: Vec<Node>,
    ids: HashMap<Node, NodeId>,
    matchers: usize,
}

impl Tree {
    pub fn add(&mut self, value: &(impl Serialize + ?Sized)) -> NodeId {
        value
            .serialize(self)
            .expect("the model holds only what a static can")
    }

    pub fn node(&mut self, shape: Shape, children: Vec<NodeId>) -> NodeId {
        *self
            .ids
            .entry(Node { shape, children })
            .or_insert_with_key(|node| {
                self.nodes.push(node.clone());
                NodeId(self.nodes.len() - 1)
            })
    }

    fn start(&mut self, shape: Shape) -> Outcome<Parent<'_>> {
        Ok(Parent {
            tree: self,
            shape,
            children: Vec::new(),
        })
    }

    fn wrap(&mut self, shape: Shape, child: &(impl Serialize + ?Sized)) -> Outcome<NodeId> {
        let child = self.add(child);
        Ok(self.node(shape, vec![child]))
    }

    fn leaf(&mut self, shape: Shape) -> Outcome<NodeId> {
        Ok(self.node(shape, Vec::new()))
    }
}

type Outcome<T> = Result<T, std::fmt::Error>;
type Name = &'static str;

fn named(ty: Name, variant: Option<Name>) -> Shape {
    Shape::Named {
        ty,
        variant,
        fields: Vec::new(),
    }
}

macro_rules! integers {
    ($shape:ident: $($method:ident $ty:ident),*) => {$(
        fn $method(self, value: $ty) -> Outcome<NodeId> {
            self.leaf(Shape::$shape(value.into(), stringify!($ty)))
        }
    )*};
}

macro_rules! refused {
    ($($method:ident($($ty:ty)?) -> $result:ty;)*) => {$(
        fn $method(self $(, _: $ty)?) -> Outcome<$result> {
            Err(std::fmt::Error)
        }
    )*};
}

impl<'t> ser::Serializer for &'t mut Tree {
    type Ok = NodeId;
    type Error = std::fmt::Error;
    type SerializeSeq = Parent<'t>;
    type SerializeTuple = Parent<'t>;
    type SerializeTupleStruct = Parent<'t>;
    type SerializeTupleVariant = Parent<'t>;
    type SerializeStruct = Parent<'t>;
    type SerializeStructVariant = Parent<'t>;
    type SerializeMap = Impossible<NodeId, std::fmt::Error>;

    integers!(Signed: serialize_i8 i8, serialize_i16 i16, serialize_i32 i32, serialize_i64 i64);
    integers!(Unsigned: serialize_u8 u8, serialize_u16 u16, serialize_u32 u32, serialize_u64 u64);
    integers!(Unsigned: serialize_u128 u128);
    refused! {
        serialize_f32(f32) -> NodeId;
        serialize_f64(f64) -> NodeId;
        serialize_char(char) -> NodeId;
        serialize_bytes(&[u8]) -> NodeId;
        serialize_unit() -> NodeId;
        serialize_map(Option<usize>) -> Self::SerializeMap;
    }

    fn serialize_bool(self, value: bool) -> Outcome<NodeId> {
        self.leaf(Shape::Bool(value))
    }

    fn serialize_str(self, value: &str) -> Outcome<NodeId> {
        self.leaf(Shape::Text(value.to_owned()))
    }

    fn serialize_none(self) -> Outcome<NodeId> {
        self.leaf(Shape::Option)
    }

    fn serialize_some<T: Serialize + ?Sized>(self, value: &T) -> Outcome<NodeId> {
        self.wrap(Shape::Option, value)
    }

    fn serialize_unit_struct(self, ty: Name) -> Outcome<NodeId> {
        if ty != "Matcher" {
            return self.leaf(named(ty, None));
        }
        self.matchers += 1;
        self.leaf(Shape::Matcher(self.matchers - 1))
    }

    fn serialize_unit_variant(self, ty: Name, _: u32, variant: Name) -> Outcome<NodeId> {
        self.leaf(named(ty, Some(variant)))
    }

    fn serialize_newtype_struct<T: Serialize + ?Sized>(
        self,
        ty: Name,
        value: &T,
    ) -> Outcome<NodeId> {
        self.wrap(named(ty, None), value)
    }

    fn serialize_newtype_variant<T: Serialize + ?Sized>(
        self,
        ty: Name,
        _: u32,
        variant: Name,
        value: &T,
    ) -> Outcome<NodeId> {
        self.wrap(named(ty, Some(variant)), value)
    }

    fn serialize_seq(self, _: Option<usize>) -> Outcome<Parent<'t>> {
        self.start(Shape::Slice)
    }

    fn serialize_tuple(self, _: usize) -> Outcome<Parent<'t>> {
        self.start(Shape::Tuple)
    }

    fn serialize_tuple_struct(self, ty: Name, _: usize) -> Outcome<Parent<'t>> {
        self.start(named(ty, None))
    }

    fn serialize_tuple_variant(
        self,
        ty: Name,
        _: u32,
        variant: Name,
        _: usize,
    ) -> Outcome<Parent<'t>> {
        self.start(named(ty, Some(variant)))
    }

    fn serialize_struct(self, ty: Name, _: usize) -> Outcome<Parent<'t>> {
        self.start(named(ty, None))
    }

    fn serialize_struct_variant(
        self,
        ty: Name,
        _: u32,
        variant: Name,
        _: usize,
    ) -> Outcome<Parent<'t>> {
        self.start(named(ty, Some(variant)))
    }
}

/// A node whose children are still arriving.
pub(crate) struct Parent<'t> {
    tree: &'t mut Tree,
    shape: Shape,
    children: Vec<NodeId>,
}

macro_rules! parents {
    ($($trait:ident $method:ident($($field:ident)?);)*) => {$(
        impl ser::$trait for Parent<'_> {
            type Ok = NodeId;
            type Error = std::fmt::Error;

            fn $method<T: Serialize + ?Sized>(&mut self, $($field: Name,)? value: &T) -> Outcome<()> {
                $(if let Shape::Named { fields, .. } = &mut self.shape {
                    fields.push($field);
                })?
                self.children.push(self.tree.add(value));
                Ok(())
            }

            fn end(self) -> Outcome<NodeId> {
                Ok(self.tree.node(self.shape, self.children))
            }
        }
    )*};
}

parents! {
    SerializeSeq serialize_element();
    SerializeTuple serialize_element();
    SerializeTupleStruct serialize_field();
    SerializeTupleVariant serialize_field();
    SerializeStruct serialize_field(field);
    SerializeStructVariant serialize_field(field);
}
