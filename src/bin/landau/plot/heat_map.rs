//! A heat map and its colour bar, as images.

use image::{Rgb, RgbImage};
use ndarray::ArrayView2;
use plotters::style::RGBColor;
use plotters::style::colors::colormaps::{ColorMap, DerivedColorMap};

use super::colours;
use super::scale::Scale;

/// The equally spaced RGB stops of the two colour maps.
const SEQUENTIAL_STOPS: &[[u8; 3]] =
    &[[4, 4, 24], [62, 18, 106], [146, 38, 104], [220, 80, 60], [250, 166, 20], [252, 252, 180]];
const DIVERGING_STOPS: &[[u8; 3]] =
    &[[16, 60, 120], [90, 160, 205], [250, 250, 250], [228, 125, 95], [130, 10, 35]];

#[derive(Clone, Debug)]
pub struct HeatMap {
    pub image: RgbImage,
    pub colour_bar: RgbImage,
    /// The axis of the colour bar.
    pub scale: Scale,
    pub bounds: [f64; 2],
}

impl HeatMap {
    /// `values` is indexed by x and then y. A value that is not finite is grey.
    pub fn new(label: String, values: ArrayView2<f64>) -> Self {
        let scale = Scale { label, ..Scale::default() };
        let [min, max] = scale.find_bounds(values.iter().copied());
        let is_diverging = min < -0.05 * max && max > -0.05 * min;
        let bounds = if is_diverging { [min.min(-max), max.max(-min)] } else { [min, max] };
        let stops = if is_diverging { DIVERGING_STOPS } else { SEQUENTIAL_STOPS };
        let colour_map =
            DerivedColorMap::new(&Vec::from_iter(stops.iter().map(|&[r, g, b]| RGBColor(r, g, b))));
        let create_pixel = |fraction: Option<f64>| {
            let RGBColor(r, g, b) = fraction.map_or(colours::GREY, |fraction| colour_map.get_color(fraction));
            Rgb([r, g, b])
        };
        let (nx, ny) = values.dim();
        let image = RgbImage::from_fn(nx as u32, ny as u32, |x, y| {
            create_pixel(scale.to_fraction(values[[x as usize, ny - 1 - y as usize]], bounds))
        });
        let colour_bar = RgbImage::from_fn(1, 256, |_, y| create_pixel(Some(1.0 - f64::from(y) / 255.0)));
        Self { image, colour_bar, scale, bounds }
    }
}
