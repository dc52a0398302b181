//! The options of gcc's and clang's compilers proper that promise nothing which the assembly and the
//! facts do not show. Each also stands for its `-fno-` or `-mno-` form.

use tdopt_asm::pattern::is_among;

const FILES_AND_MESSAGES: &str = "-o -x -A* -C -CC -D* -H -I* -M* -P -U* -W* -R* -w -v -quiet -version \
    -cc1 -emit-obj -S -i* -c-isystem -cxx-isystem -nostd* -nobuiltininc -undef -remap -trigraphs \
    -pedantic* -aux* -dumpbase* -dumpdir -dp -dP -dA -dD -da -main-file-name -resource-dir \
    -dependency-* -sys-header-deps -module-file-deps -header-include-* -serialize-diagnostic-file \
    -disable-free -clear-ast-before-backend -disable-llvm-verifier -discard-value-names --sysroot=* \
    -source-date-epoch -opt-record-* -stack-usage-file -fstack-usage -fcallgraph-info* -fdump-* \
    -fstack-size-section -fwarn-stack-size=* -fopt-info* -fsave-optimization-record* -ftime-* -fmem-report* \
    -fdiagnostics-* -fcolor-diagnostics -fansi-escape-codes -fcaret-diagnostics* -fshow-* -fmessage-length* \
    -ferror-limit -f*-errors=* -fspell-checking* -ftabstop* -ftemplate-backtrace-limit* -fmacro-backtrace-limit* -ftrack-macro-expansion* \
    -ffile-prefix-map=* -fmacro-prefix-map=* -fworking-directory -fpreprocessed -fdirectives-only -fpch-* \
    -fexec-charset=* -finput-charset=* -fwide-exec-charset=* -fextended-identifiers -fdollars-in-identifiers -fcanonical-system-headers -fanalyzer* \
    -fverbose-asm -fident -Qn -Qy -frecord-* -record-command-line -frandom-seed=* -fchecking* \
    -fintegrated-as -fcrash-diagnostics* -f*-include-depth=* -ffile-reproducible -fskip-odr-check-in-gmf \
    -freport-bug -fcompare-debug* -fpretty-templates -no-integrated-as -fautolink";

const LANGUAGE: &str = "-std=* -ansi -traditional-cpp -pthread -fgnu* -fms-* -fplan9-extensions -fasm -fasm-blocks \
    -ffreestanding -fhosted -fbuiltin* -fcommon -fsigned-* -funsigned-* -fshort-* -fchar8_t -fwchar-type=* \
    -fpack-struct* -fstrict-* -fwrapv* -ftrapv* -fpermissive -flax-vector-conversions* -fexceptions \
    -fcxx-exceptions -frtti* -fthreadsafe-statics -fuse-cxa-* -fuse-init-array -fregister-global-dtors-* \
    -fsized-deallocation -faligned-* -fcheck-new -fconcepts* -fcoroutines* -fcoro-* -fconstexpr-* \
    -ftemplate-* -fbracket-depth* -felide-* -fimplicit-* -fenforce-eh-specs -fnothrow-opt -faccess-control \
    -foperator-names -fdeprecated* -fabi-* -fclang-abi-compat=* -fnew-* -fweak -fextern-tls-init \
    -fdeclone-ctor-dtor -mconstructor-aliases -fmodules* -fmodule-* -fcxx-modules -fopenmp* -fno-openacc -fblocks \
    -fassume-* -ftrivial-auto-var-init* -fzero-init* -f*-type-align=* -ffixed-point -fdigraphs -ftrigraphs \
    -ffinite-loops -ftree-* -fforce-enable-int128 -fdeclspec -mthread-model -mms-bitfields -fpointer-tbaa \
    -relaxed-aliasing -no-struct-path-tbaa -no-pointer-tbaa -fdelete-null-pointer-checks -flifetime-dse* \
    -f*-struct-return -fcond-mismatch -funconstrained-commons -fnonansi-builtins -fimplement-inlines \
    -fext-numeric-literals -fforce-emit-vtables -fknr-functions -fexperimental-library -fsso-struct=* \
    -ffine-grained-bitfield-accesses";

const ARITHMETIC: &str = "-ffast-math -fmath-errno -f*-math -ffinite-math-only -funsafe-math-optimizations -ffp-* -fexcess-precision=* -ffloat* \
    -fsignaling-nans -fsingle-precision-constant -fcx-* -fapprox-func -fdenormal-* -complex-range=* \
    -fcomplex-arithmetic=* -menable-no-* -mreassociate -mfloat-abi* -msoft-float";

const OUTPUT: &str = "-g* -debug* -dwarf-* -split-dwarf-* -fdebug-* -fdwarf* -fvar-tracking* -feliminate-unused-* \
    -femit-* -fmerge-* -fstandalone-debug -fforce-dwarf-frame --compress-debug-sections* -funwind-tables* -fasynchronous-unwind-tables \
    -fpic -fPIC -fpie -fPIE -pic-* -mrelocation-model -fplt -fsemantic-interposition -fhalf-no-semantic-* \
    -fdirect-access-external-data -fvisibility* -fapply-global-visibility-* -ftls-model=* -femulated-tls \
    -enable-tls* -mtls-dialect=* -ffunction-sections -fdata-sections -funique-* -fsection-anchors \
    -faddrsig -fbinutils-version=* -fleading-underscore -ftoplevel-reorder -funit-at-a-time -fkeep-* \
    -falign-* -function-alignment -flimit-function-alignment -f*-function-alignment=* -fjump-tables \
    -fbit-tests -fwhole-program  -fuse-l* -ffat-lto-objects -flto-* -static-define \
    -triple -target-cpu -tune-cpu -target-abi -march=* -mabi=* -mcpu=* -mtune=* -mcmodel=* -mlittle-endian \
    -mbig-endian -mrelax-all -mnoexecstack -massembler-* -mincremental-linker-compatible -disable-red-zone \
    -no-implicit-float -mframe-pointer=* -fomit-frame-pointer -momit-leaf-frame-pointer";

/// The audit keeps what these add.
const INSTRUMENTS: &str = "-fstack-protector* -stack-protector* -mstack-protector-guard* -fsanitize* -fasan-* \
    -fprofile* -fcoverage-* -coverage-* -ftest-coverage -fbranch-probabilities -fauto-profile* \
    -finstrument-function*";

const OPTIMIZERS: &str = "-O* --param* -fipa-* -fsched* -fsel-sched-* -fselective-scheduling* -fmodulo-sched* \
    -fgcse* -fcse-* -floop-* -fgraphite* -fira-* -flra-* -finline* -findirect-inlining -fearly-inlining \
    -fpartial-inlining -funroll-* -fpeel-loops -funswitch-loops -fsplit-* -fmove-loop-* -fvect-* -fsimd-* \
    -vectorize-* -freorder-* -fthread-jumps -fcrossjumping -fif-conversion* -fpeephole* -fdce -fdse -fweb \
    -fivopts -fdevirtualize* -fshrink-wrap* -fcaller-saves -fcombine-stack-adjustments -fcompare-elim \
    -fconserve-stack -fcprop-registers -fdefer-pop -fdelayed-branch -fexpensive-optimizations -ftracer \
    -fforward-propagate -fguess-branch-probability -fhoist-adjacent-loads -fcode-hoisting -foptimize-* \
    -fisolate-erroneous-paths-* -frename-registers -frerun-cse-after-loop -fpredictive-commoning -free \
    -fprefetch-loop-arrays -fssa-* -fstore-merging -fvariable-expansion-* -fversion-loops-* -fvpt \
    -fauto-inc-dec -fbranch-count-reg -ffunction-cse -faggressive-loop-optimizations -fstack-reuse=* \
    -fallow-store-data-races -fprintf-return-value -flive-range-shrinkage -fstdarg-opt -fallocation-dse \
    -fdelete-dead-exceptions -freschedule-modulo-scheduled-loops -fstrength-reduce -fforce-addr \
    -mllvm=-inline-threshold=* -mllvm=-unroll-* -mllvm=-enable-misched* -mllvm=-enable-post-misched* \
    -mllvm=-*-add-build-attributes -mllvm=-generate-arange-section -mllvm=-enable-machine-outliner* \
    -mllvm=*-enable-global-merge* -mllvm=-global-isel* -mllvm=-generate-type-units \
    -mllvm=-function-sections* -mllvm=-data-sections* -mllvm=-debugger-tune=* -mllvm=-enable-tls* \
    -mllvm=-emulated-tls* -mllvm=-import-instr-limit=*";

pub(super) fn includes(option: &str) -> bool {
    let lists = [
        FILES_AND_MESSAGES,
        LANGUAGE,
        ARITHMETIC,
        OUTPUT,
        INSTRUMENTS,
        OPTIMIZERS,
    ];
    lists.iter().any(|list| is_among(option, list))
}
