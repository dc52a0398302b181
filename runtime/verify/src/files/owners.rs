//! Says under whose name, and so on what terms, each statement stands.

use std::ops::Range;
use tdopt_asm::machine::Target;
use tdopt_asm::{Assumptions, Author, Kind, Marks, Source, Symbol, Terms};

/// The text from one function's label to the next one's.
pub struct Owner {
    pub statements: Range<u32>,
    /// The last of the labels that it starts with. The top of a file has none.
    pub label: Option<Symbol>,
    pub terms: Terms,
    /// Every register may matter wherever control leaves it.
    pub is_exact: bool,
}

pub struct Owners(Vec<Owner>);

impl Owners {
    pub fn new(
        target: &Target,
        source: &Source,
        assumed: Assumptions,
        is_entry: impl Fn(&Symbol, u32) -> bool,
    ) -> Owners {
        let mut starts: Vec<(u32, Vec<Symbol>)> = vec![(0, Vec::new())];
        let mut has_code = true;
        for (index, statement) in (0..).zip(&source.statements) {
            match statement.kind {
                Kind::Label(symbol) if is_entry(&symbol, statement.section) => {
                    if std::mem::take(&mut has_code) {
                        starts.push((index, Vec::new()));
                    }
                    starts.last_mut().expect("it is not empty").1.push(symbol);
                }
                Kind::Instruction { .. } | Kind::UnknownInstruction | Kind::Size(_) => {
                    has_code = true
                }
                _ => {}
            }
        }
        let ends = starts.iter().skip(1).map(|next| next.0);
        let ends = ends.chain([source.statements.len() as u32]);
        let owner = |((start, labels), end): (&(u32, Vec<Symbol>), u32)| {
            let mut terms = Terms::of(target, source, assumed, *start..end);
            let first = source.statements.get(*start as usize);
            if first.is_some_and(|first| first.marks.has(Marks::INLINE_ASSEMBLY)) {
                terms.author = Author::Unknown;
            }
            let is_special = |&label: &Symbol| source.symbols[label].has_own_convention;
            Owner {
                statements: *start..end,
                label: labels.last().copied(),
                terms,
                is_exact: terms.author == Author::Unknown || labels.iter().any(is_special),
            }
        };
        Owners(starts.iter().zip(ends).map(owner).collect())
    }

    pub fn of(&self, statement: u32) -> &Owner {
        let after = (self.0).partition_point(|each| each.statements.start <= statement);
        &self.0[after - 1]
    }
}
