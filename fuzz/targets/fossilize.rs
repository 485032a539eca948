//! A Fossilize archive, in and out again. The seeds' entries are uncompressed and unchecked, as the format allows.

#![no_main]

use vkiln::fossilize;
use vkiln_fuzz::Scratch;

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let scratch = Scratch::new();
    let cache = scratch.path("cache");
    if fossilize::import(&[scratch.write("in.foz", input)], &cache, |_, _| {}).unwrap().pipelines > 0 {
        fossilize::export(&cache, scratch.path("out.foz"), None, |_, _| {}).unwrap();
    }
});
