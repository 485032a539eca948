//! Descriptor arrays of every class, on devices that index them freely, uniformly, or not at all.

use rspirv::{dr::Operand, spirv::Decoration as Spirv};
use vkiln::shader::{
    DescriptorClass as Class, DescriptorClasses, Dimension, Error, Module, Numeric, Options, Source, Stage,
    ir::{
        Builder, Compound, Decoration, Hint, ImageFormat, ImageType, ImageUse, Storage, Texel, Type, Uniformity, Value,
        Variable,
    },
};

use crate::{
    machine::Machine,
    non_uniform,
    tools::{Io, builder, compile, disassemble, load, varying},
};

const CLASSES: [Class; 9] = [
    Class::Sampler,
    Class::CombinedImageSampler,
    Class::SampledImage,
    Class::StorageImage,
    Class::UniformTexelBuffer,
    Class::StorageTexelBuffer,
    Class::UniformBuffer,
    Class::StorageBuffer,
    Class::InputAttachment,
];

fn declare(b: &mut Builder, class: Class, length: u32) -> Value {
    let image = |dimension, usage| ImageType { usage, ..ImageType::sampled(dimension, Numeric::Uint) };
    let (sampled, storage) = (ImageUse::Sampled, ImageUse::Storage(ImageFormat::R32ui));
    let (storage, ty) = match class {
        Class::UniformBuffer => (Storage::Uniform, b.buffer_type(Type::U32X4, 1)),
        Class::StorageBuffer => (Storage::Buffer, b.buffer_type(Type::U32, 0)),
        _ => {
            let compound = match class {
                Class::Sampler => Compound::Sampler,
                Class::CombinedImageSampler => Compound::Combined(image(Dimension::D2, sampled)),
                Class::SampledImage => Compound::Image(image(Dimension::D2, sampled)),
                Class::StorageImage => Compound::Image(image(Dimension::D2, storage)),
                Class::UniformTexelBuffer => Compound::Image(image(Dimension::Buffer, sampled)),
                Class::StorageTexelBuffer => Compound::Image(image(Dimension::Buffer, storage)),
                _ => Compound::Image(image(Dimension::D2, ImageUse::Attachment)),
            };
            (Storage::Handle, b.define(compound))
        }
    };
    let mut variable = Variable::new(storage, b.array_type(ty, length, 0)).bound(0, class as u32, Source::Declared);
    variable.decorations.extend((class == Class::InputAttachment).then_some(Decoration::InputAttachmentIndex(0)));
    b.variable(variable)
}

/// Reads a word through the element that `index` names. The machine makes it the index that was used.
fn read(b: &mut Builder, class: Class, length: u32, index: Value, uniformity: Uniformity) -> Value {
    let array = declare(b, class, length);
    let element = b.element(array, index, uniformity);
    let (zero, texel, place) = (b.u32(0), b.zero(Type::U32X2), b.zero(Type::F32X2));
    let channels = match class {
        Class::UniformBuffer => return b.load_at(element, &[zero; 3]),
        Class::StorageBuffer | Class::StorageImage => {
            let cell = if class == Class::StorageBuffer {
                b.access(element, &[zero; 2])
            } else {
                b.texel_pointer(element, texel, None)
            };
            return b.atomic_add(cell, zero);
        }
        Class::Sampler => {
            let images = declare(b, Class::SampledImage, length);
            let image = b.element(images, index, uniformity);
            let (image, sampler) = (b.load(image), b.load(element));
            let pair = b.combine(image, sampler);
            b.sample(pair, place, Texel::default())
        }
        _ => {
            let image = b.load(element);
            match class {
                Class::CombinedImageSampler => b.sample(image, place, Texel::default()),
                Class::SampledImage => b.fetch(image, texel, Texel { lod: Some(zero), ..Texel::default() }),
                Class::UniformTexelBuffer => b.fetch(image, zero, Texel::default()),
                Class::StorageTexelBuffer => b.image_read(image, zero, None),
                _ => b.image_read(image, texel, None),
            }
        }
    };
    b.extract(channels, 0)
}

fn module(options: &Options, class: Class, length: u32, index: impl FnOnce(&mut Builder, Io) -> Value) -> Module {
    let mut b = builder(Stage::Fragment, options);
    let io = Io::new(&mut b);
    let index = index(&mut b, io);
    let word = read(&mut b, class, length, index, Uniformity::Unknown);
    io.log(&mut b, word);
    compile(b)
}

fn own_index(b: &mut Builder, _: Io) -> Value {
    varying(b, 0)
}

fn assert_reads_clamped(module: &Module, class: Class, length: u32) {
    let machine = Machine::new(module);
    for index in [0, 1, length - 1, length, u32::MAX] {
        let (run, clamped) = (machine.run(&[index], usize::MAX), index.min(length - 1));
        match class {
            Class::UniformBuffer => assert_eq!(run.touched[run.touched.len() - 2], clamped),
            _ => assert_eq!(run.log, [clamped], "{class:?}"),
        }
    }
}

#[test]
fn a_varying_index_marks_what_the_access_consumes() {
    for (class, spirv_minor) in CLASSES.into_iter().zip([3, 4, 5, 6].into_iter().cycle()) {
        let module = module(&Options { spirv_minor, ..Options::default() }, class, 5, own_index);
        assert_eq!(non_uniform::check(&load(&module.words)), Ok(1), "{}", disassemble(&module));
        assert_reads_clamped(&module, class, 5);
        let resource = module.interface.resources[0];
        let written = matches!(class, Class::StorageBuffer | Class::StorageImage);
        assert_eq!((resource.class, resource.count, resource.written), (class, 5, written));
    }
}

#[test]
fn the_checker_sees_a_missing_decoration_and_a_missing_capability() {
    for class in CLASSES {
        let whole = load(&module(&Options::default(), class, 5, own_index).words);
        let last =
            whole.annotations.iter().rposition(|inst| inst.operands[1] == Operand::Decoration(Spirv::NonUniform));
        let (mut undecorated, mut incapable) = (whole.clone(), whole);
        undecorated.annotations.remove(last.unwrap());
        incapable.capabilities.retain(|inst| !format!("{:?}", inst.operands).contains("NonUniformIndexing"));
        assert!(non_uniform::check(&undecorated).is_err() && non_uniform::check(&incapable).is_err(), "{class:?}");
    }
}

#[test]
fn a_device_that_cannot_index_reads_the_same_element() {
    let uniform_only = Options { non_uniform_indexing: DescriptorClasses::NONE, ..Options::default() };
    let neither = Options { dynamic_indexing: DescriptorClasses::NONE, spirv_minor: 3, ..uniform_only.clone() };
    for class in CLASSES {
        let modules = [
            module(&uniform_only, class, 5, own_index),
            module(&neither, class, 5, own_index),
            module(&neither, class, 5, |b, io| io.input(b, 0)),
        ];
        for module in modules {
            assert!(!disassemble(&module).contains("Indexing"), "{}", disassemble(&module));
            assert_reads_clamped(&module, class, 5);
        }
    }
}

#[test]
fn constant_indices_keep_derivatives_out_of_branches() {
    let options = Options { non_uniform_indexing: DescriptorClasses::NONE, ..Options::default() };
    let short = disassemble(&module(&options, Class::CombinedImageSampler, 8, own_index));
    assert!(!short.contains("OpSwitch") && short.matches("OpImageSampleImplicitLod").count() == 8, "{short}");

    let module = module(&options, Class::CombinedImageSampler, 64, own_index);
    let long = disassemble(&module);
    assert!(!long.contains("ImplicitLod") && long.rfind("OpDPd").unwrap() < long.find("OpSwitch").unwrap(), "{long}");
    assert_reads_clamped(&module, Class::CombinedImageSampler, 64);
}

#[test]
fn only_an_index_that_is_proved_uniform_goes_unmarked() {
    let is_marked = |index: &dyn Fn(&mut Builder, Io) -> Value| {
        disassemble(&module(&Options::default(), Class::StorageBuffer, 8, index)).contains("NonUniform")
    };
    let branch = |b: &mut Builder, on: Value| {
        let (one, two) = (b.u32(1), b.u32(2));
        let condition = b.ult(on, two);
        b.hinted(Hint::Keep).if_else(condition, |_| one, |_| two)
    };
    let count = |b: &mut Builder, to: Value| {
        let (zero, one) = (b.u32(0), b.u32(1));
        b.repeat(zero, |b, turn, count| {
            let done = b.uge(count, to);
            turn.exit_if(b, done, count);
            b.iadd(count, one)
        })
    };
    type Shape<'a> = &'a dyn Fn(&mut Builder, Value) -> Value;
    let shapes: [Shape<'_>; 3] = [&|_, word| word, &branch, &count];
    for shape in shapes {
        assert!(!is_marked(&|b, io| {
            let word = io.input(b, 0);
            shape(b, word)
        }));
        assert!(is_marked(&|b, _| {
            let word = varying(b, 0);
            shape(b, word)
        }));
    }
}

#[test]
fn a_value_that_starts_to_vary_on_a_later_turn_is_marked() {
    let mut b = builder(Stage::Fragment, &Options::default());
    let (io, own, zero) = (Io::new(&mut b), varying(&mut b, 0), b.u32(0));
    b.repeat([zero; 8], |b, turn, mut queue| {
        let word = read(b, Class::StorageBuffer, 8, queue[0], Uniformity::Unknown);
        io.log(b, word);
        let done = b.ieq(word, zero);
        turn.exit_if(b, done, ());
        queue.rotate_left(1);
        queue[7] = own;
        queue
    });
    assert!(disassemble(&compile(b)).contains("NonUniform"));
}

#[test]
fn the_front_ends_word_on_uniformity_stands() {
    for (uniformity, marked) in [(Uniformity::Uniform, false), (Uniformity::NonUniform, true)] {
        let mut b = builder(Stage::Fragment, &Options::default());
        let io = Io::new(&mut b);
        let index = if marked { io.input(&mut b, 0) } else { varying(&mut b, 0) };
        read(&mut b, Class::StorageBuffer, 4, index, uniformity);
        assert_eq!(disassemble(&compile(b)).contains("NonUniform"), marked);
    }
}

#[test]
fn an_open_or_huge_array_cannot_be_lowered() {
    for length in [0, 1 << 20] {
        let options = Options { non_uniform_indexing: DescriptorClasses::NONE, ..Options::default() };
        let mut b = builder(Stage::Fragment, &options);
        let index = varying(&mut b, 0);
        read(&mut b, Class::StorageBuffer, length, index, Uniformity::Unknown);
        let missing = Error::MissingFeature("shaderStorageBufferArrayNonUniformIndexing".to_owned());
        assert_eq!(b.finish().unwrap().compile(), Err(missing));
    }
}
