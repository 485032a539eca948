//! Every encoding of sm_53: the one place that knows where a bit lives.
//!
//! A row gives the operation, how many leading bits tell it apart, the top 16 bits of each of its [`Form`]s, and its
//! syntax. `{Field@bit:width}` in the syntax places a field; a position or width that is left out is the field's usual
//! one, or the one given earlier in the row. A leading bit that a field covers is no part of the opcode. Where two
//! rows match, the one with more opcode bits wins.

use super::Form::{self, *};

/// One line of the table.
pub struct Row {
    pub op: Op,
    pub opcode_bits: u8,
    pub forms: &'static [(Form, u16)],
    pub syntax: &'static str,
}

macro_rules! table {
    ($($op:ident $($bits:literal [$($form:ident $top:literal),*] $syntax:literal)+;)*) => {
        /// What an instruction does. The encodings of one operation differ only in their operands and fields.
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum Op { $($op),* }

        pub const ROWS: &[Row] =
            &[$($(Row { op: Op::$op, opcode_bits: $bits, forms: &[$(($form, $top)),*], syntax: $syntax },)+)*];
    };
}

table! {
    // The row that every word matches.
    Illegal 0 [R 0] "ILLEGAL";

    // Single precision.
    Fadd 13 [R 0x5c58, C 0x4c58, F 0x3858]
        "FADD{Flush@44}{Round@39}{Sat@50} {D}{Cc}, {NegA@48}{AbsA@46}{A}{AbsA}, {NegB@45}{AbsB@49}{B}{AbsB}"
        6 [F32 0x0800] "FADD32I{Flush@55} {D}{Cc@52}, {NegA@56}{AbsA@54}{A}{AbsA}, {NegB@53}{AbsB@57}{B}{AbsB}";
    Fmul 13 [R 0x5c68, C 0x4c68, F 0x3868] "FMUL{Flush@44:2}{Scale}{Round@39}{Sat@50} {D}{Cc}, {A}, {NegB@48}{B}"
        8 [F32 0x1e00] "FMUL32I{Flush@53:2}{Sat@55} {D}{Cc@52}, {A}, {B}";
    Ffma 9 [R 0x5980, C 0x4980, Rc 0x5180, F 0x3280]
        "FFMA{Flush@53:2}{Round@51}{Sat@50} {D}{Cc}, {A}, {NegB@48}{B}, {NegC@49}{C}"
        6 [F32 0x0c00] "FFMA32I{Flush@53:2}{Sat@55} {D}{Cc@52}, {NegA@56}{A}, {B}, {NegC@57}{C@0}";
    Fmnmx 13 [R 0x5c60, C 0x4c60, F 0x3860]
        "FMNMX{Flush@44} {D}{Cc}, {NegA@48}{AbsA@46}{A}{AbsA}, {NegB@45}{AbsB@49}{B}{AbsB}, {Pc}";
    Fset 8 [R 0x5800, C 0x4800, F 0x3000] "FSET{Bf@52}{FloatTest@48}{Flush@55}{Combine} {D}{Cc}, \
        {NegA@43}{AbsA@54}{A}{AbsA}, {NegB@53}{AbsB@44}{B}{AbsB}, {Pc}";
    Fsetp 12 [R 0x5bb0, C 0x4bb0, F 0x36b0] "FSETP{FloatTest@48}{Flush@47}{Combine} {Pd}, {Pe}, \
        {NegA@43}{AbsA@7}{A}{AbsA}, {NegB@6}{AbsB@44}{B}{AbsB}, {Pc}";
    Fcmp 12 [R 0x5ba0, C 0x4ba0, Rc 0x53a0, F 0x36a0] "FCMP{FloatTest@48}{Flush@47} {D}, {A}, {B}, {C}";
    Fchk 13 [R 0x5c88, C 0x4c88, F 0x3888]
        "FCHK{Check} {Pd}, {NegA@48}{AbsA@46}{A}{AbsA}, {NegB@45}{AbsB@49}{B}{AbsB}";
    Rro 13 [R 0x5c90, C 0x4c90, F 0x3890] "RRO{Reduction} {D}, {NegB@45}{AbsB@49}{B}{AbsB}";
    Mufu 13 [R 0x5080] "MUFU{Function}{Sat@50} {D}, {NegA@48}{AbsA@46}{A}{AbsA}";

    // Double precision.
    Dadd 13 [R 0x5c70, C 0x4c70, F64 0x3870]
        "DADD{Round@39} {D}{Cc}, {NegA@48}{AbsA@46}{A}{AbsA}, {NegB@45}{AbsB@49}{B}{AbsB}";
    Dmul 13 [R 0x5c80, C 0x4c80, F64 0x3880] "DMUL{Round@39} {D}{Cc}, {A}, {NegB@48}{B}";
    Dfma 12 [R 0x5b70, C 0x4b70, Rc 0x5370, F64 0x3670] "DFMA{Round@50} {D}{Cc}, {A}, {NegB@48}{B}, {NegC@49}{C}";
    Dmnmx 13 [R 0x5c50, C 0x4c50, F64 0x3850]
        "DMNMX {D}{Cc}, {NegA@48}{AbsA@46}{A}{AbsA}, {NegB@45}{AbsB@49}{B}{AbsB}, {Pc}";
    Dset 9 [R 0x5900, C 0x4900, F64 0x3200] "DSET{Bf@52}{FloatTest@48}{Combine} {D}{Cc}, \
        {NegA@43}{AbsA@54}{A}{AbsA}, {NegB@53}{AbsB@44}{B}{AbsB}, {Pc}";
    Dsetp 12 [R 0x5b80, C 0x4b80, F64 0x3680] "DSETP{FloatTest@48}{Combine} {Pd}, {Pe}, \
        {NegA@43}{AbsA@7}{A}{AbsA}, {NegB@6}{AbsB@44}{B}{AbsB}, {Pc}";

    // Pairs of halves.
    Hadd2 13 [R 0x5d10] "HADD2{Merge}{Flush@39}{Sat@32} {D}, {NegA@43}{AbsA@44}{A}{AbsA}{SwizzleA}, \
        {NegB@31}{AbsB@30}{B}{AbsB}{SwizzleB}"
        9 [C 0x7a80] "HADD2{Merge}{Flush@39}{Sat@52} {D}, {NegA@43}{AbsA@44}{A}{AbsA}{SwizzleA}, \
        {NegB@56}{AbsB@54}{B}{AbsB}"
        9 [H 0x7a00] "HADD2{Merge}{Flush@39}{Sat@52} {D}, {NegA@43}{AbsA@44}{A}{AbsA}{SwizzleA}, {B}"
        7 [H32 0x2c00] "HADD2_32I{Flush@55}{Sat@52} {D}, {NegA@56}{A}{SwizzleA@53}, {B}";
    Hmul2 13 [R 0x5d08] "HMUL2{Merge}{Flush@39:2}{Sat@32} {D}, {AbsA@44}{A}{AbsA}{SwizzleA}, \
        {NegB@31}{AbsB@30}{B}{AbsB}{SwizzleB}"
        9 [C 0x7880, C 0x7980] "HMUL2{Merge}{Flush@39:2}{Sat@52} {D}, {NegA@43}{AbsA@44}{A}{AbsA}{SwizzleA}, {AbsB@54}{B}{AbsB}"
        9 [H 0x7800] "HMUL2{Merge}{Flush@39:2}{Sat@52} {D}, {NegA@43}{AbsA@44}{A}{AbsA}{SwizzleA}, {B}"
        7 [H32 0x2a00] "HMUL2_32I{Flush@55:2}{Sat@52} {D}, {A}{SwizzleA@53}, {B}";
    Hfma2 13 [R 0x5d00]
        "HFMA2{Merge}{Flush@37:2}{Sat@32} {D}, {A}{SwizzleA}, {NegB@31}{B}{SwizzleB}, {NegC@30}{C}{SwizzleC@35}"
        9 [C 0x7080] "HFMA2{Merge}{Flush@57:2}{Sat@52} {D}, {A}{SwizzleA}, {NegB@56}{B}, {NegC@51}{C}{SwizzleC@53}"
        9 [Rc 0x6080] "HFMA2{Merge}{Flush@57:2}{Sat@52} {D}, {A}{SwizzleA}, {NegB@56}{B}{SwizzleB@53}, {NegC@51}{C}"
        9 [H 0x7000] "HFMA2{Merge}{Flush@57:2}{Sat@52} {D}, {A}{SwizzleA}, {B}, {NegC@51}{C}{SwizzleC@53}"
        7 [H32 0x2800] "HFMA2_32I{Flush@55:2} {D}, {A}{SwizzleA@53}, {B}, {NegC@52}{C@0}";
    Hset2 13 [R 0x5d18] "HSET2{Bf@49}{FloatTest@35}{Flush@50}{Combine} {D}, {NegA@43}{AbsA@44}{A}{AbsA}{SwizzleA}, \
        {NegB@31}{AbsB@30}{B}{AbsB}{SwizzleB}, {Pc}"
        9 [C 0x7c80] "HSET2{Bf@53}{FloatTest@49}{Flush@54}{Combine} {D}, {NegA@43}{AbsA@44}{A}{AbsA}{SwizzleA}, \
        {NegB@56}{B}, {Pc}"
        9 [H 0x7c00] "HSET2{Bf@53}{FloatTest@49}{Flush@54}{Combine} {D}, {NegA@43}{AbsA@44}{A}{AbsA}{SwizzleA}, \
        {B}, {Pc}";
    Hsetp2 13 [R 0x5d20] "HSETP2{FloatTest@35}{BothHalves@49}{Flush@6}{Combine} {Pd}, {Pe}, \
        {NegA@43}{AbsA@44}{A}{AbsA}{SwizzleA}, {NegB@31}{AbsB@30}{B}{AbsB}{SwizzleB}, {Pc}"
        9 [C 0x7e80] "HSETP2{FloatTest@49}{BothHalves@53}{Flush@6}{Combine} {Pd}, {Pe}, \
        {NegA@43}{AbsA@44}{A}{AbsA}{SwizzleA}, {NegB@56}{AbsB@54}{B}{AbsB}, {Pc}"
        9 [H 0x7e00] "HSETP2{FloatTest@49}{BothHalves@53}{Flush@6}{Combine} {Pd}, {Pe}, \
        {NegA@43}{AbsA@44}{A}{AbsA}{SwizzleA}, {B}, {Pc}";

    // Conversions.
    F2f 13 [R 0x5ca8, C 0x4ca8, F 0x38a8] "F2F{Flush@44}{ToFloat}{FromFloat}{Whole}{Round@39}{Sat@50} {D}{Cc}, \
        {NegB@45}{AbsB@49}{B}{HighB@41}{AbsB}";
    F2i 13 [R 0x5cb0, C 0x4cb0, F 0x38b0]
        "F2I{Flush@44}{ToSigned}{ToInt}{FromFloat}{RoundWhole} {D}{Cc}, {NegB@45}{AbsB@49}{B}{HighB@41}{AbsB}";
    I2f 13 [R 0x5cb8, C 0x4cb8, I 0x38b8]
        "I2F{ToFloat}{FromSigned}{FromInt}{Round@39} {D}{Cc}, {NegB@45}{AbsB@49}{B}{Byte}{AbsB}";
    I2i 13 [R 0x5ce0, C 0x4ce0, I 0x38e0]
        "I2I{ToSigned}{ToInt}{FromSigned}{FromInt}{Sat@50} {D}{Cc}, {NegB@45}{AbsB@49}{B}{Byte}{AbsB}";

    // Integer arithmetic. Negating both sources of a sum means "plus one".
    Iadd 13 [R 0x5c10, C 0x4c10, I 0x3810] "IADD{Sat@50}{X@43} {D}{Cc}, {NegA@49}{A}, {NegB@48}{B}"
        7 [I32 0x1c00] "IADD32I{Sat@54}{X@53} {D}{Cc@52}, {NegA@56}{A}, {NegB@55}{B}";
    Iadd3 12 [R 0x5cc0]
        "IADD3{SumShift}{X@48} {D}{Cc}, {NegA@51}{A}{PartA@35}, {NegB@50}{B}{PartB@33}, {NegC@49}{C}{PartC@31}"
        12 [C 0x4cc0, I 0x38c0] "IADD3{X@48} {D}{Cc}, {NegA@51}{A}, {NegB@50}{B}, {NegC@49}{C}";
    Iscadd 13 [R 0x5c18, C 0x4c18, I 0x3818] "ISCADD {D}{Cc}, {NegA@49}{A}, {NegB@48}{B}, {Shift@39}"
        6 [I32 0x1400] "ISCADD32I {D}{Cc@52}, {A}, {B}, {Shift@53}";
    Lea 13 [R 0x5bd0, C 0x4bd0, I 0x36d0] "LEA{X@46} {Pd@48}, {D}{Cc}, {NegA@45}{A}, {B}, {Shift@39}";
    LeaHi 13 [R 0x5bd8] "LEA.HI{X@38} {Pd@48}, {D}{Cc}, {NegA@37}{A}, {B}, {C}, {Shift@28}"
        6 [C 0x1800] "LEA.HI{X@57} {Pd@48}, {D}{Cc}, {NegA@56}{A}, {B}, {C}, {Shift@51}";
    Imul 13 [R 0x5c38, C 0x4c38, I 0x3838] "IMUL{SignedA@40}{SignedB@41}{Hi@39} {D}{Cc}, {A}, {B}"
        8 [I32 0x1f00] "IMUL32I{SignedA@54}{SignedB@55}{Hi@53} {D}{Cc@52}, {A}, {B}";
    Imad 9 [R 0x5a00, C 0x4a00, Rc 0x5200, I 0x3400]
        "IMAD{SignedA@48}{SignedB@53}{Hi@54}{Sat@50}{X@49} {D}{Cc}, {NegB@52}{A}, {B}, {NegC@51}{C}"
        6 [I32 0x1000] "IMAD32I{SignedA@54}{SignedB@57}{Hi@53} {D}{Cc@52}, {NegB@56}{A}, {B}, {NegC@55}{C@0}";
    Xmad 10 [R 0x5b00] "XMAD{ShortA}{ShortB}{Psl@36}{Mrg@37}{Addend}{X@38} {D}{Cc}, {A}{HighA@53}, {B}{HighB@35}, {C}"
        10 [I16 0x3600, I16 0x3700] "XMAD{ShortA}{ShortB}{Psl@36}{Mrg@37}{Addend}{X@38} {D}{Cc}, {A}{HighA@53}, {B}, {C}"
        7 [C 0x4e00] "XMAD{ShortA}{ShortB}{Psl@55}{Mrg@56}{Addend:2}{X@54} {D}{Cc}, {A}{HighA@53}, {B}{HighB@52}, {C}"
        9 [Rc 0x5100] "XMAD{ShortA}{ShortB}{Addend:2}{X@54} {D}{Cc}, {A}{HighA@53}, {B}{HighB@52}, {C}";
    Imnmx 13 [R 0x5c20, C 0x4c20, I 0x3820] "IMNMX{Signed}{Part64} {D}{Cc}, {A}, {B}, {Pc}";
    Iset 12 [R 0x5b50, C 0x4b50, I 0x3650] "ISET{Bf@44}{IntTest}{Signed}{X@43}{Combine} {D}{Cc}, {A}, {B}, {Pc}";
    Isetp 12 [R 0x5b60, C 0x4b60, I 0x3660] "ISETP{IntTest}{Signed}{X@43}{Combine} {Pd}, {Pe}, {A}, {B}, {Pc}";
    Icmp 12 [R 0x5b40, C 0x4b40, Rc 0x5340, I 0x3640] "ICMP{IntTest}{Signed} {D}, {A}, {B}, {C}";

    // Bits.
    Lop 13 [R 0x5c40, C 0x4c40, I 0x3840] "LOP{Logic@41}{X@43}{Test@44} {Pd@48}, {D}{Cc}, {NotA@39}{A}, {NotB@40}{B}"
        6 [I32 0x0400] "LOP32I{Logic@53}{X@57} {D}{Cc@52}, {NotA@55}{A}, {NotB@56}{B}";
    Lop3 13 [R 0x5be0] "LOP3.LUT{X@38}{Test@36} {Pd@48}, {D}{Cc}, {A}, {B}, {C}, {Imm@28}"
        6 [I 0x3c00] "LOP3.LUT{X@57} {D}{Cc}, {A}, {B}, {C}, {Imm@48}"
        7 [C 0x0200] "LOP3.LUT{X@56} {D}{Cc}, {A}, {B}, {C}, {Imm@48}";
    Shl 13 [R 0x5c48, C 0x4c48, I 0x3848] "SHL{Wrap@39}{X@43} {D}{Cc}, {A}, {B}";
    Shr 13 [R 0x5c28, C 0x4c28, I 0x3828] "SHR{Signed}{Wrap@39}{X@44}{Hi@43}{Brev} {D}{Cc}, {A}, {B}";
    ShfL 13 [R 0x5bf8, I6 0x36f8] "SHF.L{Wrap@50}{Funnel}{X@49}{Hi@48} {D}{Cc}, {A}, {B}, {C}";
    ShfR 13 [R 0x5cf8, I6 0x38f8] "SHF.R{Wrap@50}{Funnel}{X@49}{Hi@48} {D}{Cc}, {A}, {B}, {C}";
    Bfe 13 [R 0x5c00, C 0x4c00, I 0x3800] "BFE{Signed}{Brev} {D}{Cc}, {A}, {B}";
    Bfi 13 [R 0x5bf0, C 0x4bf0, Rc 0x53f0, I 0x36f0] "BFI {D}{Cc}, {A}, {B}, {C}";
    Flo 13 [R 0x5c30, C 0x4c30, I 0x3830] "FLO{Signed}{Sh} {D}{Cc}, {NotB@40}{B}";
    Popc 13 [R 0x5c08, C 0x4c08, I 0x3808] "POPC {D}, {NotB@40}{B}";
    Prmt 12 [R 0x5bc0, C 0x4bc0, Rc 0x53c0, I 0x36c0] "PRMT{Permute} {D}, {A}, {B}, {C}";

    // Video instructions. Bit 50 chooses a register or an immediate.
    Vadd 14 [R 0x2004]
        "VADD{VideoSignedD}{VideoSignedA}{VideoSignedB}{Sat@55}{Second} {D}{Cc}, {NegA@57}{A}{SelectA}, \
        {NegB@56}{B}{SelectB}, {C}"
        14 [I16 0x2000]
        "VADD{VideoSignedD}{VideoSignedA}{VideoSignedB}{Sat@55}{Second} {D}{Cc}, {NegA@57}{A}{SelectA}, {NegB@56}{B}, {C}";
    Vabsdiff 14 [R 0x5404]
        "VABSDIFF{VideoSignedD}{VideoSignedA}{VideoSignedB}{Sat@55}{Second} {D}{Cc}, {A}{SelectA}, {B}{SelectB}, {C}"
        14 [I16 0x5400]
        "VABSDIFF{VideoSignedD}{VideoSignedA}{VideoSignedB}{Sat@55}{Second} {D}{Cc}, {A}{SelectA}, {B}, {C}";
    Vmnmx 14 [R 0x3a04]
        "VMNMX{VideoSignedD}{VideoSignedA}{VideoSignedB}{Mx}{Sat@55}{Second} {D}{Cc}, {A}{SelectA}, {B}{SelectB}, {C}"
        14 [I16 0x3a00]
        "VMNMX{VideoSignedD}{VideoSignedA}{VideoSignedB}{Mx}{Sat@55}{Second} {D}{Cc}, {A}{SelectA}, {B}, {C}";
    Vshl 14 [R 0x5704]
        "VSHL{VideoSignedD}{VideoSignedA}{Wrap@49}{Sat@55}{Second} {D}{Cc}, {A}{SelectA}, {B}{SelectB}, {C}"
        14 [I16 0x5700] "VSHL{VideoSignedD}{VideoSignedA}{Wrap@49}{Sat@55}{Second} {D}{Cc}, {A}{SelectA}, {B}, {C}";
    Vshr 14 [R 0x5604]
        "VSHR{VideoSignedD}{VideoSignedA}{Wrap@49}{Sat@55}{Second} {D}{Cc}, {A}{SelectA}, {B}{SelectB}, {C}"
        14 [I16 0x5600] "VSHR{VideoSignedD}{VideoSignedA}{Wrap@49}{Sat@55}{Second} {D}{Cc}, {A}{SelectA}, {B}, {C}";
    Vmad 14 [R 0x5f04] "VMAD{VideoSignedA}{VideoSignedB}{VideoScale}{Sat@55} {D}{Cc}, {NegA@54}{A}{SelectA}, \
        {B}{SelectB}, {NegC@53}{C}"
        14 [I16 0x5f00]
        "VMAD{VideoSignedA}{VideoSignedB}{VideoScale}{Sat@55} {D}{Cc}, {NegA@54}{A}{SelectA}, {B}, {NegC@53}{C}";
    Vset 14 [R 0x4004] "VSET{IntTest@54}{VideoSignedA}{VideoSignedB}{Second} {D}{Cc}, {A}{SelectA}, {B}{SelectB}, {C}"
        14 [I16 0x4000] "VSET{IntTest@54}{VideoSignedA}{VideoSignedB}{Second} {D}{Cc}, {A}{SelectA}, {B}, {C}";
    Vsetp 14 [R 0x50f4] "VSETP{IntTest@43:2}{OrGreater@47}{VideoSignedA}{VideoSignedB}{Combine} {Pd}, {Pe}, \
        {A}{SelectA}, {B}{SelectB}, {Pc}"
        14 [I16 0x50f0]
        "VSETP{IntTest@43:2}{OrGreater@47}{VideoSignedA}{VideoSignedB}{Combine} {Pd}, {Pe}, {A}{SelectA}, {B}, {Pc}";

    // Moves and predicates.
    Mov 13 [R 0x5c98, C 0x4c98, I 0x3898] "MOV {D}, {B}, {Lanes@39}"
        12 [I32 0x0100] "MOV32I {D}, {B}, {Lanes@12}";
    Sel 13 [R 0x5ca0, C 0x4ca0, I 0x38a0] "SEL {D}, {A}, {B}, {Pc}";
    S2r 13 [R 0xf0c8] "S2R {D}, SR[{Imm@20}]"
        13 [R 0x50c8] "CS2R {D}, SR[{Imm@20}]";
    Pset 13 [R 0x5088] "PSET{Bf@44}{CombineAB}{Combine} {D}{Cc}, {Pa}, {Pb}, {Pc}";
    Psetp 13 [R 0x5090] "PSETP{CombineAB}{Combine} {Pd}, {Pe}, {Pa}, {Pb}, {Pc}";
    Cset 13 [R 0x5098] "CSET{Bf@44}{Condition@8}{Combine} {D}{Cc}, CC, {Pc}";
    Csetp 13 [R 0x50a0] "CSETP{Condition@8}{Combine} {Pd}, {Pe}, CC, {Pc}";
    P2r 13 [R 0x5ce8, C 0x4ce8, I 0x38e8] "P2R{Byte} {D}, {Flags}, {A}, {B}";
    R2p 13 [R 0x5cf0, C 0x4cf0, I 0x38f0] "R2P {Flags}, {A}{Byte}, {B}";

    // Memory. A store keeps its data in the field of the destination.
    Ldc 13 [R 0xef90] "LDC{Size@48}{BankMode} {D}, c[{Bank}][{A}{Offset@20:16}]";
    Ldg 13 [R 0xeed0] "LDG{E@45}{LoadCache@46}{Size@48} {D}, [{A}{Offset@20}]";
    Stg 13 [R 0xeed8] "STG{E@45}{StoreCache@46}{Size@48} [{A}{Offset@20}], {D}";
    Ldl 13 [R 0xef40] "LDL{LocalCache}{Size@48} {D}, [{A}{Offset@20}]";
    Stl 13 [R 0xef50] "STL{StoreCache@44}{Size@48} [{A}{Offset@20}], {D}";
    Lds 13 [R 0xef48] "LDS{Uniform@44}{Size@48} {D}, [{A}{Offset@20}]";
    Sts 13 [R 0xef58] "STS{Size@48} [{A}{Offset@20}], {D}";
    Ld 3 [R 0x8000] "LD{E@52}{LoadCache@56}{Size@53} {D}, [{A}{Offset@20:32}], {Pc@58:3}";
    St 3 [R 0xa000] "ST{E@52}{StoreCache@56}{Size@53} [{A}{Offset@20:32}], {D}, {Pc@58:3}";
    Atom 8 [R 0xed00] "ATOM{E@48}{Atomic@52}{AtomicType@49} {D}, [{A}{Offset@28:20}], {B}"
        13 [R 0xebf8] "RED{E@48}{Atomic@23:3}{AtomicType@20} [{A}{Offset@28:20}], {B@0}";
    AtomCas 12 [R 0xeef0] "ATOM{E@48}.CAS{Wide@49}{SwapZero@50} {D}, [{A}{Offset@28:20}], {B}";
    Atoms 8 [R 0xec00] "ATOMS{Atomic@52}{SharedType} {D}, [{A}{WordOffset@30}], {B}";
    AtomsCas 9 [R 0xee00] "ATOMS{SwapMode}{Wide@52}{SwapZero@28} {D}, [{A}{WordOffset@30}], {B}";
    Membar 13 [R 0xef98] "MEMBAR{Scope}{Invalidate}";
    Cctl 11 [R 0xef60] "CCTL{E@52}{CacheControl} [{A}{WordOffset@22:30}]"
        13 [R 0xef80] "CCTLL{CacheControl} [{A}{WordOffset@22}]"
        13 [R 0xebf0, R 0xebe8] "CCTLT";
    Bar 13 [R 0xf0a8] "BAR{Barrier}{BarrierSum}{FixedA@43}{FixedB@44} {Imm@8}, {ImmC@20:12}, {Pc}";
    B2r 13 [R 0xf0b8] "B2R{BarrierRead} {D}, {Pd@45}";

    // Attributes.
    Ald 13 [R 0xefd8] "ALD{Output}{Patch}{Words} {D}, a[{A}{Offset@20:11}], {C}";
    Ast 13 [R 0xeff0] "AST{Patch}{Words} a[{A}{Offset@20:11}], {D}, {C}";
    Al2p 13 [R 0xefa0] "AL2P{Output}{Words} {Pd@44}, {D}, {A}{Offset@20:11}";
    Ipa 8 [R 0xe000] "IPA{Indexed}{Interpolate}{SampleAt}{Sat@51} {D}, a[{A}+{Imm@28:10}], {B}, {C}, {Pc@47}";
    Isberd 13 [R 0xefd0] "ISBERD{Output}{Region}{Skew}{EntrySize} {D}, [{A}]";
    Out 13 [R 0xfbe0, C 0xebe0, I 0xf6e0] "OUT{Emit} {D}, {A}, {B}";
    Pixld 13 [R 0xefe8] "PIXLD{Pixel} {D}, {Pd@45}, [{A}{Offset@20:8}]";

    // Textures. An encoding without a `Handle` takes it from a register.
    Tex 5 [R 0xc000]
        "TEX{Lod@55}{Lc@58}{Offsets@54}{Dc}{Ndv}{NoDep} {Pd@51}, {D}, {A}, {B}, {Handle}, {Shape}, {Mask}"
        10 [R 0xde80] "TEX.B{Lod@37}{Lc@40}{Offsets@36}{Dc}{Ndv}{NoDep} {Pd@51}, {D}, {A}, {B}, {Shape}, {Mask}";
    Tld 8 [R 0xdc00] "TLD{Level}{Offsets@35}{Ms}{Cl}{NoDep} {Pd@51}, {D}, {A}, {B}, {Handle}, {Shape}, {Mask}"
        8 [R 0xdd00] "TLD.B{Level}{Offsets@35}{Ms}{Cl}{NoDep} {Pd@51}, {D}, {A}, {B}, {Shape}, {Mask}";
    Tld4 6 [R 0xc800]
        "TLD4{Component@56}{Offsets@54:2}{Dc}{Ndv}{NoDep} {Pd@51}, {D}, {A}, {B}, {Handle}, {Shape}, {Mask}"
        10 [R 0xdec0] "TLD4{Component@38}.B{Offsets@36:2}{Dc}{Ndv}{NoDep} {Pd@51}, {D}, {A}, {B}, {Shape}, {Mask}";
    Txd 10 [R 0xde00] "TXD{Lc@50}{Offsets@35}{NoDep} {Pd@51}, {D}, {A}, {B}, {Handle}, {Shape}, {Mask}"
        10 [R 0xde40] "TXD.B{Lc@50}{Offsets@35}{NoDep} {Pd@51}, {D}, {A}, {B}, {Shape}, {Mask}";
    Tmml 13 [R 0xdf58] "TMML.LOD{Ndv}{NoDep} {D}, {A}, {Handle}, {Shape}, {Mask}"
        13 [R 0xdf60] "TMML.B.LOD{Ndv}{NoDep} {D}, {A}, {B}, {Shape}, {Mask}";
    Txq 13 [R 0xdf48] "TXQ{NoDep} {D}, {A}, {Query}, {Handle}, {Mask}"
        13 [R 0xdf50] "TXQ.B{NoDep} {D}, {A}, {Query}, {Mask}";
    Texs 7 [R 0xd000] "TEXS{Single@59}{NoDep} {D2}, {D}, {A}, {B}, {Handle}, {SampleForm}, {Channels}";
    Tlds 7 [R 0xd200] "TLDS{Single@59}{NoDep} {D2}, {D}, {A}, {B}, {Handle}, {FetchForm}, {Channels}";
    Tld4s 10 [R 0xdf00] "TLD4S{Half}{Component@52}{Offsets@51}{Dc}{NoDep} {D2}, {D}, {A}, {B}, {Handle}";

    // Surfaces. `.P` converts through the image's format, and `.D` moves raw bits.
    Suld 13 [R 0xeb08] "SULD.P{Surface}{LoadCache@24}{Rgba}{Clamp} {Fault}, {D}, [{A}], {Handle}"
        13 [R 0xeb00] "SULD.P{Surface}{LoadCache@24}{Rgba}{Clamp} {Fault}, {D}, [{A}], {C}"
        13 [R 0xeb18] "SULD.D{Ba@23}{Surface}{LoadCache@24}{Size@20}{Clamp} {Fault}, {D}, [{A}], {Handle}"
        13 [R 0xeb10] "SULD.D{Ba@23}{Surface}{LoadCache@24}{Size@20}{Clamp} {Fault}, {D}, [{A}], {C}";
    Sust 13 [R 0xeb28] "SUST.P{Surface}{StoreCache@24}{Rgba}{Clamp} [{A}], {D}, {Handle}"
        13 [R 0xeb20] "SUST.P{Surface}{StoreCache@24}{Rgba}{Clamp} [{A}], {D}, {C}"
        13 [R 0xeb38] "SUST.D{Ba@23}{Surface}{StoreCache@24}{Size@20}{Clamp} [{A}], {D}, {Handle}"
        13 [R 0xeb30] "SUST.D{Ba@23}{Surface}{StoreCache@24}{Size@20}{Clamp} [{A}], {D}, {C}";
    Suatom 10 [R 0xea00] "SUATOM.D{Ba@28}{Surface}{Atomic@29}{AtomicType@51}{Clamp} {D}, [{A}], {B}, {Handle}"
        13 [R 0xea70] "SUATOM.D{Ba@28}{Surface}{Atomic@29}{AtomicType@36}{Clamp} {D}, [{A}], {B}, {C}"
        10 [R 0xeb80] "SUATOM.D{Ba@28}{Surface}{Atomic@29}{AtomicType@36}{Clamp} {Fault@51}, {D}, [{A}], {B}, {C}"
        13 [R 0xea60] "SUATOM.P{Surface}{Atomic@29}{Clamp} {D}, [{A}], {B}, {C}"
        13 [R 0xea68] "SUATOM.P{Surface}{Atomic@29}{Clamp} {D}, [{A}], {B}, {Handle}"
        13 [R 0xeb58] "SURED.D{Ba@23}{Surface}{Atomic@24:3}{AtomicType@20}{Clamp} [{A}], {B@0}, {Handle}"
        13 [R 0xeb50] "SURED.D{Ba@23}{Surface}{Atomic@24:3}{AtomicType@20}{Clamp} [{A}], {B@0}, {C}";
    SuatomCas 10 [R 0xea80] "SUATOM.D{Ba@28}{Surface}.CAS{AtomicType@51}{Clamp} {Fault}, {D}, [{A}], {B}, {Handle}"
        13 [R 0xead0] "SUATOM.D{Ba@28}{Surface}.CAS{AtomicType@36}{Clamp} {Fault}, {D}, [{A}], {B}, {C}";

    // Warps.
    Shfl 13 [R 0xef10] "SHFL{Shuffle}{FixedB@28}{FixedC@29} {Pd@48}, {D}, {A}, {B}, {C}, {ImmC@34}";
    Vote 13 [R 0x50d8] "VOTE{Vote} {D}, {Pd@45}, {Pc}";
    VoteVtg 13 [R 0x50e0] "VOTE.VTG {Imm@20:28}";
    Fswzadd 13 [R 0x50f8] "FSWZADD{Flush@44}{Round@39}{Ndv@38} {D}{Cc}, {A}, {B}, {Imm@28}";
    Quads 12 [R 0xe370] "SAM"
        12 [R 0xe380] "RAM";

    // Control flow. An encoding with `Imm` in place of `Target` holds an absolute address.
    Bra 12 [R 0xe240] "BRA{Uniform@7}{Lmt}{FromBank} CC{Condition}, {Target}"
        12 [R 0xe210] "JMP{Uniform@7}{Lmt}{FromBank} CC{Condition}, {Imm@20:32}";
    Brx 12 [R 0xe250] "BRX{Lmt}{FromBank} CC{Condition}, {A}, {Target}"
        12 [R 0xe200] "JMX{Lmt}{FromBank} CC{Condition}, {A}, {Imm@20:32}";
    Cal 12 [R 0xe260] "CAL{Counted}{FromBank} {Target}"
        12 [R 0xe220] "JCAL{Counted}{FromBank} {Imm@20:32}";
    Ssy 12 [R 0xe290] "SSY{FromBank} {Target}";
    Pbk 12 [R 0xe2a0] "PBK{FromBank} {Target}";
    Pcnt 12 [R 0xe2b0] "PCNT{FromBank} {Target}";
    Pret 12 [R 0xe270] "PRET{Counted}{FromBank} {Target}";
    Plongjmp 12 [R 0xe280] "PLONGJMP{FromBank} {Target}";
    Pexit 12 [R 0xe230] "PEXIT {Target}";
    Sync 13 [R 0xf0f8] "SYNC CC{Condition}";
    Brk 12 [R 0xe340] "BRK CC{Condition}";
    Cont 12 [R 0xe350] "CONT CC{Condition}";
    Ret 12 [R 0xe320] "RET CC{Condition}";
    Longjmp 12 [R 0xe310] "LONGJMP CC{Condition}";
    Exit 12 [R 0xe300] "EXIT CC{Condition}";
    Kil 12 [R 0xe330] "KIL CC{Condition}";
    Nop 13 [R 0x50b0] "NOP"
        13 [R 0xf0f0] "DEPBAR";

    // Named so that an error can say what it met: traps, context switching, and what no compiler for sm_53 emits.
    Unmodelled 12 [R 0xe3a0] "BPT"
        12 [R 0xe360] "RTT"
        12 [R 0xe390] "IDE"
        12 [R 0xe2c0] "GETCRSPTR"
        12 [R 0xe2d0] "GETLMEMBASE"
        12 [R 0xe2e0] "SETCRSPTR"
        12 [R 0xe2f0] "SETLMEMBASE"
        13 [R 0x50d0] "LEPC"
        13 [R 0xf0c0] "R2B"
        13 [R 0xeea0] "STP"
        13 [R 0xdf40] "TXA"
        13 [R 0xeec8] "LDG.SPARSE"
        11 [R 0xee60] "ATOM.SPARSE"
        9 [R 0x5a80, C 0x4a80, Rc 0x5280, I 0x3480] "IMADSP"
        9 [R 0x5000] "VABSDIFF4";
}
