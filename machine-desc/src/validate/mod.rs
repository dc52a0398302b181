//! Turns the records of a processor's description into a [`Machine`], or into its mistakes.
//!
//! It reads in stages: registers, kinds of operand, instructions, and then all that refers to
//! instructions. A stage reports the mistakes of all its defs, and the next runs only if it had none.

mod abi;
mod encodings;
mod expr;
mod host;
mod instructions;
mod item;
mod lower;
mod lowering;
mod operands;
mod registers;
mod review;
mod rules;
mod statements;
mod syntax;
mod table;
mod template;
mod tiles;
mod timing;
mod variations;

pub(crate) use item::{Checked, Def, defs};
pub use review::review;
pub(crate) use table::Mistakes;

use crate::diagnostic::Error;
use crate::model::*;
use crate::tablegen::{RecordId, Records};
use expr::Sort;
use item::{Item, keep};
use rustc_hash::FxHashMap;
use table::{Table, only};

/// Builds the machine that `records` describe, and calls it `name`.
pub fn machine(name: &str, records: &Records) -> Result<&'static Machine, Error> {
    let mistakes = &mut Mistakes::new(records);
    let set = mistakes.require(only(records, "InstructionSet"))?;
    let core = mistakes.require(only(records, "Core"))?;
    let mut reader = mistakes.require(Reader::new(records, set))?;
    reader.read_operands(mistakes)?;
    reader.instructions =
        mistakes.each(defs(records, "Instruction"), |def| reader.instruction(def));
    mistakes.finish()?;
    let (aliases, rules) = reader.link_instructions(mistakes);
    let core = timing::core(&reader, name, core, &mut Mistakes::new(records));
    let stated = reader.stated_encodings(&aliases, mistakes);
    let mut isa = reader.into_isa(set, aliases, rules, mistakes)?;
    encodings::complete(&mut isa, stated, mistakes);
    mistakes.finish()?;
    (isa.match_states, isa.tiles) = tiles::tables(&isa);
    Ok(Box::leak(Box::new(Machine {
        isa: Box::leak(Box::new(isa)),
        core: core?,
    })))
}

/// The defs that the model refers to by number, within the limits of those numbers.
struct Tables<'a> {
    features: Table<'a>,
    classes: Table<'a>,
    relocations: Table<'a>,
    immediates: Table<'a>,
    addresses: Table<'a>,
    keywords: Table<'a>,
    instructions: Table<'a>,
    aliases: Table<'a>,
    rules: Table<'a>,
    writes: Table<'a>,
    reads: Table<'a>,
    system_calls: Table<'a>,
    semihostings: Table<'a>,
}

/// What the stages so far have read.
struct Reader<'a> {
    records: &'a Records,
    tables: Tables<'a>,
    address_width: u8,
    instruction_size: u8,
    views: FxHashMap<RecordId, registers::View>,
    registers: Vec<Register>,
    pairs: Vec<(&'static str, Reg)>,
    classes: Vec<RegisterClass>,
    immediates: Vec<Immediate>,
    addresses: Vec<Address>,
    keywords: Vec<Keyword>,
    instructions: Vec<Instruction>,
}

impl<'a> Reader<'a> {
    fn new(records: &'a Records, set: Def) -> Checked<Self> {
        let table = |class, limit| Table::new(records, class, limit);
        let (byte, two_bytes) = (usize::from(u8::MAX), usize::from(u16::MAX) - 1);
        Ok(Reader {
            records,
            tables: Tables {
                features: table("Feature", 64)?,
                classes: table("RegisterClass", 64)?,
                relocations: table("Relocation", byte)?,
                immediates: table("Immediate", two_bytes)?,
                addresses: table("Address", byte)?,
                keywords: table("Keyword", byte)?,
                instructions: table("Instruction", two_bytes)?,
                aliases: table("Alias", two_bytes)?,
                rules: table("Rewrite", two_bytes)?,
                writes: table("SchedWrite", two_bytes)?,
                reads: table("SchedRead", two_bytes)?,
                system_calls: table("SystemCall", 1)?,
                semihostings: table("SemihostingCall", 1)?,
            },
            address_width: set.get("AddressWidth").within(8..=64)?,
            instruction_size: set.get("InstructionSize").within(1..=16)?,
            views: FxHashMap::default(),
            registers: Vec::new(),
            pairs: Vec::new(),
            classes: Vec::new(),
            immediates: Vec::new(),
            addresses: Vec::new(),
            keywords: Vec::new(),
            instructions: Vec::new(),
        })
    }

    fn read_operands(&mut self, mistakes: &mut Mistakes<'a>) -> Result<(), Error> {
        let records = self.records;
        mistakes.each(defs(records, "Register"), |def| self.add_register(def));
        mistakes.finish()?;
        self.classes = mistakes.each(defs(records, "RegisterClass"), |def| {
            self.register_class(def)
        });
        mistakes.finish()?;
        mistakes.each(defs(records, "RegisterClass"), |def| {
            self.add_high_halves(def)
        });
        self.immediates = mistakes.each(defs(records, "Immediate"), |def| self.immediate(def));
        self.addresses = mistakes.each(defs(records, "Address"), |def| self.address(def));
        self.keywords = mistakes.each(defs(records, "Keyword"), operands::keyword);
        mistakes.finish()
    }

    /// Reads the records that add to an instruction, and lists them in it.
    fn link_instructions(&mut self, mistakes: &mut Mistakes<'a>) -> (Vec<Alias>, Vec<Rule>) {
        let records = self.records;
        mistakes.each(defs(records, "OppositeBranches"), |def| {
            self.add_opposites(def)
        });
        let aliases = mistakes.each(self.tables.aliases.defs.clone(), |def| self.alias(def));
        let rules = mistakes.each(self.tables.rules.defs.clone(), |def| rules::rule(self, def));
        let short_forms = mistakes.each(defs(records, "ShortForm"), |def| self.short_form(def));

        let preferred = aliases
            .iter()
            .zip(0..)
            .filter(|((_, is_preferred), _)| *is_preferred);
        self.attach(
            preferred.map(|((alias, _), at)| (alias.result.opcode, AliasId(at))),
            |to| &mut to.preferred_aliases,
        );
        let roots = rules
            .iter()
            .zip(0..)
            .map(|(rule, at)| (rule.variants[0].pattern.opcode, RuleId(at)));
        self.attach(roots, |to| &mut to.rules);
        self.attach(short_forms, |to| &mut to.short_forms);
        (aliases.into_iter().map(|(alias, _)| alias).collect(), rules)
    }

    fn attach<T>(
        &mut self,
        entries: impl IntoIterator<Item = (Opcode, T)>,
        list: fn(&mut Instruction) -> &mut &'static [T],
    ) {
        let mut grouped = FxHashMap::<_, Vec<T>>::default();
        for (opcode, entry) in entries {
            grouped.entry(opcode).or_default().push(entry);
        }
        for (opcode, entries) in grouped {
            *list(&mut self.instructions[opcode.index()]) = entries.leak();
        }
    }

    fn into_isa(
        mut self,
        set: Def,
        aliases: Vec<Alias>,
        rules: Vec<Rule>,
        mistakes: &mut Mistakes<'a>,
    ) -> Result<Isa, Error> {
        let records = self.records;
        let all = |class| defs(records, class);
        let features = mistakes.each(all("Feature"), |def| self.feature(def));
        let relocations = mistakes.each(all("Relocation"), |def| self.relocation(def));
        let recipes = mistakes.each(all("ConstantRecipe"), |def| self.recipe(def));
        let frozen_sequences =
            mistakes.each(all("FrozenSequence"), |def| self.frozen_sequence(def));
        let errata = mistakes.each(all("Erratum"), |def| self.erratum(def));
        let hardware_loops = mistakes.each(all("HardwareLoop"), |def| self.hardware_loop(def));
        let mut compounds = mistakes.each(all("Compound"), |def| self.compound(def));
        compounds.extend(mistakes.each(all("ListTransfer"), |def| self.list_transfer(def)));
        let lowering = mistakes.require(self.lowering(set))?;
        mistakes.require(self.add_variations(&lowering, &compounds))?;
        let signings = mistakes.each(all("ReturnAddressSigning"), |def| self.signing(def));
        let landing_pads = mistakes.each(all("LandingPads"), |def| {
            def.get("Members").each(|item| self.bare_opcode(item))
        });
        let banks = mistakes.each(all("RegisterBank"), |def| self.bank(def));
        let system_call = mistakes
            .each(self.tables.system_calls.defs.clone(), |def| {
                self.system_call(def)
            })
            .pop();
        let semihosting = mistakes
            .each(self.tables.semihostings.defs.clone(), |def| {
                self.semihosting(def)
            })
            .pop();
        let control_accesses = mistakes.each(all("ControlAccess"), |def| self.control_access(def));
        let counters = mistakes.each(all("ControlCounter"), host::counter);
        let formats = mistakes.each(all("EncodingFormat"), |def| self.format(def));
        let names =
            |table: &Table| &*Vec::from_iter(table.defs.iter().map(|def| keep(def.name()))).leak();
        let target = [("target", Sort::Symbol)];
        let assemble = move || {
            Ok(Isa {
                name: set.get("Name").text()?,
                address_width: self.address_width,
                is_big_endian: set.get("IsBigEndian").flag()?,
                instruction_size: self.instruction_size,
                elf_machine: set
                    .get("ElfMachine")
                    .optional(|item| item.within(0..=u16::MAX))?,
                triples: set.get("Triples").each(Item::text)?,
                harmless_options: set.get("HarmlessOptions").each(Item::text)?,
                harmless_features: set.get("HarmlessFeatures").each(Item::text)?,
                mnemonics: self.mnemonics(&aliases),
                syntax: self.assembler_syntax(set)?,
                convention: self.convention(only(self.records, "CallingConvention")?)?,
                system_call,
                semihosting,
                control_accesses: control_accesses.leak(),
                counters: counters.leak(),
                encodings: &[],
                decoders: &[],
                formats: formats.leak(),
                nop: self.template_over(set.get("Nop"), &[])?,
                jump: self.template_over(set.get("Jump"), &target)?,
                tail_call: set
                    .get("TailCall")
                    .optional(|item| self.template_over(item, &target))?,
                call: set
                    .get("Call")
                    .optional(|item| self.template_over(item, &target))?,
                linkages: set.get("Linkages").each(|item| self.linkage(item.def()?))?,
                sched_writes: names(&self.tables.writes),
                sched_reads: names(&self.tables.reads),
                registers: self.registers.leak(),
                classes: self.classes.leak(),
                features: features.leak(),
                immediates: self.immediates.leak(),
                addresses: self.addresses.leak(),
                keywords: self.keywords.leak(),
                relocations: relocations.leak(),
                instructions: self.instructions.leak(),
                aliases: aliases.leak(),
                recipes: recipes.leak(),
                rules: rules.leak(),
                match_states: &[],
                tiles: &[],
                frozen_sequences: frozen_sequences.leak(),
                errata: errata.leak(),
                hardware_loops: hardware_loops.leak(),
                compounds: compounds.leak(),
                lowering,
                pairs: self.pairs.leak(),
                signings: signings.leak(),
                landing_pads: landing_pads.concat().leak(),
                no_relaxation: set.get("NoRelaxation").each(Item::text)?,
                strict_alignment: set.get("StrictAlignment").each(Item::text)?,
                long_form: (
                    set.get("BeforeLongForm").each(Item::text)?,
                    set.get("AfterLongForm").each(Item::text)?,
                ),
                banks: banks.leak(),
            })
        };
        let isa = mistakes.require(assemble())?;
        mistakes.finish().map(|()| isa)
    }
}
