//! Describes a lowered program to the rest of the pipeline.

use crate::shader::{
    DescriptorClass, Dimension, ImageShape, Interface, Numeric, Primitive, Resource, Stage,
    ir::{Compound, Flags, ImageUse, Mode, Op, Program, Storage, Type, Value, vulkan_format},
};

impl Program {
    /// What the program reads and writes. Only after [`lower`](Self::lower) does that leave out what is unused.
    pub fn interface(&self) -> Interface {
        let mut interface = Interface {
            outputs: self.outputs.clone(),
            output_primitive: self.output_primitive(),
            subgroup_size: self.subgroup_size,
            ..Interface::default()
        };
        for (value, inst) in self.globals() {
            if inst.op == Op::SpecConstant {
                let bytes = if inst.ty == Type::BOOL { 4 } else { inst.ty.bits() / 8 };
                interface.spec_constants.push((inst.immediate as u32, bytes as u8));
            }
            let Some(variable) = self.declaration(value) else { continue };
            match (variable.storage, variable.location()) {
                (Storage::Input, Some(location)) if self.stage == Stage::Vertex => {
                    self.list_attributes(variable.ty, location, &mut interface.attributes);
                }
                (Storage::Output, Some(location)) if self.stage == Stage::Fragment => {
                    let is_array = self.element_or_self(variable.ty) != variable.ty;
                    let count = self.part_count(variable.ty).filter(|_| is_array).unwrap_or(1);
                    interface.color_outputs = interface.color_outputs.max(location.saturating_add(count as u32));
                }
                (Storage::Push, _) => {
                    interface.push_constant_bytes = self.extent(variable.ty, &[]).saturating_add(3) & !3;
                    interface.reads_runtime_data = self.runtime_data == Some(value);
                }
                _ => interface.resources.extend(self.resource(value)),
            }
        }
        Resource::merge_aliases(&mut interface.resources);
        interface.attributes.sort_by_key(|&(location, _)| location);
        interface.attributes.dedup_by_key(|&mut (location, _)| location);
        interface.spec_constants.sort_unstable();
        interface.spec_constants.dedup();
        interface
    }

    /// The class of descriptor that a variable needs, if it needs one.
    pub fn descriptor_class(&self, variable: Value) -> Option<DescriptorClass> {
        let variable = self.declaration(variable)?;
        Some(match (variable.storage, self.compound(self.element_or_self(variable.ty))?) {
            (Storage::Uniform, _) => DescriptorClass::UniformBuffer,
            (Storage::Buffer, _) => DescriptorClass::StorageBuffer,
            (_, Compound::Sampler) => DescriptorClass::Sampler,
            (_, compound @ (Compound::Image(image) | Compound::Combined(image))) => {
                match (image.usage, image.dimension) {
                    (ImageUse::Attachment, _) => DescriptorClass::InputAttachment,
                    (ImageUse::Storage(_), Dimension::Buffer) => DescriptorClass::StorageTexelBuffer,
                    (ImageUse::Storage(_), _) => DescriptorClass::StorageImage,
                    (ImageUse::Sampled, Dimension::Buffer) => DescriptorClass::UniformTexelBuffer,
                    (ImageUse::Sampled, _) if matches!(compound, Compound::Image(_)) => DescriptorClass::SampledImage,
                    (ImageUse::Sampled, _) => DescriptorClass::CombinedImageSampler,
                }
            }
            _ => return None,
        })
    }

    fn resource(&self, value: Value) -> Option<Resource> {
        let variable = self.declaration(value)?;
        let (binding, single) = (variable.binding?, self.element_or_self(variable.ty));
        let image = self.image_type(single).map(|image| ImageShape {
            dimension: image.dimension,
            numeric: image.numeric,
            compare: image.compare,
            format: if let ImageUse::Storage(format) = image.usage { vulkan_format(format) } else { 0 },
        });
        Some(Resource {
            set: binding.set,
            binding: binding.binding,
            class: self.descriptor_class(value)?,
            count: if single == variable.ty { 1 } else { self.fixed_count(variable.ty).unwrap_or(0) as u32 },
            source: binding.source,
            image,
            written: self.inst(value).flags.contains(Flags::WRITTEN),
        })
    }

    /// Lists each location that an attribute of type `ty` takes.
    fn list_attributes(&self, mut ty: Type, first: u32, attributes: &mut Vec<(u8, Numeric)>) {
        let mut locations = 1usize;
        while let (false, Some(part)) = (ty.is_simple(), self.part_type(ty, 0)) {
            (locations, ty) = (locations.saturating_mul(self.part_count(ty).unwrap_or(0)), part);
        }
        let numeric = match ty.scalar() {
            Some(scalar) if scalar.is_float() => Numeric::Float,
            Some(scalar) if scalar.is_signed() => Numeric::Sint,
            _ => Numeric::Uint,
        };
        // A vector of more than 128 bits takes two locations, and one attribute fills both.
        let step = ty.bits().div_ceil(128).max(1) as usize;
        attributes.extend((first..=u8::MAX.into()).step_by(step).take(locations).map(|at| (at as u8, numeric)));
    }

    fn output_primitive(&self) -> Option<Primitive> {
        if self.modes().contains(&Mode::PointMode) {
            return Some(Primitive::Points);
        }
        self.modes().iter().find_map(|mode| match mode {
            Mode::Output(primitive) => Some(*primitive),
            Mode::Isolines => Some(Primitive::Lines),
            Mode::Triangles | Mode::Quads => Some(Primitive::Triangles),
            _ => None,
        })
    }
}
