//! How a capture spells bytes and Vulkan's enums.

use std::{fmt, marker::PhantomData, ops::Deref, sync::LazyLock};

use anyhow::{Context, Result};
use ash::vk;
use base64::{Engine, engine::general_purpose::STANDARD};
use rustc_hash::FxHashMap;
use serde::{
    Deserialize, Deserializer,
    de::{self, DeserializeOwned},
};

/// Reads a string without copying it, and makes a value of it with `parse`.
pub fn from_text<'de, D: Deserializer<'de>, T>(input: D, parse: fn(&str) -> Result<T>) -> Result<T, D::Error> {
    struct Visitor<T>(fn(&str) -> Result<T>);

    impl<T> de::Visitor<'_> for Visitor<T> {
        type Value = T;

        fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
            f.write_str("a string")
        }

        fn visit_str<E: de::Error>(self, text: &str) -> Result<T, E> {
            self.0(text).map_err(|error| E::custom(format_args!("{error:#}")))
        }
    }

    input.deserialize_str(Visitor(parse))
}

/// Bytes, written in base64.
#[derive(Default)]
pub struct Bytes(pub Vec<u8>);

impl<'de> Deserialize<'de> for Bytes {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        from_text(input, |text| STANDARD.decode(text).map(Self).context("bad base64"))
    }
}

impl Deref for Bytes {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        &self.0
    }
}

/// A member that only one form of a case needs. It is decoded on demand, so the other form cannot depend on it.
#[derive(Deserialize)]
#[serde(transparent, bound = "")]
pub struct Deferred<T>(serde_json::Value, #[serde(skip)] PhantomData<T>);

impl<T: DeserializeOwned> Deferred<T> {
    pub fn decode(&self) -> Result<T> {
        Ok(T::deserialize(&self.0)?)
    }
}

/// A Vulkan enum, which a capture writes as its name without the prefix.
pub trait Named: Sized {
    fn from_name(name: &str) -> Result<Self>;
}

/// Reads a [`Named`] member.
pub fn named<'de, D: Deserializer<'de>, T: Named>(input: D) -> Result<T, D::Error> {
    from_text(input, T::from_name)
}

/// Reads a [`Named`] member that may be null.
pub fn maybe_named<'de, D: Deserializer<'de>, T: Named>(input: D) -> Result<Option<T>, D::Error> {
    let name = Option::<String>::deserialize(input)?;
    name.map(|name| T::from_name(&name)).transpose().map_err(de::Error::custom)
}

/// Each row gives an enum and the last value that captures use. `ash` prints exactly the same names.
macro_rules! named_by_ash {
    ($($enum:ident: $last:ident),* $(,)?) => {$(
        impl Named for vk::$enum {
            fn from_name(name: &str) -> Result<Self> {
                static VALUES: LazyLock<FxHashMap<String, vk::$enum>> = LazyLock::new(|| {
                    let values = (0..=vk::$enum::$last.as_raw()).map(vk::$enum::from_raw);
                    values.map(|value| (format!("{value:?}"), value)).collect()
                });
                VALUES.get(name).copied().with_context(|| format!("no Vk{} is named {name:?}", stringify!($enum)))
            }
        }
    )*};
}

named_by_ash! {
    BlendFactor: ONE_MINUS_SRC1_ALPHA,
    BlendOp: MAX,
    CompareOp: ALWAYS,
    Filter: LINEAR,
    Format: ASTC_12X12_SRGB_BLOCK,
    FrontFace: CLOCKWISE,
    PrimitiveTopology: PATCH_LIST,
    SamplerAddressMode: MIRROR_CLAMP_TO_EDGE,
    SamplerMipmapMode: LINEAR,
    VertexInputRate: INSTANCE,
}

impl Named for vk::CullModeFlags {
    fn from_name(name: &str) -> Result<Self> {
        let bits = ["NONE", "FRONT", "BACK", "FRONT_AND_BACK"].iter().position(|known| *known == name);
        Ok(Self::from_raw(bits.with_context(|| format!("no VkCullModeFlags is named {name:?}"))? as u32))
    }
}

pub fn one() -> u32 {
    1
}
