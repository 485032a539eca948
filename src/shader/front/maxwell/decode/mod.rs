//! From a 64-bit word to an [`Instruction`] whose fields are read by name.
//!
//! Code comes in groups of four words: one that schedules, which changes no result, and three instructions.

mod effect;
mod field;
mod table;
mod text;

use std::sync::LazyLock;

pub use field::Field;
pub use table::Op;
use table::{ROWS, Row};

use crate::shader::{Error, Place};

/// The register that reads as zero and drops what is written to it.
pub const RZ: u32 = 255;
/// The predicate that is always true.
pub const PT: u32 = 7;
/// The test of the condition code that always holds.
pub const ALWAYS: u32 = 15;

/// The opcodes are told apart by this many leading bits.
const INDEX_BITS: u32 = 14;
/// The sign of a short immediate lies apart from its other bits.
const SIGN_BIT: u32 = 56;

impl Op {
    /// Whether it names an address and puts an entry on the reconvergence stack.
    pub fn pushes(self) -> bool {
        matches!(self, Op::Cal | Op::Ssy | Op::Pbk | Op::Pcnt | Op::Pret | Op::Plongjmp | Op::Pexit)
    }

    /// Whether it may read the registers of other threads, so that a discarded fragment must still run.
    pub fn needs_quad(self) -> bool {
        matches!(self, Op::Tex | Op::Texs | Op::Tmml | Op::Shfl | Op::Fswzadd)
    }

    /// Whether it uses the sampler of a handle, and not only its image.
    pub fn samples(self) -> bool {
        matches!(self, Op::Tex | Op::Texs | Op::Tld4 | Op::Tld4s | Op::Txd | Op::Tmml)
    }

    /// Whether it goes where an entry of the reconvergence stack says.
    pub fn pops(self) -> bool {
        matches!(self, Op::Sync | Op::Brk | Op::Cont | Op::Ret | Op::Longjmp | Op::Exit)
    }
}

/// Where an encoding keeps its operands B and C.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Form {
    /// Both are registers.
    R,
    /// B is in a constant bank.
    C,
    /// C is in a constant bank, and B takes its register field.
    Rc,
    /// B is a signed 20-bit integer.
    I,
    /// B is an unsigned 6-bit integer.
    I6,
    /// B is a 16-bit integer.
    I16,
    /// B is a 32-bit integer.
    I32,
    /// B is the top 20 bits of a float.
    F,
    /// B is a whole float.
    F32,
    /// B is the top 20 bits of a double.
    F64,
    /// B is the top 10 bits of each of two halves.
    H,
    /// B is two whole halves.
    H32,
}

/// A source operand.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Operand {
    Register(u32),
    Constant(Place),
    /// The 32 bits that the immediate stands for; of a double, the upper ones.
    Immediate(u32),
}

/// One form of one row of the table.
pub struct Encoding {
    op: Op,
    form: Form,
    /// The bits of each field. There are none where the encoding lacks the field, which then reads as 0.
    fields: [u64; Field::ALL.len()],
    syntax: &'static str,
    /// Which bits are the opcode, and their value.
    opcode: (u64, u64),
}

/// A field in a syntax, with its position and its width where those are given.
type Mention = (Field, Option<u8>, Option<u8>);

/// Splits a syntax into literal texts, each with the `Field@bit:width` that follows it, if any.
fn pieces(syntax: &str) -> impl Iterator<Item = (&str, Option<Mention>)> {
    fn number_after(text: &str, separator: char) -> (&str, Option<u8>) {
        text.split_once(separator).map_or((text, None), |(rest, number)| (rest, number.parse().ok()))
    }
    syntax.split('}').map(|piece| {
        let Some((literal, field)) = piece.split_once('{') else { return (piece, None) };
        let (field, width) = number_after(field, ':');
        let (name, bit) = number_after(field, '@');
        let field = Field::ALL.iter().find(|field| field.1 == name).expect("the table names only known fields").0;
        (literal, Some((field, bit, width)))
    })
}

impl Encoding {
    fn all_of(row: &'static Row) -> impl Iterator<Item = Self> {
        let mut fields = [0_u64; Field::ALL.len()];
        for (field, bit, width) in pieces(row.syntax).filter_map(|(_, field)| field) {
            let (_, _, usual_bit, usual_width, _) = Field::ALL[field as usize];
            if fields[field as usize] == 0 {
                let shift = bit.or(usual_bit).expect("a field without a usual position is placed by its row");
                fields[field as usize] = ((1 << width.unwrap_or(usual_width)) - 1) << shift;
            }
        }
        let covered = fields.iter().fold(0, |covered, bits| covered | bits);
        row.forms.iter().map(move |&(form, top)| {
            let sign = u64::from(matches!(form, Form::I | Form::I6 | Form::F | Form::F64 | Form::H)) << SIGN_BIT;
            let mask = !(u64::MAX >> row.opcode_bits) & !covered & !sign;
            Self { op: row.op, form, fields, syntax: row.syntax, opcode: (mask, u64::from(top) << 48) }
        })
    }
}

/// The table, indexed by the leading bits of a word.
pub struct Decoder {
    encodings: Vec<Encoding>,
    index: Box<[u16; 1 << INDEX_BITS]>,
}

impl Decoder {
    /// The one decoder, built on first use.
    pub fn get() -> &'static Self {
        static DECODER: LazyLock<Decoder> = LazyLock::new(Decoder::new);
        &DECODER
    }

    fn new() -> Self {
        let mut encodings: Vec<_> = ROWS.iter().flat_map(Encoding::all_of).collect();
        encodings.sort_by_key(|encoding| encoding.opcode.0.count_ones());
        let mut index = Box::new([0; 1 << INDEX_BITS]);
        for (number, encoding) in (0..).zip(&encodings).skip(1) {
            let [free, value] =
                [!encoding.opcode.0, encoding.opcode.1].map(|bits| (bits >> (64 - INDEX_BITS)) as usize);
            let subsets = std::iter::successors(Some(free), |&subset| subset.checked_sub(1).map(|less| less & free));
            subsets.for_each(|subset| index[value | subset] = number);
        }
        Self { encodings, index }
    }

    /// The instruction that `word` encodes, which lies `address` bytes into its program.
    #[inline]
    pub fn decode(&'static self, word: u64, address: u32) -> Instruction {
        let encoding = &self.encodings[usize::from(self.index[(word >> (64 - INDEX_BITS)) as usize])];
        Instruction { word, encoding, address }
    }

    /// The instructions of the whole groups of `code`, in order of address.
    pub fn instructions(&'static self, code: &[u8]) -> impl Iterator<Item = Instruction> {
        let words = code.as_chunks().0;
        (0..words.len() / 4 * 3).map(|index| {
            let at = index + index / 3 + 1;
            self.decode(u64::from_le_bytes(words[at]), at as u32 * 8)
        })
    }
}

/// A word, with the encoding that says how to read it.
#[derive(Clone, Copy)]
pub struct Instruction {
    word: u64,
    encoding: &'static Encoding,
    /// Bytes from the start of the code.
    pub address: u32,
}

impl Instruction {
    #[inline]
    pub fn op(&self) -> Op {
        self.encoding.op
    }

    #[inline]
    pub fn form(&self) -> Form {
        self.encoding.form
    }

    /// Whether the encoding has this field at all.
    #[inline]
    pub fn encodes(&self, field: Field) -> bool {
        self.encoding.fields[field as usize] != 0
    }

    /// The value of a field, or 0 where the encoding lacks it.
    #[inline]
    pub fn get(&self, field: Field) -> u32 {
        let bits = self.encoding.fields[field as usize];
        (self.word & bits).wrapping_shr(bits.trailing_zeros()) as u32
    }

    /// Whether a field is there and not zero.
    #[inline]
    pub fn has(&self, field: Field) -> bool {
        self.word & self.encoding.fields[field as usize] != 0
    }

    /// The value of a field in two's complement.
    pub fn signed(&self, field: Field) -> i32 {
        let unused = 32 - self.encoding.fields[field as usize].count_ones();
        (self.get(field) as i32).wrapping_shl(unused).wrapping_shr(unused)
    }

    /// The predicate that decides whether the instruction runs; bit 3 negates it.
    #[inline]
    pub fn guard(&self) -> u32 {
        if self.op().pushes() || self.op() == Op::Quads { PT } else { self.bits(16, 4) }
    }

    /// Whether its test of the condition code can ever hold. The tests that `VOTE.VTG` feeds ask whether the GPU has
    /// already culled the primitive, and nothing is culled before a host's vertex stage has run.
    pub fn may_hold(&self) -> bool {
        !matches!(self.get(Field::Condition), 0 | 24..=29)
    }

    /// The first source.
    #[inline]
    pub fn a(&self) -> Operand {
        Operand::Register(self.get(Field::A))
    }

    /// The second source.
    #[inline(always)]
    pub fn b(&self) -> Operand {
        let sign = self.bits(SIGN_BIT, 1);
        Operand::Immediate(match self.form() {
            Form::R => return Operand::Register(self.get(Field::B)),
            Form::Rc => return Operand::Register(self.get(Field::C)),
            Form::C => return self.constant(),
            Form::I => self.bits(20, 19) | sign.wrapping_neg() << 19,
            Form::I6 => self.bits(20, 6),
            Form::I16 => self.bits(20, 16),
            Form::I32 | Form::F32 | Form::H32 => self.bits(20, 32),
            Form::F | Form::F64 => self.bits(20, 19) << 12 | sign << 31,
            Form::H => self.bits(20, 10) << 6 | self.bits(30, 9) << 22 | sign << 31,
        })
    }

    /// The third source.
    #[inline]
    pub fn c(&self) -> Operand {
        if self.form() == Form::Rc { self.constant() } else { Operand::Register(self.get(Field::C)) }
    }

    /// The address that a branch, a call or a push names, in code that the guest keeps at `origin`.
    pub fn target(&self, origin: u32) -> u32 {
        if self.encodes(Field::Target) {
            (self.address + 8).wrapping_add_signed(self.signed(Field::Target))
        } else {
            self.get(Field::Imm).wrapping_sub(origin)
        }
    }

    /// The error for an instruction that the translator does not model, for the given reason.
    #[cold]
    pub fn unimplemented(&self, reason: &str) -> Error {
        Error::Unimplemented(format!("`{self}` at {:#x}: {reason}", self.address))
    }

    /// The error for an instruction that no GPU could run, for the given reason.
    #[cold]
    pub fn malformed(&self, reason: &str) -> Error {
        Error::Malformed(format!("`{self}` at {:#x}: {reason}", self.address))
    }

    /// The error for a field whose value means nothing.
    #[cold]
    pub fn invalid(&self) -> Error {
        self.malformed("no such instruction exists")
    }

    #[inline]
    fn bits(&self, shift: u32, width: u32) -> u32 {
        (self.word >> shift & ((1 << width) - 1)) as u32
    }

    #[inline]
    fn constant(&self) -> Operand {
        Operand::Constant(Place { bank: self.bits(34, 5) as u8, offset: (self.bits(20, 14) * 4) as u16 })
    }
}
