//! Image instructions. Each loads its image itself, so that `NonUniform` lands on the operand that it consumes.

use rspirv::spirv::{ImageOperands as Operands, Op as S};

use super::lifter::{Lifter, Slot};
use super::reference::{Place, Reference, Root};
use super::refuse;
use crate::shader::ir::{Decoration, ImageType, Scalar, Texel, Type, Uniformity, Value};
use crate::shader::reflect::{Inst, malformed};
use crate::shader::{Error, Numeric};

/// Whether `op` is one that [`Lifter::image_read`] lifts.
pub(super) fn reads_image(op: S) -> bool {
    (S::ImageSampleImplicitLod as u32..=S::ImageRead as u32).contains(&(op as u32))
        || (S::ImageQuerySizeLod as u32..=S::ImageQuerySamples as u32).contains(&(op as u32))
}

fn compares(op: S) -> bool {
    matches!(
        op,
        S::ImageSampleDrefImplicitLod
            | S::ImageSampleDrefExplicitLod
            | S::ImageSampleProjDrefImplicitLod
            | S::ImageSampleProjDrefExplicitLod
            | S::ImageDrefGather
    )
}

fn projects(op: S) -> bool {
    (S::ImageSampleProjImplicitLod as u32..=S::ImageSampleProjDrefExplicitLod as u32).contains(&(op as u32))
}

impl<'a> Lifter<'_, 'a> {
    /// `OpSampledImage`, `OpImage` and `OpImageTexelPointer`.
    pub fn image_reference(&mut self, inst: Inst<'a>) -> Result<Reference, Error> {
        let mut image = Reference::clone(&*self.reference(inst.word(3))?);
        let (sampler, texel) = match inst.op() {
            S::SampledImage => match &self.reference(inst.word(4))?.places[..] {
                [sampler] => (Some(Box::new(Place { sampler: None, ..sampler.clone() })), None),
                _ => refuse!("a choice between samplers"),
            },
            S::ImageTexelPointer => {
                let (coordinate, sample) = (self.value(inst.word(4))?, self.value(inst.word(5))?);
                (None, Some([coordinate, sample].map(Slot::Value)))
            }
            _ => (None, None),
        };
        for place in &mut image.places {
            (place.sampler, place.texel) = (sampler.clone(), texel);
        }
        Ok(image)
    }

    /// A sample, gather, fetch, read or query.
    pub fn image_read(&mut self, inst: Inst<'a>) -> Result<Value, Error> {
        let (op, image, ty) = (inst.op(), self.reference(inst.word(3))?, self.ty(inst.word(1))?);
        if op as u32 >= S::ImageQuerySizeLod as u32 {
            return self.image_query(inst, &image);
        }
        let has_extra = compares(op) || op == S::ImageGather;
        let mut texel = self.image_operands(&image, inst.tail(5 + usize::from(has_extra)))?;
        if has_extra {
            *(if compares(op) { &mut texel.reference } else { &mut texel.channel }) = Some(self.value(inst.word(5))?);
        }
        let is_gather = matches!(op, S::ImageGather | S::ImageDrefGather);
        if (is_gather || op == S::ImageRead) && texel.bias.or(texel.lod).is_some() {
            refuse!("Op{op:?} with a level of detail");
        }
        let coordinate = self.coordinate(&image, inst.word(4), projects(op).then_some(&mut texel))?;
        let result = self.reach(&image, |this, place, uniformity| {
            let handle = this.handle(place, uniformity, Some(compares(op)))?;
            Ok(match op {
                S::ImageFetch => this.b.fetch(handle, coordinate, texel),
                S::ImageRead => this.b.image_read(handle, coordinate, texel.sample),
                _ if is_gather => this.b.gather(handle, coordinate, texel),
                _ => this.b.sample(handle, coordinate, texel),
            })
        })?;
        Ok(self.resize(result, ty.lanes()))
    }

    pub fn image_write(&mut self, inst: Inst<'a>) -> Result<(), Error> {
        let image = self.reference(inst.word(1))?;
        let texel = self.image_operands(&image, inst.tail(4))?;
        if texel.lod.is_some() {
            refuse!("OpImageWrite with a level of detail");
        }
        let (coordinate, value) = (self.coordinate(&image, inst.word(2), None)?, self.value(inst.word(3))?);
        let (value, channel) = (self.resize(value, 4), Scalar::from(self.image_type(&image)?.numeric));
        let value = self.b.bitcast(Type::vector(channel, 4), value);
        let write = self.reach(&image, |this, place, uniformity| {
            let handle = this.handle(place, uniformity, None)?;
            this.b.image_write(handle, coordinate, texel.sample, value);
            Ok(Value::NONE)
        });
        write.map(drop)
    }

    fn image_query(&mut self, inst: Inst<'a>, image: &Reference) -> Result<Value, Error> {
        let operand = inst.words.get(4).map(|&id| self.value(id)).transpose()?;
        let axes = self.image_type(image)?.axes();
        self.reach(image, |this, place, uniformity| {
            let handle = this.handle(place, uniformity, None)?;
            if let (S::ImageQueryLod, Some(coordinate)) = (inst.op(), operand) {
                let coordinate = this.resize(coordinate, axes);
                return Ok(this.b.image_lod(handle, coordinate));
            }
            let handle = this.b.image_of(handle);
            Ok(match inst.op() {
                S::ImageQueryLevels => this.b.image_levels(handle),
                S::ImageQuerySamples => this.b.image_samples(handle),
                _ => this.b.image_size(handle, operand),
            })
        })
    }

    fn image_type(&self, image: &Reference) -> Result<ImageType, Error> {
        let Some(ty) = self.b.image_type(image.places[0].ty) else { malformed!("an image instruction has no image") };
        Ok(ty)
    }

    /// Loads an image, with its sampler if it has one. `compare` is what the access needs it to be declared as.
    fn handle(&mut self, place: &Place, uniformity: Uniformity, compare: Option<bool>) -> Result<Value, Error> {
        let pointer = match (place.root, compare) {
            (Root::Variable(variable), Some(compare)) => {
                let root = Root::Variable(self.comparing(variable, compare));
                self.pointer(&Place { root, path: place.path.clone(), ..Place::new(root, place.ty) }, uniformity)?
            }
            _ => self.pointer(place, uniformity)?,
        };
        let image = self.b.load(pointer);
        let Some(sampler) = &place.sampler else { return Ok(image) };
        let sampler = self.pointer(sampler, uniformity)?;
        let (image, sampler) = (self.b.image_of(image), self.b.load(sampler));
        Ok(self.b.combine(image, sampler))
    }

    /// A coordinate with exactly the image's lanes. For a projective access, the lane after them divides both it and
    /// the reference in `projected`.
    fn coordinate(&mut self, image: &Reference, id: u32, projected: Option<&mut Texel>) -> Result<Value, Error> {
        let (given, lanes) = (self.value(id)?, self.image_type(image)?.coordinates());
        let coordinate = self.resize(given, lanes);
        let Some(texel) = projected else { return Ok(coordinate) };
        let divisor = self.b.extract(given, lanes as u32);
        texel.reference = texel.reference.map(|reference| self.b.fdiv(reference, divisor));
        let divisor = self.b.splat(divisor, lanes);
        Ok(self.b.fdiv(coordinate, divisor))
    }

    /// `x` with lanes dropped from its end, or zeros added.
    fn resize(&mut self, x: Value, lanes: usize) -> Value {
        let ty = self.b.type_of(x);
        match lanes {
            _ if lanes == ty.lanes() => x,
            1 => self.b.extract(x, 0),
            _ if lanes < ty.lanes() => self.b.swizzle(x, x, &[0, 1, 2][..lanes]),
            _ => {
                let padding = self.b.zero(ty.with_lanes(lanes - ty.lanes()));
                self.b.construct(ty.with_lanes(lanes), &[x, padding])
            }
        }
    }

    /// Reads a mask of image operands and the ids that follow it.
    fn image_operands(&mut self, image: &Reference, words: &[u32]) -> Result<Texel, Error> {
        let mut texel = Texel::default();
        let [mask, ids @ ..] = words else { return Ok(texel) };
        let (mut ids, numeric) = (ids.iter(), self.image_type(image)?.numeric);
        let mut next = |this: &mut Self| this.value(ids.next().copied().unwrap_or(0)).map(Some);
        for bit in (0..32).map(|bit| mask & 1 << bit).filter(|&bit| bit != 0).map(Operands::from_bits_retain) {
            match bit {
                Operands::BIAS => texel.bias = next(self)?,
                Operands::LOD => texel.lod = next(self)?,
                Operands::GRAD => (texel.ddx, texel.ddy) = (next(self)?, next(self)?),
                Operands::CONST_OFFSET | Operands::OFFSET => texel.offset = next(self)?,
                Operands::CONST_OFFSETS => texel.offsets = next(self)?,
                Operands::SAMPLE => texel.sample = next(self)?,
                Operands::MIN_LOD => texel.min_lod = next(self)?,
                Operands::MAKE_TEXEL_AVAILABLE | Operands::MAKE_TEXEL_VISIBLE => _ = next(self)?,
                Operands::NON_PRIVATE_TEXEL => self.qualify(image, &[Decoration::Coherent]),
                Operands::VOLATILE_TEXEL => self.qualify(image, &[Decoration::Volatile]),
                Operands::SIGN_EXTEND if numeric == Numeric::Sint => {}
                Operands::ZERO_EXTEND if numeric == Numeric::Uint => {}
                Operands::NONTEMPORAL => {}
                _ => refuse!("the image operand {bit:?} on an image of type {numeric:?}"),
            }
        }
        Ok(texel)
    }
}
