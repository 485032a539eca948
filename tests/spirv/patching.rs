//! What passing through changes in a module, and what it leaves alone.

use vkiln::shader::{Answer, Module, Numeric, Options, Question, Spirv, StateQuestion};

use crate::tools::{assemble, compile, compile_for, disassemble, pass_through, translate, validate, words};

/// The valid module that results where `supply` answers every question, and those questions.
fn patched(bytes: &[u8], supply: impl Fn(StateQuestion) -> Option<Numeric>) -> (Module, Vec<Question>) {
    let oracle = |question| match question {
        Question::State(question) => Some(Answer::from(supply(question))),
        Question::Guest(_) => None,
    };
    let result = translate(&Spirv, &Spirv::code(bytes).unwrap(), &Options::default(), oracle).unwrap();
    validate(&result.0.words);
    result
}

/// The decorations of each variable that the entry point lists, but for `color` and the built-in ones.
fn listed(module: &Module) -> Vec<String> {
    let text = disassemble(&module.words);
    let entry = text.lines().find(|line| line.starts_with("OpEntryPoint")).unwrap();
    let variables = entry.split(' ').skip(4).filter(|&id| id != "%color" && id != "%_");
    let decorations = |id| {
        let prefix = format!("OpDecorate {id} ");
        let mut found: Vec<_> = text.lines().filter_map(|line| line.strip_prefix(&prefix)).collect();
        found.sort_unstable();
        found.join(", ")
    };
    let mut listed: Vec<_> = variables.map(decorations).filter(|found| found.contains("Location")).collect();
    listed.sort_unstable();
    listed
}

pub const VARYINGS: &str = "
    layout(location = 0) centroid in vec4 tint;
    layout(location = 1) in Block { vec2 uv[2]; flat int layer; } block;
    layout(location = 7) in float unused;
    layout(location = 0) out vec4 color;
    vec2 second() { return interpolateAtOffset(block.uv[1], vec2(0.25)); }
    void main() { color = tint + interpolateAtSample(tint, 0) + vec4(block.uv[block.layer], second()); }";

#[test]
fn a_module_whose_inputs_are_supplied_is_untouched() {
    let bytes = compile("frag", "layout(location = 2) in vec2 uv; void main() { gl_FragDepth = uv.x; }");
    let (module, asked) = patched(&bytes, |_| Some(Numeric::Float));
    assert_eq!(module.words, words(&bytes));
    assert_eq!(asked, [8, 9].map(|slot| Question::State(StateQuestion::Varying(slot))));
}

#[test]
fn an_unused_input_is_dropped_without_a_question() {
    let (module, asked) = patched(&compile("frag", "layout(location = 7) in float unused; void main() {}"), |_| None);
    assert_eq!((listed(&module), asked), (vec![], vec![]));
}

#[test]
fn unwritten_varyings_leave_the_interface() {
    for target in ["vulkan1.0", "vulkan1.3"] {
        let (module, _) = patched(&compile_for(target, "frag", VARYINGS), |_| None);
        assert_eq!(listed(&module), [""; 0], "{target}");
        let text = disassemble(&module.words);
        let tint = text.lines().find(|line| line.contains("OpCompositeConstruct %v4float")).unwrap();
        assert!(tint.ends_with(" %float_1"), "{tint}");
    }
}

#[test]
fn the_written_part_of_a_varying_is_still_read() {
    let (module, _) = patched(&compile("frag", VARYINGS), |question| match question {
        StateQuestion::Varying(1 | 2 | 8 | 9) => Some(Numeric::Float),
        StateQuestion::Varying(4) => Some(Numeric::Uint),
        _ => None,
    });
    assert_eq!(listed(&module), ["Centroid, Component 1, Location 0", "Flat, Location 1", "Location 2"]);
}

#[test]
fn inputs_with_an_element_for_each_vertex_are_filled_for_each() {
    let source = "layout(triangles) in;
        layout(location = 0) in vec3 normal[];
        layout(location = 1) patch in float level;
        void main() { gl_Position = vec4(normal[2], level); }";
    let written = |question| matches!(question, StateQuestion::Varying(0 | 1 | 4)).then_some(Numeric::Float);
    assert_eq!(listed(&patched(&compile("tese", source), written).0), ["Location 0"]);
}

#[test]
fn attributes_take_the_type_that_is_bound() {
    let source = "layout(location = 0) in vec4 a; layout(location = 1) in ivec2 b; layout(location = 2) in mat2 c;
        void main() { gl_Position = a + vec4(b, c[b.x]); }";
    let (module, _) = patched(&compile("vert", source), |question| match question {
        StateQuestion::Attribute(0) => Some(Numeric::Uint),
        StateQuestion::Attribute(3) => Some(Numeric::Float),
        _ => None,
    });
    assert_eq!(module.interface.attributes, [(0, Numeric::Uint), (3, Numeric::Float)]);
}

#[test]
fn a_default_can_be_made_of_a_type_that_the_module_only_stores() {
    let source = "#extension GL_EXT_shader_explicit_arithmetic_types : require
        layout(location = 0) in f16vec4 a; layout(location = 1) in uint16_t b;
        void main() { gl_Position = vec4(a) * uint(b); }";
    let text = disassemble(&words(&compile("vert", source)));
    let storage_only = text.replace("OpCapability Float16", "").replace("OpCapability Int16", "");
    assert_eq!(patched(&assemble(&storage_only), |_| None).0.interface.attributes, []);
}

#[test]
fn the_position_becomes_invariant_once() {
    for declaration in ["", "invariant gl_Position;"] {
        let bytes = compile("vert", &format!("{declaration} void main() {{ gl_Position = vec4(1); }}"));
        let text = disassemble(&patched(&bytes, |_| None).0.words);
        assert_eq!(text.matches("OpMemberDecorate %gl_PerVertex 0 Invariant").count(), 1);
    }
}

#[test]
fn an_unknown_instruction_passes_through_and_uses_what_it_names() {
    let mut module = words(&compile("comp", "layout(binding = 5) uniform sampler filtering; void main() {}"));
    let binding = module.windows(4).find(|inst| inst[0] == 4 << 16 | 71 && inst[2..] == [33, 5]).unwrap()[1];
    let before_return = module.len() - 2;
    module.splice(before_return..before_return, [2 << 16 | 0xfff0, binding]);
    let passed = pass_through(bytemuck::cast_slice(&module), &Options::default()).unwrap();
    assert_eq!(passed.words, module);
    assert_eq!(passed.interface.resources.len(), 1);
}
