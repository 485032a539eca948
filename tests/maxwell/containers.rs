//! Containers, the end of raw code, and the errors that bad input gets.

use vkiln::shader::{Code, Error, GuestDriver, Maxwell, Options, RawProgram, Stage, StageSetup};

use crate::{
    listing::{EXIT, Header, NOP, compute_dksh, grouped, words},
    support::{pack_code, translate, valid},
};

const COMPUTE: StageSetup = StageSetup::Compute { block: Some([64, 1, 1]), shared_bytes: 0, local_bytes: 0 };

fn raw(memory: &[u8], offset: u32) -> Result<Code, Error> {
    Maxwell::raw(&[RawProgram { memory, offset }], GuestDriver::Nvn, COMPUTE)
}

fn error_of(listing: &str) -> String {
    let code = Maxwell::dksh(&compute_dksh(&[words(listing), vec![EXIT]].concat(), &[])).unwrap();
    translate(&code, &Options::default(), |_| None).unwrap_err().to_string()
}

#[test]
fn a_program_is_the_same_wherever_it_lies_and_whatever_follows_it() {
    let program = grouped(&words(
        "e260000001800040 CAL next+0x18
         e30000000000000f @P0 EXIT
         e30000000007000f EXIT
         010000000077f004 MOV32I R4, 0x7
         e32000000007000f RET
         50b0000000070000 NOP CC.F",
    ));
    let code = raw(&program, 0).unwrap();
    assert_eq!(raw(&[&program[..], &[0xab; 4099]].concat(), 0x1230).unwrap(), code);
    assert_eq!(raw(&[&program[..], &program].concat(), 0).unwrap(), code);
    assert!(Maxwell::disassemble(&code).unwrap().contains("/*0028*/ MOV32I R4, 0x7"));
    assert!(raw(&program[..32], 0).unwrap_err().to_string().contains("does not end"));
}

#[test]
fn a_program_with_a_jump_table_ends_at_either_branch_to_itself() {
    let jump = words("e2500ffffe87000f BRX R0 -0x18")[0];
    for end in words("e2400fffff87000f BRA next-0x8\ne2400fffff07000f BRA next-0x10") {
        let program = grouped(&[jump, NOP, EXIT, end]);
        assert_eq!(raw(&program.repeat(2), 0).unwrap(), raw(&program, 0).unwrap());
    }
}

#[test]
fn an_absolute_jump_follows_the_program() {
    let program = grouped(&words(
        "e21000010187000f JMP 0x1018
         e3a0000000070000 BPT.DRAIN_ILLEGAL
         e30000000007000f EXIT",
    ));
    valid(&raw(&program, 0x1000).unwrap(), &Options::default(), |_| None);
}

/// Stored code must be read for ever, so its encoding must never change.
#[test]
fn the_stored_form_is_stable() {
    let code = Maxwell::dksh(&compute_dksh(&[EXIT], &[1, 2, 3, 4])).unwrap();
    let (setup, header) = ([0, 0, 3, 1, 64, 1, 1, 0x80, 8, 64], [0; 20]);
    let expected = [&setup[..], &header, &[1, 32], &grouped(&[EXIT]), &[0, 1, 1, 4, 1, 2, 3, 4]].concat();
    assert_eq!(code, Code { translator: "maxwell".into(), stage: Stage::Compute, bytes: expected });
}

#[test]
fn a_header_must_fit_its_setup() {
    let memory = Header::of(Stage::Fragment).before(&[EXIT]);
    let error = Maxwell::raw(&[RawProgram { memory: &memory, offset: 0 }], GuestDriver::Nvn, StageSetup::HeaderOnly);
    assert!(error.unwrap_err().to_string().contains("Fragment"));
}

#[test]
fn an_error_names_the_instruction_and_its_address() {
    let error = error_of("50b0000000070000 NOP CC.F\n5c48080000170004 SHL.X R4, R0, R1");
    assert!(error.contains("`SHL.X R4, R0, R1` at 0x10"), "{error}");
    assert!(error_of("e3a0000000070000 BPT.DRAIN_ILLEGAL").contains("`BPT` at 0x8"));
    assert!(error_of("50b0000000000000 @P0 NOP CC.F\n5b6403800ff7ff07 ISETP.EQ.U32.AND P0, PT, RZ, RZ, PT\nf0f800000000000f @P0 SYNC").contains("nothing on the stack"));
    assert!(error_of("deb80000a0170004 TEX.B R4, R0, R1, 0x0, 2D, 0x1").contains("handle is not from a constant bank"));
}

#[test]
fn a_modifier_that_the_device_lacks_is_reported() {
    let program = [words("5998010000170004 FFMA.RZ R4, R0, R1, R2"), vec![EXIT]].concat();
    let translation = valid(&Maxwell::dksh(&compute_dksh(&program, &[])).unwrap(), &Options::default(), |_| None);
    assert_eq!(translation.approximations, ["`FFMA.RZ R4, R0, R1, R2` at 0x8, and any like it, rounds to nearest"]);
}

#[test]
fn input_past_a_limit_is_refused() {
    assert!(matches!(raw(&grouped(&vec![NOP; 100_000]), 0), Err(Error::Limit { what: "bytes of code", .. })));
    // A function that calls itself, and a loop that pushes on every turn.
    assert!(error_of("e2600fffff800040 CAL next-0x8").contains("calls are inlined"));
    assert!(error_of("e290000000800000 SSY next+0x8\ne2400fffff07000f BRA next-0x10").contains("calls are inlined"));
}

#[test]
fn damaged_containers_and_stored_code_give_errors() {
    let cubin = &crate::cli::case("nvcc", "switch/dense")["shaders"][0];
    let kernel = cubin["kernel"].as_str().unwrap();
    let cubin = base64::Engine::decode(&base64::prelude::BASE64_STANDARD, cubin["cubin"].as_str().unwrap()).unwrap();
    assert_eq!(Maxwell::kernels(&cubin).unwrap(), [kernel]);
    assert!(Maxwell::cubin(&cubin, "other").unwrap_err().to_string().contains(kernel));
    let (dksh, stored) = (compute_dksh(&[EXIT], &[1, 2, 3, 4]), pack_code("features").remove(0));
    assert!((0..dksh.len()).all(|length| Maxwell::dksh(&dksh[..length]).is_err()));

    let mut random = fastrand::Rng::with_seed(1);
    let mut damaged = |bytes: &[u8]| {
        let mut bytes = bytes.to_vec();
        (0..4).for_each(|_| *random.choice(bytes.iter_mut()).unwrap() = random.u8(..));
        bytes
    };
    let mut refused = 0;
    for _ in 0..500 {
        let stored = Code { bytes: damaged(&stored.bytes), ..stored.clone() };
        for code in [Maxwell::cubin(&damaged(&cubin), kernel), Maxwell::dksh(&damaged(&dksh)), Ok(stored)] {
            let error = code.and_then(|code| translate(&code, &Options::default(), |_| Some(1.into()))).err();
            assert!(!matches!(error, Some(Error::InvalidIr(_))), "{error:?}");
            refused += usize::from(error.is_some());
        }
    }
    assert!(refused > 50);
}
