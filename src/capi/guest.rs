//! Questions, and the callback that answers them from the guest's state.

use std::{ffi::c_void, mem::MaybeUninit};

use super::{
    arguments::{meaning, narrow, numbered},
    names::*,
    status::Outcome,
};
use crate::{
    Guest,
    model::stage_flag,
    shader::{Answer, GuestQuestion, Place, Question, Stage, StateQuestion},
};

/// What a translation asks about the world outside its code. The host answers the first seven, the cache the rest.
#[repr(C)]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum VkilnQuestionKind {
    /// A question between the host's own translator and the host, known by `number`.
    VKILN_ASK_HOST,
    /// What kind of texture does the handle at byte `number` of `bank` name? Answer with `VKILN_TEXTURE_TYPE`.
    VKILN_ASK_TEXTURE,
    /// The same of a storage image.
    VKILN_ASK_IMAGE,
    /// Which `VkFormat` has the storage image whose handle is there?
    VKILN_ASK_IMAGE_FORMAT,
    /// How many elements has the indexed table that starts there? `VKILN_UNKNOWN` is a fair answer.
    VKILN_ASK_TABLE_LENGTH,
    /// Which 32-bit word is there?
    VKILN_ASK_WORD,
    /// How large is a workgroup along axis `number`?
    VKILN_ASK_BLOCK_SIZE,
    /// Which `VkilnNumeric` has the vertex attribute at location `number`? Unknown where none is bound.
    VKILN_ASK_ATTRIBUTE,
    /// Which `VkilnNumeric` has colour attachment `number`?
    VKILN_ASK_COLOR_TYPE,
    /// Does blending read a second source? 1 or 0.
    VKILN_ASK_DUAL_SOURCE,
    /// What does the previous stage write to varying slot `number`? Unknown where it writes nothing.
    VKILN_ASK_VARYING,
    /// Which primitive reaches this geometry stage? From 0: points, lines, lines with adjacency, triangles, triangles
    /// with adjacency.
    VKILN_ASK_INPUT_PRIMITIVE,
    /// How many control points has the patch that reaches this stage?
    VKILN_ASK_PATCH_SIZE,
    /// Is this the last stage before rasterization? 1 or 0.
    VKILN_ASK_LAST_BEFORE_RASTER,
    /// Does transform feedback capture this stage's outputs? 1 or 0.
    VKILN_ASK_TRANSFORM_FEEDBACK,
    /// Where does transform feedback put output word `number`? `buffer << 28 | stride << 14 | offset`, or unknown.
    VKILN_ASK_CAPTURED,
    /// Which is the first binding that earlier stages left free in this stage's descriptor set?
    VKILN_ASK_FIRST_BINDING,
}

/// A question. Members that its kind does not name are 0.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct VkilnQuestion {
    /// What is asked.
    pub kind: MaybeUninit<VkilnQuestionKind>,
    /// Of what.
    pub number: u32,
    /// A constant bank, as the asking stage sees it.
    pub bank: u32,
}

/// The type of an image view.
#[repr(C)]
pub enum VkilnDimension {
    /// One row.
    VKILN_1D,
    /// Layers of one row.
    VKILN_1D_ARRAY,
    /// Rows and columns.
    VKILN_2D,
    /// Layers of rows and columns.
    VKILN_2D_ARRAY,
    /// A volume.
    VKILN_3D,
    /// Six faces.
    VKILN_CUBE,
    /// Layers of six faces.
    VKILN_CUBE_ARRAY,
    /// A texel buffer.
    VKILN_TEXEL_BUFFER,
    /// Rows and columns with several samples.
    VKILN_2D_MULTISAMPLE,
    /// Layers of rows and columns with several samples.
    VKILN_2D_MULTISAMPLE_ARRAY,
}

/// How a shader sees the values of an attribute, an attachment or a texture.
#[repr(C)]
pub enum VkilnNumeric {
    /// Floats, also from normalized, scaled and depth formats.
    VKILN_FLOAT,
    /// Unsigned integers.
    VKILN_UINT,
    /// Signed integers.
    VKILN_SINT,
}

/// Answers from the guest's live state, for the shader of `stage`. It is called on the thread that draws, and at each
/// lookup for every question that the draw's shaders rest on, so it must be quick.
pub type VkilnAnswerFn =
    Option<unsafe extern "C" fn(user: *mut c_void, stage: VkShaderStageFlagBits, question: VkilnQuestion) -> u32>;

/// Without a function it knows nothing.
#[derive(Clone, Copy, Default)]
pub(super) struct Callback {
    pub answer: VkilnAnswerFn,
    pub user: *mut c_void,
}

impl Guest for Callback {
    #[inline]
    fn answer(&self, stage: Stage, question: GuestQuestion) -> Answer {
        // SAFETY: the contract, under which the host gave both.
        Answer(
            self.answer
                .map_or(Answer::UNKNOWN.0, |answer| unsafe { answer(self.user, stage_flag(stage), question.into()) }),
        )
    }
}

impl From<GuestQuestion> for VkilnQuestion {
    #[inline]
    fn from(question: GuestQuestion) -> Self {
        use {GuestQuestion as G, VkilnQuestionKind::*};
        let at = |kind, place: Place| (kind, place.offset.into(), place.bank.into());
        let (kind, number, bank) = match question {
            G::Host(number) => (VKILN_ASK_HOST, number, 0),
            G::Texture(place) => at(VKILN_ASK_TEXTURE, place),
            G::Image(place) => at(VKILN_ASK_IMAGE, place),
            G::ImageFormat(place) => at(VKILN_ASK_IMAGE_FORMAT, place),
            G::TableLength(place) => at(VKILN_ASK_TABLE_LENGTH, place),
            G::Word(place) => at(VKILN_ASK_WORD, place),
            G::BlockSize(axis) => (VKILN_ASK_BLOCK_SIZE, axis.into(), 0),
        };
        Self { kind: numbered(kind as u32), number, bank }
    }
}

pub(super) fn place(bank: u32, offset: u32) -> Outcome<Place> {
    Ok(Place { bank: narrow("a bank", bank)?, offset: narrow("an offset in a bank", offset)? })
}

impl VkilnQuestion {
    pub(super) fn read(self) -> Outcome<Question> {
        use {GuestQuestion as G, StateQuestion as S};
        type Reader = fn(VkilnQuestion) -> Outcome<Question>;
        const NUMBER: &str = "the question's number";
        let in_order_of_kind: [Reader; VkilnQuestionKind::VKILN_ASK_FIRST_BINDING as usize + 1] = [
            |it| Ok(G::Host(it.number).into()),
            |it| Ok(G::Texture(place(it.bank, it.number)?).into()),
            |it| Ok(G::Image(place(it.bank, it.number)?).into()),
            |it| Ok(G::ImageFormat(place(it.bank, it.number)?).into()),
            |it| Ok(G::TableLength(place(it.bank, it.number)?).into()),
            |it| Ok(G::Word(place(it.bank, it.number)?).into()),
            |it| Ok(G::BlockSize(narrow(NUMBER, it.number)?).into()),
            |it| Ok(S::Attribute(narrow(NUMBER, it.number)?).into()),
            |it| Ok(S::ColorType(narrow(NUMBER, it.number)?).into()),
            |_| Ok(S::DualSource.into()),
            |it| Ok(S::Varying(narrow(NUMBER, it.number)?).into()),
            |_| Ok(S::InputPrimitive.into()),
            |_| Ok(S::PatchSize.into()),
            |_| Ok(S::LastBeforeRaster.into()),
            |_| Ok(S::TransformFeedback.into()),
            |it| Ok(S::Captured(narrow(NUMBER, it.number)?).into()),
            |_| Ok(S::FirstBinding.into()),
        ];
        meaning(&self.kind, &in_order_of_kind)?(self)
    }
}
