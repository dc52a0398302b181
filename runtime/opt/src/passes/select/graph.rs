//! Values as terms over the operators of the semantics.
//!
//! A term has one or more forms, which all give its value: the first is what an instruction said,
//! and the others follow by identities of the operators. A form names only older terms, so the
//! graph has no cycle.

use super::fields::Field;
use rustc_hash::FxHashMap;
use smallvec::{SmallVec, smallvec};
use tdopt_asm::machine::{Expr, ExprKind, Op, Target, mask};
use tdopt_ir::analysis::known_bits::KnownBits;
use tdopt_ir::{Function, Inst, Operand, Var, constant};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Term(pub u32);

impl Term {
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Form {
    /// Arguments that the operator does not take repeat the first.
    Apply(Op, [Term; 3]),
    Load(Term),
    /// A condition on the flags, as a truth table.
    Flags(u64),
    Same(Term),
}

impl Form {
    pub fn of(op: Op, args: &[Term]) -> Form {
        Form::Apply(op, [0, 1, 2].map(|at| *args.get(at).unwrap_or(&args[0])))
    }
}

pub type Forms = SmallVec<[Form; 2]>;

pub struct Node {
    pub width: u8,
    pub constant: Option<u64>,
    pub known: KnownBits,
    pub forms: Forms,
    pub field: Option<Field>,
    /// The register that holds it in the code as it stands.
    pub var: Option<Var>,
    pub has_load: bool,
    pub region: u32,
    /// Where it was made, which is where it can be computed.
    pub site: u32,
}

pub struct Graph<'t> {
    pub target: &'t Target,
    /// The width of a register.
    pub whole: u8,
    pub nodes: Vec<Node>,
    /// Terms of other regions show no forms, so that their inputs do not live longer.
    pub region: u32,
    pub site: u32,
    vars: FxHashMap<Var, Term>,
    low_parts: FxHashMap<(Term, u8, u32), Term>,
}

impl std::ops::Index<Term> for Graph<'_> {
    type Output = Node;

    fn index(&self, term: Term) -> &Node {
        &self.nodes[term.index()]
    }
}

impl std::ops::IndexMut<Term> for Graph<'_> {
    fn index_mut(&mut self, term: Term) -> &mut Node {
        &mut self.nodes[term.index()]
    }
}

/// Whether its semantics say all about it, so that other instructions may do its work. One that
/// names a symbol never is, since the linker may have more to say.
pub fn is_transparent(target: &Target, function: &Function, inst: &Inst) -> bool {
    let info = target.info(inst.opcode);
    let record = info.record;
    let is_special = record.has_side_effects
        || record.is_opaque
        || record.is_frozen
        || record.has_fixed_registers
        || record.scratch_operands != 0
        || info.reads_pc
        || !(info.implicit_uses | info.implicit_defs).is_empty();
    let is_value = |var| function.is_integer(target, var);
    record.has_semantics
        && record.statements.len() == 1
        && record.accesses.len() <= 1
        && !is_special
        && !inst.is_fixed()
        && inst.defs(target).all(is_value)
        && (inst.uses(target))
            .all(|var| is_value(var) || constant::hardwired(target, var).is_some())
        && (inst.operands.iter()).all(|each| {
            !matches!(
                each,
                Operand::Symbol(_) | Operand::Text(_) | Operand::Fixed(_)
            )
        })
}

impl<'t> Graph<'t> {
    pub fn new(target: &'t Target) -> Graph<'t> {
        Graph {
            target,
            whole: target.isa.address_width,
            nodes: Vec::new(),
            region: 0,
            site: 0,
            vars: FxHashMap::default(),
            low_parts: FxHashMap::default(),
        }
    }

    /// A term with these forms, of which the first says what is known of its bits.
    pub fn term(&mut self, width: u8, forms: Forms) -> Term {
        let first = forms.first().copied();
        let same = match first {
            Some(Form::Same(other)) => Some(&self[other]),
            _ => None,
        };
        let node = Node {
            width,
            constant: same.and_then(|other| other.constant),
            known: match first {
                Some(Form::Apply(op, args)) => {
                    KnownBits::apply(op, width, args.map(|arg| self[arg].known))
                }
                _ => same.map_or(KnownBits::unknown(width), |other| other.known),
            },
            has_load: match first {
                Some(Form::Apply(_, args)) => args.iter().any(|&arg| self[arg].has_load),
                _ => matches!(first, Some(Form::Load(_))),
            },
            forms,
            field: None,
            var: None,
            region: self.region,
            site: self.site,
        };
        self.nodes.push(node);
        Term(self.nodes.len() as u32 - 1)
    }

    pub fn number(&mut self, width: u8, value: u64) -> Term {
        let (term, value) = (self.term(width, Forms::new()), value & mask(width));
        (self[term].constant, self[term].known) = (Some(value), KnownBits::exactly(width, value));
        term
    }

    pub fn is_visible(&self, term: Term) -> bool {
        self[term].region == self.region
    }

    pub fn forms(&self, term: Term) -> &[Form] {
        if self.is_visible(term) {
            &self[term].forms
        } else {
            &[]
        }
    }

    /// The arguments of a form of `term` that applies `op`.
    pub fn find(&self, term: Term, op: Op) -> Option<[Term; 3]> {
        self.forms(term).iter().find_map(|form| match *form {
            Form::Apply(own, args) if own == op => Some(args),
            Form::Same(other) => self.find(other, op),
            _ => None,
        })
    }

    /// The same for an operator whose second argument is a constant.
    pub fn find_with_number(&self, term: Term, op: Op) -> Option<(Term, u64)> {
        let [left, right, _] = self.find(term, op)?;
        Some((left, self[right].constant?))
    }

    pub fn is_same(&self, a: Term, b: Term) -> bool {
        a == b || (self[a].constant.is_some() && self[a].constant == self[b].constant)
    }

    pub fn lookup(&self, var: Var) -> Option<Term> {
        self.vars.get(&var).copied()
    }

    /// The whole of a register. One that was not defined is a term with no form.
    pub fn read(&mut self, var: Var) -> Term {
        if let Some(value) = constant::hardwired(self.target, var) {
            return self.number(self.whole, value);
        }
        self.lookup(var).unwrap_or_else(|| {
            let term = self.term(self.whole, Forms::new());
            self.name(var, term)
        })
    }

    fn name(&mut self, var: Var, term: Term) -> Term {
        self[term].var = Some(var);
        self.vars.insert(var, term);
        term
    }

    /// Gives the result of a transparent instruction a new term.
    pub fn define(&mut self, inst: &Inst) -> Option<Term> {
        let (_, value) = self.target.info(inst.opcode).result?;
        let (var, start) = (inst.result(self.target)?, self.nodes.len());
        let mut term = self.expand(inst, &value)?;
        if value.width < self.whole {
            term = self.apply(Op::ZeroExtend, self.whole, &[term]);
        }
        if term.index() < start || self[term].var.is_some() {
            term = self.term(self.whole, smallvec![Form::Same(term)]);
        }
        (self[term].width == self.whole).then(|| self.name(var, term))
    }

    /// Leaves only what is known of a term's bits, so that no other instruction repeats its load.
    pub fn seal(&mut self, term: Term) {
        let node = &mut self[term];
        (node.forms, node.field, node.has_load) = (Forms::new(), None, false);
    }

    pub fn expand(&mut self, inst: &Inst, expr: &Expr) -> Option<Term> {
        match expr.kind {
            ExprKind::Const(value) => Some(self.number(expr.width, value)),
            ExprKind::Operand(slot) => match inst.operands[usize::from(slot)] {
                Operand::Imm(value) => Some(self.number(expr.width, value as u64)),
                operand => {
                    let whole = self.read(operand.used()?);
                    (expr.width <= self.whole).then(|| self.low(whole, expr.width))
                }
            },
            ExprKind::Load(address) => {
                let address = self.expand(inst, &address[0])?;
                Some(self.term(expr.width, smallvec![Form::Load(address)]))
            }
            ExprKind::Apply(op, parts) => {
                let mut args = [Term(0); 3];
                for (arg, part) in args.iter_mut().zip(parts) {
                    *arg = self.expand(inst, part)?;
                }
                Some(self.apply(op, expr.width, &args[..parts.len()]))
            }
            ExprKind::Register(_) | ExprKind::Pc | ExprKind::NextPc => None,
        }
    }

    /// An application with constants folded and on the right, or the term that it comes to.
    fn normalize(&mut self, op: Op, width: u8, args: &[Term]) -> Result<[Term; 3], Term> {
        use Op::*;
        let mut args = [0, 1, 2].map(|at| *args.get(at).unwrap_or(&args[0]));
        if op.is_commutative() && self[args[0]].constant.is_some() {
            args = [args[1], args[0], args[1]];
        }
        match (op, args.map(|arg| self[arg].constant)) {
            (_, [Some(a), Some(b), Some(c)]) => {
                let value = op.eval(width, self[args[0]].width, [a, b, c]);
                Err(self.number(width, value))
            }
            (Truncate, _) => Err(self.low(args[0], width)),
            (
                Add | Sub | Or | Xor | ShiftLeft | ShiftRight | ShiftRightSigned | RotateRight,
                [_, Some(0), _],
            ) => Err(args[0]),
            _ => Ok(args),
        }
    }

    /// An application, with all the forms that the identities give.
    pub fn apply(&mut self, op: Op, width: u8, args: &[Term]) -> Term {
        let args = match self.normalize(op, width, args) {
            Ok(args) => args,
            Err(term) => return term,
        };
        let mut forms = smallvec![Form::Apply(op, args)];
        if args.iter().any(|&arg| self[arg].has_load) {
            return self.term(width, forms);
        }
        let field = self.add_field_forms(op, width, args, &mut forms);
        self.add_arithmetic_forms(op, args, &mut forms);
        let term = self.term(width, forms);
        self[term].field = field;
        term
    }

    /// An application as wide as its last argument, with that one form.
    pub fn plain(&mut self, op: Op, args: &[Term]) -> Term {
        let width = if op.is_comparison() {
            1
        } else {
            self[args[args.len() - 1]].width
        };
        match self.normalize(op, width, args) {
            Ok(args) => self.term(width, smallvec![Form::Apply(op, args)]),
            Err(term) => term,
        }
    }

    pub fn with_number(&mut self, op: Op, left: Term, value: u64) -> Term {
        let right = self.number(self[left].width, value);
        self.plain(op, &[left, right])
    }

    pub fn form_with_number(&mut self, op: Op, left: Term, value: u64) -> Form {
        Form::of(op, &[left, self.number(self[left].width, value)])
    }

    pub fn extend(&mut self, op: Op, term: Term, width: u8) -> Term {
        self.term(width, smallvec![Form::of(op, &[term])])
    }

    pub fn negate(&mut self, term: Term) -> Term {
        let zero = self.number(self[term].width, 0);
        self.plain(Op::Sub, &[zero, term])
    }

    /// The low bits of a term. Each of its forms that truncates names a term that holds them.
    pub fn low(&mut self, term: Term, width: u8) -> Term {
        let constant = self[term].constant;
        match constant {
            _ if self[term].width == width => return term,
            Some(value) if self[term].var.is_none() => return self.number(width, value),
            _ => {}
        }
        if let Some(&part) = self.low_parts.get(&(term, width, self.region)) {
            return part;
        }
        let mut forms: Forms = smallvec![Form::of(Op::Truncate, &[term])];
        let mut inner = None;
        if !self[term].has_load {
            for op in [Op::ZeroExtend, Op::SignExtend] {
                match self.find(term, op) {
                    Some([narrow, ..]) if self[narrow].width < width => {
                        forms.push(Form::of(op, &[narrow]));
                    }
                    Some([narrow, ..]) if inner.is_none() => inner = Some(self.low(narrow, width)),
                    _ => {}
                }
            }
            match inner {
                Some(inner) => forms.push(Form::Same(inner)),
                None => forms.extend(
                    (self.low_source(term, width)).map(|source| Form::of(Op::Truncate, &[source])),
                ),
            }
        }
        let part = self.term(width, forms);
        self[part].constant = constant.map(|value| value & mask(width));
        if let Some(inner) = inner {
            self[part].field = self[inner].field;
        }
        self.low_parts.insert((term, width, self.region), part);
        part
    }
}
