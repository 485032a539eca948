//! Inlines functions: their blocks, phis and returns.

use std::rc::Rc;

use rspirv::spirv::Op as S;

use super::function::{BasicBlock, Function, cases};
use super::lifter::{Def, Lifter, Slot};
use super::reference::{Reference, Root};
use super::refuse;
use crate::shader::Error;
use crate::shader::flow::{Exit, Walk};
use crate::shader::ir::{Register, Type, Value};
use crate::shader::reflect::{Inst, malformed};

/// How deeply calls may nest.
const MAX_CALL_DEPTH: usize = 64;

/// What the edges into a phi, or the returns of a function, leave for whatever comes after them.
pub(super) struct Join {
    /// Holds the value, or the number of the place.
    register: Register,
    /// The places that the edges have brought so far, where the result is a reference.
    choice: Option<Reference>,
}

impl<'a> Lifter<'_, 'a> {
    /// Writes the body of the function `id`, and gives what it returns.
    pub fn inline(&mut self, id: u32, arguments: &[u32]) -> Result<Def, Error> {
        if self.call_depths.len() > MAX_CALL_DEPTH {
            return Err(Error::Limit { what: "nested calls", limit: MAX_CALL_DEPTH });
        }
        let function = self.function(id)?;
        let is_entry = self.call_depths.is_empty();
        // The caller's code follows even a call that never comes back, and no code may follow an exit in its own arm.
        let needs_arm = !is_entry && !function.returns();
        if needs_arm {
            let always = self.b.bool(true);
            self.b.begin_if(always);
        }
        self.call_depths.push(self.b.depth());
        self.spend(function.blocks.len() + function.variables.len() + function.phis.len() + arguments.len())?;
        for (parameter, &argument) in self.index.parameters(id).zip(arguments) {
            self.define(self.index.definition(parameter), |this| this.def(argument).cloned())?;
        }
        function.variables.iter().try_for_each(|&variable| self.local_variable(variable))?;
        function.phis.iter().try_for_each(|phi| self.open_join(phi.word(2), phi.word(1)))?;
        let result_type = self.index.definition(id).word(1);
        let has_result = self.index.definition(result_type).op() != S::TypeVoid;
        if has_result {
            self.open_join(id, result_type)?;
        }

        let mut walk = function.graph(self.index, if is_entry { Exit::Return } else { Exit::Leave }).structure()?;
        walk.declare_writes(|block, written| self.list_writes(&function.blocks[block.0 as usize], written));
        while let Some(block) = walk.next(&mut self.b) {
            let block = &function.blocks[block.0 as usize];
            block.body(self.index).try_for_each(|inst| self.instruction(inst))?;
            walk.hint(function.hint(block));
            self.leave_block(id, block, &mut walk)?;
        }
        self.call_depths.pop();
        if needs_arm {
            self.b.end_if();
        }
        if has_result { self.joined(id) } else { Ok(Def::Nothing) }
    }

    fn function(&mut self, id: u32) -> Result<Rc<Function<'a>>, Error> {
        if let Some(known) = self.functions.get(&id) {
            return Ok(Rc::clone(known));
        }
        let function = Rc::new(Function::read(self.index, id, &mut self.crosses_blocks)?);
        self.functions.insert(id, Rc::clone(&function));
        Ok(function)
    }

    fn leave_block(&mut self, function: u32, block: &BasicBlock<'a>, walk: &mut Walk) -> Result<(), Error> {
        let end = block.terminator;
        self.spend(block.moves.len() + end.words.len())?;
        // A phi's register is read only where its block starts, so it may be written before the branch is decided.
        block.moves.iter().try_for_each(|&(phi, source)| self.bring(phi, source))?;
        match end.op() {
            S::Branch | S::Return => {}
            S::ReturnValue => self.bring(function, end.word(1))?,
            S::Switch if !block.switches_on_a_word(self.index) => walk.decide(self.case_number(end)?),
            S::BranchConditional | S::Switch => walk.decide(self.value(end.word(1))?),
            S::Kill | S::TerminateInvocation => self.b.kill(),
            S::Unreachable => self.b.unreachable(),
            op => refuse!("Op{op:?}"),
        }
        Ok(())
    }

    /// The number, from 1, of the case that a switch takes; 0 for the default.
    fn case_number(&mut self, switch: Inst<'a>) -> Result<Value, Error> {
        let (selector, mut chosen) = (self.value(switch.word(1))?, self.b.u32(0));
        for (number, (literal, _)) in (1..).zip(cases(self.index, switch)) {
            let (literal, number) = (self.b.constant(self.b.type_of(selector), literal), self.b.u32(number));
            let matches = self.b.ieq(selector, literal);
            chosen = self.b.select(matches, number, chosen);
        }
        Ok(chosen)
    }

    fn open_join(&mut self, id: u32, ty: u32) -> Result<(), Error> {
        let choice = self.is_reference_type(ty)?.then(Reference::default);
        let ty = if choice.is_some() { Type::U32 } else { self.ty(ty)? };
        self.joins.insert(id, Join { register: self.b.temporary(ty), choice });
        Ok(())
    }

    /// Brings `source` to the join `id`.
    fn bring(&mut self, id: u32, source: u32) -> Result<(), Error> {
        let Some(mut join) = self.joins.remove(&id) else { refuse!("a pointer or an image that a loop carries") };
        let value = match &mut join.choice {
            None => self.value(source)?,
            Some(choice) => {
                let mut option = Reference::clone(&*self.reference(source)?);
                option.each_slot(|slot| *slot = self.keep(*slot));
                self.add_option(choice, &option)?
            }
        };
        self.b.write(join.register, value);
        self.joins.insert(id, join);
        Ok(())
    }

    /// What has been brought to the join `id`. A choice of places is then closed to further edges.
    pub fn joined(&mut self, id: u32) -> Result<Def, Error> {
        let Some(join) = self.joins.get_mut(&id) else { malformed!("the phi %{id} is outside its function") };
        let slot = Slot::Value(self.b.read(join.register));
        let Some(choice) = join.choice.take() else { return Ok(Def::Value(slot)) };
        self.joins.remove(&id);
        if choice.places.is_empty() {
            malformed!("nothing gives %{id} a value");
        }
        Ok(Reference { selector: Some(slot), ..choice }.into())
    }

    /// Adds the registers that `block` may write and that may have to last from one turn of a loop to the next.
    fn list_writes(&self, block: &BasicBlock<'a>, written: &mut Vec<Register>) {
        let mut calls = false;
        for inst in block.body(self.index) {
            let pointers = match inst.op() {
                S::Store | S::CopyMemory => &inst.words[1..2],
                // `Modf` and `Frexp` write through their second operand.
                S::ExtInst => inst.words.get(6..7).unwrap_or_default(),
                S::FunctionCall => inst.tail(4),
                _ => continue,
            };
            calls |= inst.op() == S::FunctionCall;
            written.extend(pointers.iter().filter_map(|&pointer| self.register_behind(pointer)));
        }
        written.extend(self.private_registers.iter().filter(|_| calls));
        written.extend(block.moves.iter().filter_map(|(phi, _)| Some(self.joins.get(phi)?.register)));
    }

    /// The register that `pointer` will lead to, from the variables and parameters that are already defined.
    fn register_behind(&self, pointer: u32) -> Option<Register> {
        let mut inst = self.index.definition(pointer);
        while matches!(inst.op(), S::AccessChain | S::InBoundsAccessChain | S::CopyObject) {
            inst = Some(self.index.definition(inst.word(3))).filter(|base| base.at < inst.at)?;
        }
        if !matches!(inst.op(), S::Variable | S::FunctionParameter) {
            return None;
        }
        match self.reference(inst.word(2)).ok()?.places[0].root {
            Root::Register(register) => Some(register),
            _ => None,
        }
    }
}
