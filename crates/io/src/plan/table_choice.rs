//! Picks one of a file's trees or groups.

use caloscope_core::{Result, refuse};

use crate::{Layout, Table, table::listed};

/// What is sought among a file's tables, in the words of a refusal.
pub struct Sought {
    content: &'static str,
    /// The option that picks its table.
    option: &'static str,
    /// How to name its columns.
    pub naming: &'static str,
}

pub const HITS: Sought = Sought {
    content: "hits with positions and energies",
    option: "tree",
    naming: "Name their columns with «columns=x=NAME,y=NAME,z=NAME,energy=NAME»",
};
pub const LABELS: Sought =
    Sought { content: "labels", option: "labels_tree", naming: "Name their column with «columns=class=NAME»" };
pub const CHANNELS: Sought = Sought {
    content: "channels",
    option: "tree",
    naming: "A table of channels has the columns layer, row and column, or x, y and z, or cell_id",
};
pub const PHOTONS: Sought = Sought {
    content: "true photons",
    option: "truth_tree",
    naming: "Name their columns with «columns=true_x=NAME,true_y=NAME,true_energy=NAME»",
};

/// The table that the user names. The name does not apply to a format without trees.
pub fn named_table(tables: &[Table], layout: &Layout) -> Result<Option<usize>> {
    let name = layout.tree.as_ref().filter(|_| tables.iter().all(|table| !table.name.is_empty()));
    name.map(|name| Table::find(tables, name)).transpose()
}

/// A file's only table, or its only one that `fits`.
pub fn only_table(tables: &[Table], fits: impl Fn(&Table) -> bool, sought: &Sought) -> Result<usize> {
    let Sought { content, option, naming } = sought;
    let fitting: Vec<usize> = (0..tables.len()).filter(|&at| tables.len() == 1 || fits(&tables[at])).collect();
    match fitting[..] {
        [only] => Ok(only),
        [] if tables.is_empty() => refuse!("it holds no tree, table or array"),
        [] => {
            let holds = tables.iter().map(|table| format!("{:?} has {}", table.name, listed(table.names())));
            refuse!(
                "none of its trees has {content} by the usual names: {}. Add «{option}=NAME». {naming}",
                holds.take(8).collect::<Vec<_>>().join("; ")
            )
        }
        _ => refuse!(
            "several of its trees could hold the {content}. Add one of {}",
            listed(fitting.iter().map(|&at| format!("«{option}={}»", tables[at].name)))
        ),
    }
}
