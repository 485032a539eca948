//! Where a module says that the guest keeps its resources, what it asks, and how it indexes arrays.

use std::collections::HashSet;

use rspirv::{
    dr::{self, Operand},
    spirv::{Capability, Decoration, Op},
};
use vkiln::shader::{
    Answer, Code, DescriptorClass, Error, GuestDriver, GuestQuestion, Maxwell, Options, Place, Question, RawProgram,
    Source, StageSetup,
};

use crate::{
    listing::{EXIT, grouped, words},
    support::{pack_code, translate, valid},
};

/// A compute program that finds the thread's number in R0, and leaves R4 in shared memory.
fn program(driver: GuestDriver, listing: &str) -> Code {
    let memory = grouped(
        &[
            words("f0c8000002170000 S2R R0, SR_TID.X"),
            words(listing),
            words("ef5c00000007ff04 STS [RZ], R4"),
            vec![EXIT],
        ]
        .concat(),
    );
    let setup = StageSetup::Compute { block: Some([64, 1, 1]), shared_bytes: 4, local_bytes: 0 };
    Maxwell::raw(&[RawProgram { memory: &memory, offset: 0 }], driver, setup).unwrap()
}

fn at(bank: u8, offset: u16) -> Place {
    Place { bank, offset }
}

/// The bindings other than banks, when the host gives this length for every table.
fn bindings(code: &Code, length: Option<u32>) -> Vec<(DescriptorClass, Source, u32)> {
    let oracle = |question| matches!(question, Question::Guest(GuestQuestion::TableLength(_))).then_some(length.into());
    let module = valid(code, &Options::default(), oracle).modules.remove(0);
    check_non_uniform(&module.words);
    let resources =
        module.interface.resources.iter().filter(|resource| !matches!(resource.source, Source::Bank { .. }));
    resources.map(|resource| (resource.class, resource.source, resource.count)).collect()
}

fn textures(at: Place, stride: u16, count: u32) -> Vec<(DescriptorClass, Source, u32)> {
    vec![(DescriptorClass::CombinedImageSampler, Source::Handle { at, stride }, count)]
}

/// Checks what spirv-val does not: an access through a descriptor whose index depends on the invocation consumes an
/// operand that is decorated `NonUniform`, and the module has the capability. Gives how many such accesses there are.
fn check_non_uniform(words: &[u32]) -> usize {
    let module = dr::load_words(words).unwrap();
    let ids = |inst: &dr::Instruction| inst.operands.iter().filter_map(Operand::id_ref_any).collect::<Vec<_>>();
    let decorated = |decoration| -> HashSet<u32> {
        let with =
            module.annotations.iter().filter(|inst| inst.operands.get(1) == Some(&Operand::Decoration(decoration)));
        with.map(|inst| ids(inst)[0]).collect()
    };
    let (marked, descriptors) = (decorated(Decoration::NonUniform), decorated(Decoration::Binding));
    let global = |id| module.types_global_values.iter().find(|inst| inst.result_id == Some(id)).unwrap();
    let is_array =
        |variable| global(ids(global(global(variable).result_type.unwrap()))[0]).class.opcode == Op::TypeArray;
    let input = Operand::StorageClass(rspirv::spirv::StorageClass::Input);
    let inputs =
        module.types_global_values.iter().filter(|inst| inst.class.opcode == Op::Variable && inst.operands[0] == input);
    let mut varying: HashSet<u32> = inputs.filter_map(|inst| inst.result_id).collect();
    let (mut chosen, mut accesses) = (HashSet::new(), 0);
    for inst in module.functions.iter().flat_map(|function| function.all_inst_iter()) {
        let (operands, op) = (ids(inst), inst.class.opcode);
        if operands.iter().any(|id| varying.contains(id)) {
            varying.extend(inst.result_id);
        }
        let is_handle = || {
            matches!(
                global(inst.result_type.unwrap()).class.opcode,
                Op::TypeImage | Op::TypeSampler | Op::TypeSampledImage
            )
        };
        if op == Op::AccessChain
            && descriptors.contains(&operands[0])
            && is_array(operands[0])
            && varying.contains(&operands[1])
        {
            chosen.extend(inst.result_id);
        } else if let Some(through) = operands.iter().find(|id| chosen.contains(*id)) {
            if matches!(op, Op::AccessChain | Op::ImageTexelPointer | Op::SampledImage | Op::Image)
                || op == Op::Load && is_handle()
            {
                chosen.extend(inst.result_id);
            } else {
                assert!(marked.contains(through), "%{through} of {op:?} is not NonUniform");
                accesses += 1;
            }
        }
    }
    let capabilities = module.capabilities.iter().map(|inst| inst.operands[0].unwrap_capability());
    let for_classes = Capability::UniformBufferArrayNonUniformIndexing as u32
        ..=Capability::StorageTexelBufferArrayNonUniformIndexing as u32;
    assert!(accesses == 0 || capabilities.filter(|&capability| for_classes.contains(&(capability as u32))).count() > 0);
    accesses
}

#[test]
fn every_access_with_a_varying_index_is_marked() {
    let modules = pack_code("features")
        .into_iter()
        .map(|code| translate(&code, &Options::default(), |_| None).unwrap().0.modules.remove(0));
    assert!(modules.filter(|module| check_non_uniform(&module.words) > 0).count() >= 25);
}

#[test]
fn a_length_is_the_hosts_answer_or_a_proved_bound_or_the_end_of_the_table() {
    let sample = "
        3848000000270001 SHL R1, R0, 0x2
        ef9400000a870102 LDC R2, c[0x0][R1+0xa8]
        deb80000a0270004 TEX.B R4, R0, R2, 0x0, 2D, 0x1";
    let open = program(GuestDriver::Deko3d, sample);
    assert_eq!(bindings(&open, Some(3)), textures(at(0, 0xa8), 4, 3));
    assert_eq!(bindings(&open, None), textures(at(0, 0xa8), 4, 30));
    for (bound, length) in [
        ("3847000000770000 LOP.AND R0, R0, 0x7", 8),
        ("3820038000470000 IMNMX.U32 R0, R0, 0x4, PT", 5),
        ("3821038000570000 IMNMX R0, R0, 0x5, PT\n5c2107800ff70000 IMNMX R0, R0, RZ, !PT", 6),
        ("3800000020370000 BFE.U32 R0, R0, 0x203\n3810000000270000 IADD R0, R0, 0x2", 6),
        // A signed minimum alone leaves negative indices, which prove nothing.
        ("3821038000570000 IMNMX R0, R0, 0x5, PT", 30),
    ] {
        let code = program(GuestDriver::Deko3d, &format!("{bound}{sample}"));
        assert_eq!(bindings(&code, None), textures(at(0, 0xa8), 4, length), "{bound}");
    }
}

#[test]
fn a_table_has_any_stride_and_up_to_1024_elements() {
    let code = program(
        GuestDriver::Nvn,
        "36007f8001870001 XMAD R1, R0, 0x18, RZ
         3620009001870001 XMAD.PSL R1, R0.H1, 0x18, R1
         ef94005001070102 LDC R2, c[0x5][R1+0x10]
         deb80000a0270004 TEX.B R4, R0, R2, 0x0, 2D, 0x1",
    );
    for length in [1, 4, 64, 1024] {
        assert_eq!(bindings(&code, Some(length)), textures(at(5, 0x10), 24, length));
    }
}

#[test]
fn nvn_keeps_handles_in_bank_2_and_may_split_them() {
    let bound = program(GuestDriver::Nvn, "d840008ff0170004 TEXS.LZ RZ, R4, R0, R1, 0x8, 2D, R");
    assert_eq!(bindings(&bound, None), textures(at(2, 0x20), 0, 1));

    let split = program(
        GuestDriver::Nvn,
        "4c98078c00470001 MOV R1, c[0x3][0x10]
         3848000001470101 SHL R1, R1, 0x14
         4c98078c00870002 MOV R2, c[0x3][0x20]
         040000fffff70202 LOP32I.AND R2, R2, 0xfffff
         5c47020000270102 LOP.OR R2, R1, R2
         deb80000a0270004 TEX.B R4, R0, R2, 0x0, 2D, 0x1",
    );
    let source = Source::SplitHandle { image: at(3, 0x20), sampler: at(3, 0x10), sampler_shift: 20 };
    assert_eq!(bindings(&split, None), [(DescriptorClass::CombinedImageSampler, source, 1)]);

    let separate = program(
        GuestDriver::Nvn,
        "3848000000370001 SHL R1, R0, 0x3
         ef94002056870102 LDC R2, c[0x2][R1+0x568]
         ef94002016870103 LDC R3, c[0x2][R1+0x168]
         5c47020000370202 LOP.OR R2, R2, R3
         deb80000a0270004 TEX.B R4, R0, R2, 0x0, 2D, 0x1",
    );
    let table = |class, offset| (class, Source::Handle { at: at(2, offset), stride: 8 }, 4);
    assert_eq!(
        bindings(&separate, Some(4)),
        [table(DescriptorClass::SampledImage, 0x168), table(DescriptorClass::Sampler, 0x568)]
    );
}

#[test]
fn a_choice_between_handles_is_an_array() {
    let code = program(
        GuestDriver::Deko3d,
        "3662038000970007 ISETP.LT.U32.AND P0, PT, R0, 0x9, PT
         4c98078002970002 MOV R2, c[0x0][0xa4]
         4c98078002b00002 @P0 MOV R2, c[0x0][0xac]
         deb80000a0270004 TEX.B R4, R0, R2, 0x0, 2D, 0x1",
    );
    assert_eq!(bindings(&code, None), textures(at(0, 0xa4), 4, 3));
}

#[test]
fn handles_that_meet_after_a_branch_are_an_array() {
    let code = program(
        GuestDriver::Deko3d,
        "3662038000970007 ISETP.LT.U32.AND P0, PT, R0, 0x9, PT
         4c98078002970002 MOV R2, c[0x0][0xa4]
         4c98078002b00002 @P0 MOV R2, c[0x0][0xac]
         ef5c00000000ff00 @P0 STS [RZ], R0
         deb80000a0270004 TEX.B R4, R0, R2, 0x0, 2D, 0x1",
    );
    assert_eq!(bindings(&code, None), textures(at(0, 0xa4), 4, 3));
}

#[test]
fn a_predicated_offset_is_still_a_constant() {
    let code = program(
        GuestDriver::Nvn,
        "3662038000970007 ISETP.LT.U32.AND P0, PT, R0, 0x9, PT
         3898078002f00002 @P0 MOV R2, 0x2f
         5c9807800ff70004 MOV R4, RZ
         c0f80281a0200004 @P0 TEX.LZ.AOFFI R4, R0, R2, 0x28, 2D, 0x3",
    );
    assert_eq!(valid(&code, &Options::default(), |_| None).approximations, [""; 0]);
}

#[test]
fn a_mask_that_a_source_cannot_express_is_reported() {
    let reports = |access: &str| {
        let masked = "4c98078c00870002 MOV R2, c[0x3][0x20]\n040000fffff70202 LOP32I.AND R2, R2, 0xfffff";
        valid(&program(GuestDriver::Nvn, &format!("{masked}\n{access}")), &Options::default(), |_| None).approximations
    };
    assert!(reports("deb80000a0270004 TEX.B R4, R0, R2, 0x0, 2D, 0x1")[0].contains("without their masks"));
    assert_eq!(reports("dd380000a0270004 TLD.B.LZ R4, R0, R2, 0x0, 2D, 0x1"), [""; 0]);
}

#[test]
fn a_shuffle_keeps_a_tables_stride_and_bound() {
    let code = program(
        GuestDriver::Nvn,
        "3847000003070001 LOP.AND R1, R0, 0x30
         ef94005001070102 LDC R2, c[0x5][R1+0x10]
         ef17700c2ff70202 SHFL.IDX PT, R2, R2, RZ, 0x1c03
         deb80000a0270004 TEX.B R4, R0, R2, 0x0, 2D, 0x1",
    );
    assert_eq!(bindings(&code, None), textures(at(5, 0x10), 16, 4));
}

#[test]
fn only_the_drivers_own_addresses_are_storage_buffers() {
    let load = |offset: u64| {
        let sum = words("4c10800000070002 IADD R2.CC, R0, c[0x0][0x0]\n4c1008000017ff03 IADD.X R3, RZ, c[0x0][0x4]");
        format!("{:x}\n{:x}\need4200000070204 LDG.E R4, [R2]", sum[0] | offset << 18, sum[1] | offset << 18)
    };
    let buffer = |source| (DescriptorClass::StorageBuffer, source, 1);
    let traced = buffer(Source::Pointer { at: at(0, 0x310), stride: 0, sized: true });
    assert_eq!(bindings(&program(GuestDriver::Nvn, &load(0x310)), None), [traced]);
    let predicated = "3662038000970007 ISETP.LT.U32.AND P0, PT, R0, 0x9, PT
         4c1080000c400002 @P0 IADD R2.CC, R0, c[0x0][0x310]
         4c1008000c50ff03 @P0 IADD.X R3, RZ, c[0x0][0x314]
         5c9807800ff70004 MOV R4, RZ
         eed4200000000204 @P0 LDG.E R4, [R2]";
    assert_eq!(bindings(&program(GuestDriver::Nvn, predicated), None), [traced]);
    assert_eq!(
        bindings(&program(GuestDriver::Nvn, &load(0x700)), None),
        [Source::MemoryMap, Source::Memory].map(buffer)
    );
}

#[test]
fn a_jump_table_in_a_guest_bank_is_asked_for() {
    let code = program(
        GuestDriver::Nvn,
        "3820038000170000 IMNMX.U32 R0, R0, 0x1, PT
         3848000000270000 SHL R0, R0, 0x2
         ef94001004070000 LDC R0, c[0x1][R0+0x40]
         e2500ffffc87000f BRX R0 -0x38
         010000000057f004 MOV32I R4, 0x5
         3810000000170404 IADD R4, R4, 0x1",
    );
    let entries = [0x40, 0x44].map(|offset| GuestQuestion::Word(at(1, offset)));
    assert_eq!(translate(&code, &Options::default(), |_| None).unwrap_err(), Error::Unanswered(entries.into()));
    let table = |second| move |question| Some(Answer(if question == entries[0].into() { 0x38 } else { second }));
    assert_ne!(valid(&code, &Options::default(), table(0x48)), valid(&code, &Options::default(), table(0x50)));
    assert!(
        translate(&code, &Options::default(), table(0x4000)).unwrap_err().to_string().contains("outside the program")
    );
}

#[test]
fn a_bank_is_bound_as_far_as_it_is_read() {
    let code = program(
        GuestDriver::Nvn,
        "3847000003070000 LOP.AND R0, R0, 0x30
         ef94003001470001 LDC R1, c[0x3][R0+0x14]
         4c10001000970104 IADD R4, R1, c[0x4][0x24]",
    );
    let sources = |options| -> Vec<_> {
        let resources = valid(&code, &options, |_| None).modules.remove(0).interface.resources;
        resources.iter().map(|resource| (resource.class, resource.source)).collect()
    };
    let banks = [Source::Bank { bank: 3, bytes: 0x50 }, Source::Bank { bank: 4, bytes: 0x30 }];
    assert_eq!(sources(Options::default()), banks.map(|bank| (DescriptorClass::UniformBuffer, bank)));
    assert_eq!(
        sources(Options { max_uniform_buffers: 1, ..Options::default() })[1],
        (DescriptorClass::StorageBuffer, banks[1])
    );
}
