//! The per-draw lookups of three emulators. Each builds its own key from the same raw state and dirty flags as vkiln.
//!
//! In their favour, they hash with XXH3 into SwissTables where the originals use CityHash and `std::unordered_map`,
//! they keep out of the key whatever a current device can set dynamically, and they check no guest answer.

mod dxvk;
mod xenia;
mod yuzu;

use std::hint::black_box;

use bytemuck::Pod;
use vkiln::{AttachmentBlend, Blend};
use xxhash_rust::xxh3::xxh3_64;

pub use self::{dxvk::Dxvk, xenia::Xenia, yuzu::Yuzu};
use crate::bench::{script::Draw, title::Title};

pub trait Lookup {
    /// The number of the draw's pipeline. A new key gets the next number.
    fn find(&mut self, title: &Title, draw: Draw) -> u32;

    #[inline(never)]
    fn find_all(&mut self, title: &Title, draws: &[Draw]) {
        for &draw in draws {
            black_box(self.find(title, draw));
        }
    }
}

/// A key that is compared and hashed as its bytes.
trait Plain: Pod {
    #[inline]
    fn is(&self, other: &Self) -> bool {
        bytemuck::bytes_of(self) == bytemuck::bytes_of(other)
    }

    #[inline]
    fn hash(&self) -> u64 {
        xxh3_64(bytemuck::bytes_of(self))
    }
}

/// The hash of each shader of each program, which an emulator computes once, when it first sees the code.
fn shader_hashes(title: &Title) -> Vec<[u64; 2]> {
    let hashes: Vec<_> = title.shaders.iter().map(|code| xxh3_64(&code.bytes)).collect();
    title.programs.iter().map(|pair| pair.map(|shader| hashes[shader as usize])).collect()
}

#[inline]
fn pack_blend<const COUNT: usize>(blend: &Blend) -> [u32; COUNT] {
    let mut words = [pack_attachment(&AttachmentBlend::default()); COUNT];
    words.iter_mut().zip(&blend.attachments).for_each(|(word, attachment)| *word = pack_attachment(attachment));
    words
}

#[inline]
fn pack_attachment(attachment: &AttachmentBlend) -> u32 {
    let equation = attachment.equation.map_or(0, |it| {
        let color = it.src_color.as_raw() | it.dst_color.as_raw() << 5 | it.color_op.as_raw() << 10;
        let alpha = it.src_alpha.as_raw() | it.dst_alpha.as_raw() << 5 | it.alpha_op.as_raw() << 10;
        (1 << 26 | alpha << 13 | color) as u32
    });
    equation << 4 | attachment.write_mask.as_raw()
}

/// A byte for each colour format, then one for the depth format.
#[inline]
fn pack_formats(title: &Title, draw: Draw) -> (u64, u8) {
    let attachments = &title.surface(draw.recipe).target.attachments;
    let colors = attachments.colors.iter().fold(0, |all, format| all << 8 | format.as_raw() as u8 as u64);
    (colors, attachments.depth.as_raw() as u8)
}

#[cfg(test)]
mod tests {
    use fastrand::Rng;
    use rustc_hash::FxHashMap;
    use vkiln::{
        Target, VertexInput,
        ash::vk::Format,
        shader::{Code, Stage},
    };

    use super::*;
    use crate::bench::{
        script,
        title::{Recipe, Surface, Vertices},
    };

    /// Forty targets for each program, so that DXVK's tries grow past their first level.
    fn title() -> Title {
        let code = |number| Code { translator: String::new(), stage: Stage::Vertex, bytes: vec![number] };
        let surface = |raw| Surface {
            target: Target::attachments(&[Format::from_raw(raw)], Format::UNDEFINED),
            types: Vec::new(),
        };
        let recipe = |number: u16| Recipe { program: (number % 5).into(), surface: number / 5, ..Recipe::default() };
        Title {
            shaders: (0..6).map(code).collect(),
            programs: (1..6).map(|fragment| [0, fragment]).collect(),
            vertices: vec![Vertices { input: VertexInput::default(), types: 0 }],
            rasters: vec![Default::default()],
            depth_stencils: vec![Default::default()],
            blends: vec![Default::default()],
            surfaces: (1..=40).map(surface).collect(),
            recipes: (0..200).map(recipe).collect(),
            ..Title::default()
        }
    }

    fn gives_each_recipe_one_pipeline_of_its_own(mut lookup: impl Lookup) {
        let (title, mut expected) = (title(), FxHashMap::default());
        for draw in script::draws(&title, &Vec::from_iter(0..200), 2.0, &mut Rng::with_seed(1)) {
            let next = expected.len() as u32;
            assert_eq!(lookup.find(&title, draw), *expected.entry(draw.recipe).or_insert(next));
        }
        assert_eq!(expected.len(), 200);
    }

    #[test]
    fn every_lookup_is_right() {
        gives_each_recipe_one_pipeline_of_its_own(Yuzu::new(&title()));
        gives_each_recipe_one_pipeline_of_its_own(Dxvk::default());
        gives_each_recipe_one_pipeline_of_its_own(Xenia::new(&title()));
    }
}
