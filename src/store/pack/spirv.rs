//! Rewrites SPIR-V so that the same code gives the same bytes, wherever it is and in whichever module.

use crate::store::varint;

/// `None` if the bytes are not whole words.
pub(super) fn pack(module: &[u8]) -> Option<Vec<u8>> {
    let (words, []) = module.as_chunks::<4>() else { return None };
    let mut out = Vec::with_capacity(module.len() / 2);
    words.iter().for_each(|&word| varint::write(&mut out, u32::from_le_bytes(word)));
    Some(out)
}

pub(super) fn unpack(mut packed: &[u8]) -> Option<Vec<u8>> {
    let mut module = Vec::new();
    while !packed.is_empty() {
        module.extend(varint::read(&mut packed)?.to_le_bytes());
    }
    Some(module)
}
