fn main() -> std::process::ExitCode {
    tdopt_runtime::cli::main(tdopt::MACHINES, tdopt::CHIPS)
}
