//! Makes a larger title from a capture, and states that a title has not met.

use std::fmt;

use anyhow::{Result, ensure};
use fastrand::Rng;
use rustc_hash::{FxHashMap, FxHashSet};
use vkiln::{
    AttachmentBlend, Blend, BlendEquation, DepthStencil, Raster, Target,
    ash::vk::{self, BlendFactor as Factor, Format},
    shader::{Code, Numeric},
};

use super::{Recipe, SEED, Surface, Title, intern};
use crate::front_ends::Container;

/// A third of a median title, since the built-in scene's fragment shader is three times the median size.
const SCENE_SHADERS: usize = 400;
const SCENE_RECIPES: usize = 640;
const LARGE_SHADERS: usize = 9_000;
const LARGE_RECIPES: usize = 54_000;
const HUGE_PIPELINES: usize = 100_000;

/// Every device can draw into these and blend.
const COLOR_FORMATS: [Format; 9] = [
    Format::R8G8B8A8_UNORM,
    Format::R8G8B8A8_SRGB,
    Format::B8G8R8A8_UNORM,
    Format::B8G8R8A8_SRGB,
    Format::A2B10G10R10_UNORM_PACK32,
    Format::R16G16B16A16_SFLOAT,
    Format::R16G16_SFLOAT,
    Format::R8G8_UNORM,
    Format::R5G6B5_UNORM_PACK16,
];
const DEPTH_FORMATS: [Format; 3] = [Format::UNDEFINED, Format::D16_UNORM, Format::D32_SFLOAT];
const FACTORS: [Factor; 6] = [
    Factor::ONE,
    Factor::ZERO,
    Factor::SRC_ALPHA,
    Factor::ONE_MINUS_SRC_ALPHA,
    Factor::DST_COLOR,
    Factor::ONE_MINUS_SRC_COLOR,
];

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, clap::ValueEnum)]
pub enum Scale {
    /// The capture's own shaders and draws
    Capture,
    /// 9,000 shaders in 54,000 recipes; takes minutes
    Large,
    /// 9,000 shaders in 100,000 distinct pipelines; takes minutes
    Huge,
}

impl fmt::Display for Scale {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&format!("{self:?}").to_lowercase())
    }
}

/// Makes a recipe from another.
type Vary = fn(&mut Title, Recipe, &mut Rng) -> Result<Recipe>;

impl Title {
    pub fn scaled(mut self, scale: Scale) -> Result<Self> {
        match scale {
            Scale::Capture => Ok(self),
            Scale::Large => self.grown(LARGE_SHADERS, LARGE_RECIPES, Self::in_state_of_another),
            Scale::Huge => {
                // Any state may be dynamic, so only a program and a target are sure to make a pipeline of their own.
                let mut seen = FxHashSet::default();
                self.recipes.retain(|recipe| seen.insert(recipe.program));
                self.grown(LARGE_SHADERS, HUGE_PIPELINES, Self::in_other_target)
            }
        }
    }

    /// Makes a title of the one draw of the built-in scene.
    pub fn grown_from_scene(self) -> Result<Self> {
        self.grown(SCENE_SHADERS, SCENE_RECIPES, Self::in_other_state)
    }

    fn grown(mut self, shaders: usize, recipes: usize, vary: Vary) -> Result<Self> {
        let rng = &mut Rng::with_seed(SEED + shaders as u64);
        self.multiply_shaders(shaders, rng)?;
        let more = self.variations(recipes.saturating_sub(self.recipes.len()), rng, vary)?;
        self.recipes.extend(more);
        ensure!(self.recipes.len() >= recipes, "the capture's draws are too alike to make {recipes} recipes");
        self.order_recipes(rng);
        Ok(self)
    }

    /// Up to `count` recipes that the title lacks, each made by `vary` from one that it has.
    pub fn variations(&mut self, count: usize, rng: &mut Rng, vary: Vary) -> Result<Vec<Recipe>> {
        let (mut known, mut new): (FxHashSet<_>, _) = (self.recipes.iter().copied().collect(), Vec::new());
        for _ in 0..count * 32 {
            if new.len() == count {
                break;
            }
            let recipe = vary(self, self.any_recipe(rng), rng)?;
            new.extend(known.insert(recipe).then_some(recipe));
        }
        Ok(new)
    }

    fn any_recipe(&self, rng: &mut Rng) -> Recipe {
        self.recipes[rng.usize(..self.recipes.len())]
    }

    fn in_state_of_another(&mut self, recipe: Recipe, rng: &mut Rng) -> Result<Recipe> {
        let Recipe { raster, depth_stencil, blend, .. } = self.any_recipe(rng);
        Ok(Recipe { raster, depth_stencil, blend, ..recipe })
    }

    /// Changes one of the blend, the depth test, the culling and the vertex layout.
    pub fn in_other_state(&mut self, mut recipe: Recipe, rng: &mut Rng) -> Result<Recipe> {
        match rng.u8(..4) {
            0 => {
                let [src, dst] = [(); 2].map(|()| FACTORS[rng.usize(..FACTORS.len())]);
                let (src_color, dst_color, src_alpha, dst_alpha) = (src, dst, src, dst);
                let equation = Some(BlendEquation { src_color, dst_color, src_alpha, dst_alpha, ..Default::default() });
                let blend =
                    Blend { attachments: vec![AttachmentBlend { equation, ..Default::default() }], logic_op: None };
                recipe.blend = intern(&mut self.blends, blend)?;
            }
            1 => {
                let (depth_write, depth_compare) = (rng.bool(), vk::CompareOp::from_raw(rng.i32(1..8)));
                let state = DepthStencil { depth_test: true, depth_write, depth_compare, ..Default::default() };
                recipe.depth_stencil = intern(&mut self.depth_stencils, state)?;
            }
            2 => {
                let cull = vk::CullModeFlags::from_raw(rng.u32(..3));
                let raster = Raster { cull, depth_bias: rng.bool(), ..*self.raster(recipe) };
                recipe.raster = intern(&mut self.rasters, raster)?;
            }
            _ => {
                let mut vertices = self.vertices(recipe).clone();
                vertices.input.bindings.iter_mut().for_each(|binding| binding.stride += 4 * rng.u32(1..5));
                let full = |format| format == Format::R32G32B32_SFLOAT || format == Format::R32G32B32A32_SFLOAT;
                if let Some(attribute) = vertices.input.attributes.iter_mut().find(|it| full(it.format)) {
                    attribute.format = Format::R16G16B16A16_SFLOAT;
                }
                recipe.vertices = intern(&mut self.vertices, vertices)?;
            }
        }
        Ok(recipe)
    }

    /// Changes the formats of the first colour and of the depth.
    fn in_other_target(&mut self, recipe: Recipe, rng: &mut Rng) -> Result<Recipe> {
        let Surface { target, types } = self.surface(recipe).clone();
        let mut colors = target.attachments.colors;
        if types.first() == Some(&Numeric::Float) {
            colors[0] = COLOR_FORMATS[rng.usize(..COLOR_FORMATS.len())];
        }
        let target = Target::attachments(&colors, DEPTH_FORMATS[rng.usize(..DEPTH_FORMATS.len())]);
        Ok(Recipe { surface: intern(&mut self.surfaces, Surface { target, types })?, ..recipe })
    }

    /// Adds copies of the whole capture, each with shaders of its own that are paired as the originals are.
    fn multiply_shaders(&mut self, wanted: usize, rng: &mut Rng) -> Result<()> {
        let (originals, mut known) = (self.recipes.clone(), self.shaders.iter().cloned().collect::<FxHashSet<_>>());
        while self.shaders.len() < wanted {
            let (before, mut shaders, mut programs) = (self.shaders.len(), FxHashMap::default(), FxHashMap::default());
            for &recipe in &originals {
                if self.shaders.len() >= wanted {
                    break;
                }
                let original = self.programs[recipe.program as usize];
                let pair = original.map(|shader| {
                    *shaders.entry(shader).or_insert_with(|| {
                        let copy = with_signs_changed(&self.shaders[shader as usize], rng);
                        if !known.insert(copy.clone()) {
                            return shader;
                        }
                        self.shaders.push(copy);
                        self.shaders.len() as u32 - 1
                    })
                });
                if pair != original {
                    let program = *programs.entry(pair).or_insert_with(|| {
                        self.programs.push(pair);
                        self.programs.len() as u32 - 1
                    });
                    self.recipes.push(Recipe { program, ..recipe });
                }
            }
            ensure!(self.shaders.len() > before, "the capture's shaders have too little arithmetic to be varied");
        }
        Ok(())
    }
}

/// Negates an operand in about half of the float sums and products. A compiler emitted them, so they are live, and
/// no driver can share the compiled code between two copies.
fn with_signs_changed(code: &Code, rng: &mut Rng) -> Code {
    let mut bytes = code.bytes.clone();
    if Container::of(&bytes) == Some(Container::Spirv) {
        change_spirv_signs(&mut bytes, rng);
    } else {
        change_maxwell_signs(&mut bytes, rng);
    }
    Code { bytes, translator: code.translator.clone(), stage: code.stage }
}

fn change_spirv_signs(bytes: &mut [u8], rng: &mut Rng) {
    const HEADER_WORDS: usize = 5;
    const F_ADD: u16 = 129;
    const F_SUB: u16 = 131;
    let (words, mut at) = (bytes.as_chunks_mut::<4>().0, HEADER_WORDS);
    while let Some(word) = words.get_mut(at) {
        if matches!(u16::from_le_bytes([word[0], word[1]]), F_ADD | F_SUB) && rng.bool() {
            word[0] ^= (F_ADD ^ F_SUB) as u8;
        }
        at += usize::from(u16::from_le_bytes([word[2], word[3]])).max(1);
    }
}

fn change_maxwell_signs(bytes: &mut [u8], rng: &mut Rng) {
    /// Bit 48 negates an operand of each of `FADD`, `FMUL` and `FFMA`.
    const NEGATE: u64 = 1 << 48;
    let is_sum_or_product = |word: &[u8; 8]| {
        let opcode = u16::from_le_bytes([word[6], word[7]]);
        matches!(opcode & 0xfff8, 0x5c58 | 0x4c58 | 0x5c68 | 0x4c68) || matches!(opcode & 0xff80, 0x5980 | 0x4980)
    };
    // The instructions follow a prefix of the front end's, whose length varies. Only in step do many words match.
    let matches_from = |&start: &usize| bytes[start..].as_chunks().0.iter().filter(|it| is_sum_or_product(it)).count();
    let start = (0..bytes.len().min(8)).max_by_key(matches_from).unwrap_or(0);
    for word in bytes[start..].as_chunks_mut().0 {
        if is_sum_or_product(word) && rng.bool() {
            *word = (u64::from_le_bytes(*word) ^ NEGATE).to_le_bytes();
        }
    }
}

#[cfg(test)]
mod tests {
    use vkiln::shader::Maxwell;

    use super::*;

    #[test]
    fn a_copy_of_a_shader_differs_in_many_signs_and_nothing_else() {
        let original = Maxwell::dksh(include_bytes!("../../../../../shaders/scene.frag.dksh")).unwrap();
        let copy = with_signs_changed(&original, &mut Rng::with_seed(1));
        let [original, copy] = [original, copy].map(|code| Maxwell::disassemble(&code).unwrap());
        assert!(original.lines().zip(copy.lines()).filter(|(old, new)| old != new).count() > 50);
        assert_eq!(original.replace('-', ""), copy.replace('-', ""));
    }
}
