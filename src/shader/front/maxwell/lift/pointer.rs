//! Global memory. An address that is a sum with one of the driver's buffer addresses is an offset into that buffer.
//! Any other is looked up in the host's map of guest memory.

use rustc_hash::FxHashMap;

use super::{Lifted, Lifter, constant::BankRead, emit, memory::Address};
use crate::shader::{
    Source,
    front::maxwell::{
        convention::Contents,
        decode::{Field, Instruction},
    },
    ir::{Hint, Op, Storage, Type, Value},
};

/// The most values that one trace looks at.
const BUDGET: u32 = 64;

#[derive(Default)]
pub struct Pointers {
    /// What the addresses that were traced so far came from, so that a long chain of sums is followed once.
    traced: FxHashMap<Value, Option<Base>>,
    /// The phis of loops that were open when a trace passed through them, and the base that each had on entry.
    assumed: Vec<(Value, Base)>,
    /// Whether to stop at those phis, because an earlier attempt assumed wrongly.
    pub distrusts_loops: bool,
}

/// The lower word of a buffer's address.
#[derive(Clone, Copy, PartialEq, Eq)]
struct Base {
    read: BankRead,
    /// The word itself, if it is in an indexed table. Any other can be read again.
    word: Option<Value>,
    sized: bool,
}

impl Lifter<'_, '_> {
    /// The buffer address that `value` is an offset from. `within` holds the phis being followed, with their bases.
    fn base_of(&mut self, value: Value, within: &mut Vec<(Value, Base)>, budget: &mut u32) -> Option<Base> {
        let value = self.uncast(value);
        if let Some(&(_, base)) = within.iter().find(|(phi, _)| *phi == value) {
            return Some(base);
        }
        if let Some(&base) = self.memory.pointers.traced.get(&value) {
            return base;
        }
        *budget = budget.checked_sub(1)?;
        if let Some(read) = self.bank_read(value) {
            let table = self.program.driver.table_at(self.stage, read.place)?;
            let Contents::Addresses { sized } = table.contents else { return None };
            let is_lower_word = (u32::from(read.place.offset) - table.offsets.start) % table.stride == 0;
            return is_lower_word.then_some(Base { read, word: read.plus.and(Some(value)), sized });
        }
        match (self.b.inst(value).op, self.b.operands(value)) {
            (Op::IAdd, &[a, b]) => self.base_of(a, within, budget).xor(self.base_of(b, within, budget)),
            (Op::ISub, &[a, b]) => {
                self.base_of(a, within, budget).filter(|_| self.base_of(b, within, budget).is_none())
            }
            (Op::Copy, &[a]) => self.base_of(a, within, budget),
            (Op::Select, &[_, a, b]) => {
                self.base_of(a, within, budget).filter(|&a| self.base_of(b, within, budget) == Some(a))
            }
            (Op::Phi, &[first, ..]) => {
                let in_loop = self.b.inst(self.b.inst(value).region).op == Op::Loop;
                // An index may not be in scope after the join.
                let base = self.base_of(first, within, budget).filter(|base| base.word.is_none())?;
                if in_loop {
                    self.memory.pointers.assumed.push((value, base));
                    return (!self.memory.pointers.distrusts_loops).then_some(base);
                }
                self.all_edges_have(value, base, within, budget).then_some(base)
            }
            _ => None,
        }
    }

    fn all_edges_have(&mut self, phi: Value, base: Base, within: &mut Vec<(Value, Base)>, budget: &mut u32) -> bool {
        within.push((phi, base));
        let agree = (1..self.b.operands(phi).len())
            .all(|edge| self.base_of(self.b.operands(phi)[edge], within, budget) == Some(base));
        within.pop();
        agree
    }

    /// Whether every pointer that a loop changes stays in its buffer. Known only once the loops are closed.
    pub fn pointers_stay_in_their_buffers(&mut self) -> bool {
        let mut checked = rustc_hash::FxHashSet::default();
        while let Some((phi, base)) = self.memory.pointers.assumed.pop() {
            if checked.insert(phi) && !self.all_edges_have(phi, base, &mut Vec::new(), &mut { BUDGET }) {
                return false;
            }
        }
        true
    }

    /// The address in its storage buffer of an access that can be traced to one.
    fn traced_address(&mut self, i: &Instruction) -> Option<Address> {
        let mut lower = self.operand(i.a(), Type::U32);
        let mut base = self.base_of(lower, &mut Vec::new(), &mut { BUDGET });
        if base.is_none() && self.program.driver.has_buffer_addresses() {
            lower = self.decided(lower);
            base = self.base_of(lower, &mut Vec::new(), &mut { BUDGET });
        }
        self.memory.pointers.traced.insert(self.uncast(lower), base);
        let Base { read, word, sized } = base?;
        let element = self.table_element(i, read);
        let block = self.b.buffer_type(Type::U32, 0);
        let ty = self.array_of(block, element.indexed.map(|(_, length)| length));
        let variable =
            self.descriptor(Storage::Buffer, ty, Source::Pointer { at: element.at, stride: element.stride, sized });
        let word = word.unwrap_or_else(|| self.constant(read.place));
        // The host binds the buffer from its address rounded down.
        let bound_at =
            emit!(self, and(bitcast((Type::U32), word), (self.b.options().storage_alignment.max(4).wrapping_neg())));
        let bytes = emit!(self, iadd(isub(lower, bound_at), (i.signed(Field::Offset) as u32)));
        Some(Address { variable, element: element.indexed.map(|(index, _)| index), bytes, words: None })
    }

    /// Searches [`Source::MemoryMap`]. Gives whether `address` is in a range, and its offset in [`Source::Memory`].
    fn mapped(&mut self, [lower, upper]: [Value; 2]) -> (Value, Value) {
        let ty = self.b.buffer_type(Type::U32X4, 0);
        let map = self.descriptor(Storage::Buffer, ty, Source::MemoryMap);
        let row = |lifter: &mut Self, index: Value| {
            let member = lifter.b.u32(0);
            let row = lifter.b.load_at(map, &[member, index]);
            [0, 1, 2, 3].map(|lane| lifter.b.extract(row, lane))
        };
        // Row 0 is the header. The last range that starts at or below the address is among `count` rows from `first`.
        let header = self.b.u32(0);
        let [ranges, ..] = row(self, header);
        let [first, count] = self.temporaries;
        let start = emit!(self, umin(ranges, 1));
        self.b.write(first, start);
        self.b.write(count, ranges);
        self.b.begin_loop(&[first, count], Hint::None);
        let (from, left) = (self.b.read_as(first, Type::U32), self.b.read_as(count, Type::U32));
        let done = emit!(self, ule(left, 1));
        self.break_if(done);
        let half = emit!(self, ushr(left, 1));
        let middle = self.b.iadd(from, half);
        let [middle_lower, middle_upper, ..] = row(self, middle);
        let next = emit!(
            self,
            select(select(ieq(upper, middle_upper), uge(lower, middle_lower), ugt(upper, middle_upper)), middle, from)
        );
        let left = self.b.isub(left, half);
        self.b.write(first, next);
        self.b.write(count, left);
        self.b.end_loop();

        let found = self.b.read_as(first, Type::U32);
        let [start_lower, start_upper, size, offset] = row(self, found);
        let distance = self.b.isub(lower, start_lower);
        let is_near = emit!(self, ieq(isub(upper, start_upper), select(ult(lower, start_lower), 1, 0)));
        (emit!(self, land(land(is_near, ult(distance, size)), ine(ranges, 0))), self.b.iadd(offset, distance))
    }

    pub fn access_global(&mut self, i: &Instruction) -> Lifted {
        self.note_cache_policy(i);
        if let Some(address) = self.traced_address(i) {
            return self.transfer(i, address);
        }
        let address = self.wide_address(i);
        let (is_mapped, bytes) = self.mapped(address);
        let ty = self.b.buffer_type(Type::U32, 0);
        let variable = self.descriptor(Storage::Buffer, ty, Source::Memory);
        self.b.begin_if(is_mapped);
        self.transfer(i, Address { variable, element: None, bytes, words: None })?;
        self.b.begin_else();
        let zero = self.b.u32(0);
        i.destinations().for_each(|register| self.set(register, zero));
        self.b.end_if();
        Ok(())
    }
}
