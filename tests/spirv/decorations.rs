//! Each decoration reaches the output, by whichever path its value or pointer goes to the instruction that uses it.

use rspirv::{
    dr::{Instruction, Module, Operand},
    spirv::{Decoration, Op},
};

use crate::{
    non_uniform,
    tools::{assemble, compile, lift, load},
};

/// A fragment shader with arrays of descriptors. `%i` is its own index, and `%pick` a condition that is not constant.
fn module(decorations: &str, body: &str) -> Vec<u8> {
    let arrays = [("combined", "UniformConstant"), ("texture", "UniformConstant"), ("sampler", "UniformConstant")];
    let arrays = arrays.into_iter().chain([("image", "UniformConstant"), ("block", "StorageBuffer")]);
    let (mut bindings, mut variables) = (String::new(), String::new());
    for (binding, (ty, class)) in arrays.enumerate() {
        bindings += &format!("OpDecorate %{ty}s DescriptorSet 0\nOpDecorate %{ty}s Binding {binding}\n");
        variables += &format!(
            "%to_{ty} = OpTypePointer {class} %{ty}
            %{ty}_array = OpTypeArray %{ty} %4
            %to_{ty}_array = OpTypePointer {class} %{ty}_array
            %{ty}s = OpVariable %to_{ty}_array {class}\n"
        );
    }
    assemble(&format!(
        "OpCapability Shader  OpCapability ShaderNonUniform  OpCapability VariablePointersStorageBuffer
        OpExtension \"SPV_EXT_descriptor_indexing\"
        %std = OpExtInstImport \"GLSL.std.450\"
        OpMemoryModel Logical GLSL450
        OpEntryPoint Fragment %main \"main\" %input %output
        OpExecutionMode %main OriginUpperLeft
        OpName %blocks \"blocks\"  OpName %images \"images\"  OpName %block \"block\"
        OpDecorate %input Location 0  OpDecorate %input Flat  OpDecorate %output Location 0
        OpDecorate %block Block  OpMemberDecorate %block 0 Offset 0
        {bindings} {decorations}
        %void = OpTypeVoid  %bool = OpTypeBool  %uint = OpTypeInt 32 0  %float = OpTypeFloat 32
        %uvec2 = OpTypeVector %uint 2  %uvec4 = OpTypeVector %uint 4  %vec2 = OpTypeVector %float 2
        %mat2 = OpTypeMatrix %vec2 2
        %zero = OpConstant %uint 0  %one = OpConstant %uint 1  %4 = OpConstant %uint 4
        %uv = OpConstantNull %vec2  %xy = OpConstantNull %uvec2
        %texture = OpTypeImage %uint 2D 0 0 0 1 Unknown  %image = OpTypeImage %uint 2D 0 0 0 2 R32ui
        %combined = OpTypeSampledImage %texture  %sampler = OpTypeSampler  %block = OpTypeStruct %uint
        {variables}
        %to_word = OpTypePointer StorageBuffer %uint  %to_texel = OpTypePointer Image %uint
        %to_local = OpTypePointer Function %uint
        %to_input = OpTypePointer Input %uint  %input = OpVariable %to_input Input
        %to_output = OpTypePointer Output %uint  %output = OpVariable %to_output Output
        %of_nothing = OpTypeFunction %void  %of_uint = OpTypeFunction %uint %uint
        %of_word = OpTypeFunction %uint %to_word  %of_local = OpTypeFunction %void %to_local %uint
        %of_combined = OpTypeFunction %uvec4 %to_combined  %of_float = OpTypeFunction %float %float

        %next = OpFunction %uint None %of_uint  %next_x = OpFunctionParameter %uint  %next_start = OpLabel
        %next_result = OpIAdd %uint %next_x %one  OpReturnValue %next_result  OpFunctionEnd

        %set = OpFunction %void None %of_local
        %set_to = OpFunctionParameter %to_local  %set_x = OpFunctionParameter %uint  %set_start = OpLabel
        OpStore %set_to %set_x  OpReturn  OpFunctionEnd

        %read = OpFunction %uint None %of_word  %read_from = OpFunctionParameter %to_word  %read_start = OpLabel
        %read_result = OpLoad %uint %read_from  OpReturnValue %read_result  OpFunctionEnd

        %sample = OpFunction %uvec4 None %of_combined
        %sample_from = OpFunctionParameter %to_combined  %sample_start = OpLabel
        %sample_image = OpLoad %combined %sample_from
        %sample_result = OpImageSampleImplicitLod %uvec4 %sample_image %uv  OpReturnValue %sample_result  OpFunctionEnd

        %square = OpFunction %float None %of_float  %square_x = OpFunctionParameter %float  %square_start = OpLabel
        %square_result = OpFMul %float %square_x %square_x  OpReturnValue %square_result  OpFunctionEnd

        %main = OpFunction %void None %of_nothing  %start = OpLabel
        %local = OpVariable %to_local Function
        %i = OpLoad %uint %input  %pick = OpULessThan %bool %i %4
        {body}
        OpStore %output %result  OpReturn  OpFunctionEnd"
    ))
}

const BRANCH: &str = "OpSelectionMerge %join None  OpBranchConditional %pick %arm %join
    %arm = OpLabel  OpBranch %join  %join = OpLabel";

/// Ways from `%i` to `%index`.
fn index_paths() -> [String; 7] {
    [
        "%index = OpCopyObject %uint %i".into(),
        "%index = OpIMul %uint %i %4".into(),
        "OpStore %local %i  %index = OpLoad %uint %local".into(),
        "%index = OpFunctionCall %uint %next %i".into(),
        "%nothing = OpFunctionCall %void %set %local %i  %index = OpLoad %uint %local".into(),
        "%pair = OpCompositeConstruct %uvec2 %one %i  %index = OpCompositeExtract %uint %pair 1".into(),
        format!("{BRANCH}  %index = OpPhi %uint %i %start %one %arm"),
    ]
}

/// Ways from `%first`, a pointer to one of `%blocks`, to the `%result` that is read there.
fn buffer_paths() -> [String; 6] {
    let chains = "%first = OpAccessChain %to_block %blocks %index  %word = OpAccessChain %to_word %first %zero";
    let other = "%other = OpAccessChain %to_word %blocks %one %zero";
    [
        "%result = OpLoad %uint %word".into(),
        "%copy = OpCopyObject %to_word %word  %result = OpLoad %uint %copy".into(),
        "%result = OpFunctionCall %uint %read %word".into(),
        format!("{other} {BRANCH}  %phi = OpPhi %to_word %word %start %other %arm  %result = OpLoad %uint %phi"),
        format!("{other}  %either = OpSelect %to_word %pick %other %word  %result = OpLoad %uint %either"),
        format!("{BRANCH}  %result = OpLoad %uint %word"),
    ]
    .map(|path| format!("{chains}\n{path}"))
}

/// Ways from `%first`, a pointer into an array of images or samplers, to a `%result` that is read through it.
fn image_paths() -> [String; 7] {
    let sampled = "%texel = OpImageSampleImplicitLod %uvec4 %both %uv";
    let separate = |texture: &str, sampler: &str| {
        format!("{texture}  {sampler}  %both = OpSampledImage %combined %loaded_texture %loaded_sampler  {sampled}")
    };
    let load = |ty: &str, pointer: &str, index: &str| {
        format!("{pointer} = OpAccessChain %to_{ty} %{ty}s {index}  %loaded_{ty} = OpLoad %{ty} {pointer}")
    };
    let (combined, image) = (load("combined", "%first", "%index"), load("image", "%first", "%index"));
    [
        format!("{combined}  %both = OpCopyObject %combined %loaded_combined  {sampled}"),
        format!("{combined}  %texel = OpFunctionCall %uvec4 %sample %first"),
        format!("{combined}  %alone = OpImage %texture %loaded_combined  %texel = OpImageFetch %uvec4 %alone %xy"),
        separate(&load("texture", "%first", "%index"), &load("sampler", "%fixed", "%one")),
        separate(&load("texture", "%fixed", "%one"), &load("sampler", "%first", "%index")),
        format!("{image}  {BRANCH}  %texel = OpImageRead %uvec4 %loaded_image %xy"),
        format!(
            "{image}  %cell = OpImageTexelPointer %to_texel %first %xy %zero
            %old = OpAtomicIAdd %uint %cell %one %zero %one  %texel = OpCompositeConstruct %uvec4 %old %old %old %old"
        ),
    ]
    .map(|path| path + "\n%result = OpCompositeExtract %uint %texel 0")
}

const OWN_INDEX: &str = "%index = OpCopyObject %uint %i\n";

/// A module with a choice of pointers, calls and `NonUniform`, for mutating.
pub fn every_path() -> Vec<u8> {
    module("OpDecorate %i NonUniform", &format!("{} {}", index_paths()[4], buffer_paths()[3]))
}

fn lifted(decorations: &str, body: &str) -> Module {
    load(&lift(&module(decorations, body)).words)
}

/// The ids that have `decoration`, on themselves or on a member.
fn decorated(module: &Module, decoration: Decoration) -> Vec<u32> {
    let has_it = |inst: &&Instruction| inst.operands.contains(&Operand::Decoration(decoration));
    let mut ids: Vec<_> =
        module.annotations.iter().filter(has_it).map(|inst| inst.operands[0].unwrap_id_ref()).collect();
    for group in module.annotations.iter().filter(|inst| inst.class.opcode == Op::GroupDecorate) {
        if let Some(at) = ids.iter().position(|&id| id == group.operands[0].unwrap_id_ref()) {
            ids.splice(at..=at, group.operands[1..].iter().map(Operand::unwrap_id_ref));
        }
    }
    ids
}

/// The names of those ids.
fn names(module: &Module, decoration: Decoration) -> Vec<&str> {
    let ids = decorated(module, decoration);
    let named = module.debug_names.iter().filter(|inst| inst.class.opcode == Op::Name);
    let named = named.filter(|inst| ids.contains(&inst.operands[0].unwrap_id_ref()));
    named.map(|inst| inst.operands[1].unwrap_literal_string()).collect()
}

#[test]
fn non_uniform_on_an_index_alone_reaches_the_access() {
    for path in index_paths() {
        let module = lifted("OpDecorate %i NonUniform", &format!("{path} {}", buffer_paths()[0]));
        assert_eq!(non_uniform::check(&module), Ok(1), "{path}");
    }
}

#[test]
fn non_uniform_reaches_the_operand_that_each_access_consumes() {
    for path in buffer_paths().into_iter().chain(image_paths()) {
        for marked in ["%index", "%first"] {
            let module = lifted(&format!("OpDecorate {marked} NonUniform"), &format!("{OWN_INDEX} {path}"));
            assert_eq!(non_uniform::check(&module), Ok(1), "{marked} in {path}");
        }
    }
}

#[test]
fn non_uniform_on_the_consumed_operand_alone_is_kept_and_none_is_invented() {
    let path = format!("{OWN_INDEX} {}", image_paths()[3]);
    assert_eq!(non_uniform::check(&lifted("OpDecorate %both NonUniform", &path)), Ok(1));
    assert_eq!(decorated(&lifted("", &path), Decoration::NonUniform), [0; 0]);
}

/// `qualifier` stays on a buffer, on its member and on an image, whichever way they are reached.
fn assert_survives(qualifier: Decoration) {
    // A module that writes nothing makes every descriptor `NonWritable`.
    let write_image = "%target = OpAccessChain %to_image %images %one  %written = OpLoad %image %target
        %colour = OpCompositeConstruct %uvec4 %i %i %i %i  OpImageWrite %written %xy %colour";
    let write_buffer = "%target = OpAccessChain %to_word %blocks %one %zero  OpStore %target %i";
    let check = |decoration: &str, name: &str, body: String| {
        assert_eq!(names(&lifted(&format!("{decoration} {qualifier:?}"), &body), qualifier), [name], "{body}");
    };
    for path in buffer_paths() {
        check("OpDecorate %blocks", "blocks", format!("{OWN_INDEX} {path} {write_image}"));
    }
    check("OpMemberDecorate %block 0", "block", format!("{OWN_INDEX} {} {write_image}", buffer_paths()[2]));
    check("OpDecorate %images", "images", format!("{OWN_INDEX} {} {write_buffer}", image_paths()[5]));
}

/// What a parameter demands goes to the variable that is passed.
fn assert_leaves_parameter(qualifier: Decoration) {
    let module = lifted(&format!("OpDecorate %read_from {qualifier:?}"), &format!("{OWN_INDEX} {}", buffer_paths()[2]));
    assert_eq!(names(&module, qualifier), ["blocks"]);
}

#[test]
fn coherent_survives() {
    assert_survives(Decoration::Coherent);
    assert_leaves_parameter(Decoration::Coherent);
}

#[test]
fn volatile_survives() {
    assert_survives(Decoration::Volatile);
    assert_leaves_parameter(Decoration::Volatile);
    let access = format!("{OWN_INDEX} {} Volatile", buffer_paths()[3]);
    assert_eq!(names(&lifted("", &access), Decoration::Volatile), ["blocks"]);
}

#[test]
fn non_writable_survives() {
    assert_survives(Decoration::NonWritable);
}

#[test]
fn restrict_survives_but_not_beyond_the_call_that_promised_it() {
    assert_survives(Decoration::Restrict);
    let module = lifted("OpDecorate %read_from Restrict", &format!("{OWN_INDEX} {}", buffer_paths()[2]));
    assert_eq!(decorated(&module, Decoration::Restrict), [0; 0]);
}

#[test]
fn no_contraction_stays_on_its_own_instructions_and_spreads_to_no_other() {
    let exact = ["%square_result", "%product", "%fused", "%dot"].map(|id| format!("OpDecorate {id} NoContraction\n"));
    let body = format!(
        "%x = OpBitcast %float %i
        %loose = OpFMul %float %x %x  %squared = OpFunctionCall %float %square %x  %copy = OpCopyObject %float %squared
        {BRANCH}  %phi = OpPhi %float %copy %start %loose %arm
        %again = OpFunctionCall %float %square %phi  %sum = OpFAdd %float %again %x
        %v = OpCompositeConstruct %vec2 %sum %x  %m = OpCompositeConstruct %mat2 %v %v
        %product = OpMatrixTimesVector %vec2 %m %v  %dot = OpDot %float %product %v
        %fused = OpExtInst %float %std Fma %dot %x %x  %result = OpBitcast %uint %fused"
    );
    let module = lifted(&exact.concat(), &body);
    let exact = decorated(&module, Decoration::NoContraction);
    let opcodes = |is_exact: bool| -> Vec<Op> {
        let chosen = module.all_inst_iter().filter(|i| i.result_id.is_some_and(|id| exact.contains(&id)) == is_exact);
        chosen.map(|inst| inst.class.opcode).filter(|op| is_exact || matches!(op, Op::FMul | Op::FAdd)).collect()
    };
    assert_eq!(opcodes(true), [Op::FMul, Op::FMul, Op::MatrixTimesVector, Op::Dot, Op::ExtInst]);
    assert_eq!(opcodes(false), [Op::FMul, Op::FAdd]);
}

#[test]
fn invariant_survives_on_variables_members_and_built_ins() {
    let source = "layout(location = 0) invariant out float loose; layout(location = 1) out float plain;
        layout(location = 2) out Block { invariant float member; } block; invariant gl_PointSize;
        void set(out float x) { x = gl_VertexIndex; }
        void main() { set(loose); set(plain); set(block.member); set(gl_PointSize); }";
    let module = load(&lift(&compile("vert", source)).words);
    let mut names = names(&module, Decoration::Invariant);
    names.sort_unstable();
    assert_eq!(names, ["Block", "loose"]);
    let [point_size] = decorated(&module, Decoration::BuiltIn).into_iter().skip(1).collect::<Vec<_>>()[..] else {
        panic!("the built-ins are the vertex's index and the point's size");
    };
    assert!(decorated(&module, Decoration::Invariant).contains(&point_size));
}
