//! The record of a tree, in the version of its class that `streamers.bin` describes.

use super::{
    branch::{Branch, ENTRY_OFFSET_LENGTH},
    buffer::Buffer,
};

/// All settings are ROOT's defaults. The comments name the members that each line writes.
pub fn write_tree(buffer: &mut Buffer, name: &str, branches: &[Branch]) {
    let entries = branches.first().map_or(0, Branch::entries);
    let unpacked_size = branches.iter().map(Branch::unpacked_size).sum();
    let stored_size = branches.iter().map(Branch::stored_size).sum();
    buffer.object(20, |tree| {
        tree.tnamed(name, "");
        // TAttLine, TAttFill and TAttMarker
        tree.object(2, |line| line.shorts(&[602, 1, 1])).fill_attributes();
        tree.object(3, |marker| marker.shorts(&[1, 1]).floats(&[1.0]));
        // fEntries, fTotBytes, fZipBytes, fSavedBytes, fFlushedBytes and fWeight
        tree.longs(&[entries, unpacked_size, stored_size, 0, 0]).raw(&1_f64.to_be_bytes());
        // fTimerInterval, fScanField, fUpdate, fDefaultEntryOffsetLen and fNClusterRange
        tree.ints(&[0, 25, 0, ENTRY_OFFSET_LENGTH, 0]);
        // fMaxEntries, fMaxEntryLoop, fMaxVirtualSize, fAutoSave, fAutoFlush and fEstimate
        tree.longs(&[1_000_000_000_000, 1_000_000_000_000, 0, -300_000_000, -30_000_000, 1_000_000]);
        // fClusterRangeEnd and fClusterSize, which are absent, and fIOFeatures
        tree.raw(&[0, 0]).io_features();
        let mut leaves = Vec::new();
        tree.array(branches.len(), |array| {
            leaves.extend(branches.iter().map(|branch| branch.write_record(array)));
            array
        });
        tree.array(leaves.len(), |array| array.ints(&leaves));
        // It has no aliases, index, friends or the like.
        tree.ints(&[0; 7])
    });
}
