//! Runs one invocation of a SPIR-V module, as far as these tests use SPIR-V. It shares no code with the translator.

use std::collections::HashMap;

use rspirv::{
    dr::{self, Instruction, Operand},
    spirv::{GlslStd450Op as G, Op, StorageClass},
};
use vkiln::shader::Module;

#[derive(Clone, Debug, PartialEq)]
enum Data {
    Bits(u64),
    Parts(Vec<Data>),
    /// A variable and the indices into it. An image or a sampler is its own pointer.
    Place(u32, Vec<u64>),
}

impl Data {
    fn part(&mut self, path: impl IntoIterator<Item = u64>) -> &mut Self {
        path.into_iter().fold(self, |whole, at| match whole {
            Self::Parts(parts) => &mut parts[at as usize],
            other => panic!("{other:?} has no parts"),
        })
    }
}

/// What an invocation did.
#[derive(Debug, Default, PartialEq)]
pub struct Run {
    /// Each word that it stored to a buffer.
    pub log: Vec<u32>,
    /// For each access to a buffer or an image, the first index into its variable.
    pub touched: Vec<u32>,
    pub discarded: bool,
    pub ended: bool,
}

pub struct Machine {
    module: dr::Module,
}

struct State<'a> {
    inputs: &'a [u32],
    types: HashMap<u32, &'a Instruction>,
    /// Each id's type and value.
    values: HashMap<u32, (u32, Data)>,
    private: HashMap<u32, Data>,
    run: Run,
}

fn word(operand: &Operand) -> u64 {
    match *operand {
        Operand::LiteralBit64(bits) => bits,
        Operand::LiteralBit32(bits) | Operand::LiteralExtInstInteger(bits) => bits.into(),
        _ => operand.id_ref_any().unwrap().into(),
    }
}

impl Machine {
    pub fn new(module: &Module) -> Self {
        Self { module: crate::tools::load(&module.words) }
    }

    /// The words that the module logs, given these inputs.
    pub fn log(&self, inputs: &[u32]) -> Vec<u32> {
        let run = self.run(inputs, usize::MAX);
        assert!(run.ended);
        run.log
    }

    /// Runs until the invocation ends, has logged `enough` words, or seems to loop for ever.
    pub fn run(&self, inputs: &[u32], enough: usize) -> Run {
        let (types, values, private) = Default::default();
        let mut state = State { inputs, types, values, private, run: Run::default() };
        for inst in &self.module.types_global_values {
            match inst.result_type {
                None => _ = state.types.insert(inst.result_id.unwrap(), inst),
                Some(_) => state.execute(inst),
            }
        }
        let blocks = &self.module.functions[0].blocks;
        let by_label: HashMap<u64, _> = blocks.iter().map(|block| (block.label_id().unwrap().into(), block)).collect();
        let (mut block, mut from) = (&blocks[0], 0);
        for _ in 0..200_000 {
            let (last, body) = block.instructions.split_last().unwrap();
            let (phis, body) = body.split_at(body.iter().take_while(|inst| inst.class.opcode == Op::Phi).count());
            let arrivals = phis.iter().map(|phi| phi.operands.chunks(2).find(|edge| word(&edge[1]) == from).unwrap());
            let arrivals: Vec<Data> = arrivals.map(|edge| state.get(&edge[0])).collect();
            phis.iter().zip(arrivals).for_each(|(phi, data)| state.set(phi, data));
            body.iter().for_each(|inst| state.execute(inst));
            let next = match (last.class.opcode, &last.operands[..]) {
                _ if state.run.log.len() >= enough => break,
                (Op::Branch, [to]) => to,
                (Op::BranchConditional, [condition, yes, no]) => [no, yes][state.bits(condition) as usize],
                (Op::Switch, [selector, default, cases @ ..]) => {
                    cases.chunks(2).find(|case| word(&case[0]) == state.bits(selector)).map_or(default, |case| &case[1])
                }
                (exit @ (Op::Return | Op::Kill), _) => {
                    state.run.discarded |= exit == Op::Kill;
                    state.run.ended = true;
                    break;
                }
                _ => panic!("reached {last:?}"),
            };
            (from, block) = (block.label_id().unwrap().into(), by_label[&word(next)]);
        }
        state.run
    }
}

impl State<'_> {
    fn get(&self, operand: &Operand) -> Data {
        self.values[&(word(operand) as u32)].1.clone()
    }

    fn bits(&self, operand: &Operand) -> u64 {
        let Data::Bits(bits) = self.get(operand) else { panic!("{operand:?} is not a scalar") };
        bits
    }

    fn set(&mut self, inst: &Instruction, data: Data) {
        self.values.insert(inst.result_id.unwrap(), (inst.result_type.unwrap(), data));
    }

    /// The width of a scalar type, or of a vector's lanes.
    fn width(&self, ty: u32) -> u64 {
        match (self.types[&ty].class.opcode, &self.types[&ty].operands[..]) {
            (Op::TypeVector, [lane, _]) => self.width(word(lane) as u32),
            (Op::TypeInt | Op::TypeFloat, [width, ..]) => word(width),
            _ => 1,
        }
    }

    /// What memory of type `ty` starts as. Only the parts of vectors, structs and arrays with a length are modelled.
    fn zero(&self, ty: u32) -> Data {
        let repeat = |part: &Operand, count| Data::Parts(vec![self.zero(word(part) as u32); count as usize]);
        match (self.types[&ty].class.opcode, &self.types[&ty].operands[..]) {
            (Op::TypeVector, [lane, count]) => repeat(lane, word(count)),
            (Op::TypeArray, [element, length]) => repeat(element, self.bits(length)),
            (Op::TypeStruct, members) => {
                Data::Parts(members.iter().map(|member| self.zero(word(member) as u32)).collect())
            }
            _ => Data::Bits(0),
        }
    }

    fn own(&mut self, variable: u32, path: Vec<u64>) -> &mut Data {
        self.private.get_mut(&variable).unwrap().part(path)
    }

    /// Notes an access through `operand`, and gives its storage, variable and indices.
    fn touch(&mut self, operand: &Operand) -> (StorageClass, u32, Vec<u64>) {
        let Data::Place(variable, path) = self.get(operand) else { panic!("{operand:?} is not a pointer") };
        let storage = self.types[&self.values[&variable].0].operands[0].unwrap_storage_class();
        if matches!(storage, StorageClass::Uniform | StorageClass::StorageBuffer | StorageClass::UniformConstant) {
            self.run.touched.push(path.first().map_or(0, |&first| first as u32));
        }
        (storage, variable, path)
    }

    fn execute(&mut self, inst: &Instruction) {
        let data = match (inst.class.opcode, &inst.operands[..]) {
            (Op::SelectionMerge | Op::LoopMerge, _) => return,
            (Op::DemoteToHelperInvocation, _) => return self.run.discarded = true,
            (Op::IsHelperInvocationEXT, _) => Data::Bits(self.run.discarded.into()),
            (Op::Constant, [bits]) => Data::Bits(word(bits)),
            (Op::ConstantTrue | Op::ConstantFalse, _) => Data::Bits((inst.class.opcode == Op::ConstantTrue).into()),
            (Op::ConstantNull | Op::Undef, _) => self.zero(inst.result_type.unwrap()),
            (Op::ConstantComposite | Op::CompositeConstruct, parts) => {
                Data::Parts(parts.iter().map(|x| self.get(x)).collect())
            }
            (Op::CompositeExtract, [whole, path @ ..]) => self.get(whole).part(path.iter().map(word)).clone(),
            (Op::CompositeInsert, [part, whole, path @ ..]) => {
                let mut whole = self.get(whole);
                *whole.part(path.iter().map(word)) = self.get(part);
                whole
            }
            (Op::VectorExtractDynamic, [whole, at]) => self.get(whole).part([self.bits(at)]).clone(),
            (Op::VectorInsertDynamic, [whole, part, at]) => {
                let mut whole = self.get(whole);
                *whole.part([self.bits(at)]) = self.get(part);
                whole
            }
            (Op::Variable, [_, initializer @ ..]) => {
                let pointee = word(&self.types[&inst.result_type.unwrap()].operands[1]) as u32;
                let data = initializer.first().map_or_else(|| self.zero(pointee), |data| self.get(data));
                self.private.insert(inst.result_id.unwrap(), data);
                Data::Place(inst.result_id.unwrap(), Vec::new())
            }
            (Op::AccessChain, [base, indices @ ..]) => {
                let Data::Place(variable, path) = self.get(base) else { panic!("{inst:?} of a value") };
                Data::Place(variable, path.into_iter().chain(indices.iter().map(|index| self.bits(index))).collect())
            }
            (Op::SampledImage | Op::Image | Op::ImageTexelPointer | Op::VectorShuffle, [first, ..]) => self.get(first),
            (Op::CopyObject | Op::DPdx | Op::DPdy, [x]) => self.get(x),
            (Op::Load, [pointer]) => match self.types[&inst.result_type.unwrap()].class.opcode {
                Op::TypeImage | Op::TypeSampledImage | Op::TypeSampler => self.get(pointer),
                pointee => match self.touch(pointer) {
                    (StorageClass::Private | StorageClass::Function, variable, path) => {
                        self.own(variable, path).clone()
                    }
                    _ if pointee == Op::TypeBool => Data::Bits(0),
                    (.., path) => Data::Bits(self.inputs[path.last().map_or(0, |&last| last as usize)].into()),
                },
            },
            (Op::Store, [pointer, value]) => {
                match self.touch(pointer) {
                    (StorageClass::Private | StorageClass::Function, variable, path) => {
                        *self.own(variable, path) = self.get(value)
                    }
                    _ if self.run.discarded => {}
                    _ => self.run.log.push(self.bits(value) as u32),
                }
                return;
            }
            (Op::ImageWrite, [image, ..]) => return drop(self.touch(image)),
            (Op::AtomicIAdd, [pointer, ..]) => Data::Bits(self.touch(pointer).2.first().copied().unwrap_or(0)),
            // Each channel of a texel is the index of its image.
            (Op::ImageSampleImplicitLod | Op::ImageSampleExplicitLod | Op::ImageFetch | Op::ImageRead, [image, ..]) => {
                Data::Parts(vec![Data::Bits(self.touch(image).2[0]); 4])
            }
            (Op::Select, [condition, yes, no]) => {
                let holds = [Data::Bits(1), Data::Parts(vec![Data::Bits(1); 4])].contains(&self.get(condition));
                self.get(if holds { yes } else { no })
            }
            (Op::ExtInst, [_, number, operands @ ..]) => self.compute(inst, G::from_u32(word(number) as u32), operands),
            (_, operands) => self.compute(inst, None, operands),
        };
        self.set(inst, data);
    }

    fn compute(&self, inst: &Instruction, extended: Option<G>, operands: &[Operand]) -> Data {
        if let (Data::Parts(_), Op::FMul) = (self.get(&operands[0]), inst.class.opcode) {
            return self.get(&operands[0]);
        }
        let (to, from) =
            (self.width(inst.result_type.unwrap()), self.width(self.values[&(word(&operands[0]) as u32)].0));
        let [a, b, c] = [0, 1, 2].map(|at| operands.get(at).map_or(0, |operand| self.bits(operand)));
        let [x, y, z] =
            [a, b, c].map(|bits| if from == 64 { f64::from_bits(bits) } else { f32::from_bits(bits as u32).into() });
        let float = |number: f64| if to == 64 { number.to_bits() } else { (number as f32).to_bits().into() };
        let bits = match (inst.class.opcode, extended) {
            (Op::Bitcast, _) => a,
            (Op::IAdd, _) => a + b,
            (Op::ISub, _) => a.wrapping_sub(b),
            (Op::IMul, _) => a * b,
            (Op::SNegate, _) => a.wrapping_neg(),
            (Op::BitwiseAnd | Op::LogicalAnd, _) => a & b,
            (Op::BitwiseOr | Op::LogicalOr, _) => a | b,
            (Op::BitwiseXor | Op::LogicalNotEqual, _) => a ^ b,
            (Op::LogicalNot, _) => !a,
            // A shift by the width or more is undefined, so its result had better not matter.
            (Op::ShiftLeftLogical | Op::ShiftRightLogical, _) if b >= to => 0xdead_beef,
            (Op::ShiftLeftLogical, _) => a << b,
            (Op::ShiftRightLogical, _) => a >> b,
            (Op::BitFieldUExtract, _) => a >> b & ((1 << c) - 1),
            (Op::BitFieldSExtract, _) => ((a << (64 - b - c)) as i64 >> (64 - c)) as u64,
            (Op::IEqual, _) => (a == b).into(),
            (Op::INotEqual, _) => (a != b).into(),
            (Op::ULessThan, _) => (a < b).into(),
            (Op::UGreaterThanEqual, _) => (a >= b).into(),
            (Op::SLessThan, _) => ((a as i32) < b as i32).into(),
            (Op::FOrdEqual, _) => (x == y).into(),
            (Op::FOrdLessThan, _) => (x < y).into(),
            (Op::FNegate, _) => a ^ 1 << (to - 1),
            (Op::FMul, _) => float(x * y),
            (Op::ConvertUToF, _) => float(a as f64),
            (Op::ConvertFToU, _) => x as u64,
            (Op::FConvert, _) => float(x),
            (_, Some(G::UMin)) => a.min(b),
            (_, Some(G::FindUMsb)) => a.checked_ilog2().map_or(u64::MAX, u64::from),
            (_, Some(G::FAbs)) => float(x.abs()),
            (_, Some(G::Floor)) => float(x.floor()),
            (_, Some(G::Fma)) => float(x.mul_add(y, z)),
            (_, Some(G::Exp2)) => float(x.exp2()),
            (_, Some(G::Ldexp)) => float(x * 2f64.powi(b as i32)),
            _ => panic!("the machine has no {inst:?}"),
        };
        Data::Bits(bits & u64::MAX >> (64 - to))
    }
}
