//! What may be taken for granted about a function. The optimizer and the checker both start here,
//! and neither adds a guess.

use super::facts::FunctionFacts;
use super::{Declaration, Marks, Source};
use crate::machine::{Features, RegSet, Target};
use std::ops::Range;

/// What the user vouches for in a whole file.
#[derive(Clone, Copy, Debug, Default)]
pub struct Assumptions {
    pub abi: bool,
    pub no_volatile: bool,
    pub no_barriers: bool,
    pub reserved: RegSet,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Author {
    /// Any register may matter wherever control leaves.
    #[default]
    Unknown,
    /// A person, who vouches for the calling convention.
    Conventional,
    Compiler,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Terms {
    pub author: Author,
    /// Present if the compiler has described the function, and so has marked every barrier in it.
    pub facts: Option<FunctionFacts>,
    /// The user vouches that it and its callees keep to the calling convention.
    pub abi: bool,
    pub no_volatile: bool,
    no_barriers: bool,
    /// Always live. Any call may read and write them, and new code does not.
    pub reserved: RegSet,
    /// No two of the pointers that the entry finds in these registers lead to the same bytes.
    pub distinct_pointers: RegSet,
    pub stack_alignment: u32,
    /// The extensions that the file names. Compounds come only from those, as few assemblers have them.
    pub architecture: Features,
    /// The file shows that its library has the description's routines.
    pub has_routines: bool,
}

impl Terms {
    /// Those of the function that consists of `statements`.
    pub fn of(
        target: &Target,
        source: &Source,
        assumed: Assumptions,
        statements: Range<u32>,
    ) -> Terms {
        let convention = &target.isa.convention;
        let variants = convention.variants.iter();
        let followed = variants.filter(|each| {
            each.stack_alignment.is_some() && each.stack_alignment == source.stack_alignment
        });
        let unpreserved = followed.fold(RegSet::EMPTY, |all, each| all | each.unpreserved);
        let removed = target.removed_by(source.architecture.unwrap_or(Features(0)));
        let mut terms = Terms {
            abi: assumed.abi,
            no_volatile: assumed.no_volatile,
            no_barriers: assumed.no_barriers,
            reserved: target.reserved
                | assumed.reserved
                | unpreserved
                | removed
                | source.withheld(statements.clone()),
            stack_alignment: source.stack_alignment.unwrap_or(convention.stack_alignment),
            architecture: source.architecture.unwrap_or_default(),
            has_routines: source.calls_routines,
            ..Terms::default()
        };
        for (_, declaration) in source.declared(statements) {
            match *declaration {
                Declaration::Facts(facts) => {
                    terms.facts = Some(facts);
                    terms.reserved |= facts.reserved;
                }
                Declaration::Abi => terms.abi = true,
                Declaration::NoVolatile => terms.no_volatile = true,
                Declaration::Reserve(registers) => terms.reserved |= registers,
                Declaration::NoAlias(registers) => terms.distinct_pointers = registers,
            }
        }
        terms.author = match (source.is_compiler_output, terms.abi) {
            (true, _) => Author::Compiler,
            (false, true) => Author::Conventional,
            (false, false) => Author::Unknown,
        };
        terms
    }

    /// Whether an access with these marks is known to be neither volatile nor across a barrier.
    pub fn is_plain(&self, marks: Marks) -> bool {
        let is_described = self.no_barriers && marks.has(Marks::DESCRIBED);
        (self.no_volatile || is_described || marks.has(Marks::PLAIN.with(Marks::SPILL)))
            && !marks.has(Marks::VOLATILE)
    }

    /// Whether the source may have had a barrier that the text does not show.
    pub fn may_hide_barriers(&self) -> bool {
        self.facts.is_none_or(|facts| facts.hides_barriers)
            && !self.no_volatile
            && !self.no_barriers
    }

    pub fn allows(&self, permission: fn(FunctionFacts) -> bool) -> bool {
        self.facts.is_some_and(permission)
    }
}
