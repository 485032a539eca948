//! Saves texels as a PNG file.

use std::{
    fs::File,
    io::BufWriter,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result};

use crate::capture::Format;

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

/// The picture of one of a case's colour attachments. `stem` is the path up to its ending.
pub fn path(stem: &Path, attachment: usize) -> PathBuf {
    let mut path = stem.as_os_str().to_owned();
    path.push(if attachment == 0 { ".png".to_owned() } else { format!(".{attachment}.png") });
    path.into()
}
