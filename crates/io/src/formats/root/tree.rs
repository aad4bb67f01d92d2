//! The columns of a TTree: <https://root.cern/doc/master/ttree.html>.

use std::sync::Arc;

use caloscope_core::Result;
use hep_root::{
    Branch,
    columns::{self, Shape, inventory},
    cursor::Cursor,
    file::Key,
    strings::is_string,
    tree::{Leaf, parse_tree},
};

use super::{
    Readable,
    baskets::Baskets,
    file::{RootFile, failure},
    geant4,
    leaves::{self, Member},
};
use crate::{
    Form, Heading,
    formats::{
        array::{Item, Part, product, within},
        damaged,
        element::{Element, Kind, Order},
    },
};

pub fn columns(file: &Arc<RootFile>, key: &Key) -> Result<Vec<Readable>> {
    let object = file.object(key)?;
    // A TNtuple has a header of its own before its TTree.
    let start = if key.class_name == "TTree" { 0 } else { 6 };
    let (object, origin) = (object.get(start..).unwrap_or_default(), u64::from(key.key_len) + start as u64);
    let version = Cursor::new(object, origin).version().map_err(failure)?.version;
    let parse = if version == geant4::VERSION { geant4::parse_tree } else { parse_tree };
    let tree = parse(object, origin).map_err(failure)?;
    let mut columns = Vec::<Readable>::new();
    for ((_, branch), info) in tree.walk().into_iter().zip(inventory(&tree)).filter(|((_, b), _)| b.branches.is_empty())
    {
        // A tree whose branches were filled one by one may count no entries. A branch with fewer than it has lost some.
        let rows = u64::try_from(branch.entries.max(tree.entries)).map_err(damaged)?;
        // The leaves of a tree's only branch need not be told from others.
        let name = if branch.leaves.len() > 1 && tree.branches.len() == 1 { "" } else { &info.path };
        let baskets = Baskets::new(file.clone(), Arc::new(branch.clone()));
        let (item, size) = fixed(branch, &info.shape).unwrap_or((Item::Other, 0));
        let Some(members) = varying(branch, &info.shape).filter(|_| size == 0) else {
            for part in Part::all(if size == 0 { &info.path } else { name }, &[], &item) {
                let (baskets, heading) = (baskets.clone(), part.heading(rows));
                let start = move || {
                    let mut baskets = baskets.clone();
                    part.clone().pieces(size, move |rows| baskets.rows(rows as usize, size as usize))
                };
                columns.push((heading, Box::new(start)));
            }
            continue;
        };
        for (place, member) in members.iter().enumerate() {
            let name = if members.len() > 1 { within(name, &branch.leaves[place].name) } else { name.to_owned() };
            let form = if matches!(member, Member::Number(_) | Member::Text) { Form::Single } else { Form::List };
            let (baskets, leaf) = (baskets.clone(), leaves::Leaf { members: members.clone(), place });
            columns.push((
                Heading { name, form, rows: Some(rows) },
                Box::new(move || Ok(baskets.clone().pieces(leaf.clone()))),
            ));
        }
    }
    Ok(columns)
}

/// The type and size of entries that are a number, an array, or a list of such leaves, as in `x/F:y/F`.
fn fixed(branch: &Branch, shape: &Shape) -> Option<(Item, u64)> {
    let of_leaf = |leaf: &Leaf, title: &str| {
        let element = element(branch, leaf)?;
        let length = u64::try_from(leaf.len.max(1)).ok().filter(|_| leaf.count.is_none())?;
        let axes: Vec<u64> = title.split(['[', ']']).skip(1).step_by(2).filter_map(|axis| axis.parse().ok()).collect();
        let axes = if product(&axes) == length { axes } else { vec![length] };
        Some((Item::Array(axes, Box::new(Item::Plain(element))), length * element.size() as u64))
    };
    match (&branch.leaves[..], shape) {
        ([leaf], Shape::Scalar | Shape::Fixed(_)) => of_leaf(leaf, &branch.title),
        (leaves @ [_, _, ..], _) if branch.kind == "TBranch" => {
            let (mut members, mut end) = (Vec::new(), 0);
            for leaf in leaves {
                let (item, size) = of_leaf(leaf, "")?;
                members.push((leaf.name.clone(), end, item));
                end += size;
            }
            Some((Item::Record(members), end))
        }
        _ => None,
    }
}

/// The members of entries that differ in size. Geant4's row-wise trees have all columns in one such branch.
fn varying(branch: &Branch, shape: &Shape) -> Option<Arc<[Member]>> {
    let member = |(place, leaf): (usize, &Leaf)| match (shape, &leaf.count) {
        _ if is_string(branch) || leaf.class == "TLeafC" => Some(Member::Text),
        (Shape::Vector(_), _) => Some(Member::Vector(element(branch, leaf)?)),
        (Shape::Jagged { .. }, _) => Some(Member::Counted(element(branch, leaf)?, None)),
        _ if leaf.len > 1 || branch.kind != "TBranch" => None,
        (_, None) => Some(Member::Number(element(branch, leaf)?)),
        (_, Some(counter)) => {
            let counter = branch.leaves[..place].iter().position(|earlier| earlier.name == *counter)?;
            Some(Member::Counted(element(branch, leaf)?, Some(counter)))
        }
    };
    branch.leaves.iter().enumerate().map(member).collect()
}

fn element(branch: &Branch, leaf: &Leaf) -> Option<Element> {
    use columns::Kind::{F32, F64, I8, I16, I32, I64};
    let stored = columns::Kind::of(&Branch { leaves: vec![leaf.clone()], ..branch.clone() }).ok()?;
    let kind = match stored {
        F32 | F64 => Kind::Float,
        I8 | I16 | I32 | I64 => Kind::Signed,
        _ => Kind::Unsigned,
    };
    Element::new(kind, stored.size(), Order::Big)
}
