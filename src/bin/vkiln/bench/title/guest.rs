//! The guest's side of a draw, kept as an emulator keeps it.

use std::cell::RefCell;

use anyhow::Result;
use serde::{Deserialize, Serialize};
use vkiln::{
    Guest,
    shader::{Answer, GuestQuestion, Place, Stage},
};

const UNITS: usize = 32;
/// The handle of a unit that two places share, or that none has.
const NO_HANDLE: u8 = u8::MAX;
/// Handles from 0 to this name a texture header.
const HEADERS: usize = 64;

/// The type in each texture header. Handle `n` names a texture whose answer is `n`.
static TYPES: [Answer; HEADERS] = {
    let (mut types, mut handle) = ([Answer::UNKNOWN; HEADERS], 0);
    while handle < HEADERS {
        types[handle] = Answer(handle as u32);
        handle += 1;
    }
    types
};

/// What the guest has bound at a draw. A texture's type takes two loads: the stage's handle, then its header.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Bound {
    /// For the vertex and the fragment stage.
    handles: [[u8; UNITS]; 2],
    /// The answers that `handles` does not give.
    others: Vec<(Stage, GuestQuestion, Answer)>,
}

fn unit(stage: Stage, place: Place) -> (usize, usize) {
    (usize::from(stage == Stage::Fragment), usize::from(place.offset) / 4 % UNITS)
}

impl Bound {
    /// Keeps the answers that `guest` gives while `ask` runs.
    pub fn record(guest: &impl Guest, ask: impl FnOnce(&dyn Guest) -> Result<()>) -> Result<Self> {
        let asked = RefCell::new(Vec::new());
        ask(&|stage, question| {
            let answer = guest.answer(stage, question);
            asked.borrow_mut().push((stage, question, answer));
            answer
        })?;
        let asked = asked.into_inner();
        let unit_of = |&(stage, question, _): &(Stage, GuestQuestion, Answer)| match question {
            GuestQuestion::Texture(place) => Some(unit(stage, place)),
            _ => None,
        };
        let mut bound = Self { handles: [[NO_HANDLE; UNITS]; 2], others: Vec::new() };
        for one in &asked {
            let is_alone = asked.iter().all(|other| unit_of(other) != unit_of(one) || other.2 == one.2);
            match unit_of(one) {
                Some((stage, unit)) if is_alone && one.2.0 < HEADERS as u32 => {
                    bound.handles[stage][unit] = one.2.0 as u8;
                }
                _ => bound.others.push(*one),
            }
        }
        Ok(bound)
    }
}

impl Guest for Bound {
    #[inline]
    fn answer(&self, stage: Stage, question: GuestQuestion) -> Answer {
        if let GuestQuestion::Texture(place) = question {
            let (stage, unit) = unit(stage, place);
            if let Some(&answer) = TYPES.get(usize::from(self.handles[stage][unit])) {
                return answer;
            }
        }
        self.others.iter().find(|known| (known.0, known.1) == (stage, question)).map(|known| known.2).into()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_recorded_answer_comes_back_also_where_places_share_a_unit() {
        let guest = |stage, question| match question {
            GuestQuestion::Texture(Place { offset: 8, .. }) => Answer::UNKNOWN,
            GuestQuestion::Texture(place) => Answer(u32::from(place.offset) / 128 + stage as u32),
            _ => Answer(1000),
        };
        let places = [0, 4, 8, 128].map(|offset| Place { bank: 0, offset });
        let questions = places.map(GuestQuestion::Texture).into_iter().chain(places.map(GuestQuestion::TableLength));
        let answers = |guest: &dyn Guest| -> Vec<_> {
            questions.clone().map(|it| [Stage::Vertex, Stage::Fragment].map(|stage| guest.answer(stage, it))).collect()
        };
        let bound = Bound::record(&guest, |guest| {
            answers(guest);
            Ok(())
        });
        assert_eq!(answers(&bound.unwrap()), answers(&guest));
    }
}
