//! Makes each access through a descriptor array right for the device, for arrays of every class.
//!
//! An index that is not known or proved uniform marks its `Element` non-uniform, and the mark is carried to the
//! pointer or image that the access consumes, which is where Vulkan wants it. Where the device cannot take such an
//! index at all, the access is repeated for each constant index.

use super::{
    rewrite::{Rewriter, rewrite},
    uniformity::find_divergence,
};
use crate::shader::{
    Error,
    capability::missing_indexing,
    ir::{Flags, Hint, Op, Program, Type, Value},
};

/// The longest array for which an access with derivatives reads every element and selects. That is exact, but a
/// longer array would make it too slow, so there a sample takes explicit gradients and reads one.
const MAX_READ_ALL: u32 = 16;

/// The longest array that can become a choice, which is the most cases that SPIR-V lets a switch have.
const MAX_CHOICES: usize = 16_383;

/// Whether `value` only passes a descriptor on towards an access.
fn is_link(program: &Program, value: Value) -> bool {
    let inst = program.inst(value);
    match inst.op {
        Op::Element | Op::Access | Op::Combine | Op::ImageOf | Op::TexelPointer => true,
        Op::Load => program.is_handle(inst.ty),
        _ => false,
    }
}

/// Decides which elements are non-uniform, and removes those that the device cannot index.
pub(super) fn lower(mut program: Program) -> Result<Program, Error> {
    if !program.indexes_descriptors {
        return Ok(program);
    }
    let divergent = find_divergence(&program);
    let elements: Vec<Value> = program.body().filter(|(_, inst)| inst.op == Op::Element).map(|(at, _)| at).collect();
    let mut unsupported = Vec::new();
    for element in elements {
        let (array, index) = (program.operands(element)[0], program.operands(element)[1]);
        let Some(class) = program.descriptor_class(array).filter(|_| !program.inst(index).is_global()) else {
            continue;
        };
        let flags = &mut program.arrays.insts[element.index()].flags;
        if !flags.contains(Flags::UNIFORM) && divergent[index.index()] {
            flags.insert(Flags::NON_UNIFORM);
        }
        let non_uniform = flags.contains(Flags::NON_UNIFORM);
        let dynamic = program.options.dynamic_indexing.contains(class);
        if !dynamic || (non_uniform && !program.options.non_uniform_indexing.contains(class)) {
            if program.fixed_count(program.type_of(array).pointee()).is_none_or(|length| length > MAX_CHOICES) {
                return Err(missing_indexing(class, dynamic));
            }
            unsupported.push(element);
        }
    }
    if unsupported.is_empty() {
        return Ok(program);
    }
    rewrite(program, |rewriter, old| {
        let mut elements = Vec::new();
        find_elements(&rewriter.b, old, &unsupported, &mut elements);
        (!elements.is_empty() && !is_link(&rewriter.b, old)).then(|| choose(rewriter, old, &elements, &mut Vec::new()))
    })
}

/// Lists those of the sorted `wanted` that `value` reaches through links.
fn find_elements(program: &Program, value: Value, wanted: &[Value], found: &mut Vec<Value>) {
    for &operand in program.operands(value).iter().filter(|&&operand| is_link(program, operand)) {
        if wanted.binary_search(&operand).is_ok() {
            found.push(operand);
        }
        find_elements(program, operand, wanted, found);
    }
}

/// Writes `access` for each constant index of each of `elements`, with the indices in `chosen` for earlier ones.
fn choose(rewriter: &mut Rewriter, access: Value, elements: &[Value], chosen: &mut Vec<(Value, u32)>) -> Value {
    let Some(&element) = elements.first() else { return copy_chosen(rewriter, access, chosen) };
    let b = &rewriter.b;
    let (array, index) = (b.operands(element)[0], rewriter.new_value(b.operands(element)[1]));
    let length = b.part_count(b.type_of(array).pointee()).unwrap_or(1) as u32;
    // A branch on a non-uniform index would part the quad that derivatives come from.
    let splits_quad = b.inst(element).flags.contains(Flags::NON_UNIFORM) && b.takes_derivatives(access);
    if splits_quad
        && length > MAX_READ_ALL
        && let Some(explicit) = with_gradients(rewriter, access)
    {
        return choose(rewriter, explicit, elements, chosen);
    }
    let mut read = |rewriter: &mut Rewriter, at: u32| {
        chosen.push((element, at));
        let value = choose(rewriter, access, &elements[1..], chosen);
        chosen.pop();
        value
    };
    if splits_quad {
        let mut result = read(rewriter, 0);
        for at in 1..length {
            let (value, at) = (read(rewriter, at), rewriter.b.u32(at));
            let hit = rewriter.b.ieq(index, at);
            result = rewriter.b.select(hit, value, result);
            rewriter.b.check_size();
            if rewriter.b.has_failed() {
                break;
            }
        }
        return result;
    }
    rewriter.merge(access, |rewriter, give| {
        rewriter.b.begin_switch(index, Hint::None);
        for at in 0..length {
            rewriter.b.begin_case(&[at], at + 1 == length);
            let value = read(rewriter, at);
            give(&mut rewriter.b, value);
            if rewriter.b.has_failed() {
                break;
            }
        }
        rewriter.b.end_switch();
    })
}

/// A sample like `access` that has its derivatives as operands, as a pattern to copy. Nothing uses it.
fn with_gradients(rewriter: &mut Rewriter, access: Value) -> Option<Value> {
    let (image, coordinate) = (rewriter.b.operands(access)[0], rewriter.new_value(rewriter.b.operands(access)[1]));
    let axes = rewriter.b.image_type(rewriter.b.type_of(image))?.axes();
    if rewriter.b.inst(access).op != Op::Sample {
        return None;
    }
    let mut texel = rewriter.b.texel(access);
    let bias = texel.bias.take().map(|bias| rewriter.new_value(bias));
    let b = &mut rewriter.b;
    let position =
        if axes == 1 { b.extract(coordinate, 0) } else { b.swizzle(coordinate, coordinate, &[0, 1, 2][..axes]) };
    let mut gradients = [b.ddx(position), b.ddy(position)];
    if let Some(bias) = bias {
        let scale = b.exp2(bias);
        let scale = b.splat(scale, axes);
        gradients = gradients.map(|gradient| b.fmul(gradient, scale));
    }
    [texel.ddx, texel.ddy] = gradients.map(Some);
    (b.type_of(position) == Type::F32.with_lanes(axes)).then(|| b.sample(image, coordinate, texel))
}

/// Copies `value` and the links that it uses, with constant indices for the `chosen` elements.
fn copy_chosen(rewriter: &mut Rewriter, value: Value, chosen: &[(Value, u32)]) -> Value {
    if let Some(&(_, at)) = chosen.iter().find(|&&(element, _)| element == value) {
        let (array, at) = (rewriter.b.operands(value)[0], rewriter.b.u32(at));
        return rewriter.b.access(array, &[at]);
    }
    rewriter.copy_with(value, |rewriter, operand| {
        if is_link(&rewriter.b, operand) { copy_chosen(rewriter, operand, chosen) } else { rewriter.new_value(operand) }
    })
}

/// Carries the mark of each non-uniform element along its links.
pub(super) fn mark_non_uniform(program: &mut Program) {
    if !program.indexes_descriptors {
        return;
    }
    for value in (0..program.bound() as u32).map(Value) {
        let marked = |&operand: &Value| program.inst(operand).flags.contains(Flags::NON_UNIFORM);
        if is_link(program, value) && program.operands(value).iter().any(marked) {
            program.arrays.insts[value.index()].flags.insert(Flags::NON_UNIFORM);
        }
    }
}
