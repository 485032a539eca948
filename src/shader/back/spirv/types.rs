//! Types and scalar constants, each written on first use.

use rspirv::spirv::{Decoration, Dim, ImageFormat, Op as S, StorageClass};

use super::{Id, Writer, text};
use crate::shader::{
    Dimension,
    back::needs::Needs,
    ir::{Compound, ImageType, ImageUse, Member, Scalar, Storage, Type},
};

pub(super) fn storage_class(storage: Storage) -> u32 {
    (match storage {
        Storage::Input => StorageClass::Input,
        Storage::Output => StorageClass::Output,
        Storage::Uniform => StorageClass::Uniform,
        Storage::Buffer => StorageClass::StorageBuffer,
        Storage::Push => StorageClass::PushConstant,
        Storage::Shared => StorageClass::Workgroup,
        Storage::Private => StorageClass::Private,
        Storage::Handle => StorageClass::UniformConstant,
        Storage::Texel => StorageClass::Image,
    }) as u32
}

impl Writer<'_> {
    #[inline(always)]
    pub(super) fn type_id(&mut self, ty: Type) -> Id {
        match self.out.type_ids[ty.index()] {
            0 => self.write_type(ty),
            id => id,
        }
    }

    #[inline(never)]
    fn write_type(&mut self, ty: Type) -> Id {
        let program = self.program;
        let id = match (ty.storage(), ty.scalar(), program.compound(ty)) {
            (Some(storage), ..) => {
                let pointee = self.type_id(ty.pointee());
                self.global(S::TypePointer, [storage_class(storage), pointee])
            }
            (_, Some(scalar), _) if ty.lanes() == 1 => self.write_scalar(scalar),
            (_, Some(scalar), _) => {
                let lane = self.type_id(scalar.into());
                self.global(S::TypeVector, [lane, ty.lanes() as u32])
            }
            (.., Some(compound)) => self.write_compound(compound),
            _ => self.global(S::TypeVoid, []),
        };
        self.out.type_ids[ty.index()] = id;
        id
    }

    /// Writes a global instruction whose result id comes first.
    fn global<const N: usize>(&mut self, opcode: S, operands: [u32; N]) -> Id {
        let id = self.fresh();
        self.out.globals.put_list(opcode, [id], operands);
        id
    }

    fn write_scalar(&mut self, scalar: Scalar) -> Id {
        self.need_scalar(scalar);
        match scalar {
            Scalar::Bool => self.global(S::TypeBool, []),
            _ if scalar.is_float() => self.global(S::TypeFloat, [scalar.bits()]),
            _ => self.global(S::TypeInt, [scalar.bits(), scalar.is_signed().into()]),
        }
    }

    fn write_compound(&mut self, compound: &Compound) -> Id {
        match *compound {
            Compound::Matrix { column, columns } => {
                let column = self.type_id(column);
                self.global(S::TypeMatrix, [column, columns.into()])
            }
            Compound::Array { element, length, stride } => {
                let element = self.type_id(element);
                let id = match length.map(|length| self.id(length)) {
                    Some(length) => self.global(S::TypeArray, [element, length]),
                    None => self.global(S::TypeRuntimeArray, [element]),
                };
                if stride != 0 {
                    self.out.decorations.put(S::Decorate, [id, Decoration::ArrayStride as u32, stride]);
                }
                id
            }
            Compound::Struct { ref name, ref members, block } => self.write_struct(name, members, block),
            // SPIR-V 1.6 has no combined texel buffer, and no sampler ever mattered to one.
            Compound::Combined(image) if image.dimension != Dimension::Buffer => {
                let image = self.image_type(image);
                self.global(S::TypeSampledImage, [image])
            }
            Compound::Image(image) | Compound::Combined(image) => self.image_type(image),
            Compound::Sampler => self.global(S::TypeSampler, []),
        }
    }

    fn write_struct(&mut self, name: &str, members: &[Member], block: bool) -> Id {
        let id = self.fresh();
        self.name(id, name);
        for (at, member) in (0..).zip(members) {
            self.type_id(member.ty);
            self.write_decorations(id, Some(at), &member.decorations);
            if !member.name.is_empty() {
                self.out.names.put_list(S::MemberName, [id, at], text(&member.name));
            }
        }
        let out = &mut *self.out;
        out.globals.put_list(S::TypeStruct, [id], members.iter().map(|member| out.type_ids[member.ty.index()]));
        if block {
            self.decorate(id, Decoration::Block);
        }
        id
    }

    pub(super) fn name(&mut self, id: Id, name: &str) {
        if !name.is_empty() {
            self.out.names.put_list(S::Name, [id], text(name));
        }
    }

    fn image_type(&mut self, image: ImageType) -> Id {
        if let Some(&(_, id)) = self.out.image_types.iter().find(|(known, _)| *known == image) {
            return id;
        }
        let (sampled, format) = match image.usage {
            ImageUse::Sampled => (true, ImageFormat::Unknown),
            ImageUse::Storage(format) => (false, format),
            ImageUse::Attachment => (false, ImageFormat::Unknown),
        };
        let dim = match image.dimension {
            _ if image.usage == ImageUse::Attachment => Dim::DimSubpassData,
            Dimension::D1 | Dimension::D1Array => Dim::Dim1D,
            Dimension::D2 | Dimension::D2Array | Dimension::D2Multisample | Dimension::D2MultisampleArray => Dim::Dim2D,
            Dimension::D3 => Dim::Dim3D,
            Dimension::Cube | Dimension::CubeArray => Dim::DimCube,
            Dimension::Buffer => Dim::DimBuffer,
        };
        self.need_image(image);
        let channel = self.type_id(Scalar::from(image.numeric).into());
        let [compare, arrayed, multisampled] =
            [image.compare, image.is_arrayed(), image.is_multisampled()].map(u32::from);
        let usage = if sampled { 1 } else { 2 };
        let id = self.global(S::TypeImage, [channel, dim as u32, compare, arrayed, multisampled, usage, format as u32]);
        self.out.image_types.push((image, id));
        id
    }

    /// The struct in which an instruction returns two results.
    pub(super) fn pair_type(&mut self, members: [Type; 2]) -> Id {
        let members = members.map(|member| self.type_id(member));
        if let Some(&(_, id)) = self.out.pair_types.iter().find(|(known, _)| *known == members) {
            return id;
        }
        let id = self.global(S::TypeStruct, members);
        self.out.pair_types.push((members, id));
        id
    }

    /// A scalar constant that the program has no value for.
    pub(super) fn constant(&mut self, ty: Type, bits: u64) -> Id {
        if let Some(&id) = self.out.constants.get(&(ty, bits)) {
            return id;
        }
        let id = self.write_constant(ty, bits, false);
        self.out.constants.insert((ty, bits), id);
        id
    }

    pub(super) fn write_constant(&mut self, ty: Type, bits: u64, specialized: bool) -> Id {
        let (type_id, id) = (self.type_id(ty), self.fresh());
        let [no, yes, number] = match specialized {
            false => [S::ConstantFalse, S::ConstantTrue, S::Constant],
            true => [S::SpecConstantFalse, S::SpecConstantTrue, S::SpecConstant],
        };
        let globals = &mut self.out.globals;
        match ty.scalar() {
            Some(Scalar::Bool) => globals.put(if bits == 0 { no } else { yes }, [type_id, id]),
            Some(Scalar::I8) => globals.put(number, [type_id, id, bits as i8 as u32]),
            Some(Scalar::I16) => globals.put(number, [type_id, id, bits as i16 as u32]),
            Some(Scalar::U64 | Scalar::I64 | Scalar::F64) => {
                globals.put(number, [type_id, id, bits as u32, (bits >> 32) as u32])
            }
            _ => globals.put(number, [type_id, id, bits as u32]),
        }
        id
    }
}
