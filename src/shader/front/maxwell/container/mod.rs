//! The forms in which guest code arrives. Each is reduced to a [`Program`](super::program::Program).

pub mod cubin;
pub mod dksh;
pub mod raw;

use crate::shader::Error;

/// Bytes of a container, read with errors that name it.
#[derive(Clone, Copy)]
struct Reader<'a> {
    bytes: &'a [u8],
    name: &'static str,
}

impl<'a> Reader<'a> {
    /// The bytes from `offset` on.
    fn from(self, offset: impl Into<u64>) -> Result<Self, Error> {
        let offset = offset.into();
        self.slice(offset, (self.bytes.len() as u64).saturating_sub(offset))
    }

    fn slice(self, offset: impl Into<u64>, length: impl Into<u64>) -> Result<Self, Error> {
        let (offset, length) = (offset.into(), length.into());
        let bytes = (|| self.bytes.get(usize::try_from(offset).ok()?..)?.get(..usize::try_from(length).ok()?))();
        let short =
            || Error::Malformed(format!("the {} is cut short: it lacks {length} bytes at {offset:#x}", self.name));
        Ok(Self { bytes: bytes.ok_or_else(short)?, ..self })
    }

    fn array<const N: usize>(self, offset: u32) -> Result<[u8; N], Error> {
        Ok(self.slice(offset, N as u64)?.bytes.as_chunks().0[0])
    }

    fn u16(self, offset: u32) -> Result<u16, Error> {
        self.array(offset).map(u16::from_le_bytes)
    }

    fn u32(self, offset: u32) -> Result<u32, Error> {
        self.array(offset).map(u32::from_le_bytes)
    }

    fn u64(self, offset: u32) -> Result<u64, Error> {
        self.array(offset).map(u64::from_le_bytes)
    }
}
