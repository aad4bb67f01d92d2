//! A few bytes can declare a list of any length, which the library would unpack whole. This looks at them first.

use parquet::{
    basic::Encoding,
    column::page::{Page, PageMetadata, PageReader},
    errors::{ParquetError, Result},
};

use crate::limits::{MAX_HITS, too_many_hits};

/// Hands on the pages of a column of lists, and fails at a list with more than [`MAX_HITS`] items.
pub struct ListLimit<P> {
    pages: P,
    /// A lower bound on the length of the list that was met last.
    list_length: usize,
}

impl<P> ListLimit<P> {
    pub fn new(pages: P) -> Self {
        Self { pages, list_length: 0 }
    }

    /// Follows repetition levels of one bit, where 1 continues a list:
    /// <https://parquet.apache.org/docs/file-format/data-pages/encodings/#RLE>.
    fn check_levels(&mut self, mut levels: &[u8]) -> Result<()> {
        while let Some((header, rest)) = split_varint(levels) {
            // A run is either `count` bytes of eight levels each, or one byte for `count` equal levels.
            let is_packed = header & 1 == 1;
            let count = header >> 1;
            let Some((run, rest)) = rest.split_at_checked(if is_packed { count } else { 1 }) else { break };
            let all_continue = if is_packed { 0xff } else { 1 };
            let levels_per_byte = if is_packed { 8 } else { count };
            for &byte in run {
                self.list_length = if byte == all_continue { self.list_length + levels_per_byte } else { 0 };
                if self.list_length > MAX_HITS {
                    return Err(ParquetError::External(Box::new(too_many_hits())));
                }
            }
            levels = rest;
        }
        Ok(())
    }
}

/// Splits off a number of up to five bytes, each with seven of its bits and one that says whether more follow.
fn split_varint(bytes: &[u8]) -> Option<(usize, &[u8])> {
    let last = bytes.iter().take(5).position(|byte| byte & 0x80 == 0)?;
    let number = bytes[..=last].iter().rfold(0, |number, byte| number << 7 | usize::from(byte & 0x7f));
    Some((number, &bytes[last + 1..]))
}

fn repetition_levels(page: &Page) -> Option<&[u8]> {
    match page {
        Page::DataPage { buf, rep_level_encoding: Encoding::RLE, .. } => {
            let (&size, rest) = buf.split_first_chunk()?;
            rest.get(..u32::from_le_bytes(size) as usize)
        }
        Page::DataPageV2 { buf, rep_levels_byte_len, .. } => buf.get(..*rep_levels_byte_len as usize),
        _ => None,
    }
}

impl<P: PageReader> PageReader for ListLimit<P> {
    fn get_next_page(&mut self) -> Result<Option<Page>> {
        let page = self.pages.get_next_page()?;
        self.check_levels(page.as_ref().and_then(repetition_levels).unwrap_or_default())?;
        Ok(page)
    }

    fn peek_next_page(&mut self) -> Result<Option<PageMetadata>> {
        self.pages.peek_next_page()
    }

    fn skip_next_page(&mut self) -> Result<()> {
        self.pages.skip_next_page()
    }

    fn at_record_boundary(&mut self) -> Result<bool> {
        self.pages.at_record_boundary()
    }
}

impl<P: PageReader> Iterator for ListLimit<P> {
    type Item = Result<Page>;

    fn next(&mut self) -> Option<Self::Item> {
        self.get_next_page().transpose()
    }
}
