//! What a stage before rasterization reads, and the values that the device supplies to any stage.

use smallvec::SmallVec;

use super::{Lifted, Lifter, attribute::*, emit};
use crate::shader::{
    Features, Numeric, Primitive, Stage, StateQuestion,
    front::maxwell::decode::Instruction,
    ir::{BuiltIn, Decoration, Scalar, Storage, Type, Value, Variable},
};

/// `gl_MaxPatchVertices`.
pub const MAX_PATCH_VERTICES: u32 = 32;

#[derive(Default)]
pub struct Inputs {
    /// The variable of each slot that was read, or `None` where nothing supplies it.
    slots: SmallVec<[(u32, Option<Value>); 16]>,
}

impl Lifter<'_, '_> {
    /// Adds the decorations that `variable` does not have yet.
    pub fn decorate(&mut self, variable: Value, more: &[Decoration]) {
        if let Some(Variable { decorations, .. }) = self.b.declaration_mut(variable) {
            decorations.retain(|decoration| !more.contains(decoration));
            decorations.extend_from_slice(more);
        }
    }

    pub fn system_value(&mut self, which: BuiltIn, ty: Type) -> Value {
        let variable = self.b.built_in(Storage::Input, which, ty);
        self.b.load(variable)
    }

    /// One element of a built-in array.
    pub fn system_element(&mut self, which: BuiltIn, (element, length): (Type, u32), index: Value) -> Value {
        let ty = self.b.array_type(element, length, 0);
        let variable = self.b.built_in(Storage::Input, which, ty);
        if matches!(which, BuiltIn::TessLevelOuter | BuiltIn::TessLevelInner) {
            self.decorate(variable, &[Decoration::Patch]);
        }
        self.b.load_at(variable, &[index])
    }

    /// The variable of an input slot, which `declare` describes on first use.
    pub fn input_slot(&mut self, slot: u32, declare: impl FnOnce(&mut Self) -> Option<Variable>) -> Option<Value> {
        if let Some(&(_, variable)) = self.inputs.slots.iter().find(|(known, _)| *known == slot) {
            return variable;
        }
        let variable = declare(self).map(|variable| self.b.variable(variable));
        self.inputs.slots.push((slot, variable));
        variable
    }

    /// An input of type `ty` where the stage before put `slot`, if it wrote it.
    pub fn varying(&mut self, slot: u32, ty: Type) -> Option<Variable> {
        let location = self.asker.ask(StateQuestion::Varying(slot as u16), fixed_location(slot)).known()?;
        Some(Variable::new(Storage::Input, ty).with(Decoration::Location(location)))
    }

    /// The word's lane of the vector at `pointer`, or its default if there is none.
    pub fn lane_at(&mut self, pointer: Option<Value>, word: u32) -> Value {
        let Some(pointer) = pointer else { return self.b.f32(default_of(word)) };
        let vector = self.b.load(pointer);
        self.b.extract(vector, word % 4)
    }

    pub fn input_primitive(&mut self) -> Primitive {
        self.asker.ask(StateQuestion::InputPrimitive, Primitive::Triangles).primitive().unwrap_or(Primitive::Triangles)
    }

    /// The most vertices that the stage is given.
    pub fn input_length(&mut self) -> u32 {
        if self.stage == Stage::Geometry {
            [1, 2, 4, 3, 6][self.input_primitive() as usize]
        } else {
            MAX_PATCH_VERTICES
        }
    }

    /// How many vertices the stage is given.
    pub fn input_vertices(&mut self) -> Value {
        match self.stage {
            Stage::Geometry => emit!(self, (self.input_length())),
            _ => self.system_value(BuiltIn::PatchVertices, Type::U32),
        }
    }

    fn read_vertex_attribute(&mut self, i: &Instruction, word: u32) -> Lifted<Value> {
        let slot = word / 4;
        // The second of two vertex programs reads what the first wrote.
        if let Some(value) = self.left_by_first_part(word) {
            return Ok(value);
        }
        Ok(match (slot, word % 4) {
            (IDENTITY, 2) => {
                let instance = self.system_value(BuiltIn::InstanceIndex, Type::U32);
                if !self.b.options().features.contains(Features::DRAW_PARAMETERS) {
                    self.approximate(i, "counts from the draw's first instance");
                    return Ok(instance);
                }
                let first = self.system_value(BuiltIn::BaseInstance, Type::U32);
                self.b.isub(instance, first)
            }
            (IDENTITY, 3) => self.system_value(BuiltIn::VertexIndex, Type::U32),
            _ if GENERICS.contains(&slot) => {
                let location = slot - GENERICS.start;
                let variable = self.input_slot(slot, |lifter| {
                    let numeric =
                        lifter.asker.ask(StateQuestion::Attribute(location as u8), Numeric::Float).numeric()?;
                    let ty = Type::vector(Scalar::from(numeric), 4);
                    Some(Variable::new(Storage::Input, ty).with(Decoration::Location(location)))
                });
                self.lane_at(variable, word)
            }
            _ => self.b.f32(default_of(word)),
        })
    }

    /// A word of one of the vertices that the stage is given.
    pub fn read_input(&mut self, i: &Instruction, word: u32, vertex: Value) -> Lifted<Value> {
        let slot = word / 4;
        Ok(match (self.stage, slot, word % 4) {
            (Stage::Vertex, ..) => self.read_vertex_attribute(i, word)?,
            (_, PRIMITIVE, 0) => self.system_value(BuiltIn::PrimitiveId, Type::U32),
            (Stage::TessEval, IDENTITY, axis @ (0 | 1)) => {
                let coordinate = self.system_value(BuiltIn::TessCoord, Type::F32X3);
                self.b.extract(coordinate, axis)
            }
            _ => self.read_vertex(word, vertex),
        })
    }

    /// A word that the stage before wrote for one of its vertices.
    pub fn read_vertex(&mut self, word: u32, vertex: Value) -> Value {
        let length = self.input_length();
        let vertex =
            if self.bounds(vertex).largest < length { vertex } else { emit!(self, umin(vertex, (length - 1))) };
        if word / 4 == POSITION {
            let position = self.system_element(BuiltIn::Position, (Type::F32X4, length), vertex);
            return self.b.extract(position, word % 4);
        }
        let variable = self.input_slot(word / 4, |lifter| {
            let ty = lifter.b.array_type(Type::F32X4, length, 0);
            lifter.varying(word / 4, ty)
        });
        let pointer = variable.map(|variable| self.b.access(variable, &[vertex]));
        self.lane_at(pointer, word)
    }

    pub fn read_patch_input(&mut self, word: u32) -> Value {
        let (slot, lane) = (word / 4, self.b.u32(word % 4));
        match (self.stage, slot, word % 4) {
            (Stage::TessEval, OUTER_LEVELS, _) => self.system_element(BuiltIn::TessLevelOuter, (Type::F32, 4), lane),
            (Stage::TessEval, INNER_LEVELS, 0 | 1) => {
                self.system_element(BuiltIn::TessLevelInner, (Type::F32, 2), lane)
            }
            (Stage::TessEval, ..) => {
                let declare =
                    |lifter: &mut Self| Some(lifter.varying(patch_slot(word), Type::F32X4)?.with(Decoration::Patch));
                let variable = self.input_slot(patch_slot(word), declare);
                self.lane_at(variable, word)
            }
            _ => self.b.u32(0),
        }
    }
}
