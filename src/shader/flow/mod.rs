//! From a guest's graph of blocks to nested regions.
//!
//! A front end describes its blocks in a [`Graph`] before it lifts any instruction. The graph is structured, and a
//! [`Walk`] then hands out each block once, with the builder placed where that block's code belongs:
//!
//! ```
//! # use vkiln::shader::{Options, Stage, flow::{Block, Exit, Graph}, ir::{Builder, Type}};
//! let mut b = Builder::new(Stage::Vertex, &Options::default());
//! let counter = b.register(Type::U32);
//!
//! let mut graph = Graph::new();
//! graph.set(Block(0), Exit::Branch { taken: Block(0), not_taken: Block(1) });
//! graph.set(Block(1), Exit::Return);
//!
//! let mut walk = graph.structure()?;
//! while let Some(block) = walk.next(&mut b) {
//!     if block == Block(0) {
//!         let (count, one, ten) = (b.read(counter), b.u32(1), b.u32(10));
//!         let count = b.iadd(count, one);
//!         b.write(counter, count);
//!         walk.decide(b.ult(count, ten));
//!     }
//! }
//! b.finish()?;
//! # Ok::<(), vkiln::shader::Error>(())
//! ```
//!
//! Only [registers](super::ir::Register), constants and variables carry values from one block to another.
//!
//! No block is ever duplicated, so barriers, derivatives and subgroup operations stay in the control flow that the
//! guest gave them. A jump that does not fit the nesting notes its target in a register and leaves its region, and the
//! code that it skips is guarded by a test of that register. Only an irreducible region becomes a loop around a switch.

mod graph;
mod loops;
mod place;
mod steps;
mod walk;

pub use graph::{Block, Exit, Graph};
pub use walk::Walk;
