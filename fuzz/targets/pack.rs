//! A pack, and after the word `TABLE` its table, through every reader of a cache folder.
//!
//! The checksums are first made right, as `docs/storage.md` specifies them, so that mutations reach what lies behind.

#![no_main]

use vkiln::{fossilize, store};
use vkiln_fuzz::Scratch;
use xxhash_rust::xxh3::xxh3_64_with_seed;

fn check(bytes: &[u8], offset: usize) -> [u8; 4] {
    (xxh3_64_with_seed(bytes, offset as u64) as u32).to_le_bytes()
}

/// Signs the frame at `offset`, and gives where the next starts.
fn sign_frame(pack: &mut [u8], offset: usize) -> Option<usize> {
    let frame = pack.get_mut(offset..)?;
    let end = match *frame.get(1)? {
        0xff => {
            let head = check(&[frame.get(..6)?, frame.get(10..26)?].concat(), offset);
            frame[6..10].copy_from_slice(&head);
            10 + u32::from_le_bytes(*frame[2..].first_chunk()?) as usize
        }
        length => 2 + usize::from(length),
    };
    let whole = check(frame.get(..end)?, offset);
    frame.get_mut(end..end + 4)?.copy_from_slice(&whole);
    Some(offset + end + 4)
}

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let split = input.windows(5).position(|word| word == b"TABLE").unwrap_or(input.len());
    let (mut pack, mut table) = (input[..split].to_vec(), input.get(split + 5..).unwrap_or_default().to_vec());
    let mut offset = 8;
    while let Some(next) = sign_frame(&mut pack, offset) {
        offset = next;
    }
    for (index, block) in table.as_chunks_mut::<64>().0.iter_mut().enumerate() {
        let check = xxh3_64_with_seed(&block[..56], index as u64);
        block[56..].copy_from_slice(&check.to_le_bytes());
    }

    let (scratch, first_kind) = (Scratch::new(), pack.get(8).map_or(0, |tag| tag & 0xf));
    let tier = match first_kind {
        4 | 5 => "spirv",
        6 | 7 => "driver",
        9 => "usage",
        _ => "guest",
    };
    scratch.write(&format!("cache/{tier}/000001-0000000000000000.pack"), &pack);
    if !table.is_empty() {
        scratch.write("cache/index/0000000000000000.table", &table);
    }
    let cache = scratch.path("cache");
    store::verify(&cache).unwrap();
    store::stats(&cache).unwrap();
    let _ = store::export(&cache, scratch.path("archive"));
    fossilize::export(&cache, scratch.path("archive.foz"), None, |_, _| {}).unwrap();
    store::gc(&cache).unwrap();
    let damage = store::verify(&cache).unwrap().damage;
    assert!(damage.is_empty(), "gc left {damage:?}");
});
