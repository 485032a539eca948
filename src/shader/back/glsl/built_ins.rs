//! GLSL's names and types for the built-ins, and the few that it needs declared again.

use smallvec::SmallVec;

use super::{
    Writer, put,
    text::{Indent, Span},
    variables::Shape,
};
use crate::shader::{
    Features, Stage,
    back::needs::Needs,
    ir::{BuiltIn, Decoration, Decorations, Mode, Op, Scalar, Storage, Type, Value, Variable},
};

/// The members of `gl_PerVertex`, in order.
const PER_VERTEX: [(BuiltIn, &str); 4] = [
    (BuiltIn::Position, "vec4 gl_Position"),
    (BuiltIn::PointSize, "float gl_PointSize"),
    (BuiltIn::ClipDistance, "float gl_ClipDistance"),
    (BuiltIn::CullDistance, "float gl_CullDistance"),
];

fn is_distance(variable: &Variable) -> bool {
    matches!(variable.built_in(), Some(BuiltIn::ClipDistance | BuiltIn::CullDistance))
}

impl Writer<'_> {
    pub(super) fn name_built_in(&mut self, value: Value, variable: &Variable, built_in: BuiltIn) -> Span {
        use BuiltIn::*;
        let (is_input, is_vulkan) = (variable.storage == Storage::Input, self.is_vulkan());
        if self.is_per_vertex(variable) && PER_VERTEX.iter().any(|&(member, _)| member == built_in) {
            self.out.slots[value.index()].shape = Shape::PerVertex;
        }
        let name = match built_in {
            Position => "gl_Position",
            PointSize => "gl_PointSize",
            FragCoord => "gl_FragCoord",
            PrimitiveId if is_input && self.program.stage() == Stage::Geometry => "gl_PrimitiveIDIn",
            PrimitiveId => "gl_PrimitiveID",
            InvocationId => "gl_InvocationID",
            PatchVertices => "gl_PatchVerticesIn",
            SampleId => "gl_SampleID",
            SampleMask if is_input => "gl_SampleMaskIn",
            NumWorkgroups => "gl_NumWorkGroups",
            WorkgroupSize => "gl_WorkGroupSize",
            WorkgroupId => "gl_WorkGroupID",
            LocalInvocationId => "gl_LocalInvocationID",
            GlobalInvocationId => "gl_GlobalInvocationID",
            SubgroupId => "gl_SubgroupID",
            SubgroupLocalInvocationId => "gl_SubgroupInvocationID",
            BaseVertex => "gl_BaseVertexARB",
            BaseInstance => "gl_BaseInstanceARB",
            DrawIndex => "gl_DrawIDARB",
            FragStencilRefEXT => "gl_FragStencilRefARB",
            BaryCoordKHR => "gl_BaryCoordEXT",
            BaryCoordNoPerspKHR => "gl_BaryCoordNoPerspEXT",
            VertexIndex if !is_vulkan => "gl_VertexID",
            InstanceIndex if !is_vulkan && self.has(Some(Features::DRAW_PARAMETERS)) => {
                self.need_built_in(BaseInstance, false);
                "(gl_InstanceID + gl_BaseInstanceARB)"
            }
            InstanceIndex if !is_vulkan => "gl_InstanceID",
            // The rest have SPIR-V's name.
            _ => return self.spell(|this| put!(this, format_args!("gl_{built_in:?}"))),
        };
        self.spell(|this| put!(this, name))
    }

    /// The type that GLSL gives what `pointer` points to. A built-in integer has a sign of its own there.
    #[inline]
    pub(super) fn declared_type(&self, pointer: Value, ty: Type) -> Type {
        use BuiltIn::*;
        if !matches!(ty.scalar(), Some(Scalar::U32 | Scalar::I32)) {
            return ty;
        }
        match self.program.declaration(self.program.root(pointer)).and_then(Variable::built_in) {
            None => ty,
            Some(
                NumWorkgroups
                | WorkgroupSize
                | WorkgroupId
                | LocalInvocationId
                | GlobalInvocationId
                | LocalInvocationIndex
                | SubgroupSize
                | NumSubgroups
                | SubgroupId
                | SubgroupLocalInvocationId
                | SubgroupEqMask
                | SubgroupGeMask
                | SubgroupGtMask
                | SubgroupLeMask
                | SubgroupLtMask,
            ) => ty.with_scalar(Scalar::U32),
            Some(_) => ty.with_scalar(Scalar::I32),
        }
    }

    /// Whether `index` is the number of a patch's own vertex, which GLSL wants by name where that vertex is written.
    #[inline]
    pub(super) fn is_invocation_id(&self, mut index: Value) -> bool {
        let program = self.program;
        if program.stage() != Stage::TessControl {
            return false;
        }
        while matches!(program.inst(index).op, Op::Bitcast | Op::Copy | Op::Load) {
            index = program.operands(index)[0];
        }
        program.declaration(index).and_then(Variable::built_in) == Some(BuiltIn::InvocationId)
    }

    pub(super) fn redeclare_built_ins(&mut self) {
        let program = self.program;
        let declarations = program.globals().filter_map(|(value, _)| program.declaration(value));
        let built_ins: SmallVec<[&Variable; 8]> =
            declarations.filter(|variable| variable.built_in().is_some()).collect();
        for storage in [Storage::Input, Storage::Output] {
            let members = PER_VERTEX.map(|(member, _)| {
                built_ins
                    .iter()
                    .copied()
                    .find(|variable| (variable.storage, variable.built_in()) == (storage, Some(member)))
            });
            self.redeclare_per_vertex(storage, members);
        }
        for variable in built_ins {
            let is_captured = variable.decorations.iter().any(|decoration| matches!(decoration, Decoration::Offset(_)));
            match variable.built_in() {
                Some(BuiltIn::FragDepth) => self.redeclare_depth(),
                Some(other) if is_captured && !PER_VERTEX.iter().any(|&(member, _)| member == other) => {
                    self.refuse(format_args!("transform feedback of the built-in {other:?}"));
                }
                _ => {}
            }
        }
    }

    fn redeclare_depth(&mut self) {
        let promise = self.program.modes().iter().find_map(|mode| match mode {
            Mode::DepthGreater => Some("greater"),
            Mode::DepthLess => Some("less"),
            Mode::DepthUnchanged => Some("unchanged"),
            _ => None,
        });
        put!(self, promise.map(|promise| ("layout(depth_", (promise, ") out float gl_FragDepth;\n"))));
    }

    /// The block is left alone where lesser declarations do, since linked OpenGL stages must all agree on it.
    fn redeclare_per_vertex(&mut self, storage: Storage, members: [Option<&Variable>; 4]) {
        let direction = if storage == Storage::Input { "in " } else { "out " };
        let is_invariant =
            |variable: &Variable| storage == Storage::Output && variable.decorations.contains(&Decoration::Invariant);
        let is_of_block = |decoration: &Decoration| match decoration {
            Decoration::XfbBuffer(_) | Decoration::XfbStride(_) => true,
            Decoration::Stream(stream) => *stream != 0,
            _ => false,
        };
        let used = members.iter().flatten().copied();
        let is_array = used.clone().any(|variable| self.is_per_vertex(variable));
        let mut of_block = Decorations::new();
        for decoration in used.clone().flat_map(|variable| &variable.decorations) {
            of_block.extend((is_of_block(decoration) && !of_block.contains(decoration)).then_some(*decoration));
        }
        let needs_block = |variable| is_distance(variable) || (is_invariant(variable) && self.is_vulkan());
        if of_block.is_empty() && !(is_array && used.clone().any(needs_block)) {
            for (member, (_, declaration)) in members.into_iter().zip(PER_VERTEX).filter(|_| !is_array) {
                if let Some(variable) = member.filter(|variable| is_distance(variable)) {
                    put!(self, direction, declaration);
                    self.dimensions(variable.ty);
                    put!(self, ";\n");
                }
                if member.is_some_and(is_invariant) {
                    put!(self, "invariant ", declaration.split(' ').next_back(), ";\n");
                }
            }
            return;
        }
        self.varying_qualifiers(storage, &of_block);
        put!(self, direction, "gl_PerVertex {\n");
        for (at, (member, (_, declaration))) in members.into_iter().zip(PER_VERTEX).enumerate() {
            let own = member.iter().flat_map(|variable| &variable.decorations).copied();
            let own = own.filter(|decoration| matches!(decoration, Decoration::Offset(_) | Decoration::Invariant));
            put!(self, Indent);
            self.varying_qualifiers(storage, &own.collect::<Decorations>());
            put!(self, declaration);
            match member {
                Some(variable) if is_array => self.dimensions(self.program.element_or_self(variable.ty)),
                Some(variable) => self.dimensions(variable.ty),
                None => put!(self, (at >= 2).then_some("[]")),
            }
            put!(self, ";\n");
        }
        put!(self, b'}', is_array.then_some((b' ', (Self::vertices(storage), "[]"))), ";\n");
    }

    /// The array that holds the built-ins of each vertex.
    pub(super) fn vertices(storage: Storage) -> &'static str {
        if storage == Storage::Input { "gl_in" } else { "gl_out" }
    }
}
