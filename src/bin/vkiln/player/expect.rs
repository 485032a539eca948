//! Compares what the GPU produced with what a case expects.

use anyhow::{Result, bail, ensure};
use half::f16;

use crate::capture::{ExpectBuffer, ExpectImage, ExpectRect, Format, Scalar};

/// Whether two numbers are at most `tolerance` apart. NaN equals NaN, and an infinity equals only itself.
fn within(got: f64, expected: f64, tolerance: f64) -> bool {
    got == expected || (got - expected).abs() <= tolerance || got.is_nan() && expected.is_nan()
}

/// `texels` are those of the rectangle alone.
pub fn rect(expect: &ExpectRect, format: &Format, texels: &[u8]) -> Result<()> {
    let ExpectRect { rect: [x, y, width, _], color, tolerance, .. } = expect;
    ensure!(matches!(color.len(), 3 | 4), "`color` needs 3 or 4 numbers");
    ensure!(tolerance.len() >= color.len(), "`tolerance` needs a number for each channel of `color`");
    // Most rectangles hold one value, which two overlapping slices show at the speed of `memcmp`.
    let uniform = texels[format.bytes..] == texels[..texels.len() - format.bytes];
    let distinct = if uniform { &texels[..format.bytes] } else { texels };
    for (index, texel) in (0u32..).zip(distinct.chunks_exact(format.bytes)) {
        let got = &format.color(texel)[..color.len()];
        if !(0..color.len()).all(|channel| within(got[channel], color[channel], tolerance[channel])) {
            bail!("the pixel at ({}, {}) is {got:.3?}, not {color:.3?}", x + index % width, y + index / width);
        }
    }
    Ok(())
}

pub fn image(expect: &ExpectImage, format: &Format, width: usize, texels: &[u8]) -> Result<()> {
    ensure!(expect.data.len() == texels.len(), "`data` has {} bytes, the image {}", expect.data.len(), texels.len());
    if *expect.data == *texels {
        return Ok(());
    }
    let mut misses = (texels.chunks_exact(format.bytes).zip(expect.data.chunks_exact(format.bytes)).enumerate())
        .filter(|(_, (got, expected))| got != expected)
        .map(|(index, (got, expected))| (index, format.stored(got), format.stored(expected)))
        .filter(|(_, got, expected)| !(0..4).all(|channel| within(got[channel], expected[channel], expect.tolerance)));
    let Some((index, got, expected)) = misses.next() else { return Ok(()) };
    let count = 1 + misses.count();
    ensure!(
        count <= expect.outliers,
        "{count} of {} pixels differ by more than {}; the one at ({}, {}) is {got:?}, not {expected:?}",
        texels.len() / format.bytes,
        expect.tolerance,
        index % width,
        index / width,
    );
    Ok(())
}

pub fn buffer(expect: &ExpectBuffer, bytes: &[u8]) -> Result<()> {
    let size = match expect.scalar {
        Scalar::F16 => 2,
        Scalar::U32 | Scalar::F32 => 4,
        Scalar::F64 => 8,
    };
    ensure!(expect.data.len().is_multiple_of(size), "`data` is not a whole number of values");
    let bits = |bytes: &[u8]| bytes.iter().rev().fold(0u64, |bits, &byte| bits << 8 | u64::from(byte));
    let float = |bits: u64| match expect.scalar {
        Scalar::U32 => None,
        Scalar::F16 => Some(f16::from_bits(bits as u16).to_f64()),
        Scalar::F32 => Some(f32::from_bits(bits as u32).into()),
        Scalar::F64 => Some(f64::from_bits(bits)),
    };
    // Floats of one sign are ordered as their bits are.
    let sign = 1u64 << (8 * size - 1);
    let rank = |bits: u64| if bits & sign == 0 { i128::from(bits) } else { -i128::from(bits ^ sign) };
    let passes = |got: u64, expected: u64| match float(got).zip(float(expected)) {
        Some((a, b)) if a.is_nan() || b.is_nan() => a.is_nan() && b.is_nan(),
        Some((a, b)) => rank(got).abs_diff(rank(expected)) <= expect.ulps.into() || within(a, b, expect.absolute),
        None => false,
    };
    let mut misses = (bytes.chunks_exact(size).zip(expect.data.chunks_exact(size)).enumerate())
        .filter(|(_, (got, expected))| got != expected)
        .map(|(index, (got, expected))| (index, bits(got), bits(expected)))
        .filter(|&(_, got, expected)| !passes(got, expected));
    let Some((index, got, expected)) = misses.next() else { return Ok(()) };
    let show = |bits: u64| float(bits).map_or(format!("{bits:#x}"), |value| format!("{value:?} ({bits:#x})"));
    bail!(
        "{} of {} values in {:?} differ; number {index}, at byte {}, is {}, not {}",
        1 + misses.count(),
        bytes.len() / size,
        expect.buffer,
        expect.offset + (index * size) as u64,
        show(got),
        show(expected),
    )
}

#[cfg(test)]
mod tests {
    use base64::{Engine, engine::general_purpose::STANDARD};
    use serde_json::{from_value, json};

    use super::*;

    fn floats_pass(got: f32, expected: f32, ulps: u64, absolute: f64) -> bool {
        let data = STANDARD.encode(expected.to_le_bytes());
        let expect = json!({ "buffer": "out", "type": "f32", "data": data, "ulps": ulps, "absolute": absolute });
        buffer(&from_value(expect).unwrap(), &got.to_le_bytes()).is_ok()
    }

    #[test]
    fn floats_pass_within_either_tolerance_and_no_further() {
        let next = 1f32.next_up();
        assert!(floats_pass(next, 1.0, 1, 0.0) && !floats_pass(next, 1.0, 0, 0.0));
        assert!(floats_pass(-next, -1.0, 1, 0.0) && !floats_pass(-next.next_up(), -1.0, 1, 0.0));
        assert!(floats_pass(1.25, 1.0, 0, 0.25) && !floats_pass(1.26, 1.0, 4, 0.25));
        assert!(!floats_pass(-1.0, 1.0, 100, 0.0));
        let least = 0f32.next_up();
        assert!(floats_pass(-least, least, 2, 0.0) && !floats_pass(-least, least, 1, 0.0));
        assert!(floats_pass(-f32::NAN, f32::NAN, 0, 0.0));
        assert!(!floats_pass(f32::from_bits(0x7f80_0001), f32::INFINITY, 8, 1.0));
    }

    #[test]
    fn an_image_may_miss_by_its_tolerance_except_at_its_outliers() {
        let format = Format::from_name("R8G8_UNORM").unwrap();
        let expect = from_value(json!({ "data": STANDARD.encode([10; 6]), "tolerance": 3, "outliers": 1 })).unwrap();
        assert!(image(&expect, &format, 3, &[13, 7, 200, 200, 10, 10]).is_ok());
        assert!(image(&expect, &format, 3, &[10, 14, 200, 200, 10, 10]).is_err());
        assert!(image(&expect, &format, 2, &[10; 4]).is_err());
    }

    #[test]
    fn every_pixel_of_a_rectangle_counts() {
        let format = Format::from_name("R8G8B8A8_UNORM").unwrap();
        let expect = json!({ "rect": [4, 5, 1, 2], "color": [0, 1, 0], "tolerance": [0.01, 0.01, 0.01] });
        let expect = from_value(expect).unwrap();
        assert!(rect(&expect, &format, &[0, 255, 0, 9, 2, 253, 0, 77]).is_ok());
        let error = rect(&expect, &format, &[0, 255, 0, 0, 0, 255, 3, 0]).unwrap_err();
        assert!(error.to_string().contains("(4, 6)"), "{error}");
    }
}
