//! Pointers, which are written as the places that they point to, and loads, stores and atomics.

use smallvec::SmallVec;

use super::{
    Writer, cast, put,
    text::{As, Indent},
    variables::Shape,
};
use crate::shader::{
    Stage,
    back::needs::Needs,
    ir::{Compound, Flags, Inst, Op, Storage, Type, Value},
};

/// The numbers of an element within nested arrays.
type Path = SmallVec<[u32; 4]>;

impl Writer<'_> {
    /// Writes an `Access` or an `Element`.
    #[inline]
    pub(super) fn pointer(&mut self, value: Value, inst: &Inst, operands: &[Value]) {
        let (base, mut indices) = (operands[0], &operands[1..]);
        let (slot, base_type) = (self.out.slots[base.index()], self.program.type_of(base));
        let mut ty = base_type.pointee();
        match slot.shape {
            Shape::Plain if inst.op == Op::Element => return self.element(value, base, indices[0]),
            Shape::Plain => put!(self, base),
            Shape::Member => {
                put!(self, slot.name);
                (ty, indices) = (self.members(ty)[0].ty, &indices[1..]);
            }
            Shape::PerVertex => {
                put!(self, base_type.storage().map(Self::vertices));
                (ty, indices) = (self.index(ty, indices[0]), &indices[1..]);
                put!(self, b'.', slot.name);
            }
        }
        for &index in indices {
            ty = self.index(ty, index);
        }
    }

    fn element(&mut self, element: Value, array: Value, index: Value) {
        let program = self.program;
        let non_uniform = program.inst(element).flags.contains(Flags::NON_UNIFORM);
        if let (false, Some(class)) = (program.inst(index).is_global(), program.descriptor_class(array)) {
            self.need_indexing(class, non_uniform);
        }
        put!(self, array);
        if non_uniform {
            put!(self, "[nonuniformEXT(", index, ")]");
        } else {
            self.index(program.type_of(array).pointee(), index);
        }
    }

    pub(super) fn array_length(&mut self, block: Value) {
        let ty = self.program.type_of(block).pointee();
        put!(self, "uint(", block);
        if self.out.slots[block.index()].shape == Shape::Plain {
            self.part(ty, self.members(ty).len() as u64 - 1);
        }
        put!(self, ".length())");
    }

    #[inline]
    pub(super) fn load(&mut self, pointer: Value) {
        let ty = self.program.type_of(pointer);
        match ty.storage() {
            Some(Storage::Input | Storage::Output) => self.load_varying(pointer, ty.pointee(), &mut Path::new()),
            _ => put!(self, pointer),
        }
    }

    pub(super) fn store(&mut self, pointer: Value, value: Value) {
        let ty = self.program.type_of(pointer);
        if ty.storage() != Some(Storage::Output) {
            return self.copy(ty.pointee(), pointer, value);
        }
        if self.program.stage() == Stage::TessControl && !self.is_own_output(pointer) {
            self.refuse("a write to a patch's vertex that may be another invocation's");
        }
        self.store_varying(pointer, value, ty.pointee(), &mut Path::new());
    }

    fn is_own_output(&self, mut pointer: Value) -> bool {
        let (program, mut vertex) = (self.program, Value::NONE);
        while let (Op::Access, &[base, first, ..]) = (program.inst(pointer).op, program.operands(pointer)) {
            (pointer, vertex) = (base, first);
        }
        !program.declaration(pointer).is_some_and(|variable| self.is_per_vertex(variable))
            || self.is_invocation_id(vertex)
    }

    /// The element and the length of an array among the inputs or outputs. Those are copied by element, since GLSL's
    /// own array may have another length or sign, or be spread over `gl_in`.
    fn varying_elements(&self, ty: Type) -> Option<(Type, u32)> {
        let Some(&Compound::Array { element, .. }) = self.program.compound(ty) else { return None };
        Some((element, self.program.fixed_count(ty)? as u32))
    }

    fn load_varying(&mut self, pointer: Value, ty: Type, path: &mut Path) {
        let Some((element, length)) = self.varying_elements(ty) else {
            return self.yielding(ty, self.declared_type(pointer, ty), |this| this.place(pointer, path));
        };
        put!(self, ty, b'(');
        self.each_element(length, path, |this, path| {
            this.load_varying(pointer, element, path);
            put!(this, ", ");
        });
        self.out.code.strip(", ");
        put!(self, b')');
    }

    fn store_varying(&mut self, pointer: Value, value: Value, ty: Type, path: &mut Path) {
        if let Some((element, length)) = self.varying_elements(ty) {
            return self.each_element(length, path, |this, path| this.store_varying(pointer, value, element, path));
        }
        if self.has_specialized_length(ty) {
            let target = self.spell(|this| this.place(pointer, path));
            let source = self.spell(|this| {
                put!(this, value);
                this.subscripts(path);
            });
            return self.copy(ty, target, source);
        }
        put!(self, Indent);
        self.place(pointer, path);
        put!(self, " = ");
        self.yielding(self.declared_type(pointer, ty), ty, |this| {
            put!(this, value);
            this.subscripts(path);
        });
        put!(self, ";\n");
    }

    fn each_element(&mut self, length: u32, path: &mut Path, mut write: impl FnMut(&mut Self, &mut Path)) {
        for at in 0..length {
            if !self.has_room() {
                return;
            }
            path.push(at);
            write(self, path);
            path.pop();
        }
    }

    /// Writes the element at `path` of what `pointer` points to.
    fn place(&mut self, pointer: Value, path: &[u32]) {
        if let (Shape::PerVertex, [vertex, rest @ ..]) = (self.out.slots[pointer.index()].shape, path) {
            put!(self, self.program.type_of(pointer).storage().map(Self::vertices), b'[', *vertex, "].", pointer);
            self.subscripts(rest);
        } else {
            put!(self, pointer);
            self.subscripts(path);
        }
    }

    fn subscripts(&mut self, path: &[u32]) {
        path.iter().for_each(|&at| put!(self, b'[', at, b']'));
    }

    pub(super) fn atomic(&mut self, value: Value, inst: &Inst, operands: &[Value]) {
        let (pointer, target) = (operands[0], self.program.type_of(operands[0]));
        let (cell, name) = (target.pointee(), inst.op.info().glsl);
        self.need_atomic(target);
        let function = if target.storage() == Some(Storage::Texel) { "imageAtomic" } else { "atomic" };
        let compared = match inst.op {
            Op::AtomicUMin | Op::AtomicUMax => cast::integers(cell, false),
            Op::AtomicSMin | Op::AtomicSMax => cast::integers(cell, true),
            _ => cell,
        };
        if compared != cell {
            return self.compare_and_swap(value, function, compared, [pointer, operands[1]]);
        }
        self.begin_assignment(value);
        match inst.op {
            Op::AtomicLoad if cell == Type::F32 => self.refuse("an atomic load of a float"),
            Op::AtomicLoad => put!(self, function, "Or(", pointer, ", ", cell, "(0)"),
            Op::AtomicStore => put!(self, function, "Exchange(", pointer, ", ", operands[1]),
            Op::AtomicCompareExchange => {
                put!(self, function, name, b'(', pointer, ", ", operands[2], ", ", operands[1])
            }
            _ => put!(self, function, name, b'(', pointer, ", ", operands[1]),
        }
        put!(self, ");\n");
    }

    /// Writes a minimum or a maximum that compares with another sign than its memory has, which GLSL cannot ask for.
    fn compare_and_swap(&mut self, value: Value, function: &str, compared: Type, [pointer, x]: [Value; 2]) {
        let (inst, is_used) = (self.program.inst(value), self.out.slots[value.index()].uses != 0);
        let found = if is_used { self.hold(value) } else { self.temporary(inst.ty, value) };
        let guess = self.temporary(inst.ty, value);
        let choice = if matches!(inst.op, Op::AtomicUMin | Op::AtomicSMin) { "(min(" } else { "(max(" };
        put!(self, Indent, found, " = ", inst.ty, "(0);\n");
        put!(self, Indent, "do {\n");
        put!(self, Indent, "    ", guess, " = ", found, ";\n");
        put!(self, Indent, "    ", found, " = ", function, "CompSwap(", pointer, ", ", guess, ", ", inst.ty, choice);
        put!(self, compared, b'(', guess, "), ", As(x, compared), ")));\n");
        put!(self, Indent, "} while (", found, " != ", guess, ");\n");
    }
}
