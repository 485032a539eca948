//! Writes a scanned program as IR, one block after another and each instruction once.
//!
//! One file has each family of instructions. They read fields by name, so one routine serves every encoding of an
//! operation. A field that a routine cannot honour makes an error or an approximation, never nothing.

mod atomic;
mod attribute;
mod bits;
mod compare;
mod constant;
mod convert;
mod descriptor;
mod expression;
mod facts;
mod float;
mod fragment;
mod half;
mod input;
mod integer;
mod memory;
mod output;
mod pointer;
mod registers;
mod retrace;
mod stage;
mod surface;
mod texture;
mod video;
mod warp;

use expression::emit;

use super::{
    decode::{Field, Instruction, Op, PT, RZ},
    program::Program,
    scan::{self, Scan},
};
use crate::shader::{
    Asker, Error, Options, Stage,
    flow::{Block, Exit, Graph},
    ir::{self, Builder, Register, Storage, Type, Value},
};

/// The most approximations that one translation lists.
const MAX_APPROXIMATIONS: usize = 32;

type Lifted<T = ()> = Result<T, Error>;

/// The state of one attempt at lifting a program.
struct Lifter<'a, 'b> {
    b: Builder,
    program: &'a Program<'a>,
    stage: Stage,
    asker: &'a mut Asker<'b>,
    approximations: Vec<String>,
    file: registers::File,
    /// Two registers for the loops that single instructions become.
    temporaries: [Register; 2],
    banks: constant::Banks,
    descriptors: descriptor::Descriptors,
    memory: memory::Memory,
    floats: float::FloatUse,
    products: integer::Products,
    inputs: input::Inputs,
    outputs: output::Outputs,
    results: fragment::Results,
    lockstep: attribute::Lockstep,
    /// The words that the first of two vertex programs leaves for the second.
    handed_over: Vec<(u32, Register)>,
    in_first_part: bool,
    /// The words that a pass-through geometry program copies.
    passed: Vec<u32>,
    block_threads: Option<u32>,
    /// Whether some invocations may have ended before the code that is being written.
    has_ended: bool,
}

/// The IR of a scanned program, and where it only approximates the guest.
pub fn lift(
    program: &Program<'_>,
    scan: &Scan,
    stage: Stage,
    options: &Options,
    asker: &mut Asker<'_>,
) -> Lifted<(ir::Program, Vec<String>)> {
    let mut distrusts_loops = false;
    loop {
        let mut lifter = Lifter::new(program, stage, options, asker, scan.instructions.len());
        lifter.memory.pointers.distrusts_loops = distrusts_loops;
        lifter.all_blocks(scan)?;
        if distrusts_loops || lifter.pointers_stay_in_their_buffers() {
            lifter.declare_bank_sizes();
            lifter.declare_coherence();
            lifter.declare_float_modes();
            return Ok((lifter.b.finish_trusted()?, lifter.approximations));
        }
        distrusts_loops = true;
    }
}

fn graph_of(scan: &Scan) -> Graph {
    let mut graph = Graph::new();
    for (number, block) in (0..).zip(&scan.blocks) {
        graph.set_depth(Block(number), block.depth);
        let exit = match &block.exit {
            &scan::Exit::Jump(to) => Exit::Jump(to),
            &scan::Exit::Branch { taken, otherwise, .. } => Exit::Branch { taken, not_taken: otherwise },
            scan::Exit::Table { cases, .. } => {
                Exit::Switch { cases: &scan.cases[cases.start + 1..cases.end], default: scan.cases[cases.start].1 }
            }
            scan::Exit::End | scan::Exit::Discard(_) => Exit::Return,
        };
        graph.set(Block(number), exit);
    }
    graph
}

impl<'a, 'b> Lifter<'a, 'b> {
    fn new(program: &'a Program<'a>, stage: Stage, options: &Options, asker: &'a mut Asker<'b>, length: usize) -> Self {
        let mut b = Builder::new(stage, options);
        b.reserve(length * 3 / 2 + 64);
        Self {
            file: registers::File::new(&mut b),
            temporaries: [b.temporary(Type::U32), b.temporary(Type::U32)],
            b,
            program,
            stage,
            asker,
            approximations: Vec::new(),
            banks: Default::default(),
            descriptors: Default::default(),
            memory: Default::default(),
            floats: Default::default(),
            products: Default::default(),
            inputs: Default::default(),
            outputs: Default::default(),
            results: Default::default(),
            lockstep: Default::default(),
            handed_over: Vec::new(),
            in_first_part: false,
            passed: Vec::new(),
            block_threads: None,
            has_ended: false,
        }
    }

    fn all_blocks(&mut self, scan: &Scan) -> Lifted {
        self.begin_stage(scan)?;
        let mut walk = graph_of(scan).structure()?;
        walk.declare_writes(|block, written| {
            let block = &scan.blocks[block.0 as usize];
            for i in &scan.instructions[block.code.clone()] {
                self.file.written_by(i, written);
                if i.op() == Op::Ast {
                    written.extend(self.outputs.registers(stage::stored_words(i)));
                    written.extend(self.handed_over.iter().map(|&(_, register)| register));
                }
            }
        });
        while let Some(block) = walk.next(&mut self.b) {
            let block = &scan.blocks[block.0 as usize];
            self.in_first_part = block.code.start < scan.last_part;
            self.straight_line(&scan.instructions[block.code.clone()])?;
            if self.lockstep.is_needed && !matches!(block.exit, scan::Exit::End) {
                self.keep_in_step(true, true);
            }
            match block.exit {
                scan::Exit::Jump(_) => {}
                scan::Exit::Branch { by, .. } => {
                    let i = &scan.instructions[by as usize];
                    let (guard, condition) = (self.predicate(i.guard()), self.condition(i));
                    walk.decide(self.b.land(guard, condition));
                }
                scan::Exit::Table { by, .. } => {
                    walk.decide(self.operand(scan.instructions[by as usize].a(), Type::U32))
                }
                scan::Exit::End => self.end_stage()?,
                scan::Exit::Discard(by) => {
                    self.expect_fragment(&scan.instructions[by as usize])?;
                    self.b.kill();
                }
            }
            self.has_ended |= matches!(block.exit, scan::Exit::End | scan::Exit::Discard(_));
        }
        Ok(())
    }

    /// Lifts instructions that have no jump among them. A run under one predicate, and then a run under its opposite,
    /// are the two arms of one `If`.
    fn straight_line(&mut self, mut code: &[Instruction]) -> Lifted {
        while let [first, rest @ ..] = code {
            let guard = first.guard();
            if guard == PT {
                self.instruction(first)?;
                code = rest;
                continue;
            }
            let condition = self.predicate(guard);
            if let Some(runs) = self.known(condition) {
                if runs != 0 {
                    self.instruction(first)?;
                }
                code = rest;
                continue;
            }
            self.keep_in_step(true, true);
            let predicate = self.predicate(guard & PT);
            self.b.begin_if(condition);
            for arm in [guard, guard ^ 8] {
                while let [i, rest @ ..] = code
                    && i.guard() == arm
                    && self.predicate(guard & PT) == predicate
                {
                    self.instruction(i)?;
                    code = rest;
                }
                if arm != guard || self.predicate(guard & PT) != predicate {
                    break;
                }
                self.b.begin_else();
            }
            self.b.end_if();
        }
        Ok(())
    }

    #[inline]
    fn instruction(&mut self, i: &Instruction) -> Lifted {
        if self.b.bound() > Builder::MAX_INSTRUCTIONS || self.descriptors.declared.len() > descriptor::MAX_BINDINGS {
            return Err(self.too_large());
        }
        match i.op() {
            Op::Fadd => self.fadd(i, Type::F32),
            Op::Dadd => self.fadd(i, Type::F64),
            Op::Fmul => self.fmul(i, Type::F32),
            Op::Dmul => self.fmul(i, Type::F64),
            Op::Ffma => self.ffma(i, Type::F32),
            Op::Dfma => self.ffma(i, Type::F64),
            Op::Fmnmx => self.fmnmx(i, Type::F32),
            Op::Dmnmx => self.fmnmx(i, Type::F64),
            Op::Fset | Op::Fsetp => self.fset(i, Type::F32),
            Op::Dset | Op::Dsetp => self.fset(i, Type::F64),
            Op::Fcmp => self.fcmp(i),
            Op::Fchk => self.fchk(i),
            Op::Rro => self.rro(i),
            Op::Mufu => self.mufu(i),
            Op::Hadd2 | Op::Hmul2 | Op::Hfma2 => self.half_arithmetic(i),
            Op::Hset2 | Op::Hsetp2 => self.half_set(i),
            Op::F2f => self.f2f(i),
            Op::F2i => self.f2i(i),
            Op::I2f => self.i2f(i),
            Op::I2i => self.i2i(i),
            Op::Iadd | Op::Iscadd => self.iadd(i),
            Op::Iadd3 => self.iadd3(i),
            Op::Lea | Op::LeaHi => self.lea(i),
            Op::Imul | Op::Imad => self.imad(i),
            Op::Xmad => self.xmad(i),
            Op::Imnmx => self.imnmx(i),
            Op::Iset | Op::Isetp => self.iset(i),
            Op::Icmp => self.icmp(i),
            Op::Lop => self.lop(i),
            Op::Lop3 => self.lop3(i),
            Op::Shl => self.shift(i, ir::Op::Shl),
            Op::Shr => self.shift(i, if i.has(Field::Signed) { ir::Op::SShr } else { ir::Op::UShr }),
            Op::ShfL | Op::ShfR => self.shf(i, i.op() == Op::ShfL),
            Op::Bfe => self.bfe(i),
            Op::Bfi => self.bfi(i),
            Op::Flo => self.flo(i),
            Op::Popc => self.popc(i),
            Op::Prmt => self.prmt(i),
            Op::Vadd | Op::Vabsdiff | Op::Vmnmx | Op::Vshl | Op::Vshr | Op::Vset => self.video(i),
            Op::Vmad => self.vmad(i),
            Op::Vsetp => self.vsetp(i),
            Op::Mov => self.mov(i),
            Op::Sel => self.sel(i),
            Op::S2r => self.s2r(i),
            Op::Pset | Op::Psetp => self.pset(i),
            Op::Cset | Op::Csetp => self.cset(i),
            Op::P2r => self.p2r(i),
            Op::R2p => self.r2p(i),
            Op::Ldc => self.ldc(i),
            Op::Ldg | Op::Stg | Op::Atom | Op::AtomCas => self.access_global(i),
            Op::Ldl | Op::Stl => self.access_on_chip(i, Storage::Private),
            Op::Lds | Op::Sts | Op::Atoms | Op::AtomsCas => self.access_on_chip(i, Storage::Shared),
            Op::Ld | Op::St => self.access_generic(i),
            Op::Membar => self.membar(i),
            Op::Cctl => self.cctl(),
            Op::Bar => self.bar(i),
            Op::B2r => self.b2r(i),
            Op::Ald => self.ald(i),
            Op::Ast => self.ast(i),
            Op::Al2p => self.al2p(i),
            Op::Ipa => self.ipa(i),
            Op::Isberd => self.isberd(i),
            Op::Out => self.out(i),
            Op::Pixld => self.pixld(i),
            Op::Tex | Op::Tld | Op::Tld4 => self.tex(i),
            Op::Txd => self.txd(i),
            Op::Tmml => self.tmml(i),
            Op::Txq => self.txq(i),
            Op::Texs => self.texs(i),
            Op::Tlds => self.tlds(i),
            Op::Tld4s => self.tld4s(i),
            Op::Suld => self.suld(i),
            Op::Sust => self.sust(i),
            Op::Suatom | Op::SuatomCas => self.suatom(i),
            Op::Shfl => self.shfl(i),
            Op::Vote => self.vote(i),
            Op::Fswzadd => self.fswzadd(i),
            Op::Quads => self.quads(i),
            Op::Kil => self.kil(i),
            // The scan has done the pushes, and leaves in a block only the jumps that are never taken.
            Op::Ssy | Op::Pbk | Op::Pcnt | Op::Pret | Op::Plongjmp | Op::Pexit | Op::Cal => Ok(()),
            Op::Bra | Op::Brx | Op::Sync | Op::Brk | Op::Cont | Op::Ret | Op::Longjmp | Op::Exit => Ok(()),
            Op::Nop | Op::VoteVtg => Ok(()),
            Op::Unmodelled => Err(i.unimplemented("it has no counterpart in Vulkan")),
            Op::Illegal => Err(i.invalid()),
        }
    }

    #[cold]
    fn too_large(&self) -> Error {
        match self.descriptors.declared.len() > descriptor::MAX_BINDINGS {
            true => Error::Limit { what: "bindings", limit: descriptor::MAX_BINDINGS },
            false => Error::Limit { what: "IR instructions", limit: Builder::MAX_INSTRUCTIONS },
        }
    }

    /// Writes B to the lanes of each quad that the instruction names.
    #[inline]
    fn mov(&mut self, i: &Instruction) -> Lifted {
        const WHOLE_QUAD: u32 = 15;
        let (mut value, lanes) = (self.untyped(i.b()), i.get(Field::Lanes));
        if lanes != WHOLE_QUAD {
            let (lane, old) = (self.lane(4), self.register(i.get(Field::D), self.b.type_of(value)));
            value = emit!(self, select(ine(and(ushr(lanes, lane), 1), 0), value, old));
        }
        self.set(i.get(Field::D), value);
        Ok(())
    }

    /// Says in the translation's result that `i` is not done exactly, and what it does.
    #[cold]
    fn approximate(&mut self, i: &Instruction, how: &str) {
        let is_new = |known: &String| !known.ends_with(how);
        if self.approximations.len() < MAX_APPROXIMATIONS && self.approximations.iter().all(is_new) {
            self.approximations.push(format!("`{i}` at {:#x}, and any like it, {how}", i.address));
        }
    }

    /// Whether every invocation runs the code that is being written, once.
    fn is_unconditional(&self) -> bool {
        self.b.depth() == 0 && !self.has_ended
    }

    /// Writes code that runs where `test` holds, if there is one.
    fn when(&mut self, test: Option<Value>, write: impl FnOnce(&mut Self)) {
        match test.map(|test| (test, self.known(test))) {
            Some((_, Some(0))) => {}
            Some((test, None)) => {
                self.b.begin_if(test);
                write(self);
                self.b.end_if();
            }
            _ => write(self),
        }
    }

    fn break_if(&mut self, test: Value) {
        self.b.begin_if(test);
        self.b.break_loop();
        self.b.end_if();
    }
}
