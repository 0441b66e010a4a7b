//! The error norms. Each returns NaN for a NaN or for empty input, so that `error <= tolerance` fails.

/// The maximum of `values`, or NaN if one is NaN or there are none. `f64::max` would drop the NaN.
pub fn max_or_nan(values: impl IntoIterator<Item = f64>) -> f64 {
    let select_max = |max: f64, value: f64| if max.is_nan() || max >= value { max } else { value };
    values.into_iter().reduce(select_max).unwrap_or(f64::NAN)
}

/// The root mean square of `values`, or NaN if one is NaN or there are none.
pub fn root_mean_square(values: impl IntoIterator<Item = f64>) -> f64 {
    let (sum, count) = values.into_iter().fold((0.0, 0.0), |(sum, count), x| (sum + x * x, count + 1.0));
    (sum / count).sqrt()
}

/// ‖actual − reference‖/‖reference‖, the paper's error norm (its equation 9).
///
/// It is 0 for equal curves, even if both are zero. It is NaN if they are empty or differ in length.
pub fn relative_error(actual: &[f64], reference: &[f64]) -> f64 {
    if reference.is_empty() || actual.len() != reference.len() {
        return f64::NAN;
    }
    // Dividing by a power of two is exact, and keeps the squares of a weak wave from underflowing.
    let max_magnitude = max_or_nan(reference.iter().map(|value| value.abs()));
    let scale = f64::from_bits(max_magnitude.to_bits() & f64::INFINITY.to_bits()).max(f64::MIN_POSITIVE);
    let difference: f64 = actual.iter().zip(reference).map(|(a, b)| ((a - b) / scale).powi(2)).sum();
    if difference == 0.0 && max_magnitude == 0.0 {
        return 0.0;
    }
    (difference / reference.iter().map(|b| (b / scale).powi(2)).sum::<f64>()).sqrt()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn norms_propagate_nan_from_any_index() {
        for (index, nan) in [(0, f64::NAN), (1, -f64::NAN), (2, f64::NAN)] {
            let mut values = [1.0, 3.0, 2.0];
            values[index] = nan;
            assert!(max_or_nan(values).is_nan() && root_mean_square(values).is_nan());
            assert!(relative_error(&values, &[1.0; 3]).is_nan());
            assert!(relative_error(&[1.0; 3], &values).is_nan());
        }
    }

    #[test]
    fn norms_reject_empty_and_truncated_input() {
        assert!(max_or_nan([]).is_nan() && root_mean_square([]).is_nan());
        assert!(relative_error(&[], &[]).is_nan());
        assert!(relative_error(&[1.0], &[1.0, 2.0]).is_nan());
        assert!(relative_error(&[1.0, 2.0], &[1.0]).is_nan());
    }

    #[test]
    fn norms_match_exact_values_at_any_scale() {
        assert_eq!(max_or_nan([-3.0, -1.0, -2.0]), -1.0);
        assert_eq!(root_mean_square([1.0, -7.0]), 5.0);
        assert_eq!(relative_error(&[0.0; 2], &[0.0; 2]), 0.0);
        for scale in [1e-200, 1.0, 1e200] {
            let error = relative_error(&[3.0 * scale, 5.0 * scale], &[3.0 * scale, 4.0 * scale]);
            assert!((error - 0.2).abs() < 1e-15, "scale {scale:e}: {error}");
        }
    }
}
