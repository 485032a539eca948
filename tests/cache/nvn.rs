//! Maxwell code as an emulator meets it in a commercial title: raw, and with NVN's conventions. And its outputs, captured.

use ash::{ext::transform_feedback, vk};
use vkiln::{shader::*, *};

use crate::{
    maxwell::listing::{Header, words},
    rig::{COLOR, Canvas, Rig, Shaders, config},
};

const RED: u32 = 0xff00_00ff;
const GREEN: u32 = 0xff00_ff00;
/// The colour of one texel of each image, which is 4 by 2.
const BLUE: u32 = 0xffff_0000;
/// The guest's address of the storage buffer.
const ADDRESS: u32 = 0x7654_0000;

/// Covers the target at depth 0.5. Location 0 is the vertex's row of the first storage buffer, and the second word of
/// location 1 is its number.
const VERTEX: &str = "
    efd87f802fc7ff00 ALD R0, a[0x2fc]
    3847000000170001 LOP.AND R1, R0, 0x1
    3828000000170002 SHR.U32 R2, R0, 0x1
    5cb8000000170a04 I2F.F32.U32 R4, R1
    5cb8000000270a05 I2F.F32.U32 R5, R2
    010bf8000007f006 MOV32I R6, 0xbf800000
    3280034080070404 FFMA R4, R4, 4, R6
    3280034080070505 FFMA R5, R5, 4, R6
    0103f0000007f006 MOV32I R6, 0x3f000000
    0103f8000007f007 MOV32I R7, 0x3f800000
    eff1ff800707ff04 AST.128 a[0x70], R4
    4c18820004470002 ISCADD R2.CC, R0, c[0x0][0x110], 0x4
    4c1008000457ff03 IADD.X R3, RZ, c[0x0][0x114]
    eed6200000070208 LDG.E.128 R8, [R2]
    eff1ff800807ff08 AST.128 a[0x80], R8
    eff07f800947ff00 AST a[0x94], R0
    e30000000007000f EXIT";

/// The constant banks, as the driver and the compiler fill them.
fn word(Place { bank, offset }: Place) -> u32 {
    match (bank, offset) {
        (0, 0x110) => ADDRESS,
        (0, 0x118) => 48,
        // Two masks and a jump table.
        (1, 0..16) => [0xf_ffff, 0xfff0_0000, 0x38, 0x50][usize::from(offset / 4)],
        // Image 1 is red and image 2 is green. There is no image 3, which is their OR.
        (2, 0x20) => 1 | 5 << 20,
        (2, 0x28) => 2 | 6 << 20,
        _ => 0,
    }
}

fn answer(_: Stage, question: GuestQuestion) -> Answer {
    let texture = TextureType { dimension: Dimension::D2, numeric: Numeric::Float };
    match question {
        GuestQuestion::Word(place) => word(place).into(),
        GuestQuestion::TableLength(_) => 2.into(),
        GuestQuestion::Texture(Place { offset: 0x28, .. }) => texture.rectangle(),
        GuestQuestion::Texture(_) => texture.into(),
        other => panic!("{other:?}"),
    }
}

/// Lays the programs out in one code segment, and finds each again from its offset alone.
fn program(cache: &PipelineCache, stages: &[(Header, &str)], options: ProgramOptions) -> Program {
    let (mut segment, mut offsets) = (Vec::new(), Vec::new());
    for (header, listing) in stages {
        segment.resize(segment.len().next_multiple_of(0x100) + 0x30, 0xcd);
        offsets.push(segment.len());
        segment.extend(header.before(&words(listing)));
    }
    let shader = |offset: usize| {
        let setup = match segment[offset] & 31 {
            1 => StageSetup::HeaderOnly,
            _ => StageSetup::Fragment { early_tests: false, post_depth_coverage: false, per_sample: false },
        };
        let part = RawProgram { memory: &segment[offset..], offset: offset as u32 };
        cache.shader(Maxwell::raw(&[part], GuestDriver::Nvn, setup).unwrap()).unwrap()
    };
    cache.program_with(&offsets.into_iter().map(shader).collect::<Vec<_>>(), options).unwrap()
}

fn vertex() -> (Header, &'static str) {
    (Header::of(Stage::Vertex).writes(7).writes(8).writes(9), VERTEX)
}

/// Binds what each binding's source names, with `rows` in the storage buffer, and gives the pixel after `draw`.
fn pixel(
    (rig, cache, canvas): (&Rig, &PipelineCache, &Canvas<'_>),
    context: &mut Context,
    rows: [[u32; 4]; 3],
    draw: impl FnOnce(vk::CommandBuffer),
) -> u32 {
    let views = [[1.0, 0.0, 0.0, 1.0], [0.0, 1.0, 0.0, 1.0]].map(|float32| {
        let (image, view) =
            canvas.image_of_size(COLOR, vk::SampleCountFlags::TYPE_1, vk::Extent2D { width: 4, height: 2 });
        let all =
            vk::ImageSubresourceRange::default().aspect_mask(vk::ImageAspectFlags::COLOR).level_count(1).layer_count(1);
        let color = vk::ClearColorValue { float32 };
        canvas.submit(|commands| unsafe {
            rig.device.cmd_clear_color_image(commands, image, vk::ImageLayout::GENERAL, &color, &[all])
        });
        let texel = vk::BufferImageCopy::default()
            .image_subresource(vk::ImageSubresourceLayers::default().aspect_mask(all.aspect_mask).layer_count(1))
            .image_offset(vk::Offset3D { x: 2, y: 1, z: 0 })
            .image_extent(vk::Extent3D { width: 1, height: 1, depth: 1 });
        let blue = canvas.buffer(&BLUE.to_le_bytes());
        canvas.submit(|commands| unsafe {
            rig.device.cmd_copy_buffer_to_image(commands, blue, image, vk::ImageLayout::GENERAL, &[texel])
        });
        view
    });
    let buffer = |words: &[u32]| {
        let buffer = canvas.buffer(bytemuck::cast_slice(words));
        Descriptor::Buffer(vk::DescriptorBufferInfo::default().buffer(buffer).range(vk::WHOLE_SIZE))
    };
    let ticket = context.ticket(&answer).unwrap();
    let sets = canvas.filled_sets(ticket.plan(), |binding, element| match binding.resource.source {
        Source::Bank { bank, .. } => {
            buffer(&(0..=u16::MAX).step_by(4).map(|offset| word(Place { bank, offset })).collect::<Vec<_>>())
        }
        Source::Pointer { at, .. } if word(at) == ADDRESS => buffer(rows.as_flattened()),
        Source::Handle { at, stride } => {
            let handle = word(Place { offset: at.offset + stride * element as u16, ..at });
            let Descriptor::Image(info) = cache.placeholder(binding).unwrap() else { panic!("{binding:?}") };
            let view = views[(handle & 0xf_ffff) as usize - 1];
            Descriptor::Image(info.image_view(view).image_layout(vk::ImageLayout::GENERAL))
        }
        other => panic!("{other:?}"),
    });
    context.begin(0);
    canvas.render(|commands| unsafe {
        let pipeline = context.bind_ticket(commands, &ticket).unwrap();
        rig.device.cmd_bind_descriptor_sets(commands, pipeline.bind_point(), pipeline.layout(), 0, &sets, &[]);
        draw(commands);
    })
}

#[test]
fn handles_buffers_and_jump_tables_are_where_nvn_keeps_them() {
    // Each program finds 0 or 1 in R8, and has a colour for each.
    let programs = [
        ("d83000802ff7ff00 TEXS R2, R0, RZ, 0x8, 2D, RGBA", [RED, RED]),
        (
            "3848000000370809 SHL R9, R8, 0x3
             ef94002002070909 LDC R9, c[0x2][R9+0x20]
             deb80007a097ff00 TEX.B R0, RZ, R9, 0x0, 2D, 0xf",
            [RED, GREEN],
        ),
        // The same texel through normalized coordinates, and through those of a rectangle.
        (
            "0103f2000007f004 MOV32I R4, 0x3f200000
             0103f4000007f005 MOV32I R5, 0x3f400000
             d830008020570400 TEXS R2, R0, R4, R5, 0x8, 2D, RGBA",
            [BLUE, BLUE],
        ),
        (
            "010402000007f004 MOV32I R4, 0x40200000
             0103f8c00007f005 MOV32I R5, 0x3f8c0000
             d83000a020570400 TEXS R2, R0, R4, R5, 0xa, 2D, RGBA",
            [BLUE, BLUE],
        ),
        // The image of one handle with the sampler of another, through masks in bank 1.
        (
            "4c98078800a70009 MOV R9, c[0x2][0x28]
             4c47000400070909 LOP.AND R9, R9, c[0x1][0x0]
             4c9807880087000a MOV R10, c[0x2][0x20]
             4c47000400170a0a LOP.AND R10, R10, c[0x1][0x4]
             5c47020000970a09 LOP.OR R9, R10, R9
             deb80007a097ff00 TEX.B R0, RZ, R9, 0x0, 2D, 0xf",
            [GREEN, GREEN],
        ),
        (
            "4c98078800a70009 MOV R9, c[0x2][0x28]
             4c9807880087000a MOV R10, c[0x2][0x20]
             02e2050400070909 LOP3.LUT R9, R9, c[0x1][0x0], R10, 0xe2
             deb80007a097ff00 TEX.B R0, RZ, R9, 0x0, 2D, 0xf",
            [GREEN, GREEN],
        ),
        // Predicated instructions, with others between them.
        (
            "5b6a03800ff70807 ISETP.NE.U32.AND P0, PT, R8, RZ, PT
             3848000000300809 @P0 SHL R9, R8, 0x3
             0103f8000007f002 MOV32I R2, 0x3f800000
             ef94002002000909 @P0 LDC R9, c[0x2][R9+0x20]
             4c9807880088000a @!P0 MOV R10, c[0x2][0x20]
             0103f8000007f003 MOV32I R3, 0x3f800000
             deb80007a090ff00 @P0 TEX.B R0, RZ, R9, 0x0, 2D, 0xf
             5c9807800ff70004 MOV R4, RZ
             deb80007a0a8ff00 @!P0 TEX.B R0, RZ, R10, 0x0, 2D, 0xf",
            [RED, GREEN],
        ),
        // The handle of another lane, as a gradient's is.
        (
            "3848000000370809 SHL R9, R8, 0x3
             ef94002002070909 LDC R9, c[0x2][R9+0x20]
             ef17700c2ff70909 SHFL.IDX PT, R9, R9, RZ, 0x1c03
             deb80007a097ff00 TEX.B R0, RZ, R9, 0x0, 2D, 0xf",
            [RED, GREEN],
        ),
        (
            "3820038000170808 IMNMX.U32 R8, R8, 0x1, PT
             3848000000270808 SHL R8, R8, 0x2
             ef94001000870808 LDC R8, c[0x1][R8+0x8]
             e2500ffffc87080f BRX R8 -0x38
             0103f8000007f000 MOV32I R0, 0x3f800000
             e30000000007000f EXIT
             0103f8000007f001 MOV32I R1, 0x3f800000",
            [0xff, 0xff00],
        ),
    ];
    let rig = Rig::new();
    let (cache, canvas) = (rig.open(Config::default()), Canvas::new(&rig));
    for (listing, colors) in programs {
        let fragment = format!(
            "e083ff880ff7ff08 IPA.CONSTANT R8, a[0x80], RZ
             {listing}
             e30000000007000f EXIT
             e2400fffff87000f BRA next-0x8"
        );
        let stages = [vertex(), (Header::fragment(0), &fragment)];
        let mut context = cache.drawing(program(&cache, &stages, ProgramOptions::default()));
        let draw = |commands| unsafe { rig.device.cmd_draw(commands, 3, 1, 0, 0) };
        let drawn = [0, 1].map(|choice| pixel((&rig, &cache, &canvas), &mut context, [[choice; 4]; 3], draw));
        assert_eq!(drawn, colors, "{listing}");
    }
}

/// A buffer of `count` words that transform feedback may write, and where they are mapped.
fn feedback_buffer(canvas: &Canvas<'_>, count: usize) -> (vk::Buffer, *const [u32]) {
    let (buffer, mapped) = canvas.mapped(&vec![0; count * 4], vk::BufferUsageFlags::TRANSFORM_FEEDBACK_BUFFER_EXT);
    (buffer, std::ptr::slice_from_raw_parts(mapped.cast(), count))
}

#[test]
fn transform_feedback_captures_the_guests_words() {
    let pass_through = (Header::of(Stage::Geometry).with(24, 1), "e30000000007000f EXIT");
    let fragment = (Header::fragment(0), "e083ff884ff7ff00 IPA.CONSTANT R0, a[0x84], RZ\ne30000000007000f EXIT");
    let whole_slot = (0..4).map(|lane| (lane, Capture { buffer: 0, stride: 16, offset: u16::from(lane) * 4 }));
    // The position's z and x, a gap, and the vertex's number.
    let single_words =
        [(130, 0), (128, 4), (5, 12)].map(|(word, offset)| (word, Capture { buffer: 1, stride: 16, offset }));
    let options = ProgramOptions { transform_feedback: whole_slot.chain(single_words).collect(), ..Default::default() };
    let float = f32::to_bits;
    let rows = [[10, float(0.2), 12, 13], [20, 21, 22, 23], [30, 31, 32, 33]];
    let singles = [[float(0.5), float(-1.0), 0, 0], [float(0.5), float(3.0), 0, 1], [float(0.5), float(-1.0), 0, 2]];

    let rig = Rig::new();
    let feedback = transform_feedback::Device::new(&rig.instance, &rig.device).fp().clone();
    for (libraries, stages) in [
        (true, &[vertex(), fragment.clone()][..]),
        (false, &[vertex(), fragment.clone()]),
        (true, &[vertex(), pass_through, fragment.clone()]),
    ] {
        let (cache, canvas) = (rig.open(config(|it| it.libraries = libraries)), Canvas::new(&rig));
        let mut context = cache.drawing(program(&cache, stages, options.clone()));
        // This moves the depth that is rasterized, and must leave the captured one alone.
        context.set_values(&Values { depth_range: DepthRange::NegativeOneToOne, ..Default::default() });
        let buffers = [(); 2].map(|()| feedback_buffer(&canvas, 12));
        let drawn = pixel((&rig, &cache, &canvas), &mut context, rows, |commands| unsafe {
            let (handles, none) = (buffers.map(|buffer| buffer.0), std::ptr::null());
            (feedback.cmd_bind_transform_feedback_buffers_ext)(commands, 0, 2, handles.as_ptr(), [0; 2].as_ptr(), none);
            (feedback.cmd_begin_transform_feedback_ext)(commands, 0, 0, std::ptr::null(), none);
            rig.device.cmd_draw(commands, 3, 1, 0, 0);
            (feedback.cmd_end_transform_feedback_ext)(commands, 0, 0, std::ptr::null(), none);
        });
        assert_eq!(buffers.map(|buffer| unsafe { &*buffer.1 }), [rows.as_flattened(), singles.as_flattened()]);
        assert_eq!(drawn, 51);
    }
}
