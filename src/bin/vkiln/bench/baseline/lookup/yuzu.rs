//! yuzu's design: compare with the current pipeline's key, then with its successors', and only then hash.

use std::sync::atomic::{AtomicBool, Ordering};

use bytemuck::{Pod, Zeroable};
use hashbrown::HashTable;

use super::{Lookup, Plain, pack_formats, shader_hashes};
use crate::bench::{
    script::{Dirty, Draw},
    title::Title,
};

/// The 112 bytes that are compared where vertex input and blending are dynamic: the shortest form of the key.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Key {
    shaders: [u64; 6],
    flags: [u32; 2],
    color_formats: u64,
    alpha_reference_and_point_size: [u32; 2],
    viewport_swizzles: [u16; 16],
    attribute_types: u64,
}

impl Plain for Key {}

struct Pipeline {
    key: Key,
    /// The keys that have followed this one, in the order in which they first did. The original keeps 1,032 bytes of each.
    successors: Vec<(Key, u32)>,
    built: AtomicBool,
}

pub struct Yuzu {
    hashes: Vec<[u64; 2]>,
    key: Key,
    current: Option<u32>,
    pipelines: Vec<Pipeline>,
    table: HashTable<u32>,
}

impl Yuzu {
    pub fn new(title: &Title) -> Self {
        let (hashes, key) = (shader_hashes(title), Key::zeroed());
        Self { hashes, key, current: None, pipelines: Vec::new(), table: HashTable::new() }
    }

    #[inline]
    fn refresh(&mut self, title: &Title, draw: Draw) {
        let (key, raster) = (&mut self.key, title.raster(draw.recipe));
        if draw.dirty.contains(Dirty::SHADERS) {
            [key.shaders[1], key.shaders[5]] = self.hashes[draw.recipe.program as usize];
        }
        if draw.dirty.contains(Dirty::VERTICES) {
            key.attribute_types = title.vertices(draw.recipe).types;
        }
        let (colors, depth) = pack_formats(title, draw);
        key.color_formats = colors;
        key.flags = [
            raster.topology.as_raw() as u32
                | (raster.polygon_mode.as_raw() as u32) << 4
                | raster.patch_size << 6
                | u32::from(raster.negative_one_to_one) << 12
                | (raster.provoking_vertex.as_raw() as u32) << 13,
            u32::from(depth)
                | u32::from(raster.multisample.alpha_to_coverage) << 8
                | u32::from(raster.multisample.alpha_to_one) << 9
                | (raster.conservative.as_raw() as u32) << 10,
        ];
    }

    fn find_by_hash(&mut self) -> u32 {
        let (key, pipelines) = (&self.key, &mut self.pipelines);
        let key_of = |&number: &u32| &pipelines[number as usize].key;
        let entry = self.table.entry(key.hash(), |number| key_of(number).is(key), |number| key_of(number).hash());
        let number = *entry.or_insert(pipelines.len() as u32).get();
        if number as usize == pipelines.len() {
            pipelines.push(Pipeline { key: *key, successors: Vec::new(), built: true.into() });
        }
        if let Some(current) = self.current {
            pipelines[current as usize].successors.push((*key, number));
        }
        number
    }
}

impl Lookup for Yuzu {
    #[inline]
    fn find(&mut self, title: &Title, draw: Draw) -> u32 {
        self.refresh(title, draw);
        let near = self.current.and_then(|number| {
            let current = &self.pipelines[number as usize];
            if current.key.is(&self.key) {
                return Some(number);
            }
            current.successors.iter().find(|(key, _)| key.is(&self.key)).map(|&(_, number)| number)
        });
        let number = near.unwrap_or_else(|| self.find_by_hash());
        self.current = Some(number);
        if self.pipelines[number as usize].built.load(Ordering::Relaxed) { number } else { u32::MAX }
    }
}
