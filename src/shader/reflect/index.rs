//! One pass over a module, which checks its structure and notes where everything is.

use std::ops::Range;

use rspirv::spirv::{Decoration, ExecutionModel, MAGIC_NUMBER, Op};

use super::grammar::{Placement, Section, Shape, is_variable};
use super::words::{HEADER_WORDS, Inst, instructions, malformed};
use crate::shader::{Error, Stage};

/// SPIR-V's own limit on the id bound.
const MAX_IDS: usize = 0x3f_ffff;
/// 64 MiB.
const MAX_WORDS: usize = 1 << 24;
/// Decoration groups multiply, so a small module could stand for billions.
const MAX_DECORATIONS: usize = 1 << 20;
/// The member number of a decoration on a whole object.
const WHOLE: u32 = u32::MAX;

/// An `OpEntryPoint`.
#[derive(Clone, Debug)]
pub(crate) struct Entry<'a> {
    pub inst: Inst<'a>,
    /// Its stage, unless it has an execution model that vkiln builds no pipelines for.
    pub stage: Option<Stage>,
    pub function: u32,
    pub name: String,
    pub interface: &'a [u32],
}

/// A decoration of an id or of a member of a struct.
#[derive(Clone, Copy, Debug)]
struct Decorated<'a> {
    target: (u32, u32),
    /// The decoration and its operands; never empty.
    words: &'a [u32],
}

/// A module whose structure is sound: instructions are whole and in their sections, each id is defined once and in
/// reach of its uses, types and constants use only what precedes them, and each block ends in a branch or an exit.
#[derive(Debug)]
pub(crate) struct Index<'a> {
    pub words: &'a [u32],
    pub entries: Vec<Entry<'a>>,
    pub instruction_count: u32,
    /// Where each id's instruction starts, or 0.
    definitions: Vec<u32>,
    /// In order of target.
    decorations: Vec<Decorated<'a>>,
    /// Where each section starts.
    sections: [usize; Section::Functions as usize + 1],
}

impl<'a> Index<'a> {
    /// Indexes `words`, or says what is broken in them.
    pub fn new(words: &'a [u32]) -> Result<Self, Error> {
        let Some(&[MAGIC_NUMBER, version, _, bound, _]) = words.first_chunk::<HEADER_WORDS>() else {
            malformed!("no SPIR-V header");
        };
        if version & !0xff00 != 0x1_0000 {
            malformed!("{version:#x} is not a version of SPIR-V");
        }
        for (what, count, limit) in [("ids", bound as usize, MAX_IDS), ("words", words.len(), MAX_WORDS)] {
            if count > limit {
                return Err(Error::Limit { what, limit });
            }
        }
        let index = Self {
            words,
            entries: Vec::new(),
            instruction_count: 0,
            definitions: vec![0; bound as usize],
            decorations: Vec::new(),
            sections: [HEADER_WORDS; _],
        };
        let (section, owed_by_module, owed_by_function) = (Section::Capabilities, Vec::new(), Vec::new());
        Scan { index, section, function: None, in_block: false, foreign: false, owed_by_module, owed_by_function }.run()
    }

    /// The minor version of SPIR-V.
    pub fn minor_version(&self) -> u8 {
        (self.words[1] >> 8) as u8
    }

    /// One more than the greatest id.
    pub fn bound(&self) -> usize {
        self.definitions.len()
    }

    /// The instruction that defines `id`; an empty `Nop` if none does.
    #[inline]
    pub fn definition(&self, id: u32) -> Inst<'a> {
        let at = self.definitions.get(id as usize).filter(|&&at| at != 0);
        at.and_then(|&at| Inst::at(self.words, at as usize)).unwrap_or(Inst { words: &[], at: 0 })
    }

    /// The entry point with this stage and name.
    pub fn entry(&self, stage: Stage, name: &str) -> Result<&Entry<'a>, Error> {
        match self.entries.iter().find(|entry| entry.stage == Some(stage) && entry.name == name) {
            Some(entry) => Ok(entry),
            None => malformed!("no {stage:?} entry point is named {name:?}"),
        }
    }

    /// The decorations of `id`, or of one of its members: each one's number, then its operands.
    pub fn decorations(&self, id: u32, member: Option<u32>) -> impl Iterator<Item = &'a [u32]> {
        let target = (id, member.unwrap_or(WHOLE));
        let first = self.decorations.partition_point(|decorated| decorated.target < target);
        self.decorations[first..].iter().take_while(move |found| found.target == target).map(|found| found.words)
    }

    /// The first operand of one decoration of `id` or of one of its members; 0 for a decoration that takes none.
    pub fn decoration(&self, id: u32, member: Option<u32>, decoration: Decoration) -> Option<u32> {
        let found = self.decorations(id, member).find(|words| words[0] == decoration as u32)?;
        Some(found.get(1).copied().unwrap_or(0))
    }

    /// The ids that have a decoration.
    #[cfg(feature = "spirv-lift")]
    pub fn decorated(&self, decoration: Decoration) -> impl Iterator<Item = u32> {
        let found = self.decorations.iter().filter(move |found| found.words[0] == decoration as u32);
        found.filter(|found| found.target.1 == WHOLE).map(|found| found.target.0)
    }

    /// Whether `id` has a decoration.
    pub fn has(&self, id: u32, decoration: Decoration) -> bool {
        self.decoration(id, None, decoration).is_some()
    }

    /// The `OpCapability` instructions' operands.
    pub fn capabilities(&self) -> impl Iterator<Item = u32> {
        self.section(Section::Capabilities).map(|inst| inst.word(1))
    }

    /// The `OpExecutionMode` and `OpExecutionModeId` instructions of an entry point.
    pub fn execution_modes(&self, entry: &Entry<'_>) -> impl Iterator<Item = Inst<'a>> {
        self.section(Section::ExecutionModes).filter(|inst| inst.word(1) == entry.function)
    }

    /// The types, constants and global variables.
    pub fn globals(&self) -> impl Iterator<Item = Inst<'a>> {
        self.section(Section::Globals)
    }

    /// The instructions between the `OpFunction` of `function` and its `OpFunctionEnd`.
    pub fn body(&self, function: u32) -> impl Iterator<Item = Inst<'a>> + use<'a> {
        let head = self.definition(function);
        let start = if head.op() == Op::Function { head.end() } else { self.words.len() };
        instructions(self.words, start).take_while(|inst| inst.word(0) & 0xffff != Op::FunctionEnd as u32)
    }

    /// The ids of the parameters of `function`.
    pub fn parameters(&self, function: u32) -> impl Iterator<Item = u32> + use<'a> {
        let head = self.body(function).take_while(|inst| inst.op() != Op::Label);
        head.filter(|inst| inst.op() == Op::FunctionParameter).map(|inst| inst.word(2))
    }

    /// The ids of the extended instruction sets that change nothing of what a module does, in order.
    pub fn non_semantic_imports(&self) -> Vec<u32> {
        self.imports(&["NonSemantic.", "DebugInfo", "OpenCL.DebugInfo."])
    }

    /// The ids of the extended instruction sets whose names start with one of `prefixes`, in order.
    pub fn imports(&self, prefixes: &[&str]) -> Vec<u32> {
        let is_wanted = |name: &str| prefixes.iter().any(|prefix| name.starts_with(prefix));
        let is_named = |import: &Inst<'_>| import.string(2).is_ok_and(|(name, _)| is_wanted(&name));
        let mut ids: Vec<_> = self.section(Section::Imports).filter(is_named).map(|import| import.word(1)).collect();
        ids.sort_unstable();
        ids
    }

    pub(super) fn range(&self, section: Section) -> Range<usize> {
        let end = self.sections.get(section as usize + 1).copied().unwrap_or(self.words.len());
        self.sections[section as usize]..end
    }

    pub fn section(&self, section: Section) -> impl Iterator<Item = Inst<'a>> + use<'a> {
        let range = self.range(section);
        instructions(&self.words[..range.end], range.start)
    }

    fn read_entries(&mut self) -> Result<(), Error> {
        for inst in self.section(Section::EntryPoints).filter(|inst| inst.op() == Op::EntryPoint) {
            let (name, next) = inst.string(3)?;
            let stage = match ExecutionModel::from_u32(inst.word(1)) {
                Some(ExecutionModel::Vertex) => Some(Stage::Vertex),
                Some(ExecutionModel::TessellationControl) => Some(Stage::TessControl),
                Some(ExecutionModel::TessellationEvaluation) => Some(Stage::TessEval),
                Some(ExecutionModel::Geometry) => Some(Stage::Geometry),
                Some(ExecutionModel::Fragment) => Some(Stage::Fragment),
                Some(ExecutionModel::GLCompute) => Some(Stage::Compute),
                _ => None,
            };
            let entry = Entry { inst, stage, function: inst.word(2), name, interface: inst.tail(next) };
            let names_variable = |&id: &u32| is_variable(self.definition(id).op());
            if self.definition(entry.function).op() != Op::Function || !entry.interface.iter().all(names_variable) {
                malformed!("the entry point {:?} names something that is not a function or a variable", entry.name);
            }
            self.entries.push(entry);
        }
        Ok(())
    }

    fn read_decorations(&mut self) -> Result<(), Error> {
        let mut direct = Vec::new();
        let mut grouped = Vec::new();
        for inst in self.section(Section::Annotations) {
            let id = inst.word(1);
            match inst.op() {
                Op::Decorate | Op::DecorateId => direct.push(Decorated { target: (id, WHOLE), words: inst.tail(2) }),
                Op::MemberDecorate => direct.push(Decorated { target: (id, inst.word(2)), words: inst.tail(3) }),
                Op::GroupDecorate => grouped.extend(inst.tail(2).iter().map(|&target| (id, (target, WHOLE)))),
                Op::GroupMemberDecorate => grouped.extend(inst.tail(2).chunks_exact(2).map(|to| (id, (to[0], to[1])))),
                _ => {}
            }
        }
        direct.sort_by_key(|decorated| decorated.target);
        self.decorations = direct;
        let mut spread = Vec::new();
        for (group, target) in grouped {
            spread.extend(self.decorations(group, None).map(|words| Decorated { target, words }));
            if spread.len() > MAX_DECORATIONS {
                return Err(Error::Limit { what: "decorations", limit: MAX_DECORATIONS });
            }
        }
        if !spread.is_empty() {
            self.decorations.append(&mut spread);
            self.decorations.sort_by_key(|decorated| decorated.target);
        }
        Ok(())
    }
}

/// The state of the pass that builds an [`Index`].
struct Scan<'a> {
    index: Index<'a>,
    section: Section,
    /// Where the open function starts.
    function: Option<usize>,
    in_block: bool,
    /// Whether an opcode was newer than our grammar. It may have defined any id, or ended a block.
    foreign: bool,
    /// Ids that the rest of the module must define.
    owed_by_module: Vec<u32>,
    /// Ids that the rest of the open function must define.
    owed_by_function: Vec<u32>,
}

impl<'a> Scan<'a> {
    fn run(mut self) -> Result<Index<'a>, Error> {
        let words = self.index.words;
        let mut at = HEADER_WORDS;
        while at < words.len() {
            let Some(inst) = Inst::at(words, at) else { malformed!("the instruction at word {at} is cut short") };
            match Shape::of(inst) {
                Some(shape) => {
                    if let Err(fault) = self.instruction(inst, shape) {
                        malformed!("Op{:?} at word {at} {fault}", inst.op());
                    }
                }
                None => self.foreign = true,
            }
            self.index.instruction_count += 1;
            at = inst.end();
        }
        if self.section != Section::Functions || self.function.is_some() {
            malformed!("the module ends before its functions do");
        }
        if self.index.range(Section::MemoryModel).is_empty() {
            malformed!("the module has no OpMemoryModel");
        }
        if let Some(id) = self.owed_by_module.iter().find(|&&id| !self.is_defined(id)) {
            malformed!("%{id} is never defined");
        }
        self.index.read_entries()?;
        self.index.read_decorations()?;
        Ok(self.index)
    }

    fn is_defined(&self, id: u32) -> bool {
        self.index.definitions.get(id as usize).is_some_and(|&at| at != 0 || self.foreign)
    }

    #[inline]
    fn instruction(&mut self, inst: Inst<'a>, shape: Shape) -> Result<(), &'static str> {
        if inst.words.len() < shape.fewest_words.into() {
            return Err("lacks an operand");
        }
        let op = inst.op();
        self.place(inst, op, shape.placement)?;
        if op == Op::TypeForwardPointer {
            return self.define(inst.word(1), inst);
        }
        // Some extended instruction sets have literal operands, which the core grammar takes for ids.
        let has_literals = op == Op::ExtInst && self.index.definition(inst.word(3)).word(2).to_le_bytes() != *b"GLSL";
        for position in shape.ids(inst).take_while(|&position| position < 4 || !has_literals) {
            self.use_id(inst.words[position], op)?;
        }
        if shape.result == 2 && !self.foreign && !self.index.definition(inst.word(1)).op().is_type() {
            return Err("has a result type that is not a type");
        }
        if shape.result != 0 { self.define(inst.word(shape.result.into()), inst) } else { Ok(()) }
    }

    #[inline]
    fn place(&mut self, inst: Inst<'a>, op: Op, placement: Placement) -> Result<(), &'static str> {
        let in_order = match (placement, op) {
            (Placement::Block, _) => self.in_block,
            (Placement::Terminator, _) => std::mem::take(&mut self.in_block),
            (Placement::In(section), _) => {
                let outside_functions = self.function.is_none();
                self.function = (op == Op::Function).then_some(inst.at);
                outside_functions && self.enter(section, inst.at)
            }
            (_, Op::Label) => self.function.is_some() && (!std::mem::replace(&mut self.in_block, true) || self.foreign),
            (_, Op::FunctionParameter) => self.function.is_some() && !self.in_block,
            (_, Op::FunctionEnd) => return self.end_function(inst),
            _ => self.section == Section::Functions || self.enter(Section::Globals, inst.at),
        };
        if in_order { Ok(()) } else { Err("is out of place") }
    }

    /// Moves on to `section`, unless it is already past.
    fn enter(&mut self, section: Section, at: usize) -> bool {
        if section > self.section {
            self.index.sections[self.section as usize + 1..].fill(at);
            self.section = section;
        }
        section == self.section
    }

    fn end_function(&mut self, end: Inst<'a>) -> Result<(), &'static str> {
        let start = self.function.take().ok_or("is out of place")?;
        if std::mem::take(&mut self.in_block) && !self.foreign {
            return Err("follows a block that does not end");
        }
        while let Some(id) = self.owed_by_function.pop() {
            if !self.is_defined(id) {
                return Err("ends a function that uses an id which it does not define");
            }
        }
        let mut blocks = 0;
        for inst in instructions(&self.index.words[..end.at], start) {
            let targets = match inst.op() {
                Op::Branch | Op::SelectionMerge => &inst.words[1..2],
                Op::LoopMerge => &inst.words[1..3],
                Op::BranchConditional => &inst.words[2..4],
                Op::Switch => &inst.words[2..3],
                op => {
                    blocks += usize::from(op == Op::Label);
                    continue;
                }
            };
            if targets.iter().any(|&target| self.index.definition(target).op() != Op::Label) {
                return Err("ends a function that branches to something other than a block");
            }
        }
        if blocks == 0 { Err("ends a function without blocks") } else { Ok(()) }
    }

    #[inline]
    fn use_id(&mut self, id: u32, user: Op) -> Result<(), &'static str> {
        let at = *self.index.definitions.get(id as usize).ok_or("uses an id past the bound")? as usize;
        let functions = self.index.sections[Section::Functions as usize];
        match self.function {
            Some(_) if at == 0 && user == Op::FunctionCall => self.owed_by_module.push(id),
            Some(_) if at == 0 => self.owed_by_function.push(id),
            Some(function) if (functions..function).contains(&at) && self.index.definition(id).op() != Op::Function => {
                return Err("uses an id of another function");
            }
            None if at == 0 => {
                let may_look_ahead = user == Op::ExtInstWithForwardRefsKHR;
                if self.section >= Section::Globals && !may_look_ahead && !self.foreign {
                    return Err("uses an id before its definition");
                }
                self.owed_by_module.push(id);
            }
            _ => {}
        }
        Ok(())
    }

    #[inline]
    fn define(&mut self, id: u32, inst: Inst<'a>) -> Result<(), &'static str> {
        let earlier = self.index.definition(id);
        if earlier.at != 0 && (earlier.op(), inst.op()) != (Op::TypeForwardPointer, Op::TypePointer) {
            return Err("defines an id a second time");
        }
        let slot = self.index.definitions.get_mut(id as usize).filter(|_| id != 0);
        *slot.ok_or("defines an id that is 0 or past the bound")? = inst.at as u32;
        Ok(())
    }
}
