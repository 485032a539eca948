//! Where inputs and outputs lie: Vulkan's assignment of locations and components.

use rspirv::spirv::{BuiltIn, Decoration, Op, StorageClass};

use super::index::{Entry, Index};
use super::types::{Variable, deeper};
use super::words::{Inst, malformed};
use crate::shader::{Error, Numeric, Stage};

/// Devices have at most 64 locations; an attribute's must fit a byte.
const MAX_LOCATIONS: u32 = 256;
/// Far more scalars, vectors and aggregates than fit in those locations.
const MAX_PARTS: usize = 4096;

/// A scalar or a vector within an input or an output.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Leaf {
    /// Its type.
    pub ty: u32,
    pub numeric: Numeric,
    /// The width of a component.
    pub bits: u32,
    pub components: u32,
    /// Four times its location, plus its component.
    pub place: u32,
    /// The struct and the member of the variable's block that it lies in, whose decorations apply to it.
    pub member: Option<(u32, u32)>,
}

impl Leaf {
    /// The place of one of its components. Those of 64 bits take two places.
    pub fn place_of(&self, component: u32) -> u32 {
        self.place + component * self.bits.div_ceil(32)
    }
}

/// An input or an output that is not built in.
#[derive(Clone, Debug)]
pub(crate) struct Varying {
    pub variable: Variable,
    /// The length constant of the outer array, where that has an element for each vertex and takes no locations.
    pub vertices: Option<u32>,
    /// The type that takes the locations.
    pub ty: u32,
    pub per_patch: bool,
    /// In the order of a depth-first walk of `ty`.
    pub leaves: Vec<Leaf>,
}

impl Varying {
    /// The number by which stages ask each other about a place. Patches have locations of their own.
    pub fn slot(&self, place: u32) -> u16 {
        u16::from(self.per_patch) << 15 | place as u16
    }
}

impl<'a> Index<'a> {
    /// Whether `variable` or its members have a decoration.
    fn is_marked(&self, variable: Variable, decoration: Decoration) -> Result<bool, Error> {
        let ty = self.innermost(variable.ty)?;
        Ok(self.has(variable.id, decoration) || self.decoration(ty.word(1), Some(0), decoration).is_some())
    }

    /// Whether the input or output `variable` is an array with an element for each vertex.
    pub fn is_per_vertex(&self, variable: Variable, stage: Stage) -> Result<bool, Error> {
        let is_arrayed = match (stage, variable.class) {
            (Stage::TessControl, _) | (Stage::TessEval | Stage::Geometry, StorageClass::Input) => true,
            _ => self.has(variable.id, Decoration::PerVertexKHR),
        };
        let is_array = self.definition(variable.ty).op() == Op::TypeArray;
        let built_in = self.decoration(variable.id, None, Decoration::BuiltIn).and_then(BuiltIn::from_u32);
        let is_level = matches!(built_in, Some(BuiltIn::TessLevelOuter | BuiltIn::TessLevelInner));
        Ok(is_arrayed && is_array && !is_level && !self.is_marked(variable, Decoration::Patch)?)
    }

    /// The inputs or the outputs that `entry` lists, in order of id, but for the built-in ones. Vulkan matches all of
    /// them, whether or not the code uses them.
    pub fn listed_varyings(&self, entry: &Entry<'_>, stage: Stage, class: StorageClass) -> Result<Vec<Varying>, Error> {
        let (mut varyings, mut parts) = (Vec::new(), 0);
        for variable in entry.variables(self).into_iter().filter(|variable| variable.class == class) {
            varyings.extend(self.varying(variable, stage, &mut parts)?);
        }
        Ok(varyings)
    }

    fn varying(&self, variable: Variable, stage: Stage, parts: &mut usize) -> Result<Option<Varying>, Error> {
        if self.is_marked(variable, Decoration::BuiltIn)? {
            return Ok(None);
        }
        let outer = self.definition(variable.ty);
        let (vertices, ty) = if self.is_per_vertex(variable, stage)? {
            (Some(outer.word(3)), outer.word(2))
        } else {
            (None, variable.ty)
        };
        let mut layout = Layout {
            index: self,
            leaves: Vec::new(),
            location: self.decoration(variable.id, None, Decoration::Location),
            parts,
        };
        let component = self.decoration(variable.id, None, Decoration::Component).unwrap_or(0);
        layout.place(self.definition(ty), component, None, 0)?;
        let per_patch = self.is_marked(variable, Decoration::Patch)?;
        Ok(Some(Varying { variable, vertices, ty, per_patch, leaves: layout.leaves }))
    }

    /// The types of the members, elements or columns of `ty`, unless it is a scalar or a vector.
    pub fn parts(&self, ty: Inst<'a>) -> Result<Option<impl Iterator<Item = u32> + use<'a>>, Error> {
        let (types, count) = match ty.op() {
            Op::TypeStruct => (ty.tail(2), ty.tail(2).len() as u32),
            Op::TypeArray => (&ty.words[2..3], self.default_value(ty.word(3))?),
            Op::TypeMatrix => (&ty.words[2..3], ty.word(3)),
            _ => return Ok(None),
        };
        Ok(Some(types.iter().copied().cycle().take(count as usize)))
    }
}

struct Layout<'i, 'a> {
    index: &'i Index<'a>,
    leaves: Vec<Leaf>,
    /// The next free location, once one has been declared.
    location: Option<u32>,
    parts: &'i mut usize,
}

impl<'a> Layout<'_, 'a> {
    fn place(&mut self, ty: Inst<'a>, component: u32, member: Option<(u32, u32)>, depth: usize) -> Result<(), Error> {
        *self.parts += 1;
        if *self.parts > MAX_PARTS {
            return Err(Error::Limit { what: "parts in its inputs or outputs", limit: MAX_PARTS });
        }
        let Some(parts) = self.index.parts(ty)? else { return self.leaf(ty, component, member) };
        let id = ty.word(1);
        for (number, part) in (0..).zip(parts) {
            let (mut component, mut member) = (component, member);
            if ty.op() == Op::TypeStruct && member.is_none() {
                let declared = |decoration| self.index.decoration(id, Some(number), decoration);
                // The elements of an array of blocks follow each other, wherever the first one was put.
                let is_first = self.leaves.len() <= number as usize || depth == 0;
                self.location = declared(Decoration::Location).filter(|_| is_first).or(self.location);
                (component, member) = (declared(Decoration::Component).unwrap_or(0), Some((id, number)));
            }
            self.place(self.index.definition(part), component, member, deeper(depth)?)?;
        }
        Ok(())
    }

    fn leaf(&mut self, ty: Inst<'a>, component: u32, member: Option<(u32, u32)>) -> Result<(), Error> {
        let (scalar, components) = if ty.op() == Op::TypeVector { (ty.word(2), ty.word(3)) } else { (ty.word(1), 1) };
        let is_address = ty.op() == Op::TypePointer;
        let (numeric, bits) = if is_address { (Numeric::Uint, 64) } else { self.index.scalar(scalar)? };
        let Some(location) = self.location else { malformed!("an input or output has no location") };
        if location >= MAX_LOCATIONS {
            return Err(Error::Limit { what: "locations", limit: MAX_LOCATIONS as usize });
        }
        if !(1..=4).contains(&components) || component > 3 {
            malformed!("the input or output at location {location} does not fit its components");
        }
        let leaf = Leaf { ty: ty.word(1), numeric, bits, components, place: location * 4 + component, member };
        self.location = Some(leaf.place_of(components).div_ceil(4));
        self.leaves.push(leaf);
        Ok(())
    }
}
