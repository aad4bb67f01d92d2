//! ROOT's way to write objects: big-endian, each after its size and its class's version.

use hep_root::cursor::{BYTE_COUNT_MASK, MAP_OFFSET, NEW_CLASS_TAG};

/// What ROOT sets in every object that it writes: it is on the heap, and not deleted.
const OBJECT_BITS: i32 = 0x0300_0000;

#[derive(Default)]
pub struct Buffer {
    pub bytes: Vec<u8>,
    /// Places count from the start of the record's key, which has this many bytes.
    key_size: usize,
}

impl Buffer {
    pub fn after_key(key_size: usize) -> Self {
        Self { bytes: Vec::new(), key_size }
    }

    pub fn raw(&mut self, bytes: &[u8]) -> &mut Self {
        self.bytes.extend(bytes);
        self
    }

    pub fn shorts(&mut self, numbers: &[i16]) -> &mut Self {
        self.bytes.extend(numbers.iter().flat_map(|number| number.to_be_bytes()));
        self
    }

    pub fn ints(&mut self, numbers: &[i32]) -> &mut Self {
        self.bytes.extend(numbers.iter().flat_map(|number| number.to_be_bytes()));
        self
    }

    pub fn longs(&mut self, numbers: &[i64]) -> &mut Self {
        self.bytes.extend(numbers.iter().flat_map(|number| number.to_be_bytes()));
        self
    }

    pub fn floats(&mut self, numbers: &[f64]) -> &mut Self {
        self.bytes.extend(numbers.iter().flat_map(|&number| (number as f32).to_be_bytes()));
        self
    }

    pub fn doubles(&mut self, numbers: impl Iterator<Item = f64>) -> &mut Self {
        self.bytes.extend(numbers.flat_map(f64::to_be_bytes));
        self
    }

    pub fn text(&mut self, text: &str) -> &mut Self {
        match u8::try_from(text.len()) {
            Ok(length @ ..=254) => self.raw(&[length]),
            _ => self.raw(&[255]).ints(&[text.len() as i32]),
        }
        .raw(text.as_bytes())
    }

    /// Where the next byte goes.
    pub fn place(&self) -> i32 {
        (self.key_size + self.bytes.len()) as i32
    }

    /// Puts the size of `content` before it.
    fn sized(&mut self, content: impl FnOnce(&mut Self) -> &mut Self) -> &mut Self {
        let start = self.bytes.len();
        content(self.ints(&[0]));
        let size = (self.bytes.len() - start - 4) as u32 | BYTE_COUNT_MASK;
        self.bytes[start..start + 4].copy_from_slice(&size.to_be_bytes());
        self
    }

    pub fn object(&mut self, version: i16, members: impl FnOnce(&mut Self) -> &mut Self) -> &mut Self {
        self.sized(|buffer| members(buffer.shorts(&[version])))
    }

    /// An object behind a pointer, which says its class. Gives the number by which later pointers refer to it.
    pub fn pointer(&mut self, class: &str, object: impl FnOnce(&mut Self) -> &mut Self) -> i32 {
        let reference = self.place() + MAP_OFFSET as i32;
        self.sized(|buffer| object(buffer.ints(&[NEW_CLASS_TAG.cast_signed()]).raw(class.as_bytes()).raw(&[0])));
        reference
    }

    pub fn tobject(&mut self) -> &mut Self {
        self.shorts(&[1]).ints(&[0, OBJECT_BITS])
    }

    pub fn tnamed(&mut self, name: &str, title: &str) -> &mut Self {
        self.object(1, |named| named.tobject().text(name).text(title))
    }

    /// A TAttFill with ROOT's default colour and style.
    pub fn fill_attributes(&mut self) -> &mut Self {
        self.object(2, |fill| fill.shorts(&[0, 1001]))
    }

    /// A TIOFeatures with none switched on. That class has a checksum in place of a version.
    pub fn io_features(&mut self) -> &mut Self {
        self.object(0, |features| features.ints(&[0x1aa1_2f10]).raw(&[0]))
    }

    /// A TObjArray, whose pointers `items` writes.
    pub fn array(&mut self, length: usize, items: impl FnOnce(&mut Self) -> &mut Self) -> &mut Self {
        self.object(3, |array| items(array.tobject().text("").ints(&[length as i32, 0])))
    }
}
