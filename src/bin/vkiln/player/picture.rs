//! Saves texels as a PNG file.

use std::{fs::File, io::BufWriter, path::Path};

use anyhow::{Context, Result};

use crate::capture::{Case, Format};

/// Writes rows of `width` texels, without their alpha, which guests use for anything.
pub fn save(path: &Path, format: &Format, width: u32, texels: &[u8]) -> Result<()> {
    let pixels: Vec<u8> = texels.chunks_exact(format.bytes).flat_map(|texel| format.displayed(texel)).collect();
    let write = || -> Result<()> {
        let height = (pixels.len() / 3) as u32 / width;
        let mut encoder = png::Encoder::new(BufWriter::new(File::create(path)?), width, height);
        encoder.set_color(png::ColorType::Rgb);
        let mut writer = encoder.write_header()?;
        writer.write_image_data(&pixels)?;
        Ok(writer.finish()?)
    };
    write().with_context(|| format!("cannot write {}", path.display()))
}

/// The name of the picture of one of a case's colour attachments.
pub fn file_name(case: &Case, attachment: usize) -> String {
    match attachment {
        0 => format!("{}.png", case.file_stem()),
        _ => format!("{}.{attachment}.png", case.file_stem()),
    }
}
