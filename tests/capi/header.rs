//! `include/vkiln.h` is what cbindgen makes of `src/capi`.

use std::{env, fmt::Write, fs};

use vkiln::shader::Features;

use crate::ROOT;

fn generate() -> String {
    let mut config = cbindgen::Config::from_file(format!("{ROOT}/cmake/cbindgen.toml")).unwrap();
    let defines = config.after_includes.as_mut().unwrap();
    for (name, bit) in Features::all().iter_names() {
        write!(defines, "\n#define VKILN_FEATURE_{name} (UINT64_C(1) << {})", bit.bits().ilog2()).unwrap();
    }
    let builder = cbindgen::Builder::new().with_config(config).with_src(format!("{ROOT}/src/capi/mod.rs"));
    let mut header = Vec::new();
    builder.generate().unwrap().write(&mut header);
    String::from_utf8(header).unwrap()
}

#[test]
fn the_header_is_current() {
    let (path, header) = (format!("{ROOT}/include/vkiln.h"), generate());
    if env::var_os("VKILN_BLESS").is_some() {
        fs::write(&path, &header).unwrap();
    }
    assert!(fs::read_to_string(&path).unwrap() == header, "{path} is stale: run this test with VKILN_BLESS=1");
}
