//! A function: its blocks, their order, and its virtual registers.

use super::{BlockId, FunctionId, Inst, Operand, Unit, Var};
use crate::{BlockMap, VarMap};
use std::ops::Range;
use std::sync::Arc;
use tdopt_asm::machine::{Features, Flow, Reg, RegSet, Target};
use tdopt_asm::{Source, Terms};

const LONGEST_SHORT_TABLE: usize = 16;

#[derive(Clone)]
pub struct Function {
    pub id: FunctionId,
    pub blocks: Vec<Block>,
    /// The layout, with the entry first. Blocks that it leaves out are dead.
    pub order: Vec<BlockId>,
    /// The extensions that new instructions may come from.
    pub features: Features,
    pub terms: Terms,
    /// Every register must hold what it did wherever control leaves.
    pub is_exact: bool,
    /// The flags may matter where control comes in or leaves.
    pub shares_flags: bool,
    /// The processor may be one that the description's errata are about.
    pub avoids_errata: bool,
    /// Always live, and never written by new code.
    pub reserved: RegSet,
    /// The temporary registers that the input's jumps overwrite unseen. Lowering may do so again.
    pub spoiled: RegSet,
    /// Why its control flow, frame and registers must stay; `None` if it is understood as a whole.
    pub restriction: Option<&'static str>,
    /// Its blocks were moved or copied, or its frame was rebuilt, so its unwind directives are stale.
    pub is_restructured: bool,
    /// It has been lifted, so it keeps nothing in a register that a callee no longer saves.
    pub is_lifted: bool,
    /// The odds of its branches come from a profile.
    pub is_measured: bool,
    /// Indexed from [`Var::FIRST_VIRTUAL`].
    pub vars: Vec<VarInfo>,
    /// The data that follows some of its blocks, in their order, once it is lowered.
    pub trailers: Vec<(BlockId, Trailer)>,
    pub(crate) cache: crate::analysis::cfg::Cache,
}

/// Data among the code.
#[derive(Clone, Debug)]
pub enum Trailer {
    /// A load takes its literal from the next pool that has it.
    Pool(Vec<Pooled>),
    /// That of the jump before it.
    Table {
        label: tdopt_asm::Symbol,
        kind: &'static tdopt_asm::machine::InlineTable,
        targets: Vec<BlockId>,
    },
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Pooled {
    /// Its size and its value.
    Literal(u8, Operand),
    /// Its size, in whole words, and its label.
    Island(u32, tdopt_asm::Symbol),
}

impl Pooled {
    pub fn bytes(self) -> u32 {
        match self {
            Pooled::Literal(bytes, _) => bytes.into(),
            Pooled::Island(bytes, _) => bytes,
        }
    }

    /// Whether it is an island whose address is this value.
    pub fn lies_at(self, value: Operand) -> bool {
        let named = value.symbol().filter(|each| each.addend == 0);
        matches!(self, Pooled::Island(_, label) if named.is_some_and(|each| each.symbol == label))
    }
}

impl Trailer {
    /// Without the padding.
    pub fn bytes(&self) -> u32 {
        match self {
            Trailer::Pool(literals) => literals.iter().map(|each| each.bytes()).sum(),
            Trailer::Table { kind, targets, .. } => (u32::from(kind.entry_bytes)
                * targets.len() as u32)
                .next_multiple_of(kind.scale.into()),
        }
    }
}

/// The saves of the frame pointer and the return address, by which a callee finds its callers' frames.
/// Offsets count from the stack pointer at entry.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct FrameRecord {
    /// The value of the frame pointer.
    pub pointer: i32,
    /// Where the caller's frame pointer is saved.
    pub caller: i32,
    pub return_address: Option<i32>,
}

#[derive(Clone, Copy, Debug)]
pub struct VarInfo {
    /// An index into the instruction set's banks.
    pub bank: u8,
    /// The register that held it in the input.
    pub hint: Option<Reg>,
}

#[derive(Clone, Debug, Default)]
pub struct Block {
    pub phis: Vec<Phi>,
    pub insts: Vec<Inst>,
    /// Where control goes if the last instruction does not send it elsewhere. Once jumps are
    /// closed, this is the next block in the layout.
    pub next: Option<BlockId>,
    /// Where the indirect jump at its end may go. A block with a table and no instruction is a hub: it
    /// stands for no code, and spares each of many jumps an edge to each of many labels.
    pub table: Option<Table>,
    /// The statements that hold its labels and alignment.
    pub head: Range<u32>,
    /// How often it is estimated to run for each entry to the function.
    pub weight: f32,
    /// The probability that the branch at its end is taken.
    pub taken: f32,
    /// Code that is not understood may come here.
    pub is_entry: bool,
    /// Data or an operand names its label, so it cannot be merged or removed.
    pub is_pinned: bool,
    /// Control runs on past its end, into whatever follows the function.
    pub falls_out: bool,
    /// Control stays here for good, and whoever stops the program may look at any register.
    pub halts: bool,
    /// Present if it must start a fetched word.
    pub alignment: Option<crate::cost::Alignment>,
}

/// The blocks that an indirect jump may go to, each once.
#[derive(Clone, Debug, Default)]
pub struct Table {
    targets: Arc<[BlockId]>,
    /// The probability of each, if that was measured.
    pub odds: Option<Arc<[f32]>>,
}

impl Table {
    #[must_use]
    pub fn map(&self, change: impl Fn(&BlockId) -> BlockId) -> Table {
        Table {
            targets: self.iter().map(change).collect(),
            odds: self.odds.clone(),
        }
    }

    /// The same targets, with the odds that they have once a test has taken `target`'s runs away.
    #[must_use]
    pub fn without(&self, target: BlockId) -> Table {
        let rest = (1.0 - self.probability(target)).max(f32::EPSILON);
        let odds = |&each: &BlockId| {
            if each == target {
                0.0
            } else {
                (self.probability(each) / rest).min(1.0)
            }
        };
        Table {
            targets: self.targets.clone(),
            odds: Some(self.iter().map(odds).collect()),
        }
    }

    fn probability(&self, target: BlockId) -> f32 {
        let measured = self
            .odds
            .as_ref()
            .and_then(|odds| Some(odds[self.iter().position(|&each| each == target)?]));
        measured.unwrap_or(1.0 / self.len() as f32)
    }
}

impl<T: Into<Arc<[BlockId]>>> From<T> for Table {
    fn from(targets: T) -> Table {
        Table {
            targets: targets.into(),
            odds: None,
        }
    }
}

impl std::ops::Deref for Table {
    type Target = [BlockId];

    fn deref(&self) -> &[BlockId] {
        &self.targets
    }
}

#[derive(Clone, Debug)]
pub struct Phi {
    pub def: Var,
    /// One for each predecessor; [`Var::UNDEFINED`] where it brings no value.
    pub inputs: Vec<(BlockId, Var)>,
}

impl Phi {
    pub fn input(&self, from: BlockId) -> Var {
        self.inputs
            .iter()
            .find(|input| input.0 == from)
            .map_or(Var::UNDEFINED, |input| input.1)
    }
}

impl Block {
    /// The block that its last instruction names.
    #[inline]
    pub fn destination(&self) -> Option<BlockId> {
        self.insts.last()?.destination()
    }

    /// Each successor once: the destination, the next block, then the table's.
    pub fn successors(&self) -> impl Iterator<Item = BlockId> + '_ {
        let destination = self.destination();
        let table = self.table.as_deref().unwrap_or_default().iter().copied();
        destination
            .into_iter()
            .chain(self.next.filter(|&next| Some(next) != destination))
            .chain(table)
    }

    pub fn probability(&self, successor: BlockId) -> f32 {
        match (self.destination(), self.next, &self.table) {
            (_, _, Some(table)) => table.probability(successor),
            (Some(taken), Some(next), _) if taken != next => {
                if successor == taken {
                    self.taken
                } else {
                    1.0 - self.taken
                }
            }
            _ => 1.0,
        }
    }

    /// Sets how likely the branch at its end is to go to `to`.
    pub fn set_probability(&mut self, to: BlockId, probability: f32) {
        self.taken = if self.destination() == Some(to) {
            probability
        } else {
            1.0 - probability
        };
    }

    pub fn edge_weight(&self, successor: BlockId) -> f32 {
        self.weight * self.probability(successor)
    }

    /// The branch, jump or stop at its end.
    pub fn terminator(&self, target: &Target) -> Option<&Inst> {
        self.insts
            .last()
            .filter(|last| target.info(last.opcode).is_terminator())
    }

    /// The conditional branch at its end, if it stays in the function.
    pub fn branch(&self, target: &Target) -> Option<&Inst> {
        self.insts.last().filter(|last| {
            target.info(last.opcode).flow == Flow::Branch && last.destination().is_some()
        })
    }

    /// Whether it may be copied, and leaves only by its edges.
    pub fn is_plain(&self) -> bool {
        let is_unique = |inst: &Inst| inst.transfer.is_some() || inst.is_unique();
        !self.is_pinned && self.table.is_none() && !self.insts.iter().any(is_unique)
    }

    pub fn is_hub(&self) -> bool {
        self.table.is_some() && self.insts.is_empty()
    }

    /// The statement that its last instruction comes from.
    pub fn last_origin(&self) -> Option<u32> {
        self.insts.last()?.origin
    }

    /// How many instructions come before the terminator.
    pub fn body_length(&self, target: &Target) -> usize {
        self.insts.len() - usize::from(self.terminator(target).is_some())
    }

    /// Adds instructions at the end, but before the terminator.
    pub fn append(&mut self, target: &Target, insts: impl IntoIterator<Item = Inst>) {
        let end = self.body_length(target);
        self.insts.splice(end..end, insts);
    }

    /// Sends its direct edges to `from` to `to`. Phis are the caller's to update.
    pub fn redirect(&mut self, from: BlockId, to: BlockId) {
        if self.next == Some(from) {
            self.next = Some(to);
        }
        if let Some(last) = self
            .insts
            .last_mut()
            .filter(|last| last.destination() == Some(from))
        {
            last.set_destination(to);
        }
    }

    /// A copy with no labels.
    pub fn duplicate(&self) -> Block {
        Block {
            head: 0..0,
            is_pinned: false,
            ..self.clone()
        }
    }

    pub fn rename_predecessor(&mut self, from: BlockId, to: BlockId) {
        for input in self
            .phis
            .iter_mut()
            .flat_map(|phi| &mut phi.inputs)
            .filter(|input| input.0 == from)
        {
            input.0 = to;
        }
    }
}

impl Function {
    /// Whether it has each of its `asm` statements just once, and those that add to other sections
    /// in their first order. Their text may define labels and data, even where it never runs.
    pub fn keeps_assembly(&self, source: &Source, unit: &Unit) -> bool {
        let statements = unit.extents[self.id.index()].statements.clone();
        let present = self.insts().filter(|inst| inst.is_assembly());
        let mut present = Vec::from_iter(present.filter_map(|inst| inst.origin));
        let is_ordered =
            |index: &&u32| (source.assembly(**index)).is_some_and(|text| text.has_other_sections);
        let keeps_order = present.iter().filter(is_ordered).is_sorted();
        present.sort_unstable();
        keeps_order && source.assemblies(statements).eq(present)
    }

    pub fn entry(&self) -> BlockId {
        self.order[0]
    }

    /// The blocks of the layout, with their names.
    pub fn laid_out(&self) -> impl DoubleEndedIterator<Item = (BlockId, &Block)> + Clone {
        self.order.iter().map(|&id| (id, &self[id]))
    }

    pub fn insts(&self) -> impl Iterator<Item = &Inst> + Clone {
        self.insts_in(&self.order)
    }

    pub fn insts_in<'a>(&'a self, blocks: &'a [BlockId]) -> impl Iterator<Item = &'a Inst> + Clone {
        blocks.iter().flat_map(|&id| &self[id].insts)
    }

    pub fn bytes_of<'a>(&self, target: &Target, insts: impl IntoIterator<Item = &'a Inst>) -> u32 {
        insts
            .into_iter()
            .map(|inst| inst.size(target, self.features))
            .sum()
    }

    /// Those of dead blocks too.
    pub fn block_ids(&self) -> impl Iterator<Item = BlockId> + use<> {
        (0..self.blocks.len() as u32).map(BlockId)
    }

    pub fn per_block<T: Clone>(&self, value: T) -> BlockMap<T> {
        let mut map = BlockMap::with_default(value);
        map.resize(self.blocks.len());
        map
    }

    pub fn per_var<T: Clone>(&self, value: T) -> VarMap<T> {
        let mut map = VarMap::with_default(value);
        map.resize(self.var_count());
        map
    }

    /// Whether a register is virtual, and holds an address or an integer.
    pub fn is_integer(&self, target: &Target, var: Var) -> bool {
        var.is_virtual()
            && var != Var::UNDEFINED
            && Some(self.var(var).bank.into()) == target.integer_bank
    }

    /// The instructions of every block, dead ones too.
    pub fn insts_mut(&mut self) -> impl Iterator<Item = &mut Inst> {
        self.blocks.iter_mut().flat_map(|block| &mut block.insts)
    }

    /// Adds a block at the end of the layout.
    pub fn add_block(&mut self, block: Block) -> BlockId {
        let id = BlockId(self.blocks.len() as u32);
        self.blocks.push(block);
        self.order.push(id);
        id
    }

    /// Sends jumps that have the same long table through a hub.
    pub fn add_hub(&mut self, jumps: &[BlockId], head: Range<u32>) {
        let table = self[jumps[0]].table.clone();
        if table
            .as_ref()
            .is_some_and(|table| table.len() > LONGEST_SHORT_TABLE)
        {
            let weight = jumps.iter().map(|&id| self[id].weight).sum();
            let hub = self.add_block(Block {
                table,
                head,
                weight,
                ..Block::default()
            });
            jumps
                .iter()
                .for_each(|&id| self[id].table = Some([hub].into()));
        }
    }

    pub fn copy_block(&mut self, id: BlockId) -> BlockId {
        self.add_block(self[id].duplicate())
    }

    /// Moves a block's instructions from `place` on to a new block, which it then runs into.
    pub fn split_block(&mut self, id: BlockId, place: usize) -> BlockId {
        let block = &mut self[id];
        let rest = Block {
            insts: block.insts.split_off(place),
            next: block.next,
            table: block.table.take(),
            weight: block.weight,
            taken: block.taken,
            falls_out: std::mem::take(&mut block.falls_out),
            halts: std::mem::take(&mut block.halts),
            ..Block::default()
        };
        let successors = Vec::from_iter(rest.successors());
        let rest = self.add_block(rest);
        self[id].next = Some(rest);
        successors
            .into_iter()
            .for_each(|to| self[to].rename_predecessor(id, rest));
        rest
    }

    /// Puts an empty block on a direct edge. Jumps must be open.
    pub fn split_edge(&mut self, from: BlockId, to: BlockId) -> BlockId {
        let middle = self.add_block(Block {
            next: Some(to),
            weight: self[from].edge_weight(to),
            ..Block::default()
        });
        self[from].redirect(to, middle);
        self[to].rename_predecessor(from, middle);
        middle
    }

    /// One more than the highest register, physical or virtual.
    pub fn var_count(&self) -> usize {
        Var::FIRST_VIRTUAL as usize + self.vars.len()
    }

    pub fn new_var(&mut self, info: VarInfo) -> Var {
        self.vars.push(info);
        Var(self.var_count() as u32 - 1)
    }

    pub fn var(&self, var: Var) -> VarInfo {
        self.vars[(var.0 - Var::FIRST_VIRTUAL) as usize]
    }

    /// A new virtual register with the bank and hint of another.
    pub fn new_var_like(&mut self, var: Var) -> Var {
        self.new_var(self.var(var))
    }

    /// Turns each jump within the function into a plain edge, so that the layout no longer matters.
    pub fn open_jumps(&mut self, target: &Target) {
        self.is_restructured = true;
        for block in &mut self.blocks {
            if let Some(destination) = block
                .destination()
                .filter(|_| block.branch(target).is_none())
            {
                block.insts.pop();
                block.next = Some(destination);
            }
        }
    }

    /// Inverts branches and adds jumps until each block's `next` follows it in the layout.
    pub fn close_jumps(&mut self, target: &Target) {
        let order = std::mem::take(&mut self.order);
        for (place, &id) in order.iter().enumerate() {
            self.order.push(id);
            let following = order.get(place + 1).copied();
            let block = &self[id];
            let is_better_inverted = block.destination() == following || block.taken < 0.5;
            if block.next.is_some() && block.next != following && is_better_inverted {
                self.invert_branch(target, id);
            }
            let Some(next) = self[id].next.filter(|&next| Some(next) != following) else {
                continue;
            };
            let holder = if self[id].terminator(target).is_some() {
                self.split_fallthrough(id, next)
            } else {
                id
            };
            self[holder].next = None;
            self[holder].insts.push(jump(target, next));
        }
    }

    fn split_fallthrough(&mut self, from: BlockId, to: BlockId) -> BlockId {
        let middle = self.add_block(Block {
            weight: self[from].edge_weight(to),
            ..Block::default()
        });
        self[from].next = Some(middle);
        middle
    }

    /// Exchanges the two ways out of a block, if its branch has an opposite.
    pub fn invert_branch(&mut self, target: &Target, id: BlockId) -> bool {
        let block = &mut self[id];
        let opposite = block
            .branch(target)
            .and_then(|branch| target.isa[branch.opcode].opposite);
        let (Some(opposite), Some(next), Some(branch)) =
            (opposite, block.next, block.insts.last_mut())
        else {
            return false;
        };
        block.next = branch.destination();
        branch.opcode = opposite;
        branch.set_destination(next);
        block.taken = 1.0 - block.taken;
        true
    }

    /// Whether new code may use an opcode.
    pub fn has(&self, target: &Target, opcode: tdopt_asm::machine::Opcode) -> bool {
        self.features.includes(target.isa[opcode].requires)
    }
}

pub fn jump(target: &Target, to: BlockId) -> Inst {
    Inst::of(target, &target.isa.jump, &[Operand::Block(to)])
        .expect("validation makes `Jump` take a label")
}

impl std::ops::Index<BlockId> for Function {
    type Output = Block;

    #[inline]
    fn index(&self, id: BlockId) -> &Block {
        &self.blocks[id.index()]
    }
}

impl std::ops::IndexMut<BlockId> for Function {
    #[inline]
    fn index_mut(&mut self, id: BlockId) -> &mut Block {
        &mut self.blocks[id.index()]
    }
}
