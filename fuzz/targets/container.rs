//! A Maxwell program in a DKSH file, in a cubin or in raw memory, and whatever is accepted through the translator.

#![no_main]

use vkiln::shader::{GuestDriver, Maxwell, RawProgram, StageSetup};

const SETUPS: [StageSetup; 3] = [
    StageSetup::HeaderOnly,
    StageSetup::Fragment { early_tests: false, post_depth_coverage: false, per_sample: false },
    StageSetup::Compute { block: Some([8, 1, 1]), shared_bytes: 256, local_bytes: 64 },
];

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let kernels = Maxwell::kernels(input).unwrap_or_default();
    let cubins = kernels.iter().take(2).map(|kernel| Maxwell::cubin(input, kernel));
    let setup = SETUPS[input.len() % SETUPS.len()];
    let raw = Maxwell::raw(&[RawProgram { memory: input, offset: 0 }], GuestDriver::Nvn, setup);
    for code in cubins.chain([Maxwell::dksh(input), raw]).flatten() {
        vkiln_fuzz::translate(&Maxwell, &code, input.len());
    }
});
