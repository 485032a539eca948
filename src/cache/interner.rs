//! Tables that give each distinct value a small index for as long as the cache lives.

use std::hash::{BuildHasher, Hash};

use dashmap::DashMap;
use rustc_hash::FxBuildHasher;

use super::key::Field;
use crate::model::{Error, within};

/// Reading by index takes no lock, and items never move.
pub struct Interner<K, V, S = FxBuildHasher> {
    indices: DashMap<K, u32, S>,
    items: boxcar::Vec<V>,
    field: Field,
}

impl<K: Clone + Eq + Hash, V, S: BuildHasher + Clone + Default> Interner<K, V, S> {
    /// A table whose indices fit `field`.
    pub fn new(field: Field) -> Self {
        Self { indices: DashMap::default(), items: boxcar::Vec::new(), field }
    }

    pub fn index_of(&self, key: &K) -> Option<u32> {
        self.indices.get(key).map(|index| *index)
    }

    /// The index of `key`. `item` runs only the first time, and must not use this table.
    pub fn intern(&self, key: &K, item: impl FnOnce() -> V) -> Result<u32, Error> {
        if let Some(index) = self.index_of(key) {
            return Ok(index);
        }
        let index = self.indices.entry(key.clone()).or_try_insert_with(|| {
            let index = self.items.push(item());
            within(self.field.name, index + 1, self.field.none()).map(|()| index as u32)
        })?;
        Ok(*index)
    }

    /// The item at an index that a host passed in.
    pub fn checked(&self, index: u32) -> Option<&V> {
        self.items.get(index as usize).filter(|_| index != self.field.none())
    }

    /// The item at an index that this table gave.
    #[inline]
    pub fn get(&self, index: u32) -> &V {
        &self.items[index as usize]
    }
}

#[cfg(test)]
mod tests {
    use std::hash::{BuildHasherDefault, Hasher};

    use super::*;

    #[derive(Default)]
    struct Constant;

    impl Hasher for Constant {
        fn finish(&self) -> u64 {
            7
        }

        fn write(&mut self, _: &[u8]) {}
    }

    #[test]
    fn keys_stay_distinct_under_a_constant_hash_and_are_made_once() {
        let table = Interner::<&str, &str, BuildHasherDefault<Constant>>::new(Field::PROGRAM);
        let indices = ["first", "second"].map(|key| table.intern(&key, || key).unwrap());
        assert_eq!(indices.map(|index| *table.get(index)), ["first", "second"]);
        assert_eq!(table.intern(&"second", || panic!("made twice")), Ok(indices[1]));
    }

    #[test]
    fn a_full_table_refuses_more() {
        let table = Interner::<u32, ()>::new(Field::ALPHA_TEST);
        assert_eq!(table.intern(&5, || ()), Ok(0));
        assert!(matches!(table.intern(&6, || ()), Err(Error::Limit { limit: 1, .. })));
        assert_eq!(table.checked(1), None);
    }
}
