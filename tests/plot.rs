//! Figures: geometry, escaping of text, degenerate data and invalid paths.

#![cfg(feature = "tools")]

#[allow(dead_code, unused_imports)]
#[path = "../src/bin/landau/plot/mod.rs"]
mod plot;

use std::path::Path;

use ndarray::Array2;
use plot::{Figure, Panel, check_path, colours};
use plotters::style::RGBColor;

fn save_figure(figure: &Figure, name: &str) -> Vec<u8> {
    let path = Path::new(env!("CARGO_TARGET_TMPDIR")).join(name);
    figure.save(&path).unwrap();
    std::fs::read(path).unwrap()
}

fn render_svg(panel: Panel, name: &str) -> String {
    String::from_utf8(save_figure(&Figure::new("", [panel]), name)).unwrap()
}

/// The vertices of each polyline in `colour`, in backend coordinates.
fn parse_polylines(svg: &str, RGBColor(r, g, b): RGBColor) -> Vec<Vec<[f64; 2]>> {
    let stroke = format!("stroke=\"#{r:02X}{g:02X}{b:02X}\"");
    let parse_point =
        |text: &str| <[&str; 2]>::from(text.split_once(',').unwrap()).map(|x| x.parse().unwrap());
    let parse_element = |line: &str| {
        let points = line.split_once("points=\"").unwrap().1.trim_end_matches("\"/>");
        points.split_whitespace().map(parse_point).collect()
    };
    svg.lines()
        .filter(|line| line.starts_with("<polyline") && line.contains(&stroke))
        .map(parse_element)
        .collect()
}

#[test]
fn every_kind_of_panel_is_drawn_in_both_formats() {
    let t: Vec<f64> = (0..=2000).map(|j| f64::from(j) * 0.01).collect();
    let w: Vec<f64> = t.iter().map(|t| (1.2 * t).cos().powi(2) * (-0.3 * t).exp()).collect();
    let ripple = Array2::from_shape_fn((40, 30), |(x, y)| (x as f64 / 5.0).sin() * y as f64);
    let panels = [
        Panel::new("ωₚt", "W")
            .with_title("kλᴅ = 0.35")
            .with_log_y()
            .add_line("solid", &t, &w)
            .add_dashed_line("dashed", &t, &w),
        Panel::new("W", "count").with_log_x().add_histogram("samples", &w, 20),
        Panel::new("x", "v").with_heat_map("δf", [0.0, 18.0], [-5.0, 5.0], ripple.view()),
        Panel::new("n", "error")
            .add_line_with_markers("joined", &[1.0, 2.0, 4.0], &[3e-5, 2e-5, 1e-5])
            .add_markers("dots", &[3.0], &[0.0]),
    ];
    let figure = Figure::new("Four panels", panels);
    let png = save_figure(&figure, "panels.png");
    assert_eq!(png[1..4], *b"PNG");
    assert_eq!(u32::from_be_bytes(png[16..20].try_into().unwrap()), 2 * 2 * 560);
    let svg = String::from_utf8(save_figure(&figure, "panels.SVG")).unwrap();
    for expected in ["Four panels", "ωₚt", "dashed", "10⁻⁴", "data:image/png;base64,iVBORw0KGgo"] {
        assert!(svg.contains(expected), "{expected}");
    }
}

#[test]
fn log_axis_draws_exponential_as_straight_line_and_zero_as_gap() {
    let t = [0.0, 1.0, 2.0, 3.0, 4.0, 5.0];
    let panel = Panel::new("t", "W").with_log_y().add_line("", &t, &[1.0, 0.1, 0.01, 0.0, 1.0, 1.0]);
    let polylines = parse_polylines(&render_svg(panel, "straight.svg"), colours::BLUE);
    assert_eq!(polylines.iter().map(Vec::len).collect::<Vec<_>>(), [3, 2]);
    let [a, b, c] = polylines[0][..] else { unreachable!() };
    assert!((0..2).all(|i| b[i] > a[i] + 300.0 && (a[i] + c[i] - 2.0 * b[i]).abs() <= 2.0));
}

#[test]
fn curve_is_clipped_where_it_crosses_frame() {
    let panel = Panel::new("x", "y").with_y_range(0.0, 1.0).add_line("", &[0.0, 1.0, 2.0], &[0.5, 1.5, 0.5]);
    let svg = render_svg(panel, "clipped.svg");
    let polylines = parse_polylines(&svg, colours::BLUE);
    let [[left, _], _, [right, top], ..] = parse_polylines(&svg, colours::BLACK).pop().unwrap()[..] else {
        panic!("no frame")
    };
    assert_eq!(polylines.len(), 2);
    for ([x, y], fraction) in [(polylines[0][1], 0.25), (polylines[1][0], 0.75)] {
        assert!((x - left - fraction * (right - left)).abs() <= 1.0 && y == top, "{x}, {y}");
    }
}

#[test]
fn decimation_bounds_file_size_and_keeps_single_sample_spike() {
    let x: Vec<f64> = (0..1_000_000).map(f64::from).collect();
    let y: Vec<f64> = (0..1_000_000).map(|i| if i == 123_456 { 1e3 } else { f64::from(i % 3) }).collect();
    let svg = render_svg(Panel::new("x", "y").with_log_y().add_line("", &x, &y), "decimated.svg");
    assert!(svg.len() < 100_000, "{}", svg.len());
    let min_y =
        parse_polylines(&svg, colours::BLUE).concat().iter().map(|point| point[1]).fold(f64::MAX, f64::min);
    assert!(min_y < 300.0, "{min_y}");
}

#[test]
fn markup_is_escaped_and_long_text_is_elided() {
    let panel = Panel::new("<b>&", "$x_1$").with_title(format!("start{}end", "-".repeat(500))).add_line(
        "\"</text>\u{1}",
        &[0.0],
        &[0.0],
    );
    let svg = render_svg(panel, "text.svg");
    for expected in
        ["\n&lt;b&gt;&amp;\n", "\n$x_1$\n", "\n&quot;&lt;/text&gt; \n", "\nstart-", "-…-", "-end\n"]
    {
        assert!(svg.contains(expected), "{expected}");
    }
}

#[test]
fn degenerate_data_gives_finite_coordinates() {
    let cases = [
        &[][..],
        &[0.0; 3],
        &[f64::NAN, f64::INFINITY],
        &[f64::MAX, f64::MIN, 5e-324],
        &[1.0, 1.0 + 1e-15],
        &[1.0, 1.0 + 3e-11],
        &[1e-200, 3e-200],
        &[-9e299, 9e299],
        &[5e-324, 1e-323],
    ];
    for values in cases {
        let cells = Array2::from_shape_vec((values.len(), 1), values.into()).unwrap();
        let panels = [Panel::new("x", "y"), Panel::new("x", "y").with_log_x().with_log_y()]
            .map(|panel| panel.add_dashed_line("a", values, values).add_histogram("b", values, 5));
        let heat_map = Panel::new("x", "y").with_heat_map("z", [0.0, 1.0], [0.0, 1.0], cells.view());
        let figure = Figure::new("", panels.into_iter().chain([heat_map]));
        let svg = String::from_utf8(save_figure(&figure, "degenerate.svg")).unwrap();
        let markup = svg.split("<image").next().unwrap();
        assert!(!markup.contains("NaN") && !markup.contains("inf"), "{values:?}");
        assert!(save_figure(&figure, "degenerate.png").starts_with(b"\x89PNG"));
    }
}

#[test]
fn check_path_rejects_unknown_extension_and_missing_directory() {
    assert!(check_path("figure.pdf".as_ref()).unwrap_err().to_string().contains(".svg or .png"));
    assert!(check_path("no/such/directory/figure.svg".as_ref()).is_err());
}
