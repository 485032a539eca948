//! Binding plans, layouts and placeholders.

use ash::vk::{self, DescriptorType as Type, ShaderStageFlags as Stages};
use vkiln::{shader::Answer, *};

use crate::rig::*;

/// Fills every element of every binding: with `given` where that has something, and otherwise with its placeholder.
fn draw(
    rig: &Rig,
    canvas: &Canvas<'_>,
    cache: &PipelineCache,
    program: Program,
    answer: u32,
    given: impl Fn(u32) -> Option<vk::ImageView>,
) -> u32 {
    let mut context = cache.drawing(program);
    let ticket = context.ticket(&|_, _| Answer(answer)).unwrap();
    let sets = canvas.filled_sets(ticket.plan(), |binding, element| {
        match (cache.placeholder(binding).unwrap(), given(element)) {
            (Descriptor::Image(info), Some(view)) => Descriptor::Image(info.image_view(view)),
            (placeholder, _) => placeholder,
        }
    });
    canvas.submit(|commands| unsafe { cache.initialize_placeholders(commands) });
    canvas.render(|commands| unsafe {
        let pipeline = context.bind_ticket(commands, &ticket).unwrap();
        rig.device.cmd_bind_descriptor_sets(commands, pipeline.bind_point(), pipeline.layout(), 0, &sets, &[]);
        rig.device.cmd_draw(commands, 3, 1, 0, 0);
    })
}

/// Its index is the last element, from a value that the compiler cannot know.
const INDEXING: &str =
    "layout(set = 1, binding = 0) uniform sampler2D table[ANSWER]; layout(location = 0) out vec4 color;
    void main() { color = texture(table[gl_PrimitiveID + table.length() - 1], vec2(0)) * 0.4 + 0.2; } // GUEST";

#[test]
fn arrays_of_any_length_work_and_an_unbound_element_reads_its_placeholder() {
    let rig = Rig::new();
    let (cache, canvas) = (rig.open(Config::default()), Canvas::new(&rig));
    let (program, white) = (cache.covering(INDEXING), canvas.image(COLOR, vk::SampleCountFlags::TYPE_1).1);
    for length in [1, 4, 64, 1024] {
        assert_eq!(
            draw(&rig, &canvas, &cache, program, length, |element| (element == length - 1).then_some(white)),
            0x9999_9999
        );
        assert_eq!(
            draw(&rig, &canvas, &cache, program, length, |element| (element != length - 1).then_some(white)),
            0x3333_3333
        );
    }
    let error = cache.drawing(program).lookup(&|_, _| Answer(50_000_000), Miss::Wait).unwrap_err();
    assert!(matches!(error, Error::Limit { what: "maxPerStageDescriptorSamplers", needed: 50_000_000, .. }), "{error}");
}

#[test]
fn every_kind_of_descriptor_has_a_placeholder_that_reads_zero() {
    let mut kinds = [
        ("uniform sampler1DShadow @", "texture(@, vec3(0.5))"),
        ("uniform sampler1DArrayShadow @", "texture(@, vec3(0.5))"),
        ("uniform sampler2DShadow @", "texture(@, vec3(0.5))"),
        ("uniform sampler2DArrayShadow @", "texture(@, vec4(0.5))"),
        ("uniform samplerCubeShadow @", "texture(@, vec4(0.5))"),
        ("uniform samplerCubeArrayShadow @", "texture(@, vec4(1), 0.5)"),
        ("uniform texture2D @; layout(binding = 99) uniform sampler apart", "texture(sampler2D(@, apart), vec2(0)).r"),
        ("layout(r32ui) readonly uniform uimage2D @", "imageLoad(@, ivec2(0)).r"),
        ("layout(r11f_g11f_b10f) readonly uniform image2D @", "imageLoad(@, ivec2(0)).r"),
        ("layout(rgba16f) readonly uniform imageBuffer @", "imageLoad(@, 3).r"),
        ("uniform Bank { vec4 words[4096]; } @", "@.words[4095].w"),
        ("readonly buffer Memory { uint words[]; } @", "@.words[17]"),
    ]
    .map(|(declaration, read)| (declaration.to_owned(), read.to_owned()))
    .to_vec();
    // Each type of view, sampled and as storage, with the three types of texel in turn.
    let views = [
        ("1D", "texture(@, 0.0)", "0"),
        ("1DArray", "texture(@, vec2(0))", "ivec2(0)"),
        ("2D", "texture(@, vec2(0))", "ivec2(0)"),
        ("2DArray", "texture(@, vec3(0))", "ivec3(0)"),
        ("3D", "texture(@, vec3(0))", "ivec3(0)"),
        ("Cube", "texture(@, vec3(1))", "ivec3(0)"),
        ("CubeArray", "texture(@, vec4(1))", "ivec3(0)"),
        ("Buffer", "texelFetch(@, 9)", "9"),
        ("2DMS", "texelFetch(@, ivec2(0), 1)", "ivec2(0), 1"),
        ("2DMSArray", "texelFetch(@, ivec3(0), 1)", "ivec3(0), 1"),
    ];
    let texels = [("", "rgba8"), ("u", "rgba16ui"), ("i", "rgba32i")].into_iter().cycle();
    for ((view, sample, texel), (prefix, format)) in views.into_iter().zip(texels) {
        kinds.push((format!("uniform {prefix}sampler{view} @"), format!("{sample}.a")));
        kinds.push((
            format!("layout({format}) readonly uniform {prefix}image{view} @"),
            format!("imageLoad(@, {texel}).a"),
        ));
    }
    let (mut declarations, mut sum) = (String::new(), String::from("0.2"));
    for (binding, (declaration, read)) in kinds.iter().enumerate() {
        declarations += &format!("layout(binding = {binding}) {declaration};").replace('@', &format!("b{binding}"));
        sum += &format!(" + float({read})").replace('@', &format!("b{binding}"));
    }
    let rig = Rig::new();
    let (cache, canvas) = (rig.open(Config::default()), Canvas::new(&rig));
    let program = cache.covering(&format!(
        "{declarations} layout(location = 0) out vec4 color; void main() {{ color = vec4({sum}); }}"
    ));
    assert_eq!(draw(&rig, &canvas, &cache, program, 0, |_| None), 0x3333_3333);
}

const USING: &str = "#extension GL_EXT_nonuniform_qualifier : require
    layout(set = 0, binding = 0) uniform sampler2D fixed_sampler; layout(set = 1, binding = 0) uniform Pushed { vec4 add; };
    layout(set = 2, binding = 3) uniform sampler2D open[]; layout(push_constant) uniform Push { int index; };
    layout(location = 0) out vec4 color;
    void main() { color = texture(fixed_sampler, vec2(0)) * texture(open[index], vec2(0)) * 0.2 + add; }";

fn hosts_layout() -> Layout {
    let set = |flags, binding| SetLayout { flags, bindings: vec![binding] };
    let binding = |number, ty, count| LayoutBinding::new(number, ty, count, Stages::FRAGMENT);
    let open = vk::DescriptorBindingFlags::PARTIALLY_BOUND | vk::DescriptorBindingFlags::UPDATE_AFTER_BIND;
    let sets = vec![
        set(
            Default::default(),
            LayoutBinding { samplers: vec![Sampler::default()], ..binding(0, Type::COMBINED_IMAGE_SAMPLER, 1) },
        ),
        set(vk::DescriptorSetLayoutCreateFlags::PUSH_DESCRIPTOR_KHR, binding(0, Type::UNIFORM_BUFFER, 1)),
        set(
            vk::DescriptorSetLayoutCreateFlags::UPDATE_AFTER_BIND_POOL,
            LayoutBinding {
                flags: open | vk::DescriptorBindingFlags::VARIABLE_DESCRIPTOR_COUNT,
                ..binding(3, Type::COMBINED_IMAGE_SAMPLER, 100)
            },
        ),
    ];
    Layout { sets, push_constants: vec![PushRange { stages: Stages::FRAGMENT, offset: 0, size: 4 }] }
}

#[test]
fn a_hosts_layout_builds_cold_and_warm() {
    let (rig, folder) = (Rig::new(), tempfile::tempdir().unwrap());
    let cache = rig.open(Config::at(folder.path()));
    let options = ProgramOptions { layout: Some(hosts_layout()), metadata: b"title".to_vec(), ..Default::default() };
    let mut context = cache.drawing(cache.pair(FULL_SCREEN, USING, options));
    let pipeline = context.lookup(&(), Miss::Wait).unwrap().unwrap();
    assert_eq!(pipeline.bindings().iter().map(|binding| binding.resource.count).collect::<Vec<_>>(), [1, 1, 100]);
    assert_eq!((pipeline.layout_description(), &pipeline.options().metadata[..]), (&hosts_layout(), &b"title"[..]));
    drop((context, cache));
    let cache = rig.open(Config::at(folder.path()));
    assert_eq!((cache.wait_warm().failed, cache.statistics().pipelines), (0, 1));
}

#[test]
fn a_layout_that_disagrees_or_breaks_a_rule_is_refused_by_name() {
    let rig = Rig::new();
    let cache = rig.open(monolithic(None));
    type Change = fn(&mut Layout);
    let changes: [(Change, &str); 9] = [
        (|it| it.sets.truncate(2), "set 2, binding 3, which the layout lacks"),
        (
            |it| it.sets[1].bindings[0].descriptor_type = Type::STORAGE_BUFFER,
            "UNIFORM_BUFFER, but the layout has STORAGE_BUFFER",
        ),
        (|it| it.sets[1].bindings[0].stages = Stages::VERTEX, "shows to VERTEX"),
        (|it| it.push_constants.clear(), "push constants to byte 4"),
        (|it| it.sets[1].bindings[0].count = 1024, "maxPushDescriptors"),
        (|it| it.sets[2].flags = Default::default(), "updated after binding"),
        (|it| it.sets[0].bindings[0].count = 2, "immutable sampler"),
        (|it| it.sets[0].bindings[0].samplers[0].min_lod = Exact(f32::NAN), "out of range"),
        (|it| it.sets.resize(60, SetLayout::default()), "maxBoundDescriptorSets"),
    ];
    for (change, cause) in changes {
        let mut layout = hosts_layout();
        change(&mut layout);
        let program = cache.pair(FULL_SCREEN, USING, ProgramOptions { layout: Some(layout), ..Default::default() });
        let message = cache.drawing(program).lookup(&(), Miss::Wait).unwrap_err().to_string();
        assert!(message.contains(cause), "{message}");
    }
    assert!(
        cache.drawing(cache.covering(USING)).lookup(&(), Miss::Wait).unwrap_err().to_string().contains("open length")
    );
    assert!(rig.hooks.compiles().is_empty());
}
