//! Archives written by the tests themselves, entry by entry, and round trips.

use std::{fs, path::Path};

use ash::vk::{self, StructureType as Structure};
use serde_json::{Value, json};

use super::{
    database::{Hash, Reader, Tag, Writer},
    pipeline::{Pipeline, PipelineStage},
    *,
};
use crate::{cache::offline::DrawState, model::*, shader::Stage, store::varint};

/// An entry point called `main` that does nothing, for a vertex (0), fragment (4) or compute (5) stage.
fn empty_shader(model: u32) -> Vec<u32> {
    let mode: &[u32] = match model {
        4 => &[3 << 16 | 16, 1, 7],
        5 => &[6 << 16 | 16, 1, 17, 1, 1, 1],
        _ => &[],
    };
    let start = [0x0723_0203, 0x1_0000, 0, 5, 0, 2 << 16 | 17, 1, 3 << 16 | 14, 0, 1];
    let entry = [5 << 16 | 15, model, 1, u32::from_le_bytes(*b"main"), 0];
    let body =
        [2 << 16 | 19, 2, 3 << 16 | 33, 3, 2, 5 << 16 | 54, 2, 1, 0, 3, 2 << 16 | 248, 4, 1 << 16 | 253, 1 << 16 | 56];
    [&start[..], &entry, mode, &body].concat()
}

/// An uncompressed entry.
fn entry(tag: Tag, collection: &str, hash: u64, description: Value, binary: &[u8]) -> Vec<u8> {
    let text = json!({ "version": 6, collection: { Hash(hash).to_string(): description } }).to_string();
    let payload = [text.as_bytes(), &[0], binary].concat();
    let numbers = [payload.len() as u32, 1, crc32fast::hash(&payload), payload.len() as u32].map(u32::to_le_bytes);
    [format!("{:024x}{hash:016x}", tag as u32).as_bytes(), numbers.as_flattened(), &payload].concat()
}

/// Modules 10, 14 and 15 (see [`empty_shader`]), pipeline layout 1, and then `entries`.
fn archive(entries: &[Vec<u8>]) -> Vec<u8> {
    let modules = [0, 4, 5].map(|model| {
        let (words, mut binary) = (empty_shader(model), Vec::new());
        words.iter().for_each(|&word| varint::write(&mut binary, word));
        let sizes = json!({ "codeSize": 4 * words.len(), "varintOffset": 0, "varintSize": binary.len() });
        entry(Tag::Module, "shaderModules", 10 + u64::from(model), sizes, &binary)
    });
    let layout = entry(Tag::PipelineLayout, "pipelineLayouts", 1, json!({ "flags": 0 }), &[]);
    [b"\x81FOSSILIZEDB\0\0\0\x06".to_vec(), modules.concat(), layout, entries.concat()].concat()
}

fn stage(flag: u32, module: u64) -> Value {
    json!({ "flags": 0, "stage": flag, "module": Hash(module).to_string(), "name": "main" })
}

fn compute(hash: u64, stage: Value) -> Vec<u8> {
    entry(Tag::Compute, "computePipelines", hash, json!({ "layout": Hash(1).to_string(), "stage": stage }), &[])
}

fn graphics(hash: u64, members: Value) -> Vec<u8> {
    let mut all = json!({ "flags": 0, "layout": Hash(1).to_string(), "renderPass": Hash(0).to_string(), "subpass": 0 });
    all.as_object_mut().unwrap().extend(members.as_object().unwrap().clone());
    entry(Tag::Graphics, "graphicsPipelines", hash, all, &[])
}

fn import_bytes(bytes: &[u8], folder: &Path) -> Imported {
    let file = tempfile::NamedTempFile::new().unwrap();
    fs::write(&file, bytes).unwrap();
    import(&[file.path()], folder, |_, _| {}).unwrap()
}

fn read_all(file: &Path) -> Vec<Pipeline> {
    let mut reader = Reader::default();
    reader.add(file).unwrap();
    reader
        .pipelines
        .clone()
        .into_iter()
        .flat_map(|(tag, hash)| Pipeline::read(&mut reader, tag, hash).unwrap())
        .collect()
}

fn exported(folder: &Path, only: Option<&str>) -> (Exported, Vec<Pipeline>) {
    let file = tempfile::NamedTempFile::new().unwrap();
    (export(folder, &file, only, |_, _| {}).unwrap(), read_all(file.path()))
}

/// Has no field at its default.
fn elaborate() -> Pipeline {
    let sampler = Sampler {
        mag: vk::Filter::LINEAR,
        address_v: vk::SamplerAddressMode::CLAMP_TO_BORDER,
        lod_bias: Exact(-0.1),
        anisotropy: true,
        max_anisotropy: Exact(4.0),
        compare: false,
        compare_op: vk::CompareOp::LESS,
        ..Sampler::default()
    };
    let binding = LayoutBinding {
        flags: vk::DescriptorBindingFlags::PARTIALLY_BOUND,
        samplers: vec![sampler, Sampler::default()],
        ..LayoutBinding::new(3, vk::DescriptorType::SAMPLER, 2, vk::ShaderStageFlags::FRAGMENT)
    };
    let attachment =
        |format| PassAttachment { flags: Default::default(), format, samples: vk::SampleCountFlags::TYPE_4 };
    let subpass = Subpass {
        inputs: vec![Some(0)],
        colors: vec![None, Some(0)],
        depth_stencil: Some(1),
        view_mask: 3,
        ..Default::default()
    };
    let pass = RenderPass {
        attachments: [vk::Format::R8G8B8A8_UNORM, vk::Format::D24_UNORM_S8_UINT].map(attachment).into(),
        subpasses: vec![
            Subpass { preserved: vec![1], resolves: vec![None], view_mask: 1, ..Default::default() },
            subpass,
        ],
        dependencies: vec![Dependency {
            src_subpass: vk::SUBPASS_EXTERNAL,
            dst_subpass: 1,
            view_offset: -1,
            ..Default::default()
        }],
        correlation_masks: vec![3],
    };
    let raster = Raster {
        topology: vk::PrimitiveTopology::PATCH_LIST,
        primitive_restart: true,
        patch_size: 4,
        domain_origin: vk::TessellationDomainOrigin::LOWER_LEFT,
        viewports: 2,
        negative_one_to_one: true,
        discard: true,
        stream: 1,
        polygon_mode: vk::PolygonMode::LINE,
        cull: vk::CullModeFlags::BACK,
        front_face: vk::FrontFace::CLOCKWISE,
        depth_clamp: true,
        depth_clip: Some(true),
        depth_bias: true,
        provoking_vertex: vk::ProvokingVertexModeEXT::LAST_VERTEX,
        line_mode: vk::LineRasterizationModeEXT::BRESENHAM,
        line_stipple: Some((2, 0xf0f0)),
        conservative: vk::ConservativeRasterizationModeEXT::OVERESTIMATE,
        extra_overestimation: Exact(0.25),
        multisample: Multisample {
            sample_shading: Some(Exact(0.3)),
            sample_mask: 5,
            alpha_to_coverage: true,
            alpha_to_one: true,
        },
    };
    let face = |pass| StencilOps {
        fail: vk::StencilOp::ZERO,
        pass,
        depth_fail: vk::StencilOp::INVERT,
        compare: vk::CompareOp::EQUAL,
    };
    let [src_color, dst_color, src_alpha, dst_alpha] = [1, 2, 3, 4].map(vk::BlendFactor::from_raw);
    let equation = BlendEquation {
        src_color,
        dst_color,
        color_op: vk::BlendOp::SUBTRACT,
        src_alpha,
        dst_alpha,
        alpha_op: vk::BlendOp::MAX,
    };
    let state = DrawState {
        target: Target::subpass(pass, 1).unwrap(),
        vertex_input: VertexInput {
            bindings: vec![
                VertexBinding::per_vertex(0, 12),
                VertexBinding { divisor: 3, ..VertexBinding::per_instance(5, 8) },
            ],
            attributes: vec![VertexAttribute { location: 2, binding: 5, format: vk::Format::R32_UINT, offset: 4 }],
        },
        raster,
        depth_stencil: DepthStencil {
            depth_test: true,
            depth_write: true,
            depth_compare: vk::CompareOp::GREATER,
            depth_bounds: true,
            stencil_test: true,
            front: face(vk::StencilOp::REPLACE),
            back: face(vk::StencilOp::DECREMENT_AND_WRAP),
        },
        blend: Blend {
            attachments: vec![
                AttachmentBlend::default(),
                AttachmentBlend { equation: Some(equation), write_mask: vk::ColorComponentFlags::G },
            ],
            logic_op: Some(vk::LogicOp::XOR),
        },
    };
    let stage = PipelineStage {
        stage: Stage::Vertex,
        module: Hash(10),
        entry_point: "start".into(),
        constants: vec![(7, 4, 0xdead_beef), (1, 8, u64::MAX), (2, 1, 9)],
        subgroup_size: Some(32),
        full_subgroups: true,
    };
    let push_constants = vec![PushRange { stages: vk::ShaderStageFlags::VERTEX, offset: 16, size: 8 }];
    let layout = Layout {
        sets: vec![SetLayout::default(), SetLayout { bindings: vec![binding], ..Default::default() }],
        push_constants,
    };
    Pipeline { stages: vec![stage], layout, state: Some(state) }
}

#[test]
fn all_that_we_model_is_written_and_read_back() {
    let (with_pass, mut dynamic, mut compute) = (elaborate(), elaborate(), Pipeline { state: None, ..elaborate() });
    dynamic.state.as_mut().unwrap().target.subpass = None;
    compute.stages[0].stage = Stage::Compute;
    let pipelines = [with_pass, dynamic, compute];

    let file = tempfile::NamedTempFile::new().unwrap();
    let mut writer = Writer::create(file.path()).unwrap();
    for (pipeline, hash) in pipelines.iter().zip(1..) {
        let (tag, description) = pipeline.clone().describe(&mut writer).unwrap();
        writer.write(tag, Hash(hash), description, &[]).unwrap();
    }
    writer.finish().unwrap();
    assert!(is_archive(&file));
    assert_eq!(read_all(file.path()), pipelines);
}

#[test]
fn libraries_come_in_as_the_pipelines_linked_from_them_and_go_out_whole() {
    let rendering = |colors: &[u32], depth| {
        let mut info = json!({ "sType": Structure::PIPELINE_RENDERING_CREATE_INFO.as_raw(), "viewMask": 0, "depthAttachmentFormat": depth, "stencilAttachmentFormat": 0 });
        if !colors.is_empty() {
            info["colorAttachmentFormats"] = colors.into();
        }
        json!([info, { "sType": Structure::GRAPHICS_PIPELINE_LIBRARY_CREATE_INFO_EXT.as_raw(), "flags": 0 }])
    };
    let libraries = [2, 3, 4, 5].map(|it| Hash(it).to_string());
    let link = json!([{ "sType": Structure::PIPELINE_LIBRARY_CREATE_INFO_KHR.as_raw(), "libraries": libraries }]);
    let bytes = archive(&[
        graphics(2, json!({ "flags": 0x800, "inputAssemblyState": { "topology": 1, "primitiveRestartEnable": 0 } })),
        graphics(3, json!({ "flags": 0x800, "stages": [stage(16, 14)], "pNext": rendering(&[], 0) })),
        graphics(4, json!({ "flags": 0x800, "stages": [stage(1, 10)], "viewportState": { "viewportCount": 0 } })),
        graphics(5, json!({ "flags": 0x800, "pNext": rendering(&[37], 126) })),
        graphics(6, json!({ "pNext": link })),
        compute(7, stage(32, 15)),
    ]);
    let folder = tempfile::tempdir().unwrap();
    let imported = import_bytes(&bytes, folder.path());
    assert_eq!(
        (imported.pipelines, imported.added, imported.libraries, imported.shaders),
        (2, 2, 4, 3),
        "{imported:?}"
    );
    assert_eq!(import_bytes(&bytes, folder.path()).added, 0);

    let before = crate::store::stats(folder.path()).unwrap().bytes;
    let (all, pipelines) = exported(folder.path(), None);
    assert_eq!(crate::store::stats(folder.path()).unwrap().bytes, before, "an export writes nothing to the folder");
    let state = pipelines[0].state.as_ref().unwrap();
    assert_eq!(state.target, Target::attachments(&[vk::Format::R8G8B8A8_UNORM], vk::Format::D32_SFLOAT));
    assert_eq!(state.raster, Raster { topology: vk::PrimitiveTopology::LINE_LIST, ..Raster::default() });
    assert_eq!(pipelines[0].stages.iter().map(|it| it.stage).collect::<Vec<_>>(), [Stage::Vertex, Stage::Fragment]);

    let (one, only) = exported(folder.path(), Some(&all.pipelines[1]));
    assert_eq!((one.modules, &only[..]), (1, &pipelines[1..]));
}

#[test]
fn a_pipeline_that_discards_everything_goes_out_without_its_fragment_stage() {
    let folder = tempfile::tempdir().unwrap();
    let raster = json!({
        "depthClampEnable": 0, "rasterizerDiscardEnable": 1, "polygonMode": 0, "cullMode": 0, "frontFace": 0,
        "depthBiasEnable": 0,
    });
    let pipeline = graphics(2, json!({ "stages": [stage(1, 10), stage(16, 14)], "rasterizationState": raster }));
    assert_eq!(import_bytes(&archive(&[pipeline]), folder.path()).added, 1);
    let (_, pipelines) = exported(folder.path(), None);
    assert!(pipelines[0].state.as_ref().unwrap().raster.discard);
    assert_eq!(pipelines[0].stages.iter().map(|it| it.stage).collect::<Vec<_>>(), [Stage::Vertex]);
}

#[test]
fn a_bad_pipeline_is_refused_by_name_and_the_rest_come_in() {
    let with = |name: &str, value: Value| {
        let mut stage = stage(32, 15);
        stage[name] = value;
        stage
    };
    let mut corrupt = compute(5, stage(32, 15));
    corrupt[70] ^= 1;
    let mut bomb = compute(9, stage(32, 15));
    bomb[52..56].fill(0xff);
    let looped =
        json!([{ "sType": Structure::PIPELINE_LIBRARY_CREATE_INFO_KHR.as_raw(), "libraries": [Hash(8).to_string()] }]);
    let constants = json!({ "data": "AAAA", "mapEntries": [{ "constantID": 0, "offset": 0, "size": 4 }] });
    let bad = [
        (
            compute(2, with("pNext", json!([{ "sType": Structure::DEBUG_UTILS_OBJECT_NAME_INFO_EXT.as_raw() }]))),
            "DEBUG_UTILS_OBJECT_NAME",
        ),
        (compute(3, stage(32, 99)), "Module 0000000000000063 is not in the archive"),
        (compute(4, stage(0x80, 15)), "MESH_EXT"),
        (corrupt, "fails its checksum"),
        (compute(6, with("specializationInfo", constants)), "not a scalar within its data"),
        (compute(7, with("name", json!(3))), "the member name is missing or malformed"),
        (graphics(8, json!({ "pNext": looped })), "nested"),
        (bomb, "the size of a pipeline's descriptions"),
        (graphics(11, json!({ "stages": [stage(16, 14)] })), "do not make a pipeline"),
        (entry(Tag::RayTracing, "raytracingPipelines", 12, json!({}), &[]), "traces rays"),
    ];
    let entries: Vec<_> = bad.iter().map(|(entry, _)| entry.clone()).chain([compute(20, stage(32, 15))]).collect();
    let imported = import_bytes(&archive(&entries), tempfile::tempdir().unwrap().path());
    assert_eq!((imported.pipelines, imported.failed.len()), (1, bad.len()));
    for (failure, (_, reason)) in imported.failed.iter().zip(bad) {
        assert!(failure.reason.contains(reason), "{failure:?}");
    }
}

#[test]
fn a_torn_file_gives_its_whole_entries() {
    let (whole, last) = (archive(&[compute(2, stage(32, 15))]), graphics(3, json!({ "stages": [stage(1, 10)] })));
    let folder = tempfile::tempdir().unwrap();
    for length in [1, 55, 56, last.len() - 1] {
        let imported = import_bytes(&[&whole, &last[..length]].concat(), folder.path());
        assert_eq!((imported.pipelines, imported.torn, imported.failed.len()), (1, 1, 0));
    }
    assert!(
        import_bytes(b"something else entirely", folder.path()).failed[0].reason.contains("not a Fossilize archive")
    );
}
