//! Okabe and Ito's palette, which stays distinct under colour-vision deficiency.

use plotters::style::RGBColor;

pub const BLUE: RGBColor = RGBColor(0, 114, 178);
pub const RED: RGBColor = RGBColor(213, 94, 0);
pub const GREEN: RGBColor = RGBColor(0, 158, 115);
pub const PINK: RGBColor = RGBColor(204, 121, 167);
pub const ORANGE: RGBColor = RGBColor(230, 159, 0);
pub const SKY_BLUE: RGBColor = RGBColor(86, 180, 233);
pub const BLACK: RGBColor = RGBColor(34, 34, 34);
pub const GREY: RGBColor = RGBColor(140, 140, 140);
/// The order in which a panel assigns colours to its series.
pub const CYCLE: [RGBColor; 7] = [BLUE, RED, GREEN, PINK, ORANGE, SKY_BLUE, BLACK];
