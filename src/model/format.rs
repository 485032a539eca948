//! What a `VkFormat` holds.

use ash::vk::Format;

use crate::shader::Numeric;

/// Whether `format` is one that an attachment or a vertex attribute could have, on any device.
pub fn is_uncompressed(format: Format) -> bool {
    (Format::R4G4_UNORM_PACK8..=Format::D32_SFLOAT_S8_UINT).contains(&format)
        || matches!(format, Format::A4R4G4B4_UNORM_PACK16 | Format::A4B4G4R4_UNORM_PACK16)
        || matches!(format, Format::A1B5G5R5_UNORM_PACK16_KHR | Format::A8_UNORM_KHR)
}

/// Whether `format` has a depth aspect.
pub fn has_depth(format: Format) -> bool {
    (Format::D16_UNORM..=Format::D32_SFLOAT_S8_UINT).contains(&format) && format != Format::S8_UINT
}

/// Whether `format` has a stencil aspect.
pub fn has_stencil(format: Format) -> bool {
    (Format::S8_UINT..=Format::D32_SFLOAT_S8_UINT).contains(&format)
}

/// How a shader sees the values of a colour or vertex format.
pub fn numeric(format: Format) -> Numeric {
    // The registry numbers these formats in runs of equal length, each with SINT right after UINT.
    const RUNS: [(Format, Format, i32); 4] = [
        (Format::R8_UINT, Format::A8B8G8R8_SINT_PACK32, 7),
        (Format::A2R10G10B10_UINT_PACK32, Format::A2B10G10R10_SINT_PACK32, 6),
        (Format::R16_UINT, Format::R16G16B16A16_SINT, 7),
        (Format::R32_UINT, Format::R64G64B64A64_SINT, 3),
    ];
    let run = RUNS.iter().find(|(first, last, _)| (*first..=*last).contains(&format));
    match run.map(|(first, _, length)| (format.as_raw() - first.as_raw()) % length) {
        Some(0) => Numeric::Uint,
        Some(1) => Numeric::Sint,
        _ => Numeric::Float,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_format_agrees_with_its_name() {
        for format in (1..=Format::ASTC_12X12_SRGB_BLOCK.as_raw()).map(Format::from_raw) {
            let name = format!("{format:?}");
            assert_eq!(has_depth(format), name.starts_with('D') || name.contains("_D24"), "{name}");
            assert_eq!(has_stencil(format), name.contains("S8"), "{name}");
            assert_eq!(is_uncompressed(format), !name.contains("BLOCK"), "{name}");
            if !has_stencil(format) {
                assert_eq!(numeric(format) == Numeric::Uint, name.contains("UINT"), "{name}");
                assert_eq!(numeric(format) == Numeric::Sint, name.contains("SINT"), "{name}");
            }
        }
    }
}
