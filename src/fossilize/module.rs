//! Shader modules, whose words follow their description as LEB128 numbers.

use base64::{Engine, prelude::BASE64_STANDARD};
use serde_json::Value;

use super::{
    database::{Hash, Reader, Tag, Writer},
    json::Members,
};
use crate::{model::Error, store::varint};

pub(super) fn read(reader: &mut Reader, hash: Hash) -> Result<Vec<u32>, Error> {
    let (members, binary) = reader.read(Tag::Module, hash)?;
    decode(&members, &binary).ok_or_else(|| Error::Invalid(format!("the code of module {hash} is malformed")))
}

fn decode(members: &Members, binary: &[u8]) -> Option<Vec<u32>> {
    let size = |name| usize::try_from(members.get(name)?.as_u64()?).ok();
    let mut words = Vec::new();
    if let Some((offset, length)) = size("varintOffset").zip(size("varintSize")) {
        let mut bytes = binary.get(offset..)?.get(..length)?;
        while !bytes.is_empty() {
            words.push(varint::read(&mut bytes)?);
        }
    } else {
        let bytes = BASE64_STANDARD.decode(members.get("code")?.as_str()?).ok()?;
        words.extend(bytes.as_chunks().0.iter().copied().map(u32::from_le_bytes));
    }
    (size("codeSize")? == size_of_val(&words[..])).then_some(words)
}

pub(super) fn write(writer: &mut Writer, hash: Hash, words: &[u32]) -> Result<(), Error> {
    let mut binary = Vec::new();
    words.iter().for_each(|&word| varint::write(&mut binary, word));
    let sizes = [("flags", 0), ("codeSize", size_of_val(words)), ("varintOffset", 0), ("varintSize", binary.len())];
    let members = sizes.into_iter().map(|(name, size)| (name.to_owned(), Value::from(size)));
    writer.write(Tag::Module, hash, members.collect(), &binary)
}
