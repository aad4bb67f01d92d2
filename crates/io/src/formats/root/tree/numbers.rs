//! ROOT's types of numbers, by each of the three ways in which a file names them.

use std::f64::consts::PI;

use crate::formats::element::{ByteOrder, Element, ElementKind};

#[derive(Clone, Copy)]
enum Storage {
    /// With the bytes of a number. A `long` has eight on every platform.
    Plain(ElementKind, usize),
    Double32,
    Float16,
}

struct NumberType {
    storage: Storage,
    /// As members of classes.
    codes: &'static [i32],
    /// As the items of vectors.
    names: &'static [&'static str],
}

const fn plain(kind: ElementKind, size: usize, codes: &'static [i32], names: &'static [&'static str]) -> NumberType {
    NumberType { storage: Storage::Plain(kind, size), codes, names }
}

const NUMBER_TYPES: [NumberType; 12] = [
    plain(ElementKind::Signed, 1, &[1], &["char", "signed char", "Char_t", "int8_t"]),
    plain(ElementKind::Signed, 2, &[2], &["short", "short int", "Short_t", "int16_t"]),
    plain(ElementKind::Signed, 4, &[3, 6], &["int", "Int_t", "int32_t"]),
    plain(ElementKind::Signed, 8, &[4, 16], &["long", "long int", "long long", "Long_t", "Long64_t", "int64_t"]),
    plain(ElementKind::Unsigned, 1, &[11, 18], &["unsigned char", "UChar_t", "uint8_t", "bool", "Bool_t"]),
    plain(ElementKind::Unsigned, 2, &[12], &["unsigned short", "unsigned short int", "UShort_t", "uint16_t"]),
    plain(ElementKind::Unsigned, 4, &[13, 15], &["unsigned int", "unsigned", "UInt_t", "uint32_t"]),
    plain(
        ElementKind::Unsigned,
        8,
        &[14, 17],
        &["unsigned long", "unsigned long int", "unsigned long long", "ULong_t", "ULong64_t", "uint64_t"],
    ),
    plain(ElementKind::Float, 4, &[5], &["float", "Float_t"]),
    plain(ElementKind::Float, 8, &[8], &["double", "Double_t"]),
    NumberType { storage: Storage::Double32, codes: &[9], names: &["Double32_t"] },
    NumberType { storage: Storage::Float16, codes: &[19], names: &["Float16_t"] },
];

/// The bits of a `Float16_t`'s mantissa, unless it says otherwise.
const FLOAT16_BITS: u32 = 12;

/// The numbers of a plain leaf, whose title has their range if there is one.
pub fn of_leaf(class: &str, is_unsigned: bool, title: &str) -> Option<Element> {
    let integer = if is_unsigned { ElementKind::Unsigned } else { ElementKind::Signed };
    let storage = match class.strip_prefix("TLeaf")? {
        "O" => Storage::Plain(ElementKind::Unsigned, 1),
        "B" => Storage::Plain(integer, 1),
        "S" => Storage::Plain(integer, 2),
        "I" => Storage::Plain(integer, 4),
        "L" | "G" => Storage::Plain(integer, 8),
        "F" => Storage::Plain(ElementKind::Float, 4),
        "D" => Storage::Plain(ElementKind::Float, 8),
        "D32" => Storage::Double32,
        "F16" => Storage::Float16,
        _ => return None,
    };
    storage.element(Some(title))
}

/// The numbers of a class's member. `comment` is that of its declaration, if the file has it.
pub fn of_member(code: i32, comment: Option<&str>) -> Option<Element> {
    NUMBER_TYPES.iter().find(|number| number.codes.contains(&code))?.storage.element(comment)
}

/// The numbers in a class such as `vector<float>`, `ROOT::VecOps::RVec<int>` or `vector<float,SomeAllocator<float> >`.
pub fn of_vector(class: &str) -> Option<Element> {
    let (template, arguments) = class.trim().strip_suffix('>')?.split_once('<')?;
    let unqualified = |name: &'_ str| name.rsplit("::").next().unwrap_or_default().trim().to_owned();
    if !["vector", "RVec"].contains(&&*unqualified(template)) || arguments.split(',').next()?.contains('<') {
        return None;
    }
    let item = unqualified(arguments.split(',').next()?);
    // ROOT applies no range to the items of a vector.
    NUMBER_TYPES.iter().find(|number| number.names.contains(&&*item))?.storage.element(Some(""))
}

impl Storage {
    /// How ROOT packs floats: <https://root.cern/doc/master/classTBufferFile.html>, at `WriteDouble32`.
    fn element(self, comment: Option<&str>) -> Option<Element> {
        let (kind, size) = match self {
            Self::Plain(kind, size) => (kind, size),
            Self::Double32 | Self::Float16 => match Packing::parse(comment?) {
                Packing::Range { min, max, bits } => {
                    let steps = if bits < 32 { 1 << bits } else { u32::MAX };
                    (ElementKind::Scaled { min, steps_per_unit: f64::from(steps) / (max - min) }, 4)
                }
                Packing::Mantissa { bits } => (ElementKind::Truncated { mantissa_bits: bits }, 3),
                Packing::Default if matches!(self, Self::Double32) => (ElementKind::Float, 4),
                Packing::Default => (ElementKind::Truncated { mantissa_bits: FLOAT16_BITS }, 3),
            },
        };
        Element::new(kind, size, ByteOrder::Big)
    }
}

/// What `[min,max]` or `[min,max,bits]` asks for, in a leaf's title or in the comment of a member.
enum Packing {
    Range {
        min: f64,
        max: f64,
        bits: u32,
    },
    /// The range is empty, as in `[0,0,10]`.
    Mantissa {
        bits: u32,
    },
    Default,
}

impl Packing {
    fn parse(comment: &str) -> Self {
        // Brackets without a comma hold the length of an array.
        let mut brackets = comment.split('[').skip(1).filter_map(|rest| Some(rest.split_once(']')?.0));
        let Some(range) = brackets.find(|content| content.contains(',')) else { return Self::Default };
        let parts: Vec<&str> = range.split(',').collect();
        let min = parse_limit(parts[0]);
        let max = parse_limit(parts[1]);
        let bits = parts.get(2).map(|bits| leading_number(bits.trim()) as u32);
        let bits = bits.filter(|bits| (2..=32).contains(bits)).unwrap_or(32);
        if min < max {
            Self::Range { min, max, bits }
        } else if bits < 15 {
            Self::Mantissa { bits }
        } else {
            Self::Default
        }
    }
}

/// ROOT knows these multiples of pi, and takes any other for pi itself.
fn parse_limit(text: &str) -> f64 {
    const MULTIPLES_OF_PI: [(&str, f64); 6] =
        [("2pi", 2.0), ("2*pi", 2.0), ("twopi", 2.0), ("pi/2", 0.5), ("pi/4", 0.25), ("pi", 1.0)];
    let text = text.to_lowercase().replace(' ', "");
    match MULTIPLES_OF_PI.iter().find(|(name, _)| text.contains(name)) {
        Some((_, multiple)) if text.contains('-') => -multiple * PI,
        Some((_, multiple)) => multiple * PI,
        None => leading_number(&text),
    }
}

/// ROOT ignores what follows a number, such as the `f` of `1.5f`, and takes a text without one for 0.
fn leading_number(text: &str) -> f64 {
    const MAX_LENGTH: usize = 40;
    (1..=text.len().min(MAX_LENGTH)).rev().find_map(|length| text.get(..length)?.parse().ok()).unwrap_or(0.0)
}
