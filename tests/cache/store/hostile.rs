//! An archive with right checksums and wrong recipes. The validation layer says if any reaches the driver.

use std::fs;

use ash::vk::{self, ShaderStageFlags as Stages};
use vkiln::*;
use xxhash_rust::xxh3::xxh3_64;

use super::{rounds, title::Title};
use crate::rig::{COLOR, DEPTH};

const RECIPE: u8 = 3;

/// A record of an archive, as `docs/storage.md` specifies it, but with its references counted from the start.
#[derive(Clone)]
struct Record {
    kind: u8,
    refs: Vec<usize>,
    payload: Vec<u8>,
}

fn read(archive: &[u8]) -> Vec<Record> {
    let (stream, mut records) = (zstd::decode_all(&archive[40..]).unwrap(), Vec::new());
    let mut rest = &stream[..];
    while let Some(&[kind, count]) = rest.split_off(..2) {
        let mut number = || u32::from_le_bytes(rest.split_off(..4).unwrap().try_into().unwrap()) as usize;
        let (length, refs) = (number(), (0..count).map(|_| records.len() - number()).collect());
        records.push(Record { kind, refs, payload: rest.split_off(..length).unwrap().to_vec() });
    }
    records
}

fn write(records: &[Record]) -> Vec<u8> {
    let mut stream = Vec::new();
    for (index, Record { kind, refs, payload }) in records.iter().enumerate() {
        let numbers = [payload.len()].into_iter().chain(refs.iter().map(|target| index - target));
        stream.extend([*kind, refs.len() as u8]);
        stream.extend(numbers.flat_map(|number| (number as u32).to_le_bytes()));
        stream.extend(payload);
    }
    let rest = zstd::encode_all(&stream[..], 1).unwrap();
    let numbers = [(records.len() as u64) << 32 | u64::from(store::FORMAT), stream.len() as u64, xxh3_64(&rest)];
    let header = [b"vkilnarc", numbers.map(u64::to_le_bytes).as_flattened()].concat();
    [&header[..], &xxh3_64(&header).to_le_bytes(), &rest].concat()
}

fn elaborate_options() -> ProgramOptions {
    let sampled = LayoutBinding::new(1, vk::DescriptorType::COMBINED_IMAGE_SAMPLER, 1, Stages::FRAGMENT);
    let bindings = vec![
        LayoutBinding::new(0, vk::DescriptorType::UNIFORM_BUFFER, 2, Stages::VERTEX),
        LayoutBinding { samplers: vec![Sampler::default()], ..sampled },
    ];
    let layout = Layout {
        sets: vec![SetLayout { bindings, ..Default::default() }],
        push_constants: vec![PushRange { stages: Stages::VERTEX, offset: 0, size: 16 }],
    };
    let specialization = vec![SpecConstant { stages: Stages::FRAGMENT, id: 0, value: 1 }];
    ProgramOptions { layout: Some(layout), specialization, ..Default::default() }
}

fn second_subpass() -> Target {
    let attachment =
        |format| PassAttachment { flags: Default::default(), format, samples: vk::SampleCountFlags::TYPE_1 };
    let subpasses = vec![
        Subpass { colors: vec![Some(0)], ..Default::default() },
        Subpass { inputs: vec![Some(0)], colors: vec![Some(1)], depth_stencil: Some(2), ..Default::default() },
    ];
    let dependency = Dependency {
        src_subpass: 0,
        dst_subpass: 1,
        src_stages: vk::PipelineStageFlags::COLOR_ATTACHMENT_OUTPUT,
        dst_stages: vk::PipelineStageFlags::FRAGMENT_SHADER,
        src_access: vk::AccessFlags::COLOR_ATTACHMENT_WRITE,
        dst_access: vk::AccessFlags::INPUT_ATTACHMENT_READ,
        ..Default::default()
    };
    let attachments = [COLOR, COLOR, DEPTH].map(attachment).into();
    Target::subpass(RenderPass { attachments, subpasses, dependencies: vec![dependency], ..Default::default() }, 1)
        .unwrap()
}

/// A plain recipe, and one that has something in every list.
fn honest_records(title: &Title) -> Vec<Record> {
    let folder = tempfile::tempdir().unwrap();
    let cache = title.open(folder.path());
    title.play(&cache, [0]);
    let mut context = title.context(&cache, 0, elaborate_options());
    context.set_target(&second_subpass());
    context.set_vertex_input(&VertexInput {
        bindings: vec![VertexBinding::per_instance(0, 16)],
        attributes: vec![VertexAttribute { location: 0, binding: 0, format: vk::Format::R32G32_SFLOAT, offset: 4 }],
    });
    context.set_raster(&Raster { topology: vk::PrimitiveTopology::LINE_STRIP, depth_bias: true, ..Default::default() });
    context.set_depth_stencil(&DepthStencil { stencil_test: true, ..Default::default() });
    let blended = AttachmentBlend { equation: Some(BlendEquation::default()), ..Default::default() };
    context.set_blend(&Blend { attachments: vec![blended], ..Default::default() });
    context.lookup(&(), Miss::Wait).unwrap();
    drop((context, cache));
    store::export(folder.path(), folder.path().join("archive")).unwrap();
    read(&fs::read(folder.path().join("archive")).unwrap())
}

/// Adds a recipe that differs from an honest one in one byte of one part, or in which parts it has.
fn add_mutant(records: &mut Vec<Record>, honest: &[Record], random: &mut fastrand::Rng) {
    let of_kind = |kind| honest.iter().enumerate().filter(|(_, it)| it.kind == kind).map(|(index, _)| index).collect();
    let [code, parts, recipes]: [Vec<_>; 3] = [1, 2, RECIPE].map(of_kind);
    let mut recipe = honest[*random.choice(&recipes).unwrap()].clone();
    let position = random.usize(..recipe.refs.len());
    let mut part = honest[recipe.refs[position]].clone();
    let offset = random.usize(..part.payload.len());
    match random.u8(..20) {
        0 => part = honest[*random.choice(&parts).unwrap()].clone(),
        1 => part.refs = (0..random.usize(..4)).map(|_| *random.choice(&code).unwrap()).collect(),
        2 => part.payload.truncate(offset),
        3..6 => drop(part.payload.splice(offset..=offset, [0xff, 0xff, 0xff, 0xff, random.u8(..16)])),
        6..12 => part.payload[offset] = random.u8(..),
        _ => part.payload[offset] = random.u8(..12),
    }
    recipe.refs[position] = records.len();
    if random.u8(..50) == 0 {
        recipe.refs.truncate(position);
    }
    records.extend([part, recipe]);
}

#[test]
fn a_wrong_recipe_fails_alone_and_never_reaches_the_driver() {
    let (title, mut random) = (Title::new(), fastrand::Rng::with_seed(7));
    let honest = honest_records(&title);
    let mut records = honest.clone();
    (0..10 * rounds(60)).for_each(|_| add_mutant(&mut records, &honest, &mut random));
    let root = tempfile::tempdir().unwrap();
    let (archive, folder) = (root.path().join("hostile"), root.path().join("cache"));
    fs::write(&archive, write(&records)).unwrap();
    let added = store::import(&archive, &folder).unwrap().added;

    // With no dynamic state, all of a recipe would go into the create-info.
    for dynamic_state in [true, false] {
        let cache = title
            .rig
            .open(crate::rig::config(|it| (it.directory, it.dynamic_state) = (Some(folder.clone()), dynamic_state)));
        let Progress { done, failed, .. } = cache.wait_warm();
        assert!(done == added && failed > added / 4 && failed < added - 20, "{failed} of {done} of {added} failed");
        title.assert_draws(&cache, [0]);
    }
    let exported = fossilize::export(&folder, root.path().join("all.foz"), None, |_, _| {}).unwrap();
    assert!(!exported.pipelines.is_empty() && !exported.failed.is_empty());
}
