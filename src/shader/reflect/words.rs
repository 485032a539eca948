//! A view of one instruction, and the byte order of SPIR-V files.

use rspirv::spirv::{MAGIC_NUMBER, Op};

use crate::shader::Error;

/// Words before the first instruction: magic number, version, generator, id bound and a reserved word.
pub(crate) const HEADER_WORDS: usize = 5;

/// Returns an [`Error::Malformed`] with a formatted reason.
macro_rules! malformed {
    ($($reason:tt)*) => {
        return Err($crate::shader::Error::Malformed(format!($($reason)*)))
    };
}
pub(crate) use malformed;

/// One instruction of a module.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Inst<'a> {
    /// All its words, the opcode's included.
    pub words: &'a [u32],
    /// Where it starts in the module.
    pub at: usize,
}

impl<'a> Inst<'a> {
    /// The instruction that starts at word `at`, unless it is empty or overruns the module.
    #[inline]
    pub fn at(module: &'a [u32], at: usize) -> Option<Self> {
        let length = (*module.get(at)? >> 16) as usize;
        module.get(at..at + length).filter(|words| !words.is_empty()).map(|words| Self { words, at })
    }

    /// Its opcode. One that is newer than our grammar reads as `Nop`.
    #[inline]
    pub fn op(self) -> Op {
        Op::from_u32(self.word(0) & 0xffff).unwrap_or(Op::Nop)
    }

    /// A word, counted from the opcode's. Past the end it is 0, which is never an id.
    #[inline]
    pub fn word(self, index: usize) -> u32 {
        self.words.get(index).copied().unwrap_or(0)
    }

    /// The words from `index` on.
    #[inline]
    pub fn tail(self, index: usize) -> &'a [u32] {
        self.words.get(index..).unwrap_or_default()
    }

    /// Where the next instruction starts.
    #[inline]
    pub fn end(self) -> usize {
        self.at + self.words.len()
    }

    /// The string that starts at word `index`, and the index of the word after it.
    pub fn string(self, index: usize) -> Result<(String, usize), Error> {
        let bytes = self.tail(index).iter().flat_map(|word| word.to_le_bytes());
        let text: Vec<u8> = bytes.take_while(|&byte| byte != 0).collect();
        let next = index + text.len() / 4 + 1;
        match String::from_utf8(text) {
            Ok(text) if next <= self.words.len() => Ok((text, next)),
            _ => malformed!("the string of Op{:?} at word {} has no end, or is not UTF-8", self.op(), self.at),
        }
    }
}

/// The instructions from word `at` to the end of a module whose lengths have been checked.
#[inline]
pub(crate) fn instructions(module: &[u32], at: usize) -> impl Iterator<Item = Inst<'_>> {
    std::iter::successors(Inst::at(module, at), |inst| Inst::at(module, inst.end()))
}

/// Appends an instruction.
pub(crate) fn push(words: &mut Vec<u32>, op: Op, operands: &[u32]) {
    words.push((operands.len() as u32 + 1) << 16 | op as u32);
    words.extend_from_slice(operands);
}

/// The words of a SPIR-V file in either byte order.
pub(crate) fn from_bytes(bytes: &[u8]) -> Result<Vec<u32>, Error> {
    let (words, []) = bytes.as_chunks() else { malformed!("{} bytes are not whole SPIR-V words", bytes.len()) };
    Ok(if words.first() == Some(&MAGIC_NUMBER.to_be_bytes()) {
        words.iter().map(|&word| u32::from_be_bytes(word)).collect()
    } else {
        words.iter().map(|&word| u32::from_le_bytes(word)).collect()
    })
}
