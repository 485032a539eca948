//! The translator that hands SPIR-V to the driver as it came, but for what Vulkan's rules need.

use rspirv::spirv::{BuiltIn, Decoration, Op, StorageClass};

use super::editor::Editor;
use super::index::{Entry, Index};
use super::usage::Usage;
use super::words::{from_bytes, malformed};
use super::{inputs, interface};
use crate::shader::{Asker, Code, Error, Module, Options, Stage, Translation, Translator, VERSION};

/// Passes SPIR-V through, instructions that vkiln does not know included.
///
/// It changes a module in two ways. Inputs agree with what supplies them: one that the previous stage does not write
/// or that no attribute feeds reads (0, 0, 0, 1), and one supplied in another numeric type reads the same bits. And the
/// position becomes `Invariant`, so that a linked pipeline and the optimised one that replaces it agree.
#[derive(Clone, Copy, Debug, Default)]
pub struct Spirv;

impl Spirv {
    /// Its [`Translator::name`].
    pub const NAME: &str = "spirv";

    /// The code of a SPIR-V file, in either byte order, with one entry point, or with one that is named `main`.
    ///
    /// # Errors
    /// The module's structure is broken, or it has no such entry point in one of the six stages.
    pub fn code(bytes: &[u8]) -> Result<Code, Error> {
        let words = from_bytes(bytes)?;
        let entries = Index::new(&words)?.entries;
        let mut candidates = entries.iter().filter(|entry| entries.len() == 1 || entry.name == "main");
        match (candidates.next(), candidates.next()) {
            (Some(Entry { stage: Some(stage), name, .. }), None) => Ok(encode(&words, *stage, name)),
            (Some(entry), None) => {
                let model = rspirv::spirv::ExecutionModel::from_u32(entry.inst.word(1));
                let name = model.map_or_else(|| entry.inst.word(1).to_string(), |model| format!("{model:?}"));
                Err(Error::Unimplemented(format!("the execution model {name}")))
            }
            _ => malformed!("the module has {} entry points, so one must be chosen by name", entries.len()),
        }
    }

    /// The code of one entry point of a module.
    ///
    /// # Errors
    /// The module's structure is broken, or it has no such entry point.
    pub fn entry(words: &[u32], stage: Stage, name: &str) -> Result<Code, Error> {
        Index::new(words)?.entry(stage, name)?;
        Ok(encode(words, stage, name))
    }

    /// The module and the name of the entry point that [`Spirv::code`] or [`Spirv::entry`] put into `code`.
    ///
    /// # Errors
    /// The code was not made by them.
    pub fn parts(code: &Code) -> Result<(Vec<u32>, &str), Error> {
        let name = std::ffi::CStr::from_bytes_until_nul(&code.bytes).ok().and_then(|name| name.to_str().ok());
        let Some(name) = name else { malformed!("the code does not start with the name of an entry point") };
        Ok((from_bytes(code.bytes.get(name_bytes(name)..).unwrap_or_default())?, name))
    }
}

/// The stored form: the entry point's name as a SPIR-V string, then the module, little-endian.
fn encode(words: &[u32], stage: Stage, name: &str) -> Code {
    let mut bytes = Vec::with_capacity(name_bytes(name) + size_of_val(words));
    bytes.extend(name.as_bytes());
    bytes.resize(name_bytes(name), 0);
    bytes.extend(words.iter().flat_map(|word| word.to_le_bytes()));
    Code { translator: Spirv::NAME.to_owned(), stage, bytes }
}

fn name_bytes(name: &str) -> usize {
    (name.len() + 1).next_multiple_of(4)
}

impl Translator for Spirv {
    fn name(&self) -> &str {
        Self::NAME
    }

    fn version(&self) -> &str {
        VERSION
    }

    fn translate(&self, code: &Code, options: &Options, asker: &mut Asker<'_>) -> Result<Translation, Error> {
        let (words, name) = Self::parts(code)?;
        let (index, stage) = (Index::new(&words)?, code.stage);
        let entry = index.entry(stage, name)?;
        let usage = Usage::of(&index, entry)?;
        let editor = patch(&index, entry, stage, &usage, asker)?;
        let module = if editor.changes_interface() {
            Module::from_spirv(editor.finish()?, stage, name, options)?
        } else {
            let interface = interface::reflect(&index, entry, stage, &usage, options)?;
            Module { stage, entry_point: name.to_owned(), words: editor.finish()?, interface }
        };
        Ok(Translation { modules: vec![module], instructions: index.instruction_count, ..Translation::default() })
    }
}

/// The changes that Vulkan's rules need in `entry`.
pub(crate) fn patch<'i, 'a>(
    index: &'i Index<'a>,
    entry: &'i Entry<'a>,
    stage: Stage,
    usage: &Usage,
    asker: &mut Asker<'_>,
) -> Result<Editor<'i, 'a>, Error> {
    let mut editor = Editor::new(index, entry);
    inputs::reconcile(&mut editor, entry, stage, usage, asker)?;
    let outputs = entry.variables(index).into_iter().filter(|variable| variable.class == StorageClass::Output);
    for variable in outputs {
        let block = index.innermost(variable.ty)?;
        let members = if block.op() == Op::TypeStruct { block.tail(2).len() as u32 } else { 0 };
        let mut places = (0..members).map(|member| (block.word(1), Some(member))).chain([(variable.id, None)]);
        let position = Some(BuiltIn::Position as u32);
        if let Some((id, member)) = places.find(|&(id, at)| index.decoration(id, at, Decoration::BuiltIn) == position) {
            if index.decoration(id, member, Decoration::Invariant).is_none() {
                editor.decorate(id, member, &[Decoration::Invariant as u32]);
            }
            break;
        }
    }
    Ok(editor)
}
