//! A small guest GPU's instruction set.
//!
//! A shader has sixteen float registers. It starts with its input in the first four: a vertex's attribute, or a
//! fragment's varying. It ends with its position or its colour there, and a vertex's varying in the next four.

use vkiln::shader::{Error, GuestQuestion};

pub const REGISTERS: u8 = 16;
/// The size of the one constant bank.
pub const BANK_BYTES: u32 = 64;
/// Is the GPU set to invert the colours that it writes? That is guest state, and no part of the code.
pub const INVERTS: GuestQuestion = GuestQuestion::Host(0);

/// Four bytes: an opcode, then the operands in this order.
#[derive(Clone, Copy, Debug)]
pub enum Instruction {
    End,
    /// A register, and the word of the bank that it is set to.
    Load(u8, u8),
    /// The registers of a sum and of its terms.
    Add(u8, u8, u8),
    Subtract(u8, u8, u8),
    /// 0 times anything is 0, as on many older GPUs.
    Multiply(u8, u8, u8),
    /// The number of the instruction to go to, if the first of two registers is less than the second.
    JumpIfLess(u8, u8, u8),
}

impl Instruction {
    pub fn encode(self) -> [u8; 4] {
        match self {
            Self::End => [0; 4],
            Self::Load(to, word) => [1, to, word, 0],
            Self::Add(to, x, y) => [2, to, x, y],
            Self::Subtract(to, x, y) => [3, to, x, y],
            Self::Multiply(to, x, y) => [4, to, x, y],
            Self::JumpIfLess(target, x, y) => [5, target, x, y],
        }
    }

    pub fn decode(bytes: [u8; 4]) -> Result<Self, Error> {
        Ok(match bytes {
            [0, ..] => Self::End,
            [1, to @ ..REGISTERS, word, _] if u32::from(word) < BANK_BYTES / 4 => Self::Load(to, word),
            [2, to @ ..REGISTERS, x @ ..REGISTERS, y @ ..REGISTERS] => Self::Add(to, x, y),
            [3, to @ ..REGISTERS, x @ ..REGISTERS, y @ ..REGISTERS] => Self::Subtract(to, x, y),
            [4, to @ ..REGISTERS, x @ ..REGISTERS, y @ ..REGISTERS] => Self::Multiply(to, x, y),
            [5, target, x @ ..REGISTERS, y @ ..REGISTERS] => Self::JumpIfLess(target, x, y),
            _ => return Err(Error::Malformed(format!("{bytes:02x?} is not an instruction"))),
        })
    }
}
