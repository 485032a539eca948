//! Translates programs, plays them, and checks the modules.

use base64::prelude::*;
use serde_json::Value;
use vkiln::shader::{Answer, Asker, Code, Error, Maxwell, Options, Question, Translation, Translator};

use crate::cli::validate_folder;

pub fn base64<T: bytemuck::Pod>(values: &[T]) -> String {
    BASE64_STANDARD.encode(bytemuck::cast_slice(values))
}

/// The code of each shader of one of the project's packs.
pub fn pack_code(pack: &str) -> Vec<Code> {
    let bytes = |member: &Value| BASE64_STANDARD.decode(member.as_str().unwrap()).unwrap();
    let shaders = crate::cli::cases(pack).into_iter().flat_map(|case| case["shaders"].as_array().unwrap().clone());
    let code = shaders.map(|shader| match shader["kernel"].as_str() {
        Some(kernel) => Maxwell::cubin(&bytes(&shader["cubin"]), kernel),
        None => Maxwell::dksh(&bytes(&shader["dksh"])),
    });
    code.map(Result::unwrap).collect()
}

/// A translation, and the questions that it asked.
pub fn translate(
    code: &Code,
    options: &Options,
    mut oracle: impl FnMut(Question) -> Option<Answer>,
) -> Result<(Translation, Vec<Question>), Error> {
    let mut asker = Asker::new(&mut oracle);
    let translation = Maxwell.translate(code, options, &mut asker)?;
    Ok((translation, asker.into_asked().into_iter().map(|(question, _)| question).collect()))
}

/// A translation that spirv-val accepts.
#[track_caller]
pub fn valid(code: &Code, options: &Options, oracle: impl FnMut(Question) -> Option<Answer>) -> Translation {
    let (translation, folder) = (translate(code, options, oracle).unwrap().0, tempfile::tempdir().unwrap());
    std::fs::write(folder.path().join("module.spv"), bytemuck::cast_slice(&translation.modules[0].words)).unwrap();
    validate_folder(folder.path());
    translation
}

/// Plays `cases` on lavapipe under validation, with these further words on the command line. All must pass.
pub fn play(cases: &[Value], words: &str) {
    let folder = tempfile::tempdir().unwrap();
    crate::cli::Vkiln::on("lavapipe", "play").words(words).arg(crate::cli::capture(folder.path(), cases)).passes();
}
