//! What a walk over the words needs of SPIR-V's grammar, in a table that an opcode indexes.

use std::sync::LazyLock;

use rspirv::grammar::{INSTRUCTION_TABLE, Instruction, OperandKind as Kind, OperandQuantifier as Quantifier, reflect};
use rspirv::spirv::Op;

use super::words::Inst;

/// The parts of a module, in the order that they must have.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Section {
    Capabilities,
    Extensions,
    Imports,
    MemoryModel,
    EntryPoints,
    ExecutionModes,
    Debug,
    Annotations,
    Globals,
    Functions,
}

/// Where an instruction may stand.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Placement {
    /// In this section alone, outside functions.
    In(Section),
    /// In a block.
    Block,
    /// Last in a block.
    Terminator,
    /// Among the globals, or in a function.
    Anywhere,
}

/// The layout of an opcode's operands.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Shape {
    /// The fewest words that it has.
    pub fewest_words: u8,
    /// The word that holds its result id, or 0. Where this is 2, word 1 holds the result's type.
    pub result: u8,
    pub placement: Placement,
    /// Bit `i` is set where word `i` names an id. The last bit stands for all later words.
    ids: u32,
}

static SHAPES: LazyLock<Vec<Option<Shape>>> = LazyLock::new(|| {
    let mut shapes = Vec::new();
    for grammar in INSTRUCTION_TABLE.iter() {
        let opcode = grammar.opcode as usize;
        shapes.resize(shapes.len().max(opcode + 1), None);
        shapes[opcode] = Some(Shape::new(grammar));
    }
    shapes
});

impl Shape {
    /// The shape of `inst`, unless its opcode is newer than our grammar.
    #[inline]
    pub fn of(inst: Inst<'_>) -> Option<Self> {
        *SHAPES.get(inst.word(0) as usize & 0xffff)?
    }

    /// The positions in `inst` of the ids that it uses. Ids that follow an operand of varying length are left out;
    /// none of those can be a pointer.
    #[inline]
    pub fn ids(self, inst: Inst<'_>) -> impl Iterator<Item = usize> {
        (1..inst.words.len()).filter(move |&index| self.ids >> index.min(31) & 1 != 0)
    }

    fn new(grammar: &Instruction<'_>) -> Self {
        let required = grammar.operands.iter().filter(|operand| operand.quantifier == Quantifier::One).count();
        let mut shape = Self { fewest_words: required as u8 + 1, result: 0, placement: place(grammar.opcode), ids: 0 };
        for (index, operand) in (1..31).zip(grammar.operands) {
            match (&operand.kind, operand.quantifier) {
                (Kind::IdResult, _) => shape.result = index,
                (Kind::IdRef | Kind::PairIdRefIdRef, Quantifier::ZeroOrMore) => shape.ids |= u32::MAX << index,
                (Kind::IdResultType | Kind::IdRef | Kind::IdScope | Kind::IdMemorySemantics, _) => {
                    shape.ids |= 1 << index;
                }
                (Kind::ImageOperands, _) => shape.ids |= u32::MAX << (index + 1),
                (Kind::LiteralString | Kind::MemoryAccess | Kind::Decoration, _) => break,
                _ => {}
            }
        }
        shape
    }
}

/// Whether `op` declares a variable.
pub(super) fn is_variable(op: Op) -> bool {
    matches!(op, Op::Variable | Op::UntypedVariableKHR)
}

fn place(op: Op) -> Placement {
    Placement::In(match op {
        Op::Capability => Section::Capabilities,
        Op::Extension => Section::Extensions,
        Op::ExtInstImport => Section::Imports,
        Op::MemoryModel | Op::SamplerImageAddressingModeNV => Section::MemoryModel,
        Op::EntryPoint => Section::EntryPoints,
        Op::ExecutionMode | Op::ExecutionModeId => Section::ExecutionModes,
        Op::Function => Section::Functions,
        Op::Nop | Op::Line | Op::NoLine | Op::Undef | Op::Variable | Op::UntypedVariableKHR => {
            return Placement::Anywhere;
        }
        Op::ExtInst | Op::ExtInstWithForwardRefsKHR | Op::FunctionParameter | Op::FunctionEnd | Op::Label => {
            return Placement::Anywhere;
        }
        _ if op.is_debug() => Section::Debug,
        _ if op.is_annotation() => Section::Annotations,
        _ if op.is_type() || op.is_constant() => Section::Globals,
        _ if reflect::is_block_terminator(op) => return Placement::Terminator,
        _ => return Placement::Block,
    })
}
