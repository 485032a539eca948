//! Lets Vulkan's enums, flags and floats be part of keys and records: `#[serde(with = "raw")]`.

use std::hash::{Hash, Hasher};

use ash::vk;
use serde::{Deserialize, Deserializer, Serialize, Serializer, de::DeserializeOwned};

/// A float that equals only the same bits, so that it can be part of a key.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Exact(pub f32);

impl PartialEq for Exact {
    fn eq(&self, other: &Self) -> bool {
        self.0.to_bits() == other.0.to_bits()
    }
}

impl Eq for Exact {}

impl Hash for Exact {
    fn hash<H: Hasher>(&self, hasher: &mut H) {
        self.0.to_bits().hash(hasher);
    }
}

/// A value that is stored as the numbers that the Vulkan registry gives it.
pub trait Raw {
    type Numbers: Serialize + DeserializeOwned;

    fn to_numbers(&self) -> Self::Numbers;
    fn from_numbers(numbers: Self::Numbers) -> Self;
}

macro_rules! raw {
    ($($name:ident)*) => {$(
        impl Raw for vk::$name {
            type Numbers = u32;

            fn to_numbers(&self) -> u32 {
                self.as_raw() as _
            }

            fn from_numbers(number: u32) -> Self {
                Self::from_raw(number as _)
            }
        }
    )*};
}

raw! {
    AccessFlags AttachmentDescriptionFlags BlendFactor BlendOp BorderColor ColorComponentFlags CompareOp
    ConservativeRasterizationModeEXT CullModeFlags DependencyFlags DescriptorBindingFlags
    DescriptorSetLayoutCreateFlags DescriptorType Filter Format FrontFace LineRasterizationModeEXT LogicOp
    PipelineStageFlags PolygonMode PrimitiveTopology ProvokingVertexModeEXT SampleCountFlags SamplerAddressMode
    SamplerMipmapMode ShaderStageFlags StencilOp TessellationDomainOrigin VertexInputRate
}

impl<T: Raw> Raw for Option<T> {
    type Numbers = Option<T::Numbers>;

    fn to_numbers(&self) -> Self::Numbers {
        self.as_ref().map(T::to_numbers)
    }

    fn from_numbers(numbers: Self::Numbers) -> Self {
        numbers.map(T::from_numbers)
    }
}

impl<T: Raw> Raw for Vec<T> {
    type Numbers = Vec<T::Numbers>;

    fn to_numbers(&self) -> Self::Numbers {
        self.iter().map(T::to_numbers).collect()
    }

    fn from_numbers(numbers: Self::Numbers) -> Self {
        numbers.into_iter().map(T::from_numbers).collect()
    }
}

pub fn serialize<T: Raw, S: Serializer>(value: &T, serializer: S) -> Result<S::Ok, S::Error> {
    value.to_numbers().serialize(serializer)
}

pub fn deserialize<'de, T: Raw, D: Deserializer<'de>>(deserializer: D) -> Result<T, D::Error> {
    T::Numbers::deserialize(deserializer).map(T::from_numbers)
}
