// The passes make many small vectors, and this saves a tenth of their time.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> std::process::ExitCode {
    tdopt_runtime::cli::main(tdopt::MACHINES, tdopt::CHIPS)
}
