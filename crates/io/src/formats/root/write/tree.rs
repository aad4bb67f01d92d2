//! The records of a tree and its baskets, in the versions of their classes that `streamers.bin` describes.

use caloscope_core::{Result, refuse};

use super::buffer::Buffer;
use crate::{
    Value,
    column::{Column, Shape, Values},
    formats::root::zip::SETTING,
};

const BASKET_SIZE: i32 = 32_000;
/// ROOT's first guess at the entries in a basket. 0 says that they have one size, and so need no offsets.
const OFFSETS: i32 = 1000;

pub struct Branch {
    pub name: String,
    kind: Kind,
    baskets: Vec<Basket>,
}

#[derive(Clone, Copy)]
enum Kind {
    /// The leaf's letter, and the bytes of a number.
    Number(char, i32),
    /// The class, its checksum, its version, and the type of its branch.
    Object(&'static str, i32, i16, i32),
}

pub struct Basket {
    pub at: i64,
    pub stored_size: i32,
    pub size: i32,
    pub entries: i64,
}

impl Branch {
    /// A name keeps only what ROOT's formulas take in one.
    pub fn new(column: &Column) -> Self {
        let kind = match (column.shape, &column.values) {
            (Shape::List, _) => Kind::Object("vector<float>", 89_790_107, 6, 0),
            (_, Values::Texts(_)) => Kind::Object("string", 1_852_773_892, 2, -1),
            (_, Values::Integers(_)) => Kind::Number('L', 8),
            (_, Values::Floats(_)) => Kind::Number('F', 4),
        };
        let name = column.name.replace(|letter: char| !letter.is_ascii_alphanumeric(), "_");
        Self { name, kind, baskets: Vec::new() }
    }

    /// Writes a basket's entries, and gives the rest of its key's header.
    pub fn fill(&self, column: &Column, data: &mut Buffer) -> Result<Buffer> {
        let mut offsets = Vec::new();
        for (row, range) in column.rows.iter().enumerate() {
            offsets.push(data.place());
            match (&column.values, range.clone()) {
                (Values::Floats(values), Some(range)) if column.shape == Shape::List => {
                    data.object(9, |vector| vector.ints(&[range.len() as i32]).floats(&values[range]))
                }
                (Values::Floats(values), Some(range)) => data.floats(&values[range]),
                (Values::Integers(values), Some(range)) => data.longs(&values[range]),
                (Values::Texts(_), _) => data.text(if let Value::Text(text) = column.get(row, 0) { text } else { "" }),
                _ => refuse!("a tree has no gaps, and only some events have a {}. Write .parquet instead", self.name),
            };
        }
        let (entries, end) = (offsets.len() as i32, data.place());
        let entry_size = match self.kind {
            Kind::Number(_, size) => size,
            Kind::Object(..) => {
                data.ints(&[entries + 1]).ints(&offsets).ints(&[0]);
                entries + 1
            }
        };
        let mut header = Buffer::default();
        header.shorts(&[3]).ints(&[BASKET_SIZE.max(data.place()), entry_size, entries, end]).raw(&[0]);
        Ok(header)
    }

    pub fn add(&mut self, basket: Basket) {
        self.baskets.push(basket);
    }

    /// The entries, and the bytes before and after compression.
    fn totals(&self) -> [i64; 3] {
        let add = |[entries, size, stored]: [i64; 3], basket: &Basket| {
            [entries + basket.entries, size + i64::from(basket.size), stored + i64::from(basket.stored_size)]
        };
        self.baskets.iter().fold([0; 3], add)
    }

    /// Gives the reference to its leaf.
    fn write(&self, buffer: &mut Buffer) -> i32 {
        let mut leaf = 0;
        match self.kind {
            Kind::Number(..) => buffer.pointer("TBranch", |branch| self.write_base(branch, &mut leaf)),
            Kind::Object(class, checksum, version, kind) => buffer.pointer("TBranchElement", |pointer| {
                pointer.object(10, |element| {
                    self.write_base(element, &mut leaf).text(class).text("").text("");
                    // It is a whole object and no member, and no other branch counts its items.
                    element.ints(&[checksum]).shorts(&[version]).ints(&[-1, kind, -1, 0, 0, 0])
                })
            }),
        };
        leaf
    }

    fn write_base<'a>(&self, buffer: &'a mut Buffer, leaf: &mut i32) -> &'a mut Buffer {
        let ([entries, size, stored_size], count) = (self.totals(), self.baskets.len() as i32);
        let (title, offsets) = match self.kind {
            Kind::Number(letter, _) => (format!("{}/{letter}", self.name), 0),
            Kind::Object(..) => (self.name.clone(), OFFSETS),
        };
        let sizes: Vec<i32> = self.baskets.iter().map(|basket| basket.stored_size).chain([0]).collect();
        let places: Vec<i64> = self.baskets.iter().map(|basket| basket.at).chain([0]).collect();
        let mut firsts = vec![0];
        self.baskets.iter().for_each(|basket| firsts.push(firsts[firsts.len() - 1] + basket.entries));
        buffer.object(13, |branch| {
            fill(branch.tnamed(&self.name, &title)).ints(&[SETTING, BASKET_SIZE, offsets, count]).longs(&[entries]);
            features(branch).ints(&[0, count + 1, 0]).longs(&[entries, 0, size, stored_size]);
            branch.array(0, |branches| branches).array(1, |leaves| {
                *leaf = self.write_leaf(leaves);
                leaves
            });
            branch
                .array(0, |baskets| baskets)
                .raw(&[1])
                .ints(&sizes)
                .raw(&[1])
                .longs(&firsts)
                .raw(&[1])
                .longs(&places)
                .text("")
        })
    }

    fn write_leaf(&self, buffer: &mut Buffer) -> i32 {
        // A number's leaf ends with its range, and an object's with its place in a class, which it has none of.
        let (class, size, end) = match self.kind {
            Kind::Number(letter, size) => (format!("TLeaf{letter}"), size, vec![0; size as usize / 2]),
            Kind::Object(..) => ("TLeafElement".to_owned(), 0, vec![-1, -1]),
        };
        buffer.pointer(&class, |pointer| {
            pointer.object(1, |leaf| {
                leaf.object(2, |base| base.tnamed(&self.name, &self.name).ints(&[1, size, 0]).raw(&[0, 0]).ints(&[0]))
                    .ints(&end)
            })
        })
    }
}

/// All settings are ROOT's defaults.
pub fn write_tree(buffer: &mut Buffer, name: &str, branches: &[Branch]) {
    let entries = branches.first().map_or(0, |branch| branch.totals()[0]);
    let [size, stored_size] = [1, 2].map(|at| branches.iter().map(|branch| branch.totals()[at]).sum());
    buffer.object(20, |tree| {
        fill(tree.tnamed(name, "").object(2, |line| line.shorts(&[602, 1, 1])));
        tree.object(3, |marker| marker.shorts(&[1, 1]).floats(&[1.0]));
        tree.longs(&[entries, size, stored_size, 0, 0]).raw(&1_f64.to_be_bytes()).ints(&[0, 25, 0, OFFSETS, 0]);
        tree.longs(&[1_000_000_000_000, 1_000_000_000_000, 0, -300_000_000, -30_000_000, 1_000_000]).raw(&[0, 0]);
        let mut leaves = Vec::new();
        features(tree).array(branches.len(), |array| {
            leaves.extend(branches.iter().map(|branch| branch.write(array)));
            array
        });
        // It has no aliases, index, friends or the like.
        tree.array(leaves.len(), |array| array.ints(&leaves)).ints(&[0; 7])
    });
}

/// TAttFill
fn fill(buffer: &mut Buffer) -> &mut Buffer {
    buffer.object(2, |fill| fill.shorts(&[0, 1001]))
}

/// TIOFeatures, which has a checksum in place of a version. None is used.
fn features(buffer: &mut Buffer) -> &mut Buffer {
    buffer.object(0, |features| features.ints(&[0x1aa1_2f10]).raw(&[0]))
}
