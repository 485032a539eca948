//! The state that reaches translated Maxwell code as run-time data.

#[path = "../maxwell/listing.rs"]
#[allow(dead_code, reason = "the front end's own tests use the rest")]
pub mod listing;

use ash::vk::{self, CompareOp};
use listing::{Header, dksh, words};
use vkiln::{
    AlphaTest, Context, DepthRange, Miss, PipelineCache, Raster, Values,
    shader::{Maxwell, Stage},
};

use crate::rig::{Canvas, Rig, Shaders, config};

/// Draws a point a quarter of a pixel right of the centre, at depth `z`. Its red is its own horizontal coordinate at
/// the centre, and its alpha a half.
fn point(cache: &PipelineCache, z: f32) -> Context {
    let mut vertex = words(
        "010000000007f002 MOV32I R2, 0x0
         0103f0000007f000 MOV32I R0, 0x3f000000
         0103f8000007f003 MOV32I R3, 0x3f800000
         eff1ff800707ff00 AST.128 a[0x70], R0
         e30000000007000f EXIT",
    );
    vertex[0] |= u64::from(z.to_bits()) << 20;
    let fragment = words(
        "e003ffae0ff7ff00 IPA.PASS R0, a[0x2e0], RZ
         0103f0000007f003 MOV32I R3, 0x3f000000
         e30000000007000f EXIT",
    );
    let files = [
        dksh(0, &[], &Header::of(Stage::Vertex).writes(7).before(&vertex), &[]),
        dksh(1, &[], &Header::fragment(0).before(&fragment), &[]),
    ];
    let shaders = files.map(|file| cache.shader(Maxwell::dksh(&file).unwrap()).unwrap());
    let mut context = cache.drawing(cache.program(&shaders).unwrap());
    context.set_raster(&Raster { topology: vk::PrimitiveTopology::POINT_LIST, ..Default::default() });
    context
}

#[test]
fn the_alpha_test_the_depth_range_and_the_point_size_need_no_translation() {
    let rig = Rig::new();
    for libraries in [true, false] {
        let (cache, canvas) = (rig.open(config(|it| it.libraries = libraries)), Canvas::new(&rig));
        let (mut inside, mut behind) = (point(&cache, 0.5), point(&cache, -0.5));
        // The second draw takes the optimised pipeline, in which an alpha test that is off is compiled out.
        let red = |context: &mut Context, values: Values| {
            context.set_values(&values);
            let first = canvas.draw(context, &(), Miss::Wait);
            cache.wait_idle();
            assert_eq!(canvas.draw(context, &(), Miss::Wait), first);
            first & 0xff
        };
        assert_eq!([&mut inside, &mut behind].map(|context| red(context, Values::default())), [64, 0]);
        let translated = cache.statistics().translated;

        assert_eq!(red(&mut behind, Values { depth_range: DepthRange::NegativeOneToOne, ..Default::default() }), 64);
        assert_eq!(red(&mut inside, Values { point_size: 2.0, ..Default::default() }), 96);
        for (compare, passes) in [
            (CompareOp::NEVER, [false, false, false]),
            (CompareOp::LESS, [false, false, true]),
            (CompareOp::EQUAL, [false, true, false]),
            (CompareOp::LESS_OR_EQUAL, [false, true, true]),
            (CompareOp::GREATER, [true, false, false]),
            (CompareOp::NOT_EQUAL, [true, false, true]),
            (CompareOp::GREATER_OR_EQUAL, [true, true, false]),
            (CompareOp::ALWAYS, [true, true, true]),
        ] {
            let tested =
                |reference| Values { alpha_test: Some(AlphaTest { compare, reference }), ..Default::default() };
            assert_eq!([0.25, 0.5, 0.75].map(|at| red(&mut inside, tested(at)) != 0), passes, "{compare:?}");
        }
        assert_eq!(cache.statistics().translated, translated);
    }
}
