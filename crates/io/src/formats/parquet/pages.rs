//! A few bytes can declare a list of any length, which the library would unpack whole. This looks at them first.

use caloscope_core::Error;
use parquet::{
    basic::Encoding,
    column::page::{Page, PageMetadata, PageReader},
    errors::{ParquetError, Result},
};

use crate::{
    formats::damaged,
    limits::{MAX_HITS, too_many_hits},
};

pub struct Bounded<P> {
    pages: P,
    has_lists: bool,
    /// The least that the last list so far holds.
    length: usize,
}

impl<P> Bounded<P> {
    pub fn new(pages: P, depth: i16) -> Self {
        Self { pages, has_lists: depth == 1, length: 0 }
    }

    /// Follows repetition levels of one bit, where 1 continues a list:
    /// <https://parquet.apache.org/docs/file-format/data-pages/encodings/#RLE>.
    fn follow(&mut self, mut levels: &[u8]) -> Result<()> {
        while let Some(end) = levels.iter().take(5).position(|byte| byte & 0x80 == 0) {
            let header = levels[..=end].iter().rfold(0, |number, byte| number << 7 | usize::from(byte & 0x7f));
            let (is_packed, count) = (header & 1 == 1, header >> 1);
            let Some((run, rest)) = levels[end + 1..].split_at_checked(if is_packed { count } else { 1 }) else {
                break;
            };
            let (ones, each) = if is_packed { (0xff, 8) } else { (1, count) };
            for &byte in run {
                self.length = if byte == ones { self.length + each } else { 0 };
                if self.length > MAX_HITS {
                    return Err(ParquetError::External(Box::new(too_many_hits())));
                }
            }
            levels = rest;
        }
        Ok(())
    }
}

impl<P: PageReader> PageReader for Bounded<P> {
    fn get_next_page(&mut self) -> Result<Option<Page>> {
        let page = self.pages.get_next_page()?;
        let levels = match page.as_ref().filter(|_| self.has_lists) {
            Some(Page::DataPage { buf, rep_level_encoding: Encoding::RLE, .. }) => {
                buf.split_first_chunk().and_then(|(&size, rest)| rest.get(..u32::from_le_bytes(size) as usize))
            }
            Some(Page::DataPageV2 { buf, rep_levels_byte_len, .. }) => buf.get(..*rep_levels_byte_len as usize),
            _ => None,
        };
        self.follow(levels.unwrap_or_default())?;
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

impl<P: PageReader> Iterator for Bounded<P> {
    type Item = Result<Page>;

    fn next(&mut self) -> Option<Self::Item> {
        self.get_next_page().transpose()
    }
}

/// Our own refusal as it was, and any other error as damage.
pub fn failure(error: ParquetError) -> Error {
    match error {
        ParquetError::External(cause) => cause.downcast().map_or_else(damaged, |own| *own),
        other => damaged(other),
    }
}
