//! A SPIR-V module, reflected and patched.

#![no_main]

use vkiln::shader::Spirv;

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    if let Ok(code) = Spirv::code(input) {
        vkiln_fuzz::translate(&Spirv, &code, input.len());
    }
});
