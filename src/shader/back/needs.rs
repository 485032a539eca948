//! What a program asks of the device. Both back ends state that as SPIR-V's capabilities, so both refuse the same.

use rspirv::spirv::{BuiltIn, Capability as C, ImageFormat};

use crate::shader::{
    DescriptorClass, Dimension, Error, Features as F, Stage,
    capability::{feature, float_feature, indexing, missing_float_control},
    ir::{Decoration, Flags, ImageType, ImageUse, Inst, Mode, Op, Program, Scalar, Storage, Texel, Type, Value},
};

fn format_capability(format: ImageFormat) -> C {
    use ImageFormat::*;
    match format {
        Unknown | Rgba32f | Rgba16f | R32f | Rgba8 | Rgba8Snorm | Rgba32i | Rgba16i | Rgba8i | R32i | Rgba32ui
        | Rgba16ui | Rgba8ui | R32ui => C::Shader,
        R64ui | R64i => C::Int64ImageEXT,
        _ => C::StorageImageExtendedFormats,
    }
}

/// The capability of a mode that says how floats behave, and the width of those floats.
pub(super) fn float_control(mode: Mode) -> Option<(C, u8)> {
    Some(match mode {
        Mode::DenormPreserve(width) => (C::DenormPreserve, width),
        Mode::DenormFlushToZero(width) => (C::DenormFlushToZero, width),
        Mode::SignedZeroInfNanPreserve(width) => (C::SignedZeroInfNanPreserve, width),
        Mode::RoundingModeRte(width) => (C::RoundingModeRTE, width),
        _ => return None,
    })
}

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

/// A back end's list of the capabilities that it has used.
pub(super) trait Needs<'a> {
    fn program(&self) -> &'a Program;

    fn capabilities(&mut self) -> &mut Vec<C>;

    /// Makes the back end fail with `error`, unless something failed earlier.
    fn fail(&mut self, error: Error);

    /// Declares a capability, and fails unless the device has it.
    fn need(&mut self, capability: C) {
        if self.capabilities().contains(&capability) {
            return;
        }
        self.capabilities().push(capability);
        if let Some((feature, name)) = feature(capability) {
            self.need_feature(Some(feature), name);
        } else if capability == C::Int64ImageEXT {
            self.need_feature(None, "shaderImageInt64Atomics");
        }
        let is_subgroup = (C::GroupNonUniform as u32..=C::GroupNonUniformQuad as u32).contains(&(capability as u32));
        let stage = self.program().stage();
        if is_subgroup && self.program().options().subgroup_stages >> stage as u8 & 1 == 0 {
            self.fail(Error::MissingFeature(format!("subgroupSupportedStages for the {stage:?} stage")));
        }
    }

    fn need_feature(&mut self, feature: Option<F>, name: &str) {
        if !self.has(feature) {
            self.fail(Error::MissingFeature(name.to_owned()));
        }
    }

    fn has(&self, feature: Option<F>) -> bool {
        feature.is_some_and(|feature| self.program().options().features.intersects(feature))
    }

    /// Declares what an index into an array of `class` needs.
    fn need_indexing(&mut self, class: DescriptorClass, non_uniform: bool) {
        let Some([dynamic, any]) = indexing(class) else { return };
        self.need(dynamic);
        if non_uniform {
            self.need(C::ShaderNonUniform);
            self.need(any);
        }
    }

    /// Declares what a built-in needs. A block lists members that the code may never touch, so for a member a feature
    /// that is missing is no error.
    fn need_built_in(&mut self, built_in: BuiltIn, is_member: bool) {
        use BuiltIn::*;
        let stage = self.program().stage();
        let capabilities: &[C] = match (built_in, stage) {
            (ClipDistance, _) => &[C::ClipDistance],
            (CullDistance, _) => &[C::CullDistance],
            (PointSize, Stage::Geometry) => &[C::GeometryPointSize],
            (PointSize, Stage::TessControl | Stage::TessEval) => &[C::TessellationPointSize],
            (Layer | PrimitiveId, Stage::Fragment) => &[C::Geometry],
            (Layer | ViewportIndex, Stage::Vertex | Stage::TessEval) => {
                &[C::MultiViewport, C::ShaderViewportIndexLayerEXT]
            }
            (ViewportIndex, _) => &[C::MultiViewport],
            (SampleId | SamplePosition, _) => &[C::SampleRateShading],
            (BaseVertex | BaseInstance | DrawIndex, _) => &[C::DrawParameters],
            (SubgroupSize | SubgroupLocalInvocationId | SubgroupId | NumSubgroups, _) => &[C::GroupNonUniform],
            (SubgroupEqMask | SubgroupGeMask | SubgroupGtMask | SubgroupLeMask | SubgroupLtMask, _) => {
                &[C::GroupNonUniformBallot]
            }
            (FragStencilRefEXT, _) => &[C::StencilExportEXT],
            (BaryCoordKHR | BaryCoordNoPerspKHR, _) => &[C::FragmentBarycentricKHR],
            (ViewIndex, _) => &[C::MultiView],
            (DeviceIndex, _) => &[C::DeviceGroup],
            _ if built_in as u32 <= InstanceIndex as u32 => &[],
            _ => return self.fail(Error::Unimplemented(format!("the built-in {built_in:?}"))),
        };
        for &capability in capabilities {
            if !is_member || feature(capability).is_none_or(|(feature, _)| self.has(Some(feature))) {
                self.need(capability);
            }
        }
    }

    /// Declares what the stage and its modes need.
    fn need_stage(&mut self) {
        self.need(C::Shader);
        match self.program().stage() {
            Stage::TessControl | Stage::TessEval => self.need(C::Tessellation),
            Stage::Geometry => self.need(C::Geometry),
            Stage::Vertex | Stage::Fragment | Stage::Compute => {}
        }
        for &mode in self.program().modes() {
            match (mode, float_control(mode)) {
                (Mode::PostDepthCoverage, _) => self.need(C::SampleMaskPostDepthCoverage),
                (Mode::StencilRefReplacing, _) => self.need(C::StencilExportEXT),
                (Mode::PixelInterlock { .. }, _) => self.need(C::FragmentShaderPixelInterlockEXT),
                (Mode::SampleInterlock { .. }, _) => self.need(C::FragmentShaderSampleInterlockEXT),
                (Mode::Xfb, _) => self.need(C::TransformFeedback),
                (_, Some((control, width))) => self.need_float_control(control, width),
                _ => {}
            }
        }
    }

    fn need_float_control(&mut self, control: C, width: u8) {
        self.need(control);
        if !self.has(float_feature(control, width.into())) {
            self.fail(missing_float_control(control, width.into()));
        }
    }

    fn need_decoration(&mut self, decoration: Decoration, is_member: bool) {
        match decoration {
            Decoration::BuiltIn(built_in) => self.need_built_in(built_in, is_member),
            Decoration::Stream(_) => self.need(C::GeometryStreams),
            Decoration::XfbBuffer(_) | Decoration::XfbStride(_) => self.need(C::TransformFeedback),
            Decoration::PerVertexKHR => self.need(C::FragmentBarycentricKHR),
            Decoration::Sample => self.need(C::SampleRateShading),
            _ => {}
        }
    }

    fn need_scalar(&mut self, scalar: Scalar) {
        match scalar {
            Scalar::U8 | Scalar::I8 => self.need(C::Int8),
            Scalar::U16 | Scalar::I16 => self.need(C::Int16),
            Scalar::U64 | Scalar::I64 => self.need(C::Int64),
            Scalar::F16 => self.need(C::Float16),
            Scalar::F64 => self.need(C::Float64),
            Scalar::Bool | Scalar::U32 | Scalar::I32 | Scalar::F32 => {}
        }
    }

    /// Declares what 8-bit and 16-bit numbers need in memory that the shader shares with the outside.
    fn need_narrow_storage(&mut self, storage: Storage, ty: Type) {
        let program = self.program();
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

    /// Declares what writing through descriptors needs. Gives whether the program does that.
    fn need_writes(&mut self) -> bool {
        let is_written = |value| self.program().inst(value).flags.contains(Flags::WRITTEN);
        let writes =
            self.program().variables().any(|(at, variable)| variable.storage.is_descriptor() && is_written(at));
        match self.program().stage() {
            _ if !writes => {}
            Stage::Compute => {}
            Stage::Fragment => self.need_feature(Some(F::FRAGMENT_STORES), "fragmentStoresAndAtomics"),
            _ => self.need_feature(Some(F::VERTEX_STORES), "vertexPipelineStoresAndAtomics"),
        }
        writes
    }

    /// The limits on access that a descriptor must declare, in a program that `writes` through some or through none.
    fn implied_access(&self, descriptor: Value, writes: bool) -> impl Iterator<Item = Decoration> + use<'a, Self> {
        use DescriptorClass::*;
        let program = self.program();
        let is_storage =
            matches!(program.descriptor_class(descriptor), Some(StorageBuffer | StorageImage | StorageTexelBuffer));
        let image = program.image_type(program.element_or_self(program.type_of(descriptor).pointee()));
        let has_no_format = image.is_some_and(|image| image.usage == ImageUse::Storage(ImageFormat::Unknown));
        // Two descriptors may name the same memory, so one is read-only for sure only if all are.
        let read_only = is_storage && !writes || has_no_format && !self.has(Some(F::WRITE_WITHOUT_FORMAT));
        let write_only = has_no_format && !self.has(Some(F::READ_WITHOUT_FORMAT));
        read_only.then_some(Decoration::NonWritable).into_iter().chain(write_only.then_some(Decoration::NonReadable))
    }

    /// Declares what an atomic needs that goes through a pointer of type `target`.
    fn need_atomic(&mut self, target: Type) {
        let shared = target.storage() == Some(Storage::Shared);
        if target.pointee().bits() == 64 {
            match shared {
                true => self.need_feature(Some(F::SHARED_INT64_ATOMICS), "shaderSharedInt64Atomics"),
                false => self.need_feature(Some(F::BUFFER_INT64_ATOMICS), "shaderBufferInt64Atomics"),
            }
            self.need(C::Int64Atomics);
        } else if target.pointee() == Type::F32 && target.storage() != Some(Storage::Texel) {
            self.need_feature(None, if shared { "shaderSharedFloat32Atomics" } else { "shaderBufferFloat32Atomics" });
        }
    }

    fn need_image(&mut self, image: ImageType) {
        let either = |sampled, storage| if image.usage == ImageUse::Sampled { sampled } else { storage };
        let capability = match image.dimension {
            _ if image.usage == ImageUse::Attachment => C::InputAttachment,
            Dimension::D1 | Dimension::D1Array => either(C::Sampled1D, C::Image1D),
            Dimension::D2 | Dimension::D2Array | Dimension::D3 | Dimension::Cube => C::Shader,
            Dimension::D2Multisample => either(C::Shader, C::StorageImageMultisample),
            Dimension::D2MultisampleArray => either(C::Shader, C::ImageMSArray),
            Dimension::CubeArray => either(C::SampledCubeArray, C::ImageCubeArray),
            Dimension::Buffer => either(C::SampledBuffer, C::ImageBuffer),
        };
        self.need(capability);
        if capability == C::ImageMSArray {
            self.need(C::StorageImageMultisample);
        }
        if let ImageUse::Storage(format) = image.usage {
            self.need(format_capability(format));
        }
    }

    /// Declares what an image access with these operands needs.
    fn need_texel(&mut self, access: Value, texel: &Texel) {
        let program = self.program();
        let image = program.image_type(program.type_of(program.operands(access)[0]));
        if image.is_some_and(|image| image.usage == ImageUse::Storage(ImageFormat::Unknown)) {
            let reads = program.inst(access).op == Op::ImageRead;
            self.need(if reads { C::StorageImageReadWithoutFormat } else { C::StorageImageWriteWithoutFormat });
        }
        if texel.offset.is_some_and(|offset| !program.inst(offset).is_global()) || texel.offsets.is_some() {
            self.need(C::ImageGatherExtended);
        }
        if texel.min_lod.is_some() {
            self.need(C::MinLod);
        }
    }
}
