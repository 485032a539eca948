//! Xenia's design: fill a 60-byte description at every draw, compare it with the last, and otherwise hash it.

use bytemuck::{Pod, Zeroable};
use hashbrown::HashTable;

use super::{Lookup, Plain, pack_blend, pack_formats, shader_hashes};
use crate::bench::{
    script::{Dirty, Draw},
    title::Title,
};

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C, packed(4))]
struct Description {
    shaders: [u64; 2],
    modifications: [u64; 2],
    render_pass: u32,
    raster: u32,
    depth_stencil: u32,
    blends: [u32; 4],
}

impl Plain for Description {}

pub struct Xenia {
    hashes: Vec<[u64; 2]>,
    shaders: [u64; 2],
    last: (Description, u32),
    table: HashTable<(Description, u32)>,
}

impl Xenia {
    pub fn new(title: &Title) -> Self {
        Self {
            hashes: shader_hashes(title),
            shaders: [0; 2],
            last: (Description::zeroed(), 0),
            table: HashTable::new(),
        }
    }
}

impl Lookup for Xenia {
    #[inline]
    fn find(&mut self, title: &Title, draw: Draw) -> u32 {
        let recipe = draw.recipe;
        if draw.dirty.contains(Dirty::SHADERS) {
            self.shaders = self.hashes[recipe.program as usize];
        }
        let (raster, depth, (colors, depth_format)) =
            (title.raster(recipe), title.depth_stencil(recipe), pack_formats(title, draw));
        let description = Description {
            shaders: self.shaders,
            modifications: [title.vertices(recipe).types, depth_format.into()],
            render_pass: colors as u32,
            raster: raster.topology.as_raw() as u32
                | raster.cull.as_raw() << 4
                | (raster.front_face.as_raw() as u32) << 6
                | (raster.polygon_mode.as_raw() as u32) << 7
                | u32::from(raster.primitive_restart) << 9
                | u32::from(raster.depth_clamp) << 10,
            depth_stencil: u32::from(depth.depth_test)
                | u32::from(depth.depth_write) << 1
                | (depth.depth_compare.as_raw() as u32) << 2
                | u32::from(depth.stencil_test) << 5,
            blends: pack_blend(title.blend(recipe)),
        };
        if !description.is(&self.last.0) {
            let next = self.table.len() as u32;
            let entry = self.table.entry(description.hash(), |known| known.0.is(&description), |known| known.0.hash());
            self.last = *entry.or_insert((description, next)).get();
        }
        self.last.1
    }
}
