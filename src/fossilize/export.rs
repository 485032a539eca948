//! From recipes to an archive.

use std::path::Path;

use rustc_hash::FxHashSet;
use serde::Serialize;

use super::{
    Failure,
    database::{Hash, Tag, Writer},
    json::content_hash,
    module,
    pipeline::{Pipeline, PipelineStage},
};
use crate::{
    cache::offline::{Offline, Resolved},
    model::{Error, Id},
    store::{StoreError, error::Context},
};

/// What [`export`] did.
#[derive(Clone, Debug, Default, Serialize)]
#[non_exhaustive]
pub struct Exported {
    /// The hash of each pipeline written: the first 16 digits of its recipe's id.
    pub pipelines: Vec<String>,
    /// Shader modules written.
    pub modules: usize,
    /// Recipes that could not be made into pipelines.
    pub failed: Vec<Failure>,
}

/// Writes the pipelines of a cache folder to an archive, with all their state static but that of Vulkan 1.0.
///
/// The SPIR-V is what the device that last translated was given, and whatever is not stored is translated for that
/// device. `only` keeps the recipes whose id, or the id of one of whose shaders, starts with it. `progress` is told
/// how many of how many are done.
///
/// # Errors
/// The folder is missing or of a newer format, or the file cannot be written.
pub fn export(
    folder: impl AsRef<Path>,
    file: impl AsRef<Path>,
    only: Option<&str>,
    mut progress: impl FnMut(usize, usize),
) -> Result<Exported, StoreError> {
    let (offline, file) = (Offline::open(folder.as_ref())?, file.as_ref());
    let writer = Writer::create(file).context("write", file)?;
    let mut exporter =
        Exporter { offline: &offline, writer, descriptions: FxHashSet::default(), exported: Exported::default() };
    let chosen = |id: Id| only.is_none_or(|start| id.to_string().starts_with(start));
    let total = offline.store().recipe_count();
    for (done, recipe) in offline.store().recipes(usize::MAX).enumerate() {
        progress(done, total);
        if chosen(recipe.key) || offline.shaders_of(&recipe).into_iter().any(chosen) {
            let hash = hash_of(recipe.key);
            let added = offline.resolve(&recipe).and_then(|resolved| exporter.add(hash, resolved));
            exporter.exported.failed.extend(added.err().map(|error| Failure::new(hash, error)));
        }
    }
    exporter.writer.finish().context("write", file)?;
    Ok(exporter.exported)
}

/// The hash that is printed as the start of the id is.
fn hash_of(id: Id) -> Hash {
    Hash((u128::from_be_bytes(id.0) >> 64) as u64)
}

struct Exporter<'a> {
    offline: &'a Offline,
    writer: Writer,
    /// Of the pipelines so far. Different recipes can come to the same pipeline.
    descriptions: FxHashSet<Hash>,
    exported: Exported,
}

impl Exporter<'_> {
    fn add(&mut self, hash: Hash, Resolved { stages, layout, state }: Resolved) -> Result<(), Error> {
        let mut pipeline = Pipeline { stages: Vec::new(), layout, state };
        for stage in stages {
            let module = hash_of(stage.module().spirv);
            if !self.writer.has(Tag::Module, module) {
                module::write(&mut self.writer, module, &self.offline.words(&stage)?)?;
                self.exported.modules += 1;
            }
            pipeline.stages.push(PipelineStage {
                stage: stage.module().stage,
                module,
                entry_point: stage.module().entry_point.to_string_lossy().into_owned(),
                subgroup_size: stage.subgroup_size,
                full_subgroups: stage.full_subgroups,
                constants: stage.constants,
            });
        }
        let (tag, description) = pipeline.describe(&mut self.writer)?;
        if self.descriptions.insert(content_hash(&description)) {
            self.writer.write(tag, hash, description, &[])?;
            self.exported.pipelines.push(hash.to_string());
        }
        Ok(())
    }
}
