//! Properties of the canonical forms, on seeded random states.

use fastrand::Rng;

use super::*;
use crate::model::{Exact, StencilOps};

const PARTS: [Part; 5] = [Part::Whole, Part::VertexInput, Part::PreRaster, Part::Fragment, Part::Output];

fn for_many(check: impl Fn(&mut Rng)) {
    (0..2000).for_each(|seed| check(&mut Rng::with_seed(seed)));
}

fn raster(random: &mut Rng) -> Raster {
    Raster {
        topology: Topology::from_raw(random.i32(0..=10)),
        primitive_restart: random.bool(),
        patch_size: random.u32(1..=32),
        discard: random.bool(),
        polygon_mode: vk::PolygonMode::from_raw(random.i32(0..3)),
        cull: vk::CullModeFlags::from_raw(random.u32(0..4)),
        front_face: vk::FrontFace::from_raw(random.i32(0..2)),
        depth_clamp: random.bool(),
        depth_clip: random.bool().then(|| random.bool()),
        depth_bias: random.bool(),
        viewports: random.u32(1..3),
        conservative: vk::ConservativeRasterizationModeEXT::from_raw(random.i32(0..3)),
        extra_overestimation: Exact(random.u8(0..2).into()),
        multisample: Multisample {
            sample_mask: random.u32(..),
            alpha_to_coverage: random.bool(),
            ..Default::default()
        },
        ..Raster::default()
    }
}

fn depth_stencil(random: &mut Rng) -> DepthStencil {
    let mut ops = || StencilOps { pass: vk::StencilOp::from_raw(random.i32(0..8)), ..StencilOps::default() };
    DepthStencil {
        front: ops(),
        back: ops(),
        depth_test: random.bool(),
        depth_write: random.bool(),
        depth_compare: vk::CompareOp::from_raw(random.i32(0..8)),
        depth_bounds: random.bool(),
        stencil_test: random.bool(),
    }
}

fn blend(random: &mut Rng) -> Blend {
    let attachment = |random: &mut Rng| AttachmentBlend {
        equation: random.bool().then(|| BlendEquation {
            src_color: vk::BlendFactor::from_raw(random.i32(0..15)),
            color_op: vk::BlendOp::from_raw(random.i32(0..5)),
            ..BlendEquation::default()
        }),
        write_mask: vk::ColorComponentFlags::from_raw([0, 7, 15][random.usize(..3)]),
    };
    Blend {
        attachments: (0..random.u8(..4)).map(|_| attachment(random)).collect(),
        logic_op: (random.u8(..4) == 0).then_some(vk::LogicOp::XOR),
    }
}

#[test]
fn a_canonical_form_is_its_own() {
    for_many(|random| {
        let (raster, depth, blend) =
            (raster(random).canonical(), depth_stencil(random).canonical(), blend(random).canonical());
        assert_eq!((raster.canonical(), depth.canonical(), blend.canonical()), (raster, depth, blend));
    });
}

#[test]
fn what_decides_the_picture_survives() {
    for_many(|random| {
        let (given, depth) = (raster(random), depth_stencil(random));
        let clips = |raster: Raster| raster.depth_clip.unwrap_or(!raster.depth_clamp);
        assert_eq!(clips(given.canonical()), clips(given));
        let tests = |it: DepthStencil| {
            (
                it.depth_test.then_some((it.depth_write, it.depth_compare)),
                it.stencil_test.then_some((it.front, it.back)),
            )
        };
        assert_eq!(tests(depth.canonical()), tests(depth));
        assert_eq!(given.fixed(Dynamic::empty(), Part::Whole, &Target::default()), given);
        assert_eq!(given.fixed(Dynamic::all(), Part::Whole, &Target::default()).primitive(), given.primitive());
    });
}

/// A library is looked up from the fixed state of the whole pipeline, and by speculation from a draw's own.
#[test]
fn a_library_has_one_state_by_either_route() {
    for_many(|random| {
        let (dynamic, target) = (Dynamic::from_bits_truncate(random.u16(..)), Target::default());
        let (raster, depth, blend) = (raster(random).canonical(), depth_stencil(random), blend(random));
        for part in PARTS {
            let whole = raster.fixed(dynamic, Part::Whole, &target);
            assert_eq!(whole.fixed(dynamic, part, &target), raster.fixed(dynamic, part, &target));
            assert_eq!(depth.fixed(dynamic, Part::Whole).fixed(dynamic, part), depth.fixed(dynamic, part));
            assert_eq!(blend.fixed(dynamic, Part::Whole).fixed(dynamic, part), blend.fixed(dynamic, part));
        }
    });
}

#[test]
fn a_blend_against_a_target_has_one_entry_an_attachment_and_never_blends_integers() {
    for_many(|random| {
        let formats = [vk::Format::UNDEFINED, vk::Format::R8G8B8A8_UNORM, vk::Format::R32_UINT];
        let colors: Vec<_> = (0..random.u8(..5)).map(|_| formats[random.usize(..3)]).collect();
        let against = blend(random).canonical().against(&Target::attachments(&colors, formats[0]).attachments);
        assert_eq!(against.attachments.len(), colors.len());
        assert!(
            colors.iter().zip(&against.attachments).all(|(&format, it)| format != formats[2] || it.equation.is_none())
        );
    });
}
