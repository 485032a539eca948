//! Back ends. They borrow a lowered program and never change it.

mod needs;
mod spirv;
