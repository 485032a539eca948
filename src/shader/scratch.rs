//! Working memory that each thread keeps between translations, so that a translation allocates little but its result.

use std::ops::{Deref, DerefMut};

/// A set of arrays of which each thread keeps one spare.
pub(crate) trait Recycle: Default {
    /// Empties the arrays and keeps their memory.
    fn clear(&mut self);

    /// Exchanges `self` with the thread's spare.
    fn swap_with_spare(&mut self);
}

/// An empty `T` with the memory of the last one that this thread dropped.
#[derive(Debug)]
pub(crate) struct Scratch<T: Recycle>(T);

impl<T: Recycle> Default for Scratch<T> {
    fn default() -> Self {
        let mut arrays = T::default();
        arrays.swap_with_spare();
        Self(arrays)
    }
}

impl<T: Recycle> Drop for Scratch<T> {
    fn drop(&mut self) {
        self.0.clear();
        self.0.swap_with_spare();
    }
}

impl<T: Recycle> Deref for Scratch<T> {
    type Target = T;

    #[inline]
    fn deref(&self) -> &T {
        &self.0
    }
}

impl<T: Recycle> DerefMut for Scratch<T> {
    #[inline]
    fn deref_mut(&mut self) -> &mut T {
        &mut self.0
    }
}

/// Implements [`Recycle`] for a struct by clearing each of its fields, all of which must be listed.
macro_rules! recycle {
    ($name:ident { $($field:ident),* $(,)? }) => {
        impl $crate::shader::scratch::Recycle for $name {
            fn clear(&mut self) {
                let Self { $($field),* } = self;
                $($field.clear();)*
            }

            fn swap_with_spare(&mut self) {
                thread_local!(static SPARE: std::cell::RefCell<$name> = Default::default());
                // A thread that is ending has no spare any more, and the memory is simply freed.
                _ = SPARE.try_with(|spare| std::mem::swap(self, &mut spare.borrow_mut()));
            }
        }
    };
}

pub(crate) use recycle;
