//! The program's memory: a few regions of bytes, with nothing between them.

use rustc_hash::FxHashSet;
use std::ops::Range;
use tdopt_asm::machine::{Isa, mask};

pub(crate) const PAGE_BYTES: u64 = 4096;
pub(crate) const STACK_BYTES: u64 = 8 << 20;
/// The stack and what the program maps lie below this, as high as there is room.
pub(crate) const STACK_END: u64 = 0x7080_0000;

const MOST_BYTES: u64 = 1 << 30;
/// Routines that read whole words may read a little past the last object.
const GRAIN: u64 = 16;
const HINTS: usize = 1024;

/// Why an access is refused.
pub(crate) type Refusal = &'static str;

pub(crate) const OUTSIDE: Refusal = "which is outside the program's sections and its stack";

pub(crate) struct Span {
    pub bytes: Range<u64>,
    pub is_writable: bool,
    pub is_executable: bool,
}

impl Span {
    pub fn data(bytes: Range<u64>) -> Span {
        Span {
            bytes,
            is_writable: true,
            is_executable: false,
        }
    }
}

struct Region {
    start: u64,
    bytes: Vec<u8>,
    /// From here on nothing is read-only or has been decoded, so a store needs no further check.
    plain_from: u64,
}

impl Region {
    fn end(&self) -> u64 {
        self.start + self.bytes.len() as u64
    }
}

pub(crate) struct Memory {
    is_big_endian: bool,
    /// In order. No two touch.
    regions: Vec<Region>,
    spans: Vec<Span>,
    /// By the low bits of a page's number, the region that last held such a page.
    hints: Box<[u32; HINTS]>,
    /// The runs of instructions whose encodings are not known, in order, and where the last ends.
    hidden: Vec<Range<u64>>,
    hidden_end: u64,
    /// The writable bytes that instructions were decoded from, and whether one has changed since.
    decoded: FxHashSet<u64>,
    has_code_changed: bool,
}

impl Memory {
    /// It starts as zeros. The spans may overlap, and then allow what any of them does.
    pub fn new(isa: &Isa, mut spans: Vec<Span>) -> Result<Memory, String> {
        spans.sort_by_key(|span| span.bytes.start);
        let mut runs = Vec::<(Range<u64>, u64)>::new();
        for span in &spans {
            let start = span.bytes.start / GRAIN * GRAIN;
            let end = span
                .bytes
                .end
                .checked_next_multiple_of(GRAIN)
                .unwrap_or(u64::MAX);
            let plain_from = if span.is_writable { 0 } else { span.bytes.end };
            match runs.last_mut() {
                Some((run, plain)) if run.end >= start => {
                    (run.end, *plain) = (end.max(run.end), plain_from.max(*plain))
                }
                _ => runs.push((start..end, plain_from)),
            }
        }
        if runs.iter().map(|(run, _)| run.end - run.start).sum::<u64>() > MOST_BYTES {
            return Err(format!(
                "the program needs more memory than the limit of {} MiB",
                MOST_BYTES >> 20
            ));
        }
        let region = |(run, plain_from): (Range<u64>, u64)| Region {
            start: run.start,
            bytes: vec![0; (run.end - run.start) as usize],
            plain_from,
        };
        Ok(Memory {
            is_big_endian: isa.is_big_endian,
            regions: runs.into_iter().map(region).collect(),
            spans,
            hints: Box::new([0; HINTS]),
            hidden: Vec::new(),
            hidden_end: 0,
            decoded: FxHashSet::default(),
            has_code_changed: false,
        })
    }

    /// Refuses to read these instructions, which are in order.
    pub fn hide(&mut self, instructions: impl Iterator<Item = Range<u64>>) {
        for bytes in instructions {
            self.hidden_end = bytes.end;
            match self.hidden.last_mut() {
                Some(run) if run.end == bytes.start => run.end = bytes.end,
                _ => self.hidden.push(bytes),
            }
        }
    }

    /// Writes as many of the bytes as fit, even where the program may not.
    pub fn initialize(&mut self, address: u64, bytes: impl Iterator<Item = u8>) {
        if let Some((region, offset)) = self.find(address) {
            let place = region.bytes[offset..].iter_mut();
            place.zip(bytes).for_each(|(place, byte)| *place = byte);
        }
    }

    /// The region that holds an address, and its place in it.
    #[inline(always)]
    fn find(&mut self, address: u64) -> Option<(&mut Region, usize)> {
        let holds =
            |region: &Region| address.wrapping_sub(region.start) < region.bytes.len() as u64;
        let hint = &mut self.hints[(address / PAGE_BYTES) as usize % HINTS];
        if !self.regions.get(*hint as usize).is_some_and(holds) {
            let at = self
                .regions
                .partition_point(|region| region.end() <= address);
            self.regions.get(at).filter(|region| holds(region))?;
            *hint = at as u32;
        }
        let region = &mut self.regions[*hint as usize];
        let offset = (address - region.start) as usize;
        Some((region, offset))
    }

    /// The bytes from an address to the end of its region.
    #[inline(always)]
    pub fn rest(&mut self, address: u64) -> Result<&[u8], Refusal> {
        let (region, offset) = self.find(address).ok_or(OUTSIDE)?;
        Ok(&region.bytes[offset..])
    }

    pub fn read(&mut self, address: u64, count: u64) -> Result<&[u8], Refusal> {
        let later = &self.hidden[self.hidden.partition_point(|run| run.end <= address)..];
        if later
            .first()
            .is_some_and(|run| run.start < address.saturating_add(count))
        {
            return Err("which holds an instruction, whose encoding is not known");
        }
        match usize::try_from(count) {
            Ok(0) => Ok(&[]),
            count => self
                .rest(address)?
                .get(..count.or(Err(OUTSIDE))?)
                .ok_or(OUTSIDE),
        }
    }

    pub fn write(&mut self, address: u64, bytes: &[u8]) -> Result<(), Refusal> {
        if bytes.is_empty() {
            return Ok(());
        }
        if self.spans_at(address).next().is_some()
            && !self.spans_at(address).any(|span| span.is_writable)
        {
            return Err("which is read-only");
        }
        let changes_code = self.read(address, bytes.len() as u64)? != bytes
            && (address..address + bytes.len() as u64).any(|each| self.decoded.contains(&each));
        self.has_code_changed |= changes_code;
        self.initialize(address, bytes.iter().copied());
        Ok(())
    }

    fn spans_at(&self, address: u64) -> impl Iterator<Item = &Span> {
        self.spans
            .iter()
            .filter(move |span| span.bytes.contains(&address))
    }

    #[inline(always)]
    pub fn load(&mut self, address: u64, size: u8) -> Result<u64, Refusal> {
        let is_plain = address >= self.hidden_end;
        let word = match self.rest(address)?.first_chunk() {
            Some(word) if is_plain => *word,
            _ => self.read_word(address, size)?,
        };
        Ok(match self.is_big_endian {
            true => u64::from_be_bytes(word) >> (64 - 8 * size),
            false => u64::from_le_bytes(word) & mask(8 * size),
        })
    }

    #[cold]
    fn read_word(&mut self, address: u64, size: u8) -> Result<[u8; 8], Refusal> {
        let mut word = [0; 8];
        word[..size.into()].copy_from_slice(self.read(address, size.into())?);
        Ok(word)
    }

    #[inline(always)]
    pub fn store(&mut self, address: u64, size: u8, value: u64) -> Result<(), Refusal> {
        let word = match self.is_big_endian {
            true => (value << (64 - 8 * size)).to_be_bytes(),
            false => value.to_le_bytes(),
        };
        let (region, offset) = self.find(address).ok_or(OUTSIDE)?;
        match (region.bytes[offset..].first_chunk_mut::<8>(), size) {
            // Copies of a constant length need no call.
            (Some(place), 1) if address >= region.plain_from => place[0] = word[0],
            (Some(place), 2) if address >= region.plain_from => {
                place[..2].copy_from_slice(&word[..2])
            }
            (Some(place), 4) if address >= region.plain_from => {
                place[..4].copy_from_slice(&word[..4])
            }
            (Some(place), 8) if address >= region.plain_from => *place = word,
            _ => self.write(address, &word[..size.into()])?,
        }
        Ok(())
    }

    pub fn is_executable(&self, address: u64) -> bool {
        self.spans_at(address).any(|span| span.is_executable)
    }

    /// From now on, a store that changes these bytes is noticed.
    pub fn watch(&mut self, code: Range<u64>) {
        if self.spans_at(code.start).any(|span| span.is_writable) {
            if let Some((region, _)) = self.find(code.start) {
                region.plain_from = region.plain_from.max(code.end);
            }
            self.decoded.extend(code);
        }
    }

    /// Whether watched bytes have changed. They are then watched no longer.
    #[inline]
    pub fn take_code_change(&mut self) -> bool {
        if !self.has_code_changed {
            return false;
        }
        self.decoded.clear();
        std::mem::take(&mut self.has_code_changed)
    }

    /// Adds zeros where there was nothing, if the limit allows. They join a region that ends there.
    pub fn map(&mut self, span: Span) -> Option<()> {
        let Range { start, end } = span.bytes;
        let used: u64 = self
            .regions
            .iter()
            .map(|region| region.bytes.len() as u64)
            .sum();
        let count = end
            .checked_sub(start)
            .filter(|&count| count <= MOST_BYTES - used)? as usize;
        let at = self.regions.partition_point(|region| region.end() <= start);
        self.regions
            .get(at)
            .is_none_or(|next| next.start > end)
            .then_some(())?;
        match self.regions[..at]
            .last_mut()
            .filter(|region| region.end() == start)
        {
            Some(region) => region.bytes.resize(region.bytes.len() + count, 0),
            None => self.regions.insert(
                at,
                Region {
                    start,
                    bytes: vec![0; count],
                    plain_from: 0,
                },
            ),
        }
        self.spans.extend(span.is_executable.then_some(span));
        Some(())
    }

    /// Frees what `map` gave, if these bytes are all of it.
    pub fn unmap(&mut self, bytes: Range<u64>) {
        self.regions
            .retain(|region| (region.start..region.end()) != bytes);
    }

    /// The highest place for so many bytes, in whole pages, that leaves a page free on either side.
    pub fn room_for(&self, count: u64) -> Option<Range<u64>> {
        let (count, mut end) = (count.checked_next_multiple_of(PAGE_BYTES)?, STACK_END);
        for region in self.regions.iter().rev() {
            if region.end().saturating_add(PAGE_BYTES) <= end.checked_sub(count)? {
                break;
            }
            end = end.min((region.start / PAGE_BYTES).checked_sub(1)? * PAGE_BYTES);
        }
        Some(end.checked_sub(count).filter(|&start| start > 0)?..end)
    }
}
