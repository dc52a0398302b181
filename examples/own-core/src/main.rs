include!(concat!(env!("OUT_DIR"), "/tdopt/mod.rs"));

fn main() -> std::process::ExitCode {
    tdopt_runtime::cli::main(MACHINES, CHIPS)
}
