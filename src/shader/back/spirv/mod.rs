//! The SPIR-V back end: one walk over the program, writing words directly.
//!
//! Ids are handed out on first mention. Types and scalar constants are written when they are first used, so a module
//! holds none that it does not need.

mod code;
mod control;
mod declarations;
mod header;
mod image;
mod types;

use rspirv::spirv::{Capability, Decoration, Op as S};
use rustc_hash::FxHashMap;

use super::needs::{Needs, has_streams};
use crate::shader::{
    Error, Module,
    ir::{ImageType, Op, Program, Type, Value},
    scratch::{Scratch, recycle},
};

/// A SPIR-V id; 0 where there is none yet.
type Id = u32;

/// The ids that every module has.
const GLSL_STD: Id = 1;
const MAIN: Id = 2;

impl Program {
    /// Lowers the program and writes it as SPIR-V, of the version that its options name.
    ///
    /// # Errors
    /// [`Error::MissingFeature`] names a feature that the code needs and the device lacks. [`Error::Limit`] names a
    /// limit of SPIR-V that it passes.
    pub fn compile(self) -> Result<Module, Error> {
        let program = self.lower()?;
        let words = Writer::new(&program).write()?;
        Ok(Module { stage: program.stage(), entry_point: "main".to_owned(), words, interface: program.interface() })
    }
}

/// The instructions of one section of a module.
#[derive(Debug, Default)]
struct Section {
    words: Vec<u32>,
    /// Whether an instruction had more words than its header can count.
    overflowed: bool,
}

impl Section {
    const MAX_WORDS: usize = u16::MAX as usize;

    fn clear(&mut self) {
        self.words.clear();
        self.overflowed = false;
    }

    /// Writes an instruction whose length is fixed.
    #[inline]
    fn put<const N: usize>(&mut self, opcode: S, operands: [u32; N]) {
        self.words.push((N as u32 + 1) << 16 | opcode as u32);
        self.words.extend_from_slice(&operands);
    }

    /// Starts an instruction. More words may be pushed before [`close`](Self::close) takes what this returns.
    #[inline]
    fn open<const N: usize>(&mut self, opcode: S, operands: [u32; N]) -> usize {
        self.words.push(opcode as u32);
        self.words.extend_from_slice(&operands);
        self.words.len() - N - 1
    }

    #[inline]
    fn close(&mut self, start: usize) {
        let length = self.words.len() - start;
        self.overflowed |= length > Self::MAX_WORDS;
        self.words[start] |= (length as u32) << 16;
    }

    /// Writes an instruction that ends in a list.
    fn put_list<const N: usize>(&mut self, opcode: S, operands: [u32; N], list: impl IntoIterator<Item = u32>) {
        let start = self.open(opcode, operands);
        self.words.extend(list);
        self.close(start);
    }
}

/// A string as words, up to its first NUL.
fn text(string: &str) -> impl Iterator<Item = u32> {
    let bytes = string.split('\0').next().unwrap_or_default().as_bytes();
    let word = |chunk: &[u8]| chunk.iter().rev().fold(0, |word, &byte| word << 8 | u32::from(byte));
    bytes.chunks(4).map(word).chain(bytes.len().is_multiple_of(4).then_some(0))
}

#[derive(Debug, Default)]
struct Tables {
    names: Section,
    decorations: Section,
    globals: Section,
    code: Section,
    /// The id of each value, and the label of each instruction that starts a block.
    ids: Vec<Id>,
    type_ids: Vec<Id>,
    image_types: Vec<(ImageType, Id)>,
    pair_types: Vec<([Id; 2], Id)>,
    /// Constants that the program has no value for.
    constants: FxHashMap<(Type, u64), Id>,
    /// For each operand of a phi, its id and the label of the block that it comes from.
    incoming: Vec<[Id; 2]>,
    loops: Vec<control::OpenLoop>,
    capabilities: Vec<Capability>,
    /// The variables that the entry point lists.
    interface: Vec<Id>,
    /// The results that must not be contracted.
    exact: Vec<Id>,
}

recycle!(Tables {
    names,
    decorations,
    globals,
    code,
    ids,
    type_ids,
    image_types,
    pair_types,
    constants,
    incoming,
    loops,
    capabilities,
    interface,
    exact,
});

struct Writer<'a> {
    program: &'a Program,
    out: Scratch<Tables>,
    bound: Id,
    /// The block that is being written.
    label: Id,
    /// The results in that block have ids from this one on.
    first_of_block: Id,
    /// Whether a geometry stage has a stream other than 0.
    has_streams: bool,
    error: Option<Error>,
}

impl<'a> Writer<'a> {
    fn new(program: &'a Program) -> Self {
        let mut out = Scratch::<Tables>::default();
        out.ids.resize(program.bound(), 0);
        // A missing operand is looked up like any other, and its id is never written.
        out.ids[Value::NONE.index()] = MAIN;
        out.type_ids.resize(program.type_bound(), 0);
        Self {
            program,
            out,
            bound: MAIN + 1,
            label: 0,
            first_of_block: 0,
            has_streams: has_streams(program),
            error: None,
        }
    }

    fn write(mut self) -> Result<Vec<u32>, Error> {
        self.declare_globals();
        let (void, signature, entry) = (self.type_id(Type::VOID), self.fresh(), self.fresh());
        self.out.globals.put(S::TypeFunction, [signature, void]);
        self.out.code.put(S::Function, [void, MAIN, 0, signature]);
        self.start_block(entry);
        let program = self.program;
        for (value, inst) in program.body() {
            self.instruction(value, inst);
        }
        self.out.code.put(S::FunctionEnd, []);
        self.assemble()
    }

    #[inline]
    fn fresh(&mut self) -> Id {
        self.bound += 1;
        self.bound - 1
    }

    /// The id of a value that has been written, or of a scalar constant.
    #[inline(always)]
    fn id(&mut self, value: Value) -> Id {
        match self.out.ids[value.index()] {
            0 => self.first_mention(value),
            id => id,
        }
    }

    #[inline(never)]
    fn first_mention(&mut self, value: Value) -> Id {
        let inst = self.program.inst(value);
        let id =
            if inst.op == Op::Constant { self.write_constant(inst.ty, inst.immediate, false) } else { self.fresh() };
        self.out.ids[value.index()] = id;
        id
    }

    fn decorate(&mut self, id: Id, decoration: Decoration) {
        self.out.decorations.put(S::Decorate, [id, decoration as u32]);
    }
}

impl<'a> Needs<'a> for Writer<'a> {
    fn program(&self) -> &'a Program {
        self.program
    }

    fn capabilities(&mut self) -> &mut Vec<Capability> {
        &mut self.out.capabilities
    }

    #[cold]
    fn fail(&mut self, error: Error) {
        self.error.get_or_insert(error);
    }
}
