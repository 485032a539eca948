//! Variables, pointers and descriptor arrays.

use rspirv::spirv::BuiltIn;

use super::Builder;
use crate::shader::ir::{Barrier, Compound, Decoration, Flags, Member, Op, Storage, Type, Value, Variable};

/// What a front end knows of the index into a descriptor array.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Uniformity {
    /// Nothing. The index is treated as non-uniform unless the code proves otherwise.
    #[default]
    Unknown,
    /// All invocations that reach the access together have the same index.
    Uniform,
    /// They may have different ones.
    NonUniform,
}

/// A member of [`RuntimeData`](crate::shader::RuntimeData), with the same name and type.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs, reason = "documented there")]
pub enum RuntimeField {
    DepthScale,
    DepthOffset,
    PointSize,
    AlphaCompare,
    AlphaReference,
}

impl Builder {
    /// Declares a variable, at any time, and gives a pointer to it that is valid everywhere.
    pub fn variable(&mut self, variable: Variable) -> Value {
        let (ty, number) = (variable.ty.pointer(variable.storage), self.arrays.variables.len());
        let pointer = Value(self.bound() as u32);
        self.program.arrays.variables.push(variable);
        self.program.arrays.pointers.push(pointer);
        self.push(Op::Variable, Flags::GLOBAL, ty, &[], number as u64)
    }

    /// The declaration of a variable, to change its binding or decorations once all its uses are known.
    pub fn declaration_mut(&mut self, variable: Value) -> Option<&mut Variable> {
        let inst = *self.inst(variable);
        (inst.op == Op::Variable).then(|| &mut self.program.arrays.variables[inst.immediate as usize])
    }

    /// The variable for a built-in, declared on first use. Integer inputs of a fragment stage are made flat, and the
    /// position invariant, so that a linked pipeline and its optimised replacement draw the same depths.
    pub fn built_in(&mut self, storage: Storage, built_in: BuiltIn, ty: Type) -> Value {
        let is_it = |variable: &Variable| variable.storage == storage && variable.built_in() == Some(built_in);
        if let Some((known, _)) = self.variables().find(|(_, variable)| is_it(variable)) {
            return known;
        }
        let mut variable = Variable::new(storage, ty).with(Decoration::BuiltIn(built_in));
        if (self.stage, storage) == (crate::shader::Stage::Fragment, Storage::Input)
            && ty.scalar().is_some_and(|scalar| scalar.is_integer())
        {
            variable = variable.with(Decoration::Flat);
        }
        if (built_in, storage) == (BuiltIn::Position, Storage::Output) {
            variable = variable.with(Decoration::Invariant);
        }
        self.variable(variable)
    }

    /// Loads a member of the push constants that the cache keeps up to date.
    pub fn runtime_data(&mut self, field: RuntimeField) -> Value {
        let block = self.runtime_data.unwrap_or_else(|| {
            let types = [Type::F32, Type::F32, Type::F32, Type::U32, Type::F32];
            let members = (0..).zip(types).map(|(word, ty)| Member::at(4 * word, ty)).collect();
            let ty = self.define(Compound::Struct { name: String::new(), members, block: true });
            self.variable(Variable::new(Storage::Push, ty))
        });
        self.program.runtime_data = Some(block);
        let member = self.u32(field as u32);
        self.load_at(block, &[member])
    }

    /// A pointer to one descriptor of an array of any class. The index is clamped to the array.
    ///
    /// The accesses through it come out right on any device: marked `NonUniform` where they must be, or turned into
    /// a choice between constant indices where the device cannot index such an array.
    pub fn element(&mut self, array: Value, index: Value, uniformity: Uniformity) -> Value {
        let ty = self.type_of(array);
        let (Some(storage), Some(&Compound::Array { element, length, .. })) =
            (ty.storage(), self.compound(ty.pointee()))
        else {
            return self.misuse("`element` needs a variable that is an array of descriptors");
        };
        if !matches!(self.type_of(index), Type::U32 | Type::I32) {
            let given = self.type_name(self.type_of(index));
            return self.misuse(format_args!("`element` needs an integer index of 32 bits, and was given {given}"));
        }
        let mut index = index;
        if let Some(length) = length {
            let (length, one) = (self.bitcast(Type::U32, length), self.u32(1));
            let (unsigned, last) = (self.bitcast(Type::U32, index), self.isub(length, one));
            index = if self.constant_bits(last) == Some(0) { last } else { self.umin(unsigned, last) };
        }
        let flags = match uniformity {
            _ if self.inst(index).is_global() => Flags::UNIFORM,
            Uniformity::Unknown => Flags::empty(),
            Uniformity::Uniform => Flags::UNIFORM,
            Uniformity::NonUniform => Flags::NON_UNIFORM,
        };
        self.program.indexes_descriptors |= !self.inst(index).is_global();
        self.numbered(Op::Element, flags, element.pointer(storage), &[array, index], 0)
    }

    /// A pointer into what `base` points to. A member's index is a constant. Nothing is clamped, except that the
    /// first index into a descriptor array goes through [`element`](Self::element).
    pub fn access(&mut self, base: Value, indices: &[Value]) -> Value {
        let inst = self.inst(base);
        let Some(storage) = inst.ty.storage() else { return self.misuse("`access` needs a pointer") };
        let mut ty = inst.ty.pointee();
        let [first, rest @ ..] = indices else { return base };
        if inst.op == Op::Variable
            && storage.is_descriptor()
            && matches!(self.compound(ty), Some(Compound::Array { .. }))
        {
            let element = self.element(base, *first, Uniformity::Unknown);
            return self.access(element, rest);
        }
        for &index in indices {
            ty = self.part_type(ty, self.inst(index).immediate as usize).unwrap_or(Type::VOID);
        }
        let mut numbered =
            |operands: &[Value]| self.numbered(Op::Access, Flags::empty(), ty.pointer(storage), operands, 0);
        match *indices {
            [index] => numbered(&[base, index]),
            [member, index] => numbered(&[base, member, index]),
            _ => numbered(&[&[base], indices].concat()),
        }
    }

    /// What `pointer` points to. Equal loads of memory that cannot change are one value.
    pub fn load(&mut self, pointer: Value) -> Value {
        let (ty, flags) = (self.type_of(pointer), self.precision & Flags::RELAXED);
        // The one input that changes is a boolean: `HelperInvocation`.
        if ty.storage().is_some_and(Storage::is_read_only) && ty.pointee() != Type::BOOL {
            self.numbered(Op::Load, flags, ty.pointee(), &[pointer], 0)
        } else {
            self.push(Op::Load, flags, ty.pointee(), &[pointer], 0)
        }
    }

    /// Loads through [`access`](Self::access).
    pub fn load_at(&mut self, base: Value, indices: &[Value]) -> Value {
        let pointer = self.access(base, indices);
        self.load(pointer)
    }

    /// Stores through [`access`](Self::access).
    pub fn store_at(&mut self, base: Value, indices: &[Value], value: Value) {
        let pointer = self.access(base, indices);
        self.store(pointer, value);
    }

    /// How many elements has the open array that ends the storage buffer that `block` points to.
    pub fn array_length(&mut self, block: Value) -> Value {
        self.instruction(Op::ArrayLength, Type::U32, &[block], 0)
    }

    /// Waits for other invocations, orders memory, or both.
    pub fn barrier(&mut self, barrier: Barrier) {
        self.push(Op::Barrier, Flags::empty(), Type::VOID, &[], barrier.pack());
    }
}
