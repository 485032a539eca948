//! The binding plan: each descriptor that a module uses, and where the guest keeps what goes into it.

use std::ops::Range;

use serde::{Deserialize, Serialize};

use super::{Numeric, Place};

/// A kind of descriptor.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub enum DescriptorClass {
    /// A sampler alone.
    Sampler,
    /// An image with its sampler.
    CombinedImageSampler,
    /// An image that is fetched from, or sampled with a separate sampler.
    SampledImage,
    /// An image that is loaded from and stored to.
    StorageImage,
    /// A buffer view that is fetched from.
    UniformTexelBuffer,
    /// A buffer view that is loaded from and stored to.
    StorageTexelBuffer,
    /// A read-only buffer.
    UniformBuffer,
    /// A buffer that may be written.
    StorageBuffer,
    /// An attachment of the current subpass.
    InputAttachment,
    /// A scene for ray queries. Only SPIR-V that passes through has one.
    AccelerationStructure,
}

/// The type of an image view.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Dimension {
    /// One row.
    D1,
    /// Layers of one row.
    D1Array,
    /// Rows and columns.
    D2,
    /// Layers of rows and columns.
    D2Array,
    /// A volume.
    D3,
    /// Six faces.
    Cube,
    /// Layers of six faces.
    CubeArray,
    /// A texel buffer.
    Buffer,
    /// Rows and columns with several samples.
    D2Multisample,
    /// Layers of rows and columns with several samples.
    D2MultisampleArray,
}

impl Dimension {
    /// Every dimension, in order of declaration.
    pub const ALL: [Self; 10] = [
        Self::D1,
        Self::D1Array,
        Self::D2,
        Self::D2Array,
        Self::D3,
        Self::Cube,
        Self::CubeArray,
        Self::Buffer,
        Self::D2Multisample,
        Self::D2MultisampleArray,
    ];
}

/// The view that a module expects in an image or texel-buffer descriptor.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct ImageShape {
    /// The type of the view.
    pub dimension: Dimension,
    /// The type of its texels.
    pub numeric: Numeric,
    /// Whether it is sampled with a depth comparison.
    pub compare: bool,
    /// The `VkFormat` that a storage view must have, or 0 where any will do. It may differ from the image's own
    /// format: raw access wants an unsigned view with texels of the same size.
    pub format: u32,
}

/// Where the guest keeps what goes into a binding. Element `i` of an array is `i` steps on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Source {
    /// The module came with its own set and binding numbers, so the host knows.
    Declared,
    /// The constant bank with this number; a step is one bank.
    Bank {
        /// The first bank.
        bank: u8,
        /// How many bytes of it the code may read.
        bytes: u32,
    },
    /// The texture, image or sampler that the 32-bit handle at a place names.
    Handle {
        /// The first handle.
        at: Place,
        /// Bytes from one handle to the next.
        stride: u16,
    },
    /// The texture that the handle `image | sampler << sampler_shift` names.
    SplitHandle {
        /// The word that names the image.
        image: Place,
        /// The word that names the sampler.
        sampler: Place,
        /// How far that word is shifted left.
        sampler_shift: u8,
    },
    /// Guest memory from the 64-bit address at a place. Bind from that address rounded down to
    /// [`Options::storage_alignment`](super::Options::storage_alignment); the module adds the remainder.
    Pointer {
        /// The first address.
        at: Place,
        /// Bytes from one address to the next.
        stride: u16,
        /// Whether a 32-bit size in bytes follows the address. If not, bind to the end of the guest's allocation.
        sized: bool,
    },
    /// One storage buffer that holds all the guest memory that bare pointers may reach.
    Memory,
    /// A storage buffer of 32-bit words that maps guest addresses into [`Source::Memory`]: the number of ranges, three
    /// unused words, then four words for each range in order of address: the address's low and high halves, the size
    /// in bytes, and the offset in `Memory`. Outside every range, a load gives 0 and a store does nothing.
    MemoryMap,
}

/// One binding of a module.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Resource {
    /// The descriptor set. Translated guest code uses set 1 in the fragment stage and set 0 elsewhere.
    pub set: u32,
    /// The binding in that set.
    pub binding: u32,
    /// The kind of descriptor.
    pub class: DescriptorClass,
    /// The array's length: 1 for a single descriptor, 0 where the module leaves it open.
    pub count: u32,
    /// Where the guest keeps it.
    pub source: Source,
    /// The view that an image or a texel buffer must have.
    pub image: Option<ImageShape>,
    /// Whether the module may write to it.
    pub written: bool,
}

impl Resource {
    /// Puts `resources` in order, and makes one of those that share a binding, unless their classes disagree: whether
    /// a layout can serve those is not the module's to say.
    pub(super) fn merge_aliases(resources: &mut Vec<Self>) {
        resources.sort_by_key(|resource| (resource.set, resource.binding, resource.class));
        resources.dedup_by(|alias, kept| (kept.set, kept.binding) == (alias.set, alias.binding) && kept.absorb(alias));
    }

    /// Widens this to serve `alias` too, if one descriptor can serve both.
    fn absorb(&mut self, alias: &Self) -> bool {
        use DescriptorClass::{CombinedImageSampler, SampledImage, Sampler};
        self.class = match (self.class, alias.class) {
            (first, second) if first == second => first,
            (Sampler | CombinedImageSampler, CombinedImageSampler | SampledImage) => CombinedImageSampler,
            _ => return false,
        };
        self.count = if self.count == 0 || alias.count == 0 { 0 } else { self.count.max(alias.count) };
        self.image = self.image.or(alias.image);
        self.written |= alias.written;
        true
    }
}

impl Resource {
    /// The bindings that built-in front ends give to uniform buffers that are not arrays. With each usual class in a
    /// band of its own, most shaders fit one layout.
    pub(crate) const LONE_UNIFORM_BUFFERS: Range<u32> = 0..32;
    /// The same for combined images and samplers. Everything else follows.
    pub(crate) const LONE_TEXTURES: Range<u32> = 32..64;
}
