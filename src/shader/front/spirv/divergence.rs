//! Finds every id that a `NonUniform` decoration reaches.
//!
//! Vulkan wants the decoration on the operand that an access consumes, but producers often put it on the index alone,
//! with arithmetic, variables, phis and calls in between. So the mark spreads along every flow of data in the module.
//! Marking too much costs speed; marking too little gives a wrong picture.

use rspirv::spirv::{Decoration, Op, StorageClass};
use rustc_hash::FxHashSet;

use crate::shader::reflect::{Index, Section, Shape};

/// The ids that are marked, or are computed from one that is.
pub(super) fn non_uniform_ids(index: &Index<'_>) -> FxHashSet<u32> {
    let mut pending: Vec<u32> = index.decorated(Decoration::NonUniform).collect();
    let mut reached = FxHashSet::default();
    if pending.is_empty() {
        return reached;
    }
    let flows = flows(index);
    while let Some(id) = pending.pop() {
        if reached.insert(id) {
            let first = flows.partition_point(|&(from, _)| from < id);
            pending.extend(flows[first..].iter().take_while(|&&(from, _)| from == id).map(|&(_, to)| to));
        }
    }
    reached
}

/// Each pair of ids of which the first feeds the second, in order. A function's id stands for what it returns, and a
/// pointer to an invocation's own memory for what it points to.
fn flows(index: &Index<'_>) -> Vec<(u32, u32)> {
    let is_own_memory = |pointer: u32| {
        let ty = index.definition(index.definition(pointer).word(1));
        let class = StorageClass::from_u32(ty.word(2));
        ty.op() == Op::TypePointer && matches!(class, Some(StorageClass::Function | StorageClass::Private))
    };
    let (mut flows, mut function) = (Vec::new(), 0);
    let mut flow = |from: u32, to: u32| {
        flows.push((from, to));
        // What is stored through a derived pointer can be loaded through the one that it came from.
        if is_own_memory(from) && is_own_memory(to) {
            flows.push((to, from));
        }
    };
    for inst in index.section(Section::Functions) {
        match inst.op() {
            Op::Function => function = inst.word(2),
            Op::ReturnValue => flow(inst.word(1), function),
            Op::Store | Op::CopyMemory if is_own_memory(inst.word(1)) => flow(inst.word(2), inst.word(1)),
            Op::FunctionCall => {
                flow(inst.word(3), inst.word(2));
                inst.tail(4).iter().zip(index.parameters(inst.word(3))).for_each(|(&from, to)| flow(from, to));
            }
            _ => {
                let shape = Shape::of(inst).filter(|shape| shape.result == 2);
                let operands = shape.into_iter().flat_map(|shape| shape.ids(inst)).filter(|&position| position > 2);
                operands.for_each(|position| flow(inst.words[position], inst.word(2)));
            }
        }
    }
    flows.sort_unstable();
    flows
}
