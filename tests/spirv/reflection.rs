//! The interface that is read from a module's words.

use vkiln::shader::{
    DescriptorClass, DescriptorClasses, Dimension, Error, Features, ImageShape, Interface, Module, Numeric, Options,
    Primitive, Spirv, Stage,
};

use crate::tools::{assemble, compile, compile_for, pass_through, words};

fn interface(stage: &str, source: &str) -> Interface {
    pass_through(&compile(stage, source), &Options::default()).unwrap().interface
}

/// A fragment shader with a descriptor of each class, and one that it does not use.
pub const EVERY_CLASS: &str = "
    #extension GL_EXT_nonuniform_qualifier : require
    layout(set = 0, binding = 0) uniform sampler nearest;
    layout(set = 0, binding = 1) uniform samplerCubeArray sky[3];
    layout(set = 0, binding = 2) uniform utexture2D ids[];
    layout(set = 0, binding = 3, rg16i) uniform writeonly iimage3D volume;
    layout(set = 0, binding = 4) uniform samplerBuffer table;
    layout(set = 0, binding = 5, r32ui) uniform readonly uimageBuffer counts;
    layout(set = 0, binding = 9) uniform sampler2D unused;
    layout(set = 2, binding = 0) uniform Uniforms { int i; };
    layout(set = 2, binding = 1) buffer Written { float written[]; };
    layout(set = 2, binding = 2) readonly buffer Read { float read[]; };
    layout(set = 1, binding = 7, input_attachment_index = 0) uniform subpassInputMS earlier;
    layout(location = 0) out vec4 color;
    void main() {
        color = texture(sky[i], vec4(1)) + texture(usampler2D(ids[i], nearest), vec2(0)) + texelFetch(table, 0);
        color += imageLoad(counts, 0) + subpassLoad(earlier, 1);
        imageStore(volume, ivec3(0), ivec4(1));
        written[0] = read[0];
    }";

#[test]
fn each_descriptor_class_is_found_and_unused_ones_are_not() {
    use {DescriptorClass::*, Dimension::*, Numeric::*};
    let view = |dimension, numeric, format| Some(ImageShape { dimension, numeric, compare: false, format });
    let expected = [
        (0, 0, Sampler, 1, None, false),
        (0, 1, CombinedImageSampler, 3, view(CubeArray, Float, 0), false),
        (0, 2, SampledImage, 0, view(D2, Uint, 0), false),
        (0, 3, StorageImage, 1, view(D3, Sint, ash::vk::Format::R16G16_SINT.as_raw() as u32), true),
        (0, 4, UniformTexelBuffer, 1, view(Buffer, Float, 0), false),
        (0, 5, StorageTexelBuffer, 1, view(Buffer, Uint, ash::vk::Format::R32_UINT.as_raw() as u32), false),
        (1, 7, InputAttachment, 1, view(D2Multisample, Float, 0), false),
        (2, 0, UniformBuffer, 1, None, false),
        (2, 1, StorageBuffer, 1, None, true),
        (2, 2, StorageBuffer, 1, None, false),
    ];
    // Vulkan 1.0 spells a storage buffer as a uniform with BufferBlock, and 1.2 lists descriptors in the entry point.
    for target in ["vulkan1.0", "vulkan1.2"] {
        let module = pass_through(&compile_for(target, "frag", EVERY_CLASS), &Options::default()).unwrap();
        let resources = module.interface.resources.iter();
        let found: Vec<_> = resources.map(|r| (r.set, r.binding, r.class, r.count, r.image, r.written)).collect();
        assert_eq!(found, expected, "{target}");
    }
}

#[test]
fn only_a_storage_image_demands_a_format() {
    let bytes = assemble(
        "OpCapability Shader  OpMemoryModel Logical GLSL450
        OpEntryPoint GLCompute %main \"main\"  OpExecutionMode %main LocalSize 1 1 1
        OpDecorate %image DescriptorSet 0  OpDecorate %image Binding 0
        %void = OpTypeVoid  %function = OpTypeFunction %void  %float = OpTypeFloat 32
        %sampled = OpTypeImage %float 2D 0 0 0 1 Rgba32f  %pointer = OpTypePointer UniformConstant %sampled
        %image = OpVariable %pointer UniformConstant
        %main = OpFunction %void None %function  %start = OpLabel
        %x = OpLoad %sampled %image  OpReturn  OpFunctionEnd",
    );
    assert_eq!(pass_through(&bytes, &Options::default()).unwrap().interface.resources[0].image.unwrap().format, 0);
}

#[test]
fn variables_on_one_binding_become_one_resource() {
    let resources = interface(
        "comp",
        "layout(binding = 0) readonly buffer A { uint a; } few[2];
        layout(binding = 0) buffer B { float b; } many[5];
        layout(binding = 1) uniform texture2D image;
        layout(binding = 1) uniform sampler filtering;
        void main() { many[4].b = few[1].a + textureLod(sampler2D(image, filtering), vec2(0), 0).x; }",
    )
    .resources;
    let found: Vec<_> = resources.iter().map(|r| (r.class, r.count, r.written, r.image.is_some())).collect();
    let expected =
        [(DescriptorClass::StorageBuffer, 5, true, false), (DescriptorClass::CombinedImageSampler, 1, false, true)];
    assert_eq!(found, expected);
}

#[test]
fn a_depth_comparison_is_traced_through_calls_to_its_image() {
    let resources = interface(
        "frag",
        "layout(binding = 0) uniform texture2D depths[2];
        layout(binding = 1) uniform texture2D colors;
        layout(binding = 2) uniform samplerShadow filtering;
        layout(location = 0) out float color;
        float lit(texture2D map) { return texture(sampler2DShadow(map, filtering), vec3(0)); }
        void main() { color = lit(depths[1]) + texture(sampler2D(colors, filtering), vec2(0)).x; }",
    )
    .resources;
    let compared: Vec<_> = resources.iter().map(|r| r.image.map(|image| image.compare)).collect();
    assert_eq!(compared, [Some(true), Some(false), None]);
}

#[test]
fn push_constants_end_with_their_last_member() {
    for (members, end) in [
        ("layout(offset = 20) float a;", 24),
        ("float a; vec3 b[3];", 60),
        ("float a; mat2x3 b;", 44),
        ("float a; layout(row_major) mat2x3 b;", 32),
    ] {
        let source = format!("layout(push_constant) uniform P {{ {members} }}; void main() {{ gl_PointSize = a; }}");
        assert_eq!(interface("vert", &source).push_constant_bytes, end, "{members}");
    }
}

#[test]
fn attributes_outputs_and_constants_are_listed() {
    let found = interface(
        "vert",
        "layout(constant_id = 9) const double scale = 1;
        layout(constant_id = 2) const bool on = true;
        layout(location = 1) in mat2 turn;
        layout(location = 3) in dvec4 wide;
        layout(location = 5) in uint bone;
        layout(location = 6) in int unused;
        layout(location = 0, component = 2) out ivec2 pair;
        layout(location = 4) out Block { float a[2]; layout(location = 9) dvec3 b; };
        void main() { if (on) gl_Position = vec4(turn) * vec4(wide * scale) * bone; }",
    );
    assert_eq!(found.attributes, [(1, Numeric::Float), (2, Numeric::Float), (3, Numeric::Float), (5, Numeric::Uint)]);
    assert_eq!(found.outputs.iter().map(|output| output.slot).collect::<Vec<_>>(), [2, 3, 16, 20, 36, 38, 40]);
    assert_eq!(found.spec_constants, [(2, 4), (9, 8)]);
}

#[test]
fn the_output_primitive_follows_the_execution_modes() {
    for (stage, layout, primitive) in [
        ("tese", "layout(quads) in;", Some(Primitive::Triangles)),
        ("tese", "layout(isolines) in;", Some(Primitive::Lines)),
        ("tese", "layout(triangles, point_mode) in;", Some(Primitive::Points)),
        ("geom", "layout(triangles) in; layout(line_strip, max_vertices = 2) out;", Some(Primitive::Lines)),
        ("tesc", "layout(vertices = 3) out;", None),
    ] {
        assert_eq!(interface(stage, &format!("{layout} void main() {{}}")).output_primitive, primitive, "{layout}");
    }
}

#[test]
fn what_the_device_lacks_is_named() {
    let without = |features| Options { features: Features::all() - features, ..Options::default() };
    let every_class = compile_for("vulkan1.2", "frag", EVERY_CLASS);
    for (options, name) in [
        (without(Features::CUBE_ARRAY), "imageCubeArray"),
        (without(Features::FRAGMENT_STORES), "fragmentStoresAndAtomics"),
        (Options { spirv_minor: 3, ..Options::default() }, "Vulkan 1.2 (for SPIR-V 1.5)"),
        (
            Options { dynamic_indexing: DescriptorClasses::NONE, ..Options::default() },
            "shaderSampledImageArrayDynamicIndexing",
        ),
    ] {
        assert_eq!(pass_through(&every_class, &options), Err(Error::MissingFeature(name.into())));
    }
    let multiview = "#extension GL_EXT_multiview : require\nvoid main() { gl_PointSize = gl_ViewIndex; }";
    assert!(pass_through(&compile("vert", multiview), &without(Features::all())).is_ok());
}

const TWO_ENTRY_POINTS: &str = r#"
    OpCapability Shader
    OpMemoryModel Logical GLSL450
    OpEntryPoint GLCompute %first "first"
    OpEntryPoint GLCompute %second "second"
    OpExecutionMode %first LocalSize 1 1 1
    OpExecutionMode %second LocalSize 1 1 1
    OpDecorate %group DescriptorSet 3
    OpDecorate %group Binding 4
    %group = OpDecorationGroup
    OpGroupDecorate %group %filtering
    %void = OpTypeVoid
    %function = OpTypeFunction %void
    %sampler = OpTypeSampler
    %pointer = OpTypePointer UniformConstant %sampler
    %filtering = OpVariable %pointer UniformConstant
    %first = OpFunction %void None %function
    %1 = OpLabel
    OpReturn
    OpFunctionEnd
    %second = OpFunction %void None %function
    %2 = OpLabel
    %3 = OpLoad %sampler %filtering
    OpReturn
    OpFunctionEnd"#;

#[test]
fn each_entry_point_has_its_own_interface() {
    let bytes = assemble(TWO_ENTRY_POINTS);
    assert!(Spirv::code(&bytes).unwrap_err().to_string().contains("2 entry points"));
    assert!(Spirv::entry(&words(&bytes), Stage::Vertex, "first").is_err());
    let code = Spirv::entry(&words(&bytes), Stage::Compute, "second").unwrap();
    assert_eq!(Spirv::parts(&code).unwrap(), (words(&bytes), "second"));

    let places = |name| {
        let module = Module::from_spirv(words(&bytes), Stage::Compute, name, &Options::default()).unwrap();
        module.interface.resources.iter().map(|r| (r.set, r.binding)).collect::<Vec<_>>()
    };
    assert_eq!((places("first"), places("second")), (vec![], vec![(3, 4)]));
}

#[test]
fn either_byte_order_is_the_same_code() {
    let bytes = compile("comp", "void main() {}");
    let swapped: Vec<u8> = words(&bytes).iter().flat_map(|word| word.to_be_bytes()).collect();
    assert_eq!(Spirv::code(&swapped).unwrap(), Spirv::code(&bytes).unwrap());
}
