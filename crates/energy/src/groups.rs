//! Cuts sorted events into groups that are each wide enough and large enough.

/// At least one group, unless there are no events. Events with equal keys stay together.
pub fn cut_into_groups<T>(sorted: &[T], key: impl Fn(&T) -> f64, min_width: f64, min_events: usize) -> Vec<&[T]> {
    let mut groups = Vec::new();
    let mut rest = sorted;
    while let Some(first) = rest.first() {
        let last_key = rest.get(min_events - 1).map_or(f64::INFINITY, &key).max(key(first) + min_width);
        let end = rest.partition_point(|event| key(event) <= last_key);
        let (group, after) = rest.split_at(if rest.len() - end < min_events { rest.len() } else { end });
        groups.push(group);
        rest = after;
    }
    groups
}
