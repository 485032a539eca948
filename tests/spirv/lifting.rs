//! What the lift models comes out valid with the same interface, and the rest is refused by name.

use vkiln::shader::{DescriptorClasses, Error, Features, Options};

use crate::{
    machine::Machine,
    tools::{assemble, compile, compile_for, disassemble, lift, pass_through, try_lift, validate},
};

/// A shader for each stage, each with things that the others lack.
pub const STAGES: [(&str, &str); 6] = [
    (
        "vert",
        "layout(constant_id = 1) const int N = 2; layout(constant_id = 2) const bool FLIP = false;
        struct Light { vec3 at; float power[N + 1]; };
        layout(binding = 0, row_major) uniform U { mat4x3 bones[4]; mat4 view; Light light; };
        layout(push_constant) uniform P { layout(offset = 16) dvec2 far; };
        layout(location = 0) in vec4 position; layout(location = 1) in uvec2 bone;
        layout(location = 0) out Out { vec3 colour; flat uvec2 wide; } result;
        void main() {
            mat4x3 all[4] = bones; int exponent; vec3 whole;
            gl_Position = inverse(view) * vec4(all[bone.x] * position, FLIP ? -1 : 1);
            result.colour = modf(light.at, whole) * frexp(light.power[N], exponent) + whole * float(far.x * exponent);
            umulExtended(bone.x, bone.y, result.wide.x, result.wide.y);
            gl_ClipDistance[1] = determinant(outerProduct(position.xy, position.zw));
        }",
    ),
    (
        "tesc",
        "layout(vertices = 3) out; layout(location = 0) in vec2 uv[]; layout(location = 0) out vec2 own[];
        layout(location = 1) patch out vec2 first;
        void main() {
            gl_out[gl_InvocationID].gl_Position = gl_in[gl_InvocationID].gl_Position;
            own[gl_InvocationID] = uv[gl_InvocationID]; barrier(); first = own[0];
            gl_TessLevelOuter = float[](1, 2, 3, 4);
        }",
    ),
    (
        "tese",
        "layout(isolines, fractional_odd_spacing, point_mode) in; layout(location = 1) patch in vec2 first;
        void main() { gl_Position = mix(gl_in[0].gl_Position, gl_in[1].gl_Position, gl_TessCoord.x) + first.xyxy; }",
    ),
    (
        "geom",
        "layout(triangles, invocations = 2) in; layout(points, max_vertices = 6) out;
        layout(location = 0, stream = 1, xfb_buffer = 1, xfb_offset = 4) out float captured;
        void main() {
            for (int i = 0; i < 3; i++) {
                gl_Position = gl_in[i].gl_Position; gl_Layer = gl_InvocationID; EmitStreamVertex(0);
                captured = i; EmitStreamVertex(1); EndStreamPrimitive(1);
            }
        }",
    ),
    (
        "frag",
        "#extension GL_EXT_demote_to_helper_invocation : require
        layout(binding = 0) uniform texture2D depth; layout(binding = 1) uniform sampler samplers[2];
        layout(binding = 2) uniform sampler2DArray layers; layout(binding = 3) uniform isampler2DMS many;
        layout(binding = 4, input_attachment_index = 0) uniform subpassInput behind;
        layout(binding = 5) uniform samplerBuffer texels; layout(binding = 6, rg16f) uniform imageCubeArray cubes;
        layout(location = 0) in vec4 uv; layout(location = 0) out vec4 colour;
        void stop() { discard; }
        void main() {
            const ivec2 corners[4] = ivec2[](ivec2(0), ivec2(1), ivec2(2), ivec2(3));
            colour = textureProj(sampler2DShadow(depth, samplers[0]), uv)
                * texture(sampler2D(depth, samplers[1]), uv.xy);
            colour += textureGatherOffsets(layers, uv.xyz, corners, 2) + textureGrad(layers, uv.xyz, uv.xy, uv.zw);
            colour += texelFetch(many, textureSize(many), textureSamples(many)) + texelFetch(texels, gl_SampleID);
            colour += subpassLoad(behind) + textureQueryLod(layers, uv.xy).x + interpolateAtOffset(uv, dFdx(uv.xy));
            if (colour.a < 0) demote; else if (colour.r < 0) stop();
            imageStore(cubes, imageSize(cubes), colour); gl_FragDepth = colour.b;
        }",
    ),
    (
        "comp",
        "#extension GL_KHR_shader_subgroup_clustered : require
        #extension GL_KHR_shader_subgroup_ballot : require
        #extension GL_KHR_shader_subgroup_quad : require
        #extension GL_KHR_memory_scope_semantics : require
        layout(local_size_x_id = 0, local_size_y = 2) in; shared uint counts[gl_WorkGroupSize.x];
        layout(binding = 0) buffer B { int least; uint words[]; }; layout(binding = 1, r32ui) uniform uimage2D image;
        void main() {
            uint x = atomicAdd(counts[gl_LocalInvocationID.x], words.length()); barrier();
            x += subgroupClusteredAdd(x, 4) + subgroupBallotExclusiveBitCount(subgroupBallot(x > 3));
            x = imageAtomicCompSwap(image, ivec2(x), subgroupQuadSwapDiagonal(x), subgroupBroadcast(x, 1));
            atomicMin(least, int(x), gl_ScopeDevice, gl_StorageSemanticsBuffer, gl_SemanticsAcquireRelease);
        }",
    ),
];

#[test]
fn each_stage_keeps_its_interface_in_old_and_new_spirv() {
    for (stage, source) in STAGES {
        for (target, spirv_minor) in [("vulkan1.1", 3), ("vulkan1.3", 6)] {
            let (bytes, options) = (compile_for(target, stage, source), Options { spirv_minor, ..Options::default() });
            let lifted = try_lift(&bytes, &options).unwrap();
            validate(&lifted.words);
            assert_eq!(lifted.interface, pass_through(&bytes, &options).unwrap().interface, "{stage}");
        }
    }
}

#[test]
fn an_extension_comes_through_and_needs_its_feature_on_both_paths() {
    let narrow = "GL_EXT_shader_explicit_arithmetic_types";
    for (feature, extension, source, expected) in [
        (
            Features::PIXEL_INTERLOCK,
            "GL_ARB_fragment_shader_interlock",
            "layout(pixel_interlock_ordered) in;
            void main() { beginInvocationInterlockARB(); endInvocationInterlockARB(); }",
            "OpBeginInvocationInterlockEXT\nOpEndInvocationInterlockEXT",
        ),
        (
            Features::STENCIL_EXPORT,
            "GL_ARB_shader_stencil_export",
            "void main() { gl_FragStencilRefARB = 1; }",
            "StencilRefReplacingEXT",
        ),
        (
            Features::BARYCENTRICS,
            "GL_EXT_fragment_shader_barycentric",
            "layout(location = 0) pervertexEXT in int x[]; void main() { gl_FragDepth = x[2] * gl_BaryCoordEXT.x; }",
            "PerVertexKHR",
        ),
        (
            Features::VARYING_16BIT,
            narrow,
            "layout(location = 0) in float16_t x; void main() { gl_FragDepth = x; }",
            "StorageInputOutput16",
        ),
        (
            Features::PUSH_8BIT,
            narrow,
            "layout(push_constant) uniform P { uint8_t x; }; void main() { gl_FragDepth = x; }",
            "StoragePushConstant8",
        ),
    ] {
        let bytes = compile("frag", &format!("#extension {extension} : require\n{source}"));
        let lifted = lift(&bytes);
        assert!(disassemble(&lifted.words).contains(expected), "{expected}");
        assert_eq!(lifted.interface, pass_through(&bytes, &Options::default()).unwrap().interface);
        let options = Options { features: Features::all() - feature, ..Options::default() };
        let error = try_lift(&bytes, &options).unwrap_err();
        assert!(matches!(error, Error::MissingFeature(_)), "{error}");
        assert_eq!(pass_through(&bytes, &options).unwrap_err(), error);
    }
}

#[test]
fn what_is_not_modelled_is_refused_by_name_and_still_passes_through() {
    for (extension, source, name) in [
        (
            "GL_EXT_buffer_reference",
            "layout(buffer_reference) buffer R { float x; }; layout(push_constant) uniform P { R r; };
            void main() { gl_FragDepth = r.x; }",
            "PhysicalStorageBuffer",
        ),
        (
            "GL_ARB_sparse_texture2",
            "layout(binding = 0) uniform sampler2D t;
            void main() { vec4 v; gl_FragDepth = sparseTextureARB(t, vec2(0), v); }",
            "OpImageSparseSampleImplicitLod",
        ),
        ("GL_EXT_ray_query", "void main() { rayQueryEXT q; rayQueryProceedEXT(q); }", "OpRayQueryProceedKHR"),
        ("GL_EXT_fragment_shading_rate", "void main() { gl_FragDepth = gl_ShadingRateEXT; }", "ShadingRateKHR"),
        ("GL_EXT_maximal_reconvergence", "void main() [[maximally_reconverges]] {}", "MaximallyReconvergesKHR"),
    ] {
        let bytes = compile_for("vulkan1.2", "frag", &format!("#extension {extension} : require\n{source}"));
        let error = try_lift(&bytes, &Options::default()).unwrap_err();
        assert!(matches!(&error, Error::Unimplemented(what) if what.contains(name)), "{error}");
        assert_eq!(pass_through(&bytes, &Options::default()).unwrap().words, crate::tools::words(&bytes));
    }
}

#[test]
fn a_specialized_length_leaves_an_array_of_descriptors_open() {
    let source = "layout(constant_id = 0) const int N = 2; layout(binding = 0) buffer B { uint x; } all[N];
        void main() { all[gl_WorkGroupID.x].x = 1; }";
    let bytes = compile("comp", source);
    assert_eq!(lift(&bytes).interface.resources[0].count, 0);
    // A choice between the default's two elements would miss the rest.
    let options = Options { dynamic_indexing: DescriptorClasses::NONE, ..Options::default() };
    assert_eq!(
        try_lift(&bytes, &options),
        Err(Error::MissingFeature("shaderStorageBufferArrayDynamicIndexing".into()))
    );
}

#[test]
fn integer_dot_products_extend_each_side_by_its_own_sign() {
    let source = "#extension GL_EXT_integer_dot_product : require
        layout(binding = 0) uniform In { uint x, y; }; layout(binding = 1) buffer Out { uint log; };
        void main() {
            log = dotPacked4x8EXT(x, y); log = dotPacked4x8EXT(int(x), int(y)); log = dotPacked4x8EXT(int(x), y);
            log = dotEXT(uvec2(x, 2), uvec2(3, y));
        }";
    let (x, y) = (0x0100_02ffu32, 0x0500_fe03u32);
    let expected = [255 * 3 + 2 * 254 + 5, (-3 - 4 + 5) as u32, 2 * 254 + 5 - 3, 3 * x + 2 * y];
    assert_eq!(Machine::new(&lift(&compile_for("vulkan1.3", "comp", source))).log(&[x, y]), expected);
}

#[test]
fn a_patch_shares_out_the_initializers_of_its_outputs_and_then_waits() {
    let bytes = assemble(
        "OpCapability Tessellation  OpMemoryModel Logical GLSL450
        OpEntryPoint TessellationControl %main \"main\" %vertices %patch  OpExecutionMode %main OutputVertices 2
        OpName %vertices \"vertices\"  OpName %patch \"patch\"
        OpDecorate %vertices Location 0  OpDecorate %patch Location 1  OpDecorate %patch Patch
        %void = OpTypeVoid  %function = OpTypeFunction %void  %int = OpTypeInt 32 1
        %two = OpConstant %int 2  %five = OpConstant %int 5  %pair = OpTypeArray %int %two
        %both = OpConstantComposite %pair %two %five  %to_pair = OpTypePointer Output %pair
        %vertices = OpVariable %to_pair Output %both  %patch = OpVariable %to_pair Output %both
        %main = OpFunction %void None %function  %start = OpLabel  OpReturn  OpFunctionEnd",
    );
    let text = disassemble(&lift(&bytes).words);
    let landmarks = ["Output_int %vertices %", "OpBranchConditional", "OpStore %patch", "OpControlBarrier"];
    assert!(landmarks.map(|landmark| text.find(landmark).expect(landmark)).is_sorted(), "{text}");
}
