//! Stages that only NVN's compiler makes, state that changes the code, and devices that lack a feature.

use serde_json::{Value, json};
use vkiln::shader::{Capture, Features, Maxwell, Options, Question, Stage, StateQuestion};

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
    let cases = [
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
fn transform_feedback_captures_whole_slots_and_single_words() {
    use rspirv::{dr::Operand, spirv::Decoration};
    let oracle = |question| match question {
        Question::State(StateQuestion::TransformFeedback) => Some(true.into()),
        Question::State(StateQuestion::Captured(word @ 0..4)) => {
            Some(Capture { buffer: 0, stride: 16, offset: u16::from(word) * 4 }.into())
        }
        Question::State(StateQuestion::Captured(130)) => Some(Capture { buffer: 2, stride: 12, offset: 8 }.into()),
        _ => None,
    };
    let module = valid(&Maxwell::dksh(&vertex()).unwrap(), &Options::default(), oracle).modules.remove(0);
    let annotations = rspirv::dr::load_words(&module.words).unwrap().annotations;
    let values = |decoration| -> Vec<_> {
        let with = annotations.iter().filter(|inst| inst.operands.get(1) == Some(&Operand::Decoration(decoration)));
        with.map(|inst| inst.operands[2].unwrap_literal_bit32()).collect()
    };
    assert_eq!(
        [Decoration::XfbBuffer, Decoration::XfbStride, Decoration::Offset].map(values),
        [[0, 2], [16, 12], [0, 8]]
    );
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
