//! Terms, types and defs as TableGen prints them.

use super::evaluator::Evaluator;
use super::operators::Op;
use super::term::{Kind, Node, Term};
use super::types::{ClassId, Type};
use super::{RecordId, limits};

/// Text that stops growing soon after `most` bytes, as shared parts can make it enormous.
struct Printer<'a> {
    evaluator: &'a Evaluator,
    text: String,
    most: usize,
}

impl Evaluator {
    fn print_up_to(&self, term: &Term, most: usize) -> String {
        let mut printer = Printer {
            evaluator: self,
            text: String::new(),
            most,
        };
        printer.term(term);
        printer.text
    }

    /// Longer than the limit on strings only if it is cut short.
    pub fn print(&self, term: &Term) -> String {
        self.print_up_to(term, limits::STRING_BYTES.most)
    }

    /// Short enough for a message.
    pub fn brief(&self, term: &Term) -> String {
        const MOST: usize = 60;
        let text = self.print_up_to(term, 4 * MOST).replace('\n', " ");
        match text.char_indices().nth(MOST) {
            Some((at, _)) => format!("{}...", &text[..at]),
            None => text,
        }
    }

    /// The start of a sentence on what `term` is.
    pub fn describe(&self, term: &Term) -> String {
        let shown = self.brief(term);
        match self.type_of(term) {
            Type::Record(classes) if classes.is_empty() => {
                format!("`{shown}` is a def with no class")
            }
            ty => format!("`{shown}` has type `{}`", self.print_type(&ty)),
        }
    }

    pub fn print_type(&self, ty: &Type) -> String {
        match ty {
            Type::Any => "?".into(),
            Type::Bit => "bit".into(),
            Type::Bits(width) => format!("bits<{width}>"),
            Type::Int => "int".into(),
            Type::String => "string".into(),
            Type::Dag => "dag".into(),
            Type::List(element) => format!("list<{}>", self.print_type(element)),
            Type::Record(classes) => {
                let names: Vec<_> = classes
                    .iter()
                    .map(|&class| &*self[class].signature.name)
                    .collect();
                match &*names {
                    [name] => name.to_string(),
                    _ => format!("{{{}}}", names.join(", ")),
                }
            }
        }
    }

    /// Each class after its own superclasses.
    pub fn lineage<'a>(
        &'a self,
        parents: &'a [ClassId],
    ) -> impl Iterator<Item = &'a std::sync::Arc<str>> {
        let classes = parents
            .iter()
            .flat_map(|parent| self[*parent].record.ancestors.iter().chain([parent]));
        classes.map(|&class| &self[class].signature.name)
    }

    pub fn print_def(&self, id: RecordId) -> String {
        let def = &self.defs[id.index()];
        let mut printer = Printer {
            evaluator: self,
            text: format!("{} {{", def.name),
            most: limits::STRING_BYTES.most,
        };
        for (index, class) in self.lineage(&def.parents).enumerate() {
            printer.write(&[if index == 0 { "\t// " } else { " " }, class]);
        }
        printer.write(&["\n"]);
        for (keyword, wanted) in [("field ", true), ("", false)] {
            for slot in def
                .slots
                .iter()
                .filter(|slot| slot.has_field_keyword == wanted)
            {
                let ty = if matches!(slot.value, Term::Code(_)) {
                    "code".into()
                } else {
                    self.print_type(&slot.ty)
                };
                printer.write(&["  ", keyword, &ty, " ", &self.symbols[slot.name], " = "]);
                printer.term(&slot.value);
                printer.write(&[";\n"]);
            }
        }
        printer.text + "}\n"
    }
}

impl Printer<'_> {
    fn write(&mut self, pieces: &[&str]) {
        if self.text.len() <= self.most {
            self.text.extend(pieces.iter().copied());
        }
    }

    fn list<'t>(&mut self, open: &str, items: impl IntoIterator<Item = &'t Term>, close: &str) {
        self.write(&[open]);
        for (index, item) in items.into_iter().enumerate() {
            self.write(&[if index > 0 { ", " } else { "" }]);
            self.term(item);
        }
        self.write(&[close]);
    }

    fn term(&mut self, term: &Term) {
        match term {
            _ if self.text.len() > self.most => {}
            Term::Unset => self.write(&["?"]),
            Term::Bit(bit) => self.write(&[if *bit { "1" } else { "0" }]),
            Term::Int(number) => self.write(&[&number.to_string()]),
            Term::String(text) => self.write(&["\"", text, "\""]),
            Term::Code(text) => self.write(&["[{", text, "}]"]),
            Term::Def(id) => self.write(&[&self.evaluator.defs[id.index()].name]),
            Term::Node(node) => self.node(node),
        }
    }

    fn node(&mut self, node: &Node) {
        let (evaluator, items) = (self.evaluator, &node.items);
        match node.kind {
            Kind::Bits => self.list("{ ", items.iter().rev(), " }"),
            Kind::List => self.list("[", items, "]"),
            Kind::Dag => {
                for (index, pair) in items.chunks(2).enumerate() {
                    self.write(&[["(", " ", ", "][index.min(2)]]);
                    self.term(&pair[0]);
                    if let Some(name) = pair[1].as_str() {
                        self.write(&[":$", name]);
                    }
                }
                self.write(&[")"]);
            }
            Kind::Placeholder => self.write(&[&evaluator.print_type(&node.ty)]),
            Kind::Variable(symbol) => self.write(&[&evaluator.symbols[symbol]]),
            Kind::BitOf(index) => self.list("", items, &format!("{{{index}}}")),
            Kind::FieldOf(name) => self.list("", items, &format!(".{}", evaluator.symbols[name])),
            Kind::Instance(class) => {
                let given = items
                    .iter()
                    .filter(|item| item.items_of(Kind::Placeholder).is_none());
                self.list(&format!("{}<", evaluator[class].signature.name), given, ">");
            }
            Kind::Operation(Op::Element | Op::Slice) => {
                self.term(&items[0]);
                self.list("[", &items[1..], "]");
            }
            Kind::Operation(op @ (Op::Foreach | Op::Filter)) => {
                self.list(
                    &format!("{}(", op.name()),
                    [1, 0, 2].map(|index| &items[index]),
                    ")",
                );
            }
            Kind::Operation(Op::Foldl) => {
                self.list("!foldl(", [4, 0, 1, 2, 3].map(|index| &items[index]), ")")
            }
            Kind::Operation(Op::Cond) => {
                for (index, case) in items.chunks(2).enumerate() {
                    self.list(if index == 0 { "!cond(" } else { ", " }, &case[..1], ": ");
                    self.term(&case[1]);
                }
                self.write(&[")"]);
            }
            Kind::Operation(op @ (Op::IsA | Op::Exists | Op::Instances)) => {
                self.list(&format!("{}<", op.name()), &items[..1], ">");
                self.list("(", &items[1..], ")");
            }
            Kind::Operation(op @ (Op::Cast | Op::GetDagArg)) => {
                self.list(
                    &format!("{}<{}>(", op.name(), evaluator.print_type(&node.ty)),
                    items,
                    ")",
                );
            }
            Kind::Operation(op) => self.list(&format!("{}(", op.name()), items, ")"),
        }
    }
}
