//! The size of SPIR-V stored as Fossilize stores it.

use std::io::Write;

use anyhow::Result;
use flate2::{Compression, write::ZlibEncoder};
use rustc_hash::FxHashSet;

use crate::bench::title::{Title, Translators};

/// The name and the header of an entry. The JSON that describes a module is left out, in Fossilize's favour.
const ENTRY_BYTES: u64 = 56;

/// The bytes that the title's distinct modules take, and how many they are.
pub fn fossilize_bytes(title: &Title, translators: &Translators) -> Result<(u64, usize)> {
    let (mut translated, mut modules) = (FxHashSet::default(), FxHashSet::default());
    for &recipe in &title.recipes {
        if translated.insert((recipe.program, recipe.bound, recipe.vertices, recipe.surface)) {
            modules.extend(translators.recipe(title, recipe, title.codes(recipe))?.map(|module| module.words));
        }
    }
    Ok((modules.iter().map(|words| stored_size(words)).sum::<Result<_>>()?, modules.len()))
}

/// The bytes of one module: each word as a varint, then zlib at its best.
fn stored_size(words: &[u32]) -> Result<u64> {
    let varints = words.iter().try_fold(Vec::new(), |bytes, word| postcard::to_extend(word, bytes))?;
    let mut encoder = ZlibEncoder::new(Vec::new(), Compression::best());
    encoder.write_all(&varints)?;
    Ok(ENTRY_BYTES + encoder.finish()?.len() as u64)
}
