//! The space of attributes, and the instructions that move words of it.
//!
//! A *word* is an attribute's address divided by 4, and a *slot* is four words. Between stages each slot is one `vec4`
//! at one location, so what a stage tells the next is only where its slots are. A generic slot is usually at the
//! location of its number, which makes the next stage's guess right.

use smallvec::SmallVec;

use super::{Lifted, Lifter, emit, texture::Run};
use crate::shader::{
    Stage,
    front::maxwell::decode::{Field, Instruction, Op},
    ir::{Type, Value},
};

/// Slots of a patch.
pub const OUTER_LEVELS: u32 = 0;
pub const INNER_LEVELS: u32 = 1;
/// The primitive's number, the layer, the viewport and the point size.
pub const PRIMITIVE: u32 = 6;
pub const POSITION: u32 = 7;
pub const GENERICS: std::ops::Range<u32> = 8..0x28;
/// The first of two slots.
pub const CLIP: u32 = 0x2c;
/// The point coordinate, then the fog coordinate.
pub const POINT_AND_FOG: u32 = 0x2e;
/// The tessellation coordinate, the instance and the vertex.
pub const IDENTITY: u32 = 0x2f;
pub const VIEWPORT_MASK: u32 = 0x3a;
pub const FRONT_FACING_WORD: u32 = 0xff;
/// How many slots a vertex has. Those of a patch are numbered from here on.
pub const SLOTS: u32 = 64;

/// The slot through which a word of a patch reaches the next stage. The two words after the inner levels hold varyings
/// under NVIDIA's compiler, and take the last slot.
pub fn patch_slot(word: u32) -> u32 {
    if word / 4 == INNER_LEVELS && word % 4 >= 2 { 2 * SLOTS } else { SLOTS + word / 4 }
}

/// The location that a slot has whatever else the program writes. Built-in outputs count against the limit of 128
/// components as if they came after the last location, so the last four generics take free places like other slots.
pub fn fixed_location(slot: u32) -> Option<u32> {
    slot.checked_sub(GENERICS.start).filter(|&location| location < 28)
}

/// What a word reads as where nothing wrote it.
pub fn default_of(word: u32) -> f32 {
    if word % 4 == 3 && !matches!(word / 4, CLIP | 0x2d) { 1.0 } else { 0.0 }
}

/// The words that an instruction may name, each with the test that it does, unless it certainly does.
pub type Candidates = SmallVec<[(u32, Option<Value>); 1]>;

/// Keeps the invocations of a patch in step, as the lanes of a warp are. A barrier must be in uniform control flow,
/// so one goes wherever the program is at its top level and an output may be read or overwritten by another.
#[derive(Default)]
pub struct Lockstep {
    pub is_needed: bool,
    stored: bool,
    loaded: bool,
}

impl Lifter<'_, '_> {
    /// Places a barrier, if one is due before a load of an output, a store, or control flow that may have either.
    pub fn keep_in_step(&mut self, loads: bool, stores: bool) {
        let Lockstep { is_needed, stored, loaded } = self.lockstep;
        if is_needed && (loads && stored || stores && loaded) && self.is_unconditional() {
            self.synchronize();
            (self.lockstep.stored, self.lockstep.loaded) = (false, false);
        }
    }

    /// The words that `offset + plus` may name, among those of the slots for which `components` gives a mask.
    pub fn candidates(&mut self, offset: u32, plus: Value, components: impl Fn(u32) -> u32) -> Candidates {
        if let Some(plus) = self.known(plus) {
            return [(offset.wrapping_add(plus) / 4 % (SLOTS * 4), None)].into();
        }
        let (plus, more) = self.made_with_constant(crate::shader::ir::Op::IAdd, plus).unwrap_or((plus, 0));
        let (offset, bounds) = (offset.wrapping_add(more), self.bounds(plus));
        let is_possible = |distance: u32| distance <= bounds.largest && distance.trailing_zeros() >= bounds.zeros;
        let words = (0..SLOTS * 4).filter(|word| components(word / 4) >> (word % 4) & 1 != 0);
        let distances =
            words.map(|word| (word, (word * 4).wrapping_sub(offset))).filter(|&(_, distance)| is_possible(distance));
        distances.map(|(word, distance)| (word, Some(emit!(self, ieq(plus, distance))))).collect()
    }

    /// The value of whichever candidate is named.
    pub fn chosen(
        &mut self,
        candidates: Candidates,
        mut read: impl FnMut(&mut Self, u32) -> Lifted<Value>,
    ) -> Lifted<Value> {
        let mut result = None;
        for (word, test) in candidates {
            let value = read(self, word)?;
            result = Some(match (result, test) {
                (Some(other), Some(test)) => {
                    emit!(self, select(test, bitcast((Type::F32), value), bitcast((Type::F32), other)))
                }
                _ => value,
            });
        }
        Ok(result.unwrap_or_else(|| self.b.u32(0)))
    }

    /// The candidates for the word `index` of an `ALD` or an `AST`.
    fn named_words(&mut self, i: &Instruction, plus: Value, index: u32) -> Candidates {
        let (header, stage) = (&self.program.header, self.stage);
        let is_output = i.op() == Op::Ast || i.has(Field::Output);
        let patch_slots = if stage == Stage::TessControl { header.patch_slots() } else { 2 + GENERICS.len() as u32 };
        let offset = (i.signed(Field::Offset) as u32).wrapping_add(index * 4);
        self.candidates(offset, plus, |slot| match (i.has(Field::Patch), is_output) {
            (true, _) if slot == INNER_LEVELS => 3,
            (true, _) => 15 * u32::from(slot < patch_slots),
            // Nothing that the hardware supplies is in an array.
            _ if slot < POSITION || slot == IDENTITY => 0,
            (false, true) => header.outputs(slot),
            (false, false) => header.inputs(slot),
        })
    }

    pub fn ald(&mut self, i: &Instruction) -> Lifted {
        if matches!(self.stage, Stage::Fragment | Stage::Compute) {
            return Err(i.malformed("this stage has no vertices"));
        }
        let (plus, vertex) = (self.operand(i.a(), Type::U32), self.operand(i.c(), Type::U32));
        let reads_back = i.has(Field::Output) && self.stage != Stage::TessEval;
        if reads_back {
            self.keep_in_step(true, false);
            self.lockstep.loaded = true;
        }
        let mut run = Run(i.get(Field::D));
        for index in 0..=i.get(Field::Words) {
            let candidates = self.named_words(i, plus, index);
            let value = self.chosen(candidates, |lifter, word| match (reads_back, i.has(Field::Patch)) {
                (true, is_patch) => lifter.read_output(word, is_patch, vertex),
                (false, true) => Ok(lifter.read_patch_input(word)),
                (false, false) => lifter.read_input(i, word, vertex),
            })?;
            self.set(run.next(), value);
        }
        Ok(())
    }

    pub fn ast(&mut self, i: &Instruction) -> Lifted {
        if matches!(self.stage, Stage::Fragment | Stage::Compute)
            || i.has(Field::Patch) && self.stage != Stage::TessControl
        {
            return Err(i.malformed("this stage has no such outputs"));
        }
        self.keep_in_step(false, true);
        self.lockstep.stored = true;
        let (plus, mut run) = (self.operand(i.a(), Type::U32), Run(i.get(Field::D)));
        for index in 0..=i.get(Field::Words) {
            let value = self.register(run.next(), Type::F32);
            for (word, test) in self.named_words(i, plus, index) {
                self.write_output(word, i.has(Field::Patch), value, test)?;
            }
        }
        Ok(())
    }

    /// `AL2P` gives an attribute's place in the hardware's buffer, for which its address serves.
    pub fn al2p(&mut self, i: &Instruction) -> Lifted {
        let base = self.operand(i.a(), Type::U32);
        let (address, in_range) = (emit!(self, iadd(base, (i.signed(Field::Offset) as u32))), self.b.bool(true));
        self.set_predicate(i.get(Field::Pd), in_range);
        self.set_integer(i, address)
    }

    /// `ISBERD` gives the handle of a primitive's vertex, for which its number serves.
    pub fn isberd(&mut self, i: &Instruction) -> Lifted {
        if [Field::Region, Field::Output, Field::Skew, Field::EntrySize].into_iter().any(|field| i.has(field)) {
            return Err(i.unimplemented("the buffer between stages is not modelled"));
        }
        let vertex = self.operand(i.a(), Type::U32);
        self.set_integer(i, vertex)
    }
}
