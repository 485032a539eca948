//! DXVK's design: nothing without a dirty flag; a direct-mapped array for the shaders; and for the state a small
//! table for each set of shaders, which is searched with no hash while it has few entries.

use std::sync::atomic::{AtomicU32, Ordering};

use bytemuck::{Pod, Zeroable};
use parking_lot::Mutex;
use rustc_hash::FxHashMap;

use super::{Lookup, pack_blend, pack_formats};
use crate::bench::{
    script::{Dirty, Draw},
    title::Title,
};

const FNV_BASIS: u64 = 0xcbf2_9ce4_8422_2325;
const FNV_PRIME: u64 = 0x100_0000_01b3;
const LOOKUP_SLOTS: usize = 4096;
const TRIE_WAYS: usize = 32;
/// With fewer root slots than this in use, keys are compared without hashing.
const HASH_FROM: u32 = 4;
const NONE: u32 = u32::MAX;

/// The cookies of the five graphics stages.
type Shaders = [u32; 5];

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C, align(32))]
struct Key {
    assembly: u32,
    counts: u32,
    raster: u32,
    depth_format: u32,
    color_formats: u64,
    specialization: [u32; 20],
    swizzles: [u32; 6],
    blends: [u32; 8],
    attributes: [u32; 32],
    bindings: [u32; 32],
}

const _: () = assert!(size_of::<Key>() == 416);

impl Key {
    /// Thirty-two bytes a step.
    #[inline]
    fn is(&self, other: &Self) -> bool {
        let [ours, theirs] = [self, other].map(bytemuck::cast_ref::<Self, [[u128; 2]; 13]>);
        ours.iter().zip(theirs).all(|(a, b)| (a[0] ^ b[0]) | (a[1] ^ b[1]) == 0)
    }

    #[inline]
    fn hash(&self) -> u64 {
        fnv(bytemuck::cast_ref::<Self, [[u64; 4]; 13]>(self).as_flattened().iter().copied())
    }
}

#[inline]
fn fnv(words: impl Iterator<Item = u64>) -> u64 {
    words.fold(FNV_BASIS, |hash, word| (hash ^ word).wrapping_mul(FNV_PRIME))
}

struct Instance {
    key: Key,
    hash: u64,
    optimized: AtomicU32,
    children: [u32; TRIE_WAYS],
}

struct ShaderSet {
    shaders: Shaders,
    /// One bit for each root slot in use.
    occupied: u32,
    roots: [u32; TRIE_WAYS],
}

pub struct Dxvk {
    key: Key,
    set: usize,
    handle: u32,
    recent: Box<[u32; LOOKUP_SLOTS]>,
    manager: Mutex<FxHashMap<Shaders, u32>>,
    sets: Vec<ShaderSet>,
    instances: Vec<Instance>,
}

impl Dxvk {
    #[inline]
    fn find_set(&mut self, shaders: Shaders) -> usize {
        let slot = &mut self.recent[fnv(shaders.into_iter().map(u64::from)) as usize % LOOKUP_SLOTS];
        if self.sets.get(*slot as usize).is_none_or(|set| set.shaders != shaders) {
            *slot = *self.manager.lock().entry(shaders).or_insert_with(|| {
                self.sets.push(ShaderSet { shaders, occupied: 0, roots: [NONE; TRIE_WAYS] });
                self.sets.len() as u32 - 1
            });
        }
        *slot as usize
    }

    #[inline]
    fn set_state(&mut self, title: &Title, draw: Draw) {
        let (key, Draw { recipe, dirty }) = (&mut self.key, draw);
        if dirty.contains(Dirty::VERTICES) {
            let input = &title.vertices(recipe).input;
            (key.attributes, key.bindings) = ([0; 32], [0; 32]);
            key.counts = (input.attributes.len() << 8 | input.bindings.len()) as u32;
            for (word, it) in key.attributes.iter_mut().zip(&input.attributes) {
                *word = it.location | it.binding << 5 | (it.format.as_raw() as u32) << 10 | it.offset << 18;
            }
            for (word, it) in key.bindings.iter_mut().zip(&input.bindings) {
                *word = it.binding | (it.rate.as_raw() as u32) << 5 | it.divisor << 6;
            }
        }
        if dirty.contains(Dirty::RASTER) {
            let raster = title.raster(recipe);
            key.assembly = raster.topology.as_raw() as u32 | u32::from(raster.primitive_restart) << 4;
            key.raster = raster.polygon_mode.as_raw() as u32 | (raster.conservative.as_raw() as u32) << 2;
        }
        if dirty.contains(Dirty::BLEND) {
            key.blends = pack_blend(title.blend(recipe));
        }
        if dirty.contains(Dirty::TARGET) {
            let (colors, depth) = pack_formats(title, draw);
            (key.color_formats, key.depth_format) = (colors, depth.into());
        }
    }

    #[inline]
    fn find_instance(&mut self) -> u32 {
        let set = &self.sets[self.set];
        if set.occupied.count_ones() < HASH_FROM {
            let mut left = set.occupied;
            while left != 0 {
                let instance = set.roots[left.trailing_zeros() as usize];
                if self.instances[instance as usize].key.is(&self.key) {
                    return instance;
                }
                left &= left - 1;
            }
        }
        self.walk_trie()
    }

    fn walk_trie(&mut self) -> u32 {
        let (hash, set) = (self.key.hash(), &mut self.sets[self.set]);
        let mut path = hash.wrapping_add(hash.swap_bytes());
        let (root, mut parent) = (path as usize % TRIE_WAYS, None);
        let mut next = set.roots[root];
        while let Some(instance) = self.instances.get(next as usize) {
            if instance.hash == hash && instance.key.is(&self.key) {
                return next;
            }
            path >>= 5;
            parent = Some(next as usize);
            next = instance.children[path as usize % TRIE_WAYS];
        }
        let new = self.instances.len() as u32;
        match parent {
            Some(parent) => self.instances[parent].children[path as usize % TRIE_WAYS] = new,
            None => (set.roots[root], set.occupied) = (new, set.occupied | 1 << root),
        }
        self.instances.push(Instance { key: self.key, hash, optimized: new.into(), children: [NONE; TRIE_WAYS] });
        new
    }
}

impl Default for Dxvk {
    fn default() -> Self {
        let (key, recent) = (Key::zeroed(), Box::new([NONE; LOOKUP_SLOTS]));
        Self { key, set: 0, handle: NONE, recent, manager: Mutex::default(), sets: Vec::new(), instances: Vec::new() }
    }
}

impl Lookup for Dxvk {
    #[inline]
    fn find(&mut self, title: &Title, draw: Draw) -> u32 {
        if !(draw.dirty - Dirty::TEXTURES - Dirty::DEPTH_STENCIL).is_empty() {
            if draw.dirty.contains(Dirty::SHADERS) {
                let [vertex, fragment] = title.programs[draw.recipe.program as usize];
                self.set = self.find_set([vertex + 1, 0, 0, 0, fragment + 1]);
            }
            self.set_state(title, draw);
            let instance = self.find_instance();
            self.handle = self.instances[instance as usize].optimized.load(Ordering::Acquire);
        }
        self.handle
    }
}
