//! The names of types and of their parts.

use super::{
    Writer,
    expression::LANES,
    put,
    text::{As, Piece, Span, Stem},
};
use crate::shader::{
    Dimension, Numeric,
    back::needs::Needs,
    ir::{Compound, ImageType, ImageUse, Member, Op, Scalar, Type, Value},
};

/// What is known of a compound type, and what has been written of a struct.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Known {
    /// Its name, once it is declared.
    name: Span,
    /// Where the names of its members start, once they have any.
    members: Option<u32>,
    pub has_specialized_length: bool,
}

/// The name of a scalar or a vector.
#[inline]
pub(super) fn simple_name(ty: Type) -> &'static str {
    macro_rules! names {
        ($($scalar:literal $prefix:literal),*) => {
            [$([$scalar, concat!($prefix, "vec2"), concat!($prefix, "vec3"), concat!($prefix, "vec4")]),*]
        };
    }
    const NAMES: [[&str; 4]; Scalar::ALL.len()] = names!(
        "bool" "b", "uint8_t" "u8", "int8_t" "i8", "uint16_t" "u16", "int16_t" "i16", "uint" "u", "int" "i",
        "uint64_t" "u64", "int64_t" "i64", "float16_t" "f16", "float" "", "double" "d"
    );
    ty.scalar().map_or("void", |scalar| NAMES[scalar as usize][ty.lanes() - 1])
}

impl<'a> Writer<'a> {
    /// Writes `ty`, or for an array the type of its innermost elements.
    pub(super) fn innermost_type(&mut self, ty: Type) {
        match self.program.compound(ty) {
            None => {
                if let Some(scalar) = ty.scalar().filter(|scalar| scalar.bits() != 32) {
                    self.need_scalar(scalar);
                }
                put!(self, simple_name(ty));
            }
            Some(&Compound::Matrix { column, columns }) => {
                column.scalar().into_iter().for_each(|scalar| self.need_scalar(scalar));
                let (prefix, rows) = (simple_name(column).split("vec").next(), column.lanes() as u32);
                put!(self, prefix, "mat", u32::from(columns), (rows != u32::from(columns)).then_some((b'x', rows)));
            }
            Some(&Compound::Array { element, .. }) => self.innermost_type(element),
            Some(Compound::Struct { block: true, .. }) => self.refuse("a whole block as a value"),
            Some(Compound::Struct { name, members, .. }) => put!(self, self.struct_name(ty, name, members)),
            Some(&Compound::Image(image)) => self.image_type(image, false),
            Some(&Compound::Combined(image)) => self.image_type(image, true),
            Some(Compound::Sampler) if self.is_vulkan() => put!(self, "sampler"),
            Some(Compound::Sampler) => self.refuse("a sampler without an image"),
        }
    }

    /// Writes the lengths of an array type, outermost first.
    pub(super) fn dimensions(&mut self, mut ty: Type) {
        while let Some(&Compound::Array { element, length, .. }) = self.program.compound(ty) {
            put!(self, b'[');
            match length.map(|length| (length, self.program.constant_bits(length))) {
                Some((_, Some(length))) => put!(self, length.min(i32::MAX as u64) as u32),
                Some((length, None)) if self.out.slots[length.index()].is_opaque => {
                    self.refuse("an array's length that is specialized by more than operators");
                }
                Some((length, None)) => self.subscript(length),
                None => {}
            }
            put!(self, b']');
            ty = element;
        }
    }

    /// Writes `T name[length]`.
    pub(super) fn declarator(&mut self, ty: Type, name: impl Piece) {
        self.innermost_type(ty);
        put!(self, b' ', name);
        self.dimensions(ty);
    }

    fn struct_name(&mut self, ty: Type, name: &str, members: &[Member]) -> Span {
        let number = ty.compound_index();
        if self.out.types[number].name.is_empty() {
            let name = self.spell(|this| put!(this, Stem(name), b't', number as u32));
            self.out.types[number].name = name;
            self.declare(|this| {
                if members.is_empty() {
                    this.refuse("a struct with no member");
                }
                put!(this, "struct ", name, " {\n");
                for (at, member) in members.iter().enumerate() {
                    let name = this.member_name(ty, at);
                    put!(this, "    ");
                    this.declarator(member.ty, name);
                    put!(this, ";\n");
                }
                put!(this, "};\n");
            });
        }
        self.out.types[number].name
    }

    /// The members of a struct. Any other type has none.
    #[inline]
    pub(super) fn members(&self, ty: Type) -> &'a [Member] {
        if let Some(Compound::Struct { members, .. }) = self.program.compound(ty) { members } else { &[] }
    }

    pub(super) fn member_name(&mut self, ty: Type, member: usize) -> Span {
        let first = self.out.types[ty.compound_index()].members.unwrap_or_else(|| {
            let first = self.out.members.len() as u32;
            for (at, member) in (0u32..).zip(self.members(ty)) {
                let name = self.spell(|this| match member.name.as_str() {
                    "" => put!(this, b'm', at),
                    name => put!(this, Stem(name), at),
                });
                self.out.members.push(name);
            }
            *self.out.types[ty.compound_index()].members.insert(first)
        });
        self.out.members[first as usize + member]
    }

    /// Writes what selects a fixed part of a value of type `ty`, and gives the part's type.
    #[inline(always)]
    pub(super) fn part(&mut self, ty: Type, number: u64) -> Type {
        // A constant past the end is undefined in the IR, but in GLSL it does not compile.
        if ty.is_simple() {
            self.out.code.push(&[b'.', LANES[number.min(ty.lanes() as u64 - 1) as usize]]);
            return ty.with_lanes(1);
        }
        self.part_of_compound(ty, number)
    }

    fn part_of_compound(&mut self, ty: Type, number: u64) -> Type {
        if let Some(member) = self.members(ty).get(number as usize) {
            put!(self, b'.', self.member_name(ty, number as usize));
            return member.ty;
        }
        let number = number.min(i32::MAX as u64) as u32;
        match self.program.fixed_count(ty) {
            Some(count) if number as usize >= count => put!(self, b'[', count.saturating_sub(1) as u32, b']'),
            // glslang checks against a specialized length's default, which the pipeline may raise, and takes a
            // computed length to be 1.
            None if number != 0
                && matches!(self.program.compound(ty), Some(Compound::Array { length: Some(_), .. })) =>
            {
                put!(self, b'[', self.hide(Type::I32, number), b']');
            }
            _ => put!(self, b'[', number, b']'),
        }
        self.program.part_type(ty, 0).unwrap_or(Type::VOID)
    }

    /// Writes what selects any part of a value of type `ty`, and gives the part's type.
    #[inline]
    pub(super) fn index(&mut self, ty: Type, index: Value) -> Type {
        let inst = self.program.inst(index);
        if inst.op == Op::Constant {
            return self.part(ty, inst.immediate);
        }
        put!(self, b'[');
        self.subscript(index);
        put!(self, b']');
        self.program.part_type(ty, 0).unwrap_or(Type::VOID)
    }

    fn subscript(&mut self, index: Value) {
        match self.program.type_of(index) {
            _ if self.is_invocation_id(index) => put!(self, "gl_InvocationID"),
            Type::U32 => put!(self, index),
            _ => put!(self, As(index, Type::I32)),
        }
    }

    fn image_type(&mut self, image: ImageType, has_sampler: bool) {
        self.need_image(image);
        // OpenGL has no texture without a sampler, and in Vulkan a texel buffer has no sampler.
        let has_sampler = !self.is_vulkan() || (has_sampler && image.dimension != Dimension::Buffer);
        let prefix = match image.numeric {
            Numeric::Float => "",
            Numeric::Uint => "u",
            Numeric::Sint => "i",
        };
        let kind = match image.usage {
            ImageUse::Sampled if has_sampler => "sampler",
            ImageUse::Sampled => "texture",
            ImageUse::Storage(_) => "image",
            ImageUse::Attachment => return put!(self, prefix, "subpassInput", image.is_multisampled().then_some("MS")),
        };
        let dimension = match image.dimension {
            Dimension::D1 => "1D",
            Dimension::D1Array => "1DArray",
            Dimension::D2 => "2D",
            Dimension::D2Array => "2DArray",
            Dimension::D3 => "3D",
            Dimension::Cube => "Cube",
            Dimension::CubeArray => "CubeArray",
            Dimension::Buffer => "Buffer",
            Dimension::D2Multisample => "2DMS",
            Dimension::D2MultisampleArray => "2DMSArray",
        };
        put!(self, prefix, kind, dimension, (image.compare && kind == "sampler").then_some("Shadow"));
    }
}
