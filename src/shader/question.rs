//! What a translation asks about the world outside its code, and the record of what it was told.
//!
//! A translation is right for a draw exactly when the draw gives the same answers to the questions that it asked. So
//! a front end asks only what changes its output: each needless question can force a needless compile.

use serde::{Deserialize, Serialize};

use super::{Dimension, Error, Primitive};

/// A place in the guest's constant banks.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Place {
    /// The bank's number, as the asking stage sees it.
    pub bank: u8,
    /// Bytes from the start of the bank.
    pub offset: u16,
}

/// A question that the host answers from live guest state.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum GuestQuestion {
    /// What kind of texture does the handle here name? For a table, the place is that of its first element.
    /// Answered with a [`TextureType`], or with its [`rectangle`](TextureType::rectangle).
    Texture(Place),
    /// What kind of storage image does the handle here name? Answered with a [`TextureType`].
    Image(Place),
    /// Which `VkFormat` has the storage image whose handle is here?
    ImageFormat(Place),
    /// How many elements has the indexed table that starts here? [`Answer::UNKNOWN`] is a fair answer.
    TableLength(Place),
    /// Which 32-bit word is here? Asked for the entries of jump tables, and for masks on handles.
    Word(Place),
    /// How large is a workgroup along this axis (0 to 2)? Asked where the launch decides it.
    BlockSize(u8),
    /// A question between a host's own translator and the host.
    Host(u32),
}

/// A question that the cache answers, from the draw's state or from the stages before the asking one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum StateQuestion {
    /// Which [`Numeric`] type has the vertex attribute at this location? Unknown where none is bound.
    Attribute(u8),
    /// Which [`Numeric`] type has this colour attachment? The likeliest answer stands where there is none.
    ColorType(u8),
    /// Does blending read a second source? Answered with a `bool`.
    DualSource,
    /// Which [`Output::answer`](super::Output::answer) did the previous stage give this slot? Unknown where it does
    /// not write the slot.
    Varying(u16),
    /// Which [`Primitive`] reaches this geometry stage?
    InputPrimitive,
    /// How many control points has the patch that reaches this stage?
    PatchSize,
    /// Is this the last stage before rasterization? Answered with a `bool`.
    LastBeforeRaster,
    /// Does transform feedback capture this stage's outputs? Answered with a `bool`.
    TransformFeedback,
    /// Where does transform feedback put this output word? The number is four times the location plus the component,
    /// and the position takes 128 to 131. Answered with a [`Capture`], or unknown where it is not captured.
    Captured(u8),
    /// Which is the first binding that earlier stages left free in this stage's descriptor set?
    FirstBinding,
}

/// Anything that a translation may ask.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Question {
    /// A question for the host.
    Guest(GuestQuestion),
    /// A question for the cache.
    State(StateQuestion),
}

impl From<GuestQuestion> for Question {
    fn from(question: GuestQuestion) -> Self {
        Self::Guest(question)
    }
}

impl From<StateQuestion> for Question {
    fn from(question: StateQuestion) -> Self {
        Self::State(question)
    }
}

/// The answer to a [`Question`]: one word, so that a draw rechecks it with one comparison.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[repr(transparent)]
pub struct Answer(pub u32);

impl Answer {
    /// There is no such thing, or the host cannot know.
    pub const UNKNOWN: Self = Self(u32::MAX);

    /// The number, unless the answer is [`Answer::UNKNOWN`].
    pub fn known(self) -> Option<u32> {
        (self != Self::UNKNOWN).then_some(self.0)
    }

    /// The answer to a question of yes or no.
    pub fn is_yes(self) -> bool {
        self.0 == 1
    }

    /// The answer as a numeric type.
    pub fn numeric(self) -> Option<Numeric> {
        [Numeric::Float, Numeric::Uint, Numeric::Sint].get(self.0 as usize).copied()
    }

    /// The answer as a primitive.
    pub fn primitive(self) -> Option<Primitive> {
        use Primitive::*;
        [Points, Lines, LinesAdjacency, Triangles, TrianglesAdjacency].get(self.0 as usize).copied()
    }

    /// The answer as a texture type.
    pub fn texture(self) -> Option<TextureType> {
        let dimension = *Dimension::ALL.get((self.0 & !RECTANGLE) as usize >> 2)?;
        Some(TextureType { dimension, numeric: Self(self.0 & 3).numeric()? })
    }

    /// Whether the answer is a texture type that was marked as a [`rectangle`](TextureType::rectangle).
    pub fn is_rectangle(self) -> bool {
        self.0 & RECTANGLE != 0 && self.texture().is_some()
    }

    /// The answer as a place in a transform feedback buffer.
    pub fn capture(self) -> Option<Capture> {
        let bits = self.known()?;
        Some(Capture { buffer: (bits >> 28) as u8, stride: (bits >> 14) as u16 & 0x3fff, offset: bits as u16 & 0x3fff })
    }
}

impl From<u32> for Answer {
    #[inline]
    fn from(number: u32) -> Self {
        Self(number)
    }
}

impl From<bool> for Answer {
    #[inline]
    fn from(yes: bool) -> Self {
        Self(yes.into())
    }
}

impl From<Numeric> for Answer {
    #[inline]
    fn from(numeric: Numeric) -> Self {
        Self(numeric as u32)
    }
}

impl From<Primitive> for Answer {
    fn from(primitive: Primitive) -> Self {
        Self(primitive as u32)
    }
}

impl From<TextureType> for Answer {
    #[inline]
    fn from(texture: TextureType) -> Self {
        Self((texture.dimension as u32) << 2 | texture.numeric as u32)
    }
}

impl From<Capture> for Answer {
    fn from(capture: Capture) -> Self {
        Self(u32::from(capture.buffer) << 28 | u32::from(capture.stride) << 14 | u32::from(capture.offset))
    }
}

impl<T: Into<Answer>> From<Option<T>> for Answer {
    #[inline]
    fn from(answer: Option<T>) -> Self {
        answer.map_or(Self::UNKNOWN, Into::into)
    }
}

/// How a shader sees the values of an attribute, an attachment or a texture.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Numeric {
    /// Floats, also from normalized, scaled and depth formats.
    Float,
    /// Unsigned integers.
    Uint,
    /// Signed integers.
    Sint,
}

/// What a texture handle names.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct TextureType {
    /// The type of its view.
    pub dimension: Dimension,
    /// The type of its texels.
    pub numeric: Numeric,
}

/// The bit of an answer that lies above every [`TextureType`].
const RECTANGLE: u32 = 1 << 6;

impl TextureType {
    /// The answer for a 2D texture of this type that the guest samples with coordinates in texels. The shader scales
    /// them, so its sampler takes normalized ones as usual.
    #[inline]
    pub fn rectangle(self) -> Answer {
        Answer(Answer::from(self).0 | RECTANGLE)
    }
}

/// Where transform feedback puts one output word.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Capture {
    /// The buffer's binding, below 4.
    pub buffer: u8,
    /// Bytes from one vertex to the next, below 16,384.
    pub stride: u16,
    /// Bytes from the start of the vertex.
    pub offset: u16,
}

/// Puts a translation's questions to whoever can answer them, and records the answers that it used.
pub struct Asker<'a> {
    oracle: &'a mut dyn FnMut(Question) -> Option<Answer>,
    asked: Vec<(Question, Answer)>,
}

impl<'a> Asker<'a> {
    /// An asker whose `oracle` gives an answer, or `None` where it has none to hand.
    pub fn new(oracle: &'a mut dyn FnMut(Question) -> Option<Answer>) -> Self {
        Self { oracle, asked: Vec::new() }
    }

    /// Asks `question`, and takes `likeliest` where nobody can answer yet. A wrong guess costs a second translation,
    /// never a wrong picture: the draw checks every recorded answer.
    pub fn ask(&mut self, question: impl Into<Question>, likeliest: impl Into<Answer>) -> Answer {
        let question = question.into();
        self.answer(question).unwrap_or_else(|| {
            let guess = likeliest.into();
            self.asked.push((question, guess));
            guess
        })
    }

    /// Asks questions that have no likeliest answer.
    ///
    /// # Errors
    /// [`Error::Unanswered`] lists those that nobody could answer yet. The cache asks the guest and translates again.
    pub fn require(&mut self, questions: impl IntoIterator<Item = GuestQuestion>) -> Result<Vec<Answer>, Error> {
        let (mut answers, mut open) = (Vec::new(), Vec::new());
        for question in questions {
            match self.answer(question.into()) {
                Some(answer) => answers.push(answer),
                None => open.push(question),
            }
        }
        if open.is_empty() { Ok(answers) } else { Err(Error::Unanswered(open)) }
    }

    /// Each distinct question that was asked, in order, with the answer that was used.
    pub fn into_asked(self) -> Vec<(Question, Answer)> {
        self.asked
    }

    fn answer(&mut self, question: Question) -> Option<Answer> {
        if let Some(&(_, answer)) = self.asked.iter().find(|(asked, _)| *asked == question) {
            return Some(answer);
        }
        let answer = (self.oracle)(question)?;
        self.asked.push((question, answer));
        Some(answer)
    }
}
