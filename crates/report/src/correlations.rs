//! A square table of correlations, drawn as small tiles: red for positive, blue for negative.

use crate::{
    Table,
    svg::{Area, FRAME_STROKE, Font, Svg},
    text::{decimal, shortened},
};

const TILE: f64 = 37.0;
const MAX_NAME_LETTERS: usize = 40;

pub fn svg(table: &Table) -> Svg {
    let name_font = Font::END.sized(15.0);
    let names: Vec<_> = table.rows.iter().map(|(name, _)| shortened(table.title_of(name), MAX_NAME_LETTERS)).collect();
    let name_width = names.iter().map(|name| name_font.width(name)).fold(0.0, f64::max);
    let side = TILE * table.rows.len() as f64;
    let area = Area { left: name_width + 10.0, top: 36.0, width: side, height: side };
    // The names below the table are slanted by 45°.
    let mut svg = Svg::new(area.right() + 10.0, area.bottom() + 0.7 * name_width + 20.0);
    svg.label_at = [area.left, -2.0];
    svg.text([area.left, area.top - 15.0], "Linear correlation coefficient [%]", Font::START);
    let middle = |tile: usize| (tile as f64 + 0.5) * TILE;
    for (row, (name, (_, estimates))) in names.iter().zip(&table.rows).enumerate() {
        svg.text([area.left - 6.0, area.top + middle(row)], name, name_font);
        svg.text([area.left + middle(row), area.bottom() + 10.0], name, name_font.rotated(-45.0));
        for (column, estimate) in estimates.iter().enumerate() {
            let Some(value) = estimate.value else { continue };
            let centre = [area.left + middle(column), area.top + middle(row)];
            let colour = colorous::RED_BLUE.eval_continuous(0.5 - 0.42 * value.clamp(-1.0, 1.0));
            svg.rectangle(Area::square(centre, TILE), &format!("fill=\"#{colour:x}\" stroke=\"white\""));
            let font = Font { colour: if value.abs() > 0.65 { "white" } else { "black" }, ..Font::MIDDLE.sized(14.0) };
            svg.text(centre, &decimal(100.0 * value, 0), font);
        }
    }
    svg.rectangle(area, FRAME_STROKE);
    svg
}
