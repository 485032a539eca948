//! The host's own translator, as a callback.

use std::{
    ffi::{c_char, c_void},
    sync::Arc,
};

use super::{
    VkilnCache, VkilnQuestion, VkilnSource,
    arguments::{bytes, elements, fill, given, optional_text, size, text},
    names::*,
    status::{Failure, Outcome, VkilnResult, guard},
};
use crate::{
    model::stage_flag,
    shader::{
        self, Answer, Asker, Code, DescriptorClass, DescriptorClasses, Module, Options, Question, Stage, Translation,
        Translator,
    },
};

/// What the device lets a module use. Stored SPIR-V serves only equal options.
#[repr(C)]
pub struct VkilnOptions {
    /// `sizeof(VkilnOptions)`.
    pub size: u32,
    /// The newest SPIR-V that the device takes, as in a module's header: 0x10300 on Vulkan 1.1.
    pub spirv_version: u32,
    /// The enabled `VKILN_FEATURE_*` bits.
    pub features: u64,
    /// The descriptors whose arrays take a dynamically uniform index: bit `1 << type` for each `VkDescriptorType`.
    pub dynamic_indexing: u32,
    /// Those whose arrays take any index.
    pub non_uniform_indexing: u32,
    /// The fewest lanes that a subgroup may have.
    pub min_subgroup_size: u32,
    /// The most.
    pub max_subgroup_size: u32,
    /// The stages that have subgroup operations.
    pub subgroup_stages: VkShaderStageFlags,
    /// `minStorageBufferOffsetAlignment`.
    pub storage_alignment: u32,
    /// `maxUniformBufferRange`.
    pub max_uniform_bytes: u32,
    /// `maxPerStageDescriptorUniformBuffers`.
    pub max_uniform_buffers: u32,
}

fn type_bits(classes: DescriptorClasses) -> u32 {
    use DescriptorClass::*;
    let in_order_of_type = [
        Sampler,
        CombinedImageSampler,
        SampledImage,
        StorageImage,
        UniformTexelBuffer,
        StorageTexelBuffer,
        UniformBuffer,
        StorageBuffer,
        UniformBuffer,
        StorageBuffer,
        InputAttachment,
    ];
    (0..).zip(in_order_of_type).map(|(bit, class)| u32::from(classes.contains(class)) << bit).sum()
}

impl From<&Options> for VkilnOptions {
    fn from(options: &Options) -> Self {
        Self {
            size: size::<Self>(),
            spirv_version: 1 << 16 | u32::from(options.spirv_minor) << 8,
            features: options.features.bits(),
            dynamic_indexing: type_bits(options.dynamic_indexing),
            non_uniform_indexing: type_bits(options.non_uniform_indexing),
            min_subgroup_size: options.subgroup_sizes.0.into(),
            max_subgroup_size: options.subgroup_sizes.1.into(),
            subgroup_stages: VkShaderStageFlags::from_raw(options.subgroup_stages.into()),
            storage_alignment: options.storage_alignment,
            max_uniform_bytes: options.max_uniform_bytes,
            max_uniform_buffers: options.max_uniform_buffers,
        }
    }
}

/// What a translator is given.
#[repr(C)]
pub struct VkilnGuestCode {
    /// `sizeof(VkilnGuestCode)`.
    pub size: u32,
    /// The stage that it was registered with.
    pub stage: VkShaderStageFlagBits,
    /// The bytes that were registered, in this run or an earlier one. They may have any alignment.
    pub code: *const c_void,
    /// How many there are.
    pub code_size: usize,
    /// What the device lets a module use.
    pub options: *const VkilnOptions,
}

/// A translation in progress. It lives until the callback returns.
pub struct VkilnTranslation<'a, 'b> {
    asker: &'a mut Asker<'b>,
    options: &'a Options,
    made: Translation,
    /// The first failure is final, so a callback need not check each call.
    failure: Option<shader::Error>,
}

/// Translates guest code with `vkiln_emit_spirv`, or gives up with `vkiln_fail`.
///
/// It runs on the cache's workers and on threads that wait for a pipeline, several at once, from `vkiln_open` on. Its
/// result must depend on nothing but `guest` and the answers that `vkiln_ask` and `vkiln_require` give.
pub type VkilnTranslateFn = Option<
    unsafe extern "C" fn(user: *mut c_void, guest: *const VkilnGuestCode, translation: *mut VkilnTranslation<'_, '_>),
>;

/// A translator of the host's own.
#[repr(C)]
pub struct VkilnTranslator {
    /// `sizeof(VkilnTranslator)`.
    pub size: u32,
    /// The name that stored guest code knows it by. It never changes.
    pub name: *const c_char,
    /// Text that changes whenever the output might. Stored SPIR-V of any other version is translated again.
    pub version: *const c_char,
    /// The function.
    pub translate: VkilnTranslateFn,
    /// Its first argument, which must outlive the cache.
    pub user: *mut c_void,
}

struct Adopted {
    name: String,
    version: String,
    translate: unsafe extern "C" fn(*mut c_void, *const VkilnGuestCode, *mut VkilnTranslation<'_, '_>),
    user: *mut c_void,
}

// SAFETY: `VkilnTranslateFn` says that it is called from any thread, and nothing else touches `user`.
unsafe impl Send for Adopted {}
// SAFETY: as above.
unsafe impl Sync for Adopted {}

impl VkilnTranslator {
    /// # Safety
    /// The contract.
    pub(super) unsafe fn adopt(&self) -> Outcome<Arc<dyn Translator>> {
        // SAFETY: the contract.
        let read = |name, first| unsafe { text(name, first) }.map(str::to_owned);
        Ok(Arc::new(Adopted {
            name: read("a translator's name", self.name)?,
            version: read("a translator's version", self.version)?,
            translate: given("a translator's function", self.translate)?,
            user: self.user,
        }))
    }
}

impl Translator for Adopted {
    fn name(&self) -> &str {
        &self.name
    }

    fn version(&self) -> &str {
        &self.version
    }

    fn translate(&self, code: &Code, options: &Options, asker: &mut Asker<'_>) -> Result<Translation, shader::Error> {
        let for_c = VkilnOptions::from(options);
        let guest = VkilnGuestCode {
            size: size::<VkilnGuestCode>(),
            stage: stage_flag(code.stage),
            code: code.bytes.as_ptr().cast(),
            code_size: code.bytes.len(),
            options: &for_c,
        };
        let mut translation = VkilnTranslation { asker, options, made: Translation::default(), failure: None };
        // SAFETY: the contract; all that the pointers name outlives the call.
        unsafe { (self.translate)(self.user, &guest, &mut translation) };
        translation.made.modules.sort_by_key(|module| module.stage);
        translation.failure.map_or(Ok(translation.made), Err)
    }
}

/// Runs one step of a translation, whose failure fails the whole.
fn step(
    translation: Option<&mut VkilnTranslation<'_, '_>>,
    act: impl FnOnce(&mut VkilnTranslation<'_, '_>) -> Outcome,
) -> VkilnResult {
    guard(|| {
        let translation = given("translation", translation)?;
        act(translation).inspect_err(|failure| _ = translation.fail(shader::Error::Host(failure.message().into())))
    })
}

impl VkilnTranslation<'_, '_> {
    fn fail(&mut self, cause: shader::Error) -> Failure {
        self.failure.get_or_insert_with(|| cause.clone());
        cause.into()
    }
}

/// Asks a question, and takes `likeliest` where nobody can answer yet. The answer becomes part of the pipeline's key,
/// so a wrong guess costs a second translation, never a wrong picture.
#[unsafe(no_mangle)]
pub extern "C" fn vkiln_ask(
    translation: Option<&mut VkilnTranslation<'_, '_>>,
    question: VkilnQuestion,
    likeliest: u32,
) -> u32 {
    let mut answer = Answer::UNKNOWN.0;
    step(translation, |it| question.read().map(|question| answer = it.asker.ask(question, likeliest).0));
    answer
}

/// Asks the host questions that have no likeliest answer. After `VKILN_NOT_READY` the callback should return: it is
/// called again when a draw can answer.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn vkiln_require(
    translation: Option<&mut VkilnTranslation<'_, '_>>,
    questions: *const VkilnQuestion,
    count: u32,
    answers: *mut u32,
) -> VkilnResult {
    let for_host = |question: &VkilnQuestion| match question.read()? {
        Question::Guest(question) => Ok(question),
        Question::State(question) => Err(Failure::invalid(format!("the cache answers {question:?}: use vkiln_ask"))),
    };
    let mut is_answered = true;
    // SAFETY: the contract.
    let result = step(translation, |it| unsafe {
        let questions = elements("questions", questions, count as usize)?.iter().map(for_host);
        given("answers", (count == 0 || !answers.is_null()).then_some(()))?;
        match it.asker.require(questions.collect::<Outcome<Vec<_>>>()?) {
            Ok(known) => known.iter().enumerate().for_each(|(index, answer)| answers.add(index).write(answer.0)),
            Err(open) => (_, is_answered) = (it.fail(open), false),
        }
        Ok(())
    });
    if is_answered { result } else { VkilnResult::VKILN_NOT_READY }
}

/// Gives the module of one stage, whose entry point is "main" if null. A whole program gives one for each stage.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn vkiln_emit_spirv(
    translation: Option<&mut VkilnTranslation<'_, '_>>,
    stage: VkShaderStageFlagBits,
    words: *const u32,
    word_count: usize,
    entry_point: *const c_char,
) -> VkilnResult {
    step(translation, |it| {
        // SAFETY: the contract.
        let (words, name) =
            unsafe { (elements("words", words, word_count)?, optional_text("entry_point", entry_point)?) };
        let module = Module::from_spirv(words.to_vec(), Stage::try_from(stage)?, name.unwrap_or("main"), it.options);
        let module = module.map_err(|cause| it.fail(cause))?;
        it.made.modules.push(module);
        Ok(())
    })
}

/// Says where the guest keeps what goes into a binding of the latest module, for `vkiln_plan_binding` to say again.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn vkiln_emit_source(
    translation: Option<&mut VkilnTranslation<'_, '_>>,
    set: u32,
    binding: u32,
    source: Option<&VkilnSource>,
) -> VkilnResult {
    step(translation, |it| {
        let source = given("source", source)?.read()?;
        let resources = it.made.modules.last_mut().into_iter().flat_map(|module| &mut module.interface.resources);
        // A binding that the module declares and never uses is in no plan.
        resources.filter(|used| (used.set, used.binding) == (set, binding)).for_each(|used| used.source = source);
        Ok(())
    })
}

/// Appends bytes that the cache stores, never reads, and hands back through `vkiln_plan_metadata`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn vkiln_emit_metadata(
    translation: Option<&mut VkilnTranslation<'_, '_>>,
    data: *const c_void,
    size: usize,
) -> VkilnResult {
    // SAFETY: the contract.
    step(translation, |it| unsafe { bytes("data", data, size) }.map(|data| it.made.metadata.extend(data)))
}

/// Notes a place where the module cannot do exactly what the guest asked, for `vkiln_plan_approximation`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn vkiln_emit_approximation(
    translation: Option<&mut VkilnTranslation<'_, '_>>,
    what: *const c_char,
) -> VkilnResult {
    // SAFETY: the contract.
    step(translation, |it| unsafe { text("what", what) }.map(|what| it.made.approximations.push(what.into())))
}

/// Fails the translation. The message reaches every draw that needs this code with these answers, and no other.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn vkiln_fail(translation: Option<&mut VkilnTranslation<'_, '_>>, message: *const c_char) {
    step(translation, |it| {
        // SAFETY: the contract.
        unsafe { text("message", message) }.map(|text| _ = it.fail(shader::Error::Host(text.into())))
    });
}

/// What translators are told of this device.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn vkiln_translator_options(
    cache: Option<&VkilnCache>,
    options: *mut VkilnOptions,
) -> VkilnResult {
    // SAFETY: the contract.
    guard(|| unsafe { fill(options, given("cache", cache)?.cache.translator_options().into()) })
}
