//! Rewrites SPIR-V so that the same code gives the same bytes, wherever it is and in whichever module.
//!
//! Ids are what make equal code differ, so none is written as its number where that can be helped:
//!
//! - A result is predicted to be the next id that has no definition yet.
//! - A value in a function is named by how many definitions ago it was made.
//! - A type, constant or variable is named by a hash of its declaration, which is the same in every module.
//!
//! Any words come back exactly. A wrong guess about an instruction's operands costs only size.

use crate::store::{record::MAX_PAYLOAD, varint};

const MAGIC: u32 = 0x0723_0203;
const HEADER_WORDS: usize = 5;
const FUNCTION: u32 = 54;

/// Which operands of an instruction are ids. The rest are literals.
#[derive(Clone, Copy)]
struct Shape {
    typed: bool,
    defines: bool,
    /// A bit for each of the operands after the result. The last bit stands for all later ones too.
    ids: u8,
}

impl Shape {
    /// This is part of the format, so it is not taken from a grammar that grows.
    const fn of(opcode: u32) -> Self {
        let (typed, defines, ids) = match opcode {
            // Names, execution modes, decorations and OpSelectionMerge.
            5 | 6 | 8 | 16 | 71 | 72 | 247 => (false, false, 0b1),
            // OpEntryPoint, if its name is "main".
            15 => (false, false, 0b1111_0010),
            0 | 2..=4 | 9 | 10 | 14 | 17 | 330 => (false, false, 0),
            // OpString, OpExtInstImport, scalar types, OpDecorationGroup and OpLabel.
            7 | 11 | 19..=22 | 26 | 73 | 248 => (false, true, 0),
            // Vector, matrix and image types.
            23..=25 => (false, true, 0b1),
            27..=30 | 33 => (false, true, !0),
            // OpTypePointer.
            32 => (false, true, 0b10),
            // OpExtInst.
            12 => (true, true, !0b10),
            // Scalar constants.
            43 | 50 => (true, true, 0),
            // OpSpecConstantOp, OpFunction and OpVariable.
            52 | 54 | 59 => (true, true, !0b1),
            // OpLoad and OpCompositeExtract.
            61 | 81 => (true, true, 0b1),
            // OpStore, OpCopyMemory, OpLoopMerge and OpSwitch.
            62 | 63 | 246 | 251 => (false, false, 0b11),
            // OpVectorShuffle and OpCompositeInsert.
            79 | 82 => (true, true, 0b11),
            // Image reads, whose mask follows two ids or three.
            87 | 88 | 91 | 92 | 95 | 98 => (true, true, !0b100),
            89 | 90 | 93 | 94 | 96 | 97 => (true, true, !0b1000),
            // OpImageWrite.
            99 => (false, false, !0b1000),
            // The ends of functions and blocks, group decorations, geometry output, barriers and OpAtomicStore.
            56 | 74 | 75 | 218..=221 | 224 | 225 | 228 | 249 | 250 | 252..=255 | 4416 | 5380 => (false, false, !0),
            _ => (true, true, !0),
        };
        Self { typed, defines, ids }
    }
}

/// The shapes of the opcodes that nearly all code uses.
static SHAPES: [Shape; 256] = {
    let (mut shapes, mut opcode) = ([Shape::of(0); 256], 0);
    while opcode < shapes.len() {
        shapes[opcode] = Shape::of(opcode as u32);
        opcode += 1;
    }
    shapes
};

/// An instruction of `length` words that is too short for the result that we expect has none.
#[inline]
fn shape(opcode: u32, length: u32) -> Shape {
    let shape = SHAPES.get(opcode as usize).copied().unwrap_or_else(|| Shape::of(opcode));
    let fits = length > u32::from(shape.typed) + u32::from(shape.defines);
    if fits { shape } else { Shape { typed: false, defines: false, ids: 0 } }
}

// An id is coded as one number. Those below `RECENT` count definitions back; then come the slots of declarations,
// the types' first so that they take one byte; all above are offsets from the last id coded that way.
const RECENT: u32 = 64;
const TYPE_SLOTS: u32 = 63;
const SLOTS: u32 = 2048;
const FAR: u32 = RECENT + SLOTS;

/// Ids from here on are coded by number alone.
const TRACKED_IDS: u32 = 1 << 22;

/// What both directions know of the module so far.
struct Model {
    /// For each id, 0 while it has no definition, and then a hash of its declaration or 1.
    hashes: Vec<u16>,
    slots: [u32; SLOTS as usize],
    /// The latest values of functions, as a ring.
    recent: [u32; RECENT as usize],
    defined: u32,
    last_result: u32,
    last_far: u32,
    in_functions: bool,
}

impl Model {
    fn new(bound: u32, words: usize) -> Self {
        let ids = (bound.min(TRACKED_IDS) as usize).min(4 * words);
        Self {
            hashes: vec![0; ids],
            slots: [0; _],
            recent: [0; _],
            defined: 0,
            last_result: 0,
            last_far: 0,
            in_functions: false,
        }
    }

    #[inline]
    fn expected_result(&self) -> u32 {
        let next = self.last_result.wrapping_add(1);
        let taken = self.hashes.get(next as usize..).unwrap_or_default().iter().take(64).take_while(|&&hash| hash != 0);
        next.wrapping_add(taken.count() as u32)
    }

    /// Notes the definition that `instruction` makes.
    #[inline]
    fn define(&mut self, instruction: &[u32], shape: Shape) {
        let result = instruction[1 + usize::from(shape.typed)];
        self.last_result = result;
        self.in_functions |= instruction[0] & 0xffff == FUNCTION;
        self.defined = self.defined.wrapping_add(1);
        self.recent[(self.defined % RECENT) as usize] = result;
        let hash = if self.in_functions { 1 } else { self.declare(instruction, shape, result) };
        if let Some(known) = self.hashes.get_mut(result as usize) {
            *known = hash;
        }
    }

    fn declare(&mut self, instruction: &[u32], shape: Shape, result: u32) -> u16 {
        let hash_of = |id: u32| u32::from(self.hashes.get(id as usize).copied().unwrap_or(0));
        let (front, operands) = instruction.split_at(2 + usize::from(shape.typed));
        let mix = |hash: u32, word: u32| (hash.rotate_left(13) ^ word).wrapping_mul(0x9e37_79b1);
        let mut hash = mix(mix(0, front[0]), if shape.typed { hash_of(front[1]) } else { 0 });
        for (&word, is_id) in operands.iter().zip(id_flags(shape)) {
            hash = mix(hash, if is_id { hash_of(word) } else { word });
        }
        let hash = ((hash >> 16) as u16).max(2);
        if let Some(free) = probe(hash, !shape.typed).find(|&slot| self.slots[slot] == 0) {
            self.slots[free] = result;
        }
        hash
    }

    fn code_of(&mut self, id: u32) -> Option<u32> {
        let hash = self.hashes.get(id as usize).copied().unwrap_or(0);
        let slot = (hash > 1).then(|| probe(hash, true).chain(probe(hash, false)).find(|&slot| self.slots[slot] == id));
        let back = || (0..RECENT).find(|&back| self.id_back(back) == id);
        slot.flatten().map(|slot| RECENT + slot as u32).or_else(back).or_else(|| {
            let offset = zigzag(id.wrapping_sub(self.far_base()));
            self.last_far = id;
            offset.checked_add(FAR)
        })
    }

    #[inline]
    fn id_of(&mut self, code: u32) -> u32 {
        if code < RECENT {
            self.id_back(code)
        } else if code < FAR {
            self.slots[(code - RECENT) as usize]
        } else {
            self.last_far = self.far_base().wrapping_add(unzigzag(code - FAR));
            self.last_far
        }
    }

    fn far_base(&self) -> u32 {
        if self.in_functions { self.last_result } else { self.last_far }
    }

    fn id_back(&self, back: u32) -> u32 {
        self.recent[(self.defined.wrapping_sub(back) % RECENT) as usize]
    }
}

/// The slots that a declaration may take, in order. Equal declarations, as many variables are, take the next free.
fn probe(hash: u16, is_type: bool) -> impl Iterator<Item = usize> {
    let first = (0..if is_type { 4 } else { 0 }).map(move |step| (u32::from(hash) + step) % TYPE_SLOTS);
    first
        .chain((0..32).map(move |step| TYPE_SLOTS + (u32::from(hash) + step) % (SLOTS - TYPE_SLOTS)))
        .map(|slot| slot as usize)
}

fn id_flags(shape: Shape) -> impl Iterator<Item = bool> {
    std::iter::successors(Some(shape.ids as i8), |bits| Some(bits >> 1)).map(|bits| bits & 1 != 0)
}

fn zigzag(difference: u32) -> u32 {
    difference << 1 ^ (difference as i32 >> 31) as u32
}

fn unzigzag(code: u32) -> u32 {
    code >> 1 ^ (code & 1).wrapping_neg()
}

/// Gives one byte, and after it the payload as it was if that is 0. Otherwise it is 1 more than the number of plain
/// bytes that come before a rewritten module, as when guest code is itself SPIR-V under a short header.
pub(super) fn pack(payload: &[u8]) -> Vec<u8> {
    let start = payload.windows(4).take(usize::from(u8::MAX)).position(|word| word == MAGIC.to_le_bytes());
    let rewritten =
        start.and_then(|start| pack_module(&payload[start..], [&[start as u8 + 1], &payload[..start]].concat()));
    rewritten.filter(|packed| packed.len() <= payload.len()).unwrap_or_else(|| [&[0], payload].concat())
}

pub(super) fn unpack(packed: &[u8]) -> Option<Vec<u8>> {
    let (&mark, rest) = packed.split_first()?;
    let Some(start) = mark.checked_sub(1) else { return Some(rest.to_vec()) };
    let (plain, module) = rest.split_at_checked(start.into())?;
    Some([plain, bytemuck::cast_slice(&unpack_module(module)?)].concat())
}

/// `None` if the bytes are not a row of instructions.
fn pack_module(module: &[u8], mut out: Vec<u8>) -> Option<Vec<u8>> {
    let (words, []) = module.as_chunks::<4>() else { return None };
    let words: Vec<_> = words.iter().copied().map(u32::from_le_bytes).collect();
    let (header, mut rest) = words.split_first_chunk::<HEADER_WORDS>()?;
    out.reserve(module.len() / 2);
    [words.len() as u32].iter().chain(header).for_each(|&word| varint::write(&mut out, word));
    let mut model = Model::new(header[3], words.len());
    while let Some(&first) = rest.first() {
        let (length, opcode) = (first >> 16, first & 0xffff);
        let shape = shape(opcode, length);
        let instruction = rest.split_off(..length as usize)?;
        let mut operands = instruction.get(1..)?;
        let expected = model.expected_result();
        let ty = if shape.typed { Some(*operands.split_off_first()?) } else { None };
        let result = if shape.defines { *operands.split_off_first()? } else { expected };
        varint::write(&mut out, opcode);
        varint::write(&mut out, length << 1 | u32::from(result != expected));
        if result != expected {
            varint::write(&mut out, zigzag(result.wrapping_sub(expected)));
        }
        for (word, is_id) in ty.map(|ty| (ty, true)).into_iter().chain(operands.iter().copied().zip(id_flags(shape))) {
            varint::write(&mut out, if is_id { model.code_of(word)? } else { word });
        }
        if shape.defines {
            model.define(instruction, shape);
        }
    }
    Some(out)
}

/// The words are little-endian.
fn unpack_module(mut packed: &[u8]) -> Option<Vec<u32>> {
    let count = varint::read(&mut packed)? as usize;
    let mut words = vec![0; Some(count).filter(|&count| count <= (2 * packed.len()).min(MAX_PAYLOAD / 4))?];
    let mut next = || varint::read(&mut packed);
    let (header, mut rest) = words.split_first_chunk_mut::<HEADER_WORDS>()?;
    header.iter_mut().try_for_each(|word| next().map(|value| *word = value))?;
    let mut model = Model::new(header[3], count);
    while !rest.is_empty() {
        let (opcode, flagged) = (next()?, next()?);
        let shape = shape(opcode, flagged >> 1);
        let instruction = rest.split_off_mut(..(flagged >> 1) as usize)?;
        let (first, mut operands) = instruction.split_first_mut()?;
        *first = flagged >> 1 << 16 | opcode;
        let surprise = if flagged & 1 == 0 { 0 } else { unzigzag(next()?) };
        if shape.typed {
            *operands.split_off_first_mut()? = model.id_of(next()?);
        }
        if shape.defines {
            *operands.split_off_first_mut()? = model.expected_result().wrapping_add(surprise);
        }
        for (word, is_id) in operands.iter_mut().zip(id_flags(shape)) {
            *word = if is_id { model.id_of(next()?) } else { next()? };
        }
        if shape.defines {
            model.define(instruction, shape);
        }
    }
    words.iter_mut().for_each(|word| *word = word.to_le());
    Some(words)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn bytes(words: &[u32]) -> Vec<u8> {
        words.iter().flat_map(|word| word.to_le_bytes()).collect()
    }

    /// Instructions of every shape, whose operands are mostly ids in range, and sometimes anything.
    fn random_module(random: &mut fastrand::Rng) -> Vec<u32> {
        let bound = random.u32(1..400);
        let mut words = vec![MAGIC, 0x1_0000, 0, bound, 0];
        for _ in 0..random.usize(..300) {
            let (length, opcode) =
                (random.u32(1..14), if random.u8(..20) == 0 { random.u32(..0x1_0000) } else { random.u32(..300) });
            words.push(length << 16 | opcode);
            words.extend(
                (1..length).map(|_| if random.u8(..40) == 0 { random.u32(..1 << 30) } else { random.u32(..bound + 2) }),
            );
        }
        words
    }

    #[test]
    fn any_bytes_come_back_and_damaged_ones_do_not_panic() {
        let mut random = fastrand::Rng::with_seed(3);
        for round in 0..600 {
            let mut payload = [vec![7; round % 254], bytes(&random_module(&mut random))].concat();
            let mut packed = pack(&payload);
            assert_eq!(unpack(&packed).as_ref(), Some(&payload));
            assert_eq!(usize::from(packed[0]), round % 254 + 1);
            for bytes in [&mut payload, &mut packed] {
                let offset = random.usize(..bytes.len());
                bytes[offset] = random.u8(..);
            }
            assert_eq!(unpack(&pack(&payload)), Some(payload));
            unpack(&packed);
        }
    }

    #[test]
    fn the_same_code_under_other_ids_gives_the_same_bytes() {
        let module = |[float, one, function, sum, product]: [u32; 5]| {
            let declarations = [3 << 16 | 22, float, 32, 4 << 16 | 43, float, one, 0x3f80_0000];
            let start = [5 << 16 | FUNCTION, float, function, 0, float];
            let code = [5 << 16 | 129, float, sum, one, one, 5 << 16 | 133, float, product, sum, one];
            pack(&bytes(&[&[MAGIC, 0, 0, 100, 0][..], &declarations, &start, &code].concat()))
        };
        let (first, second) = (module([1, 2, 3, 4, 5]), module([40, 9, 70, 71, 72]));
        assert_eq!(first.last_chunk::<13>(), second.last_chunk::<13>());
    }
}
