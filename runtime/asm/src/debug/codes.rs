//! The numbers of DWARF 5, chapter 7, and those of GNU's extensions to version 4.

pub mod tag {
    pub const ARRAY_TYPE: u64 = 0x01;
    pub const FORMAL_PARAMETER: u64 = 0x05;
    pub const LABEL: u64 = 0x0a;
    pub const LEXICAL_BLOCK: u64 = 0x0b;
    pub const POINTER_TYPE: u64 = 0x0f;
    pub const REFERENCE_TYPE: u64 = 0x10;
    pub const COMPILE_UNIT: u64 = 0x11;
    pub const INLINED_SUBROUTINE: u64 = 0x1d;
    pub const POINTER_TO_MEMBER_TYPE: u64 = 0x1f;
    pub const SUBPROGRAM: u64 = 0x2e;
    pub const VARIABLE: u64 = 0x34;
    pub const RVALUE_REFERENCE_TYPE: u64 = 0x42;
    pub const CALL_SITE: u64 = 0x48;
    pub const GNU_CALL_SITE: u64 = 0x4109;
}

pub mod at {
    pub const SIBLING: u64 = 0x01;
    pub const LOCATION: u64 = 0x02;
    pub const BYTE_SIZE: u64 = 0x0b;
    pub const LOW_PC: u64 = 0x11;
    pub const HIGH_PC: u64 = 0x12;
    pub const INLINE: u64 = 0x20;
    pub const LOWER_BOUND: u64 = 0x22;
    pub const UPPER_BOUND: u64 = 0x2f;
    pub const ABSTRACT_ORIGIN: u64 = 0x31;
    pub const COUNT: u64 = 0x37;
    pub const FRAME_BASE: u64 = 0x40;
    pub const SPECIFICATION: u64 = 0x47;
    pub const TYPE: u64 = 0x49;
    pub const ENTRY_PC: u64 = 0x52;
    pub const RANGES: u64 = 0x55;
    pub const CALL_COLUMN: u64 = 0x57;
    pub const CALL_FILE: u64 = 0x58;
    pub const CALL_LINE: u64 = 0x59;
    pub const OBJECT_POINTER: u64 = 0x64;
    pub const ADDR_BASE: u64 = 0x73;
    pub const RNGLISTS_BASE: u64 = 0x74;
    pub const CALL_ALL_CALLS: u64 = 0x7a;
    pub const CALL_ALL_TAIL_CALLS: u64 = 0x7c;
    pub const CALL_RETURN_PC: u64 = 0x7d;
    pub const CALL_VALUE: u64 = 0x7e;
    pub const CALL_PC: u64 = 0x81;
    pub const CALL_TAIL_CALL: u64 = 0x82;
    pub const LOCLISTS_BASE: u64 = 0x8c;
    pub const GNU_CALL_SITE_VALUE: u64 = 0x2111;
    pub const GNU_TAIL_CALL: u64 = 0x2115;
    pub const GNU_ALL_TAIL_CALL_SITES: u64 = 0x2116;
    pub const GNU_ALL_CALL_SITES: u64 = 0x2117;
    pub const GNU_LOCVIEWS: u64 = 0x2137;
    pub const GNU_ENTRY_VIEW: u64 = 0x2138;
}

pub mod form {
    pub const ADDR: u64 = 0x01;
    pub const BLOCK2: u64 = 0x03;
    pub const BLOCK4: u64 = 0x04;
    pub const DATA2: u64 = 0x05;
    pub const DATA4: u64 = 0x06;
    pub const DATA8: u64 = 0x07;
    pub const BLOCK: u64 = 0x09;
    pub const BLOCK1: u64 = 0x0a;
    pub const DATA1: u64 = 0x0b;
    pub const SDATA: u64 = 0x0d;
    pub const UDATA: u64 = 0x0f;
    pub const REF_ADDR: u64 = 0x10;
    pub const REF1: u64 = 0x11;
    pub const REF4: u64 = 0x13;
    pub const REF8: u64 = 0x14;
    pub const REF_UDATA: u64 = 0x15;
    pub const SEC_OFFSET: u64 = 0x17;
    pub const EXPRLOC: u64 = 0x18;
    pub const FLAG_PRESENT: u64 = 0x19;
    pub const ADDRX: u64 = 0x1b;
    pub const IMPLICIT_CONST: u64 = 0x21;
    pub const LOCLISTX: u64 = 0x22;
    pub const RNGLISTX: u64 = 0x23;
    pub const ADDRX1: u64 = 0x29;
    pub const ADDRX4: u64 = 0x2c;
}

pub mod op {
    pub const ADDR: u8 = 0x03;
    pub const DEREF: u8 = 0x06;
    pub const CONST1U: u8 = 0x08;
    pub const CONST8S: u8 = 0x0f;
    pub const CONSTU: u8 = 0x10;
    pub const CONSTS: u8 = 0x11;
    pub const DUPLICATE: u8 = 0x12;
    pub const DROP: u8 = 0x13;
    pub const OVER: u8 = 0x14;
    pub const PICK: u8 = 0x15;
    pub const SWAP: u8 = 0x16;
    pub const ROT: u8 = 0x17;
    pub const ABS: u8 = 0x19;
    pub const AND: u8 = 0x1a;
    pub const DIV: u8 = 0x1b;
    pub const MINUS: u8 = 0x1c;
    pub const MOD: u8 = 0x1d;
    pub const MUL: u8 = 0x1e;
    pub const NEG: u8 = 0x1f;
    pub const NOT: u8 = 0x20;
    pub const OR: u8 = 0x21;
    pub const PLUS: u8 = 0x22;
    pub const PLUS_UCONST: u8 = 0x23;
    pub const SHL: u8 = 0x24;
    pub const SHR: u8 = 0x25;
    pub const SHRA: u8 = 0x26;
    pub const XOR: u8 = 0x27;
    pub const BRA: u8 = 0x28;
    pub const EQ: u8 = 0x29;
    pub const LE: u8 = 0x2c;
    pub const LT: u8 = 0x2d;
    pub const NE: u8 = 0x2e;
    pub const SKIP: u8 = 0x2f;
    pub const LIT0: u8 = 0x30;
    pub const LIT31: u8 = 0x4f;
    pub const REG0: u8 = 0x50;
    pub const REG31: u8 = 0x6f;
    pub const BREG0: u8 = 0x70;
    pub const BREG31: u8 = 0x8f;
    pub const REGX: u8 = 0x90;
    pub const FBREG: u8 = 0x91;
    pub const BREGX: u8 = 0x92;
    pub const PIECE: u8 = 0x93;
    pub const DEREF_SIZE: u8 = 0x94;
    pub const NOP: u8 = 0x96;
    pub const PUSH_OBJECT_ADDRESS: u8 = 0x97;
    pub const FORM_TLS_ADDRESS: u8 = 0x9b;
    pub const CALL_FRAME_CFA: u8 = 0x9c;
    pub const BIT_PIECE: u8 = 0x9d;
    pub const IMPLICIT_VALUE: u8 = 0x9e;
    pub const STACK_VALUE: u8 = 0x9f;
    pub const IMPLICIT_POINTER: u8 = 0xa0;
    pub const ADDRX: u8 = 0xa1;
    pub const CONSTX: u8 = 0xa2;
    pub const ENTRY_VALUE: u8 = 0xa3;
    pub const CONST_TYPE: u8 = 0xa4;
    pub const REGVAL_TYPE: u8 = 0xa5;
    pub const DEREF_TYPE: u8 = 0xa6;
    pub const CONVERT: u8 = 0xa8;
    pub const REINTERPRET: u8 = 0xa9;
    pub const GNU_PUSH_TLS_ADDRESS: u8 = 0xe0;
    pub const GNU_UNINIT: u8 = 0xf0;
    pub const GNU_PARAMETER_REF: u8 = 0xfa;
    pub const GNU_VARIABLE_VALUE: u8 = 0xfd;

    /// The operations that version 5 took over from GNU, with the numbers that they had.
    pub const FROM_GNU: [(u8, u8); 7] = [
        (IMPLICIT_POINTER, 0xf2),
        (ENTRY_VALUE, 0xf3),
        (CONST_TYPE, 0xf4),
        (REGVAL_TYPE, 0xf5),
        (DEREF_TYPE, 0xf6),
        (CONVERT, 0xf7),
        (REINTERPRET, 0xf9),
    ];
}
