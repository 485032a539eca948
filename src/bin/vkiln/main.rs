//! The `vkiln` command.

fn main() {}
