//! Draws the charts of `results/lookup/` from its `timings.csv`. `--png` adds PNG files.

mod figures;
mod timings;

use std::fs;
use std::path::Path;

use shardlab_core::error::Result;
use shardlab_render::chart::PageLayout;

use self::timings::Timing;

fn main() -> Result<()> {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("../results/lookup");
    let charts = folder.join("charts");
    fs::create_dir_all(&charts)?;
    for figure in figures::all(&Timing::read(&folder.join("timings.csv"))?) {
        fs::write(charts.join(format!("{}.svg", figure.name)), figure.svg()?)?;
        if std::env::args().any(|argument| argument == "--png") {
            fs::write(charts.join(format!("{}.png", figure.name)), figure.png_in(&PageLayout::PAGE)?)?;
        }
    }
    Ok(())
}
