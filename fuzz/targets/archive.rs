//! An archive. Unless the input starts as one does, it is a count of records and then their stream, and is given a
//! right header and compressed, so that mutations reach the records.

#![no_main]

use vkiln::store;
use vkiln_fuzz::Scratch;
use xxhash_rust::xxh3::xxh3_64;

fn signed(counts: [u8; 8], expanded: [u8; 8], rest: &[u8]) -> Vec<u8> {
    let header = [*b"vkilnarc", counts, expanded, xxh3_64(rest).to_le_bytes()].concat();
    [&header[..], &xxh3_64(&header).to_le_bytes(), rest].concat()
}

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let archive = match (input.as_chunks().0, input) {
        ([magic, counts, expanded, _, _, ..], _) if magic == b"vkilnarc" => signed(*counts, *expanded, &input[40..]),
        (_, [count, records @ ..]) => {
            let rest = zstd::bulk::compress(records, -5).unwrap();
            signed([1, 0, 0, 0, *count, 0, 0, 0], (records.len() as u64).to_le_bytes(), &rest)
        }
        _ => Vec::new(),
    };
    let (scratch, cache) = (Scratch::new(), "cache");
    match store::import(scratch.write("archive", &archive), scratch.path(cache)) {
        Ok(imported) if imported.added > 0 => {
            let exported = store::export(scratch.path(cache), scratch.path("again")).unwrap();
            assert_eq!((exported.recipes, exported.skipped), (imported.added, 0));
            vkiln::fossilize::export(scratch.path(cache), scratch.path("again.foz"), None, |_, _| {}).unwrap();
        }
        Ok(_) => {}
        Err(_) => assert!(!scratch.path(cache).exists(), "a refused archive adds nothing"),
    }
});
