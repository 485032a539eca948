//! The IR through its public API: what is built is compiled, checked by `spirv-val`, and run on a small interpreter.

mod descriptors;
mod graphs;
mod lowerings;
mod machine;
mod misuse;
mod nests;
mod non_uniform;
mod rows;
mod scoped;
mod table;
mod text;
mod tools;
mod vulkan_rules;
