//! Draws how many times faster we are than the peer, as an SVG.

const ROW: f64 = 20.0;
const TOP: f64 = 48.0;
const WIDTH: f64 = 840.0;
/// Where a ratio of 1 is. The axis is logarithmic.
const LEVEL: f64 = 380.0;
const PER_DECADE: f64 = 165.0;

pub fn draw(ratios: &[(&str, f64)], size: u32) -> String {
    let x = |ratio: f64| LEVEL + ratio.log10() * PER_DECADE;
    let bottom = TOP + ROW * ratios.len() as f64;
    let mut svg = format!(
        "<svg xmlns='http://www.w3.org/2000/svg' width='{WIDTH}' height='{}' \
         font-family='sans-serif' font-size='12' fill='#222'>\n\
         <rect width='100%' height='100%' fill='#fff'/>\n\
         <text x='12' y='26' font-size='15' font-weight='bold'>\
         Times better than godot-bevy 0.12, with {size} items</text>\n",
        bottom + 28.0
    );
    for tick in [1.0, 2.0, 5.0, 10.0, 20.0, 50.0, 100.0, 200.0] {
        let (x, y) = (x(tick), bottom + 18.0);
        svg += &format!(
            "<path d='M{x:.0} {TOP}V{bottom}' stroke='#ddd'/>\
             <text x='{x:.0}' y='{y}' text-anchor='middle' fill='#666'>{tick}×</text>\n"
        );
    }
    for (row, &(title, ratio)) in ratios.iter().enumerate() {
        let top = TOP + ROW * row as f64 + 3.0;
        let (left, right) = (x(ratio).min(LEVEL), x(ratio).max(LEVEL));
        let colour = if ratio >= 1.0 { "#478cbf" } else { "#d9663f" };
        svg += &format!(
            "<text x='12' y='{y}'>{title}</text>\
             <rect x='{left:.1}' y='{top}' width='{:.1}' height='14' fill='{colour}'/>\
             <text x='{:.1}' y='{y}'>{ratio:.decimals$}</text>\n",
            right - left,
            right + 5.0,
            y = top + 11.0,
            decimals = if ratio < 10.0 { 2 } else { 0 },
        );
    }
    svg + "</svg>\n"
}
