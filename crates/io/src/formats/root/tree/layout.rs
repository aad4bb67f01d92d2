//! Works out how the values of a branch lie in each of its entries.

use super::{
    entries::LeafCoding,
    numbers,
    record::{Branch, Leaf, ObjectInfo},
    streamers::Streamers,
};
use crate::formats::{
    array::{ItemType, RecordMember, product},
    element::Element,
};

/// The roles of the branch that counts the objects of a split TClonesArray or vector.
const COUNTS_COLLECTION: [i32; 2] = [3, 4];
/// The roles of a branch that holds one member of all those objects.
const MEMBER_OF_COLLECTION: [i32; 2] = [31, 41];

/// ROOT adds these to the code of a number's type, for a member that is a fixed array or points to a counted one.
const FIXED_ARRAY: i32 = 20;
const POINTED_ARRAY: i32 = 40;
const TSTRING: i32 = 65;
/// The codes of members from C++'s standard library, whose type only their declaration tells.
const STANDARD_CONTAINERS: [i32; 3] = [300, 365, 500];

pub enum EntryLayout {
    /// A number, an array, or a list of such leaves as in `x/F:y/F`.
    Fixed { item_type: ItemType, size: u64 },
    /// One coding for each leaf. Geant4's row-wise trees have all their columns in one such branch.
    Varying(Vec<LeafCoding>),
}

impl EntryLayout {
    /// `None` for a branch that caloscope does not read, such as one of objects or of lists of lists.
    pub fn of(branch: &Branch, streamers: &Streamers) -> Option<Self> {
        match &branch.object {
            None => Self::of_fixed_leaves(branch).or_else(|| Self::of_varying_leaves(&branch.leaves)),
            Some(object) => match object.member_type {
                _ if COUNTS_COLLECTION.contains(&object.role) => None,
                None if ["string", "std::string", "TString"].contains(&&*object.class) => Self::lone(LeafCoding::Text),
                None => Self::lone(LeafCoding::Vector(numbers::of_vector(&object.class)?)),
                Some(code) => Self::of_member(branch, object, code, streamers),
            },
        }
    }

    fn lone(coding: LeafCoding) -> Option<Self> {
        Some(Self::Varying(vec![coding]))
    }

    fn of_fixed_leaves(branch: &Branch) -> Option<Self> {
        let mut members = Vec::new();
        let mut size = 0;
        for leaf in &branch.leaves {
            let element = element_of(leaf).filter(|_| leaf.counter.is_none())?;
            members.push(RecordMember {
                name: leaf.name.clone(),
                offset: size,
                item_type: array(branch, leaf, element),
            });
            size += leaf.length * element.size() as u64;
        }
        let item_type = if members.len() > 1 { ItemType::Record(members) } else { members.pop()?.item_type };
        Some(Self::Fixed { item_type, size })
    }

    fn of_varying_leaves(leaves: &[Leaf]) -> Option<Self> {
        let coding = |(index, leaf): (usize, &Leaf)| match leaf.counter {
            _ if leaf.class == "TLeafC" => Some(LeafCoding::Text),
            _ if leaf.length > 1 => None,
            None => Some(LeafCoding::Number(element_of(leaf)?)),
            Some(_) if leaves.len() == 1 => Some(LeafCoding::Array(element_of(leaf)?)),
            Some(place) => {
                let counter = leaves[..index].iter().position(|earlier| earlier.place == place)?;
                Some(LeafCoding::CountedArray(element_of(leaf)?, counter))
            }
        };
        let codings: Vec<LeafCoding> = leaves.iter().enumerate().map(coding).collect::<Option<_>>()?;
        (!codings.is_empty()).then_some(Self::Varying(codings))
    }

    fn of_member(branch: &Branch, object: &ObjectInfo, code: i32, streamers: &Streamers) -> Option<Self> {
        let [leaf] = &branch.leaves[..] else { return None };
        let declaration = streamers.find(object, &branch.name);
        let number = |code| numbers::of_member(code, declaration.map(|declaration| &*declaration.comment));
        let fixed = |element: Element| {
            Some(Self::Fixed { item_type: array(branch, leaf, element), size: leaf.length * element.size() as u64 })
        };
        match code {
            _ if MEMBER_OF_COLLECTION.contains(&object.role) => Self::lone(LeafCoding::Array(number(code)?)),
            ..FIXED_ARRAY => fixed(number(code)?),
            FIXED_ARRAY..POINTED_ARRAY => fixed(number(code - FIXED_ARRAY)?),
            TSTRING => Self::lone(LeafCoding::Text),
            _ if leaf.length > 1 => None,
            _ if STANDARD_CONTAINERS.contains(&code) => match &*declaration?.type_name {
                "string" => Self::lone(LeafCoding::MemberText),
                class => Self::lone(LeafCoding::Vector(numbers::of_vector(class)?)),
            },
            _ => Self::lone(LeafCoding::PointedArray(number(code - POINTED_ARRAY)?)),
        }
    }
}

/// The bytes of each entry of a branch that counts the values of others.
pub fn counter_size(branch: &Branch, streamers: &Streamers) -> Option<usize> {
    if branch.object.as_ref().is_some_and(|object| COUNTS_COLLECTION.contains(&object.role)) {
        return Some(size_of::<i32>());
    }
    match EntryLayout::of(branch, streamers)? {
        EntryLayout::Fixed { size: size @ 1..=8, .. } if branch.leaves.len() == 1 => Some(size as usize),
        _ => None,
    }
}

fn element_of(leaf: &Leaf) -> Option<Element> {
    numbers::of_leaf(&leaf.class, leaf.is_unsigned, &leaf.title)
}

/// A leaf knows only its total length. Its title or its branch's gives the axes, as in `energy[40][18][18]/F`.
fn array(branch: &Branch, leaf: &Leaf, element: Element) -> ItemType {
    let axes_in = |title: &String| -> Vec<u64> {
        title.split(['[', ']']).skip(1).step_by(2).filter_map(|axis| axis.parse().ok()).collect()
    };
    let axes = [&leaf.title, &branch.title].into_iter().map(axes_in).find(|axes| product(axes) == leaf.length);
    ItemType::Array(axes.unwrap_or_else(|| vec![leaf.length]), Box::new(ItemType::Plain(element)))
}
