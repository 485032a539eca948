//! The fixed-function state of a graphics pipeline, and its target.

use std::sync::Arc;

use ash::vk::{self, DynamicState, StructureType as Structure};

use super::{database::Tag, json::Object, pass::render_pass};
use crate::{
    cache::offline::DrawState,
    model::{
        AttachmentBlend, Attachments, Blend, DepthStencil, Exact, Multisample, Raster, RenderPass, StencilOps, Target,
        VertexAttribute, VertexBinding, VertexInput,
    },
};

pub(super) fn draw_state(json: &mut Object<'_>, state: &mut DrawState) {
    let DrawState { target, vertex_input, raster, depth_stencil, blend } = state;
    self::target(json, target);
    block(json, "vertexInputState", |json| self::vertex_input(json, vertex_input));
    assembly(json, raster);
    block(json, "rasterizationState", |json| rasterization(json, raster));
    let mut samples = target.attachments.samples;
    block(json, "multisampleState", |json| multisample(json, &mut raster.multisample, &mut samples));
    block(json, "depthStencilState", |json| self::depth_stencil(json, depth_stencil));
    block(json, "colorBlendState", |json| self::blend(json, blend));

    // Recipes hold none of the state that Vulkan 1.0 lets be dynamic.
    let mut dynamic: Vec<_> = (0..=DynamicState::STENCIL_REFERENCE.as_raw()).map(DynamicState::from_raw).collect();
    block(json, "dynamicState", |json| json.optional("dynamicState", true, &mut dynamic));
    // Fossilize records zeros for what was dynamic, and these are the ones that would not be valid.
    raster.viewports = raster.viewports.max(1);
    if dynamic.contains(&DynamicState::PATCH_CONTROL_POINTS_EXT) && raster.patch_size == 0 {
        raster.patch_size = 3;
    }
    if !samples.is_empty() && !dynamic.contains(&DynamicState::RASTERIZATION_SAMPLES_EXT) {
        target.attachments.samples = samples;
    }
}

/// One of the create-infos that a pipeline points to.
fn block(json: &mut Object<'_>, name: &str, map: impl FnOnce(&mut Object<'_>)) {
    json.object(name, true, |json| {
        json.zeros(&["flags"]);
        map(json);
    });
}

fn target(json: &mut Object<'_>, target: &mut Target) {
    let Attachments { colors, depth, stencil, view_mask, .. } = &mut target.attachments;
    json.extension(Structure::PIPELINE_RENDERING_CREATE_INFO, target.subpass.is_none(), |json| {
        json.optional("colorAttachmentFormats", !colors.is_empty(), colors);
        json.field("depthAttachmentFormat", depth);
        json.field("stencilAttachmentFormat", stencil);
        json.field("viewMask", view_mask);
    });
    let (mut pass, mut index) = target.subpass.clone().unwrap_or_default();
    json.handle("renderPass", Tag::RenderPass, target.subpass.is_some(), |json| {
        render_pass(json, Arc::make_mut(&mut pass))
    });
    json.field("subpass", &mut index);
    if json.is_read() && *pass != RenderPass::default() {
        match Target::subpass(pass, index) {
            Ok(read) => *target = read,
            Err(error) => json.refuse(error.to_string()),
        }
    }
}

fn vertex_input(json: &mut Object<'_>, input: &mut VertexInput) {
    json.list("bindings", &mut input.bindings, VertexBinding::per_vertex(0, 0), |json, binding| {
        json.field("binding", &mut binding.binding);
        json.field("stride", &mut binding.stride);
        json.field("inputRate", &mut binding.rate);
    });
    let blank = VertexAttribute { location: 0, binding: 0, format: vk::Format::UNDEFINED, offset: 0 };
    json.list("attributes", &mut input.attributes, blank, |json, attribute| {
        json.field("location", &mut attribute.location);
        json.field("binding", &mut attribute.binding);
        json.field("format", &mut attribute.format);
        json.field("offset", &mut attribute.offset);
    });

    let mut divisors: Vec<_> =
        input.bindings.iter().map(|it| (it.binding, it.divisor)).filter(|it| it.1 != 1).collect();
    json.extension(Structure::PIPELINE_VERTEX_INPUT_DIVISOR_STATE_CREATE_INFO_EXT, !divisors.is_empty(), |json| {
        json.filler("vertexBindingDivisorCount", divisors.len());
        json.list("vertexBindingDivisors", &mut divisors, (0, 1), |json, (binding, divisor)| {
            json.field("binding", binding);
            json.field("divisor", divisor);
        });
    });
    let divisors = std::collections::BTreeMap::from_iter(divisors);
    input.bindings.iter_mut().for_each(|it| it.divisor = divisors.get(&it.binding).copied().unwrap_or(1));
}

fn assembly(json: &mut Object<'_>, raster: &mut Raster) {
    block(json, "inputAssemblyState", |json| {
        json.field("topology", &mut raster.topology);
        json.field("primitiveRestartEnable", &mut raster.primitive_restart);
    });
    json.object("tessellationState", raster.topology == vk::PrimitiveTopology::PATCH_LIST, |json| {
        json.zeros(&["flags"]);
        json.field("patchControlPoints", &mut raster.patch_size);
        let lower_left = raster.domain_origin != Raster::default().domain_origin;
        json.extension(Structure::PIPELINE_TESSELLATION_DOMAIN_ORIGIN_STATE_CREATE_INFO, lower_left, |json| {
            json.field("domainOrigin", &mut raster.domain_origin);
        });
    });
    block(json, "viewportState", |json| {
        json.field("viewportCount", &mut raster.viewports);
        json.filler("scissorCount", raster.viewports);
        json.extension(
            Structure::PIPELINE_VIEWPORT_DEPTH_CLIP_CONTROL_CREATE_INFO_EXT,
            raster.negative_one_to_one,
            |json| {
                json.field("negativeOneToOne", &mut raster.negative_one_to_one);
            },
        );
    });
}

fn rasterization(json: &mut Object<'_>, raster: &mut Raster) {
    json.field("depthClampEnable", &mut raster.depth_clamp);
    json.field("rasterizerDiscardEnable", &mut raster.discard);
    json.field("polygonMode", &mut raster.polygon_mode);
    json.field("cullMode", &mut raster.cull);
    json.field("frontFace", &mut raster.front_face);
    json.field("depthBiasEnable", &mut raster.depth_bias);
    json.zeros(&["depthBiasConstantFactor", "depthBiasClamp", "depthBiasSlopeFactor"]);
    json.filler("lineWidth", 1.0);

    let default = Raster::default();
    json.extension(
        Structure::PIPELINE_RASTERIZATION_DEPTH_CLIP_STATE_CREATE_INFO_EXT,
        raster.depth_clip.is_some(),
        |json| {
            json.zeros(&["flags"]);
            json.field("depthClipEnable", raster.depth_clip.get_or_insert_default());
        },
    );
    json.extension(Structure::PIPELINE_RASTERIZATION_STATE_STREAM_CREATE_INFO_EXT, raster.stream != 0, |json| {
        json.zeros(&["flags"]);
        json.field("rasterizationStream", &mut raster.stream);
    });
    let last = raster.provoking_vertex != default.provoking_vertex;
    json.extension(Structure::PIPELINE_RASTERIZATION_PROVOKING_VERTEX_STATE_CREATE_INFO_EXT, last, |json| {
        json.field("provokingVertexMode", &mut raster.provoking_vertex);
    });
    let lines = raster.line_mode != default.line_mode || raster.line_stipple.is_some();
    json.extension(Structure::PIPELINE_RASTERIZATION_LINE_STATE_CREATE_INFO_EXT, lines, |json| {
        json.field("lineRasterizationMode", &mut raster.line_mode);
        json.switch("stippledLineEnable", &mut raster.line_stipple, |json, (factor, pattern)| {
            json.field("lineStippleFactor", factor);
            json.field("lineStipplePattern", pattern);
            *factor = (*factor).max(1);
        });
    });
    let conservative = raster.conservative != default.conservative;
    json.extension(Structure::PIPELINE_RASTERIZATION_CONSERVATIVE_STATE_CREATE_INFO_EXT, conservative, |json| {
        json.zeros(&["flags"]);
        json.field("conservativeRasterizationMode", &mut raster.conservative);
        json.field("extraPrimitiveOverestimationSize", &mut raster.extra_overestimation);
    });
    // The depth bias is run-time data, whatever its units.
    json.extension(Structure::DEPTH_BIAS_REPRESENTATION_INFO_EXT, false, |_| {});
}

fn multisample(json: &mut Object<'_>, state: &mut Multisample, samples: &mut vk::SampleCountFlags) {
    json.field("rasterizationSamples", samples);
    json.switched::<Exact>("sampleShadingEnable", "minSampleShading", &mut state.sample_shading);
    json.field("alphaToCoverageEnable", &mut state.alpha_to_coverage);
    json.field("alphaToOneEnable", &mut state.alpha_to_one);
    let mut mask = vec![state.sample_mask, u32::MAX];
    json.optional("sampleMask", state.sample_mask != u32::MAX, &mut mask);
    state.sample_mask = mask.first().copied().unwrap_or(u32::MAX);
}

fn depth_stencil(json: &mut Object<'_>, state: &mut DepthStencil) {
    json.field("depthTestEnable", &mut state.depth_test);
    json.field("depthWriteEnable", &mut state.depth_write);
    json.field("depthCompareOp", &mut state.depth_compare);
    json.field("depthBoundsTestEnable", &mut state.depth_bounds);
    json.field("stencilTestEnable", &mut state.stencil_test);
    json.zeros(&["minDepthBounds", "maxDepthBounds"]);
    json.object("front", true, |json| stencil(json, &mut state.front));
    json.object("back", true, |json| stencil(json, &mut state.back));
}

fn stencil(json: &mut Object<'_>, face: &mut StencilOps) {
    json.field("failOp", &mut face.fail);
    json.field("passOp", &mut face.pass);
    json.field("depthFailOp", &mut face.depth_fail);
    json.field("compareOp", &mut face.compare);
    json.zeros(&["compareMask", "writeMask", "reference"]);
}

fn blend(json: &mut Object<'_>, blend: &mut Blend) {
    json.switched("logicOpEnable", "logicOp", &mut blend.logic_op);
    json.filler("blendConstants", [0.0; 4]);
    json.list("attachments", &mut blend.attachments, AttachmentBlend::default(), |json, attachment| {
        json.field("colorWriteMask", &mut attachment.write_mask);
        json.switch("blendEnable", &mut attachment.equation, |json, equation| {
            json.field("srcColorBlendFactor", &mut equation.src_color);
            json.field("dstColorBlendFactor", &mut equation.dst_color);
            json.field("colorBlendOp", &mut equation.color_op);
            json.field("srcAlphaBlendFactor", &mut equation.src_alpha);
            json.field("dstAlphaBlendFactor", &mut equation.dst_alpha);
            json.field("alphaBlendOp", &mut equation.alpha_op);
        });
    });
}
