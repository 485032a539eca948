//! What a stage before rasterization writes.
//!
//! Outputs are kept in registers and stored whole when a vertex is done, which lets a program index them and read them
//! back. Only the invocations of a patch share their outputs, so theirs are stored at once.

use smallvec::SmallVec;

use super::{Lifted, Lifter, attribute::*, emit};
use crate::shader::{
    Capture, Error, Features, Output, Primitive, Stage, StateQuestion,
    front::maxwell::decode::{Field, Instruction},
    ir::{BuiltIn, Decoration, Mode, Register, RuntimeField, Storage, Type, Value, Variable},
};

/// Locations that every device has between stages that use them all.
const LOCATIONS: u32 = 32;

/// One slot that the stage writes.
#[derive(Clone, Copy)]
struct Slot {
    number: u32,
    /// The register of each word that the header lists.
    registers: [Option<Register>; 4],
    /// The variable that takes all four words, if one does.
    variable: Option<Value>,
}

#[derive(Default)]
pub struct Outputs {
    slots: SmallVec<[Slot; 16]>,
    /// Variables that take one word each, or the word and its place in an array.
    words: SmallVec<[(u32, Value, Option<u32>); 2]>,
    /// The variable for the size of a point that the program gives none.
    default_point_size: Option<Value>,
    used_locations: u64,
    is_last: bool,
    is_captured: bool,
}

impl Outputs {
    fn slot(&self, number: u32) -> Option<&Slot> {
        self.slots.iter().find(|slot| slot.number == number)
    }

    fn register(&self, word: u32) -> Option<Register> {
        self.slot(word / 4)?.registers[word as usize % 4]
    }

    /// The registers that a store of `words` may write, or that any store may.
    pub fn registers(&self, words: Option<std::ops::Range<u32>>) -> impl Iterator<Item = Register> {
        words.unwrap_or(PRIMITIVE * 4..SLOTS * 4).filter_map(|word| self.register(word % (SLOTS * 4)))
    }

    fn free_location(&mut self) -> Lifted<u32> {
        let location = self.used_locations.trailing_ones();
        self.used_locations |= 1 << location.min(LOCATIONS);
        if location < LOCATIONS {
            Ok(location)
        } else {
            Err(Error::Limit { what: "varyings", limit: LOCATIONS as usize })
        }
    }
}

impl Lifter<'_, '_> {
    /// Declares the variable through which a slot reaches the next stage, and tells that stage where it is.
    fn declare_varying(&mut self, slot: u32, ty: Type) -> Lifted<Value> {
        let location = fixed_location(slot).map_or_else(|| self.outputs.free_location(), Ok)?;
        let mut variable = Variable::new(Storage::Output, ty).with(Decoration::Location(location));
        variable.decorations.extend((slot >= SLOTS).then_some(Decoration::Patch));
        self.b.publish(Output { slot: slot as u16, answer: location });
        Ok(self.b.variable(variable))
    }

    /// Declares the outputs. `written` gives the words of each slot that the program writes.
    pub fn declare_outputs(&mut self, written: &[u8; SLOTS as usize]) -> Lifted {
        self.outputs.is_last = match self.stage {
            Stage::TessControl => false,
            Stage::Geometry => true,
            _ => self.asker.ask(StateQuestion::LastBeforeRaster, true).is_yes(),
        };
        let slots = (PRIMITIVE..SLOTS).filter(|&slot| written[slot as usize] != 0 || slot == POSITION);
        self.outputs.used_locations = slots.clone().filter_map(fixed_location).map(|location| 1 << location).sum();
        let vertices = (self.stage == Stage::TessControl).then(|| self.program.header.threads());
        let ty = self.array_of(Type::F32X4, vertices);
        for number in slots {
            let variable = match number {
                POSITION => Some(self.b.built_in(Storage::Output, BuiltIn::Position, ty)),
                VIEWPORT_MASK => {
                    self.approximations.push("a primitive goes to one viewport, whatever its mask".into());
                    continue;
                }
                PRIMITIVE | CLIP | 0x2d if self.outputs.is_last => None,
                _ => Some(self.declare_varying(number, ty)?),
            };
            let registers = [0, 1, 2, 3].map(|lane| {
                let register = (vertices.is_none() && written[number as usize] >> lane & 1 != 0)
                    .then(|| self.b.register(Type::F32))?;
                let default = self.b.f32(default_of(number * 4 + lane));
                self.b.write(register, default);
                Some(register)
            });
            self.outputs.slots.push(Slot { number, registers, variable });
        }
        if self.outputs.is_last {
            self.declare_rasterizer_outputs(written);
            self.declare_captures()?;
        }
        Ok(())
    }

    /// Declares the built-in outputs of the last stage before rasterization.
    fn declare_rasterizer_outputs(&mut self, written: &[u8; SLOTS as usize]) {
        let features = self.b.options().features;
        let may_size_points = self.stage == Stage::Vertex || features.contains(Features::LATE_POINT_SIZE);
        let words = [
            (BuiltIn::PrimitiveId, Type::U32, self.stage == Stage::Geometry),
            (BuiltIn::Layer, Type::U32, true),
            (BuiltIn::ViewportIndex, Type::U32, true),
            (BuiltIn::PointSize, Type::F32, may_size_points),
        ];
        for (word, (which, ty, exists)) in (PRIMITIVE * 4..).zip(words) {
            if exists && self.outputs.register(word).is_some() {
                let variable = self.b.built_in(Storage::Output, which, ty);
                self.outputs.words.push((word, variable, None));
            }
        }
        let makes_points = self.stage == Stage::Vertex || self.output_primitive() == Some(Primitive::Points);
        let distances = u8::BITS - (written[CLIP as usize] | written[CLIP as usize + 1] << 4).leading_zeros();
        let lacks_size = makes_points && self.outputs.register(PRIMITIVE * 4 + 3).is_none();
        let vectors = u64::BITS - self.outputs.used_locations.leading_zeros() + 1;
        let has_room = vectors * 4 + self.outputs.words.len() as u32 + distances < LOCATIONS * 4;
        if makes_points && !may_size_points || lacks_size && !has_room {
            self.approximations.push("points have the device's default size".into());
        } else if lacks_size {
            self.outputs.default_point_size = Some(self.b.built_in(Storage::Output, BuiltIn::PointSize, Type::F32));
        }
        if distances != 0 {
            let ty = self.b.array_type(Type::F32, distances, 0);
            let variable = self.b.built_in(Storage::Output, BuiltIn::ClipDistance, ty);
            self.outputs.words.extend((0..distances).map(|index| (CLIP * 4 + index, variable, Some(index))));
            self.b.publish(Output { slot: CLIP as u16, answer: distances });
        }
    }

    /// Gives each word that transform feedback captures a variable of its own, so that varyings keep their shape.
    fn declare_captures(&mut self) -> Lifted {
        if !self.asker.ask(StateQuestion::TransformFeedback, false).is_yes() {
            return Ok(());
        }
        self.b.mode(Mode::Xfb);
        self.outputs.is_captured = true;
        let place = |capture: Capture| {
            let Capture { buffer, stride, offset } = capture;
            [
                Decoration::XfbBuffer(buffer.into()),
                Decoration::XfbStride(stride.into()),
                Decoration::Offset(offset.into()),
            ]
        };
        for Slot { number, variable, .. } in self.outputs.slots.clone() {
            let first = if number == POSITION {
                128
            } else if GENERICS.contains(&number) {
                (number - GENERICS.start) * 4
            } else {
                continue;
            };
            let captures = [0, 1, 2, 3]
                .map(|lane| self.asker.ask(StateQuestion::Captured((first + lane) as u8), None::<u32>).capture());
            let follows = |whole: Capture| {
                (0..4).all(|lane| captures[lane] == Some(Capture { offset: whole.offset + 4 * lane as u16, ..whole }))
            };
            // The position that is captured is the guest's, before its depth is moved into range.
            if let (Some(variable), Some(whole), false) =
                (variable, captures[0].filter(|&whole| follows(whole)), number == POSITION)
            {
                self.decorate(variable, &place(whole));
            } else if captures.iter().any(Option::is_some) {
                let location = self.outputs.free_location()?;
                for (lane, capture) in (0..).zip(captures).filter_map(|(lane, capture)| Some((lane, capture?))) {
                    let mut copy = Variable::new(Storage::Output, Type::F32).with(Decoration::Location(location));
                    copy.decorations.extend([Decoration::Component(lane)].into_iter().chain(place(capture)));
                    let copy = self.b.variable(copy);
                    self.outputs.words.push((number * 4 + lane, copy, None));
                }
            }
        }
        Ok(())
    }

    fn output_word(&mut self, word: u32, ty: Type) -> Value {
        match self.outputs.register(word) {
            Some(register) => self.b.read_as(register, ty),
            None => emit!(self, bitcast(ty, (default_of(word)))),
        }
    }

    /// Stores the vertex that the registers hold.
    pub fn store_vertex(&mut self) {
        for index in 0..self.outputs.slots.len() {
            let Slot { number, variable: Some(variable), .. } = self.outputs.slots[index] else { continue };
            let mut lanes = [0, 1, 2, 3].map(|lane| self.output_word(number * 4 + lane, Type::F32));
            if number == POSITION && self.outputs.is_last {
                let (scale, offset) =
                    (self.b.runtime_data(RuntimeField::DepthScale), self.b.runtime_data(RuntimeField::DepthOffset));
                lanes[2] = emit!(self, fma((lanes[2]), scale, fmul((lanes[3]), offset)));
            }
            let vector = self.b.construct(Type::F32X4, &lanes);
            self.b.store(variable, vector);
        }
        for (word, variable, element) in self.outputs.words.clone() {
            let index = element.map(|element| self.b.u32(element));
            let pointer = index.map_or(variable, |index| self.b.access(variable, &[index]));
            let value = self.output_word(word, self.b.type_of(pointer).pointee());
            self.b.store(pointer, value);
        }
        if let Some(variable) = self.outputs.default_point_size {
            let size = self.b.runtime_data(RuntimeField::PointSize);
            self.b.store(variable, size);
        }
    }

    /// A pointer to a word of a patch, or of one of its vertices, if the stage has that word.
    fn shared_output(&mut self, word: u32, is_patch: bool, vertex: Value) -> Lifted<Option<Value>> {
        let (number, lane) = (if is_patch { patch_slot(word) } else { word / 4 }, self.b.u32(word % 4));
        if is_patch && self.outputs.slot(number).is_none() {
            let variable = match number - SLOTS {
                levels @ (OUTER_LEVELS | INNER_LEVELS) => {
                    let (which, count) = [(BuiltIn::TessLevelOuter, 4), (BuiltIn::TessLevelInner, 2)][levels as usize];
                    let ty = self.b.array_type(Type::F32, count, 0);
                    self.b.variable(
                        Variable::new(Storage::Output, ty).with(Decoration::BuiltIn(which)).with(Decoration::Patch),
                    )
                }
                _ => self.declare_varying(number, Type::F32X4)?,
            };
            self.outputs.slots.push(Slot { number, registers: [None; 4], variable: Some(variable) });
        }
        let variable = self.outputs.slot(number).and_then(|slot| slot.variable);
        Ok(variable.map(|variable| self.b.access(variable, &[vertex, lane][usize::from(is_patch)..])))
    }

    pub fn read_output(&mut self, word: u32, is_patch: bool, vertex: Value) -> Lifted<Value> {
        if self.stage != Stage::TessControl {
            return Ok(self.output_word(word, Type::F32));
        }
        let vertex = emit!(self, umin(vertex, (self.program.header.threads() - 1)));
        let pointer = self.shared_output(word, is_patch, vertex)?;
        Ok(match pointer {
            Some(pointer) => self.b.load(pointer),
            None => self.b.f32(default_of(word)),
        })
    }

    /// Writes a word, where `test` holds if there is one. The hardware drops a word that the header does not list.
    pub fn write_output(&mut self, word: u32, is_patch: bool, value: Value, test: Option<Value>) -> Lifted {
        if self.stage == Stage::TessControl {
            let own = self.system_value(BuiltIn::InvocationId, Type::U32);
            if let Some(pointer) = self.shared_output(word, is_patch, own)? {
                self.when(test, |lifter| _ = lifter.b.store(pointer, value));
            }
            return Ok(());
        }
        for register in self.outputs.register(word).into_iter().chain(self.handed(word).filter(|_| self.in_first_part))
        {
            let old = self.b.read_as(register, Type::F32);
            let value = test.map_or(value, |test| self.b.select(test, value, old));
            self.b.write(register, value);
        }
        Ok(())
    }

    fn handed(&self, word: u32) -> Option<Register> {
        self.handed_over.iter().find(|(handed, _)| *handed == word).map(|&(_, register)| register)
    }

    /// The generic word that the first of two vertex programs wrote, if the second is now reading it.
    pub fn left_by_first_part(&mut self, word: u32) -> Option<Value> {
        let register = self.handed(word).filter(|_| !self.in_first_part)?;
        Some(self.b.read_as(register, Type::F32))
    }

    /// `OUT`: emits a vertex, ends a strip, or both. Its result is a handle that only other instructions' hardware reads.
    pub fn out(&mut self, i: &Instruction) -> Lifted {
        if self.stage != Stage::Geometry || !i.has(Field::Emit) {
            return Err(i.invalid());
        }
        let (stream, first) = (self.operand(i.b(), Type::U32), self.b.u32(0));
        // Only the first stream is rasterized.
        if self.outputs.is_captured && self.known(stream) != Some(0) {
            return Err(i.unimplemented("only the first stream can be captured"));
        }
        let is_first = emit!(self, ieq(and(stream, 3), 0));
        self.when(Some(is_first), |lifter| {
            if i.get(Field::Emit) & 1 != 0 {
                lifter.store_vertex();
                lifter.b.emit_vertex(first);
            }
            if i.get(Field::Emit) & 2 != 0 {
                lifter.b.end_primitive(first);
            }
        });
        self.set(i.get(Field::D), first);
        Ok(())
    }
}
