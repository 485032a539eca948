//! Shaders, programs and interned state as plain numbers, for hosts that keep them outside Rust.
//!
//! A number that the cache did not give names nothing, or names something else of its kind. It is never unsafe.

use super::{Interned, Program, Shader, State, key::Field};

impl Shader {
    /// Its number, which is never 0.
    pub fn to_raw(self) -> u32 {
        self.0.wrapping_add(1)
    }

    /// The shader with this number.
    pub fn from_raw(number: u32) -> Self {
        Self(number.wrapping_sub(1))
    }
}

impl Program {
    /// Its number, which is never 0.
    pub fn to_raw(self) -> u32 {
        (self.index + 1) | u32::from(self.is_compute) << 31
    }

    /// The program with this number.
    #[inline]
    pub fn from_raw(number: u32) -> Self {
        Self { index: (number << 1 >> 1).wrapping_sub(1).min(Field::PROGRAM.none()), is_compute: number >> 31 != 0 }
    }
}

impl<T: State> Interned<T> {
    /// Its number. That of the default value is 0.
    pub fn to_raw(self) -> u32 {
        self.0
    }

    /// The value with this number.
    #[inline]
    pub fn from_raw(number: u32) -> Self {
        Self::new(number.min(T::FIELD.none()))
    }
}
