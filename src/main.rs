fn main() -> std::process::ExitCode {
    psqa::cli::main()
}
