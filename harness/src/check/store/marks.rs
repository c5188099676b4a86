//! Finds markers and keys in a stream of bytes, however a driver has encoded them.
//!
//! There are hundreds of spellings, and a search for each in turn is too slow in a debug build. So the
//! stream is only sampled: a spelling of 16 bytes must cover one of the four-byte windows that start at
//! every 13th byte, and a table says which spellings have that window.

use std::collections::{BTreeMap, BTreeSet};

use base64::prelude::{BASE64_STANDARD_NO_PAD, Engine};

const WINDOW: usize = 4;
/// It suits the shortest usual spelling, which is the 16 bytes of a UUID.
const LONGEST_STRIDE: usize = 13;
const FILTER_BITS: u32 = 16;

pub(super) type MarkOwners = BTreeSet<usize>;

/// The texts that say on whose behalf an exchange is made.
#[derive(Clone, Default)]
pub struct Marks {
    /// Each with its owner.
    spellings: Vec<(usize, Vec<u8>)>,
    /// The spellings that have a window, and where they have it.
    windows: BTreeMap<u32, Vec<(usize, usize)>>,
    /// Rules out most windows faster than the map can.
    filter: Vec<bool>,
    stride: usize,
    longest: usize,
}

impl Marks {
    /// A text of under four bytes is not looked for, since it would be found by chance.
    pub fn add(&mut self, owner: usize, text: &str) {
        if text.len() < WINDOW {
            return;
        }
        for spelling in spellings(text).into_iter().filter(|spelling| spelling.len() >= WINDOW) {
            let stride = LONGEST_STRIDE.min(spelling.len() - WINDOW + 1);
            self.stride = if self.spellings.is_empty() { stride } else { self.stride.min(stride) };
            self.longest = self.longest.max(spelling.len());
            self.filter.resize(1 << FILTER_BITS, false);
            for offset in 0..stride {
                let window = window_at(&spelling, offset);
                self.filter[slot(window)] = true;
                self.windows.entry(window).or_default().push((self.spellings.len(), offset));
            }
            self.spellings.push((owner, spelling));
        }
    }

    /// Passes over a mark that lies whole in the first `seen` bytes.
    fn find(&self, bytes: &[u8], seen: usize, owners: &mut MarkOwners) {
        let filter = self.filter.as_slice();
        let mut at = 0;
        while at + WINDOW <= bytes.len() {
            let window = window_at(bytes, at);
            if filter[slot(window)] {
                for &(index, offset) in self.windows.get(&window).into_iter().flatten() {
                    let (owner, spelling) = &self.spellings[index];
                    if let Some(start) = at.checked_sub(offset)
                        && start + spelling.len() > seen
                        && bytes[start..].starts_with(spelling)
                    {
                        owners.insert(*owner);
                    }
                }
            }
            at += self.stride;
        }
    }
}

fn window_at(bytes: &[u8], at: usize) -> u32 {
    u32::from_le_bytes([bytes[at], bytes[at + 1], bytes[at + 2], bytes[at + 3]])
}

fn slot(window: u32) -> usize {
    (window.wrapping_mul(0x9e37_79b1) >> (32 - FILTER_BITS)) as usize
}

pub(super) fn in_hex(bytes: &[u8]) -> String {
    bytes.iter().map(|byte| format!("{byte:02x}")).collect()
}

fn spellings(text: &str) -> BTreeSet<Vec<u8>> {
    let mut forms = vec![text.as_bytes().to_vec()];
    if let Some(uuid) = uuid_bytes(text) {
        let plain = in_hex(&uuid);
        forms.extend([text.to_lowercase(), text.to_uppercase(), plain.to_uppercase(), plain].map(Vec::from));
        forms.push(uuid.to_vec());
    }
    let mut spellings = BTreeSet::new();
    for form in forms {
        let hex = in_hex(&form);
        spellings.extend([hex.to_uppercase(), hex].map(Vec::from));
        spellings.extend((0..3).map(|before| in_base64(&form, before)));
        spellings.insert(form);
    }
    spellings
}

fn uuid_bytes(text: &str) -> Option<[u8; 16]> {
    let is_uuid = text.split('-').map(str::len).eq([8, 4, 4, 4, 12]);
    let number = u128::from_str_radix(&text.replace('-', ""), 16).ok()?;
    is_uuid.then(|| number.to_be_bytes())
}

/// The letters that depend on `bytes` alone, when `before` other bytes come first in their group of three.
/// So a few bits at each end are not compared, which does no harm since marks are random.
fn in_base64(bytes: &[u8], before: usize) -> Vec<u8> {
    let letters = BASE64_STANDARD_NO_PAD.encode([&[0, 0][..before], bytes].concat());
    letters.as_bytes()[(before * 8).div_ceil(6)..(before + bytes.len()) * 8 / 6].to_vec()
}

/// A search through bytes that come in pieces.
#[derive(Default)]
pub(super) struct MarkSearch {
    /// The last bytes, in which a mark may have begun.
    tail: Vec<u8>,
    owners: MarkOwners,
}

impl MarkSearch {
    pub fn feed(&mut self, marks: &Marks, piece: &[u8]) {
        if marks.spellings.is_empty() || piece.is_empty() {
            return;
        }
        let (reach, seen) = (marks.longest - 1, self.tail.len());
        self.tail.extend_from_slice(&piece[..reach.min(piece.len())]);
        marks.find(&self.tail, seen, &mut self.owners);
        if piece.len() > reach {
            marks.find(piece, 0, &mut self.owners);
            self.tail.clear();
            self.tail.extend_from_slice(&piece[piece.len() - reach..]);
        } else {
            self.tail.drain(..self.tail.len().saturating_sub(reach));
        }
    }

    /// Those found so far. A mark that has begun may still be found.
    pub fn take_found(&mut self) -> MarkOwners {
        std::mem::take(&mut self.owners)
    }

    /// Those found so far. The next piece starts a new search.
    pub fn finish(&mut self) -> MarkOwners {
        self.tail.clear();
        self.take_found()
    }
}

#[cfg(test)]
mod tests {
    use base64::prelude::BASE64_STANDARD;

    use super::*;

    const MARKER: &str = "rl0123456789abcdef";
    const KEY: &str = "6f1c2a9e-3b4d-4e5f-8a7b-9c0d1e2f3a4b";

    fn owners_in(bytes: &[u8], piece_bytes: usize) -> Vec<usize> {
        let mut marks = Marks::default();
        marks.add(1, MARKER);
        marks.add(2, KEY);
        marks.add(3, "rl0123456780abcdef");
        let mut search = MarkSearch::default();
        bytes.chunks(piece_bytes).for_each(|piece| search.feed(&marks, piece));
        Vec::from_iter(search.finish())
    }

    #[test]
    fn a_mark_is_found_in_each_spelling_at_any_place_and_across_any_cut() {
        let uuid = 0x6f1c2a9e_3b4d_4e5f_8a7b_9c0d1e2f3a4b_u128.to_be_bytes();
        let (plain, capitals) = (KEY.replace('-', ""), KEY.to_uppercase());
        for (owner, form) in [
            (1, MARKER.as_bytes()),
            (2, KEY.as_bytes()),
            (2, plain.as_bytes()),
            (2, capitals.as_bytes()),
            (2, &uuid),
        ] {
            for before in (0..15).chain(100..115) {
                let text = [&vec![b'~'; before], form, &b"\xff\xff"[..before % 3]].concat();
                for bytes in [in_hex(&text).into_bytes(), BASE64_STANDARD.encode(&text).into_bytes(), text] {
                    for piece_bytes in [7, 110, 1000] {
                        assert_eq!(owners_in(&bytes, piece_bytes), [owner], "{}", bytes.escape_ascii());
                    }
                }
            }
        }
    }

    #[test]
    fn a_part_of_a_mark_is_not_found() {
        assert!(owners_in(format!("{} {}", &MARKER[..17], &KEY[1..]).as_bytes(), 5).is_empty());
    }

    #[test]
    fn a_short_mark_is_found_and_none_is_found_twice() {
        let mut marks = Marks::default();
        [MARKER, "key-7", "", "a"].iter().enumerate().for_each(|(owner, text)| marks.add(owner, text));
        let mut search = MarkSearch::default();
        search.feed(&marks, b"a long way to key-7");
        assert_eq!(search.take_found(), [1].into());
        search.feed(&marks, b" and on");
        assert!(search.take_found().is_empty());
    }
}
