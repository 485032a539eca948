//! Interned state and targets, and the keys that are derived from them.

use std::{
    fmt,
    hash::{Hash, Hasher},
    marker::PhantomData,
    sync::{
        Once,
        atomic::{AtomicBool, Ordering},
    },
};

use dashmap::DashMap;
use rustc_hash::FxBuildHasher;
use serde::{Serialize, de::DeserializeOwned};

use super::{
    interner::Interner,
    key::{Field, Key},
};
use crate::{
    model::{Blend, DepthStencil, Dynamic, Error, Id, Part, Raster, Target, VertexInput, decode, encode},
    store::{Kind, Record, Store},
    vulkan::Gpu,
};

/// A group of state, or a target, that [`PipelineCache::intern`](super::PipelineCache::intern) has checked and
/// numbered. Setting one costs less than setting the value. It means nothing to another cache.
pub struct Interned<T>(pub(crate) u32, PhantomData<fn() -> T>);

impl<T> Interned<T> {
    pub(crate) fn new(index: u32) -> Self {
        Self(index, PhantomData)
    }
}

// Derived, these would ask the same of `T`.
impl<T> Clone for Interned<T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for Interned<T> {}

impl<T> PartialEq for Interned<T> {
    fn eq(&self, other: &Self) -> bool {
        self.0 == other.0
    }
}

impl<T> Eq for Interned<T> {}

impl<T> Hash for Interned<T> {
    fn hash<H: Hasher>(&self, hasher: &mut H) {
        self.0.hash(hasher);
    }
}

impl<T> fmt::Debug for Interned<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Interned").field(&self.0).finish()
    }
}

/// What can be interned: [`VertexInput`], [`Raster`], [`DepthStencil`], [`Blend`] and [`Target`].
#[expect(private_bounds, reason = "the bound seals the trait")]
pub trait State: Group {}

pub(super) trait Group: Clone + Default + Eq + Hash + Serialize + DeserializeOwned {
    const FIELD: Field;
    const NAME: &'static str;

    /// The canonical form, if the device accepts it.
    fn checked(&self, gpu: &Gpu) -> Result<Self, Error>;
    fn table(states: &States) -> &Table<Self>;
}

macro_rules! groups {
    ($($group:ident $member:ident $field:ident $name:literal $canonical:ident $check:ident;)*) => {
        pub(super) struct States {
            $($member: Table<$group>,)*
        }

        impl States {
            pub fn new() -> Self {
                Self { $($member: Table::new(),)* }
            }
        }

        $(
            impl State for $group {}

            impl Group for $group {
                const FIELD: Field = Field::$field;
                const NAME: &'static str = $name;

                fn checked(&self, gpu: &Gpu) -> Result<Self, Error> {
                    let canonical = self.$canonical();
                    gpu.$check(&canonical).map(|()| canonical)
                }

                #[inline]
                fn table(states: &States) -> &Table<Self> {
                    &states.$member
                }
            }
        )*
    };
}

groups! {
    Target targets TARGET "target" clone check_target;
    VertexInput vertex_inputs VERTEX_INPUT "vertex input" canonical check_vertex_input;
    Raster rasters RASTER "raster state" canonical check_raster;
    DepthStencil depth_stencils DEPTH_STENCIL "depth state" canonical check_depth_stencil;
    Blend blends BLEND "blend state" canonical check_blend;
}

pub(super) struct Table<T> {
    items: Interner<T, Item<T>>,
    /// The stored parts that have been read and have passed their checks.
    loaded: DashMap<Id, u32, FxBuildHasher>,
}

struct Item<T> {
    value: T,
    /// The key of its record.
    id: Id,
    saved: Once,
    /// Whether it is known to be a canonical form that the device accepts, as a default or a derived form need not be.
    is_checked: AtomicBool,
}

impl<T: Group> Table<T> {
    fn new() -> Self {
        let table = Self { items: Interner::new(T::FIELD), loaded: DashMap::default() };
        let first = table.intern(&T::default());
        debug_assert_eq!(first, Ok(0));
        table
    }

    fn intern(&self, value: &T) -> Result<u32, Error> {
        let id = || Record::key_of(Kind::Part, &[], &encode(value));
        self.items.intern(value, || Item {
            value: value.clone(),
            id: id(),
            saved: Once::new(),
            is_checked: false.into(),
        })
    }
}

impl States {
    /// Checks a host's value and numbers its canonical form.
    pub fn intern<T: Group>(&self, gpu: &Gpu, value: &T) -> Result<u32, Error> {
        let table = T::table(self);
        let is_checked = |index| &table.items.get(index).is_checked;
        if let Some(index) = table.items.index_of(value).filter(|&index| is_checked(index).load(Ordering::Relaxed)) {
            return Ok(index);
        }
        table.intern(&value.checked(gpu)?).inspect(|&index| is_checked(index).store(true, Ordering::Relaxed))
    }

    /// Whether `key` names a value of this group.
    pub fn names<T: Group>(&self, key: Key) -> bool {
        T::table(self).items.checked(key.get(T::FIELD)).is_some()
    }

    #[inline]
    pub fn get<T: Group>(&self, key: Key) -> &T {
        &self.item::<T>(key).value
    }

    #[inline]
    fn item<T: Group>(&self, key: Key) -> &Item<T> {
        T::table(self).items.get(key.get(T::FIELD))
    }

    /// `key` with this group replaced by a form that was derived from a checked one.
    pub fn with<T: Group>(&self, key: Key, value: &T) -> Result<Key, Error> {
        if self.get::<T>(key) == value { Ok(key) } else { Ok(key.with(T::FIELD, T::table(self).intern(value)?)) }
    }

    /// The identities of the groups of `key`, in the order in which a recipe refers to them.
    pub fn ids(&self, key: Key) -> [Id; 5] {
        [
            self.item::<Target>(key).id,
            self.item::<VertexInput>(key).id,
            self.item::<Raster>(key).id,
            self.item::<DepthStencil>(key).id,
            self.item::<Blend>(key).id,
        ]
    }

    /// Stores the groups of `key`, each only once.
    pub fn save(&self, store: &Store, key: Key) {
        fn save<T: Group>(item: &Item<T>, store: &Store) {
            item.saved.call_once(|| store.put(super::recipes::part_record(&item.value), None));
        }
        save(self.item::<Target>(key), store);
        save(self.item::<VertexInput>(key), store);
        save(self.item::<Raster>(key), store);
        save(self.item::<DepthStencil>(key), store);
        save(self.item::<Blend>(key), store);
    }

    /// The key of stored groups, which are checked like a host's.
    pub fn load(&self, gpu: &Gpu, store: &Store, ids: [Id; 5]) -> Result<Key, Error> {
        let key = self.load_one::<Target>(gpu, store, ids[0], Key::default())?;
        let key = self.load_one::<VertexInput>(gpu, store, ids[1], key)?;
        let key = self.load_one::<Raster>(gpu, store, ids[2], key)?;
        let key = self.load_one::<DepthStencil>(gpu, store, ids[3], key)?;
        self.load_one::<Blend>(gpu, store, ids[4], key)
    }

    fn load_one<T: Group>(&self, gpu: &Gpu, store: &Store, id: Id, key: Key) -> Result<Key, Error> {
        let loaded = &T::table(self).loaded;
        if let Some(index) = loaded.get(&id) {
            return Ok(key.with(T::FIELD, *index));
        }
        let record = super::recipes::stored(store, Kind::Part, id)?;
        let index = self.intern::<T>(gpu, &decode(&record.payload, T::NAME)?)?;
        loaded.insert(id, index);
        Ok(key.with(T::FIELD, index))
    }

    /// The state that a draw with `key` must have in effect, given its target.
    pub fn effective(&self, gpu: &Gpu, key: Key) -> Result<Key, Error> {
        let target = self.get::<Target>(key);
        let blend = self.get::<Blend>(key).against(&target.attachments);
        gpu.check_blend_against(&blend, target)?;
        let key = self.with(key, &blend)?;
        let key = self.with(key, &self.get::<Raster>(key).against(&target.attachments))?;
        self.with(key, &self.get::<DepthStencil>(key).against(&target.attachments))
    }

    /// The state that `part` is built with, for an effective `key` and a vertex shader that `reads` some locations.
    pub fn fixed(&self, dynamic: Dynamic, key: Key, part: Part, reads: impl Fn(u32) -> bool) -> Result<Key, Error> {
        let mut fixed = Key::default();
        match self.get::<Target>(key).fixed(part) {
            Some(target) => fixed = self.with(fixed, &target)?,
            None => fixed.set(Field::TARGET, key.get(Field::TARGET)),
        }
        if part.covers(Part::VertexInput) && !dynamic.contains(Dynamic::VERTEX_INPUT) {
            fixed = self.with(fixed, &self.get::<VertexInput>(key).retaining(reads))?;
        }
        fixed = self.with(fixed, &self.get::<Raster>(key).fixed(dynamic, part, self.get(fixed)))?;
        fixed = self.with(fixed, &self.get::<DepthStencil>(key).fixed(dynamic, part))?;
        self.with(fixed, &self.get::<Blend>(key).fixed(dynamic, part))
    }
}
