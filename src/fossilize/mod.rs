//! Import and export of Fossilize archives, the format of Steam's pre-caching and of driver bug reports.
//!
//! Neither needs a GPU. Each imported pipeline becomes a recipe with its own layout over plain SPIR-V, which the cache
//! checks against the device, like any other, before the driver sees it.

mod database;
mod export;
mod import;
mod json;
mod layout;
mod module;
mod pass;
mod pipeline;
mod state;
#[cfg(test)]
mod tests;

use serde::Serialize;

pub use self::{
    database::is_archive,
    export::{Exported, export},
    import::{Imported, import},
};

/// A file or a pipeline that was left out while the rest went on.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Failure {
    /// The file's path, or the pipeline's hash in the archive.
    pub name: String,
    /// Why.
    pub reason: String,
}

impl Failure {
    fn new(name: impl ToString, reason: impl ToString) -> Self {
        Self { name: name.to_string(), reason: reason.to_string() }
    }
}
