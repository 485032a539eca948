//! Declares variables: descriptors, push constants, inputs and outputs, and shared and private memory.

use rspirv::spirv::{Capability, ImageFormat};

use super::{
    Dialect, Writer, layout, put,
    text::{Indent, Piece, Span, Stem},
};
use crate::shader::{
    Source, Stage,
    back::needs::Needs,
    ir::{Binding, Compound, Decoration, Decorations, ImageUse, Member, Storage, Value, Variable},
};

/// How the text reaches into a variable.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) enum Shape {
    /// As the IR does.
    #[default]
    Plain,
    /// A block with one member that has no name. That member has the variable's name, and the block has none.
    Member,
    /// A built-in for each vertex, which is a member of the elements of `gl_in` or `gl_out`.
    PerVertex,
}

/// `text, ` if `number` is given.
fn layout_id(text: &'static str, number: impl Into<Option<u32>>) -> impl Piece {
    number.into().map(|number| ((text, " = "), (number, ", ")))
}

impl Writer<'_> {
    pub(super) fn declare_variables(&mut self) {
        let program = self.program;
        let writes = self.need_writes();
        for (value, _) in program.globals() {
            let Some(variable) = program.declaration(value) else { continue };
            self.need_narrow_storage(variable.storage, variable.ty);
            self.need_decorations(&variable.decorations, false);
            let name = match variable.built_in() {
                Some(built_in) => self.name_built_in(value, variable, built_in),
                None => self.name_variable(value, variable),
            };
            self.out.slots[value.index()].name = name;
            self.declare(|this| match variable.storage {
                _ if variable.built_in().is_some() => {}
                Storage::Input | Storage::Output => this.varying(variable, name),
                Storage::Shared | Storage::Private => this.own_memory(variable, name),
                _ => this.resource(value, variable, name, writes),
            });
            if let (Storage::Output, Some(initializer)) = (variable.storage, variable.initializer) {
                self.store(value, initializer);
            }
        }
        self.declare(Self::redeclare_built_ins);
    }

    fn need_decorations(&mut self, decorations: &[Decoration], is_member: bool) {
        for &decoration in decorations {
            if decoration != Decoration::Stream(0) {
                self.need_decoration(decoration, is_member);
            }
        }
    }

    fn name_variable(&mut self, value: Value, variable: &Variable) -> Span {
        // The stages of an OpenGL program share the names of their uniforms.
        let is_uniform = variable.storage.is_descriptor() || variable.storage == Storage::Push;
        let stage = is_uniform.then_some(b"vcegfk"[self.program.stage() as usize]);
        self.spell(|this| {
            match (variable.binding.map(|binding| binding.source), variable.storage) {
                _ if !variable.name.is_empty() => put!(this, Stem(&variable.name)),
                (Some(Source::Bank { bank, .. }), _) => put!(this, "bank", u32::from(bank), b'_'),
                (_, Storage::Input) => put!(this, "in", variable.location(), b'_'),
                (_, Storage::Output) => put!(this, "out", variable.location(), b'_'),
                (_, Storage::Push) => put!(this, "push_"),
                (_, Storage::Handle) => put!(this, "image_"),
                (_, Storage::Shared) => put!(this, "shared_"),
                (_, Storage::Private) => put!(this, "local_"),
                _ => put!(this, "buffer_"),
            }
            put!(this, stage, this.program.inst(value).immediate as u32);
        })
    }

    fn own_memory(&mut self, variable: &Variable, name: Span) {
        put!(self, (variable.storage == Storage::Shared).then_some("shared "));
        self.declarator(variable.ty, name);
        if let Some(initializer) = variable.initializer {
            put!(self, " = ");
            self.constant_in_full(initializer);
        }
        put!(self, ";\n");
    }

    /// Writes `layout(...) ` around what `write` writes, which ends in a comma, or nothing if that is empty.
    fn layout(&mut self, write: impl FnOnce(&mut Self)) {
        let start = self.out.code.len();
        put!(self, "layout(");
        let inside = self.out.code.len();
        write(self);
        if self.out.code.len() == inside {
            return self.out.code.truncate(start);
        }
        self.out.code.strip(", ");
        put!(self, ") ");
    }

    /// Whether a variable is an array with an element for each vertex.
    pub(super) fn is_per_vertex(&self, variable: &Variable) -> bool {
        let is_patch = |decorations: &Decorations| decorations.contains(&Decoration::Patch);
        let has_vertices = matches!(
            (self.program.stage(), variable.storage),
            (Stage::TessControl | Stage::TessEval | Stage::Geometry, Storage::Input)
                | (Stage::TessControl, Storage::Output)
        );
        let single = self.program.element_or_self(variable.ty);
        has_vertices
            && single != variable.ty
            && !is_patch(&variable.decorations)
            && !self.members(single).iter().any(|member| is_patch(&member.decorations))
    }

    /// Writes the qualifiers of an input or an output, or of a member of one.
    pub(super) fn varying_qualifiers(&mut self, storage: Storage, decorations: &[Decoration]) {
        let is_output = storage == Storage::Output;
        self.layout(|this| {
            for decoration in decorations {
                match *decoration {
                    Decoration::Location(number) => put!(this, layout_id("location", number)),
                    Decoration::Component(number) => put!(this, layout_id("component", number)),
                    Decoration::Index(number) => put!(this, layout_id("index", number)),
                    _ if !is_output => {}
                    Decoration::XfbBuffer(number) => put!(this, layout_id("xfb_buffer", number)),
                    Decoration::XfbStride(number) => put!(this, layout_id("xfb_stride", number)),
                    Decoration::Offset(number) => put!(this, layout_id("xfb_offset", number)),
                    Decoration::Stream(number) if this.has_streams => put!(this, layout_id("stream", number)),
                    _ => {}
                }
            }
        });
        let is_interpolated = self.program.stage() != if is_output { Stage::Fragment } else { Stage::Vertex };
        let has = |decoration| is_interpolated && decorations.contains(&decoration);
        let first_of =
            |choices: &[(Decoration, &'static str)]| choices.iter().find(|(d, _)| has(*d)).map(|&(_, word)| word);
        put!(self, (is_output && decorations.contains(&Decoration::Invariant)).then_some("invariant "));
        put!(self, first_of(&[(Decoration::Flat, "flat "), (Decoration::NoPerspective, "noperspective ")]));
        put!(self, decorations.contains(&Decoration::PerVertexKHR).then_some("pervertexEXT "));
        let places =
            [(Decoration::Patch, "patch "), (Decoration::Sample, "sample "), (Decoration::Centroid, "centroid ")];
        put!(self, first_of(&places));
    }

    /// Whether `variable` has later components of a location whose first variable has other scalars.
    fn shares_location_unlike(&self, variable: &Variable) -> bool {
        let program = self.program;
        let scalar = |variable: &Variable| program.element_or_self(variable.ty).scalar();
        let is_neighbour =
            |other: &&Variable| (other.storage, other.location()) == (variable.storage, variable.location());
        variable.decorations.iter().any(|decoration| matches!(decoration, Decoration::Component(1..)))
            && program.arrays.variables.iter().find(is_neighbour).is_some_and(|first| scalar(first) != scalar(variable))
    }

    fn varying(&mut self, variable: &Variable, name: Span) {
        let (program, storage) = (self.program, variable.storage);
        let is_per_vertex = self.is_per_vertex(variable);
        if self.shares_location_unlike(variable) {
            self.refuse("numbers of different types at one location");
        }
        // The stage knows how many vertices there are, and takes no other number.
        let ty = if is_per_vertex { program.element_or_self(variable.ty) } else { variable.ty };
        let name = (name, is_per_vertex.then_some("[]"));
        let (single, direction) = (program.element_or_self(ty), if storage == Storage::Input { "in " } else { "out " });
        let members = self.members(single);
        let is_block = matches!(program.compound(single), Some(Compound::Struct { block: true, .. }))
            || (!members.is_empty() && variable.location().is_none());

        // What only a whole block or a whole struct can have goes from the members to the variable.
        let mut decorations = variable.decorations.clone();
        for &decoration in members.iter().flat_map(|member| &member.decorations) {
            use Decoration::*;
            match decoration {
                BuiltIn(_) => self.refuse("a block of built-ins"),
                Patch => decorations.push(decoration),
                Flat | NoPerspective | Centroid | Sample if !is_block => decorations.push(decoration),
                _ => {}
            }
        }
        if !is_block {
            self.varying_qualifiers(storage, &decorations);
            put!(self, direction);
            self.declarator(ty, name);
            return put!(self, ";\n");
        }
        // And what only members can have goes the other way.
        let is_for_members = |decoration: &Decoration| {
            use Decoration::*;
            matches!(decoration, Flat | NoPerspective | Centroid | Sample | Invariant)
        };
        let (shared, own): (Decorations, Decorations) = decorations.into_iter().partition(is_for_members);
        self.varying_qualifiers(storage, &own);
        // OpenGL matches blocks by name, and stages agree only on locations.
        let location = members.iter().flat_map(|member| &member.decorations).chain(&own).find_map(|decoration| {
            if let Decoration::Location(location) = *decoration { Some(location) } else { None }
        });
        put!(self, direction, "Varyings", location, " {\n");
        for (at, member) in members.iter().enumerate() {
            let all = member.decorations.iter().chain(&shared);
            let decorations: Decorations = all.copied().filter(|&decoration| decoration != Decoration::Patch).collect();
            self.need_decorations(&decorations, true);
            put!(self, Indent);
            self.varying_qualifiers(storage, &decorations);
            let name = self.member_name(single, at);
            self.declarator(member.ty, name);
            put!(self, ";\n");
        }
        put!(self, "} ", name);
        self.dimensions(ty);
        put!(self, ";\n");
    }

    /// Declares a descriptor or the push constants, in a program that `writes` through some descriptor or through none.
    fn resource(&mut self, value: Value, variable: &Variable, name: Span, writes: bool) {
        let program = self.program;
        let single = program.element_or_self(variable.ty);
        let (usage, members) = (program.image_type(single).map(|image| image.usage), self.members(single));
        if let Some(Compound::Array { length: None, .. }) = program.compound(variable.ty) {
            self.need(Capability::RuntimeDescriptorArray);
        }
        self.layout(|this| {
            this.binding(variable.binding);
            match usage {
                _ if variable.storage != Storage::Handle => put!(this, this.packing(variable.storage, members), ", "),
                Some(ImageUse::Storage(format)) if format != ImageFormat::Unknown => this.format(format),
                _ => {}
            }
            for decoration in &variable.decorations {
                if let Decoration::InputAttachmentIndex(index) = *decoration {
                    put!(this, layout_id("input_attachment_index", index));
                }
            }
        });
        let is_storage = variable.storage == Storage::Buffer || matches!(usage, Some(ImageUse::Storage(_)));
        if is_storage {
            let all: Decorations =
                variable.decorations.iter().copied().chain(self.implied_access(value, writes)).collect();
            self.access_qualifiers(&all);
            // Only an image gains by being `writeonly`: it then needs no format.
            match usage {
                Some(_) if all.contains(&Decoration::NonReadable) => put!(self, "writeonly "),
                Some(ImageUse::Storage(ImageFormat::Unknown)) => self.require("GL_EXT_shader_image_load_formatted"),
                _ => {}
            }
        }
        put!(self, if variable.storage == Storage::Buffer { "buffer " } else { "uniform " });
        match members {
            _ if variable.storage == Storage::Handle => self.declarator(variable.ty, name),
            [] => self.refuse("a block with no member"),
            [only] if only.name.is_empty() && single == variable.ty => {
                self.out.slots[value.index()].shape = Shape::Member;
                put!(self, name, "_block { ");
                self.block_member(only, name, is_storage);
                put!(self, "; }");
            }
            _ => {
                put!(self, name, "_block {\n");
                for (at, member) in layout::in_order(members) {
                    let name = self.member_name(single, at);
                    put!(self, Indent);
                    self.block_member(member, name, is_storage);
                    put!(self, ";\n");
                }
                put!(self, "} ", name);
                self.dimensions(variable.ty);
            }
        }
        put!(self, b';');
        if let Some(Source::Handle { at, .. } | Source::Pointer { at, .. }) =
            variable.binding.map(|binding| binding.source)
        {
            put!(self, " // from bank ", u32::from(at.bank), ", byte ", u32::from(at.offset));
        }
        put!(self, b'\n');
    }

    /// Writes where a descriptor is bound, or with none the push constants.
    fn binding(&mut self, binding: Option<Binding>) {
        match (self.dialect, binding) {
            (Dialect::Vulkan, None) => put!(self, "push_constant, "),
            (Dialect::Vulkan, Some(Binding { set, binding, .. })) => {
                put!(self, layout_id("set", set), layout_id("binding", binding));
            }
            (Dialect::OpenGl(first), None) => put!(self, layout_id("binding", first.uniform_buffer)),
            (Dialect::OpenGl(first), Some(Binding { set, binding, .. })) => {
                let mut units = self.interface.resources.iter().zip(first.of(self.interface));
                let found = units.find(|(resource, _)| (resource.set, resource.binding) == (set, binding));
                put!(self, layout_id("binding", found.map(|(_, unit)| unit)));
            }
        }
    }

    fn format(&mut self, format: ImageFormat) {
        let name = match format {
            ImageFormat::R11fG11fB10f => "r11f_g11f_b10f".to_owned(),
            _ => format!("{format:?}").to_lowercase().replace("snorm", "_snorm").replace("10a2", "10_a2"),
        };
        put!(self, name.as_str(), ", ");
    }

    fn block_member(&mut self, member: &Member, name: Span, is_storage: bool) {
        self.layout(|this| {
            put!(this, layout_id("offset", member.offset().filter(|&offset| offset != 0)));
            put!(this, layout::is_row_major(this.program, member).then_some("row_major, "));
        });
        if is_storage {
            self.access_qualifiers(&member.decorations);
        }
        self.declarator(member.ty, name);
    }

    fn access_qualifiers(&mut self, decorations: &[Decoration]) {
        let has = |decoration| decorations.contains(&decoration);
        put!(self, has(Decoration::Coherent).then_some("coherent "), has(Decoration::Volatile).then_some("volatile "));
        put!(self, has(Decoration::Restrict).then_some("restrict "));
        // GLSL loads atomically by an operation that might write.
        put!(self, (has(Decoration::NonWritable) && !self.loads_atomically).then_some("readonly "));
    }
}
