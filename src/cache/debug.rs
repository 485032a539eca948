//! Dumping shaders to a folder, and replacing them from one.

use std::{fs, io, path::PathBuf, sync::Arc};

use super::{
    statistics::Problems,
    variant::{VariantModule, spirv_record, words_of},
};
use crate::{
    model::{Error, Id},
    shader::{Code, Module, Options, Stage},
};

#[derive(Default)]
pub(crate) struct ShaderFolders {
    pub dump: Option<PathBuf>,
    pub replace: Option<PathBuf>,
    pub problems: Arc<Problems>,
}

/// The shader's identity, then the start of the module's, which tells its variants apart.
fn file_name(shader: Id, stage: Stage, spirv: Id) -> String {
    let stage = ["vert", "tesc", "tese", "geom", "frag", "comp"][stage as usize];
    format!("{shader}.{:.8}.{stage}.spv", spirv.to_string())
}

impl ShaderFolders {
    pub fn dump<'a>(
        &self,
        shader: Id,
        stage: Stage,
        spirv: Id,
        contents: impl FnOnce() -> Result<(&'a Code, Arc<[u32]>), Error>,
    ) {
        let Some(folder) = &self.dump else { return };
        let written = contents().and_then(|(code, words)| {
            let write = || {
                fs::create_dir_all(folder)?;
                fs::write(folder.join(format!("{shader}.code")), &code.bytes)?;
                fs::write(folder.join(file_name(shader, stage, spirv)), spirv_record(&words).payload)
            };
            write().map_err(|cause| Error::Storage(format!("cannot dump shaders to {}: {cause}", folder.display())))
        });
        written.unwrap_or_else(|error| self.problems.report(error));
    }

    /// The words that replace `module`, if there are any and they fit its layout.
    pub fn replacement(&self, shader: Id, module: &VariantModule, options: &Options) -> Option<Arc<[u32]>> {
        let path = self.replace.as_ref()?.join(file_name(shader, module.stage, module.spirv));
        let read = || -> Result<_, Box<dyn std::error::Error>> {
            let words = match fs::read(&path) {
                Err(cause) if cause.kind() == io::ErrorKind::NotFound => return Ok(None),
                bytes => words_of(&bytes?),
            };
            let (old, entry_point) = (&module.interface, module.entry_point.to_str()?);
            let new = Module::from_spirv(words.to_vec(), module.stage, entry_point, options)?.interface;
            let fits = new.resources.iter().all(|new| {
                let place = (new.set, new.binding, new.class);
                old.resources.iter().any(|old| (old.set, old.binding, old.class) == place && old.count >= new.count)
            });
            if !fits || new.push_constant_bytes > old.push_constant_bytes {
                return Err("it uses descriptors or push constants that the original does not".into());
            }
            Ok(Some(words))
        };
        read().unwrap_or_else(|cause| {
            self.problems.report(Error::Invalid(format!("{} replaces nothing: {cause}", path.display())));
            None
        })
    }
}
