//! The `shardlab` program.

fn main() -> std::process::ExitCode {
    shardlab::command_line()
}
