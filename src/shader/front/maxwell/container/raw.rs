//! Code as an emulator finds it in guest memory, where nothing says how long it is.

use super::Reader;
use crate::shader::{
    Error,
    front::maxwell::{
        decode::{ALWAYS, Decoder, Field, Op, PT},
        header::Header,
        program::{GuestDriver, MAX_CODE_BYTES, Part, Program, StageSetup},
    },
};

/// A program in guest memory.
#[derive(Clone, Copy, Debug)]
pub struct RawProgram<'a> {
    /// Guest memory from the program's header on, or from its first word if it is a compute program. Whatever follows
    /// the program is ignored.
    pub memory: &'a [u8],
    /// Where `memory` starts in the guest's code segment. Only absolute jumps depend on it.
    pub offset: u32,
}

/// The first of `parts` ends where the second starts; only a vertex stage has two.
pub fn read<'a>(parts: &[RawProgram<'a>], driver: GuestDriver, setup: StageSetup) -> Result<Program<'a>, Error> {
    let mut program = Program { driver, setup, header: Header::default(), parts: Vec::new(), banks: Vec::new() };
    for part in parts {
        let memory = Reader { bytes: part.memory, name: "program" };
        let mut start = 0;
        if !matches!(setup, StageSetup::Compute { .. }) {
            let header = Header::read(&memory.array(0)?);
            program.header = if program.parts.is_empty() { header } else { header.after(program.header) };
            start = Header::BYTES as u32;
        }
        program.parts.push(delimit(memory.from(start)?.bytes, part.offset.wrapping_add(start))?);
    }
    Ok(program)
}

/// Finds the end of the code that `memory` starts with: the first instruction that control cannot pass, and that no
/// earlier one names an address beyond.
///
/// The targets of an indirect jump are not in the code. After one, the end is the branch to itself that compilers put
/// there, or the first word that is no instruction.
pub fn delimit(memory: &[u8], origin: u32) -> Result<Part<'_>, Error> {
    let memory = &memory[..memory.len() / 32 * 32];
    let (mut furthest, mut indirect, mut absolute) = (0, false, false);
    let mut last_stop = None;
    for instruction in Decoder::get().instructions(&memory[..memory.len().min(MAX_CODE_BYTES)]) {
        let (op, address) = (instruction.op(), instruction.address);
        let names_address = op.pushes() || matches!(op, Op::Bra | Op::Brx);
        absolute |= names_address && !instruction.encodes(Field::Target);
        indirect |= op == Op::Brx;
        let target = (names_address && op != Op::Brx).then(|| instruction.target(origin));
        furthest = furthest.max(target.unwrap_or(0));
        let certain = instruction.guard() == PT && instruction.get(Field::Condition) == ALWAYS;
        let stops = op.pops() || matches!(op, Op::Bra | Op::Brx | Op::Kil);
        if stops && certain && address >= furthest {
            last_stop = Some(address);
            // A discarded fragment goes on as a helper, so compilers put code after a `KIL`.
            // The first instruction of a group names itself by the scheduling word before it.
            let names_itself = |target| target == address || address % 32 == 8 && target == address - 8;
            if !indirect && op != Op::Kil || op == Op::Bra && target.is_some_and(names_itself) {
                break;
            }
        } else if op == Op::Illegal && last_stop.is_some_and(|stop| stop >= furthest) {
            break;
        }
    }
    match last_stop.filter(|&stop| stop >= furthest) {
        Some(stop) => {
            Ok(Part { code: &memory[..(stop as usize + 32) / 32 * 32], origin: if absolute { origin } else { 0 } })
        }
        None if memory.len() > MAX_CODE_BYTES => Err(Error::Limit { what: "bytes of code", limit: MAX_CODE_BYTES }),
        None => Err(Error::Malformed(format!("the program does not end within its {} bytes", memory.len()))),
    }
}
