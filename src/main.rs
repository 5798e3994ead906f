//! The `allot` program.

fn main() -> std::process::ExitCode {
    allot::main()
}
