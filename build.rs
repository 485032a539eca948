//! Hashes the translator's source, so that any change to it makes stored SPIR-V stale.

use std::{error::Error, fs};

use walkdir::WalkDir;
use xxhash_rust::xxh3::Xxh3;

fn main() -> Result<(), Box<dyn Error>> {
    let mut hasher = Xxh3::new();
    for entry in WalkDir::new("src/shader").sort_by_file_name() {
        let entry = entry?;
        if entry.file_type().is_file() {
            hasher.update(&fs::read(entry.path())?);
        }
    }
    println!("cargo::rerun-if-changed=src/shader");
    println!("cargo::rustc-env=VKILN_TRANSLATOR_HASH={:032x}", hasher.digest128());
    Ok(())
}
