//! Instructions that are lines of their own, other than control flow.

use rspirv::spirv::{Capability, MemorySemantics, Scope};

use super::{
    Writer, put,
    text::{As, Beside, Indent},
};
use crate::shader::{
    Stage,
    back::needs::Needs,
    ir::{Barrier, Encoding, Inst, Op, Traits, Type, Value},
};

impl Writer<'_> {
    #[inline]
    pub(super) fn statement(&mut self, value: Value, inst: &Inst) {
        if inst.op.is(Traits::PURE) && !matches!(inst.op, Op::Insert | Op::InsertAt) {
            self.assignment(value, inst);
        } else {
            self.other_statement(value, inst);
        }
    }

    #[inline]
    fn assignment(&mut self, value: Value, inst: &Inst) {
        self.begin_assignment(value);
        self.expression(value, inst, Beside::Nothing);
        put!(self, ";\n");
    }

    #[inline(never)]
    fn other_statement(&mut self, value: Value, inst: &Inst) {
        let (info, operands) = (inst.op.info(), &self.program.arrays.operands[inst.span()]);
        if info.capability != Capability::Shader {
            self.need(info.capability);
        }
        match inst.op {
            Op::Store => self.store(operands[0], operands[1]),
            Op::Load if self.has_specialized_length(inst.ty) => {
                let name = self.hold(value);
                self.copy(inst.ty, name, operands[0]);
            }
            Op::Insert | Op::InsertAt => self.insert(value, inst, operands),
            Op::Barrier => self.barrier(self.program.barrier(value)),
            Op::BeginInterlock | Op::EndInterlock => self.interlock(inst.op),
            Op::Demote => put!(self, Indent, "demote;\n"),
            Op::EmitVertex | Op::EndPrimitive => self.emit(inst.op, operands[0]),
            _ if info.traits.contains(Traits::CONTROL) => self.control(value, inst),
            _ if matches!(info.encoding, Encoding::Atomic(_)) => self.atomic(value, inst, operands),
            _ => self.assignment(value, inst),
        }
        self.release(value);
    }

    /// Starts the one line of `value`. Its operands are read before it is assigned, so it may take their variables.
    #[inline(always)]
    pub(super) fn begin_assignment(&mut self, value: Value) {
        self.release(value);
        put!(self, Indent);
        if self.out.slots[value.index()].uses != 0 {
            put!(self, self.hold(value), " = ");
        }
    }

    fn insert(&mut self, value: Value, inst: &Inst, operands: &[Value]) {
        let (whole, part) = (operands[0], operands[1]);
        let name = self.inherit(value, whole).unwrap_or_else(|| {
            let name = self.hold(value);
            self.copy(inst.ty, name, whole);
            name
        });
        let selector = self.spell(|this| match operands.get(2) {
            Some(&index) => _ = this.index(inst.ty, index),
            None => _ = this.part(inst.ty, inst.immediate),
        });
        self.copy(self.program.type_of(part), (name, selector), part);
    }

    fn emit(&mut self, op: Op, stream: Value) {
        if self.has_streams {
            self.need(Capability::GeometryStreams);
            put!(self, Indent, op.info().glsl, b'(', As(stream, Type::I32), ");\n");
        } else {
            put!(self, Indent, if op == Op::EmitVertex { "EmitVertex();\n" } else { "EndPrimitive();\n" });
        }
    }

    /// Whether every invocation reaches the statement that is being written, by GLSL's simple test.
    fn is_unconditional(&self) -> bool {
        self.depth == 1 && !self.has_returned
    }

    fn interlock(&mut self, op: Op) {
        let expected = (op == Op::EndInterlock).then_some(Op::BeginInterlock);
        if self.interlock.replace(op) != expected || !self.is_unconditional() {
            self.refuse("an interlock that does not begin once and end once, outside control flow");
        }
        put!(self, Indent, op.info().glsl, "();\n");
    }

    /// GLSL has fewer barriers than SPIR-V, so this may order more than was asked.
    fn barrier(&mut self, Barrier { execution, memory, semantics }: Barrier) {
        let is_compute = self.program.stage() == Stage::Compute;
        let descriptors = semantics.intersects(MemorySemantics::UNIFORM_MEMORY | MemorySemantics::IMAGE_MEMORY);
        // `barrier` orders shared memory by itself.
        let shared =
            is_compute && semantics.contains(MemorySemantics::WORKGROUP_MEMORY) && execution != Some(Scope::Workgroup);
        let order = match memory {
            _ if !descriptors => shared.then_some("memoryBarrierShared();\n"),
            Scope::Workgroup | Scope::Subgroup if is_compute => Some("groupMemoryBarrier();\n"),
            _ => Some("memoryBarrier();\n"),
        };
        put!(self, order.map(|order| (Indent, order)));
        match execution {
            None | Some(Scope::Invocation) => {}
            Some(Scope::Subgroup) => {
                self.need(Capability::GroupNonUniform);
                put!(self, Indent, "subgroupBarrier();\n");
            }
            Some(_) if is_compute || self.is_unconditional() => put!(self, Indent, "barrier();\n"),
            Some(_) if self.is_vulkan() => {
                self.require("GL_KHR_memory_scope_semantics");
                put!(self, Indent, "controlBarrier(gl_ScopeWorkgroup, gl_ScopeInvocation, 0, 0);\n");
            }
            Some(_) => self.refuse("a patch's barrier within control flow"),
        }
    }
}
