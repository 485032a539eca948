//! A context's setters, which take a raw value or an interned one.

use std::hash::{Hash, Hasher};

use hashbrown::HashTable;

use super::{
    Context, Shared,
    key::{Key, fold},
    states::{Group, Interned},
};
use crate::model::{Blend, DepthStencil, Error, Raster, Target, VertexInput};

/// The most raw values of a group that a context remembers. Garbage in ignored fields can make any number of them.
const MAX_RAW_VALUES: usize = 1 << 16;

/// What a setter takes: a reference to a raw value, or an [`Interned`] one.
pub trait Select<T> {
    /// Makes this the context's current value of its group.
    fn select(self, context: &mut Context);
}

macro_rules! selections {
    ($($(#[$doc:meta])* $setter:ident $group:ident $member:ident;)*) => {
        #[derive(Default)]
        pub(super) struct RawValues {
            $($member: Known<$group>,)*
        }

        $(
            impl Select<$group> for Interned<$group> {
                #[inline]
                fn select(self, context: &mut Context) {
                    context.key.set(<$group>::FIELD, self.0);
                }
            }

            impl Select<$group> for &$group {
                #[inline]
                fn select(self, context: &mut Context) {
                    let index = context.raw.$member.index(&context.shared, self);
                    context.key.set(<$group>::FIELD, index);
                }
            }
        )*

        impl Context {
            $(
                $(#[$doc])*
                #[inline]
                pub fn $setter(&mut self, value: impl Select<$group>) {
                    value.select(self);
                }
            )*

            /// Checks that each group of state in `key` names something.
            pub(super) fn check_state(&self, key: Key) -> Result<(), Error> {
                $(if !self.shared.states.names::<$group>(key) {
                    let unset = || Error::Invalid(format!("no {} of this cache is set", <$group>::NAME));
                    return Err(self.raw.$member.refusal.clone().filter(|_| key.get(<$group>::FIELD) == <$group>::FIELD.none()).unwrap_or_else(unset));
                })*
                Ok(())
            }
        }
    };
}

selections! {
    /// Sets what the next draws draw into. There is none at first.
    set_target Target targets;
    /// Sets how vertices are read. There are no attributes at first.
    set_vertex_input VertexInput vertex_inputs;
    /// Sets how primitives are assembled and rasterized.
    set_raster Raster rasters;
    /// Sets the depth and stencil tests.
    set_depth_stencil DepthStencil depth_stencils;
    /// Sets how colours reach the attachments.
    set_blend Blend blends;
}

/// The raw values of one group that a context has been given, with their indices.
#[derive(Default)]
struct Known<T> {
    values: HashTable<(T, u32)>,
    /// Why the latest that has no index was refused.
    refusal: Option<Error>,
}

impl<T: Group> Known<T> {
    #[inline]
    fn index(&mut self, shared: &Shared, value: &T) -> u32 {
        match self.values.find(hash(value), |(known, _)| known == value) {
            Some(&(_, index)) => index,
            None => self.learn(shared, value),
        }
    }

    #[cold]
    fn learn(&mut self, shared: &Shared, value: &T) -> u32 {
        if self.values.len() == MAX_RAW_VALUES {
            self.values.clear();
        }
        match shared.states.intern(&shared.gpu, value) {
            Ok(index) => {
                self.values.insert_unique(hash(value), (value.clone(), index), |(known, _)| hash(known)).get().1
            }
            Err(cause) => {
                self.refusal = Some(cause);
                T::FIELD.none()
            }
        }
    }
}

/// State is dozens of small numbers, and the usual hashers wait for a multiply after each. This one adds them up in
/// four independent lanes, and multiplies at the end.
#[inline(always)]
fn hash(value: &impl Hash) -> u64 {
    struct Rotating([u64; 4]);

    macro_rules! numbers {
        ($($method:ident $number:ident)*) => {$(
            #[inline]
            fn $method(&mut self, number: $number) {
                let [first, second, third, fourth] = self.0;
                self.0 = [second, third, fourth, first.rotate_left(11).wrapping_add(number as u64)];
            }
        )*};
    }

    impl Hasher for Rotating {
        numbers!(write_u8 u8 write_u16 u16 write_u32 u32 write_u64 u64 write_usize usize);

        #[inline]
        fn write(&mut self, bytes: &[u8]) {
            bytes.iter().for_each(|&byte| self.write_u8(byte));
        }

        #[inline]
        fn finish(&self) -> u64 {
            let [first, second, third, fourth] = self.0;
            fold([first, second]) ^ fold([third, fourth]).rotate_left(32)
        }
    }

    let mut hasher = Rotating([0; 4]);
    value.hash(&mut hasher);
    hasher.finish()
}
