//! The guest's answers that a plan rests on, which every lookup asks for again.

use std::sync::Arc;

use smallvec::SmallVec;

use super::variant::Variant;
use crate::shader::{Answer, GuestQuestion, Place, Stage};

/// The host's view of the guest's state at a draw.
///
/// Each lookup asks again every question that its shaders' translation rested on, so answering must be quick. A closure
/// will do, and `()` knows nothing, which is enough for SPIR-V.
pub trait Guest {
    /// Answers for the shader of `stage`, whose constant banks the question's places refer to.
    fn answer(&self, stage: Stage, question: GuestQuestion) -> Answer;
}

impl<F: Fn(Stage, GuestQuestion) -> Answer> Guest for F {
    #[inline]
    fn answer(&self, stage: Stage, question: GuestQuestion) -> Answer {
        self(stage, question)
    }
}

impl Guest for () {
    #[inline]
    fn answer(&self, _: Stage, _: GuestQuestion) -> Answer {
        Answer::UNKNOWN
    }
}

/// The answers of one draw. Nearly all are about textures: those are small enough to lie in the context's table, which
/// saves a hit a cache miss, and stand apart, so that a host's `match` folds away where it is inlined.
#[derive(Default, PartialEq)]
pub(super) struct Checks {
    textures: SmallVec<[(Stage, Place, u8); 12]>,
    others: Box<[(Stage, GuestQuestion, Answer)]>,
}

impl FromIterator<(Stage, GuestQuestion, Answer)> for Checks {
    fn from_iter<I: IntoIterator<Item = (Stage, GuestQuestion, Answer)>>(answers: I) -> Self {
        let (mut textures, mut others) = (SmallVec::new(), Vec::new());
        for (stage, question, answer) in answers {
            match (question, u8::try_from(answer.0)) {
                (GuestQuestion::Texture(place), Ok(small)) => textures.push((stage, place, small)),
                _ => others.push((stage, question, answer)),
            }
        }
        Self { textures, others: others.into() }
    }
}

impl Checks {
    pub fn of(variants: &[Arc<Variant>]) -> Self {
        let of_each = variants.iter().flat_map(|variant| {
            variant.guest_answers().map(|(question, answer)| (variant.modules[0].stage, question, answer))
        });
        of_each.collect()
    }

    #[cfg(feature = "capi")]
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.textures.is_empty() && self.others.is_empty()
    }

    /// Whether the guest still gives the answers that the shaders were translated for.
    #[inline(always)]
    pub fn hold<G: Guest + ?Sized>(&self, guest: &G) -> bool {
        for &(stage, place, answer) in &self.textures {
            if guest.answer(stage, GuestQuestion::Texture(place)) != Answer(answer.into()) {
                return false;
            }
        }
        self.others.is_empty() || self.others_hold(guest)
    }

    #[inline(never)]
    fn others_hold<G: Guest + ?Sized>(&self, guest: &G) -> bool {
        self.others.iter().all(|&(stage, question, answer)| guest.answer(stage, question) == answer)
    }
}
