//! SPIR-V of kinds that the packs lack gives its right results by every route.

use base64::{Engine, engine::general_purpose::STANDARD};
use serde_json::{Value, json};
use tempfile::tempdir;

use crate::{
    support::{Vkiln, capture},
    tools::compile,
};

/// A case in which one workgroup runs `source`, and leaves `expected` in the integers `o` that `OUTPUT` declares.
fn computing(name: &str, source: &str, expected: &[i32]) -> Value {
    let module = compile("comp", &source.replacen("OUTPUT", "layout(binding = 0) buffer O { int o[]; };", 1));
    let expected = STANDARD.encode(bytemuck::cast_slice(expected));
    json!({
        "name": name,
        "shaders": [{ "stage": "comp", "spirv": STANDARD.encode(module) }],
        "buffers": { "o": { "size": 64 } },
        "bindings": [{ "set": 0, "binding": 0, "resources": ["o"] }],
        "steps": [
            { "op": "dispatch", "groups": [1, 1, 1] },
            { "op": "expect_buffer", "buffer": "o", "type": "u32", "data": expected },
        ],
    })
}

fn passes_by_every_route(cases: &[Value]) {
    let folder = tempdir().unwrap();
    for route in ["direct", "ir", "glsl"] {
        Vkiln::on("lavapipe", "play --form spirv")
            .words("--via")
            .arg(route)
            .arg(capture(folder.path(), cases))
            .passes();
    }
}

#[test]
fn operations_on_constants_give_the_results_of_the_device() {
    let source = "#extension GL_EXT_shader_explicit_arithmetic_types : require
        OUTPUT
        void main() {
            int odd = 16777217;
            o[0] = int(float(odd) - 16777216.0);
            vec2 far = vec2(16777216.0, 1.0);
            precise vec2 lost = far.yx + far - far;
            o[1] = int(lost.x);
            mat2 m = mat2(16777216.0, 0.0, 1.0, 1.0);
            precise float rest = (m * vec2(1.0)).x - 16777216.0;
            o[2] = int(rest);
            uint64_t wide = 0x8000008000000001ul;
            o[3] = floatBitsToInt(float(wide));
            int16_t below = -5s;
            int8_t narrow = int8_t(-5);
            o[4] = int(sign(below));
            o[5] = int(abs(narrow));
        }";
    passes_by_every_route(&[computing("constants", source, &[0, 0, 0, 0x5f00_0001, -1, 5])]);
}

#[test]
fn lengths_may_be_specialized() {
    let copies = "OUTPUT
        layout(constant_id = 0) const int N = 3;
        struct S { int k; int a[N][2]; };
        int last(S s) { s.a[N - 1][1] += s.k; return s.a[N - 1][1]; }
        void raise(inout int a[N]) { for (int i = 0; i < N; i++) a[i] += i; }
        void main() {
            S s;
            int a[N];
            s.k = 4;
            for (int i = 0; i < N; i++) { s.a[i][0] = 0; s.a[i][1] = 10 * i; a[i] = 1; }
            for (int turn = 0; turn < 2; turn++) { o[turn] = last(s); raise(a); }
            o[2] = a[2];
        }";
    let workgroup = "OUTPUT
        layout(local_size_x_id = 0, local_size_x = 2) in;
        layout(constant_id = 0) const int N = 2;
        shared int cells[gl_WorkGroupSize.x * 2];
        void main() {
            cells[gl_LocalInvocationIndex] = N + int(gl_LocalInvocationIndex);
            barrier();
            o[gl_LocalInvocationIndex] = cells[1];
        }";
    passes_by_every_route(&[computing("copies", copies, &[24, 24, 5]), computing("workgroup", workgroup, &[3, 3, 0])]);
}

/// A case that samples the second of two textures left of its edge, where only a mirror shows the second texel.
fn sampling(length: &str) -> Value {
    let source = format!(
        "#extension GL_EXT_nonuniform_qualifier : require
        OUTPUT
        layout(constant_id = 0) const int N = 2;
        layout(binding = 1) uniform isampler1D textures[{length}];
        void main() {{ o[0] = textureLod(textures[o[1] + 1], -2.25, 0.0).x; }}"
    );
    let texture = |texels: [u8; 2]| {
        let (data, sampler) = (STANDARD.encode(texels), json!({ "address": "MIRROR_CLAMP_TO_EDGE" }));
        json!({ "handle": 0, "kind": "1d", "format": "R8_SINT", "size": [2, 1, 1], "data": data, "sampler": sampler })
    };
    let mut case = computing(&format!("[{length}]"), &source, &[4]);
    case["textures"] = json!({ "a": texture([1, 2]), "b": texture([3, 4]) });
    case["bindings"].as_array_mut().unwrap().push(json!({ "set": 0, "binding": 1, "resources": ["a", "b"] }));
    case
}

#[test]
fn a_descriptor_array_may_take_its_length_from_the_case() {
    passes_by_every_route(&[sampling(""), sampling("N")]);
}
