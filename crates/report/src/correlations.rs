//! A square table of correlations, drawn as small tiles: red for positive, blue for negative.

use crate::{
    Table,
    svg::{Area, Font, RULE, Svg},
    text::{decimal, shortened},
};

const TILE: f64 = 37.0;

pub fn svg(table: &Table) -> Svg {
    let side = TILE * table.rows.len() as f64;
    let (area, small) = (Area { left: 146.0, top: 10.0, width: side, height: side }, Font::END.sized(15.0));
    let mut svg = Svg::new(area.right() + 10.0, area.bottom() + 110.0);
    for (row, (name, estimates)) in table.rows.iter().enumerate() {
        let middle = |number: usize| (number as f64 + 0.5) * TILE;
        svg.text([area.left - 6.0, area.top + middle(row)], &shortened(name, 19), small);
        svg.text([area.left + middle(row), area.bottom() + 10.0], &shortened(name, 19), small.turned(-45.0));
        for (column, value) in estimates.iter().enumerate().filter_map(|(at, estimate)| Some((at, estimate.value?))) {
            let centre = [area.left + middle(column), area.top + middle(row)];
            let colour = colorous::RED_BLUE.eval_continuous(0.5 - 0.42 * value.clamp(-1.0, 1.0));
            svg.rectangle(Area::square(centre, TILE), &format!("fill=\"#{colour:x}\" stroke=\"white\""));
            let font = Font { colour: if value.abs() > 0.65 { "white" } else { "black" }, ..Font::MIDDLE.sized(14.0) };
            svg.text(centre, &decimal(100.0 * value, 0), font);
        }
    }
    svg.rectangle(area, RULE);
    svg
}
