//! Reduces a curve to what is visible. `plotters` would move an outside point onto the frame, which
//! distorts the curve, and would write every point.

/// A position as fractions of the two axes.
pub type Point = (f64, f64);

/// The width of a decimation column, as a fraction of the x axis. It is under a pixel.
const COLUMN_WIDTH: f64 = 1.0 / 1500.0;

/// The part of the segment from `start` to `end` that lies in the unit square.
pub fn clip_segment(start: Point, end: Point) -> Option<[Point; 2]> {
    let mut entry = 0f64;
    let mut exit = 1f64;
    for (from, to) in [(start.0, end.0), (start.1, end.1)] {
        let [a, b] = [-1e-9, 1.0 + 1e-9].map(|edge| (edge - from) / (to - from));
        entry = entry.max(a.min(b));
        exit = exit.min(a.max(b));
    }
    let interpolate = |t: f64| (start.0 + (end.0 - start.0) * t, start.1 + (end.1 - start.1) * t);
    (entry <= exit).then(|| [entry, exit].map(interpolate))
}

/// The decimated parts of `curve` in the unit square. A `None` is a gap, unless it is narrower than a column.
pub fn clip_curve(curve: impl Iterator<Item = Option<Point>>) -> Vec<Vec<Point>> {
    let mut polylines: Vec<Vec<Point>> = Vec::new();
    let mut previous = None;
    for point in curve {
        if let Some([start, end]) = point.and_then(|point| clip_segment(previous.unwrap_or(point), point)) {
            match polylines.last_mut() {
                Some(line) if (line[line.len() - 1].0 - start.0).abs() < COLUMN_WIDTH => {
                    line.extend([start, end])
                }
                _ => polylines.push(vec![start, end]),
            }
        }
        previous = point;
    }
    polylines.iter().map(|polyline| decimate_polyline(polyline)).collect()
}

/// Keeps the first, lowest, highest and last point of each column, which preserves the drawn envelope.
fn decimate_polyline(polyline: &[Point]) -> Vec<Point> {
    let get_column = |point: &Point| (point.0 / COLUMN_WIDTH) as i32;
    let mut points = Vec::new();
    for column in polyline.chunk_by(|a, b| get_column(a) == get_column(b)) {
        let compare_y = |a: &usize, b: &usize| column[*a].1.total_cmp(&column[*b].1);
        let extremes = [(0..column.len()).min_by(compare_y), (0..column.len()).max_by(compare_y)];
        let mut indices = [0, extremes[0].unwrap_or(0), extremes[1].unwrap_or(0), column.len() - 1];
        indices.sort_unstable();
        points.extend(indices.map(|index| column[index]));
    }
    points.dedup_by(|a, b| (a.0 - b.0).abs() + (a.1 - b.1).abs() < 1e-9);
    points
}
