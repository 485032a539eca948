//! Texel formats. A Vulkan format's name spells out its layout, so there is no table.

use anyhow::{Context, Result};
use ash::vk;
use half::f16;
use serde::{Deserialize, Deserializer};
use smallvec::SmallVec;
use vkiln::shader::Numeric;

use super::values::{Named, from_text};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Encoding {
    Unorm,
    Snorm,
    Srgb,
    Uscaled,
    Sscaled,
    Uint,
    Sint,
    Ufloat,
    Sfloat,
}

#[derive(Clone, Copy, Debug)]
struct Channel {
    /// 0 to 3 for red, green, blue and alpha. Depth counts as red.
    component: u8,
    first_bit: u8,
    bits: u8,
}

/// An uncompressed colour or depth format.
#[derive(Clone, Debug)]
pub struct Format {
    pub vk: vk::Format,
    /// The size of a texel as buffer copies lay it out, which leaves stencil aside.
    pub bytes: usize,
    pub aspects: vk::ImageAspectFlags,
    encoding: Encoding,
    channels: SmallVec<[Channel; 4]>,
}

impl Format {
    pub fn from_name(name: &str) -> Result<Self> {
        let vk = vk::Format::from_name(name)?;
        Self::from_layout(vk, name).with_context(|| format!("captures cannot hold the format {name}"))
    }

    fn from_layout(vk: vk::Format, name: &str) -> Option<Self> {
        use Encoding::*;
        use vk::ImageAspectFlags as Aspect;

        let mut words = name.trim_start_matches("X8_").split('_');
        let layout = words.next()?;
        let encoding = match words.next()? {
            "UNORM" => Unorm,
            "SNORM" => Snorm,
            "SRGB" => Srgb,
            "USCALED" => Uscaled,
            "SSCALED" => Sscaled,
            "UINT" => Uint,
            "SINT" => Sint,
            "UFLOAT" => Ufloat,
            "SFLOAT" => Sfloat,
            _ => return None,
        };
        let widths = layout.split(char::is_alphabetic).skip(1);
        let mut fields: Vec<_> = layout.matches(char::is_alphabetic).zip(widths).collect();
        // A packed format lists its channels from the highest bit down.
        if name.contains("_PACK") {
            fields.reverse();
        }
        let (mut channels, mut end) = (SmallVec::new(), 0u32);
        for (letter, width) in fields {
            let bits = width.parse().ok()?;
            channels.push(Channel { component: "RGBAD".find(letter)? as u8 % 4, first_bit: end as u8, bits });
            end += u32::from(bits);
        }
        let (aspects, bits) = match (layout.starts_with('D'), name.contains("_S8_")) {
            (false, _) => (Aspect::COLOR, end),
            (true, false) => (Aspect::DEPTH, end.next_power_of_two()),
            (true, true) => (Aspect::DEPTH | Aspect::STENCIL, end.next_power_of_two()),
        };
        Some(Self { vk, bytes: bits as usize / 8, aspects, encoding, channels })
    }

    pub fn is_depth(&self) -> bool {
        self.aspects.contains(vk::ImageAspectFlags::DEPTH)
    }

    /// How a shader sees its values.
    pub fn numeric(&self) -> Numeric {
        match self.encoding {
            Encoding::Uint => Numeric::Uint,
            Encoding::Sint => Numeric::Sint,
            _ => Numeric::Float,
        }
    }

    /// The numbers that `texel` holds, as red, green, blue and alpha: 0 to 255 for `R8_UNORM`, and 0 where absent.
    pub fn stored(&self, texel: &[u8]) -> [f64; 4] {
        let mut values = [0.0; 4];
        for channel in &self.channels {
            values[usize::from(channel.component)] = self.number(channel, texel);
        }
        values
    }

    /// The colour that a shader would read from `texel`.
    pub fn color(&self, texel: &[u8]) -> [f64; 4] {
        let mut color = [0.0, 0.0, 0.0, 1.0];
        for channel in &self.channels {
            let (number, steps) = (self.number(channel, texel), 2f64.powi(channel.bits.into()));
            color[usize::from(channel.component)] = match self.encoding {
                Encoding::Srgb if channel.component < 3 => match number / 255.0 {
                    dark @ ..=0.04045 => dark / 12.92,
                    light => ((light + 0.055) / 1.055).powf(2.4),
                },
                Encoding::Unorm | Encoding::Srgb => number / (steps - 1.0),
                Encoding::Snorm => (number / (steps / 2.0 - 1.0)).max(-1.0),
                _ => number,
            };
        }
        color
    }

    /// The red, green and blue that a screen would show for `texel`.
    pub fn displayed(&self, texel: &[u8]) -> [u8; 3] {
        let [red, green, blue, _] = match self.encoding {
            Encoding::Srgb | Encoding::Uint | Encoding::Sint => self.stored(texel),
            _ => self.color(texel).map(|value| (value * 255.0).round()),
        };
        [red as u8, green as u8, blue as u8]
    }

    fn number(&self, channel: &Channel, texel: &[u8]) -> f64 {
        let (first, bits) = (usize::from(channel.first_bit), usize::from(channel.bits));
        let bytes = &texel[first / 8..(first + bits).div_ceil(8)];
        let word = bytes.iter().rev().fold(0u64, |word, &byte| word << 8 | u64::from(byte)) >> (first % 8);
        let (spare, top) = (64 - bits, word << (64 - bits));
        match (self.encoding, bits) {
            (Encoding::Snorm | Encoding::Sscaled | Encoding::Sint, _) => (top as i64 >> spare) as f64,
            (Encoding::Sfloat, 16) => f16::from_bits(word as u16).to_f64(),
            (Encoding::Sfloat, 32) => f32::from_bits(word as u32).into(),
            (Encoding::Sfloat, _) => f64::from_bits(word),
            // Floats of 10 and 11 bits are halves without the sign and the lowest bits.
            (Encoding::Ufloat, _) => f16::from_bits((top >> 49) as u16).to_f64(),
            _ => (top >> spare) as f64,
        }
    }
}

impl<'de> Deserialize<'de> for Format {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        from_text(input, Self::from_name)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_give_layouts() {
        let cases: [(&str, &[u8], [f64; 4]); 7] = [
            ("B8G8R8A8_UNORM", &[0, 51, 255, 102], [1.0, 0.2, 0.0, 0.4]),
            ("R8G8_SNORM", &[0x80, 127], [-1.0, 1.0, 0.0, 1.0]),
            ("R16G16_SFLOAT", &[0, 0x3c, 0, 0xc0], [1.0, -2.0, 0.0, 1.0]),
            ("R32_SINT", &[0xfe, 0xff, 0xff, 0xff], [-2.0, 0.0, 0.0, 1.0]),
            (
                "A2B10G10R10_UINT_PACK32",
                &(1u32 | 2 << 10 | 1000 << 20 | 3 << 30).to_le_bytes(),
                [1.0, 2.0, 1000.0, 3.0],
            ),
            ("B10G11R11_UFLOAT_PACK32", &(15u32 << 6 | 16 << 17 | 14 << 27).to_le_bytes(), [1.0, 2.0, 0.5, 1.0]),
            ("D24_UNORM_S8_UINT", &[0xff, 0xff, 0xff, 0x12], [1.0, 0.0, 0.0, 1.0]),
        ];
        for (name, texel, color) in cases {
            let format = Format::from_name(name).unwrap();
            assert_eq!((format.bytes, format.color(texel)), (texel.len(), color), "{name}");
        }
    }

    #[test]
    fn every_format_is_read_or_refused() {
        for raw in 0..=vk::Format::ASTC_12X12_SRGB_BLOCK.as_raw() {
            let name = format!("{:?}", vk::Format::from_raw(raw));
            let opaque = ["BLOCK", "UNDEFINED", "E5B9"].iter().any(|word| name.contains(word)) || name == "S8_UINT";
            let read = Format::from_name(&name).map(|format| format.stored(&vec![0; format.bytes]));
            assert_eq!(read.ok(), (!opaque).then_some([0.0; 4]), "{name}");
        }
    }
}
