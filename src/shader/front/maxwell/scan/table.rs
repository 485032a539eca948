//! The targets of an indirect jump.
//!
//! Compilers lower a dense switch to a bounds check, `SHL` by 2, `LDC` from a table in a constant bank, and `BRX`. The
//! check is an `IMNMX.U32` of the index, or an `ISETP.GT.U32` that branches round the jump.

use crate::shader::{
    Asker, Error, GuestQuestion, Place,
    front::maxwell::{
        decode::{Field, Instruction, Op, Operand, PT},
        program::{BANK_BYTES, Program},
    },
};

/// The most entries of one table.
const MAX_ENTRIES: u32 = 1024;
/// How many instructions before the jump are searched for its table.
const WINDOW: usize = 256;

/// The last instruction of `code` that writes `register`, and the code before it.
fn last_write(code: &[Instruction], register: u32) -> Option<(&Instruction, &[Instruction])> {
    let at = code.iter().rposition(|i| i.destinations().any(|written| written == register))?;
    Some((&code[at], &code[..at]))
}

/// The largest value of `index` that gets to the end of `code`.
fn largest_index(code: &[Instruction], index: u32) -> Option<u32> {
    const GREATER: u32 = 4;
    let unsigned_bound = |i: &Instruction, op| match i.b() {
        Operand::Immediate(bound) if i.op() == op && !i.has(Field::Signed) && i.get(Field::Pc) == PT => Some(bound),
        _ => None,
    };
    let write = last_write(code, index);
    if let Some(bound) = write.and_then(|(write, _)| unsigned_bound(write, Op::Imnmx)) {
        return Some(bound);
    }
    let leaves = code.iter().rposition(|i| i.guard() < PT && (i.op() == Op::Bra || i.op().pops()))?;
    let sets = |i: &Instruction| i.encodes(Field::Pd) && i.get(Field::Pd) == code[leaves].guard();
    let at = code[..leaves].iter().rposition(sets)?;
    let (check, checked) = (&code[at], code[at].get(Field::A));
    // A narrow index is checked through a masked copy.
    let copy = || last_write(&code[..at], checked).is_some_and(|(i, _)| i.op() == Op::Lop && i.get(Field::A) == index);
    let unchanged = write.is_none_or(|(_, before)| before.len() < at);
    let guards = unchanged && check.get(Field::IntTest) == GREATER && (checked == index || copy());
    unsigned_bound(check, Op::Isetp).filter(|_| guards)
}

/// Where the table of `jump` starts, and how many entries it has, if `code` shows that.
fn find(code: &[Instruction], jump: &Instruction) -> Option<(Place, Option<u32>)> {
    let code = &code[code.len().saturating_sub(WINDOW)..];
    let (load, code) = last_write(code, jump.get(Field::A)).filter(|(i, _)| i.op() == Op::Ldc)?;
    let place = Place { bank: load.get(Field::Bank) as u8, offset: load.get(Field::Offset) as u16 };
    let shift =
        last_write(code, load.get(Field::A)).filter(|(i, _)| i.op() == Op::Shl && i.b() == Operand::Immediate(2));
    let largest = shift.and_then(|(shift, code)| largest_index(code, shift.get(Field::A)));
    Some((place, largest.map(|largest| largest.saturating_add(1))))
}

/// The entries of the table that `jump` goes through, which follows `code`. `is_target` says whether an entry leads to
/// an instruction: a table without a bounds check ends at the first that does not.
pub fn entries(
    code: &[Instruction],
    jump: &Instruction,
    program: &Program<'_>,
    asker: &mut Asker<'_>,
    is_target: impl Fn(u32) -> bool,
) -> Result<Vec<u32>, Error> {
    let (table, length) = find(code, jump).ok_or_else(|| jump.unimplemented("its target is not read from a table"))?;
    if length.is_some_and(|length| length > MAX_ENTRIES) {
        return Err(Error::Limit { what: "entries in a jump table", limit: MAX_ENTRIES as usize });
    }
    let offsets = |length| (u32::from(table.offset)..BANK_BYTES).step_by(4).take(length as usize);
    match (program.bank(table.bank), length) {
        (Some(bank), Some(length)) => Ok(offsets(length).map(|offset| Program::word(bank, offset)).collect()),
        (Some(bank), None) => {
            let within = offsets(MAX_ENTRIES).take_while(|&offset| (offset as usize) < bank.len());
            Ok(within.map(|offset| Program::word(bank, offset)).take_while(|&entry| is_target(entry)).collect())
        }
        (None, _) => {
            let length = match length {
                Some(length) => Some(length),
                None => asker.require([GuestQuestion::TableLength(table)])?[0].known(),
            };
            let length = length.ok_or_else(|| jump.unimplemented("neither code nor host gives its table's length"))?;
            let words = offsets(length.min(MAX_ENTRIES)).map(|offset| Place { offset: offset as u16, ..table });
            Ok(asker.require(words.map(GuestQuestion::Word))?.into_iter().map(|answer| answer.0).collect())
        }
    }
}
