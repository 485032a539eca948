//! One translation of a shader, with the answers that it is right for, and its stored form.

use std::{
    ffi::CString,
    sync::{Arc, OnceLock},
};

use serde::{Deserialize, Serialize};

use crate::{
    model::{Error, Id, decode, encode, ensure},
    shader::{Answer, GuestQuestion, Interface, Options, Question, Stage, Translation, Translator},
    store::{Kind, Record},
};

/// Gives an answer, or `None` where nobody knows yet.
pub(crate) type Oracle<'a> = dyn FnMut(Question) -> Option<Answer> + 'a;

/// Whether nothing that `oracle` knows contradicts what was asked.
pub(super) fn agrees(asked: &[(Question, Answer)], oracle: &mut Oracle<'_>) -> bool {
    asked.iter().all(|&(question, answer)| oracle(question).is_none_or(|now| now == answer))
}

#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Variant {
    pub asked: Vec<(Question, Answer)>,
    pub modules: Vec<VariantModule>,
    pub metadata: Vec<u8>,
    pub approximations: Vec<String>,
    /// The index of its shader.
    #[serde(skip)]
    pub shader: u32,
    /// Whether an earlier run translated it.
    #[serde(skip)]
    pub is_stored: bool,
}

#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct VariantModule {
    pub stage: Stage,
    pub entry_point: CString,
    pub interface: Interface,
    /// The length of its SPIR-V, in words.
    pub length: u32,
    /// The key of the record of its SPIR-V.
    #[serde(skip)]
    pub spirv: Id,
    /// The SPIR-V itself, where the store does not have it.
    #[serde(skip)]
    pub words: OnceLock<Arc<[u32]>>,
    /// The driver's name for the SPIR-V, once it is known.
    #[serde(skip)]
    pub identifier: OnceLock<Vec<u8>>,
}

/// What the translations beside it were made by and for, so that they can be found with neither at hand.
#[derive(Serialize, Deserialize)]
pub(super) struct Origin {
    pub translator: String,
    pub version: String,
    pub options: Options,
}

impl Origin {
    pub const KEY: Id = Id([0; 16]);

    pub fn record(translator: &dyn Translator, options: &Options) -> Record {
        let origin = Self {
            translator: translator.name().into(),
            version: translator.version().into(),
            options: options.clone(),
        };
        Record::keyed(Kind::Translation, Self::KEY, &[], encode(&origin))
    }
}

pub(super) fn spirv_record(words: &[u32]) -> Record {
    Record::content(Kind::Spirv, &[], words.iter().flat_map(|word| word.to_le_bytes()).collect())
}

pub(super) fn words_of(bytes: &[u8]) -> Arc<[u32]> {
    bytes.as_chunks().0.iter().map(|&word| u32::from_le_bytes(word)).collect()
}

impl Variant {
    /// The variant, and the record of each module's SPIR-V. `first` is the stage that the code was registered for.
    pub fn new(
        shader: u32,
        first: Stage,
        translation: Translation,
        asked: Vec<(Question, Answer)>,
    ) -> Result<(Self, Vec<Record>), Error> {
        let Translation { modules, metadata, approximations, .. } = translation;
        let stages: Vec<_> = modules.iter().map(|module| module.stage).collect();
        ensure!(
            stages.first() == Some(&first) && stages.is_sorted_by(|a, b| a < b),
            "the translation of a {first:?} shader has the stages {stages:?}"
        );
        let records: Vec<_> = modules.iter().map(|module| spirv_record(&module.words)).collect();
        let modules = modules.into_iter().zip(&records).map(|(module, record)| {
            Ok(VariantModule {
                stage: module.stage,
                entry_point: CString::new(module.entry_point).map_err(|cause| Error::Invalid(cause.to_string()))?,
                interface: module.interface,
                length: module.words.len() as u32,
                spirv: record.key,
                words: OnceLock::new(),
                identifier: OnceLock::new(),
            })
        });
        let modules = modules.collect::<Result<_, Error>>()?;
        Ok((Self { asked, modules, metadata, approximations, shader, is_stored: false }, records))
    }

    /// What it asked of the guest, as opposed to the draw's state.
    pub fn guest_answers(&self) -> impl Iterator<Item = (GuestQuestion, Answer)> {
        self.asked.iter().filter_map(|&(question, answer)| match question {
            Question::Guest(question) => Some((question, answer)),
            Question::State(_) => None,
        })
    }

    pub fn record(&self, key: Id) -> Record {
        let spirv: Vec<_> = self.modules.iter().map(|module| module.spirv).collect();
        Record::keyed(Kind::Translation, key, &spirv, encode(self))
    }

    pub fn from_record(shader: u32, record: &Record) -> Result<Self, Error> {
        let mut variant = Self { shader, is_stored: true, ..decode(&record.payload, "translation")? };
        let count = variant.modules.len();
        ensure!(count > 0 && count == record.refs.len(), "a stored translation lacks its SPIR-V");
        variant.modules.iter_mut().zip(&record.refs).for_each(|(module, &spirv)| module.spirv = spirv);
        Ok(variant)
    }
}
