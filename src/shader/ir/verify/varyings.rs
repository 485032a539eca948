//! The rules of inputs and outputs: built-ins, locations and their decorations.

use std::mem::discriminant;

use rustc_hash::{FxHashMap, FxHashSet};

use super::{Check, alike, is_integer, require};
use crate::shader::{
    Stage,
    ir::{BuiltIn, Compound, Decoration, Program, Scalar, Storage, Type, Variable},
};

/// More than any device has. It bounds the time that a long array takes.
const MAX_LOCATIONS: usize = 256;

/// What the variables so far have taken.
#[derive(Default)]
pub(super) struct Places {
    built_ins: FxHashSet<(Storage, BuiltIn)>,
    /// The components of each location, by storage, `Patch`, `Index` and location.
    components: FxHashMap<(Storage, bool, u32, usize), u8>,
}

/// The type of a built-in, or of its elements if it is an array, and the rule that says so.
type Shape = (Type, bool, &'static str);

/// A built-in's shape, the stages that read it and those that write it. `None` for one that a back end refuses.
fn describe(built_in: BuiltIn) -> Option<(Shape, &'static [Stage], &'static [Stage])> {
    use {BuiltIn::*, Stage::*};
    const BOOL: Shape = (Type::BOOL, false, "this built-in is bool");
    const INT: Shape = (Type::I32, false, "this built-in is i32 or u32");
    const INT3: Shape = (Type::U32X3, false, "this built-in is i32x3 or u32x3");
    const INT4: Shape = (Type::U32X4, false, "this built-in is i32x4 or u32x4");
    const INTS: Shape = (Type::I32, true, "this built-in is an array of i32 or u32");
    const FLOAT: Shape = (Type::F32, false, "this built-in is f32");
    const FLOAT2: Shape = (Type::F32X2, false, "this built-in is f32x2");
    const FLOAT3: Shape = (Type::F32X3, false, "this built-in is f32x3");
    const FLOAT4: Shape = (Type::F32X4, false, "this built-in is f32x4");
    const FLOATS: Shape = (Type::F32, true, "this built-in is an array of f32");
    const ALL: &[Stage] = &[Vertex, TessControl, TessEval, Geometry, Fragment, Compute];
    Some(match built_in {
        Position => (FLOAT4, &ALL[1..4], &ALL[..4]),
        PointSize => (FLOAT, &ALL[1..4], &ALL[..4]),
        ClipDistance | CullDistance => (FLOATS, &ALL[1..5], &ALL[..4]),
        PrimitiveId => (INT, &ALL[1..5], &[Geometry]),
        Layer | ViewportIndex => (INT, &[Fragment], &[Vertex, TessEval, Geometry]),
        VertexIndex | InstanceIndex | BaseVertex | BaseInstance | DrawIndex => (INT, &[Vertex], &[]),
        InvocationId => (INT, &[TessControl, Geometry], &[]),
        PatchVertices => (INT, &[TessControl, TessEval], &[]),
        TessLevelOuter | TessLevelInner => (FLOATS, &[TessEval], &[TessControl]),
        TessCoord => (FLOAT3, &[TessEval], &[]),
        FragCoord => (FLOAT4, &[Fragment], &[]),
        PointCoord | SamplePosition => (FLOAT2, &[Fragment], &[]),
        BaryCoordKHR | BaryCoordNoPerspKHR => (FLOAT3, &[Fragment], &[]),
        FrontFacing | HelperInvocation => (BOOL, &[Fragment], &[]),
        SampleId => (INT, &[Fragment], &[]),
        SampleMask => (INTS, &[Fragment], &[Fragment]),
        FragDepth => (FLOAT, &[], &[Fragment]),
        FragStencilRefEXT => (INT, &[], &[Fragment]),
        NumWorkgroups | WorkgroupId | LocalInvocationId | GlobalInvocationId => (INT3, &[Compute], &[]),
        LocalInvocationIndex | NumSubgroups | SubgroupId => (INT, &[Compute], &[]),
        SubgroupSize | SubgroupLocalInvocationId | DeviceIndex => (INT, ALL, &[]),
        SubgroupEqMask | SubgroupGeMask | SubgroupGtMask | SubgroupLeMask | SubgroupLtMask => (INT4, ALL, &[]),
        ViewIndex => (INT, &ALL[..5], &[]),
        // OpenGL's and OpenCL's, and `WorkgroupSize`, which is a constant.
        _ if built_in as u32 <= InstanceIndex as u32 => (INT, &[], &[]),
        _ => return None,
    })
}

/// The number in a decoration that says where a varying is.
fn place(decoration: &Decoration) -> Option<u32> {
    match *decoration {
        Decoration::Location(number) | Decoration::Component(number) | Decoration::Index(number) => Some(number),
        Decoration::BuiltIn(built_in) => Some(built_in as u32),
        _ => None,
    }
}

impl Variable {
    /// The number in its `Component` or its `Index`.
    fn number(&self, kind: fn(u32) -> Decoration) -> Option<u32> {
        self.decorations.iter().find(|it| discriminant(*it) == discriminant(&kind(0))).and_then(place)
    }
}

impl Program {
    /// Checks the decorations of any variable, and the place of an input or an output.
    pub(super) fn check_varying(&self, variable: &Variable, places: &mut Places) -> Check {
        let mut placing = variable.decorations.iter().filter(|it| place(it).is_some()).map(discriminant);
        if !matches!(variable.storage, Storage::Input | Storage::Output) {
            return require(placing.next().is_none(), "only an input or an output has a location or is a built-in");
        }
        while let Some(kind) = placing.next() {
            require(placing.clone().all(|other| other != kind), "it has two decorations of the same kind")?;
        }
        let ty = self.of_one_vertex(variable)?;
        let (mut single, mut count) = (ty, 1usize);
        while let Some(Compound::Array { element: part, .. } | Compound::Matrix { column: part, .. }) =
            self.compound(single)
        {
            (count, single) = (count.saturating_mul(self.part_count(single).unwrap_or(1)), *part);
        }
        self.check_qualifiers(variable, single)?;
        match (variable.built_in(), variable.location()) {
            (Some(built_in), None) => {
                require(places.built_ins.insert((variable.storage, built_in)), "this built-in is declared twice")?;
                self.check_built_in(built_in, variable.storage, ty)
            }
            _ if self.stage == Stage::Compute => Err("a compute stage has no varyings"),
            (None, _) if !single.is_simple() => Ok(()),
            (None, Some(location)) => places.take(variable, location as usize, single, count),
            _ => Err("it needs a location or a built-in"),
        }
    }

    /// The type of a varying, less the array that has one for each vertex in some stages.
    fn of_one_vertex(&self, variable: &Variable) -> Result<Type, &'static str> {
        use BuiltIn::{ClipDistance, CullDistance, PointSize, Position};
        let is_arrayed = match (self.stage, variable.storage) {
            (Stage::TessControl, _) | (Stage::TessEval | Stage::Geometry, Storage::Input) => {
                !self.is_per_patch(variable)
                    && variable
                        .built_in()
                        .is_none_or(|it| [Position, PointSize, ClipDistance, CullDistance].contains(&it))
            }
            _ => variable.decorations.contains(&Decoration::PerVertexKHR),
        };
        let ty = if is_arrayed { self.element_or_self(variable.ty) } else { variable.ty };
        require(!is_arrayed || ty != variable.ty, "in this stage it is an array, with one element for each vertex")?;
        Ok(ty)
    }

    /// A block may say so on its members.
    fn is_per_patch(&self, variable: &Variable) -> bool {
        variable.decorations.contains(&Decoration::Patch)
            || matches!(self.compound(variable.ty), Some(Compound::Struct { members, .. })
                if members.iter().any(|member| member.decorations.contains(&Decoration::Patch)))
    }

    fn check_built_in(&self, built_in: BuiltIn, storage: Storage, ty: Type) -> Check {
        let Some(((expected, is_array, rule), readers, writers)) = describe(built_in) else { return Ok(()) };
        let stages = if storage == Storage::Input { readers } else { writers };
        require(stages.contains(&self.stage), "this stage has no such built-in with that storage")?;
        let element = self.element_or_self(ty);
        require(alike(element, expected) && is_array == (element != ty), rule)
    }

    /// `single` is the variable's type without its arrays and columns.
    fn check_qualifiers(&self, variable: &Variable, single: Type) -> Check {
        use Decoration::{Centroid, Flat, NoPerspective, PerVertexKHR, Sample};
        let has = |wanted: &[Decoration]| variable.decorations.iter().any(|it| wanted.contains(it));
        let side = (self.stage, variable.storage);
        require(
            !matches!(side, (Stage::Vertex, Storage::Input) | (Stage::Fragment, Storage::Output))
                || !has(&[Flat, NoPerspective, Centroid, Sample]),
            "an attribute or a fragment's output is not interpolated",
        )?;
        require(
            variable.number(Decoration::Index).is_none() || side == (Stage::Fragment, Storage::Output),
            "only a fragment's output has `Decoration::Index`",
        )?;
        require(
            variable.location().is_none() || single.scalar() != Some(Scalar::Bool),
            "only a built-in may be a boolean",
        )?;
        let is_interpolated = side == (Stage::Fragment, Storage::Input)
            && variable.built_in() != Some(BuiltIn::SampleMask)
            && !has(&[Flat, PerVertexKHR]);
        require(
            !is_interpolated || !(is_integer(single) || single.scalar() == Some(Scalar::F64)),
            "a fragment's integer or double input needs `Decoration::Flat`",
        )
    }
}

impl Places {
    /// Takes the components of `count` scalars or vectors of type `single`, from `location` on.
    fn take(&mut self, variable: &Variable, location: usize, single: Type, count: usize) -> Check {
        let first = variable.number(Decoration::Component).unwrap_or(0) as usize;
        let width = single.lanes() * single.with_lanes(1).bits().div_ceil(32) as usize;
        require(first == 0 || first.saturating_add(width) <= 4, "it does not fit its location from that component on")?;
        let (mask, each) = (((1u32 << width) - 1) << first, width.div_ceil(4));
        let is_patch = variable.decorations.contains(&Decoration::Patch);
        let index = variable.number(Decoration::Index).unwrap_or(0);
        (0..count.min(MAX_LOCATIONS) * each).try_for_each(|step| {
            let taken = self.components.entry((variable.storage, is_patch, index, location + step)).or_default();
            let wanted = (mask >> (step % each * 4) & 0xf) as u8;
            let is_free = *taken & wanted == 0;
            *taken |= wanted;
            require(is_free, "another variable has the same location and component")
        })
    }
}
