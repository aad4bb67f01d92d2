//! How the members of a file's classes were declared: <https://root.cern/doc/master/streamerinfo.html>.
//!
//! The branch of a member does not say what a vector holds, or which range a `Double32_t` has. Only this list does.

use std::collections::HashMap;

use hep_root::{Result, cursor::Cursor};

use super::{
    objects::{Object, Objects},
    record::ObjectInfo,
};

/// The versions of each class that a file has.
#[derive(Default)]
pub struct Streamers(HashMap<String, Vec<ClassVersion>>);

struct ClassVersion {
    checksum: u32,
    members: Vec<Declaration>,
}

/// One member of a class, as its header declares it.
pub struct Declaration {
    name: String,
    pub type_name: String,
    pub comment: String,
}

impl Streamers {
    pub fn parse(objects: Objects) -> Result<Self> {
        let mut streamers = Self::default();
        for info in objects.list(&mut objects.start())?.into_iter().filter(|object| object.class == "TStreamerInfo") {
            let mut cursor = info.members;
            cursor.version()?;
            let (class, _title) = cursor.tnamed()?;
            let checksum = cursor.u32()?;
            let _class_version = cursor.i32()?;
            let Some(mut array) = objects.pointer(&mut cursor)? else { continue };
            let members = objects.array(&mut array.members)?.into_iter().flatten().map(parse_declaration);
            let members = members.collect::<Result<_>>()?;
            streamers.0.entry(class).or_default().push(ClassVersion { checksum, members });
        }
        Ok(streamers)
    }

    /// The member that a branch holds. The branch's name is a path to it, such as `event.hits.energy[18]`.
    pub fn find(&self, object: &ObjectInfo, branch_name: &str) -> Option<&Declaration> {
        let name = branch_name.rsplit('.').next()?.split('[').next()?;
        let class = match &self.0.get(&object.class)?[..] {
            [only] => only,
            versions => versions.iter().find(|version| version.checksum == object.checksum)?,
        };
        class.members.iter().find(|member| member.name == name)
    }
}

fn parse_declaration(element: Object) -> Result<Declaration> {
    let mut cursor = element.members;
    // Each class in the chain of bases, down to TStreamerElement, begins with its version.
    for _ in 0..if element.class == "TStreamerSTLstring" { 2 } else { 1 } {
        cursor.version()?;
    }
    let version = cursor.version()?.version;
    let (name, comment) = cursor.tnamed()?;
    skip_sizes(&mut cursor, version)?;
    Ok(Declaration { name, type_name: cursor.string()?, comment })
}

/// Skips a member's type code, size, length and rank, and the lengths of its axes.
fn skip_sizes(cursor: &mut Cursor, version: u16) -> Result<()> {
    cursor.skip(4 * 4)?;
    let axes = if version == 1 { cursor.u32()? as usize } else { 5 };
    cursor.skip(4 * axes)
}
