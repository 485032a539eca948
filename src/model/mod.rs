//! Plain data: state, its canonical form, descriptor layouts, keys and recipes.

mod id;

pub use id::{Id, encode};
