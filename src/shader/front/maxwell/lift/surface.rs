//! Storage images. A raw access moves a texel's bits, so it asks the host for a view of unsigned integers.

use super::{Lifted, Lifter, descriptor::Element, emit, texture::Run};
use crate::shader::{
    Dimension::{self, *},
    Features, GuestQuestion, Numeric, TextureType,
    front::maxwell::decode::{Field, Instruction, Op},
    ir::{Compound, ImageFormat, ImageType, ImageUse, Scalar, Type, Value, format_numeric, storage_format},
};

/// A texel of a storage image.
struct Site {
    ty: ImageType,
    /// A pointer to the image.
    image: Value,
    coordinate: Value,
}

fn raw_type(dimension: Dimension, format: ImageFormat) -> ImageType {
    ImageType { usage: ImageUse::Storage(format), ..ImageType::sampled(dimension, Numeric::Uint) }
}

impl Lifter<'_, '_> {
    /// The type of an image that is reached through its own format. It takes the host's dimension if `any_dimension`.
    pub fn formatted_type(
        &mut self,
        element: Element,
        dimension: Dimension,
        any_dimension: bool,
        needs_format: bool,
    ) -> ImageType {
        let likeliest = TextureType { dimension, numeric: Numeric::Float };
        let told = self.asker.ask(GuestQuestion::Image(element.at), likeliest).texture().unwrap_or(likeliest);
        let format = if needs_format {
            let usual = [ImageFormat::Rgba8, ImageFormat::R32ui, ImageFormat::R32i][told.numeric as usize];
            storage_format(
                self.asker.ask(GuestQuestion::ImageFormat(element.at), crate::shader::ir::vulkan_format(usual)).0,
            )
        } else {
            ImageFormat::Unknown
        };
        // Where the two answers disagree, the format is the more exact.
        let numeric = format_numeric(format).unwrap_or(told.numeric);
        ImageType { numeric, ..raw_type(if any_dimension { told.dimension } else { dimension }, format) }
    }

    /// A pointer to a storage image.
    pub fn storage_image(&mut self, element: Element, ty: ImageType) -> Value {
        let ty = self.b.define(Compound::Image(ty));
        self.handle_descriptor(ty, element)
    }

    /// The texel that the instruction names. `raw` gives the format of a raw access, and the bytes of its texels.
    fn site(&mut self, i: &Instruction, raw: Option<(ImageFormat, u32)>) -> Lifted<Site> {
        const TO_EDGE: u32 = 1;
        let dimension =
            *[D1, Buffer, D1Array, D2, D2Array, D3].get(i.get(Field::Surface) as usize).ok_or_else(|| i.invalid())?;
        let element = self.handle(i, || i.get(Field::C))?.image();
        let ty = raw.map(|(format, _)| raw_type(dimension, format)).unwrap_or_else(|| {
            let feature =
                if i.op() == Op::Suld { Features::READ_WITHOUT_FORMAT } else { Features::WRITE_WITHOUT_FORMAT };
            self.formatted_type(element, dimension, false, !self.b.options().features.contains(feature))
        });
        let image = self.storage_image(element, ty);
        let size = match i.get(Field::Clamp) {
            0 => None,
            TO_EDGE => Some(self.b.load(image)).map(|image| self.b.image_size(image, None)),
            2 => {
                self.approximate(i, "does not trap outside its image");
                None
            }
            _ => return Err(i.invalid()),
        };
        let mut run = Run(i.get(Field::A));
        let coordinate = self.vector(ty.coordinates(), |lifter, axis| {
            let mut x = lifter.register(run.next(), Type::U32);
            if axis == ty.axes() {
                x = lifter.masked(x, 0xffff);
            } else if let (0, Some((_, bytes)), true) = (axis, raw, i.has(Field::Ba)) {
                x = emit!(lifter, sshr(x, (bytes.ilog2())));
            }
            size.map_or(x, |size| lifter.clamped_to_extent(x, size, axis))
        });
        self.note_cache_policy(i);
        Ok(Site { ty, image, coordinate })
    }

    /// The texel of a load or a store, and which channels the registers hold.
    fn transfer_site(&mut self, i: &Instruction) -> Lifted<(Site, u32)> {
        use ImageFormat::*;
        if !i.encodes(Field::Size) {
            return if i.has(Field::Rgba) { Ok((self.site(i, None)?, i.get(Field::Rgba))) } else { Err(i.invalid()) };
        }
        let bytes = i.bytes();
        let format = [R8ui, R16ui, R32ui, Rg32ui, Rgba32ui][bytes.ilog2() as usize];
        Ok((self.site(i, Some((format, bytes)))?, (1 << bytes.div_ceil(4)) - 1))
    }

    pub fn suld(&mut self, i: &Instruction) -> Lifted {
        let (site, mask) = self.transfer_site(i)?;
        let image = self.b.load(site.image);
        let texel = self.b.image_read(image, site.coordinate, None);
        self.set_channels(i, mask, |lifter, channel| {
            let value = lifter.b.extract(texel, channel);
            if i.is_signed_part() { lifter.field(value, 0, i.bytes() * 8, true) } else { value }
        })
    }

    pub fn sust(&mut self, i: &Instruction) -> Lifted {
        let (site, mask) = self.transfer_site(i)?;
        let (mut run, ty) = (Run(i.get(Field::D)), Type::from(Scalar::from(site.ty.numeric)));
        let value = self.vector(4, |lifter, channel| {
            let word = lifter.register(if mask >> channel & 1 != 0 { run.next() } else { super::RZ }, ty);
            if i.encodes(Field::Size) && i.bytes() < 4 { lifter.field(word, 0, i.bytes() * 8, false) } else { word }
        });
        let image = self.b.load(site.image);
        self.b.image_write(image, site.coordinate, None, value);
        Ok(())
    }

    /// `SUATOM` and `SURED`.
    pub fn suatom(&mut self, i: &Instruction) -> Lifted {
        const BY_DESCRIPTOR: u32 = 6;
        if i.is_wide_atomic() {
            return Err(i.unimplemented("64-bit atomics on images are not modelled"));
        }
        let site = self.site(i, Some((ImageFormat::R32ui, 4)))?;
        let mut kind = i.get(Field::AtomicType);
        if kind == BY_DESCRIPTOR || !i.encodes(Field::AtomicType) {
            let element = self.handle(i, || i.get(Field::C))?.image();
            let likeliest = TextureType { dimension: site.ty.dimension, numeric: Numeric::Uint };
            let told = self.asker.ask(GuestQuestion::Image(element.at), likeliest).texture().unwrap_or(likeliest);
            kind = u32::from(told.numeric == Numeric::Sint);
        }
        let pointer = self.b.texel_pointer(site.image, site.coordinate, None);
        let old = self.atomic(i, kind, pointer)?;
        self.set_channels(i, i.encodes(Field::D).into(), |_, _| old)
    }
}
