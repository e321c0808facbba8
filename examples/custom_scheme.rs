//! Registers a scheme from outside the crate, and runs an ordinary experiment with it.
//!
//!     cargo run --release --example custom_scheme [OUT]

use shardlab::{Error, Experiment, Placement, Result, RunOptions, Setup};

/// A stratified ring: the hash space is cut into equal strata, and each node has one point in each.
fn stratified(setup: &Setup) -> Result<Placement> {
    let strata: u64 = setup.option("vnodes")?;
    if strata == 0 || setup.live().any(|(_, node)| node.weight != 1.0) {
        return Err(Error::unsupported("it needs at least one stratum, and every weight 1"));
    }
    let width = u64::MAX / strata;
    setup.ring(setup.live().flat_map(|(index, node)| {
        let offset = move |stratum| setup.hash(format!("{}/{stratum}", node.name)) % width;
        (0..strata).map(move |stratum| (stratum * width + offset(stratum), index))
    }))
}

const EXPERIMENT: &str = r#"
name = "stratified"
nodes = [3, 10]
changes = ["add:1"]

[[scheme]]
kind = ["stratified", "ring"]
vnodes = [1, 3, 10, 30, 100]

[[workload]]
kind = "uniform"
keys = 100_000
"#;

fn main() -> Result<()> {
    shardlab::register("stratified", &[("vnodes", "160")], stratified)?;
    let mut options = RunOptions::default();
    options.out = std::env::args_os().nth(1).map_or(options.out, Into::into);
    let folder = shardlab::run(&Experiment::from_toml(EXPERIMENT)?, &options)?;
    println!("Report: {}", folder.join("report.html").display());
    Ok(())
}
