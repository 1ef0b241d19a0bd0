//! `sorrel cache`.

use crate::output::{bytes, counted, print_json, printable};
use anyhow::{Context, Result, anyhow};
use serde_json::json;
use sorrel_toolchain::cache::Cache;

/// Show the place and size of the cache of compiled programs, or clear it
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  sorrel cache\n  sorrel cache clear")]
pub struct Arguments {
    #[command(subcommand)]
    action: Option<Action>,
    /// Print JSON
    #[arg(long, global = true)]
    json: bool,
}

#[derive(clap::Subcommand)]
enum Action {
    /// Remove every compiled program
    Clear,
}

pub fn run(arguments: &Arguments) -> Result<()> {
    let cache = Cache::open().map_err(|reason| anyhow!("there is no cache: {reason}"))?;
    let folder = cache.folder().to_string_lossy();
    let removed = arguments.action.as_ref().map(|Action::Clear| cache.clear()).transpose();
    let removed = removed.with_context(|| format!("cannot clear {folder}"))?;
    let usage = cache.usage();
    if arguments.json {
        return print_json(&json!({
            "folder": folder,
            "entries": usage.entries,
            "bytes": usage.bytes,
            "limit_bytes": cache.limit(),
            "removed": removed.map(|gone| json!({"entries": gone.entries, "bytes": gone.bytes})),
        }));
    }
    let folder = printable(&folder);
    match removed {
        Some(gone) => {
            let builds = counted(gone.entries as usize, "build");
            println!("Removed {builds} ({}) from {folder}", bytes(gone.bytes));
        }
        None => {
            println!("folder  {folder}\nbuilds  {}", usage.entries);
            println!("size    {} of {}", bytes(usage.bytes), bytes(cache.limit()));
        }
    }
    Ok(())
}
