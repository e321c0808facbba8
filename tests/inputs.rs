//! Configs and placement tables, as a user of the library or the program gives them.

use shardlab::{Config, Scheme};

const TWO_POOLS: &str = "a:\n  servers:\n   - 10.0.0.1:11211:1\nb:\n  servers:\n   - 10.0.0.2:11211:3\n";

#[test]
fn a_config_may_be_text_as_windows_saves_it() {
    let text = format!("\u{feff}{}", TWO_POOLS.replace('\n', "\r\n"));
    let config = Config::from_text(&text, Some("a")).unwrap();
    assert_eq!(config.cluster.nodes()[0].name, "10.0.0.1:11211");
    let message = Config::from_text(&text, None).unwrap_err().to_string();
    assert!(message.contains("`pool`: a, b") && !message.contains("--"), "{message}");
}

#[cfg(feature = "cli")]
#[test]
fn the_program_asks_for_a_pool_by_its_flag() {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, TWO_POOLS).unwrap();
    let mut command = std::process::Command::new(env!("CARGO_BIN_EXE_shardlab"));
    let output = command.args(["locate", "key", "--config"]).arg(file.path()).output().unwrap();
    let message = String::from_utf8(output.stderr).unwrap();
    assert!(message.contains("a, b") && message.contains("--pool"), "{message}");
}

#[test]
fn a_broken_row_of_a_table_is_named_by_its_own_line() {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, "key,node\r\nk,a\r\n\r\nbroken\r\n").unwrap();
    let path = file.path().display().to_string().replace('\\', r"\\");
    let message = format!("table:path={path}").parse::<Scheme>().unwrap_err().to_string();
    assert!(message.contains("line 4: the row must give one key"), "{message}");
}
