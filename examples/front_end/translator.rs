//! The front end: all that an emulator writes to have its guest's shaders translated.

use vkiln::shader::{
    Asker, Code, Error, Numeric, Options, Stage, StateQuestion, Translation, Translator,
    flow::{Block, Exit, Graph},
    ir::{Builder, BuiltIn, Decoration, Register, Storage, Type, Value, Variable},
};

use crate::isa::{BANK_BYTES, INVERTS, Instruction, REGISTERS};

pub struct Tiny;

impl Tiny {
    pub fn code(stage: Stage, instructions: &[Instruction]) -> Code {
        let bytes = instructions.iter().flat_map(|instruction| instruction.encode()).collect();
        Code { translator: Tiny.name().to_owned(), stage, bytes }
    }
}

impl Translator for Tiny {
    fn name(&self) -> &str {
        "tiny"
    }

    /// Stored SPIR-V is stale once this file changes, or the IR and its back end do.
    fn version(&self) -> &str {
        static VERSION: std::sync::LazyLock<String> =
            std::sync::LazyLock::new(|| format!("1 on {}", vkiln::shader::VERSION));
        &VERSION
    }

    fn translate(&self, code: &Code, options: &Options, asker: &mut Asker<'_>) -> Result<Translation, Error> {
        let (words, _) = code.bytes.as_chunks();
        let instructions = words.iter().copied().map(Instruction::decode).collect::<Result<Vec<_>, _>>()?;

        let mut b = Builder::new(code.stage, options);
        let registers = b.registers(Type::F32, REGISTERS.into());
        let mut lifter = Lifter { b, asker, registers };
        lifter.read_input();
        lifter.body(&instructions)?;
        lifter.write_outputs();

        let module = lifter.b.finish()?.compile()?;
        Ok(Translation { modules: vec![module], instructions: words.len() as u32, ..Translation::default() })
    }
}

/// The guest may jump anywhere, so each instruction is a block. Running off the end of the code ends the shader.
fn graph(instructions: &[Instruction]) -> Graph {
    let (mut graph, end) = (Graph::new(), instructions.len() as u32);
    for (at, &instruction) in (0..).zip(instructions) {
        let exit = match instruction {
            Instruction::End => Exit::Leave,
            Instruction::JumpIfLess(target, ..) => {
                Exit::Branch { taken: Block(end.min(target.into())), not_taken: Block(at + 1) }
            }
            _ => Exit::Jump(Block(at + 1)),
        };
        graph.set(Block(at), exit);
    }
    graph.set(Block(end), Exit::Leave);
    graph
}

struct Lifter<'a, 'q> {
    b: Builder,
    asker: &'a mut Asker<'q>,
    registers: Register,
}

impl Lifter<'_, '_> {
    fn body(&mut self, instructions: &[Instruction]) -> Result<(), Error> {
        let mut walk = graph(instructions).structure()?;
        while let Some(Block(at)) = walk.next(&mut self.b) {
            match instructions.get(at as usize).copied().unwrap_or(Instruction::End) {
                Instruction::End => {}
                Instruction::Load(to, word) => self.load(to, word.into()),
                Instruction::Add(to, x, y) => self.arithmetic(Builder::fadd, to, [x, y]),
                Instruction::Subtract(to, x, y) => self.arithmetic(Builder::fsub, to, [x, y]),
                Instruction::Multiply(to, x, y) => self.arithmetic(Builder::fmul_legacy, to, [x, y]),
                Instruction::JumpIfLess(_, x, y) => {
                    let [x, y] = self.read([x, y]);
                    walk.decide(self.b.flt(x, y));
                }
            }
        }
        Ok(())
    }

    fn load(&mut self, to: u8, word: u32) {
        let bank = self.b.guest_bank(self.asker, 0, BANK_BYTES);
        let path = [0, word / 4, word % 4].map(|index| self.b.u32(index));
        let value = self.b.load_at(bank, &path);
        self.write(to, value);
    }

    /// The guest rounds after each instruction, so the driver must not fuse them.
    fn arithmetic(&mut self, operation: fn(&mut Builder, Value, Value) -> Value, to: u8, operands: [u8; 2]) {
        let [x, y] = self.read(operands);
        let result = self.b.exact(|b| operation(b, x, y));
        self.write(to, result);
    }

    /// Vulkan forbids an input that nothing supplies. Without an attribute, the registers stay zero.
    fn read_input(&mut self) {
        let is_vertex = self.b.stage() == Stage::Vertex;
        if is_vertex && self.asker.ask(StateQuestion::Attribute(0), Numeric::Float).numeric() != Some(Numeric::Float) {
            return;
        }
        let input = self.at_location_0(Storage::Input);
        let input = self.b.load(input);
        for lane in 0..4 {
            let value = self.b.extract(input, lane.into());
            self.write(lane, value);
        }
    }

    fn write_outputs(&mut self) {
        let mut output = self.vector([0, 1, 2, 3]);
        if self.b.stage() == Stage::Vertex {
            let position = self.b.built_in(Storage::Output, BuiltIn::Position, Type::F32X4);
            self.b.store(position, output);
            output = self.vector([4, 5, 6, 7]);
        } else if self.asker.ask(INVERTS, false).is_yes() {
            let white = self.b.constant(Type::F32X4, 1f32.to_bits().into());
            output = self.b.fsub(white, output);
        }
        let variable = self.at_location_0(Storage::Output);
        self.b.store(variable, output);
    }

    fn at_location_0(&mut self, storage: Storage) -> Value {
        self.b.variable(Variable::new(storage, Type::F32X4).with(Decoration::Location(0)))
    }

    fn vector(&mut self, registers: [u8; 4]) -> Value {
        let lanes = self.read(registers);
        self.b.vector(&lanes)
    }

    fn read<const N: usize>(&mut self, registers: [u8; N]) -> [Value; N] {
        registers.map(|register| self.b.read(self.registers.offset(register.into())))
    }

    fn write(&mut self, register: u8, value: Value) {
        self.b.write(self.registers.offset(register.into()), value);
    }
}
