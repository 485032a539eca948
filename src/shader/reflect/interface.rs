//! The [`Interface`] of an entry point.

use rspirv::spirv::{Decoration, ExecutionMode, Op, StorageClass};

use super::index::{Entry, Index};
use super::usage::Usage;
use super::{features, resources};
use crate::shader::{Answer, Error, Interface, Module, Options, Output, Primitive, Stage};

impl Module {
    /// Wraps finished SPIR-V, such as a host's own translator makes, and reads its interface from the words: only what
    /// the entry point statically uses counts. The words are not changed.
    ///
    /// # Errors
    /// [`Error::Malformed`] where the module's structure is broken or it lacks the entry point, and
    /// [`Error::MissingFeature`] where it needs something that `options` knows the device not to have.
    pub fn from_spirv(words: Vec<u32>, stage: Stage, entry_point: &str, options: &Options) -> Result<Self, Error> {
        let index = Index::new(&words)?;
        let entry = index.entry(stage, entry_point)?;
        let interface = reflect(&index, entry, stage, &Usage::of(&index, entry)?, options)?;
        Ok(Self { stage, entry_point: entry_point.to_owned(), words, interface })
    }
}

/// Reads the interface of `entry`, and checks its needs against `options`.
pub(super) fn reflect(
    index: &Index<'_>,
    entry: &Entry<'_>,
    stage: Stage,
    usage: &Usage,
    options: &Options,
) -> Result<Interface, Error> {
    let variables: Vec<_> = usage.variables(index).collect();
    features::check(index, entry, usage, &variables, options)?;
    let mut interface = Interface {
        resources: resources::bindings(index, usage, &variables)?,
        outputs: index.outputs(entry, stage)?,
        output_primitive: output_primitive(index, entry, stage),
        spec_constants: spec_constants(index)?,
        ..Interface::default()
    };
    for block in variables.iter().filter(|variable| variable.class == StorageClass::PushConstant) {
        let end = index.block_size(block.ty)?.checked_next_multiple_of(4).unwrap_or(u32::MAX);
        interface.push_constant_bytes = interface.push_constant_bytes.max(end);
    }
    let leaves = |class| index.listed_varyings(entry, stage, class).map(|all| all.into_iter().flat_map(|it| it.leaves));
    if stage == Stage::Fragment {
        interface.color_outputs = leaves(StorageClass::Output)?.map(|leaf| leaf.place / 4 + 1).max().unwrap_or(0);
    }
    if stage == Stage::Vertex {
        interface.attributes =
            leaves(StorageClass::Input)?.map(|leaf| ((leaf.place / 4) as u8, leaf.numeric)).collect();
        interface.attributes.sort_by_key(|&(location, _)| location);
        interface.attributes.dedup_by_key(|&mut (location, _)| location);
    }
    Ok(interface)
}

impl Index<'_> {
    /// What the next stage may ask about: a slot for each component of each output, answered with its numeric type.
    pub fn outputs(&self, entry: &Entry<'_>, stage: Stage) -> Result<Vec<Output>, Error> {
        let mut outputs = Vec::new();
        if stage == Stage::Fragment {
            return Ok(outputs);
        }
        for varying in self.listed_varyings(entry, stage, StorageClass::Output)? {
            for leaf in &varying.leaves {
                let slots = (0..leaf.components).map(|component| varying.slot(leaf.place_of(component)));
                outputs.extend(slots.map(|slot| Output { slot, answer: Answer::from(leaf.numeric).0 }));
            }
        }
        outputs.sort_by_key(|output| output.slot);
        outputs.dedup_by_key(|output| output.slot);
        Ok(outputs)
    }
}

fn output_primitive(index: &Index<'_>, entry: &Entry<'_>, stage: Stage) -> Option<Primitive> {
    let primitives = index.execution_modes(entry).filter_map(|inst| {
        use ExecutionMode::*;
        match (stage, ExecutionMode::from_u32(inst.word(2))?) {
            (_, PointMode | OutputPoints) => Some(Primitive::Points),
            (_, Isolines | OutputLineStrip) => Some(Primitive::Lines),
            (_, Quads | OutputTriangleStrip) | (Stage::TessControl | Stage::TessEval, Triangles) => {
                Some(Primitive::Triangles)
            }
            _ => None,
        }
    });
    // Point mode overrides the tessellator's domain.
    primitives.min_by_key(|&primitive| primitive as u8)
}

fn spec_constants(index: &Index<'_>) -> Result<Vec<(u32, u8)>, Error> {
    let mut constants = Vec::new();
    for inst in index.globals() {
        let bits = match inst.op() {
            Op::SpecConstantTrue | Op::SpecConstantFalse => 32,
            Op::SpecConstant => index.scalar(inst.word(1))?.1,
            _ => continue,
        };
        constants.extend(index.decoration(inst.word(2), None, Decoration::SpecId).map(|id| (id, (bits / 8) as u8)));
    }
    constants.sort_unstable();
    constants.dedup_by_key(|&mut (id, _)| id);
    Ok(constants)
}
