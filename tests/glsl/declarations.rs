//! Names, buffer layouts, specialization, and OpenGL's units.

use rspirv::spirv::Op;
use vkiln::shader::{
    Dialect, Dimension, Error, Numeric, Options, Source, Stage, Units,
    ir::{Builder, Compound, Decoration, ImageType, Member, Mode, RuntimeField, Storage, Texel, Type, Value, Variable},
};

use crate::{
    glslang::{check_open_gl, compile, try_write, write},
    rows::{keep, unknown},
    tools::{builder, disassemble, load},
};

fn block(b: &mut Builder, storage: Storage, members: Vec<Member>, binding: u32) -> Value {
    let ty = b.define(Compound::Struct { name: String::new(), members, block: true });
    b.variable(Variable::new(storage, ty).bound(0, binding, Source::Declared))
}

fn read(b: &mut Builder, variable: Value, indices: &[u32]) {
    let indices: Vec<Value> = indices.iter().map(|&index| b.u32(index)).collect();
    let value = b.load_at(variable, &indices);
    keep(b, value);
}

#[track_caller]
fn refusal(b: Builder, dialect: Dialect) -> String {
    try_write(b, dialect).unwrap_err().to_string()
}

#[test]
fn any_name_becomes_one_that_glsl_takes() {
    let names =
        ["float", "main", "gl_Position", "GL", "a__b", "_", "9", "f0", "é\n*/", "same", "same", &"x".repeat(5000)];
    let mut b = builder(Stage::Vertex, &Options::default());
    for name in names {
        let member = || Member { name: name.to_owned(), ty: Type::F32, decorations: Default::default() };
        let ty = b.define(Compound::Struct { name: name.to_owned(), members: vec![member(), member()], block: false });
        let variable = b.variable(Variable::new(Storage::Private, ty).named(name));
        read(&mut b, variable, &[1]);
    }
    let glsl = write(b);
    assert!(glsl.text.contains(" same_") && !glsl.text.contains("__"), "{}", glsl.text);
    compile(&glsl);
}

/// The offsets and strides that a module states, in order of size.
fn layout(words: &[u32]) -> Vec<String> {
    let module = load(words);
    let all = module.annotations.iter().map(|mark| format!("{:?}", &mark.operands[1..]));
    let mut marks: Vec<_> =
        all.filter(|mark| ["Offset", "Stride", "RowMajor"].iter().any(|word| mark.contains(word))).collect();
    marks.sort();
    marks
}

#[test]
fn each_packing_rule_keeps_its_offsets_and_strides() {
    // The stride of floats, and of the rows of a `mat3x2`; then where a `vec3` follows a float in a struct.
    for (floats, rows, third) in [(16, 16, 16), (4, 16, 16), (4, 12, 4)] {
        let build = || {
            let mut b = builder(Stage::Vertex, &Options::default());
            let (array, matrix) =
                (b.array_type(Type::F32, 3, floats), Compound::Matrix { column: Type::F32X2, columns: 3 });
            let mut matrix = Member::at(128, b.define(matrix));
            matrix.decorations.extend([Decoration::RowMajor, Decoration::MatrixStride(rows)]);
            let members = vec![Member::at(0, Type::F32), Member::at(third, Type::F32X3)];
            let inner = b.define(Compound::Struct { name: String::new(), members, block: false });
            let buffer =
                block(&mut b, Storage::Uniform, vec![Member::at(16, array), matrix, Member::at(256, inner)], 0);
            read(&mut b, buffer, &[2, 1]);
            b
        };
        let direct = build().finish().unwrap().compile().unwrap();
        assert_eq!(layout(&compile(&write(build())).words), layout(&direct.words));
    }
}

#[test]
fn a_layout_that_glsl_cannot_state_is_refused() {
    let mut b = builder(Stage::Vertex, &Options::default());
    let array = b.array_type(Type::F32, 3, 32);
    let buffer = block(&mut b, Storage::Buffer, vec![Member::at(0, array)], 0);
    read(&mut b, buffer, &[0, 1]);
    assert!(refusal(b, Dialect::Vulkan).contains("follow no packing rule"));
}

#[test]
fn a_constant_index_past_the_end_still_compiles() {
    let mut b = builder(Stage::Vertex, &Options::default());
    let ty = b.array_type(Type::F32X2, 3, 0);
    let variable = b.variable(Variable::new(Storage::Private, ty));
    read(&mut b, variable, &[3, 2]);
    read(&mut b, variable, &[u32::MAX]);
    compile(&write(b));
}

#[test]
fn specialization_reaches_lengths_and_the_workgroup() {
    let mut b = Builder::new(Stage::Compute, &Options::default());
    let (one, eight) = (b.u32(1), b.u32(8));
    let (width, extra) = (b.spec_constant(3, eight), b.spec_constant(4, one));
    b.mode(Mode::LocalSize([width, one, one]));
    let length = Some(b.specialized(vkiln::shader::ir::Op::IAdd, Type::U32, &[width, extra], 0));
    let ty = b.define(Compound::Array { element: Type::U32, length, stride: 0 });
    let shared = b.variable(Variable::new(Storage::Shared, ty));
    read(&mut b, shared, &[100]);
    let module = compile(&write(b));
    let text = disassemble(&module);
    assert!(text.contains("SpecId 3") && text.contains("SpecId 4") && text.contains("WorkgroupSize"), "{text}");
    assert!(load(&module.words).types_global_values.iter().any(|inst| inst.class.opcode == Op::SpecConstantOp));
    assert_eq!(module.interface.spec_constants, [(3, 4), (4, 4)]);
}

#[test]
fn an_id_that_glslang_cannot_take_is_refused() {
    let mut b = builder(Stage::Vertex, &Options::default());
    let one = b.u32(1);
    let constant = b.spec_constant(2047, one);
    keep(&mut b, constant);
    assert!(matches!(try_write(b, Dialect::Vulkan), Err(Error::Limit { limit: 2046, .. })));
}

#[test]
fn open_gl_numbers_each_kind_of_unit_apart() {
    let mut b = builder(Stage::Fragment, &Options::open_gl());
    let texture = b.define(Compound::Combined(ImageType::sampled(Dimension::D2, Numeric::Float)));
    for binding in [0, 2] {
        let ty = b.array_type(texture, 3, 0);
        let textures = b.variable(Variable::new(Storage::Handle, ty).bound(0, binding, Source::Declared));
        let (index, coordinate) = (unknown(&mut b, Type::U32), unknown(&mut b, Type::F32X2));
        let texture = b.load_at(textures, &[index]);
        let texel = b.sample(texture, coordinate, Texel::default());
        keep(&mut b, texel);
    }
    let buffer = block(&mut b, Storage::Uniform, vec![Member::at(0, Type::F32)], 1);
    read(&mut b, buffer, &[0]);
    let (reference, on) = (b.runtime_data(RuntimeField::AlphaReference), b.bool(true));
    let constant = b.spec_constant(7, on);
    [reference, constant].into_iter().for_each(|value| keep(&mut b, value));

    let first = Units { uniform_buffer: 5, texture: 10, ..Units::default() };
    let glsl = try_write(b, Dialect::OpenGl(first)).unwrap();
    assert_eq!(first.of(&glsl.interface).collect::<Vec<_>>(), [10, 6, 13]);
    assert_eq!(first.after(&glsl.interface), Units { uniform_buffer: 7, texture: 16, ..first });
    let wanted =
        ["10) uniform sampler2D", "13) uniform sampler2D", "6, std140) uniform buffer", "5, std140) uniform push"];
    assert!(wanted.iter().all(|line| glsl.text.contains(&format!("layout(binding = {line}"))), "{}", glsl.text);
    assert!(glsl.text.contains("#define VKILN_CONSTANT_7 true") && glsl.interface.spec_constants.is_empty());
    check_open_gl(&glsl);
}

#[test]
fn open_gl_refuses_a_sampler_alone() {
    let mut b = builder(Stage::Fragment, &Options::open_gl());
    let parts = [Compound::Image(ImageType::sampled(Dimension::D2, Numeric::Float)), Compound::Sampler];
    let [image, sampler] = [0, 1].map(|binding| {
        let ty = b.define(parts[binding].clone());
        let variable = b.variable(Variable::new(Storage::Handle, ty).bound(0, binding as u32, Source::Declared));
        b.load(variable)
    });
    let (combined, coordinate) = (b.combine(image, sampler), unknown(&mut b, Type::F32X2));
    let texel = b.sample(combined, coordinate, Texel::default());
    keep(&mut b, texel);
    let refusal = refusal(b, Dialect::OpenGl(Units::default()));
    assert_eq!(refusal, "not implemented: a sampler without an image in OpenGL's GLSL");
}
