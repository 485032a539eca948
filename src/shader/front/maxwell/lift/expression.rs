//! `emit!`, which writes a formula as nested calls of the builder.

use crate::shader::ir::{Builder, Type, Value};

/// `emit!(self, select(ult(by, 32), shl(x, by), 0))` emits those instructions, innermost first, into `self.b`.
///
/// A leaf is a [`Value`], a number that becomes a constant, or any Rust expression for one of them in parentheses.
macro_rules! emit {
    (@call $lifter:ident $op:ident [$($done:ident)*]) => { $lifter.b.$op($($done),*) };
    (@call $lifter:ident $op:ident [$($done:ident)*] $head:tt $(($($inner:tt)*))? $(, $($rest:tt)*)?) => {{
        let argument = emit!($lifter, $head $(($($inner)*))?);
        emit!(@call $lifter $op [$($done)* argument] $($($rest)*)?)
    }};
    ($lifter:ident, $op:ident($($arguments:tt)*)) => { emit!(@call $lifter $op [] $($arguments)*) };
    ($lifter:ident, ($leaf:expr)) => { emit!(@leaf $lifter $leaf) };
    ($lifter:ident, $leaf:tt) => { emit!(@leaf $lifter $leaf) };
    (@leaf $lifter:ident $leaf:expr) => {
        $crate::shader::front::maxwell::lift::expression::Leaf::build($leaf, &mut $lifter.b)
    };
}

pub(super) use emit;

/// What `emit!` takes as an argument.
pub trait Leaf {
    type Built;

    fn build(self, builder: &mut Builder) -> Self::Built;
}

macro_rules! leaves {
    ($($leaf:ty => $built:ty, |$value:ident, $builder:pat_param| $build:expr;)*) => {$(
        impl Leaf for $leaf {
            type Built = $built;

            #[inline]
            fn build(self, $builder: &mut Builder) -> $built {
                let $value = self;
                $build
            }
        }
    )*};
}

leaves! {
    Value => Value, |value, _| value;
    Type => Type, |ty, _| ty;
    u32 => Value, |number, builder| builder.u32(number);
    f32 => Value, |number, builder| builder.f32(number);
    bool => Value, |truth, builder| builder.bool(truth);
}
