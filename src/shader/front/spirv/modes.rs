//! Execution modes.

use rspirv::spirv::{BuiltIn, Decoration, ExecutionMode as M};

use super::lifter::Lifter;
use super::refuse;
use crate::shader::ir::Mode;
use crate::shader::reflect::Entry;
use crate::shader::{Error, Primitive, Stage};

impl Lifter<'_, '_> {
    pub fn modes(&mut self, entry: &Entry<'_>) -> Result<(), Error> {
        let index = self.index;
        let mut size = None;
        for inst in index.execution_modes(entry) {
            let Some(mode) = M::from_u32(inst.word(2)) else { refuse!("the execution mode {}", inst.word(2)) };
            let [x, y, z] = [3, 4, 5].map(|position| inst.word(position));
            match mode {
                M::OriginUpperLeft => {}
                M::LocalSize => size = Some([x, y, z].map(|extent| self.b.u32(extent))),
                M::LocalSizeId => size = Some([self.value(x)?, self.value(y)?, self.value(z)?]),
                _ => {
                    let mode = convert(mode, x, self.b.stage())?;
                    self.b.mode(mode);
                }
            }
        }
        // A constant that is this built-in overrides the mode.
        let is_size =
            |&id: &u32| index.decoration(id, None, Decoration::BuiltIn) == Some(BuiltIn::WorkgroupSize as u32);
        let mut constants = index.decorated(Decoration::BuiltIn).filter(|&id| index.definition(id).op().is_constant());
        if let Some(id) = constants.find(is_size) {
            let whole = self.value(id)?;
            size = Some([0, 1, 2].map(|axis| self.constant_part(whole, axis)));
        }
        if let Some(size) = size.filter(|_| self.b.stage() == Stage::Compute) {
            self.b.mode(Mode::LocalSize(size));
        }
        Ok(())
    }
}

fn convert(mode: M, operand: u32, stage: Stage) -> Result<Mode, Error> {
    Ok(match mode {
        M::InputPoints => Mode::Input(Primitive::Points),
        M::InputLines => Mode::Input(Primitive::Lines),
        M::InputLinesAdjacency => Mode::Input(Primitive::LinesAdjacency),
        M::Triangles if stage == Stage::Geometry => Mode::Input(Primitive::Triangles),
        M::InputTrianglesAdjacency => Mode::Input(Primitive::TrianglesAdjacency),
        M::OutputPoints => Mode::Output(Primitive::Points),
        M::OutputLineStrip => Mode::Output(Primitive::Lines),
        M::OutputTriangleStrip => Mode::Output(Primitive::Triangles),
        M::OutputVertices => Mode::OutputVertices(operand),
        M::Invocations => Mode::Invocations(operand),
        M::Isolines => Mode::Isolines,
        M::Triangles => Mode::Triangles,
        M::Quads => Mode::Quads,
        M::PointMode => Mode::PointMode,
        M::SpacingEqual => Mode::SpacingEqual,
        M::SpacingFractionalEven => Mode::SpacingFractionalEven,
        M::SpacingFractionalOdd => Mode::SpacingFractionalOdd,
        M::VertexOrderCw => Mode::VertexOrderCw,
        M::VertexOrderCcw => Mode::VertexOrderCcw,
        M::EarlyFragmentTests => Mode::EarlyFragmentTests,
        M::PostDepthCoverage => Mode::PostDepthCoverage,
        M::DepthReplacing => Mode::DepthReplacing,
        M::DepthGreater => Mode::DepthGreater,
        M::DepthLess => Mode::DepthLess,
        M::DepthUnchanged => Mode::DepthUnchanged,
        M::StencilRefReplacingEXT => Mode::StencilRefReplacing,
        M::PixelInterlockOrderedEXT => Mode::PixelInterlock { ordered: true },
        M::PixelInterlockUnorderedEXT => Mode::PixelInterlock { ordered: false },
        M::SampleInterlockOrderedEXT => Mode::SampleInterlock { ordered: true },
        M::SampleInterlockUnorderedEXT => Mode::SampleInterlock { ordered: false },
        M::Xfb => Mode::Xfb,
        M::DenormPreserve => Mode::DenormPreserve(operand as u8),
        M::DenormFlushToZero => Mode::DenormFlushToZero(operand as u8),
        M::SignedZeroInfNanPreserve => Mode::SignedZeroInfNanPreserve(operand as u8),
        M::RoundingModeRTE => Mode::RoundingModeRte(operand as u8),
        other => refuse!("the execution mode {other:?}"),
    })
}
