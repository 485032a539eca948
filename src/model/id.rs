//! Identities that are the same in every process and on every machine.

use std::fmt;

use serde::{Deserialize, Serialize, de::DeserializeOwned};
use xxhash_rust::xxh3::xxh3_128;

use super::Error;

/// A 128-bit hash of an explicit little-endian encoding.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Id(pub [u8; 16]);

impl Id {
    /// The identity of some bytes.
    pub fn of_bytes(bytes: &[u8]) -> Self {
        Self(xxh3_128(bytes).to_le_bytes())
    }

    /// The identity of a value's postcard form.
    pub fn of(value: &(impl Serialize + ?Sized)) -> Self {
        Self::of_bytes(&encode(value))
    }

    pub(crate) fn of_pair(first: Self, second: Self) -> Self {
        Self::of_bytes([first.0, second.0].as_flattened())
    }
}

impl std::hash::Hash for Id {
    fn hash<H: std::hash::Hasher>(&self, hasher: &mut H) {
        hasher.write_u64(u128::from_le_bytes(self.0) as u64);
    }
}

impl fmt::Display for Id {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:032x}", u128::from_be_bytes(self.0))
    }
}

impl fmt::Debug for Id {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl std::str::FromStr for Id {
    type Err = std::num::ParseIntError;

    fn from_str(hex: &str) -> Result<Self, Self::Err> {
        u128::from_str_radix(hex, 16).map(|number| Self(number.to_be_bytes()))
    }
}

/// The bytes that stand for `value` on disk and in hashes: its postcard form.
pub fn encode(value: &(impl Serialize + ?Sized)) -> Vec<u8> {
    postcard::to_extend(value, Vec::with_capacity(256)).expect("plain data of known length always encodes")
}

/// Reads what [`encode`] wrote. `what` names it in the error.
pub fn decode<T: DeserializeOwned>(bytes: &[u8], what: &str) -> Result<T, Error> {
    postcard::from_bytes(bytes).map_err(|cause| Error::Invalid(format!("a stored {what} does not decode: {cause}")))
}
