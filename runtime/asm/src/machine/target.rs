//! A machine with the lookup tables that the engine needs.

use super::hazards::Hazards;
use super::stepper::Stepper;
use super::tiles::Inverse;
use super::{
    BARRIER_RECORD, ClassId, Core, DirectiveKind, Features, Flow, Form, Isa, Machine,
    NOTHING_RECORD, Op, OpInfo, Opcode, OperandKind, ReadId, Reg, RegSet, RegisterBank, Signing,
    Variation, WriteId, WriteTiming,
};
use rustc_hash::FxHashMap;
use std::sync::OnceLock;

pub struct Target {
    pub isa: &'static Isa,
    pub core: &'static Core,
    /// Every register but the constant ones.
    pub variable_registers: RegSet,
    /// Those of all banks.
    pub banked: RegSet,
    /// The index of the bank that holds addresses and integers, and its registers.
    pub integer_bank: Option<usize>,
    pub integers: RegSet,
    /// Those that any call may read and write: the convention's, and those that it does not mention.
    pub reserved: RegSet,
    /// What a call that follows the convention may overwrite.
    pub call_clobbers: RegSet,
    /// Those that hold nothing across a call or a return.
    pub temporaries: RegSet,
    /// Those that are reserved unless a directive lends them.
    pub lendable: RegSet,
    infos: Vec<OpInfo>,
    /// The opcodes that only move registers to or from memory.
    pub movers: Vec<Opcode>,
    /// Those whose result is one operator on two operands, as wide as an address, with those operands.
    pub binaries: Vec<(Op, Opcode, [u8; 2])>,
    pub steppers: Vec<Stepper>,
    /// One for each tile.
    inverses: Vec<OnceLock<Inverse>>,
    forms: FxHashMap<&'static [u8], &'static [Form]>,
    /// For each name, its register and a bit for each class that calls it so.
    register_names: FxHashMap<&'static [u8], (Reg, u64)>,
    /// A row for each read, a column for each write.
    advances: Vec<i16>,
    /// One for each write.
    hazards: Vec<Hazards>,
}

impl Target {
    pub fn new(machine: &'static Machine) -> Target {
        let (isa, core) = (machine.isa, &machine.core);
        let numbered = || (0..=u8::MAX).map(Reg).zip(isa.registers);
        let mut register_names = FxHashMap::default();
        for (reg, register) in numbered() {
            register_names.extend(
                register
                    .names
                    .iter()
                    .map(|name| (name.as_bytes(), (reg, 0))),
            );
        }
        for (index, class) in isa.classes.iter().enumerate() {
            for &(reg, names) in class.members {
                for name in names {
                    register_names.entry(name.as_bytes()).or_insert((reg, 0)).1 |= 1 << index;
                }
            }
        }
        let writes = isa.sched_writes.len();
        let mut advances = vec![0; isa.sched_reads.len() * writes];
        for advance in core.advances.iter().rev() {
            let row = &mut advances[advance.read.index() * writes..][..writes];
            if advance.writes.is_empty() {
                row.fill(advance.cycles);
            }
            for write in advance.writes {
                row[write.index()] = advance.cycles;
            }
        }
        let variable = numbered().filter(|(_, register)| register.constant.is_none());
        let variable_registers: RegSet = variable.map(|(reg, _)| reg).collect();
        let convention = &isa.convention;
        let named = convention.arguments
            | convention.results
            | convention.preserved
            | convention.veneer_clobbers
            | RegSet::from_iter([convention.stack_pointer, convention.return_address]);
        let banks = isa.banks.iter().map(|bank| isa[bank.class].set);
        let mentioned = banks
            .clone()
            .filter(|bank| bank.intersects(named))
            .fold(named, |all, bank| all | bank);
        let is_state = |reg: &Reg| !mentioned.contains(*reg) && !isa[*reg].is_temporary;
        let reserved = convention.reserved | variable_registers.iter().filter(is_state).collect();
        let integer_bank = isa
            .banks
            .iter()
            .position(|bank| bank.add_immediate.is_some());
        let records = isa
            .instructions
            .iter()
            .chain([&NOTHING_RECORD, &BARRIER_RECORD]);
        let mut infos: Vec<OpInfo> = records.map(|record| OpInfo::new(isa, record)).collect();
        for compound in isa.compounds {
            let info = &mut infos[compound.whole.index()]; // Its steps say which registers it reads.
            (info.compound, info.is_pure, info.use_slots) = (Some(compound), false, 0);
        }
        for (opcode, record) in (0..).map(Opcode).zip(isa.instructions) {
            match record.varies {
                Some((Variation::Conditional, base)) => {
                    infos[base.index()].conditional = Some(opcode)
                }
                Some((Variation::Testing, base)) => infos[base.index()].testing = Some(opcode),
                Some((Variation::Hinted, base)) => infos[base.index()].hinted = Some(opcode),
                None => {}
            }
        }
        let lent = isa
            .syntax
            .directives
            .iter()
            .filter_map(|each| match each.1 {
                DirectiveKind::Lending { reg, .. } => Some(reg),
                _ => None,
            });
        let numbered_infos = || (0..).map(Opcode).zip(&infos);
        Target {
            isa,
            core,
            variable_registers,
            banked: banks.fold(RegSet::EMPTY, |all, bank| all | bank),
            lendable: lent.collect(),
            temporaries: variable_registers
                .iter()
                .filter(|&reg| isa[reg].is_temporary)
                .collect(),
            integer_bank,
            integers: integer_bank.map_or(RegSet::EMPTY, |bank| isa[isa.banks[bank].class].set),
            reserved,
            call_clobbers: variable_registers
                - convention.preserved
                - reserved
                - RegSet::of(convention.stack_pointer),
            movers: numbered_infos()
                .filter(|(_, info)| !info.moves.is_empty())
                .map(|(opcode, _)| opcode)
                .collect(),
            binaries: numbered_infos()
                .filter_map(|(opcode, info)| {
                    info.binary(isa).map(|(op, slots)| (op, opcode, slots))
                })
                .collect(),
            steppers: numbered_infos()
                .filter_map(|(opcode, info)| Stepper::of(isa, opcode, info))
                .collect(),
            inverses: isa.tiles.iter().map(|_| OnceLock::new()).collect(),
            infos,
            forms: isa
                .mnemonics
                .iter()
                .map(|each| (each.name.as_bytes(), each.forms))
                .collect(),
            register_names,
            advances,
            hazards: Hazards::of_each_write(core),
        }
    }

    #[inline]
    pub fn info(&self, opcode: Opcode) -> &OpInfo {
        // The last two opcodes have the last two entries.
        let from_end = usize::from(u16::MAX - opcode.0).min(1);
        &self.infos[opcode.index().min(self.infos.len() - 1 - from_end)]
    }

    /// Where control goes after an instruction, or after the last of a compound's steps.
    pub fn final_flow(&self, opcode: Opcode) -> Flow {
        let last = self
            .info(opcode)
            .compound
            .and_then(|compound| compound.steps.last());
        self.info(last.map_or(opcode, |step| step.opcode)).flow
    }

    /// The way of signing return addresses that an instruction belongs to.
    pub fn signing(&self, opcode: Opcode) -> Option<&'static Signing> {
        let mut all = self.isa.signings.iter();
        all.find(|each| each.sign == opcode || each.authenticate == opcode)
    }

    pub fn inverse(&self, tile: u32) -> &Inverse {
        let tile = tile as usize;
        self.inverses[tile].get_or_init(|| Inverse::new(self.isa, &self.isa.tiles[tile]))
    }

    pub fn opcodes(&self) -> impl Iterator<Item = Opcode> + use<> {
        (0..self.isa.instructions.len() as u16).map(Opcode)
    }

    /// The ways to read a mnemonic, in any case.
    pub fn forms(&self, mnemonic: &[u8]) -> &'static [Form] {
        any_case(&self.forms, mnemonic).unwrap_or_default()
    }

    /// The same for one that has this condition in it, and may end in an optional suffix. Also says
    /// whether it has none.
    pub fn forms_as_spelt(
        &self,
        mnemonic: &[u8],
        condition: Option<u8>,
    ) -> (&'static [Form], bool) {
        if let Some(condition) = condition {
            let (head, rest) =
                mnemonic.split_at(memchr::memchr(b'.', mnemonic).unwrap_or(mnemonic.len()));
            let bare = self
                .condition_words(condition)
                .find_map(|word| without_suffix(head, word));
            return bare.map_or((&[], false), |bare| {
                self.forms_as_spelt(&[bare, rest].concat(), None)
            });
        }
        match self.forms(mnemonic) {
            [] => {
                let mut suffixes = self.isa.syntax.optional_suffixes.iter();
                let bare = suffixes.find_map(|suffix| without_suffix(mnemonic, suffix));
                (bare.map_or(&[], |bare| self.forms(bare)), false)
            }
            forms => (forms, true),
        }
    }

    /// The printed one first.
    pub fn condition_words(&self, condition: u8) -> impl Iterator<Item = &'static str> + use<> {
        let words = self
            .isa
            .lowering
            .predication
            .map_or(&[][..], |each| self.isa[each.conditions].words);
        words
            .iter()
            .filter(move |word| word.1 == i64::from(condition))
            .map(|word| word.0)
    }

    /// The bits of the flags that a condition depends on.
    pub fn flags_of(&self, condition: u8) -> u8 {
        self.isa
            .lowering
            .predication
            .map_or(0, |each| self.info(each.branch(condition)).flags_read)
    }

    /// The registers that a compiler's dump means by a name, which may lack the prefix or be that of a pair.
    pub fn registers_in_dump(&self, name: &[u8]) -> RegSet {
        let prefixed = [self.isa.syntax.register_prefix.as_bytes(), name].concat();
        let Some((name, reg)) = [name, &prefixed]
            .into_iter()
            .find_map(|name| Some((name, self.register(name)?)))
        else {
            return RegSet::EMPTY;
        };
        let is_own = self.isa[reg].names.iter().any(|own| own.as_bytes() == name);
        let is_pair = !is_own && self.isa.pairs.iter().any(|pair| pair.0.as_bytes() == name);
        (reg.0..=reg.0 + u8::from(is_pair)).map(Reg).collect()
    }

    /// The register that has this name, or a view with it.
    pub fn register(&self, name: &[u8]) -> Option<Reg> {
        any_case(&self.register_names, name).map(|(reg, _)| reg)
    }

    pub fn register_in(&self, class: ClassId, name: &[u8]) -> Option<Reg> {
        let (reg, classes) = any_case(&self.register_names, name)?;
        (classes >> class.0 & 1 != 0).then_some(reg)
    }

    /// Whether some form of a mnemonic is a branch, a jump or a call.
    pub fn may_transfer(&self, mnemonic: &[u8]) -> bool {
        let count = self
            .isa
            .lowering
            .predication
            .map_or(0, |each| each.branches.len() as u8);
        let conditions = (0..count).map(Some).chain([None]);
        let mut forms = conditions.flat_map(|condition| self.forms_as_spelt(mnemonic, condition).0);
        forms.any(|&form| self.info(self.isa.opcode_of(form)).destination.is_some())
    }

    pub fn register_name(&self, reg: Reg) -> &'static str {
        self.isa[reg].names[0]
    }

    /// The registers that an operand may name; none if it is not a register.
    pub fn allowed(&self, opcode: Opcode, slot: usize) -> RegSet {
        match self.info(opcode).record.operands[slot].kind {
            OperandKind::Register(class) => self.isa[class].set,
            _ => RegSet::EMPTY,
        }
    }

    /// How many bits of its register an operand names.
    pub fn operand_width(&self, opcode: Opcode, slot: usize) -> u16 {
        match self.info(opcode).record.operands[slot].kind {
            OperandKind::Register(class) => self.isa[class].width,
            _ => 0,
        }
    }

    pub fn bank_of(&self, reg: Reg) -> Option<&'static RegisterBank> {
        self.isa
            .banks
            .iter()
            .find(|bank| self.isa[bank.class].set.contains(reg))
    }

    /// The bank that holds addresses.
    pub fn address_bank(&self) -> Option<&'static RegisterBank> {
        self.integer_bank.map(|bank| &self.isa.banks[bank])
    }

    #[inline]
    pub fn stack_pointer(&self) -> Reg {
        self.isa.convention.stack_pointer
    }

    pub fn word_bytes(&self) -> i32 {
        i32::from(self.isa.address_width / 8)
    }

    /// The registers that code with these features may not use.
    pub fn removed_by(&self, features: Features) -> RegSet {
        let each = self.isa.features.iter().enumerate();
        let present = each.filter(|(bit, _)| features.0 >> bit & 1 != 0);
        present.fold(RegSet::EMPTY, |removed, (_, feature)| {
            removed | feature.removes
        })
    }

    #[inline]
    pub fn timing(&self, write: WriteId) -> &'static WriteTiming {
        &self.core.writes[write.index()]
    }

    #[inline]
    pub fn timing_of(&self, opcode: Opcode) -> &'static WriteTiming {
        self.timing(self.info(opcode).record.write)
    }

    /// The cycles in which nothing issues after an instruction, if they depend on numbers that it has.
    #[inline]
    pub fn known_stall(&self, opcode: Opcode, operands: &[crate::Operand]) -> Option<u64> {
        let record = self.info(opcode).record;
        let stall = self.timing(record.write).actual_stall.as_ref()?;
        let slots = record.operands.iter().zip(operands);
        let inputs = slots.filter(|(slot, _)| slot.write.is_none() || slot.read.is_some());
        let inputs = crate::Operands::from_iter(inputs.map(|each| *each.1));
        stall
            .eval(&mut crate::template::Numbers(&inputs))
            .map(|cycles| cycles.min(u16::MAX.into()))
    }

    #[inline]
    pub fn hazards(&self, write: WriteId) -> &Hazards {
        &self.hazards[write.index()]
    }

    /// Cycles from the issue of a result of class `write` to that of a reader of class `read`.
    #[inline]
    pub fn latency(&self, write: WriteId, read: ReadId) -> u32 {
        let advance = self.advances[read.index() * self.isa.sched_writes.len() + write.index()];
        (i32::from(self.timing(write).latency) - i32::from(advance)).max(0) as u32
    }
}

fn without_suffix<'a>(name: &'a [u8], suffix: &str) -> Option<&'a [u8]> {
    let (head, end) = name.split_at(name.len().checked_sub(suffix.len())?);
    end.eq_ignore_ascii_case(suffix.as_bytes()).then_some(head)
}

fn any_case<T: Copy>(table: &FxHashMap<&'static [u8], T>, name: &[u8]) -> Option<T> {
    let found = table.get(name).copied();
    if found.is_some() || !name.iter().any(u8::is_ascii_uppercase) {
        return found;
    }
    table.get(name.to_ascii_lowercase().as_slice()).copied()
}
