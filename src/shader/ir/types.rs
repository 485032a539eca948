//! Types. Scalars, vectors and pointers are arithmetic on a 16-bit handle; only compound types are looked up.

use super::{Decorations, ImageType, Storage, Value};
use crate::shader::Numeric;

/// The type of one lane.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[allow(missing_docs, reason = "the names say it all")]
pub enum Scalar {
    Bool,
    U8,
    I8,
    U16,
    I16,
    U32,
    I32,
    U64,
    I64,
    F16,
    F32,
    F64,
}

impl Scalar {
    /// Every scalar, in order of declaration.
    pub const ALL: [Self; 12] = {
        use Scalar::*;
        [Bool, U8, I8, U16, I16, U32, I32, U64, I64, F16, F32, F64]
    };

    /// Its width; 1 for a boolean.
    #[inline]
    pub const fn bits(self) -> u32 {
        [1, 8, 8, 16, 16, 32, 32, 64, 64, 16, 32, 64][self as usize]
    }

    /// Whether it is a float.
    #[inline]
    pub const fn is_float(self) -> bool {
        matches!(self, Self::F16 | Self::F32 | Self::F64)
    }

    /// Whether it is an integer, signed or not.
    #[inline]
    pub const fn is_integer(self) -> bool {
        !self.is_float() && !matches!(self, Self::Bool)
    }

    /// Whether it is a signed integer.
    #[inline]
    pub const fn is_signed(self) -> bool {
        matches!(self, Self::I8 | Self::I16 | Self::I32 | Self::I64)
    }
}

impl From<Numeric> for Scalar {
    fn from(numeric: Numeric) -> Self {
        match numeric {
            Numeric::Float => Self::F32,
            Numeric::Uint => Self::U32,
            Numeric::Sint => Self::I32,
        }
    }
}

/// A type. Equal types of one program have equal handles.
///
/// The low 12 bits number a scalar, a vector or a compound type. The high 4 make it a pointer to that.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Type(u16);

#[allow(missing_docs, reason = "the names say it all")]
impl Type {
    pub const BOOL: Self = Self::vector(Scalar::Bool, 1);
    pub const U32: Self = Self::vector(Scalar::U32, 1);
    pub const U32X2: Self = Self::vector(Scalar::U32, 2);
    pub const U32X3: Self = Self::vector(Scalar::U32, 3);
    pub const U32X4: Self = Self::vector(Scalar::U32, 4);
    pub const I32: Self = Self::vector(Scalar::I32, 1);
    pub const U64: Self = Self::vector(Scalar::U64, 1);
    pub const I64: Self = Self::vector(Scalar::I64, 1);
    pub const F16: Self = Self::vector(Scalar::F16, 1);
    pub const F16X2: Self = Self::vector(Scalar::F16, 2);
    pub const F32: Self = Self::vector(Scalar::F32, 1);
    pub const F32X2: Self = Self::vector(Scalar::F32, 2);
    pub const F32X3: Self = Self::vector(Scalar::F32, 3);
    pub const F32X4: Self = Self::vector(Scalar::F32, 4);
    pub const F64: Self = Self::vector(Scalar::F64, 1);
}

impl Type {
    /// The type of an instruction that has no result.
    pub const VOID: Self = Self(4 * Scalar::ALL.len() as u16);
    /// The most compound types that a program may have.
    pub const MAX_COMPOUNDS: usize = 4000;
    const FIRST_COMPOUND: u16 = Self::VOID.0 + 1;
    const STORAGE_SHIFT: u32 = 12;

    /// A vector of 2 to 4 lanes, or for 1 the scalar itself. Any other count gives [`Type::VOID`].
    #[inline]
    pub const fn vector(scalar: Scalar, lanes: usize) -> Self {
        if matches!(lanes, 1..=4) { Self((scalar as u16) << 2 | (lanes as u16 - 1)) } else { Self::VOID }
    }

    /// The type of each lane, if this is a scalar or a vector.
    #[inline]
    pub fn scalar(self) -> Option<Scalar> {
        Scalar::ALL.get(usize::from(self.0 >> 2)).copied()
    }

    /// Whether this is a scalar or a vector.
    #[inline]
    pub const fn is_simple(self) -> bool {
        self.0 < Self::VOID.0
    }

    /// 1 for a scalar, 2 to 4 for a vector, 0 for anything else.
    #[inline]
    pub const fn lanes(self) -> usize {
        if self.is_simple() { (self.0 & 3) as usize + 1 } else { 0 }
    }

    /// The size of a scalar or a vector in bits; 0 for anything else.
    #[inline]
    pub fn bits(self) -> u32 {
        self.scalar().map_or(0, |scalar| scalar.bits() * self.lanes() as u32)
    }

    /// Whether this is a scalar or a vector of 32 bits in all.
    #[inline]
    pub(crate) const fn is_word(self) -> bool {
        const WORDS: u64 = {
            let (mut words, mut at) = (0, 0);
            while at < Type::VOID.0 as usize {
                words |= ((Scalar::ALL[at / 4].bits() * (at as u32 % 4 + 1) == 32) as u64) << at;
                at += 1;
            }
            words
        };
        self.is_simple() && WORDS >> self.0 & 1 != 0
    }

    /// The same scalar with another number of lanes.
    #[inline]
    pub fn with_lanes(self, lanes: usize) -> Self {
        self.scalar().map_or(Self::VOID, |scalar| Self::vector(scalar, lanes))
    }

    /// The same number of lanes of another scalar.
    #[inline]
    pub const fn with_scalar(self, scalar: Scalar) -> Self {
        Self::vector(scalar, self.lanes())
    }

    /// A pointer to this type. There are no pointers to pointers.
    #[inline]
    pub const fn pointer(self, storage: Storage) -> Self {
        Self(self.pointee().0 | (storage as u16 + 1) << Self::STORAGE_SHIFT)
    }

    /// Where a pointer points, if this is one.
    #[inline]
    pub fn storage(self) -> Option<Storage> {
        Storage::ALL.get(usize::from(self.0 >> Self::STORAGE_SHIFT).wrapping_sub(1)).copied()
    }

    /// What a pointer points to. Any other type gives itself.
    #[inline]
    pub const fn pointee(self) -> Self {
        Self(self.0 & ((1 << Self::STORAGE_SHIFT) - 1))
    }

    /// A small number that differs for each type of a program, for side tables.
    #[inline]
    pub const fn index(self) -> usize {
        self.0.rotate_right(Self::STORAGE_SHIFT) as usize
    }

    pub(crate) const fn of_compound(index: usize) -> Self {
        Self(Self::FIRST_COMPOUND + index as u16)
    }

    /// Its place among the program's compound types; far past their end if it is not one.
    #[inline]
    pub(crate) const fn compound_index(self) -> usize {
        self.0.wrapping_sub(Self::FIRST_COMPOUND) as usize
    }
}

impl From<Scalar> for Type {
    #[inline]
    fn from(scalar: Scalar) -> Self {
        Self::vector(scalar, 1)
    }
}

/// A type that is neither a scalar, a vector nor a pointer.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Compound {
    /// Columns of floats.
    Matrix {
        /// The vector type of each column.
        column: Type,
        /// From 2 to 4.
        columns: u8,
    },
    /// Elements of one type.
    Array {
        /// Their type.
        element: Type,
        /// An integer constant, specialized or not, or `None` where the bound resource decides.
        length: Option<Value>,
        /// Bytes from one element to the next in a buffer; 0 elsewhere.
        stride: u32,
    },
    /// Members of any types.
    Struct {
        /// Its members.
        members: Vec<Member>,
        /// A name for people to read, or nothing.
        name: String,
        /// Whether it is the whole of a buffer, of the push constants or of an interface block.
        block: bool,
    },
    /// An image without a sampler.
    Image(ImageType),
    /// An image with its sampler.
    Combined(ImageType),
    /// A sampler.
    Sampler,
}

impl Compound {
    /// The types that it is made of: its column, its element or each of its members.
    pub fn parts(&self) -> impl Iterator<Item = Type> {
        let (repeated, members) = match self {
            Self::Matrix { column: part, .. } | Self::Array { element: part, .. } => (Some(*part), &[][..]),
            Self::Struct { members, .. } => (None, &members[..]),
            Self::Image(_) | Self::Combined(_) | Self::Sampler => (None, &[][..]),
        };
        repeated.into_iter().chain(members.iter().map(|member| member.ty))
    }
}

/// A member of a struct.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Member {
    /// A name for people to read, or nothing.
    pub name: String,
    /// Its type.
    pub ty: Type,
    /// Its place and qualifiers.
    pub decorations: Decorations,
}

impl Member {
    /// Where it is in a buffer, if it has a place in one.
    pub fn offset(&self) -> Option<u32> {
        self.decorations.iter().find_map(|d| if let super::Decoration::Offset(at) = *d { Some(at) } else { None })
    }

    /// A member of a buffer, `offset` bytes in.
    pub fn at(offset: u32, ty: Type) -> Self {
        Self { name: String::new(), ty, decorations: Decorations::from_iter([super::Decoration::Offset(offset)]) }
    }
}
