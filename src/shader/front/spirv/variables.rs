//! Variables. Their decorations are [`Lifter::define`]'s to add.

use rspirv::spirv::{BuiltIn, Decoration as D, MemorySemantics, Op as S, Scope, StorageClass};

use super::lifter::{Def, Lifter};
use super::reference::{Place, Reference, Root};
use super::{decorations, refuse};
use crate::shader::ir::{
    Barrier, Compound, Decoration, ImageType, ImageUse, Storage, Type, Value, Variable, storage_format,
};
use crate::shader::reflect::{self, Entry, Inst, malformed};
use crate::shader::{DescriptorClass, Error, Resource, Stage};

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
                _ if ty == Type::VOID => Def::Nothing,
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
        if self.index.decoration(innermost, Some(0), D::BuiltIn).is_none() {
            return Ok(self.place(id, Variable::new(storage, ty)));
        }
        // Transform feedback captures a member even if nothing writes it.
        for member in 0..self.index.definition(innermost).tail(2).len() as u32 {
            if storage == Storage::Output && self.index.decoration(innermost, Some(member), D::Offset).is_some() {
                self.built_in(id, member)?;
            }
        }
        Ok(Place::new(Root::BuiltIns(id), ty))
    }

    /// Writes the outputs' initializers, since GLSL has no such thing.
    pub fn initialize_outputs(&mut self, entry: &Entry<'_>) -> Result<(), Error> {
        let mut is_shared = false;
        for variable in entry.variables(self.index).into_iter().filter(|found| found.class == StorageClass::Output) {
            let Some(&initializer) = self.index.definition(variable.id).words.get(4) else { continue };
            let (output, value) = (self.reference(variable.id)?, self.value(initializer)?);
            if self.b.stage() == Stage::TessControl {
                is_shared = true;
                self.initialize_share(variable, &output, value)?;
            } else {
                self.store(&output, value)?;
            }
        }
        if is_shared {
            let (execution, memory) = (Some(Scope::Workgroup), Scope::Invocation);
            self.b.barrier(Barrier { execution, memory, semantics: MemorySemantics::empty() });
        }
        Ok(())
    }

    /// The invocations of a patch share its outputs. Each may write only its own vertex, and the first does the rest.
    fn initialize_share(&mut self, variable: reflect::Variable, output: &Reference, value: Value) -> Result<(), Error> {
        let invocation = self.b.built_in(Storage::Input, BuiltIn::InvocationId, Type::I32);
        let invocation = self.b.load(invocation);
        if self.index.is_per_vertex(variable, Stage::TessControl)? {
            let all = Variable { initializer: Some(value), ..Variable::new(Storage::Private, self.b.type_of(value)) };
            let (all, vertex) = (self.b.variable(all), self.descend(output, &[invocation])?);
            let own = self.b.load_at(all, &[invocation]);
            return self.store(&vertex, own);
        }
        let zero = self.b.u32(0);
        let is_first = self.b.ieq(invocation, zero);
        self.b.begin_if(is_first);
        self.store(output, value)?;
        self.b.end_if();
        Ok(())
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
