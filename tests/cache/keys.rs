//! What makes two draws need two pipelines, and what does not.

use ash::vk;
use vkiln::{
    shader::{Answer, Stage},
    *,
};

use crate::rig::*;

const ANSWERED: &str = "layout(location = 0) out vec4 color; void main() { color = unpackUnorm4x8(ANSWER); }";
const WHITE: &str = "layout(location = 0) out vec4 color; void main() { color = vec4(1); }";

fn handle(context: &mut Context) -> vk::Pipeline {
    context.lookup(&(), Miss::Wait).unwrap().unwrap().handle()
}

#[test]
fn one_shader_with_two_layouts_gives_two_pipelines() {
    let rig = Rig::new();
    let cache = rig.open(monolithic(None));
    let [first, second, again] = [1, 2, 1].map(|count| {
        let binding = LayoutBinding::new(0, vk::DescriptorType::UNIFORM_BUFFER, count, vk::ShaderStageFlags::FRAGMENT);
        let layout =
            Layout { sets: vec![SetLayout { bindings: vec![binding], ..Default::default() }], ..Default::default() };
        let early = cache.layout(&layout).unwrap().handle();
        let mut context = cache.drawing(cache.pair(
            FULL_SCREEN,
            WHITE,
            ProgramOptions { layout: Some(layout), ..Default::default() },
        ));
        let pipeline = context.lookup(&(), Miss::Wait).unwrap().unwrap();
        assert_eq!(pipeline.layout(), early);
        (pipeline.handle(), pipeline.layout())
    });
    assert!(first.0 != second.0 && first.1 != second.1);
    assert_eq!(first, again);
    assert_eq!((cache.statistics().pipelines, cache.statistics().translated), (2, 2));
}

#[test]
fn a_changed_answer_gives_the_other_variant() {
    let rig = Rig::new();
    let (cache, canvas) = (rig.open(monolithic(None)), Canvas::new(&rig));
    let mut context = cache.drawing(cache.covering(ANSWERED));
    for answer in [0x11, 0x2200, 0x11, 0x2200] {
        assert_eq!(canvas.draw(&mut context, &|_, _| Answer(answer), Miss::Wait), answer);
    }
    let statistics = cache.statistics();
    assert_eq!((statistics.pipelines, statistics.translated, statistics.hits), (2, 3, 2));
    assert_eq!(statistics.variant_causes, [("host's question", 1)].into());
    assert_eq!(statistics.miss_causes, [("program", 1), ("host's question", 1)].into());
}

#[test]
fn a_wrong_guess_at_registration_never_shows() {
    let rig = Rig::new();
    let (cache, canvas) = (rig.open(Config::default()), Canvas::new(&rig));
    let mut context = cache.drawing(cache.covering(ANSWERED));
    cache.wait_idle();
    assert_eq!(cache.statistics().translated, 2);
    assert_eq!(canvas.draw(&mut context, &|_, _| Answer(0x33), Miss::Wait), 0x33);
}

#[test]
fn registration_compiles_the_libraries_so_that_the_draw_only_links() {
    let rig = Rig::new();
    let cache = rig.open(config(|it| it.optimize = false));
    let hints = Hints { guest: Some(&|_, _| Answer(0x44)), ..Hints::default() };
    let shaders = [(Stage::Vertex, FULL_SCREEN), (Stage::Fragment, ANSWERED)];
    let shaders = shaders.map(|(stage, source)| cache.shader_with(glsl(stage, source), hints).unwrap());
    cache.wait_idle();
    assert_eq!(rig.hooks.compiles().len(), 2);

    let mut context = cache.drawing(cache.program(&shaders).unwrap());
    assert_eq!(Canvas::new(&rig).draw(&mut context, &|_, _| Answer(0x44), Miss::Skip), 0x44);
    context.set_target(&Target::attachments(&[vk::Format::R16G16B16A16_SFLOAT], vk::Format::UNDEFINED));
    assert!(context.lookup(&|_, _| Answer(0x44), Miss::Skip).unwrap().is_some());
    assert_eq!((rig.hooks.compiles().len(), cache.statistics().linked), (2, 2));
}

/// Report 9.
#[test]
fn state_that_is_irrelevant_adds_no_pipeline() {
    let rig = Rig::without(&["vertexInputDynamicState"]);
    let cache = rig.open(config(|it| (it.libraries, it.dynamic_state) = (false, false)));
    let mut context = cache.drawing(cache.covering(WHITE));
    let masked = AttachmentBlend { equation: None, write_mask: vk::ColorComponentFlags::empty() };
    context.set_blend(&Blend { attachments: vec![masked], logic_op: None });
    let first = handle(&mut context);

    let blended = AttachmentBlend { equation: Some(BlendEquation::default()), ..masked };
    context.set_blend(&Blend { attachments: vec![blended, AttachmentBlend::default(), blended], logic_op: None });
    let front = StencilOps { pass: vk::StencilOp::INVERT, ..Default::default() };
    context.set_depth_stencil(&DepthStencil {
        depth_write: true,
        depth_compare: vk::CompareOp::NEVER,
        front,
        ..Default::default()
    });
    context.set_vertex_input(&VertexInput {
        bindings: vec![VertexBinding::per_vertex(0, 16), VertexBinding::per_instance(3, 4)],
        attributes: vec![VertexAttribute { location: 5, binding: 0, format: vk::Format::R32_SFLOAT, offset: 4 }],
    });
    let multisample = Multisample { sample_mask: 1, ..Default::default() };
    context.set_raster(&Raster { patch_size: 7, depth_clip: Some(true), multisample, ..Default::default() });
    context.set_values(&Values { line_width: Some(2.0), blend_constants: Some([1.0; 4]), ..Default::default() });
    assert_eq!(handle(&mut context), first);

    context.set_raster(&Raster { cull: vk::CullModeFlags::BACK, ..Default::default() });
    assert_ne!(handle(&mut context), first);
    assert_eq!(cache.statistics().miss_causes, [("program", 1), ("Raster.cull", 1)].into());
}

/// Report 9.
#[test]
fn dynamic_state_and_unused_constants_add_no_pipeline() {
    let rig = Rig::new();
    let cache = rig.open(monolithic(None));
    let mut context = cache.drawing(cache.covering(WHITE));
    let first = handle(&mut context);
    context.set_program(cache.pair(FULL_SCREEN, WHITE, tint(5)));
    context.set_raster(&Raster {
        cull: vk::CullModeFlags::BACK,
        topology: vk::PrimitiveTopology::TRIANGLE_FAN,
        ..Default::default()
    });
    context.set_depth_stencil(&DepthStencil { depth_test: true, ..Default::default() });
    let blended = AttachmentBlend { equation: Some(BlendEquation::default()), ..Default::default() };
    context.set_blend(&Blend { attachments: vec![blended], logic_op: None });
    assert_eq!(handle(&mut context), first);
}

#[test]
fn a_hosts_key_is_expanded_once() {
    let rig = Rig::new();
    let (cache, canvas) = (rig.open(Config::default()), Canvas::new(&rig));
    let (mut context, mut expansions) = (cache.context(), 0);
    for color in [1, 2, 1, 2] {
        let expand = |context: &mut Context| {
            expansions += 1;
            context.set_program(cache.tinted(color));
            context.set_target(&target());
            Ok::<_, Error>(())
        };
        context.set_by_key(&color.to_le_bytes(), expand).unwrap();
        assert_eq!(canvas.draw(&mut context, &(), Miss::Wait), color);
    }
    assert_eq!(expansions, 2);
}

#[test]
fn a_translator_may_give_a_whole_program_with_metadata() {
    let rig = Rig::new();
    let (cache, canvas) = (rig.open(Config::default()), Canvas::new(&rig));
    let whole = cache.shader(glsl(Stage::Vertex, &format!("{FULL_SCREEN}----{ANSWERED}"))).unwrap();
    let mut context = cache.drawing(cache.program(&[whole]).unwrap());
    assert_eq!(canvas.draw(&mut context, &|_, _| Answer(9), Miss::Wait), 9);
    assert_eq!(context.ticket(&|_, _| Answer(9)).unwrap().plan().metadata(0), b"1");
}

#[test]
fn a_compute_program_ignores_graphics_state() {
    let rig = Rig::new();
    let cache = rig.open(Config::default());
    let mut context = cache.context();
    context.set_program(cache.program(&[cache.shader(glsl(Stage::Compute, "void main() {}")).unwrap()]).unwrap());
    let first = handle(&mut context);
    context.set_raster(&Raster { viewports: 0, ..Default::default() });
    assert_eq!((handle(&mut context), cache.statistics().hits), (first, 1));
}
