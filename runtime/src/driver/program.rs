//! Builds and analyzes every function of a file, without changing any.

use super::Error;
use crate::analysis::cfg::Cfg;
use crate::analysis::loops::Loops;
use crate::analysis::summary::{Analyzed, Summaries};
use crate::analysis::{frame, frequency, privacy};
use crate::asm::{Source, Symbol};
use crate::ir::{self, Assumptions, Flags, Function, FunctionId, Inst, TransferKind, Unit};
use crate::machine::{RegSet, Target};
use crate::options::Options;
use rayon::prelude::*;

/// Routines of the C and C++ libraries that never return.
const NEVER_RETURN: [&str; 14] = [
    "abort",
    "exit",
    "_exit",
    "_Exit",
    "longjmp",
    "_longjmp",
    "siglongjmp",
    "__longjmp_chk",
    "__assert_fail",
    "__assert_func",
    "__stack_chk_fail",
    "__cxa_throw",
    "__cxa_rethrow",
    "_Unwind_Resume",
];

pub struct Program<'a> {
    pub target: &'a Target,
    pub source: &'a Source<'a>,
    pub unit: &'a Unit,
    pub options: &'a Options,
    /// `None` for one that must stay untouched. Each needs [`Program::prepare`] before use.
    pub functions: Vec<Option<Analyzed>>,
    /// Why each untouched function is so.
    pub refusals: Vec<Option<&'static str>>,
    pub summaries: Summaries<'a>,
    /// How many calls keep each function in the file; 0 if it stays whatever they do.
    pub owners: Vec<u32>,
}

impl<'a> Program<'a> {
    pub fn new(
        target: &'a Target,
        source: &'a Source<'a>,
        unit: &'a Unit,
        options: &'a Options,
    ) -> Result<Program<'a>, Error> {
        let named = |name: &String| {
            target
                .register(name.as_bytes())
                .ok_or_else(|| Error::UnknownRegister(name.clone()))
        };
        let reserved = options
            .reserved
            .iter()
            .map(named)
            .collect::<Result<RegSet, Error>>()?;
        if options.hardware_loops && target.isa.hardware_loops.is_empty() {
            return Err(Error::NoHardwareLoops(target.core.name));
        }
        let assumptions = Assumptions {
            no_volatile: options.assume_no_volatile,
            no_barriers: options.assume_no_barriers,
            reserved,
        };
        let built: Vec<_> = (0..unit.extents.len() as u32)
            .into_par_iter()
            .map(|id| ir::build(target, source, unit, FunctionId(id), assumptions))
            .collect();
        let refusals = built
            .iter()
            .map(|each| each.as_ref().err().copied())
            .collect();
        let may_return: Vec<bool> = built
            .iter()
            .map(|each| each.as_ref().map_or(true, may_return))
            .collect();
        let never_returns = |name: Symbol| match unit.function_named(name) {
            Some(callee) => !may_return[callee.index()] && !unit.is_replaceable(source, name),
            None => NEVER_RETURN
                .iter()
                .any(|known| known.as_bytes() == source.symbols[name].name),
        };
        let analyze = |mut function: Function| {
            for block in function
                .blocks
                .iter_mut()
                .filter(|_| source.is_compiler_output)
            {
                let callee = block
                    .insts
                    .last()
                    .filter(|last| last.is_call())
                    .and_then(|call| call.operands.iter().find_map(|operand| operand.symbol()));
                block.next = block
                    .next
                    .filter(|_| !callee.is_some_and(|callee| never_returns(callee.symbol)));
            }
            let frame = frame::analyze(target, &mut function, source.is_compiler_output)
                .inspect_err(|reason| _ = function.restriction.get_or_insert(reason))
                .ok();
            Analyzed { function, frame }
        };
        let mut functions: Vec<Option<Analyzed>> = built
            .into_par_iter()
            .map(|each| each.ok().map(analyze))
            .collect();
        let summaries = Summaries::new(target, source, unit, &mut functions);
        for each in functions.iter_mut().flatten() {
            if let Some(frame) = &mut each.frame {
                frame::withdraw_escape(&each.function, frame);
            }
        }
        Ok(Program {
            target,
            source,
            unit,
            options,
            functions,
            refusals,
            summaries,
            owners: crate::passes::file::owners(target, source, unit),
        })
    }

    /// Brings a function up to date with its callees' summaries, and works out its weights and private slots.
    pub fn prepare(&self, analyzed: &mut Analyzed) {
        let (target, function) = (self.target, &mut analyzed.function);
        self.summaries.fill_all(function);
        let cfg = Cfg::new(function);
        let loops = Loops::new(function, &cfg);
        frequency::estimate(target, function, &cfg, &loops);
        if let Some(frame) = &mut analyzed.frame {
            frame.arguments_end = privacy::mark_private(target, function, &cfg, frame);
        }
        privacy::freeze_delay_loops(target, function, &loops);
        // Debuggers and unwinders read the frame pointer, even where the code does not.
        let convention = &target.isa.convention;
        let may_have_one = analyzed
            .frame
            .as_ref()
            .is_none_or(|frame| frame.has_frame_pointer);
        let sets_frame_pointer = |inst: &Inst| {
            let sum = inst
                .sum(target)
                .map(|(to, from, _)| (to, from))
                .or_else(|| inst.copied(target));
            sum.is_some_and(|(to, from)| {
                to.physical() == convention.frame_pointer && from == convention.stack_pointer.into()
            })
        };
        for inst in function
            .insts_mut()
            .filter(|inst| may_have_one && sets_frame_pointer(inst))
        {
            inst.flags.set(Flags::KEPT, true);
        }
    }
}

fn may_return(function: &Function) -> bool {
    let leaves = |inst: &Inst| {
        inst.transfer
            .as_ref()
            .is_some_and(|transfer| transfer.kind != TransferKind::Call || transfer.is_opaque)
    };
    function.laid_out().any(|(_, block)| block.falls_out) || function.insts().any(leaves)
}
