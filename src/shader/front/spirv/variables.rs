//! Variables. Their decorations are [`Lifter::define`]'s to add.

use rspirv::spirv::{Decoration as D, Op as S, StorageClass};

use super::lifter::{Def, Lifter};
use super::reference::{Place, Reference, Root};
use super::{decorations, refuse};
use crate::shader::ir::{Compound, Decoration, ImageType, ImageUse, Storage, Type, Value, Variable, storage_format};
use crate::shader::reflect::{self, Inst, malformed};
use crate::shader::{DescriptorClass, Error, Resource};

impl<'a> Lifter<'_, 'a> {
    pub fn global_variable(&mut self, inst: Inst<'a>) -> Result<(), Error> {
        self.define(inst, |this| {
            let Some(variable) = this.index.variable(inst.word(2)) else {
                refuse!("the storage class {}", inst.word(3))
            };
            let initializer = inst.words.get(4).map(|&id| this.value(id)).transpose()?;
            let place = this.declare(variable, initializer)?;
            Ok(Reference::from(place).into())
        })
    }

    /// A variable of a function, at the start of one inlined call.
    pub fn local_variable(&mut self, inst: Inst<'a>) -> Result<(), Error> {
        let id = inst.word(2);
        self.define(inst, |this| {
            let Some(variable) = this.index.variable(id) else { refuse!("the storage class {}", inst.word(3)) };
            let ty = this.ty(variable.ty)?;
            Ok(match &this.defs[id as usize] {
                // Calls never overlap, so they share the memory.
                earlier @ Def::Reference(_) if !ty.is_simple() => earlier.clone(),
                _ => Reference::from(this.own_memory(id, ty, None)).into(),
            })
        })?;
        if let Some(&initializer) = inst.words.get(4) {
            let (pointer, value) = (self.reference(id)?, self.value(initializer)?);
            self.store(&pointer, value)?;
        }
        Ok(())
    }

    fn declare(&mut self, variable: reflect::Variable, initializer: Option<Value>) -> Result<Place, Error> {
        let id = variable.id;
        if let Some(resource) = self.index.resource(variable)? {
            let (storage, ty) = self.descriptor_type(variable, &resource)?;
            return Ok(
                self.place(id, Variable::new(storage, ty).bound(resource.set, resource.binding, resource.source))
            );
        }
        let (plain, decorated) = self.types(variable.ty)?;
        let innermost = self.index.innermost(variable.ty)?.word(1);
        let (storage, ty) = match variable.class {
            StorageClass::Private => {
                let place = self.own_memory(id, plain, initializer);
                if let Root::Register(register) = place.root {
                    self.private_registers.push(register);
                }
                return Ok(place);
            }
            StorageClass::Workgroup if initializer.is_some() => refuse!("workgroup memory with an initializer"),
            StorageClass::Workgroup if self.index.has(innermost, D::Block) => {
                refuse!("WorkgroupMemoryExplicitLayoutKHR")
            }
            StorageClass::Workgroup => (Storage::Shared, plain),
            StorageClass::PushConstant => (Storage::Push, decorated),
            StorageClass::Input => (Storage::Input, decorated),
            StorageClass::Output => (Storage::Output, decorated),
            class => refuse!("the storage class {class:?}"),
        };
        let place = if self.index.decoration(innermost, Some(0), D::BuiltIn).is_some() {
            // Transform feedback captures a member even if nothing writes it.
            for member in 0..self.index.definition(innermost).tail(2).len() as u32 {
                if storage == Storage::Output && self.index.decoration(innermost, Some(member), D::Offset).is_some() {
                    self.built_in(id, member)?;
                }
            }
            Place::new(Root::BuiltIns(id), ty)
        } else {
            self.place(id, Variable::new(storage, ty))
        };
        if let Some(value) = initializer {
            self.initialize_output(&place, value)?;
        }
        Ok(place)
    }

    /// Writes an output's initializer, since GLSL has no such thing.
    fn initialize_output(&mut self, place: &Place, value: Value) -> Result<(), Error> {
        if self.b.stage() == crate::shader::Stage::TessControl {
            refuse!("an initializer on an output of the tessellation control stage");
        }
        self.store(&place.clone().into(), value)
    }

    fn place(&mut self, id: u32, variable: Variable) -> Place {
        let ty = variable.ty;
        let variable = variable.named(self.name(id, None));
        Place::new(Root::Variable(self.b.variable(variable)), ty)
    }

    /// A variable that only this invocation sees: a register if it is a scalar or a vector.
    fn own_memory(&mut self, id: u32, ty: Type, initializer: Option<Value>) -> Place {
        if !ty.is_simple() {
            return self.place(id, Variable { initializer, ..Variable::new(Storage::Private, ty) });
        }
        let register = self.b.temporary(ty);
        if let Some(value) = initializer {
            self.b.write(register, value);
        }
        Place::new(Root::Register(register), ty)
    }

    fn descriptor_type(&mut self, variable: reflect::Variable, resource: &Resource) -> Result<(Storage, Type), Error> {
        let innermost = self.index.innermost(variable.ty)?;
        let (storage, element) = match (resource.class, resource.image) {
            (DescriptorClass::UniformBuffer, _) => (Storage::Uniform, self.types(innermost.word(1))?.1),
            (DescriptorClass::StorageBuffer, _) => (Storage::Buffer, self.types(innermost.word(1))?.1),
            (DescriptorClass::Sampler, _) => (Storage::Handle, self.b.define(Compound::Sampler)),
            (class, Some(shape)) => {
                let is_combined = innermost.op() == S::TypeSampledImage;
                let declared = if is_combined { self.index.definition(innermost.word(2)) } else { innermost };
                if self.ty(declared.word(2))?.bits() != 32 {
                    refuse!("an image whose channels are not of 32 bits");
                }
                let usage = match class {
                    DescriptorClass::InputAttachment => ImageUse::Attachment,
                    DescriptorClass::StorageImage | DescriptorClass::StorageTexelBuffer => {
                        ImageUse::Storage(storage_format(shape.format))
                    }
                    _ => ImageUse::Sampled,
                };
                let compare = self.usage.compared.contains(&variable.id);
                let image = ImageType { dimension: shape.dimension, numeric: shape.numeric, compare, usage };
                let has_sampler = class == DescriptorClass::CombinedImageSampler;
                (
                    Storage::Handle,
                    self.b.define(if has_sampler { Compound::Combined(image) } else { Compound::Image(image) }),
                )
            }
            (class, None) => refuse!("a descriptor of the class {class:?}"),
        };
        let outer = self.index.definition(variable.ty);
        if outer.at == innermost.at {
            return Ok((storage, element));
        }
        if outer.word(2) != innermost.word(1) {
            refuse!("an array of arrays of descriptors");
        }
        let length = outer.words.get(3).map(|&length| self.value(length)).transpose()?;
        Ok((storage, self.b.define(Compound::Array { element, length, stride: 0 })))
    }

    /// The variable for one member of a block of built-ins, which is an array if the block is. Producers declare
    /// members that they never use, and those would need features of the device.
    pub fn built_in(&mut self, block: u32, member: u32) -> Result<Value, Error> {
        if let Some(&known) = self.built_ins.get(&(block, member)) {
            return Ok(known);
        }
        let Some(declared) = self.index.variable(block) else { malformed!("%{block} is not a variable") };
        let members = self.index.innermost(declared.ty)?;
        let mut ty = self.ty(members.word(2 + member as usize))?;
        if let Some(&Compound::Array { length, .. }) = self.b.compound(self.ty(declared.ty)?) {
            ty = self.b.define(Compound::Array { element: ty, length, stride: 0 });
        }
        let storage = if declared.class == StorageClass::Input { Storage::Input } else { Storage::Output };
        let mut variable = Variable::new(storage, ty);
        variable.decorations = decorations::of(self.index, members.word(1), Some(member))?;
        let is_offset = |decoration: &Decoration| matches!(decoration, Decoration::Offset(_));
        let is_captured = storage == Storage::Output && variable.decorations.iter().any(is_offset);
        for shared in decorations::of(self.index, block, None)? {
            if !variable.decorations.contains(&shared) {
                variable.decorations.push(shared);
            }
        }
        if !is_captured {
            use Decoration::{Offset, XfbBuffer, XfbStride};
            variable.decorations.retain(|decoration| !matches!(decoration, Offset(_) | XfbBuffer(_) | XfbStride(_)));
        }
        let variable = self.b.variable(variable);
        self.built_ins.insert((block, member), variable);
        Ok(variable)
    }

    /// `variable` if its images are declared to `compare` depths or not as wanted, else a twin on the same binding
    /// that is. SPIR-V lets one image be sampled both ways; the IR, like GLSL, does not.
    pub fn comparing(&mut self, variable: Value, compare: bool) -> Value {
        let Some(declaration) = self.b.declaration(variable) else { return variable };
        let (element, length) = match self.b.compound(declaration.ty) {
            Some(&Compound::Array { element, length, .. }) => (element, Some(length)),
            _ => (declaration.ty, None),
        };
        let element = match self.b.compound(element) {
            Some(&Compound::Image(image)) if image.compare != compare => {
                Compound::Image(ImageType { compare, ..image })
            }
            Some(&Compound::Combined(image)) if image.compare != compare => {
                Compound::Combined(ImageType { compare, ..image })
            }
            _ => return variable,
        };
        if let Some(&twin) = self.twins.get(&variable) {
            return twin;
        }
        let mut twin = declaration.clone();
        let element = self.b.define(element);
        twin.ty = length.map_or(element, |length| self.b.define(Compound::Array { element, length, stride: 0 }));
        let twin = self.b.variable(twin);
        self.twins.insert(variable, twin);
        twin
    }
}
