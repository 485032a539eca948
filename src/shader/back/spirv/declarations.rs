//! Composite and specialized constants, variables and decorations.

use rspirv::spirv::{BuiltIn, Capability as C, Decoration as D, Op as S};

use super::{Id, Writer, types::storage_class};
use crate::shader::{
    back::needs::Needs,
    ir::{Compound, Decoration, Flags, Inst, Op, Storage, Value, Variable},
};

impl Writer<'_> {
    pub(super) fn declare_globals(&mut self) {
        let program = self.program;
        for (value, inst) in program.globals().filter(|(_, inst)| !matches!(inst.op, Op::Constant | Op::Variable)) {
            self.out.ids[value.index()] = self.declare_constant(value, inst);
        }
        let writes_memory = self.need_writes();
        for (value, variable) in program.variables() {
            self.declare_variable(value, variable, writes_memory);
        }
    }

    fn declare_constant(&mut self, value: Value, inst: &Inst) -> Id {
        let operands = self.program.operands(value);
        if inst.op == Op::SpecConstant {
            let id = self.write_constant(inst.ty, self.program.inst(operands[0]).immediate, true);
            self.out.decorations.put(S::Decorate, [id, D::SpecId as u32, inst.immediate as u32]);
            return id;
        }
        let selects_whole = inst.op == Op::Select && self.program.type_of(operands[0]).lanes() != inst.ty.lanes();
        if (inst.op == Op::UToU || selects_whole) && self.program.options().spirv_minor < 4 {
            self.need_feature(None, "VK_KHR_spirv_1_4");
        }
        for &operand in operands {
            self.id(operand);
        }
        let (ty, id) = (self.type_id(inst.ty), self.fresh());
        let out = &mut *self.out;
        let operands = operands.iter().map(|operand| out.ids[operand.index()]);
        match inst.op {
            Op::Null => out.globals.put(S::ConstantNull, [ty, id]),
            Op::Construct if inst.flags.contains(Flags::SPECIALIZED) => {
                out.globals.put_list(S::SpecConstantComposite, [ty, id], operands);
            }
            Op::Construct => out.globals.put_list(S::ConstantComposite, [ty, id], operands),
            _ => {
                let (opcode, literals) = super::code::plain_form(inst);
                // SPIR-V has the part before the whole.
                let mut operands: Vec<Id> = operands.collect();
                if inst.op == Op::Insert {
                    operands.reverse();
                }
                out.globals.put_list(S::SpecConstantOp, [ty, id, opcode as u32], operands.into_iter().chain(literals));
            }
        }
        id
    }

    fn declare_variable(&mut self, value: Value, variable: &Variable, writes_memory: bool) {
        let program = self.program;
        let (ty, id) = (self.type_id(program.type_of(value)), self.id(value));
        let initializer = variable.initializer.map(|initializer| self.id(initializer));
        self.out.globals.put_list(S::Variable, [ty, id, storage_class(variable.storage)], initializer);
        if program.options().spirv_minor >= 4 || matches!(variable.storage, Storage::Input | Storage::Output) {
            self.out.interface.push(id);
        }
        self.name(id, &variable.name);
        self.write_decorations(id, None, &variable.decorations);
        self.need_narrow_storage(variable.storage, variable.ty);

        let imply = |writer: &mut Self, decoration| {
            if !variable.decorations.contains(&decoration) {
                writer.write_decorations(id, None, &[decoration]);
            }
        };
        if program.demotes
            && program.options().spirv_minor >= 6
            && variable.built_in() == Some(BuiltIn::HelperInvocation)
        {
            imply(self, Decoration::Volatile);
        }
        let Some(binding) = variable.binding else { return };
        self.out.decorations.put(S::Decorate, [id, D::DescriptorSet as u32, binding.set]);
        self.out.decorations.put(S::Decorate, [id, D::Binding as u32, binding.binding]);
        if let Some(Compound::Array { length: None, .. }) = program.compound(variable.ty) {
            self.need(C::RuntimeDescriptorArray);
        }
        for decoration in self.implied_access(value, writes_memory) {
            imply(self, decoration);
        }
    }

    /// Decorates `id`, or one of its members.
    pub(super) fn write_decorations(&mut self, id: Id, member: Option<u32>, decorations: &[Decoration]) {
        for &decoration in decorations {
            if decoration == Decoration::Stream(0) && !self.has_streams {
                continue;
            }
            self.need_decoration(decoration, member.is_some());
            let (kind, literal) = encode(decoration);
            match member {
                None => self.out.decorations.put_list(S::Decorate, [id, kind as u32], literal),
                Some(member) => self.out.decorations.put_list(S::MemberDecorate, [id, member, kind as u32], literal),
            }
        }
    }
}

fn encode(decoration: Decoration) -> (D, Option<u32>) {
    macro_rules! same_names {
        ($($numbered:ident)*; $($plain:ident)*) => {
            match decoration {
                Decoration::BuiltIn(built_in) => (D::BuiltIn, Some(built_in as u32)),
                $(Decoration::$numbered(number) => (D::$numbered, Some(number)),)*
                $(Decoration::$plain => (D::$plain, None),)*
            }
        };
    }
    same_names!(
        Location Component Index InputAttachmentIndex Offset MatrixStride Stream XfbBuffer XfbStride;
        RowMajor ColMajor Flat NoPerspective Centroid Sample Patch Invariant Coherent Volatile Restrict Aliased
        NonWritable NonReadable RelaxedPrecision PerVertexKHR
    )
}
