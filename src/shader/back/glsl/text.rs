//! A buffer of ASCII, and the pieces that [`put!`] writes into it.

use std::{fmt, io::Write};

use super::{Tables, Writer};
use crate::shader::ir::{Type, Value};

/// Writes each [`Piece`] in turn.
macro_rules! put {
    ($writer:expr, $($piece:expr),+ $(,)?) => {{
        $($crate::shader::back::glsl::text::Piece::put($piece, $writer);)+
    }};
}
pub(super) use put;

/// A part of a [`Text`].
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Span {
    start: u32,
    length: u32,
}

impl Span {
    #[inline]
    pub fn is_empty(self) -> bool {
        self.length == 0
    }
}

#[derive(Debug, Default)]
pub(super) struct Text(Vec<u8>);

impl Text {
    pub fn clear(&mut self) {
        self.0.clear();
    }

    #[inline]
    pub fn len(&self) -> usize {
        self.0.len()
    }

    pub fn bytes(&self) -> &[u8] {
        &self.0
    }

    pub fn get(&self, span: Span) -> &[u8] {
        &self.0[span.start as usize..][..span.length as usize]
    }

    #[inline(always)]
    pub fn push(&mut self, bytes: &[u8]) {
        self.0.extend_from_slice(bytes);
    }

    #[cold]
    fn push_part(&mut self, other: &Self, span: Span) {
        self.push(other.get(span));
    }

    /// Adds the first `length` of `bytes`. Copying a fixed size and cutting it short saves a call to `memcpy`.
    #[inline]
    pub fn push_start<const N: usize>(&mut self, bytes: &[u8; N], length: usize) {
        let end = self.0.len() + length;
        self.0.extend_from_slice(bytes);
        self.0.truncate(end);
    }

    /// Removes `end`, if the text ends in it.
    pub fn strip(&mut self, end: &str) {
        self.0.truncate(self.0.strip_suffix(end.as_bytes()).map_or(self.0.len(), <[u8]>::len));
    }

    pub fn truncate(&mut self, length: usize) {
        self.0.truncate(length);
    }

    /// Moves all from `start` on to the end of `other`.
    pub fn move_end(&mut self, start: usize, other: &mut Self) -> Span {
        let span = Span { start: other.len() as u32, length: (self.len() - start) as u32 };
        other.push(&self.0[start..]);
        self.0.truncate(start);
        span
    }
}

/// Something that can be written. Small pieces are always inlined, so that a literal is copied with its known length.
pub(super) trait Piece {
    fn put(self, writer: &mut Writer<'_>);
}

impl Piece for &str {
    #[inline(always)]
    fn put(self, writer: &mut Writer<'_>) {
        writer.out.code.push(self.as_bytes());
    }
}

impl Piece for u8 {
    /// As one character.
    #[inline]
    fn put(self, writer: &mut Writer<'_>) {
        writer.out.code.0.push(self);
    }
}

impl Piece for u32 {
    #[inline]
    fn put(mut self, writer: &mut Writer<'_>) {
        // The last digit comes first, and each pushes those before it towards the end.
        let (mut digits, mut length) = (0u128, 0);
        while length == 0 || self != 0 {
            (digits, length, self) = (digits << 8 | u128::from(b'0' + (self % 10) as u8), length + 1, self / 10);
        }
        writer.out.code.push_start(&digits.to_le_bytes(), length);
    }
}

impl Piece for Span {
    #[inline(always)]
    fn put(self, writer: &mut Writer<'_>) {
        let Tables { code, names, .. } = &mut *writer.out;
        match names.0.get(self.start as usize..).and_then(<[u8]>::first_chunk::<32>) {
            Some(chunk) if self.length <= 32 => code.push_start(chunk, self.length as usize),
            _ => code.push_part(names, self),
        }
    }
}

/// A short text in a size that is quick to copy.
#[derive(Clone, Copy)]
pub(super) struct Word {
    bytes: [u8; 16],
    length: u8,
}

impl Word {
    /// The parts in a row. Where they do not fit, the constant that calls this does not compile.
    pub const fn new(parts: [&str; 3]) -> Self {
        let (mut bytes, mut length, mut at) = ([0; 16], 0, 0);
        while at < parts.len() {
            let part = parts[at].as_bytes();
            bytes.split_at_mut(length).1.split_at_mut(part.len()).0.copy_from_slice(part);
            (length, at) = (length + part.len(), at + 1);
        }
        Self { bytes, length: length as u8 }
    }
}

impl Piece for &Word {
    #[inline]
    fn put(self, writer: &mut Writer<'_>) {
        writer.out.code.push_start(&self.bytes, self.length.into());
    }
}

impl Piece for fmt::Arguments<'_> {
    fn put(self, writer: &mut Writer<'_>) {
        writer.out.code.0.write_fmt(self).expect("a vector takes any bytes");
    }
}

impl<T: Piece> Piece for Option<T> {
    #[inline(always)]
    fn put(self, writer: &mut Writer<'_>) {
        if let Some(piece) = self {
            piece.put(writer);
        }
    }
}

impl<A: Piece, B: Piece> Piece for (A, B) {
    #[inline(always)]
    fn put(self, writer: &mut Writer<'_>) {
        put!(writer, self.0, self.1);
    }
}

impl Piece for Type {
    fn put(self, writer: &mut Writer<'_>) {
        writer.innermost_type(self);
        writer.dimensions(self);
    }
}

/// What an expression stands next to, which decides whether it needs parentheses.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Beside {
    /// Nothing that binds it: it is an argument, an index or a whole right-hand side.
    Nothing,
    /// An operator with two operands or three.
    Infix,
    /// A prefix operator, a `.` or a `[`.
    Tight,
}

impl Piece for Value {
    #[inline(always)]
    fn put(self, writer: &mut Writer<'_>) {
        writer.operand(self, Beside::Nothing);
    }
}

/// A value that is next to an operator.
#[derive(Clone, Copy)]
pub(super) struct At(pub Value, pub Beside);

impl Piece for At {
    #[inline(always)]
    fn put(self, writer: &mut Writer<'_>) {
        writer.operand(self.0, self.1);
    }
}

/// A value in a type with another sign or width of integers, or with fewer lanes.
#[derive(Clone, Copy)]
pub(super) struct As(pub Value, pub Type);

impl Piece for As {
    #[inline]
    fn put(self, writer: &mut Writer<'_>) {
        writer.converted(self.0, self.1, Beside::Nothing);
    }
}

/// Pieces with commas between them.
pub(super) struct List<I>(pub I);

impl<I: IntoIterator<Item: Piece>> Piece for List<I> {
    #[inline]
    fn put(self, writer: &mut Writer<'_>) {
        for (at, piece) in self.0.into_iter().enumerate() {
            put!(writer, (at != 0).then_some(", "), piece);
        }
    }
}

/// The start of a line of `main`.
pub(super) struct Indent;

impl Piece for Indent {
    #[inline]
    fn put(self, writer: &mut Writer<'_>) {
        // Deeper code stays at this margin, so that the text grows in step with the program.
        const SPACES: &[u8; 64] = &[b' '; 64];
        let width = (4 * writer.depth).min(SPACES.len());
        writer.out.code.push_start(SPACES, width);
    }
}

/// As much of a name for people as GLSL takes, ending in its only underscore in a row. A number must follow, and then
/// it is neither a keyword nor a name of the back end's own.
pub(super) struct Stem<'a>(pub &'a str);

impl Piece for Stem<'_> {
    fn put(self, writer: &mut Writer<'_>) {
        const LONGEST: usize = 64;
        let name = &self.0.as_bytes()[..self.0.len().min(LONGEST)];
        let mut words = name.split(|byte| !byte.is_ascii_alphanumeric()).filter(|word| !word.is_empty()).peekable();
        if words.peek().is_none_or(|first| first[0].is_ascii_digit() || first.eq_ignore_ascii_case(b"gl")) {
            put!(writer, "x_");
        }
        for word in words {
            writer.out.code.push(word);
            put!(writer, b'_');
        }
    }
}
