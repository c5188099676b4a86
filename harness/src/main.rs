//! The `retrylab` program. All of its code is in the library next to this file.

fn main() -> std::process::ExitCode {
    retrylab::main()
}
