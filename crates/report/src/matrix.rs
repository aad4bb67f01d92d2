//! A table of percentages drawn as shaded tiles, as a confusion matrix is.

use crate::{
    Table,
    colour_scale::ColourScale,
    svg::{Area, FRAME_STROKE, Font, Svg},
    text::shortened,
};

/// The least size of a tile that holds its numbers.
const TILE: [f64; 2] = [112.0, 76.0];

pub fn svg(title: &str, table: &Table) -> Svg {
    let columns = table.columns.len() as f64;
    let rows = table.rows.len() as f64;
    let area =
        Area { left: 140.0, top: 36.0, width: (TILE[0] * columns).max(440.0), height: (TILE[1] * rows).max(360.0) };
    let width = area.width / columns;
    let height = area.height / rows;
    let colours = ColourScale::linear("", 100.0);
    let mut svg = Svg::new(area.right() + 20.0, area.bottom() + 58.0);
    svg.label_at = [area.left, -2.0];
    for (row, (name, estimates)) in table.rows.iter().enumerate() {
        let top = area.top + row as f64 * height;
        svg.text([area.left - 8.0, top + height / 2.0], &shortened(name, 13), Font::END);
        for (column, estimate) in estimates.iter().enumerate() {
            let tile = Area { left: area.left + column as f64 * width, top, width, height };
            let percent = estimate.value.unwrap_or(0.0);
            svg.rectangle(tile, &format!("{} stroke=\"white\"", colours.fill(percent, 1.0)));
            let font = Font { colour: if percent > 55.0 { "white" } else { "black" }, ..Font::MIDDLE };
            let x = tile.left + width / 2.0;
            let y = top + height / 2.0;
            let (value, errors) = estimate.rounded();
            svg.text([x, y - 19.0], &format!("{value}%"), font.sized(20.0));
            svg.text([x, y + 3.0], &errors.join(" "), font.sized(13.0));
            svg.text([x, y + 21.0], &estimate.counts().unwrap_or_default(), font.sized(13.0));
        }
    }
    for (column, name) in table.columns.iter().enumerate() {
        svg.text([area.left + (column as f64 + 0.5) * width, area.bottom() + 15.0], &shortened(name, 13), Font::MIDDLE);
    }
    svg.rectangle(area, FRAME_STROKE);
    svg.text([area.right(), area.bottom() + 40.0], &table.column_heading, Font::END.sized(18.0));
    svg.text([20.0, area.top], &table.row_heading, Font::END.sized(18.0).rotated(-90.0));
    svg.text([area.left, area.top - 15.0], &shortened(title, 50), Font::START);
    svg
}
