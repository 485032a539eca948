//! Stages that only NVN's compiler makes, state that changes the code, and devices that lack a feature.

use serde_json::{Value, json};
use vkiln::shader::{Features, Maxwell, Options, Question, Stage};

use crate::{
    cli::{Vkiln, pack, validate_folder},
    listing::{Header, dksh, words},
    support::{base64, pack_code, play, translate, valid},
};

const POSITION: usize = 7;
const FIRST_LOCATION: usize = 8;

/// Passes attribute 0 on as the position, and writes (1, 0.5, 0, 1) to location 0.
fn vertex() -> Vec<u8> {
    let program = "
        efd9ff800807ff00 ALD.128 R0, a[0x80]
        eff1ff800707ff00 AST.128 a[0x70], R0
        0103f8000007f000 MOV32I R0, 0x3f800000
        0103f0000007f001 MOV32I R1, 0x3f000000
        eff0ff800807ff00 AST.64 a[0x80], R0
        e30000000007000f EXIT";
    let header = Header::of(Stage::Vertex).reads(FIRST_LOCATION).writes(POSITION).with(0x36 * 8, 3);
    dksh(0, &[], &header.before(&words(program)), &[])
}

/// Gives the four words of a location as its colour.
fn fragment(location: usize) -> Vec<u8> {
    let read = words("e083ff880ff7ff00 IPA.CONSTANT R0, a[0x80], RZ")[0];
    let mut program: Vec<_> = (0..4).map(|lane| read + lane + ((location as u64 * 16 + lane * 4) << 28)).collect();
    program.extend(words("e30000000007000f EXIT"));
    dksh(1, &[], &Header::fragment(location).before(&program), &[])
}

/// Covers the target with one triangle, and expects `color` everywhere.
fn triangle(name: &str, shaders: &[(&str, Vec<u8>)], color: [f32; 4]) -> Value {
    let shaders: Vec<_> =
        shaders.iter().map(|(stage, code)| json!({ "stage": stage, "dksh": base64(code), "banks": {} })).collect();
    json!({
        "name": name,
        "shaders": shaders,
        "buffers": { "corners": { "data": base64(&[-1.0_f32, -1.0, 3.0, -1.0, -1.0, 3.0]) } },
        "target": { "size": [4, 4], "colors": ["R32G32B32A32_SFLOAT"] },
        "steps": [
            {
                "op": "draw", "topology": "TRIANGLE_LIST", "count": 3,
                "vertex_buffers": [{ "buffer": "corners", "offset": 0, "stride": 8 }],
                "attributes": [{ "location": 0, "binding": 0, "offset": 0, "format": "R32G32_SFLOAT" }],
            },
            { "op": "expect_rect", "rect": [0, 0, 4, 4], "color": color, "tolerance": [0, 0, 0, 0] },
        ],
    })
}

#[test]
fn stages_that_no_pack_has() {
    // The first vertex program leaves a word in attribute 5, which the draw does not bind, for the second to double.
    let first = Header::of(Stage::Vertex).reads(FIRST_LOCATION).writes(POSITION).before(&words(
        "efd9ff800807ff00 ALD.128 R0, a[0x80]
         eff1ff800707ff00 AST.128 a[0x70], R0
         0103e0000007f000 MOV32I R0, 0x3e000000
         eff07f800d47ff00 AST a[0xd4], R0
         e30000000007000f EXIT",
    ));
    let second = Header::of(Stage::Vertex).with(0x36 * 8, 4).before(&words(
        "efd87f800d47ff04 ALD R4, a[0xd4]
         5c58000000470404 FADD R4, R4, R4
         eff07f800887ff04 AST a[0x88], R4
         e30000000007000f EXIT",
    ));
    let two_parts = dksh(0, &[second.len() as u32], &[second, first].concat(), &[]);
    let pass_through = Header::of(Stage::Geometry)
        .with(24, 1)
        .before(&words("eff07f800647ffff AST a[0x64], RZ\ne30000000007000f EXIT"));
    let pass_through = dksh(2, &[], &pass_through, &[]);
    // The `IPA` has 4 in the field of the immediate, which nvdisasm does not show.
    let indexed = Header::fragment(0).before(&words(
        "010000000807f004 MOV32I R4, 0x80
         e083ffc04ff70400 IPA.IDX.CONSTANT R0, a[R4], RZ, PT
         e30000000007000f EXIT",
    ));
    let cases = [
        triangle(
            "an indexed varying",
            &[("vert", vertex()), ("frag", dksh(1, &[], &indexed, &[]))],
            [1.0, 0.0, 0.0, 0.0],
        ),
        triangle("two vertex programs", &[("vert", two_parts), ("frag", fragment(0))], [0.0, 0.0, 0.25, 1.0]),
        triangle(
            "pass-through",
            &[("vert", vertex()), ("geom", pass_through), ("frag", fragment(0))],
            [1.0, 0.5, 0.0, 1.0],
        ),
        triangle("a varying that nothing writes", &[("vert", vertex()), ("frag", fragment(3))], [0.0, 0.0, 0.0, 1.0]),
    ];
    play(&cases, "");
}

#[test]
fn a_patch_has_varyings_in_the_two_words_after_its_inner_levels() {
    let control = Header::of(Stage::TessControl).with(0x07 * 8, 8).with(0x0b * 8, 1).before(&words(
        "0103f8000007f000 MOV32I R0, 0x3f800000
         0103f8000007f001 MOV32I R1, 0x3f800000
         0103e8000007f002 MOV32I R2, 0x3e800000
         0103f4000007f003 MOV32I R3, 0x3f400000
         eff0ff808007ff00 AST.P.64 a[RZ], R0
         eff0ff808087ff00 AST.P.64 a[0x8], R0
         eff1ff808107ff00 AST.P.128 a[0x10], R0
         e30000000007000f EXIT",
    ));
    let evaluation = Header::of(Stage::TessEval).writes(POSITION).writes(FIRST_LOCATION).before(&words(
        "efd8ff812f07ff00 ALD.O.64 R0, a[0x2f0]
         010bf8000007f006 MOV32I R6, 0xbf800000
         3280034080070000 FFMA R0, R0, 4, R6
         3280034080070101 FFMA R1, R1, 4, R6
         0103f8000007f003 MOV32I R3, 0x3f800000
         eff1ff800707ff00 AST.128 a[0x70], R0
         efd9ff808107ff04 ALD.P.128 R4, a[0x10]
         eff0ff800807ff06 AST.64 a[0x80], R6
         eff07f800887ff04 AST a[0x88], R4
         e30000000007000f EXIT",
    ));
    let (control, evaluation) = (dksh(3, &[], &control, &[]), dksh(4, &[1 | 2 << 8], &evaluation, &[]));
    let stages = [("vert", vertex()), ("tesc", control), ("tese", evaluation), ("frag", fragment(0))];
    let mut case = triangle("patch", &stages, [0.25, 0.75, 1.0, 1.0]);
    (case["steps"][0]["topology"], case["steps"][0]["patch_size"]) = (json!("PATCH_LIST"), json!(3));
    play(&[case], "");
}

#[test]
fn a_varying_times_w_is_the_varying() {
    let program = words(
        "e003ff87cff7ff04 IPA.PASS R4, a[0x7c], RZ
         5080000000470404 MUFU.RCP R4, R4
         e003ff880ff7ff00 IPA.PASS R0, a[0x80], RZ
         5c68100000470000 FMUL.FTZ R0, R0, R4
         e30000000007000f EXIT",
    );
    let header = Header::of(Stage::Fragment).with(0x18 * 8, 2).with(0x48 * 8, 1);
    let code = Maxwell::dksh(&dksh(1, &[], &header.before(&program), &[])).unwrap();
    let module = valid(&code, &Options::default(), |_| None).modules.remove(0);
    let text = rspirv::binary::Disassemble::disassemble(&rspirv::dr::load_words(&module.words).unwrap());
    assert!(text.contains("Input") && !text.contains("FragCoord") && !text.contains("OpFMul"), "{text}");
}

/// Every guest question is put again at every draw.
#[test]
fn a_plain_program_asks_the_guest_nothing() {
    for code in [vertex(), fragment(0)] {
        let (_, asked) = translate(&Maxwell::dksh(&code).unwrap(), &Options::default(), |_| None).unwrap();
        assert!(asked.iter().all(|question| matches!(question, Question::State(_))), "{asked:?}");
    }
}

#[test]
fn each_lowering_gives_the_same_results() {
    for (feature, pack_name, only) in [
        ("shaderFloat16", "nvcc", "half/"),
        ("shaderInt64", "nvcc", "convert/"),
        ("shaderDemoteToHelperInvocation", "features", "discard/"),
        ("shaderSampledImageArrayNonUniformIndexing", "features", "arrays/sampler"),
        ("shaderStorageImageArrayNonUniformIndexing", "features", "arrays/image-3"),
        ("shaderStorageBufferArrayNonUniformIndexing", "features", "arrays/ssbo"),
        ("shaderStorageImageWriteWithoutFormat", "features", "arrays/image-3"),
    ] {
        Vkiln::on("lavapipe", &format!("play --disable {feature} --only {only}")).arg(pack(pack_name)).passes();
    }
}

/// No device here has 64 lanes to run these on.
#[test]
fn every_module_is_valid_for_wide_subgroups_and_for_an_old_device() {
    let wide = Options { subgroup_sizes: (64, 64), ..Options::default() };
    let features = Features::all() - Features::FLOAT16 - Features::DEMOTE;
    let old = Options {
        spirv_minor: 3,
        features,
        dynamic_indexing: Default::default(),
        non_uniform_indexing: Default::default(),
        ..Options::default()
    };
    let folder = tempfile::tempdir().unwrap();
    let block =
        |question| matches!(question, Question::Guest(vkiln::shader::GuestQuestion::BlockSize(_))).then_some(4.into());
    for (number, code) in pack_code("features").iter().chain(&pack_code("nvcc")).enumerate() {
        for (name, options) in [("wide", &wide), ("old", &old)] {
            let module = translate(code, options, block).unwrap().0.modules.remove(0);
            std::fs::write(folder.path().join(format!("{name}{number}.spv")), bytemuck::cast_slice(&module.words))
                .unwrap();
        }
    }
    validate_folder(folder.path());
}
