//! What threads do together: votes, shuffles, derivatives and barriers, and the special registers.
//!
//! A warp is 32 lanes. A wider subgroup holds several warps side by side, and each sees only its own lanes. In a stage
//! that has no subgroup operations, each thread is the only active lane of a warp.

use super::{Lifted, Lifter, emit};
use crate::shader::{
    Stage,
    front::maxwell::decode::{Field, Instruction, PT, RZ},
    ir::{Barrier, BuiltIn, MemorySemantics, Op, Scope, Storage, Type, Value, Variable},
};

const WARP: u32 = 32;
/// The clamp and segment of a shuffle within a quad.
const WITHIN_QUAD: u32 = 0x1c03;

impl Lifter<'_, '_> {
    fn is_alone(&self) -> bool {
        self.b.options().subgroup_stages >> self.stage as u8 & 1 == 0
    }

    fn subgroup_lane(&mut self) -> Value {
        if self.is_alone() { self.b.u32(0) } else { self.system_value(BuiltIn::SubgroupLocalInvocationId, Type::U32) }
    }

    fn has_wide_subgroups(&self) -> bool {
        u32::from(self.b.options().subgroup_sizes.1) > WARP
    }

    pub fn lane(&mut self, lanes: u32) -> Value {
        let lane = self.subgroup_lane();
        if lanes < WARP || self.has_wide_subgroups() { emit!(self, and(lane, (lanes - 1))) } else { lane }
    }

    /// Notes that the instruction counts on all 32 lanes.
    fn needs_whole_warp(&mut self, i: &Instruction) {
        let (fewest, most) = self.b.options().subgroup_sizes;
        if self.is_alone() || u32::from(most) < WARP || u32::from(fewest) < WARP && self.stage != Stage::Compute {
            self.approximate(i, "may see fewer than 32 lanes");
        } else if u32::from(fewest) < WARP {
            self.b.require_subgroup_size(WARP as u8);
        }
    }

    /// The word of a ballot that holds this warp's lanes.
    fn own_word(&mut self, ballot: Value) -> Value {
        if !self.has_wide_subgroups() {
            return self.b.extract(ballot, 0);
        }
        let lane = self.subgroup_lane();
        emit!(self, extract_at(ballot, ushr(lane, 5)))
    }

    fn warp_ballot(&mut self, test: Value) -> Value {
        if self.is_alone() {
            return emit!(self, select(test, 1, 0));
        }
        let ballot = self.b.ballot(test);
        self.own_word(ballot)
    }

    pub fn vote(&mut self, i: &Instruction) -> Lifted {
        self.needs_whole_warp(i);
        let test = self.predicate(i.get(Field::Pc));
        let (ballot, dissent) = (self.warp_ballot(test), self.b.lnot(test));
        let verdict = match (i.get(Field::Vote), self.has_wide_subgroups() || self.is_alone()) {
            (3, _) => return Err(i.invalid()),
            (mode, false) => self.b.apply([Op::VoteAll, Op::VoteAny, Op::VoteEqual][mode as usize], &[test]),
            (1, true) => emit!(self, ine(ballot, 0)),
            (mode, true) => {
                let dissent = self.warp_ballot(dissent);
                emit!(self, lor(ieq(dissent, 0), land((mode == 2), ieq(ballot, 0))))
            }
        };
        self.set(i.get(Field::D), ballot);
        self.set_predicate(i.get(Field::Pd), verdict);
        Ok(())
    }

    fn shuffled(&mut self, op: Op, x: Value, lane: Value) -> Value {
        if self.is_from_banks(x, 3) { self.shuffled_reads(op, x, lane) } else { self.b.apply(op, &[x, lane]) }
    }

    /// The PTX manual's `shfl`: C holds a clamp in its low bits and, from bit 8, the mask of a segment.
    pub fn shfl(&mut self, i: &Instruction) -> Lifted {
        const INDEX: u32 = 0;
        const UP: u32 = 1;
        const DOWN: u32 = 2;
        const BUTTERFLY: u32 = 3;
        let x = self.untyped(i.a());
        let x = if i.get(Field::Shuffle) == INDEX { self.decided(x) } else { x };
        let b = if i.has(Field::FixedB) { self.b.u32(i.get(Field::B)) } else { self.operand(i.b(), Type::U32) };
        let c = if i.has(Field::FixedC) { self.b.u32(i.get(Field::ImmC)) } else { self.operand(i.c(), Type::U32) };
        let (b, mode) = (self.masked(b, WARP - 1), i.get(Field::Shuffle));
        let (result, valid) = match (mode, self.known(b), self.known(c)) {
            (INDEX, Some(lane), Some(WITHIN_QUAD)) => {
                let lane = self.b.u32(lane & 3);
                (self.shuffled(Op::QuadBroadcast, x, lane), self.b.bool(true))
            }
            (BUTTERFLY, Some(by @ 1..=3), Some(WITHIN_QUAD)) => {
                (emit!(self, quad_swap(x, (by - 1))), self.b.bool(true))
            }
            _ => {
                self.needs_whole_warp(i);
                let (lane, segment) = (self.lane(WARP), emit!(self, ubit_extract(c, 8, 5)));
                let (first, within) = (self.b.and(lane, segment), emit!(self, xor(segment, (WARP - 1))));
                let limit = emit!(self, or(first, and(c, within)));
                let source = match mode {
                    INDEX => emit!(self, or(first, and(b, within))),
                    UP => self.b.isub(lane, b),
                    DOWN => self.b.iadd(lane, b),
                    _ => self.b.xor(lane, b),
                };
                let valid = if mode == UP { self.b.sge(source, limit) } else { self.b.sle(source, limit) };
                let own = self.subgroup_lane();
                let from = emit!(self, select(valid, iadd(isub(own, lane), source), own));
                (if self.is_alone() { x } else { self.shuffled(Op::Shuffle, x, from) }, valid)
            }
        };
        // A texture's offsets must stay constant, and uam shuffles them with the other operands of a gradient.
        self.set(i.get(Field::D), if self.known(x).is_some() { x } else { result });
        self.set_predicate(i.get(Field::Pd), valid);
        Ok(())
    }

    /// Adds or subtracts as two bits for each lane of the quad say. After a swap across the quad, that is a derivative.
    pub fn fswzadd(&mut self, i: &Instruction) -> Lifted {
        let (a, b, pattern) = (self.operand(i.a(), Type::F32), self.operand(i.b(), Type::F32), i.get(Field::Imm));
        let swap = self.made_by(Op::QuadSwap, self.uncast(a)).filter(|&[x, _]| self.uncast(x) == self.uncast(b));
        let direction = swap.and_then(|[_, direction]| self.known(direction)).filter(|_| self.stage == Stage::Fragment);
        let result = match (direction, pattern) {
            (Some(0), 0x99) => self.b.ddx_fine(b),
            (Some(1), 0xa5) => self.b.ddy_fine(b),
            (Some(0), 0x66) => emit!(self, fneg(ddx_fine(b))),
            (Some(1), 0x5a) => emit!(self, fneg(ddy_fine(b))),
            _ => {
                let lane = self.lane(4);
                let mode = emit!(self, and(ushr(pattern, isub(6, shl(lane, 1))), 3));
                let a = emit!(self, select(ieq(mode, 3), 0.0, select(ieq(mode, 1), fneg(a), a)));
                let b = emit!(self, select(ieq(mode, 2), fneg(b), b));
                self.exactly(Op::FAdd, &[a, b])
            }
        };
        self.set_rounded(i, Type::F32, result)
    }

    /// `SAM` and `RAM` wake the idle lanes of a quad and put them back, which no host can do.
    pub fn quads(&mut self, i: &Instruction) -> Lifted {
        if !self.is_unconditional() {
            self.approximate(i, "cannot wake the lanes that a branch has left idle");
        }
        Ok(())
    }

    /// Makes the threads of a workgroup or a patch wait for each other.
    pub fn synchronize(&mut self) {
        let (memory, semantics) = match self.stage {
            Stage::Compute => (Scope::Workgroup, Self::ORDERS_ALL | MemorySemantics::WORKGROUP_MEMORY),
            _ => (Scope::Invocation, MemorySemantics::empty()),
        };
        self.b.barrier(Barrier { execution: Some(Scope::Workgroup), memory, semantics });
    }

    const ORDERS_ALL: MemorySemantics =
        MemorySemantics::ACQUIRE_RELEASE.union(MemorySemantics::UNIFORM_MEMORY).union(MemorySemantics::IMAGE_MEMORY);

    pub fn membar(&mut self, i: &Instruction) -> Lifted {
        let compute = self.stage == Stage::Compute;
        let memory = if compute && !i.has(Field::Scope) { Scope::Workgroup } else { Scope::Device };
        let shared = if compute { MemorySemantics::WORKGROUP_MEMORY } else { MemorySemantics::empty() };
        self.b.barrier(Barrier { execution: None, memory, semantics: Self::ORDERS_ALL | shared });
        self.memory.is_coherent = true;
        Ok(())
    }

    pub fn bar(&mut self, i: &Instruction) -> Lifted {
        const SYNC: u32 = 0;
        const REDUCE: u32 = 2;
        let threads = i.get(Field::ImmC);
        let for_all = if i.has(Field::FixedB) {
            threads == 0 || Some(threads) == self.block_threads
        } else {
            threads & 0xff == RZ
        };
        match (i.get(Field::Barrier), self.stage) {
            _ if !for_all => return Err(i.unimplemented("Vulkan has no barrier for a part of a workgroup")),
            (SYNC, Stage::Compute | Stage::TessControl) => self.synchronize(),
            (REDUCE, Stage::Compute) => self.reduce_workgroup(i)?,
            (SYNC | REDUCE, _) => return Err(i.malformed("this stage has no workgroup")),
            _ => return Err(i.unimplemented("Vulkan has only barriers at which every thread waits")),
        }
        self.memory.is_coherent = true;
        Ok(())
    }

    /// Counts a predicate over the workgroup, for `B2R` to read.
    fn reduce_workgroup(&mut self, i: &Instruction) -> Lifted {
        const AND: u32 = 1;
        let mode = i.get(Field::BarrierSum);
        if mode == 3 {
            return Err(i.invalid());
        }
        let counter =
            *self.memory.counter.get_or_insert_with(|| self.b.variable(Variable::new(Storage::Shared, Type::U32)));
        let test = self.predicate(i.get(Field::Pc));
        emit!(self, atomic_store(counter, 0));
        self.synchronize();
        emit!(self, atomic_add(counter, select(test, (u32::from(mode != AND)), (u32::from(mode == AND)))));
        self.synchronize();
        let count = self.b.atomic_load(counter);
        self.synchronize();
        let result = if mode == 0 {
            count
        } else {
            emit!(self, select(ieq(count, 0), (u32::from(mode == AND)), (u32::from(mode != AND))))
        };
        self.set_barrier_result(result);
        Ok(())
    }

    pub fn b2r(&mut self, i: &Instruction) -> Lifted {
        if i.get(Field::BarrierRead) != 1 {
            return Err(i.unimplemented("the state of a barrier cannot be read"));
        }
        let result = self.barrier_result();
        self.set(i.get(Field::D), result);
        if i.get(Field::Pd) != PT {
            let holds = emit!(self, ine(result, 0));
            self.set_predicate(i.get(Field::Pd), holds);
        }
        Ok(())
    }

    fn axis(&mut self, built_in: BuiltIn, axis: u32) -> Value {
        let vector = self.system_value(built_in, Type::U32X3);
        self.b.extract(vector, axis)
    }

    /// Reads a special register. Those that describe another stage read as 0.
    pub fn s2r(&mut self, i: &Instruction) -> Lifted {
        use Stage::*;
        let value = match (i.get(Field::Imm), self.stage) {
            // A patch is the first of its warp: programs find an invocation's outputs at its lane.
            (0, TessControl) | (17, TessControl | Geometry) => self.system_value(BuiltIn::InvocationId, Type::U32),
            (0, _) => self.lane(WARP),
            // The kind of primitive, and where its vertices are: their count, and in the low byte the primitive's place.
            (number @ (16 | 29), TessControl | TessEval | Geometry) => {
                let count = self.input_vertices();
                emit!(self, shl(count, (if number == 16 { 8 } else { 16 })))
            }
            // The direction of y, and the scales of w, for a viewport that is not flipped.
            (18 | 30 | 31, _) => self.b.f32(1.0),
            (19, Fragment) => emit!(self, select(is_helper(), (u32::MAX), 0)),
            (32, Compute) => {
                let [x, y, z] = [0, 1, 2].map(|axis| self.axis(BuiltIn::LocalInvocationId, axis));
                emit!(self, or(x, or(shl(y, 16), shl(z, 26))))
            }
            (number @ 33..=35, Compute) => self.axis(BuiltIn::LocalInvocationId, number - 33),
            (number @ 37..=39, Compute) => self.axis(BuiltIn::WorkgroupId, number - 37),
            (40, Compute) => self.b.u32(self.block_threads.unwrap_or(0)),
            (number @ 56..=60, _) => {
                self.needs_whole_warp(i);
                let lane = self.lane(WARP);
                let (own, below) = (emit!(self, shl(1, lane)), emit!(self, isub(shl(1, lane), 1)));
                let through = self.b.or(own, below);
                [own, below, through, self.b.not(through), self.b.not(below)][number as usize - 56]
            }
            (16 | 17 | 19 | 29 | 32..=35 | 37..=40, _) => self.b.u32(0),
            // Which unit runs the thread, and clocks.
            (1..=3 | 15 | 24..=28 | 80..=83, _) => {
                self.approximate(i, "reads as 0");
                self.b.u32(0)
            }
            _ => return Err(i.unimplemented("this special register has no counterpart")),
        };
        self.set(i.get(Field::D), value);
        Ok(())
    }
}
