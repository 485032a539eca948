//! A capture, through the command line's own reader.

#![no_main]
#![expect(dead_code, unused_imports, reason = "only the reading half of these modules is used")]

#[path = "../../src/bin/vkiln/capture/mod.rs"]
mod capture;
#[path = "../../src/bin/vkiln/console.rs"]
mod console;

use capture::{Case, GuestState, Reader, Selection};

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let Ok(reader) = Reader::new(std::io::Cursor::new(input.to_vec()), Selection::default()) else { return };
    for case in reader.flatten().flat_map(|line| Case::parse(&line.json)) {
        let _ = GuestState::new(&case);
    }
});
