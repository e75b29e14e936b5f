fn main() -> std::process::ExitCode {
    verger::cli::main()
}
