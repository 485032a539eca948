//! The rules of types, variables and modes.

use std::mem;

use super::{Check, alike, is_float, is_integer, require, varyings::Places};
use crate::shader::{
    Error, Stage,
    ir::{Compound, Mode, Program, Storage, Type, Variable},
};

/// Bounds the recursion of everything that walks a type.
const MAX_TYPE_DEPTH: u32 = 64;
/// Bounds the time of everything that walks a type, whose members may share their types.
const MAX_TYPE_SIZE: u32 = 1 << 16;

fn suits(mode: Mode, stage: Stage) -> bool {
    use Mode::*;
    let tessellates = matches!(stage, Stage::TessControl | Stage::TessEval);
    match mode {
        LocalSize(_) => stage == Stage::Compute,
        Input(_) | Output(_) | Invocations(_) => stage == Stage::Geometry,
        OutputVertices(_) => stage == Stage::Geometry || tessellates,
        Isolines | Triangles | Quads | PointMode | VertexOrderCw | VertexOrderCcw => tessellates,
        SpacingEqual | SpacingFractionalEven | SpacingFractionalOdd => tessellates,
        EarlyFragmentTests
        | PostDepthCoverage
        | DepthReplacing
        | DepthGreater
        | DepthLess
        | DepthUnchanged
        | StencilRefReplacing
        | PixelInterlock { .. }
        | SampleInterlock { .. } => stage == Stage::Fragment,
        Xfb | DenormPreserve(_) | DenormFlushToZero(_) | SignedZeroInfNanPreserve(_) | RoundingModeRte(_) => true,
    }
}

/// Whether two different modes decide the same thing.
fn contradict(first: Mode, second: Mode) -> bool {
    use Mode::*;
    let subject = |mode| match mode {
        Isolines | Quads => Triangles,
        SpacingFractionalEven | SpacingFractionalOdd => SpacingEqual,
        VertexOrderCcw => VertexOrderCw,
        DepthGreater | DepthLess => DepthUnchanged,
        SampleInterlock { ordered } => PixelInterlock { ordered },
        DenormFlushToZero(width) => DenormPreserve(width),
        _ => mode,
    };
    match (subject(first), subject(second)) {
        (first @ (DenormPreserve(_) | SignedZeroInfNanPreserve(_) | RoundingModeRte(_)), second) => first == second,
        (first, second) => mem::discriminant(&first) == mem::discriminant(&second),
    }
}

impl Program {
    pub(super) fn check_declarations(&self) -> Result<(), Error> {
        // The depth of each compound type, and how many types it mentions in all.
        let mut measures: Vec<(u32, u32)> = Vec::new();
        for (at, compound) in self.arrays.compounds.iter().enumerate() {
            let invalid = |rule| Error::InvalidIr(format!("in type t{at}, {compound:?}: {rule}"));
            let (mut depth, mut size) = (1, 1u32);
            for part in compound.parts() {
                let known = if part.is_simple() { Some(&(0, 1)) } else { measures.get(part.compound_index()) };
                let &(part_depth, part_size) = known.ok_or_else(|| invalid("a part is not a type of value"))?;
                (depth, size) = (depth.max(part_depth + 1), size.saturating_add(part_size));
            }
            if depth > MAX_TYPE_DEPTH {
                return Err(Error::Limit { what: "levels of nested types", limit: MAX_TYPE_DEPTH as usize });
            } else if size > MAX_TYPE_SIZE {
                return Err(Error::Limit { what: "members in one type", limit: MAX_TYPE_SIZE as usize });
            }
            measures.push((depth, size));
            self.check_compound(compound).map_err(invalid)?;
        }
        self.check_variables()?;
        if let Some(mode) = self.modes().iter().find(|&&mode| !suits(mode, self.stage)) {
            return Err(Error::InvalidIr(format!("a {:?} stage cannot have the mode {mode:?}", self.stage)));
        }
        for (at, &mode) in self.modes().iter().enumerate() {
            if let Some(earlier) = self.modes()[..at].iter().find(|&&earlier| contradict(earlier, mode)) {
                return Err(Error::InvalidIr(format!("the modes {earlier:?} and {mode:?} contradict each other")));
            }
        }
        self.check_modes().map_err(|rule| Error::InvalidIr(rule.to_owned()))
    }

    fn check_compound(&self, compound: &Compound) -> Check {
        match *compound {
            Compound::Matrix { column, columns } => require(
                is_float(column) && column.lanes() > 1 && (2..=4).contains(&columns),
                "a matrix has 2 to 4 vectors of floats",
            ),
            Compound::Array { length: Some(length), .. } => {
                let integer = is_integer(self.type_of(length)) && self.type_of(length).lanes() == 1;
                let positive = self.inst(length).is_global() && self.constant_bits(length) != Some(0);
                require(integer && positive, "a length is a positive constant")
            }
            _ => Ok(()),
        }
    }

    /// A variable that is left out of the module needs no place in the stage's interface.
    fn check_variables(&self) -> Result<(), Error> {
        let mut is_used = vec![false; self.bound()];
        for operand in self.arrays.operands.iter().filter(|operand| operand.index() < self.bound()) {
            is_used[operand.index()] = true;
        }
        let (mut places, mut has_push) = (Places::default(), false);
        for (value, variable) in self.variables() {
            let mut check = || {
                self.check_variable(variable)?;
                if !is_used[value.index()] && variable.storage != Storage::Output {
                    return Ok(());
                }
                require(
                    variable.storage != Storage::Push || !mem::replace(&mut has_push, true),
                    "a stage has one block of push constants, and `runtime_data` declares one",
                )?;
                self.check_image_variable(variable)?;
                self.check_varying(variable, &mut places)
            };
            check().map_err(|rule| Error::InvalidIr(format!("in `{}`: {rule}", self.line(value))))?;
        }
        Ok(())
    }

    fn check_variable(&self, variable: &Variable) -> Check {
        let Variable { storage, ty, .. } = *variable;
        require(self.is_defined(ty) && storage != Storage::Texel, "a variable cannot have that type or storage")?;
        require(
            variable.binding.is_some() == storage.is_descriptor(),
            "a descriptor, and nothing else, has a binding",
        )?;
        let single = if storage.is_descriptor() { self.element_or_self(ty) } else { ty };
        match storage {
            Storage::Handle => require(self.is_handle(single), "a handle is an image, a sampler or both")?,
            Storage::Uniform | Storage::Buffer | Storage::Push => self.check_block(variable, single)?,
            _ => require(self.is_data(ty), "it must hold plain data")?,
        }
        let is_laid_out = match storage {
            Storage::Private | Storage::Shared => self.has_layout(ty),
            _ => storage.is_descriptor() && matches!(self.compound(ty), Some(Compound::Array { stride: 1.., .. })),
        };
        require(!is_laid_out, "outside a buffer a type has no stride and no offsets, and is not a block")?;
        require(storage != Storage::Shared || self.stage == Stage::Compute, "only a compute stage has shared memory")?;
        variable.initializer.map_or(Ok(()), |initializer| {
            require(
                matches!(storage, Storage::Private | Storage::Output),
                "only private variables and outputs have initializers",
            )?;
            let inst = self.inst(initializer);
            require(inst.is_global() && inst.ty == ty, "its initializer is not a constant of its type")
        })
    }

    fn check_modes(&self) -> Check {
        let has = |wanted: fn(&Mode) -> bool| self.modes().iter().any(wanted);
        let is_described = has(|mode| matches!(mode, Mode::Input(_)))
            && has(|mode| matches!(mode, Mode::Output(_)))
            && has(|mode| matches!(mode, Mode::OutputVertices(_)));
        require(
            is_described || self.stage != Stage::Geometry,
            "a geometry stage needs `Mode::Input`, `Mode::Output` and `Mode::OutputVertices`",
        )?;
        let size =
            self.modes().iter().find_map(|mode| if let Mode::LocalSize(size) = mode { Some(size) } else { None });
        require(size.is_some() || self.stage != Stage::Compute, "a compute stage needs `Mode::LocalSize`")?;
        let is_empty = size.is_some_and(|size| size.iter().any(|&axis| self.constant_bits(axis) == Some(0)));
        require(!is_empty && !self.modes().contains(&Mode::Invocations(0)), "a count of invocations is at least 1")?;
        let fits = |&axis| self.inst(axis).is_global() && alike(self.type_of(axis), Type::U32);
        require(size.is_none_or(|size| size.iter().all(fits)), "a workgroup's size is three 32-bit constants")
    }

    pub(super) fn is_defined(&self, ty: Type) -> bool {
        ty.is_simple() || self.compound(ty).is_some()
    }

    /// Whether `ty` has a known size, and no handle in it.
    pub(super) fn is_data(&self, ty: Type) -> bool {
        match self.compound(ty) {
            None => ty.is_simple(),
            Some(Compound::Array { length: None, .. }) => false,
            Some(compound) => !self.is_handle(ty) && compound.parts().all(|part| self.is_data(part)),
        }
    }
}
