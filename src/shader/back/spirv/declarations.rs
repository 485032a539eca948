//! Composite and specialized constants, variables and decorations.

use rspirv::spirv::{BuiltIn, Capability as C, Decoration as D, ImageFormat, Op as S};

use super::{Id, Writer, types::storage_class};
use crate::shader::{
    DescriptorClass, Features, Stage,
    ir::{Compound, Decoration, Flags, ImageUse, Inst, Op, Program, Storage, Type, Value, Variable},
};

/// Whether a geometry stage emits to a stream other than 0, or has an output in one.
pub(super) fn has_streams(program: &Program) -> bool {
    let is_other = |decoration: &Decoration| matches!(decoration, Decoration::Stream(1..));
    let emits = |(value, inst): (Value, &Inst)| {
        matches!(inst.op, Op::EmitVertex | Op::EndPrimitive)
            && program.constant_bits(program.operands(value)[0]) != Some(0)
    };
    program.stage() == Stage::Geometry
        && (program.body().any(emits) || program.arrays.variables.iter().flat_map(|v| &v.decorations).any(is_other))
}

impl Writer<'_> {
    pub(super) fn declare_globals(&mut self) {
        let program = self.program;
        let mut writes_memory = false;
        for (value, inst) in program.globals() {
            match inst.op {
                Op::Constant => {}
                Op::Variable => {
                    writes_memory |=
                        inst.flags.contains(Flags::WRITTEN) && inst.ty.storage().is_some_and(Storage::is_descriptor);
                }
                _ => self.out.ids[value.index()] = self.declare_constant(value, inst),
            }
        }
        match program.stage() {
            _ if !writes_memory => {}
            Stage::Compute => {}
            Stage::Fragment => self.need_feature(Some(Features::FRAGMENT_STORES), "fragmentStoresAndAtomics"),
            _ => self.need_feature(Some(Features::VERTEX_STORES), "vertexPipelineStoresAndAtomics"),
        }
        for (value, _) in program.globals() {
            if let Some(variable) = program.declaration(value) {
                self.declare_variable(value, variable, writes_memory);
            }
        }
    }

    fn declare_constant(&mut self, value: Value, inst: &Inst) -> Id {
        let operands = self.program.operands(value);
        if inst.op == Op::SpecConstant {
            let id = self.write_constant(inst.ty, self.program.inst(operands[0]).immediate, true);
            self.out.decorations.put(S::Decorate, [id, D::SpecId as u32, inst.immediate as u32]);
            return id;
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
        use DescriptorClass::*;
        if let Some(StorageBuffer | StorageImage | StorageTexelBuffer) = program.descriptor_class(value) {
            // Two descriptors may name the same memory, so one is read-only for sure only if all are.
            if !writes_memory {
                imply(self, Decoration::NonWritable);
            }
            let image = program.image_type(program.element_or_self(variable.ty));
            if image.is_some_and(|image| image.usage == ImageUse::Storage(ImageFormat::Unknown)) {
                if !self.has(Some(Features::READ_WITHOUT_FORMAT)) {
                    imply(self, Decoration::NonReadable);
                }
                if writes_memory && !self.has(Some(Features::WRITE_WITHOUT_FORMAT)) {
                    imply(self, Decoration::NonWritable);
                }
            }
        }
    }

    /// Declares what 8-bit and 16-bit numbers need in memory that the shader shares with the outside.
    fn need_narrow_storage(&mut self, storage: Storage, ty: Type) {
        let program = self.program;
        if let Some(compound) = program.compound(ty) {
            return compound.parts().for_each(|part| self.need_narrow_storage(storage, part));
        }
        self.need(match (storage, ty.with_lanes(1).bits()) {
            (Storage::Buffer, 8) => C::StorageBuffer8BitAccess,
            (Storage::Buffer, 16) => C::StorageBuffer16BitAccess,
            (Storage::Uniform, 8) => C::UniformAndStorageBuffer8BitAccess,
            (Storage::Uniform, 16) => C::UniformAndStorageBuffer16BitAccess,
            (Storage::Push, 8) => C::StoragePushConstant8,
            (Storage::Push, 16) => C::StoragePushConstant16,
            (Storage::Input | Storage::Output, 8 | 16) => C::StorageInputOutput16,
            _ => return,
        });
    }

    /// Decorates `id`, or one of its members.
    pub(super) fn write_decorations(&mut self, id: Id, member: Option<u32>, decorations: &[Decoration]) {
        for &decoration in decorations {
            match decoration {
                Decoration::BuiltIn(built_in) => self.need_built_in(built_in, member.is_some()),
                Decoration::Stream(0) if !self.has_streams => continue,
                Decoration::Stream(_) => self.need(C::GeometryStreams),
                Decoration::XfbBuffer(_) | Decoration::XfbStride(_) => self.need(C::TransformFeedback),
                Decoration::Sample => self.need(C::SampleRateShading),
                _ => {}
            }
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
        NonWritable NonReadable RelaxedPrecision
    )
}
