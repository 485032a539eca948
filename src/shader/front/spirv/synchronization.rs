//! Atomics, barriers and subgroup operations.

use rspirv::spirv::{GroupOperation, MemorySemantics as Semantics, Op as S, Scope};

use super::lifter::Lifter;
use super::operations::equivalent;
use super::refuse;
use crate::shader::Error;
use crate::shader::ir::{Barrier, Decoration, Kind, Op, Type, Value};
use crate::shader::reflect::{Inst, malformed};

const BOTH_WAYS: Semantics = Semantics::ACQUIRE_RELEASE.union(Semantics::SEQUENTIALLY_CONSISTENT);
const MEMORIES: Semantics = Semantics::UNIFORM_MEMORY.union(Semantics::WORKGROUP_MEMORY).union(Semantics::IMAGE_MEMORY);

pub(super) fn is_atomic(op: S) -> bool {
    (S::AtomicLoad as u32..=S::AtomicXor as u32).contains(&(op as u32))
}

pub(super) fn is_subgroup(op: S) -> bool {
    (S::GroupNonUniformElect as u32..=S::GroupNonUniformQuadSwap as u32).contains(&(op as u32)) || older(op).is_some()
}

/// What an instruction of the extensions before Vulkan 1.1 does. Those take no scope.
fn older(op: S) -> Option<Op> {
    Some(match op {
        S::SubgroupBallotKHR => Op::Ballot,
        S::SubgroupFirstInvocationKHR => Op::BroadcastFirst,
        S::SubgroupReadInvocationKHR => Op::Broadcast,
        S::SubgroupAllKHR => Op::VoteAll,
        S::SubgroupAnyKHR => Op::VoteAny,
        S::SubgroupAllEqualKHR => Op::VoteEqual,
        _ => return None,
    })
}

/// The operation with which a reduction or a scan combines lanes.
fn combiner(op: S) -> Option<Op> {
    Some(match op {
        S::GroupNonUniformIAdd => Op::IAdd,
        S::GroupNonUniformFAdd => Op::FAdd,
        S::GroupNonUniformIMul => Op::IMul,
        S::GroupNonUniformFMul => Op::FMul,
        S::GroupNonUniformSMin => Op::SMin,
        S::GroupNonUniformUMin => Op::UMin,
        S::GroupNonUniformFMin => Op::FMin,
        S::GroupNonUniformSMax => Op::SMax,
        S::GroupNonUniformUMax => Op::UMax,
        S::GroupNonUniformFMax => Op::FMax,
        S::GroupNonUniformBitwiseAnd => Op::And,
        S::GroupNonUniformBitwiseOr => Op::Or,
        S::GroupNonUniformBitwiseXor => Op::Xor,
        S::GroupNonUniformLogicalAnd => Op::LAnd,
        S::GroupNonUniformLogicalOr => Op::LOr,
        S::GroupNonUniformLogicalXor => Op::LXor,
        _ => return None,
    })
}

impl<'a> Lifter<'_, 'a> {
    /// An atomic whose pointer is word `at`. The IR's are relaxed, so barriers around it give the order that it asks.
    pub fn atomic(&mut self, inst: Inst<'a>, at: usize) -> Result<Value, Error> {
        let (code, pointer) = (inst.op(), self.reference(inst.word(at))?);
        let (scope, semantics) = (self.scope(inst.word(at + 1))?, self.semantics(inst.word(at + 2))?);
        let mut operands = self.values(inst.tail(at + 3 + usize::from(code == S::AtomicCompareExchange)))?;
        let op = match code {
            S::AtomicIIncrement | S::AtomicIDecrement => {
                let step = if code == S::AtomicIIncrement { 1 } else { u64::MAX };
                let ty = self.ty(inst.word(1))?;
                operands.push(self.b.constant(ty, step));
                Op::AtomicAdd
            }
            S::AtomicISub => {
                operands[0] = self.b.ineg(operands[0]);
                Op::AtomicAdd
            }
            _ => equivalent(code).ok_or_else(|| Error::Unimplemented(format!("Op{code:?}")))?,
        };
        if semantics.contains(Semantics::VOLATILE) {
            self.qualify(&pointer, &[Decoration::Volatile]);
        }
        if semantics.intersects(Semantics::RELEASE | BOTH_WAYS) {
            self.order(None, scope, semantics);
        }
        let old = self.reach(&pointer, |this, place, uniformity| {
            let mut operands = [&[this.pointer(place, uniformity)?], &operands[..]].concat();
            let old = this.apply(op, Type::VOID, &mut operands);
            Ok(if op == Op::AtomicStore { Value::NONE } else { old })
        })?;
        if semantics.intersects(Semantics::ACQUIRE | BOTH_WAYS) {
            self.order(None, scope, semantics);
        }
        Ok(old)
    }

    /// `OpControlBarrier` and `OpMemoryBarrier`.
    pub fn barrier(&mut self, inst: Inst<'a>) -> Result<(), Error> {
        let waits = inst.op() == S::ControlBarrier;
        let execution = waits.then(|| self.scope(inst.word(1))).transpose()?;
        let at = 1 + usize::from(waits);
        let (memory, semantics) = (self.scope(inst.word(at))?, self.semantics(inst.word(at + 1))?);
        self.order(execution, memory, semantics);
        Ok(())
    }

    /// A barrier in the terms of GLSL's memory model, which orders both ways or not at all.
    fn order(&mut self, execution: Option<Scope>, memory: Scope, semantics: Semantics) {
        let is_ordered = semantics.intersects(Semantics::ACQUIRE | Semantics::RELEASE | BOTH_WAYS);
        let semantics = match semantics & MEMORIES {
            memories if is_ordered && !memories.is_empty() => memories | Semantics::ACQUIRE_RELEASE,
            _ => Semantics::empty(),
        };
        if execution.is_some() || !semantics.is_empty() {
            self.b.barrier(Barrier { execution, memory, semantics });
        }
    }

    fn scope(&mut self, id: u32) -> Result<Scope, Error> {
        match Scope::from_u32(self.literal(id)?) {
            Some(Scope::QueueFamily) => Ok(Scope::Device),
            Some(scope @ (Scope::Device | Scope::Workgroup | Scope::Subgroup | Scope::Invocation)) => Ok(scope),
            Some(scope) => refuse!("the scope {scope:?}"),
            None => malformed!("%{id} is not a scope"),
        }
    }

    fn semantics(&mut self, id: u32) -> Result<Semantics, Error> {
        self.literal(id).map(Semantics::from_bits_truncate)
    }

    pub fn subgroup(&mut self, inst: Inst<'a>) -> Result<Value, Error> {
        let code = inst.op();
        let first = if older(code).is_some() { 3 } else { 4 };
        if first == 4 && self.scope(inst.word(3))? != Scope::Subgroup {
            malformed!("Op{code:?} has a scope other than the subgroup");
        }
        let Some(mut op) = older(code).or(equivalent(code)) else { return self.across_lanes(inst) };
        let mut operands = self.values(inst.tail(first))?;
        let lane = operands.get(1).filter(|_| op.info().operands.get(1) == Some(&Kind::Literal));
        if lane.is_some_and(|&lane| !self.b.inst(lane).is_global()) {
            match op {
                Op::Broadcast => op = Op::Shuffle,
                _ => refuse!("Op{code:?} with a lane that is not a constant"),
            }
        }
        Ok(self.apply(op, Type::VOID, &mut operands))
    }

    /// A reduction, a scan or a count of a ballot's bits.
    fn across_lanes(&mut self, inst: Inst<'a>) -> Result<Value, Error> {
        use GroupOperation::{ClusteredReduce, ExclusiveScan, InclusiveScan, Reduce};
        let x = self.value(inst.word(5))?;
        let cluster = inst.words.get(6).map(|&size| self.value(size)).transpose()?;
        Ok(match (combiner(inst.op()), GroupOperation::from_u32(inst.word(4))) {
            (Some(op), Some(lanes @ (Reduce | InclusiveScan | ExclusiveScan | ClusteredReduce))) => {
                self.b.reduce(op, lanes, x, cluster)
            }
            (None, Some(Reduce)) => self.b.ballot_count(x),
            (None, Some(InclusiveScan)) => self.b.ballot_inclusive(x),
            (None, Some(ExclusiveScan)) => self.b.ballot_exclusive(x),
            (_, Some(lanes)) => refuse!("the group operation {lanes:?}"),
            (_, None) => refuse!("the group operation {}", inst.word(4)),
        })
    }
}
