//! Finds a file's functions, their blocks, and the registers that they may write.

use super::code::{Action, Callee, Code, Position};
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;
use tdopt_asm::machine::{BARRIER, Flow, RegSet};
use tdopt_asm::{Kind, ReferenceKind, Symbol};

/// Steps that run one after another. Every call and barrier ends a block.
pub struct Block {
    pub first: Position,
    pub last: Position,
}

pub struct Function {
    pub entry: Position,
    /// The labels of its entry. Code at the start of a section may have none.
    pub labels: SmallVec<[Symbol; 1]>,
    /// Whether code that the file does not show may call it.
    pub is_open: bool,
    /// Whether the file takes its address.
    pub is_taken: bool,
    /// In reverse postorder.
    pub blocks: Vec<Block>,
    pub block_at: FxHashMap<Position, u32>,
    /// Where a jump through a register may land within it.
    pub taken_labels: Vec<Position>,
    /// By it or by anything that it calls.
    pub written: RegSet,
    /// Whether it or a callee holds a barrier, which may spare registers that count as written.
    pub has_barrier: bool,
    pub returns: bool,
}

impl Function {
    pub fn steps(&self) -> impl Iterator<Item = Position> {
        self.blocks
            .iter()
            .flat_map(|block| block.first..=block.last)
    }
}

pub struct Functions {
    pub list: Vec<Function>,
    /// The labels of code that each table lists, also under the label that they count from.
    pub tables: FxHashMap<Symbol, Vec<Position>>,
    /// The places whose address a program can hold. Only the compiler's own tables list the others.
    pub held: FxHashSet<Position>,
    /// Whether anything mentions each symbol.
    pub is_mentioned: Vec<bool>,
    by_entry: FxHashMap<Position, usize>,
    /// Whether some function's blocks hold each step.
    pub is_reached: Vec<bool>,
}

impl Functions {
    pub fn new(code: &mut Code) -> Functions {
        let symbols = &code.source.symbols;

        let mut functions = Functions {
            list: Vec::new(),
            tables: FxHashMap::default(),
            held: FxHashSet::default(),
            is_mentioned: vec![false; symbols.count()],
            by_entry: FxHashMap::default(),
            is_reached: Vec::new(),
        };
        let is_taken = functions.note_mentions(code);
        functions.discover(code, &is_taken);
        functions.find_writes(code);
        functions.find_returns(code);
        functions
    }

    pub fn at(&self, entry: Position) -> Option<usize> {
        self.by_entry.get(&entry).copied()
    }

    pub fn called(&self, callee: Callee) -> Option<usize> {
        self.at(callee.entry?)
    }

    /// Whether the call or tail call at `position` may come back.
    pub fn returns(&self, code: &Code, position: Position, callee: Callee) -> bool {
        let known = self.called(callee).filter(|_| !callee.is_replaceable);
        known.is_none_or(|index| self.list[index].returns)
            && !code.is_stated_not_to_return(position)
    }

    /// Returns whether each symbol's address is taken.
    fn note_mentions(&mut self, code: &mut Code) -> Vec<bool> {
        let mut is_taken = vec![false; self.is_mentioned.len()];
        for step in &code.steps {
            let destination = code.target.info(step.opcode).destination_slot();
            for (slot, operand) in step.operands.iter().enumerate() {
                if let Some(reference) = operand.symbol() {
                    let names_partner =
                        (reference.relocation).is_some_and(|id| code.target.isa[id].names_partner);
                    self.is_mentioned[reference.symbol.0 as usize] = true;
                    is_taken[reference.symbol.0 as usize] |=
                        destination != Some(slot) && !names_partner;
                }
            }
        }
        let references = &code.source.references;
        for base in references
            .iter()
            .filter(|each| code.source.is_only_base(each))
        {
            is_taken[base.symbol.0 as usize] = false;
        }
        let in_code = code
            .source
            .symbols
            .iter()
            .filter(|each| is_taken[each.0.0 as usize]);
        self.held
            .extend(in_code.filter_map(|each| code.position(each.0)));
        let is_compilers = |table: Symbol| {
            code.source.is_compiler_output && code.source.symbols[table].is_temporary()
        };
        for reference in references {
            if matches!(
                reference.kind,
                ReferenceKind::Base | ReferenceKind::ExceptionTable
            ) {
                continue;
            }
            let symbol = reference.symbol;
            (
                self.is_mentioned[symbol.0 as usize],
                is_taken[symbol.0 as usize],
            ) = (true, true);
            if !reference.table.is_some_and(is_compilers) {
                self.held.extend(code.position(symbol));
            }
            if let (ReferenceKind::Entry(_), Some(table)) = (reference.kind, reference.table)
                && let Some(label) = code.position(symbol).filter(|_| !code.is_entry(symbol))
            {
                self.tables.entry(table).or_default().push(label);
            }
        }
        // Code may find a table through memory, and still name the label that its entries count from.
        let mut bases = FxHashSet::default();
        for base in references
            .iter()
            .filter(|each| each.kind == ReferenceKind::Base)
        {
            if let Some(table) = base
                .table
                .filter(|&table| table != base.symbol && bases.insert((table, base.symbol)))
            {
                let labels = self.tables.get(&table).cloned().unwrap_or_default();
                self.tables.entry(base.symbol).or_default().extend(labels);
            }
        }
        self.tables.retain(|_, labels| !labels.is_empty());
        for labels in self.tables.values_mut() {
            labels.sort_unstable();
            labels.dedup();
        }
        is_taken
    }

    fn discover(&mut self, code: &mut Code, is_taken: &[bool]) {
        let source = code.source;
        let holds_code = |position: Position| {
            let step = code.step(position);
            let is_data = matches!(
                source.statements[step.statement as usize].kind,
                Kind::Data(_)
            );
            !is_data && !matches!(step.action, Action::Unreachable | Action::EndOfSection)
        };
        let mut labels: Vec<(Symbol, Position)> = (source.symbols.iter())
            .filter_map(|(symbol, _)| Some((symbol, code.position(symbol)?)))
            .filter(|&(symbol, position)| code.is_entry(symbol) || holds_code(position))
            .collect();
        labels.sort_by_key(|&(symbol, _)| source.symbols[symbol].defined_at);
        let positions_of = |test: &dyn Fn(Symbol) -> bool| {
            let chosen = labels.iter().filter(|label| test(label.0));
            let mut positions: Vec<Position> = chosen.map(|label| label.1).collect();
            positions.sort_unstable();
            positions
        };
        let entries = positions_of(&|symbol| code.is_entry(symbol));
        let taken = positions_of(&|symbol| is_taken[symbol.0 as usize] && !code.is_entry(symbol));
        for &position in &taken {
            code.is_destination[position as usize] = true;
        }
        let mut listed_with = FxHashMap::<Position, Vec<Symbol>>::default();
        for (&table, members) in &self.tables {
            for &member in members {
                listed_with.entry(member).or_default().push(table);
            }
        }

        // Labels that only may be entries come second, and count if nothing else reaches them.
        let mut candidates = Vec::new();
        for &(symbol, position) in &labels {
            let (info, at) = (&source.symbols[symbol], symbol.0 as usize);
            let is_visible = info.is_global || info.is_weak || is_taken[at];
            if code.is_entry(symbol) && (is_visible || self.is_mentioned[at]) {
                candidates.push((0, Some(symbol), position, is_visible));
            } else if code.is_entry(symbol) || !info.is_temporary() || is_taken[at] {
                candidates.push((1, Some(symbol), position, true));
            }
        }
        for &(_, start) in &code.section_starts {
            if code.step(start).opcode != BARRIER {
                candidates.push((2, None, start, true));
            }
        }
        candidates.sort_by_key(|candidate| candidate.0);
        let mut is_reached = vec![false; code.steps.len()];
        for (doubt, label, entry, is_open) in candidates {
            if let Some(index) = self.at(entry) {
                self.list[index].labels.extend(label);
                self.list[index].is_taken |= label.is_some_and(|label| is_taken[label.0 as usize]);
                self.list[index].is_open |= is_open
                    && (doubt == 0 || label.is_some_and(|label| is_taken[label.0 as usize]));
                continue;
            } else if doubt > 0 && is_reached[entry as usize] {
                continue;
            }
            let next = entries.get(entries.partition_point(|&other| other <= entry));
            let own = entry..next.copied().unwrap_or(Position::MAX);
            let mut taken_labels = taken[taken.partition_point(|&at| at < own.start)..]
                .iter()
                .copied()
                .take_while(|at| own.contains(at))
                .collect::<Vec<_>>();
            let tables: FxHashSet<Symbol> = (taken_labels.iter())
                .filter_map(|label| listed_with.get(label))
                .flatten()
                .copied()
                .collect();
            taken_labels.extend(tables.iter().flat_map(|table| &self.tables[table]));
            taken_labels.sort_unstable();
            taken_labels.dedup();
            let blocks = self.blocks(code, entry, &taken_labels);
            for block in &blocks {
                is_reached[block.first as usize..=block.last as usize].fill(true);
            }
            self.by_entry.insert(entry, self.list.len());
            self.list.push(Function {
                entry,
                labels: label.into_iter().collect(),
                is_open,
                is_taken: label
                    .is_some_and(|label| is_taken[label.0 as usize] && code.is_entry(label)),
                block_at: blocks.iter().map(|block| block.first).zip(0..).collect(),
                blocks,
                taken_labels,
                written: RegSet::EMPTY,
                has_barrier: false,
                returns: true,
            });
        }
        self.is_reached = is_reached;
    }

    fn blocks(&self, code: &Code, entry: Position, mut taken_labels: &[Position]) -> Vec<Block> {
        let (mut order, mut seen) = (Vec::new(), FxHashSet::default());
        let mut pending = vec![(entry, None)];
        while let Some((first, finished)) = pending.pop() {
            if let Some(last) = finished {
                order.push(Block { first, last });
            } else if seen.insert(first) {
                let mut last = first;
                while code.step(last).action == Action::Next
                    && !code.is_destination[last as usize + 1]
                {
                    last += 1;
                }
                pending.push((first, Some(last)));
                let next = self.successors(code, last, taken_labels);
                // What one jump through a register has put on the stack, the others need not.
                if code.step(last).action == Action::IndirectJump && !is_return(code, last) {
                    taken_labels = &[];
                }
                pending.extend(next.into_iter().map(|position| (position, None)));
            }
        }
        order.reverse();
        order
    }

    /// Every place in its function where control may go from a step.
    pub fn successors(
        &self,
        code: &Code,
        from: Position,
        taken_labels: &[Position],
    ) -> SmallVec<[Position; 4]> {
        let mut next = SmallVec::new();
        match code.step(from).action {
            Action::Next | Action::Unclear => next.push(from + 1),
            Action::Branch(to) => next.extend([from + 1, to]),
            Action::Jump(to) => next.push(to),
            Action::Call(callee) => {
                next.extend(self.returns(code, from, callee).then_some(from + 1));
                next.extend(code.landing_pads.get(&from).copied());
            }
            Action::IndirectJump if !is_return(code, from) => next.extend_from_slice(taken_labels),
            Action::Barrier { stops, .. } => {
                next.extend((!stops).then_some(from + 1));
                next.extend(code.barrier_exits.get(&from).into_iter().flatten().copied());
            }
            _ => {}
        }
        next
    }

    /// For each function, the register that all its callers link through, if it leaves that alone.
    fn links(&self, code: &Code) -> Vec<Option<RegSet>> {
        let mut links: Vec<Option<RegSet>> = vec![None; self.list.len()];
        for (position, step) in (0..).zip(&code.steps) {
            let (callee, link) = match step.action {
                Action::Call(callee) => (callee, defined(code, position)),
                Action::TailCall(callee) if step.opcode != BARRIER => (callee, RegSet::EMPTY),
                _ => continue,
            };
            if let Some(index) = self.called(callee) {
                links[index] = Some(links[index].map_or(link, |others| others & link));
            }
        }
        for (link, function) in links.iter_mut().zip(&self.list) {
            let mut steps = function.steps();
            let is_straight = function.blocks.len() == 1 && !function.is_open;
            *link = link
                .filter(|&link| is_straight && !steps.any(|at| defined(code, at).intersects(link)));
        }
        links
    }

    /// Ends because: each round but the last adds a register or a barrier to some function.
    fn find_writes(&mut self, code: &Code) {
        let target = code.target;
        let (mut calls, links) = (Vec::new(), self.links(code));
        for (index, &link) in links.iter().enumerate() {
            let (mut written, mut has_barrier) = (RegSet::EMPTY, false);
            for block in &self.list[index].blocks {
                for position in block.first..=block.last {
                    written |= defined(code, position);
                }
                let callee = match code.step(block.last).action {
                    Action::Call(callee) | Action::TailCall(callee) => self.called(callee),
                    Action::IndirectJump
                        if !is_return(code, block.last)
                            && Some(used(code, block.last)) != link
                            && self.list[index].taken_labels.is_empty() =>
                    {
                        None
                    }
                    // A trap that never comes back changes nothing that a caller could see.
                    Action::Barrier { stops: true, .. } if is_trap(code, block.last) => continue,
                    Action::Barrier { .. } if code.roles(block.last).is_some() => {
                        written |= renewed(code, block.last);
                        continue;
                    }
                    Action::Barrier { .. } | Action::Unclear => {
                        has_barrier = true;
                        None
                    }
                    _ => continue,
                };
                match callee {
                    Some(callee) => calls.push((index, callee)),
                    None => written |= target.variable_registers,
                }
            }
            self.list[index].has_barrier = has_barrier;
            self.list[index].written = written & target.variable_registers;
        }
        let mut has_grown = true;
        while std::mem::take(&mut has_grown) {
            for &(caller, callee) in &calls {
                let more = self.list[callee].written - self.list[caller].written;
                let is_news = self.list[callee].has_barrier && !self.list[caller].has_barrier;
                self.list[caller].written |= more;
                self.list[caller].has_barrier |= is_news;
                has_grown |= is_news || !more.is_empty();
            }
        }
    }

    /// Ends because: each round but the last finds one more function that returns.
    fn find_returns(&mut self, code: &Code) {
        self.list
            .iter_mut()
            .for_each(|function| function.returns = false);
        let mut has_grown = true;
        while std::mem::take(&mut has_grown) {
            for index in 0..self.list.len() {
                if !self.list[index].returns && self.reaches_exit(code, &self.list[index]) {
                    (self.list[index].returns, has_grown) = (true, true);
                }
            }
        }
    }

    fn reaches_exit(&self, code: &Code, function: &Function) -> bool {
        let mut seen = vec![false; function.blocks.len()];
        let mut pending = vec![function.entry];
        while let Some(first) = pending.pop() {
            let Some(&block) = function.block_at.get(&first) else {
                continue;
            };
            if std::mem::replace(&mut seen[block as usize], true) {
                continue;
            }
            let last = function.blocks[block as usize].last;
            match code.step(last).action {
                Action::TailCall(callee) if self.returns(code, last, callee) => return true,
                Action::IndirectJump | Action::Unclear | Action::EndOfSection => return true,
                Action::Barrier { stops, moves_stack }
                    if stops == moves_stack && code.roles(last).is_none() =>
                {
                    return true;
                }
                _ => pending.extend(self.successors(code, last, &[])),
            }
        }
        false
    }
}

/// Whether a step jumps through the register of the return address.
pub fn is_return(code: &Code, position: Position) -> bool {
    let info = code.target.info(code.step(position).opcode);
    info.flow == Flow::Jump
        && !info.loads
        && used(code, position) == RegSet::of(code.target.isa.convention.return_address)
}

/// Whether a step ends the program, with no handler that the description lets see the registers.
pub fn is_trap(code: &Code, position: Position) -> bool {
    let info = code.target.info(code.step(position).opcode);
    info.flow == Flow::Stop && !info.record.is_opaque
}

/// The registers that must be the same in both files at a barrier.
pub fn shown(code: &Code, position: Position) -> RegSet {
    if let Some(roles) = code.roles(position) {
        return roles.may_read(code.target) | reserved(code, position);
    }
    match is_trap(code, position) {
        true => RegSet::EMPTY,
        false if code.target.info(code.step(position).opcode).flow == Flow::Jump => {
            code.target.variable_registers - defined(code, position)
        }
        false => code.target.variable_registers,
    }
}

/// The registers that a barrier may change.
pub fn renewed(code: &Code, position: Position) -> RegSet {
    match code.roles(position) {
        Some(roles) => roles.may_write(code.target) | reserved(code, position),
        None => code.target.variable_registers,
    }
}

fn reserved(code: &Code, position: Position) -> RegSet {
    (code.owner(position).terms.reserved & code.target.variable_registers)
        - RegSet::of(code.target.stack_pointer())
}

/// The registers that a step's own instruction writes.
pub fn defined(code: &Code, position: Position) -> RegSet {
    let info = code.target.info(code.step(position).opcode);
    let stated = code.roles(position).unwrap_or_default().writes;
    let scratch = match code.step(position).action {
        Action::IndirectJump => code.source.table_scratch(code.step(position).statement),
        _ => RegSet::EMPTY,
    };
    info.implicit_defs | named(code, position, info.def_slots) | stated | scratch
}

/// The registers that a step's own instruction reads.
pub fn used(code: &Code, position: Position) -> RegSet {
    let info = code.target.info(code.step(position).opcode);
    let stated = code.roles(position).unwrap_or_default().reads;
    info.implicit_uses | named(code, position, info.use_slots) | stated
}

fn named(code: &Code, position: Position, slots: u8) -> RegSet {
    let operands = code.step(position).operands.iter().enumerate();
    let chosen = operands.filter(|(slot, _)| slots >> slot & 1 != 0);
    chosen.filter_map(|(_, operand)| operand.reg()).collect()
}
