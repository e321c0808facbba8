//! The `shardlab` program.

fn main() -> std::process::ExitCode {
    shardlab::__main()
}
