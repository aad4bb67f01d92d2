//! Parses a tree's own record, which describes its branches and leaves and says where their baskets are.
//!
//! ROOT has added members to these classes over the years. A file's `StreamerInfo` lists those of its versions.

use std::sync::Arc;

use hep_root::{Error, Result, cursor::Cursor, file::parse_key};

use super::{
    basket::Basket,
    objects::{Object, Objects},
};

/// Geant4's analysis manager writes the classes of ROOT 3, which count in doubles and 32-bit integers.
const GEANT4_TREE_VERSION: u16 = 5;
const GEANT4_BRANCH_VERSION: u16 = 8;
const GEANT4_ELEMENT_VERSION: u16 = 1;
const MAX_DEPTH: usize = 64;

pub struct Tree {
    pub entries: i64,
    pub branches: Vec<Arc<Branch>>,
}

pub struct Branch {
    pub name: String,
    pub title: String,
    pub entries: i64,
    pub branches: Vec<Arc<Branch>>,
    pub leaves: Vec<Leaf>,
    pub stored_baskets: Vec<BasketLocation>,
    /// The last baskets, if they were not full when the tree was saved and so stayed in its record.
    pub kept_baskets: Vec<Arc<Basket>>,
    /// Empty unless the baskets are in another file.
    pub file_name: String,
    /// `None` for a plain TBranch, whose leaves say all about its values.
    pub object: Option<ObjectInfo>,
}

pub struct BasketLocation {
    pub offset: u64,
    pub size: u32,
    pub first_entry: i64,
}

/// What a TBranchElement says about the object, or the member of one, that it holds.
pub struct ObjectInfo {
    /// For a member, the class that declares it.
    pub class: String,
    /// Tells apart versions of that class.
    pub checksum: u32,
    /// ROOT's `fType`, which says what part the branch has in a split object.
    pub role: i32,
    /// ROOT's code for the type of a member; `None` for a whole object.
    pub member_type: Option<i32>,
}

pub struct Leaf {
    pub class: String,
    pub name: String,
    pub title: String,
    /// Identifies it within its tree.
    pub place: u64,
    /// The number of values of a fixed array, or else 1.
    pub length: u64,
    pub is_unsigned: bool,
    /// The place of the leaf that counts this one's values.
    pub counter: Option<u64>,
}

pub fn parse_tree(objects: Objects, class: &str) -> Result<Tree> {
    let mut cursor = objects.start();
    if class != "TTree" {
        // A TNtuple has a version of its own before that of its TTree.
        cursor.version()?;
    }
    let version = cursor.version()?.version;
    if version != GEANT4_TREE_VERSION && !(16..=20).contains(&version) {
        return Err(Error::Unsupported(format!("version {version} of ROOT's TTree")));
    }
    cursor.tnamed()?;
    for base in ["TAttLine", "TAttFill", "TAttMarker"] {
        cursor.skip_versioned(base)?;
    }
    let entries = if version == GEANT4_TREE_VERSION { cursor.f64()? as i64 } else { cursor.i64()? };
    skip_tree_settings(&mut cursor, version)?;
    Ok(Tree { entries, branches: parse_branches(objects, &mut cursor, 0)? })
}

/// Skips the members between a tree's entries and its branches.
fn skip_tree_settings(cursor: &mut Cursor, version: u16) -> Result<()> {
    if version == GEANT4_TREE_VERSION {
        // It has three counts of bytes and seven settings.
        return cursor.skip(3 * 8 + 7 * 4);
    }
    let since = |first_version| usize::from(version >= first_version);
    // First come counts of bytes and a weight, and then settings of 32 bits.
    cursor.skip((4 + since(18)) * 8 + (3 + since(17)) * 4)?;
    let cluster_ranges = if version >= 19 { cursor.u32()? as usize } else { 0 };
    // Then come settings of 64 bits, and two arrays that each have a flag before them.
    cursor.skip((5 + since(18)) * 8 + since(19) * 2 * (1 + cluster_ranges * 8))?;
    if version >= 20 {
        cursor.skip_versioned("TIOFeatures")?;
    }
    Ok(())
}

/// Leaves out the classes of branches that hold no plain values, such as TBranchObject and TBranchRef.
fn parse_branches<'a>(objects: Objects<'a>, cursor: &mut Cursor<'a>, depth: usize) -> Result<Vec<Arc<Branch>>> {
    if depth > MAX_DEPTH {
        return Err(cursor.error("branches lie too deep within each other"));
    }
    let is_known = |branch: &Object| !branch.is_repeated && ["TBranch", "TBranchElement"].contains(&&*branch.class);
    let known = objects.array(cursor)?.into_iter().flatten().filter(is_known);
    known.map(|branch| parse_branch(objects, branch, depth).map(Arc::new)).collect()
}

fn parse_branch<'a>(objects: Objects<'a>, branch: Object<'a>, depth: usize) -> Result<Branch> {
    let mut cursor = branch.members;
    let element_version = if branch.class == "TBranchElement" { Some(cursor.version()?.version) } else { None };
    let version = cursor.version()?.version;
    if version != GEANT4_BRANCH_VERSION && !(10..=13).contains(&version) {
        return Err(Error::Unsupported(format!("version {version} of ROOT's TBranch")));
    }
    let is_geant4 = version == GEANT4_BRANCH_VERSION;
    let (name, title) = cursor.tnamed()?;
    cursor.skip_versioned("TAttFill")?;
    let _compression_and_buffer_sizes = cursor.bytes(3 * 4)?;
    let stored_count = cursor.u32()? as usize;
    let _next_entry = cursor.bytes(if is_geant4 { 4 } else { 8 })?;
    if version >= 13 {
        cursor.skip_versioned("TIOFeatures")?;
    }
    let _offset_in_memory = cursor.i32()?;
    let slot_count = cursor.u32()?;
    let _split_level = cursor.i32()?;
    let entries = if is_geant4 { cursor.f64()? as i64 } else { cursor.i64()? };
    if version >= 11 {
        let _first_entry = cursor.i64()?;
    }
    let _counts_of_bytes = cursor.bytes(2 * 8)?;
    let branches = parse_branches(objects, &mut cursor, depth + 1)?;
    let leaves = objects.array(&mut cursor)?.into_iter().flatten().map(|leaf| parse_leaf(objects, leaf));
    let leaves = leaves.collect::<Result<_>>()?;
    let kept_baskets = objects.array(&mut cursor)?.into_iter().skip(stored_count).flatten().map(parse_kept_basket);
    let kept_baskets = kept_baskets.collect::<Result<_>>()?;
    let sizes = parse_integers(&mut cursor, slot_count, 4)?;
    let integer_size = if is_geant4 { 4 } else { 8 };
    let first_entries = parse_integers(&mut cursor, slot_count, integer_size)?;
    let offsets = parse_integers(&mut cursor, slot_count, integer_size)?;
    if [&sizes, &first_entries, &offsets].iter().any(|slots| slots.len() < stored_count) {
        return Err(cursor.error("a basket has no place"));
    }
    let location = |index: usize| BasketLocation {
        offset: offsets[index] as u64,
        size: sizes[index] as u32,
        first_entry: first_entries[index],
    };
    let stored_baskets = (0..stored_count).map(location).collect();
    let file_name = cursor.string()?;
    let object = element_version.map(|version| parse_object_info(&mut cursor, version)).transpose()?;
    Ok(Branch { name, title, entries, branches, leaves, stored_baskets, kept_baskets, file_name, object })
}

/// A flag before the array says that it is absent (0), has integers of `usual_size` bytes (1), or has eight each (2).
fn parse_integers(cursor: &mut Cursor, count: u32, usual_size: usize) -> Result<Vec<i64>> {
    match cursor.u8()? {
        0 => Ok(Vec::new()),
        1 if usual_size == 4 => (0..count).map(|_| cursor.i32().map(i64::from)).collect(),
        _ => (0..count).map(|_| cursor.i64()).collect(),
    }
}

fn parse_object_info(cursor: &mut Cursor, version: u16) -> Result<ObjectInfo> {
    if version != GEANT4_ELEMENT_VERSION && !(8..=10).contains(&version) {
        return Err(Error::Unsupported(format!("version {version} of ROOT's TBranchElement")));
    }
    let class = cursor.string()?;
    if version == GEANT4_ELEMENT_VERSION {
        return Ok(ObjectInfo { class, checksum: 0, role: 0, member_type: None });
    }
    let _parent_class = cursor.string()?;
    let _class_of_clones = cursor.string()?;
    let checksum = cursor.u32()?;
    let _class_version = cursor.bytes(if version >= 10 { 2 } else { 4 })?;
    let _member_index = cursor.i32()?;
    let role = cursor.i32()?;
    let member_type = Some(cursor.i32()?).filter(|&code| code != -1);
    Ok(ObjectInfo { class, checksum, role, member_type })
}

fn parse_leaf<'a>(objects: Objects<'a>, leaf: Object<'a>) -> Result<Leaf> {
    let mut cursor = leaf.members;
    let _own_version = cursor.version()?;
    let _version_of_tleaf = cursor.version()?;
    let (name, title) = cursor.tnamed()?;
    let length = cursor.i32()?.max(1) as u64;
    let _size_offset_and_range_flag = cursor.bytes(4 + 4 + 1)?;
    let is_unsigned = cursor.u8()? != 0;
    let counter = objects.pointer(&mut cursor)?.map(|counter| counter.place);
    Ok(Leaf { class: leaf.class, name, title, place: leaf.place, length, is_unsigned, counter })
}

fn parse_kept_basket(basket: Object) -> Result<Arc<Basket>> {
    let mut cursor = basket.members;
    let key = parse_key(&mut cursor)?;
    Basket::parse_kept(&key, &mut cursor).map(Arc::new)
}
