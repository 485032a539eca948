//! From archives to recipes.

use std::path::Path;

use rustc_hash::FxHashMap;
use serde::Serialize;

use super::{
    Failure,
    database::{Hash, Reader},
    module,
    pipeline::{Pipeline, PipelineStage},
};
use crate::{
    cache::offline,
    model::{Error, Id, ProgramOptions, SpecConstant, stage_flag},
    shader::{Spirv, Stage},
    store::{Kind, Record, Store, StoreError},
};

/// What [`import`] did.
#[derive(Clone, Debug, Default, Serialize)]
#[non_exhaustive]
pub struct Imported {
    /// Pipelines that are now in the folder.
    pub pipelines: usize,
    /// Recipes that the folder did not have. Pipelines that differ only in dynamic state share one.
    pub added: usize,
    /// The distinct shaders of those pipelines.
    pub shaders: usize,
    /// Pipeline libraries. They come in as part of the pipelines that are linked from them.
    pub libraries: usize,
    /// Files whose last entry is cut short, as after a crash. Their whole entries were read.
    pub torn: usize,
    /// What was left out.
    pub failed: Vec<Failure>,
}

/// Adds the graphics and compute pipelines of some files to a cache folder, which is made if need be. The files are
/// read as one archive, so a pipeline may use a module from another. `progress` is told how many of how many are done.
///
/// # Errors
/// The folder is of a newer format, or cannot be written. A bad file or pipeline is not an error, but in the result.
pub fn import(
    files: &[impl AsRef<Path>],
    folder: impl AsRef<Path>,
    mut progress: impl FnMut(usize, usize),
) -> Result<Imported, StoreError> {
    let store = Store::open(folder, drop)?;
    let (mut reader, mut imported) = (Reader::default(), Imported::default());
    for path in files.iter().map(AsRef::as_ref) {
        imported.failed.extend(reader.add(path).err().map(|error| Failure::new(path.display(), error)));
    }
    let pipelines = std::mem::take(&mut reader.pipelines);
    let mut importer = Importer { reader, store: &store, code: FxHashMap::default() };
    for (done, &(tag, hash)) in pipelines.iter().enumerate() {
        progress(done, pipelines.len());
        let pipeline = Pipeline::read(&mut importer.reader, tag, hash);
        match pipeline.and_then(|pipeline| pipeline.map(|it| importer.recipe(it)).transpose()) {
            Ok(Some(recipe)) => {
                imported.pipelines += 1;
                imported.added += usize::from(!store.contains(Kind::Recipe, recipe.key));
                store.put_in_bulk(recipe)?;
            }
            Ok(None) => imported.libraries += 1,
            Err(error) => imported.failed.push(Failure::new(hash, error)),
        }
    }
    store.flush()?;
    Ok(Imported { shaders: importer.code.values().flatten().count(), torn: importer.reader.torn, ..imported })
}

struct Importer<'a> {
    reader: Reader,
    store: &'a Store,
    /// The key of the code of each entry point of each module.
    code: FxHashMap<(Hash, Stage, String), Result<Id, Error>>,
}

impl Importer<'_> {
    /// Puts all that the pipeline's recipe refers to.
    fn recipe(&mut self, Pipeline { stages, layout, state }: Pipeline) -> Result<Record, Error> {
        let shaders: Vec<_> = stages.iter().map(|it| Ok((it.stage, self.code(it)?))).collect::<Result<_, Error>>()?;
        let constants = stages.iter().flat_map(|it| {
            it.constants.iter().map(|&(id, _, value)| SpecConstant { stages: stage_flag(it.stage), id, value })
        });
        let options = ProgramOptions {
            layout: Some(layout),
            specialization: constants.collect(),
            subgroup_sizes: stages.iter().filter_map(|it| Some((it.stage, it.subgroup_size?))).collect(),
            full_subgroups: stages.iter().any(|it| it.full_subgroups),
            ..ProgramOptions::default()
        };
        offline::recipe(self.store, Spirv::NAME, &shaders, options, state)
    }

    fn code(&mut self, stage: &PipelineStage) -> Result<Id, Error> {
        let put = || {
            let words = module::read(&mut self.reader, stage.module)?;
            let code = Spirv::entry(&words, stage.stage, &stage.entry_point);
            Ok(offline::put_code(self.store, &code.map_err(|cause| Error::Shader { stage: stage.stage, cause })?))
        };
        self.code.entry((stage.module, stage.stage, stage.entry_point.clone())).or_insert_with(put).clone()
    }
}
