//! Constant banks. A bank that the host binds is an array of `vec4`; one that came with the code is part of the module.

use rustc_hash::FxHashMap;

use super::{Lifted, Lifter, emit};
use crate::shader::{
    Place, Source,
    front::maxwell::{
        decode::{Field, Instruction},
        program::{BANK_BYTES, Program},
    },
    ir::{Op, Storage, Type, Value, Variable},
};

const RECENT_ROWS: usize = 32;

/// A word that was read from a bank: at `place`, plus a number of bytes that only the running program knows.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct BankRead {
    pub place: Place,
    pub plus: Option<Value>,
}

/// One bank, or an array of them, as a variable.
#[derive(Clone, Copy, Default)]
struct Bank {
    variable: Option<Value>,
    /// How many bytes of it the code may read.
    bytes: u32,
}

#[derive(Default)]
pub struct Banks {
    /// By number, of which an instruction holds five bits.
    single: [Bank; 32],
    /// Arrays of banks, by their first bank and their length.
    arrays: Vec<((u8, u32), Bank)>,
    /// How many uniform buffers they take.
    uniform_buffers: u32,
    /// Where each word that was read at a computed address came from.
    computed: FxHashMap<Value, BankRead>,
    /// The rows that were loaded last, by a hash of their place. One look here saves the builder four.
    recent: [Option<(Place, Value)>; RECENT_ROWS],
}

impl Lifter<'_, '_> {
    /// Declares a bank, or an array of them. Past the device's limit on uniform buffers, banks are storage buffers.
    #[cold]
    fn declare_banks(&mut self, bank: u8, count: Option<u32>) -> Value {
        let uniform_buffers = self.banks.uniform_buffers + count.unwrap_or(1);
        let options = self.b.options();
        let fits = uniform_buffers <= options.max_uniform_buffers;
        let bytes = if fits { options.max_uniform_bytes.min(BANK_BYTES) } else { BANK_BYTES };
        let block = self.b.buffer_type(Type::F32X4, bytes / 16);
        let ty = self.array_of(block, count);
        let variable = if fits {
            self.banks.uniform_buffers = uniform_buffers;
            Variable::new(Storage::Uniform, ty)
        } else {
            Variable::new(Storage::Buffer, ty)
        };
        self.bind(variable, Source::Bank { bank, bytes: 0 })
    }

    /// The variable of a bank that the host binds, whose first `bytes` bytes are about to be read.
    #[inline]
    fn bound_bank(&mut self, bank: u8, bytes: u32) -> Value {
        let Bank { variable, bytes: so_far } = self.banks.single[usize::from(bank)];
        let variable = variable.unwrap_or_else(|| self.declare_banks(bank, None));
        self.banks.single[usize::from(bank)] = Bank { variable: Some(variable), bytes: so_far.max(bytes) };
        variable
    }

    /// Tells the host how much of each bank is read.
    pub fn declare_bank_sizes(&mut self) {
        let most = self.b.options().max_uniform_bytes.min(BANK_BYTES);
        for Bank { variable, bytes: read } in
            self.banks.single.iter().chain(self.banks.arrays.iter().map(|array| &array.1))
        {
            if let Some(variable) = variable
                && let Some(Variable { binding: Some(binding), .. }) = self.b.declaration_mut(*variable)
                && let Source::Bank { bytes, .. } = &mut binding.source
            {
                *bytes = read.next_multiple_of(16).min(most);
            }
        }
    }

    /// The word at a fixed place, as a float unless it is a constant.
    pub fn constant(&mut self, Place { bank, offset }: Place) -> Value {
        let (offset, start) = (u32::from(offset), Place { bank, offset: offset & !15 });
        let recent = (offset as usize / 16 + usize::from(bank) * 13) % RECENT_ROWS;
        let row = match self.banks.recent[recent] {
            Some((place, row)) if place == start && self.b.is_in_scope(row) => row,
            _ => {
                if let Some(contents) = self.program.bank(bank) {
                    return self.b.u32(Program::word(contents, offset));
                }
                let (variable, index) = (self.bound_bank(bank, offset + 4), self.b.u32(offset / 16));
                let row = self.row(variable, index);
                self.banks.recent[recent] = Some((start, row));
                row
            }
        };
        self.b.extract(row, offset / 4 % 4)
    }

    fn row(&mut self, bank: Value, index: Value) -> Value {
        let member = self.b.u32(0);
        self.b.load_at(bank, &[member, index])
    }

    /// Where `value` was read from, if it is a word of a bank that the host binds.
    pub fn bank_read(&self, value: Value) -> Option<BankRead> {
        let value = self.uncast(value);
        self.banks.computed.get(&value).copied().or_else(|| {
            let [row] = self.made_by(Op::Extract, value)?;
            let [variable, _, index] = self.made_by(Op::Access, self.made_by::<1>(Op::Load, row)?[0])?;
            let bank = self.banks.single.iter().position(|bank| bank.variable == Some(variable))? as u8;
            let offset = self.known(index)?.checked_mul(16)? | (self.b.inst(value).immediate as u32 * 4);
            Some(BankRead { place: Place { bank, offset: offset.try_into().ok()? }, plus: None })
        })
    }

    /// The word `offset + plus` bytes into the block that `bank` points to.
    fn computed_word(&mut self, bank: Value, offset: u32, plus: Value) -> Value {
        if self.bounds(plus).zeros >= 4 {
            let rows = self.in_units(plus, 16);
            let row = emit!(self, iadd(rows, ((offset as i32 >> 4) as u32)));
            let row = self.row(bank, row);
            return self.b.extract(row, offset / 4 % 4);
        }
        let address = emit!(self, iadd(plus, offset));
        let indices = [self.b.u32(0), emit!(self, ushr(address, 4)), emit!(self, ubit_extract(address, 2, 2))];
        self.b.load_at(bank, &indices)
    }

    /// The word at a computed address of a bank that came with the code.
    fn embedded_word(&mut self, bank: u8, contents: &[u8], address: Value) -> Value {
        // One zero after the contents serves for every address past them.
        let words = contents.len().div_ceil(4) as u32;
        let variable = self.banks.single[usize::from(bank)].variable.unwrap_or_else(|| {
            let values: Vec<_> = (0..=words).map(|word| self.b.u32(Program::word(contents, word * 4))).collect();
            let ty = self.b.array_type(Type::U32, words + 1, 0);
            let initializer = Some(self.b.construct(ty, &values));
            self.b.variable(Variable { initializer, ..Variable::new(Storage::Private, ty) })
        });
        self.banks.single[usize::from(bank)].variable = Some(variable);
        let index = emit!(self, umin(ushr(address, 2), words));
        self.b.load_at(variable, &[index])
    }

    /// How many bytes of a bank a read at `offset + plus` may need.
    fn reach(&self, offset: u32, plus: Value) -> u32 {
        self.bounds(plus).largest.saturating_add_signed(offset as i32).saturating_add(4).min(BANK_BYTES)
    }

    /// The word `offset + plus` bytes into a bank, where `offset` is signed.
    pub fn bank_word(&mut self, bank: u8, offset: u32, plus: Value) -> Value {
        if let Some(plus) = self.known(plus) {
            return self.constant(Place { bank, offset: offset.wrapping_add(plus) as u16 & !3 });
        }
        if let Some(contents) = self.program.bank(bank) {
            let address = emit!(self, iadd(plus, offset));
            return self.embedded_word(bank, contents, address);
        }
        // An address has 16 bits, so a negative offset is also one in the upper half of the bank.
        let (start, rest) =
            if (offset as i32) < 0 { (0, emit!(self, and(iadd(plus, offset), 0xffff))) } else { (offset, plus) };
        let variable = self.bound_bank(bank, self.reach(start, rest));
        let word = self.computed_word(variable, start, rest);
        // A compiler may add a table's offset to the index in place of putting it in the instruction.
        let whole = self.made_with_constant(Op::IAdd, plus).filter(|&(_, more)| offset == 0 && more < BANK_BYTES);
        let (plus, offset) = whole.unwrap_or((plus, offset));
        self.note_read(word, Place { bank, offset: offset as u16 }, plus)
    }

    /// Remembers that `word` lies `plus` bytes after `place`, and gives it back.
    pub fn note_read(&mut self, word: Value, place: Place, plus: Value) -> Value {
        self.banks.computed.entry(word).or_insert(BankRead { place, plus: Some(plus) });
        word
    }

    /// The word `offset + plus` bytes into the bank `index` after `first`.
    fn word_of_any_bank(&mut self, first: u8, index: Value, offset: u32, plus: Value) -> Value {
        if let Some(index) = self.known(index) {
            return self.bank_word((u32::from(first) + index) as u8 % 32, offset, plus);
        }
        let to_end = u32::from(self.program.driver.banks(self.stage).saturating_sub(first)).max(1);
        let key = (first, to_end.min(self.bounds(index).largest.saturating_add(1)));
        let known = self.banks.arrays.iter().position(|array| array.0 == key);
        let at = known.unwrap_or(self.banks.arrays.len());
        if known.is_none() {
            self.banks.arrays.push((key, Bank::default()));
        }
        let Bank { variable, bytes } = self.banks.arrays[at].1;
        let variable = variable.unwrap_or_else(|| self.declare_banks(first, Some(key.1)));
        self.banks.arrays[at].1 = Bank { variable: Some(variable), bytes: bytes.max(self.reach(offset, plus)) };
        let bank = self.element(variable, Some(index));
        self.computed_word(bank, offset, plus)
    }

    pub fn ldc(&mut self, i: &Instruction) -> Lifted {
        let (bank, register) = (i.get(Field::Bank) as u8, self.operand(i.a(), Type::U32));
        // Both indexed modes add the register's upper half to the bank's number. `.IL` first adds the offset to it.
        let (register, offset) = match (i.get(Field::BankMode), i.signed(Field::Offset) as u32) {
            (1, offset) => (emit!(self, iadd(register, offset)), 0),
            (_, offset) => (register, offset),
        };
        let (index, plus) = match i.has(Field::BankMode) {
            true => (Some(self.field(register, 16, 16, false)), self.field(register, 0, 16, false)),
            false => (None, register),
        };
        let address = if i.get(Field::Size) < 4 { emit!(self, iadd(plus, offset)) } else { plus };
        self.load_words(i, address, |lifter, word| match (index, offset.wrapping_add(word * 4)) {
            (Some(index), offset) => lifter.word_of_any_bank(bank, index, offset, plus),
            (None, offset) => lifter.bank_word(bank, offset, plus),
        });
        Ok(())
    }
}
