//! The unit of storage.

use smallvec::SmallVec;
use xxhash_rust::xxh3::xxh3_128_with_seed;

use crate::model::Id;

/// The largest payload of a record.
pub(super) const MAX_PAYLOAD: usize = 256 << 20;
/// The most records that one may depend on.
pub(super) const MAX_REFS: usize = 255;

/// The keys of the records that one depends on.
pub(crate) type Refs = SmallVec<[Id; 6]>;

/// What a record holds. The numbers are part of the format.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(crate) enum Kind {
    /// Guest code.
    Code = 1,
    /// A piece of a recipe that many recipes share: a program, a target or a group of state.
    Part = 2,
    /// The parts of one pipeline.
    Recipe = 3,
    /// The words of a module, little-endian.
    Spirv = 4,
    /// What a translator made of some code. A key may have several.
    Translation = 5,
    /// A blob of driver data.
    Segment = 6,
    /// Which segment holds a pipeline. A key may have several.
    Placement = 7,
    /// The store's own: a compression dictionary for the records after it in its pack.
    Dictionary = 8,
    /// The store's own: recipes in the order in which one run used them.
    Uses = 9,
    /// The store's own: the key of a frame in its pack that many others refer to.
    Alias = 10,
}

/// A group of kinds that share packs, because they go stale together.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Tier {
    Guest,
    Spirv,
    Driver,
    Usage,
}

impl Tier {
    pub const ALL: [Self; 4] = [Self::Guest, Self::Spirv, Self::Driver, Self::Usage];

    /// The name of its folder.
    pub fn name(self) -> &'static str {
        ["guest", "spirv", "driver", "usage"][self as usize]
    }
}

impl Kind {
    pub(super) const ALL: [Self; 10] = [
        Self::Code,
        Self::Part,
        Self::Recipe,
        Self::Spirv,
        Self::Translation,
        Self::Segment,
        Self::Placement,
        Self::Dictionary,
        Self::Uses,
        Self::Alias,
    ];

    pub(super) fn from_number(number: u8) -> Option<Self> {
        Self::ALL.get(usize::from(number).checked_sub(1)?).copied()
    }

    pub(super) fn name(self) -> &'static str {
        ["code", "part", "recipe", "spirv", "translation", "segment", "placement", "dictionary", "uses", "alias"]
            [self as usize - 1]
    }

    /// Where it is kept. An auxiliary record lies in the pack that it serves, and is never looked up by tier.
    pub(super) fn tier(self) -> Tier {
        match self {
            Self::Code | Self::Part | Self::Recipe => Tier::Guest,
            Self::Spirv | Self::Translation => Tier::Spirv,
            Self::Segment | Self::Placement => Tier::Driver,
            Self::Dictionary | Self::Uses | Self::Alias => Tier::Usage,
        }
    }

    /// Whether it means nothing outside its own pack.
    pub(super) fn is_auxiliary(self) -> bool {
        matches!(self, Self::Dictionary | Self::Alias)
    }

    /// The key of an auxiliary record that serves this kind.
    pub(super) fn auxiliary_key(self, number: u32) -> Id {
        Id((self as u128 | u128::from(number) << 8).to_le_bytes())
    }

    /// Whether its key is the hash of its content, and so has one value.
    pub(super) fn is_content_addressed(self) -> bool {
        !matches!(self, Self::Translation | Self::Placement) && !self.is_auxiliary()
    }

    /// Whether other records may refer to it.
    pub(super) fn is_dependency(self) -> bool {
        Self::ALL.iter().any(|kind| kind.dependency() == Some(self))
    }

    /// The kind of record that its references name. No chain of these is longer than two.
    pub(super) fn dependency(self) -> Option<Self> {
        match self {
            Self::Recipe => Some(Self::Part),
            Self::Part => Some(Self::Code),
            Self::Translation => Some(Self::Spirv),
            Self::Placement => Some(Self::Segment),
            _ => None,
        }
    }
}

/// Some bytes under a key, with the keys of the records that they depend on.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Record {
    pub kind: Kind,
    pub key: Id,
    /// Content-addressed records, each put before this one.
    pub refs: Refs,
    pub payload: Vec<u8>,
}

impl Record {
    /// A record whose key is the hash of its content.
    pub fn content(kind: Kind, refs: &[Id], payload: Vec<u8>) -> Self {
        Self::keyed(kind, Self::key_of(kind, refs, &payload), refs, payload)
    }

    /// A record under a key that the caller chose, which must itself be a hash.
    pub fn keyed(kind: Kind, key: Id, refs: &[Id], payload: Vec<u8>) -> Self {
        Self { kind, key, refs: Refs::from_slice(refs), payload }
    }

    /// Whether its key is the hash of its content, if it should be.
    pub(super) fn is_true_to_key(&self) -> bool {
        !self.kind.is_content_addressed() || self.key == Self::key_of(self.kind, &self.refs, &self.payload)
    }

    /// The key of a content-addressed record.
    pub fn key_of(kind: Kind, refs: &[Id], payload: &[u8]) -> Id {
        let seed = kind as u64 | (refs.len() as u64) << 8;
        let hash = |bytes: &[u8]| Id(xxh3_128_with_seed(bytes, seed).to_le_bytes());
        if refs.is_empty() {
            return hash(payload);
        }
        let mut bytes = SmallVec::<[u8; 512]>::new();
        refs.iter().for_each(|key| bytes.extend_from_slice(&key.0));
        bytes.extend_from_slice(payload);
        hash(&bytes)
    }
}

/// The first half of a key: enough to find a record by, where a wrong one would do no harm.
pub(super) fn short(key: Id) -> u64 {
    u128::from_le_bytes(key.0) as u64
}

/// What derived a record. When a new version of a family writes, the data of the others is stale.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Owner {
    /// A translator with its options, or a GPU with the translators that feed it.
    pub family: Id,
    /// The versions of those translators and of the driver.
    pub version: Id,
}
