//! Walks through a file's groups and links, and lists its tables.

use std::{
    collections::VecDeque,
    path::{Path, PathBuf},
};

use caloscope_core::{Context, Result, refuse};
use rust_hdf5::{H5File, Hdf5Error, LinkClass};

use super::{
    dataset::{Dataset, DatasetColumn},
    file::{open_file, open_referred_file, to_error},
};
use crate::{Form, Heading, Table};

/// Links can lead in circles, which these two limits end.
const MAX_GROUPS: usize = 10_000;
const MAX_PATH_LENGTH: usize = 1000;

/// A table, and how to read each of its columns.
pub type ListedTable = (Table, Vec<DatasetColumn>);

/// A group or a dataset.
#[derive(Clone)]
struct Location {
    file: PathBuf,
    /// From the root of that file.
    path: String,
}

enum Member {
    Group(Location),
    Dataset(Dataset),
    /// A type with a name, which holds no values.
    Datatype,
}

/// A soft link gives a second name to a table that is listed anyway. It is followed only on the way to `wanted_table`,
/// because two equal tables would make the user choose between them.
pub fn list_tables(path: &Path, wanted_table: Option<&str>) -> Result<Vec<ListedTable>> {
    let wanted_table = format!("{}/", wanted_table.unwrap_or_default().trim_matches('/'));
    let mut tables = Vec::new();
    let mut groups = VecDeque::from([(String::new(), Location { file: path.to_owned(), path: String::new() })]);
    let mut group_count = 1;
    let mut open_path = path.to_owned();
    let mut file = open_file(path)?;
    while let Some((group_name, group)) = groups.pop_front() {
        if open_path != group.file {
            file = open_file(&group.file)?;
            open_path.clone_from(&group.file);
        }
        let mut own_columns = Vec::new();
        let mut record_tables = Vec::new();
        for (name, link) in list_links(&file, &group.path)? {
            let full_name = if group_name.is_empty() { name.clone() } else { format!("{group_name}/{name}") };
            let is_wanted = wanted_table.starts_with(&format!("{full_name}/"));
            let is_second_name = matches!(link, LinkClass::Soft { .. }) && !is_wanted;
            let location = Location { file: group.file.clone(), path: format!("{}/{name}", group.path) };
            match follow(&file, location, &link) {
                Ok(Member::Dataset(dataset)) if !dataset.has_records() => own_columns.extend(dataset.columns(&name)),
                Ok(_) if is_second_name => {}
                Ok(Member::Dataset(records)) => record_tables.push(table(full_name, records.columns(""))),
                Ok(Member::Group(location)) => {
                    group_count += 1;
                    if group_count > MAX_GROUPS || full_name.len() > MAX_PATH_LENGTH {
                        refuse!(
                            "it has more than the limit of {MAX_GROUPS} groups, or groups in themselves. \
                             Save all events in one"
                        );
                    }
                    groups.push_back((full_name, location));
                }
                Ok(Member::Datatype) => {}
                Err(error) if is_wanted => return Err(error).at(format_args!("{full_name:?}")),
                // A member that cannot be opened matters only to those who need it.
                Err(error) => {
                    let cause = error.to_string();
                    let heading = Heading { name, form: Form::Unreadable(cause.clone()), rows: None };
                    own_columns.push((heading, DatasetColumn::Unreadable(cause)));
                }
            }
        }
        if !own_columns.is_empty() {
            tables.push(table(if group_name.is_empty() { "/".to_owned() } else { group_name }, own_columns));
        }
        tables.extend(record_tables.into_iter().filter(|(table, _)| !table.columns.is_empty()));
    }
    Ok(tables)
}

fn table(name: String, columns: Vec<(Heading, DatasetColumn)>) -> ListedTable {
    let (headings, columns) = columns.into_iter().unzip();
    (Table { name, columns: headings }, columns)
}

fn list_links(file: &H5File, group_path: &str) -> Result<Vec<(String, LinkClass)>> {
    let root = file.root_group();
    let group = if group_path.is_empty() { root } else { root.group(group_path).map_err(to_error)? };
    let with_class = |name: String| group.link_class(&name).map(|class| (name, class));
    group.link_names().and_then(|names| names.into_iter().map(with_class).collect()).map_err(to_error)
}

/// The library would follow an external link too, but without a check that the other file is whole.
fn follow(file: &H5File, location: Location, link: &LinkClass) -> Result<Member> {
    let LinkClass::External { file: name, path } = link else { return open_member(file, location) };
    let (other_path, other_file) = open_referred_file(&location.file, name, "HDF5_EXT_PREFIX")?;
    open_member(&other_file, Location { file: other_path, path: path.trim_end_matches('/').to_owned() })
}

fn open_member(file: &H5File, location: Location) -> Result<Member> {
    if location.path.is_empty() || file.root_group().group(&location.path).is_ok() {
        return Ok(Member::Group(location));
    }
    match file.dataset(&location.path) {
        Ok(dataset) => Dataset::new(location.file, location.path, &dataset).map(Member::Dataset),
        Err(_) if file.named_datatype(&location.path).is_ok() => Ok(Member::Datatype),
        Err(Hdf5Error::NotFound(_)) => {
            refuse!("there is no {:?} in {}. Restore it, or correct the link", location.path, location.file.display())
        }
        Err(error) => Err(to_error(error)),
    }
}
