//! Sampling, fetching and queries. Each encoding packs its operands into runs of registers in its own order, so each is
//! first read into one [`Access`].

use super::{Lifted, Lifter, descriptor::Handle, emit};
use crate::shader::{
    Dimension::{self, *},
    GuestQuestion, Numeric, Stage, TextureType,
    front::maxwell::{
        convention::Contents,
        decode::{Field, Instruction, Op, PT, RZ},
    },
    ir::{self, Compound, ImageType, Scalar, Texel, Type, Value},
};

/// Registers that are read one after another.
pub struct Run(pub u32);

impl Run {
    pub fn next(&mut self) -> u32 {
        let register = self.0;
        self.0 = RZ.min(register + 1);
        register
    }
}

/// Which level is read. Each number is a register.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Level {
    Implicit,
    Bias(u32),
    Exact(u32),
    /// The first of the derivatives: along x then along y, for each axis in turn.
    Gradient(u32),
}

/// Whole texels to add to a coordinate: signed fields of a register.
#[derive(Clone, Copy)]
struct Offsets {
    register: u32,
    first: u32,
    stride: u32,
    bits: u32,
}

impl Offsets {
    fn narrow(register: u32) -> Self {
        Self { register, first: 0, stride: 4, bits: 4 }
    }

    /// Those of a gather.
    fn wide(register: u32) -> Self {
        Self { register, first: 0, stride: 8, bits: 6 }
    }
}

/// The registers that hold the operands of an access.
struct Access {
    dimension: Dimension,
    axes: [u32; 3],
    layer: u32,
    level: Level,
    /// The upper half holds the least level to read, with 8 bits of fraction.
    least_level: Option<u32>,
    offsets: Option<Offsets>,
    reference: Option<u32>,
    sample: Option<u32>,
}

impl Access {
    fn new(dimension: Dimension) -> Self {
        Self {
            dimension,
            axes: [RZ; 3],
            layer: RZ,
            level: Level::Implicit,
            least_level: None,
            offsets: None,
            reference: None,
            sample: None,
        }
    }

    fn shape(&self) -> ImageType {
        ImageType::sampled(self.dimension, Numeric::Float)
    }

    /// The access of a long form, with its layer and then its axes taken from `run`.
    fn of_shape(i: &Instruction, run: &mut Run) -> Lifted<Self> {
        let mut access = Self::new(dimension_of(i)?);
        let is_arrayed = access.shape().is_arrayed();
        if is_arrayed || i.has(Field::Lc) {
            let shared = run.next();
            access.layer = if is_arrayed { shared } else { RZ };
            access.least_level = i.has(Field::Lc).then_some(shared);
        }
        access.take_axes(run);
        Ok(access)
    }

    fn take_axes(&mut self, run: &mut Run) {
        for axis in 0..self.shape().axes() {
            self.axes[axis] = run.next();
        }
    }
}

/// A combined image and sampler.
#[derive(Clone, Copy)]
struct Filtered {
    ty: ImageType,
    image: Value,
    /// Its size, if its coordinates are in texels.
    rectangle: Option<Value>,
}

fn dimension_of(i: &Instruction) -> Lifted<Dimension> {
    let shapes = [Some(D1), Some(D1Array), Some(D2), Some(D2Array), Some(D3), None, Some(Cube), Some(CubeArray)];
    shapes[i.get(Field::Shape) as usize].ok_or_else(|| i.invalid())
}

/// The registers of a short form's `count` operands: up to two from A, and the rest from B. Two take one from each.
fn short_operands(i: &Instruction, count: usize) -> impl FnMut() -> u32 + use<> {
    let (mut a, mut b) = (Run(i.get(Field::A)), Run(i.get(Field::B)));
    let mut from_a = if count > 2 { 2 } else { 1 };
    move || {
        from_a -= 1;
        if from_a >= 0 { a.next() } else { b.next() }
    }
}

impl Lifter<'_, '_> {
    /// The image that an access reads. The hardware reads a flat texture of any shape with any flat instruction.
    ///
    /// Also gives whether it is a rectangle, whose coordinates are in texels.
    fn texture_type(&mut self, handle: Handle, access: &Access, fetches: bool) -> (ImageType, bool) {
        let is_flat = |dimension| matches!(dimension, D1 | D1Array | D2 | D2Array);
        let may_be_buffer = fetches && access.dimension == D1;
        let likely_buffer = may_be_buffer && access.level == Level::Exact(RZ) && access.offsets.is_none();
        let likeliest =
            TextureType { dimension: if likely_buffer { Buffer } else { access.dimension }, numeric: Numeric::Float };
        let mut ask = || self.asker.ask(GuestQuestion::Texture(handle.image().at), likeliest);
        // What is compared is a depth, so only what may be a rectangle is asked about.
        if access.reference.is_some() {
            return (ImageType { compare: true, ..access.shape() }, access.dimension == D2 && ask().is_rectangle());
        }
        let answer = ask();
        let told = answer.texture().unwrap_or(likeliest);
        let fits = is_flat(told.dimension) && is_flat(access.dimension) || may_be_buffer && told.dimension == Buffer;
        let dimension = if fits { told.dimension } else { access.dimension };
        (ImageType::sampled(dimension, told.numeric), dimension == D2 && answer.is_rectangle())
    }

    /// The image and the sampler of an access that filters.
    fn filtered(&mut self, i: &Instruction, handle: Handle, access: &Access) -> Lifted<Filtered> {
        let (ty, is_rectangle) = self.texture_type(handle, access, false);
        if ty.compare && ty.dimension == D3 || access.offsets.is_some() && ty.is_cube() {
            return Err(i.unimplemented("Vulkan cannot sample this shape in this way"));
        }
        let image = self.sampled_image(i, handle, ty)?;
        Ok(Filtered { ty, image, rectangle: is_rectangle.then(|| self.first_level_size(image)) })
    }

    fn first_level_size(&mut self, combined: Value) -> Value {
        let (plain, level) = (self.b.image_of(combined), self.b.u32(0));
        self.b.image_size(plain, Some(level))
    }

    /// A number of texels as a fraction of an image's `size` along one axis.
    fn fraction(&mut self, texels: Value, size: Value, axis: usize) -> Value {
        let extent = self.lane_of(size, axis as u32);
        emit!(self, fdiv(texels, u_to_f((Type::F32), extent)))
    }

    /// The position or the distance in a register, normalized.
    fn along_axis(&mut self, texture: Filtered, register: u32, axis: usize) -> Value {
        let x = self.register(register, Type::F32);
        texture.rectangle.map_or(x, |size| self.fraction(x, size, axis))
    }

    /// An image for an access that needs no sampler.
    fn plain_image(&mut self, i: &Instruction, handle: Handle, ty: ImageType) -> Lifted<Value> {
        if ty.dimension == Buffer {
            let ty = self.b.define(Compound::Image(ty));
            let pointer = self.handle_descriptor(ty, handle.image());
            return Ok(self.b.load(pointer));
        }
        let combined = self.sampled_image(i, handle, ty)?;
        Ok(self.b.image_of(combined))
    }

    /// A layer's number as the float that sampling takes. Programs make it from a float, just as the host will.
    fn float_layer(&mut self, register: u32) -> Value {
        let layer = self.register(register, Type::U32);
        let original = || {
            let [clamped] = self.made_by(ir::Op::FToU, layer)?;
            let [rounded, _, largest] = self.made_by(ir::Op::NClamp, clamped)?;
            let [original] = self.made_by(ir::Op::RoundEven, rounded)?;
            (self.known(largest) == Some(65535_f32.to_bits()) && self.b.type_of(original) == Type::F32)
                .then_some(original)
        };
        original().unwrap_or_else(|| emit!(self, u_to_f((Type::F32), and(layer, 0xffff))))
    }

    /// A vector with one lane for each of `count` indices.
    pub fn vector(&mut self, count: usize, mut lane: impl FnMut(&mut Self, usize) -> Value) -> Value {
        let mut lanes = [Value::NONE; 4];
        (0..count).for_each(|index| lanes[index] = lane(self, index));
        if count == 1 {
            lanes[0]
        } else {
            self.b.construct(self.b.type_of(lanes[0]).with_lanes(count), &lanes[..count])
        }
    }

    fn offset_lane(&mut self, access: &Access, offsets: Offsets, axis: usize) -> Value {
        let word = self.register(if axis < access.shape().axes() { offsets.register } else { RZ }, Type::U32);
        let word = self.decided(word);
        self.field(word, offsets.first + axis as u32 * offsets.stride, offsets.bits, true)
    }

    fn offset_vector(&mut self, access: &Access, ty: ImageType, offsets: Offsets) -> Value {
        self.vector(ty.axes(), |lifter, axis| {
            let lane = lifter.offset_lane(access, offsets, axis);
            lifter.b.bitcast(Type::I32, lane)
        })
    }

    /// The coordinate for sampling. `adjust` may change each axis.
    fn coordinate(
        &mut self,
        access: &Access,
        texture: Filtered,
        mut adjust: impl FnMut(&mut Self, usize, Value) -> Value,
    ) -> Value {
        self.vector(texture.ty.coordinates(), |lifter, axis| {
            if axis == texture.ty.axes() {
                return lifter.float_layer(access.layer);
            }
            let x = lifter.along_axis(texture, access.axes[axis], axis);
            adjust(lifter, axis, x)
        })
    }

    fn sampled(&mut self, i: &Instruction, handle: Handle, access: &Access) -> Lifted<Value> {
        let texture @ Filtered { ty, image, .. } = self.filtered(i, handle, access)?;
        let mut texel = Texel { reference: access.reference.map(|r| self.register(r, Type::F32)), ..Texel::default() };
        // Only a fragment has neighbours to take a level from. Elsewhere they count as equal.
        match (access.level, self.stage == Stage::Fragment) {
            (Level::Implicit, true) => {}
            (Level::Bias(bias), true) => texel.bias = Some(self.register(bias, Type::F32)),
            (Level::Implicit | Level::Bias(_), false) => texel.lod = Some(self.b.f32(0.0)),
            (Level::Exact(lod), _) => texel.lod = Some(self.register(lod, Type::F32)),
            (Level::Gradient(first), _) => {
                [texel.ddx, texel.ddy] = [0, 1].map(|along| {
                    Some(self.vector(ty.axes(), |lifter, axis| {
                        let given = axis < access.shape().axes();
                        lifter.along_axis(
                            texture,
                            if given { RZ.min(first + axis as u32 * 2 + along) } else { RZ },
                            axis,
                        )
                    }))
                });
            }
        }
        if let Some(register) = access.least_level {
            let word = self.register(register, Type::U32);
            let fixed = self.field(word, 16, 12, false);
            texel.min_lod = Some(emit!(self, fmul(u_to_f((Type::F32), fixed), (1.0 / 256.0))));
            if let Some(lod) = texel.lod {
                texel.lod = texel.min_lod.take().map(|least| self.b.nmax(lod, least));
            }
        }
        let coordinate = match access.offsets.map(|offsets| self.offset_vector(access, ty, offsets)) {
            // Vulkan lets only a gather compute its offset.
            Some(offset) if !self.b.inst(offset).is_global() => {
                self.approximate(i, "measures a computed offset in texels of the first level");
                let size = self.first_level_size(image);
                self.coordinate(access, texture, |lifter, axis, x| {
                    let offset = lifter.lane_of(offset, axis as u32);
                    let texels = emit!(lifter, s_to_f((Type::F32), offset));
                    let step = lifter.fraction(texels, size, axis);
                    emit!(lifter, fadd(x, step))
                })
            }
            offset => {
                texel.offset = offset;
                self.coordinate(access, texture, |_, _, x| x)
            }
        };
        Ok(self.b.sample(image, coordinate, texel))
    }

    fn fetched(&mut self, i: &Instruction, handle: Handle, access: &Access) -> Lifted<Value> {
        let (ty, _) = self.texture_type(handle, access, true);
        let (Level::Exact(level), false) = (access.level, ty.is_cube()) else {
            return Err(i.unimplemented("Vulkan cannot fetch from a cube"));
        };
        let image = self.plain_image(i, handle, ty)?;
        let level = ty.has_levels().then(|| self.register(level, Type::U32));
        let size = i.has(Field::Cl).then(|| self.b.image_size(image, level));
        let coordinate = self.vector(ty.coordinates(), |lifter, axis| {
            let mut x = lifter.register(if axis == ty.axes() { access.layer } else { access.axes[axis] }, Type::U32);
            if axis == ty.axes() {
                x = lifter.masked(x, 0xffff);
            } else if let Some(offsets) = access.offsets {
                let offset = lifter.offset_lane(access, offsets, axis);
                x = lifter.b.iadd(x, offset);
            }
            size.map_or(x, |size| lifter.clamped_to_extent(x, size, axis))
        });
        let sample = access.sample.map(|sample| self.register(sample, Type::U32));
        Ok(self.b.fetch(image, coordinate, Texel { lod: level, sample, ..Texel::default() }))
    }

    /// The nearest texel to `x` along one axis of an image of this size.
    pub fn clamped_to_extent(&mut self, x: Value, size: Value, axis: usize) -> Value {
        let extent = self.lane_of(size, axis as u32);
        emit!(self, smax(smin(x, isub(extent, 1)), 0))
    }

    fn gathered(&mut self, i: &Instruction, handle: Handle, access: &Access) -> Lifted<Value> {
        const EACH_TEXEL: u32 = 2;
        let texture @ Filtered { ty, image, .. } = self.filtered(i, handle, access)?;
        if !matches!(ty.dimension, D2 | D2Array | Cube | CubeArray) {
            return Err(i.unimplemented("Vulkan cannot gather from this shape in this way"));
        }
        let coordinate = self.coordinate(access, texture, |_, _, x| x);
        let reference = access.reference.map(|reference| self.register(reference, Type::F32));
        let channel = reference.is_none().then(|| self.b.u32(i.get(Field::Component)));
        let gather = |lifter: &mut Self, offsets: Option<Offsets>| {
            let offset = offsets.map(|offsets| lifter.offset_vector(access, ty, offsets));
            lifter.b.gather(image, coordinate, Texel { reference, channel, offset, ..Texel::default() })
        };
        Ok(match access.offsets {
            // Each result is the texel at its own offset, which is the last of that offset's four.
            Some(offsets) if i.get(Field::Offsets) == EACH_TEXEL => self.vector(4, |lifter, texel| {
                let (register, first) = (RZ.min(offsets.register + texel as u32 / 2), texel as u32 % 2 * 16);
                let four = gather(lifter, Some(Offsets { register, first, ..offsets }));
                lifter.b.extract(four, 3)
            }),
            offsets => gather(self, offsets),
        })
    }

    /// A lane of a vector. A scalar is all of its lanes.
    pub fn lane_of(&mut self, x: Value, lane: u32) -> Value {
        if self.b.type_of(x).lanes() == 1 { x } else { self.b.extract(x, lane) }
    }

    /// Writes the channels that `mask` names to consecutive registers.
    pub fn set_channels(
        &mut self,
        i: &Instruction,
        mask: u32,
        mut channel: impl FnMut(&mut Self, u32) -> Value,
    ) -> Lifted {
        if let fault @ ..PT = i.fault_predicate() {
            self.approximate(i, "finds every sparse texel resident");
            let missing = self.b.bool(false);
            self.set_predicate(fault, missing);
        }
        let mut run = Run(i.get(Field::D));
        for index in (0..4).filter(|index| mask >> index & 1 != 0) {
            let value = channel(self, index);
            self.set(run.next(), value);
        }
        Ok(())
    }

    fn set_texel(&mut self, i: &Instruction, texel: Value) -> Lifted {
        self.set_channels(i, i.get(Field::Mask), |lifter, channel| lifter.channel_of(texel, channel))
    }

    /// A channel of a texel. A comparison gives its result in red, green and blue, and 1 in alpha.
    fn channel_of(&mut self, texel: Value, channel: u32) -> Value {
        if channel == 3 && self.b.type_of(texel).lanes() == 1 { self.b.f32(1.0) } else { self.lane_of(texel, channel) }
    }

    /// Writes the result of a short form: two channels to D and two to D2, or as halves all four to those two words.
    fn set_short_texel(&mut self, i: &Instruction, texel: Value) -> Lifted {
        let mask = i.short_mask();
        if mask == 0 {
            return Err(i.invalid());
        }
        let mut channels = (0..4).filter(|channel| mask >> channel & 1 != 0);
        for destination in [i.get(Field::D), i.get(Field::D2)] {
            let pair = [channels.next(), channels.next()]
                .map(|channel| channel.map(|channel| self.channel_of(texel, channel)));
            if i.gives_halves() {
                let pair = pair.map(|value| value.unwrap_or_else(|| self.b.u32(0)));
                let word = if self.b.type_of(texel).scalar() == Some(Scalar::F32) {
                    let pair = self.vector(2, |lifter, half| lifter.b.bitcast(Type::F32, pair[half]));
                    self.half_word(i, pair)
                } else {
                    emit!(self, bit_insert(bitcast((Type::U32), (pair[0])), bitcast((Type::U32), (pair[1])), 16, 16))
                };
                self.set(destination, word);
            } else {
                let mut run = Run(destination);
                pair.into_iter().flatten().for_each(|value| self.set(run.next(), value));
            }
        }
        Ok(())
    }

    /// `TEX`, `TLD` and `TLD4`. A has the coordinate; B has the handle, level, offsets, and reference or sample.
    pub fn tex(&mut self, i: &Instruction) -> Lifted {
        let (mut a, mut b) = (Run(i.get(Field::A)), Run(i.get(Field::B)));
        let mut access = Access::of_shape(i, &mut a)?;
        let handle = self.handle(i, || b.next())?;
        access.level = match (i.op(), i.get(Field::Lod)) {
            (Op::Tld, _) => Level::Exact(if i.has(Field::Level) { b.next() } else { RZ }),
            (_, 0) => Level::Implicit,
            (_, 1) => Level::Exact(RZ),
            (_, 2 | 6) => Level::Bias(b.next()),
            (_, 3 | 7) => Level::Exact(b.next()),
            _ => return Err(i.invalid()),
        };
        access.offsets = match (i.get(Field::Offsets), i.op()) {
            (0, _) => None,
            (1, Op::Tld4) => Some(Offsets::wide(b.next())),
            (1, _) => Some(Offsets::narrow(b.next())),
            (2, _) => Some(Offsets::wide([b.next(), b.next()][0])),
            _ => return Err(i.invalid()),
        };
        if i.op() == Op::Tld && i.has(Field::Ms) {
            access.sample = Some(b.next());
            access.dimension = match access.dimension {
                D2 => D2Multisample,
                D2Array => D2MultisampleArray,
                _ => return Err(i.invalid()),
            };
        }
        access.reference = i.has(Field::Dc).then(|| b.next());
        let texel = match i.op() {
            Op::Tld => self.fetched(i, handle, &access)?,
            Op::Tld4 => self.gathered(i, handle, &access)?,
            _ => self.sampled(i, handle, &access)?,
        };
        self.set_texel(i, texel)
    }

    /// A has the handle, the axes, then the layer with the offsets above it; B has the derivatives.
    pub fn txd(&mut self, i: &Instruction) -> Lifted {
        if i.has(Field::Lc) {
            return Err(i.unimplemented("no reference says where it keeps the clamp on its level"));
        }
        let (mut a, mut access) = (Run(i.get(Field::A)), Access::new(dimension_of(i)?));
        let handle = self.handle(i, || a.next())?;
        access.take_axes(&mut a);
        let register = a.next();
        access.layer = if access.shape().is_arrayed() { register } else { RZ };
        access.level = Level::Gradient(i.get(Field::B));
        access.offsets = i.has(Field::Offsets).then_some(Offsets { first: 16, ..Offsets::narrow(register) });
        let texel = self.sampled(i, handle, &access)?;
        self.set_texel(i, texel)
    }

    /// `TEXS`. Its operands are the layer, the axes, the level and the reference, as far as its form has them.
    pub fn texs(&mut self, i: &Instruction) -> Lifted {
        let form = i.get(Field::SampleForm);
        let dimension = match form {
            0 => D1,
            1..=6 => D2,
            7..=9 => D2Array,
            10 | 11 => D3,
            12 | 13 => Cube,
            _ => return Err(i.invalid()),
        };
        let (has_level, has_reference) = (matches!(form, 3 | 5 | 13), matches!(form, 4..=6 | 9));
        let mut access = Access::new(dimension);
        let mut next =
            short_operands(i, access.shape().coordinates() + usize::from(has_level) + usize::from(has_reference));
        access.layer = if dimension == D2Array { next() } else { RZ };
        (0..access.shape().axes()).for_each(|axis| access.axes[axis] = next());
        access.level = match form {
            1 | 4 | 7 | 10 | 12 => Level::Implicit,
            _ => Level::Exact(if has_level { next() } else { RZ }),
        };
        access.reference = has_reference.then(next);
        let handle = self.handle(i, || RZ)?;
        let texel = self.sampled(i, handle, &access)?;
        self.set_short_texel(i, texel)
    }

    /// `TLDS`. Its operands are the axes, the level, the offsets and the sample; a layer is alone in A.
    pub fn tlds(&mut self, i: &Instruction) -> Lifted {
        let form = i.get(Field::FetchForm);
        let mut access = Access::new(match form {
            0 | 1 => D1,
            2 | 4 | 5 | 12 => D2,
            6 => D2Multisample,
            7 => D3,
            8 => D2Array,
            _ => return Err(i.invalid()),
        });
        let extras = [matches!(form, 1 | 5 | 12), matches!(form, 4 | 12), form == 6];
        let count = if access.dimension == D2Array {
            2
        } else {
            access.shape().axes() + extras.iter().filter(|&&has| has).count()
        };
        let mut next = short_operands(i, count);
        access.layer = if access.dimension == D2Array { next() } else { RZ };
        (0..access.shape().axes()).for_each(|axis| access.axes[axis] = next());
        let [level, offsets, sample] = extras.map(|has| has.then(&mut next));
        (access.level, access.offsets, access.sample) =
            (Level::Exact(level.unwrap_or(RZ)), offsets.map(Offsets::narrow), sample);
        let handle = self.handle(i, || RZ)?;
        let texel = self.fetched(i, handle, &access)?;
        self.set_short_texel(i, texel)
    }

    /// `TLD4S`. Its operands are two axes, the offsets and the reference.
    pub fn tld4s(&mut self, i: &Instruction) -> Lifted {
        let mut next = short_operands(i, 2 + (i.get(Field::Offsets) + i.get(Field::Dc)) as usize);
        let mut access = Access { axes: [next(), next(), RZ], ..Access::new(D2) };
        access.offsets = i.has(Field::Offsets).then(&mut next).map(Offsets::wide);
        access.reference = i.has(Field::Dc).then(next);
        let handle = self.handle(i, || RZ)?;
        let texel = self.gathered(i, handle, &access)?;
        self.set_short_texel(i, texel)
    }

    /// What stands for a channel of a query that Vulkan cannot answer.
    fn unknown_channel(&mut self, i: &Instruction) -> Value {
        self.approximate(i, "gives 0 in the channels that Vulkan cannot query");
        self.b.u32(0)
    }

    /// Gives the level of detail and then the level that is read, each with 8 bits of fraction.
    pub fn tmml(&mut self, i: &Instruction) -> Lifted {
        let access = Access::of_shape(i, &mut Run(i.get(Field::A)))?;
        if self.stage != Stage::Fragment {
            return Err(i.unimplemented("Vulkan gives a level of detail only to a fragment"));
        }
        let handle = self.handle(i, || i.get(Field::B))?;
        let texture @ Filtered { ty, image, .. } = self.filtered(i, handle, &access)?;
        let coordinate = self.vector(ty.axes(), |lifter, axis| lifter.along_axis(texture, access.axes[axis], axis));
        let levels = self.b.image_lod(image, coordinate);
        self.set_channels(i, i.get(Field::Mask), |lifter, channel| {
            if channel >= 2 {
                return lifter.unknown_channel(i);
            }
            let level = lifter.b.extract(levels, channel ^ 1);
            emit!(lifter, f_to_s((Type::U32), nclamp(round_even(fmul(level, 256.0)), (-32768.0), 32767.0)))
        })
    }

    /// Gives three extents and the number of levels, or the number of samples in the third channel.
    pub fn txq(&mut self, i: &Instruction) -> Lifted {
        const EXTENTS: u32 = 1;
        const SAMPLES: u32 = 2;
        let (query, mask, mut a) = (i.get(Field::Query), i.get(Field::Mask), Run(i.get(Field::A)));
        if !matches!(query, EXTENTS | SAMPLES) {
            return Err(i.unimplemented("Vulkan cannot read a texture's or a sampler's descriptor"));
        }
        let handle = self.handle(i, || a.next())?;
        let table = self.program.driver.table_at(self.stage, handle.image().at);
        let is_storage = table.is_some_and(|table| table.contents == Contents::Images);
        let dimension = if query == SAMPLES {
            D2Multisample
        } else if mask & 4 != 0 {
            D2Array
        } else {
            D2
        };
        let (ty, image) = if is_storage {
            let ty = self.formatted_type(handle.image(), dimension, true, false);
            let pointer = self.storage_image(handle.image(), ty);
            (ty, self.b.load(pointer))
        } else {
            let likeliest = TextureType { dimension, numeric: Numeric::Float };
            let told =
                self.asker.ask(GuestQuestion::Texture(handle.image().at), likeliest).texture().unwrap_or(likeliest);
            let ty = ImageType::sampled(told.dimension, told.numeric);
            (ty, self.plain_image(i, handle, ty)?)
        };
        let has_levels = ty.has_levels();
        let level = has_levels.then(|| self.register(a.next(), Type::U32));
        let size = self.b.image_size(image, level);
        self.set_channels(i, mask, |lifter, channel| match (query, channel) {
            (SAMPLES, 0 | 1 | 3) => lifter.unknown_channel(i),
            (SAMPLES, _) if ty.is_multisampled() => lifter.b.image_samples(image),
            (EXTENTS, 3) if has_levels => lifter.b.image_levels(image),
            (EXTENTS, _) if (channel as usize) < ty.extents() => lifter.lane_of(size, channel),
            _ => lifter.b.u32(1),
        })
    }
}
