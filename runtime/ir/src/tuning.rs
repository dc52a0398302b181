//! The numbers that decide what pays, each with its reason. None affects whether the output is right.
//! Limits that only bound the optimizer's own time stand beside their algorithms.

// Frequencies, where no compiler gave them.

/// How often a loop is taken to go round for each entry.
pub const ITERATIONS: f32 = 10.0;
/// An innermost loop that counts up to a limit, and calls nothing, mostly walks over an array.
pub const ARRAY_ITERATIONS: f32 = 32.0;
/// A long loop must not make all the rest of its function count for nothing.
pub const MOST_ITERATIONS: f32 = 40.0;
/// No way out of a branch is taken to be rarer.
pub const RAREST_BRANCH: f32 = 0.001;
/// A loop's guard mostly lets it run.
pub const ODDS_OF_A_LOOP: f32 = 4.0;
/// A way that calls or returns often handles an error.
pub const ODDS_OF_CALL_OR_RETURN: f32 = 0.6;
/// Values tend to be unequal and positive.
pub const ODDS_OF_TYPICAL_VALUES: f32 = 1.6;
/// Values seldom saturate, and the high words of two long numbers are seldom the same.
pub const RARE_WAY: f32 = 0.1;

// Whole candidates.

/// The share of a result's delay that scheduling is expected not to hide.
pub const EXPOSED_LATENCY: f64 = 0.25;
/// Users of `-O3` have room, but a copy that gains nothing still costs cache.
pub const WEIGHT_OF_SIZE_AT_O3: f64 = 0.015;
/// Below `-O3`, twice the bytes must save a tenth of the cycles, so that firmware still fits.
pub const WEIGHT_OF_SIZE: f64 = 0.1;
/// A draft whose score is further behind than this is not worth reordering.
pub const HOPELESS_DRAFT: f64 = 0.02;
/// Spills count again by their number, since the guess that their blocks are cold may be wrong.
pub const WEIGHT_OF_SPILLS: f64 = 0.1;

// Layout and code motion.

/// How much more an edge counts if the input fell through it: its compiler knew more than we do.
pub const FALL_THROUGH_BONUS: f32 = 1.3;
/// From so many cycles on, an instruction costs more than saving a register for its result.
pub const DEAR_INSTRUCTION: f64 = 2.5;
/// How many times as often as the loop is entered a block must run, to be worth a register.
pub const LICM_GAIN: f32 = 1.5;
/// The same, where that register would have to be saved.
pub const LICM_GAIN_ACROSS_CALLS: f32 = 4.0;
/// The same, where a value that the loop does not read would be spilled around it.
pub const LICM_GAIN_BY_SPILLING: f32 = 6.0;
/// A block that runs in fewer of a loop's iterations may spill to make room for an invariant.
pub const LICM_BUSY_BLOCK: f32 = 0.15;
/// A value sinks to a block that runs at most this share as often: a smaller gap may be a wrong guess.
pub const SINK_COLDER: f32 = 0.8;
/// Holding more values than this would cost spills.
pub const REMEMBERED_LOADS: usize = 20;

// Superblocks.

/// A block that runs in a smaller share of a loop's iterations is off its hot path.
pub const HOT_PATH_SHARE: f32 = 0.25;
/// The hot path becomes a loop of its own only if this share of its runs go round again.
pub const HOT_PATH_STAYS: f32 = 0.65;
/// A join is copied for its other predecessors if one brings this share of its runs.
pub const SUPERBLOCK_SHARE: f32 = 0.6;
/// The cycles that a path is counted on to save for each join that it no longer has.
pub const SUPERBLOCK_SAVING: f32 = 0.5;

// Loops.

/// A loop that is entered less often than this, for each call, is not worth any bytes.
pub const COLDEST_LOOP: f32 = 0.005;
/// Unless the user says otherwise, a function may grow by these bytes, or by a quarter if that is more.
pub const LOOP_GROWTH: u32 = 2048;
/// For each cycle that an iteration saves, the unrolled loop may have this many instructions.
pub const UNROLL_INSTRUCTIONS_PER_CYCLE: f32 = 14.0;
/// The cycles that the tests around an unrolled loop with a remainder add to each entry.
pub const UNROLL_GUARDS: f32 = 7.0;
/// As `UNROLL_INSTRUCTIONS_PER_CYCLE`, for a loop with no count, which is often short.
pub const UNCOUNTED_INSTRUCTIONS_PER_CYCLE: f32 = 12.0;
/// Below `-O3`, the bytes that a loop may grow by for each cycle that its tests cost in a call. Only the
/// inner loops of nests, and long counts, earn any.
pub const UNROLL_BYTES_PER_CYCLE_AT_O2: f32 = 0.02;
pub const MOST_UNROLL_BYTES_AT_O2: u32 = 96;
/// How much of an iteration's idle time the next one's instructions are thought to fill.
pub const UNROLL_IDLE_SHARE: f32 = 0.5;
/// A longer wait is a recurrence or a division, which copies do not hide.
pub const UNROLL_MOST_IDLE: f32 = 8.0;
/// With fewer accesses than this, a family's indexed addresses are not worth a pointer.
pub const FEWEST_INDEXED: usize = 3;
/// A loop with fewer iterations does not earn back what its count costs.
pub const HARDWARE_LOOP_ITERATIONS: f32 = 3.75;
/// How often the old test is thought to find that iterations remain.
pub const HARDWARE_LOOP_RECOUNTS: f32 = 0.01;
/// The share of an iteration's cycles that pays for a prologue and an epilogue.
pub const PIPELINING_GAIN: f32 = 0.08;

// Nests.

/// A plan is priced for a second count too. A lone loop that matters is long, a row may be short, and the
/// loops below the third of a nest mostly walk over a small window.
pub const LONG_ARRAY: f32 = 256.0;
pub const SHORT_ROW: f32 = 10.0;
pub const SHORT_WINDOW: f32 = 4.0;
/// The share of a nest's cycles that a plan must save, beyond what unrolling alone would.
pub const NEST_GAIN: f32 = 0.1;
/// The cycles that the guards and the count of an inner loop take at each entry, where no nest is made.
pub const INNER_TESTS: f32 = 4.0;
/// How often a test before a nest is thought to send control to the original.
pub const FAILED_TESTS: f32 = 0.05;
/// How often an array of bytes or halves is thought to start at a word.
pub const ALIGNED_ARRAYS: f32 = 0.75;
/// How often two arrays are thought to evict each other from a direct-mapped cache. Sizes that are powers
/// of two make that far more likely than chance would.
pub const CACHE_CONFLICTS: f32 = 0.1;
/// The share of a strided loop's lines that are thought to stay in the cache until it runs again.
pub const LINES_KEPT: f32 = 0.5;
/// The iterations of a tile. So many lines stay in a cache even where a stride uses few of its sets.
pub const TILE: i64 = 8;
/// The cycles of each iteration that a value costs if it has no register.
pub const SPILL_IN_A_LOOP: f32 = 2.0;

// Calls.

/// Estimated frequencies are not believed beyond this.
pub const HEAVIEST_CALL: f64 = 16.0;
/// A copy that takes room must save this share of its callee's cycles.
pub const INLINING_SHARE: f64 = 0.04;
/// A tail call needs an epilogue of its own, which a rarer one does not earn.
pub const RAREST_TAIL_CALL: f32 = 0.2;
/// The largest share of runs that are taken to be a function's calls of itself.
pub const MOST_RECURSIVE: f32 = 0.9;

/// What a value costs in each call if a callee takes its register. It may not be needed again for long.
pub const SPILL_ROUND_A_CALL: f64 = 1.0;
/// How much more the callers' new saves and spills count than the saves that the callee drops.
pub const CONVENTION_CAUTION: f64 = 1.25;

// Selection.

/// What a cycle counts for beside an instruction's worth of bytes, when size is the aim.
pub const CYCLE_FOR_SIZE: f64 = 0.01;
/// What a register that holds a constant throughout a loop costs, in instructions of each iteration.
pub const HELD_CONSTANT: f64 = 0.2;
/// What any new instruction costs beyond its price, so that a tie changes nothing.
pub const RELUCTANCE: f64 = 0.002;
/// What a constant costs in a loop, out of which it can be hoisted, as a share of its price.
pub const LOOP_CONSTANT: f64 = 0.2;
/// The least that a change must save, since the probabilities are guesses.
pub const IF_CONVERSION_MARGIN: f64 = 0.1;

// Scheduling and allocation.

/// The cycles in each call of a function that a copy of an instruction must save.
pub const PRICE_OF_A_COPY: f32 = 2.0;
/// How much more a loss counts than a gain, where a wrong guess of the weights could turn the sign.
pub const TRACE_CAUTION: f32 = 1.5;
/// A block that runs more often in each call is in a loop, and repays a longer search.
pub const HOT_BLOCK: f32 = 4.0;
/// What a cycle that a false dependence adds to a block's longest path counts for. Other work may hide it.
pub const FALSE_DEPENDENCE: f32 = 0.05;
/// Another allocator is tried only where this share of the cycles goes on copies, spills and saves.
pub const ALLOCATION_OVERHEAD: f64 = 0.01;
/// A rarer edge gets a block for its copies, so that the usual way does not run them.
pub const RARE_EDGE: f32 = 0.3;
/// A prologue moves down only if fewer calls than this reach it, since each exit may need an epilogue.
pub const SHRINK_WRAPPING: f32 = 0.9;
/// What one more register in a pushed list costs, in short instructions. It takes only time and stack.
pub const LISTED_SAVE: f32 = 0.3;

// Size.

/// The bytes that a jump to a routine and back must save, for each time that it runs in a call.
pub const BYTES_PER_DETOUR: f32 = 0.03;
/// From so many instructions on, values may compete for the registers of short encodings.
pub const CROWDED_FUNCTION: usize = 40;
/// The share of its bytes that a function must lose by sharing those registers out in another way.
pub const YIELDING_GAIN: f64 = 0.015;
/// A computation that gets fixed registers must be long enough to earn its jumps and its copies.
pub const SHORTEST_ALIKE: usize = 14;
pub const ALIKE_INSTRUCTIONS_PER_COPY: usize = 4;
/// The share of its function's bytes that this must save, since both estimates are rough.
pub const ALIKE_GAIN: f64 = 0.03;
/// What a byte counts for beside a cycle of each call, when registers are chosen for speed.
pub const BYTE_FOR_SPEED: f32 = 0.01;
/// Blocks that are guessed to be cold often are not, and aligning one takes a byte on average.
pub const PADDING_DISCOUNT: f64 = 0.2;

// Profiles.

/// Keeps a loop that was never seen to end finite.
pub const MOST_MEASURED_ITERATIONS: f32 = 1e5;
/// The functions that did this share of a profile's work are optimized for speed, and the rest for size.
pub const HOT_SHARE: f64 = 0.999;
/// By what share a program's cycles must fall at `-O3`, and below it, to pay for twice its bytes.
pub const MEASURED_WEIGHT_OF_SIZE_AT_O3: f64 = 0.055;
pub const MEASURED_WEIGHT_OF_SIZE: f64 = 0.3;
/// An instruction stands for its block if their estimated counts differ by less than this share.
pub const FAITHFUL_COPIES: f32 = 0.2;
/// The cycles of each iteration that the copies of a loop are counted on to save.
pub const HOPED_SAVING: f32 = 0.75;
/// A loop with no more iterations may vanish altogether, which saves twice as much.
pub const SHORT_LOOP: f32 = 8.5;
/// The cycles of an iteration that go on its test, its branch and its steps.
pub const LOOP_OVERHEAD: f32 = 5.0;
/// The cycles that a path is counted on to save by going round a branch.
pub const THREADING_SAVING: f32 = 3.0;
/// A loop whose mean count is within this share of a whole number is taken to have that count.
pub const STEADY_COUNT: f32 = 0.002;
/// A block that a profile shows to run less often than this in the whole run may be outlined.
pub const COLD_RUNS: f64 = 2.0;
/// The bytes of a program with fewer instructions are no dearer than those of one with so many: its
/// library and its data count for more.
pub const SMALLEST_PROGRAM: u64 = 8192;
