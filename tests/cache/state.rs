//! The state that emulators use gives the same pixel however the pipeline was made and whatever is dynamic.

use ash::vk::{self, BlendFactor as Factor, SampleCountFlags as Samples};
use vkiln::{
    shader::{Capture, Stage},
    *,
};

use crate::rig::*;

/// Runs `test` with linked and with whole pipelines, each with dynamic and with fixed state.
fn in_every_mode(test: impl Fn(&Rig, &PipelineCache, &Canvas<'_>)) {
    let rig = Rig::new();
    for (libraries, dynamic_state) in [(true, true), (true, false), (false, true), (false, false)] {
        let cache =
            rig.open(config(|it| (it.libraries, it.dynamic_state, it.optimize) = (libraries, dynamic_state, false)));
        test(&rig, &cache, &Canvas::new(&rig));
        assert_eq!(cache.statistics().linked > 0, libraries);
    }
}

fn blending(src_color: Factor, dst_color: Factor) -> Blend {
    let equation =
        BlendEquation { src_color, dst_color, src_alpha: src_color, dst_alpha: dst_color, ..Default::default() };
    Blend { attachments: vec![AttachmentBlend { equation: Some(equation), ..Default::default() }], logic_op: None }
}

#[test]
fn stencil_depth_cull_and_logic_ops_change_between_draws() {
    in_every_mode(|_, cache, canvas| {
        let mut context = cache.drawing(cache.tinted(1));
        let stencil = |compare, pass| {
            let ops = StencilOps { compare, pass, ..Default::default() };
            DepthStencil { stencil_test: true, front: ops, back: ops, ..Default::default() }
        };
        let depth = |depth_compare| DepthStencil { depth_test: true, depth_compare, ..Default::default() };
        let raster = |cull, depth_clamp| Raster { cull, depth_clamp, ..Default::default() };
        let plain = Raster::default();
        // Each draw that passes sets its own bit.
        let draws = [
            (stencil(vk::CompareOp::EQUAL, vk::StencilOp::KEEP), plain),
            (stencil(vk::CompareOp::ALWAYS, vk::StencilOp::REPLACE), plain),
            (stencil(vk::CompareOp::EQUAL, vk::StencilOp::KEEP), plain),
            (depth(vk::CompareOp::LESS), plain),
            (depth(vk::CompareOp::GREATER), raster(vk::CullModeFlags::FRONT, true)),
            (DepthStencil::default(), raster(vk::CullModeFlags::BACK, false)),
            (DepthStencil::default(), raster(vk::CullModeFlags::FRONT_AND_BACK, false)),
            (
                DepthStencil::default(),
                Raster { multisample: Multisample { sample_mask: 0, ..Default::default() }, ..plain },
            ),
            (DepthStencil::default(), plain),
        ];
        context.set_blend(&Blend { logic_op: Some(vk::LogicOp::OR), ..Default::default() });
        let values =
            StencilValues { compare_masks: Some([0xff; 2]), write_masks: Some([0xff; 2]), references: Some([9; 2]) };
        context.set_values(&Values { stencil: values, ..Default::default() });
        let pixel = canvas.render(|_| {
            for (bit, (depth_stencil, raster)) in draws.iter().enumerate() {
                context.set_program(cache.tinted(1 << bit));
                context.set_depth_stencil(depth_stencil);
                context.set_raster(raster);
                canvas.triangle(&mut context, &(), Miss::Wait);
            }
        });
        assert_eq!(pixel, 0b1_0001_0110);
    });
}

#[test]
fn blending_takes_constants_and_a_second_source() {
    in_every_mode(|_, cache, canvas| {
        let mut context = cache.drawing(cache.tinted(u32::MAX));
        context.set_blend(&blending(Factor::CONSTANT_COLOR, Factor::ZERO));
        context.set_values(&Values { blend_constants: Some([0.2, 0.4, 0.6, 0.8]), ..Default::default() });
        assert_eq!(canvas.draw(&mut context, &(), Miss::Wait), 0xcc99_6633);
        context.set_blend(&blending(Factor::SRC1_COLOR, Factor::ZERO));
        context.set_program(cache.covering(
            "layout(location = 0, index = 0) out vec4 first; layout(location = 0, index = 1) out vec4 second;
            void main() { first = vec4(1); second = vec4(0.4); }",
        ));
        assert_eq!(canvas.draw(&mut context, &(), Miss::Wait), 0x6666_6666);
    });
}

#[test]
fn divisors_and_the_provoking_vertex_choose_the_attribute() {
    let vertex =
        format!("layout(location = 0) in uint given; layout(location = 0) flat out uint passed; {FULL_SCREEN}")
            .replace("gl_Position =", "passed = given; gl_Position =");
    let fragment = "layout(location = 0) flat in uint passed; layout(location = 0) out vec4 color;
        void main() { color = unpackUnorm4x8(passed); }";
    in_every_mode(|rig, cache, canvas| {
        let mut context = cache.drawing(cache.pair(&vertex, fragment, Default::default()));
        let buffer = canvas.buffer(bytemuck::cast_slice(&[10u32, 11, 12, 13, 14, 15]));
        let (first, last) = (vk::ProvokingVertexModeEXT::FIRST_VERTEX, vk::ProvokingVertexModeEXT::LAST_VERTEX);
        for (binding, provoking_vertex, expected) in [
            (VertexBinding::per_vertex(0, 4), first, 10),
            (VertexBinding::per_vertex(0, 4), last, 12),
            (VertexBinding::per_vertex(0, 0), last, 10),
            (VertexBinding::per_instance(0, 4), first, 15),
            (VertexBinding { divisor: 4, ..VertexBinding::per_instance(0, 4) }, first, 11),
        ] {
            let attribute = VertexAttribute { location: 0, binding: 0, format: vk::Format::R32_UINT, offset: 0 };
            context.set_vertex_input(&VertexInput { bindings: vec![binding], attributes: vec![attribute] });
            context.set_raster(&Raster { provoking_vertex, ..Default::default() });
            context.begin(0);
            let pixel = canvas.render(|commands| unsafe {
                context.bind(commands, &(), Miss::Wait).unwrap();
                rig.device.cmd_bind_vertex_buffers(commands, 0, &[buffer], &[0]);
                rig.device.cmd_draw(commands, 3, 6, 0, 0);
            });
            assert_eq!(pixel, expected);
        }
    });
}

#[test]
fn depth_clip_and_range_decide_what_is_drawn() {
    let behind = FULL_SCREEN.replace("0.5", "-0.5");
    in_every_mode(|_, cache, canvas| {
        let white = "layout(location = 0) out vec4 color; void main() { color = vec4(1); }";
        let mut context = cache.drawing(cache.pair(&behind, white, Default::default()));
        for (depth_clamp, depth_clip, negative_one_to_one, is_drawn) in [
            (false, None, false, false),
            (true, None, false, true),
            (true, Some(true), false, false),
            (false, Some(false), false, true),
            (false, None, true, true),
        ] {
            context.set_raster(&Raster { depth_clamp, depth_clip, negative_one_to_one, ..Default::default() });
            assert_eq!(canvas.draw(&mut context, &(), Miss::Wait) != 0, is_drawn, "{depth_clamp} {depth_clip:?}");
        }
    });
}

/// One command buffer goes through all of these, so each starts from the state that the one before has left.
#[test]
fn every_stage_and_primitive_draws_in_turn() {
    use vk::PrimitiveTopology as Topology;
    const CORNER: &str = "vec4 corner(int at) { return vec4(at % 2 * 4 - 1, at / 2 * 4 - 1, 0.5, 1); }";
    let centred = "void main() { gl_Position = vec4(gl_VertexIndex * 4 - 2, 0, 0.5, 1); }";
    let geometry = format!(
        "layout(lines_adjacency) in; layout(triangle_strip, max_vertices = 3) out; {CORNER}
        void main() {{ for (int at = 0; at < 3; ++at) {{ gl_Position = corner(at); EmitVertex(); }} }}"
    );
    let control = "layout(vertices = 1) out; void main() {
        for (int at = 0; at < 3; ++at) gl_TessLevelOuter[at] = gl_PatchVerticesIn == 2 ? 1 : 0; gl_TessLevelInner[0] = 1; }";
    let evaluation = "layout(triangles) in; void main() { gl_Position = vec4(gl_TessCoord.xy * 4 - 1, 0.5, 1); }";
    let tessellated = [(Stage::TessControl, control), (Stage::TessEval, evaluation)];
    let fragment = "layout(constant_id = 0) const uint TINT = 0; layout(location = 0) out vec4 color;
        void main() { color = unpackUnorm4x8(TINT); }";
    let raster = |topology, patch_size| Raster { topology, patch_size, ..Default::default() };
    let draws = [
        (FULL_SCREEN, &tessellated[..], raster(Topology::PATCH_LIST, 2)),
        (centred, &[], Raster { primitive_restart: true, ..raster(Topology::LINE_STRIP, 0) }),
        (FULL_SCREEN, &tessellated, raster(Topology::PATCH_LIST, 4)),
        (FULL_SCREEN, &[(Stage::Geometry, &*geometry)], raster(Topology::LINE_LIST_WITH_ADJACENCY, 0)),
        (FULL_SCREEN, &[], Raster { polygon_mode: vk::PolygonMode::POINT, ..raster(Topology::TRIANGLE_FAN, 0) }),
        (FULL_SCREEN, &tessellated, raster(Topology::PATCH_LIST, 2)),
        (FULL_SCREEN, &[], raster(Topology::TRIANGLE_LIST, 0)),
    ];
    in_every_mode(|rig, cache, canvas| {
        let mut context = cache.drawing(cache.tinted(1));
        context.set_blend(&blending(Factor::ONE, Factor::ONE));
        let pixel = canvas.render(|commands| unsafe {
            for (bit, (vertex, middle, raster)) in draws.iter().enumerate() {
                let stages = [&[(Stage::Vertex, *vertex), (Stage::Fragment, fragment)], *middle].concat();
                let codes = stages.into_iter().map(|(stage, source)| glsl(stage, source));
                context.set_program(cache.program_of(codes, tint(1 << bit)).unwrap());
                context.set_raster(raster);
                context.bind(commands, &(), Miss::Wait).unwrap();
                rig.device.cmd_draw(commands, if raster.patch_size == 2 { 2 } else { 4 }, 1, 0, 0);
            }
        });
        assert_eq!(pixel, 0b110_1011);
    });
}

#[test]
fn targets_may_have_holes_or_nothing_at_all() {
    in_every_mode(|rig, cache, canvas| {
        let second = cache.covering("layout(location = 1) out vec4 color; void main() { color = vec4(0.2); }");
        let alone = cache.program_of([glsl(Stage::Vertex, FULL_SCREEN)], Default::default()).unwrap();
        let mut context = cache.context();
        let mut blend = blending(Factor::ONE, Factor::ONE);
        blend.attachments.insert(0, AttachmentBlend::default());
        context.set_blend(&blend);
        context.set_depth_stencil(&DepthStencil { depth_test: true, stencil_test: true, ..Default::default() });
        let hole = vk::RenderingAttachmentInfo::default();
        let used = hole.image_view(canvas.color_view).image_layout(vk::ImageLayout::GENERAL);
        let (none, area) = (vk::Format::UNDEFINED, vk::Extent2D { width: 1, height: 1 }.into());
        let pixel = canvas.pixel_after(|commands| unsafe {
            for (program, formats, views) in [
                (alone, &[][..], &[][..]),
                (second, &[none, COLOR], &[hole, used.load_op(vk::AttachmentLoadOp::CLEAR)]),
                (alone, &[none], &[hole]),
            ] {
                let info = vk::RenderingInfo::default().render_area(area).layer_count(1).color_attachments(views);
                rig.device.cmd_begin_rendering(commands, &info);
                context.set_program(program);
                context.set_target(&Target::attachments(formats, none));
                canvas.triangle(&mut context, &(), Miss::Wait);
                rig.device.cmd_end_rendering(commands);
            }
        });
        assert_eq!(pixel, 0x3333_3333);
    });
}

#[test]
fn a_line_mode_excludes_what_blurs_coverage_whatever_the_topology() {
    let rig = Rig::new();
    let cache = rig.open(Config::default());
    let plain = Multisample::default();
    for multisample in [
        Multisample { sample_shading: Some(Exact(0.0)), ..plain },
        Multisample { alpha_to_coverage: true, ..plain },
        Multisample { alpha_to_one: true, ..plain },
    ] {
        let raster = |line_mode| cache.intern(&Raster { line_mode, multisample, ..Default::default() });
        raster(vk::LineRasterizationModeEXT::RECTANGULAR).unwrap();
        assert!(raster(vk::LineRasterizationModeEXT::BRESENHAM).unwrap_err().to_string().contains("BRESENHAM"));
    }
}

/// A subpass draws into two of four samples and resolves them; the next reads that as an input attachment.
fn two_subpasses(rig: &Rig, cache: &PipelineCache, canvas: &Canvas<'_>) {
    let layout = vk::ImageLayout::GENERAL;
    let (clear, overwrite) = (vk::AttachmentLoadOp::CLEAR, vk::AttachmentLoadOp::DONT_CARE);
    let attachments =
        [(Samples::TYPE_1, clear), (Samples::TYPE_4, clear), (Samples::TYPE_1, overwrite)].map(|(samples, load_op)| {
            vk::AttachmentDescription {
                format: COLOR,
                samples,
                load_op,
                initial_layout: layout,
                final_layout: layout,
                ..Default::default()
            }
        });
    let [last, many, resolved] = [0, 1, 2].map(|attachment| [vk::AttachmentReference { attachment, layout }]);
    let subpasses = [
        vk::SubpassDescription::default().color_attachments(&many).resolve_attachments(&resolved),
        vk::SubpassDescription::default().color_attachments(&last).input_attachments(&resolved),
    ];
    let dependencies = [vk::SubpassDependency::default()
        .dst_subpass(1)
        .src_stage_mask(vk::PipelineStageFlags::COLOR_ATTACHMENT_OUTPUT)
        .src_access_mask(vk::AccessFlags::COLOR_ATTACHMENT_WRITE)
        .dst_stage_mask(vk::PipelineStageFlags::FRAGMENT_SHADER)
        .dst_access_mask(vk::AccessFlags::INPUT_ATTACHMENT_READ)];
    let info =
        vk::RenderPassCreateInfo::default().attachments(&attachments).subpasses(&subpasses).dependencies(&dependencies);
    let pass = unsafe { RenderPass::from_create_info(&info) }.unwrap();
    let views = [canvas.color_view, canvas.image(COLOR, Samples::TYPE_4).1, canvas.image(COLOR, Samples::TYPE_1).1];

    let mut context = cache.drawing(cache.tinted(0x8040));
    let pixel = canvas.render_pass(&info, &views, |commands| unsafe {
        context.set_target(&Target::subpass(pass.clone(), 0).unwrap());
        let multisample = Multisample { sample_mask: 0b0101, sample_shading: Some(Exact(1.0)), ..Default::default() };
        context.set_raster(&Raster { multisample, ..Default::default() });
        canvas.triangle(&mut context, &(), Miss::Wait);
        context.set_raster(&Raster { discard: true, ..Default::default() });
        canvas.triangle(&mut context, &(), Miss::Wait);

        rig.device.cmd_next_subpass(commands, vk::SubpassContents::INLINE);
        context.set_target(&Target::subpass(pass.clone(), 1).unwrap());
        context.set_raster(&Raster::default());
        context.set_program(cache.covering(
            "layout(input_attachment_index = 0, binding = 0) uniform subpassInput before; layout(location = 0) out vec4 color;
            void main() { color = subpassLoad(before).grba; }",
        ));
        let pipeline = context.bind(commands, &(), Miss::Wait).unwrap().unwrap();
        let set = canvas.descriptor_set(pipeline.set_layouts()[0]);
        let image = [vk::DescriptorImageInfo::default().image_view(views[2]).image_layout(layout)];
        let write = vk::WriteDescriptorSet::default().dst_set(set).descriptor_type(pipeline.bindings()[0].descriptor_type);
        rig.device.update_descriptor_sets(&[write.image_info(&image)], &[]);
        rig.device.cmd_bind_descriptor_sets(commands, pipeline.bind_point(), pipeline.layout(), 0, &[set], &[]);
        rig.device.cmd_draw(commands, 3, 1, 0, 0);
    });
    assert_eq!(pixel, 0x2040);
}

#[test]
fn subpasses_resolve_and_read_input_attachments() {
    in_every_mode(two_subpasses);
}

#[test]
fn vulkan_1_1_with_no_extensions_takes_render_passes_only() {
    let rig = Rig::baseline();
    let cache = rig.open(Config::default());
    two_subpasses(&rig, &cache, &Canvas::new(&rig));
    assert_eq!(cache.intern(&target()), Err(Error::MissingFeature("dynamicRendering".into())));
}

/// No driver here both draws and has all of these, so they are compiled on RADV under the validation layer.
#[test]
fn line_modes_conservative_rasterization_feedback_and_subgroup_sizes_compile() {
    if role().is_none() {
        return passes(child("radv", "compile", "".as_ref(), &[]));
    }
    let rig = Rig::new();
    let cache = rig.open(Config::default());
    let mut context = cache.drawing(cache.tinted(1));
    let lines = Raster { topology: vk::PrimitiveTopology::LINE_STRIP, primitive_restart: true, ..Default::default() };
    for raster in [
        Raster { line_mode: vk::LineRasterizationModeEXT::BRESENHAM, line_stipple: Some((2, 0xf0f0)), ..lines },
        Raster { line_mode: vk::LineRasterizationModeEXT::RECTANGULAR_SMOOTH, ..lines },
        Raster {
            conservative: vk::ConservativeRasterizationModeEXT::OVERESTIMATE,
            viewports: 16,
            ..Default::default()
        },
    ] {
        context.set_raster(&raster);
        context.lookup(&(), Miss::Wait).unwrap();
    }
    context.set_raster(&Raster { conservative: vk::ConservativeRasterizationModeEXT::OVERESTIMATE, ..lines });
    let refused = context.lookup(&(), Miss::Wait).unwrap_err();
    assert_eq!(refused.missing_feature(), Some("conservativePointAndLineRasterization"));
    context.set_raster(&Raster::default());
    let transform_feedback = vec![(128, Capture { buffer: 1, stride: 16, offset: 4 })];
    let capturing =
        format!("layout(location = 0, xfb_buffer = 1, xfb_offset = 4, xfb_stride = 16) out float kept; {FULL_SCREEN}");
    let vertex = cache.shader(glsl(Stage::Vertex, &capturing)).unwrap();
    context.set_program(
        cache.program_with(&[vertex], ProgramOptions { transform_feedback, ..Default::default() }).unwrap(),
    );
    context.lookup(&(), Miss::Wait).unwrap();

    let compute = cache.shader(glsl(Stage::Compute, "layout(local_size_x = 64) in; void main() {}")).unwrap();
    let sized = |size| ProgramOptions {
        subgroup_sizes: vec![(Stage::Compute, size)],
        full_subgroups: true,
        ..Default::default()
    };
    for size in [32, 64] {
        context.set_program(cache.program_with(&[compute], sized(size)).unwrap());
        context.lookup(&(), Miss::Wait).unwrap();
    }
    assert!(cache.program_with(&[compute], sized(16)).unwrap_err().missing_feature().is_some());
    cache.wait_idle();
    assert_eq!((cache.statistics().pipelines, cache.problems()), (6, vec![]));
}
