//! Makes a stage's inputs agree with what the pipeline supplies, as Vulkan requires and guests do not.
//!
//! An input that is not supplied as it was declared becomes a private variable. A prologue fills that from new inputs
//! that match the supply, and with (0, 0, 0, 1) where there is none.

use rspirv::spirv::{Capability, Decoration, Op, StorageClass};

use super::editor::Editor;
use super::index::Entry;
use super::usage::Usage;
use super::varyings::{Leaf, Varying};
use crate::shader::{Asker, Error, Numeric, Stage, StateQuestion};

/// The most vertices that a patch may have on any device.
const MAX_VERTICES: u32 = 64;
/// The most words that prologues may add to a module.
const MAX_GROWTH: usize = 1 << 20;

/// The type in which each component of a leaf arrives, if it does.
type Supply = [Option<Numeric>; 4];

/// Asks what supplies each input that the entry point uses, and replaces those that disagree. The unused ones leave
/// the interface, so that nothing is asked about them.
pub(super) fn reconcile(
    editor: &mut Editor<'_, '_>,
    entry: &Entry<'_>,
    stage: Stage,
    usage: &Usage,
    asker: &mut Asker<'_>,
) -> Result<(), Error> {
    let mut dropped = Vec::new();
    for varying in editor.index.listed_varyings(entry, stage, StorageClass::Input)? {
        if usage.uses(varying.variable.id) {
            let supplies: Vec<_> = varying.leaves.iter().map(|leaf| supply(&varying, leaf, stage, asker)).collect();
            let agrees = |(leaf, supply): (&Leaf, &Supply)| {
                supply[..leaf.components as usize].iter().all(|&numeric| numeric == Some(leaf.numeric))
            };
            if varying.leaves.iter().zip(&supplies).all(agrees) {
                continue;
            }
            replace(editor, &varying, &supplies, stage)?;
        }
        dropped.push(varying.variable.id);
    }
    editor.interface.retain(|id| dropped.binary_search(id).is_err());
    Ok(())
}

fn supply(varying: &Varying, leaf: &Leaf, stage: Stage, asker: &mut Asker<'_>) -> Supply {
    let mut supply = [None; 4];
    for (component, supplied) in (0..leaf.components).zip(&mut supply) {
        let question = match stage {
            Stage::Vertex => StateQuestion::Attribute((leaf.place / 4) as u8),
            _ => StateQuestion::Varying(varying.slot(leaf.place_of(component))),
        };
        // Only 32-bit values can be read in another type without a further capability.
        *supplied = asker.ask(question, leaf.numeric).numeric().filter(|&kind| kind == leaf.numeric || leaf.bits == 32);
    }
    supply
}

/// Neighbouring components of a leaf that come from one place.
struct Run {
    first: u32,
    components: u32,
    /// The new input that they are read from and the type of its value. Without one they are defaults.
    source: Option<(u32, u32)>,
}

fn replace(editor: &mut Editor<'_, '_>, varying: &Varying, supplies: &[Supply], stage: Stage) -> Result<(), Error> {
    let index = editor.index;
    let leaves = varying.leaves.iter().zip(supplies);
    let runs: Vec<_> = leaves.map(|(leaf, supply)| declare_runs(editor, varying, leaf, supply, stage)).collect();
    let assemble = |editor: &mut Editor<'_, '_>, vertex| {
        assemble(editor, varying.ty, &mut varying.leaves.iter().zip(runs.iter().map(Vec::as_slice)), vertex)
    };
    let value = match varying.vertices {
        None => assemble(editor, None)?,
        Some(length) => {
            let count = index.default_value(length)?;
            if count > MAX_VERTICES {
                return Err(Error::Limit { what: "vertices in an input", limit: MAX_VERTICES as usize });
            }
            let vertices = (0..count).map(|vertex| assemble(editor, Some(vertex))).collect::<Result<Vec<_>, _>>()?;
            editor.compute(Op::CompositeConstruct, varying.variable.ty, &vertices)
        }
    };
    let private = editor.variable(StorageClass::Private, varying.variable.ty);
    editor.store(private, value);
    editor.replaced.insert(varying.variable.id, private);
    // From SPIR-V 1.5 a private variable cannot hold a block.
    if index.minor_version() >= 5 {
        editor.unblocked.insert(index.innermost(varying.ty)?.word(1));
    }
    Ok(())
}

/// Splits a leaf into runs, and declares an input for each that is supplied.
fn declare_runs(
    editor: &mut Editor<'_, '_>,
    varying: &Varying,
    leaf: &Leaf,
    supply: &Supply,
    stage: Stage,
) -> Vec<Run> {
    // A module may have declared only the capability to move 16-bit values in and out.
    if leaf.bits == 16 {
        editor.require(if leaf.numeric == Numeric::Float { Capability::Float16 } else { Capability::Int16 });
    }
    let mut runs = Vec::new();
    let mut first = 0;
    for run in supply[..leaf.components as usize].chunk_by(|a, b| a.is_some() && a == b) {
        let components = run.len() as u32;
        let source = run[0].map(|numeric| {
            let scalar = match numeric {
                Numeric::Float => editor.ty(Op::TypeFloat, &[leaf.bits]),
                _ => editor.ty(Op::TypeInt, &[leaf.bits, (numeric == Numeric::Sint).into()]),
            };
            let ty = vector_of(editor, scalar, components);
            let declared = varying.vertices.map_or(ty, |length| editor.ty(Op::TypeArray, &[ty, length]));
            let input = editor.variable(StorageClass::Input, declared);
            let must_be_flat = stage == Stage::Fragment && numeric != Numeric::Float && varying.vertices.is_none();
            decorate_input(editor, input, varying, leaf, leaf.place_of(first), must_be_flat);
            (input, ty)
        });
        runs.push(Run { first, components, source });
        first += components;
    }
    runs
}

fn decorate_input(editor: &mut Editor<'_, '_>, input: u32, varying: &Varying, leaf: &Leaf, place: u32, flat: bool) {
    use Decoration::*;
    let index = editor.index;
    editor.decorate(input, None, &[Location as u32, place / 4]);
    if !place.is_multiple_of(4) {
        editor.decorate(input, None, &[Component as u32, place % 4]);
    }
    for decoration in [Flat, NoPerspective, Centroid, Sample, Patch, PerVertexKHR] {
        let on_member = leaf.member.and_then(|(block, member)| index.decoration(block, Some(member), decoration));
        let is_declared = on_member.is_some() || index.has(varying.variable.id, decoration);
        let is_wanted = match decoration {
            Flat => is_declared || flat,
            NoPerspective => is_declared && !flat,
            _ => is_declared,
        };
        if is_wanted {
            editor.decorate(input, None, &[decoration as u32]);
        }
    }
}

/// Builds a value of type `ty` from the next of `leaves`, which the same walk of the type listed.
fn assemble<'l>(
    editor: &mut Editor<'_, '_>,
    ty: u32,
    leaves: &mut impl Iterator<Item = (&'l Leaf, &'l [Run])>,
    vertex: Option<u32>,
) -> Result<u32, Error> {
    if editor.growth() > MAX_GROWTH {
        return Err(Error::Limit { what: "words of code that fills its inputs", limit: MAX_GROWTH });
    }
    let mut values = Vec::new();
    if let Some(parts) = editor.index.parts(editor.index.definition(ty))? {
        for part in parts {
            values.push(assemble(editor, part, leaves, vertex)?);
        }
    } else if let Some((leaf, runs)) = leaves.next() {
        values.extend(runs.iter().map(|run| read(editor, leaf, run, vertex)));
        if let [whole] = values[..] {
            return Ok(whole);
        }
    }
    Ok(editor.compute(Op::CompositeConstruct, ty, &values))
}

/// The components of one run, in the type that the code expects.
fn read(editor: &mut Editor<'_, '_>, leaf: &Leaf, run: &Run, vertex: Option<u32>) -> u32 {
    let scalar = if leaf.components == 1 { leaf.ty } else { editor.index.definition(leaf.ty).word(2) };
    let Some((mut pointer, ty)) = run.source else {
        let is_last = if leaf.bits == 64 { run.first == 3 } else { leaf.place_of(run.first) % 4 == 3 };
        let one: &[u32] = match (leaf.numeric, leaf.bits) {
            _ if !is_last => return editor.constant(Op::ConstantNull, scalar, &[]),
            (Numeric::Float, 16) => &[0x3c00],
            (Numeric::Float, 64) => &[0, 0x3ff0_0000],
            (Numeric::Float, _) => &[1f32.to_bits()],
            (_, 64) => &[1, 0],
            _ => &[1],
        };
        return editor.constant(Op::Constant, scalar, one);
    };
    if let Some(vertex) = vertex {
        let uint = editor.ty(Op::TypeInt, &[32, 0]);
        let vertex = editor.constant(Op::Constant, uint, &[vertex]);
        let element = editor.ty(Op::TypePointer, &[StorageClass::Input as u32, ty]);
        pointer = editor.compute(Op::AccessChain, element, &[pointer, vertex]);
    }
    let value = editor.compute(Op::Load, ty, &[pointer]);
    let expected = vector_of(editor, scalar, run.components);
    if expected == ty { value } else { editor.compute(Op::Bitcast, expected, &[value]) }
}

fn vector_of(editor: &mut Editor<'_, '_>, scalar: u32, components: u32) -> u32 {
    if components == 1 { scalar } else { editor.ty(Op::TypeVector, &[scalar, components]) }
}
