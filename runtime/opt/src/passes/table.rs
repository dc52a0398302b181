//! Every pass, in the order in which they run.

use super::{Context, calls, file, flow, global, local, loops, select, timing};
use crate::options::Level;
use tdopt_ir::Function;
use tdopt_ir::ssa::SsaFunction;

/// The code that a pass works on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Stage {
    /// A lifted function in SSA form. The result is tidied after each pass.
    Values,
    /// The same, for the transformations of nests, which one search chooses among. The result is one
    /// more candidate.
    Nests,
    /// The same, for passes that may not pay once registers are allocated. The function is also
    /// finished without them, and the cheaper result is kept.
    Loops,
    /// The same, for the passes that come last before allocation.
    Selection,
    /// The same, after selection, for a pass whose result is one more candidate.
    Overlap,
    /// Steps that the search takes in several ways. Any pass above brings the allocator with it.
    Allocation,
    /// Physical registers and open jumps, in a function that is understood as a whole.
    Flow,
    /// Physical registers and closed jumps, in any function that may be touched.
    Blocks,
    /// The same, for searches that take too long for any but the best form of the function.
    Final,
    /// The same, for the form that is kept.
    Padding,
    /// The same, after any change. A candidate that one of these cannot repair is dropped.
    Fixups,
    /// A copy of the finished function, which becomes what the assembler takes. No analysis holds for it.
    Lowering,
    /// The text of the whole file, once its functions are finished.
    File,
}

/// Each says whether it changed anything.
pub(crate) enum Run {
    Ssa(fn(&mut Context, &mut SsaFunction) -> bool),
    Physical(fn(&mut Context, &mut Function) -> bool),
    Fallible(fn(&mut Context, &mut Function) -> Option<bool>),
    File(fn(&mut file::File) -> bool),
    /// It gives a function of another type, or several, so the search calls it.
    Search,
}

/// It runs whenever its stage does, and cannot be chosen.
const REQUIRED: &[Level] = &[];
const ALWAYS: &[Level] = &[Level::O1, Level::O2, Level::O3, Level::Os];
const NOT_FOR_SIZE: &[Level] = &[Level::O1, Level::O2, Level::O3];
const WHOLE: &[Level] = &[Level::O2, Level::O3, Level::Os];
const FOR_SPEED: &[Level] = &[Level::O2, Level::O3];
const FOR_SIZE: &[Level] = &[Level::Os];
const AT_O3: &[Level] = &[Level::O3];

pub struct Row {
    pub name: &'static str,
    pub summary: &'static str,
    pub levels: &'static [Level],
    pub(crate) stage: Stage,
    pub(crate) run: Run,
}

macro_rules! passes {
    ($(#[doc = $summary:literal] $pass:ident, $name:literal, $levels:ident, $stage:ident, $kind:ident$(($run:path))?;)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum Pass {
            $(#[doc = $summary] $pass,)*
        }

        pub(super) static TABLE: &[(Pass, Row)] = &[$((Pass::$pass, Row {
            name: $name,
            summary: $summary.trim_ascii(),
            levels: $levels,
            stage: Stage::$stage,
            run: Run::$kind$(($run))?,
        }),)*];
    };
}

passes! {
    /// Turn registers and private slots into SSA values
    Lift, "lift", REQUIRED, Values, Search;
    /// Copy small functions of the file into their callers
    Inline, "inline", WHOLE, Values, Ssa(calls::inline);
    /// Turn calls before a return into jumps, and tail recursion into loops
    TailCalls, "tail-calls", WHOLE, Values, Ssa(calls::tail_calls);
    /// Propagate constants, bits and ranges; number values; fold offsets into accesses
    Simplify, "simplify", WHOLE, Values, Ssa(global::simplify);
    /// Remove redundant loads and overwritten stores, among accesses that are free
    Memory, "memory", WHOLE, Values, Ssa(global::memory);
    /// Replace short branches, constant tables and sums by instructions that behave the same
    RecognizeEarly, "recognize-early", WHOLE, Values, Ssa(select::behaviour::early);
    /// Thread jumps through decided branches, and rotate loops that test at the top
    Thread, "thread", WHOLE, Values, Ssa(global::thread);
    /// With a profile, test for a switch's usual case before the jump through its table
    HotCases, "hot-cases", FOR_SPEED, Values, Ssa(global::test_hottest_cases);
    /// Multiply and divide by constants in the core's cheapest way
    Arithmetic, "arithmetic", WHOLE, Values, Ssa(global::arithmetic);
    /// Replace small branches by bounds, conditional moves or masks
    IfConvert, "if-convert", WHOLE, Values, Ssa(select::convert_branches);
    // After `if-convert`, so that the constants of its arms leave their loops.
    /// Move invariant work out of loops, while registers last
    Hoist, "hoist", FOR_SPEED, Values, Ssa(global::hoist);
    /// Move computations down to the colder blocks that need them
    Sink, "sink", FOR_SPEED, Values, Ssa(global::sink);
    /// Step values round a loop in place of computing them, and drop needless counters
    Induction, "induction", WHOLE, Values, Ssa(loops::reduce);
    /// Test the guards and counts of a nest's inner loops once, before it
    Version, "version", AT_O3, Nests, Search;
    /// Keep a loop's accumulators, and values that it would load again, in registers
    ScalarReplacement, "scalar-replacement", AT_O3, Nests, Search;
    /// Make one loop of a perfect nest whose rows follow each other in memory
    Collapse, "collapse", AT_O3, Nests, Search;
    /// Exchange two loops of a perfect nest, so that the inner one walks along its arrays
    Interchange, "interchange", AT_O3, Nests, Search;
    /// Take an inner loop a few iterations at a time, so that its lines stay in the data cache
    Tile, "tile", AT_O3, Nests, Search;
    /// Make one loop of neighbours that have the same count
    Fuse, "fuse", AT_O3, Nests, Search;
    /// Split a loop, where a part then packs better or needs fewer registers
    Fission, "fission", AT_O3, Nests, Search;
    /// Unroll an outer loop, and run the copies of its inner loops as one
    Jam, "jam", AT_O3, Nests, Search;
    /// Work on bytes and halves a word at a time, with the core's packed instructions
    Vectorize, "vectorize", AT_O3, Nests, Search;
    /// Start the loads of several iterations together, array by array
    GroupLoads, "group-loads", AT_O3, Nests, Search;
    /// In a loop with branches, start each iteration's loads during the one before
    PipelineBranches, "pipeline-branches", AT_O3, Nests, Search;
    /// With a profile, make the hot path round a loop a loop of its own
    HotPaths, "hot-paths", FOR_SPEED, Loops, Ssa(loops::separate);
    /// Copy a loop for each way of a branch that never changes in it
    Unswitch, "unswitch", AT_O3, Loops, Ssa(loops::unswitch);
    /// Put a loop's first iteration before it, where only that iteration takes some branch
    Peel, "peel", AT_O3, Loops, Ssa(loops::peel);
    /// Unroll loops, in full or with a remainder, and fold their steps into offsets
    Unroll, "unroll", FOR_SPEED, Loops, Ssa(loops::unroll);
    /// With a profile, copy the joins of hot paths for their side entrances
    Superblocks, "superblocks", FOR_SPEED, Loops, Ssa(global::superblocks);
    /// Cover the code's semantics with the cheapest instructions that the core has
    Select, "select", WHOLE, Selection, Ssa(select::run);
    /// Replace any piece of the data flow by an instruction that behaves the same
    Recognize, "recognize", WHOLE, Selection, Ssa(select::behaviour::late);
    /// Move computations above a branch that waits for a load
    Speculate, "speculate", FOR_SPEED, Selection, Ssa(global::speculate);
    /// With --hardware-loops, let the core count loops of one block
    HardwareLoops, "hardware-loops", FOR_SPEED, Selection, Ssa(loops::count_down);
    /// Overlap the iterations of one-block loops, by modulo scheduling
    Pipeline, "pipeline", AT_O3, Overlap, Ssa(loops::pipeline);
    /// Schedule before allocation, for latency or for fewer live values
    Prepass, "prepass", WHOLE, Allocation, Search;
    /// Allocate registers again, and rebuild the frame
    Allocate, "allocate", WHOLE, Allocation, Search;
    /// Also colour hot functions by priority, adding only false dependences that cost nothing
    Priority, "priority", FOR_SPEED, Allocation, Search;
    /// Also solve for the cheapest allocation of small hot functions
    ExactAllocation, "exact-allocation", AT_O3, Allocation, Search;
    /// Give repeated computations the same registers, so that `outline` can share them
    Alike, "alike", FOR_SIZE, Allocation, Search;
    /// Move a local function's saves to the callers that call it in a loop
    Conventions, "conventions", FOR_SPEED, Allocation, Search;
    /// Turn jumps into plain edges, and skip empty blocks
    OpenJumps, "open-jumps", REQUIRED, Flow, Physical(flow::open_jumps);
    /// Make blocks that end alike share their end; with a profile, cold ones at any level
    MergeTails, "merge-tails", FOR_SIZE, Flow, Physical(flow::merge_tails);
    /// Order blocks and invert branches so that the likely way falls through
    Layout, "layout", WHOLE, Flow, Physical(flow::layout);
    /// Copy short tails and dispatch code in place of jumps to them
    Duplicate, "duplicate", FOR_SPEED, Flow, Physical(flow::duplicate);
    /// Add the jumps that the layout needs
    CloseJumps, "close-jumps", REQUIRED, Flow, Physical(flow::close_jumps);
    /// Turn countdowns into hardware loops
    SetUpLoops, "set-up-loops", REQUIRED, Flow, Physical(loops::set_up);
    /// Merge the steps that build a number, and reuse numbers that a register holds
    MergeConstants, "merge-constants", ALWAYS, Blocks, Physical(local::merge_constants);
    /// Apply the description's rules, and drop needless copies, reloads, jumps and results
    Peephole, "peephole", ALWAYS, Blocks, Physical(local::peephole);
    /// Reorder each block for the pipeline, renaming short-lived values
    Schedule, "schedule", ALWAYS, Blocks, Physical(local::schedule);
    /// Set up the arguments of all calls in one order, so that more sequences repeat
    RegularOrder, "regular-order", FOR_SIZE, Blocks, Physical(local::regular_order);
    /// Write two instructions as one, where the description has such a compound
    Combine, "combine", WHOLE, Blocks, Physical(local::combine);
    /// Schedule across blocks: fill idle slots from below, and sink work past branches
    Trace, "trace", NOT_FOR_SIZE, Final, Physical(timing::trace);
    /// Search for the shortest order of each block that misses its lower bound
    Exact, "exact", NOT_FOR_SIZE, Final, Physical(timing::exact);
    /// Without interlocks, end each bundle and fill empty cycles
    Pad, "pad", REQUIRED, Padding, Physical(timing::pad);
    /// Part the neighbours that some processors get wrong
    Errata, "errata", REQUIRED, Fixups, Physical(timing::errata);
    /// Give each hardware loop its body's length
    SealLoops, "seal-loops", REQUIRED, Fixups, Fallible(loops::seal);
    /// Send a branch through a jump nearby, where that gives it a short form; with a profile, a rare one at any level
    ChainBranches, "chain-branches", FOR_SIZE, Fixups, Physical(flow::chain_branches);
    /// Keep the instructions that hot jumps go to within one fetched word
    Align, "align", FOR_SPEED, Fixups, Physical(flow::align);
    /// Give each branch that cannot reach a jump that can
    RelaxBranches, "relax-branches", REQUIRED, Fixups, Fallible(flow::relax);
    /// Make short arms of branches conditional, where instructions can take a condition
Predicate, "predicate", WHOLE, Lowering, Search;
/// Choose forms that set dead flags, and branches that also compare, where those are shorter
Shorten, "shorten", ALWAYS, Lowering, Search;
/// Fill delay slots from before their branches, or from where those go
FillSlots, "fill-slots", ALWAYS, Lowering, Search;
/// Remove the local functions that have lost their last caller
    RemoveUnused, "remove-unused", WHOLE, File, File(file::remove_unused);
    /// Keep one of each set of identical local functions
    FoldFunctions, "fold-functions", FOR_SIZE, File, File(file::fold_functions);
    /// Cut repeated sequences out into routines; with a profile, those of cold code at any level
    Outline, "outline", FOR_SIZE, File, File(file::outline);
    /// At -Os or with a profile, put functions that have their own sections near their callers
    OrderFunctions, "order-functions", WHOLE, File, File(file::order_functions);
}
