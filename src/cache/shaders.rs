//! Registered guest code and its variants, from memory, from disk or from a translator. It needs no device.

use std::{
    panic::{self, AssertUnwindSafe},
    sync::{Arc, Once, OnceLock},
};

use parking_lot::{Mutex, RwLock};

use super::{
    debug::ShaderFolders,
    interner::Interner,
    key::Field,
    recipes::{code_record, stored},
    statistics::Counters,
    variant::{Oracle, Origin, Variant, agrees, spirv_record, words_of},
};
use crate::{
    model::{Error, Id, decode, encode, ensure, panic_message, within},
    shader::{self, Answer, Asker, Code, GuestQuestion, Options, Question, Stage, Translation, Translator},
    store::{Kind, Owner, Record, Store},
};

/// The most bytes of guest code in one shader.
const MAX_CODE_BYTES: u32 = 64 << 20;

/// Registered guest code. It means nothing to another cache.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Shader(pub(crate) u32);

pub(crate) struct Shaders {
    options: Options,
    translators: Vec<(Arc<dyn Translator>, Owner)>,
    store: Option<Arc<Store>>,
    entries: Interner<Id, ShaderEntry>,
    counters: Arc<Counters>,
    folders: ShaderFolders,
}

pub(crate) struct ShaderEntry {
    /// The key of the record of its code.
    pub id: Id,
    pub stage: Stage,
    translator: usize,
    /// Unset while only a recipe has named it: a warm start reads no guest code.
    code: OnceLock<Code>,
    saved: Once,
    /// Held while variants are loaded or translated, so that each is made once. True once the store has been read.
    working: Mutex<bool>,
    known: RwLock<Known>,
}

#[derive(Default)]
struct Known {
    variants: Vec<Arc<Variant>>,
    failures: Vec<(Vec<(Question, Answer)>, Error)>,
    /// Questions that stopped a translation for want of an answer.
    open: Vec<GuestQuestion>,
}

/// How far to go for a variant that is not in memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Reach {
    Memory,
    /// Translate only code that no earlier run has translated.
    Guess,
    Translate,
}

impl Known {
    fn find(&self, oracle: &mut Oracle<'_>) -> Option<Result<Arc<Variant>, Error>> {
        let variant = self.variants.iter().find(|variant| agrees(&variant.asked, oracle));
        variant.cloned().map(Ok).or_else(|| {
            self.failures.iter().find(|(asked, _)| agrees(asked, oracle)).map(|(_, error)| Err(error.clone()))
        })
    }
}

impl Shaders {
    /// A host's translator takes the place of a built-in one of the same name.
    pub fn new(
        options: Options,
        hosts: impl IntoIterator<Item = Arc<dyn Translator>>,
        store: Option<Arc<Store>>,
        counters: Arc<Counters>,
        folders: ShaderFolders,
    ) -> Self {
        let owned = |translator: Arc<dyn Translator>| {
            let family = Id::of(&(translator.name(), &options));
            // Reflection and the stored form are ours, so our own version counts for a host's translator too.
            let version = Id::of(&(family, translator.version(), shader::VERSION));
            (translator, Owner { family, version })
        };
        let translators = hosts.into_iter().chain(shader::built_in()).map(owned).collect();
        Self { options, translators, store, entries: Interner::new(Field::PROGRAM), counters, folders }
    }

    /// Returns the shader's index, and whether this is the first time that the host has shown its code.
    pub fn register(&self, code: Code) -> Result<(u32, bool), Error> {
        within("the size of a shader in bytes", code.bytes.len(), MAX_CODE_BYTES)?;
        let id = Record::key_of(Kind::Code, &[], &encode(&code));
        let index = self.named(id, &code.translator, code.stage)?;
        let held = &self.entries.get(index).code;
        let refused = held.set(code).err();
        ensure!(refused.as_ref().is_none_or(|code| Some(code) == held.get()), "two different shaders hash to {id}");
        Ok((index, refused.is_none()))
    }

    /// The index of the code with this record key, which need not be read yet.
    pub fn named(&self, id: Id, translator: &str, stage: Stage) -> Result<u32, Error> {
        let missing = || Error::Invalid(format!("the cache was opened without the translator \"{translator}\""));
        let translator =
            self.translators.iter().position(|(known, _)| known.name() == translator).ok_or_else(missing)?;
        let index = self.entries.intern(&id, || ShaderEntry {
            id,
            stage,
            translator,
            code: OnceLock::new(),
            saved: Once::new(),
            working: Mutex::new(false),
            known: RwLock::default(),
        })?;
        let entry = self.entries.get(index);
        ensure!((entry.stage, entry.translator) == (stage, translator), "a recipe is wrong about shader {id}");
        Ok(index)
    }

    pub fn get(&self, index: u32) -> &ShaderEntry {
        self.entries.get(index)
    }

    pub fn checked(&self, shader: Shader) -> Result<&ShaderEntry, Error> {
        self.entries.checked(shader.0).ok_or_else(|| Error::Invalid(format!("{shader:?} is not of this cache")))
    }

    /// The owner of what `driver` compiles. A new translator makes that stale too, wherever its SPIR-V has changed.
    pub fn owner_of_compiled(&self, driver: Owner) -> Owner {
        self.translators.iter().fold(driver, |all, (_, one)| Owner {
            family: Id::of_pair(all.family, one.family),
            version: Id::of_pair(all.version, one.version),
        })
    }

    pub fn translator_name(&self, index: u32) -> &str {
        self.translators[self.get(index).translator].0.name()
    }

    /// Whether variants that an earlier run translated have been read for it.
    pub fn is_warmed(&self, index: u32) -> bool {
        self.get(index).known.read().variants.first().is_some_and(|variant| variant.is_stored)
    }

    /// Stores the code, once.
    pub fn save(&self, store: &Store, index: u32) {
        let entry = self.get(index);
        if let Some(code) = entry.code.get() {
            entry.saved.call_once(|| store.put(code_record(code), None));
        }
    }

    /// Every question that a translation of this shader is known to put to the guest.
    pub fn guest_questions(&self, index: u32) -> Vec<GuestQuestion> {
        let known = self.get(index).known.read();
        let asked =
            known.variants.iter().map(|variant| &variant.asked).chain(known.failures.iter().map(|(asked, _)| asked));
        let mut questions = known.open.clone();
        for &(question, _) in asked.flatten() {
            if let Question::Guest(question) = question
                && !questions.contains(&question)
            {
                questions.push(question);
            }
        }
        questions
    }

    /// The variant that is right for the oracle's answers, or `None` if that is out of reach.
    pub fn variant(&self, index: u32, reach: Reach, oracle: &mut Oracle<'_>) -> Result<Option<Arc<Variant>>, Error> {
        let entry = self.get(index);
        let found = entry.known.read().find(oracle);
        if found.is_some() || reach == Reach::Memory {
            return found.transpose();
        }

        let mut loaded = entry.working.lock();
        if !std::mem::replace(&mut *loaded, true) {
            let records = self.store.iter().flat_map(|store| store.get_all(Kind::Translation, self.key(entry)));
            // One that does not decode is translated again.
            let variants = records.filter_map(|record| Variant::from_record(index, &record).ok());
            let variants: Vec<_> = variants.map(|variant| self.adopt(entry, variant)).collect();
            entry.known.write().variants.extend(variants);
        }
        let known = entry.known.read();
        let found = known.find(oracle);
        if found.is_some() || (reach == Reach::Guess && known.variants.iter().any(|variant| variant.is_stored)) {
            return found.transpose();
        }
        let mut earlier = known.variants.iter().take(1).flat_map(|variant| &variant.asked);
        if let Some((question, _)) = earlier.find(|&&asked| !agrees(&[asked], oracle)) {
            self.counters.note_variant(*question);
        }
        drop(known);
        self.translate_new(index, oracle).map(Some)
    }

    fn translate_new(&self, index: u32, oracle: &mut Oracle<'_>) -> Result<Arc<Variant>, Error> {
        let entry = self.get(index);
        let (translation, asked) = self.translate(entry, self.code(entry)?, oracle);
        if let Err(Error::Shader { cause: shader::Error::Unanswered(open), .. }) = &translation {
            // The next try needs the earlier answers too, to get this far.
            let known = &mut entry.known.write().open;
            known.retain(|question| !open.contains(question));
            known.extend(open);
            return Err(translation.unwrap_err());
        }
        let made = translation.and_then(|translation| Variant::new(index, entry.stage, translation, asked.clone()));
        let (variant, spirv) = made.inspect_err(|error| entry.known.write().failures.push((asked, error.clone())))?;
        self.counters.translated.add(1);
        if let Some(store) = &self.store {
            let (translator, owner) = &self.translators[entry.translator];
            let records = [variant.record(self.key(entry)), Origin::record(&**translator, &self.options)];
            spirv.into_iter().chain(records).for_each(|record| store.put(record, Some(*owner)));
        } else {
            for (module, record) in variant.modules.iter().zip(spirv) {
                module.words.get_or_init(|| words_of(&record.payload));
            }
        }
        let variant = self.adopt(entry, variant);
        entry.known.write().variants.push(variant.clone());
        Ok(variant)
    }

    /// Applies the debugging folders to a variant that is about to be used.
    fn adopt(&self, entry: &ShaderEntry, mut variant: Variant) -> Arc<Variant> {
        for index in 0..variant.modules.len() {
            let (stage, name) = (variant.modules[index].stage, variant.modules[index].spirv);
            self.folders.dump(entry.id, stage, name, || Ok((self.code(entry)?, self.words(&variant, index)?)));
            if let Some(words) = self.folders.replacement(entry.id, &variant.modules[index], &self.options) {
                let module = &mut variant.modules[index];
                (module.spirv, module.words) = (spirv_record(&words).key, OnceLock::from(words));
            }
        }
        Arc::new(variant)
    }

    /// The SPIR-V of one module. If the store has lost it, the recorded answers give it again.
    pub fn words(&self, variant: &Variant, module: usize) -> Result<Arc<[u32]>, Error> {
        let wanted = &variant.modules[module];
        if let Some(words) = wanted.words.get() {
            return Ok(words.clone());
        }
        if let Some(record) = self.store.as_ref().and_then(|store| store.get(Kind::Spirv, wanted.spirv)) {
            return Ok(words_of(&record.payload));
        }
        let entry = self.get(variant.shader);
        let mut recorded =
            |question| variant.asked.iter().find(|(asked, _)| *asked == question).map(|&(_, answer)| answer);
        let translation = self.translate(entry, self.code(entry)?, &mut recorded).0?;
        self.counters.translated.add(1);
        let again = translation.modules.get(module).map(|module| spirv_record(&module.words));
        let changed = || {
            Error::Invalid(format!("the translator's output for shader {} changed, but its version did not", entry.id))
        };
        let record = again.filter(|record| record.key == wanted.spirv).ok_or_else(changed)?;
        let words = words_of(&record.payload);
        if let Some(store) = &self.store {
            store.put(record, Some(self.translators[entry.translator].1));
        }
        Ok(words)
    }

    fn key(&self, entry: &ShaderEntry) -> Id {
        Id::of_pair(entry.id, self.translators[entry.translator].1.version)
    }

    fn code<'a>(&self, entry: &'a ShaderEntry) -> Result<&'a Code, Error> {
        if let Some(code) = entry.code.get() {
            return Ok(code);
        }
        let store = self.store.as_ref().ok_or(Error::Closed)?;
        let code: Code = decode(&stored(store, Kind::Code, entry.id)?.payload, "shader")?;
        let named = (self.translators[entry.translator].0.name(), entry.stage);
        ensure!((code.translator.as_str(), code.stage) == named, "a recipe is wrong about shader {}", entry.id);
        Ok(entry.code.get_or_init(|| code))
    }

    fn translate(
        &self,
        entry: &ShaderEntry,
        code: &Code,
        oracle: &mut Oracle<'_>,
    ) -> (Result<Translation, Error>, Vec<(Question, Answer)>) {
        let _span = tracing::debug_span!("translate", shader = %entry.id, stage = ?entry.stage).entered();
        let _time = self.counters.translating_ns.time();
        let translator = &self.translators[entry.translator].0;
        let mut oracle = oracle;
        let mut asker = Asker::new(&mut oracle);
        let outcome = panic::catch_unwind(AssertUnwindSafe(|| translator.translate(code, &self.options, &mut asker)));
        let outcome = outcome.unwrap_or_else(|panic| {
            Err(shader::Error::Host(format!("the translator panicked: {}", panic_message(&*panic))))
        });
        (outcome.map_err(|cause| Error::Shader { stage: entry.stage, cause }), asker.into_asked())
    }
}
