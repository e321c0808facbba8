//! A scratch folder to run the program in.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Output, Stdio};

pub type Row = BTreeMap<String, String>;

/// A small experiment named `e`.
pub const SMALL: &str = r#"name = "e"
trials = 5
nodes = [4]
changes = ["add:1"]
[[scheme]]
kind = "ring"
vnodes = [1, 10, 100]
[[scheme]]
kind = "modulo"
[[workload]]
kind = "zipf"
keys = 2000
"#;

/// Returns every scheme but `mine`, which one test registers while the others run in the same process.
pub fn built_in_schemes() -> Vec<&'static str> {
    shardlab::Scheme::names().into_iter().filter(|&name| name != "mine").collect()
}

pub fn repository(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(path)
}

/// Builds the example `my_dx`, for `Sandbox::shell` to find. After a plain `cargo test` there is nothing left to build.
#[cfg(unix)]
pub fn build_example() {
    let profile = Path::new(env!("CARGO_BIN_EXE_shardlab")).parent().unwrap();
    let mut cargo = Command::new(env!("CARGO"));
    cargo.args(["build", "--quiet", "--example", "my_dx", "--target-dir"]).arg(profile.parent().unwrap());
    cargo.args(profile.ends_with("release").then_some("--release"));
    // Some build scripts would run again if they saw what cargo has set for this test.
    for (name, _) in std::env::vars()
        .filter(|(name, _)| name.starts_with("CARGO_PKG_") || name.starts_with("CARGO_MANIFEST_"))
    {
        cargo.env_remove(name);
    }
    assert!(cargo.current_dir(repository("")).status().unwrap().success());
}

pub fn parse_csv(bytes: &[u8]) -> Vec<Row> {
    csv::Reader::from_reader(bytes).deserialize().map(Result::unwrap).collect()
}

pub fn number(row: &Row, column: &str) -> f64 {
    row[column].parse().unwrap_or_else(|_| panic!("no {column} in {row:?}"))
}

/// The rows that match every `column=value` of `filter`, which are parted by spaces.
pub fn select<'a>(rows: &'a [Row], filter: &str) -> Vec<&'a Row> {
    let tests: Vec<_> = filter.split(' ').map(|test| test.split_once('=').unwrap()).collect();
    rows.iter().filter(|row| tests.iter().all(|(column, value)| row[*column] == *value)).collect()
}

pub fn one<'a>(rows: &'a [Row], filter: &str) -> &'a Row {
    let found = select(rows, filter);
    assert_eq!(found.len(), 1, "rows matching {filter}");
    found[0]
}

pub struct Sandbox(tempfile::TempDir);

impl Sandbox {
    pub fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    pub fn with(name: &str, contents: impl AsRef<[u8]>) -> Self {
        let sandbox = Self::new();
        sandbox.write(name, contents);
        sandbox
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, contents: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), contents).unwrap();
    }

    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    pub fn rows(&self, name: &str) -> Vec<Row> {
        parse_csv(self.read(name).as_bytes())
    }

    /// Every file under a folder, by its path from there.
    pub fn files(&self, folder: &str) -> BTreeMap<String, Vec<u8>> {
        let root = self.path(folder);
        let files = walkdir::WalkDir::new(&root)
            .into_iter()
            .map(Result::unwrap)
            .filter(|entry| entry.file_type().is_file());
        let name = |path: &Path| path.strip_prefix(&root).unwrap().to_str().unwrap().replace('\\', "/");
        files.map(|file| (name(file.path()), fs::read(file.path()).unwrap())).collect()
    }

    /// `arguments` are parted by spaces.
    pub fn command(&self, arguments: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_shardlab"));
        // The caller's terminal must not wrap the sentences that the tests look for.
        command.env_remove("COLUMNS");
        command.args(arguments.split(' ')).current_dir(self.0.path());
        command
    }

    /// Starts a run of `e`, and waits until it has written `bytes` of rows.
    pub fn start_writing(&self, arguments: &str, bytes: u64) -> Child {
        let mut run = self.command(arguments).stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
        let rows = self.path("results/.e.work/new/balance.csv");
        while !rows.metadata().is_ok_and(|file| file.len() > bytes) && run.try_wait().unwrap().is_none() {
            std::thread::sleep(std::time::Duration::from_millis(1));
        }
        run
    }

    pub fn finish(&self, arguments: &str, status: i32) -> Output {
        let output = self.command(arguments).output().unwrap();
        assert_eq!(
            output.status.code(),
            Some(status),
            "{arguments}: {}",
            String::from_utf8_lossy(&output.stderr)
        );
        output
    }

    /// Standard output of a command that must succeed.
    pub fn run(&self, arguments: &str) -> String {
        String::from_utf8_lossy(&self.finish(arguments, 0).stdout).into_owned()
    }

    /// Standard output of a line of shell that must succeed, on a terminal 100 columns wide.
    #[cfg(unix)]
    pub fn shell(&self, line: &str) -> String {
        let programs = Path::new(env!("CARGO_BIN_EXE_shardlab")).with_file_name("");
        let path = format!("{0}:{0}/examples:{1}", programs.display(), std::env::var("PATH").unwrap());
        let mut command = Command::new("sh");
        command.args(["-c", line]).env("PATH", path).env("COLUMNS", "100").current_dir(self.0.path());
        let output = command.output().unwrap();
        assert!(output.status.success(), "{line}: {}", String::from_utf8_lossy(&output.stderr));
        String::from_utf8(output.stdout).unwrap()
    }

    /// Standard error of a command that must succeed.
    pub fn warnings(&self, arguments: &str) -> String {
        String::from_utf8(self.finish(arguments, 0).stderr).unwrap()
    }

    pub fn json(&self, arguments: &str) -> serde_json::Value {
        serde_json::from_str(&self.run(&format!("{arguments} --format json"))).unwrap()
    }

    /// Runs a command that must exit with status 2 and say each of `phrases`.
    pub fn refuse(&self, arguments: &str, phrases: &[&str]) {
        let message = String::from_utf8(self.finish(arguments, 2).stderr).unwrap();
        for phrase in phrases {
            assert!(message.contains(phrase), "no `{phrase}` in: {message}");
        }
    }

    /// Runs an experiment without charts and returns its summary.
    pub fn summary(&self, experiment: &str) -> Vec<Row> {
        self.write("e.toml", experiment);
        self.run("run e.toml --no-charts");
        self.rows("results/e/summary.csv")
    }
}
