//! The decoder's table against nvdisasm 12, whose reading of a sample of words is in `nvdisasm.txt`: one word for each
//! form in the packs, and random words for each encoding.

use vkiln::shader::{GuestDriver, Maxwell, RawProgram, StageSetup};

use crate::listing::{EXIT, grouped, words};

/// Names, registers, and the signs that modify an operand.
fn tokens(text: &str) -> Vec<&str> {
    let names = text.split(|c: char| !c.is_ascii_alphanumeric() && c != '_');
    let names = names.filter(|name| name.starts_with(|c: char| c.is_ascii_uppercase()) && !["RZ", "PT"].contains(name));
    let before_name = |&(at, _): &(usize, &str)| text[at + 1..].trim_start_matches('|').starts_with(['R', 'P', 'c']);
    names.chain(text.match_indices(['-', '~', '!', '|']).filter(before_name).map(|(_, sign)| sign)).collect()
}

/// What nvdisasm says and we spell in another way, or leave out because it changes no result.
fn is_spelled_otherwise(mnemonic: &str, token: &str) -> bool {
    let listed = |list: &str| list.split(' ').any(|listed| listed == token);
    let is_register = token.starts_with('R') && token[1..].parse::<u8>().is_ok();
    listed("INF QNAN SNAN NEG ABS INV PO PHYS XHI KEEPREFCOUNT")
        || match mnemonic {
            "F2F" => listed("ROUND FLOOR CEIL TRUNC PASS"),
            "I2F" | "I2I" => listed("H1"),
            "TEXS" | "TLDS" => token.chars().all(|channel| "RGBA".contains(channel)),
            "FSWZADD" => token.len() == 8,
            "S2R" | "CS2R" => token.starts_with("SR") || listed("X Y Z"),
            "ATOM" | "ATOMS" | "BAR" => is_register,
            "VSETP" if listed("NE GE T") => true,
            _ if mnemonic.starts_with('V') => listed("U8 S8 U16 S16 U32 S32"),
            _ => false,
        }
}

#[test]
fn every_register_and_modifier_that_nvdisasm_shows_is_decoded() {
    let mut differences = Vec::new();
    for line in include_str!("nvdisasm.txt").lines() {
        // A branch to the last word keeps the program from ending early.
        let memory = grouped(&[words("e24000000080000f @P0 BRA next+0x8")[0], words(line)[0], EXIT]);
        let setup = StageSetup::Compute { block: None, shared_bytes: 0, local_bytes: 0 };
        let code = Maxwell::raw(&[RawProgram { memory: &memory, offset: 0 }], GuestDriver::Nvn, setup).unwrap();
        let listing = Maxwell::disassemble(&code).unwrap();
        let (ours, theirs) = (listing.lines().nth(1).unwrap(), tokens(line.split_once(' ').unwrap().1));
        let mnemonic = theirs.iter().find(|token| token.len() > 2 || token.starts_with(['L', 'S'])).unwrap();
        if theirs.iter().any(|token| !tokens(ours).contains(token) && !is_spelled_otherwise(mnemonic, token)) {
            differences.push(format!("{line}\n{ours}"));
        }
    }
    assert!(differences.is_empty(), "{}", differences.join("\n"));
}
