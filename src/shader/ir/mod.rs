//! The intermediate representation: flat, structured SSA.
//!
//! A [`Program`] is one function with everything inlined. Its instructions have one size and lie in one array, a
//! [`Value`] is an index into that array, and there are no use lists. `If`, `Loop` and `Switch` bracket regions in the
//! same array; every arm ends in a jump or an exit, and phis follow the join that jumps go to. Types and opcodes mean
//! what SPIR-V's do, and one [table](Op::info) describes each opcode.
//!
//! A front end writes a program with a [`Builder`], and [`Program::compile`] makes a module of it.

mod builder;
mod evaluate;
mod image;
mod op;
mod program;
mod text;
mod types;
mod variable;
mod verify;

pub use builder::{Builder, Cases, Register, RuntimeField, Turn, Uniformity, Values};
pub(crate) use image::format_numeric;
pub use image::{ImageType, ImageUse, Texel, storage_format, vulkan_format};
pub use op::{Encoding, Kind, Op, OpInfo, Traits, Yields};
pub use program::{Barrier, Flags, Hint, Inst, Program, Value};
pub use rspirv::spirv::{BuiltIn, GroupOperation, ImageFormat, MemorySemantics, Scope};
pub use types::{Compound, Member, Scalar, Type};
pub use variable::{Binding, Decoration, Decorations, Mode, Storage, Variable};

#[cfg(doctest)]
#[doc = include_str!("../../../docs/front-ends.md")]
struct Manual;
