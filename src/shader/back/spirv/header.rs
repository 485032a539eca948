//! What comes before the declarations, and joining the sections into a module.

use rspirv::spirv::{
    AddressingModel, BuiltIn, Capability as C, Decoration, ExecutionMode as M, ExecutionModel, MAGIC_NUMBER,
    MemoryModel, Op as S,
};

use super::{GLSL_STD, MAIN, Section, Writer, text};
use crate::shader::{
    Error, Primitive, Stage,
    back::needs::Needs,
    ir::{Flags, Mode, Value},
};

/// SPIR-V's limit.
const MAX_IDS: usize = 0x3f_ffff;

impl Writer<'_> {
    pub(super) fn assemble(mut self) -> Result<Vec<u32>, Error> {
        let model = match self.program.stage() {
            Stage::Vertex => ExecutionModel::Vertex,
            Stage::TessControl => ExecutionModel::TessellationControl,
            Stage::TessEval => ExecutionModel::TessellationEvaluation,
            Stage::Geometry => ExecutionModel::Geometry,
            Stage::Fragment => ExecutionModel::Fragment,
            Stage::Compute => ExecutionModel::GLCompute,
        };
        self.need_stage();
        let modes = self.modes();
        self.decorate_exact();
        if let Some(error) = self.error {
            return Err(error);
        }

        let (out, minor) = (&*self.out, self.program.options().spirv_minor.clamp(3, 6));
        let sections = [&modes, &out.names, &out.decorations, &out.globals, &out.code];
        let length = 64 + 2 * out.capabilities.len() + out.interface.len();
        let mut words = Vec::with_capacity(length + sections.iter().map(|section| section.words.len()).sum::<usize>());
        words.extend([MAGIC_NUMBER, 1 << 16 | u32::from(minor) << 8, 0, self.bound, 0]);
        let mut module = Section { words, overflowed: false };
        let mut extensions = Vec::new();
        for &capability in &out.capabilities {
            module.put(S::Capability, [capability as u32]);
            extensions.extend(extension(capability).filter(|&(_, core)| minor < core));
        }
        extensions.sort_unstable();
        extensions.dedup();
        for (name, _) in extensions {
            module.put_list(S::Extension, [], text(name));
        }
        module.put_list(S::ExtInstImport, [GLSL_STD], text("GLSL.std.450"));
        module.put(S::MemoryModel, [AddressingModel::Logical as u32, MemoryModel::GLSL450 as u32]);
        module.put_list(S::EntryPoint, [model as u32, MAIN], text("main").chain(out.interface.iter().copied()));
        for section in sections {
            module.words.extend_from_slice(&section.words);
            module.overflowed |= section.overflowed;
        }
        if module.overflowed {
            Err(Error::Limit { what: "words in one SPIR-V instruction", limit: Section::MAX_WORDS })
        } else if self.bound as usize > MAX_IDS {
            Err(Error::Limit { what: "SPIR-V ids", limit: MAX_IDS })
        } else {
            Ok(module.words)
        }
    }

    /// Nearly half of a guest's instructions are exact. A group takes one word for each where a decoration takes
    /// three, which is 8% of a module.
    fn decorate_exact(&mut self) {
        // The validation layer flattens groups with a pass of SPIRV-Tools that never ends if it meets an
        // `OpMemberName`. Guest code has no names, so it keeps its group.
        if self.out.exact.is_empty() || !self.out.names.words.is_empty() {
            for at in 0..self.out.exact.len() {
                self.decorate(self.out.exact[at], Decoration::NoContraction);
            }
            return;
        }
        let group = self.fresh();
        self.decorate(group, Decoration::NoContraction);
        let out = &mut *self.out;
        out.decorations.put(S::DecorationGroup, [group]);
        for ids in out.exact.chunks(Section::MAX_WORDS - 2) {
            out.decorations.put_list(S::GroupDecorate, [group], ids.iter().copied());
        }
    }

    fn modes(&mut self) -> Section {
        let (program, mut section) = (self.program, Section { words: Vec::with_capacity(32), overflowed: false });
        if program.stage() == Stage::Fragment {
            section.put(S::ExecutionMode, [MAIN, M::OriginUpperLeft as u32]);
            let writes_depth = program.variables().any(|(_, variable)| variable.built_in() == Some(BuiltIn::FragDepth));
            if writes_depth && !program.modes().contains(&Mode::DepthReplacing) {
                section.put(S::ExecutionMode, [MAIN, M::DepthReplacing as u32]);
            }
        }
        for &mode in program.modes() {
            if let Mode::LocalSize(size) = mode {
                section.put_list(S::ExecutionMode, [MAIN, M::LocalSize as u32], self.local_size(size));
            } else {
                let (mode, literal) = Self::mode(mode);
                section.put_list(S::ExecutionMode, [MAIN, mode as u32], literal);
            }
        }
        section
    }

    /// The default size. A specialized one goes in `WorkgroupSize`, which needs no feature, as `LocalSizeId` does.
    fn local_size(&mut self, size: [Value; 3]) -> [u32; 3] {
        let program = self.program;
        if size.iter().any(|&axis| program.inst(axis).flags.contains(Flags::SPECIALIZED)) {
            let (ty, id) = (self.type_id(program.type_of(size[0]).with_lanes(3)), self.fresh());
            let lane = program.type_of(size[0]);
            let axes = size.map(|axis| match program.constant_bits(axis) {
                Some(bits) => self.constant(lane, bits),
                None => self.id(axis),
            });
            self.out.globals.put_list(S::SpecConstantComposite, [ty, id], axes);
            self.out.decorations.put(S::Decorate, [id, Decoration::BuiltIn as u32, BuiltIn::WorkgroupSize as u32]);
        }
        size.map(|axis| program.default_bits(axis).unwrap_or(1) as u32)
    }

    fn mode(mode: Mode) -> (M, Option<u32>) {
        let plain = match mode {
            Mode::OutputVertices(count) => return (M::OutputVertices, Some(count)),
            Mode::Invocations(count) => return (M::Invocations, Some(count)),
            Mode::DenormPreserve(width) => return (M::DenormPreserve, Some(width.into())),
            Mode::DenormFlushToZero(width) => return (M::DenormFlushToZero, Some(width.into())),
            Mode::SignedZeroInfNanPreserve(width) => return (M::SignedZeroInfNanPreserve, Some(width.into())),
            Mode::RoundingModeRte(width) => return (M::RoundingModeRTE, Some(width.into())),
            Mode::PostDepthCoverage => M::PostDepthCoverage,
            Mode::StencilRefReplacing => M::StencilRefReplacingEXT,
            Mode::PixelInterlock { ordered: true } => M::PixelInterlockOrderedEXT,
            Mode::PixelInterlock { ordered: false } => M::PixelInterlockUnorderedEXT,
            Mode::SampleInterlock { ordered: true } => M::SampleInterlockOrderedEXT,
            Mode::SampleInterlock { ordered: false } => M::SampleInterlockUnorderedEXT,
            Mode::Xfb => M::Xfb,
            Mode::LocalSize(_) => M::LocalSize,
            Mode::Input(Primitive::Points) => M::InputPoints,
            Mode::Input(Primitive::Lines) => M::InputLines,
            Mode::Input(Primitive::LinesAdjacency) => M::InputLinesAdjacency,
            Mode::Input(Primitive::Triangles) | Mode::Triangles => M::Triangles,
            Mode::Input(Primitive::TrianglesAdjacency) => M::InputTrianglesAdjacency,
            Mode::Output(Primitive::Points) => M::OutputPoints,
            Mode::Output(Primitive::Lines | Primitive::LinesAdjacency) => M::OutputLineStrip,
            Mode::Output(Primitive::Triangles | Primitive::TrianglesAdjacency) => M::OutputTriangleStrip,
            Mode::Isolines => M::Isolines,
            Mode::Quads => M::Quads,
            Mode::PointMode => M::PointMode,
            Mode::SpacingEqual => M::SpacingEqual,
            Mode::SpacingFractionalEven => M::SpacingFractionalEven,
            Mode::SpacingFractionalOdd => M::SpacingFractionalOdd,
            Mode::VertexOrderCw => M::VertexOrderCw,
            Mode::VertexOrderCcw => M::VertexOrderCcw,
            Mode::EarlyFragmentTests => M::EarlyFragmentTests,
            Mode::DepthReplacing => M::DepthReplacing,
            Mode::DepthGreater => M::DepthGreater,
            Mode::DepthLess => M::DepthLess,
            Mode::DepthUnchanged => M::DepthUnchanged,
        };
        (plain, None)
    }
}

/// The extension that brings a capability, and the minor version of SPIR-V from which it is not needed.
fn extension(capability: C) -> Option<(&'static str, u8)> {
    Some(match capability {
        C::DemoteToHelperInvocation => ("SPV_EXT_demote_to_helper_invocation", 6),
        C::ShaderViewportIndexLayerEXT => ("SPV_EXT_shader_viewport_index_layer", u8::MAX),
        C::SampleMaskPostDepthCoverage => ("SPV_KHR_post_depth_coverage", u8::MAX),
        C::StencilExportEXT => ("SPV_EXT_shader_stencil_export", u8::MAX),
        C::FragmentBarycentricKHR => ("SPV_KHR_fragment_shader_barycentric", u8::MAX),
        C::FragmentShaderPixelInterlockEXT | C::FragmentShaderSampleInterlockEXT => {
            ("SPV_EXT_fragment_shader_interlock", u8::MAX)
        }
        C::StorageBuffer8BitAccess | C::UniformAndStorageBuffer8BitAccess | C::StoragePushConstant8 => {
            ("SPV_KHR_8bit_storage", 5)
        }
        C::DenormPreserve | C::DenormFlushToZero | C::SignedZeroInfNanPreserve | C::RoundingModeRTE => {
            ("SPV_KHR_float_controls", 4)
        }
        _ if (C::ShaderNonUniform as u32..=C::StorageTexelBufferArrayNonUniformIndexing as u32)
            .contains(&(capability as u32)) =>
        {
            ("SPV_EXT_descriptor_indexing", 5)
        }
        _ => return None,
    })
}
