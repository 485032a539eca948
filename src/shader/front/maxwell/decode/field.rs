//! The fields that instructions are made of, and how the disassembler spells each.

/// How a field's value is written.
#[derive(Clone, Copy)]
pub enum Style {
    /// `R0` to `R254`, or `RZ`.
    Register,
    /// `P0` to `P6`, or `PT`. A fourth bit negates it.
    Predicate,
    /// An unsigned number.
    Number,
    /// A signed number of this many bytes a step, added to the operand before it.
    Displacement(u8),
    /// A signed distance from the next instruction.
    Target,
    /// One text for each value, separated by spaces. `_` is no text, and `?` marks a value that means nothing.
    Names(&'static str),
}

macro_rules! fields {
    ($($name:ident $(@$bit:literal)? :$width:literal $style:expr;)*) => {
        /// A run of bits with one meaning. Each encoding says where it keeps the fields that it has.
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum Field { $($name),* }

        impl Field {
            /// Every field, with its name in the table, usual position, usual width and style.
            pub const ALL: &[(Self, &str, Option<u8>, u8, Style)] = {
                use Style::*;
                &[$((Self::$name, stringify!($name), [$(Some($bit),)? None][0], $width, $style)),*]
            };
        }
    };
}

fields! {
    // Operands.
    D @0 :8 Register;
    D2 @28 :8 Register;
    A @8 :8 Register;
    B @20 :8 Register;
    C @39 :8 Register;
    Pd @3 :3 Predicate;
    Pe @0 :3 Predicate;
    Pa @12 :4 Predicate;
    Pb @29 :4 Predicate;
    Pc @39 :4 Predicate;
    Imm :8 Number;
    ImmC :13 Number;
    Shift :5 Number;
    Lanes :4 Number;
    Bank @36 :5 Number;
    Offset :24 Displacement(1);
    WordOffset :22 Displacement(4);
    Target @20 :24 Target;

    // Modifiers of an operand.
    NegA :1 Names("_ -");
    NegB :1 Names("_ -");
    NegC :1 Names("_ -");
    AbsA :1 Names("_ |");
    AbsB :1 Names("_ |");
    NotA :1 Names("_ ~");
    NotB :1 Names("_ ~");
    PartA :2 Names("_ .H0 .H1 ?");
    PartB :2 Names("_ .H0 .H1 ?");
    PartC :2 Names("_ .H0 .H1 ?");
    HighA :1 Names("_ .H1");
    HighB :1 Names("_ .H1");
    SwizzleA @47 :2 Names("_ .F32 .H0_H0 .H1_H1");
    SwizzleB @28 :2 Names("_ .F32 .H0_H0 .H1_H1");
    SwizzleC :2 Names("_ .F32 .H0_H0 .H1_H1");
    Byte @41 :2 Names("_ .B1 .B2 .B3");

    // Arithmetic.
    Cc @47 :1 Names("_ .CC");
    X :1 Names("_ .X");
    Sat :1 Names("_ .SAT");
    Hi :1 Names("_ .HI");
    Signed @48 :1 Names(".U32 _");
    SignedA :1 Names(".U32 .S32");
    SignedB :1 Names(".U32 .S32");
    Flush :1 Names("_ .FTZ .FMZ ?");
    Round :2 Names("_ .RM .RP .RZ");
    Scale @41 :3 Names("_ .D2 .D4 .D8 .M8 .M4 .M2 ?");
    Function @20 :4 Names(".COS .SIN .EX2 .LG2 .RCP .RSQ .RCP64H .RSQ64H .SQRT");
    Reduction @39 :1 Names(".SINCOS .EX2");
    Check @39 :6 Names(".DIVIDE");
    Merge @49 :2 Names("_ .F32 .MRG_H0 .MRG_H1");
    SumShift @37 :2 Names("_ .RS .LS ?");
    Part64 @43 :2 Names("_ .XLO .XMED .XHI");
    Addend @50 :3 Names("_ .CLO .CHI .CSFU .CBCC");
    Psl :1 Names("_ .PSL");
    Mrg :1 Names("_ .MRG");
    ShortA @48 :1 Names(".U16 .S16");
    ShortB @49 :1 Names(".U16 .S16");

    // Bits.
    Logic :2 Names(".AND .OR .XOR .PASS_B");
    Test :2 Names("_ .T .Z .NZ");
    Brev @40 :1 Names("_ .BREV");
    Wrap :1 Names("_ .W");
    Sh @41 :1 Names("_ .SH");
    Funnel @37 :2 Names("_ ? .U64 .S64");
    Permute @48 :4 Names("_ .F4E .B4E .RC8 .ECL .ECR .RC16");

    // Comparisons.
    FloatTest :4 Names(".F .LT .EQ .LE .GT .NE .GE .NUM .NAN .LTU .EQU .LEU .GTU .NEU .GEU .T");
    IntTest @49 :3 Names(".F .LT .EQ .LE .GT .NE .GE .T");
    OrGreater :1 Names("_ .GT");
    Condition @0 :5 Names(".F .LT .EQ .LE .GT .NE .GE .NUM .NAN .LTU .EQU .LEU .GTU .NEU .GEU .T .OFF .LO .SFF .LS \
        .HI .SFT .HS .OFT .CSM_TA .CSM_TR .CSM_MX .FCSM_TA .FCSM_TR .FCSM_MX .RLE .RGT");
    Combine @45 :2 Names(".AND .OR .XOR ?");
    CombineAB @24 :2 Names(".AND .OR .XOR ?");
    Bf :1 Names("_ .BF");
    BothHalves :1 Names("_ .H_AND");
    Flags @40 :1 Names("PR CC");

    // Conversions.
    ToFloat @8 :2 Names("? .F16 .F32 .F64");
    FromFloat @10 :2 Names("? .F16 .F32 .F64");
    ToSigned @12 :1 Names(".U .S");
    FromSigned @13 :1 Names(".U .S");
    ToInt @8 :2 Names("8 16 32 64");
    FromInt @10 :2 Names("8 16 32 64");
    Whole @42 :1 Names("_ .INT");
    RoundWhole @39 :2 Names("_ .FLOOR .CEIL .TRUNC");

    // Video instructions.
    VideoSignedA @48 :1 Names(".U .S");
    VideoSignedB @49 :1 Names(".U .S");
    VideoSignedD @54 :1 Names(".UD .SD");
    SelectA @36 :3 Names(".B0 .B1 .B2 .B3 .H0 .H1 _ ?");
    SelectB @28 :3 Names(".B0 .B1 .B2 .B3 .H0 .H1 _ ?");
    Second @51 :3 Names(".MRG_16H .MRG_16L .MRG_8B0 .MRG_8B2 .ACC .MIN .MAX _");
    VideoScale @51 :2 Names("_ .SHR_7 .SHR_15 ?");
    Mx @56 :1 Names("_ .MX");

    // Memory.
    Size :3 Names(".U8 .S8 .U16 .S16 _ .64 .128 .U.128");
    E :1 Names("_ .E");
    LoadCache :2 Names("_ .CG .CI .CV");
    StoreCache :2 Names("_ .CG .CS .WT");
    LocalCache @44 :2 Names("_ .LU .CI .CV");
    Uniform :1 Names("_ .U");
    BankMode @44 :2 Names("_ .IL .IS .ISL");
    Atomic :4 Names(".ADD .MIN .MAX .INC .DEC .AND .OR .XOR .EXCH");
    AtomicType :3 Names("_ .S32 .U64 .F32.FTZ.RN .F16x2.FTZ.RN .S64 .SD32 .SD64");
    SharedType @28 :2 Names("_ .S32 .U64 .S64");
    Wide :1 Names("_ .64");
    SwapZero :2 Names("_ .ZERO_OLD .ZERO_NEW ?");
    SwapMode @53 :2 Names(".CAST .CAST.SPIN .CAS ?");
    Scope @8 :2 Names(".CTA .GL .SYS .VC");
    Invalidate @0 :2 Names("_ .IVALLD .IVALLT .IVALLTD");
    CacheControl @0 :4 Names(".QRY1 .PF1 .PF1.5 .PF2 .WB .IV .IVALL .RS ? .RSLB");
    Barrier @32 :3 Names(".SYNC .ARV .RED .SCAN .SYNCALL");
    BarrierSum @35 :2 Names(".POPC .AND .OR ?");
    BarrierRead @32 :2 Names("_ .RESULT .WARP ?");
    FixedA :1 Names("_ .IMM_A");
    FixedB :1 Names("_ .IMM_B");
    FixedC :1 Names("_ .IMM_C");

    // Attributes.
    Words @47 :2 Names("_ .64 .96 .128");
    Output @32 :1 Names("_ .O");
    Patch @31 :1 Names("_ .P");
    Skew @31 :1 Names("_ .SKEW");
    Region @33 :2 Names("_ .PATCH .PRIM .ATTR");
    EntrySize @47 :2 Names("_ .U16 .32 ?");
    Interpolate @54 :2 Names(".PASS _ .CONSTANT .SC");
    SampleAt @52 :2 Names("_ .CENTROID .OFFSET ?");
    Indexed @38 :1 Names("_ .IDX");
    Emit @39 :2 Names("? .EMIT .CUT .EMIT_THEN_CUT");
    Pixel @31 :3 Names("_ .COVMASK .COVERED .OFFSET .CENTROID_OFFSET .MY_INDEX");

    // Textures and surfaces.
    Handle @36 :13 Number;
    Mask @31 :4 Number;
    Shape @28 :3 Names("1D ARRAY_1D 2D ARRAY_2D 3D ARRAY_3D CUBE ARRAY_CUBE");
    Lod :3 Names("_ .LZ .LB .LL ? ? .LBA .LLA");
    Level @55 :1 Names(".LZ .LL");
    Offsets :1 Names("_ .AOFFI .PTP ?");
    Dc @50 :1 Names("_ .DC");
    Lc :1 Names("_ .LC");
    Ms @50 :1 Names("_ .MS");
    Cl @54 :1 Names("_ .CL");
    Ndv @35 :1 Names("_ .NDV");
    NoDep @49 :1 Names("_ .NODEP");
    Component :2 Names(".R .G .B .A");
    Single :1 Names(".F16 _");
    Half @55 :1 Names("_ .F16");
    Channels @50 :3 Number;
    SampleForm @53 :4 Names("1D.LZ 2D 2D.LZ 2D.LL 2D.DC 2D.LL.DC 2D.LZ.DC ARRAY_2D ARRAY_2D.LZ ARRAY_2D.LZ.DC 3D 3D.LZ \
        CUBE CUBE.LL");
    FetchForm @53 :4 Names("1D.LZ 1D.LL 2D.LZ ? 2D.LZ.AOFFI 2D.LL 2D.LZ.MS 3D.LZ ARRAY_2D.LZ ? ? ? 2D.LL.AOFFI");
    Query @22 :6 Names("? TEX_HEADER_DIMENSION TEX_HEADER_TEXTURE_TYPE ? ? TEX_HEADER_SAMPLER_POS");
    Surface @33 :3 Names(".1D .1D_BUFFER .1D_ARRAY .2D .2D_ARRAY .3D");
    Rgba @20 :4 Names("? .R .G .RG .B .RB .GB .RGB .A .RA .GA .RGA .BA .RBA .GBA _");
    Clamp @49 :2 Names(".IGN _ .TRAP ?");
    Ba :1 Names("_ .BA");
    Fault @30 :3 Names("PT P6 P5 P4 P3 P2 P1 P0");

    // Warps and control.
    Shuffle @30 :2 Names(".IDX .UP .DOWN .BFLY");
    Vote @48 :2 Names(".ALL .ANY .EQ ?");
    FromBank @5 :1 Names("_ .CONST");
    Lmt @6 :1 Names("_ .LMT");
    Counted @6 :1 Names(".NOINC _");
}

impl Field {
    /// How the field is written.
    pub fn style(self) -> Style {
        Self::ALL[self as usize].4
    }
}
