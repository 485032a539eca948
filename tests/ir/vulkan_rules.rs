//! Mistakes that would make a module which Vulkan rejects, and rules of SPIR-V that `spirv-val` does not check.

use std::collections::HashMap;

use rspirv::spirv::Op as S;
use vkiln::shader::{
    Dimension, Error, Numeric, Options, Primitive, Source, Stage,
    ir::{
        Barrier, Builder, BuiltIn, Compound, Decoration, ImageFormat, ImageType, ImageUse, Member, MemorySemantics,
        Mode, Op, RuntimeField, Scope, Storage, Texel, Type, Uniformity, Value, Variable,
    },
};

use crate::{
    rows::{keep, unknown},
    tools::{builder, compile, disassemble, load},
};

#[track_caller]
fn refused<T>(stage: Stage, expected: &str, code: impl FnOnce(&mut Builder) -> T) {
    let mut b = builder(stage, &Options::default());
    code(&mut b);
    match b.finish() {
        Err(Error::InvalidIr(message)) => assert!(message.contains(expected), "{message}"),
        other => panic!("no error says `{expected}`: {:?}", other.err()),
    }
}

/// Declares `variable`, and reads a number from it.
fn read(b: &mut Builder, variable: Variable) {
    let (mut pointer, zero) = (b.variable(variable), b.u32(0));
    while !b.type_of(pointer).pointee().is_simple() {
        pointer = b.access(pointer, &[zero]);
    }
    let value = b.load(pointer);
    keep(b, value);
}

fn at(storage: Storage, ty: Type, location: u32) -> Variable {
    Variable::new(storage, ty).with(Decoration::Location(location))
}

fn built_in(storage: Storage, ty: Type, which: BuiltIn) -> Variable {
    Variable::new(storage, ty).with(Decoration::BuiltIn(which))
}

fn block(b: &mut Builder, members: &[(u32, Type)]) -> Type {
    let members = members.iter().map(|&(offset, ty)| Member::at(offset, ty)).collect();
    b.define(Compound::Struct { name: String::new(), members, block: true })
}

fn descriptor(storage: Storage, ty: Type) -> Variable {
    Variable::new(storage, ty).bound(0, 0, Source::Declared)
}

fn image(b: &mut Builder, numeric: Numeric, usage: ImageUse) -> Value {
    let ty = b.define(Compound::Image(ImageType { usage, ..ImageType::sampled(Dimension::D2, numeric) }));
    b.variable(descriptor(Storage::Handle, ty))
}

#[test]
fn wrong_built_ins_are_named() {
    use {BuiltIn::*, Stage::*, Storage::*};
    for (stage, storage, ty, which, expected) in [
        (Vertex, Output, Type::F32X3, Position, "this built-in is f32x4"),
        (Vertex, Input, Type::F32, VertexIndex, "this built-in is i32"),
        (Fragment, Input, Type::F32, FrontFacing, "this built-in is bool"),
        (Vertex, Output, Type::F32, ClipDistance, "this built-in is an array of f32"),
        (Geometry, Input, Type::F32X4, Position, "one element for each vertex"),
        (Vertex, Input, Type::F32X4, FragCoord, "no such built-in"),
        (Fragment, Input, Type::F32X4, Position, "no such built-in"),
        (Fragment, Input, Type::F32, FragDepth, "no such built-in"),
        (Vertex, Input, Type::U32, VertexId, "no such built-in"),
    ] {
        refused(stage, expected, |b| read(b, built_in(storage, ty, which)));
    }
    refused(Vertex, "declared twice", |b| [0; 2].map(|_| b.variable(built_in(Output, Type::F32X4, Position))));
}

#[test]
fn wrong_varyings_are_named() {
    use {Stage::*, Storage::*};
    refused(Vertex, "has the same location", |b| [0; 2].map(|_| b.variable(at(Output, Type::F32X4, 1))));
    refused(Vertex, "has the same location", |b| {
        let pair = b.array_type(Type::F32, 2, 0);
        [at(Input, pair, 0), at(Input, Type::F32, 1)].map(|input| read(b, input))
    });
    refused(Vertex, "does not fit", |b| b.variable(at(Output, Type::F32X3, 0).with(Decoration::Component(2))));
    refused(Vertex, "not interpolated", |b| read(b, at(Input, Type::U32, 0).with(Decoration::Flat)));
    refused(Fragment, "not interpolated", |b| b.variable(at(Output, Type::U32, 0).with(Decoration::Flat)));
    refused(Vertex, "`Decoration::Index`", |b| b.variable(at(Output, Type::F32, 0).with(Decoration::Index(1))));
    refused(Compute, "has no varyings", |b| b.variable(at(Output, Type::F32, 0)));
    refused(Geometry, "one element for each vertex", |b| read(b, at(Input, Type::F32, 0)));
    refused(Vertex, "only an input or an output", |b| read(b, at(Private, Type::F32, 0)));
    refused(Vertex, "same kind", |b| b.variable(at(Output, Type::F32, 0).with(Decoration::Location(1))));

    let mut b = builder(Fragment, &Options::default());
    for decoration in [Decoration::Component(0), Decoration::Component(2), Decoration::Index(1)] {
        b.variable(at(Output, Type::F32X2, 0).with(decoration));
    }
    b.variable(built_in(Input, Type::U32, BuiltIn::VertexIndex));
    compile(b);
}

#[test]
fn wrong_layouts_are_named() {
    use {Stage::Vertex, Storage::*};
    let with_members = |expected, storage, members: fn(&mut Builder) -> Vec<(u32, Type)>| {
        refused(Vertex, expected, |b| {
            let members = members(b);
            let ty = block(b, &members);
            read(b, descriptor(storage, ty));
        });
    };
    with_members("overlap", Buffer, |_| vec![(0, Type::F32X4), (8, Type::F32)]);
    with_members("not aligned", Buffer, |_| vec![(2, Type::U32)]);
    with_members("shorter than its element", Buffer, |b| vec![(0, b.array_type(Type::F32X4, 4, 4))]);
    with_members("open array", Uniform, |b| vec![(0, b.array_type(Type::F32X4, 0, 16))]);
    with_members("open array", Buffer, |b| vec![(0, b.array_type(Type::U32, 0, 4)), (64, Type::U32)]);
    with_members("inside another", Buffer, |b| vec![(0, b.buffer_type(Type::U32, 1))]);
    refused(Vertex, "multiple of 16", |b| {
        let words = b.buffer_type(Type::U32, 64);
        read(b, Variable::new(Uniform, words).bound(0, 0, Source::Bank { bank: 0, bytes: 256 }));
    });
    refused(Vertex, "outside a buffer", |b| {
        let words = b.array_type(Type::U32, 4, 4);
        read(b, Variable::new(Private, words));
    });
    refused(Vertex, "one block of push constants", |b| {
        let (own, size) = (block(b, &[(32, Type::U32)]), b.runtime_data(RuntimeField::PointSize));
        read(b, Variable::new(Push, own));
        keep(b, size);
    });
}

#[test]
fn wrong_modes_and_barriers_are_named() {
    use Stage::*;
    refused(Compute, "contradict", |b| {
        let size = [b.u32(8); 3];
        b.mode(Mode::LocalSize(size))
    });
    refused(Geometry, "contradict", |b| b.mode(Mode::Input(Primitive::Lines)));
    refused(Fragment, "contradict", |b| [Mode::DepthLess, Mode::DepthGreater].map(|mode| b.mode(mode)));
    refused(Vertex, "contradict", |b| [Mode::DenormPreserve(32), Mode::DenormFlushToZero(32)].map(|mode| b.mode(mode)));
    refused(Geometry, "at least 1", |b| b.mode(Mode::Invocations(0)));
    let mut b = Builder::new(Compute, &Options::default());
    let size = [8, 8, 0].map(|axis| b.u32(axis));
    b.mode(Mode::LocalSize(size));
    assert!(b.finish().unwrap_err().to_string().contains("at least 1"));

    let buffers = MemorySemantics::UNIFORM_MEMORY;
    let ordered = buffers | MemorySemantics::ACQUIRE_RELEASE;
    for (stage, execution, memory, semantics, expected) in [
        (Fragment, Some(Scope::Workgroup), Scope::Device, ordered, "can wait"),
        (Compute, Some(Scope::Device), Scope::Device, ordered, "can wait"),
        (Vertex, None, Scope::Workgroup, ordered, "that scope"),
        (Compute, None, Scope::CrossDevice, ordered, "that scope"),
        (Compute, None, Scope::Device, buffers, "its semantics"),
        (Compute, None, Scope::Device, MemorySemantics::ACQUIRE_RELEASE, "its semantics"),
        (Compute, None, Scope::Device, buffers | MemorySemantics::SEQUENTIALLY_CONSISTENT, "its semantics"),
    ] {
        refused(stage, expected, |b| b.barrier(Barrier { execution, memory, semantics }));
    }
}

#[test]
fn wrong_images_and_operands_are_named() {
    use {ImageFormat::*, Stage::*};
    for (expected, usage) in [("its format", ImageUse::Storage(R32ui)), ("input attachments", ImageUse::Attachment)] {
        refused(Compute, expected, |b| {
            let image = image(b, Numeric::Float, usage);
            b.load(image)
        });
    }
    refused(Compute, "an atomic needs an image", |b| {
        let (image, place) = (image(b, Numeric::Uint, ImageUse::Storage(Rgba8ui)), b.zero(Type::U32X2));
        let (texel, one) = (b.texel_pointer(image, place, None), b.u32(1));
        b.atomic_add(texel, one)
    });
    for (op, usage) in [(Op::ImageLevels, ImageUse::Storage(Rgba8)), (Op::ImageSamples, ImageUse::Sampled)] {
        refused(Compute, "has none to count", |b| {
            let image = image(b, Numeric::Float, usage);
            let image = b.load(image);
            let count = b.apply(op, &[image]);
            keep(b, count);
        });
    }
    refused(Compute, "a direction is 0, 1 or 2", |b| {
        let three = b.u32(3);
        let swapped = b.quad_swap(three, three);
        keep(b, swapped);
    });
    refused(Vertex, "an integer index", |b| {
        let (words, float) = (b.buffer_type(Type::U32, 1), unknown(b, Type::F32));
        let buffers = b.array_type(words, 4, 0);
        let buffers = b.variable(descriptor(Storage::Buffer, buffers));
        b.element(buffers, float, Uniformity::Unknown)
    });
    refused(Vertex, "one boolean", |b| {
        let (x, y) = (unknown(b, Type::F32X4), unknown(b, Type::F32X4));
        let lanes = b.flt(x, y);
        b.if_else(lanes, |_| x, |_| y)
    });
}

/// An index past the end is undefined behaviour, not just an undefined value.
#[test]
fn a_lane_at_a_run_time_index_stays_behind_its_guard() {
    for inserts in [false, true] {
        let mut b = builder(Stage::Vertex, &Options::default());
        let (vector, index) = (unknown(&mut b, Type::F32X4), unknown(&mut b, Type::U32));
        let (four, zero) = (b.u32(4), b.f32(0.0));
        let is_inside = b.ult(index, four);
        let result = match inserts {
            true => b.if_else(is_inside, |b| b.insert_at(vector, zero, index), |_| vector),
            false => b.if_else(is_inside, |b| b.extract_at(vector, index), |_| zero),
        };
        keep(&mut b, result);
        let text = disassemble(&compile(b));
        assert!(text.find("OpBranchConditional").is_some_and(|guard| Some(guard) < text.find("Dynamic")), "{text}");
    }
}

/// The specification's "Universal Validation Rules" ask for this.
#[test]
fn images_and_samplers_are_loaded_in_the_block_that_uses_them() {
    let mut b = builder(Stage::Fragment, &Options::default());
    let [flat, texels] = [Dimension::D2, Dimension::Buffer].map(|it| ImageType::sampled(it, Numeric::Float));
    let (index, mut binding) = (unknown(&mut b, Type::U32), 0);
    let kinds = [Compound::Combined(flat), Compound::Image(flat), Compound::Sampler, Compound::Combined(texels)];
    let [texture, image, sampler, buffer] = kinds.map(|kind| {
        let single = b.define(kind);
        let array = b.array_type(single, 4, 0);
        binding += 1;
        let array = b.variable(Variable::new(Storage::Handle, array).bound(0, binding, Source::Declared));
        b.load_at(array, &[index])
    });
    let (pair, inner, buffer) = (b.combine(image, sampler), b.image_of(texture), b.image_of(buffer));
    let (place, zero, condition) = (b.zero(Type::F32X2), b.u32(0), unknown(&mut b, Type::BOOL));
    let use_all = |b: &mut Builder| {
        let plain = Texel::default();
        let reads = [b.sample(texture, place, plain), b.sample(pair, place, plain), b.fetch(buffer, zero, plain)];
        let queries = [b.image_lod(pair, place), b.image_levels(image), b.image_size(inner, Some(zero))];
        reads.into_iter().chain(queries).for_each(|value| keep(b, value));
    };
    b.if_else(condition, use_all, use_all);
    use_all(&mut b);

    let module = load(&compile(b).words);
    let is_marked = |id: u32| {
        module
            .annotations
            .iter()
            .any(|it| it.operands == [rspirv::dr::Operand::IdRef(id), rspirv::spirv::Decoration::NonUniform.into()])
    };
    let (mut homes, mut uses) = (HashMap::new(), 0);
    for (place, block) in module.functions[0].blocks.iter().enumerate() {
        for inst in &block.instructions {
            for id in inst.operands.iter().filter_map(|operand| operand.id_ref_any()) {
                assert!(homes.get(&id).is_none_or(|&home| home == place && is_marked(id)), "{inst:?}");
                uses += usize::from(homes.contains_key(&id));
            }
            let ty = module.types_global_values.iter().find(|ty| ty.result_id == inst.result_type);
            if ty.is_some_and(|ty| matches!(ty.class.opcode, S::TypeImage | S::TypeSampler | S::TypeSampledImage)) {
                homes.insert(inst.result_id.unwrap(), place);
            }
        }
    }
    assert!(uses >= 18);
}

#[test]
fn constants_that_only_newer_spirv_can_compute_need_it() {
    for (op, spirv_minor) in [(Op::UToU, 3), (Op::UToU, 4), (Op::Select, 3), (Op::Select, 4)] {
        let mut b = builder(Stage::Vertex, &Options { spirv_minor, ..Options::default() });
        let (zero, no, pair) = (b.u32(0), b.bool(false), b.zero(Type::U32X2));
        let (number, choice) = (b.spec_constant(0, zero), b.spec_constant(1, no));
        let constant = match op {
            Op::UToU => b.specialized(op, Type::U64, &[number], 0),
            _ => b.specialized(op, Type::U32X2, &[choice, pair, pair], 0),
        };
        keep(&mut b, constant);
        if spirv_minor == 4 {
            compile(b);
        } else {
            assert_eq!(b.finish().unwrap().compile(), Err(Error::MissingFeature("VK_KHR_spirv_1_4".to_owned())));
        }
    }
}
