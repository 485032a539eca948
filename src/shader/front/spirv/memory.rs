//! Loads, stores and the instructions that make pointers.

use rspirv::spirv::{MemoryAccess, Op as S};

use super::lifter::{Def, Lifter, Slot};
use super::reference::{Place, Reference, Root};
use super::refuse;
use crate::shader::Error;
use crate::shader::ir::{Decoration, Type, Uniformity, Value};
use crate::shader::reflect::{Inst, deeper};

impl<'a> Lifter<'_, 'a> {
    pub fn memory_instruction(&mut self, inst: Inst<'a>) -> Result<Def, Error> {
        let pointer = self.reference(inst.word(3))?;
        Ok(match inst.op() {
            S::AccessChain | S::InBoundsAccessChain => {
                let indices = self.values(inst.tail(4))?;
                self.descend(&pointer, &indices)?.into()
            }
            S::Load if self.index.definition(inst.word(1)).op() == S::TypePointer => {
                refuse!("a pointer held in memory")
            }
            // An image is loaded where it is consumed.
            S::Load if self.is_reference_type(inst.word(1))? => Def::Reference(pointer),
            S::Load => {
                self.demand(&pointer, inst.word(4));
                let ty = self.ty(inst.word(1))?;
                self.load(&pointer, ty)?.into()
            }
            _ => {
                let length = self.reach(&pointer, |this, place, uniformity| {
                    let block = this.pointer(place, uniformity)?;
                    Ok(this.b.array_length(block))
                });
                length?.into()
            }
        })
    }

    /// `OpStore` and `OpCopyMemory`.
    pub fn write_instruction(&mut self, inst: Inst<'a>) -> Result<(), Error> {
        let target = self.reference(inst.word(1))?;
        self.demand(&target, inst.word(3));
        let value = if inst.op() == S::Store {
            self.value(inst.word(2))?
        } else {
            let source = self.reference(inst.word(2))?;
            // A second mask, after the first one's operands, is the source's alone.
            let operands = MemoryAccess::ALIGNED | MemoryAccess::MAKE_POINTER_AVAILABLE;
            let second = 4 + (inst.word(3) & operands.bits()).count_ones() as usize;
            self.demand(&source, inst.word(3) | inst.word(second));
            let pointer_type = self.index.definition(self.index.definition(inst.word(2)).word(1));
            let ty = self.ty(pointer_type.word(3))?;
            self.load(&source, ty)?
        };
        self.store(&target, value)
    }

    /// Moves what one access demands of memory to its variable, where the IR keeps it.
    fn demand(&mut self, pointer: &Reference, operands: u32) {
        let operands = MemoryAccess::from_bits_truncate(operands);
        if operands.contains(MemoryAccess::VOLATILE) {
            self.qualify(pointer, &[Decoration::Volatile]);
        }
        if operands.contains(MemoryAccess::NON_PRIVATE_POINTER) {
            self.qualify(pointer, &[Decoration::Coherent]);
        }
    }

    fn load(&mut self, pointer: &Reference, ty: Type) -> Result<Value, Error> {
        self.reach(pointer, |this, place, uniformity| this.load_place(place, uniformity, ty, 0))
    }

    pub fn store(&mut self, pointer: &Reference, value: Value) -> Result<(), Error> {
        let write = |this: &mut Self, place: &Place, uniformity| this.store_place(place, uniformity, value, 0);
        self.reach(pointer, |this, place, uniformity| write(this, place, uniformity).map(|()| Value::NONE)).map(drop)
    }

    fn load_place(&mut self, place: &Place, uniformity: Uniformity, ty: Type, depth: usize) -> Result<Value, Error> {
        if let Root::Register(register) = place.root {
            let whole = self.b.read(register);
            return Ok(match self.lane(place) {
                None => whole,
                Some(Ok(lane)) => self.b.extract(whole, lane),
                Some(Err(index)) => self.b.extract_at(whole, index),
            });
        }
        if place.ty == ty {
            let pointer = self.pointer(place, uniformity)?;
            return Ok(self.b.load(pointer));
        }
        let parts = self.map_parts(ty, |this, number, ty| {
            let part = this.part(place, number)?;
            this.load_place(&part, uniformity, ty, deeper(depth)?)
        })?;
        Ok(self.b.construct(ty, &parts))
    }

    fn store_place(&mut self, place: &Place, uniformity: Uniformity, value: Value, depth: usize) -> Result<(), Error> {
        let ty = self.b.type_of(value);
        if let Root::Register(register) = place.root {
            let whole = match self.lane(place).map(|lane| (self.b.read(register), lane)) {
                None => value,
                Some((whole, Ok(lane))) => self.b.insert(whole, lane, value),
                Some((whole, Err(index))) => self.b.insert_at(whole, value, index),
            };
            self.b.write(register, whole);
        } else if place.ty == ty {
            let pointer = self.pointer(place, uniformity)?;
            self.b.store(pointer, value);
        } else {
            self.map_parts(ty, |this, number, _| {
                let (part, value) = (this.part(place, number)?, this.b.extract(value, number));
                this.store_place(&part, uniformity, value, deeper(depth)?)
            })?;
        }
        Ok(())
    }

    fn part(&mut self, place: &Place, number: u32) -> Result<Place, Error> {
        let (mut part, index) = (place.clone(), self.b.u32(number));
        self.step(&mut part, index)?;
        Ok(part)
    }

    /// The lane of a register that `place` is, if it is not the whole: a number, or else a run-time index.
    fn lane(&mut self, place: &Place) -> Option<Result<u32, Value>> {
        let index = place.path.first().map(|&slot: &Slot| self.read(slot))?;
        Some(self.b.constant_bits(index).map(|lane| lane as u32).ok_or(index))
    }
}
